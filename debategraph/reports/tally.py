"""Counting a run's cells as its results stream by. A cell keeps one byte for each debate, for pairing."""

from array import array
from collections import Counter
from functools import cached_property
from math import isfinite, nan
from typing import Any

import orjson

from debategraph.checkpoints.records import grading_error
from debategraph.data.items import Item
from debategraph.debates.settings import DebateSettings
from debategraph.evaluation.stats import Proportion
from debategraph.models.usage import CostUnit, Usage, Used
from debategraph.reports.schema import BasicCell, Rate
from debategraph.runs.outcomes import RIGHT, WRONG, Row, mark_of, outcome_of, read_marks
from debategraph.runs.plan import Cell
from debategraph.runs.scoring import Pooled, each_alone, pooler
from debategraph.runs.stored import Run

ACCURACY = "accuracy"
"""The measure of right and wrong. Any other is `score:` and the name of a scorer's figure."""


def rate(share: Proportion) -> Rate:
    interval = share.interval()
    return {"count": share.hits, "of": share.count, "value": share.value, "ci95": interval and list(interval)}


def item_hash(item: Item) -> int:
    """Two runs share an item only where its id, question and gold are all the same."""
    return hash((item.id, item.gold, orjson.dumps(item.question, option=orjson.OPT_SORT_KEYS)))


class Sample:
    """The items of one data set in one run."""

    def __init__(self) -> None:
        self.hashes = array("q")
        self.has_right_and_wrong = False
        self._last: str | None = None

    def position(self, item: Item) -> int:
        if item.id != self._last:
            self._last = item.id
            self.hashes.append(item_hash(item))
        return len(self.hashes) - 1


