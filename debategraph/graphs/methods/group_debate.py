"""Liu et al.: agents debate within groups, and between stages every agent reads a summary of each group."""

from functools import partial
from typing import Any

from pydantic import Field

from debategraph.errors import TopologyError
from debategraph.graphs.endings import add_ending, ending_calls
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS, closing_rounds
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Count, Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.node import Rule
from debategraph.nodes.rounds import DebateGraph, latest, new_debate, rounds_done
from debategraph.nodes.summariser import SUMMARISER, last_summary, summariser
from debategraph.nodes.turn import speak
from debategraph.state import DebateState, Question, Turn

SPEC = Spec.of(
    name="group_debate",
    builder="group_debate",
    description="Agents debate within groups, and read a summary of every group between stages.",
    agents=6,
    rounds=2,
    topology="grouped",
    groups=2,
    memory="last_round",
)


class Options(Section):
    stages: Count = Field(2, ge=1, le=10)
    """How many stages there are. Each has `rounds` rounds."""


def group_debate(spec: Spec, team: Team) -> DebateGraph:
    cast, groups = Cast(spec, team), spec.interaction.groups
    agents, last_round = cast.debaters(), spec.rounds * Options.model_validate(spec.options).stages
    names, summarisers = [agent.name for agent in agents], [f"{SUMMARISER}_{group + 1}" for group in range(groups)]

    def group_of(seat: int) -> int:
        return seat * groups // spec.agents

    def members(state: DebateState, group: int) -> list[Turn]:
        return [turn for turn in latest(state).values() if group_of(turn["seat"]) == group]

    def prompt(state: DebateState, *, agent: Agent) -> str:
        if state["round"] == 1:
            return cast.opening(state, agent.seat)
        summaries = [(number, last_summary(state, name)) for number, name in enumerate(summarisers, 1)]
        summary = "\n\n".join(f"Group {number}: {text}" for number, text in summaries if text)
        peers = [] if summary else [one for one in members(state, group_of(agent.seat)) if one["speaker"] != agent.name]
        own = latest(state).get(agent.name)
        strategy = cast.prompts.strategy(spec.seat(agent.seat).strategy or "cot", state)
        heard = {"own": own and own["text"], "peers": shown(peers), "summary": summary, "notebook": None}
        return cast.prompts.render("update", state, strategy=strategy, stated=False, **heard)

    def sum_up(state: DebateState, *, group: int) -> str:
        return cast.prompts.render("summary", state, replies=shown(members(state, group)))

    def next_round(state: DebateState) -> list[str]:
        if rounds_done(state) >= last_round or "stopped" in state["notes"]:
            return [ending.route(state)]
        return names if rounds_done(state) % spec.rounds else summarisers

    graph = new_debate()
    for agent in agents:
        graph.add_node(agent.name, speak(agent, partial(prompt, agent=agent)))
        graph.add_edge("open", agent.name)
        graph.add_edge("next_stage", agent.name)
        graph.add_edge(agent.name, "close_round")
    graph.add_node("close_round", closing_rounds(spec, last_round))
    for group, name in enumerate(summarisers):
        graph.add_node(name, summariser(cast.role(SUMMARISER, name), partial(sum_up, group=group)))
        graph.add_edge(name, "next_stage")
    graph.add_node("next_stage", Rule(lambda state: {}))
    ending = add_ending(graph, cast)
    graph.add_conditional_edges("close_round", Rule[Any](next_round), [*names, *summarisers, *ending.nodes])
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    stages = Options.model_validate(spec.options).stages
    count = spec.agents * stages * spec.rounds + spec.interaction.groups * (stages - 1)
    fewest, most = ending_calls(spec, question)
    return (spec.agents if spec.stop == "converged" else count) + fewest, count + most


def check(spec: Spec) -> None:
    if spec.interaction.groups > spec.agents:
        raise TopologyError(
            f"{spec.agents} agents cannot fill {spec.interaction.groups} groups. Raise agents, or lower groups."
        )


FLOW = Flow(
    SPEC,
    group_debate,
    calls,
    options=Options,
    roles=(SUMMARISER,),
    check=check,
    honours={
        "agents": ANY,
        "rounds": ANY,
        "groups": ANY,
        "strategy": ANY,
        "personas": PERSONAS,
        "stop": ("never", "converged"),
        "resolution": ("vote", "unanimity", "average", "judge", "selection", "synthesis"),
    },
)
