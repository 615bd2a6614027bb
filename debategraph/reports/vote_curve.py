"""Accuracy against cost for every size of vote, from the samples of the largest one that a run has."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy

import orjson

from debategraph.evaluation.stats import wilson
from debategraph.evaluation.subsets import vote_accuracies
from debategraph.models.usage import CostUnit
from debategraph.reports.schema import MethodPoint, VoteCurve, VoteSize
from debategraph.reports.tally import Tally
from debategraph.reports.trace import Trace

_Pattern = tuple[tuple[int, ...], tuple[int, ...], int]
"""How many samples gave each right answer, each wrong one, and none."""


class Samples:
    """The ways in which a vote's samples split. A few hundred patterns stand for any number of debates."""

    def __init__(self) -> None:
        self.patterns: Counter[_Pattern] = Counter()
        self.undecided = 0
        self.countable = True

    def add(self, trace: Trace) -> None:
        """A failed debate is wrong at every size."""
        stances = [] if trace.failed else trace.debater_stances
        self.countable &= trace.item.question.get("kind") != "open"
        self.undecided += sum(stance.right is None for stance in stances)
        counts = Counter(stance.cluster for stance in stances)
        abstaining = counts.pop(None, 0)
        right = {stance.cluster: bool(stance.right) for stance in reversed(stances)}
        sides = (sorted(n for cluster, n in counts.items() if right[cluster] is side) for side in (True, False))
        self.patterns[tuple(next(sides)), tuple(next(sides)), abstaining] += 1

    def accuracies(self, sizes: int) -> list[float]:
        """A debate that lost samples to a deadline or a quorum votes with those that it has."""
        sums = [0.0] * sizes
        for (right, wrong, abstaining), times in self.patterns.items():
            own = vote_accuracies(right, wrong, abstaining) if right else [0.0]
            sums = [before + times * own[min(size, len(own) - 1)] for size, before in enumerate(sums)]
        return [each / self.patterns.total() for each in sums]


def kinds_of_vote(tallies: Iterable[Tally]) -> list[list[Tally]]:
    """A run's plain votes, with those together that differ only in size, the largest first."""
    kinds: dict[tuple[object, ...], list[Tally]] = {}
    for tally in tallies:
        if _is_plain_vote(tally):
            spec = deepcopy(tally.record.fingerprint)
            del spec["participants"]["agents"]
            key = tally.dataset, tally.team, orjson.dumps(spec, option=orjson.OPT_SORT_KEYS)
            kinds.setdefault(key, []).append(tally)
    return [sorted(votes, key=_size, reverse=True) for votes in kinds.values()]


def _is_plain_vote(tally: Tally) -> bool:
    """Whether it draws all of several samples, and counts them alike."""
    if tally.record.debates or not (spec := tally.record.fingerprint):
        return False
    ending = [spec["agreement"].get(key) for key in ("resolution", "stop", "gate")]
    weighted = any(seat.get("weight") is not None for seat in spec["participants"]["seats"])
    return ending == ["vote", "never", None] and not weighted and _size(tally) > 1


def _size(vote: Tally) -> int:
    return int(vote.record.fingerprint["participants"]["agents"])


def vote_curve(vote: Tally, samples: Samples | None, tallies: Sequence[Tally]) -> VoteCurve | None:
    units: tuple[CostUnit, ...] = (vote.plan.cost_unit, "tokens", "calls")
    unit = next((unit for unit in units if vote.mean_cost(unit)), None)
    if not (unit and samples and samples.patterns and samples.countable):
        return None
    each, items = (vote.mean_cost(unit) or 0) / _size(vote), samples.patterns.total() / vote.repeats
    sizes: list[VoteSize] = [
        {"samples": size, "cost": size * each, "accuracy": share, "ci95": list(wilson(share, items))}
        for size, share in enumerate(samples.accuracies(_size(vote)), 1)
    ]
    methods: list[MethodPoint] = []
    for tally in tallies:
        if tally.asked and (tally.run, tally.dataset, tally.team) == (vote.run, vote.dataset, vote.team):
            cost, share = tally.mean_cost(unit), tally.accuracy
            if cost is not None and share.value is not None:
                methods.append(
                    {
                        "cell": tally.id,
                        "cost": cost,
                        "accuracy": share.value,
                        "ci95": list(share.interval() or ()),
                        "vote_accuracy": _at_cost(sizes, cost),
                    }
                )
    return {
        "dataset": vote.dataset,
        "model": vote.model,
        "cell": vote.id,
        "unit": unit,
        "undecided": samples.undecided,
        "sizes": sizes,
        "methods": sorted(methods, key=lambda point: point["cost"]),
    }


def _at_cost(sizes: Sequence[VoteSize], cost: float) -> float | None:
    """Between two sizes it lies on the line between them. None beyond the largest."""
    import numpy as np

    if cost > sizes[-1]["cost"] * (1 + 1e-9):
        return None
    return float(np.interp(cost, [size["cost"] for size in sizes], [size["accuracy"] for size in sizes]))
