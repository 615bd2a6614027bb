"""Speakers who choose among the debaters' replies by number, and write no answer of their own."""

import re
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig

from debategraph.answers import group
from debategraph.nodes.agent import Agent
from debategraph.nodes.json_reply import JsonReply
from debategraph.nodes.judge import Among, More
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import KEPT, standing
from debategraph.nodes.turn import Prompt, speak
from debategraph.nodes.verdict import adopt, vote
from debategraph.state import DebateState, Turn, weight_of


def picks(value: Any, count: int) -> list[int]:
    """The indices meant by a value such as 2, "Solution 2" or [3, 1], each once and only if it is on offer."""
    numbers = [float(number) for number in re.findall(r"-?\d{1,9}(?:\.\d+)?", str(value))]
    return list(dict.fromkeys(int(number) - 1 for number in numbers if number.is_integer() and 1 <= number <= count))


def choosing(
    agent: Agent,
    prompt: Prompt,
    role: str,
    keys: list[str],
    among: Among,
    then: Callable[[DebateState, list[int]], Update],
) -> Node[DebateState, Update]:
    """`then` gets the indices of the replies that the agent names as `best`, out of those that `among` gives."""

    async def node(state: DebateState, config: RunnableConfig) -> Update:
        count = len(await Rule(among).ainvoke(state))
        expects = JsonReply(keys, lambda data: bool(picks(data.get("best"), count)))

        def act(heard: DebateState, turn: Turn) -> Update:
            return then(heard, picks(turn.get("data", {}).get("best"), count))

        turn = speak(agent, prompt, then=act, role=role, closing=True, expects=expects, compares=True)
        return await turn.ainvoke(state, config)

    return Node(node, speaker=agent)


def selector(
    agent: Agent,
    prompt: Prompt,
    *,
    among: Among = standing,
    numbered: Among | None = None,
    more: More = lambda state: {},
) -> Node[DebateState, Update]:
    """Ends with the reply whose number is the agent's `best`. Without one the debaters vote, flagged `fallback`.

    `numbered` gives the turns in the order in which the prompt shows them, if that is not the order of `among`.
    """
    shown = numbered or among

    def decide(state: DebateState, chosen: list[int]) -> Update:
        if chosen:
            return adopt(state, shown(state)[chosen[0]], by="selection", among=among(state), **more(state))
        return vote(state, among=among(state), flags=["fallback"], **more(state))

    return choosing(agent, prompt, "selector", ["reason", "best"], shown, decide)


def ranker(agent: Agent, prompt: Prompt, *, keep: int, among: Among = standing) -> Node[DebateState, Update]:
    """Notes the `keep` debaters that the agent ranks `best`. Places that it leaves go to the commonest answers.

    The last place goes to a debater with a vote if no other does.
    """

    def prune(state: DebateState, ranked: list[int]) -> Update:
        turns = among(state)
        groups = sorted(group([one["answer"] for one in turns], state["question"]), key=len, reverse=True)
        order = dict.fromkeys([*ranked, *(index for members in groups for index in members), *range(len(turns))])
        kept, voting = list(order)[:keep], [index for index in order if weight_of(turns[index])]
        if voting and voting[0] not in kept:
            kept[-1] = voting[0]
        return {"notes": {KEPT: [turns[index]["speaker"] for index in sorted(kept)]}}

    return choosing(agent, prompt, "ranker", ["best"], among, prune)
