"""Answers compared with each other, for votes, and with a gold, for grades."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from debategraph.answers import latex, phrases, prose, thinking, units
from debategraph.answers.comparison import mentions, rewriting, symbolic, wording
from debategraph.answers.comparison.equivalence import Rules
from debategraph.answers.comparison.numbers import some
from debategraph.answers.extraction import choices
from debategraph.answers.extraction.by_kind import options_of
from debategraph.answers.extraction.final_answer import Reading, extract, read_reply
from debategraph.answers.extraction.json_labels import as_answer, closing_object
from debategraph.answers.numerals import Number, as_number, numerals
from debategraph.answers.patterns import regex
from debategraph.answers.typed.tool_calls import is_proposal
from debategraph.answers.typed.verdict_schema import schema_of
from debategraph.answers.typed.voting import field_votes
from debategraph.state import AnswerKind, Question, kind_of, options_by_letter

_BRIEF = 100  # a longer reply that seems to abstain may answer somewhere else
_WHOLE = regex(r"0|-?[1-9][0-9]{0,200}")
_CODE = regex(r"0\d+|\d+(?:\.\d+){2,}|\d{1,4}(?:[-/]\d{1,4}){2,}|\d+-\d+")
_MATH_SIGN = regex(r"[\\^√π∞≤≥±]|[\w)] ?[=<>] ?[-\w(]|^\$.*\$$")
_FORMULA = regex(r"[\d)] ?[-+*/,:!]|[-+*/(\[{] ?\d|\b[a-z] ?[-+*/] ?[a-z]\b|\d or -?\d|\d_\d|^-?\d*[a-z]$(?<=\d.)")
# A gold that is a sentence about one word: `The function is odd.` or `Petya will win.`
_POINT = regex(r"The [^,]{0,80} (?:is|are) ([a-z]+)\.?|([A-Z][a-z]+) (?:will|wins|has|can|is right)\b[a-z .]*")


@dataclass(frozen=True, slots=True)
class Check:
    answer: str | None
    correct: bool | None
    """None where only a judge could tell."""
    reason: str


def guess_kind(gold: str) -> AnswerKind:
    """The kind of a gold that has no choices."""
    text = prose.fold(gold).strip()
    if text.lower().rstrip(".") in ("yes", "no", "true", "false", "是", "否"):
        return "boolean"
    if len(text) > 2000:
        return "open"
    if _CODE.fullmatch(text) or re.fullmatch(r"\d{1,2}:\d\d(?: ?[apAP]\.?[mM]\.?)?", text):
        return "text"
    if re.search(r"\d", text) and not re.fullmatch(r"[1-9]\d*,\d\d?", text) and as_number(text):
        return "number"
    wordy = latex.is_worded(text)
    signed = _MATH_SIGN.search(text) and (not wordy or len(text.split()) <= 12 or "\\" in text)
    if signed or (not wordy and _FORMULA.search(text) and not re.search("[A-Z]{2}", text)):
        return "math"
    return "open" if len(phrases.words(text)) > 30 else "text"


def _number(text: str, kind: AnswerKind | None) -> Number | None:
    code = kind not in ("number", "math") and _CODE.fullmatch(text)
    list_or_product = kind == "math" and re.search(r"\d,\d\d?(?!\d)|\d ?[a-zA-Z]{1,2}$", text)  # 1,2 or 2m
    return None if code or list_or_product else as_number(text)


def _needs_algebra(text: str, kind: AnswerKind | None) -> bool:
    if kind in ("choice", "boolean", "text", "open") or _number(text, kind):
        return False
    if kind is None:
        return guess_kind(text) == "math"
    return bool(re.search(r"[\d\\^=+*/(√π-]", text)) or not (latex.has_words(text) or len(text) == 1)


def _compare(answer: str, gold: str, question: Question, rules: Rules) -> bool | None:
    kind = kind_of(question)
    if answer == gold:
        return True
    votes = [field_votes(text, question) for text in (answer, gold)]
    if all(votes) or "schema" in question or ("tools" in question and any(map(is_proposal, (answer, gold)))):
        return (all(votes) and votes[0] == votes[1]) or (None if rules.grading else False)
    if kind in ("choice", "boolean"):
        first, second = (extract(text, question) or text.strip().casefold() for text in (answer, gold))
        texts = options_by_letter(question.get("choices", []))  # two options may be alike
        return first == second or bool(rules.grading and texts.get(first) and texts[first] == texts.get(second))
    x, y = _number(answer, kind), _number(gold, kind)
    if x and y:
        return rules.numbers(x, y)
    if _needs_algebra(answer, kind) or _needs_algebra(gold, kind):
        return rules.math(answer, gold)
    if (verdict := wording.same_verdict(answer, gold)) is not None and (rules.loose or " " not in answer + gold):
        return verdict
    in_other_words = not rules.grading and wording.same_particular(answer, gold, question["text"])
    if in_other_words or wording.same_words(answer, gold, question["text"], loose=rules.loose):
        return True
    if all(len(text) < 1000 and re.search(r"\d", text) and not _CODE.fullmatch(text) for text in (answer, gold)):
        a, b = (wording.parts("".join(rewriting.statement(t)), rules.question, algebra=False) for t in (answer, gold))
        named = any(re.match(r"[A-Z]\w+ \d|\d+ [A-Z][a-z]{2}", text) for text in (answer, gold))  # Apollo 11, 8 May
        if a and b and not named and rules.in_parts(a, b, algebra=False):
            return True
    return False if kind == "math" and len(answer) == len(gold) == 1 else None


def same(a: str, b: str, question: Question) -> bool:
    """Whether two extracted answers are one vote."""
    if a == b or (question.get("kind") in ("number", "math") and _WHOLE.fullmatch(a) and _WHOLE.fullmatch(b)):
        return a == b
    return bool(_compare(min(a, b), max(a, b), question, Rules(question["text"])))


def group(answers: Sequence[str | None], question: Question) -> list[list[int]]:
    """The answers' indexes by equivalence, in order of first appearance. None is left out."""
    groups: dict[str, list[str]] = {}
    homes: dict[str, str] = {}
    for answer in answers:
        if answer is not None and answer not in homes:
            fits = (home for home, members in groups.items() if all(same(m, answer, question) for m in members))
            homes[answer] = next(fits, answer)
            groups.setdefault(homes[answer], []).append(answer)
    return [[n for n, answer in enumerate(answers) if answer is not None and homes[answer] == home] for home in groups]


