"""What another stopping rule, vote or gate threshold would have made of the stored turns."""

from collections.abc import Sequence
from copy import deepcopy
from math import inf
from typing import Any, Literal

from debategraph.evaluation.stats import Proportion
from debategraph.reports.schema import Replay, Round
from debategraph.reports.tally import rate
from debategraph.reports.trace import Cost, Stance, Trace, vote, voting
from debategraph.state import DEBATER

THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)

Kind = Literal["as_run", "stop", "vote", "gate"]


class _RuleResult:
    """The accuracy and cost of one rule."""

    def __init__(self) -> None:
        self.right = Proportion()
        self.finished = self.unknown = self.skipped = self.calls = 0
        self.tokens: int | None = 0

    def add(self, trace: Trace, right: bool | None, cost: Cost) -> None:
        self.right.add(trace.item.id, bool(right) and not trace.failed)
        if not trace.failed:
            calls, tokens = cost
            self.finished += 1
            self.calls += calls
            self.tokens = None if tokens is None or self.tokens is None else self.tokens + tokens

    def add_as_run(self, trace: Trace) -> None:
        self.add(trace, trace.correct, trace.whole_cost)

    def add_vote(self, trace: Trace, last_round: float, right: bool | None) -> None:
        self.add(trace, right, trace.cost(trace.after(last_round)))

    def add_unknown(self, trace: Trace) -> None:
        self.add(trace, False, (0, 0))
        self.unknown += 1

    def replay(self, kind: Kind, rule: str, value: float | None = None) -> Replay:
        accuracy, known = rate(self.right), not self.unknown and self.finished
        return {
            "kind": kind,
            "rule": rule,
            "value": value,
            "accuracy": None if self.unknown else accuracy["value"],
            "ci95": None if self.unknown else accuracy["ci95"],
            "unknown": self.unknown,
            "bounds": [count / accuracy["of"] for count in (self.right.hits, self.right.hits + self.unknown)],
            "calls": self.calls / self.finished if known else None,
            "tokens": self.tokens / self.finished if known and self.tokens is not None else None,
            "skip_rate": self.skipped / self.finished if kind == "gate" and self.finished else None,
        }


class _Round:
    def __init__(self) -> None:
        self.reached = 0
        self.agents = Proportion()
        self.vote = _RuleResult()

    def add(self, trace: Trace, number: float) -> None:
        stances = trace.after(number)
        hits = 0 if trace.failed else [stance.right for stance in stances].count(True)
        self.agents.add(trace.item.id, hits, len(stances) or 1)
        self.vote.add_vote(trace, number, trace.vote_after(number))


class Replayer:
    """Takes one cell's debates in the data set's order."""

    def __init__(self, gate: dict[str, Any] | None) -> None:
        self._as_run, self._converged, self._all_rounds, self._weighted = (_RuleResult() for _ in range(4))
        self._rounds = [_Round()]
        """A debate counts with its last answers in any round that it did not hold, so the last has those of all."""
        self._inclusive = bool(gate and gate["inclusive"])
        thresholds = sorted({*THRESHOLDS, gate["threshold"]}) if gate else []
        self._gates = {threshold: _RuleResult() for threshold in thresholds}
        self._all_confident = self._all_voted = True
        self._agents = 0

    def add(self, trace: Trace) -> None:
        last = trace.after()
        self._agents = max(self._agents, len(last))
        self._as_run.add_as_run(trace)
        self._add_rounds(trace)
        self._add_votes(trace, last)
        for threshold, outcome in self._gates.items():
            self._add_gate(trace, threshold, outcome)

    def _add_rounds(self, trace: Trace) -> None:
        while len(self._rounds) < len(trace.rounds):
            self._rounds.append(deepcopy(self._rounds[-1]))
            self._rounds[-1].reached = 0
        agreed = None
        for tally, number in zip(self._rounds, trace.rounds, strict=False):
            tally.reached += 1
            tally.add(trace, number)
            if agreed is None and _are_unanimous(trace.after(number)):
                agreed = number
        for tally in self._rounds[len(trace.rounds) :]:
            tally.add(trace, inf)
        if agreed is None:
            self._converged.add_as_run(trace)
        else:
            self._converged.add_vote(trace, agreed, trace.vote_after(agreed))

    def _add_votes(self, trace: Trace, last: Sequence[Stance]) -> None:
        said = trace.debater_stances
        latest_first = sorted(said, key=lambda stance: -stance.turn["round"])
        self._all_rounds.add(trace, vote(latest_first), trace.cost(said))
        if not trace.failed:
            self._all_voted &= trace.verdict["by"] in ("vote", "gate")
            self._all_confident = self._all_confident and all(
                "confidence" in stance.turn for stance in voting(last) if stance.cluster is not None
            )
        if self._all_confident:
            self._weighted.add_vote(trace, inf, vote(last, lambda stance: stance.turn.get("confidence", 0.0)))

    def _add_gate(self, trace: Trace, threshold: float, outcome: _RuleResult) -> None:
        details = trace.verdict["details"]
        confidence = None if trace.failed else details.get("confidence")
        skips = confidence is not None and (confidence >= threshold if self._inclusive else confidence > threshold)
        outcome.skipped += skips
        if trace.failed or skips == bool(details.get("skipped")):
            outcome.add_as_run(trace)
        elif skips:
            _add_skipped(trace, outcome)
        else:
            outcome.add_unknown(trace)

    def rounds(self) -> list[Round]:
        return [
            {"round": number, "reached": tally.reached, "agents": rate(tally.agents), "vote": rate(tally.vote.right)}
            for number, tally in enumerate(self._rounds, 1)
        ]

    def replays(self) -> list[Replay]:
        """Only the rules that could differ from the run."""
        found = [self._as_run.replay("as_run", "as run")]
        for number, tally in enumerate(self._rounds[:-1], 1):
            found.append(tally.vote.replay("stop", f"vote after round {number}", number))
        if self._agents > 1 and len(self._rounds) > 1:
            found.append(self._converged.replay("stop", "stop when all agree"))
            found.append(self._all_rounds.replay("vote", "vote over all rounds"))
        if self._agents > 1 and not self._all_voted:
            found.append(self._rounds[-1].vote.replay("vote", "plain vote at the end"))
        if self._agents > 1 and self._all_confident:
            found.append(self._weighted.replay("vote", "vote by confidence"))
        found += [outcome.replay("gate", f"gate at {value:g}", value) for value, outcome in self._gates.items()]
        return found


def _are_unanimous(stances: Sequence[Stance]) -> bool:
    clusters = {stance.cluster for stance in voting(stances)}
    return len(stances) > 1 and len(clusters) == 1 and None not in clusters


def _add_skipped(trace: Trace, outcome: _RuleResult) -> None:
    """The gate's replies are the first to be made, whether by a gatekeeper or by the first debaters."""
    turns = trace.verdict["turns"]
    first = min((turn["at"] for turn in turns if turn["role"] in (DEBATER, "gatekeeper")), default=0)
    voters = [stance for stance in trace.stances if stance.turn["at"] == first]
    outcome.add(trace, vote(voters), trace.cost_until(first))
