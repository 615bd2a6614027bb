"""Opening a debate, closing its rounds, and reading what was said."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.types import Overwrite

from debategraph.answers import group
from debategraph.answers.typed.verdict_schema import VerdictSchema
from debategraph.errors import InputError
from debategraph.nodes.node import Rule, Update
from debategraph.nodes.provenance import unwatched
from debategraph.nodes.typed_reply import SCHEMA_KEY
from debategraph.state import DEBATER, DebateInput, DebateOutput, DebateState, Question, Turn, weight_of

DebateGraph: TypeAlias = StateGraph[DebateState, None, DebateInput, DebateOutput]

KEPT = "kept"
"""The note that lists the debaters who go on after pruning."""


class Opening(Rule[Update]):
    """The node `open`. It gives the question the config's schema, or else `schema`."""

    def __init__(self, schema: VerdictSchema | None = None) -> None:
        self.name, self._schema = "_open", schema

    def invoke(self, input: DebateState, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        given: object = input["question"]
        question: Any = {"text": given} if isinstance(given, str) else given
        if not isinstance(question, dict) or not str(question.get("text", "")).strip():
            raise InputError('The question is empty. Pass {"question": {"text": "..."}}.')
        if schema := (config or {}).get("configurable", {}).get(SCHEMA_KEY) or self._schema:
            question = schema.applied(cast(Question, question))
        return {"question": question, "round": 1, "turns": Overwrite([]), "notes": Overwrite({}), "verdict": None}

    async def ainvoke(self, input: DebateState, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return self.invoke(input, config)


def new_debate() -> DebateGraph:
    """A graph whose first node, `open`, clears the thread's previous debate. Add edges from there."""
    graph: DebateGraph = StateGraph(DebateState, input_schema=DebateInput, output_schema=DebateOutput)
    graph.add_node("open", Opening())
    graph.add_edge(START, "open")
    return graph


close_round: Rule[Update] = Rule(lambda state: {"round": state["round"] + 1}, compares=False)
"""The node at which a round's speakers meet. Give each its own edge to it."""


def rounds_done(state: DebateState) -> int:
    return state["round"] - 1


def said(state: DebateState, *, role: str | None = DEBATER, before: int | None = None) -> list[Turn]:
    """The turns of a role (None for all) in speaking order, or only those before a round. Failures are left out."""
    return [
        turn
        for turn in state["turns"]
        if role in (None, turn["role"])
        and (before is None or turn["round"] < before)
        and "failed" not in turn.get("flags", ())
    ]


def latest(state: DebateState, *, role: str | None = DEBATER, before: int | None = None) -> dict[str, Turn]:
    """Each speaker's last turn among those `said`, in seat order."""
    last = {turn["speaker"]: turn for turn in said(state, role=role, before=before)}
    return dict(sorted(last.items(), key=lambda entry: entry[1]["seat"]))


def standing(state: DebateState, before: int | None = None) -> list[Turn]:
    """The last turns of the debaters who have not been pruned."""
    kept = state["notes"].get(KEPT)
    return [turn for name, turn in latest(state, before=before).items() if kept is None or name in kept]


def voters(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if weight_of(turn)]


def camps(question: Question, turns: Sequence[Turn]) -> list[list[Turn]]:
    """The turns by answer, in the order in which each answer first comes. Those with no answer are in none."""
    answers = [turn["answer"] for turn in unwatched(turns)]
    return [[turns[index] for index in members] for members in group(answers, question)]


def tallies(question: Question, turns: Sequence[Turn]) -> list[float]:
    """The votes for each answer, the most first."""
    return sorted((sum(map(weight_of, camp)) for camp in camps(question, voters(turns))), reverse=True)


def unanimous(question: Question, turns: Sequence[Turn]) -> bool:
    """A reply with no readable answer is never agreement."""
    return [len(camp) for camp in camps(question, voters(turns))] == [len(voters(turns))]


def converged(state: DebateState) -> bool:
    """Whether all debaters who vote ended on the same answer."""
    return unanimous(state["question"], standing(state))
