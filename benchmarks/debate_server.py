"""A loopback server that replays debates: recorded ones of GSM8K, MMLU and MATH, or generated ones of the same shapes.

Item n is always the same debate. Its first three requests get its opening replies, and the next three its last
round's, so that agents agree as often as they really did. Later ones get any of its turns. Each is made unique.
"""

import argparse
import asyncio
import ctypes
import gzip
import json
import re
import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing import get_context
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from random import Random
from typing import Any

from aiohttp import web

from debategraph.answers import extract
from debategraph.state import Question

KINDS = ("number", "choice", "math")
_THINKING_SHARE = 0.05
_FIRST_NUMBER = 100
"""The peers' script asks `What is 100 + ...` of its first item, and ours are numbered to match."""
_ITEM = re.compile(rb"(?:What is|Item) (\d+) [+:]")

Debate = dict[str, Any]
"""Has `question`, `kind`, `gold`, `turns` with `round` and `text`, and `choices` if its kind is `choice`."""


def add_recorded_flag(parser: argparse.ArgumentParser) -> None:
    def folder(text: str) -> Path | None:
        if not Path(text).is_dir():
            print(f"{text} is absent, so the replies are generated.\n")
            return None
        return Path(text)

    parser.add_argument("--recorded", type=folder, default="../shared/data/recorded", metavar="FOLDER")


def _recorded(folder: Path) -> list[Debate]:
    debates: list[Debate] = []
    for name in ("debates", "debates_math"):
        with gzip.open(folder / f"{name}.jsonl.gz", "rt", newline="\n") as lines:
            debates += map(json.loads, lines)
    return debates


def _generated(random: Random) -> list[Debate]:
    words = ["".join(random.choices("abcdefghijklmnop", k=random.randint(2, 8))) for _ in range(5000)]

    def sentences(count: int, layout: str) -> str:
        def one() -> str:
            a, b = random.randint(2, 99), random.randint(2, 99)
            return layout.format(text=" ".join(random.choices(words, k=12)).capitalize(), a=a, b=b, sum=a + b)

        return "".join(one() for _ in range(count))

    def answer(kind: str) -> str:
        a, b = random.randint(2, 99), random.randint(2, 99)
        formulas = [str(a), str(b), str(a * b), rf"\frac{{{a}}}{{{b}}}", rf"{a}\sqrt{{{b}}}", f"{a}x + {b}"]
        return random.choice({"number": [str(a * b)], "choice": list("ABCD"), "math": formulas}[kind])

    def reply(kind: str, gold: str) -> str:
        given, length = gold if random.random() < 0.6 else answer(kind), random.randint(3, 14)
        if kind == "choice":
            steps = sentences(length, "- **Step {a}:** {text}.\n")
            ending = random.choice(["**Answer: (%s)**", "(%s)", "So it is (%s)."])
            return f"### Analysis\n\n{steps}\n{ending % given}"
        steps = sentences(length, "{text}: ${a} + {b} = {sum}$.\n")
        endings = ["The final answer is $\\boxed{%s}$.", "\\[\n\\boxed{%s}\n\\]", "So there are $\\boxed{%s}$ in all."]
        return steps + random.choice(endings) % given

    debates: list[Debate] = []
    for kind in KINDS * 400:
        gold = answer(kind)
        turns = [{"round": 1 + turn // 3, "text": reply(kind, gold)} for turn in range(6)]
        debates.append({"question": sentences(2, "{text} {a}. "), "kind": kind, "gold": gold, "turns": turns})
        if kind == "choice":
            debates[-1]["choices"] = random.sample(words, 4)
    for debate in debates[::50]:
        debate["turns"][0]["text"] = "<think>\n" + sentences(150, "Wait, {text}, so it is {sum}.\n\n")
    return debates


class Replies:
    """Without a `folder` they are generated. With `final`, each also ends in a line such as `Final: 18`."""

    def __init__(self, folder: Path | None, *, final: bool = False) -> None:
        random = Random(0)
        debates = _recorded(folder) if folder else _generated(random)
        random.shuffle(debates)
        self._by_kind = [[debate for debate in debates if debate["kind"] == kind] for kind in KINDS]
        turns = [(debate, turn) for debate in debates for turn in debate["turns"]]
        self._thoughts = [turn["text"] for _, turn in turns if turn["text"].startswith("<think>")]
        """Each was cut off while thinking."""
        for debate, turn in turns if final else ():
            question: Question = {"text": debate["question"], "kind": debate["kind"]}
            if answer := extract(turn["text"], {**question, "choices": debate.get("choices", [])}):
                turn["text"] += f"\nFinal: {answer}"

    def _debate(self, item: int) -> Debate:
        debates = self._by_kind[item % len(self._by_kind)]
        return debates[item // len(self._by_kind) % len(debates)]

    def write_dataset(self, file: Path, items: int) -> Path:
        def row(item: int) -> dict[str, Any]:
            debate = self._debate(item)
            question = f"Item {item + _FIRST_NUMBER} : {debate['question']}"
            return {"question": question, "answer": debate["gold"], "choices": debate.get("choices")}

        file.write_text("\n".join(json.dumps(row(item)) for item in range(items)))
        return file

    def reply(self, item: int, call: int) -> str:
        turns, random = self._debate(item)["turns"], Random(item * 10_000 + call)
        if call < 6:
            texts = [turn["text"] for turn in turns if turn["round"] == turns[0 if call < 3 else -1]["round"]]
            text: str = texts[call % len(texts)]
        else:
            text = random.choice(turns)["text"]
        if text.startswith("<think>"):
            return text.replace("\n", f"\nReply {item}-{call}.\n", 1)
        thought = f"{random.choice(self._thoughts)}\n</think>\n\n" if random.random() < _THINKING_SHARE else ""
        return f"{thought}Reply {item}-{call}.\n{text}"


@dataclass
class Server:
    url: str
    pid: int | None = None
    calls: ctypes.c_long = field(default_factory=lambda: RawValue(ctypes.c_long))
    first_request: ctypes.c_double = field(default_factory=lambda: RawValue(ctypes.c_double))
    """By `time.monotonic`."""


def _serve(listener: socket.socket, replies: Replies, delay: float, server: Server) -> None:
    asked: Counter[int] = Counter()

    async def chat(request: web.Request) -> web.Response:
        server.first_request.value = server.first_request.value or time.monotonic()
        due = asyncio.get_running_loop().time() + delay
        body = await request.read()
        number = _ITEM.search(body)
        item = int(number[1]) - _FIRST_NUMBER if number else 0
        text = replies.reply(item, asked[item])
        asked[item] += 1
        server.calls.value += 1
        sent, written = len(body) // 4, len(text) // 4
        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        choices = [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}]
        head = {"id": "stub", "object": "chat.completion", "created": 0, "model": "stub"}
        response = web.json_response({**head, "choices": choices, "usage": usage})
        await asyncio.sleep(due - asyncio.get_running_loop().time())
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=2048)


@contextmanager
def serving(replies: Replies, delay: float = 0) -> Iterator[Server]:
    """A server in a process of its own, for one run. Each reply takes `delay` seconds."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        server = Server(f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        process = get_context("fork").Process(target=_serve, args=(listener, replies, delay, server), daemon=True)
        process.start()
        server.pid = process.pid
        try:
            yield server
        finally:
            process.kill()
            process.join()
