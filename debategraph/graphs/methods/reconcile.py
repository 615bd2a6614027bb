"""Chen et al.: a round table that reads its replies grouped by answer, and ends in a confidence-weighted vote."""

import json
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig

from debategraph.answers import group
from debategraph.graphs.endings import add_ending, ending_calls
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS, add_report, gave_no_json
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.confidence import stated_confidence
from debategraph.nodes.json_reply import JsonReply
from debategraph.nodes.judge import last_replies
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, converged, new_debate
from debategraph.nodes.turn import take_turn
from debategraph.state import DebateState, Question, Turn

SPEC = Spec.of(
    name="reconcile",
    builder="reconcile",
    description="Agents read the replies grouped by answer until they agree, then hold a confidence-weighted vote.",
    agents=3,
    rounds=3,
    format="with_confidence",
    memory="last_round",
    resolution="weighted_vote",
    stop="converged",
)

PROMPTS = {
    "round_table": "{% for example in examples %}An explanation that convinces:\n{{ example }}\n\n{% endfor %}"
    "{{ question }}\n\n{% for camp in camps %}{% if camp.answer is not none %}{{ camp.replies | length }} of the "
    "agents answered {{ camp.answer }}.\n{% endif %}{% for reply in camp.replies %}One agent"
    "{% if reply.confidence is not none %}, with confidence {{ reply.confidence }},{% endif %} wrote:\n"
    '"""\n{{ reply.text }}\n"""\n{% endfor %}\n{% endfor %}'
    "{% if camps %}In your reasoning, say which of these views you accept or reject, and why. {% endif %}"
    'Reply with JSON only: {"reasoning": "<your steps>", "answer": "<{% if kind == "open" %}your full answer'
    '{% elif kind == "choice" %}the letter of your option{% else %}the answer alone{% endif %}>", '
    '"confidence": <from 0 to 1>}',
}

_UNFILLED = (None, "", "<your full answer>", "<the letter of your option>", "<the answer alone>")
_REPLY = JsonReply(("reasoning", "answer", "confidence"), lambda data: data.get("answer") not in _UNFILLED, "answer")


class Options(Section):
    examples: tuple[tuple[str, ...], ...] = ()
    """For each seat, explanations that convince its model. Every other seat is shown them."""


def _weight(turn: Turn) -> float:
    """The paper's steps, which discount the confidence that models overstate."""
    stated = turn.get("confidence", 0.0)
    return 1.0 if stated >= 1 else 0.8 if stated >= 0.9 else 0.5 if stated >= 0.8 else 0.3 if stated > 0.6 else 0.1


def _in_words(state: DebateState) -> list[Turn]:
    """The last replies, each as prose in place of its JSON."""

    def text(turn: Turn) -> str:
        data = turn.get("data", {})
        if "answer" not in data:
            return turn["text"]
        answer = data["answer"] if isinstance(data["answer"], str) else json.dumps(data["answer"], ensure_ascii=False)
        return answer if turn["answer"] is None else f"{data.get('reasoning') or ''}\nFinal: {answer}".strip()

    return [{**turn, "text": text(turn)} for turn in last_replies(state)]


def _camps(state: DebateState, *, top_two: bool) -> list[dict[str, Any]]:
    """The replies by answer, the largest group first. Those with no short answer come last."""
    turns = _in_words(state)
    groups = sorted(group([turn["answer"] for turn in turns], state["question"]), key=len, reverse=True)
    camps = [[turns[index] for index in members] for members in groups]
    camps += [[turn] for turn in turns if turn["answer"] is None]
    return [{"answer": camp[0]["answer"], "replies": shown(camp)} for camp in (camps[:2] if top_two else camps)]


def reconcile(spec: Spec, team: Team) -> DebateGraph:
    cast, examples = Cast(spec, team), Options.model_validate(spec.options).examples
    agents = cast.debaters()
    names = [agent.name for agent in agents]

    async def reply(state: DebateState, config: RunnableConfig, *, agent: Agent) -> Update:
        others = [example for owner, own in enumerate(examples) if owner != agent.seat for example in own]
        prompt = cast.prompts.render("round_table", state, examples=others, camps=state["notes"].get("_camps", []))
        turn = await take_turn(agent, prompt, state, config, expects=_REPLY, confidence=stated_confidence)
        # Prose may stand in for the JSON, but JSON that lacks an answer is not itself one.
        if gave_no_json(turn) and any(f'"{key}"' in (turn["answer"] or "") for key in _REPLY.keys):
            turn["answer"] = None
        return {"turns": [turn]}

    def close(state: DebateState) -> Update:
        agreed = spec.stop == "converged" and state["round"] < spec.rounds and converged(state)
        notes = {"stopped": "converged"} if agreed else {"_camps": _camps(state, top_two=spec.faithful)}
        return {"round": state["round"] + 1, "notes": notes}

    def next_round(state: DebateState) -> list[str]:
        return [ending.route(state)] if state["round"] > spec.rounds or "stopped" in state["notes"] else names

    def weight(turn: Turn) -> float:
        trust = spec.seat(turn["seat"]).weight
        return _weight(turn) * (1.0 if trust is None else trust)

    graph = new_debate()
    for agent in agents:
        graph.add_node(agent.name, Node(partial(reply, agent=agent), agent.name))
        graph.add_edge("open", agent.name)
        graph.add_edge(agent.name, "close_round")
    graph.add_node("close_round", Rule(close))
    report = add_report(graph, lambda state: any(map(gave_no_json, last_replies(state))))
    ending = add_ending(graph, cast, among=_in_words, weight=weight, then=report)
    graph.add_conditional_edges("close_round", Rule[Any](next_round), [*names, *ending.nodes])
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    fewest, most = ending_calls(spec, question)
    return spec.agents * (1 if spec.stop == "converged" else spec.rounds) + fewest, spec.agents * spec.rounds + most


FLOW = Flow(
    SPEC,
    reconcile,
    calls,
    prompts=PROMPTS,
    options=Options,
    honours={
        "agents": ANY,
        "rounds": ANY,
        "personas": PERSONAS,
        "stop": ("converged", "never"),
        "resolution": ("weighted_vote", "vote", "unanimity", "judge", "selection", "synthesis"),
    },
)
