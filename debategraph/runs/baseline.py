"""For each debate, the plain vote of equal cost, and for a mixed team also the vote of its best member."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from debategraph.checkpoints.store import FORMAT_VERSION
from debategraph.data.items import Item, check_reply
from debategraph.errors import InputError, TopologyError
from debategraph.graphs.method import resolve_method
from debategraph.models.usage import CostUnit, Usage
from debategraph.runs.plan import Baseline, Cell, NoVote, Plan
from debategraph.runs.planning import method_record
from debategraph.runs.questions import question_for
from debategraph.runs.runner import Runner
from debategraph.runs.vote_size import Sampler, Sized, Target, size_vote, total_cost, vote_keys
from debategraph.state import DEBATER

logger = logging.getLogger(__name__)


def check_unit(plan: Plan, *, loaded: bool = False) -> None:
    """Refuses a unit that the user named and a model cannot be costed in. A size may be known only once `loaded`."""
    unit = plan.settings.baseline_cost
    if unit == "dollars" and (unpriced := [label for label in plan.speakers if plan.models[label].price is None]):
        raise InputError(
            f"--baseline-cost dollars needs a price for {', '.join(unpriced)}, and none is known. "
            "Give it in a --models file, or match tokens."
        )
    if unit == "flops" and loaded and (unsized := [name for name in plan.speakers if not plan.models[name].parameters]):
        raise InputError(
            f"--baseline-cost flops needs the size of {', '.join(unsized)}, and none is known. "
            "Give its `parameters` in a --models file, or match tokens."
        )


class Baselines:
    """Sizes votes on a data set's finished debates, or on those of `items` alone."""

    def __init__(self, runner: Runner, dataset: str, items: Sequence[Item] | None = None) -> None:
        self.runner, self.run, self.dataset, self.items = runner, runner.run, dataset, items
        self._samplers: dict[tuple[str, str], Sampler] = {}
        self._held = {cell.key for cell in self.run.plan.asked}

    async def run_all(self) -> None:
        """Finds the votes for each debating cell, adds them to the plan and runs them."""
        self.run.save(self.run.plan.model_copy(update={"baseline_unit": self.run.plan.cost_unit}))
        for cell in self.run.plan.asked:
            debates = cell.dataset == self.dataset and self.run.plan.methods[cell.method].debates
            if debates and (targets := self._targets(cell)):
                vote = await self._match(cell, None, targets)
                await self._hold(cell, [vote], members=False)
                if isinstance(vote, Baseline) and self.run.plan.needs_member_vote(cell):
                    await self._hold(cell, await self._match_members(cell, vote, targets), members=True)

    async def size(self, cell: Cell, unit: CostUnit, member: str | None = None) -> Sized | None:
        """The vote for a cell, which is neither added to the plan nor run. None if no debate has finished."""
        return await self._size(cell, member, targets, unit) if (targets := self._targets(cell)) else None

    def _targets(self, cell: Cell) -> list[Target]:
        method, seed = self.runner.worker.method(cell.method), self.run.plan.settings.seed
        return [
            Target.of((job.item, job.repeat), question_for(method, item, seed), result.verdict["turns"])
            for job, item, result in self.run.entries([cell], self.items)
            if result and result.status == "done"
        ]

    async def _size(self, cell: Cell, member: str | None, targets: list[Target], unit: CostUnit) -> Sized:
        runner, team = self.runner, self.run.plan.teams[cell.model]
        key = cell.model, vote_keys(runner.worker.executor(cell.method, cell.model), team, member, targets)
        await runner.prepare([cell])
        if key not in self._samplers:
            self._samplers[key] = Sampler(self.run.plan, runner.roster, runner.caller, runner.each, *key)
        runner.progress.matching = cell.method
        try:
            return await size_vote(targets, self._samplers[key], self.run.plan, unit)
        finally:
            runner.progress.matching = None

    async def _match(self, cell: Cell, member: str | None, targets: list[Target]) -> Baseline | NoVote:
        plan = self.run.plan
        for known in plan.votes_for(cell.key):
            if known.member == member and self._still_fits(known, targets):
                return known
        try:
            vote, unit, cost = await self._size(cell, member, targets, plan.cost_unit)
            resolve_method(vote)
        except TopologyError as error:
            return _no_vote(cell, member, str(error))
        names = cell.model_dump(exclude={"items"})
        return Baseline(**names, member=member, vote=vote, cost=cost, unit=unit, format=FORMAT_VERSION)

    def _still_fits(self, known: Baseline, targets: list[Target]) -> bool:
        """A run that stops when it is settled keeps its votes, since its intervals are those of fixed methods."""
        plan = self.run.plan
        same_cost = known.cost == total_cost(targets, plan, known.unit)
        return known.unit == plan.cost_unit and (same_cost or plan.settings.until_settled)

    async def _match_members(self, cell: Cell, vote: Baseline, targets: list[Target]) -> list[Baseline | NoVote]:
        plan = self.run.plan
        members = plan.debaters(cell.method, cell.model)
        if not plan.can_grade(cell.dataset, self.run.items(cell.dataset)):
            return [_no_vote(cell, members[0], "with no gold and no scorer, no member is the best.")]
        if not plan.settings.until_settled:
            members = await asyncio.to_thread(self._best_members, members, vote.cell)
        found = [await self._match(cell, member, targets) for member in members]
        return [one.model_copy(update={"best": len(found) == 1}) if isinstance(one, Baseline) else one for one in found]

    def _best_members(self, members: list[str], vote: Cell) -> list[str]:
        """The member whose samples in the team's vote were right most often, and those that rules cannot rank.

        It is chosen on the very items that it is compared on, so luck in the choice favours its vote.
        """
        plan = self.run.plan
        if plan.datasets[vote.dataset].scorer:
            return members
        marks: dict[str, Counter[bool | None]] = {member: Counter() for member in members}
        usage = {member: Usage() for member in members}
        for _, item, result in self.run.entries([vote]):
            known: dict[str | None, bool | None] = {}
            for turn in result.verdict["turns"] if result and item.gold is not None else ():
                if turn["role"] == DEBATER and turn["calls"] and (model := turn["calls"][0]["model"]) in marks:
                    if turn["answer"] not in known:
                        known[turn["answer"]] = _is_right(turn["answer"], item)
                    marks[model][known[turn["answer"]]] += 1
                    usage[model].add_turns([turn])
        ranked = [member for member in members if 2 * marks[member][None] < marks[member].total()]

        def merit(member: str) -> tuple[float, float]:
            """Of two that are as good, the cheaper gets more samples."""
            count = marks[member].total()
            return marks[member][True] / count, -(plan.cost(usage[member], plan.cost_unit) or 0) / count

        best = max(ranked, key=merit, default=None)
        return [member for member in members if member == best or member not in ranked]

    async def _hold(self, cell: Cell, found: Sequence[Baseline | NoVote], *, members: bool) -> None:
        """Puts these in place of the cell's earlier votes of the team, or of its members, and runs them."""
        plan = self.run.plan
        votes = [vote for vote in found if isinstance(vote, Baseline)]
        for missing in (vote for vote in found if isinstance(vote, NoVote)):
            logger.warning("%s", missing.sentence)

        def stays(old: Baseline | NoVote) -> bool:
            return old.key != cell.key or (old.member is not None) != members

        changes = {
            "baselines": list(dict.fromkeys([*(old for old in plan.baselines if stays(old) or old in votes), *votes])),
            "no_votes": [*filter(stays, plan.no_votes), *(vote for vote in found if isinstance(vote, NoVote))],
            "methods": {
                **plan.methods,
                **{one.vote: method_record(resolve_method(one.vote)) for one in votes if one.vote not in plan.methods},
            },
        }
        self.run.save(plan.model_copy(update=changes))
        fresh = [vote.cell for vote in votes if vote.cell.key not in self._held]
        self._held.update(cell.key for cell in fresh)
        await self.runner.execute(fresh, self.items)


def _no_vote(cell: Cell, member: str | None, reason: str) -> NoVote:
    return NoVote(**cell.model_dump(exclude={"items"}), member=member, reason=reason)


def _is_right(answer: str | None, item: Item) -> bool | None:
    if answer is None:
        return None if item.question.get("kind") in (None, "open") else False
    return check_reply(item, f"Final: {answer}").correct
