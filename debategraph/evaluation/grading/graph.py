"""The evaluation graph: extract the answer, compare it by rule, and only then ask the judge."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import NotRequired, TypeAlias, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from debategraph.answers import extract, may_block
from debategraph.checkpoints.prompts import Quotes
from debategraph.checkpoints.records import Grade, Outcome, is_correct, unfinished
from debategraph.data.items import Item, check_reply
from debategraph.data.object_golds import right_fields
from debategraph.errors import CallError
from debategraph.evaluation.asking import ask_judge, no_verdict, past_stored
from debategraph.evaluation.grading.judge import VERDICTS, judge_prompt
from debategraph.evaluation.scorers import Scorer
from debategraph.models.model import Model
from debategraph.nodes.node import Node, Update
from debategraph.nodes.turn import quotes_of
from debategraph.state import Verdict
from debategraph.text import LONG_REPLY


class Grading(TypedDict):
    item: Item
    response: str
    cut_off: NotRequired[bool]
    answer: NotRequired[str | None]
    """A debate's own short answer, if it gave one. It is read from the response otherwise."""
    quotes: NotRequired[Quotes]
    compared: NotRequired[str]
    grade: NotRequired[Grade]


GradingGraph: TypeAlias = StateGraph[Grading, None, Grading, Grading]
Grader: TypeAlias = Callable[[Grading], Awaitable[Grading]]


async def _extract(state: Grading, config: RunnableConfig) -> Update:
    """The rules read the whole response, units and all, unless the debate settled on another answer."""
    if "schema" in state["item"].question:  # a reply that is not valid gives no answer, whatever can be read in it
        return {"compared": state.get("answer", state["response"]) or "", "answer": state.get("answer")}
    read = partial(extract, state["response"], state["item"].question, cut_off=state.get("cut_off", False))
    found = await asyncio.to_thread(read) if len(state["response"]) > LONG_REPLY else read()
    if (settled := state.get("answer")) not in (None, found):
        return {"compared": f"Final: {settled}", "cut_off": False}
    return {"compared": state["response"], "answer": found}


async def _compare(state: Grading, config: RunnableConfig) -> Update:
    item = state["item"]
    if item.gold is None:
        return {"grade": Grade(outcome="ungraded", by="none", reason="the item has no gold")}
    rules = partial(check_reply, item, state["compared"], cut_off=state.get("cut_off", False))
    slow = len(state["compared"]) > LONG_REPLY or may_block([state["answer"], item.gold, *item.also], item.question)
    checked = await asyncio.to_thread(rules) if slow else rules()
    if checked.correct is None:
        return {"grade": Grade(outcome="undecided", by="none", reason=checked.reason)}
    outcome: Outcome = "right" if checked.correct else "no_answer" if checked.answer is None else "wrong"
    grade = Grade(outcome=outcome, by="rule", reason=checked.reason)
    return {"grade": {**grade, "fields": fields} if (fields := right_fields(item, checked.answer)) else grade}


async def _judge(template: str | None, judge: Model, state: Grading, config: RunnableConfig) -> Grade:
    prompt = judge_prompt(template, state["item"], state["response"])
    (judged,) = await ask_judge(judge, [prompt], VERDICTS, slot="grade", config=config)
    ruled = is_correct(state["grade"])
    if error := no_verdict([judged]):
        return {**unfinished(error), "rule": ruled}
    outcome: Outcome = "right" if judged.verdict == "correct" else "wrong"
    return Grade(outcome=outcome, by=f"judge:{judge.label}", reason=judged.said, rule=ruled)


async def _score(scorer: Scorer, judge: Model | None, state: Grading, config: RunnableConfig) -> Grade:
    item, reply = state["item"], state["response"]
    if scorer.reads_answer:
        answer = state.get("answer") or extract(reply, item.question, cut_off=state.get("cut_off", False))
        reply = f"Final: {answer}" if answer else ""
    score = partial(scorer.score, item, reply)
    if judge is None:
        return await score(None)
    return await past_stored(judge, score, lambda grade: grade["outcome"] != "undecided")


async def _recording(
    make_grade: Callable[..., Awaitable[Grade]], judge: Model | None, state: Grading, config: RunnableConfig
) -> Update:
    """Adds the keys of the judge's calls, so that their prompts can be shown. What it left open is unfinished."""
    keys: set[str] = set()
    judge = judge and replace(judge, quotes=state.get("quotes", {}), on_call=lambda key, _: keys.add(key))
    try:
        grade = await make_grade(judge, state, config)
    except CallError as error:
        grade = unfinished(f"the judge failed: {error}")
    if keys:
        grade = {**grade, "calls": sorted(keys)}
        if grade["outcome"] == "undecided":
            grade.setdefault("error", f"the judge gave no verdict: {grade['reason']}")
    return {"grade": grade}


def grading_graph(
    judge: Model | None = None, *, template: str | None = None, always: bool = False, scorer: Scorer | None = None
) -> GradingGraph:
    """`always` sends every response that has a gold to the judge. A `scorer` takes the place of the rules."""
    graph: GradingGraph = StateGraph(Grading)
    if scorer:
        return graph.add_node("score", Node(partial(_recording, partial(_score, scorer), judge))).add_edge(
            START, "score"
        )
    graph.add_node("extract", Node(_extract)).add_node("compare", Node(_compare))
    graph.add_edge(START, "extract").add_edge("extract", "compare")
    if judge is None:
        return graph.add_edge("compare", END)

    async def needs_judge(state: Grading, config: RunnableConfig) -> str:
        outcome = state["grade"]["outcome"]
        wanted = outcome == "undecided" or (always and outcome != "ungraded" and bool(state["response"].strip()))
        return "judge" if wanted else END

    graph.add_node("judge", Node(partial(_recording, partial(_judge, template), judge))).add_edge("judge", END)
    return graph.add_conditional_edges("compare", Node(needs_judge), ["judge", END])


def grader(
    judge: Model | None = None, *, template: str | None = None, always: bool = False, scorer: Scorer | None = None
) -> Grader:
    """The graph as a function. Rules alone have no branch, so their two nodes then run without LangGraph's overhead."""
    graph = grading_graph(judge, template=template, always=always, scorer=scorer).compile() if judge or scorer else None

    async def grade(state: Grading) -> Grading:
        if graph:
            return cast(Grading, await graph.ainvoke(state))
        for node in (_extract, _compare):
            state = cast(Grading, state | await node(state, {}))
        return state

    return grade


def grading_of(item: Item, verdict: Verdict) -> Grading:
    """The graph's input for a finished debate."""
    cut_off = "cut_off" in verdict["flags"]
    quotes = quotes_of(item.question, [turn for turn in verdict["turns"] if turn["text"] == verdict["text"]])
    return {
        "item": item,
        "response": verdict["text"],
        "answer": verdict["answer"],
        "cut_off": cut_off,
        "quotes": quotes,
    }
