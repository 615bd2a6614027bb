"""The answer of a reply that marks none: its opening, or its closing sentences."""

import re

from debategraph.answers import latex, phrases, prose
from debategraph.answers.extraction import choices, quantities
from debategraph.answers.extraction.by_kind import SHORT, options_of, read, whole
from debategraph.answers.numerals import as_number
from debategraph.answers.patterns import regex
from debategraph.answers.prose import UNDECIDED, Found, abstains
from debategraph.state import Question, kind_of

_MOST_SENTENCES = 12
_CLOSING = 3000
"""The characters at the end that are read as sentences."""

_AFTERWORD = regex(
    r"\W{0,6}(?:(?:to |let me |let's |we can |quick |as a )?(?:double.)?(?:check|verif)|confidence|certainty|"
    r"(?:please )?note\b|proof:|sanity|(?:I )?hope |let me know|(?:this|that) (?:only )?(?:took|takes) (?:me )?\w+ "
    r"(?:steps|tries)|I (?:have )?(?:double.)?(?:checked|verified) (?:it|this)|I(?: am|'m) \d+% |sources?:|"
    r"references?:|as an AI\b(?!.*\bbut\b)|验算|检验|置信度)",
    re.I,
)
_CONCLUDES = regex(r"(?:^|\n|[.,;] )\W{0,3}(?:[Ss]o|[Tt]herefore|[Tt]hus|[Hh]ence|In total)\b|所以|因此")
_DANGLING = regex(
    r"(?:\b(?:the|an|of|to|and|or|but|by|with|which|that|then|so|we|from|for|because|if|are|get|gives|equals)|"
    r"(?<!it )\bis|(?<!^)\ba|[,(=×{:，]|\s[-+*/]|\\[a-z]+\{[^}]{0,40}|(?:Next|Second|Third|Now),? \(?[A-Z]\)?)$"
)
_NUMBERING = regex(r"^[ *]{0,6}\d{1,2}(?:[.)](?= +\S)|\. *\Z)", re.M)


def opening(text: str, question: Question) -> Found | None:
    """The answer of a reply that gives it first and explains after."""
    kind, options, (at, sentence) = kind_of(question), options_of(question), next(prose.sentences(text), (0, ""))
    rest = text[at + len(sentence) :]
    if kind == "choice":
        named = None if choices.LISTED.match(sentence) else choices.whole_option(sentence, options)
        return choices.opening_letter(text, options) or (named and named.moved(at))
    if kind == "boolean":
        found = phrases.opening_truth(text[at : at + 200])
        if not found and re.match(r"(?i)(?:the|this|that) (?:statement|claim) is(?:n't| not)? \w+\W*$", sentence):
            found = phrases.read_truth(sentence, question["text"])
    elif kind in ("number", "math"):
        counted = kind == "number" and re.fullmatch(r"\W{0,3}\d[\d,.]*(?: [a-z]+){1,2}\W*", sentence)
        bare = (len(sentence) < 80 and as_number(sentence)) or (counted and rest.lstrip(".").startswith("\n\n"))
        if not bare or (sentence.strip("*") == "1" and rest.startswith(". ")):
            return _in_bold(text, question)
        found = read(sentence, question, marked=True)
    elif sentence.endswith(":") or rest.startswith("?") or re.match(r"(?i)\W*(?:let|I|hmm|sure|ok|well)\b", sentence):
        return None
    elif (found := read(sentence, question, marked=True)) and len((found.answer or "").split()) > 4:
        return None if _CONCLUDES.search(rest) else found.moved(at)
    return found and found.moved(at)


def _in_bold(text: str, question: Question) -> Found | None:
    """The one number that a reply sets in bold, unless it goes on to work out another."""
    bold = list(re.finditer(r"\*\*([-$]?\d[\d,./]{0,20}%?(?: [a-z]{1,20}){0,2})\.?\*\*(?!:)", text))
    if len({match[1] for match in bold}) != 1 or _CONCLUDES.search(text, bold[-1].end()):
        return None
    found = None if "=" in text[bold[-1].end() :] else read(bold[-1][1], question, marked=True)
    return found and found.moved(bold[-1].start(1))


