"""Turns a row's tokens into a reply: its text, thinking, tool calls and log-probabilities."""

import json
import re
import time
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from debategraph.checkpoints.reply import Reply
from debategraph.models.local.rows import Row

_CALL_OPENER = re.compile(r"(?:<tool_call>|\[TOOL_CALLS\]|```(?:json)?)?\s*\[?\s*\Z")


def build_reply(row: Row, tokenizer: Any, *, stopped: bool) -> Reply:
    request = row.job.request
    tokens = row.tokens[:-1] if stopped else row.tokens
    raw = _decode(tokenizer, tokens)
    reasoning, start = _thinking(raw, opened=row.prompt.thinking)
    calls, length = find_tool_calls(raw[start:], request.tools, salt=str(row.prompt.tokens))
    said = raw[start : start + length]
    text = said.strip()
    start += len(said) - len(said.lstrip())
    flags = list(row.prompt.flags)
    if not stopped:
        flags.append("cut_off")
    if not text and not calls:
        flags.append("empty")
    logprobs = None
    if request.logprobs:
        logprobs = _within(token_strings(tokenizer, tokens, raw), row.logprobs, start, start + len(text))
    return Reply(
        text,
        input_tokens=len(row.prompt.tokens),
        output_tokens=len(row.tokens),
        seconds=time.monotonic() - row.started,
        flags=flags,
        reasoning=reasoning,
        logprobs=logprobs,
        tool_calls=calls,
    )


def draft(row: Row, tokenizer: Any) -> str:
    """The start of the reply's text that later tokens cannot change."""
    raw = _decode(tokenizer, row.tokens)
    if row.job.request.tools or "<think>".startswith(raw.lstrip()):
        return ""
    _, start = _thinking(raw, opened=row.prompt.thinking)
    return raw[start:].rstrip("\ufffd").strip()


def _decode(tokenizer: Any, tokens: Sequence[int]) -> str:
    return str(tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))


def _thinking(raw: str, *, opened: bool) -> tuple[str, int]:
    """The thinking, and where the rest starts."""
    if not opened and not raw.lstrip().startswith("<think>"):
        return "", 0
    thought, closer, _ = raw.partition("</think>")
    return thought.strip().removeprefix("<think>").strip(), len(thought) + len(closer)


def token_strings(tokenizer: Any, tokens: Sequence[int], text: str) -> list[str]:
    """Cuts `text` into one piece a token. A character made of several tokens goes to the last of them."""
    pieces: list[str] = []
    context = unread = cursor = 0
    for end in range(1, len(tokens) + 1):
        known = _decode(tokenizer, tokens[context:unread])
        piece = _decode(tokenizer, tokens[context:end])[len(known) :]
        if piece and text.startswith(piece, cursor):
            context, unread, cursor = unread, end, cursor + len(piece)
        else:
            piece = ""
        pieces.append(piece)
    if pieces:
        pieces[-1] += text[cursor:]
    return pieces


def _within(pieces: Sequence[str], logprobs: Sequence[float], start: int, end: int) -> list[tuple[str, float]]:
    kept = []
    cursor = 0
    for piece, logprob in zip(pieces, logprobs, strict=False):
        if start < end and cursor < end and cursor + max(len(piece), 1) > start:
            kept.append((piece[max(start - cursor, 0) : end - cursor], logprob))
        cursor += len(piece)
    return kept


def find_tool_calls(text: str, tools: Sequence[dict[str, Any]], salt: str = "") -> tuple[list[dict[str, Any]], int]:
    """The calls that are written as JSON objects with a name and arguments, and the length of the text before them."""
    calls: list[dict[str, Any]] = []
    length, cursor = len(text), 0
    while tools and (start := text.find("{", cursor)) >= 0:
        try:
            found, cursor = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            cursor = start + 1
            continue
        args = found.get("arguments", found.get("parameters"))
        if isinstance(found.get("name"), str) and isinstance(args, dict):
            if not calls:
                length = len(_CALL_OPENER.sub("", text[:start], count=1))
            identity = sha256(f"{salt}{len(calls)}".encode()).hexdigest()[
                :9
            ]  # Mistral's template wants nine characters
            calls.append({"id": identity, "name": found["name"], "args": args})
    return calls, length
