"""Where each of the report's tables and charts stands on the page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from debategraph.reports.charts import Chart
from debategraph.reports.schema import Report
from debategraph.reports.table_parts import heading
from debategraph.tables import Table

_TITLES = {"cost": "What it costs", "why": "Why debates went right or wrong", "replays": "Gates and replays"}
_HOMES = {"differences": "results", "coverage": "results", "rounds": "why", "flips": "why", "errors": "why"}
"""The section of each kind of chart. Any other kind is about cost."""
_TABLES_ABOVE_CHARTS = {"results": 3}
_MOST_OPENING_CHARTS = 4


class Section(NamedTuple):
    id: str
    title: str
    above: Sequence[Table]
    charts: dict[str, list[Chart]]
    """By data set."""
    below: Sequence[Table]


def opening_charts(report: Report, charts: Sequence[Chart]) -> list[Chart]:
    """Accuracy against cost for each data set: among votes of every size if there are any, or else alone."""
    unit = report["recommendation"]["unit"] if report["recommendation"] else ""
    chosen = []
    for dataset in report["grid"]["datasets"]:
        own = [chart for chart in charts if chart.dataset == dataset]
        costs = [chart for chart in own if chart.kind == "cost"]
        costs.sort(key=lambda chart: (chart.axis != unit, chart.axis != "input_tokens"))
        votes = [chart for chart in own if chart.kind == "votes"]
        # A curve of votes shows one team, so several teams meet only on the frontier.
        chosen += (votes if len(votes) == 1 else costs or votes)[:1]
    return chosen[:_MOST_OPENING_CHARTS]


def sections(tables: Mapping[str, Sequence[Table]], charts: Sequence[Chart]) -> list[Section]:
    """Those that have something to show."""
    return [section for section in _sections(tables, charts) if section.above or section.charts or section.below]


def _sections(tables: Mapping[str, Sequence[Table]], charts: Sequence[Chart]) -> Iterator[Section]:
    for name, own in tables.items():
        by_dataset: dict[str, list[Chart]] = {}
        for chart in charts:
            if _HOMES.get(chart.kind, "cost") == name:
                by_dataset.setdefault(chart.dataset, []).append(chart)
        above = _TABLES_ABOVE_CHARTS.get(name, 0)
        yield Section(name, _TITLES.get(name, heading(name)), own[:above], by_dataset, own[above:])
