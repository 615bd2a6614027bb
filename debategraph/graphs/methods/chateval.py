"""Chan et al.: referees with different personas discuss, then each gives a verdict or scores that are averaged."""

import re
from functools import partial
from statistics import fmean

from langgraph.graph import END

import debategraph as dg
from debategraph.answers import without_thinking
from debategraph.answers.typed.verdict_schema import schema_of
from debategraph.graphs.endings import ending_calls
from debategraph.graphs.methods._scale import USUAL_SCALE, Scale, stated_scale
from debategraph.graphs.prompts import Prompts
from debategraph.graphs.rounds import Speakers
from debategraph.nodes.aggregator import average
from debategraph.nodes.provenance import unwatched
from debategraph.nodes.rounds import voters
from debategraph.nodes.summariser import SUMMARISER, summariser
from debategraph.state import DEBATER, Question, Turn, option_letters, weight_of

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
    r"\bscore(?: (?:of|for))?(?: the)?(?: (?:text|option|answer|assistant|response))? ?"
    r"\(?([A-Z]|(?-i:[A-Z]{2,3})|\d{1,2})?\)?"
    r"[* ]{0,3}[:=][* ]{0,4}(\d{1,3}(?:\.\d+)?)(?!\d)",
    re.IGNORECASE,
)
_ONE_TEXT = "text"


def _scoring(spec: dg.Spec, question: Question) -> str | None:
    """What the referees score: the `options`, the `texts` in the question, those if it turns out to be a rating."""
    if spec.resolution != "average" or "schema" in question or "tools" in question:
        return None
    if question.get("choices"):
        return "options"
    return "texts" if spec.options["rating"] else None if "kind" in question else "optional"


def _scale(cast: dg.Cast, question: Question) -> Scale:
    """The one that the user's own prompt, question or personas state. Options are scored on ours in any question."""
    own = [cast.spec.prompts["verdict"]] if "1 to 10" not in cast.spec.prompts["verdict"] else []
    asked = [] if question.get("choices") else [question["text"], *question.get("context", {}).values()]
    personas = [seat.persona or "" for seat in cast.spec.all_seats()]
    return next(filter(None, map(stated_scale, [*own, *personas, *asked])), USUAL_SCALE)


def _scores(text: str, question: Question, scale: Scale) -> dict[str, float]:
    letters, (low, high) = option_letters(len(question.get("choices", ()))), scale
    found = {label.upper() or _ONE_TEXT: float(score) for label, score in _SCORE.findall(without_thinking(text))}
    if len(found) > 1:
        found.pop(_ONE_TEXT, None)
    known = {label: score for label, score in found.items() if not letters or label in letters}
    return {label: score for label, score in known.items() if low <= score <= high}


def _leaders(scores: dict[str, float]) -> list[str]:
    """The answers that scores amount to: a lone text's score, or else the best texts."""
    if list(scores) == [_ONE_TEXT]:
        return [f"{scores[_ONE_TEXT]:g}"]
    return sorted(label for label, score in scores.items() if score == max(scores.values()))


def _means(state: dg.DebateState) -> dict[str, float]:
    given: dict[str, list[tuple[float, float]]] = {}
    for turn in voters(dg.said(state)):
        for label, score in turn.get("data", {}).get("scores", {}).items():
            given.setdefault(label, []).append((score, weight_of(turn)))
    if len(given) > 1:
        given.pop(_ONE_TEXT, None)
    return {label: round(fmean(*zip(*scores, strict=True)), 4) for label, scores in sorted(given.items())}


def _average(state: dg.DebateState) -> dg.Update:
    if "schema" in state["question"]:
        return average(state, dg.standing(state))
    if not (means := _means(state)):
        return dg.vote(state, flags=["fallback"])
    votes = [turn["answer"] for turn in voters(dg.said(state))]
    leaders = _leaders(means)
    answer = max(leaders, key=votes.count)
    text = "".join(f"Mean score of {label}: {mean:g}\n" for label, mean in means.items()) + f"Final: {answer}"
    flags = ["tie"] if len(leaders) > 1 else []
    return dg.conclude(state, answer=answer, text=text, by="average", flags=flags, details={"scores": means})


def _transcript(state: dg.DebateState, *, replaced: bool) -> list[Turn]:
    """All that was said. If summaries replace their rounds, a round whose summary failed stays as it was."""
    turns = [turn for turn in unwatched(dg.said(state, role=None)) if turn["role"] in (_REFEREE, DEBATER, SUMMARISER)]
    summed_up = {turn["round"] for turn in turns if replaced and turn["role"] == SUMMARISER and turn["text"]}
    return [turn for turn in turns if turn["role"] == SUMMARISER or turn["round"] not in summed_up]


