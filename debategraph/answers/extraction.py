"""A reply's own final answer.

The order of trust is a last line `Final: ...`, the last marked answer, and then the closing sentences.
A correction that follows the answer replaces it.
"""

import re
from string import ascii_uppercase

from debategraph.answers import choices, latex, markers, phrases, prose, quantities
from debategraph.answers.numerals import PLAIN, as_number, numerals
from debategraph.answers.prose import ABSTAINS, UNDECIDED, Found
from debategraph.state import AnswerKind, Question

_READ_AT_EACH_END = 20_000
_MOST_SENTENCES = 12
_SHORT = 12

_LAST_LINE = re.compile(r"[*#_ ]{0,6}final(?: answer)?[*_]{0,2}:[*_]{0,2} {0,3}([^\s*]{1,40}?)\**\.?", re.I)
_CORRECTION = re.compile(
    r"\b(?:wait|hold on|actually|oops|sorry|correction|corrected|scratch that|on (?:second thought|"
    r"reflection)|my mistake|"
    r"I (?:made a mistake|was wrong|forgot|misread|miscounted|take that back)|(?:that|this)(?: is|'s|"
    r" was) (?:wrong|incorrect|not right))\b"
    r"|(?:^|[.!?] )(?:hmm, )?no,|等等|不对|更正|算错",
    re.I | re.M,
)
_WITHDRAWS = re.compile(r"wrong|incorrect|not right|mistake|scratch that|take that back|不对|算错", re.I)
_CONFIRMS = re.compile(
    r"\b(?:check\w{0,3}|verify|confirm\w{0,3}|holds|stands|works|fine|(?:is|was|'s) (?:right|correct))\b", re.I
)
_AFTERWORD = re.compile(
    r"\W{0,6}(?:(?:to |let me |let's |we can |quick )?(?:double.)?(?:check|verif)|confidence|note\b|"
    r"I hope|hope |let me know|"
    r"I(?: am|'m) \d+% |sources?:|references?:|验算|检验|置信度)",
    re.I,
)
_DANGLING = re.compile(
    r"(?:\b(?:the|an|of|to|and|or|but|by|with|which|that|then|so|we|from|for|because|if|are|get|gives|equals)|"
    r"(?<!it )\bis|(?<!^)\ba|[,(=×{:，]|\s[-+*/]|\\[a-z]+\{[^}]{0,40})$"
)
_PLACEHOLDER = re.compile(r"\W*(?:<[a-z ]{3,40}>|\[(?:your|the|answer)[a-z ]{0,30}\]|\.{2,}|…)?\W*", re.I)
_NOTHING = re.compile(r"\W*(?:unknown|unclear|undetermined|n/a|null|no answer)\W*", re.I)
_UNWORKED = re.compile(r"[\s$(]*-?\d[\d.() ]*(?:[+*×:]| - )[-+*×\d.() ]*\d[\s)$]*")
_MATHEMATICAL = re.compile(r"[\\^=√π]|\d[a-z]?\s?[-+*/]\s?\w|^\W*[(\[{]-?\d.*,")


def kind_of(question: Question) -> AnswerKind | None:
    return question.get("kind") or ("choice" if question.get("choices") else None)


def _options(question: Question) -> list[str]:
    return question.get("choices") or list(ascii_uppercase[:10])


def _whole(text: str) -> Found | None:
    answer = latex.unwrapped(text)
    return Found(answer, len(text) - len(text.lstrip()), len(text.rstrip())) if answer else None


def _read_any(text: str, asked: str, closed: bool) -> Found | None:
    """An answer to a question of unknown kind."""
    if letter := re.match(r"[\s*]*(?:[Oo]ption )?(?:\(([A-J])\)|([A-J])(?:\)|\.?\W*$))", text):
        return Found(letter[1] or letter[2], *letter.span(letter.lastindex or 0))
    if (truth := phrases.opening_truth(text)) and text[truth.start : truth.end].lower() not in ("si", "non", "ja"):
        return truth
    found = _whole(text) if closed and "\\text" not in text else phrases.read_phrase(text, asked)
    if found is None or found.answer is None:
        return found
    answer = found.answer
    if re.fullmatch(r"0\d+|\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d", answer):
        return found
    first = next(numerals(answer), None)
    counted = first and first.start <= 2 and re.fullmatch(r"\$?(?: [a-z]{2,}){0,3}", answer[first.end :])
    if as_number(answer) or (counted and not quantities.is_symbolic(answer)):
        number = quantities.read_number(answer, asked, marked=True)
        return number and (number.moved(found.start) if number.answer else number)
    if _MATHEMATICAL.search(answer) and not latex.has_words(answer):
        return found._replace(answer=latex.unwrapped(answer))
    return found if len(answer.split()) <= _SHORT and len(answer) <= 120 else None


