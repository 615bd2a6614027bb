"""A method with its team, compiled: the one place where a debate is executed, limited, forked and costed.

`Debate`, runs, baselines, forks, dry runs, `tune` and `serve` differ only in the team's caller and the checkpointer.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from debategraph.answers.typed.verdict_schema import VerdictSchema
from debategraph.debates.progress import DebateProgress
from debategraph.debates.settings import DebateSettings
from debategraph.errors import BudgetExceeded, NoQuorum, NoVerdict, TopologyError
from debategraph.graphs.briefing import SeatBriefing
from debategraph.graphs.cast import Cast
from debategraph.graphs.method import Graph, Method
from debategraph.graphs.spec import Seat
from debategraph.models.budget import DebateBudget, Limits
from debategraph.models.caller import BUDGET_KEY, DEADLINE_KEY
from debategraph.models.model import ADOPTED_KEY, Model
from debategraph.models.team import Team
from debategraph.models.usage import Price, Usage
from debategraph.nodes import langgraph_internals
from debategraph.nodes.agent import Agent
from debategraph.nodes.forking import forked
from debategraph.nodes.node import Node, Rule
from debategraph.nodes.staging import STAGE_KEY
from debategraph.nodes.turn import LISTENER_KEY, SPARE_KEY, number_samples
from debategraph.nodes.typed_reply import SCHEMA_KEY
from debategraph.nodes.typed_verdict import accepted
from debategraph.state import DEBATER, Question, Turn, Verdict, last_turns, turn_id

OnTurn = Callable[[Turn], None]


def own_models(method: Method) -> list[Model]:
    """Those of a ready-made graph's `speak` nodes, in seat order."""
    return [agent.model for agent in _speakers(method.own_graph)] if method.own_graph is not None else []


def _speakers(graph: Any) -> list[Agent]:
    nodes = langgraph_internals.runnables(graph).values()
    agents = {node.speaker.name: node.speaker for node in nodes if isinstance(node, Node) and node.speaker}
    return sorted(agents.values(), key=lambda agent: agent.seat)


def _debaters_first(cast: Cast) -> list[Agent]:
    return [agent for _, agent in sorted(cast.seated.values(), key=lambda pair: pair[0] != DEBATER)]


def _is_leaf(node: object) -> bool:
    """Whether it is known to run no subgraph. A tool may be one."""
    return isinstance(node, Rule) or (isinstance(node, Node) and node.speaker is not None and not node.speaker.tools)


