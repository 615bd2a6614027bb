"""What a schema or the caller's tools add to a verdict: the object, the vote on each field, and merged lists."""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from math import floor
from typing import Any

from debategraph.answers.extraction.json_labels import as_answer, closing_object, exact_json
from debategraph.answers.typed.verdict_schema import VerdictSchema, schema_of
from debategraph.answers.typed.voting import field_votes
from debategraph.nodes.list_merging import entries_of, with_merged_lists
from debategraph.nodes.rounds import voters
from debategraph.nodes.typed_reply import INVALID
from debategraph.state import DEBATER, DebateState, FieldVote, Question, Turn, Verdict, last_turns, weight_of

NOT_MERGED = "not_merged"
"""The flag of a verdict that keeps one speaker's lists, since the merged ones did not fit the schema."""

_CHOOSING = ("selection", "tournament")
"""These endings pick one reply as a whole."""


def is_typed(question: Question) -> bool:
    return "schema" in question or "tools" in question


def is_invalid(turn: Turn) -> bool:
    return INVALID in turn.get("flags", ())


def contenders(question: Question, turns: Sequence[Turn], weight: Callable[[Turn], float] = weight_of) -> list[Turn]:
    """Whether to call a tool is decided first, lest one call outvote plain replies in different words."""
    if "tools" not in question or not (valid := [turn for turn in turns if turn["text"] and not is_invalid(turn)]):
        return list(turns)
    sides: dict[bool, list[Turn]] = {}
    for turn in valid:
        sides.setdefault("tool_calls" in turn, []).append(turn)
    return max(sides.values(), key=lambda side: round(sum(map(weight, side)), 9))


def by_field_support(
    question: Question, tied: list[list[Turn]], turns: Sequence[Turn], weight: Callable[[Turn], float]
) -> list[list[Turn]]:
    """Tied camps, the one first whose single fields have the most votes."""
    tallies: dict[tuple[str, Hashable], float] = {}
    for turn in turns:
        for vote in field_votes(turn["answer"], question).items():
            tallies[vote] = tallies.get(vote, 0) + weight(turn)

    def support(camp: list[Turn]) -> float:
        votes = field_votes(camp[0]["answer"], question)
        return round(sum(tallies[vote] for vote in votes.items()) / (len(votes) or 1), 9)

    return sorted(tied, key=support, reverse=True)


def typed_ending(
    state: DebateState, verdict: Verdict, source: Turn | None, final: Sequence[Turn], listing: Sequence[Turn]
) -> Verdict:
    """The verdict with its object or tool calls. Fields are counted among `final`, and lists among `listing`."""
    schema, source = schema_of(state["question"]), source or _source(state, verdict)
    if source and "tool_calls" in source:
        return {**verdict, "tool_calls": source["tool_calls"]}
    if source and is_invalid(source):
        verdict = _flagged(verdict, INVALID)
    if schema is None:
        return verdict
    own = None if source else closing_object(verdict["text"])
    parsed, answer, _ = (
        schema.check(own) if own is not None else (source and source.get("parsed"), verdict["answer"], [])
    )
    if parsed is None:
        verdict = verdict if verdict["answer"] is None else _flagged(verdict, INVALID)
        return {**verdict, "answer": None, "parsed": None, "fields": _fields(schema, None, final)}
    if source and source["role"] == DEBATER and verdict["by"] not in _CHOOSING:
        merged = with_merged_lists(schema, parsed, listing)
        if merged != parsed and schema.check(merged).faults:
            verdict = _flagged(verdict, NOT_MERGED)
        elif merged != parsed:
            answer, parsed = answer if schema.answer(merged) == schema.answer(parsed) else schema.answer(merged), merged
    return _with_object(schema, verdict, parsed, answer, final, listing)


def _source(state: DebateState, verdict: Verdict) -> Turn | None:
    """The last turn that says what the verdict does, unless the verdict's text is an object of its own."""
    answer, text = verdict["answer"], verdict["text"]
    turns = [turn for turn in reversed(state["turns"]) if answer is not None and turn["answer"] == answer]
    quoted = [turn for turn in turns if turn["text"] == text]
    return next(iter(quoted if quoted or closing_object(text) else turns), None)