def _read(text: str, question: Question, *, marked: bool, closed: bool = False) -> Found | None:
    """The answer in one sentence, or in what follows a marker."""
    kind, asked = kind_of(question), question["text"]
    if kind == "choice" and (option := choices.whole_option(text, _options(question))):
        return option
    if marked and (_NOTHING.fullmatch(text) or _abstains(text)):
        return UNDECIDED
    if kind == "choice":
        return choices.read_choice(text, _options(question), marked=marked)
    if kind == "boolean":
        return phrases.read_truth(text, asked)
    if kind == "text":
        return phrases.read_phrase(text, asked)
    if kind is None:
        return _read_any(text, asked, closed)
    if kind == "number":
        plain = latex.unwrapped(text) if "\\boxed" in text else text
        expression = marked and _UNWORKED.fullmatch(plain)
        if not expression and not quantities.is_symbolic(plain):
            return quantities.read_number(plain, asked, marked=marked)
    if closed:
        return _whole(text)
    found = latex.read_math(text, marked=marked)
    if found or marked:
        return found or phrases.read_phrase(text, asked)
    return quantities.read_number(text, asked, marked=False)


def _abstains(text: str) -> bool:
    """Whether a text declines to answer. `I am not sure, but it is 5` and `5, though I am not sure` still answer."""
    match = ABSTAINS.search(text)
    if not match or re.search(r"\b(?:but|guess)\b|但", text[match.end() :]):
        return False
    return bool(re.search(r"\bor\b", text)) or not re.search(
        r"\w.{0,40}\b(?:but|though|although)\b", text[: match.start()]
    )


def _marked(text: str, question: Question, after: int = 0) -> Found | None:
    found = [mark for mark in markers.marks(text, choice=kind_of(question) == "choice") if mark.start >= after]
    for mark in sorted(found, reverse=True):
        body = markers.content(text, mark)
        if _PLACEHOLDER.fullmatch(body) and body.isascii():
            continue
        if "\\boxed" in body and re.search(r"\bor\b", body):
            lead = text[prose.sentence_start(text, mark.start) : mark.start]
            if re.search(r"either|could|might|maybe", lead):
                return UNDECIDED
        if answer := _read(body, question, marked=True, closed=mark.closed):
            shifted = answer.moved(mark.start)
            if len(body) != mark.end - mark.start or shifted.end > mark.end:
                return Found(answer.answer, mark.start, mark.end)
            return shifted if answer.answer else Found(None, mark.start, mark.end)
        if mark.rank == markers.FINAL and kind_of(question) == "choice" and len(body.split()) <= 4:
            return Found(None, mark.start, mark.end)
    left_open = found and found[-1].closed and found[-1].start == found[-1].end
    return UNDECIDED if left_open else None


def _opening(text: str, first: tuple[int, str], question: Question) -> Found | None:
    """The answer of a reply that gives it first and explains after."""
    kind, (at, sentence) = kind_of(question), first
    if kind == "choice":
        if letter := choices.opening_letter(text, _options(question)):
            return letter
        found = None if choices.LISTED.match(sentence) else choices.whole_option(sentence, _options(question))
    elif kind == "boolean":
        found = phrases.opening_truth(text[at : at + 200])
    elif kind in ("number", "math"):
        counted = kind == "number" and re.fullmatch(r"\W{0,3}\d[\d,.]*(?: [a-z]+){1,2}\W*", sentence)
        bare = (
            as_number(sentence) or (counted and text[at + len(sentence) :].lstrip(".").startswith("\n\n"))
        ) and not (sentence.strip("*") == "1" and text[at + len(sentence) :].startswith(". "))
        found = _read(sentence, question, marked=True) if bare else None
    else:
        found = _read(sentence, question, marked=True)
        if found and (
            len(phrases.words(found.answer or "")) > 4 or re.match(r"(?i)\W*(?:let|I|hmm|sure|ok|well)\b", sentence)
        ):
            return None
        if found and found.answer and text[at + len(sentence) :].startswith("\n") and sentence.endswith(":"):
            return None
    return found and found.moved(at)


def _unmarked(text: str, question: Question, after: int = 0) -> Found | None:
    kind = kind_of(question)
    if kind == "choice" and len(set(choices.LISTED.findall(text))) > 2:
        text = _without_listing(text)
    said = [(at, s[-600:] if len(s) > 2000 else s) for at, s in prose.sentences(text, after) if not _AFTERWORD.match(s)]
    if not said or (kind is None and (len(said) > 1 or len(said[0][1].split()) > _SHORT)):
        return None
    if len(said) > 1 and not after and (found := _opening(text, said[0], question)):
        return found
    if len(said[-1][1].split()) > 3 and _DANGLING.search(text[-60:].rstrip()):
        return None
    for at, sentence in reversed(said[-_MOST_SENTENCES:]):
        if _abstains(sentence) and not (kind == "choice" and choices.whole_option(sentence, _options(question))):
            return UNDECIDED
        if text[at + len(sentence) :][:1] in ("?", "？"):
            continue
        bare = len(said) == 1 and not after and not latex.has_words(sentence)
        if found := _read(sentence, question, marked=bare):
            return found.moved(at)
    return None


