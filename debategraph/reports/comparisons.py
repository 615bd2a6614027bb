"""Testing a report's comparisons, for each data set and pooled over them, and correcting them by family."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from debategraph.errors import InputError, suggest
from debategraph.evaluation.sequential import ConfidenceSequence
from debategraph.evaluation.stats import ALPHA, Corrected, holm
from debategraph.reports.measures import Test, difference, paired_test
from debategraph.reports.pairing import VOTE, Pairing, pairings
from debategraph.reports.schema import Claim, Comparison, Family, Pooled
from debategraph.reports.sentences import sentence
from debategraph.reports.tally import ACCURACY, Tally
from debategraph.text import plural


class Compared(NamedTuple):
    comparisons: list[Comparison]
    pooled: list[Pooled]
    notes: list[str]


class _Trial(NamedTuple):
    """One test, of one pairing or of several that are pooled."""

    pairs: Sequence[Pairing]
    measure: str
    test: Test


def compare(
    tallies: Sequence[Tally], chosen: Sequence[Sequence[str]] = (), family: Family = "all", score: str | None = None
) -> Compared:
    """`score` names the scorer's figure to compare, in place of its headline."""
    _check(tallies, chosen, family, score)
    single: list[_Trial] = []
    notes = []
    for pair in pairings(tallies, chosen):
        single += (own := list(_trials(pair, score)))
        if pair.ours.run != pair.theirs.run or (pair.chosen and not own):
            notes.append(_note(pair, own))
    groups: dict[tuple[object, ...], list[Pairing]] = {}
    for (pair,), measure, _ in single:
        if key := _pooling_key(pair):
            groups.setdefault((measure, measure != ACCURACY and pair.ours.scorer, *key), []).append(pair)
    pooled = [
        _Trial(pairs, measure, test)
        for (measure, *_), pairs in groups.items()
        if isinstance(measure, str)
        and 1 < len(pairs) == len({pair.ours.dataset for pair in pairs})
        and (test := paired_test([(pair.ours, pair.theirs) for pair in pairs], measure))
    ]
    several = len({tally.dataset for tally in tallies}) > 1, len({tally.team for tally in tallies}) > 1
    return Compared(
        [_comparison(trial.pairs[0], claim) for trial, claim in _claims(single, family, several)],
        [_pooled(trial.pairs, claim) for trial, claim in _claims(pooled, family, several)],
        notes,
    )


def _check(tallies: Sequence[Tally], chosen: Sequence[Sequence[str]], family: str, score: str | None) -> None:
    if family not in get_args(Family):
        raise InputError(f"There is no family {family!r}. {suggest(family, get_args(Family))}")
    if family == "chosen" and not chosen:
        raise InputError("The family `chosen` holds the comparisons that you name. Add --compare A B.")
    if score is not None and score not in (known := {name for tally in tallies for name in tally.summary}):
        hint = suggest(score, known) if known else "These runs have no scorer."
        raise InputError(f"No cell has the score {score!r}. {hint}")


def _trials(pair: Pairing, score: str | None) -> Iterator[_Trial]:
    """Accuracy, and a score where there is no accuracy or the user asked."""
    sides = [(pair.ours, pair.theirs)]
    if test := paired_test(sides):
        yield _Trial([pair], ACCURACY, test)
    figure = score or pair.ours.headline
    if figure and (pair.chosen or score or not test) and (test := paired_test(sides, f"score:{figure}")):
        yield _Trial([pair], f"score:{figure}", test)


def _pooling_key(pair: Pairing) -> tuple[object, ...] | None:
    """Equal for one comparison on different data sets. None for one that is not pooled."""
    ours, theirs = pair.ours, pair.theirs
    if pair.chosen and pair.chosen[1] != VOTE:
        return ours.label, ours.team, theirs.label, theirs.team
    if pair.vote:
        return ours.label, ours.team, pair.kind, None if pair.vote.best else pair.vote.member
    return None


