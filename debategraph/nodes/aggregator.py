"""Ways to combine short answers besides the vote. They make no call."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from debategraph.answers.extraction.json_labels import as_answer
from debategraph.answers.typed.verdict_schema import schema_of
from debategraph.nodes.node import Update
from debategraph.nodes.rounds import unanimous, voters
from debategraph.nodes.typed_verdict import averaged, contenders, is_invalid
from debategraph.nodes.verdict import adopt, conclude, vote
from debategraph.state import DebateState, Question, Turn, weight_of


def votable(question: Question, turns: Sequence[Turn]) -> bool:
    """False where several replies have no short answers to count, so that they need a synthesis."""
    kind, turns = question.get("kind"), contenders(question, voters(turns))
    if len(turns) < 2 or "schema" in question or any("tool_calls" in turn or is_invalid(turn) for turn in turns):
        return True
    if kind not in (None, "open"):
        return True
    return kind is None and any(turn["answer"] is not None for turn in turns)


def unanimity(state: DebateState, turns: Sequence[Turn], **rest: Any) -> Update:
    """Ends with the answer that all hold, or else with none, flagged `no_consensus`."""
    if len(turns := voters(turns)) == 1 or unanimous(state["question"], turns):
        return adopt(state, turns[0], by="unanimity", among=turns, **rest)
    return conclude(
        state, answer=None, text="", by="unanimity", flags=["no_consensus"], among=turns, abstained=True, **rest
    )


def average(state: DebateState, turns: Sequence[Turn], **rest: Any) -> Update:
    """Ends with the weighted mean of the numeric answers. If there is none, the debaters vote, flagged `fallback`."""
    if schema := schema_of(state["question"]):
        if (parsed := averaged(schema, contenders(state["question"], voters(turns)))) is None:
            return vote(state, among=turns, flags=["fallback"], **rest)
        return conclude(state, answer=schema.answer(parsed), text=as_answer(parsed), by="average", among=turns, **rest)
    numbers = [(n, Fraction(weight_of(turn))) for turn in voters(turns) if (n := _number(turn["answer"])) is not None]
    if not numbers or state["question"].get("kind") in ("choice", "boolean"):
        return vote(state, among=turns, flags=["fallback"], **rest)
    mean = sum((n * weight for n, weight in numbers), Fraction()) / sum(weight for _, weight in numbers)
    answer = str(mean) if mean.denominator == 1 else f"{float(mean):.12f}".rstrip("0").rstrip(".")
    return conclude(state, answer=answer, text=f"Final: {answer}", by="average", among=turns, **rest)


def _number(answer: str | None) -> Fraction | None:
    # An exponent could ask for an integer of any size.
    if answer is None or len(answer) > 60 or "e" in answer.lower():
        return None
    try:
        return Fraction(answer.replace(",", ""))
    except (ValueError, ZeroDivisionError):
        return None
