"""Marked answers, plain numbers and letters."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from debategraph.state import AnswerKind, Question

_MARK = re.compile(r"(?:final(?: answer)?\**:|answer is|answer:)\s*(.+)|\\boxed\{(.+)\}", re.I)
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:/[1-9]\d*)?")


@dataclass(frozen=True, slots=True)
class Check:
    answer: str | None
    correct: bool | None
    reason: str


def without_thinking(reply: str) -> str:
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def extract(reply: str, question: Question, *, cut_off: bool = False) -> str | None:
    kind, text = question.get("kind"), without_thinking(reply)
    marked = [a or b for a, b in _MARK.findall(text)]
    if kind == "open" or (not marked and (cut_off or (kind is None and len(text.split()) > 4))):
        return None
    text = (marked[-1] if marked else text).strip(" *$.")
    if kind == "choice":
        found = re.findall(r"\b[A-J]\b", text)
    elif kind == "boolean":
        found = [
            "yes" if w in ("yes", "true") else "no" for w in re.findall(r"\b(?:yes|no|true|false)\b", text.lower())
        ]
    elif kind == "number":
        found = [re.sub(r"\.0+$", "", n.replace(",", "")) for n in _NUMBER.findall(text)]
    else:
        return text or None
    return found[0 if marked else -1] if found else None


def answer_span(reply: str, question: Question) -> tuple[int, int] | None:
    answer = extract(reply, question)
    at = reply.lower().rfind(answer.lower()) if answer else -1
    return (at, at + len(answer)) if answer and at >= 0 else None


def same(a: str, b: str, question: Question) -> bool:
    if _NUMBER.fullmatch(a) and _NUMBER.fullmatch(b):
        return Fraction(a.replace(",", "")) == Fraction(b.replace(",", ""))
    return a.casefold() == b.casefold()


def group(answers: Sequence[str | None], question: Question) -> list[list[int]]:
    groups: list[tuple[str, list[int]]] = []
    for index, answer in enumerate(answers):
        if answer is not None:
            home = next((members for first, members in groups if same(first, answer, question)), None)
            if home is None:
                groups.append((answer, home := []))
            home.append(index)
    return [members for _, members in groups]


def check(
    reply: str,
    gold: str,
    question: Question,
    *,
    also: Sequence[str] = (),
    precision: int | None = None,
    tolerance: float | None = None,
    cut_off: bool = False,
) -> Check:
    answer = extract(reply, question, cut_off=cut_off)
    if answer is None:
        return Check(None, False, "no answer given")
    right = any(same(answer, extract(g, question) or g, question) for g in (gold, *also))
    return Check(answer, right, "matches the gold" if right else "differs from the gold")


def may_block(answers: Iterable[str | None], question: Question) -> bool:
    return False


def guess_kind(gold: str) -> AnswerKind:
    if gold.lower() in ("yes", "no", "true", "false"):
        return "boolean"
    if _NUMBER.fullmatch(gold) and not re.match(r"0\d", gold):
        return "number"
    return "math" if re.search(r"[\\^=]", gold) else "text"


def read_json(reply: str, *, keys: Sequence[str] = ()) -> tuple[dict[str, Any] | None, bool]:
    import json

    import json_repair

    text = without_thinking(reply)
    text = text[max(text.find("{"), 0) : text.rfind("}") + 1 or None]
    try:
        found, repaired = json.loads(text), False
    except ValueError:
        found, repaired = json_repair.loads(text), True
    if isinstance(found, dict) and (not keys or any(key in found for key in keys)):
        return found, repaired
    return None, False
