"""A reply's own final answer.

The order of trust is `Final: ...` or its like, the last marked answer, and then the opening and closing sentences.
A correction that follows the answer replaces it.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from debategraph.answers import phrases, prose
from debategraph.answers.extraction import json_labels, markers, unmarked
from debategraph.answers.extraction.by_kind import options_of, read
from debategraph.answers.numerals import PLAIN
from debategraph.answers.patterns import regex
from debategraph.answers.prose import UNDECIDED, Found
from debategraph.state import AnswerKind, Question, kind_of
from debategraph.text import LONG_REPLY

_READ_AT_EACH_END = 8000
_ENDING = 60
"""The sentences that hold this many last characters are read first, and are mostly enough."""

_SIMPLE = rf"(?:(?P<number>{PLAIN})|\(?(?P<letter>[A-Z])\)?)"
_COMMON_ENDING = regex(
    r"(?:(?P<final>(?<![^\n])(?:Final(?: [Aa]nswer)?: |\s{0,8}\"answer\": \"?)|The final answer is:? )|"
    rf"(?:(?:So|Thus|Therefore), t|T)he (?:correct )?answer is:? )(?:\$?\\boxed\{{)?{_SIMPLE}[\"\s}}$`]{{0,12}}\.?"
)
_TURN = (
    r"(?:<\|\w{1,20}\|>\s?){0,3}(?:(?:Next |New )?(?:(?P<task>\[?[Qq]uestion|Q|Problem|Exercise|问题)|User|Human|USER|"
    r"Instruction)(?:(?: ?#?\d{1,3})?\**[:：\]]| \d\d?[.\n])|(?<=\|>)user\b|(?<=oftext\|>)|<\|user\|>|\[INST\])"
)
_NEXT_QUESTION = [regex(rf"\n[#* ]{{0,6}}{_TURN}"), regex(rf">(?<=[r|]>){_TURN}")]
_OUTRANKS = ("final", "answer>", 'answer"', "answer'", 'choice"', "_box", "#### ", "最终", "最終")
_CORRECTION = regex(
    r"\b(?:wait|hold on|actually|oops|sorry|correction|corrected|scratch that|on (?:second thought|reflection)|"
    r"my mistake|re(?:consider\w{0,5}|think\w{0,3}|-?(?:read|calculat|comput|count)(?:e|ing)?)|edit(?=:)|let me redo|"
    r"(?:look|think)\w{0,3} (?:about it |at it )?again|chang(?:e|ed|ing) my mind|i (?:meant?|made a mistake|was wrong|"
    r"forgot|misread|miscounted|take that back)|th(?:at|is)(?: is|'s| was) (?:wrong|incorrect|not right))\b|"
    r"[.!?\n] ?(?:hmm, )?no[,:]|等等|不对|更正|算错|再想想|重新"
)
_WITHDRAWS = regex(r"wrong|incorrect|not right|mistake|scratch that|take that back|不对|算错", re.I)
_CONFIRMS = regex(r"(?i)\b(?:check|verify|confirm|holds\b|stands\b|works\b|fine\b|(?:is|was|'s) (?:right|correct)\b)")
_PLACEHOLDER = regex(r"\W*(?:<[a-z ]{3,40}>|\[(?:your|the|answer)[a-z ]{0,30}\]|\.{2,}|…)?\W*", re.I)


class Reading(NamedTuple):
    found: Found | None
    """None where no answer was found, and with no `answer` where the reply hedges, abstains or breaks off."""
    rank: int | None = None
    """That of the marker, if there is one."""
    text: str = ""
    """The reply's own words, as far as they were read."""
    offset: int = 0
    """What to add to a place in `text` for the place in the reply."""

    @property
    def answer(self) -> str | None:
        return (self.found.answer or None) if self.found else None


