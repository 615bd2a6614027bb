"""Grading replies that were made elsewhere, from a file of JSON lines."""

from pathlib import Path
from typing import Any

from debategraph.answers import guess_kind
from debategraph.checkpoints.records import is_correct
from debategraph.data import DataOptions
from debategraph.data.choices import gold_option, read_choices
from debategraph.data.items import Item
from debategraph.data.readers.files import read_path
from debategraph.data.table import Row, Shape, as_text, error_at, is_blank
from debategraph.errors import DataError
from debategraph.evaluation.grading.graph import Grading, grader
from debategraph.evaluation.grading.judge import check_template, judge_model
from debategraph.models.bridge import blocking
from debategraph.models.caller import Caller
from debategraph.models.catalog import Access
from debategraph.runs.plan import Judge
from debategraph.runs.pool import for_each
from debategraph.runs.roster import RunRoster
from debategraph.state import Question, answer_kind, option_letters

_CONCURRENCY = 16
_SHAPE = Shape(
    frozenset({"response"}), frozenset({"id", "kind", "question", "choices", "answer", "also", "precision", "response"})
)


async def agrade(path: str | Path, *, judge: Judge | None = None, access: Access | None = None) -> list[dict[str, Any]]:
    """A row with `id`, `correct`, `by`, `answer` and `reason` for each line. All lines are checked before any call.

    A line has `answer` (the gold) and `response`, and may have `id`, `question`, `kind`, `choices`, `also`
    and `precision`. A row has an `error` too if the judge failed or gave no verdict.
    """
    table = read_path(Path(path), _SHAPE, DataOptions(), config=None, splits=())
    if missing := [column for column in ("answer", "response") if column not in table.columns]:
        raise DataError(f"{path} has no {missing[0]!r}. Each line needs the gold as 'answer', and a 'response'.")
    cases = [_case(row) for row in table.rows]
    rows: list[dict[str, Any]] = [{"id": row.get("id") if "id" in row.cells else row.index} for row in table.rows]
    template = judge.template if judge else None
    roster = RunRoster(access or Access())
    if judge:
        check_template(template, roster.judge(judge))
    model = judge_model(roster.judge(judge), Caller()) if judge else None
    grade_one = grader(model, template=template, always=bool(judge and judge.always))

    async def one(index: int) -> None:
        graded = await grade_one(cases[index])
        grade = graded["grade"]
        rows[index].update(correct=is_correct(grade), by=grade["by"], answer=graded["answer"], reason=grade["reason"])
        if "error" in grade:
            rows[index]["error"] = grade["error"]

    try:
        await for_each(range(len(cases)), one, lambda running: running < _CONCURRENCY)
    finally:
        await roster.aclose()
    return rows


grade = blocking(agrade)


def _case(row: Row) -> Grading:
    try:
        gold, choices = row.text("answer"), read_choices(row.get("choices"))
        kind = (row.optional("kind") or ("choice" if choices else guess_kind(gold))).lower()
        question: Question = {"text": row.optional("question") or "", "kind": answer_kind(kind, DataError)}
        others = row.get("also")
        also = [
            as_text(form, "also") for form in (others if isinstance(others, list) else [others]) if not is_blank(form)
        ]
        places = (row.optional("precision") or "").removesuffix(".0")
        if places and not (places.isdecimal() and int(places) <= 100):
            raise DataError(f"'precision' is {places!r}. Give the number of decimal places, from 0 to 100.")
        if kind == "choice":
            if not choices:
                raise DataError("A choice needs its options. List them under 'choices'.")
            letters = option_letters(len(choices.texts))
            gold, *also = (letters[gold_option(form, choices, "letter", "text")] for form in (gold, *also))
            question["choices"] = list(choices.texts)
        item = Item(row.place, question, gold, also, int(places) if places else None)
        return {"item": item, "response": row.optional("response") or ""}
    except DataError as error:
        raise error_at(row, error) from None
