"""Chen et al.: a round table that reads its replies grouped by answer, and ends in a confidence-weighted vote."""

import json
from typing import Any

import debategraph as dg
from debategraph.graphs.methods._report import add_report, gave_no_json
from debategraph.nodes.confidence import stated_confidence
from debategraph.nodes.provenance import unwatched
from debategraph.state import Turn, weight_of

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
_NAMED = {"round_table": ("One agent", "{{ reply.speaker }}")}

_UNFILLED = (None, "", "<your full answer>", "<the letter of your option>", "<the answer alone>")
_REPLY = dg.JsonReply(("reasoning", "answer", "confidence"), lambda data: data.get("answer") not in _UNFILLED, "answer")


def _weight(turn: Turn) -> float:
    """The paper's steps, which discount the confidence that models overstate."""
    stated = turn.get("confidence", 0.0)
    step = 1.0 if stated >= 1 else 0.8 if stated >= 0.9 else 0.5 if stated >= 0.8 else 0.3 if stated > 0.6 else 0.1
    return step * weight_of(turn)


def _in_words(state: dg.DebateState) -> list[Turn]:
    """The last replies, each as prose in place of its JSON."""

    def text(turn: Turn) -> str:
        data = turn.get("data", {})
        if "answer" not in data:
            return turn["text"]
        answer = data["answer"] if isinstance(data["answer"], str) else json.dumps(data["answer"], ensure_ascii=False)
        return answer if turn["answer"] is None else f"{data.get('reasoning') or ''}\nFinal: {answer}".strip()

    return [{**turn, "text": text(turn)} for turn in unwatched(dg.standing(state))]


def _without_stray_answer(turn: Turn, state: dg.DebateState) -> Turn:
    """Prose may stand in for the JSON, but JSON that lacks an answer is not itself one."""
    stray = gave_no_json(turn) and any(f'"{key}"' in (turn["answer"] or "") for key in _REPLY.keys)
    return {**turn, "answer": None} if stray else turn


@dg.method(
    agents=3,
    rounds=3,
    format="with_confidence",
    memory="last_round",
    resolution="weighted_vote",
    stop="converged",
    prompts=PROMPTS,
    reword=lambda spec: _NAMED if spec.interaction.peer_names == "named" else {},
    supported_keys={
        **dict.fromkeys(("agents", "rounds", "peer_order", "peer_names", "judge_order", "tie_break")),
        "personas": ("none", "fixed"),
        "stop": ("converged", "never"),
        "resolution": ("weighted_vote", "vote", "unanimity", "judge", "selection", "synthesis"),
    },
)
def reconcile(cast: dg.Cast, *, examples: tuple[tuple[str, ...], ...] = ()) -> dg.DebateGraph:
    """Agents read the replies grouped by answer until they agree, then hold a confidence-weighted vote.

    `examples` has, for each seat, explanations that convince its model. Every other seat is shown them.
    """

    def prompt(state: dg.DebateState, me: dg.Agent) -> str:
        turns = cast.for_peer(state, _in_words(state), me.name)
        sides = sorted(dg.camps(state["question"], turns), key=len, reverse=True)
        sides += [[turn] for turn in turns if turn["answer"] is None]
        heard = [{"answer": side[0]["answer"], "replies": cast.shown_to(me.name, side)} for side in sides]
        others = [example for owner, own in enumerate(examples) if owner != me.seat for example in own]
        return cast.render("round_table", state, examples=others, camps=heard[: 2 if cast.spec.faithful else None])

    graph = dg.new_debate()
    ending = dg.add_ending(graph, cast, among=_in_words, weight=_weight, then=add_report(graph, dg.standing))
    reading: Any = {"expects": _REPLY, "confidence": stated_confidence, "amend": _without_stray_answer}
    dg.add_rounds(graph, cast, prompt, ending=ending, compares=True, **reading)
    return graph