def _marked(text: str, question: Question, after: int = 0) -> Reading:
    found = markers.marks(text, after, choice=kind_of(question) == "choice")
    left_blank = bool(found) and text[found[-1].start - 1 : found[-1].end + 1] in ('""', '" "')
    for mark in () if left_blank else sorted(found, reverse=True):
        body = markers.content(text, mark)
        if not body.isalnum() and body.isascii() and _PLACEHOLDER.fullmatch(body):
            continue
        rivals = "\\boxed" in body and re.search(r"\bor\b", body)
        if rivals and re.search("either|could|might|maybe", text[prose.sentence_start(text, mark.start) : mark.start]):
            return Reading(UNDECIDED, mark.rank, text)
        answer = read(body, question, marked=True, closed=mark.closed)
        if answer and answer.answer and len(body) == mark.end - mark.start >= answer.end:
            return Reading(answer.moved(mark.start), mark.rank, text)
        if answer or (mark.rank == markers.FINAL and kind_of(question) == "choice" and len(body.split()) <= 4):
            return Reading(Found(answer.answer if answer else None, mark.start, mark.end), mark.rank, text)
    left_open = found and found[-1].closed and found[-1].start == found[-1].end
    return Reading(UNDECIDED if left_open or left_blank else None, None, text)


def _corrected(reading: Reading, question: Question, cut_off: bool) -> Reading:
    """The answer that stands once the rest of the reply is read."""
    text = reading.text
    for _ in range(5):
        cue = _CORRECTION.search(prose.lower(text), reading.found.end) if reading.found and reading.found.end else None
        if not cue:
            break
        rest, later = text[cue.start() :], _marked(text, question, cue.start())
        withdrawn = _WITHDRAWS.search(rest, 0, 60)
        if not later.found and not cut_off and (withdrawn or not _CONFIRMS.search(rest)):
            # `Actually` also opens mere remarks, so it corrects only with a plain new statement.
            restated = re.search(r"(?i)\b(?:it(?:'s| is)|should be|must be|make that|I mean|so|instead)\b", rest)
            if withdrawn or restated or cue[0] not in ("actually", "sorry"):
                later = Reading(unmarked.closing(text, question, cue.end()), markers.PASSING, text)
        if not later.found:
            # `That is wrong` may be about a blanked quotation just before it.
            own = "      " not in text[max(0, cue.start() - 40) : cue.start()]
            return Reading(UNDECIDED, markers.PASSING, text) if withdrawn and own else reading
        reading = later
    return reading


def _spoken(text: str, question: Question) -> tuple[str, bool]:
    text = prose.fold(text)
    if "_" in text and kind_of(question) == "choice":
        text = re.sub(r"(?<=[a-z]{3})\\?_(?=[A-Z]\b)", prose.blank, text)  # Choice_A
    return markers.without_placeholders(text)


def _from_the_end(text: str, question: Question, cut_off: bool) -> Reading | None:
    """The marked answer in the last sentences, unless an earlier marker may outrank it or belong with it."""
    kind, keyed = kind_of(question), text.rfind('"answer":', -2000)
    line = text.rfind("\n", 0, keyed if keyed > 0 else None) + 1
    start = line if keyed > 0 else len(text) - len(text[line:].rpartition(". ")[2])
    ending = _COMMON_ENDING.fullmatch(text, start)
    sort, last = ("letter", chr(ord("@") + len(options_of(question)))) if kind == "choice" else ("number", "9")
    if ending and ending[sort] and ending[sort][0] <= last and kind != "boolean":
        rank = markers.FINAL if ending["final"] else markers.STATED
        reading = Reading(Found(ending[sort], *ending.span(sort)), rank, text)
    else:
        start = line if keyed > 0 else max(text.rfind("\n", 0, -_ENDING), text.rfind(". ", 0, -_ENDING)) + 1
        if not start or not markers.MARKER.search(prose.lower(text[start:])):
            return None
        reading = _marked(prose.own_words(_spoken(text[start:], question)[0]), question)
        if not reading.rank or (reading.rank < markers.FINAL and "\\boxed" in text[max(0, start - 200) : start]):
            return None
        reading = _corrected(reading, question, cut_off)._replace(offset=start)
    earlier = "" if reading.rank == markers.FINAL else text[:start].lower().replace("finally", "")
    return None if any(map(earlier.__contains__, _OUTRANKS)) else reading


def _whole(text: str, question: Question, cut_off: bool) -> Reading:
    kind, (spoken, echoed) = kind_of(question), _spoken(text, question)
    reading = _marked(text := prose.own_words(spoken), question)
    if reading.found or (cut_off and kind not in ("choice", "boolean")):
        return reading
    if cut_off:
        return reading._replace(found=unmarked.opening(text, question))
    found = unmarked.bare(text, question) or unmarked.closing(text, question)
    if not found and kind is None:
        found = unmarked.of_unknown_kind(text, question, echoed)
    return reading._replace(found=found)


