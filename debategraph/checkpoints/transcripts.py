"""A verdict as it is stored: it refers to its calls by key and copies none of their text."""

from collections.abc import Mapping
from typing import Any, cast

from debategraph.state import DEBATER, Call, Turn, Verdict, cost_of, identity, turn_id

StoredCall = tuple[Call, str]
"""A call's cost and its text."""

_USUAL_TURN: dict[str, Any] = {"step": 0, "role": DEBATER}
_DERIVED = ("calls", "input_tokens", "output_tokens", "seconds", "turns")


def pack(verdict: Verdict, stored: Mapping[str, str]) -> dict[str, Any]:
    """`stored` has the texts of the stored calls, by key."""
    packed: dict[str, Any] = {name: value for name, value in verdict.items() if name not in _DERIVED}
    if not verdict.get("abstained"):
        packed.pop("abstained", None)
    texts = [turn["text"] for turn in verdict["turns"]]
    if verdict["text"] in texts:
        packed["text"] = texts.index(verdict["text"])
    packed["turns"] = [_pack_turn(turn, stored) for turn in verdict["turns"]]
    places = {turn_id(turn): at for at, turn in enumerate(verdict["turns"])}
    for turn in (turn for turn in packed["turns"] if "read" in turn):
        turn["read"] = [places.get(turn_id(heard), heard) for heard in turn["read"]]
    return packed


def _pack_turn(turn: Turn, stored: Mapping[str, str]) -> dict[str, Any]:
    packed: dict[str, Any] = dict(turn)
    for name, usual in _USUAL_TURN.items():
        if packed.get(name) == usual:
            del packed[name]
    # A call that this store never saw, such as a person's turn, is kept whole.
    packed["calls"] = [call["key"] if call["key"] in stored else call for call in turn["calls"]]
    if turn["calls"] and stored.get(turn["calls"][-1]["key"]) == turn["text"]:
        del packed["text"]
    return packed


def call_keys(packed: Mapping[str, Any]) -> list[str]:
    return [call for turn in packed["turns"] for call in turn["calls"] if isinstance(call, str)]


def unpack(packed: dict[str, Any], stored: Mapping[str, StoredCall]) -> Verdict:
    """Fills in `packed` itself."""
    turns = packed["turns"] = [_USUAL_TURN | turn for turn in packed["turns"]]
    for turn in turns:
        if "text" not in turn:
            turn["text"] = stored[turn["calls"][-1]][1]
        turn["calls"] = [stored[call][0] if isinstance(call, str) else call for call in turn["calls"]]
        if turn.get("read"):
            turn["read"] = [identity(turns[at]) if isinstance(at, int) else at for at in turn["read"]]
    if isinstance(packed["text"], int):
        packed["text"] = turns[packed["text"]]["text"]
    return cast(Verdict, {"abstained": False, **packed, **cost_of(turns)})
