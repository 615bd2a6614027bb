"""Turns result files into a graded run."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from debategraph.checkpoints.records import Job, Result, is_correct
from debategraph.data import find_source
from debategraph.data.items import Dataset, Item
from debategraph.debates.settings import Member
from debategraph.errors import InputError
from debategraph.m3mad.result_files import Names, ParsedResults, read_results, same_item
from debategraph.m3mad.transcript import is_debate, verdict_of
from debategraph.models.bridge import blocking
from debategraph.runs.api import Watch, recorded_options
from debategraph.runs.options import Options
from debategraph.runs.plan import Cell, DatasetRecord, Judge, MethodRecord, ModelRecord, Plan
from debategraph.runs.progress import Progress
from debategraph.runs.roster import RunRoster
from debategraph.runs.runner import run_session
from debategraph.runs.stored import Run, open_run

logger = logging.getLogger(__name__)

_NOTE = "Imported from M3MAD result files, which give a debate's total cost only: the cost of a turn is an estimate."
_DEBATES = {"llm_debate", "div_mad", "dmad"}


async def aimport_results(
    files: Sequence[str | Path],
    out: str | Path,
    *,
    dataset: str | None = None,
    model: str | None = None,
    method: str | None = None,
    image_root: str | Path | None = None,
    judge: Judge | None = None,
    options: Options | Callable[[Options], Options] | None = None,
    models: Sequence[Member] = (),
    store: str | None = None,
    watch: Watch | None = None,
) -> Progress:
    """Adds result files, or folders of them, to the run in `out`, and grades them. Only a judge makes calls.

    `dataset`, `model` and `method` replace the names in the files' paths. `models` holds a judge that is an object.
    """
    parsed = read_results(files, Names(dataset, model, method), image_root)
    with open_run(out, create=True, store=store) as run:
        if any(record.fingerprint for record in run.plan.methods.values()):
            raise InputError(
                f"{out} holds a run that was made here, and results are not imported into one. "
                f"Choose another --out, and set the two side by side with: debategraph report {out} OTHER"
            )
        chosen = recorded_options(run, options).model_copy(update={"ray": None})
        roster = RunRoster(chosen.access, log_dir=run.folder, objects=models)
        kept, outdated = _already_stored(run, parsed)
        datasets = [_merged_dataset(run, name, parsed) for name in parsed.items]
        plan = _plan(run, parsed, datasets, judge, roster)
        with run.store.transaction():
            # `extend` refuses an item that changed, as one that gained its image has. `_merged_dataset` checked them.
            for name in parsed.items:
                run.store.put_items(name, [])
            run.extend(plan, datasets, whole=False)
        for note in (*parsed.notes, *_gaps(run, parsed)):
            logger.warning("%s", note)

        async with run_session(run, roster, chosen, watch) as runner:

            async def add(job: Job) -> None:
                line, item = parsed.lines[job], parsed.items[job.dataset][job.item]
                verdict = await asyncio.to_thread(verdict_of, line, item.question, job.model)
                if line.failed:
                    result = Result(job, verdict, error=line.error)
                else:
                    result = Result(job, verdict, await runner.worker.grade(job.dataset, item, verdict))
                await run.store.off_loop(_put, run, result, replacing=job in outdated)
                last_line_of_traceback = result.error and result.error.strip().rpartition("\n")[2]
                runner.progress.count(is_correct(result.grade), last_line_of_traceback)
                runner.progress.note_grade(job, result.grade)

            runner.progress.total = len(parsed.lines)
            for correct in kept.values():
                runner.progress.count(correct, earlier=True)
            await runner.start([])
            await runner.finish_grades()
            await runner.each((job for job in parsed.lines if job not in kept), add)
        return runner.progress


import_results = blocking(aimport_results)


def _put(run: Run, result: Result, *, replacing: bool) -> None:
    with run.store.transaction():
        if replacing:
            run.store.delete_result(result.job)
        run.store.put_result(result)


def _already_stored(run: Run, parsed: ParsedResults) -> tuple[dict[Job, bool | None], set[Job]]:
    """The finished debates that stay, with whether each is right, and those that a retry's line replaces."""
    kept: dict[Job, bool | None] = {}
    outdated: set[Job] = set()
    touched = {(job.dataset, job.method, job.model) for job in parsed.lines}
    for job, _, result in run.entries([cell for cell in run.plan.cells if cell.key in touched]):
        if not (line := parsed.lines.get(job)) or not result or result.error is not None:
            continue
        stored = result.verdict["text"]
        if not line.response or stored == line.response:
            kept[job] = is_correct(result.grade)
        elif not stored or stored in parsed.earlier.get(job, ()):
            outdated.add(job)
        else:
            raise InputError(
                f"{run.folder} already has other results of {job.method} with {job.model} on {job.dataset}, as for "
                f"item {job.item}. Give these a name of their own with --method or --model, or choose another --out."
            )
    return kept, outdated


