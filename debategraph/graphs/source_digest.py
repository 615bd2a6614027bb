"""What a run records of a user's code, so that it can find the code again and tell whether it has changed."""

import inspect
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from types import CodeType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from debategraph.graphs.spec import Spec
from debategraph.imports import load_module


def of_named_code(spec: Spec, *, builder: bool) -> dict[str, Any]:
    """`source` hashes the builder's file, and `found_in` lists the folders of the modules that are not installed."""
    code: dict[str, Any] = {}
    references = [tool for seat in spec.all_seats() for tool in seat.tools or ()]
    if builder and spec.builder and ":" in spec.builder:
        references.append(spec.builder)
        if file := getattr(load_module(spec.builder), "__file__", None):
            code["source"] = blake2b(Path(file).read_bytes(), digest_size=8).hexdigest()
    if isinstance(schema := spec.agreement.verdict_schema, str):
        references.append(schema)
    return {**code, "found_in": folders} if (folders := folders_of(references)) else code


def joined(code: dict[str, Any], stages: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What is recorded of a cascade, with the user's code in its stages."""
    folders = sorted({folder for one in (code, *stages) for folder in one.get("found_in", ())})
    parts = {"stage_sources": [stage["source"] for stage in stages if "source" in stage], "found_in": folders}
    return {**code, **{key: value for key, value in parts.items() if value}}


def folders_of(references: Iterable[str]) -> list[str]:
    """The folders of those modules that are not installed."""
    folders = set()
    for reference in references:
        module = load_module(reference)
        if file := getattr(module, "__file__", None):
            root = Path(file).resolve().parents[module.__name__.count(".") + file.endswith("__init__.py")]
            if ".py:" in reference or root == Path(os.getcwd()).resolve():
                folders.add(str(root))
    return sorted(folders)


def of_object(source: object) -> str:
    """For code that cannot be imported, as in a script or a notebook, where the rest of the file may change.

    Released runs hold this digest, so it cannot give way to `models.contents`, which does the like for a seat.
    """
    return blake2b("\n".join(_texts(source, set())).encode(errors="replace"), digest_size=8).hexdigest()


def _texts(thing: object, seen: set[object], module: str | None = None) -> Iterator[str]:
    """A function's source, with the constants and the functions of its module that it uses. A graph's node names."""
    if isinstance(thing, StateGraph | Pregel):
        yield from sorted(thing.nodes)
    elif isinstance(thing, partial):
        yield from (text for part in (thing.func, *thing.args, *thing.keywords.values()) for text in _texts(part, seen))
    elif isinstance(thing, str | int | float):
        yield repr(thing)
    elif inspect.isfunction(thing) and thing not in seen and module in (None, thing.__module__):
        seen.add(thing)
        try:
            yield inspect.getsource(thing)
        except OSError:
            yield thing.__code__.co_code.hex()
        used = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        with suppress(ValueError):  # a cell that is still empty
            used += [cell.cell_contents for cell in thing.__closure__ or ()]
        yield from (text for part in used for text in _texts(part, seen, thing.__module__))


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)),
    ]
