"""Liang et al.: an affirmative and a negative argue in turn, until a moderator has an answer."""

import json
import re
from functools import partial

from langgraph.graph import END

import debategraph as dg
from debategraph.answers import same
from debategraph.errors import TopologyError
from debategraph.nodes.json_reply import is_yes
from debategraph.nodes.turn import NO_REPLY
from debategraph.state import Turn

_SPEECHES = (
    "{% for reply in replies %}The {{ reply.speaker }} side, round {{ reply.round }}:\n{{ reply.text }}\n\n{% endfor %}"
)
_THE_ANSWER = (
    '{% if kind == "open" %}the full answer, written out{% elif kind == "choice" %}the letter of the right option'
    "{% else %}the answer itself{% endif %}"
)
PROMPTS = {
    "debater_system": "You are one of two debaters. The aim is the right answer, so disagree where you have cause. "
    "The question is:\n\n{{ question }}",
    "moderator_system": "You moderate two debaters, and assess their answers after each round. The question is:\n\n"
    "{{ question }}",
    "oppose": "The other side says:\n{{ rival }}\n\nYou disagree. Give your own answer, with reasons. {{ final }}",
    "rebut": "The other side says:\n{{ rival }}\n\nDo you agree? Give your reasons and your answer. {{ final }}",
    "moderation": _SPEECHES
    + "Is the right answer clear after round {{ round }}? If not, leave debate_answer empty and "
    'the debate goes on. Reply with JSON only: {"preference": "<yes or no>", "side": "<affirmative or negative>", '
    '"reason": "<one sentence>", "debate_answer": "<' + _THE_ANSWER + '>"}',
    "candidates": _SPEECHES + "List the answers that were put forward, without reasons.",
    "ruling": "{{ question }}\n\nDecide which answer is right. Reply with JSON only: "
    '{"reason": "<one sentence>", "debate_answer": "<' + _THE_ANSWER + '>"}',
}
_FOR_SEVERAL = {
    "debater_system": ("two debaters", "several debaters"),
    "moderator_system": ("two debaters", "several debaters"),
    "oppose": ("The other side says", "The others have spoken"),
    "rebut": ("The other side says", "The others have spoken"),
    "moderation": ("<affirmative or negative>", "<the name of a side>"),
}

_MODERATION = dg.JsonReply(
    ("preference", "side", "reason", "debate_answer"),
    lambda data: "preference" in data or "debate_answer" in data,
    "debate_answer",
)
_RULING = dg.JsonReply(
    ("reason", "debate_answer"), lambda data: data.get("debate_answer") not in (None, ""), "debate_answer"
)

