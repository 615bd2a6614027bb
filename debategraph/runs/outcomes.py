"""How each debate of a run counts towards accuracy, which can be told without its transcript."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from debategraph.checkpoints.records import Grade, Job, Result
from debategraph.checkpoints.store import placeholders
from debategraph.data.items import Item
from debategraph.models.usage import Usage, Used
from debategraph.runs.plan import Cell
from debategraph.runs.stored import Run

UNCOUNTED, WRONG, RIGHT, OPEN = range(4)
"""`OPEN` is a scorer's failed or undecided debate: wrong if that scorer says right or wrong, else uncounted."""


class Row(NamedTuple):
    """A result without its transcript."""

    failed: bool
    grade: Grade | None
    used: Used
    seconds: float
    usage: Usage | None = None
    """By model, where the transcript was read."""

    @classmethod
    def of(cls, result: Result) -> "Row":
        verdict = result.verdict
        used = Used(verdict["calls"], verdict["input_tokens"], verdict["output_tokens"])
        usage = Usage().add_turns(verdict["turns"])
        return cls(result.status == "failed", result.grade, used, verdict["seconds"], usage)


def rows(
    run: Run, cells: Sequence[Cell] | None = None, items: Sequence[Item] | None = None
) -> Iterator[tuple[Job, Item, Row | None]]:
    """Like `Run.entries`, from the columns of the results table alone."""
    for dataset, ids, jobs in run.pages(cells, items):
        found = run.store.query(
            "SELECT item, method, model, repeat, status, grade, seconds, calls, input_tokens, output_tokens"
            f" FROM results WHERE dataset = ? AND item IN ({placeholders(ids)})",
            [dataset, *ids],
        )
        known = {
            (item, method, model, repeat): Row(status == "failed", grade and orjson.loads(grade), Used(*used), seconds)
            for item, method, model, repeat, status, grade, seconds, *used in found
        }
        yield from ((job, item, known.get(job[1:])) for job, item in jobs)


def outcome_of(item: Item, row: Row | None) -> str:
    if row is None:
        return "pending"
    if row.failed:
        return "failed"
    return row.grade["outcome"] if row.grade else "ungraded" if item.gold is None else "undecided"


def mark_of(item: Item, outcome: str, scorer: str | None) -> int:
    if outcome in ("right", "wrong", "no_answer", "abstained"):
        return RIGHT if outcome == "right" else WRONG
    if outcome not in ("failed", "undecided"):
        return UNCOUNTED
    return OPEN if scorer else UNCOUNTED if item.gold is None else WRONG


def read_marks(marks: Sequence[int], has_right_and_wrong: bool) -> list[bool | None]:
    """Whether each is right. None does not count towards accuracy."""
    meanings = (None, False, True, False if has_right_and_wrong else None)
    return [meanings[mark] for mark in marks]


def paired_counts(ours: Sequence[bool | None], theirs: Sequence[bool | None]) -> tuple[int, int, int]:
    """Of an item's repeats: those that only the first side got right, only the second, and all that count on both."""
    both = [pair for pair in zip(ours, theirs, strict=False) if None not in pair]
    return both.count((True, False)), both.count((False, True)), len(both)
