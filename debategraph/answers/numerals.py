"""Numbers as people write them, read exactly."""

import re
from collections.abc import Iterator
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from debategraph.answers import units
from debategraph.answers.patterns import regex
from debategraph.answers.prose import fold


class Number(NamedTuple):
    value: Fraction
    text: str
    """The tidy form, without a percent sign or a unit."""
    percent: bool = False
    unit: units.Unit | None = None
    start: int = 0
    end: int = 0


_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
_WORDS = {word: n for n, word in enumerate(f"{_SMALL}seventeen eighteen nineteen".split())}
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
_SCALES |= {"billion": 10**9, "trillion": 10**12, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_SHORT_SCALES = {"k": 10**3, "M": 10**6, "bn": 10**9}
_SCALES |= {"百万": 10**6, "千万": 10**7, "万亿": 10**12}
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_PARTS = {word: n for n, word in enumerate(_ORDINALS.split(), 3)}
_PARTS |= {"half": 2, "halve": 2, "quarter": 4, "sixteenth": 16, "twentieth": 20, "hundredth": 100}
_HAN = dict(zip("零一二三四五六七八九两〇", (*range(10), 2, 0), strict=True))
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅛": "1/8", "⅜": "3/8", "⅝": "5/8"}
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ", "0123456789-+n")

_SEPARATOR = r"(?:,\\!\s?|,|\{,\}|\\,|\\ |[\u202f'_ ])"
_DIGITS = (
    rf"(?:[1-9]\d{{0,2}}(?:{_SEPARATOR}\d{{3}}){{1,40}}(?!\d)(?:\.\d{{1,200}})?|[1-9]\d?(?:,\d\d){{1,5}},\d{{3}}(?!\d)|"
    r"[1-9]\d{0,2}(?:\.\d{3}){1,9},\d{1,2}(?!\d)|[1-9]\d{0,2}(?:\.\d{3}){2,9}(?!\d)|"
    r"(?<!\d,)(?:\d{1,3},\d{1,2}|0,\d{1,9})(?!,?\d)|\d{1,1000}(?:\.\d{1,200})?(?!\d)|\.\d{1,200})"
)
_NUMERAL = regex(
    r"(?P<sign>(?<![\d)}a-zA-Z])-(?:\s(?=\\))?|\b(?:negative|minus)\s|负|零下)?(?:\\?[$€£¥₹]\s?)?(?P<late>(?<=[$€£])-)?"
    r"(?<![\d.a-zA-Z_^])(?<!\^\{)(?:"
    r"(?:(?P<whole>\d{1,30})\s?)?\\[dtc]?frac\s?(?:\{\s?(?P<top>-?[\d.,]{1,200})\s?\}|(?P<top1>\d))"
    r"\s?(?:\{\s?(?P<bottom>-?[\d.,]{1,200})\s?\}|(?P<bottom1>\d))"
    rf"|(?P<whole2>\d{{1,30}})?\s?(?P<vulgar>[{''.join(_VULGAR)}])"
    r"|(?P<whole3>\d{1,30}) (?:and )?(?P<proper>\d{1,3}/\d{1,3})(?![\d/])"
    r"|10(?:\^\{?\(?(?P<power>[-+]?\d{1,3})(?!\d)\)?\}?|(?P<raised_power>⁻?[⁰¹²³⁴-⁹]{1,3}))"
    rf"|(?P<digits>{_DIGITS})(?:(?:\s?/\s?| in (?=\d{{1,9}} chance))(?P<under>{_DIGITS})|"
    rf"[eE](?P<e>[-+]?\d{{1,3}})(?!\d)"
    r"|\s?(?:\\times|\\cdot|[x×*·])\s?10(?:(?:\^|\*\*)[{(]?(?P<ten>[-+]?\d{1,3})(?!\d)[})]?|"
    r"(?P<raised>⁻?[⁰¹²³⁴-⁹]{1,3})))?"
    rf")(?:\s?(?:\\text\{{\s?)?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-z克米瓦])|"
    r"(?P<short>(?-i:k|bn|M))(?= [a-z]{3}|[.*]{0,3}$)(?:(?<=\.\dk)|(?<=\d\dk)|(?<=bn)|(?<=\dM)))?"
    r"(?P<percent>(?:\s|\\,)?(?:\\?%|per ?cent\b(?!age)))?",
    re.I,
)
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SPELLED = regex(
    rf"\b(?P<sign>(?:negative|minus) )?(?P<words>(?:{_WORD}|a(?= (?:dozen|hundred|thousand|million|half|"
    rf"third|quarter)))"
    rf"(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD}|dozen|hundred|thousand|million|billion)){{0,20}})"
    rf"(?:[ -](?P<part>{'|'.join(_PARTS)})s?)?(?: and (?:a|one) (?P<and_part>half|third|"
    rf"quarter))?\b(?P<percent> per ?cent\b)?"
    r"|"
    r"(?P<hundredths>百分之)?(?P<minus>负)?(?P<han>[零一二三四五六七八九两十][零〇一二三四五六七八九两十百千万亿]{0,24})"
    r"(?:分之(?P<over>[一二三四五六七八九十]{1,3}))?(?![共些下起定样般直步])",
    re.I,
)
PLAIN = regex(r"-?(?:0|[1-9]\d{0,200})")
_AROUND = " \t\n$*`"


def _decimal(digits: str) -> Fraction:
    if re.fullmatch(r"(?:\d{1,3}(?:\.\d{3})*,\d{1,2}|0,\d+|\d{1,3}(?:\.\d{3}){2,})", digits):
        digits = digits.replace(".", "").replace(",", ".")
    return Fraction(re.sub(r"[^-\d.]", "", digits))


def written(value: Fraction) -> str:
    """A value as a decimal where that ends, or else as a fraction."""
    if 10**1300 % value.denominator:
        return str(value)
    with localcontext(prec=3000):
        return f"{Decimal(value.numerator) / value.denominator:f}"


def _numeral(match: re.Match[str]) -> Number:
    part = match.groupdict()
    ratio = True
    if top := part["top"] or part["top1"]:
        value = _decimal(top) / _decimal(part["bottom"] or part["bottom1"]) + int(part["whole"] or 0)
    elif proper := _VULGAR.get(part["vulgar"]) or part["proper"]:
        value = Fraction(proper) + int(part["whole2"] or part["whole3"] or 0)
    else:
        ratio = bool(part["under"])
        power = part["e"] or part["ten"] or part["power"] or part["raised"] or part["raised_power"] or "0"
        value = _decimal(part["digits"] or "1") / _decimal(part["under"] or "1")
        value *= Fraction(10) ** int(power.translate(SUPERSCRIPTS))
    value *= _SCALES.get((part["scale"] or "").lower(), 1) * (-1 if part["sign"] or part["late"] else 1)
    value *= _SHORT_SCALES.get(part["short"], 1)
    unit = units.unit_at(match.string, match.end())
    lead = re.match(r"\\?[$€£¥₹]?\s?", match[0]) if "frac" not in match[0][:6] else None
    start = match.start() + (lead.end() if lead else 0)
    return Number(value, str(value) if ratio else written(value), bool(part["percent"]), unit, start, match.end())


def numerals(text: str) -> Iterator[Number]:
    for match in _NUMERAL.finditer(text):
        try:
            yield _numeral(match)
        except (ValueError, ZeroDivisionError):
            continue


def _add_up(tokens: list[str], digits: dict[str, int], scales: dict[str, int], large: int) -> int:
    total = section = last = 0
    for token in tokens:
        if token in digits:
            last = last * 10 + digits[token] if digits is _HAN else last + digits[token]
        elif scales.get(token, 0) >= large:
            total, section, last = total + ((section + last) or 1) * scales[token], 0, 0
        elif token in scales:
            section, last = section + (last or 1) * scales[token], 0
    return total + section + last


def spelled(text: str) -> Iterator[Number]:
    """Numbers in English or Chinese words."""
    for match in _SPELLED.finditer(text):
        if match["han"]:
            value = Fraction(_add_up(list(match["han"]), _HAN, _HAN_SCALES, 10**4))
            if match["over"] and value:
                value = _add_up(list(match["over"]), _HAN, _HAN_SCALES, 10**4) / value
        else:
            count = _add_up(re.split("[ -]", match["words"].lower()), _WORDS | {"a": 1}, _SCALES, 1000)
            value = Fraction(count, _PARTS.get((match["part"] or "").lower(), 1))
            value += Fraction(1, _PARTS[match["and_part"].lower()]) if match["and_part"] else 0
        value *= -1 if match["sign"] or match["minus"] else 1
        percent = bool(match["percent"] or match["hundredths"])
        yield Number(value, str(value), percent, units.unit_at(text, match.end()), *match.span())


_ONLY_UNIT = regex(rf"\s?(?:{units.NAMES}|°|degrees?)?", re.I)


@lru_cache(maxsize=4096)
def as_number(text: str) -> Number | None:
    """The number that the whole text is, with or without a unit."""
    if PLAIN.fullmatch(text):
        return Number(Fraction(int(text)), text, end=len(text))
    text = fold(text[:1500]).strip(_AROUND).removeprefix("+").removesuffix(".")
    for number in (*numerals(text), *spelled(text))[:1]:
        if not text[: number.start].strip("\\$€£¥₹ ") and _ONLY_UNIT.fullmatch(text, number.end):
            return number
    return None


def rounds_to(exact: Fraction, shown: str) -> bool | None:
    """Whether the decimal `shown` is `exact`, rounded. None where it is, but has too few digits to be sure."""
    if not re.fullmatch(r"-?\d+\.\d+", shown):
        return False
    places, digits = len(shown.partition(".")[2]), len(shown.replace(".", "").lstrip("-0"))
    error = abs(exact - Fraction(shown))
    if digits >= 15 and error <= abs(exact) / 10**14:  # a float's noise, as in 3244047.0999999996
        return True
    if error * 2 * 10**places > 1 or digits < 2:
        return False
    return True if digits >= 3 and places >= 2 and digits + places >= 6 else None
