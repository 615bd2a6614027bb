"""The tables that say how well each method did."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, get_args

from debategraph.reports import figures
from debategraph.reports.schema import Average, BasicCell, Cell, Claim, Comparison, Difference, Finding, Report, Spent
from debategraph.reports.table_parts import by_cell, group_of, heading, linked, rate, share
from debategraph.tables import Row, Table, Value, make_table
from debategraph.text import plural

FINDINGS: dict[Finding, Value] = {
    "gain": Value("Gain", tone="good"),
    "loss": Value("Loss", tone="bad"),
    "tie": Value("Tie", tone="plain"),
    "no_evidence": Value("No evidence", tone="plain"),
}
_Outcome = Literal["right", "wrong", "no_answer", "abstained", "undecided", "failed", "scored", "ungraded"]


def accuracy(cells: Sequence[BasicCell], compared: Sequence[Comparison], spent: Spent) -> Table:
    def row(cell: BasicCell) -> Row:
        matched = [c["method"] for c in compared if c["unit"] and c["baseline_cell"] == cell["id"]]
        value, ends = cell["accuracy"], cell["ci95"]
        return [
            Value(cell["label"], f"equal cost to {', '.join(dict.fromkeys(matched))}" if matched else ""),
            share(value, ends)._replace(bar=(ends[0], value, ends[1])) if value is not None and ends else "",
            next((f"{name} {figures.decimal(score, 3)}" for name, score in cell["scores"].items()), ""),
            figures.count(cell["items"]) + (f" x {cell['repeats']}" if cell["repeats"] > 1 else ""),
            *map(figures.count, (cell["calls"], cell["input_tokens"], cell["output_tokens"])),
            figures.duration(cell["seconds"] / cell["debates"] if cell["debates"] else None),
        ]

    tokens = f"{figures.count(spent['input_tokens'])} input and {figures.count(spent['output_tokens'])} output tokens"
    if spent["uncounted_calls"]:
        tokens = f"tokens unknown ({spent['uncounted_calls']:,} came with no count)"
    money = f", {figures.dollars(spent['dollars'])}" if spent["dollars"] else ""
    if spent["unanswered"]:
        money += f", and {plural(spent['unanswered'], 'request')} that got no reply and may have been billed"
    note = (
        f"Spent: {plural(spent['calls'], 'call')}, {tokens}{money}. "
        "Each row is the cost of its method alone, but a shared reply is paid for once."
    )
    columns = ["Accuracy (95% interval)", "Score", "Items", "Calls", "Input tokens", "Output tokens", "Time each"]
    return make_table("Accuracy", ["Method", *columns], [(group_of(cell), row(cell)) for cell in cells], note)


def outcomes(cells: Sequence[BasicCell]) -> Table:
    names: list[_Outcome] = [name for name in get_args(_Outcome) if any(cell.get(name) for cell in cells)]

    def rows(cell: BasicCell) -> Iterator[Row]:
        counts = [linked(cell[name], cell, outcome=name) for name in names]
        pending = linked(cell["pending"], cell, outcome="pending") if cell["pending"] else ""
        yield [linked(cell["debates"], cell), *counts, pending]

    note = "Accuracy counts a debate as wrong if it failed, is undecided or gave no answer."
    note += " An abstention is not right either, but is no error." * ("abstained" in names)
    note *= any(cell["graded"] > cell["right"] + cell["wrong"] for cell in cells)
    return make_table("Outcomes", ["Method", "Debates", *map(heading, names), "Pending"], by_cell(cells, rows), note)


def _gap(gap: Difference, measure: str = "accuracy") -> Row:
    size = Value(*figures.gap(gap["difference"], gap["ci95"], measure))
    return [size, figures.p_value(gap["p"]), figures.p_value(gap["p_raw"]), FINDINGS[gap["finding"]]]


def _against(claim: Claim, cell: Cell, others: Sequence[Cell]) -> Value:
    label = others[0]["label"] if len({other["label"] for other in others}) == 1 else "votes"
    if claim["kind"] in ("reference", "chosen"):
        return Value(label, others[0]["model"] if others[0]["model"] != cell["model"] else "")
    if claim["kind"] == "member_vote" and len({other["model"] for other in others}) == 1:
        label = f"{label.partition(',')[0]} by {others[0]['model']}"
    unit, ratio = claim["unit"], claim["cost_ratio"]
    cost = f"{ratio:.2f}x {figures.UNIT_NAMES[unit]}" if unit and ratio else "equal cost"
    return Value(label.replace("self_consistency:samples=", "vote of "), cost)


def comparisons(report: Report) -> Table:
    rows: list[tuple[str, Row]] = []
    cells = report["cells"]

    def add(group: str, claim: Claim, cell: Cell, others: Sequence[Cell], counts: Iterable[Value | str]) -> None:
        group += f", in {figures.measure_name(claim['measure'])}" * (claim["measure"] != "accuracy")
        sides = cell["label"], _against(claim, cell, others)
        rows.append((group, [*sides, figures.count(claim["items"]), *counts, *_gap(claim, claim["measure"])]))

    for pooled in report["pooled"]:
        cell, others = cells[pooled["cells"][0]], [cells[id_] for id_ in pooled["baseline_cells"]]
        counts = map(figures.count, (pooled["wins"], pooled["losses"]))
        add(f"pooled over {', '.join(pooled['datasets'])}, {cell['model']}", pooled, cell, others, counts)
    for each in sorted(report["comparisons"], key=lambda each: each["cell"]):
        cell, other = cells[each["cell"]], cells[each["baseline_cell"]]
        links = linked(each["wins"], cell, beat=other["id"]), linked(each["losses"], cell, lost_to=other["id"])
        add(group_of(cell), each, cell, [other], links if each["measure"] == "accuracy" else (v.text for v in links))
    claims: list[Claim] = [*report["comparisons"], *report["pooled"]]
    tests = " or ".join(dict.fromkeys(each["test"] for each in claims))
    note = f"Paired by item ({tests}). Won and lost count the debates that only one side got right"
    scored = any(each["measure"] != "accuracy" for each in claims)
    note += ", or the items on which it scored higher." if scored else "."
    size = "Difference (95% interval)" if scored else "Points (95% interval)"
    columns = ["Method", "Against", "Items", "Won", "Lost", size, "p", "Raw p", "Finding"]
    return make_table("Comparisons", columns, rows, " ".join([note, *_corrections(claims)]), text_columns=2)


def _corrections(claims: Sequence[Claim]) -> Iterator[str]:
    families = dict.fromkeys((each["family"], each["family_size"]) for each in claims)
    holm = [f"{name} ({size})" for name, size in families if name not in ("none", "until settled")]
    if list(families) == [("all", len(claims))] and len(claims) > 1:
        yield f"Intervals and p are corrected for the {len(claims)} comparisons, by Holm's method."
    elif holm and len(claims) > 1:
        yield f"Intervals and p are corrected by Holm's method within each of these families: {'; '.join(holm)}."
    if ("none", 1) in families:
        yield "Intervals and p are not corrected for the number of comparisons."
    if any(name == "until settled" and size > 1 for name, size in families):
        yield "The comparisons that a run waited for keep its own correction, which is Bonferroni's."


def by_dataset(report: Report) -> Table:
    def shown(average: Average | Cell | None) -> str:
        return "" if average is None or average["accuracy"] is None else figures.decimal(average["accuracy"] * 100)

    grid, cells, rows = report["grid"], report["cells"], []
    domains = [domain for domain, names in grid["domains"].items() if 1 < len(names) < len(grid["datasets"])]
    if len(grid["datasets"]) > 1 and any(cell["accuracy"] is not None for cell in cells):
        for row in grid["rows"]:
            own = [shown(cells[row["cells"][name]]) if name in row["cells"] else "" for name in grid["datasets"]]
            own += [shown(row["domains"][domain]) for domain in domains]
            mean = share(average["accuracy"], average["ci95"]) if (average := row["average"]) else Value("")
            rows.append((row["model"], [*map(Value, [row["label"], *own]), mean]))
    columns = ["Method", *grid["datasets"], *(f"{domain} mean" for domain in domains), "Mean (95% interval)"]
    note = "Accuracy in percent. A mean weighs data sets alike, and is left out unless the row has them all."
    return make_table("Method by data set", columns, rows, note)


def by_kind(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        for kind, found in cell["kinds"].items():
            yield ["yes/no" if kind == "boolean" else kind, figures.count(found["of"]), rate(found)]

    columns = ["Method", "Kind", "Debates", "Accuracy (95% interval)"]
    return make_table("By kind of answer", columns, by_cell(report["cells"], rows), text_columns=2)


def by_field(report: Report) -> Table:
    def rows(cell: Cell) -> Iterator[Row]:
        for name, found in cell["fields"].items():
            yield [name, figures.count(found["of"]), rate(found)]

    columns = ["Method", "Field", "Debates", "Accuracy (95% interval)"]
    return make_table("By field", columns, by_cell(report["cells"], rows), text_columns=2)


def scores(report: Report) -> Table:
    rows = by_cell(report["cells"], lambda cell: ([k, figures.decimal(v, 3)] for k, v in cell["scores"].items()))
    return make_table("Scores", ["Method", "Figure", "Value"], rows, text_columns=2)


def teams(report: Report) -> Table:
    rows: list[tuple[str, Row]] = []
    for team in report["teams"]:
        mixed = report["cells"][team["cell"]]
        missing = f"; no run alone for {', '.join(team['missing'])}" if team["missing"] else ""
        group = f"{group_of(mixed)}, {mixed['label']}{missing}"
        rows.append((group, ["mixed", figures.percent(mixed["accuracy"]), "", "", "", ""]))
        for name, gap in (("best", team["best"]), ("worst", team["worst"])):
            alone = report["cells"][gap["baseline_cell"]]
            rows.append((group, [f"{name}: {alone['model']}", figures.percent(alone["accuracy"]), *_gap(gap)]))
    columns = ["Team", "Accuracy", "Mixed is ahead by (95% interval)", "p", "Raw p", "Finding"]
    note = "Best and worst are chosen on these same items, so the best is overestimated and the worst underestimated."
    return make_table("Mixed teams", columns, rows, note)


def published(report: Report) -> Table:
    found = [cell["published"] for cell in report["cells"] if cell["published"]]
    reasons = list(enumerate(dict.fromkeys(why for each in found for why in each["differs"]), 1))

    def rows(cell: Cell) -> Iterator[Row]:
        if theirs := cell["published"]:
            marks = ", ".join(str(number) for number, why in reasons if why in theirs["differs"])
            yield [share(cell["accuracy"], cell["ci95"]), figures.percent(theirs["accuracy"]), marks]

    sources = ", ".join(dict.fromkeys(each["source"] for each in found))
    return make_table(
        "Beside the published figures",
        ["Method", "Ours (95% interval)", "Published", "Protocol differs"],
        by_cell(report["cells"], rows),
        " ".join(f"({number}) {why}." for number, why in reasons),
        f"From {sources}. Published figures have sampling error too, so they are no pass mark.",
    )
