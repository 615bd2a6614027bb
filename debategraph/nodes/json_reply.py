"""Reading the JSON object that a role was asked for."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from debategraph.answers import extract, read_json
from debategraph.checkpoints.reply import Reply
from debategraph.state import Question
from debategraph.text import without_surrogates

UNUSABLE = "That could not be used."
"""Opens the message that asks for a reply once more."""

_MOST_NESTING = 20


class Reading(NamedTuple):
    parts: dict[str, Any]
    """What the reply adds to its turn. Without an `answer` among them, the text is read as any other reply's."""
    flags: Sequence[str] = ()
    problem: str | None = None
    """What to tell the speaker, if the reply will not do."""


@dataclass(frozen=True)
class JsonReply:
    keys: Sequence[str]
    """The fields that were asked for."""
    usable: Callable[[dict[str, Any]], bool] = lambda data: True
    """Whether an object that has some of them will do. If not, the role is asked once more."""
    answer_key: str | None = None
    """The field that holds the speaker's answer, if one does."""

    def read(self, text: str) -> tuple[dict[str, Any] | None, bool]:
        """The usable object in a reply, and whether it had to be repaired."""
        found, repaired = read_json(text, keys=self.keys)
        data = None if found is None else storable(found)
        return (data, repaired) if data is not None and self.usable(data) else (None, False)

    def answer(self, data: dict[str, Any], question: Question) -> str | None:
        value = data.get(self.answer_key) if self.answer_key else None
        return None if value in (None, "") else extract(f"Final: {value}", question)

    def reminder(self) -> str:
        fields = ", ".join(f'"{key}"' for key in self.keys)
        return f"{UNUSABLE} Reply with one JSON object and nothing else, filled in as asked: {fields}."

    def spoken(self, reply: Reply) -> str:
        """The reply as its turn's text."""
        return reply.text

    def reading(self, reply: Reply, question: Question) -> Reading:
        data, repaired = self.read(reply.text)
        if data is None:
            return Reading({}, ["no_json"], self.reminder())
        return Reading({"data": data, "answer": self.answer(data, question)}, ["repaired"] if repaired else [])


def is_yes(value: object) -> bool:
    """Whether a field of a JSON reply says yes, as a word or as a boolean."""
    return bool(re.match(r"\W*(?:yes|true)\b", str(value), re.IGNORECASE))


def storable(value: Any, depth: int = _MOST_NESTING) -> Any:
    """What every checkpointer and store can hold: no integer over 64 bits, NaN, lone surrogate or deep nesting."""
    if isinstance(value, dict) and depth:
        return {storable(str(key), 0): storable(inner, depth - 1) for key, inner in value.items()}
    if isinstance(value, list) and depth:
        return [storable(inner, depth - 1) for inner in value]
    if (
        value is None
        or (isinstance(value, int) and abs(value) < 2**63)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return without_surrogates(str(value))
