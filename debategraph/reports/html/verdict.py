"""The top of the page: what to use and what it costs, then each comparison with its interval drawn around zero."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from debategraph.reports import figures
from debategraph.reports.comparisons import headline_claims
from debategraph.reports.html.setup import Plans
from debategraph.reports.schema import Comparison, Recommendation, Report
from debategraph.text import plural

_MAX_NAMES = 3


def verdict(report: Report, plans: Plans) -> dict[str, Any]:
    """For the template. All `findings` are drawn to one `scale`, which is the farthest end of their intervals."""
    equal = [each for each in report["comparisons"] if (each["kind"], each["measure"]) == ("equal_cost", "accuracy")]
    equal = equal or [each for each in report["comparisons"] if each["kind"] == "equal_cost"]
    claims = [
        each for each in headline_claims(report["comparisons"], report["pooled"]) if each["measure"] == "accuracy"
    ]
    shown = sorted(claims, key=lambda each: (not each["chosen"], each["finding"] == "no_evidence"))
    drawn = {each["sentence"] for each in shown}
    return {
        "headline": _headline(report, equal),
        "recommendation": report["recommendation"] and _recommendation(report, report["recommendation"]),
        "facts": _facts(report, plans),
        "findings": shown,
        "scale": max((abs(end) for each in shown for end in each["ci95"]), default=0) or 1,
        "notes": [
            *(text for text in report["verdicts"] if text not in drawn),
            *_advice(report, equal),
            *report["notes"],
        ],
    }


def _recommendation(report: Report, chosen: Recommendation) -> dict[str, Any]:
    """Its `tiles` are each a figure and what it is."""
    cell = next(report["cells"][id_] for id_ in chosen["cells"] if report["cells"][id_]["method"] == chosen["method"])
    several = len({each["model"] for each in report["cells"]}) > 1
    if chosen["accuracy"] is None:
        tiles = [(figures.decimal(chosen["score"], 3), figures.measure_name(chosen["measure"]))]
    else:
        interval = f" ({figures.percent_range(chosen['ci95'])})" if chosen["ci95"] else ""
        tiles = [(figures.percent(chosen["accuracy"]), f"accuracy{interval}")]
    if (cost := chosen["cost"]) is not None:
        unit = "" if chosen["unit"] == "dollars" else f"{figures.UNIT_NAMES[chosen['unit']]} "
        tiles.append((figures.cost(cost, chosen["unit"]), f"{unit}a question"))
    means = [report["cells"][id_]["mean"] for id_ in chosen["cells"]]
    if dollars := _mean([each["dollars"] for each in means]):
        tiles.append((figures.dollars(dollars * 1000), "for 1,000 questions"))
    if seconds := _mean([each["seconds"] for each in means]):
        tiles.append((figures.duration(seconds), "a question"))
    return {"name": cell["label"] + f" with {cell['model']}" * several, "tiles": tiles, "sentence": chosen["sentence"]}


def _mean(values: Sequence[float | None]) -> float | None:
    return None if None in values else fmean(value or 0 for value in values)


def _headline(report: Report, equal: Sequence[Comparison]) -> str:
    pooled = {each["finding"] for each in report["pooled"] if each["kind"] == "equal_cost"} & {"gain", "loss"}
    if len(pooled) == 1 and not any(each["finding"] in ("gain", "loss") for each in equal):
        winner = "Debate beats a vote of equal cost" if "gain" in pooled else "A vote of equal cost beats debate"
        return f"{winner} when the data sets are pooled"
    found = Counter(each["finding"] for each in equal)
    of = f" of {len(equal)} comparisons" if len(equal) > 1 else ""
    if found["gain"]:
        lost = f", and loses in {found['loss']}" if found["loss"] else ""
        return "Debate beats a vote of equal cost" + (f" in {found['gain']}{of}{lost}" if of else "")
    if found["loss"]:
        return "A vote of equal cost beats debate" + (f" in {found['loss']}{of}" if of else "")
    if equal and found["tie"] == len(equal):
        return "Debate ties with a vote of equal cost"
    if equal:
        return "No evidence that debate beats a vote of equal cost"
    if not any(cell["debates"] for cell in report["cells"]):
        return "No debate has finished yet"
    if not any(cell["graded"] for cell in report["cells"]):
        return "These results have no accuracy to compare"
    if any(cell["interacts"] for cell in report["cells"]):
        return "Debate has not been compared with a vote of equal cost"
    return "Results without debate"


def _advice(report: Report, equal: Sequence[Comparison]) -> list[str]:
    unfinished = not all(run["finished"] for run in report["runs"])
    if equal or unfinished or not any(cell["interacts"] and cell["graded"] for cell in report["cells"]):
        return []
    return [
        "A debate makes more calls than one reply, so a gain over that does not show that debating helps. "
        "A run with --baseline ends with a vote that costs as much as each debate."
    ]


def _facts(report: Report, plans: Plans) -> list[str]:
    cells = report["cells"]
    facts = []
    for noun, names in (("data set", report["grid"]["datasets"]), ("model", [cell["model"] for cell in cells])):
        names = list(dict.fromkeys(names))
        facts.append(", ".join(names) if len(names) <= _MAX_NAMES else plural(len(names), noun))
    asked = {cell.method for plan in plans.values() for cell in plan.asked}
    votes = any(plan.baselines for plan in plans.values())
    facts.append(plural(len(asked), "method") + ", with votes of equal cost" * votes)
    facts.append(plural(sum(cell["debates"] for cell in cells), "debate"))
    if pending := sum(cell["pending"] for cell in cells):
        facts.append(f"{pending:,} still pending")
    if calls := report["spent"]["calls"]:
        facts.append(plural(calls, "model call"))
    return facts
