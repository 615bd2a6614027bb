"""What a cell's transcripts add to its tally: cost by model, flags, kinds of answer, the gate and the analysis."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, cast

from debategraph.checkpoints.records import Result, is_correct
from debategraph.data.items import Item
from debategraph.data.object_golds import right_fields
from debategraph.evaluation.stats import Proportion
from debategraph.models.usage import Usage
from debategraph.reports.analysis import Analyser
from debategraph.reports.coverage import Coverage
from debategraph.reports.schema import Cell, Gate, MeanCost, Published
from debategraph.reports.tally import Tally, rate
from debategraph.reports.trace import Trace
from debategraph.reports.vote_curve import Samples
from debategraph.runs.outcomes import Row
from debategraph.state import Verdict


class _Gate:
    def __init__(self) -> None:
        self.skipped, self.when_skipped, self.when_debated = Proportion(), Proportion(), Proportion()
        self.no_confidence = 0
        self.details: dict[str, Any] = {}

    def add(self, item: Item, details: dict[str, Any], right: bool | None) -> None:
        self.details = details
        self.skipped.add(item.id, details["skipped"])
        self.no_confidence += details["confidence"] is None
        if right is not None:
            (self.when_skipped if details["skipped"] else self.when_debated).add(item.id, right)

    def gate(self) -> Gate | None:
        if not self.skipped.count:
            return None
        return {
            "measure": self.details.get("measure"),
            "threshold": self.details.get("threshold"),
            "skipped": rate(self.skipped),
            "skipped_accuracy": rate(self.when_skipped),
            "debated_accuracy": rate(self.when_debated),
            "no_confidence": self.no_confidence,
        }


class Details:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.samples: Samples | None = None
        """Set for a vote from which a curve may be drawn."""
        self._finished_seconds = 0.0
        self._flags: Counter[str] = Counter()
        self._kinds: dict[str, Proportion] = defaultdict(Proportion)
        self._fields: dict[str, Proportion] = defaultdict(Proportion)
        self._gate, self._coverage = _Gate(), Coverage()
        self._analyser = Analyser(tally.record.fingerprint.get("agreement", {}).get("gate"))

    def add(self, item: Item, result: Result | None) -> None:
        """Takes every debate of the cell in order, pending ones too."""
        self.tally.add(item, Row.of(result) if result else None)
        if result is None:
            return
        verdict = result.verdict
        if flags := set(flags_of(verdict)):
            self._flags.update(flags)
        right = is_correct(result.grade)
        if item.gold is not None and not self.tally.scorer:
            right = bool(right)
            self._kinds[item.question.get("kind", "unknown")].add(item.id, right)
            for name, is_right in right_fields(item, verdict["answer"]).items():
                self._fields[name].add(item.id, is_right)
            self._analyser.add(trace := Trace(item, result))
            if self.samples:
                self.samples.add(trace)
        if right is not None:
            self._coverage.add(item.id, verdict, right, failed=result.status == "failed")
        if result.status == "done":
            self._finished_seconds += verdict["seconds"]
            if isinstance(verdict["details"].get("skipped"), bool) and "confidence" in verdict["details"]:
                self._gate.add(item, verdict["details"], right)

    def cell(self, published: Published | None) -> Cell:
        dollars, flops = self._dollars_and_flops(usage := self.tally.usage)
        return {
            **self.tally.cell(),
            "speakers": list(usage.by_model),
            "cached_tokens": usage.cached_tokens,
            "reasoning_tokens": usage.reasoning_tokens,
            "dollars": dollars,
            "flops": flops,
            "mean": self._mean_cost(),
            "kinds": {kind: rate(self._kinds[kind]) for kind in sorted(self._kinds) if len(self._kinds) > 1},
            "fields": {name: rate(found) for name, found in self._fields.items()},
            "flags": dict(sorted(self._flags.items())),
            "gate": self._gate.gate(),
            "error_by_coverage": self._coverage.points(),
            "analysis": self._analyser.analysis(),
            "published": published,
        }

    def _dollars_and_flops(self, usage: Usage) -> tuple[float | None, float | None]:
        plan = self.tally.plan
        return (plan.cost(usage, "dollars"), plan.cost(usage, "flops")) if usage.calls else (None, None)

    def _mean_cost(self) -> MeanCost:
        usage, finished = self.tally.finished_usage, self.tally.finished
        dollars, flops = self._dollars_and_flops(usage)
        counts = {"calls": usage.calls, "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        totals = {**counts, "seconds": self._finished_seconds, "dollars": dollars, "flops": flops}
        means = {name: n / finished if usage.calls and n is not None else None for name, n in totals.items()}
        return cast(MeanCost, means)


def flags_of(verdict: Verdict) -> Iterable[str]:
    yield from verdict["flags"]
    for turn in verdict["turns"]:
        yield from turn.get("flags", ())
