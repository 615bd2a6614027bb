"""Candidates answer alone and meet in a knock-out bracket, where a judge sends the better solution up."""

from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END
from pydantic import Field

from debategraph.answers import same
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS, seeded
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Count, Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.json_reply import JsonReply
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, latest, new_debate, said
from debategraph.nodes.selector import picks
from debategraph.nodes.turn import speak, take_turn
from debategraph.nodes.verdict import adopt, vote
from debategraph.state import DebateState, Question, Turn

SPEC = Spec.of(
    name="tournament",
    builder="tournament",
    description="Candidates answer alone, then argue in pairs through a knock-out bracket.",
    agents=8,
    rounds=1,
    topology="bilateral",
    memory="none",
    resolution="selection",
)

_MATCH = (
    "{{ question }}\n\n{% for reply in replies %}Solution {{ loop.index }}:\n{{ reply.text }}\n\n{% endfor %}"
    "{% for plea in pleas %}The case for solution {{ plea.side }}:\n{{ plea.text }}\n\n{% endfor %}"
)
PROMPTS = {
    "plea": _MATCH + "You wrote solution {{ side }}. Argue briefly that it is better than the other.",
    "match": _MATCH + 'Which solution is better? Reply with JSON only: {"reason": "<one sentence>", "best": <1 or 2>}',
}

_ADVOCATE = "advocate"
_RULING = JsonReply(("reason", "best"), lambda data: bool(picks(data.get("best"), 2)))


class Options(Section):
    exchanges: Count = Field(1, ge=0, le=10)
    """How often both sides of a match argue before the judge rules."""


def _tables(state: DebateState) -> range:
    """The matches of this level. Those at 2t and 2t + 1 in the standing meet at table t."""
    return range(len(state["notes"]["_standing"]) // 2)


def _sides(state: DebateState, table: int) -> list[Turn]:
    """A match's two solutions, in the order in which they are shown."""
    solutions = latest(state)
    sides = [solutions[name] for name in state["notes"]["_standing"][2 * table : 2 * table + 2]]
    seeded(state["question"], "sides", state["round"], table).shuffle(sides)
    return sides


def _match(state: DebateState, table: int) -> dict[str, Any]:
    sides = _sides(state, table)
    numbers = {turn["speaker"]: number for number, turn in enumerate(sides, 1)}
    pleas = [one for one in said(state, role=_ADVOCATE) if one["round"] == state["round"] and one["speaker"] in numbers]
    return {"replies": shown(sides), "pleas": [{**one, "side": numbers[one["speaker"]]} for one in shown(pleas)]}


def _result(state: DebateState, table: int) -> dict[str, Any]:
    """Without a ruling, the side whose answer more of all the candidates gave goes up."""

    def support(side: Turn) -> tuple[int, int]:
        answers = [answer for turn in said(state) if (answer := turn["answer"]) is not None]
        held = side["answer"]
        return sum(held is not None and same(answer, held, state["question"]) for answer in answers), -side["seat"]

    sides = _sides(state, table)
    ruling = latest(state, role="judge").get(f"judge_{table + 1}")
    best = picks(ruling.get("data", {}).get("best"), 2) if ruling and ruling["round"] == state["round"] else []
    winner = sides[best[0]] if best else max(sides, key=support)
    names = [side["speaker"] for side in sides]
    return {"round": state["round"], "sides": names, "winner": winner["speaker"], "judged": bool(best)}


def _pair(state: DebateState) -> Update:
    """Opens a level: the first by a draw, and the others with the winners of the last."""
    notes = state["notes"]
    if "_standing" in notes:
        results = [_result(state, table) for table in _tables(state)]
        # Whoever had the bye goes first, and so has no second one.
        standing = [*notes["_standing"][2 * len(results) :], *(result["winner"] for result in results)]
    else:
        results, standing = [], list(latest(state))
        seeded(state["question"], "draw").shuffle(standing)
    matches = [*notes.get("matches", ()), *results]
    return {"round": state["round"] + 1, "notes": {"_standing": standing, "_exchange": 0, "matches": matches}}


def _champion(state: DebateState) -> Update:
    standing, matches = state["notes"]["_standing"], state["notes"]["matches"]
    if not standing:
        return vote(state)
    flags = [] if all(match["judged"] for match in matches) else ["fallback"]
    return adopt(state, latest(state)[standing[0]], by="tournament", flags=flags)


def tournament(spec: Spec, team: Team) -> DebateGraph:
    cast, exchanges = Cast(spec, team), Options.model_validate(spec.options).exchanges
    agents, render = cast.debaters(), cast.prompts.render
    judges = [f"judge_{table + 1}" for table in range(spec.agents // 2)]
    advocates = [
        f"match_{table + 1}_side_{side}" for table in range(len(judges) if exchanges else 0) for side in (1, 2)
    ]

    async def plead(state: DebateState, config: RunnableConfig, *, table: int, side: int) -> Update:
        agent: Agent = agents[_sides(state, table)[side]["seat"]]
        prompt, step = render("plea", state, side=side + 1, **_match(state, table)), state["notes"]["_exchange"]
        return {"turns": [await take_turn(agent, prompt, state, config, role=_ADVOCATE, step=step, answers=False)]}

    def hear(state: DebateState, *, table: int) -> str:
        return render("match", state, **_match(state, table))

    def next_step(state: DebateState) -> list[str]:
        playing = len(_tables(state))
        if not playing:
            return ["champion"]
        return advocates[: 2 * playing] if state["notes"]["_exchange"] < exchanges else judges[:playing]

    graph = new_debate()
    for agent in agents:
        graph.add_node(agent.name, speak(agent, partial(cast.opening, seat=agent.seat)))
        graph.add_edge("open", agent.name)
        graph.add_edge(agent.name, "pair")
    graph.add_node("pair", Rule(_pair))
    graph.add_conditional_edges("pair", Rule[Any](next_step), [*(advocates or judges), "champion"])
    for index, name in enumerate(advocates):
        graph.add_node(name, Node(partial(plead, table=index // 2, side=index % 2), name))
        graph.add_edge(name, "close_exchange")
    if advocates:
        graph.add_node("close_exchange", Rule(lambda state: {"notes": {"_exchange": state["notes"]["_exchange"] + 1}}))
        graph.add_conditional_edges(
            "close_exchange", Rule[Any](next_step), [*(advocates if exchanges > 1 else ()), *judges]
        )
    for table, name in enumerate(judges):
        graph.add_node(name, speak(cast.role("judge", name), partial(hear, table=table), role="judge", expects=_RULING))
        graph.add_edge(name, "pair")
    graph.add_node("champion", Rule(_champion))
    graph.add_edge("champion", END)
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    count = spec.agents + (spec.agents - 1) * (2 * Options.model_validate(spec.options).exchanges + 1)
    return count, count


FLOW = Flow(
    SPEC,
    tournament,
    calls,
    prompts=PROMPTS,
    options=Options,
    roles=("judge",),
    honours={"agents": ANY, "strategy": ANY, "personas": PERSONAS},
)
