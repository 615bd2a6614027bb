"""The questions of a file of recorded replies, which may have a line for each question and model."""

from typing import cast

from debategraph.answers import guess_kind
from debategraph.data.columns import NAMES
from debategraph.data.items import Item
from debategraph.data.options import DataOptions
from debategraph.data.source import Entry
from debategraph.data.table import Row, Table, as_text, map_rows
from debategraph.errors import DataError
from debategraph.models.recordings import stand_in_text
from debategraph.state import Question, answer_kind


def is_recorded(table: Table) -> bool:
    if not (table.rows and {"id", "gold", "model"} <= table.columns.keys()):
        return False
    replies = table.rows[0].cells.get("samples") or table.rows[0].cells.get("turns")
    return isinstance(replies, list) and all(isinstance(reply, dict) for reply in replies)


def recorded_entries(table: Table, options: DataOptions) -> list[Entry]:
    """Leaves in the table only the first row of each question."""
    first: dict[str, Entry] = {}
    for entry in map_rows(table.rows, lambda row: Entry(row, _item(row, options))):
        item = cast(Item, entry.item)
        first.setdefault(repr((item.id, item.question, item.gold)), entry)
    table.rows = [entry.row for entry in first.values()]
    table.notes.append("Read as recorded replies, with one item for each id.")
    return list(first.values())


def _item(row: Row, options: DataOptions) -> Item:
    if not (text := row.optional("question")):
        text = stand_in_text(row.text("id"))
        row.remarks.append("no question was recorded, so only replay: can answer it")
    question: Question = {"text": text}
    gold, choices = row.optional("gold"), row.get("choices")
    kind = options.kind or row.optional("kind") or (gold and guess_kind(gold))
    if isinstance(choices, list):
        question.update({"kind": "choice", "choices": [as_text(choice, "choices") for choice in choices]})
    elif kind == "choice":
        raise DataError("The row has no options. Give it a list of `choices`.")
    elif kind:
        question["kind"] = answer_kind(kind, DataError)
    also = [source] if (source := row.optional("gold_source")) and source != gold else []
    return Item(row.id("id"), question, gold, also, tags=row.tags(*NAMES["tags"]))
