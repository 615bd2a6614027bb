"""Times `debategraph run`, with checkpoints, grading and storage on, against a loopback server that replays debates.

    python -m benchmarks.harness cpu load baseline scale [--recorded FOLDER] [--peers SCRIPT [--inspect PYTHON]]

The debate has 3 agents, 2 rounds and an aggregator: 7 calls an item. Each part prints a Markdown table. CPU is that of
the process and its children, and CPU a call is the difference between a long run and a short one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.debate_server import Replies, add_recorded_flag, serving

COMMAND = [sys.executable, "-m", "debategraph"]
PEERS = {
    "raw": "aiohttp alone, nothing stored",
    "graph-raw": "LangGraph over aiohttp, nothing stored",
    "graph-saved": "LangGraph with `ChatOpenAI` and `AsyncSqliteSaver`",
    "inspect": "Inspect AI",
}
_SHORT = 30


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    calls: int = 0
    since_first_request: float = 0


class Way(NamedTuple):
    label: str
    replies: Replies
    peer: str | None = None
    flags: Sequence[str] = ()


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


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch, self._runs = args, scratch, count()
        self.folder = scratch
        """Our latest run."""
        mix = Replies(args.recorded)
        self.ours = Way("**debategraph**", mix)
        peers = [*(args.ways if args.peers else ()), *(["inspect"] if args.inspect else ())]
        self.ways = [
            self.ours,
            Way("**debategraph**, with `Final:` lines", Replies(args.recorded, final=True)),
            *(Way(PEERS.get(peer, peer), mix, peer) for peer in peers),
        ]

    def run(self, way: Way, items: int, width: int = 32, delay: float = 0) -> Usage:
        with serving(way.replies, delay) as server:
            if way.peer:
                python = self.args.inspect if way.peer == "inspect" else sys.executable
                command = [python, self.args.peers, way.peer, server.url, str(items), str(width)]
            else:
                self.folder = self.scratch / f"run{next(self._runs)}"
                data = way.replies.write_dataset(self.scratch / "mix.jsonl", items)
                command = [*COMMAND, "run", "--method", "llm_debate:resolution=judge", "--dataset", str(data)]
                command += ["--model", "stub", "--base-url", server.url, "--concurrency", str(width)]
                command += ["--max-tokens", "16384", "--out", str(self.folder), *way.flags]
            used = measure(command)
            since = time.monotonic() - server.first_request.value
            return used._replace(calls=server.calls.value, since_first_request=since)

    def medians(self, ways: Sequence[Way], figures: Callable[[Way], Sequence[float]]) -> list[list[float]]:
        """The ways take turns, so that a change in the machine's speed falls on all."""
        rounds = [[figures(way) for way in ways] for _ in range(self.args.repeats)]
        return [list(map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]

    def milliseconds_a_call(self, way: Way, items: int) -> float:
        long, short = self.run(way, _SHORT + items), self.run(way, _SHORT)
        return 1000 * (long.cpu - short.cpu) / (long.calls - short.calls)

    def cpu(self) -> None:
        costs = [
            cost for (cost,) in self.medians(self.ways, lambda way: [self.milliseconds_a_call(way, self.args.items)])
        ]
        usual = next((cost for way, cost in zip(self.ways, costs, strict=True) if way.peer == "graph-saved"), None)
        rows = (
            [way.label, f"{cost:.2f} ms", f"{cost / usual:.2f}" if usual else ""]
            for way, cost in zip(self.ways, costs, strict=True)
        )
        print_table(["Way", "CPU a call", "÷ the usual stack's"], rows)

    def load(self) -> None:
        width, delay = 256, 0.5

        def ratios(way: Way) -> list[float]:
            used = self.run(way, 512, width, delay)
            limit = used.calls * delay / width
            return [used.since_first_request / limit, used.wall / limit]

        found = zip(self.ways, self.medians(self.ways, ratios), strict=True)
        rows = ([way.label, *(f"{ratio:.2f}" for ratio in each)] for way, each in found)
        print_table(["Way", "From the first request", "With start-up"], rows)

    def baseline(self) -> None:
        ways = [self.ours, self.ours._replace(flags=["--baseline"])]
        (plain,), (voted,) = self.medians(ways, lambda way: [self.milliseconds_a_call(way, self.args.items)])
        row = [f"{plain:.2f} ms", f"{voted:.2f} ms", f"{voted / plain:.2f}"]
        print_table(["CPU a call without `--baseline`", "With it", "Ratio"], [row])

    def scale(self) -> None:
        few, many = self.args.debates // 10, self.args.debates
        small = self.run(self.ours, few)
        size = sum(file.stat().st_size for file in self.folder.iterdir())
        exported = subprocess.run([*COMMAND, "export", str(self.folder)], capture_output=True, check=True).stdout
        text = sum(len(turn["text"].encode()) for row in exported.splitlines() for turn in json.loads(row)["turns"])
        large = self.run(self.ours, many)
        folder, repeats = str(self.folder), range(self.args.repeats)
        resume = median(measure([*COMMAND, "resume", folder]).wall for _ in repeats)
        report = median(measure([*COMMAND, "report", "--json", folder]).cpu for _ in repeats)
        rows = [
            ["Time", f"{large.wall / small.wall:.1f} times as long, at {large.calls / large.wall:.0f} calls a second"],
            ["Peak memory", f"{small.megabytes:.0f} MB, then {large.megabytes:.0f} MB"],
            ["The smaller folder", f"{size / 1e6:.0f} MB, {size / text:.2f} times its turns' text without thinking"],
            ["`resume` of the larger run", f"{resume:.1f} s"],
            ["`report --json` of it", f"{report:.1f} s of CPU, {report / large.cpu:.3f} of the run's"],
        ]
        print_table([f"From {few:,} to {many:,} debates", ""], rows)

    def startup(self) -> None:
        commands = {"`debategraph --help`": [*COMMAND, "--help"], "A bare Python": [sys.executable, "-c", "pass"]}
        rows = ([name, f"{median(measure(words).wall for _ in range(9)):.2f} s"] for name, words in commands.items())
        print_table(["Command", "Time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["cpu", "load", "baseline", "scale", "startup"])
    add_recorded_flag(parser)
    parser.add_argument(
        "--peers", metavar="SCRIPT", help="the other stacks, called as SCRIPT WAY URL ITEMS CONCURRENCY"
    )
    parser.add_argument("--ways", nargs="*", default=["raw", "graph-raw", "graph-saved"])
    parser.add_argument("--inspect", metavar="PYTHON", help="an interpreter that has Inspect AI")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--items", type=int, default=450, help="how many more a long run has than a short one")
    parser.add_argument("--debates", type=int, default=10_000, help="the size of scale's larger run")
    args = parser.parse_args()
    if args.inspect and not args.peers:
        parser.error("--inspect needs --peers")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for part in args.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
