"""A model as a seat uses it: a backend with its sampling settings, bound to the run's calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, TypeAlias

import orjson
from langchain_core.runnables import RunnableConfig

from debategraph.checkpoints.reply import Reply
from debategraph.errors import InputError
from debategraph.models.backend import Backend, Message, Request
from debategraph.models.caller import Caller
from debategraph.state import Call

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ModelLike: TypeAlias = "Model | Backend | BaseChatModel"


@dataclass(frozen=True)
class Model:
    backend: Backend
    caller: Caller = field(default_factory=Caller)
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    seed: tuple[int, int] | None = None
    """The run's seed and the repeat. None leaves sampling unseeded."""

    @property
    def label(self) -> str:
        return self.backend.info.label

    def tuned(
        self, *, temperature: float | None = None, top_p: float | None = None, max_tokens: int | None = None
    ) -> "Model":
        """This model with the settings that are given in place of its own."""
        return replace(
            self,
            temperature=self.temperature if temperature is None else temperature,
            top_p=self.top_p if top_p is None else top_p,
            max_tokens=max_tokens or self.max_tokens,
        )

    async def ask(
        self,
        messages: Sequence[Message],
        *,
        slot: str,
        logprobs: bool = False,
        tools: Sequence[dict[str, Any]] = (),
        config: RunnableConfig | None = None,
    ) -> tuple[Call, Reply]:
        """Gets one reply. Calls that differ only in `slot` are independent samples; others that match are shared."""
        info = self.backend.info
        temperature = info.temperature if self.temperature is None else float(self.temperature)
        max_tokens = self.max_tokens or info.max_tokens
        sample = [info.identity, info.label, temperature, self.top_p, max_tokens, messages, tools, slot, self.seed]
        digest = blake2b(orjson.dumps(sample, option=orjson.OPT_SORT_KEYS), digest_size=12).hexdigest()
        # Asking for log-probabilities changes what is stored but not the seed, so a gate sees the sample of `cot`.
        key = f"{digest}p" if logprobs else digest
        seed = None if self.seed is None else int(digest[:8], 16) >> 1
        request = Request(messages, temperature, self.top_p, max_tokens, logprobs, tools, seed)
        reply = await self.caller.call(key, self.backend, request, config)
        call: Call = {
            "key": key,
            "model": info.label,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "seconds": reply.seconds,
        }
        return call, reply


def as_backend(model: "Backend | BaseChatModel") -> Backend:
    if isinstance(model, Backend):
        return model
    from langchain_core.language_models import BaseChatModel

    from debategraph.models.chat import ChatBackend

    if not isinstance(model, BaseChatModel):
        raise InputError(
            f"A {type(model).__name__} cannot take a seat. Pass a LangChain chat model, such as ChatOpenAI(...), "
            "and give tools to the Agent and not to the model."
        )
    return ChatBackend(model)


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else Model(as_backend(model))
