"""One model at one address, and all that has been learnt about it."""

import logging
import time
from collections.abc import Sequence

from debategraph.checkpoints.reply import Reply
from debategraph.models.backend import Message, Request
from debategraph.models.http.address import route
from debategraph.models.http.faults import Fault, Kind
from debategraph.models.http.quirks import Quirks
from debategraph.models.http.settings import Replica
from debategraph.models.http.throttle import Throttle

logger = logging.getLogger(__name__)

_MAX_COOLDOWN = 30.0
_REMEMBERED_PROMPTS = 4096
_SMALLEST_WINDOW = 200
_MOST_COUNTED = 1_000_000


class Endpoint:
    def __init__(self, name: str) -> None:
        self.name = name
        self.throttle = Throttle()
        self.quirks = Quirks()
        self.cooldown_until = 0.0
        """Until then, other replicas are preferred."""
        self._consecutive_failures = 0
        self._prompt_tokens: dict[int, int] = {}
        self._warned: set[str] = set()

    def warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            logger.warning("%s %s", self.name, message)

    def failed(self, fault: Fault) -> None:
        now = time.monotonic()
        if now < self.cooldown_until:
            return
        self._consecutive_failures += 1
        if fault.kind is Kind.FATAL:
            self.cooldown_until = now + _MAX_COOLDOWN
        elif fault.kind is Kind.UNREACHABLE or self._consecutive_failures >= 3:
            self.cooldown_until = now + min(0.25 * 2 ** min(self._consecutive_failures, 10), _MAX_COOLDOWN)

    def answered(self, sent: Request, quirks: Quirks, reply: Reply) -> None:
        """Keeps the changes that got the reply, and flags what the server did without a word."""
        self._consecutive_failures, self.cooldown_until = 0, 0.0
        if quirks is not self.quirks:
            self.quirks |= quirks
        if _overran(reply, sent.max_tokens):
            self.quirks |= quirks.after_overrun()
            reply.flags.append("over_cap")
        if self._truncated(sent.messages, reply.input_tokens):
            reply.flags.append("prompt_truncated")
        for flag in reply.flags:
            if message := _WARNINGS.get(flag.partition(":")[0]):
                self.warn_once(flag, f"{message} Such replies are flagged `{flag}`.")

    def _truncated(self, messages: Sequence[Message], tokens: int | None) -> bool:
        """Whether it read fewer tokens than there were words, or next to no more than in the round before."""
        if tokens is None:
            return False
        texts = tuple(message["content"] for message in messages)
        if tokens >= _SMALLEST_WINDOW:
            if len(self._prompt_tokens) >= _REMEMBERED_PROMPTS:
                self._prompt_tokens = {}
            self._prompt_tokens[hash(texts)] = tokens
        before = self._prompt_tokens.get(hash(texts[:-2]))
        added = None if before is None else tokens - before
        if added is not None and _are_few(added, texts[-2:]) and added < _fewest_tokens(texts[-2:]) // 2 - 20:
            return True
        if not _are_few(tokens, texts):
            return False
        fewest = _fewest_tokens(texts)
        return fewest > 2 * _SMALLEST_WINDOW and tokens < 0.7 * fewest


Endpoints = dict[tuple[str, str], Endpoint]
"""By URL and served name, so that two aliases of one model share its limits."""


def endpoint_of(replica: Replica, shared: Endpoints) -> Endpoint:
    """The replica's endpoint, with the replica's limits on it."""
    url, model = replica.base_url or "", replica.model or ""
    endpoint = shared.setdefault((route(url, ""), model), Endpoint(f"The model {model!r} at {url}"))
    endpoint.throttle.restrict(replica.concurrency, replica.requests_per_minute, replica.tokens_per_minute)
    return endpoint


_WARNINGS = {
    "dropped": "refuses a setting, which is now left out.",
    "lowered": "has no room for the cap on output, which was lowered.",
    "merged": "refuses the shape of some conversations, which is now changed.",
    "shortened": "has too small a context window for some prompts. They lose old turns, and never the question.",
    "finish": "ends some replies for a reason that is not known to be good, so they count as cut off.",
    "over_cap": "wrote more than the cap on output allows. Another way to cap it is tried, if there is one.",
    "prompt_truncated": (
        "counted far fewer prompt tokens than were sent, so it may be silently dropping the question. "
        "Raise its context window (OLLAMA_CONTEXT_LENGTH on Ollama)."
    ),
}


def _are_few(tokens: int, texts: Sequence[str]) -> bool:
    """A token is about four characters, so most prompts need no count of their words."""
    return 6 * tokens < sum(map(len, texts))


def _fewest_tokens(texts: Sequence[str]) -> int:
    """A word is at least a token, and so are six characters of a script that is written without spaces."""
    return sum(
        len(text.split())
        if text.isascii()
        else max(len(text.split()), (len(text.encode(errors="replace")) - len(text)) // 12)
        for text in (whole[:_MOST_COUNTED] for whole in texts)
    )


def _overran(reply: Reply, cap: int | None) -> bool:
    # A count alone can include hidden thinking, which some providers leave outside the cap.
    if cap is None or len(reply.text) + len(reply.reasoning) <= cap:
        return False
    written = reply.output_tokens or _fewest_tokens([reply.text, reply.reasoning])
    return written > cap + 2
