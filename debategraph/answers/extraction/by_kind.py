"""The answer in one sentence, or in what follows a marker, for each kind of question."""

import re
from string import ascii_uppercase

from debategraph.answers import latex, phrases
from debategraph.answers.extraction import choices, quantities
from debategraph.answers.numerals import PLAIN, as_number, numerals
from debategraph.answers.patterns import regex
from debategraph.answers.prose import UNDECIDED, Found, abstains
from debategraph.state import Question, kind_of

SHORT = 12
"""The most words in an answer to a question of unknown kind."""

_ONLY_PLAIN = regex(rf"[ $*]{{0,4}}({PLAIN})[ $*]{{0,4}}")
_NOTHING = regex(r"\W*(?:unknown|unclear|undetermined|n/a|null|no answer)\W*", re.I)
_UNWORKED = regex(r"(?![\s$]*-?[\d.]+ \([^()]*\)\W*$)[\s$(]*-?\d[\d.() ]*(?:[+*×:]| - )[-+*×\d.() ]*\d[\s)$]*")
_WORKED = regex(r"(?:[-+*×÷/x·^\d.,()$ =]|\\times|\\cdot|\\div){3,300}(?<!x)(?<!x )= ?(?P<result>[^=]{1,40})")
_MATHEMATICAL = regex(r"[\\^=√π]|\d[a-z]?\s?[-+*/]\s?\w|^\W*[(\[{]-?\d.*,")


def options_of(question: Question) -> list[str]:
    return question.get("choices") or list(ascii_uppercase[:10])


def whole(text: str) -> Found | None:
    answer = latex.unwrapped(text)
    return Found(answer, len(text) - len(text.lstrip()), len(text.rstrip())) if answer else None


def _read_any(text: str, asked: str, closed: bool) -> Found | None:
    """An answer to a question of unknown kind."""
    if letter := re.match(r"[\s*]*(?:[Oo]ption )?(?:\(([A-J])\)|([A-J])(?:\)|\.?\W*$))", text):
        return Found(letter[1] or letter[2], *letter.span(letter.lastindex or 0))
    if (truth := phrases.opening_truth(text)) and text[truth.start : truth.end].lower() not in ("si", "non", "ja"):
        return truth
    formula = (closed or _MATHEMATICAL.search(text)) and "\\text" not in text and (closed or not latex.has_words(text))
    found = whole(text) if formula else phrases.read_phrase(text, asked)
    if not found or not (answer := found.answer) or re.fullmatch(r"0\d+|\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d", answer):
        return found
    first = next(numerals(answer), None)
    counted = bool(first and first.start <= 2 and re.fullmatch(r"\$?(?: [a-z]{2,}){0,3}", answer[first.end :]))
    worked = _WORKED.fullmatch(answer)
    if worked and not re.search(r"x(?! ?\d)|(?:^|[-+(] ?)x", answer):
        counted = bool(re.fullmatch(r"\$?-?[\d,./]+%?(?: [a-z]{2,}){0,3}", worked["result"]))
    elif first and latex.has_words(answer) and quantities.is_asked_for(asked):
        counted = True
    if as_number(answer) or (counted and not quantities.is_symbolic(answer)):
        number = quantities.read_number(answer, asked, marked=True)
        return number and (number.moved(found.start) if number.answer else number)
    if _MATHEMATICAL.search(answer) and not latex.has_words(answer):
        return found._replace(answer=latex.unwrapped(answer))
    return found if len(answer.split()) <= SHORT and len(answer) <= 120 else None


def read(text: str, question: Question, *, marked: bool, closed: bool = False) -> Found | None:
    """The answer in one sentence, or in what follows a marker."""
    kind, asked = kind_of(question), question["text"]
    if kind not in ("choice", "boolean") and (plain_number := _ONLY_PLAIN.fullmatch(text)):
        return Found(plain_number[1], *plain_number.span(1))
    if kind == "choice" and (option := choices.whole_option(text, options_of(question))):
        return option
    if marked and (_NOTHING.fullmatch(text) or abstains(text)):
        return (kind == "choice" and choices.opening_letter(text, options_of(question))) or UNDECIDED
    if kind == "choice":
        return choices.read_choice(text, options_of(question), marked=marked)
    if kind == "boolean":
        return phrases.read_truth(text, asked)
    if kind == "text":
        return phrases.read_phrase(text, asked)
    in_parts = (marked or not kind) and (kind != "math" or latex.is_worded(text))
    if in_parts and (several := quantities.read_parts(text, asked)):
        return several
    if kind is None:
        return _read_any(text, asked, closed)
    if kind == "number":
        plain = latex.unwrapped(text) if "\\boxed" in text else text
        expression = marked and _UNWORKED.fullmatch(plain)
        if not expression and not quantities.is_symbolic(plain):
            return quantities.read_number(plain, asked, marked=marked)
    if closed:
        return whole(text)
    found = latex.read_math(text, marked=marked)
    return found or (phrases.read_phrase(text, asked) if marked else quantities.read_number(text, asked, marked=False))
