"""What a debate hands to the program around it, read by attribute."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from debategraph import state
from debategraph.images import Image


@dataclass(frozen=True)
class Turn:
    """What one speaker said. `step` tells apart a speaker's turns within a round."""

    round: int
    speaker: str
    step: int
    role: str
    text: str
    answer: str | None
    confidence: float | None
    flags: list[str]

    @classmethod
    def of(cls, turn: state.Turn) -> "Turn":
        said = turn["role"], turn["text"], turn["answer"], turn.get("confidence"), list(turn.get("flags", ()))
        return cls(*state.turn_id(turn), *said)


@dataclass(frozen=True)
class Waiting:
    """A turn that a person has yet to take."""

    id: str
    """LangGraph's id of the interrupt."""
    speaker: str
    prompt: str


@dataclass(frozen=True)
class Verdict:
    """How a debate ended, or how it stood when it was stopped. `str` gives the full reply."""

    answer: str | None
    text: str
    by: str
    stopped: str
    agreement: float | None
    dissent: dict[str, str | None]
    flags: list[str]
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    seconds: float
    cost: float | None
    """In dollars. None where a price or a token count is not known."""
    waiting: list[Waiting]
    thread: str | None
    details: dict[str, Any] = field(repr=False)
    turns: list[Turn] = field(repr=False)
    question: state.Question = field(repr=False)
    plain: state.Verdict = field(repr=False)
    """The same as plain data, as a graph's state holds it."""
    images: list[Image] = field(repr=False)
    """Kept so that a fork can show them again."""

    @classmethod
    def of(cls, plain: state.Verdict, **rest: Any) -> "Verdict":
        given: Mapping[str, Any] = plain
        own = {name: given[name] for name in state.Verdict.__required_keys__ if name != "turns"}
        return cls(**own, turns=[Turn.of(turn) for turn in plain["turns"]], plain=plain, **rest)

    @property
    def partial(self) -> bool:
        """True for the best answer so far: a deadline, a budget or a wait for a person came before the end."""
        return "partial" in self.flags

    def summary(self) -> dict[str, Any]:
        """Plain JSON, without the texts."""
        names = ("answer", "by", "stopped", "partial", "agreement", "dissent", "flags", "calls", "seconds", "cost")
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        return self.text


Event: TypeAlias = Turn | Verdict
"""A stream gives each turn as it is finished, and last the verdict."""