def _flagged(verdict: Verdict, flag: str) -> Verdict:
    return {**verdict, "flags": list(dict.fromkeys([*verdict["flags"], flag]))}


def _with_object(
    schema: VerdictSchema,
    verdict: Verdict,
    parsed: dict[str, Any],
    answer: str | None,
    final: Sequence[Turn],
    listing: Sequence[Turn],
) -> Verdict:
    support = {field.name: entries_of(schema, field, parsed, listing) for field in schema.lists}
    verdict = {**verdict, "answer": answer, "text": as_answer(parsed), "parsed": parsed}
    return {**verdict, "fields": _fields(schema, answer, final), "support": support}


def accepted(schema: VerdictSchema | None, question: Question, verdict: Verdict) -> Verdict:
    """A class's validators have seen each reply, but not an object that was merged or averaged from them.

    If they refuse it, the reply that is nearest to it stands.
    """
    parsed = verdict.get("parsed")
    if parsed is None or not (schema and schema.model and schema.is_of(question)):
        return verdict
    if any(turn.get("parsed") == parsed for turn in verdict["turns"]) or not schema.check(parsed).faults:
        return verdict
    last = voters(last_turns(verdict["turns"]))
    if not (valid := [turn for turn in last if "parsed" in turn]):
        return {**_flagged(verdict, INVALID), "answer": None, "parsed": None, "agreement": None, "dissent": {}}
    wanted = schema.votes(verdict["answer"]).items()
    nearest = max(valid, key=lambda turn: len(schema.votes(turn["answer"]).items() & wanted))
    votes = schema.votes(nearest["answer"])
    dissent = {turn["speaker"]: turn["answer"] for turn in last if schema.votes(turn["answer"]) != votes}
    verdict = {**_flagged(verdict, NOT_MERGED), "dissent": dissent, "agreement": 1 - len(dissent) / len(last)}
    return _with_object(schema, verdict, nearest["parsed"], nearest["answer"], last, last)


def averaged(schema: VerdictSchema, turns: Sequence[Turn]) -> dict[str, Any] | None:
    """The weighted mean of each voted number, in the reply whose other voted fields have the most support.

    None if no number is voted on, or if the means do not fit the schema.
    """
    numbers = [field for field in schema.voted if field.kind == "number"]
    valid = [turn for turn in turns if "parsed" in turn]
    if not (numbers and valid):
        return None
    names = {field.name for field in numbers}
    others = [{vote for vote in schema.votes(turn["answer"]).items() if vote[0] not in names} for turn in valid]
    shared = [
        sum(len(own & other) * weight_of(turn) for other, turn in zip(others, valid, strict=True)) for own in others
    ]
    parsed = valid[shared.index(max(shared))]["parsed"]
    for field in numbers:
        values = [(field.value_in(turn["parsed"]), Fraction(weight_of(turn))) for turn in valid]
        if given := [(Fraction(str(value)), weight) for value, weight in values if isinstance(value, int | float)]:
            mean = sum((value * weight for value, weight in given), Fraction()) / sum(weight for _, weight in given)
            whole = "integer" in str(field.schema.get("type"))
            parsed = field.replaced_in(parsed, floor(mean + Fraction(1, 2)) if whole else round(float(mean), 12))
    return schema.check(with_merged_lists(schema, parsed, valid)).parsed or schema.check(parsed).parsed


def _fields(schema: VerdictSchema, answer: str | None, final: Sequence[Turn]) -> dict[str, FieldVote]:
    """With no answer, as without a consensus, each field has its commonest value."""
    given: dict[str, Any] = {turn["speaker"]: exact_json(turn["answer"]) if "parsed" in turn else {} for turn in final}
    found: dict[str, FieldVote] = {}
    for name in exact_json(answer) or {name: None for values in given.values() for name in values}:
        votes = {speaker: schema.vote(name, values[name]) for speaker, values in given.items() if name in values}
        commonest = max(votes, key=lambda speaker: [*votes.values()].count(votes[speaker]), default="")
        value = (exact_json(answer) or given[commonest])[name]
        own = schema.vote(name, value)
        dissent = {speaker: values.get(name) for speaker, values in given.items() if votes.get(speaker) != own}
        found[name] = {
            "value": value,
            "agreement": 1 - len(dissent) / len(given) if given else None,
            "dissent": dissent,
        }
    return found
