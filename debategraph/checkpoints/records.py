"""What a run keeps about each debate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from debategraph.state import Verdict

Outcome = Literal["right", "wrong", "no_answer", "abstained", "undecided", "scored", "ungraded"]
"""`undecided` needs a judge. `scored` has a score but no right or wrong. `ungraded` has no gold."""


class Grade(TypedDict):
    outcome: Outcome
    by: str
    """`rule`, `judge:MODEL`, `scorer:NAME`, or `none` where nothing could decide."""
    reason: str
    rule: NotRequired[bool | None]
    """What the rules said, where a judge had the last word."""
    scores: NotRequired[dict[str, Any]]
    """A scorer's figures for this item."""
    fields: NotRequired[dict[str, bool]]
    """For a typed verdict, whether each field of the gold is right."""
    calls: NotRequired[list[str]]
    """The keys of the judge's calls."""
    error: NotRequired[str]
    """Why the grade is not finished, if the judge or the scorer failed or gave no verdict."""


def grading_error(grade: Grade | None) -> str | None:
    """Why a grade must be made again. Those of format 1 have no `error`, and tell it by their reason or scores."""
    if grade is None or "error" in grade:
        return grade and grade["error"]
    if grade["by"] == "none" and grade["reason"].startswith(("the judge ", "grading failed")):
        return grade["reason"]
    scores = grade.get("scores", {}) if grade["by"] in ("scorer:biography", "scorer:commonmt") else {}
    return "the judge gave no verdict" if scores.get("unreadable") or scores.get("sense") == "unreadable" else None


_CORRECT = {"right": True, "wrong": False, "no_answer": False, "abstained": False}


def unfinished(error: str) -> Grade:
    return Grade(outcome="undecided", by="none", reason=error, error=error)


def is_correct(grade: Grade | None) -> bool | None:
    """True or false where that is known. Giving no answer is not correct, and nor is abstaining."""
    return _CORRECT.get(grade["outcome"]) if grade else None


class Job(NamedTuple):
    """One debate of a run, and one LangGraph thread. `model` is the team's label."""

    dataset: str
    item: str
    method: str
    model: str
    repeat: int


Mark = tuple[int, bool | None]
"""An answer's cluster, which is equal for answers that are one vote, and whether the rules hold it right."""


@dataclass(frozen=True, slots=True)
class Result:
    job: Job
    verdict: Verdict
    """For a failed debate it has no answer, and holds the turns that were finished."""
    grade: Grade | None = None
    error: str | None = None
    marks: Sequence[Mark] | None = field(default=None, compare=False)
    """Of the debate's distinct answers, where they were worked out with its grade."""

    @property
    def status(self) -> Literal["done", "failed"]:
        return "done" if self.error is None else "failed"


class Spent(NamedTuple):
    """What one model was really asked. Token counts cover the calls that gave them."""

    calls: int
    input_tokens: int
    output_tokens: int
    uncounted_calls: int
    """Calls for which the model left out a count."""
    assumed_tokens: int
    """What budgets charge for the missing counts, and for unanswered requests."""
    unanswered: int = 0
    """Requests that got no reply and may have been billed. They are not among `calls`."""