class Tally:
    def __init__(self, run: Run, cell: Cell, sample: Sample, id: int) -> None:
        self.run, self.plan, self.sample = str(run.folder), run.plan, sample
        self.dataset, self.method, self.team = self.key = cell.key
        self.id, self.label = id, cell.method
        self.record = run.plan.methods[cell.method]
        self.asked = cell in run.plan.asked
        """False for a vote that only `--baseline` added."""
        self.members, self.model = run.plan.debaters(cell.method, cell.model), run.plan.shown_model(cell)
        self.scorer = run.plan.datasets[cell.dataset].scorer_text
        self._pool = pooler(run, cell.dataset)
        self.repeats = run.plan.settings.repeats
        self.outcomes: Counter[str] = Counter()
        self.unfinished_grades = 0
        self.used, self.seconds = Used(), 0.0
        self._marks = bytearray()
        self._failed_usage, self.finished_usage, self.finished = Usage(), Usage(), 0
        self._scores: dict[int, dict[str, Any]] = {}
        matched = (vote for vote in run.plan.baselines if cell.key in (vote.key, vote.cell.key))
        self._costs = {vote.unit: array("d") for vote in matched}
        """Of each debate, in the units in which it is matched. NaN is unfinished or unknown."""
        self._items, self._last = 0, -1

    def add(self, item: Item, row: Row | None) -> None:
        """Takes every debate of the cell in order, pending ones too."""
        position = self.sample.position(item)
        outcome = outcome_of(item, row)
        self.outcomes[outcome] += 1
        self._marks.append(mark := mark_of(item, outcome, self.scorer))
        self.sample.has_right_and_wrong |= mark in (RIGHT, WRONG)
        for unit, costs in self._costs.items():
            cost = self.plan.cost(row.usage, unit) if row and row.usage and not row.failed else None
            costs.append(nan if cost is None else cost)
        if row is None:
            return
        self._items += position != self._last
        self._last = position
        self.used = self.used.plus(row.used)
        self.seconds += row.seconds
        self.unfinished_grades += bool(grading_error(row.grade))
        if row.grade and "scores" in row.grade:
            self._scores[len(self._marks) - 1] = row.grade["scores"]
        for model, used in row.usage.by_model.items() if row.usage else ():
            (self._failed_usage if row.failed else self.finished_usage).add(model, used)
        self.finished += not row.failed

    @property
    def usage(self) -> Usage:
        return Usage.sum([self.finished_usage, self._failed_usage])

    def marks(self, position: int) -> list[bool | None]:
        """For each repeat of an item, whether it is right. None does not count towards accuracy."""
        own = self._marks[position * self.repeats : (position + 1) * self.repeats]
        return read_marks(own, self.sample.has_right_and_wrong)

    def scores(self, position: int, measure: str) -> list[float | None]:
        """For each repeat of an item, the figure as the scorer sums up that debate alone."""
        debates = range(position * self.repeats, (position + 1) * self.repeats)
        return [self._each_summary.get(debate, {}).get(measure.removeprefix("score:")) for debate in debates]

    @cached_property
    def _pooled(self) -> Pooled:
        return self._pool(list(self._scores.values()))

    @property
    def summary(self) -> dict[str, float | None]:
        """The scorer's figures, once every debate has been added."""
        return self._pooled.figures

    @cached_property
    def _each_summary(self) -> dict[int, dict[str, float | None]]:
        record = self.plan.datasets[self.dataset]
        return dict(zip(self._scores, each_alone(record, list(self._scores.values())), strict=True))

    @property
    def headline(self) -> str | None:
        """The first of the scorer's figures that is not just its right or wrong."""
        return next((name for name in self.summary if name != "correct"), None)

    def value(self, measure: str) -> float | None:
        return self.accuracy.value if measure == ACCURACY else self.summary.get(measure.removeprefix("score:"))

    def mean_cost(self, unit: CostUnit) -> float | None:
        """Of a finished debate. It needs transcripts."""
        cost = self.plan.cost(self.finished_usage, unit) if self.finished_usage.calls else None
        return None if cost is None else cost / self.finished

    def cost_beside(self, vote: "Tally", unit: CostUnit) -> tuple[float, float]:
        """What this cell and its vote cost over the debates that both finished at a known cost."""
        both = [pair for pair in zip(self._costs[unit], vote._costs[unit], strict=False) if isfinite(sum(pair))]
        return sum(ours for ours, _ in both), sum(theirs for _, theirs in both)

    @property
    def size(self) -> int:
        """Its items, pending ones too."""
        return len(self._marks) // self.repeats

    def items(self) -> int:
        """Equal for cells with the same items, in any order."""
        return sum(self.sample.hashes[: self.size])

    def setting(self) -> tuple[object, ...]:
        """Equal for cells that differ in nothing but their method, items and seed."""
        plan, judge = self.plan, self.plan.settings.judge
        models = [plan.models[label].behaviour() for label in plan.teams.get(self.team, ()) if label in plan.models]
        for model in models:
            model.update(
                plan.settings.model_dump(include=set(DebateSettings.model_fields) - {"seed"}, exclude_none=True)
            )
        grading = judge and (judge.model, judge.template, judge.always)
        return self.dataset, self.team, orjson.dumps([models, plan.roles]), self.scorer, grading

    @cached_property
    def accuracy(self) -> Proportion:
        """Once every debate has been added."""
        share = Proportion()
        for position in range(self.size):
            for mark in self.marks(position):
                if mark is not None:
                    share.add(position, mark)
        return share

    def cell(self) -> BasicCell:
        accuracy, outcomes = rate(self.accuracy), self.outcomes
        return {
            "id": self.id,
            "run": self.run,
            "dataset": self.dataset,
            "method": self.method,
            "model": self.model,
            "team": self.team,
            "label": self.label,
            "interacts": self.record.debates,
            "items": self._items,
            "repeats": self.repeats,
            "debates": outcomes.total() - outcomes["pending"],
            "graded": accuracy["of"],
            "right": outcomes["right"],
            "wrong": outcomes["wrong"],
            "no_answer": outcomes["no_answer"],
            "abstained": outcomes["abstained"],
            "undecided": outcomes["undecided"],
            "failed": outcomes["failed"],
            "scored": outcomes["scored"],
            "ungraded": outcomes["ungraded"],
            "pending": outcomes["pending"],
            "accuracy": accuracy["value"],
            "ci95": accuracy["ci95"],
            "calls": self.used.calls,
            "input_tokens": self.used.input_tokens,
            "output_tokens": self.used.output_tokens,
            "seconds": round(self.seconds, 3),
            "scores": self.summary,
            "agreement": self._pooled.agreement,
        }


def tallies_of(run: Run, first_id: int = 0) -> dict[tuple[str, str, str], Tally]:
    """An empty tally for each cell, by its key. Those of one data set and team stand together."""
    samples = {name: Sample() for name in run.plan.datasets}
    cells = run.plan.cells
    datasets, teams = (list(dict.fromkeys(getattr(cell, part) for cell in cells)) for part in ("dataset", "model"))
    cells.sort(key=lambda cell: (datasets.index(cell.dataset), teams.index(cell.model)))
    tallies = {cell.key: Tally(run, cell, samples[cell.dataset], number) for number, cell in enumerate(cells, first_id)}
    shown = Counter((tally.dataset, tally.method, tally.model) for tally in tallies.values())
    for tally in tallies.values():
        if tally.model != tally.team and shown[tally.dataset, tally.method, tally.model] > 1:
            tally.label = f"{tally.method} [of {tally.team}]"
    return tallies
