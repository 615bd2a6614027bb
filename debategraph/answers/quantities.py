"""Which number in a sentence is its answer."""

import re
from functools import lru_cache

from debategraph.answers import units
from debategraph.answers.numerals import Number, numerals, spelled
from debategraph.answers.prose import UNDECIDED, Found, blank, without_labels

_ASIDE = re.compile(
    r"\((?=[^()]{0,80}[a-z]{2})[^()]{0,80}\)|(?<=[\w%] )\([^()]{0,80}\)(?=\W{0,3}$)|"
    r"(?:\b(?:not|rather than|instead of|isn't)|不是)\s?(?:equal to )?[$*]{0,3}-?\d[\d,./]{0,20}(?<![,.])",
    re.I,
)
_REASON = re.compile(r"\b(?:because|since|after|when|given|assuming|if|leaving|out of|as there|as each)\b|因为", re.I)
_RESULT = re.compile(r"=|≈|\\approx|\b(?:so|therefore|thus|hence|but|giving|total of)\b|所以|因此", re.I)
_VERB = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|gets?|got|gives?|makes?|leaves?|comes? to|totals?|costs?|has|"
    r"have|needs?|takes?)"
    r"|[是为共剩得有:])\s?(?:about |only |exactly |approximately |now |still )?[\s$*\\(]{0,5}$",
    re.I,
)
_ALTERNATIVE = re.compile(
    r"[\w%$*}° ]{0,14}?[,(，]? ?(?:\bor\b|或者?|还是)(?: (?:maybe|perhaps|possibly|else))?,?[\s$*\\(]{0,5}|"
    r"[\s,(]{1,3}(?:maybe|perhaps|possibly) \$?| ?(?:to|-|~|到) ?\$?"
)
_OPERATOR = r"(?:[-+*×÷/x·]|\\times|\\cdot|\\div)"
_SUM = re.compile(rf"\s?{_OPERATOR}\s?[($]?\d")
_SYMBOLIC = re.compile(
    r"\\(?:sqrt|pi|log|ln|sin|cos|tan|binom|[dt]?frac\{[^{}]{0,40}[a-z\\])|[√π∞]|\\infty|\d\^|\d/e\b|\d!(?!\s|$)"
)
_BOUND = re.compile(r"(?:more|less|greater|fewer) than \$?$|[<>] ?$|between \$?$", re.I)


@lru_cache(maxsize=256)
def _given(question: str) -> frozenset[object]:
    return frozenset(number.value for number in (*numerals(question[-3000:]), *spelled(question[-3000:])))


def is_symbolic(text: str) -> bool:
    """Whether a short text is an expression, such as 6√2, whose first number would misstate it."""
    last = re.split(r"=|≈|\\approx", text)[-1]
    if not _SYMBOLIC.search(last):
        return False
    first = next(numerals(last), None)
    return first is None or bool(
        _SYMBOLIC.search(last[: first.start] + "1" * ("^" not in last[: first.end]) + last[first.end :])
    )


def tidy(number: Number, question: str) -> str:
    """The number alone. It keeps a percent sign, and a unit that is not the question's."""
    if number.percent:
        return number.text + "%"
    foreign = number.unit and units.is_foreign(number.unit, question)
    return f"{number.text} {number.unit.name}" if number.unit and foreign else number.text


def _restates(a: Number, b: Number) -> bool:
    """Whether two numbers are one amount, as in `1/3, or about 33%` and `3 hours or 180 minutes`."""
    if a.unit and b.unit and a.unit != b.unit:
        return True
    x, y = (n.value / 100 if n.percent else n.value for n in (a, b))
    rough = a.percent != b.percent or ("/" in a.text) != ("/" in b.text)
    return x == y or (rough and abs(x - y) <= abs(x) / 50)


def _choose(text: str, numbers: list[Number], question: str, marked: bool) -> Number:
    if marked and not text[: numbers[0].start].strip(" *$\\({[\"'") and "=" not in text:
        return numbers[0]
    if bold := [n for n in numbers if text.count("**", 0, n.start) % 2]:
        numbers = bold
    if (reason := _REASON.search(text, numbers[0].end)) and not _RESULT.search(text, 0, numbers[0].start):
        later = re.search(r"\b(?:so|therefore|thus)\b", text[reason.end() :])
        numbers = numbers if later else [n for n in numbers if n.start < reason.start()]
    results = [m.end() for m in _RESULT.finditer(text) if m.end() <= numbers[-1].start]
    if results:
        numbers = [n for n in numbers if n.start >= results[-1]]
        if not text[results[-1] : numbers[0].start].strip(" *$\\"):
            return numbers[0]
    numbers = [n for n in numbers if n.value not in _given(question)] or numbers
    stated = [n for n in numbers if _VERB.search(text, max(0, n.start - 32), n.start)]
    return (stated or numbers)[0 if marked else -1]


def read_number(text: str, question: str, *, marked: bool) -> Found | None:
    """The number that a sentence puts forward. `marked` says that the text follows words such as `the answer is`."""
    text = _ASIDE.sub(blank, without_labels(text)) if not text.startswith("(") else text
    numbers = list(numerals(text)) or list(spelled(text))
    if not marked and not any(map(str.isdigit, text)):
        numbers = [n for n in numbers if not re.match(r"(?i)one (?:of|is|I)\b|一", text[n.start :]) or n.value != 1]
    if not numbers:
        return None
    chosen = _choose(text, numbers, question, marked)
    at = numbers.index(chosen)
    for left, right in zip(numbers[max(0, at - 1) : at + 1], numbers[max(0, at - 1) + 1 : at + 2], strict=False):
        gap = text[left.end : right.start]
        if _ALTERNATIVE.fullmatch(gap) and (right is not chosen or gap.strip(" $") not in ("-", "to")):
            if not _restates(left, right):
                return UNDECIDED
            chosen = left
    if _BOUND.search(text, max(0, numbers[0].start - 16), numbers[0].start) and (at == 0 or "between" in text):
        return UNDECIDED
    if _SUM.match(text, chosen.end) and "=" not in text:
        return None
    if chosen.unit and units.is_foreign(chosen.unit, question):
        asked = units.asked_unit(question, chosen.unit)
        chosen = next(
            (
                n
                for n in numbers
                if asked and n.unit == asked and n.value * asked.size == chosen.value * chosen.unit.size
            ),
            chosen,
        )
    return Found(tidy(chosen, question), chosen.start, chosen.end)
