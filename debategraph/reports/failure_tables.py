"""The tables that say why debates went as they did."""

from collections.abc import Iterator

from debategraph.reports import figures
from debategraph.reports.diagnosis import ERROR_CLASSES
from debategraph.reports.schema import Analysis, Cell, Replay, Report
from debategraph.reports.table_parts import by_cell, heading, linked, rate, share
from debategraph.tables import Row, Table, make_table
from debategraph.text import plural


def _analyses(*cells: Cell) -> list[Analysis]:
    """Of those that debate."""
    return [cell["analysis"] for cell in cells if cell["analysis"] and cell["interacts"]]


def rounds(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        for each in (each for analysis in _analyses(cell) for each in analysis["rounds"]):
            yield [str(each["round"]), figures.count(each["reached"]), rate(each["agents"]), rate(each["vote"])]

    columns = ["Method", "Round", "Debates held", "Agents right", "Their vote right"]
    note = "A debate that ended sooner counts with its last answers."
    return make_table("Accuracy by round", columns, by_cell(report["cells"], rows), note)


def flips(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        for analysis in _analyses(cell):
            found, phi, right = analysis["flips"], analysis["correlation"], analysis["any_right"]
            right_share = f"{figures.percent(right['value'])}, {figures.percent_range(right['ci95'])}"
            yield [
                *(linked(n, cell, plural(found[way], "flip"), flip=way) for way, n in found["debates"].items()),
                linked(found["misled"], cell, flip="misled"),
                linked(found["corrected"], cell, flip="corrected"),
                linked(right["count"], cell, right_share, mark="any_right"),
                f"{figures.decimal(phi['opening'], 2)} to {figures.decimal(phi['last'], 2)}",
            ]

    notes = [
        "Counts of debates. A misled debate ended wrong after a right opening vote, and a corrected one the reverse. "
        "The correlation is between two agents' errors, at the opening and at the end."
    ]
    if undecided := sum(analysis["undecided_turns"] for analysis in _analyses(*report["cells"])):
        notes.append(
            f"Rules could not grade {plural(undecided, 'turn')}. Such a turn is no flip, and counts as wrong "
            "by round and in replays, which are then too low."
        )
    columns = ["Right to wrong", "Wrong to right", "Misled", "Corrected", "Any agent right", "Error correlation"]
    return make_table("Flips", ["Method", *columns], by_cell(report["cells"], rows), *notes)


def errors(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        return ([linked(each["errors"][name], cell, error=name) for name in ERROR_CLASSES] for each in _analyses(cell))

    rules = " ".join(f"{heading(name)}: {rule}." for name, rule in ERROR_CLASSES.items() if name != "unclassified")
    note = f"M3MAD's classes for debates that ended wrong. Nobody read them: the first rule that matches wins. {rules}"
    columns = ["Method", *map(heading, ERROR_CLASSES)]
    return make_table("Error classes (rule-made)", columns, by_cell(report["cells"], rows), note)


def flags(report: Report) -> Table:
    names = sorted({name for cell in report["cells"] for name in cell["flags"]})
    flagged = [cell for cell in report["cells"] if cell["flags"]]
    rows = by_cell(flagged, lambda cell: [[linked(cell["flags"].get(name, 0), cell, flag=name) for name in names]])
    note = "Debates with something unusual in a turn or in the verdict."
    return make_table("Flags", ["Method", *map(heading, names)], rows, note)


def gates(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        if gate := cell["gate"]:
            yield [
                rate(skipped := gate["skipped"]),
                linked(skipped["count"], cell, mark="skipped"),
                rate(gate["skipped_accuracy"]),
                linked(skipped["of"] - skipped["count"], cell, mark="debated"),
                rate(gate["debated_accuracy"]),
                figures.count(gate["no_confidence"]) if gate["no_confidence"] else "",
            ]

    columns = ["Method", "Skip rate", "Skipped", "Their accuracy", "Debated", "Their accuracy", "No confidence"]
    return make_table("Gates", columns, by_cell(report["cells"], rows), "A confident first answer skips the debate.")


def replays(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        return (_replay(each) for found in _analyses(cell) if len(found["replays"]) > 1 for each in found["replays"])

    notes = [
        "Replayed from the stored turns, with the cost of one debate. A run cannot tell what a judge would have said "
        "sooner, or what further rounds would bring. The best rule here is overestimated: confirm it on new items."
    ]
    if any(each["unknown"] for analysis in _analyses(*report["cells"]) for each in analysis["replays"]):
        notes.append("A stricter gate would hold debates that this run skipped, so its accuracy has only bounds.")
    columns = ["Method", "Rule", "Accuracy (95% interval)", "Calls", "Tokens", "Skipped"]
    return make_table("Replays", columns, by_cell(report["cells"], rows), *notes, text_columns=2)


def _replay(replay: Replay) -> Row:
    skipped = "" if replay["skip_rate"] is None else figures.percent(replay["skip_rate"])
    if replay["unknown"]:
        return [replay["rule"], " to ".join(map(figures.percent, replay["bounds"])), "", "", skipped]
    accuracy = share(replay["accuracy"], replay["ci95"])
    return [replay["rule"], accuracy, figures.decimal(replay["calls"]), figures.count(replay["tokens"]), skipped]
