"""The report's charts, as SVG or PDF."""

import logging
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from debategraph.errors import InputError, suggest
from debategraph.reports import figures
from debategraph.reports.schema import Analysis, Axis, Cell, Comparison, Curve, Frontier, Report, VoteCurve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["differences", "votes", "cost", "curve", "rounds", "flips", "errors", "coverage"]
ChartFormat = Literal["svg", "pdf"]

logger = logging.getLogger(__name__)

_NO_METADATA = {"svg": ("Date", "Creator", "Format", "Type"), "pdf": ("CreationDate", "Creator", "Producer")}
_MISSING_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_STYLE = Path(__file__).with_suffix(".mplstyle")
_INK, _FAINT = "#1c2430", "#5b6675"
_FINDING_COLOURS = {"gain": "#177245", "loss": "#b3261e", "tie": "#4a5a72", "no_evidence": "#4a5a72"}
_MARKERS = "osD^vP<X>"
_AXES: dict[Axis, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", figures.count),
    "output_tokens": ("Output tokens", figures.count),
    "seconds": ("Seconds", "{:,.4g}".format),
    "dollars": ("Dollars", lambda value: f"${value:,.8f}".rstrip("0").rstrip(".")),
    "flops": ("FLOPs", lambda value: f"{value:.2g}".replace("e+", "e")),
}
_RCPARAMS_LOCK = threading.Lock()
"""Matplotlib takes SVG settings only from its global ones, so they are set for one chart at a time and put back."""
_NOT_XML = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_ROWS_PER_CHART = 24
_COUNTS: dict[Kind, tuple[str, Callable[[Analysis], Mapping[Any, int]]]] = {
    "flips": (
        "Agents' flips",
        lambda found: {name: found["flips"][name] for name in ("right_to_wrong", "wrong_to_right")},
    ),
    "errors": ("Error classes (rule-made)", lambda found: found["errors"]),
}
_COUNT_COLOURS = {"right_to_wrong": "#c43d32", "wrong_to_right": "#12876f", "unclassified": "#6f7987"}


class Chart(NamedTuple):
    kind: Kind
    dataset: str
    title: str
    draw: Callable[["Axes"], None]
    height: float = 2.9
    width: float = 4.2
    axis: Axis | None = None
    """What a chart of accuracy against cost counts."""

    @property
    def svg(self) -> str:
        return _rendered(self, "svg").decode()


def draw_charts(report: Report) -> Iterator[Chart]:
    """Every chart that the report has the figures for."""
    for dataset in report["grid"]["datasets"]:
        series = _Series(report["cells"], dataset)
        own = [each for each in report["comparisons"] if (each["dataset"], each["measure"]) == (dataset, "accuracy")]
        for start in range(0, len(own), _ROWS_PER_CHART):
            rows = own[start : start + _ROWS_PER_CHART]
            draw = partial(_differences, rows, series)
            yield Chart("differences", dataset, "Differences in accuracy", draw, 1.1 + 0.46 * len(rows), 6.4)
        if several := [cell for cell in series.of_dataset if cell["analysis"] and len(cell["analysis"]["rounds"]) > 1]:
            yield Chart("rounds", dataset, "Accuracy by round", partial(_rounds, several, series))
        if selective := [cell for cell in series.of_dataset if cell["error_by_coverage"]]:
            yield Chart("coverage", dataset, "Error against coverage", partial(_coverage, selective, series))
        debated = [cell for cell in series.of_dataset if cell["analysis"] and cell["interacts"]]
        for start in range(0, len(debated), _ROWS_PER_CHART):
            part = debated[start : start + _ROWS_PER_CHART]
            for kind, (title, counted) in _COUNTS.items():
                counts = [counted(cell["analysis"]) for cell in part if cell["analysis"]]
                if any(any(each.values()) for each in counts):
                    draw = partial(_stacked, [series.name(cell) for cell in part], counts)
                    yield Chart(kind, dataset, title, draw, 1.2 + 0.45 * len(part))
    for votes in report["vote_curves"]:
        series = _Series(report["cells"], votes["dataset"])
        title = "Votes of every size" + f", {votes['model']}" * (len(series.models) > 1)
        yield Chart("votes", votes["dataset"], title, partial(_votes, votes, series))
    for frontier in report["frontiers"]:
        if len(frontier["points"]) > 1:
            series = _Series(report["cells"], frontier["dataset"])
            title = f"Accuracy against {_AXES[frontier['axis']][0].lower().replace('flops', 'FLOPs')}"
            yield Chart("cost", frontier["dataset"], title, partial(_frontier, frontier, series), axis=frontier["axis"])
    for curve in report["curves"]:
        title = f"{curve['method']} by {curve['over']}" + (f", {curve['held']}" if curve["held"] else "")
        title += f", {curve['model']}" if len(_Series(report["cells"], curve["dataset"]).models) > 1 else ""
        yield Chart("curve", curve["dataset"], title, partial(_curve, curve))


