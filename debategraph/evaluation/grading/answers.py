"""Groups and grades, by rule, every answer that was given in a debate. A run stores the marks for its reports."""

from debategraph.answers import group
from debategraph.checkpoints.records import Mark
from debategraph.data.items import Item, check_reply
from debategraph.state import DEBATER, Turn, Verdict


def gives_answer(turn: Turn) -> bool:
    """A debater's turn does even if it is unreadable. Another role's does only if an answer was read from it."""
    return "failed" not in turn.get("flags", ()) and (turn["role"] == DEBATER or turn["answer"] is not None)


def distinct_answers(verdict: Verdict) -> dict[str, Turn | None]:
    """The verdict's answer and then the turns', each with the first turn that gave it."""
    found: dict[str, Turn | None] = {} if verdict["answer"] is None else {verdict["answer"]: None}
    for turn in verdict["turns"]:
        if (answer := turn["answer"]) is not None and not found.get(answer) and gives_answer(turn):
            found[answer] = turn
    return found


def mark_answers(item: Item, verdict: Verdict, *, failed: bool = False, gradable: bool = True) -> list[Mark]:
    """A mark for each of `distinct_answers`. That of a finished debate's verdict is left to its grade."""
    answers = distinct_answers(verdict)
    groups = group(list(answers), item.question)
    clusters = {index: cluster for cluster, members in enumerate(groups) for index in members}
    marks: list[Mark] = []
    for index, (answer, turn) in enumerate(answers.items()):
        wanted = gradable and (failed or answer != verdict["answer"])
        marks.append((clusters[index], _is_right(item, turn, answer) if turn and wanted else None))
    return marks


def _is_right(item: Item, turn: Turn, answer: str) -> bool | None:
    """The bare answer is quicker to read than the reply, which is needed only where it reads otherwise."""
    bare = check_reply(item, f"Final: {answer}")
    if bare.answer == answer:
        return bare.correct
    whole = check_reply(item, turn["text"])
    return (whole if whole.answer == answer else bare).correct
