"""The tables that say what was run and what it cost."""

from collections.abc import Callable, Iterator

from debategraph.reports import figures
from debategraph.reports.schema import Axis, Cell, MethodPoint, Report, VoteSize
from debategraph.reports.table_parts import by_cell, group_of, share
from debategraph.tables import Row, Table, Value, make_table
from debategraph.text import plural

_MOST_SIZES = 20
"""A longer curve of votes is thinned in its table."""
_AXES: dict[Axis, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", figures.count),
    "output_tokens": ("Output tokens", figures.count),
    "seconds": ("Time", figures.duration),
    "dollars": ("Dollars", figures.dollars),
    "flops": ("FLOPs", figures.flops),
}


def cost(report: Report) -> Table:
    best = {(each["axis"], at["cell"]) for each in report["frontiers"] for at in each["points"] if at["frontier"]}

    def rows(cell: Cell) -> Iterator[Row]:
        if (calls := cell["mean"]["calls"]) is not None:
            costs = [
                Value("" if (value := cell["mean"][axis]) is None else write(value), best=(axis, cell["id"]) in best)
                for axis, (_, write) in _AXES.items()
            ]
            accuracy = "" if cell["accuracy"] is None else figures.percent(cell["accuracy"])
            yield [accuracy, figures.decimal(calls), *costs]

    note = (
        "A star marks the frontier: no cell of that data set is as accurate for less. "
        "A cost is left out where token counts, a price or a model's size are unknown."
    )
    columns = ["Method", "Accuracy", "Calls", *(name for name, _ in _AXES.values())]
    return make_table("Cost of one debate", columns, by_cell(report["cells"], rows), note)


def curves(report: Report) -> Table:
    rows: list[tuple[str, Row]] = []
    for curve in sorted(report["curves"], key=lambda curve: min(point["cell"] for point in curve["points"])):
        for number, point in enumerate(curve["points"]):
            cell = report["cells"][point["cell"]]
            name = "" if number else f"{curve['method']}, {curve['held']}"
            size = plural(point["value"], curve["over"].removesuffix("s"))
            sent, received = cell["mean"]["input_tokens"], cell["mean"]["output_tokens"]
            tokens = figures.count(None if sent is None or received is None else sent + received)
            rows.append((group_of(cell), [name, size, share(point["accuracy"], point["ci95"]), tokens]))
    columns = ["Method", "With", "Accuracy (95% interval)", "Tokens a debate"]
    return make_table("More rounds, more agents", columns, rows)


def vote_sizes(report: Report) -> Table:
    rows: list[tuple[str, Row]] = []
    for curve in report["vote_curves"]:
        vote, unit, sizes = report["cells"][curve["cell"]], curve["unit"], curve["sizes"]
        group = f"{group_of(vote)}, in {figures.UNIT_NAMES[unit]}, from the samples of {vote['label']}"
        step = -(-len(sizes) // _MOST_SIZES)
        shown = (size for size in sizes if size["samples"] % step == 0 or size["samples"] in (1, len(sizes)))
        points: list[tuple[VoteSize | MethodPoint, str, str]] = [(at, f"vote of {at['samples']}", "") for at in shown]
        for at in curve["methods"]:
            ahead = (
                "" if at["vote_accuracy"] is None else figures.points(round(at["accuracy"] - at["vote_accuracy"], 3))
            )
            points.append((at, report["cells"][at["cell"]]["label"], ahead))
        for point, name, ahead in sorted(points, key=lambda entry: entry[0]["cost"]):
            rows.append(
                (group, [name, figures.cost(point["cost"], unit), share(point["accuracy"], point["ci95"]), ahead])
            )
    note = "A vote of k is the mean over every subset of k stored samples, with ties shared."
    if undecided := sum(curve["undecided"] for curve in report["vote_curves"]):
        note += f" Rules could not grade {plural(undecided, 'sample')}, so the votes may do better than shown."
    columns = ["Method", "Cost a question", "Accuracy (95% interval)", "Points above the votes"]
    return make_table("Votes of every size", columns, rows, note)


def data(report: Report) -> Table:
    rows = []
    for run in report["runs"]:
        grader = f"judge {run['judge']}" if run["judge"] else "graded without a judge"
        group = f"{run['folder']}: seed {run['seed']}, {plural(run['repeats'], 'repeat')}, {grader}"
        for name, info in run["datasets"].items():
            notes = " ".join(info["notes"]) if info["shareable"] else "Its text may not be republished."
            rows.append((group, [name, notes, figures.count(info["items"])]))
    return make_table("Data sets", ["Name", "Notes", "Items"], rows, text_columns=2)


def spent(report: Report) -> Table:
    rows = []
    for model, used in report["spent"]["models"].items():
        counts = map(figures.count, (used["calls"], used["input_tokens"], used["output_tokens"]))
        parts = (figures.count(count) if count else "" for count in (used["cached_tokens"], used["reasoning_tokens"]))
        rows.append(("", [model, *counts, *parts, figures.dollars(used["dollars"])]))
    note = "What was really asked of the models, judges included. A reply that methods share is paid for once."
    columns = ["Model", "Calls", "Input tokens", "Output tokens", "Of input, cached", "Of output, reasoning", "Dollars"]
    return make_table("Spent", columns, rows, note)