class Executor:
    def __init__(
        self,
        method: Method,
        team: Team,
        settings: DebateSettings,
        *,
        limits: Limits | None = None,
        checkpointer: BaseCheckpointSaver[Any] | None = None,
        store: BaseStore | None = None,
        schema: VerdictSchema | None = None,
    ) -> None:
        """`limits` hold for each debate. Those of a whole run are its caller's. `schema` replaces the method's."""
        self.method = method = method.for_team(len(team.models))
        self.team, self.settings, self.limits = team, settings, None if limits == Limits() else limits
        built, self.cast = method.seat(team)
        graph: Graph = built.compile(name="debate") if isinstance(built, StateGraph) else built
        if not {"question", "verdict"} <= graph.channels.keys():
            raise TopologyError(
                "A debate's state needs the keys question and verdict. Start the graph with new_debate()."
            )
        if isinstance(built, StateGraph):  # a graph that came compiled is left as it is
            langgraph_internals.trace_on_demand(graph, lambda node: isinstance(node, Node | Rule))
        nodes = langgraph_internals.runnables(graph)
        self._may_nest = not all(_is_leaf(node) for name, node in nodes.items() if name != START)
        memory = store or graph.store or (InMemoryStore() if method.remembers else None)
        self.graph = graph.copy({"checkpointer": checkpointer or graph.checkpointer, "store": memory})
        self.schema = schema or method.schema
        if self.schema:
            self.graph = self.graph.with_config(configurable={SCHEMA_KEY: self.schema})
        self.speakers = [*_debaters_first(self.cast), *_speakers(graph)]
        for speakers in (self.speakers, *map(_debaters_first, self.cast.stages)):
            number_samples(speakers, getattr(settings, "repeats", 1))
        self.places = {place for name, (role, _) in self.cast.seated.items() for place in (name, role)}
        """The names and roles of the speakers."""
        for agent in _speakers(graph):  # a hand-made one is told of evidence too
            agent.briefing = agent.briefing or SeatBriefing([agent.name], Seat(), False, (), None, self.cast.prompts)
            self.places.add(agent.name)
        own = own_models(method)
        models = [*(agent.model for cast in (self.cast, *self.cast.stages) for _, agent in cast.seated.values()), *own]
        self.backends = {model.label: model.backend for model in models}
        """By label, the models that may speak."""
        self._configurable: dict[str, Any] = {SPARE_KEY: bool(settings.quorum), ADOPTED_KEY: None, STAGE_KEY: None}
        self._configurable[SCHEMA_KEY] = self.schema  # and not that of a debate in which this one has a seat
        if method.own_graph is not None and (first := team.models[0]).caller not in [m.caller for m in own]:
            self._configurable[ADOPTED_KEY] = first.caller, first.seed

    @property
    def debaters(self) -> list[Model]:
        """Their models in seat order. A cascade seats a model many times over, so it has each once."""
        casts = self.cast.stages or [self.cast]
        models = [agent.model for cast in casts for role, agent in cast.seated.values() if role == DEBATER]
        return [*{one.label: one for one in models}.values()] if self.cast.stages else models or own_models(self.method)

    @cached_property
    def is_one_call(self) -> bool:
        return self.method.own_graph is None and self.method.calls({"text": ""}) == (1, 1)

    async def execute(
        self,
        start: object,
        config: RunnableConfig | None = None,
        progress: DebateProgress | None = None,
        on_turn: OnTurn | None = None,
    ) -> Verdict:
        """`start` is `{"question": ...}`, or None or a `Command` to go on. `progress` outlasts a failure."""
        progress, config, stopped = progress or DebateProgress(), self._limited(config or {}), None
        config["configurable"][LISTENER_KEY] = progress.replier and progress.replier.listener
        try:
            async with asyncio.timeout(self.settings.deadline) as clock:
                config["configurable"][DEADLINE_KEY] = clock
                await self._follow(start, config, progress, on_turn)
        except BudgetExceeded as refusal:
            if not self.limits:
                raise
            stopped, progress.refusal = "budget", refusal
        except TimeoutError:
            if not clock.expired():
                raise
            stopped = "deadline"
        if stopped or progress.interrupts:
            verdict = await asyncio.to_thread(progress.verdict, stopped or "waiting")
        elif progress.values.get("verdict"):
            verdict = progress.values["verdict"]
        else:
            raise NoVerdict("The graph ended with no verdict. End every path in a node such as `majority_vote`.")
        verdict = accepted(self.schema, progress.values.get("question", {}), verdict)
        verdict = _with_quorum(verdict, self.settings.quorum) if self.settings.quorum else verdict
        if progress.replier and not progress.interrupts:
            return await progress.replier.finish(verdict, config)
        return verdict

    async def fork(
        self,
        question: Question,
        original: Verdict,
        place: tuple[int, str, int],
        text: str,
        config: RunnableConfig | None = None,
        progress: DebateProgress | None = None,
    ) -> Verdict:
        """Replays a debate with the turn at `place`, its round, speaker and step, edited."""
        verdict = await self.execute({"question": forked(question, original["turns"], place, text)}, config, progress)
        reached = any(turn_id(turn) == place and "edited" in turn.get("flags", ()) for turn in verdict["turns"])
        if not (reached or "partial" in verdict["flags"]):
            raise TopologyError("The replay never reached the edited turn. Fork with the method that held the debate.")
        return verdict

    def dollars(self, verdict: Verdict) -> float | None:
        """The first look-up of a provider's price is slow."""
        return Usage().add_turns(verdict["turns"]).dollars(self.prices(verdict))

    def prices(self, verdict: Verdict) -> dict[str, Price | None]:
        """Those of the seats' models, and of the models that the seats' own code called."""
        calls = (call for turn in verdict["turns"] for call in turn["calls"])
        inner: dict[str, Any] = {call["model"]: tuple(call["price"]) for call in calls if "price" in call}
        return {label: one.price() for label, one in self.backends.items()} | inner

    def _limited(self, config: RunnableConfig) -> RunnableConfig:
        configurable = {**config.get("configurable", {}), **self._configurable}
        if self.limits:
            configurable[BUDGET_KEY] = DebateBudget(self.limits)
        elif isinstance(configurable.get(BUDGET_KEY), DebateBudget):
            configurable[BUDGET_KEY] = None  # this debate has a seat in another, which is charged for the seat's call
        return {**config, "configurable": configurable}

    async def _follow(
        self, start: object, config: RunnableConfig, progress: DebateProgress, on_turn: OnTurn | None
    ) -> None:
        depth = langgraph_internals.depth_of(config)
        # Listening to subgraphs costs a task at each step. Without that task, a turn may be told only as its step ends.
        eager = bool(progress.live or self._may_nest or self.settings.deadline)
        parts: Any = self.graph.astream(start, config, stream_mode=["values", "updates"], subgraphs=eager, version="v2")
        async with aclosing(parts):
            async for part in parts:
                outermost = not part["ns"] or len(langgraph_internals.enclosing_nodes(part["ns"])) <= depth
                if part["type"] == "values" and outermost:
                    # A resumed debate has turns already, while a new one on a thread still shows the previous debate's.
                    if depth or not (progress.values or isinstance(start, Mapping)):
                        progress.record(part["data"])
                    progress.values = part["data"]
                elif part["type"] == "updates":
                    if outermost:
                        progress.interrupts += part["data"].get("__interrupt__", ())
                    for turn in progress.record(list(part["data"].values())):
                        if on_turn:
                            on_turn(turn)


def _with_quorum(verdict: Verdict, quorum: int) -> Verdict:
    failed = [turn for turn in verdict["turns"] if "failed" in turn.get("flags", ())]
    if not failed:
        return verdict
    last = last_turns(verdict["turns"])
    left = sum(turn not in failed for turn in last)
    if left < min(quorum, len(last)) or len(failed) == len(verdict["turns"]):
        raise NoQuorum(
            f"{left} of {len(last)} debaters were left, and the quorum is {quorum}. "
            f"{failed[-1]['speaker']} failed with: {failed[-1].get('data', {}).get('error')}",
            stops_run=all(turn.get("data", {}).get("unavailable") for turn in failed),
        )
    return {**verdict, "flags": [*verdict["flags"], "agent_failed"]}
