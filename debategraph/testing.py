"""A scripted chat model, for testing a topology without a server."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import ConfigDict, Field, PrivateAttr, SkipValidation

Scripted = str | AIMessage | Exception


class ScriptedModel(BaseChatModel):
    """Gives `replies` in order and then repeats the last, or asks `respond`. An exception is raised in its turn.

    A token is a word. Agents that speak at once reach a shared model in no set order, so give each its own script.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    replies: SkipValidation[Sequence[Scripted]] = ()
    respond: Callable[[str], Scripted] | None = None
    """A function of the whole prompt."""
    model_name: str = "scripted"
    logprob: float | Callable[[str], float] | None = None
    """The log-probability of every token, or a function of the token. None gives none."""
    conversations: list[list[BaseMessage]] = Field(default_factory=list)
    """The messages of each call so far."""
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    @property
    def prompts(self) -> list[str]:
        """The text of each call so far."""
        return [_text(messages) for messages in self.conversations]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name}

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        return self

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        with self._lock:
            turn = len(self.conversations)
            self.conversations.append(messages)
        if self.respond is None and not self.replies:
            raise ValueError("This ScriptedModel has no script. Give it `replies` or `respond`.")
        reply = self.respond(_text(messages)) if self.respond else self.replies[min(turn, len(self.replies) - 1)]
        if isinstance(reply, Exception):
            raise reply
        message = self._message(reply, len(_text(messages).split())) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _message(self, text: str, sent: int) -> AIMessage:
        received = len(text.split())
        metadata: dict[str, Any] = {"finish_reason": "stop", "model_name": self.model_name}
        if (logprob := self.logprob) is not None:
            first, *others = text.split(" ")
            metadata["logprobs"] = {
                "content": [
                    {"token": token, "logprob": logprob(token.strip()) if callable(logprob) else logprob}
                    for token in (first, *(f" {word}" for word in others))
                ]
            }
        usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
        return AIMessage(text, usage_metadata=usage, response_metadata=metadata)


def _text(messages: Sequence[BaseMessage]) -> str:
    return "\n\n".join(message.text for message in messages)
