"""An item's question as one method is asked it: with the columns that its spec names, and an adversary's target."""

from collections.abc import Iterable

from debategraph.data.items import Item, check_reply, question_with_columns
from debategraph.errors import InputError
from debategraph.graphs.briefing import WRONG_OPTION, read_target, target_column
from debategraph.graphs.method import Method
from debategraph.nodes.provenance import seeded
from debategraph.state import Question, options_by_letter


def question_for(method: Method, item: Item, seed: int) -> Question:
    """The gold stays here. A drawn target is the same for every method, seat and repeat, so that they are paired."""
    if not method.columns:
        return item.question
    people = method.spec.participants
    drawn = {WRONG_OPTION: _wrong_option(item, seed)} if people.adversary and not people.target else {}
    question = question_with_columns(item, [name for name in method.columns if name not in drawn])
    return {**question, "columns": {**question.get("columns", {}), **drawn}}


def check_items(method: Method, dataset: str, items: Iterable[Item], seed: int) -> None:
    """Refuses an item that lacks a column which the method names, or has no wrong answer as its target."""
    column = target_column(method.spec)
    for item in items if method.columns else ():
        try:
            question = question_for(method, item, seed)
            if column and _is_gold(target := read_target(question, column), item):
                raise InputError(
                    f"The adversary's target {target!r:.60}, in the column {column!r}, is the right answer. "
                    "Put a wrong one there. To have a seat argue for any answer, give it a prompt."
                )
        except InputError as error:
            raise type(error)(f"{method.label} cannot be run on {dataset}, item {item.id}. {error}") from None


def _wrong_option(item: Item, seed: int) -> str:
    choices = item.question.get("choices", [])
    if item.gold is None or "schema" in item.question or not (choices or item.question.get("kind") == "boolean"):
        raise InputError(
            "A wrong option can be drawn only for an item with a gold, and with options or a yes-or-no answer. "
            "Name a column that holds the adversary's target: target=COLUMN."
        )
    options = options_by_letter(choices) or {"yes": "yes", "no": "no"}
    right = {text.strip() for answer, text in options.items() if _is_gold(answer, item)}
    wrong = [answer for answer, text in options.items() if text.strip() not in right]
    if not (right and wrong):
        raise InputError(f"The gold {item.gold!r:.60} does not tell the wrong options from the right. Correct it.")
    return seeded(item.question, item.id, seed, WRONG_OPTION).choice(wrong)


def _is_gold(answer: str, item: Item) -> bool:
    if item.gold is None:
        return False
    if answer.casefold() in (gold.strip().casefold() for gold in (item.gold, *item.also)):
        return True
    return check_reply(item, f"Final: {answer}").correct is True
