"""The parts that turn the debaters' last replies into a verdict.

Each returns the `Route` into it. `after` names the node that it follows, and `then` the node that follows it.
"""

from collections.abc import Callable, Collection
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any, get_args

from langchain_core.runnables import Runnable
from langgraph.graph import END

from debategraph.graphs.cast import Cast
from debategraph.graphs.prompts import shown
from debategraph.graphs.routes import Route
from debategraph.graphs.spec import Resolution, Spec
from debategraph.nodes.aggregator import average, unanimity, votable
from debategraph.nodes.judge import Among, More, judge
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, latest, standing
from debategraph.nodes.selector import choosing, selector
from debategraph.nodes.turn import Prompt
from debategraph.nodes.verdict import Camps, adopt, leaders, vote
from debategraph.state import DebateState, Question, Turn, weight_of

Ending = Route[str]

VOTES = ("vote", "weighted_vote")
COUNTED = (*VOTES, "unanimity", "average")
"""The resolutions that compare short answers, and so cost no call."""

_UNSTATED_CONFIDENCE = 0.5


def add_ending(
    graph: DebateGraph,
    cast: Cast,
    *,
    resolution: Resolution | None = None,
    prompt: Prompt | None = None,
    among: Among = standing,
    weight: Callable[[Turn], float] | None = None,
    more: More = lambda state: {},
    after: str | None = None,
    then: str = END,
) -> Ending:
    """Adds the nodes of the method's `resolution`. Where answers cannot be counted, a synthesis takes a count's place.

    `among` gives the turns to decide on, `weight` their weights in a weighted vote, and `more` any further arguments
    of `conclude`, such as `stopped` and `details`. `prompt` replaces that of a judge, selector or synthesis.
    """
    spec, chosen = cast.spec, resolution or cast.spec.resolution
    if resolution is None:
        cast.supports(resolution=[one for one in get_args(Resolution) if one != "union"])
    alone, tie_break = spec.agents == 1, spec.agreement.tie_break if chosen in VOTES else "first"
    cast.supports(**({"tie_break": None} if chosen in VOTES else {}), **({} if prompt else {"judge_order": None}))

    def asking(name: str) -> Prompt:
        return prompt or _of_replies(cast, name, among)

    def weigh(turn: Turn) -> float:
        if chosen != "weighted_vote":
            return weight_of(turn)
        return weight(turn) if weight else _confidence(turn) * weight_of(turn)

    def count(state: DebateState, **extra: Any) -> Update:
        turns, rest = among(state), {**more(state), **extra}
        if chosen not in VOTES:
            return (unanimity if chosen == "unanimity" else average)(state, turns, **rest)
        by = "single" if alone and chosen == "vote" else chosen
        return vote(state, among=turns, weight=weigh, tie_break=partial(_break_tie, cast, state), by=by, **rest)

    def tied(state: DebateState) -> list[Turn]:
        sides = leaders(state["question"], among(state), weigh)
        return sorted(chain(*sides), key=lambda turn: turn["seat"]) if len(sides) > 1 else []

    def casting_vote(state: DebateState, picked: list[int]) -> Update:
        if not picked:
            return count(state, flags=["fallback"])
        winner = cast.for_judge(state, tied(state))[picked[0]]
        return adopt(state, winner, by="judge", flags=["tie"], among=among(state), **more(state))

    def route(state: DebateState) -> str:
        if "aggregator" in names and not votable(state["question"], among(state)):
            return "aggregator"
        return "judge" if tie_break == "judge" and tied(state) else names[0]

    nodes: dict[str, Runnable[DebateState, Update]] = {}
    if chosen in COUNTED:
        nodes["answer" if alone else chosen] = Rule(count)
    if tie_break == "judge":
        ask, keys = _of_replies(cast, "selection", tied), ["reason", "best"]
        nodes["judge"] = choosing(cast.role("judge"), ask, "judge", keys, _numbered(cast, tied), casting_vote)
    if chosen == "judge":
        fall_back = bool(prompt) or not spec.faithful
        nodes["judge"] = judge(cast.role("judge"), asking("judge"), fall_back=fall_back, among=among, more=more)
    elif chosen == "selection":
        numbered = None if prompt else _numbered(cast, among)
        nodes["selector"] = selector(
            cast.role("selector"), asking("selection"), among=among, numbered=numbered, more=more
        )
    elif chosen == "synthesis" or not alone:
        nodes["aggregator"] = synthesis(cast, prompt, among=among, more=more, final=then == END)
    for name, node in nodes.items():
        graph.add_node(name, node).add_edge(name, then)
    ending = Route(names := list(nodes), route, lambda question: ending_calls(spec, question, resolution=chosen))
    cast.add_part(names, ending.calls)
    ending.follow(graph, *filter(None, [after]))
    return ending


def add_vote(graph: DebateGraph, cast: Cast, *, voters: Collection[str] | None = None, **rest: Any) -> Ending:
    """Ends with a plurality vote of the speakers that `voters` names, or else of the debaters."""
    if voters is not None:
        rest["among"] = lambda state: [turn for name, turn in latest(state, role=None).items() if name in voters]
    return add_ending(graph, cast, resolution="vote", **rest)


def add_judge(graph: DebateGraph, cast: Cast, prompt: Prompt | None = None, **rest: Any) -> Ending:
    """Ends with the reply of the role `judge`, who reads the debaters' last replies unless `prompt` is given."""
    return add_ending(graph, cast, resolution="judge", prompt=prompt, **rest)


def synthesis(
    cast: Cast,
    prompt: Prompt | None = None,
    *,
    among: Among = standing,
    more: More = lambda state: {},
    final: bool = False,
) -> Node[DebateState, Update]:
    prompt = prompt or _of_replies(cast, "synthesis", among)
    return judge(
        cast.role("aggregator"), prompt, role="aggregator", by="synthesis", among=among, more=more, final=final
    )


def _numbered(cast: Cast, among: Among) -> Among:
    return lambda state: cast.for_judge(state, among(state))


def _of_replies(cast: Cast, name: str, among: Among) -> Prompt:
    return lambda state: cast.render(name, state, replies=shown(cast.for_judge(state, among(state))))


def _confidence(turn: Turn) -> float:
    return turn.get("confidence", _UNSTATED_CONFIDENCE)


def _break_tie(cast: Cast, state: DebateState, tied: Camps) -> list[Turn] | None:
    match cast.spec.agreement.tie_break:
        case "random":
            return cast.random(state, "tie").choice(tied)
        case "confidence":
            return max(tied, key=lambda camp: round(fmean(map(_confidence, camp)), 9))
        case "abstain":
            return None
    return tied[0]


def ending_calls(
    spec: Spec, question: Question, *, voters: int | None = None, resolution: str | None = None
) -> tuple[int, int]:
    """`voters` is how many turns are decided on, if not one for each agent."""
    if (resolution or spec.resolution) not in COUNTED:
        return 1, 1
    if (spec.agents if voters is None else voters) == 1:
        return 0, 0
    may_tie = (resolution or spec.resolution) in VOTES and spec.agreement.tie_break == "judge"
    if "schema" in question:
        return 0, int(may_tie)
    return int(question.get("kind") == "open"), int(may_tie or question.get("kind") in (None, "open"))
