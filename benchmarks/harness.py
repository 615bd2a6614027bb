"""Times `debategraph run`, with checkpoints, grading and storage on, against a scripted loopback server.

    python benchmarks/harness.py cpu load scale startup [--peers peer_debate.py] [--ways raw graph-saved inspect]

The debate has 3 agents, 2 rounds and an aggregator: 7 calls an item. `--peers` names a script that runs the same debate
in other ways, called as `SCRIPT WAY URL ITEMS CONCURRENCY`. A figure is for the whole process unless it
says otherwise. CPU a call is the difference between a long run and a short one.
"""

import argparse
import asyncio
import ctypes
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from multiprocessing import Process
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from random import Random
from typing import NamedTuple

CALLS_AN_ITEM = 7
COMMAND = [sys.executable, "-m", "debategraph"]
OURS = "debategraph"


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str]) -> Usage:
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return Usage(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def serve(listener: socket.socket, delay: float, characters: int, first_request: ctypes.c_double) -> None:
    from aiohttp import web

    random, numbers = Random(0), count()
    words = ["".join(random.choices("abcdefghijklmnop", k=random.randint(2, 8))) for _ in range(5000)]
    prose = [" ".join(random.choices(words, k=characters // 6)) for _ in range(997)]

    async def chat(request: web.Request) -> web.Response:
        first_request.value = first_request.value or time.monotonic()
        sent, number = len(await request.read()) // 4, next(numbers)
        await asyncio.sleep(delay)
        message = {"role": "assistant", "content": f"Step {number}: {prose[number % len(prose)]}\nFinal: {number % 3}"}
        usage = {"prompt_tokens": sent, "completion_tokens": 150, "total_tokens": sent + 150}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        head = {"id": "stub", "object": "chat.completion", "created": 0, "model": "stub"}
        return web.json_response({**head, "choices": choices, "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=2048)


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch, self._runs = args, scratch, count()
        self.ways = [OURS, *(args.ways if args.peers else ())]
        self.folder = scratch
        """Our latest run."""
        self.first_request = RawValue(ctypes.c_double)

    @contextmanager
    def server(self, delay: float) -> Iterator[str]:
        with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
            process = Process(
                target=serve, args=(listener, delay, self.args.characters, self.first_request), daemon=True
            )
            process.start()
            time.sleep(1)
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            finally:
                process.kill()

    def run(self, way: str, url: str, items: int, width: int) -> Usage:
        if way != OURS:
            return measure([self.args.python, self.args.peers, way, url, str(items), str(width)])
        data, self.folder = self.scratch / "sums.jsonl", self.scratch / f"run{next(self._runs)}"
        rows = ({"question": f"What is {a} + {3 * a + 11}?", "answer": 4 * a + 11} for a in range(100, 100 + items))
        data.write_text("\n".join(map(json.dumps, rows)))
        flags = ["--method", "llm_debate:resolution=judge", "--model", "stub", "--base-url", url]
        flags += ["--dataset", str(data), "--concurrency", str(width), "--out", str(self.folder)]
        return measure([*COMMAND, "run", *flags])

    def cpu(self) -> None:
        short, long = 50, 550
        costs: dict[str, list[float]] = {way: [] for way in self.ways}
        with self.server(0) as url:
            for _ in range(self.args.repeats):
                for way in self.ways:
                    added = self.run(way, url, long, 32).cpu - self.run(way, url, short, 32).cpu
                    costs[way].append(added * 1000 / ((long - short) * CALLS_AN_ITEM))
        ours = statistics.median(costs[OURS])
        for way, each in costs.items():
            median = statistics.median(each)
            print(f"cpu    {way:12} {median:5.2f} ms a call ({_span(each)}); ours is {ours / median:.2f} of it")

    def load(self) -> None:
        items, width, delay = 512, 256, 0.5
        limit = items * CALLS_AN_ITEM * delay / width
        ratios: dict[str, list[tuple[float, float]]] = {way: [] for way in self.ways}
        with self.server(delay) as url:
            for _ in range(self.args.repeats):
                for way in self.ways:
                    self.first_request.value = 0
                    wall = self.run(way, url, items, width).wall
                    ratios[way].append((wall / limit, (time.monotonic() - self.first_request.value) / limit))
        for way, each in ratios.items():
            whole, started = map(list, zip(*each, strict=True))
            print(
                f"load   {way:12} {statistics.median(whole):5.2f} times the {limit:g} s limit ({_span(whole)}); "
                f"{statistics.median(started):.2f} from the first request"
            )

    def scale(self) -> None:
        with self.server(0) as url:
            small, large = (self.run(OURS, url, items, 32) for items in (1000, 10_000))
        print(f"scale  10 times the items: {large.wall / small.wall:.1f} times the time ({large.wall:.1f} s)")
        growth = large.megabytes / small.megabytes - 1
        print(f"scale  peak memory {small.megabytes:.0f} MB, then {large.megabytes:.0f} MB ({growth:+.0%})")
        size = sum(file.stat().st_size for file in self.folder.iterdir())
        rows = subprocess.run([*COMMAND, "export", str(self.folder)], capture_output=True, check=True).stdout
        text = sum(len(turn["text"].encode()) for row in rows.splitlines() for turn in json.loads(row)["turns"])
        print(f"scale  the folder is {size / text:.2f} times its transcripts' text ({size / 1e6:.0f} MB)")
        for command in (["resume"], ["report", "--json"]):
            print(
                f"scale  {command[0]} of the finished run: {measure([*COMMAND, *command, str(self.folder)]).wall:.1f} s"
            )

    def startup(self) -> None:
        ours, bare = (
            statistics.median(measure(command).wall for _ in range(9))
            for command in ([*COMMAND, "--help"], [sys.executable, "-c", "pass"])
        )
        print(f"start  --help takes {ours:.2f} s, {ours / bare:.1f} times a bare Python")


def _span(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["cpu", "load", "scale", "startup"])
    parser.add_argument("--peers", metavar="SCRIPT")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has the peers' packages")
    parser.add_argument("--ways", nargs="+", default=["raw", "graph-raw", "graph-saved"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--characters", type=int, default=600, help="the length of a reply")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for part in args.parts:
            getattr(bench, part)()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
