"""Agents add entries to a grow-only set. Nothing is retracted, so no agent ever waits for another."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

import debategraph as dg
from debategraph.answers import without_thinking
from debategraph.answers.extraction.json_labels import as_answer
from debategraph.answers.typed.likeness import plain_text
from debategraph.errors import TopologyError
from debategraph.graphs.endings import synthesis
from debategraph.state import Question, Turn, merge_turns

_ENTRIES = "{% for entry in entries %}- {{ entry }}\n{% endfor %}\n"
PROMPTS = {
    "collect": "{{ question }}\n\n{% if entries %}You have listed:\n" + _ENTRIES + "Add what is missing, and repeat "
    "nothing.{% else %}List the items or facts that answer this.{% endif %} Put each on a line that starts with `- `. "
    "{% if kind is none %}Only if it has one short answer and not a list, end with a last line `Final: <answer>`."
    '{% elif kind != "open" %}{{ final }}{% endif %}',
    "merge": "{{ question }}\n\nThese entries were gathered:\n" + _ENTRIES + "Write the answer from them. {{ final }}",
}

_MORE = "You have answered:\n{}\n\nAnswer again, and put in its lists what they still lack."
_BULLET = re.compile(r"^\s*(?:[-*•–]|\d{1,3}[.)])\s+")
_ATTRIBUTE = re.compile(r"[*_]{0,2}\w+(?: \w+)?[*_]{0,2}:")
_LABEL = re.compile(r"(?:finding|issue|item|problem|bug|point)(?: #?\d+)?:?|\w+ #?\d+:")
_FINAL = re.compile(r"^(?:[^\S\n]|[*#])*final(?: answer)?\**:", re.IGNORECASE | re.MULTILINE)


class Entry(TypedDict):
    text: str
    authors: list[str]


class _Branch(TypedDict):
    """All that a branch hands back, so that branches which end in any order merge to the same state."""

    turns: Annotated[list[Turn], merge_turns]


def _listed(text: str) -> list[str]:
    """A reply's outermost bullets, each with the lines under it. Without any, each line that is no heading."""
    lines = [line for line in without_thinking(text).splitlines() if line.strip() and not _FINAL.match(line)]
    if not any(map(_BULLET.match, lines)):
        return [line.strip() for line in lines if not line.rstrip(" *").endswith(":")]
    entries: list[list[str]] = []
    depth, numbered = None, False
    for line in (line.expandtabs(4) for line in lines):
        indent, bullet = len(line) - len(line.lstrip()), _BULLET.match(line)
        has_number = bool(bullet) and line[indent].isdigit()
        # Bullets under a numbered line are often not indented.
        if depth is not None and (indent > depth + 1 or (bullet and numbered and not has_number)):
            entries[-1].append(f"  {line[min(depth + 2, indent) :].rstrip()}")
        elif bullet:
            entries.append([line[bullet.end() :].strip()])
            depth, numbered = indent, has_number
        else:
            depth = None
    return [entry for lines in entries for entry in _ungrouped(lines)]


def _ungrouped(lines: list[str]) -> list[str]:
    """A bullet that only heads a group, as `Fruit:` does, is no entry. One whose bullets are its attributes is."""
    heading, inner = lines[0].rstrip(" *_").endswith(":"), [_BULLET.sub("", line) for line in lines[1:]]
    if heading and inner and _BULLET.match(lines[1]) and not _ATTRIBUTE.match(inner[0]):
        return _listed("\n".join(lines[1:]))
    return ["\n".join(lines)]


def _key(entry: str) -> str:
    """An entry's first line names it, unless that is only a label such as `Finding 1`."""
    first, _, rest = entry.partition("\n")
    return plain_text(rest if rest and _LABEL.fullmatch(plain_text(first)) else first).rstrip(":")


def _union(turns: Iterable[Turn]) -> list[Entry]:
    """Entries that differ only in case, spacing, emphasis or closing punctuation are one, whatever is under them."""
    found: dict[str, Entry] = {}
    for turn in sorted(turns, key=lambda turn: (turn["seat"], turn["round"])):
        for text in [as_answer(turn["parsed"])] if "parsed" in turn else _listed(turn["text"]):
            if key := _key(text):
                authors = found.setdefault(key, {"text": text, "authors": []})["authors"]
                authors += [] if turn["speaker"] in authors else [turn["speaker"]]
    return list(found.values())


