"""Scores the rules on files of labelled cases: python benchmarks/grading.py [--misses] [--speed] FILE...

A case is a line of JSON with `kind`, `question`, `answer` (the gold), `response`, `correct` and maybe `choices`.
"""

import argparse
import json
import timeit
from functools import partial
from pathlib import Path

from debategraph.answers import check, extract
from debategraph.state import Question


def score(path: Path, misses: bool) -> None:
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    strict = lenient = accepted = undecided = 0
    for case in cases:
        question: Question = {"text": case["question"], "kind": case["kind"], "choices": case.get("choices", [])}
        result = check(case["response"], case["answer"], question)
        agrees = bool(result.correct) == case["correct"]
        settled = agrees if result.correct is not None else case["kind"] == "text"
        strict += settled
        lenient += agrees
        accepted += bool(result.correct) and not case["correct"]
        undecided += result.correct is None
        if misses and not (agrees and settled):
            print(f"  {case['response']!r}\n    gold {case['answer']!r}, labelled {case['correct']}: {result}")
    wrong = sum(not case["correct"] for case in cases)
    print(f"{path.name}: {len(cases)} cases, {undecided} left to a judge, {accepted} of {wrong} wrong answers accepted")
    print(f"  {strict / len(cases):.1%} where undecided is a miss, except on kind text")
    print(f"  {lenient / len(cases):.1%} where undecided counts as a grade of wrong")


def speed() -> None:
    question: Question = {"text": "How many eggs are left?", "kind": "number"}
    working = "She starts with 16 eggs and uses 3 + 4 = 7, so 9 are left. " * 10
    replies = {"Final line": working + "\nFinal: 18", "closing sentence": working}
    replies |= {f"{size:,} characters of boxes": "\\boxed{" * (size // 7) for size in (10**5, 10**6, 10**7)}
    base = None
    for name, reply in replies.items():
        seconds = min(timeit.repeat(partial(extract, reply, question), number=3, repeat=5)) / 3
        base = base or seconds
        print(f"extract, {name}: {seconds * 1e6:,.0f} µs ({seconds / base:,.0f}x)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each case that is graded otherwise than labelled")
    parser.add_argument("--speed", action="store_true", help="time extraction")
    args = parser.parse_args()
    for file in args.files:
        score(file, args.misses)
    if args.speed:
        speed()
