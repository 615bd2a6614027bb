"""Chan et al.: referees with different personas discuss, then each gives a verdict or scores that are averaged."""

import re
from functools import partial
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END

from debategraph.answers import without_thinking
from debategraph.graphs.endings import add_ending, ending_calls
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Section, Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, close_round, new_debate, said
from debategraph.nodes.summariser import SUMMARISER, summariser
from debategraph.nodes.turn import speak, take_turn
from debategraph.nodes.verdict import conclude, vote
from debategraph.state import DEBATER, DebateState, Question, Turn

SPEC = Spec.of(
    name="chateval",
    builder="chateval",
    description="Referees with different personas discuss, then vote or give scores that are averaged.",
    agents=2,
    rounds=2,
    personas="fixed",
    protocol="sequential",
    resolution="average",
)

_TRANSCRIPT = (
    "{{ question }}\n\n{% if replies %}The discussion so far:\n\n{% endif %}"
    "{% for reply in replies %}{{ reply.speaker }}: {{ reply.text }}\n\n{% endfor %}"
)
PROMPTS = {
    "discuss": _TRANSCRIPT + "You are {{ speaker }}, on a panel of referees. Say briefly what you make of this, and "
    "answer any point that you dispute. Give no verdict yet.",
    "verdict": _TRANSCRIPT + "You are {{ speaker }}, on a panel of referees. Give your evidence briefly, then your own "
    'verdict. You need not agree with anyone. {% if scores == "options" %}Rate each option on a line of its own, as '
    '`Score A: <1 to 10>`. {% elif scores %}{% if scores == "optional" %}Only if the task is to rate or compare texts: '
    "{% endif %}Rate one text as `Score: <1 to 10>`, or several as `Score 1: <1 to 10>`, `Score 2: ...`, a line each. "
    "{% endif %}{{ final }}",
    "summary": _TRANSCRIPT + "Sum up this discussion in a few sentences, with who holds what. Add no view of your own.",
}

_PERSONAS = (
    "You are a member of the public, who asks what an ordinary reader would find right and useful.",
    "You are a critic, who looks for weak points and questions what the others take for granted.",
    "You are a news writer, who checks every claim against its source.",
    "You are a psychologist, who considers what people mean and how they will take an answer.",
    "You are a scientist, who wants evidence and sound method.",
)
_REFEREE = "referee"
"""The role of a turn before the last round, which gives no verdict."""

_SCORE = re.compile(
    r"\bscore(?: (?:of|for))?(?: the)?(?: (?:text|option|answer|assistant|response))? ?\(?([A-Z]|\d{1,2})?\)?"
    r"[* ]{0,3}[:=][* ]{0,4}(\d{1,2}(?:\.\d+)?)(?!\d)",
    re.IGNORECASE,
)
_ONE_TEXT = "text"


class Options(Section):
    rating: bool = False
    """Asks for scores whatever the kind of answer, as for a data set whose golds are ratings."""


def _scoring(spec: Spec, question: Question) -> str | None:
    """What the referees score: the `options`, the `texts` in the question, those if it turns out to be a rating."""
    if spec.resolution != "average":
        return None
    if question.get("choices"):
        return "options"
    return "texts" if Options.model_validate(spec.options).rating else None if "kind" in question else "optional"


def _scores(text: str, question: Question) -> dict[str, float]:
    letters = list(ascii_uppercase[: len(question.get("choices", ()))])
    found = {label.upper() or _ONE_TEXT: float(score) for label, score in _SCORE.findall(without_thinking(text))}
    if len(found) > 1:
        found.pop(_ONE_TEXT, None)
    return {label: score for label, score in found.items() if 1 <= score <= 10 and (not letters or label in letters)}


def _leaders(scores: dict[str, float]) -> list[str]:
    """The answers that scores amount to: a lone text's score, or else the best texts."""
    if list(scores) == [_ONE_TEXT]:
        return [f"{scores[_ONE_TEXT]:g}"]
    return sorted(label for label, score in scores.items() if score == max(scores.values()))


def _means(state: DebateState) -> dict[str, float]:
    given: dict[str, list[float]] = {}
    for turn in said(state):
        for label, score in turn.get("data", {}).get("scores", {}).items():
            given.setdefault(label, []).append(score)
    if len(given) > 1:
        given.pop(_ONE_TEXT, None)
    return {label: round(fmean(scores), 4) for label, scores in sorted(given.items())}


def _average(state: DebateState) -> Update:
    if not (means := _means(state)):
        return vote(state, flags=["fallback"])
    votes = [turn["answer"] for turn in said(state)]
    leaders = _leaders(means)
    answer = max(leaders, key=votes.count)
    text = "".join(f"Mean score of {label}: {mean:g}\n" for label, mean in means.items()) + f"Final: {answer}"
    flags = ["tie"] if len(leaders) > 1 else []
    return conclude(state, answer=answer, text=text, by="average", flags=flags, details={"scores": means})


