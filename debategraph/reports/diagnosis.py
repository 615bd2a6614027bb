"""Why one debate went as it did: who was right when, who flipped, and M3MAD's error class by rule."""

import zlib
from collections import Counter
from collections.abc import Iterator

from debategraph.reports.schema import Diagnosis, ErrorClass, Flip
from debategraph.reports.trace import Stance, Trace, is_gradable
from debategraph.runs.stored import Entry

ERROR_CLASSES: dict[ErrorClass, str] = {
    "selection_failure": "an agent's last answer was right, and the verdict passed it over",
    "incorrect_conformity": "a right agent moved to a wrong answer that a peer held",
    "context_degradation": "an agent's later reply was unreadable, cut off or looping, and its opening was not",
    "collective_delusion": "no agent was ever right, and most ended on one answer",
    "unclassified": "none of these",
}
"""The rules, in the order in which they are tried."""

_LOOP_BYTES, _LOOP_RATIO = 600, 0.2
"""A reply is looping if its last 600 bytes compress to under a fifth. Prose and working come to about a half."""


def diagnose(entry: Entry) -> Diagnosis:
    if entry.result is None or not is_gradable(entry.item, entry.result):
        count = len(entry.result.verdict["turns"]) if entry.result else 0
        return {"turns": [None] * count, "flips": [], "any_right": False, "change": None, "error_class": None}
    return diagnosis_of(Trace(entry.item, entry.result))


def diagnosis_of(trace: Trace) -> Diagnosis:
    turns: list[bool | None] = [None] * len(trace.verdict["turns"])
    for stance in trace.stances:
        turns[stance.turn_index] = stance.right
    if trace.failed:
        return {"turns": turns, "flips": [], "any_right": False, "change": None, "error_class": None}
    correct = None if trace.verdict.get("abstained") else trace.correct
    change = (trace.vote_after(trace.rounds[0]) if trace.rounds else None, correct)
    return {
        "turns": turns,
        "flips": sorted(_flips(trace), key=lambda flip: flip["turn"]),
        "any_right": any(stance.right for stance in trace.debater_stances),
        "change": "corrected" if change == (False, True) else "misled" if change == (True, False) else None,
        "error_class": _error_class(trace) if correct is False else None,
    }


def is_reversal(old: Stance, new: Stance) -> bool:
    """Whether one is right and the other wrong."""
    return old.right is not new.right and None not in (old.right, new.right)


def is_cut_short(stance: Stance) -> bool:
    """A reply that was cut off, or has no answer, shows no change of mind."""
    return stance.cluster is None or "cut_off" in stance.turn.get("flags", ())


def _flips(trace: Trace) -> Iterator[Flip]:
    for old, new in trace.steps:
        if is_reversal(old, new) and not (is_cut_short(old) or is_cut_short(new)):
            yield {
                "speaker": new.turn["speaker"],
                "round": new.turn["round"],
                "turn": new.turn_index,
                "direction": "wrong_to_right" if new.right else "right_to_wrong",
            }


def _error_class(trace: Trace) -> ErrorClass:
    last = trace.after()
    if any(stance.right for stance in last):
        return "selection_failure"
    if any(old.right and new.right is False and _a_peer_held(trace, new) for old, new in trace.steps):
        return "incorrect_conformity"
    if any(any(map(_degraded, later)) and not _degraded(first) for first, *later in trace.histories.values()):
        return "context_degradation"
    most = max(Counter(stance.cluster for stance in last if stance.cluster is not None).values(), default=0)
    # One voice alone, as in `cot` or behind a gate, is not a collective.
    if most > max(len(last) / 2, 1) and all(stance.right is False for stance in trace.debater_stances):
        return "collective_delusion"
    return "unclassified"


def _a_peer_held(trace: Trace, new: Stance) -> bool:
    return new.cluster is not None and any(peer.cluster == new.cluster for peer in trace.peers_before(new))


def _degraded(stance: Stance) -> bool:
    if is_cut_short(stance):
        return True
    end = stance.turn["text"][-_LOOP_BYTES:].encode(errors="replace")[-_LOOP_BYTES:]
    if len(end) < _LOOP_BYTES:
        return False
    packer = zlib.compressobj(wbits=10, memLevel=4)  # setting up the usual window takes longer than the work
    return len(packer.compress(end) + packer.flush()) < _LOOP_RATIO * _LOOP_BYTES
