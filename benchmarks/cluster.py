"""Compares one process with a driver and two Ray workers, on a loopback server that replays debates.

    python -m benchmarks.cluster [--items 1000] [--stores sqlite postgres] [--recorded FOLDER]

The debate and the replies are those of harness.py, with checkpoints, grading and storage on. Each figure covers the
middle of one run, from a fifth of its requests to nine tenths, so starting Ray and printing the report are left out.
Before that the server is paused, to show what the driver uses with no calls at all.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import ray  # noqa: F401  # it brings psutil

# isort: split
import psutil

from benchmarks.debate_server import Replies, add_recorded_flag, serving
from tests.checkpoints.postgres import throwaway

CALLS_AN_ITEM = 7


class Figures(NamedTuple):
    calls_a_second: float
    milliseconds: dict[str, float]
    """Of CPU a call, by kind of process."""
    idle: float
    """The driver's milliseconds of CPU a second while the server answers nothing."""


def measure(command, server, calls, database):
    def at(share):
        while server.calls.value < share * calls:
            if process.poll() is not None:
                sys.exit(f"The run ended early:\n{process.stderr.read()[-2000:]}")
            time.sleep(0.01)

    def sample():
        seconds = {kind: sum(sum(one.cpu_times()[:2]) for one in each) for kind, each in kinds.items()}
        return time.monotonic(), server.calls.value, seconds

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        at(0.1)
        driver = psutil.Process(process.pid)
        family = driver.children(recursive=True)
        workers = [one for one in family if "DebateWorker" in " ".join(one.cmdline())]
        kinds = {"driver": [driver], "workers": workers, "others": [one for one in family if one not in workers]}
        kinds["database"] = [database, *database.children()] if database else []
        psutil.Process(server.pid).suspend()
        time.sleep(3)
        began, _, before = sample()
        time.sleep(3)
        ended, _, after = sample()
        idle = (after["driver"] - before["driver"]) * 1000 / (ended - began)
        psutil.Process(server.pid).resume()
        at(0.2)
        began, first, before = sample()
        at(0.9)
        ended, last, after = sample()
        if process.wait():
            sys.exit(process.stderr.read()[-2000:])
    costs = {kind: (after[kind] - before[kind]) * 1000 / (last - first) for kind, each in kinds.items() if each}
    return Figures((last - first) / (ended - began), costs, idle)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=128)
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--flags", default="", help="more flags for every run, such as --flags='--max-calls 99999'")
    add_recorded_flag(parser)
    args = parser.parse_args()
    with ExitStack() as held:
        folder, replies = Path(held.enter_context(tempfile.TemporaryDirectory())), Replies(args.recorded)
        data = replies.write_dataset(folder / "mix.jsonl", args.items)
        command = [sys.executable, "-m", "debategraph", "run", "--dataset", data, "--model", "stub"]
        command += ["--max-tokens", "16384", *args.flags.split()]
        command += ["--method", "llm_debate:resolution=judge", "--concurrency", str(args.concurrency)]
        for store in args.stores:
            flags, database = [], None
            if store == "postgres":
                postgres = held.enter_context(throwaway())
                flags = ["--store", postgres.url]
                database = psutil.Process(int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0]))
            single = 0.0
            for name, how in (("one process", "off"), ("two workers", "local")):
                run = [*command, *flags, "--ray", how, "--out", folder / f"{store}-{how}"]
                with serving(replies) as server:
                    run += ["--base-url", server.url]
                    rate, costs, idle = measure(run, server, args.items * CALLS_AN_ITEM, database)
                single = single or costs["driver"]
                each = ", ".join(f"{kind} {cost:.3f}" for kind, cost in costs.items())
                print(f"{store:8} {name}: {rate:5.0f} calls a second; ms of CPU a call: {each}", flush=True)
            added = costs["driver"] - idle / rate
            print(
                f"{store:8} the driver has {costs['driver'] / single:.3f} of one process's CPU a call. Less the "
                f"{idle:.0f} ms a second that it uses while idle, a call adds {added:.3f} ms, or {added / single:.3f}.",
                flush=True,
            )


if __name__ == "__main__":
    main()