def _read(text: str, question: Question, cut_off: bool) -> Reading:
    kind, options = kind_of(question), question.get("choices") or ()
    if (skipped := len(text) - 2 * _READ_AT_EACH_END) > 0:
        text = text[: _READ_AT_EACH_END - 1] + "\n" + text[-_READ_AT_EACH_END:]
    reading = _from_the_end(text, question, cut_off) or _corrected(_whole(text, question, cut_off), question, cut_off)
    if skipped > 0 and reading.found and reading.found.start + reading.offset >= _READ_AT_EACH_END:
        reading = reading._replace(offset=reading.offset + skipped)
    truths = [phrases.TRUTH.get(option.lower().strip(" .")) for option in options] if len(options) == 2 else []
    if kind == "choice" and set(truths) == {"yes", "no"} and not (reading.rank and reading.answer):
        verdict = _read(text, {"text": question["text"], "kind": "boolean"}, cut_off)
        if verdict.found and verdict.answer:
            return verdict._replace(found=verdict.found._replace(answer="AB"[truths.index(verdict.answer)]))
    return reading


@lru_cache(maxsize=4096)
def _trimmed(answer: str, asked: str, kind: AnswerKind | None) -> str:
    """Trimming a phrase can lay bare more to trim. Going on to the end makes `extract` idempotent."""
    question: Question = {"text": asked, "kind": kind} if kind else {"text": asked}
    for _ in range(8):
        again = phrases.read_phrase(answer, asked) if kind == "text" else _read(answer, question, False).found
        if not again or not again.answer or again.answer == answer:
            break
        answer = again.answer
    return answer


def read_reply(reply: str, question: Question, cut_off: bool = False) -> Reading:
    """The answer of a reply, and how it was found. It ends where the model invents another question or turn."""
    if len(reply) > LONG_REPLY:
        return _read_reply(reply, question, cut_off)
    return _kept_reading(
        reply, question.get("text", ""), kind_of(question), tuple(question.get("choices") or ()), cut_off
    )


@lru_cache(maxsize=128)
def _kept_reading(reply: str, asked: str, kind: AnswerKind | None, choices: tuple[str, ...], cut_off: bool) -> Reading:
    """A debate's last reply is graded right after its turn has read it."""
    question: Question = {"text": asked, "choices": list(choices)}
    return _read_reply(reply, {**question, "kind": kind} if kind else question, cut_off)


def _read_reply(reply: str, question: Question, cut_off: bool) -> Reading:
    if (kind := kind_of(question)) == "open":
        return Reading(None)
    text = prose.visible(reply)
    if kind in (None, "text") and (labelled := json_labels.answer_in(text)):
        return Reading(Found(labelled, text.find("{"), text.rfind("}") + 1), None, text)
    labels = [label for pattern in _NEXT_QUESTION for label in islice(pattern.finditer(text, 0, 40_000), 4)]
    for label in sorted(labels, key=re.Match.start):
        posed = set(phrases.words(text[label.end() : label.end() + 300].lstrip(" *\n").partition("\n")[0]))
        if len(posed & set(phrases.words(question["text"][:3000]))) >= 0.9 * len(posed):
            continue  # the question that was asked
        reading = _read(text[: label.start() + 1].rstrip(), question, False)
        # Without a marker before it, `Question:` may be a step of the working that leads to the final line.
        step = label["task"] and not reading.rank and _read(text, question, cut_off).rank == markers.FINAL
        if reading.found and not step:
            break
    else:
        reading = _read(text, question, cut_off)
    found = reading.found
    if not found or not found.answer or found.answer.isalnum() or (kind and " " not in found.answer):
        return reading
    return reading._replace(found=found._replace(answer=_trimmed(found.answer, question["text"], kind)))


def extract(reply: str, question: Question, *, cut_off: bool = False) -> str | None:
    """The reply's own final answer, short and tidy. None where it hedges, abstains or never answers."""
    return read_reply(reply, question, cut_off).answer


def answer_span(reply: str, question: Question) -> tuple[int, int] | None:
    """Where in the reply the answer that `extract` gives is written."""
    reading = read_reply(reply, question)
    if not reading.found or not (answer := reading.found.answer):
        return None
    _, start, end = reading.found.moved(reading.offset)
    at = reply.find(answer, start, end) if len(answer) > 1 else -1
    return (at, at + len(answer)) if at >= 0 else (start, end)
