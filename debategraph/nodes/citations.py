"""A turn's citations, checked against the sources that its speaker was shown, and those of a whole debate."""

import re
from collections.abc import Iterator, Sequence

from debategraph.answers.quotations import Cited, find_citations, holds, without_markers
from debategraph.models.backend import Message
from debategraph.nodes.agent import Agent
from debategraph.state import Citation, Question, Source, Turn, TurnCitation, source_block, source_text
from debategraph.text import texts_in

UNVERIFIED = "unverified_quote"
"""The flag on a verdict with a quotation that failed its check."""

_OBJECT = re.compile(r"""\{\s*["']?\w[^\n:{]{0,80}:.*""", re.DOTALL)
"""From the start of a reply's JSON, whose quotation marks are no quotations."""


def for_extraction(text: str, question: Question) -> str:
    """A reply without the labels of sources, which are no part of its answer."""
    return without_markers(text, _by_label(question)) if question.get("sources") else text


def check_citations(turn: Turn, agent: Agent, question: Question, messages: Sequence[Message]) -> list[TurnCitation]:
    """A method may show a speaker only some of the shared sources, so its messages decide which it saw."""
    sources = _by_label(question)
    private = agent.briefing.private_sources(question) if agent.briefing else []

    def was_shown(source: Source) -> bool:
        if "readers" in source:
            return source in private
        block = source_block(question, source)
        return any(block in message["content"] for message in messages)

    def problem(label: str, quote: str | None) -> str | None:
        if label not in sources:
            return "unknown_source"
        if not was_shown(sources[label]):
            return "not_shown"
        if quote is None:
            return "no_quote"
        return None if holds(source_text(question, sources[label]), quote) else "not_in_source"

    found: list[Cited] = [cited for text in _texts(turn) for cited in find_citations(text, sources)]
    quoted = {label for label, quote in found if quote is not None}
    return [
        {"label": label, "quote": quote, "problem": problem(label, quote)}
        for label, quote in dict.fromkeys(found)
        if quote is not None or label not in quoted
    ]


def citations_of(question: Question, turns: Sequence[Turn]) -> list[Citation]:
    """One that a speaker repeats stands once, with the round and the answer of its last use."""
    sources, found = _by_label(question), dict[object, Citation]()
    for turn in turns:
        for cited in turn.get("citations", ()):
            source = sources.get(cited["label"])
            found[turn["speaker"], *cited.values()] = {
                "source": source["id"] if source else cited["label"],
                "label": cited["label"],
                "metadata": source["metadata"] if source else {},
                "quote": cited["quote"],
                "speaker": turn["speaker"],
                "round": turn["round"],
                "answer": turn["answer"],
                "verified": cited["problem"] is None,
                "problem": cited["problem"],
            }
    return list(found.values())


def _by_label(question: Question) -> dict[str, Source]:
    return {source["label"]: source for source in question.get("sources", ())}


def _texts(turn: Turn) -> Iterator[str]:
    """Those of a JSON reply are taken from its object, where quotation marks are no longer escaped."""
    if "data" in turn:
        return texts_in(turn["data"])
    if "parsed" not in turn:
        return iter([turn["text"]])
    prose = _OBJECT.sub("", turn["text"])
    return texts_in([prose, turn["parsed"]])