def may_block(answers: Iterable[str | None], question: Question) -> bool:
    """Whether comparing these may wait: for the child process that runs math-verify, or for pint to load."""
    kind = kind_of(question)
    given = [answer for answer in answers if answer is not None and not (answer.isdecimal() or answer[:2] == '{"')]
    return any(_needs_algebra(text, kind) or any(n.unit for n in numerals(text[:1000])) for text in given)


def prepare_for(gold: str, question: Question) -> None:
    """Lets the child process start up while the models answer, if this gold is likely to need it."""
    if kind_of(question) == "math" and "\\" in gold and _needs_algebra(gold, "math"):
        symbolic.start_early()


def _forms(gold: str, question: Question) -> list[str]:
    """A gold as written, and in the form that `extract` gives."""
    kind, text = kind_of(question), prose.fold(latex.repaired(gold)).strip()
    if kind == "text" or (kind is None and guess_kind(text) == "text"):
        return list(dict.fromkeys([text, re.sub(r"(?<=\w) \([^()]*\)$", "", text)]))
    if kind == "boolean" and text in ("0", "1"):
        return ["yes" if text == "1" else "no"]
    if kind == "number" and not as_number(text):
        return [extract(text, question) or text]
    if kind == "math" and (point := _POINT.fullmatch(text)) and not phrases.NEGATION.search(text):
        return [latex.unwrapped(text), point[1] or point[2]]
    return [text if kind == "choice" else latex.unwrapped(text)]


