"""A model's reply, as it is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from debategraph.state import Call


@dataclass(slots=True)  # a frozen one takes several times as long to make
class Reply:
    text: str
    """What the model said, without its thinking where that can be told apart."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    """How long the attempt that succeeded took, without waits for a place or a retry."""
    flags: list[str] = field(default_factory=list)
    """What was unusual or was changed to get this reply, such as `cut_off`, `empty` or `dropped:seed`."""
    reasoning: str = ""
    logprobs: list[tuple[str, float]] | None = None
    """Each generated token and its log-probability, if they were asked for."""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """Each has `id`, `name` and `args`."""
    cached_tokens: int | None = None
    """The part of the input that the server took from its prefix cache."""
    reasoning_tokens: int | None = None
    """The part of the output that was thinking, where the server tells."""
    echo: dict[str, Any] | None = None
    """What must go back to the model with these tool calls, such as its thinking and signatures, in its own shape."""
    inner_calls: list[Call] = field(default_factory=list)
    """The calls that a seat's own code made for this reply. They are what it cost, and each is stored apart."""
    sent: Sequence[Mapping[str, Any]] | None = field(default=None, compare=False, repr=False)
    """The messages as the model got them, where they had to be shortened or reshaped."""
    stored: bool = field(default=False, compare=False, repr=False)
    """Whether it was read from a store or a cache, and so took no new call."""
    opened_thinking: bool = field(default=False, compare=False, repr=False)
    """Whether it began inside thinking, with no mark to say so."""
    vectors: bytes | None = field(default=None, repr=False)
    """The expected embeddings of which `text` is the nearest tokens, if they were asked for."""


def vectors_hash(vectors: bytes) -> str:
    return blake2b(vectors, digest_size=16).hexdigest()