def write_charts(report: Report, folder: str | Path, form: ChartFormat = "svg") -> list[Path]:
    """Writes each chart as a file named after its data set and title."""
    if form not in get_args(ChartFormat):
        raise InputError(f"Charts cannot be written as {form!r}. {suggest(form, get_args(ChartFormat))}")
    paths: list[Path] = []
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for chart in draw_charts(report):
            name = "-".join(re.sub(r"\W+", "-", part.lower())[:40].strip("-") for part in (chart.dataset, chart.title))
            path, copies = Path(folder, f"{name.strip('-')}.{form}"), 1
            while path in paths:
                copies += 1
                path = Path(folder, f"{name.strip('-')}-{copies}.{form}")
            path.write_bytes(_rendered(chart, form))
            paths.append(path)
    except OSError as error:
        raise InputError(f"Cannot write the charts in {folder}: {error.strerror}. Choose another folder.") from None
    return paths


class _Series:
    """A method has one colour in every chart. The marker tells teams apart, where there are several."""

    def __init__(self, cells: Sequence[Cell], dataset: str) -> None:
        self.cells = cells
        self.labels = list(dict.fromkeys(cell["label"] for cell in cells))
        self.of_dataset = [cell for cell in cells if cell["dataset"] == dataset]
        self.models = list(dict.fromkeys(cell["model"] for cell in self.of_dataset))

    def name(self, cell: Cell) -> str:
        return cell["label"] + (f" ({cell['model']})" if len(self.models) > 1 else "")

    def style(self, cell: Cell) -> dict[str, Any]:
        method = self.labels.index(cell["label"])
        shape = self.models.index(cell["model"]) if len(self.models) > 1 else method
        return {"color": f"C{method}", "marker": _MARKERS[shape % len(_MARKERS)]}

    def legend(self, axes: "Axes", cells: Sequence[Cell]) -> None:
        """Puts what the colours and markers mean in the legend."""
        teams = len(self.models) > 1
        for label, cell in {cell["label"]: cell for cell in sorted(cells, key=lambda cell: cell["id"])}.items():
            style = {**self.style(cell), **({"marker": "", "linestyle": "-", "linewidth": 4} if teams else {})}
            axes.plot([], [], **{"linestyle": "", **style}, label=_label(label))
        for model, cell in {cell["model"]: cell for cell in cells if teams}.items():
            axes.plot([], [], linestyle="", color=_FAINT, marker=self.style(cell)["marker"], label=_label(model))


def _label(text: str, width: int = 54) -> str:
    """A leading underscore would hide it from a legend."""
    lines = textwrap.wrap(_NOT_XML.sub("\ufffd", text), width, max_lines=3, placeholder="…")
    return re.sub("^_", "\u200b_", "\n".join(lines))


