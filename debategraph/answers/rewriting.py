"""Small rewrites of normalised LaTeX, made before two answers are compared."""

import re

from debategraph.answers import latex, units

_FOR_ALL = re.compile(r"(?<=.),? ?\(?(?:\bfor (?:all|every|any|each)\b|\\forall).*")
_CONDITION = re.compile(r",? ?\(?\b(?:where|for some|for|with|such that)\b.*")
_TRAILING_UNIT = re.compile(
    rf"(?<=[\d}})i]) (?:(?:square|sq|cubic) )?(?P<unit>(?![a-z]$|[a-z]\^){units.NAMES}|[a-z]{{3,}}s|"
    rf"units?)(?: ?\^\{{[23]\}})?$"
)
_TEXT_UNIT = re.compile(r"(?<=[\d}i])(?:\s|\\[,; ]|~){0,3}\\(?:text|mathrm|mbox)\{[\s~]?(m|g|s|h|L)\}(?:\^\{?[23]\}?)?")


def letters(text: str) -> set[str]:
    return set(re.findall("[a-zA-Z]", re.sub(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+", "", text))) - {"e", "i"}


def with_golds_parameter(answer: str, gold: str, question: str) -> str:
    """Renames a free constant that the answer introduces, as the n of `n\\pi` where the gold has `k\\pi`."""
    mine, theirs = (letters(text.rpartition("=")[2]) for text in (answer, gold))
    new, old = mine - theirs, theirs - mine
    if len(new) != 1 or len(old) != 1 or latex.has_words(answer + " " + gold):
        return answer
    (letter,), (wanted,) = new, old
    given = set(re.findall(r"(?<![a-zA-Z\\])[a-zA-Z](?![a-zA-Z])", question))
    if (
        letter in given
        or letter not in "cCkKmnt"
        or (wanted in given and wanted != letter.swapcase() and "\\pi" not in gold)
    ):
        return answer
    return re.sub(r"\\[a-zA-Z]+|[a-zA-Z]", lambda token: wanted if token[0] == letter else token[0], answer)


def squeezed(text: str) -> str:
    return re.sub(r"(?<!\d) | (?!\d|\\frac)", "", text)


def statement(text: str) -> tuple[str, str]:
    """An answer's mathematics, and the condition in words that follows it."""
    text = (
        _FOR_ALL.sub("", latex.normal(_TEXT_UNIT.sub(lambda unit: " meters" * (unit[1] == "m"), text)), count=1) or text
    )
    condition = _CONDITION.search(text, 1)
    return (text[: condition.start()], condition[0]) if condition else (text, "")


def quotient(ratio: re.Match[str]) -> str:
    plain = re.fullmatch(r"[\d.]+", ratio[1] + ratio[2])
    return f"{ratio[1]}/{ratio[2]}" if plain else f"\\frac{{{ratio[1]}}}{{{ratio[2]}}}"


def without_unit(text: str) -> tuple[str, units.Unit | None]:
    match = _TRAILING_UNIT.search(text)
    return (text[: match.start()].strip(), units.unit_at(text, match.start())) if match else (text, None)


def without_degrees(text: str, radians: bool) -> str:
    if radians or re.search(latex.FUNCTIONS, text):
        return re.sub(r"([\d.]+) ?\^\\circ", r"(\\frac{\1\\pi}{180})", text)
    return text.replace("^\\circ", "").strip()


def for_parser(text: str) -> str:
    """Spells out what the parser would misread, such as `n(n+1)` as a call, and repeating decimals."""
    text = re.sub(r"(\d*)\.(\d*)\\overline\{(\d{1,30})\}", _repeating, text)
    text = re.sub(
        r"(\\[a-zA-Z]+(?:[_^]\{[^{}]*\})*)|([a-eh-zA-Z\d)]) ?(?=\()", lambda m: m[1] or m[2] + "\\cdot ", text
    )
    return re.sub(r"(?<=\d) ?(?=\\frac(?!\{\d+\}\{\d+\})|\\sqrt|\\binom)", r"\\cdot ", text).replace("\x1e", "\\\\")


def _repeating(match: re.Match[str]) -> str:
    whole, fixed, cycle = match.groups()
    below = "9" * len(cycle) + "0" * len(fixed)
    return f"({whole or 0}.{fixed or 0}+\\frac{{{int(cycle)}}}{{{below}}})"
