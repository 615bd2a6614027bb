"""The quick way to an expression's value gives what sympy gives, or declines."""

from fractions import Fraction
from random import Random

import pytest

from debategraph.answers import same
from debategraph.answers.comparison.arithmetic import NotPlain, evaluate
from debategraph.answers.comparison.symbolic import _close, _value
from debategraph.answers.comparison.sympy_process import _only_numerals, by_arithmetic, by_sympy

PIECES = ["2", "3", "12", "0.5", "x", "n", "i", r"\pi ", "+", "-", "/", r"\cdot "]
NESTING = ["(E)", r"\frac{E}{E}", r"\sqrt{E}", r"\sqrt[3]{E}", "^{2}", r"\ln(E)"]


def expression(chance, depth):
    text = "".join(chance.choice(PIECES + NESTING * bool(depth)) for _ in range(chance.randint(1, 3)))
    while "E" in text:
        text = text.replace("E", expression(chance, depth - 1), 1)
    return text


def test_it_agrees_with_sympy_on_all_that_it_reads(monkeypatch):
    monkeypatch.setattr("sympy.parsing.sympy_parser.parse_expr", _only_numerals)  # as in the child process
    chance, read = Random(0), {}
    while len(read) < 60:
        try:
            read[latex] = by_arithmetic(latex := expression(chance, 1))[0]
        except NotPlain:
            continue
    for latex, ours in read.items():
        theirs = by_sympy(latex)[0]
        assert theirs and all(map(_close, map(_value, ours), map(_value, theirs))), latex


@pytest.mark.parametrize(
    ("latex", "value"),
    [("-2^{2}", -4), ("1/2x", Fraction(1, 6)), (r"\frac{1}{2}(x+1)", 2), ("x^{-1}", Fraction(1, 3)), ("2-3-4", -5)],
)
def test_rational_values_are_exact(latex, value):
    assert evaluate(latex, lambda name: Fraction(3)) == value


@pytest.mark.parametrize(
    "latex",
    [
        *("f(x)", r"2\frac{1}{2}", r"\frac{d}{dx}", "2e3", "1 2", "x or y", "10!", "(1", ""),
        *(r"\sqrt{2}\sqrt{2}-2", r"\sin(\pi)", r"\tan(\frac{\pi}{2})", "1/0", "9^{9^{9}}", r"10^{60}+\sqrt{4}"),
        "(" * 400 + "1" + ")" * 400,
    ],
)
def test_it_declines_what_needs_a_parser_or_algebra(latex):
    with pytest.raises(NotPlain):
        evaluate(latex, lambda name: Fraction(3))


def test_a_quick_value_is_compared_with_one_of_sympys():
    question = {"text": "Simplify.", "kind": "math"}
    assert same(r"\frac{\sqrt{2}}{2}", r"\cos \frac{\pi}{4}", question)
    assert not same(r"\frac{\sqrt{3}}{2}", r"\cos \frac{\pi}{4}", question)