def _with_unit(answer: str, gold: str, reading: Reading) -> str:
    """A number with the unit that `extract` left off, where the gold has one."""
    x, y = as_number(answer), as_number(gold)
    unit = x and y and y.unit and not x.unit and reading.found and units.unit_at(reading.text, reading.found.end)
    return f"{answer} {unit.name}" if unit else answer


def _stands_in(text: str, gold: str, question: Question, rules: Rules) -> bool:
    """Whether a reader could find the gold in a reply that marks no answer."""
    if kind_of(question) == "choice":
        return any(each.answer == gold for run in choices.mentions(text, options_of(question)) for each in run)
    if number := as_number(gold):
        return any(rules.numbers(each._replace(unit=None), number) is not False for each in numerals(text))
    return gold.replace(" ", "") in text.replace(" ", "")


def _check_fields(
    reply: str, golds: Sequence[str], question: Question, precision: int | None, tolerance: float | None
) -> Check:
    """`reply` is a typed verdict's answer, or its whole object."""
    schema, data = schema_of(question), closing_object(reply)
    if schema is None or data is None:
        return Check(None, False, "no valid answer is given")
    answer = as_answer(data) if list(data) == [field.name for field in schema.voted] else schema.answer(data)
    fields = schema.right_fields(answer, golds, precision, tolerance)
    wrong = [name for name, right in fields.items() if not right]
    return Check(answer, bool(fields) and not wrong, f"differs in {', '.join(wrong)}" if wrong else "matches the gold")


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
    """Grades a reply, or a bare answer, by rule."""
    if "schema" in question:
        return _check_fields(reply, [gold, *also], question, precision, tolerance)
    kind, reading = kind_of(question), read_reply(reply, question, cut_off)
    answer, text, spoken = reading.answer, reading.text, thinking.without_thinking(reply)
    if not spoken:
        return Check(None, False, "the reply is empty")
    if kind == "open":
        return Check(None, None, "an open question needs a judge")
    # A gold may itself read as a hedge or a sentence: `unknown`, `trick or treat`.
    stated = re.sub(r"(?is)^.*\bfinal(?: answer)?\W{0,2}:", "", text).strip(" *.\n").casefold()
    if kind in ("text", "math", None) and stated in (each.strip(" *.").casefold() for each in (gold, *also) if each):
        return Check(answer or gold, True, "matches the gold")
    if answer is None and cut_off:
        return Check(None, False, "cut off before an answer")
    golds = [form for each in (gold, *also) for form in _forms(each, question)]
    rules = Rules(question["text"], precision, tolerance, grading=True, loose=kind == "math")
    correct = some(_compare(_with_unit(answer, g, reading), g, question, rules) for g in golds) if answer else False
    if not correct and (kind or guess_kind(gold)) == "text":
        if reading.rank is not None and (found := reading.found):  # a marked answer of a few words stands for itself
            text = text[found.start : prose.sentence_end(text, found.end)] * (len((answer or "").split()) > 4)
        declines = not answer and len(spoken) <= _BRIEF and prose.abstains(spoken)
        correct = mentions.states(text, golds, question["text"]) or (False if declines else None)
    elif correct is False and reading.rank is None:
        # Without a marker the reading is a guess, unless the reply hedges or is one sentence.
        guessed = not reading.found or (answer and kind != "boolean" and len(list(prose.sentences(text))) > 1)
        unread = not answer and (len(spoken) > _BRIEF or not (reading.found or kind in ("number", "math")))
        if unread or (guessed and any(_stands_in(text, each, question, rules) for each in golds)):
            return Check(answer, None, "no short answer is marked")
    if correct:
        return Check(answer or gold, True, "matches the gold")
    if answer is None:
        return Check(None, correct, "no single answer is given")
    if (number := as_number(answer)) and number.unit and units.wanted_units(question["text"], number.unit):
        return Check(answer, correct, "the unit is not the question's")
    return Check(answer, correct, "differs from the gold" if correct is False else "rules cannot tell it from the gold")
