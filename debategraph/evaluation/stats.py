"""Intervals and tests for accuracies. The item is the unit: its repeats are never taken as independent.

Only comparisons load SciPy, since every `run` ends by printing intervals and should not wait a second for it.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil, copysign, hypot, log2, sqrt
from statistics import NormalDist, fmean, stdev

ALPHA = 0.05
POWER = 0.8

Interval = tuple[float, float]

PRIOR_ITEMS = 2
"""How many imaginary items, whose repeats all agree, join the real ones when their likeness is estimated."""


def _z(alpha: float) -> float:
    return -NormalDist().inv_cdf(max(alpha, 1e-300) / 2)


def wilson(share: float, count: float) -> Interval:
    """Wilson's 95% interval. `count` may be an effective one, and so not whole."""
    weight = _z(ALPHA) ** 2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


class _Clusters:
    """Sums of a figure by item, kept as how many items have each (sum, count), which takes no memory to speak of."""

    def __init__(self, items: Counter[tuple[int, int]]) -> None:
        self.items = items
        self.size = items.total()
        self.count = sum(count * times for (_, count), times in items.items())
        self.mean = sum(part * times for (part, _), times in items.items()) / self.count

    def effective_count(self, variance: float) -> float:
        """How many independent observations of this variance would tell as much (Kish's design effect)."""
        worst = sum(count**2 * times for (_, count), times in self.items.items()) / self.count
        if worst == 1 or variance <= 0 or self.size == 1:
            return self.count / worst
        spread = sum((part - self.mean * count) ** 2 * times for (part, count), times in self.items.items())
        freedom = self.size - 1
        effect = (spread / self.count / variance * self.size + PRIOR_ITEMS * worst) / (freedom + PRIOR_ITEMS)
        return self.count / min(max(effect, 1), worst)


class Proportion:
    """A share that is counted as a run streams by. The repeats of one item must come together."""

    def __init__(self) -> None:
        self._closed: dict[tuple[int, int], int] = defaultdict(int)
        """How many earlier items have each number of hits and of observations."""
        self._item: Hashable = None
        self._open = 0, 0

    def add(self, item: Hashable, hit: int, count: int = 1) -> None:
        """`hit` says how many of `count` observations are hits."""
        if item == self._item:
            self._open = self._open[0] + hit, self._open[1] + count
        else:
            self._closed[self._open] += 1
            self._item, self._open = item, (hit, count)

    def _items(self) -> Counter[tuple[int, int]]:
        items = Counter(self._closed) + Counter([self._open])
        del items[0, 0]
        return items

    @property
    def hits(self) -> int:
        return sum(hits * times for (hits, _), times in self._items().items())

    @property
    def count(self) -> int:
        return sum(count * times for (_, count), times in self._items().items())

    @property
    def value(self) -> float | None:
        return self.hits / self.count if self.count else None

    def interval(self) -> Interval | None:
        """Wilson's, on the effective count where items are repeated."""
        if (share := self.value) is None:
            return None
        clusters = _Clusters(self._items())
        return wilson(share, clusters.effective_count(share * (1 - share)))


def mean_interval(parts: Sequence[tuple[float, Interval]]) -> Interval:
    """The interval of a plain mean of independent shares, from their own (Zou and Donner's MOVER)."""
    mean = sum(share for share, _ in parts) / len(parts)
    below = hypot(*(share - low for share, (low, _) in parts)) / len(parts)
    above = hypot(*(high - share for share, (_, high) in parts)) / len(parts)
    return max(mean - below, 0.0), min(mean + above, 1.0)


