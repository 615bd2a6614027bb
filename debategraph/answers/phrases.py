"""Short answers in words: yes or no, and phrases."""

import re
import unicodedata
from functools import lru_cache

from debategraph.answers.patterns import regex
from debategraph.answers.prose import UNDECIDED, Found, blank

_YES = (
    "absolutely certainly affirmative indeed sure 有 yes true yeah yep correct sí si oui ja sim да 是 是的 对 "
    "对的 正确 "
    "会 能 可以 はい 네 예 نعم हाँ हां"
)
_NO = (
    "没有 no false nope incorrect untrue non nein não нет 否 不 不是 不是的 不对 错 错误 不正确 不会 不能 "
    "不可以 いいえ 아니요 아니오 لا नहीं"
)
TRUTH = dict.fromkeys(_YES.split(), "yes") | dict.fromkeys(_NO.split(), "no")
_OPENS = regex(
    rf"[\W_]{{0,8}}(?:\\text(?:bf)?\{{)?(?:(?:well|so|absolutely|definitely|probably),? )?"
    rf"({'|'.join(sorted(TRUTH, key=len, reverse=True))})(?=\s?(?:[^\w\s-]|_|$)|\s-|\s(?:it|I|because|"
    rf"since|as|they|the|there)\b)",
    re.I,
)
_EMPHATIC = regex(
    r"[\s*]{0,4}((?:of course|absolutely|certainly|definitely|surely|clearly|probably)(?: not)?|"
    r"not (?:at all|really|quite))"
    r"(?=[*]{0,2}(?:[.!;:]|$)|(?<=not),|(?<=all),)",
    re.I,
)
_TRUTH_WORD = regex(
    r"(?P<not>(?:\bnot|n't|\bnever) (?:say |be |a |quite )?\W?)?\b(?P<word>yes|true|false|no(?! (?!and\b|"
    r"or\b|because\b)\w)|"
    r"(?:(?<=is )|(?<=not )|(?<='s )|(?<=n't ))(?:(?:in)?(?:correct|accurate|valid)|the case|untrue|"
    r"(?:right|wrong)(?! ?[\w-]))|holds?(?= ?(?:[.,;]|$)))\b|(?P<han>不正确|不对|不成立|正确|错误|是对的|是错的)",
    re.I,
)
_BESIDE_THE_POINT = regex(
    r"\b(?:it|that|this) would (?:only )?be (?:true|false) (?:for|if|only|of)\b.*|\b(?:no|without(?: a|"
    r" any)?) (?:doubt|question)\b(?: about it| that)?|毫无疑问",
    re.I,
)
_OPINION = regex(r"(?i)\W*I(?: do not| don't| would|'d)? (?:think|believe|say|suppose|guess) (?:so|not)\W*")
_NEGATION = regex(r"\b(?:not|no|never|cannot|neither|none|unable|incapable)\b|n't|[不没无]", re.I)
_MAYBE = regex(r"\b(?:might|maybe|perhaps|whether|if|could be|may be|sometimes)\b|可能|也许", re.I)
_GRAMMAR = frozenset(
    "a an the is are was were be do does did can could will would has have there this that it in of or any true false "  # noqa: SIM905
    "yes no please answer image picture 吗 呢".split()
)
_HAN = "\u3040-\u30ff\u4e00-\u9fff"
_TOKEN = regex(rf"[{_HAN}]|(?<!\w)-?\d+(?:\.\d+)?(?!\w)|[^\W_{_HAN}]+(?:[+#]+(?!\w))?")
_ACCENT = regex("(?<=[a-zα-ω])[\u0300-\u036f]+")


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    """The words of a phrase, without case, accents, punctuation or a leading article."""
    plain = unicodedata.normalize("NFKC", _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))
    plain = re.sub(r"\\(?:text|math)[a-z]{0,4}\b|(?<=\b[a-z])\.|'", "", plain).replace("&", " and ")
    # Vowel signs of Indic scripts and Thai are no word characters, but they tell words apart.
    if not plain.isascii():
        plain = "".join(f"m{ord(c)}" if unicodedata.category(c)[0] == "M" else c for c in plain)
    found = _TOKEN.findall(plain)
    return tuple(found[1:] if len(found) > 1 and found[0] in ("the", "a", "an") else found)


def _stems(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in words(text) if word not in _GRAMMAR]


def opening_truth(text: str) -> Found | None:
    """The yes or no that a text opens with."""
    if emphatic := _EMPHATIC.match(text):
        return Found("no" if "not" in emphatic[1].lower() else "yes", *emphatic.span(1))
    match = _OPENS.match(text)
    if not match or re.match(r"\s?(?:/|,? ?or\b|\?|？)", text[match.end() :]):
        return None
    return Found(TRUTH.get(match[1].lower()), *match.span(1))