def _family_of(trial: _Trial, family: Family) -> str | None:
    """None is a family of one."""
    pair, pooled = trial.pairs[0], len(trial.pairs) > 1
    name = "all"
    if family == "chosen":
        name = "chosen" if pair.chosen else "others"
    elif family == "dataset" and not pooled:
        name = f"on {pair.ours.dataset}"
    return None if family == "none" else f"pooled, {name}" if pooled else name


def _claims(trials: Sequence[_Trial], family: Family, several: tuple[bool, bool]) -> Iterator[tuple[_Trial, Claim]]:
    """A comparison that a run stopped for keeps the level at which the run tested it, so that the two agree."""
    members: dict[str | int, list[int]] = {}
    levels: dict[int, tuple[str, int, Corrected]] = {}
    for index, trial in enumerate(trials):
        if (count := trial.pairs[0].watched) and isinstance(trial.test, ConfidenceSequence):
            levels[index] = "until settled", count, Corrected(min(1.0, trial.test.p * count), ALPHA / count)
        else:
            members.setdefault(_family_of(trial, family) or index, []).append(index)
    for name, indexes in members.items():
        for index, corrected in zip(indexes, holm([trials[index].test.p for index in indexes]), strict=True):
            levels[index] = name if isinstance(name, str) else "none", len(indexes), corrected
    for index, trial in enumerate(trials):
        (name, size, corrected), pair = levels[index], trial.pairs[0]
        settings = pair.ours.plan.settings
        margin = settings.tie_margin if settings.until_settled and trial.measure == ACCURACY else None
        claim: Claim = {
            "model": pair.ours.model,
            "method": pair.ours.method,
            "kind": pair.kind,
            "chosen": pair.chosen is not None,
            "measure": trial.measure,
            **difference(trial.test, corrected, margin or 0),
            "margin": margin,
            "family": name,
            "family_size": size,
            "unit": None,
            "cost_ratio": None,
            "sentence": "",
        }
        if len(units := {each.vote and each.vote.unit for each in trial.pairs}) == 1 and (unit := units.pop()):
            costs = [each.ours.cost_beside(each.theirs, unit) for each in trial.pairs]
            debates, votes = (sum(side) for side in zip(*costs, strict=True))
            claim.update({"unit": unit, "cost_ratio": votes / debates if debates > 0 and votes >= 0 else None})
        claim["sentence"] = sentence(trial.pairs, claim, *several)
        yield trial, claim


def _comparison(pair: Pairing, claim: Claim) -> Comparison:
    ours, theirs = pair.ours, pair.theirs
    return {"dataset": ours.dataset, "baseline": theirs.method, "cell": ours.id, "baseline_cell": theirs.id, **claim}


def _pooled(pairs: Sequence[Pairing], claim: Claim) -> Pooled:
    labels = {pair.theirs.method for pair in pairs}
    return {
        "datasets": [pair.ours.dataset for pair in pairs],
        "baseline": labels.pop() if len(labels) == 1 else VOTE,
        "cells": [pair.ours.id for pair in pairs],
        "baseline_cells": [pair.theirs.id for pair in pairs],
        **claim,
    }


def _note(pair: Pairing, trials: Sequence[_Trial]) -> str:
    ours, theirs = pair.ours, pair.theirs
    both = f"On {ours.dataset}, {ours.method} of {ours.run} and {theirs.method} of {theirs.run}"
    if not trials:
        return f"{both} have no graded item in common, so they are not compared."
    items = plural(trials[0].test.items, "item")
    unlike = ours.team == theirs.team and ours.setting() != theirs.setting()
    caveat = " Their settings or grading differ too." if unlike else ""
    return f"{both} are compared on the {items} with the same id, question and gold.{caveat}"


def headline_claims(comparisons: Sequence[Comparison], pooled: Sequence[Pooled]) -> list[Claim]:
    """The user's choices, then debates against their votes, with pooled ones first. All, where there are none."""
    claims: list[Claim] = [*pooled, *comparisons]
    main = [claim for claim in claims if claim["chosen"] or claim["kind"] != "reference"]
    return sorted(main, key=lambda claim: not claim["chosen"]) or claims
