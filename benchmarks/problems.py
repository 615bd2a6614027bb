"""Prints seeded arithmetic problems as JSONL, sized so that SmolLM2-360M-Instruct gets about half of them right.

python benchmarks/problems.py 200 --seed 0 > problems.jsonl
"""

import argparse
import json
from random import Random

MOST = 50_000
INSTRUCTION = "Reason in steps, then end with a line `Final: <answer>`."


def draw(random: Random) -> tuple[str, int]:
    first, second, last = random.randint(11, 60), random.randint(11, 60), random.randint(2, 20)
    times, each = random.randint(3, 9), random.randint(7, 19)
    return random.choice(
        [
            (f"{first} + {second} - {last}", first + second - last),
            (f"{first} + {second} + {last}", first + second + last),
            (f"{times} * {each} + {first}", times * each + first),
            (f"{times} * {each} - {last}", times * each - last),
        ]
    )


def problems(count: int, seed: int = 0) -> list[dict[str, str]]:
    """No problem comes twice, and a larger count extends a smaller one."""
    random = Random(seed)
    answers: dict[str, int] = {}
    while len(answers) < count:
        expression, answer = draw(random)
        answers[expression] = answer
    return [
        {"id": f"p{seed}-{index}", "question": f"What is {expression}?", "answer": str(answer)}
        for index, (expression, answer) in enumerate(answers.items())
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not 0 < args.count <= MOST:
        parser.error(f"count must be from 1 to {MOST}")
    for problem in problems(args.count, args.seed):
        print(json.dumps(problem))
