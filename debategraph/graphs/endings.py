"""The nodes that turn the debaters' last replies into a verdict, for any method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import END

from debategraph.graphs.prompts import shown
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast
from debategraph.nodes.aggregator import average, unanimity, votable
from debategraph.nodes.judge import Among, judge, last_replies
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.rounds import DebateGraph
from debategraph.nodes.selector import selector
from debategraph.nodes.verdict import vote
from debategraph.state import DebateState, Question, Turn

COUNTED = ("vote", "weighted_vote", "unanimity", "average")
"""The resolutions that compare short answers, and so cost no call."""

_UNSTATED_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Ending:
    nodes: list[str]
    route: Callable[[DebateState], str]
    """Which of them ends this debate."""


def add_ending(
    graph: DebateGraph,
    cast: Cast,
    *,
    among: Among = last_replies,
    weight: Callable[[Turn], float] | None = None,
    more: Callable[[DebateState], dict[str, Any]] = lambda state: {},
    then: str = END,
) -> Ending:
    """Adds the nodes of the spec's resolution. Where answers cannot be counted, a synthesis takes a count's place.

    `among` gives the turns to decide on, `weight` their weights in a weighted vote, and `more` any further arguments
    of `conclude`, such as `stopped` and `details`.
    """
    spec, resolution = cast.spec, cast.spec.resolution

    def prompt(name: str) -> Callable[[DebateState], str]:
        return lambda state: cast.prompts.render(name, state, replies=shown(among(state)))

    def by_confidence(turn: Turn) -> float:
        trust = spec.seat(turn["seat"]).weight
        return turn.get("confidence", _UNSTATED_CONFIDENCE) * (1.0 if trust is None else trust)

    def count(state: DebateState) -> Update:
        turns, rest = among(state), more(state)
        if resolution == "weighted_vote":
            return vote(state, among=turns, weight=weight or by_confidence, by=resolution, **rest)
        if resolution == "vote":
            return vote(state, among=turns, by="vote" if spec.agents > 1 else "single", **rest)
        return (unanimity if resolution == "unanimity" else average)(state, turns, **rest)

    nodes: dict[str, Runnable[DebateState, Update]] = {}
    if resolution in COUNTED:
        nodes[resolution if spec.agents > 1 else "answer"] = Rule(count)
    if resolution == "judge":
        nodes["judge"] = judge(cast.role("judge"), prompt("judge"), fall_back=not spec.faithful, among=among, more=more)
    elif resolution == "selection":
        nodes["selector"] = selector(cast.role("selector"), prompt("selection"), among=among, more=more)
    elif resolution == "synthesis" or spec.agents > 1:
        writer = cast.role("aggregator")
        nodes["aggregator"] = judge(
            writer, prompt("synthesis"), role="aggregator", by="synthesis", among=among, more=more
        )
    for name, node in nodes.items():
        graph.add_node(name, node)
        graph.add_edge(name, then)
    names = list(nodes)

    def route(state: DebateState) -> str:
        return names[0] if len(names) == 1 or votable(state["question"], among(state)) else names[1]

    return Ending(names, route)


def ending_calls(spec: Spec, question: Question, *, voters: int | None = None) -> tuple[int, int]:
    """`voters` is how many turns are decided on, if not one for each agent."""
    if spec.resolution not in COUNTED:
        return 1, 1
    if (spec.agents if voters is None else voters) == 1:
        return 0, 0
    return int(question.get("kind") == "open"), int(question.get("kind") in (None, "open"))