def contradicted(text: str) -> Found | None:
    """The opposite of the one verdict that a reply reports and then disagrees with."""
    dissent = re.search(r"(?i)\bI disagree\b|\b(?:that|which) is (?:wrong|mistaken)\b", text)
    said = {TRUTH[word.lower()] for word in re.findall(r"(?i)\b(?:yes|no|true|false)\b", text)}
    return Found("no" if "yes" in said else "yes", *dissent.span()) if dissent and len(said) == 1 else None


def read_truth(text: str, question: str) -> Found | None:
    """Yes or no, said outright or by repeating the question as a statement."""
    text = _BESIDE_THE_POINT.sub(blank, text)
    if found := opening_truth(text):
        return found
    if text.strip(" *.()") in ("Y", "N", "T", "F"):
        return Found("yes" if text.strip(" *.()") in "YT" else "no", 0, len(text))
    said = []
    for match in _TRUTH_WORD.finditer(text):
        word = (match["word"] or match["han"]).lower().removeprefix("是")
        yes = TRUTH.get(word) == "yes" or word in ("right", "accurate", "valid", "hold", "holds", "the case")
        said.append(Found("yes" if yes != bool(match["not"]) else "no", *match.span()))
    if len({found.answer for found in said}) > 1 and not re.search(r"\bbut\b|但", text):
        return UNDECIDED
    if said and (turn := re.search(r"\bbut\b", text[said[-1].end :])):
        at = said[-1].end + turn.end()
        if later := _echo(text[at:], question):
            return later.moved(at)
    if said:
        return UNDECIDED if _MAYBE.search(text) else said[-1]
    return None if _MAYBE.search(text) else _echo(text, question)


def _echo(text: str, question: str) -> Found | None:
    if opinion := _OPINION.fullmatch(text):
        return Found("no" if _NEGATION.search(opinion[0]) else "yes", 0, len(text))
    clause = re.split(r"(?i)\b(?:so|therefore|thus)\b|所以", text)[-1]
    clause = re.split(r"(?i)\b(?:because|since|but|(?<=, )(?:not|with|as|which)|and (?:not|no))\b|[;，]", clause)[0]
    asked, said = _stems(question[-600:].split("?")[0].split(":")[-1]), _stems(clause)
    negated = bool(_NEGATION.search(clause))
    short = re.fullmatch(
        r"(?i)\W*(?:(?:of course|I (?:do not |don't )?(?:think|believe)|clearly|surely|in fact|actually),? )?"
        r"(?:it|they|there|he|she)(?: (?:certainly|really|definitely))?(?: |(?='))(?:'s|'re|is|are|does|"
        r"do|can|was|has|have|did|were|will)(?: ?not|n?'t)?(?: indeed)?(?:,.*|\W*)",
        clause,
    )
    # `It isn't prime` leaves out the subject, and keeps the words that follow it in the question.
    kept = [
        word for word in said if word not in ("they", "he", "she", "not", "isnt", "arent", "doesnt", "dont", "cannot")
    ]
    kept = [word for word in kept if word not in ("indeed", "really", "certainly", "definitely", "clearly", "never")]
    pronoun = (
        re.match(r"(?i)\W*(?:it|they|he|she)\b", clause)
        and kept
        and kept in (asked[1:], asked[1:-1], asked[-len(kept) :])
    )
    rest = iter(said)
    if short or pronoun or (asked and all(word in rest for word in asked)):
        return Found("no" if negated != bool(_NEGATION.search(question)) else "yes", 0, len(text))
    denied = re.search(r"(?:, not|rather than) ([^,;]+)", text)
    if denied and (ending := _stems(denied[1])) and asked[-len(ending) :] == ending and not _NEGATION.search(question):
        return Found("no", 0, len(text))
    return None


