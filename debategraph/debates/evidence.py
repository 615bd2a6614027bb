"""Documents and retrievers as a question's sources: shared ones join its `context`, and private ones its `columns`."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from itertools import count
from typing import Any, NamedTuple, TypeAlias, cast

import orjson
from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableConfig

from debategraph.documents import listed
from debategraph.errors import CallError, InputError, suggest
from debategraph.models.bridge import on_bridge
from debategraph.models.http.address import redact
from debategraph.state import Question, Source, source_heading, source_text
from debategraph.text import storable_text

Supply: TypeAlias = Document | Runnable[str, Any] | Sequence[Document | Runnable[str, Any]]
EvidenceLike: TypeAlias = Supply | Mapping[str, Supply]
"""Documents or retrievers for all, or a dict of them by speaker or role, where `*` stands for all."""

EVERYONE = "*"
MOST_DOCUMENTS, MOST_CHARACTERS = 200, 200_000
"""For one question, shared and private together. The characters include the metadata."""

_FIT_FOR_A_LABEL = re.compile(r"[^\W\d][\w.#-]{2,23}")
_NUMBERED = re.compile(r"s\d+|sic", re.IGNORECASE)


class _Entry(NamedTuple):
    id: str | None
    text: str
    metadata: bytes


class Evidence:
    def __init__(self, *given: EvidenceLike | None) -> None:
        self._documents: list[tuple[str, _Entry]] = []
        self._retrievers: list[tuple[str, Runnable[str, Any]]] = []
        self.places: set[str] = set()
        """The speakers and roles that have evidence of their own."""
        self._given = [each for each in given if each is not None]
        for each in self._given:
            for place, supply in each.items() if isinstance(each, Mapping) else [(EVERYONE, each)]:
                self.places |= {str(place)} - {EVERYONE}
                for one in listed(supply):
                    if isinstance(one, Runnable):
                        self._retrievers.append((place, one))
                    else:
                        self._documents.append((place, _entry(one, "The evidence holds")))
        _check_size({entry for _, entry in self._documents})

    def __bool__(self) -> bool:
        return bool(self._given)

    @property
    def retrieves(self) -> bool:
        return bool(self._retrievers)

    def plus(self, other: EvidenceLike | None) -> "Evidence":
        return self if other is None else Evidence(*self._given, other)

    def check(self, known: Collection[str], label: str) -> None:
        """`known` are the speakers and roles of the methods called `label`."""
        for place in sorted(self.places - set(known)):
            raise InputError(
                f"There is evidence for {place!r}, who is not in {label}. {suggest(place, [*known, EVERYONE])}"
            )

    def fingerprint(self) -> str | None:
        """A retriever counts by its class and its place."""
        parts = [self._documents, [(place, type(one).__name__) for place, one in self._retrievers]]
        return blake2b(repr(parts).encode(), digest_size=8).hexdigest() if self else None

    async def added_to(self, question: Question, config: RunnableConfig | None = None) -> Question:
        """Asks each retriever once, with the question's text."""
        if not self:
            return question
        retrievers = {id(one): one for _, one in self._retrievers}
        lists = await asyncio.gather(*(_retrieve(one, question["text"], config) for one in retrievers.values()))
        found = dict(zip(retrievers, lists, strict=True))
        retrieved = [(place, entry) for place, one in self._retrievers for entry in found[id(one)]]
        return _with_sources(without_sources(question), [*_entries_of(question), *self._documents, *retrieved])


def without_sources(question: Question) -> Question:
    bare: dict[str, Any] = {key: value for key, value in question.items() if key != "sources"}
    for source in question.get("sources", ()):
        key, heading = _key_of(source), source_heading(source)
        if rest := {name: text for name, text in bare.pop(key).items() if name != heading}:
            bare[key] = rest
    return cast(Question, bare)


