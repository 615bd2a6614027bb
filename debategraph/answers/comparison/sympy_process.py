"""The child process that runs math-verify. It is run as a script, and reads one JSON request a line.

`[latex]` asks for an expression's values at fixed points. `[gold, answer]` asks math-verify to compare two.
"""

import contextlib
import json
import logging
import random
import re
import signal
import sys
from fractions import Fraction
from functools import cache, partial
from typing import Any

from debategraph.answers.comparison import arithmetic

POINTS = 8


def _only_numerals(text: str, *_: object, **__: object) -> Any:
    """Stands in for sympy's `parse_expr`, which calls `eval`. The LaTeX parser sends it each numeral."""
    import sympy

    if not re.fullmatch(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", text):
        raise ValueError("not a numeral")
    return sympy.Rational(text)


def _parse(latex: str) -> Any:
    import sympy
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy

    config = ConversionConfig(lowercase_symbols=False)
    parsed = latex2sympy(latex, normalization_config=None, conversion_config=config)
    return parsed.xreplace({symbol: sympy.I for symbol in parsed.free_symbols if symbol.name == "i"})


@cache
def _sample(name: str, point: int) -> Fraction:
    """A variable's value, the same in every expression. Counters are whole, and the last point is negative."""
    if name in ("n", "m", "k"):
        return Fraction(random.Random(name).sample(range(2, 2 + POINTS), POINTS)[point] + 7 * (name == "n"))
    return Fraction(random.Random(f"{name} {point}").randrange(30, 700), 101) * (-1 if point == POINTS - 1 else 1)


def _exact(value: Any) -> list[str]:
    return ["exact", hex(value.numerator), hex(value.denominator)]


def _value(expression: Any, point: int) -> list[str] | None:
    import sympy

    value = expression.subs({s: sympy.Rational(_sample(s.name, point)) for s in expression.free_symbols}).doit()
    if value.is_Rational and max(abs(value.p), value.q).bit_length() < 200_000:
        return _exact(value)
    parts = value.evalf(arithmetic.DIGITS).as_real_imag()
    if not all(part.is_Number and part.is_finite for part in parts):
        return None
    # A sum that cancels to nothing comes back as a tiny number with no correct digit.
    return ["near", *(str(part) if part.is_Float and part._prec > 100 else "0" for part in parts)]


def by_sympy(latex: str) -> tuple[list[list[str] | None], bool]:
    """The values at each point, or at one for a constant, and whether an absolute value is taken."""
    import sympy

    expression = _parse(latex)
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix:
        return [], False
    points = range(POINTS if expression.free_symbols else 1)
    return [_value(expression, point) for point in points], expression.has(sympy.Abs)


def by_arithmetic(latex: str) -> tuple[list[list[str] | None], bool]:
    points = range(POINTS if re.search("[a-zA-Z]", re.sub(r"\\[a-z]+|[ei]", "", latex)) else 1)
    values = (arithmetic.evaluate(latex, partial(_sample, point=point)) for point in points)
    return [_exact(one) if isinstance(one, Fraction) else ["near", *arithmetic.parts(one)] for one in values], False


def _values(latex: str) -> dict[str, Any]:
    try:
        values, signed = by_arithmetic(latex)
    except arithmetic.NotPlain:
        values, signed = by_sympy(latex)
    signed = bool(values) and (signed or bool(re.search(r"\\sqrt\{[^{}]*\^", latex)))
    return {"values": values * POINTS if len(values) == 1 else values, "signed": signed}


def _answer(request: list[str]) -> object:
    from math_verify import verify

    if len(request) == 1:
        return _values(request[0])
    gold, answer = map(_parse, request)
    return bool(verify(gold, answer, float_rounding=30, numeric_precision=60, timeout_seconds=None))


def _limit_cpu(seconds: float) -> None:
    """Has the kernel end this process, which works inside a C loop too, and after the parent is gone."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)


def main(seconds: float) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.disable()
    import math_verify.parser
    import sympy.parsing.sympy_parser

    sympy.parsing.sympy_parser.parse_expr = math_verify.parser.parse_expr = _only_numerals
    by_sympy(r"\frac{\sqrt{x}+1}{2}")  # the parser builds its tables on first use
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    print("true", file=replies, flush=True)
    for line in sys.stdin:
        _limit_cpu(seconds)
        try:
            reply = _answer(json.loads(line))
        except Exception:
            reply = None
        _limit_cpu(0)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
