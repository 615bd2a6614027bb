"""Prompts as sandboxed Jinja templates. A question or a reply is only ever a value, never part of a template."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from debategraph import templates
from debategraph.errors import TopologyError, suggest
from debategraph.graphs.wording import SHARED
from debategraph.nodes.provenance import prompt_random, unwatched, watched
from debategraph.nodes.turn import NO_REPLY
from debategraph.state import DebateState, Turn, kind_of, question_text

_COMMON = frozenset({"question", "final", "kind", "round"})
_OF_A_TURN = frozenset({"speaker", "round", "text", "answer", "confidence"})
_OF_A_LOOP = frozenset({"index", "index0", "first", "last", "length"})


class Prompts:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts

    def render(self, name: str, state: DebateState, /, **values: Any) -> str:
        question = state["question"]
        kind = kind_of(question)
        no_prose = "schema" in question or question.get("tools", {}).get("required")  # the turn adds what it needs
        common = {
            "question": question_text(question),
            "final": "" if no_prose else _phrase("final", self._texts["final"], kind, None),
            "kind": kind,
            "round": state["round"],
            "memories": (),
        }
        return _render(name, self._texts[name], {**common, **values})

    def strategy(self, name: str, state: DebateState) -> str:
        """The sentence that asks for a way of reasoning."""
        return _phrase("strategy", self._texts["strategy"], state["question"].get("kind"), name)


def shown(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    """Turns as a template sees them."""
    return [
        watched(
            {
                "speaker": turn["speaker"],
                "round": turn["round"],
                "text": turn["text"] or NO_REPLY,
                "answer": turn["answer"],
                "confidence": round(turn["confidence"], 2) if "confidence" in turn else None,
            },
            turn,
        )
        for turn in unwatched(turns)
    ]


def check_prompt(name: str, text: str, default: str) -> None:
    """Refuses a replacement that does not parse, or that uses what the default is not given."""
    try:
        tree = templates.checked(text)
    except templates.TemplateFault as fault:
        raise TopologyError(f"prompts.{name}{fault}") from None
    model = templates.parse(default)
    given = templates.variables(default) | ({"kind"} if name in ("final", "strategy") else _COMMON)
    used = templates.variables(text)
    for word in sorted(used - given):
        raise TopologyError(f"prompts.{name} uses {word!r}, which it is not given. {suggest(word, given)}")
    parts = _parts(model) | _OF_A_TURN | _OF_A_LOOP
    for word in sorted(_parts(tree) - parts):
        raise TopologyError(f"prompts.{name} reads .{word}, which no value has. {suggest(word, parts)}")
    literal = " ".join(node.data for node in tree.find_all(nodes.TemplateData))
    for word in sorted(given.intersection(re.findall(r"(?<![\w}])\{(\w+)\}", literal)) - used):
        raise TopologyError(f"prompts.{name} has {{{word}}}, which would be sent as it is. Write {{{{ {word} }}}}.")
    if name == "opening" and "question" not in used:
        raise TopologyError("prompts.opening never shows the question. Put {{ question }} in it.")
    if not text.strip() and name not in ("final", "strategy"):
        raise TopologyError(f"prompts.{name} is empty. Write a template, or leave the key out to keep the default.")
    try:
        _try_out(name, text, given)
    except TopologyError as error:
        # What a method gives to a prompt of its own is only guessed here, so only a limit counts against one.
        if default == SHARED.get(name) or isinstance(error.__cause__, templates.OverLimit):
            raise


def _try_out(name: str, text: str, given: Iterable[str]) -> None:
    """Fills in a template as a debate might: with peers, and with none, as when their calls have failed."""
    turn = {"speaker": "agent_1", "round": 1, "text": "Final: 1", "answer": "1", "confidence": 0.5}
    words = dict.fromkeys(given, "words")
    for kind, turns in (("number", [turn, turn]), (None, [{**turn, "answer": None, "confidence": None}]), ("open", [])):
        memories = [{"question": "words", "answer": "1"}] * len(turns)
        values = {**words, "kind": kind, "round": 2, "keep": 2, "count": 2, "stated": bool(turns)}
        _render(name, text, {**values, "peers": turns, "replies": turns or [turn], "memories": memories})


def _parts(tree: nodes.Template) -> set[str]:
    keys = (node.arg.value for node in tree.find_all(nodes.Getitem) if isinstance(node.arg, nodes.Const))
    return {node.attr for node in tree.find_all(nodes.Getattr)} | {key for key in keys if isinstance(key, str)}


def _phrase(prompt: str, text: str, kind: str | None, name: str | None) -> str:
    return (_fixed_phrase.__wrapped__ if "random" in text else _fixed_phrase)(prompt, text, kind, name)


@lru_cache(maxsize=512)
def _fixed_phrase(prompt: str, text: str, kind: str | None, name: str | None) -> str:
    return _render(prompt, text, {"kind": kind, "name": name})


def _render(name: str, text: str, values: dict[str, Any]) -> str:
    try:
        return templates.render(text, values, prompt_random)
    except templates.TemplateFault as fault:
        raise TopologyError(f"prompts.{name}{fault}") from fault
