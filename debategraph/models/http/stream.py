"""Reads a response's body within the limits. A streamed completion is put together in the shape of a plain one."""

import re
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

from debategraph.models.http.faults import Fault, Kind
from debategraph.models.http.wire import decode, texts_of
from debategraph.models.limits import ResizableSemaphore

MAX_REPLY_BYTES = 16 << 20
MAX_STREAM_BYTES = 64 << 20
MAX_STREAM_EVENTS, MAX_STREAM_LINES = 150_000, 600_000
MAX_CONTAINERS = 1_000_000
"""Of arrays and objects in one piece of JSON, each of which takes some thirty times its bytes in memory."""

_LARGE = 1 << 20
_large_replies = ResizableSemaphore(2)
"""Only so many are read at once, so that a server that floods every request cannot fill the memory."""
_STREAM_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry|error|):")
_EVENTS_STATED = f"{MAX_STREAM_EVENTS:,} events"
_DONE = b"[DONE]"
_FIELDS = ("reasoning_content", "reasoning", "refusal")

OnToken = Callable[[str], Awaitable[None]]


async def read_body(chunks: AsyncIterable[bytes], on_token: OnToken | None = None, cap: int | None = None) -> Any:
    """JSON or text. What comes decides whether it is a stream, since servers label that wrongly.

    A stream is left after `cap` pieces of text, if that is given. Servers send a token a piece.
    """
    pending, size, lines = bytearray(), 0, 0
    stream: _Stream | None = None
    sniffing, large = True, False
    try:
        async for chunk in chunks:
            size += len(chunk)
            pending += chunk if pending or not sniffing else chunk.lstrip()
            if sniffing and _STREAM_START.match(pending):
                stream, chunk = _Stream(on_token, cap), bytes(pending)
            sniffing = sniffing and not stream and len(pending) < 16
            if stream and (ends := chunk.count(b"\n")):
                _within(lines := lines + ends, MAX_STREAM_LINES, f"{MAX_STREAM_LINES:,} lines")
                if await stream.take_lines(pending):
                    return stream.completion()
            kept = len(pending) + stream.size if stream else size
            _within(kept, MAX_REPLY_BYTES, f"{MAX_REPLY_BYTES >> 20} MB")
            _within(size, MAX_STREAM_BYTES, f"{MAX_STREAM_BYTES >> 20} MB of events")
            if kept > _LARGE and not large:
                await _large_replies.acquire()
                large = True
        if stream:
            pending += b"\n"
            await stream.take_lines(pending)
            return stream.completion()
        data = bytes(pending).rstrip()
        return _decoded(data.removesuffix(_DONE).rstrip().removesuffix(b"data:") if data.endswith(_DONE) else data)
    finally:
        pending.clear()  # or the traceback of an error would keep it
        if stream:
            stream.clear()
        if large:
            _large_replies.release()


def _within(amount: int, limit: int, stated: str) -> None:
    if amount > limit:
        raise Fault(Kind.OVERSIZE, f"it is over the limit of {stated}", fix="Check that the server works.", billed=True)


def _decoded(data: bytes) -> Any:
    if len(data) > MAX_CONTAINERS:
        _within(data.count(b"{") + data.count(b"["), MAX_CONTAINERS, f"{MAX_CONTAINERS:,} arrays and objects")
    return decode(data)