def _without_listing(text: str) -> str:
    """Blanks a list of the options. One that comes again after the list is a choice, and stays."""
    seen: set[str] = set()

    def once(line: re.Match[str]) -> str:
        again = line[1] in seen or re.search(r"(?i)(?<!not )\bcorrect\b|[✓✔✅]", line[0])
        seen.add(line[1])
        return line[0] if again else prose.blank(line)

    return choices.LISTED.sub(once, text)


def _corrected(text: str, found: Found, question: Question, cut_off: bool) -> Found:
    """The answer that stands once the rest of the reply is read."""
    for _ in range(5):
        cue = _CORRECTION.search(text, found.end)
        if not cue:
            break
        rest = text[cue.start() :]
        later = _marked(text, question, cue.start())
        withdrawn = _WITHDRAWS.search(rest, 0, 60)
        if not later and not cut_off and (withdrawn or not _CONFIRMS.search(rest)):
            # `Actually` also opens mere remarks, so it corrects only with a plain new statement.
            restated = re.search(r"(?i)\b(?:it(?:'s| is)|should be|must be|make that|I mean|so|instead)\b", rest)
            if withdrawn or restated or cue[0].lower() not in ("actually", "sorry"):
                later = _unmarked(text, question, cue.end())
        if not later:
            return UNDECIDED if withdrawn and _own(text, cue) else found
        if later.end <= found.end:
            return later
        found = later
    return found


def _own(text: str, cue: re.Match[str]) -> bool:
    """Whether `that is wrong` is about the reply's answer, and not about a blanked quotation just before it."""
    return "      " not in text[max(0, cue.start() - 40) : cue.start()]


def _bare(text: str, question: Question) -> Found | None:
    """A whole reply that is one expression or label list, as `extract` itself returns."""
    core = text.strip()
    if kind_of(question) != "math" or "\n" in core or len(core) > 4000 or _abstains(core):
        return None
    sentence = core.endswith((".", "。", "?", "!")) or re.search(
        r"[$，]|\*\*|\\[(\[]|\b(?:is|are|get|be|so|gives)\b|[是为得]",
        re.sub(r"\\text\{[^{}]*\}|\\[\\$]|(?:where|for) .*", "", core),
    )
    if sentence or (latex.has_words(core) and _DANGLING.search(core)) or re.match(r"(?i)either|maybe", core):
        return None
    return _whole(text)


def _find(reply: str, question: Question, cut_off: bool) -> Found | None:
    text = prose.visible(reply)
    kind = kind_of(question)
    if last := _LAST_LINE.fullmatch(text, text.rfind("\n") + 1):
        if kind != "choice" and kind != "boolean" and PLAIN.fullmatch(last[1]):
            return Found(last[1], *last.span(1))
        if kind == "choice" and len(last[1]) == 1 and last[1] in ascii_uppercase[: len(_options(question))]:
            return Found(last[1], *last.span(1))
    skipped = max(0, len(text) - 2 * _READ_AT_EACH_END)
    if skipped:
        text = text[: _READ_AT_EACH_END - 1] + "\n" + text[-_READ_AT_EACH_END:]
    text = prose.own_words(text)
    found = _marked(text, question)
    if not found and not cut_off:
        found = _bare(text, question) or _unmarked(text, question)
    elif not found and (first := next(prose.sentences(text), None)) and kind in ("choice", "boolean"):
        found = _opening(text, first, question)
    if found and found.end:
        found = _corrected(text, found, question, cut_off)
    return found.moved(skipped) if found and found.start >= _READ_AT_EACH_END else found


def _settled(reply: str, question: Question, cut_off: bool) -> Found | None:
    kind = kind_of(question)
    found = None if kind == "open" else _find(reply, question, cut_off)
    if not found or not (answer := found.answer):
        return None
    if kind in ("choice", "boolean") or PLAIN.fullmatch(answer):
        return found
    # Trimming a phrase can lay bare more to trim. Going on to the end makes `extract` idempotent.
    for _ in range(8):
        again = _find(answer, question, False) if answer != reply else None
        if not again or not again.answer or again.answer == answer:
            break
        reply, answer = answer, again.answer
    return found._replace(answer=answer)


def extract(reply: str, question: Question, *, cut_off: bool = False) -> str | None:
    """The reply's own final answer, short and tidy. None where it hedges, abstains or never answers."""
    found = _settled(reply, question, cut_off)
    return found.answer if found else None


def answer_span(reply: str, question: Question) -> tuple[int, int] | None:
    """Where in the reply the answer that `extract` gives is written."""
    found = _settled(reply, question, False)
    if not found or not found.answer:
        return None
    at = reply.find(found.answer, found.start, found.end) if len(found.answer) > 1 else -1
    return (at, at + len(found.answer)) if at >= 0 else (found.start, found.end)
