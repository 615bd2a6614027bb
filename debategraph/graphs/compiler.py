"""Compiles a plain spec to a LangGraph.

open → [recall] → [caster] → debaters → close_round → an ending → [memorise]
                                ↑            ↓
                   [summarisers] ← [ranker] ← [moderator]
"""

from collections.abc import Callable, Sequence
from functools import partial

from langgraph.graph import END

from debategraph.graphs.debaters import Debaters, debaters_measure, standing, summarisers
from debategraph.graphs.endings import add_ending, ending_calls
from debategraph.graphs.gating import add_gate, reused_seats
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast, Team
from debategraph.graphs.wording import PERSONAS
from debategraph.nodes.aggregator import head_counts
from debategraph.nodes.caster import caster
from debategraph.nodes.judge import moderator
from debategraph.nodes.memory import memorise, recall
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.rounds import DebateGraph, close_round, new_debate, rounds_done
from debategraph.nodes.selector import KEPT, ranker
from debategraph.nodes.summariser import SUMMARISER, summariser
from debategraph.nodes.verdict import vote
from debategraph.state import DEBATER, DebateState, Question

Router = Callable[[DebateState], Sequence[str]]


def compile_spec(spec: Spec, team: Team) -> DebateGraph:
    """The graph of a spec that names no builder, with its gate."""
    return _Compiler(Cast(spec, team)).build()


