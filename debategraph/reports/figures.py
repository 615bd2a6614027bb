"""Numbers as a person reads them."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from math import floor, log10

from debategraph.models.usage import CostUnit

UNKNOWN = "n/a"
UNIT_NAMES: dict[CostUnit, str] = {
    "dollars": "dollars",
    "tokens": "tokens",
    "output_tokens": "output tokens",
    "calls": "calls",
    "flops": "FLOPs",
}


def _written(value: float, form: str) -> str:
    """Halves round away from zero, as on paper. A float's own format goes by its binary error: 58.75% is 58.7%."""
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(str(round(value, 12))), form)


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else _written(share, ".1%")


def percent_range(interval: Sequence[float] | None) -> str:
    return f"{decimal(interval[0] * 100)}-{decimal(interval[1] * 100)}" if interval else ""


def points(gap: float) -> str:
    """A signed difference in points, with as many decimals as it takes not to look like zero."""
    if gap == 0:
        return "0.0"
    places = next((places for places in (1, 2, 3) if float(_written(gap * 100, f".{places}f"))), 4)
    return _written(gap * 100, f"+.{places}f")


def span(interval: Sequence[float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def gap(difference: float, interval: Sequence[float], measure: str) -> tuple[str, str]:
    """A difference and its interval: in points of accuracy, or as the scorer counts."""
    if measure == "accuracy":
        return points(difference), span(interval)
    size, low, high = (f"{value:+,.3g}" if abs(value) < 100 else f"{value:+,.0f}" for value in (difference, *interval))
    return size, f"{low} to {high}"


def measure_name(measure: str) -> str:
    return measure.removeprefix("score:")


def p_value(p: float) -> str:
    if p < 0.001:
        return "<0.001"
    return "0.049" if 0.049 < p < 0.05 else decimal(p, 3)


def count(value: float | None) -> str:
    return decimal(value, 0)


def decimal(value: float | None, places: int = 1) -> str:
    return UNKNOWN if value is None else _written(value, f",.{places}f")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 100:
        return f"{decimal(seconds, 2 if seconds < 1 else 1)}s"
    return f"{decimal(seconds / 60)}m" if seconds < 6000 else f"{decimal(seconds / 3600)}h"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    places = next((places for places in range(2, 8) if value >= 10 ** (1 - places)), 8) if value else 2
    return f"${decimal(value, places)}"


def flops(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.2e}".replace("e+", "e")


def cost(value: float, unit: CostUnit) -> str:
    if unit == "dollars":
        return f"${decimal(value, 2 if value >= 1 or not value else 2 - floor(log10(value)))}"
    return flops(value) if unit == "flops" else decimal(value) if unit == "calls" else count(value)


def amount(value: float, unit: CostUnit) -> str:
    return cost(value, unit) + f" {UNIT_NAMES[unit]}" * (unit != "dollars")
