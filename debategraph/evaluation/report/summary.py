"""The table that a run ends with. It reads no transcript, and loads SciPy only to compare with a baseline."""

from collections.abc import Sequence
from pathlib import Path

from debategraph.evaluation.report import figures
from debategraph.evaluation.report.comparisons import compare
from debategraph.evaluation.report.layout import Block, Table, render
from debategraph.evaluation.report.shapes import BasicCell, Spent
from debategraph.evaluation.report.tally import all_spent, rows, spent_by_model, tallies_of
from debategraph.evaluation.runs.stored import open_run

_APART = ("failed", "undecided", "no_answer", "ungraded", "pending")


def summary_text(folder: str | Path, *, store: str | None = None) -> str:
    """The verdicts if there are baselines, each cell's accuracy and cost, and what was really spent."""
    with open_run(folder, store=store) as run:
        tallies = tallies_of(run)
        for job, item, row in rows(run):
            tallies[job.dataset, job.method, job.model].add(item, row)
        spent = all_spent(list(spent_by_model(run)))
    comparisons = compare(list(tallies.values()))[0] if run.plan.baselines else []
    sentences = [comparison["sentence"] for comparison in comparisons if comparison["kind"] == "equal_cost"]
    return render([*sentences, *overview([tally.cell() for tally in tallies.values()], spent)])


def group_of(cell: BasicCell) -> str:
    """The title under which a cell stands in a table."""
    return f"{cell['dataset']}, {cell['model']}"


def overview(cells: Sequence[BasicCell], spent: Spent) -> list[Block]:
    groups = [group_of(cell) for cell in cells]
    columns = ["method", "accuracy (95% interval)", "score", "items", "calls", "input tokens", "output tokens", "time"]
    blocks: list[Block] = [Table(columns, [_row(cell) for cell in cells], groups=groups).without_empty_columns()]
    if odd := [cell for cell in cells if any(_apart(cell))]:
        columns = ["method", *(name.replace("_", " ") for name in _APART)]
        counts = [[cell["label"], *(figures.count(count) if count else "" for count in _apart(cell))] for cell in odd]
        blocks.append(Table(columns, counts, groups=[group_of(cell) for cell in odd]).without_empty_columns())
        if any(cell["graded"] > cell["right"] + cell["wrong"] for cell in odd):
            blocks.append("Accuracy counts a debate as wrong if it failed, is undecided or gave no answer.")
    return [*blocks, _spent(spent)]


def _apart(cell: BasicCell) -> list[int]:
    return [cell["failed"], cell["undecided"], cell["no_answer"], cell["ungraded"], cell["pending"]]


def _row(cell: BasicCell) -> list[str]:
    headline = next(iter(cell["scores"].items()), None)
    return [
        cell["label"],
        "" if cell["accuracy"] is None else figures.percent(cell["accuracy"], cell["ci95"]),
        f"{headline[0]} {figures.decimal(headline[1], 3)}" if headline else "",
        figures.count(cell["items"]) + (f" x {cell['repeats']}" if cell["repeats"] > 1 else ""),
        figures.count(cell["calls"]),
        figures.count(cell["input_tokens"]),
        figures.count(cell["output_tokens"]),
        figures.duration(cell["seconds"]),
    ]


def _spent(spent: Spent) -> str:
    parts = [figures.plural(spent["calls"], "call")]
    if spent["uncounted_calls"]:
        parts.append(f"tokens unknown ({spent['uncounted_calls']:,} came with no count)")
    else:
        parts.append(
            f"{figures.count(spent['input_tokens'])} input and {figures.count(spent['output_tokens'])} output tokens"
        )
    if spent["dollars"]:
        parts.append(figures.dollars(spent["dollars"]))
    return f"Spent: {', '.join(parts)}. Each row is the cost of its method alone, but a shared reply is paid for once."
