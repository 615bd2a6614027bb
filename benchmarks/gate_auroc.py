"""Measures how well each of the gate's five confidences tells a right answer from a wrong one.

python benchmarks/gate_auroc.py --problems 100 --store replies.sqlite
"""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from problems import problems

from debategraph.answers import check, extract, group
from debategraph.checkpoints.sqlite import SqliteStore
from debategraph.graphs.method import resolve_method
from debategraph.graphs.team import Cast, Team
from debategraph.models.caller import Caller
from debategraph.models.local import LocalBackend
from debategraph.models.model import Model
from debategraph.nodes.confidence import FROM_TOKENS, stated_confidence, token_confidence
from debategraph.state import DebateState, Question

MEASURES = (*FROM_TOKENS, "agreement", "stated")
SAMPLES, THRESHOLD, RESAMPLES = 3, 0.8, 5000


def auroc(scores: np.ndarray, right: np.ndarray) -> float:
    """The chance that a right answer scores above a wrong one. A tie counts half."""
    gaps = scores[right][:, None] - scores[~right][None, :]
    return float(np.mean(np.sign(gaps)) + 1) / 2 if gaps.size else float("nan")


def interval(scores: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    draws = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES, len(scores)))
    low, high = np.nanpercentile([auroc(scores[draw], right[draw]) for draw in draws], [2.5, 97.5])
    return low, high


async def measure(model: Model, problem: dict[str, str]) -> dict[str, tuple[float | None, bool]]:
    """Each measure's confidence, and whether the answer that its gate would let through is right."""
    question: Question = {"text": problem["question"], "kind": "number"}
    state: DebateState = {"question": question, "round": 1, "turns": [], "notes": {}, "verdict": None}
    cast = Cast(resolve_method("down").spec, Team([model]))

    async def ask(seat: int, *, stated: bool = False):
        messages = [{"role": "user", "content": cast.opening(state, stated=stated)}]
        return (await model.ask(messages, slot=f"1/agent_{seat}/0", logprobs=seat == 1 and not stated))[1]

    def right(reply) -> bool:
        return bool(check(reply.text, problem["answer"], question, cut_off="cut_off" in reply.flags).correct)

    told, *samples = await asyncio.gather(ask(1, stated=True), *(ask(seat + 1) for seat in range(SAMPLES)))
    answers = [extract(reply.text, question, cut_off="cut_off" in reply.flags) for reply in samples]
    largest = max(group(answers, question), key=len, default=[])
    first = samples[0]
    return {
        **{name: (token_confidence(name, model.label, first, question), right(first)) for name in FROM_TOKENS},
        "agreement": (len(largest) / SAMPLES, bool(largest) and right(samples[largest[0]])),
        "stated": (stated_confidence(told, question), right(told)),
    }


def row(name: str, pairs: Sequence[tuple[float | None, bool]]) -> str:
    # An unknown confidence never skips, so it ranks below all others.
    scores = np.array([-1.0 if score is None else score for score, _ in pairs])
    right = np.array([correct for _, correct in pairs])
    skipped, (low, high) = scores > THRESHOLD, interval(scores, right)
    return (
        f"| `{name}` | {auroc(scores, right):.2f} | {low:.2f} to {high:.2f} | {right.sum()} | {(scores >= 0).sum()} "
        f"| {skipped.sum()} | {(skipped & right).sum()} |"
    )


async def main(args: argparse.Namespace) -> None:
    backend = LocalBackend(args.model)
    caller = Caller(SqliteStore(args.store) if args.store else None)
    model = Model(backend, caller, temperature=0.5, max_tokens=args.max_tokens, seed=(args.seed, 0))
    tasks = [asyncio.create_task(measure(model, problem)) for problem in problems(args.problems, args.seed)]
    try:
        for done, task in enumerate(asyncio.as_completed(tasks), 1):
            await task
            print(f"\r{done} of {len(tasks)} problems", end="", file=sys.stderr)
    finally:
        await backend.aclose()
    print(f"\n{args.model}, {len(tasks)} problems, replies of at most {args.max_tokens} tokens\n")
    print(
        f"| Measure | AUROC | 95% interval | Right | With a confidence | Skipped at {THRESHOLD} | Skipped and right |"
    )
    print("| --- " * 7 + "|")
    for name in MEASURES:
        print(row(name, [task.result()[name] for task in tasks]))
    # A reply with no readable answer is wrong and scores 0, which flatters `answer`.
    answered = [task.result() for task in tasks if task.result()["answer"][0]]
    print(f"\nOnly the {len(answered)} first replies with a readable answer:\n")
    for name in FROM_TOKENS:
        print(row(name, [result[name] for result in answered]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", type=Path, help="keeps the replies, so that a second run asks for none")
    asyncio.run(main(parser.parse_args()))
