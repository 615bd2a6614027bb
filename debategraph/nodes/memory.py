"""Long-term memory: what a team answered to earlier questions, kept in a LangGraph store. It holds no gold answer."""

import re
import threading
from hashlib import blake2b
from typing import Any

import orjson
from langchain_core.runnables import RunnableConfig
from langgraph.store.base import BaseStore

from debategraph.errors import TopologyError
from debategraph.nodes.node import Update
from debategraph.state import DebateState, Question

SCOPE_KEY = "debate_scope"
"""Under this key of a config's `configurable`, a name. Debates share memories only within one."""

MEMORIES = "_memories"
"""The note that holds what was recalled."""

MOST_KEPT = 200
MOST_RECALLED = 3
_MOST_CHARACTERS = 400
_KEY = "recent"

_writing = threading.Lock()


def recall(state: DebateState, config: RunnableConfig, *, store: BaseStore | None) -> Update:
    """Notes the earlier questions that have the most words in common with this one, and the later among equals."""
    words = _words(state["question"]["text"])

    def likeness(memory: dict[str, Any]) -> float:
        theirs = _words(memory["question"])
        return len(words & theirs) / (len(words | theirs) or 1)

    others = _others(_needed(store), config, state["question"])
    nearest = reversed(sorted(others, key=likeness)[-MOST_RECALLED:])
    return {"notes": {MEMORIES: [{"question": one["question"], "answer": one["answer"]} for one in nearest]}}


def memorise(state: DebateState, config: RunnableConfig, *, store: BaseStore | None) -> Update:
    """Keeps the verdict. Doing so twice, as a resume may, keeps it once."""
    question, verdict = state["question"], state["verdict"]
    if verdict and (answer := verdict["answer"] or verdict["text"]):
        text = question["text"][:_MOST_CHARACTERS]
        memory = {"id": _identity(question), "question": text, "answer": answer[:_MOST_CHARACTERS]}
        store = _needed(store)
        with _writing:
            kept = [*_others(store, config, question), memory][-MOST_KEPT:]
            store.put(_namespace(config), _KEY, {"memories": kept}, index=False)
    return {}


def _others(store: BaseStore, config: RunnableConfig, question: Question) -> list[dict[str, Any]]:
    item, identity = store.get(_namespace(config), _KEY), _identity(question)
    return [memory for memory in item.value["memories"] if memory["id"] != identity] if item else []


def _needed(store: BaseStore | None) -> BaseStore:
    if store is None:
        raise TopologyError(
            "memory=long_term needs a store. Compile the graph with one, such as store=InMemoryStore()."
        )
    return store


def _namespace(config: RunnableConfig) -> tuple[str, ...]:
    # A namespace may hold no full stop, and a model's name often does.
    scope = str(config.get("configurable", {}).get(SCOPE_KEY) or "default")
    return "debategraph", scope.replace("%", "%25").replace(".", "%2E")


def _identity(question: Question) -> str:
    parts = [question["text"], question.get("choices"), question.get("images"), question.get("context")]
    return blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=8).hexdigest()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
