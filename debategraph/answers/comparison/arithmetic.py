"""The value of plain LaTeX: arithmetic, roots, powers and a few functions.

Most answers are no more than this, and sympy's LaTeX parser takes some fifty times as long over them. Whatever that
parser might read in another way, such as `f(x)` or a mixed number, raises `NotPlain` and is left to it.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from operator import add, mul, truediv
from typing import Any

from mpmath import MPContext

Value = Any
"""A `Fraction` while it is exact, and otherwise one of mpmath's numbers."""

DIGITS = 70
_GUARD_DIGITS = 20
_MOST_BITS = 100_000
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?![\d.]| *\d|e)|\\[a-z]+|[a-zA-Z]+|[-+/^()\[\]{}]|(\S)")
_LETTERS = re.compile("[A-CF-HJ-Za-ce-kmnp-z]{1,2}")
"""Without those that may be a differential or a constant, and the l and o of words."""

_mp = MPContext()
_mp.dps = DIGITS + _GUARD_DIGITS
_CONSTANTS = {"\\pi": +_mp.pi, "e": +_mp.e, "i": _mp.j}
_FUNCTIONS = {f"\\{name}": getattr(_mp, name) for name in ("sin", "cos", "tan", "cot", "sec", "csc", "ln")}
_SMALL = _mp.mpf(10) ** (-_GUARD_DIGITS // 2)


class NotPlain(Exception):
    pass


def evaluate(latex: str, variable: Callable[[str], Fraction]) -> Value:
    """`variable` gives the value of a letter."""
    reader = _Reader(latex, variable)
    try:
        value = reader.sum()
    except (ArithmeticError, ValueError, RecursionError):
        raise NotPlain from None
    if reader.tokens or not (isinstance(value, Fraction) or abs(value) < _SMALL**-3):  # sympy may keep it exact
        raise NotPlain
    return value


def parts(value: Value) -> tuple[str, str]:
    """The real and the imaginary part of an inexact value. One that is only the other's rounding error is 0."""
    noise = abs(value) * _mp.mpf(10) ** -DIGITS
    real, imaginary = (_mp.nstr(part, DIGITS) if abs(part) > noise else "0" for part in (value.real, value.imag))
    return real, imaginary


def _inexact(value: Value) -> Value:
    return _mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def _apply(operator: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return operator(a, b)
    result = operator(a := _inexact(a), b := _inexact(b))
    if operator is add and abs(result) <= _SMALL * abs(a):  # it may be exactly 0, which only algebra can show
        raise NotPlain
    return result


def _power(base: Value, exponent: Value) -> Value:
    size = max(abs(base.numerator), base.denominator).bit_length() if isinstance(base, Fraction) else 100
    if not base or abs(exponent) * size > _MOST_BITS:
        raise NotPlain
    if isinstance(exponent, Fraction) and exponent.denominator == 1:
        return base ** int(exponent)
    if isinstance(base, _mp.mpc):  # rounding could put it on the wrong side of the branch cut
        raise NotPlain
    return _inexact(base) ** _inexact(exponent)


class _Reader:
    """Recursive descent, which works out each part as it is read."""

    def __init__(self, latex: str, variable: Callable[[str], Fraction]) -> None:
        self._variable = variable
        self.tokens: list[str] = []
        """Those that are left, the next one last."""
        for token in _TOKEN.finditer(latex):
            if token[1] or (token[0].isalpha() and not _LETTERS.fullmatch(token[0])):
                raise NotPlain
            self.tokens += token[0] if token[0].isalpha() else [token[0]]
        self.tokens.reverse()

    @property
    def _next(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def _take(self, *tokens: str) -> str | None:
        return self.tokens.pop() if self._next in tokens else None

    def _enclosed(self, opening: str, closing: str) -> Value:
        value = self.sum() if self._take(opening) else None
        if value is None or not self._take(closing):
            raise NotPlain
        return value

    def sum(self) -> Value:
        value = self._product()
        while sign := self._take("+", "-"):
            value = _apply(add, value, self._product() * (1 if sign == "+" else -1))
        return value

    def _product(self) -> Value:
        value = self._factors()
        while sign := self._take("\\cdot", "/"):
            value = _apply(truediv if sign == "/" else mul, value, self._factors())
        return value

    def _factors(self) -> Value:
        """Those that are written side by side, as in `-2x\\sqrt{3}`."""
        sign, fraction, value = -1 if self._take("-") else 1, self._next == "\\frac", self._raised()
        if fraction and self._next == "(" and getattr(value, "denominator", None) != 1:
            value = _apply(mul, value, self._raised())
        while self._next.isalpha() or self._next in ("\\pi", "\\sqrt", *_FUNCTIONS):
            value = _apply(mul, value, self._raised())
        return sign * value

    def _raised(self) -> Value:
        value = self._atom()
        return _power(value, self._enclosed("{", "}")) if self._take("^") else value

    def _atom(self) -> Value:
        if self._next == "(":
            return self._enclosed("(", ")")
        token = self._take(self._next or " ") or " "
        if token[0].isdigit():
            return Fraction(token)
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token.isalpha():
            return self._variable(token)
        if token == "\\frac":
            return _apply(truediv, self._enclosed("{", "}"), self._enclosed("{", "}"))
        if token == "\\sqrt":
            degree = self._enclosed("[", "]") if self._next == "[" else Fraction(2)
            return _power(self._enclosed("{", "}"), 1 / degree)
        if token not in _FUNCTIONS:
            raise NotPlain
        argument = _inexact(self._enclosed("(", ")"))
        if self._next == "^" or isinstance(argument, _mp.mpc) or not abs(argument) < 1 / _SMALL:
            raise NotPlain
        if not _SMALL < abs(value := _FUNCTIONS[token](argument)) < 1 / _SMALL:  # at a zero or a pole
            raise NotPlain
        return value