_WRAPPER = regex(r"\$?\\(?:text|textbf|mathrm|mathbf)\{([^{}]{1,300})\}\$?\W{0,3}$")
_EMPHASIS = regex(r"\*\*([^*\n]{1,120})(?<!:)\*\*(?!:)")
_LEAD = regex(
    r"(?:(?:so|thus|therefore|hence|well|still|actually|yes|no|ok|okay|sorry|I mean|correction)(?:[,:]| (?=\d))\s?|"
    r"(?:but|however|yet|so),? (?=it |I )|"
    r"I(?: would|'d| still| now)? (?:think|believe|say|guess|call it)(?: that)? |(?:it|that|this)(?:'s|"
    r" is| was| must be| would be) |"
    r"(?:probably|clearly|definitely|simply|most likely|indeed|called|known as|of course),? |应该是|就是){1,4}",
    re.I,
)
_TAIL = regex(
    r",? (?:because|since|which|as it|not|rather than|but|although|though)\b(?<!\bor not)|, (?:as|who|"
    r"where|an?|the|I|so|with|on|in|at|near|located|of course)\b|"
    r" \((?=[^()]*\)\W*$)| ?—|(?<![\d)]) - | - (?![\d(])|; |[，；]|(?<=[^\x00-\x7f])\(",
)
_COPULA = regex(
    r" (?:is|are|was|were) (?:called |known as |named |(?:written|painted|made|caused) by |located in |in )?|[是为]"
)
_OWN_VERB = regex(r" ([a-z]{3,20}) (?:it|them|this)\b")
_EDGES = " \t\r\n*_`\"':,.。;!「」《》«»"
_ALTERNATIVES = regex(
    r"(?i)^(?:either|maybe|perhaps|possibly|it could be|it might be)\b.*\bor\b|"
    r"^\S+(?: \S+)?,? or (?!not\b)\S+(?: \S+)?$|或|还是"
)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end]
    start += len(part) - len(part.lstrip(_EDGES.replace(".", "")))
    return start, start + len(text[start:end].rstrip(_EDGES))


def read_phrase(text: str, question: str) -> Found | None:
    """The part of a sentence that answers the question: no lead-in, no reason and none of the question's own words."""
    start, end = _trimmed(text, 0, len(text))
    inner = _WRAPPER.match(text, start) or _EMPHASIS.search(text)
    if inner and not re.search(r"\bor\b|\bnot \*\*" if text.count("**") == 2 else r"\*\*,? (?:or|and)\b", text):
        start, end = _trimmed(text, *inner.span(1))
    if lead := _LEAD.match(text, start, end):
        start = lead.end()
    if re.match(r"(?i)not\b|不是", text[start:end]) and len(text.split()) > 2:
        return None
    if _ALTERNATIVES.search(text[start:end]):
        return UNDECIDED
    if tail := _TAIL.search(text, start + 1, end):
        end = tail.start()
    if copula := _COPULA.search(text, start + 1, end - 1):
        asked = set(words(question[-1000:]))
        left, right = (words(text[a:b]) for a, b in ((start, copula.start()), (copula.end(), end)))
        old = [
            sum(word in asked for word in side if word not in _GRAMMAR) / max(1, len(side)) for side in (left, right)
        ]
        if any(old):
            start, end = (copula.end(), end) if old[0] >= old[1] else (start, copula.start())
        elif text[start:end].startswith("The ") and len(left) <= 2:  # `The author is ...`
            start = copula.end()
    elif (verb := _OWN_VERB.search(text, start + 1, end)) and verb[1] in words(question[-1000:]):
        end = verb.start()
    start, end = _trimmed(text, start, end)
    answer = " ".join(text[start:end].replace("**", "").split())
    if _ALTERNATIVES.search(answer):
        return UNDECIDED
    return Found(answer, start, end) if answer.strip("#-=~.?()[]<>… ") else None


def same_phrase(a: str, b: str, question: str) -> bool:
    """Equal words, or equal but for words that the question supplies, as `Nile` and `the Nile river`."""
    short, long = sorted((words(a), words(b)), key=len)
    if not short:
        return a.strip() == b.strip()
    if short == long or ("".join(short) == "".join(long) and "".join(short).isalpha()):
        return True
    if len(short) == len(long):
        return short[:-1] == long[:-1] and len(short[-1]) > 3 and _plural(short[-1], long[-1])
    asked = set(words(question[-1000:]))
    at = next((i for i in range(len(long) - len(short) + 1) if long[i : i + len(short)] == short), None)
    if at is None or asked.issuperset(short):
        return False
    extra = long[:at] + long[at + len(short) :]
    return (asked | {"the", "in", "of"}).issuperset(extra) and not _NEGATION.search(" ".join(extra))


def sums_up(answer: str, sentence: str, question: str) -> bool:
    """Whether a word or two is the point of a gold that is a whole sentence, as `odd` is of `The function is odd.`"""
    short, long = words(answer), words(sentence)
    if (
        not short
        or len(short) > 3
        or _GRAMMAR.issuperset(short)
        or _NEGATION.search(sentence)
        or {"or", "and"} & set(long)
    ):
        return False
    named = (
        answer[0].isupper()
        and long[: len(short)] == short
        and long[len(short) :][:1] in (("will",), ("wins",), ("has",), ("can",))
    )
    if named or long in ((*short, "is", "right"), (*short, "is", "correct")):
        return True
    if long[-len(short) - 1 :] in (("is", *short), ("are", *short)):
        return True
    asked = set(words(question[-1000:]))
    return set(long) - asked - _GRAMMAR == set(short)


def _plural(a: str, b: str) -> bool:
    return len(b) > 3 and (a + "s" == b or b + "s" == a)
