"""What is cut when a prompt does not fit the model's context window.

The system message, the question (the first user message) and its images are never cut. The oldest exchanges after the
question go first, one at a time, down to the newest. Then the long messages that are left lose their middles.
"""

from collections.abc import Sequence

from debategraph.models.backend import Message

SHORTENED = "shortened"
"""The flag on a reply whose prompt was cut."""

_GAP = "\n[... cut to fit ...]\n"
_SHORTEST = 200


def shorten(messages: Sequence[Message]) -> list[Message] | None:
    """The messages after one more cut, or None if nothing more may be cut."""
    question = next((at for at, message in enumerate(messages) if message["role"] == "user"), len(messages))
    kept, rest = messages[: question + 1], messages[question + 1 :]
    shorter = _without_oldest_exchange(rest) or _with_middles_cut(rest)
    return None if shorter is None else [*kept, *shorter]


def _without_oldest_exchange(messages: Sequence[Message]) -> list[Message] | None:
    """An exchange is a model's message and what answers it, so roles still alternate and tool calls stay whole."""
    starts = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    if len(starts) < 2:
        return None
    return [
        message for at, message in enumerate(messages) if message["role"] == "system" or not starts[0] <= at < starts[1]
    ]


def _with_middles_cut(messages: Sequence[Message]) -> list[Message] | None:
    longest = max((len(message["content"]) for message in messages if message["role"] != "system"), default=0)
    if longest <= _SHORTEST:
        return None
    most = max(longest * 2 // 3, _SHORTEST)
    return [
        message if message["role"] == "system" else {**message, "content": _cut(message["content"], most)}
        for message in messages
    ]


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    half = (most - len(_GAP)) // 2
    return text[:half] + _GAP + text[-half:]
