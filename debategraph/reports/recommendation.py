"""What to use: the cheapest method that is about as accurate as the best, and is not shown to be worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

from debategraph.evaluation.stats import mean_interval
from debategraph.models.usage import CostUnit
from debategraph.reports import figures
from debategraph.reports.comparisons import Compared
from debategraph.reports.measures import one_family, paired_test
from debategraph.reports.schema import Recommendation
from debategraph.reports.tally import ACCURACY, Tally


@dataclass(eq=False)
class _Option:
    """A method with a team, on each data set."""

    cells: list[Tally]
    debate: "_Option | None" = None
    """The debate whose cost it matches, if it is such a vote."""
    value: float = 0.0

    def cost(self, unit: CostUnit) -> float | None:
        known = [cost for tally in self.cells if (cost := tally.mean_cost(unit)) is not None]
        return fmean(known) if len(known) == len(self.cells) else None

    @property
    def largest(self) -> Tally:
        """Of votes whose size differs between the data sets."""
        return max(self.cells, key=lambda tally: (len(tally.method), tally.method))

    def name(self, with_model: bool) -> str:
        varies = any(tally.method != self.largest.method for tally in self.cells)
        name = self.largest.label + f" with {self.largest.model}" * with_model
        return name + " (with fewer samples on some data sets)" * varies


def recommend(tallies: Sequence[Tally], compared: Compared, *, unfinished: bool) -> Recommendation | None:
    """None where nothing has an accuracy or a score."""
    measure = ACCURACY
    if not any(tally.value(ACCURACY) is not None for tally in tallies):
        measure = next((f"score:{tally.headline}" for tally in tallies if tally.headline), ACCURACY)
    if not (options := _options(tallies, measure)):
        return None
    unit = _unit(options)

    def expense(option: _Option) -> tuple[float, float, bool]:
        """A vote counts as costing just what its debate does."""
        cost = (option.debate or option).cost(unit)
        return inf if cost is None else cost, -option.value, option.cells[0].record.debates

    leader = min(options, key=lambda option: (-option.value, expense(option)))
    others = [option for option in options if option is not leader]
    gaps = one_family([paired_test(list(zip(leader.cells, one.cells, strict=True)), measure) for one in others])
    beaten = set(_beaten(compared, measure))
    level = [
        option
        for option, gap in zip(others, gaps, strict=True)
        if gap and gap["finding"] != "gain" and frozenset(tally.id for tally in option.cells) not in beaten
    ]
    # On few items nothing is shown to be worse, which is no reason to give up a wide lead. A score has no known scale.
    margin = leader.cells[0].plan.settings.tie_margin if measure == ACCURACY else inf
    choice = min(
        [leader, *(option for option in level if round(leader.value - option.value, 9) <= margin)], key=expense
    )
    return _recommendation(choice, leader, min([leader, *level], key=expense), measure, unit, options, unfinished)


def _options(tallies: Sequence[Tally], measure: str) -> list[_Option]:
    """Those that cover as many data sets as any does. Votes for one debate are one option, whatever their sizes."""
    known = {(tally.run, tally.key): tally for tally in tallies if tally.value(measure) is not None}
    rows: dict[tuple[object, ...], _Option] = {}
    for tally in (tally for tally in known.values() if tally.asked):
        (own := rows.setdefault((tally.label, tally.team), _Option([]))).cells.append(tally)
        for vote in tally.plan.votes_for(tally.key):
            if cell := known.get((tally.run, vote.cell.key)):
                rows.setdefault((tally.label, tally.team, vote.member), _Option([], own)).cells.append(cell)
    datasets = max(({tally.dataset for tally in row.cells} for row in rows.values()), key=len, default=set())
    options = [row for row in rows.values() if {tally.dataset for tally in row.cells} == datasets]
    for option in options:
        option.cells.sort(key=lambda tally: tally.dataset)
        option.value = fmean(tally.value(measure) or 0 for tally in option.cells)
    return options


def _unit(options: Sequence[_Option]) -> CostUnit:
    """The first in which all can be costed. Tokens of different models are not alike, so FLOPs come before them."""
    tallies = [tally for option in options for tally in option.cells]
    units: list[CostUnit] = [tally.plan.cost_unit for tally in tallies[:1] if tally.plan.baselines]
    units += ["dollars", "flops", "tokens"] if len({tally.model for tally in tallies}) > 1 else ["dollars", "tokens"]
    for unit in units:
        if None not in (costs := [option.cost(unit) for option in options if option.cost("calls")]) and any(costs):
            return unit
    return "calls"


def _beaten(compared: Compared, measure: str) -> Iterator[frozenset[int]]:
    """The cells of each side that lost a comparison of the report."""
    sides = [(each, [each["cell"]], [each["baseline_cell"]]) for each in compared.comparisons]
    for each, ours, theirs in (*sides, *((one, one["cells"], one["baseline_cells"]) for one in compared.pooled)):
        if each["measure"] == measure and each["finding"] in ("gain", "loss"):
            yield frozenset(theirs if each["finding"] == "gain" else ours)


def _recommendation(
    choice: _Option,
    leader: _Option,
    cheapest: _Option,
    measure: str,
    unit: CostUnit,
    options: Sequence[_Option],
    unfinished: bool,
) -> Recommendation:
    """`cheapest` is the cheapest option that is not shown to be worse than the leader."""
    shares = [tally.accuracy for tally in choice.cells if measure == ACCURACY]
    parts = [(share.value or 0, ends) for share in shares if (ends := share.interval())]
    interval = list(mean_interval(parts)) if parts else None
    with_model = len({tally.model for option in options for tally in option.cells}) > 1

    def merits(option: _Option, ends: Sequence[float] | None = None) -> str:
        value = f"{figures.measure_name(measure)} {figures.decimal(option.value, 3)}"
        if measure == ACCURACY:
            value = f"{figures.percent(option.value)} accuracy" + f" ({figures.percent_range(ends)})" * bool(ends)
        cost = option.cost(unit)
        return value if cost is None else f"{value} for {figures.amount(cost, unit)} a question"

    text = f"Use {choice.name(with_model)}: {merits(choice, interval)}"
    if len(choice.cells) > 1:
        text += f", as a mean over {len(choice.cells)} data sets"
    if choice is not leader:
        text += f"; {leader.name(with_model)} reached {merits(leader)}, but is not shown to be better"
    elif cheapest is not choice:
        text += f"; {cheapest.name(with_model)} reached {merits(cheapest)}, and is not yet shown to be worse"
    elif len(options) == 1:
        text += "; there is nothing to compare it with"
    return {
        "method": choice.largest.method,
        "model": choice.largest.model,
        "cells": [tally.id for tally in choice.cells],
        "measure": measure,
        "accuracy": choice.value if measure == ACCURACY else None,
        "ci95": interval,
        "score": None if measure == ACCURACY else choice.value,
        "unit": unit,
        "cost": choice.cost(unit),
        "sentence": text + (" (the run is unfinished, so this may change)." if unfinished else "."),
    }
