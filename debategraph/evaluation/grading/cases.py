"""Grading replies that were made elsewhere, from a file of JSON lines."""

import json
from pathlib import Path
from string import ascii_uppercase
from typing import Any, get_args

from debategraph.answers import guess_kind
from debategraph.checkpoints.records import is_correct
from debategraph.errors import DataError, suggest
from debategraph.evaluation.grading.graph import Grading, grading_graph
from debategraph.evaluation.grading.judge import check_template, judge_model
from debategraph.evaluation.items import Item
from debategraph.evaluation.runs.plan import Judge
from debategraph.evaluation.runs.pool import for_each
from debategraph.evaluation.runs.roster import Roster
from debategraph.models.bridge import blocking
from debategraph.models.caller import Caller
from debategraph.models.catalog import Access
from debategraph.state import AnswerKind, Question

_AT_ONCE = 16


async def agrade(path: str | Path, *, judge: Judge | None = None, access: Access | None = None) -> list[dict[str, Any]]:
    """A row with `id`, `correct`, `by`, `answer` and `reason` for each line. All lines are checked before any call.

    A line has `answer` (the gold) and `response`, and may have `id`, `question`, `kind` and `choices`.
    """
    cases = [(row.get("id", number), _case(row, f"{path}, line {number}")) for number, row in _lines(Path(path))]
    template = judge.template if judge else None
    check_template(template)
    roster = Roster(access or Access())
    model = judge_model(roster.judge(judge), Caller()) if judge else None
    graph = grading_graph(model, template=template, always=bool(judge and judge.always)).compile()
    rows: list[dict[str, Any]] = [{"id": id_} for id_, _ in cases]

    async def one(index: int) -> None:
        graded = await graph.ainvoke(cases[index][1])
        grade = graded["grade"]
        rows[index].update(correct=is_correct(grade), by=grade["by"], answer=graded["answer"], reason=grade["reason"])

    try:
        await for_each(range(len(cases)), one, lambda running: running < _AT_ONCE)
    finally:
        await roster.aclose()
    return rows


grade = blocking(agrade)


def _lines(path: Path) -> list[tuple[int, dict[str, Any]]]:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise DataError(f"Cannot read {path}: {error}") from None
    return [(number, json.loads(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _case(row: dict[str, Any], place: str) -> Grading:
    if missing := [key for key in ("answer", "response") if key not in row]:
        raise DataError(f"{place} has no {missing[0]!r}. Each line needs the gold as 'answer', and a 'response'.")
    gold, choices = str("" if row["answer"] is None else row["answer"]).strip(), row.get("choices")
    if not gold:
        raise DataError(f"{place}: 'answer' is empty. Give the gold answer.")
    kind = row.get("kind") or ("choice" if choices else guess_kind(gold))
    if kind not in get_args(AnswerKind):
        raise DataError(f"{place}: {kind!r} is not a kind of answer. {suggest(str(kind), get_args(AnswerKind))}")
    question: Question = {"text": str(row.get("question") or ""), "kind": kind}
    if kind == "choice":
        gold = gold.strip("()").upper()
        if not isinstance(choices, list) or gold not in list(ascii_uppercase[: len(choices)]):
            raise DataError(f"{place}: a choice needs a list of 'choices', and the letter of one as its 'answer'.")
        question["choices"] = [str(choice) for choice in choices]
    return {"item": Item(place, question, gold), "response": "" if row["response"] is None else str(row["response"])}
