"""What several of the methods with a flow of their own need."""

from collections.abc import Callable
from random import Random

from langgraph.graph import END

from debategraph.graphs.spec import Spec
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.rounds import DebateGraph, converged
from debategraph.state import DebateState, Question, Turn, Verdict

PERSONAS = ("none", "fixed")
"""The values of `personas` that need no call."""


def seeded(question: Question, *purpose: object) -> Random:
    """Randomness that a resume, a replay and a fork all repeat."""
    seed = repr([question["text"], question.get("choices"), question.get("images"), *purpose])
    return Random(seed.encode(errors="replace"))


def closing_rounds(spec: Spec, last_round: int) -> Rule[Update]:
    """A `close_round` that notes `stopped` when `stop=converged` ends the debate before its last round."""

    def close(state: DebateState) -> Update:
        agreed = spec.stop == "converged" and state["round"] < last_round and converged(state)
        return {"round": state["round"] + 1, "notes": {"stopped": "converged"} if agreed else {}}

    return Rule(close)


def gave_no_json(turn: Turn) -> bool:
    return not {"no_json", "failed"}.isdisjoint(turn.get("flags", ()))


def add_report(
    graph: DebateGraph,
    fell_back: Callable[[DebateState], bool],
    details: Callable[[DebateState, Verdict], dict[str, object]] = lambda state, verdict: {},
) -> str:
    """Adds a last node, which flags a fall-back that happened before the ending and adds details. Returns its name."""

    def report(state: DebateState) -> Update:
        verdict = state["verdict"]
        assert verdict is not None
        flags = list(dict.fromkeys([*verdict["flags"], *(["fallback"] if fell_back(state) else [])]))
        return {"verdict": {**verdict, "flags": flags, "details": {**verdict["details"], **details(state, verdict)}}}

    graph.add_node("report", Rule(report))
    graph.add_edge("report", END)
    return "report"