class Paired:
    """Two methods on the same items."""

    def __init__(self, items: Iterable[tuple[int, int, int]]) -> None:
        """For each item: the repeats that only the first method got right, only the second, and all that both ran."""
        self.wins = self.losses = 0
        gaps: Counter[tuple[int, int]] = Counter()
        for (wins, losses, repeats), times in Counter(items).items():
            self.wins += wins * times
            self.losses += losses * times
            gaps[wins - losses, repeats] += times
        clusters = _Clusters(gaps)
        self.items, self.pairs, self.difference = clusters.size, clusters.count, clusters.mean
        self._variance = (self.wins + self.losses) / self.pairs - self.difference**2
        self._effective = clusters.effective_count(self._variance)
        self.p = _sign_flip_p(gaps)
        self.name = "exact McNemar" if self.pairs == self.items else "exact sign-flip by item"

    def interval(self, alpha: float = ALPHA) -> Interval:
        """Tango's score interval. It leaves out zero exactly when `p` is below `alpha`."""
        low, high = self._bound(-1, _z(alpha)), self._bound(1, _z(alpha))
        if (low > 0 or high < 0) == (self.p < alpha):
            return low, high
        # The score test only approximates the exact one. Where they part, the exact one sets the bound nearer zero.
        near = self.difference * (1 - _z(alpha) / max(_z(self.p), _z(alpha) / 2))
        return (near, high) if self.difference > 0 else (low, near)

    def _bound(self, side: int, z: float) -> float:
        from scipy.optimize import brentq

        wins, losses = self.wins / self.pairs, self.losses / self.pairs

        def beyond(gap: float) -> float:
            b = (2 - wins + losses) * gap - wins - losses
            likeliest_losses = (sqrt(max(b * b + 8 * losses * gap * (1 - gap), 0)) - b) / 4
            variance = max(2 * likeliest_losses + gap * (1 - gap), 0)
            return abs(gap - self.difference) - z * sqrt(variance / self._effective)

        if self.difference == side:
            return float(side)
        return float(brentq(beyond, self.difference + copysign(1e-9, side), side))

    def items_needed(self, alpha: float = ALPHA) -> int | None:
        """How many items in all, with as many repeats, would show a true gap of this size four times in five."""
        if self.difference == 0:
            return None
        discordant = (self.wins + self.losses) / self.pairs
        spread = _z(alpha) * sqrt(discordant) + NormalDist().inv_cdf(POWER) * sqrt(max(self._variance, 0))
        # Connor's formula, with the continuity correction that an exact test calls for.
        pairs = (spread / self.difference) ** 2 + 2 / abs(self.difference)
        return max(ceil(pairs * self.items / self._effective), self.items + 1)


class PairedScores:
    """Two methods' scores on the same items, of which there are at least two."""

    name = "paired t"

    def __init__(self, gaps: Sequence[float]) -> None:
        """For each item: the first method's score less the second's, as a mean over its repeats."""
        from scipy.stats import t

        self.items, self.difference, self._spread = len(gaps), fmean(gaps), stdev(gaps)
        self.wins, self.losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
        self._t, self._error = t(self.items - 1), self._spread / sqrt(self.items)
        p = 2 * float(self._t.sf(abs(self.difference) / self._error)) if self._error else 0.0
        # Coarse scores break the t-test where few items differ. No exact test could go below the chance that all
        # of those fall on one side.
        self.p = min(1.0, max(p, 0.5 ** (self.wins + self.losses - 1)))

    def interval(self, alpha: float = ALPHA) -> Interval:
        """Student's, widened where it must be to leave out zero exactly when `p` is below `alpha`."""
        half = float(self._t.isf(alpha / 2)) * self._error
        half = max(half, abs(self.difference)) if self.p >= alpha else half
        return self.difference - half, self.difference + half

    def items_needed(self, alpha: float = ALPHA) -> int | None:
        if abs(self.difference) <= self._spread * 1e-9:
            return None
        needed = ((_z(alpha) + NormalDist().inv_cdf(POWER)) * self._spread / self.difference) ** 2
        return max(ceil(needed), ceil((1 - log2(alpha)) * self.items / (self.wins + self.losses)), self.items + 1)


def _sign_flip_p(gaps: Counter[tuple[int, int]]) -> float:
    """The exact chance of so large a total if each item's gap were as likely reversed: McNemar's, for one repeat."""
    import numpy as np
    from scipy.stats import binom

    sizes: Counter[int] = Counter()
    for (gap, _), times in gaps.items():
        sizes[abs(gap)] += times
    del sizes[0]
    chances = np.ones(1)
    for size, times in sizes.items():
        spaced = np.zeros(size * times + 1)
        spaced[::size] = binom.pmf(np.arange(times + 1), times, 0.5)
        chances = np.convolve(chances, spaced)
    ahead = sum(gap * times for (gap, _), times in gaps.items() if gap > 0)
    lesser = min(ahead, len(chances) - 1 - ahead)
    return min(1.0, 2 * float(chances[: lesser + 1].sum()))


@dataclass(frozen=True)
class Corrected:
    p: float
    alpha: float
    """The level at which Holm's procedure tested it, and so the level of an interval that agrees with `p`."""


def holm(raw: Sequence[float]) -> list[Corrected]:
    """Corrects p-values for their number."""
    found: dict[int, Corrected] = {}
    p, alpha = 0.0, ALPHA
    for rank, index in enumerate(sorted(range(len(raw)), key=raw.__getitem__)):
        left = len(raw) - rank
        if p < ALPHA:
            alpha = ALPHA / left
        p = max(p, min(1.0, raw[index] * left))
        found[index] = Corrected(p, alpha)
    return [found[index] for index in range(len(raw))]


def correlation(both: int, first: int, second: int, count: int) -> float | None:
    """The phi coefficient of two events, from how often each and both happened. None if either never varies."""
    scale = first * (count - first) * second * (count - second)
    return (both * count - first * second) / sqrt(scale) if scale else None