_SIDE_OR_DELAY = re.compile(
    r"\W*(?:the )?(?:affirmative|negative(?:_\d+)?)(?: side)?\W*"
    r"|.{0,40}\b(?:debate (?:\w+ ){0,2}(?:continues?|go(?:es)? on)"
    r"|continue (?:the debate|to the next round))\b.{0,40}",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\W*(?:n/?a|none|null|empty|unknown|undecided|tbd)\W*|<[a-z ,]+>|[\s.?-]*", re.IGNORECASE)


def _ruled(state: dg.DebateState, turn: Turn, *, faithful: bool) -> str | None:
    """The answer with which a moderator's or judge's JSON ends the debate, if it does."""
    data, question = turn.get("data", {}), state["question"]
    value = data.get("debate_answer")
    if value in (None, "", [], {}) or (isinstance(value, bool) and question.get("kind") not in (None, "boolean")):
        return None
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # "Negative" or "None" can be a real answer, as it is when a debater gave it.
    held = any(one["answer"] and same(one["answer"], text, question) for one in dg.said(state))
    if not text or (_SIDE_OR_DELAY.fullmatch(text) and not held):
        return None
    if faithful:
        return text
    prefers = turn["role"] == "judge" or is_yes(data.get("preference"))
    readable = turn["answer"] is not None or question.get("kind") in (None, "open")
    return text if prefers and readable and (held or not _PLACEHOLDER.fullmatch(text)) else None


def _decide(state: dg.DebateState, *, faithful: bool) -> dg.Update:
    turn = state["turns"][-1]
    stopped = "moderator" if turn["role"] == "moderator" else "rounds"
    text = _ruled(state, turn, faithful=faithful)
    if text is None:
        return dg.vote(state, flags=["fallback"], stopped=stopped)
    if turn["answer"] is not None and not faithful:
        text = f"{turn['data'].get('reason') or ''}\nFinal: {text}".strip()
    return dg.conclude(state, answer=turn["answer"], text=text, by=turn["role"], stopped=stopped, source=turn)


@dg.method(
    agents=2,
    rounds=3,
    topology="bilateral",
    protocol="sequential",
    resolution="judge",
    stop="moderator",
    prompts=PROMPTS,
    faithful={"token_cap": 2048},
    reword=lambda spec: _FOR_SEVERAL if spec.agents > 2 else {},
    supported_keys=dict.fromkeys(("agents", "rounds", "judge_order")),
    calls=lambda spec, question: (spec.agents + 1, (spec.agents + 1) * spec.rounds + 2),
)
def div_mad(cast: dg.Cast) -> dg.DebateGraph:
    """An affirmative and a negative argue in turn, until a moderator has an answer."""
    spec, render, judge = cast.spec, cast.render, cast.role("judge")
    if spec.agents < 2:
        raise TopologyError("div_mad needs two sides. Set agents=2 or more, or use self_reflection for one agent.")
    names = ["affirmative", "negative", *(f"negative_{number}" for number in range(2, spec.agents))]

    def argue(state: dg.DebateState, *, me: dg.Agent) -> str:
        rivals = sorted((turn for name, turn in dg.latest(state).items() if name != me.name), key=lambda t: t["at"])
        if not rivals:
            return cast.opening(state, me.seat)
        heading = "The {} side:\n" if spec.agents > 2 else ""
        rival = "\n\n".join(heading.format(turn["speaker"]) + (turn["text"] or NO_REPLY) for turn in rivals)
        return render("oppose" if state["round"] == 1 else "rebut", state, rival=rival)

    def assess(state: dg.DebateState) -> str:
        return render("moderation", state, replies=dg.shown(cast.for_judge(state, dg.standing(state), "moderator")))

    def candidates(state: dg.DebateState) -> str:
        turns = cast.for_judge(state, dg.said(state, before=2 if spec.faithful else None))
        return render("candidates", state, replies=dg.shown(sorted(turns, key=lambda turn: turn["round"])))

    def adaptive_break(state: dg.DebateState) -> str:
        if _ruled(state, state["turns"][-1], faithful=spec.faithful) is not None:
            return "decide"
        return "close_round" if state["round"] < spec.rounds else "candidates"

    graph, arguing = dg.new_debate(), partial(dg.speak, system=partial(render, "debater_system"), remember=True)
    presiding = partial(dg.speak, system=partial(render, "moderator_system"), remember=True)
    sides = [(me.name, arguing(me, partial(argue, me=me))) for me in cast.debaters(names)]
    moderator = presiding(cast.role("moderator"), assess, role="moderator", expects=_MODERATION)
    graph.add_sequence([*sides, ("moderator", moderator)]).add_edge("open", "affirmative")
    graph.add_node("close_round", dg.close_round).add_edge("close_round", "affirmative")
    listing = presiding(judge, candidates, role="judge", answers=False)
    ruling = presiding(judge, partial(render, "ruling"), role="judge", step=1, expects=_RULING)
    decide = dg.Rule(partial(_decide, faithful=spec.faithful))
    graph.add_sequence([("candidates", listing), ("judge", ruling), ("decide", decide)]).add_edge("decide", END)
    dg.Route(["decide", "close_round", "candidates"], adaptive_break).follow(graph, "moderator")
    return graph
