"""A stored debate with each of its turns graded by rule, from which votes can be taken again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from math import inf
from typing import NamedTuple

from debategraph.checkpoints.records import Result, is_correct
from debategraph.data.items import Item
from debategraph.evaluation.grading.answers import distinct_answers, gives_answer, mark_answers
from debategraph.state import DEBATER, Turn, total, weight_of

Cost = tuple[int, int | None]
"""Calls and tokens."""


class Stance(NamedTuple):
    """A turn that puts forward an answer."""

    turn_index: int
    """Its index in the verdict's turns."""
    turn: Turn
    cluster: int | None
    """Equal for answers that are one vote. None abstains."""
    right: bool | None


def is_gradable(item: Item, result: Result) -> bool:
    """Whether its turns can be held against a gold."""
    by_scorer = result.grade is not None and result.grade["by"].startswith("scorer:")
    return item.gold is not None and not by_scorer


class Trace:
    def __init__(self, item: Item, result: Result) -> None:
        self.item, self.verdict = item, result.verdict
        self.failed = result.status == "failed"
        self.correct = is_correct(result.grade)
        self._gradable = is_gradable(item, result)
        answers, marks = distinct_answers(self.verdict), result.marks
        if marks is None or len(marks) != len(answers):
            marks = mark_answers(item, self.verdict, failed=self.failed, gradable=self._gradable)
        self._marks = dict(zip(answers, marks, strict=True))
        self.stances = [
            self._stance(index, turn) for index, turn in enumerate(self.verdict["turns"]) if gives_answer(turn)
        ]
        self.histories = self._histories()
        """For each debater in seat order: its last stance of each round."""
        self.debater_stances = [stance for history in self.histories.values() for stance in history]
        self.steps = [step for history in self.histories.values() for step in pairwise(history)]
        """Each debater's stances in pairs, the earlier first."""
        self.rounds = sorted({stance.turn["round"] for stance in self.debater_stances})
        last = [history[-1] for history in self.histories.values()]
        self._after: dict[float, list[Stance]] = dict.fromkeys([*self.rounds[-1:], inf], last)
        self._votes: dict[float, bool | None] = dict.fromkeys(self._after, vote(last))
        self._costs: dict[int, Cost] = {}
        tokens = total((self.verdict["input_tokens"], self.verdict["output_tokens"]))
        self.whole_cost: Cost = self.verdict["calls"], tokens

    def _stance(self, index: int, turn: Turn) -> Stance:
        """The verdict's own answer keeps the verdict's grade, which a judge may have given."""
        answer, verdict = turn["answer"], self.verdict
        cluster, right = (None, None) if answer is None else self._marks[answer]
        if not self._gradable:
            right = None
        elif (
            answer == verdict["answer"] and (answer is not None or turn["text"] == verdict["text"]) and not self.failed
        ):
            right = self.correct
        elif answer is None:
            right = None if self.item.question.get("kind") == "open" else False
        elif right is None and cluster == 0 and verdict["answer"] is not None:
            right = self.correct
        return Stance(index, turn, cluster, right)

    def _histories(self) -> dict[str, list[Stance]]:
        by_round: dict[str, dict[int, Stance]] = {}
        for stance in sorted(self.stances, key=lambda stance: stance.turn["seat"]):
            if stance.turn["role"] == DEBATER:
                by_round.setdefault(stance.turn["speaker"], {})[stance.turn["round"]] = stance
        return {speaker: list(rounds.values()) for speaker, rounds in by_round.items()}

    def after(self, last_round: float = inf) -> list[Stance]:
        """Each debater's latest stance when a round is over."""
        if last_round not in self._after:
            said = [[each for each in own if each.turn["round"] <= last_round] for own in self.histories.values()]
            self._after[last_round] = [history[-1] for history in said if history]
        return self._after[last_round]

    def vote_after(self, last_round: float = inf) -> bool | None:
        if last_round not in self._votes:
            self._votes[last_round] = vote(self.after(last_round))
        return self._votes[last_round]

    def peers_before(self, new: Stance) -> list[Stance]:
        """Each other debater's latest stance when this one's turn began."""
        latest = {each.turn["speaker"]: each for each in self.debater_stances if each.turn["at"] < new.turn["at"]}
        return [stance for speaker, stance in latest.items() if speaker != new.turn["speaker"]]

    def cost(self, voters: Iterable[Stance]) -> Cost:
        """A vote costs all that was said up to its last voter."""
        return self.cost_until(max([stance.turn["at"] for stance in voters], default=-1))

    def cost_until(self, at: int) -> Cost:
        if at not in self._costs:
            calls = [call for turn in self.verdict["turns"] if turn["at"] <= at for call in turn["calls"]]
            counts = [call["input_tokens"] for call in calls] + [call["output_tokens"] for call in calls]
            self._costs[at] = len(calls), total(counts)
        return self._costs[at]

    def openings(self) -> list[Stance]:
        return self.after(self.rounds[0]) if self.rounds else []


def voting(stances: Iterable[Stance]) -> list[Stance]:
    """Without the seats that have no vote."""
    return [stance for stance in stances if weight_of(stance.turn)]


def vote(stances: Iterable[Stance], weight: Callable[[Stance], float] | None = None) -> bool | None:
    """Whether the plurality is right. As in a run, no answer abstains and a tie goes to the first seat.

    A vote counts for its seat's weight times `weight`.
    """
    counted = voting(stances)
    if len(clusters := {stance.cluster for stance in counted}) == 1:
        return counted[0].right
    tallies: dict[int | None, float] = defaultdict(float)
    for stance in counted:
        if stance.cluster is not None:
            tallies[stance.cluster] += weight_of(stance.turn) * (weight(stance) if weight else 1)
    winner = max(tallies, key=lambda cluster: round(tallies[cluster], 9), default=None)
    return bool(clusters) and next(stance.right for stance in counted if stance.cluster == winner)
