"""What a scorer is, and how a plain function becomes one."""

import asyncio
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import orjson

from debategraph.checkpoints.records import Grade, Outcome
from debategraph.data.items import Item
from debategraph.errors import DataError, InputError
from debategraph.evaluation.agreement import Agreement

if TYPE_CHECKING:
    from debategraph.models.model import Model


class Scorer(ABC):
    """Grades the replies of a task that has no single gold."""

    name: str = "custom"
    needs_judge: bool = False
    """True if it can say nothing without a judge."""
    uses_judge: bool = True
    """False if it never asks one. A dry run then does not call `score`."""
    reads_answer: bool = False
    """True if its `reply` is only the short answer that the debate settled on, as `Final: ANSWER`."""
    both_orders: bool = False
    """True if it turns each item into a question that is asked in two orders."""
    recorded_options: Mapping[str, Any] = {}
    """The keywords, as JSON values, that make it again. A run records them, and notices a change."""

    def prepare_items(self, items: Sequence[Item]) -> Sequence[Item]:
        """The items as a run should have them. It is called before any call, and raises `DataError` at a bad one."""
        return items

    @abstractmethod
    async def score(self, item: Item, reply: str, judge: "Model | None") -> Grade:
        """Grades one reply. The figures that `summarise` needs go into the grade's `scores`, as plain data."""

    def summarise(self, scores: Sequence[dict[str, Any]]) -> dict[str, float | None]:
        """Pools the `scores` of a report cell's items, headline figure first. By default, the mean of each number."""
        return means(scores)

    def agreement_with_labels(self, scores: Sequence[dict[str, Any]]) -> Agreement | None:
        """How well a cell's items agree with the user's labels, if this scorer compares them."""
        return None

    def grade(self, outcome: Outcome, reason: str, scores: dict[str, Any] | None = None) -> Grade:
        """A grade in this scorer's name."""
        grade: Grade = {"outcome": outcome, "by": f"scorer:{self.name}", "reason": reason}
        return grade if scores is None else {**grade, "scores": scores}

    def unfinished(self, error: str, scores: dict[str, Any] | None = None) -> Grade:
        """A grade that could not be made this time. The run exits with 1, and `resume` tries it again."""
        return {**self.grade("undecided", error, scores), "error": error}

    def reference(self, item: Item, *keys: str) -> list[Any]:
        """These values of the item's reference, or an error that names the missing ones."""
        if missing := [key for key in keys if key not in item.reference]:
            raise DataError(
                f"Item {item.id} has no {', '.join(missing)} in its reference, which the {self.name} scorer needs. "
                "Load it with that task's data set, or choose another scorer."
            )
        return [item.reference[key] for key in keys]


def means(scores: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    columns: dict[str, list[float]] = {}
    for row in scores:
        for key, value in row.items():
            if isinstance(value, int | float):
                columns.setdefault(key, []).append(value)
    return {key: share(sum(values), len(values)) for key, values in columns.items()}


def share(part: float, whole: float) -> float | None:
    """A share of nothing is unknown, not zero."""
    return part / whole if whole else None


class FunctionScorer(Scorer):
    """`(item, reply)` gives a bool (right or wrong), a number, or a dict of figures with an optional `correct`."""

    uses_judge = False

    def __init__(self, function: Callable[[Item, str], Any], name: str) -> None:
        self.function = function
        self.name = name

    async def score(self, item: Item, reply: str, judge: "Model | None") -> Grade:
        result = await asyncio.to_thread(self.function, item, reply)
        if inspect.isawaitable(result):
            result = await result
        if result is None:
            return self.grade("undecided", "the scorer gave no result")
        scores = self._figures(result)
        if isinstance(correct := scores.get("correct"), bool):
            return self.grade("right" if correct else "wrong", "passed" if correct else "did not pass", scores)
        return self.grade("scored", "scored by a function", scores)

    def _figures(self, result: Any) -> dict[str, Any]:
        if getattr(result, "shape", None) == ():
            result = result.item()
        if isinstance(result, bool):
            return {"correct": result}
        if isinstance(result, Real) and math.isfinite(result):
            return {"score": float(result)}
        try:
            if isinstance(result, Mapping):
                return dict(orjson.loads(orjson.dumps(dict(result), option=orjson.OPT_SERIALIZE_NUMPY)))
        except TypeError:
            pass
        raise InputError(
            f"The scorer {self.name} returned {result!r:.80}. Return a bool, a finite number or a dict of JSON values."
        )
