"""The shape of one debate: who read whom, who moved towards whom, and whose reply became the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from debategraph.reports.diagnosis import is_cut_short, is_reversal
from debategraph.reports.seats import Reading
from debategraph.reports.trace import Stance, Trace
from debategraph.state import DEBATER, Turn, Verdict, turn_id

Move = Literal["talked_out", "talked_into", "cut_short"]
MOVES: dict[Move, str] = {
    "talked_out": "Talked out of a right answer",
    "talked_into": "Talked into a right answer",
    "cut_short": "A right answer, then cut off or unreadable",
}


class Change(NamedTuple):
    """A debater's answer that differs from its last. Turns are named by their index."""

    turn: int
    before: int
    towards: list[int]
    """The peers' turns that it had read, and that held its new answer."""
    lost: bool
    """Whether the reply was cut off or had no answer, which is no change of mind."""
    move: Move | None


def reads(turns: Sequence[Turn]) -> list[list[int] | None]:
    """For each turn, the indices of those that its prompt showed. None where that was not recorded."""
    places = {turn_id(turn): place for place, turn in enumerate(turns)}
    return [
        [places[id_] for id_ in map(turn_id, turn["read"]) if id_ in places] if "read" in turn else None
        for turn in turns
    ]


def changes(trace: Trace) -> Iterator[Change]:
    reading = Reading(trace)
    for old, new in trace.steps:
        if old.cluster == new.cluster:
            continue
        lost = is_cut_short(new)
        heard = [] if lost else reading.since(None, new.turn) if "read" in new.turn else trace.peers_before(new)
        towards = [peer.turn_index for peer in heard if peer.cluster == new.cluster]
        yield Change(new.turn_index, old.turn_index, towards, lost, _move(old, new, lost, bool(towards)))


def _move(old: Stance, new: Stance, lost: bool, followed: bool) -> Move | None:
    if lost:
        return "cut_short" if old.right and not new.right else None
    if followed and is_reversal(old, new):
        return "talked_into" if new.right else "talked_out"
    return None


def matches(verdict: Verdict) -> list[dict[str, Any]]:
    """A tournament's matches, each with its `round`, `sides`, `winner`, and whether it was `judged`."""
    listed = verdict["details"].get("matches") if verdict["by"] == "tournament" else None
    keys = {"round", "sides", "winner", "judged"}
    whole = isinstance(listed, list) and all(isinstance(each, dict) and each.keys() == keys for each in listed)
    return listed if listed and whole else []


def chosen_turn(verdict: Verdict) -> int | None:
    """The index of the turn that the verdict took its reply from, if there is one."""
    turns, bracket = list(enumerate(verdict["turns"])), matches(verdict)
    if bracket:
        turns = [
            (at, turn) for at, turn in turns if (turn["speaker"], turn["role"]) == (bracket[-1]["winner"], DEBATER)
        ]
    turns.sort(
        key=lambda pair: (pair[1]["role"] != verdict["by"], -pair[1]["round"], -pair[1]["step"], pair[1]["seat"])
    )
    for place, turn in turns:
        if verdict["text"] and (turn["text"] == verdict["text"] or _is_reworded(turn, verdict)):
            return place
    return None


def _is_reworded(turn: Turn, verdict: Verdict) -> bool:
    """A ruling, or a reply in JSON, becomes the verdict as its reasons and a last line."""
    reasons = (value for value in turn.get("data", {}).values() if isinstance(value, str) and value)
    taken = turn["role"] == verdict["by"] or any(verdict["text"].startswith(f"{each}\n") for each in reasons)
    return taken and turn["answer"] == verdict["answer"]


def silent_speakers(turns: Sequence[Turn], seated: Mapping[int, str]) -> list[str]:
    """For a debate that failed: the debaters who lack a turn in its last round. A failed call leaves no turn."""
    if turns and turns[-1]["role"] != DEBATER:
        return []
    last = turns[-1]["round"] if turns else 1
    debaters = [turn for turn in turns if turn["role"] == DEBATER]
    due = {turn["seat"]: turn["speaker"] for turn in debaters if turn["round"] == last - 1} or seated
    spoke = {turn["seat"] for turn in debaters if turn["round"] == last}
    return [speaker for seat, speaker in sorted(due.items()) if seat not in spoke]