def _transcript(state: DebateState, *, replaced: bool) -> list[Turn]:
    """All that was said. If summaries replace their rounds, a round whose summary failed stays as it was."""
    turns = [turn for turn in said(state, role=None) if turn["role"] in (_REFEREE, DEBATER, SUMMARISER)]
    summed_up = {turn["round"] for turn in turns if replaced and turn["role"] == SUMMARISER and turn["text"]}
    return [turn for turn in turns if turn["role"] == SUMMARISER or turn["round"] not in summed_up]


def _referee(cast: Cast, agent: Agent) -> Node[DebateState, Update]:
    spec = cast.spec

    async def node(state: DebateState, config: RunnableConfig) -> Update:
        values = {"speaker": agent.name, "replies": shown(_transcript(state, replaced=not spec.faithful))}
        if state["round"] < spec.rounds:
            prompt = cast.prompts.render("discuss", state, **values)
            return {"turns": [await take_turn(agent, prompt, state, config, role=_REFEREE, answers=False)]}
        scoring = _scoring(spec, state["question"])
        turn = await take_turn(agent, cast.prompts.render("verdict", state, scores=scoring, **values), state, config)
        if scoring and (scores := _scores(turn["text"], state["question"])):
            leaders = _leaders(scores)
            turn = {**turn, "data": {"scores": scores}, "answer": leaders[0] if len(leaders) == 1 else turn["answer"]}
        return {"turns": [turn]}

    return Node(node, agent.name)


def _summarisers(cast: Cast, agents: list[Agent]) -> dict[str, Node[DebateState, Update]]:
    def prompt(state: DebateState) -> str:
        closed = [turn for turn in said(state, role=_REFEREE) if turn["round"] == state["round"] - 1]
        return cast.prompts.render("summary", state, replies=shown(closed))

    if cast.spec.interaction.format != "summarised":
        return {}
    if not cast.spec.faithful:
        return {SUMMARISER: summariser(cast.role(SUMMARISER), prompt)}
    own = partial(speak, prompt=prompt, role=SUMMARISER, closing=True, step=1, answers=False)
    return {f"{agent.name}_summary": own(agent) for agent in agents}


def _counted(spec: Spec) -> Spec:
    """The spec by which verdicts that are no scores are resolved."""
    return spec.changed({"resolution": "vote"}) if spec.resolution == "average" else spec


def chateval(spec: Spec, team: Team) -> DebateGraph:
    cast = Cast(spec, team)
    agents = cast.debaters(personas=_PERSONAS if spec.participants.personas == "fixed" else ())
    names, summarisers = [agent.name for agent in agents], _summarisers(cast, agents)
    one_by_one = spec.interaction.protocol == "sequential"
    first = names[:1] if one_by_one else names

    def next_round(state: DebateState) -> list[str]:
        if state["round"] <= spec.rounds:
            return list(summarisers) or first
        scored = _means(state) or _scoring(spec, state["question"]) in ("options", "texts")
        return ["average" if scored else ending.route(state)]

    graph = new_debate()
    for agent, following in zip(agents, [*names[1:], "close_round"], strict=True):
        graph.add_node(agent.name, _referee(cast, agent))
        graph.add_edge(agent.name, following if one_by_one else "close_round")
    graph.add_node("close_round", close_round)
    for name, node in summarisers.items():
        graph.add_node(name, node)
    for source in ("open", *summarisers):
        for name in first:
            graph.add_edge(source, name)
    ending = add_ending(graph, Cast(_counted(spec), team))
    averaging = ["average"] if spec.resolution == "average" else []
    if averaging:
        graph.add_node("average", Rule(_average))
        graph.add_edge("average", END)
    graph.add_conditional_edges(
        "close_round", Rule[Any](next_round), [*(summarisers or first), *averaging, *ending.nodes]
    )
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    summaries = (spec.agents if spec.faithful else 1) if spec.interaction.format == "summarised" else 0
    count = spec.agents * spec.rounds + summaries * (spec.rounds - 1)
    fewest, most = (0, 0) if _scoring(spec, question) in ("options", "texts") else ending_calls(spec, question)
    return count + fewest, count + most


FLOW = Flow(
    SPEC,
    chateval,
    calls,
    prompts=PROMPTS,
    options=Options,
    roles=(SUMMARISER,),
    honours={
        "agents": ANY,
        "rounds": ANY,
        "personas": ("none", "fixed"),
        "protocol": ("sequential", "simultaneous"),
        "format": ("verbatim", "summarised"),
        "resolution": ("average", "vote", "judge", "synthesis"),
    },
)
