"""What a reader must be told before trusting a report's figures."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from debategraph.reports import figures
from debategraph.reports.schema import RunInfo, RunStatus
from debategraph.reports.tally import Tally
from debategraph.runs.stored import STOPPED_KEY, Run
from debategraph.text import plural


def run_status(run: Run, tallies: Sequence[Tally]) -> RunStatus:
    plan = run.plan
    finished = not (any(tally.outcomes["pending"] for tally in tallies) or any(plan.missing_votes()))
    return {
        "finished": finished,
        "stopped": None if finished else run.store.meta(STOPPED_KEY),
        "settled": {cell.dataset: cell.items for cell in plan.asked if cell.items and plan.settings.until_settled},
    }


def missing_verdicts(tallies: Sequence[Tally]) -> Iterator[str]:
    """Stands where the verdicts would, so that a comparison with a plain method is not taken for one."""
    for run, plan in {tally.run: tally.plan for tally in tallies}.items():
        missing: dict[tuple[str, bool], dict[str, None]] = {}
        for cell, only_member in plan.missing_votes():
            missing.setdefault((cell.method, only_member), {})[cell.dataset] = None
        for (method, only_member), datasets in missing.items():
            vote = "the vote of its best member" if only_member else "its vote of equal cost"
            yield f"{method} on {', '.join(datasets)}: {vote} is missing, as {run} is unfinished."


def status_notes(run: str, status: RunStatus, tallies: Sequence[Tally]) -> Iterator[str]:
    plan = tallies[0].plan
    if not status["finished"]:
        pending, votes = sum(tally.outcomes["pending"] for tally in tallies), len(list(plan.missing_votes()))
        left = [f"{plural(pending, 'debate')} pending"] * bool(pending)
        left += [f"{plural(votes, 'vote')} of equal cost missing"] * bool(votes)
        why = "It is still going, or it was interrupted."
        if status["stopped"]:
            why = f"It stopped: {status['stopped']}"
        elif not pending and any(tally.outcomes["failed"] and not tally.finished for tally in tallies):
            why = "A method whose debates all failed has no cost to match."
        yield (
            f"{run} is unfinished, with {' and '.join(left)}. Figures may change. {why} "
            f"Go on with: debategraph resume {shlex.quote(run)}"
        )
    for dataset, taken in status["settled"].items():
        yield f"{dataset} was settled after {taken:,} of its {plan.datasets[dataset].items:,} items, in a random order."
    if plan.settings.until_settled:
        yield "Differences have intervals that allow for an early stop. Single accuracies have the usual ones."
    yield from (vote.sentence for vote in plan.no_votes)
    if hidden := plan.hidden.methods:
        yield f"Hidden in {run}: {', '.join(hidden)}. What was spent includes them, and no correction of p does."


def notes(tallies: Sequence[Tally], runs: Sequence[RunInfo]) -> Iterator[str]:
    for run in runs:
        # A server's record has no cell until its first debate.
        if own := [tally for tally in tallies if tally.run == run["folder"]]:
            yield from status_notes(run["folder"], run, own)
            yield from _of_a_run(run["folder"], own)
    if twins := sum(count > 1 for count in Counter(tally.key for tally in tallies).values()):
        yield (
            f"More than one run has the same data set, method and model ({plural(twins, 'case')}). "
            "They are shown apart, with the run in brackets, and never pooled."
        )
    for dataset in dict.fromkeys(tally.dataset for tally in tallies):
        own = [tally for tally in tallies if tally.dataset == dataset]
        if len({tally.items() for tally in own}) > 1:
            yield f"The cells of {dataset} do not all have the same items. Only comparisons are limited to shared ones."
        for model in dict.fromkeys(tally.team for tally in own):
            if len({tally.setting() for tally in own if tally.team == model}) > 1:
                yield (
                    f"On {dataset}, the runs of {model} differ in the model, its temperature, its token limit or the "
                    "grading, so their cells are not compared across runs."
                )


def _of_a_run(run: str, tallies: Sequence[Tally]) -> Iterator[str]:
    outcomes: Counter[str] = sum((tally.outcomes for tally in tallies), Counter())
    if unfinished := sum(tally.unfinished_grades for tally in tallies):
        yield (
            f"The judge or scorer failed, or gave no verdict, on {plural(unfinished, 'debate')} of {run}. "
            f"`debategraph resume {run}` grades them again."
        )
    if outcomes["undecided"] > unfinished:
        yield (
            f"Rules could not grade {plural(outcomes['undecided'] - unfinished, 'debate')} of {run}. "
            "To settle them, use `regrade` with a judge."
        )
    for tally in tallies:
        if tally.scorer and (lost := tally.outcomes["failed"] + tally.outcomes["undecided"]):
            yield f"The scores of {tally.label} on {tally.dataset} may leave out its {lost:,} failed or undecided."
    for baseline in (baseline for baseline in tallies[0].plan.baselines if not tallies[0].plan.is_fair(baseline)):
        yield (
            f"The vote for {baseline.method} on {baseline.dataset} was drawn from other models than debated, so they "
            f"are not compared. `debategraph resume {run}` draws a fair one."
        )
    plan = tallies[0].plan
    for unit in sorted({vote.unit for vote in plan.baselines} - {plan.cost_unit}):
        yield (
            f"In {run}, some votes of equal cost are matched by {figures.UNIT_NAMES[unit]}. They were sized earlier, "
            f"or a model gave no token counts, or its {figures.UNIT_NAMES[plan.cost_unit]} are unknown or nothing."
        )
    if any(vote.best for vote in plan.baselines):
        yield (
            "A team's best member is the one whose samples were right most often on these same items. "
            "Luck on these items therefore favours its vote over the debate."
        )
    if any(not tally.record.fingerprint for tally in tallies):
        yield f"{run} was imported with each debate's totals only, so the costs of its replays are estimates."