def _rendered(chart: Chart, form: ChartFormat) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    kind, dataset, title, draw, height, width, _ = chart
    with _RCPARAMS_LOCK, style.context(_STYLE), warnings.catch_warnings(record=True) as warned:
        # The reader's own fonts draw the text of an SVG, so there a glyph that this machine lacks is no fault.
        warnings.filterwarnings("ignore" if form == "svg" else "always", _MISSING_GLYPH)
        figure = Figure(figsize=(width, height), layout="constrained", facecolor="white")
        axes = figure.subplots()
        draw(axes)
        heading = _label(f"{dataset}: {title[0].lower()}{title[1:]}" if kind != "curve" else f"{dataset}: {title}", 46)
        figure.suptitle(heading, x=0.015, ha="left", fontsize=10.5, fontweight="bold")
        if labels := axes.get_legend_handles_labels()[1]:
            columns = 2 if max(map(len, labels)) <= 28 else 1
            figure.legend(loc="outside lower left", ncols=columns, frameon=False, fontsize=8.5, columnspacing=0.8)
            lines = sum(label.count("\n") + 1 for label in labels)
            figure.set_figheight(height + 0.19 * -(-lines // columns))
        figure.savefig(file := BytesIO(), format=form, facecolor="white", metadata=dict.fromkeys(_NO_METADATA[form]))
    if any(re.match(_MISSING_GLYPH, str(warning.message)) for warning in warned):
        logger.warning("The font lacks letters of the chart %r. Give other names with --name, or write SVG.", heading)
    return file.getvalue()


def _accuracy_axis(axes: "Axes") -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -0.02), min(high, 1.02))
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda share, _: f"{round(share * 100, 3) + 0:g}%")
    axes.grid(axis="y")


def _differences(comparisons: Sequence[Comparison], series: _Series, axes: "Axes") -> None:
    names = []
    for row, each in enumerate(comparisons):
        colour = _FINDING_COLOURS[each["finding"]]
        axes.plot([end * 100 for end in each["ci95"]], [row, row], color=colour, linewidth=2.5, solid_capstyle="round")
        axes.plot(each["difference"] * 100, row, "o", color=colour, markersize=8, markeredgecolor="white")
        backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
        gap = figures.points(each["difference"])
        axes.text(each["difference"] * 100, row - 0.2, gap, ha="center", fontsize=8.5, color=colour, bbox=backing)
        other = "a vote of equal cost" if each["kind"] == "equal_cost" else series.cells[each["baseline_cell"]]["label"]
        team = f" ({each['model']})" if len(series.models) > 1 else ""
        names.append(f"{_label(series.cells[each['cell']]['label'], 42)}\n{_label(f'against {other}{team}', 42)}")
    axes.axvline(0, color=_INK, linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(names)), names, color=_INK)
    axes.set_ylim(len(names) - 0.5, -0.7)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:+g}" if value else "0")
    axes.set_xlabel("Points, with a corrected 95% interval")
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _frontier(frontier: Frontier, series: _Series, axes: "Axes") -> None:
    from matplotlib.ticker import LogLocator, NullLocator

    points, (name, written) = frontier["points"], _AXES[frontier["axis"]]
    for point in points:
        cell = series.cells[point["cell"]]
        style = series.style(cell)
        if cell["ci95"]:
            axes.plot([point["cost"]] * 2, cell["ci95"], color=style["color"], alpha=0.35, linewidth=1.5)
        axes.plot(point["cost"], point["accuracy"], **style, markersize=7.5, markeredgecolor="white", zorder=3)
    series.legend(axes, [series.cells[point["cell"]] for point in points])
    best = [point for point in points if point["frontier"]]
    costs = [*(point["cost"] for point in best), points[-1]["cost"]]
    accuracies = [*(point["accuracy"] for point in best), best[-1]["accuracy"]]
    axes.step(costs, accuracies, "--", where="post", color=_FAINT, linewidth=1, label="frontier")
    logarithmic = points[-1]["cost"] > 30 * points[0]["cost"] > 0
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3), numticks=8))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, points[-1]["cost"] * 1.07 or 1)
        axes.locator_params(axis="x", nbins=4, integer=frontier["axis"].endswith("tokens"))
    axes.xaxis.set_major_formatter(lambda value, _: written(value))
    axes.set_xlabel(f"{name} for one debate" + (" (log scale)" if logarithmic else ""))
    _accuracy_axis(axes)