def _said(text: str, after: int) -> list[tuple[int, str]]:
    found = prose.sentences(text, max(after, len(text) - _CLOSING))
    return [(at, sentence[-600:]) for at, sentence in found if not _AFTERWORD.match(sentence)]


def closing(text: str, question: Question, after: int = 0) -> Found | None:
    """The opening answer if there is one, and otherwise that of the last sentence that has one."""
    kind, options = kind_of(question), options_of(question)
    if kind == "choice" and len(set(choices.LISTED.findall(text))) > 2:
        text = _without_listing(text)
    if re.search(r"\n[ *]{0,6}2[.)] ", text):
        text = _NUMBERING.sub(prose.blank, text)
    said = _said(text, after)
    if not said or (kind is None and (len(said) > 1 or len(said[0][1].split()) > SHORT)):
        return None
    if len(said) > 1 and not after and (found := opening(text, question)):
        return found
    if (len(said) > 1 or len(said[-1][1].split()) > 3) and text[-1] != "." and _DANGLING.search(text[-60:].rstrip()):
        return UNDECIDED
    if kind == "number" and len(said) > 1 and re.search(r"\d", said[-2][1]):
        said = said[:-1] if quantities.is_remark(said[-1][1], question["text"]) else said
    for at, sentence in reversed(said[-_MOST_SENTENCES:]):
        if abstains(sentence) and not (kind == "choice" and choices.whole_option(sentence, options)):
            return UNDECIDED
        if text[at + len(sentence) :][:1] in ("?", "？"):
            continue
        bare = len(said) == 1 and not after and not latex.has_words(sentence)
        if found := read(sentence, question, marked=bare):
            return found.moved(text.find(sentence, at))
    return None


def of_unknown_kind(text: str, question: Question, echoed: bool) -> Found | None:
    """The answer that ends a longer reply to a question of unknown kind."""
    if not (said := _said(text, 0)):
        return None
    at, last = said[-1]
    if quantities.is_asked_for(question["text"]) or (echoed and re.search(r"(?:=|\bis) \W?\d[\d,.]*$", last)):
        found = closing(text, {**question, "kind": "number"})
        return found if found and (found.start >= at or found.start <= said[0][0] + 2) else None
    found = read(last, question, marked=True) if echoed else None
    return found.moved(at) if found and len((found.answer or "").split()) <= 3 else None


def _without_listing(text: str) -> str:
    """Blanks a list of the options. One that comes again after the list is a choice, and stays."""
    seen: set[str] = set()

    def once(line: re.Match[str]) -> str:
        again = line[1] in seen or re.search(r"(?i)(?<!not )\bcorrect\b|[✓✔✅]", line[0])
        seen.add(line[1])
        return line[0] if again else prose.blank(line)

    return choices.LISTED.sub(once, text)


def bare(text: str, question: Question) -> Found | None:
    """A whole reply that is one expression or a list of parts, as `extract` itself returns."""
    core = text.strip()
    if kind_of(question) != "math" or "\n" in core or len(core) > 4000 or abstains(core):
        listed = kind_of(question) == "number" and len(core) < 200 and not re.search(r"\n|\.$", core)
        return quantities.read_parts(text, question["text"]) if listed else None
    outside = re.sub(r"\\text\{[^{}]*\}|\\[\\$]|(?:where|for) .*", "", core)
    sentence = re.search(r"[$，是为得]|\*\*|\\[(\[]|\b(?:is|are|get|be|so|gives)\b|^(?i:either|maybe)", outside)
    broken = latex.has_words(core) and (core.endswith("!") or _DANGLING.search(core[-60:]))
    return None if sentence or broken or core.endswith((".", "。", "?")) else whole(text)
