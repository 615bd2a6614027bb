"""Agents add entries to a grow-only set. Nothing is retracted, so no agent ever waits for another."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from debategraph.answers import without_thinking
from debategraph.errors import TopologyError
from debategraph.graphs.flow import ANY, Flow
from debategraph.graphs.methods._common import PERSONAS
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast, Team
from debategraph.nodes.agent import Agent
from debategraph.nodes.judge import judge
from debategraph.nodes.node import Node, Rule, Update
from debategraph.nodes.rounds import DebateGraph, close_round, new_debate, said
from debategraph.nodes.turn import take_turn
from debategraph.nodes.verdict import vote
from debategraph.state import DebateState, Question, Turn, merge_turns

SPEC = Spec.of(
    name="gather",
    builder="gather",
    description="Agents list entries in branches that never wait for one another, and the answer is their union.",
    agents=3,
    rounds=2,
    topology="isolated",
    protocol="asynchronous",
    resolution="union",
)

_ENTRIES = "{% for entry in entries %}- {{ entry }}\n{% endfor %}\n"
PROMPTS = {
    "collect": "{{ question }}\n\n{% if entries %}You have listed:\n" + _ENTRIES + "Add what is missing, and repeat "
    "nothing.{% else %}List the items or facts that answer this.{% endif %} Put each on a line that starts with `- `. "
    "{% if kind is none %}Only if it has one short answer and not a list, end with a last line `Final: <answer>`."
    '{% elif kind != "open" %}{{ final }}{% endif %}',
    "merge": "{{ question }}\n\nThese entries were gathered:\n" + _ENTRIES + "Write the answer from them. {{ final }}",
}

_BULLET = re.compile(r"^\s*(?:[-*•–]|\d{1,3}[.)])\s+")
_FINAL = re.compile(r"^[\s*#]*final(?: answer)?\**:", re.IGNORECASE | re.MULTILINE)


class Entry(TypedDict):
    text: str
    authors: list[str]


class _Branch(TypedDict):
    """All that a branch hands back, so that branches which end in any order merge to the same state."""

    turns: Annotated[list[Turn], merge_turns]


def _listed(text: str) -> list[str]:
    """A reply's bullets. Without any, each line that is no heading is an entry."""
    lines = [line for line in without_thinking(text).splitlines() if line.strip() and not _FINAL.match(line)]
    bullets = [_BULLET.sub("", line) for line in lines if _BULLET.match(line)]
    return [line.strip() for line in bullets or [line for line in lines if not line.rstrip(" *").endswith(":")]]


def _union(turns: Iterable[Turn]) -> list[Entry]:
    """Entries that differ only in case, spacing, emphasis or closing punctuation are one."""
    found: dict[str, Entry] = {}
    for turn in sorted(turns, key=lambda turn: (turn["seat"], turn["round"])):
        for text in _listed(turn["text"]):
            if key := " ".join(unicodedata.normalize("NFKC", text).replace("**", "").casefold().split()).rstrip(
                ".,;。"
            ):
                authors = found.setdefault(key, {"text": text, "authors": []})["authors"]
                authors += [] if turn["speaker"] in authors else [turn["speaker"]]
    return list(found.values())


def _answers(state: DebateState) -> list[Turn]:
    """Each agent's last reply with a short answer, if it gave one: a call for more entries may leave it out."""
    ranked = sorted(said(state), key=lambda turn: (turn["seat"], turn["answer"] is not None, turn["round"]))
    return list({turn["speaker"]: turn for turn in ranked}.values())


def _unite(state: DebateState) -> Update:
    entries = _union(said(state))
    verdict = vote(state, among=_answers(state), by="union", details={"entries": entries})["verdict"]
    lines = [f"- {entry['text']}" for entry in entries]
    lines += [] if verdict["answer"] is None else [f"Final: {verdict['answer']}"]
    flags = [flag for flag in verdict["flags"] if flag != "no_votes"]
    return {"verdict": {**verdict, "text": "\n".join(lines), "flags": flags}}


def _branch(cast: Cast, agent: Agent) -> Runnable[Any, Any]:
    """One agent's rounds. A graph's steps are barriers, and a subgraph takes steps of its own."""

    async def collect(state: DebateState, config: RunnableConfig) -> Update:
        own = _union(turn for turn in said(state) if turn["speaker"] == agent.name)
        prompt = cast.prompts.render("collect", state, entries=[entry["text"] for entry in own])
        turn = await take_turn(agent, prompt, state, config)
        if "kind" not in state["question"] and not _FINAL.search(turn["text"]) and len(_listed(turn["text"])) > 1:
            turn["answer"] = None
        return {"turns": [turn]}

    def next_round(state: DebateState) -> str:
        return END if state["round"] > cast.spec.rounds else "collect"

    graph = StateGraph(DebateState, output_schema=_Branch)
    graph.add_node("collect", Node(collect, agent.name))
    graph.add_node("close_round", close_round)
    graph.add_edge(START, "collect")
    graph.add_edge("collect", "close_round")
    graph.add_conditional_edges("close_round", Rule(next_round), ["collect", END])
    return graph.compile()


def gather(spec: Spec, team: Team) -> DebateGraph:
    cast = Cast(spec, team)
    last = "union" if spec.resolution == "union" else "aggregator"

    def merge(state: DebateState) -> str:
        return cast.prompts.render("merge", state, entries=[entry["text"] for entry in _union(said(state))])

    def more(state: DebateState) -> Update:
        return {"details": {"entries": _union(said(state))}}

    graph = new_debate()
    for agent in cast.debaters():
        graph.add_node(agent.name, _branch(cast, agent))
        graph.add_edge("open", agent.name)
        graph.add_edge(agent.name, last)
    if last == "union":
        graph.add_node(last, Rule(_unite))
    else:
        graph.add_node(last, judge(cast.role(last), merge, role=last, by="synthesis", among=_answers, more=more))
    graph.add_edge(last, END)
    return graph


def calls(spec: Spec, question: Question) -> tuple[int, int]:
    count = spec.agents * spec.rounds + (spec.resolution == "synthesis")
    return count, count


def check(spec: Spec) -> None:
    retracting = {
        "resolution": spec.resolution not in ("union", "synthesis"),
        "stop": spec.stop != "never",
        "prune": spec.interaction.prune is not None,
    }
    for key in (key for key, retracts in retracting.items() if retracts):
        raise TopologyError(
            f"gather cannot take that {key}: it discards what some agents say, which needs a barrier at which all "
            "have spoken, and gather has none. Use resolution=union or synthesis with no stop or prune, or llm_debate."
        )


FLOW = Flow(
    SPEC,
    gather,
    calls,
    prompts=PROMPTS,
    roles=("aggregator",),
    check=check,
    honours={
        **dict.fromkeys(("agents", "rounds", "resolution", "stop", "prune", "prune_after", "keep"), ANY),
        "personas": PERSONAS,
    },
)
