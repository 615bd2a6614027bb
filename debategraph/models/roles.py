"""Reshaping a conversation for a chat template with rules about roles."""

from collections.abc import Sequence

from debategraph.models.backend import Message


def _joined(first: Message, second: Message) -> Message:
    joined: Message = {**second, "content": f"{first['content']}\n\n{second['content']}"}
    if images := [*first.get("images", []), *second.get("images", [])]:
        joined["images"] = images
    return joined


def without_system(messages: Sequence[Message]) -> list[Message]:
    """Gives the system turn to the user."""
    if all(message["role"] != "system" for message in messages):
        return list(messages)
    return alternating([{**each, "role": "user"} if each["role"] == "system" else each for each in messages])


def alternating(messages: Sequence[Message]) -> list[Message]:
    """Joins turns of one role that follow each other."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] != "tool" and not merged[-1].get("tool_calls"):
            merged[-1] = _joined(merged[-1], message)
        else:
            merged.append(message)
    return merged
