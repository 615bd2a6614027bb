"""The plain data that a debate passes along. It holds no class instances, so any saver can load it."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice, product
from string import ascii_uppercase
from typing import Annotated, Any, Literal, NotRequired, cast, get_args

from typing_extensions import TypedDict

from debategraph.errors import InputError, suggest

AnswerKind = Literal["choice", "number", "math", "boolean", "text", "open"]
"""`text` is a short phrase. `open` has no short answer (an essay, a translation, a plan), so it cannot be voted on."""

MOST_CHOICES = 2000

DEBATER = "debater"
"""The role of a turn that puts forward an answer of its own. Votes and analyses count only these."""


class Call(TypedDict):
    """What one completion cost. A count that the model did not give is None."""

    key: str
    model: str
    input_tokens: int | None
    output_tokens: int | None
    seconds: float
    price: NotRequired[list[float]]
    """That of its model, for a call that a seat's own code made."""
    cached_tokens: NotRequired[int]
    """The part of the input that the server took from its cache. Left out unless it reported some."""
    reasoning_tokens: NotRequired[int]
    """The part of the output that was thinking, likewise."""


def with_token_details(call: Call, cached: int | None, reasoning: int | None) -> Call:
    if cached:
        call["cached_tokens"] = cached
    if reasoning:
        call["reasoning_tokens"] = reasoning
    return call


class ToolCall(TypedDict):
    name: str
    args: dict[str, Any]


class OfferedTools(TypedDict):
    """The caller's tools. A debate proposes a call of them, and never executes it."""

    functions: list[dict[str, Any]]
    """In OpenAI's shape."""
    required: NotRequired[bool]
    """True if a plain reply will not do."""
    parallel: NotRequired[bool]
    """False if a reply may hold only one call."""


class FieldVote(TypedDict):
    """How the debaters stand on one voted field."""

    value: Any
    agreement: float | None
    dissent: dict[str, Any]
    """The other values, by speaker. A speaker with no valid reply has None."""


class ListEntry(TypedDict):
    """An entry of a list field, with the debaters who gave it or one alike."""

    value: Any
    support: int
    speakers: list[str]
    kept: bool
    """Whether the verdict's list has it."""


class TurnId(TypedDict):
    round: int
    speaker: str
    step: int
    """Counts from 0, for a speaker who speaks more than once in a round."""


class Source(TypedDict):
    """A document of a question's evidence. Its text is in `context`, or in `columns` if it has `readers`."""

    label: str
    """What prompts and replies call it."""
    id: str
    """The document's own, or else its label."""
    metadata: dict[str, Any]
    readers: NotRequired[list[str]]
    """The speakers and roles that alone are shown it."""


class TurnCitation(TypedDict):
    label: str
    quote: str | None
    problem: str | None
    """`not_in_source`, `not_shown`, `unknown_source` or `no_quote`. None where the quotation passed its check."""


class Citation(TurnCitation):
    source: str
    """The source's id."""
    metadata: dict[str, Any]
    speaker: str
    round: int
    answer: str | None
    """That of the turn which cited it."""
    verified: bool


class Turn(TurnId):
    """What one speaker said."""

    role: str
    at: int
    """How many turns were known when this one began. Turns that were made at once have the same number."""
    seat: int
    """The speaker's place in its team. Prompts and tie-breaks follow it."""
    text: str
    answer: str | None
    calls: list[Call]
    read: NotRequired[list[TurnId]]
    """The turns that its prompt showed. Left out where that was not recorded."""
    weight: NotRequired[float]
    """What its vote counts for, if not 1. With 0 it is heard, but has no vote."""
    target: NotRequired[str]
    """The answer that an adversary was told to argue for."""
    prompt: NotRequired[str]
    """What it was told, kept during the debate for a speaker with a conversation of its own. A verdict drops it."""
    vectors: NotRequired[str]
    """In `format=embeddings`, the hash of the stored vectors that peers read. The text is their nearest tokens."""
    confidence: NotRequired[float]
    flags: NotRequired[list[str]]
    """What was unusual, such as `cut_off`, `empty`, `repaired`, `asked_again`, `no_json`, `failed` or `edited`."""
    data: NotRequired[dict[str, Any]]
    """The object in a JSON reply, or other facts that the method keeps about this turn."""
    tools: NotRequired[list[dict[str, Any]]]
    """The tools that were called, each with `name`, `args` and `result`."""
    parsed: NotRequired[dict[str, Any]]
    """Its object, if that fits the question's schema. `answer` is then the voted fields, as JSON."""
    tool_calls: NotRequired[list[ToolCall]]
    """The valid calls that it proposes."""
    faults: NotRequired[list[str]]
    """Why its object or its calls were not valid."""
    citations: NotRequired[list[TurnCitation]]
    stage: NotRequired[int]
    """In a cascade, the stage that asked for it, from 1."""
    request: NotRequired[str]
    """In a cascade, a hash by which a later stage finds the reply to its own request. A verdict drops it."""
    measures: NotRequired[dict[str, float]]
    """In a cascade, its confidence by each measure that its reply allows. A verdict drops it."""


class HistoryMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Question(TypedDict):
    """What is debated. It never holds the gold answer."""

    text: str
    kind: NotRequired[AnswerKind]
    """Left out when it is not known."""
    choices: NotRequired[list[str]]
    """The options' texts, lettered from A. They are just the letters when the options are in an image."""
    listed: NotRequired[bool]
    """True when `text` already lists the choices."""
    images: NotRequired[list[str]]
    """Hashes of stored images."""
    context: NotRequired[dict[str, str]]
    """Reference material by topic. A method may give each topic to one expert; otherwise all see all."""
    columns: NotRequired[dict[str, str]]
    """Cells of the item's row that a method asked for by name. `question_text` never shows them."""
    schema: NotRequired[dict[str, Any]]
    """The JSON Schema of a typed verdict."""
    vote_on: NotRequired[list[str]]
    """The schema's fields that are voted on, if not the usual ones."""
    tools: NotRequired[OfferedTools]
    sources: NotRequired[list[Source]]
    """The documents in `context` and `columns` that speakers are asked to cite."""
    history: NotRequired[list[HistoryMessage]]
    """The system message and the conversation before `text`. Every speaker is sent them in their roles."""
    given: NotRequired[list[Turn]]
    """Turns that are taken as said and not asked for, as in a fork."""


class Verdict(TypedDict):
    """How a debate ended."""

    answer: str | None
    """The short answer, or None where there is none."""
    text: str
    """A full reply that gives the answer."""
    by: str
    """What decided, such as `vote`, `judge` or `gate`."""
    stopped: str
    """Why the debate ended, such as `rounds`, `converged`, `moderator`, `gate`, `deadline` or `budget`."""
    agreement: float | None
    """The share of the debaters whose last answer is the verdict's."""
    dissent: dict[str, str | None]
    """The last answers of the other debaters, by speaker."""
    flags: list[str]
    """What was unusual, such as `fallback`, `tie` or `partial`."""
    details: dict[str, Any]
    """Facts of the method's own, such as the gate's confidence or DyLAN's importance scores."""
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    seconds: float
    turns: list[Turn]
    abstained: NotRequired[bool]
    """True if the method chose not to answer. Only a verdict that was saved by an earlier release lacks it."""
    reply: NotRequired[str]
    """What a person was told, where the debate answered a conversation."""
    citations: NotRequired[list[Citation]]
    """Left out where the question had no evidence."""
    parsed: NotRequired[dict[str, Any] | None]
    """For a question with a schema, the valid object. `text` is then the same as JSON."""
    fields: NotRequired[dict[str, FieldVote]]
    support: NotRequired[dict[str, list[ListEntry]]]
    """By list field."""
    tool_calls: NotRequired[list[ToolCall]]


TYPED_PARTS = ("parsed", "fields", "support", "tool_calls")
"""The keys of a verdict that only a schema or the caller's tools add."""


def turn_id(turn: TurnId) -> tuple[int, str, int]:
    return turn["round"], turn["speaker"], turn["step"]


def identity(turn: TurnId) -> TurnId:
    return {"round": turn["round"], "speaker": turn["speaker"], "step": turn["step"]}


def weight_of(turn: Turn) -> float:
    return turn.get("weight", 1.0)


def merge_turns(old: list[Turn], new: list[Turn]) -> list[Turn]:
    """Adds turns, and keeps them in speaking order, then seat order.

    A turn replaces one of the same identity if it only amends it. One that made other calls takes the next step.
    """
    merged = {turn_id(turn): turn for turn in old}
    for turn in new:
        while turn["calls"] and merged.get(turn_id(turn), turn)["calls"] != turn["calls"]:
            turn = {**turn, "step": turn["step"] + 1}
        merged[turn_id(turn)] = turn
    return sorted(merged.values(), key=lambda turn: (turn["at"], turn["seat"], turn["speaker"], turn["step"]))


