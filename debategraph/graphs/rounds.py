"""The part that holds rounds of debate, with a named node for each agent.

open → [recall] → [caster] → debaters → close_round → an ending → [memorise]
                                ↑            ↓
                   [summarisers] ← [ranker] ← [moderator]
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

from langchain_core.runnables import Runnable
from langgraph.graph import END

from debategraph.errors import TopologyError
from debategraph.graphs.cast import AgentPrompt, Cast
from debategraph.graphs.endings import Ending, add_ending
from debategraph.graphs.gating import reused_seats
from debategraph.graphs.prompts import shown
from debategraph.graphs.round_rules import (
    IN_WAVES,
    check_rounds,
    debaters_measure,
    first_wave,
    next_wave,
    rounds_calls,
    summarisers,
)
from debategraph.graphs.routes import Route, to
from debategraph.graphs.wording import PERSONAS
from debategraph.nodes.agent import Agent
from debategraph.nodes.caster import caster
from debategraph.nodes.confidence import Measure, measuring
from debategraph.nodes.judge import moderator
from debategraph.nodes.memory import memorise, recall
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import KEPT, DebateGraph, new_debate, standing, tallies, unanimous
from debategraph.nodes.selector import ranker
from debategraph.nodes.summariser import SUMMARISER, summariser
from debategraph.nodes.turn import TurnOptions, speak
from debategraph.nodes.verdict import vote
from debategraph.state import DEBATER, DebateState, Question, Turn, weight_of

Speakers = Route[Sequence[str]]


def add_rounds(
    graph: DebateGraph,
    cast: Cast,
    prompt: AgentPrompt | None = None,
    *,
    agents: Sequence[Agent] | None = None,
    rounds: int | None = None,
    phase: str | None = None,
    then: str | None = None,
    ending: Ending | None = None,
    between: Callable[[Speakers], Speakers] | None = None,
    node: Callable[[Agent], Runnable[DebateState, Update]] | None = None,
    entrances: Mapping[str, Route[str]] | None = None,
    **turn: Unpack[TurnOptions],
) -> None:
    """Adds rounds in which `agents` answer `prompt(state, me)`, with the method's protocol, stop rule and ending.

    The rounds follow `open`, or else a new node named `phase`. With `then`, all are held, and that node comes next.
    An early stop skips the usual ending's call, but still leads to an `ending` that is given. `between` puts steps
    before the speakers of a later round, `node` makes an agent's node in place of `speak`, and `entrances` leads to an
    agent through other nodes. The other keywords are those of `speak`.
    """
    team, limit = cast.agents if agents is None else agents, rounds or cast.spec.rounds
    cast.supports(**({} if rounds else {"rounds": None}))
    _Rounds(
        graph, cast, prompt or cast.prompt, team, limit, phase, then, ending, between, node, entrances or {}, turn
    ).add()


def plain(cast: Cast) -> DebateGraph:
    """The method that a spec describes by its keys alone."""
    graph = new_debate()
    add_rounds(graph, cast)
    return graph


@dataclass
class _Rounds:
    graph: DebateGraph
    cast: Cast
    prompt: AgentPrompt
    agents: Sequence[Agent]
    rounds: int
    phase: str | None
    then: str | None
    ending: Ending | None
    between: Callable[[Speakers], Speakers] | None
    node: Callable[[Agent], Runnable[DebateState, Update]] | None
    entrances: Mapping[str, Route[str]]
    turn: TurnOptions
    names: dict[str, str] = field(init=False)
    """Each agent's node, which has its name unless an earlier phase took that."""

    def add(self) -> None:
        cast, spec, earlier = self.cast, self.cast.spec, set(self.graph.nodes)
        self.shape = shape = spec.interaction
        self.names = {a.name: f"{self.phase}_{a.name}" if a.name in earlier else a.name for a in self.agents}
        self.stop = "never" if self.then else spec.stop
        self.whole = not (self.phase or self.then or self.ending or self.between or self.node or self.entrances)
        """Whether these rounds are the whole debate, so that they can have every feature of a plain spec."""
        self.barrier = "tally" if self.whole and self.stop in IN_WAVES else f"close_{self.phase or 'round'}"
        self.last = "memorise" if self.whole and shape.memory == "long_term" else END
        if taken := sorted(earlier & {self.barrier, *self.names.values()}):
            raise TopologyError(f"The graph has a node {taken[0]!r} already. Give these rounds a `phase` of their own.")
        self._declare_keys()
        if not (self.node or "confidence" in self.turn):
            cast.measure = debaters_measure(spec)
        self._add_start()
        for seat, agent in enumerate(self.agents):
            self.graph.add_node(self.names[agent.name], self.node(agent) if self.node else self._speak(agent))
            self._link_to_next_speaker(seat)
        self._add_tally() if self.barrier == "tally" else self._add_close()
        known = not (self.between or self.node or self.entrances) and (not self.ending or self.ending.calls)
        nodes = {*self.graph.nodes} - earlier | {*(self.ending.nodes if self.ending else ())}
        cast.add_part(nodes, self._calls if known else None, None if self.node else self.prompt)

    def _declare_keys(self) -> None:
        cast = self.cast
        cast.supports(protocol=("simultaneous", "sequential", "hybrid"), memory=("own_history", "none"))
        cast.supports(**({} if self.then else {"stop": ("never", "converged", "supermajority")}))
        if self.whole:
            check_rounds(cast.spec)
            cast.supports(stop=None, min_gain=None, prune=None, personas=None, reuse=None, memory=("long_term",))
            cast.keeps_notebook = self.shape.memory == "notebook"
            cast.summariser_of = {seat: name for name, (_, seats) in summarisers(cast.spec).items() for seat in seats}

    def _calls(self, question: Question) -> tuple[int, int]:
        spec = self.cast.spec.changed({"agents": len(self.agents), "rounds": self.rounds, "stop": self.stop})
        ending = to(self.then) if self.then else self.ending
        return rounds_calls(spec, question, ending.calls if ending else None)

    def _speak(self, agent: Agent, measure: Measure | None = None) -> Node[DebateState, Update]:
        options = {} if "confidence" in self.turn else measuring(self.cast.measure or measure, agent)
        talks_again = self.rounds > 1 or bool(self.phase or self.then)
        options["remember"] = talks_again and self.shape.memory in ("own_history", "long_term")
        if self.cast.spec.participants.personas == "generated" and not agent.persona:
            options["system"] = lambda state: str(state["notes"]["personas"][agent.seat])
        if self.cast.keeps_notebook:
            options["free_text"] = True
        options.update(self.turn)
        return speak(agent, lambda state: self.prompt(state, agent), **options)

    def _done(self, state: DebateState) -> int:
        """How many of these rounds have been closed."""
        return int(state["round"] - state["notes"].get(f"_{self.phase}", 1))

    def _add_start(self) -> None:
        cast, spec, graph, start = self.cast, self.cast.spec, self.graph, self.phase or "open"
        if self.phase:
            graph.add_node(start, Rule(lambda state: {"notes": {f"_{self.phase}": state["round"]}}))
        if self.last != END:
            graph.add_node("recall", recall).add_edge(start, start := "recall")
            graph.add_node("memorise", memorise).add_edge("memorise", END)
        if self.whole and spec.participants.personas == "generated":
            prompt = partial(cast.render, "casting", count=spec.agents)
            graph.add_node("caster", caster(cast.role("caster"), prompt, count=spec.agents, spare=PERSONAS))
            graph.add_edge(start, start := "caster")
        spoken = reused_seats(spec) if self.whole else 0
        if spec.gate and spoken:
            cast.gate_openings = [self._speak(agent, spec.gate.confidence) for agent in self.agents[:spoken]]
        until = spoken + 1 if self.shape.protocol == "sequential" else first_wave(spec, len(self.agents))
        first = list(self.names)[spoken:until]
        if self.entrances:
            self._speakers(first, None).follow(graph, start)
        for name in () if self.entrances else [self.names[name] for name in first] or [self.barrier]:
            graph.add_edge(start, name)

    def _speakers(self, names: Sequence[str], count: int | None) -> Speakers:
        """Leads to the first `count` of these agents who have not been pruned."""
        ways = {name: self.entrances.get(name) or to(self.names[name]) for name in names}

        def route(state: DebateState) -> list[str]:
            return [ways[name].route(state) for name in _active(state, names)[:count]]

        possible = names[: None if self.shape.prune else count]
        return Route([node for name in possible for node in ways[name].nodes], route)

    def _link_to_next_speaker(self, seat: int) -> None:
        (name, *later), protocol = list(self.names)[seat:], self.shape.protocol
        if protocol == "simultaneous" or not later:
            return to(self.barrier).follow(self.graph, self.names[name])
        way = self._speakers(later, 1)

        def next_speaker(state: DebateState) -> Sequence[str]:
            return (
                [self.barrier] if protocol == "hybrid" and not self._done(state) else way.route(state) or [self.barrier]
            )

        may_end = [self.barrier] if protocol == "hybrid" or self.shape.prune else []
        return Route([*way.nodes, *may_end], next_speaker).follow(self.graph, self.names[name])

    def _add_close(self) -> None:
        graph, stop = self.graph, self.stop
        ending = to(self.then) if self.then else self.ending or add_ending(graph, self.cast, then=self.last)
        go_on, stops = self._add_interval(), stop in ("converged", "supermajority")
        short_cut = [stop] if stops and not self.ending else []

        def close(state: DebateState) -> Update:
            early = stops and self.ending and self._done(state) + 1 < self.rounds and _agree(state, stop)
            return {"round": state["round"] + 1, **({"notes": {"stopped": stop}} if early else {})}

        def after_round(state: DebateState) -> Sequence[str]:
            if short_cut and _agree(state, stop):
                return short_cut
            over = self._done(state) >= self.rounds or "stopped" in state["notes"]
            return [ending.route(state)] if over else go_on.route(state)

        if short_cut:
            graph.add_node(stop, Rule(partial(vote, stopped=stop))).add_edge(stop, self.last)
        graph.add_node(self.barrier, Rule(close, compares=bool(stops and self.ending)), defer=bool(self.entrances))
        compares = bool(short_cut or self.ending or self.between) or self.cast.spec.agreement.tie_break == "judge"
        Route([*go_on.nodes, *short_cut, *ending.nodes], after_round).follow(graph, self.barrier, compares=compares)

    def _add_interval(self) -> Speakers:
        """Adds what happens between rounds, from last to first, and returns the way in."""
        way = self._speakers(list(self.names), None if self.shape.protocol == "simultaneous" else 1)
        if self.between:
            return self.between(way)
        if self.rounds == 1:
            return Route([], lambda state: [])
        if self.whole and self.cast.summariser_of:
            way = self._add_summarisers(way)
        if self.whole and self.shape.prune:
            way = self._add_ranker(self.shape.prune.after, self.shape.prune.keep, way)
        return self._add_moderator(way) if self.whole and self.stop == "moderator" else way

    def _add_summarisers(self, then: Speakers) -> Speakers:
        cast, circles = self.cast, summarisers(self.cast.spec)

        def prompt(name: str, state: DebateState) -> str:
            place = cast.places(state)
            turns = cast.for_peer(state, [t for t in standing(state) if place(t["seat"]) in circles[name][0]], name)
            return cast.render("summary", state, replies=cast.shown_to(name, turns))

        def needed(state: DebateState) -> list[str]:
            place, active = cast.places(state), _active(state, list(self.names))
            wanted = {cast.summariser_of[place(agent.seat)] for agent in self.agents if agent.name in active}
            return [name for name in circles if name in wanted]

        for name in circles:
            self.graph.add_node(name, summariser(cast.role(SUMMARISER, name), partial(prompt, name)))
            then.follow(self.graph, name)
        return Route(list(circles), needed)

    def _add_ranker(self, after: int, keep: int, then: Speakers) -> Speakers:
        prompt, among = partial(self._of_replies, "ranking", keep=keep), partial(self._replies, "ranking")
        self.graph.add_node("ranker", ranker(self.cast.role("ranker"), prompt, keep=keep, among=among))
        then.follow(self.graph, "ranker")
        return Route(["ranker", *then.nodes], lambda s: ["ranker"] if self._done(s) == after else then.route(s))

    def _add_moderator(self, then: Speakers) -> Speakers:
        self.graph.add_node(
            "moderator", moderator(self.cast.role("moderator"), partial(self._of_replies, "moderation"))
        )
        way = Route([*then.nodes, self.last], lambda state: [self.last] if state["verdict"] else then.route(state))
        way.follow(self.graph, "moderator")
        return Route(["moderator"], lambda state: ["moderator"])

    def _add_tally(self) -> None:
        """Draws samples in waves, until the stop rule asks for no more."""
        names = list(self.names)

        def undrawn(state: DebateState) -> list[str]:
            return names[sum(turn["role"] == DEBATER for turn in state["turns"]) :]

        def draw(state: DebateState) -> Sequence[str]:
            left, counts = undrawn(state), tallies(state["question"], standing(state))
            return left[: next_wave(self.cast.spec, counts, len(names) - len(left), len(names))] or [
                ending.route(state)
            ]

        def more(state: DebateState) -> dict[str, Any]:
            return {"stopped": self.stop} if undrawn(state) else {}

        ending = add_ending(self.graph, self.cast, more=more, then=self.last)
        self.graph.add_node("tally", Rule(lambda state: {}))
        Route([*names[first_wave(self.cast.spec, len(names)) :], *ending.nodes], draw).follow(self.graph, "tally")

    def _of_replies(self, prompt: str, state: DebateState, **values: object) -> str:
        return self.cast.render(prompt, state, replies=shown(self._replies(prompt, state)), **values)

    def _replies(self, prompt: str, state: DebateState) -> list[Turn]:
        return self.cast.for_judge(state, standing(state), prompt)


def _active(state: DebateState, names: Sequence[str]) -> Sequence[str]:
    kept = state["notes"].get(KEPT)
    return [name for name in names if name in kept] if kept else names


def _agree(state: DebateState, stop: str) -> bool:
    question, turns = state["question"], standing(state)
    if stop == "converged":
        return unanimous(question, turns)
    return 3 * max(tallies(question, turns), default=0) > 2 * sum(map(weight_of, turns))