def _votes(curve: VoteCurve, series: _Series, axes: "Axes") -> None:
    sizes, unit = curve["sizes"], curve["unit"]
    costs = [size["cost"] for size in sizes]
    lows, highs = ([size["ci95"][end] for size in sizes] for end in (0, 1))
    axes.fill_between(costs, lows, highs, color=_FAINT, alpha=0.13, linewidth=0)
    axes.plot(costs, [size["accuracy"] for size in sizes], ".-", color=_FAINT, label=f"votes of 1 to {len(sizes)}")
    for point in curve["methods"]:
        style = series.style(cell := series.cells[point["cell"]])
        axes.plot([point["cost"]] * 2, point["ci95"], color=style["color"], alpha=0.35, linewidth=1.5)
        dot = {**style, "linestyle": "", "markersize": 7.5, "markeredgecolor": "white", "zorder": 3}
        axes.plot(point["cost"], point["accuracy"], **dot, label=_label(cell["label"]))
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(lambda value, _: figures.cost(value, unit) if value > 0 else "0")
    axes.set_xlabel(f"Cost of one question, in {figures.UNIT_NAMES[unit]}")
    _accuracy_axis(axes)


def _coverage(cells: Sequence[Cell], series: _Series, axes: "Axes") -> None:
    for cell in cells:
        points, style = cell["error_by_coverage"], series.style(cell)
        shares = [point["coverage"] for point in points]
        lows, highs = ([(point["error"]["ci95"] or [0, 0])[end] for point in points] for end in (0, 1))
        axes.vlines(shares, lows, highs, color=style["color"], alpha=0.35, linewidth=1.5)
        errors = [point["error"]["value"] or 0 for point in points]
        axes.plot(shares, errors, **style, markeredgecolor="white", markersize=7)
    series.legend(axes, cells)
    axes.set(xlim=(0, 1.04), xlabel="Questions answered, the surest first", ylabel="Answers that are wrong")
    axes.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    _accuracy_axis(axes)


def _curve(curve: Curve, axes: "Axes") -> None:
    points = curve["points"]
    values = [point["value"] for point in points]
    lows, highs = ([point["ci95"][end] for point in points] for end in (0, 1))
    axes.fill_between(values, lows, highs, color="C0", alpha=0.13, linewidth=0, label="95% interval")
    axes.plot(values, [point["accuracy"] for point in points], "o-", color="C0", label="accuracy")
    axes.set_xticks(values)
    axes.set_xlabel(curve["over"].capitalize())
    _accuracy_axis(axes)


def _stacked(names: Sequence[str], counts: Sequence[Mapping[Any, int]], axes: "Axes") -> None:
    ends = [0] * len(names)
    longest = max(sum(each.values()) for each in counts)
    for number, part in enumerate(counts[0]):
        widths = [each[part] for each in counts]
        style: dict[str, Any] = {"color": _COUNT_COLOURS.get(part, f"C{number}"), "label": part.replace("_", " ")}
        bars = axes.barh(range(len(names)), widths, 0.42, left=ends, edgecolor="white", linewidth=0.5, **style)
        numbers = [str(width) if width > longest * 0.025 * len(str(width)) else "" for width in widths]
        axes.bar_label(bars, numbers, label_type="center", color="white", fontsize=8.5)
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    for row, name in enumerate(names):
        axes.text(0, row - 0.3, _label(name).partition("\n")[0], fontsize=9, in_layout=False)
    axes.set(yticks=[], ylim=(len(names) - 0.55, -0.7), xlim=(0, longest * 1.02))
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.spines["left"].set_visible(False)


def _rounds(cells: Sequence[Cell], series: _Series, axes: "Axes") -> None:
    for place, cell in enumerate(cells):
        assert cell["analysis"]
        rounds, style = [each for each in cell["analysis"]["rounds"] if each["vote"]["ci95"]], series.style(cell)
        # Side by side, so that one method's interval does not hide another's.
        numbers = [each["round"] + 0.2 * (place - (len(cells) - 1) / 2) / len(cells) for each in rounds]
        lows, highs = ([(each["vote"]["ci95"] or [0, 0])[end] for each in rounds] for end in (0, 1))
        axes.vlines(numbers, lows, highs, color=style["color"], alpha=0.35, linewidth=1.5)
        axes.plot(
            numbers, [each["vote"]["value"] or 0 for each in rounds], **style, markeredgecolor="white", markersize=7
        )
    series.legend(axes, cells)
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("The agents' vote after round")
    _accuracy_axis(axes)