def last_turns(turns: Iterable[Turn]) -> list[Turn]:
    """Each debater's last one, even if its call failed."""
    return list({turn["speaker"]: turn for turn in turns if turn["role"] == DEBATER}.values())


def merge_notes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {**old, **new}


class DebateInput(TypedDict):
    question: Question


class DebateOutput(TypedDict):
    verdict: Verdict


class DebateState(TypedDict):
    question: Question
    round: int
    """The round under way, from 1."""
    turns: Annotated[list[Turn], merge_turns]
    notes: Annotated[dict[str, Any], merge_notes]
    """A method's own working data, merged by key. Those whose key does not start with `_` go into the verdict."""
    verdict: Verdict | None


class Cost(TypedDict):
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    seconds: float


def total(counts: Iterable[int | None]) -> int | None:
    """A sum that is unknown if any part is: unknown is not zero."""
    result = 0
    for count in counts:
        if count is None:
            return None
        result += count
    return result


def cost_of(turns: Iterable[Turn]) -> Cost:
    """What these turns cost when run alone. Turns that were made at once take as long as the slowest."""
    calls: list[Call] = []
    waits: dict[int, float] = {}
    for turn in turns:
        calls += (own := turn["calls"])
        seconds = own[0]["seconds"] if len(own) == 1 else sum(call["seconds"] for call in own)
        if seconds >= waits.get(turn["at"], 0.0):
            waits[turn["at"]] = seconds
    return {
        "calls": len(calls),
        "input_tokens": total([call["input_tokens"] for call in calls]),
        "output_tokens": total([call["output_tokens"] for call in calls]),
        "seconds": round(sum(waits.values()), 3),
    }


def waves_of(turns: Iterable[Turn]) -> int:
    """How many times calls were waited for. Turns that were made at once are one wave."""
    return len({turn["at"] for turn in turns if turn["calls"]})


def stage_of(verdict: Verdict) -> int | None:
    """The stage that decided, from 1. A gate is the first of two. None for any other method, and if unfinished."""
    details = verdict["details"]
    if "partial" in verdict["flags"]:
        return None
    if "stages" in details:
        return details.get("stage")
    return 2 - bool(details["skipped"]) if {"skipped", "measure"} <= details.keys() else None


@cache
def option_letters(count: int) -> tuple[str, ...]:
    """A to Z, and then AA, AB and so on, as a spreadsheet's columns."""
    letters = ("".join(each) for size in (1, 2, 3) for each in product(ascii_uppercase, repeat=size))
    return tuple(islice(letters, count))


def options_by_letter(choices: Sequence[str]) -> dict[str, str]:
    return dict(zip(option_letters(len(choices)), choices, strict=False))


def kind_of(question: Question) -> AnswerKind | None:
    return question.get("kind") or ("choice" if question.get("choices") else None)


def answer_kind(name: object, error: type[InputError] = InputError) -> AnswerKind:
    """The kind that a user named."""
    if name not in get_args(AnswerKind):
        raise error(f"{str(name)!r:.60} is not a kind of answer. {suggest(str(name), get_args(AnswerKind))}")
    return cast(AnswerKind, name)


def source_heading(source: Source) -> str:
    return f"Source [{source['label']}]"


def source_text(question: Question, source: Source) -> str:
    return (question["columns"] if "readers" in source else question["context"])[source_heading(source)]


def source_block(question: Question, source: Source) -> str:
    """A source as a prompt shows it, which is how `question_text` shows any topic."""
    return f"{source_heading(source)}:\n{source_text(question, source)}"


def question_text(question: Question) -> str:
    """The question as a model or a person reads it, with its reference material and its options."""
    parts = [f"{topic}:\n{facts}" for topic, facts in question.get("context", {}).items()]
    parts.append(question["text"])
    choices = question.get("choices", [])
    if not question.get("listed") and choices != list(option_letters(len(choices))):
        parts.append("\n".join(f"({letter}) {text}" for letter, text in options_by_letter(choices).items()))
    return "\n\n".join(parts)