def _merged_dataset(run: Run, name: str, parsed: ParsedResults) -> Dataset:
    """The stored items, then the new ones. An image that was missing before is filled in."""
    items: dict[str, Item] = {item.id: item for item in run.items(name)}
    for id_, new in parsed.items[name].items():
        old = items.setdefault(id_, new)
        if not same_item(old, new):
            raise InputError(f"The item {id_} of {name} is another one in {run.folder}. Choose another --dataset.")
        if new.question.get("images") and not old.question.get("images"):
            items[id_] = new
    return Dataset(name, list(items.values()), parsed.images[name])


def _plan(run: Run, parsed: ParsedResults, datasets: Sequence[Dataset], judge: Judge | None, roster: RunRoster) -> Plan:
    repeats = max(run.plan.settings.repeats, *(job.repeat + 1 for job in parsed.lines))
    settings = run.plan.settings.model_copy(update={"repeats": repeats, "judge": judge or run.plan.settings.judge})
    plan = Plan(settings=settings, models=roster.judge_record(judge))
    withheld = {
        job.dataset for job, line in parsed.lines.items() if line.debategraph and not line.debategraph.shareable
    }
    for dataset in datasets:
        source, old = find_source(dataset.name, built_in_only=True), run.plan.datasets.get(dataset.name)
        shareable = dataset.name not in withheld and all(each.shareable for each in (source, old) if each)
        plan.datasets[dataset.name] = DatasetRecord(
            items=len(dataset.items), domain=source.domain if source else None, shareable=shareable, notes=[_NOTE]
        )
    debating = {job.method for job, line in parsed.lines.items() if is_debate(line)} | _DEBATES
    debating |= {label for label, record in run.plan.methods.items() if record.debates}
    served: dict[tuple[str, str, str], set[str]] = {}
    for job, line in parsed.lines.items():
        served.setdefault((job.dataset, job.method, job.model), set()).update(line.token_stats or ())
    for (dataset_name, method, model), names in served.items():
        plan.asked.append(Cell(dataset=dataset_name, method=method, model=model))
        plan.methods[method] = MethodRecord(fingerprint={}, debates=method in debating)
        plan.teams[model] = _team(plan.teams.get(model) or run.plan.teams.get(model, []), names or {model})
        for name in sorted(names or {model}):
            plan.models[name] = run.plan.models.get(name) or ModelRecord(name=None, identity=name)
    return plan


def _team(known: list[str], served: set[str]) -> list[str]:
    """The models that all of a label's files use. One method's own judge does not make the others a mixed team."""
    return [name for name in known if name in served] or known or sorted(served)


def _gaps(run: Run, parsed: ParsedResults) -> list[str]:
    """A note for each cell that lacks some of its data set's items."""
    have: Counter[tuple[str, str, str]] = Counter()
    for job, _, result in run.entries():
        have[job.dataset, job.method, job.model] += result is not None or job in parsed.lines
    return [
        f"{cell.method} with {cell.model} has no line for {lacking:,} of the items of {cell.dataset}: left pending."
        for cell in run.plan.cells
        if (lacking := run.plan.size(cell) - have[cell.key])
    ]