def check_sources(question: Question) -> None:
    """For a question that comes with `sources`, as that of an earlier verdict does."""
    try:
        _check_size({entry for _, entry in _entries_of(question)})
    except (LookupError, TypeError):
        raise InputError("The question's `sources` cannot be read. Leave them out, and pass `evidence=`.") from None


def _key_of(source: Source) -> str:
    return "columns" if "readers" in source else "context"


def _entries_of(question: Question) -> list[tuple[str, _Entry]]:
    entries = []
    for source in question.get("sources", ()):
        own_id = None if _NUMBERED.fullmatch(source["id"]) and source["id"] == source["label"] else source["id"]
        entry = _Entry(own_id, source_text(question, source), orjson.dumps(source["metadata"]))
        entries += [(place, entry) for place in source.get("readers", [EVERYONE])]
    return entries


async def _retrieve(retriever: Runnable[str, Any], query: str, config: RunnableConfig | None) -> list[_Entry]:
    name = f"The retriever {retriever.get_name()}"
    try:
        only_async = hasattr(retriever, "afunc") and not hasattr(retriever, "func")
        if on_bridge() and not only_async:
            found = await asyncio.to_thread(retriever.invoke, query, config)
        else:
            found = await retriever.ainvoke(query, config)
    except Exception as error:
        raise CallError(f"{name} failed: {type(error).__name__}: {redact(str(error))[:500]}") from error
    return [_entry(one, f"{name} gave") for one in listed(found)]


def _entry(document: object, where: str) -> _Entry:
    if not isinstance(document, Document):
        raise InputError(
            f"{where} a {type(document).__name__}. Evidence is a list of LangChain Documents, such as "
            "[Document(text)] or a loader's load(), or a retriever, such as a vector store's as_retriever()."
        )
    name = document.id and storable_text(document.id)
    try:
        metadata = orjson.dumps(_plain(document.metadata), option=orjson.OPT_SERIALIZE_NUMPY, default=str)
    except (orjson.JSONEncodeError, RecursionError) as error:
        raise InputError(f"{where} a Document whose metadata cannot be stored ({error}). Simplify it.") from None
    return _Entry(name or None, storable_text(document.page_content).strip(), metadata)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {storable_text(str(key)): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return storable_text(value) if isinstance(value, str) else value


def _check_size(entries: Collection[_Entry]) -> None:
    size = sum(len(entry.text) + len(entry.id or "") + len(entry.metadata.decode()) for entry in entries)
    if len(entries) > MOST_DOCUMENTS or size > MOST_CHARACTERS:
        raise InputError(
            f"The evidence has {len(entries):,} documents of {size:,} characters, and the limit for a question is "
            f"{MOST_DOCUMENTS} of {MOST_CHARACTERS:,}. Split the documents and pass a retriever, or lower its k."
        )


def _with_sources(question: Question, entries: Sequence[tuple[str, _Entry]]) -> Question:
    """A document that several are given is one source, so that it has one label in the whole debate."""
    readers: dict[_Entry, dict[str, None]] = {}
    for place, entry in entries:
        if entry.text:
            readers.setdefault(entry, {})[place] = None
    _check_size(readers)
    full: Any = {**question, "sources": []}
    ids = [entry.id.casefold() for entry in readers if entry.id]
    numbered = (f"S{number}" for number in count(1))
    for entry, places in readers.items():
        own = entry.id or ""
        fits = _FIT_FOR_A_LABEL.fullmatch(own) and not _NUMBERED.fullmatch(own) and ids.count(own.casefold()) == 1
        label = own if fits else next(numbered)
        source: Source = {"label": label, "id": own or label, "metadata": orjson.loads(entry.metadata)}
        if EVERYONE not in places:
            source["readers"] = list(places)
        key, heading = _key_of(source), source_heading(source)
        if heading in full.get(key, ()):
            raise InputError(f"The question's {key} has {heading!r}, which a source needs. Give it another name.")
        full[key] = {**full.get(key, {}), heading: entry.text}
        full["sources"].append(source)
    return cast(Question, full)