class _Compiler:
    def __init__(self, cast: Cast) -> None:
        self.cast = cast
        self.spec = spec = cast.spec
        self.shape = spec.interaction
        self.graph = new_debate()
        self.debaters = Debaters(cast)
        self.names = [agent.name for agent in self.debaters.agents]
        self.barrier = "tally" if spec.stop == "settled" else "close_round"
        self.last = "memorise" if self.shape.memory == "long_term" else END

    def build(self) -> DebateGraph:
        spec, agents, measure = self.spec, self.debaters.agents, debaters_measure(self.spec)
        self._add_start()
        for agent in agents:
            self.graph.add_node(agent.name, self.debaters.node(agent, measure))
            self._pass_the_word(agent.seat)
        if spec.stop == "settled":
            self._add_tally()
        else:
            self._add_close()
        if spec.gate is None:
            return self.graph
        openings = [
            self.debaters.node(agent, measure or spec.gate.confidence) for agent in agents[: reused_seats(spec)]
        ]
        return add_gate(self.graph, self.cast, openings)

    def _add_start(self) -> None:
        spec, graph, start = self.spec, self.graph, "open"
        if self.shape.memory == "long_term":
            graph.add_node("recall", recall)
            graph.add_node("memorise", memorise)
            graph.add_edge(start, start := "recall")
            graph.add_edge("memorise", END)
        if spec.participants.personas == "generated":
            prompt = partial(self.cast.prompts.render, "casting", count=spec.agents)
            graph.add_node("caster", caster(self.cast.role("caster"), prompt, count=spec.agents, spare=PERSONAS))
            graph.add_edge(start, start := "caster")
        spoken = reused_seats(spec)
        until = spoken + 1 if self.shape.protocol == "sequential" else _first_wave(spec)
        for name in self.names[spoken:until] or [self.barrier]:
            graph.add_edge(start, name)

    def _pass_the_word(self, seat: int) -> None:
        name, later, protocol = self.names[seat], self.names[seat + 1 :], self.shape.protocol

        def next_speaker(state: DebateState) -> str:
            if protocol == "hybrid" and state["round"] == 1:
                return self.barrier
            return next(iter(_active(state, later)), self.barrier)

        if protocol == "simultaneous" or not later:
            self.graph.add_edge(name, self.barrier)
        elif protocol == "sequential" and not self.shape.prune:
            self.graph.add_edge(name, later[0])
        else:
            self._route(name, next_speaker, [*(later if self.shape.prune else later[:1]), self.barrier])

    def _add_close(self) -> None:
        spec = self.spec
        ending = add_ending(self.graph, self.cast, among=standing, then=self.last)
        go_on, targets = self._add_interval()
        stops = spec.stop in ("converged", "supermajority")

        def agreed(state: DebateState) -> Update:
            return vote(state, among=standing(state), stopped=spec.stop)

        def after_round(state: DebateState) -> Sequence[str]:
            if stops and _agree(state, spec.stop):
                return [spec.stop]
            return [ending.route(state)] if rounds_done(state) >= spec.rounds else go_on(state)

        if stops:
            self.graph.add_node(spec.stop, Rule(agreed))
            self.graph.add_edge(spec.stop, self.last)
        self.graph.add_node("close_round", close_round)
        self._route("close_round", after_round, [*targets, *([spec.stop] if stops else []), *ending.nodes])

    def _add_interval(self) -> tuple[Router, list[str]]:
        """Adds what happens between rounds, from last to first. Returns the way in, and where it may lead."""
        if self.spec.rounds == 1:
            return (lambda state: []), []
        at_once = self.shape.protocol == "simultaneous"

        def speakers(state: DebateState) -> Sequence[str]:
            return _active(state, self.names)[: None if at_once else 1]

        way: tuple[Router, list[str]] = speakers, self.names[: None if at_once or self.shape.prune else 1]
        if self.debaters.summarisers:
            way = self._add_summarisers(*way)
        if self.shape.prune:
            way = self._add_ranker(self.shape.prune.after, self.shape.prune.keep, *way)
        if self.spec.stop == "moderator":
            way = self._add_moderator(*way)
        return way

    def _add_summarisers(self, then: Router, targets: list[str]) -> tuple[Router, list[str]]:
        def prompt(seats: Sequence[int], state: DebateState) -> str:
            replies = shown(turn for turn in standing(state) if turn["seat"] in seats)
            return self.cast.prompts.render("summary", state, replies=replies)

        readers = {}
        for name, (seats, reading) in self.debaters.summarisers.items():
            readers[name] = [self.names[seat] for seat in reading]
            self.graph.add_node(name, summariser(self.cast.role(SUMMARISER, name), partial(prompt, seats)))
            self._route(name, then, targets)
        return (lambda state: [name for name in readers if _active(state, readers[name])]), list(readers)

    def _add_ranker(self, after: int, keep: int, then: Router, targets: list[str]) -> tuple[Router, list[str]]:
        prompt = partial(self._of_replies, "ranking", keep=keep)
        self.graph.add_node("ranker", ranker(self.cast.role("ranker"), prompt, keep=keep))
        self._route("ranker", then, targets)
        return (lambda state: ["ranker"] if rounds_done(state) == after else then(state)), ["ranker", *targets]

    def _add_moderator(self, then: Router, targets: list[str]) -> tuple[Router, list[str]]:
        prompt = partial(self._of_replies, "moderation")
        self.graph.add_node("moderator", moderator(self.cast.role("moderator"), prompt, among=standing))
        self._route("moderator", lambda state: [self.last] if state["verdict"] else then(state), [*targets, self.last])
        return (lambda state: ["moderator"]), ["moderator"]

    def _add_tally(self) -> None:
        """Draws samples in waves, each the fewest that could put the leading answer out of reach."""

        def undrawn(state: DebateState) -> list[str]:
            return self.names[sum(turn["role"] == DEBATER for turn in state["turns"]) :]

        def next_wave(state: DebateState) -> Sequence[str]:
            left = undrawn(state)
            first, second, *_ = *head_counts(state["question"], standing(state)), 0, 0
            shortfall = second + len(left) - first
            return left[: shortfall // 2 + 1] if left and shortfall >= 0 else [ending.route(state)]

        ending = add_ending(
            self.graph, self.cast, more=lambda state: {"stopped": "settled"} if undrawn(state) else {}, then=self.last
        )
        self.graph.add_node("tally", Rule(lambda state: {}))
        self._route("tally", next_wave, [*self.names[_first_wave(self.spec) :], *ending.nodes])

    def _of_replies(self, prompt: str, state: DebateState, **values: object) -> str:
        return self.cast.prompts.render(prompt, state, replies=shown(standing(state)), **values)

    def _route(self, source: str, router: Callable[[DebateState], str | Sequence[str]], targets: list[str]) -> None:
        if len(targets) == 1:
            self.graph.add_edge(source, targets[0])
        else:
            self.graph.add_conditional_edges(source, Rule(router), targets)


def _active(state: DebateState, names: list[str]) -> list[str]:
    kept = state["notes"].get(KEPT)
    return [name for name in names if name in kept] if kept else names


def _agree(state: DebateState, stop: str) -> bool:
    turns = standing(state)
    most = max(head_counts(state["question"], turns), default=0)
    return most > 0 and (most == len(turns) if stop == "converged" else 3 * most > 2 * len(turns))


def _first_wave(spec: Spec) -> int:
    return spec.agents // 2 + 1 if spec.stop == "settled" else spec.agents


def compiled_calls(spec: Spec, question: Question) -> tuple[int, int]:
    """The fewest and most calls of `compile_spec`'s graph, without its gate."""
    prune, summaries = spec.interaction.prune, len(summarisers(spec))
    moderated, casting = int(spec.stop == "moderator"), int(spec.participants.personas == "generated")
    fewest = most = casting + spec.agents
    speaking = spec.agents
    for done in range(1, spec.rounds):
        ranked = 0
        if prune and done == prune.after:
            ranked, speaking = 1, prune.keep
        fewest += moderated + ranked + (summaries if speaking == spec.agents else min(summaries, 1)) + speaking
        most += moderated + ranked + min(summaries, speaking) + speaking
    least_end, most_end = ending_calls(spec, question, voters=speaking)
    fewest += least_end
    if spec.stop == "moderator":
        fewest = min(fewest, casting + spec.agents + 1)
    elif spec.stop != "never" and question.get("kind") != "open":
        fewest = casting + _first_wave(spec)
    return fewest, most + most_end
