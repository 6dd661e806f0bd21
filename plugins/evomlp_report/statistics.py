"""Tests and intervals. Differences are oriented so that a positive one favours the first sample."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats

from evomlp import Array
from evomlp_report.document import rounded

ALPHA = 0.05
_MOST_FOR_EXACT = 50
_MOST_FOR_WALSH = 1000
_MOST_RANKS_TO_PERMUTE = 200
_MOST_TO_ENUMERATE = 100_000
_SHUFFLES = 100_000


@dataclass(frozen=True)
class Difference:
    """An effect with its 95% interval, and a two-sided p. Whatever the sample is too small for is NaN."""

    pairs: int
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    leans_positive: bool = False
    """The direction of the test itself. With many ties the effect can be 0 either way."""


def corrected_t(differences: Array, test_over_train: float) -> Difference:
    """Nadeau and Bengio's paired t-test, for runs whose splits share rows. The effect is the mean difference."""
    count = len(differences)
    if count < 2:
        return Difference(count, *differences)
    mean = float(differences.mean())
    error = float(np.sqrt((1 / count + test_over_train) * differences.var(ddof=1)))
    if error <= 1e-12 * abs(mean):  # With no spread to estimate, only the signs are evidence.
        return Difference(count, mean, mean, mean, smallest_p(count) if mean else 1.0, mean > 0)
    reach = float(stats.t.isf(ALPHA / 2, count - 1)) * error
    return Difference(
        count, mean, mean - reach, mean + reach, float(2 * stats.t.sf(abs(mean) / error, count - 1)), mean > 0
    )


def signed_ranks(differences: Array) -> Difference:
    """Wilcoxon's test, and the Hodges-Lehmann shift (past 1,000 pairs, the mean). Both leave out pairs that tie."""
    count = len(differences)
    if count < 2:
        return Difference(count, *differences)
    unequal = np.array([rounded(each) for each in differences if each])
    if not len(unequal):
        return Difference(count, 0.0, 0.0, 0.0, 1.0)
    places = stats.rankdata(np.abs(unequal))
    leans_positive, p = bool(np.sign(unequal) @ places > 0), _signed_ranks_p(unequal, places)
    if len(unequal) > _MOST_FOR_WALSH:
        plain = corrected_t(unequal, 0)
        return Difference(count, plain.effect, plain.low, plain.high, p, leans_positive)
    walsh = np.sort(np.add.outer(unequal, unequal)[np.triu_indices(len(unequal))]) / 2
    outside = _walsh_averages_outside(len(unequal))
    low, high = (walsh[outside], walsh[-1 - outside]) if outside >= 0 else (np.nan, np.nan)
    return Difference(count, float(np.median(walsh)), float(low), float(high), p, leans_positive)


def _signed_ranks_p(unequal: Array, places: Array) -> float:
    if len(unequal) > _MOST_FOR_EXACT or len(set(places)) == len(places):
        return float(stats.wilcoxon(unequal).pvalue)
    # Among ties SciPy's exact table does not hold, and its permutation test is too slow for hundreds of pairs.
    doubled = (2 * places).astype(int)
    smaller = min(doubled[unequal > 0].sum(), doubled[unequal < 0].sum())
    return min(1.0, 2 * float(_chances_of_rank_sums(doubled)[: smaller + 1].sum()))


@cache
def _walsh_averages_outside(count: int) -> int:
    """The largest rank sum in the lower 2.5% of its null distribution; -1 if there is none."""
    return int(np.searchsorted(_chances_of_rank_sums(range(1, count + 1)).cumsum(), ALPHA / 2, side="right")) - 1


def _chances_of_rank_sums(places: Iterable[int]) -> Array:
    """Of 0, 1, 2..., when each rank counts on the toss of a coin."""
    chances = np.ones(1)
    for place in places:
        chances = (np.append(chances, np.zeros(place)) + np.append(np.zeros(place), chances)) / 2
    return chances


def signs(differences: Array) -> Difference:
    """The sign test, for differences that share no scale. The effect is the share won minus the share lost."""
    wins, unequal = int((differences > 0).sum()), int(np.count_nonzero(differences))
    if not unequal:
        return Difference(len(differences), 0.0, 0.0, 0.0, 1.0)
    found = stats.binomtest(wins, unequal)
    effect, low, high = (2 * float(share) - 1 for share in (found.statistic, *found.proportion_ci(1 - ALPHA)))
    return Difference(len(differences), effect, low, high, float(found.pvalue), effect > 0)


def smallest_p(pairs: int) -> float:
    """Of a two-sided test of signs or signed ranks."""
    return min(1.0, 2.0 ** (1 - pairs))


def holm(p_values: Sequence[float]) -> Array:
    """Adjusted p-values. NaN stands for a test that could not be made, and is not counted."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def ranks(scores: Array) -> Array:
    """Along the last axis, 1 for the highest. Scores that differ only by rounding tie."""
    return stats.rankdata(-np.vectorize(rounded, otypes=[float])(scores), axis=-1)


def friedman(table: Array) -> float:
    """The p of a (data sets, optimizers) table; NaN with fewer than three optimizers.

    The usual chi-squared approximation errs in a small table. There p is the share of all orders within data sets
    that part the optimizers' rank sums as widely, counted exactly or, where they are too many, from shuffles.
    """
    if table.shape[1] < 3:
        return np.nan
    if not np.ptp(table, axis=1).any():
        return 1.0
    if not is_permuted(*table.shape):
        return float(stats.friedmanchisquare(*table.T).pvalue)
    doubled = (2 * stats.rankdata(table, axis=1)).astype(np.int64)  # Tied ranks end in a half.
    observed = np.square(doubled.sum(axis=0)).sum()
    rows = np.array(sorted(np.sort(doubled).tolist()))  # So that the order of a spec's entries changes nothing.
    sums, chances = _every_rank_sum(rows) or _shuffled_rank_sums(rows, doubled.sum(axis=0))
    return min(1.0, float(chances[np.square(sums).sum(axis=1) >= observed].sum()))


def is_permuted(datasets: int, optimizers: int) -> bool:
    """Whether `friedman` takes the p of such a table from permutations."""
    return datasets * optimizers <= _MOST_RANKS_TO_PERMUTE


def _every_rank_sum(rows: Array) -> tuple[Array, Array] | None:
    """Each possible set of rank sums with its chance, or None if there are too many."""
    sums, chances = rows[:1], np.ones(1)
    for row in rows[1:]:
        if len(sums) * math.factorial(len(row)) > _MOST_TO_ENUMERATE:
            return None
        orders = np.array(list(itertools.permutations(row)))
        grown = np.sort(sums[:, None] + orders).reshape(-1, len(row))
        sums, which = np.unique(grown, axis=0, return_inverse=True)
        chances = np.bincount(which.ravel(), np.repeat(chances, len(orders))) / len(orders)
    return sums, chances


def _shuffled_rank_sums(rows: Array, observed: Array) -> tuple[Array, Array]:
    """The observed sums count as one of the shuffles, so that p is never 0."""
    rng, sums = np.random.default_rng(0), np.zeros((_SHUFFLES, rows.shape[1]), np.int64)
    for row in rows:
        sums += rng.permuted(np.tile(row, (_SHUFFLES, 1)), axis=1)
    sums[0] = observed
    return sums, np.full(_SHUFFLES, 1 / _SHUFFLES)
