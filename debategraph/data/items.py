"""A data set's items, as the runner takes and stores them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from debategraph.answers import Check, check
from debategraph.data.table import as_text, column_key
from debategraph.errors import DataError, suggest
from debategraph.images import Image
from debategraph.state import Question


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    question: Question
    gold: str | None = None
    """A letter for a choice, otherwise the answer as the data set writes it. None runs ungraded."""
    also: list[str] = field(default_factory=list)
    """Other forms of the gold that count as right."""
    precision: int | None = None
    """Decimal places to which a number is rounded before it is compared."""
    tolerance: float | None = None
    """The relative difference within which a number is right."""
    tags: list[str] = field(default_factory=list)
    reference: dict[str, Any] = field(default_factory=dict)
    """What a scorer needs, for a task with no single gold. No debate sees it."""
    columns: dict[str, Any] = field(default_factory=dict)
    """The row's cells as JSON values, by name and without images. A debate sees only those that its method names."""


def check_reply(item: Item, reply: str, *, cut_off: bool = False) -> Check:
    """Grades a reply by rule, against all the forms of the item's gold and with its rounding."""
    leeway: Any = {"also": item.also, "precision": item.precision, "tolerance": item.tolerance}
    return check(reply, item.gold or "", item.question, cut_off=cut_off, **leeway)


def question_with_columns(item: Item, names: Iterable[str]) -> Question:
    """A copy of the item's question, with these of its cells and no others as text under `columns`.

    A name matches whatever its case and spacing, and is kept as it was given.
    """
    cells = {column_key(name): cell for name, cell in item.columns.items()}
    chosen, own = {}, item.question.get("columns", {})
    for name in names:
        if column_key(name) not in cells:
            fix = suggest(name, item.columns) if cells else "It has none. Give `run` the data set's file again."
            raise DataError(f"Item {item.id} has no column {name!r}. {fix}")
        chosen[name] = _cell_text(cells[column_key(name)], name)
    return {**item.question, "columns": {**own, **chosen}} if chosen else item.question.copy()


def _cell_text(cell: Any, name: str) -> str:
    if isinstance(cell, list) and all(isinstance(each, str) for each in cell):
        return "\n\n".join(cell)
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else as_text(cell, name)


@dataclass(frozen=True)
class Dataset:
    name: str
    items: list[Item]
    """The sample, in the data set's own order."""
    images: Mapping[str, Image] = field(default_factory=dict)
    """By hash: every image that the items name."""
    domain: str | None = None
    scorer: str | None = None
    """The name of the scorer for a task with no single gold. None grades against `Item.gold`."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told: the column mapping, the answer kind, rows left out and why."""
    shareable: bool = True
    """False where the authors ask that rows not be republished. Reports then leave out the text."""
    schema_class: type | None = None
    """The class whose JSON Schema the questions have, and whose validators a run applies."""