def _answers(state: dg.DebateState) -> list[Turn]:
    """Each agent's last reply with a short answer, if it gave one: a call for more entries may leave it out."""
    ranked = sorted(dg.said(state), key=lambda turn: (turn["seat"], turn["answer"] is not None, turn["round"]))
    return list({turn["speaker"]: turn for turn in ranked}.values())


def _unite(state: dg.DebateState) -> dg.Update:
    if "schema" in state["question"] or any("tool_calls" in turn for turn in _answers(state)):
        return dg.vote(state, among=_answers(state), by="union", listing=dg.said(state))
    entries = _union(dg.said(state))
    verdict = dg.vote(state, among=_answers(state), by="union", details={"entries": entries})["verdict"]
    lines = [f"- {entry['text']}" for entry in entries]
    lines += [] if verdict["answer"] is None else [f"Final: {verdict['answer']}"]
    flags = [flag for flag in verdict["flags"] if flag != "no_votes"]
    return {"verdict": {**verdict, "text": "\n".join(lines), "flags": flags}}


def _branch(cast: dg.Cast, me: dg.Agent) -> Runnable[Any, Any]:
    """One agent's rounds. A graph's steps are barriers, and a subgraph takes steps of its own."""

    def prompt(state: dg.DebateState) -> str:
        if "schema" in state["question"]:
            earlier = "\n\n".join(turn["text"] for turn in dg.said(state) if turn["speaker"] == me.name)
            return "\n\n".join([*([_MORE.format(earlier)] if earlier else []), cast.opening(state, me.seat)])
        own = _union(turn for turn in dg.said(state) if turn["speaker"] == me.name)
        return cast.render("collect", state, entries=[entry["text"] for entry in own])

    def amend(turn: Turn, state: dg.DebateState) -> Turn:
        listing = "kind" not in state["question"] and not _FINAL.search(turn["text"]) and len(_listed(turn["text"])) > 1
        return {**turn, "answer": None} if listing and not turn.keys() & {"parsed", "tool_calls"} else turn

    graph: Any = StateGraph(dg.DebateState, output_schema=_Branch)
    graph.add_sequence([("collect", dg.speak(me, prompt, amend=amend)), ("close_round", dg.close_round)])
    dg.Route(["collect", END], lambda s: END if s["round"] > cast.spec.rounds else "collect").follow(
        graph, "close_round"
    )
    branch: Runnable[Any, Any] = graph.add_edge(START, "collect").compile()
    return branch


def _calls(spec: dg.Spec, question: Question) -> tuple[int, int]:
    count = spec.agents * spec.rounds + (spec.resolution == "synthesis")
    return count, count


@dg.method(
    agents=3,
    rounds=2,
    topology="isolated",
    protocol="asynchronous",
    resolution="union",
    prompts=PROMPTS,
    calls=_calls,
    supported_keys={
        **dict.fromkeys(("agents", "rounds", "resolution", "stop", "prune")),
        "personas": ("none", "fixed"),
    },
)
def gather(cast: dg.Cast) -> dg.DebateGraph:
    """Agents list entries in branches that never wait for one another, and the answer is their union."""
    spec, graph = cast.spec, dg.new_debate()
    if spec.resolution not in ("union", "synthesis") or spec.stop != "never" or spec.interaction.prune:
        raise TopologyError(
            "gather cannot discard what some agents say, which needs a barrier at which all have spoken, and it has "
            "none. Use resolution=union or synthesis with no stop or prune, or llm_debate."
        )

    def merge(state: dg.DebateState) -> str:
        return cast.render("merge", state, entries=[entry["text"] for entry in _union(dg.said(state))])

    if spec.resolution == "union":
        graph.add_node(last := "union", dg.Rule(_unite))
    else:
        writer = synthesis(
            cast, merge, among=_answers, more=lambda state: {"details": {"entries": _union(dg.said(state))}}
        )
        graph.add_node(last := "aggregator", writer)
    for me in cast.agents:
        graph.add_node(me.name, _branch(cast, me)).add_edge("open", me.name).add_edge(me.name, last)
    return graph.add_edge(last, END)