class _Stream:
    def __init__(self, on_token: OnToken | None, cap: int | None) -> None:
        self.size = 0
        """About how many bytes of the reply are held."""
        self._on_token, self._cap = on_token, cap
        self._texts: dict[str, list[str]] = {}
        self._calls: dict[object, dict[str, Any]] = {}
        self._details: list[Any] = []
        self._logprobs: list[dict[str, Any]] = []
        self._pieces = self._events = 0
        self._done = False
        self._finish: object = None
        self._usage: object = None
        self._error: object = None

    def clear(self) -> None:
        self._texts, self._calls, self._details, self._logprobs = {}, {}, [], []

    async def take_lines(self, pending: bytearray) -> bool:
        """Takes the whole lines out of `pending`, and says whether nothing more should be read."""
        *whole, pending[:] = bytes(pending).split(b"\n")
        for line in filter(None, whole):
            if await self._take(line):
                return True
        return False

    async def _take(self, line: bytes) -> bool:
        field, _, data = line.removeprefix(b"\xef\xbb\xbf").strip().partition(b":")
        if field not in (b"data", b"error") or not (data := data.strip()):
            return False
        if data == _DONE:
            self._done = True
            return False
        self._events += 1
        _within(self._events, MAX_STREAM_EVENTS, _EVENTS_STATED)
        event: Any = _decoded(data)
        if field == b"error":
            event = {"error": event}
        if not isinstance(event, dict):
            if data.startswith(b"{"):
                raise Fault(Kind.FAILED, "an event of its stream is not JSON")
            return False
        choice = (event.get("choices") or [{}])[0]
        if event.get("error") or choice.get("error") or event.get("object") == "error":
            self._error = event
            return True
        # Some servers send the whole message as their only event, and some repeat it in their last.
        delta = choice.get("delta") or (not (self._texts or self._calls) and choice.get("message")) or {}
        if pieces := _pieces(delta):
            if self._cap is not None and self._pieces >= self._cap:
                self._finish = "length"
                return True
            self._pieces += 1
        for name, piece in pieces.items():
            self._texts.setdefault(name, []).append(piece)
            self.size += len(piece)
        if self._on_token and "content" in pieces:
            await self._on_token(pieces["content"])
        self._take_parts(delta, choice.get("logprobs") or {}, len(data))
        self._finish, self._usage = choice.get("finish_reason") or self._finish, event.get("usage") or self._usage
        return False

    def _take_parts(self, delta: dict[str, Any], logprobs: dict[str, Any], size: int) -> None:
        calls, details = delta.get("tool_calls") or (), delta.get("reasoning_details") or ()
        for entry in logprobs.get("content") or ():
            self._logprobs.append({"token": entry.get("token"), "logprob": entry.get("logprob")})
            self.size += 32 + len(str(entry.get("token"))) + len(str(entry.get("logprob")))
        self._details += details
        self.size += size if calls or details else 0
        for piece in calls:
            # Where there is no index, a piece with a name starts a call and any other goes on with the last.
            function = piece.get("function") or {}
            index = piece.get("index")
            index = max(0, len(self._calls) - (not function.get("name"))) if index is None else index
            call = self._calls.setdefault(index, {"name": [], "arguments": []})
            call |= {name: piece[name] for name in ("id", "extra_content") if piece.get(name) and name not in call}
            for name in ("name", "arguments"):
                call[name].append(function.get(name) or "")

    def completion(self) -> Any:
        if self._error:
            return self._error
        if not (self._finish or self._done):
            raise Fault(Kind.FAILED, "the stream ended before the reply did")
        message: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._texts.items()}
        message["tool_calls"] = [
            {**call, "function": {name: _joined(call[name]) for name in ("name", "arguments")}}
            for call in self._calls.values()
        ]
        message["reasoning_details"] = self._details or None
        choice = {"message": message, "finish_reason": self._finish, "logprobs": self._logprobs}
        return {"choices": [choice], "usage": self._usage}


def _pieces(delta: dict[str, Any]) -> dict[str, str]:
    said, thought = texts_of(delta.get("content"))
    pieces = {"content": said, "thinking": thought, **{name: delta.get(name) for name in _FIELDS}}
    return {name: piece for name, piece in pieces.items() if piece and isinstance(piece, str)}


def _joined(pieces: list[Any]) -> Any:
    """Arguments may also come whole, as an object."""
    return next((piece for piece in pieces if isinstance(piece, dict)), None) or "".join(pieces)
