"""Carries out a run's debates in this process: each is one LangGraph thread, then graded and stored."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress

import orjson
from langchain_core.runnables import RunnableConfig

from debategraph.answers import may_block
from debategraph.answers.comparison.checks import prepare_for
from debategraph.checkpoints.records import Grade, Job, Mark, Result, unfinished
from debategraph.checkpoints.saver import LaggingSaver
from debategraph.data.items import Item
from debategraph.debates.executor import Executor
from debategraph.debates.progress import DebateProgress
from debategraph.errors import DebateError, InputError, ModelUnavailable, NoQuorum, NoVerdict, RunStopped, StoreError
from debategraph.evaluation.grading.answers import distinct_answers, mark_answers
from debategraph.evaluation.grading.graph import Grader, grader, grading_of
from debategraph.evaluation.grading.judge import judge_model
from debategraph.graphs.method import Method
from debategraph.models.caller import Caller
from debategraph.runs.planning import executor_of
from debategraph.runs.questions import question_for
from debategraph.runs.roster import RunRoster
from debategraph.runs.scoring import announce_command, scorer_of
from debategraph.runs.stored import Entry, Run
from debategraph.state import Verdict
from debategraph.text import LONG_REPLY, storable_text


def thread_of(job: Job) -> str:
    return orjson.dumps(list(job)).decode()


def job_of(thread: str) -> Job:
    return Job(*orjson.loads(thread))


def memory_scope(dataset: str, method: str, model: str, repeat: int) -> str:
    """The debates of one cell and repeat share their long-term memory."""
    return orjson.dumps([dataset, method, model, repeat]).hex()


class Worker:
    def __init__(self, run: Run, roster: RunRoster, caller: Caller) -> None:
        self.run, self.roster, self.caller = run, roster, caller
        self.methods: dict[str, Method] = {}
        """By label. One that is not put here is restored from the plan."""
        self._saver = LaggingSaver(run.store)
        self._executors: dict[tuple[str, str, int], Executor] = {}
        self._graders: dict[str, Grader] = {}
        self._in_order: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def checkpointing(self) -> AsyncIterator[None]:
        """Writes checkpoints while debates run, and those of unfinished debates at the end."""
        writer = asyncio.create_task(self._saver.keep_writing())
        try:
            yield
        finally:
            writer.cancel()
            # A checkpoint that cannot be written loses no reply, and the store's failure is raised by the next call.
            await asyncio.gather(writer, return_exceptions=True)
            await self.flush()

    async def flush(self) -> None:
        with suppress(StoreError):
            await self._saver.flush()

    def method(self, label: str) -> Method:
        if label not in self.methods:
            if not (fingerprint := self.run.plan.methods[label].fingerprint):
                raise InputError(f"The results of {label} were imported, so it cannot be run. Start a new run.")
            self.use(Method.restore(label, fingerprint))
        return self.methods[label]

    def use(self, method: Method) -> None:
        """Takes a method of the plan, once it is sure that it is the one that was recorded."""
        if not (record := self.run.plan.methods.get(method.label)):
            raise InputError(f"This run has no method {method.label!r}. It has: {', '.join(self.run.plan.methods)}.")
        if changes := list(record.changes(method.fingerprint())):
            raise InputError(
                f"The method {method.label} has changed since this run began ({'; '.join(changes)}). "
                "Restore its code, or start a new run in another folder."
            )
        self.methods[method.label] = method

    def executor(self, label: str, team: str, repeat: int = 0, *, apart: bool = False) -> Executor:
        """One that stands `apart` writes no checkpoint or memory into the run."""
        if apart or (key := (label, team, repeat)) not in self._executors:
            method, plan = self.method(label), self.run.plan
            self.roster.check(
                plan, [*(() if method.own_graph is not None else plan.teams[team]), *method.model_names()]
            )
            if apart:
                return executor_of(plan, self.roster, method, team, self.caller, repeat)
            memory = self.run.store.memory() if method.remembers else None
            self._executors[key] = executor_of(
                plan, self.roster, method, team, self.caller, repeat, self._saver, memory
            )
        return self._executors[label, team, repeat]

    def grader(self, dataset: str) -> Grader:
        if dataset not in self._graders:
            plan = self.run.plan
            judge, scorer = plan.settings.judge, scorer_of(plan.datasets[dataset])
            announce_command(scorer)
            self._graders[dataset] = grader(
                judge_model(self.roster.judge(judge), self.caller) if judge else None,
                template=judge.template if judge else None,
                always=bool(judge and judge.always),
                scorer=scorer,
            )
        return self._graders[dataset]

    async def grade(self, dataset: str, item: Item, verdict: Verdict) -> Grade:
        try:
            grade = (await self.grader(dataset)(grading_of(item, verdict)))["grade"]
        except (RunStopped, InputError):
            raise
        except Exception as error:
            return unfinished(f"grading failed: {_described(error)}")
        if verdict.get("abstained") and grade["outcome"] not in ("scored", "ungraded"):
            return {**grade, "outcome": "abstained", "reason": "the method chose not to answer"}
        return grade

    async def grade_again(self, entry: Entry) -> Grade:
        """Replaces the stored grade of a debate that is done."""
        assert entry.result
        grade = await self.grade(entry.job.dataset, entry.item, entry.result.verdict)
        await self.run.store.off_loop(self.run.store.put_grade, entry.job, grade)
        return grade

    async def _marks(self, job: Job, item: Item, verdict: Verdict) -> list[Mark] | None:
        """A report works out those that are missing."""
        if item.gold is not None and not self.run.plan.datasets[job.dataset].scorer:
            with suppress(Exception):  # as in grading, a fault of the rules must not lose the debate
                long = any(len(turn["text"]) > LONG_REPLY for turn in verdict["turns"])
                if long or may_block([*distinct_answers(verdict), item.gold, *item.also], item.question):
                    return await asyncio.to_thread(mark_answers, item, verdict)
                return mark_answers(item, verdict)
        return None

    async def do(self, job: Job, item: Item) -> Result:
        """Runs one debate, from its checkpoint if it has one. A failure of its own is a result; a stop is raised."""
        executor, progress = self.executor(job.method, job.model, job.repeat), DebateProgress(live=False)
        prepare_for(item.gold or "", item.question)
        thread, scope = thread_of(job), memory_scope(job.dataset, job.method, job.model, job.repeat)
        config: RunnableConfig = {"configurable": {"thread_id": thread, "debate_scope": scope}}
        try:
            async with self._in_order[scope] if executor.method.remembers else nullcontext():
                begun = await self._saver.aget_tuple(config)
                question = question_for(executor.method, item, self.run.plan.settings.seed)
                verdict = await executor.execute(None if begun else {"question": question}, config, progress)
            if progress.interrupts:
                raise NoVerdict("The debate waits for a person, and a run has nobody to ask. Use `Debate`.")
        except Exception as error:
            if isinstance(error, RunStopped | InputError) and not isinstance(error, NoVerdict):
                raise
            if isinstance(error, NoQuorum):  # its graph has ended, so only a new start tries the failed turns again
                await self._saver.adelete_thread(thread)
                if error.stops_run:
                    raise ModelUnavailable(str(error)) from None
            result = Result(job, progress.verdict("failed"), error=_described(error))
        else:
            grade = await self.grade(job.dataset, item, verdict)
            result = Result(job, verdict, grade, marks=await self._marks(job, item, verdict))
        await self.run.store.off_loop(self.run.store.put_result, result)
        await (self._saver.release(thread) if result.error else self._saver.adelete_thread(thread))
        return result


def _described(error: Exception) -> str:
    text = str(error) if isinstance(error, DebateError) else f"{type(error).__name__}: {error}"
    return storable_text(text)
