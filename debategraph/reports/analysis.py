"""One cell's diagnoses, added up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from debategraph.evaluation import stats
from debategraph.reports.diagnosis import ERROR_CLASSES, diagnosis_of
from debategraph.reports.replay import Replayer
from debategraph.reports.schema import Analysis, Correlation, PairCorrelation
from debategraph.reports.seats import Seats
from debategraph.reports.tally import rate
from debategraph.reports.trace import Stance, Trace

_MAX_CORRELATED_AGENTS = 8
"""Pairs grow with the square of the agents, and a vote may have hundreds."""


class _ErrorPatterns:
    """How often each pattern of right and wrong agents came up."""

    def __init__(self) -> None:
        self._patterns: Counter[tuple[tuple[str, bool], ...]] = Counter()

    def add(self, stances: Sequence[Stance]) -> None:
        first = stances[:_MAX_CORRELATED_AGENTS]
        self._patterns[tuple([(turn["speaker"], not right) for _, turn, _, right in first if right is not None])] += 1

    def correlations(self) -> dict[tuple[str, str], float | None]:
        tables: dict[tuple[str, str], Counter[tuple[bool, bool]]] = {}
        for pattern, times in self._patterns.items():
            for (one, one_wrong), (other, other_wrong) in combinations(pattern, 2):
                tables.setdefault((one, other), Counter())[one_wrong, other_wrong] += times
        return {
            pair: stats.correlation(
                both := table[True, True], both + table[True, False], both + table[False, True], table.total()
            )
            for pair, table in tables.items()
        }


class Analyser:
    """Takes one cell's graded debates in the data set's order."""

    def __init__(self, gate: dict[str, Any] | None) -> None:
        self._replayer = Replayer(gate)
        self._any_right = stats.Proportion()
        self._counts: dict[str | None, int] = defaultdict(int)
        self._debates: dict[str, int] = defaultdict(int)
        self._openings, self._endings = _ErrorPatterns(), _ErrorPatterns()
        self._agents = 0
        self._seats = Seats()

    def add(self, trace: Trace) -> None:
        found = diagnosis_of(trace)
        self._replayer.add(trace)
        self._any_right.add(trace.item.id, found["any_right"])
        if trace.failed:
            return
        directions = [flip["direction"] for flip in found["flips"]]
        for name in (*directions, found["change"], found["error_class"]):
            self._counts[name] += 1
        self._counts["undecided"] += [stance.right for stance in trace.stances].count(None)
        for name in set(directions):
            self._debates[name] += 1
        self._agents = max(self._agents, len(trace.histories))
        self._openings.add(trace.openings())
        self._endings.add(trace.after())
        self._seats.add(trace)

    def analysis(self) -> Analysis | None:
        if not self._agents:
            return None
        counts, debates = self._counts, self._debates
        return {
            "debates": self._any_right.count,
            "agents": self._agents,
            "undecided_turns": counts["undecided"],
            "rounds": self._replayer.rounds(),
            "flips": {
                "right_to_wrong": counts["right_to_wrong"],
                "wrong_to_right": counts["wrong_to_right"],
                "debates": {"right_to_wrong": debates["right_to_wrong"], "wrong_to_right": debates["wrong_to_right"]},
                "corrected": counts["corrected"],
                "misled": counts["misled"],
            },
            "any_right": rate(self._any_right),
            "correlation": self._correlation(),
            "errors": {name: counts[name] for name in ERROR_CLASSES},
            "replays": self._replayer.replays(),
            "seats": self._seats.seats(),
            "judge_bias": self._seats.judge_bias(),
        }

    def _correlation(self) -> Correlation:
        opening, last = self._openings.correlations(), self._endings.correlations()
        pairs: list[PairCorrelation] = [
            {"agents": list(pair), "opening": opening.get(pair), "last": last.get(pair)} for pair in opening | last
        ]
        return {"opening": _mean(list(opening.values())), "last": _mean(list(last.values())), "pairs": pairs}


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
