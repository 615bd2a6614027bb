"""An item as the store keeps it. Text that its columns share with its question or reference is stored once."""

from dataclasses import fields
from typing import Any

import orjson

from debategraph.data.items import Item
from debategraph.text import texts_in

_SHORTEST_QUOTE = 40

Steps = list[str | int]


def own_fields(item: Item) -> dict[str, Any]:
    """Those that are set, without the columns."""
    values = ((field.name, getattr(item, field.name)) for field in fields(Item) if field.name != "columns")
    return {name: value for name, value in values if value not in (None, [], {})}


def pack(item: Item) -> dict[str, Any]:
    """A quote is the steps to a text in the columns, where in that text it goes, and its span in `_quotable`."""
    stored, quotes = own_fields(item), []
    if not item.columns:
        return stored
    source = _quotable(orjson.loads(orjson.dumps(stored, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY)))

    def without_quotes(value: Any, steps: Steps) -> Any:
        if isinstance(value, dict):
            return {key: without_quotes(each, [*steps, str(key)]) for key, each in value.items()}
        if isinstance(value, list):
            return [without_quotes(each, [*steps, at]) for at, each in enumerate(value)]
        core = value.strip() if isinstance(value, str) else ""
        if len(core) < _SHORTEST_QUOTE or (start := source.find(core)) < 0:
            return value
        before, _, after = value.partition(core)
        quotes.append([steps, len(before), start, start + len(core)])
        return before + after

    stored["columns"] = without_quotes(item.columns, [])
    return {**stored, "quotes": quotes} if quotes else stored


def unpack(stored: dict[str, Any]) -> Item:
    if quotes := stored.pop("quotes", None):
        source = _quotable(stored)
        for (*steps, last), at, start, end in quotes:
            holder = stored["columns"]
            for step in steps:
                holder = holder[step]
            holder[last] = holder[last][:at] + source[start:end] + holder[last][at:]
    return Item(**stored)


def _quotable(stored: dict[str, Any]) -> str:
    """The texts of an item, as JSON gives it back."""
    return "".join(texts_in([stored["question"], stored.get("gold"), stored.get("reference")]))