def _calls(spec: dg.Spec, question: Question) -> tuple[int, int]:
    summaries = (spec.agents if spec.faithful else 1) if spec.interaction.format == "summarised" else 0
    count = spec.agents * spec.rounds + summaries * (spec.rounds - 1)
    fewest, most = (0, 0) if _scoring(spec, question) in ("options", "texts") else ending_calls(spec, question)
    return count + fewest, count + most


@dg.method(
    agents=2,
    rounds=2,
    personas="fixed",
    protocol="sequential",
    resolution="average",
    prompts=PROMPTS,
    calls=_calls,
    supported_keys={
        **dict.fromkeys(("agents", "rounds", "peer_names", "judge_order")),
        "tie_break": ("first", "random", "judge", "abstain"),
        "personas": ("none", "fixed"),
        "protocol": ("sequential", "simultaneous"),
        "format": ("verbatim", "summarised"),
        "resolution": ("average", "vote", "judge", "synthesis"),
    },
)
def chateval(cast: dg.Cast, *, rating: bool = False) -> dg.DebateGraph:
    """Referees with different personas discuss, then vote or give scores that are averaged.

    `rating` asks for scores whatever the kind of answer, as for a data set whose golds are ratings.
    """
    spec, graph = cast.spec, dg.new_debate()
    agents = cast.debaters(personas=_PERSONAS if spec.participants.personas == "fixed" else ())

    def ask(name: str, me: dg.Agent, state: dg.DebateState) -> str:
        replies = cast.shown_to(me.name, _transcript(state, replaced=not spec.faithful))
        scores = _scoring(spec, state["question"])
        template = cast.spec.prompts[name].replace("<1 to 10>", "<{} to {}>".format(*_scale(cast, state["question"])))
        prompts = Prompts({**cast.spec.prompts, name: template})
        return prompts.render(name, state, speaker=me.name, replies=replies, scores=scores)

    def scored(turn: Turn, state: dg.DebateState) -> Turn:
        question = state["question"]
        if not (_scoring(spec, question) and (scores := _scores(turn["text"], question, _scale(cast, question)))):
            return turn
        leaders = _leaders(scores)
        return {**turn, "data": {"scores": scores}, "answer": leaders[0] if len(leaders) == 1 else turn["answer"]}

    def referee(me: dg.Agent) -> dg.Node[dg.DebateState, dg.Update]:
        discuss = dg.speak(me, partial(ask, "discuss", me), role=_REFEREE, answers=False)
        rule = dg.speak(me, partial(ask, "verdict", me), amend=scored)
        return dg.Node(lambda s, config: (discuss if s["round"] < spec.rounds else rule).ainvoke(s, config), speaker=me)

    def sum_up(state: dg.DebateState) -> str:
        closed = [turn for turn in dg.said(state, role=_REFEREE) if turn["round"] == state["round"] - 1]
        return cast.render("summary", state, replies=cast.shown_to(SUMMARISER, closed))

    def summarise(speakers: Speakers) -> Speakers:
        own = partial(dg.speak, prompt=sum_up, role=SUMMARISER, closing=True, step=1, answers=False)
        nodes = {f"{me.name}_summary": own(me) for me in agents if spec.faithful}
        for name, node in (nodes := nodes or {SUMMARISER: summariser(cast.role(SUMMARISER), sum_up)}).items():
            speakers.follow(graph.add_node(name, node), name)
        return dg.Route(list(nodes), lambda state: list(nodes))

    def average_or_vote(state: dg.DebateState) -> str:
        if (schema := schema_of(state["question"])) and any(field.kind == "number" for field in schema.voted):
            return "average"
        has_scores = _means(state) or _scoring(spec, state["question"]) in ("options", "texts")
        return "average" if has_scores else counted.route(state)

    ending = counted = dg.add_ending(graph, cast, resolution="vote" if spec.resolution == "average" else None)
    if spec.resolution == "average":
        graph.add_node("average", dg.Rule(_average)).add_edge("average", END)
        ending = dg.Route(["average", *counted.nodes], average_or_vote)
    between = summarise if spec.interaction.format == "summarised" else None
    dg.add_rounds(graph, cast, agents=agents, node=referee, between=between, ending=ending)
    return graph
