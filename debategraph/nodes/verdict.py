"""Ending a debate: the vote, taking one turn's word, and the verdict that every ending writes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from debategraph.answers import same
from debategraph.nodes.citations import UNVERIFIED, citations_of
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.rounds import camps, standing, voters
from debategraph.nodes.typed_verdict import by_field_support, contenders, is_invalid, is_typed, typed_ending
from debategraph.state import DebateState, Question, Turn, Verdict, cost_of, weight_of

Camps = list[list[Turn]]
"""Turns by answer."""

_WORKING = ("prompt", "request", "measures")


def conclude(
    state: DebateState,
    *,
    answer: str | None,
    text: str,
    by: str,
    stopped: str | None = None,
    flags: Sequence[str] = (),
    details: Mapping[str, Any] | None = None,
    among: Sequence[Turn] | None = None,
    source: Turn | None = None,
    listing: Sequence[Turn] | None = None,
    abstained: bool = False,
) -> Update:
    """The update that ends a debate. `stopped` defaults to the note of that name, and then to `rounds`.

    Agreement is counted `among` these turns, which default to each debater's last. A typed verdict takes its object
    from `source`, or else from `text` or the turn with this answer, and merges the lists of `listing` or of `among`.
    """
    final = voters(standing(state) if among is None else among)
    question = state["question"]
    notes = {key: value for key, value in state["notes"].items() if not key.startswith("_")}
    noted_stop = notes.pop("stopped", "rounds")
    ended = {
        "answer": answer,
        "text": text,
        "by": by,
        "stopped": stopped or noted_stop,
        "agreement": None,
        "dissent": {},
        "flags": list(flags),
        "details": {**notes, **(details or {})},
        "abstained": abstained,
    }
    verdict = with_turns(cast(Verdict, ended), question, state["turns"])
    if is_typed(question):
        verdict = typed_ending(state, verdict, source, final, final if listing is None else voters(listing))
    if final and (answer := verdict["answer"]) is not None:
        others = [turn for turn in final if turn["answer"] is None or not same(turn["answer"], answer, question)]
        verdict["dissent"] = {turn["speaker"]: turn["answer"] for turn in others}
        verdict["agreement"] = 1 - len(verdict["dissent"]) / len(final)
    return {"verdict": verdict}


def with_turns(verdict: Verdict, question: Question, said: Sequence[Turn]) -> Verdict:
    """The verdict with these turns, and with their cost and citations."""
    turns = [cast(Turn, {key: value for key, value in turn.items() if key not in _WORKING}) for turn in said]
    verdict = {**verdict, **cost_of(turns), "turns": turns}
    if "sources" in question:
        verdict["citations"] = citations = citations_of(question, turns)
        if any(one["quote"] is not None and one["problem"] is not None for one in citations):
            verdict["flags"] = list(dict.fromkeys([*verdict["flags"], UNVERIFIED]))
    return verdict


def adopt(state: DebateState, turn: Turn, *, by: str, flags: Sequence[str] = (), **rest: Any) -> Update:
    """Ends with one turn's reply. The other arguments are those of `conclude`.

    If the reply does not fit the question's schema and a debater's does, the debaters vote, flagged `fallback`.
    """
    among = voters(standing(state) if rest.get("among") is None else rest["among"]) if is_invalid(turn) else []
    if any(one["text"] and not is_invalid(one) for one in among):
        return vote(state, flags=[*flags, "fallback"], **rest)
    cut_off = ["cut_off"] if "cut_off" in turn.get("flags", ()) else []
    return conclude(
        state, answer=turn["answer"], text=turn["text"], by=by, flags=[*flags, *cut_off], source=turn, **rest
    )


def vote(
    state: DebateState,
    *,
    among: Sequence[Turn] | None = None,
    weight: Callable[[Turn], float] = weight_of,
    tie_break: Callable[[Camps], list[Turn] | None] = lambda tied: tied[0],
    by: str = "vote",
    flags: Sequence[str] = (),
    **rest: Any,
) -> Update:
    """Ends with the plurality of the debaters' last answers. No answer abstains.

    `tie_break` chooses among the tied camps, or gives None to end with no answer. By default the first seat's wins.
    """
    voting = voters(standing(state) if among is None else among)
    sides = leaders(state["question"], voting, weight)
    if not sides:
        if spoken := next((turn for turn in contenders(state["question"], voting, weight) if turn["text"]), None):
            return adopt(state, spoken, by=by, flags=[*flags, "no_votes"], among=voting, **rest)
        return conclude(state, answer=None, text="", by=by, flags=[*flags, "no_votes"], among=voting, **rest)
    winner, flags = (sides[0], flags) if len(sides) == 1 else (tie_break(sides), [*flags, "tie"])
    if winner is None:
        return conclude(state, answer=None, text="", by=by, flags=flags, among=voting, abstained=True, **rest)
    return adopt(state, winner[0], by=by, flags=flags, among=voting, **rest)


def leaders(question: Question, turns: Sequence[Turn], weight: Callable[[Turn], float] = weight_of) -> Camps:
    """The camps with the most votes, which are several in a tie."""
    sides = camps(question, turns := contenders(question, voters(turns), weight))
    tallies = [round(sum(map(weight, side)), 9) for side in sides]
    best = max(tallies, default=0)
    tied = [side for side, tally in zip(sides, tallies, strict=True) if tally == best]
    return by_field_support(question, tied, turns, weight) if len(tied) > 1 and is_typed(question) else tied


majority_vote: Rule[Update] = Rule(vote)
"""The node that ends a debate with a plain vote."""
