"""Numbers that are no measurements, but codes for "no reading": one value, far outside all the others."""

import math
from collections.abc import Collection
from itertools import product

import numpy as np

from evomlp import Array

LEAST_IN_NINES = 99.0
NINES = tuple((math.log10(low), math.log10(high)) for low, high in ((9.8999, 9.9101), (9.9899, 10 - 1e-10)))
"""The fraction of the logarithm of a number in nines lies in one of these ranges."""
_MOST_CODES_AT_ONE_END = 3
_FEWEST_OTHER_CELLS = 5
_FEWEST_OTHER_VALUES = 8
"""Fewer are the levels of a design, and a level may well lie far from the others."""


def is_written_in_nines(values: Array) -> Array:
    """Whether each is like -999 or 9.9E37, which is how programs fill a field that they have no value for."""
    sizes = np.abs(values)
    fractions = np.log10(np.maximum(sizes, 1)) % 1
    return (sizes >= LEAST_IN_NINES) & np.any([(low < fractions) & (fractions < high) for low, high in NINES], axis=0)


def find_gap_codes(values: Array, known: Collection[float] = ()) -> tuple[float, ...]:
    """Returns the values at either end that repeat and lie far from the rest.

    A value in nines, or one that is `known` as a code from another column, need not repeat.
    Zero is never a code, since it is what a machine that stands still really measures.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_suspect = is_written_in_nines(distinct) | np.isin(distinct, list(known))
    may_be_code = is_suspect | ((counts > 1) & (distinct != 0))
    most_low, most_high = (
        int(np.cumprod(end[:_MOST_CODES_AT_ONE_END]).sum()) for end in (may_be_code, may_be_code[::-1])
    )
    for low, high in sorted(product(range(most_low + 1), range(most_high + 1)), key=sum, reverse=True):
        end = len(distinct) - high
        if end <= low or counts[low:end].sum() < _FEWEST_OTHER_CELLS:
            continue
        rest = distinct[low:end]
        is_far_below = all(_is_far_below(distinct[index], rest, is_suspect[index]) for index in range(low))
        above = range(end, len(distinct))
        if is_far_below and all(_is_far_below(-distinct[index], -rest[::-1], is_suspect[index]) for index in above):
            return (*distinct[:low].tolist(), *distinct[end:].tolist())
    return ()


def _is_far_below(value: float, rest: Array, is_suspect: bool) -> bool:
    """`rest` holds the other distinct values, in rising order."""
    if not is_suspect and len(rest) < _FEWEST_OTHER_VALUES:
        return False
    distance = rest[0] - value
    if value < 0 <= rest[0]:  # The only negative value of a quantity that has none.
        return bool(is_suspect or distance > max(np.median(rest - rest[0]) / 2, 5 * np.median(np.diff(rest))))
    if len(rest) < 2:
        return False
    # A long tail has wide gaps of its own, so its last value is not taken for a code.
    ranges, gaps = (2, 10) if is_suspect else (3, 20)
    if not is_suspect and rest[-1] - np.median(rest) < np.ptp(rest) / 5:  # The tail points this way.
        ranges = 10
    return bool(distance > ranges * np.ptp(rest) and distance > gaps * np.diff(rest).max())


def plausible_range(values: Array) -> tuple[float, float] | None:
    """Returns bounds far outside the values. They are 0 or powers of ten, which give away no row."""
    if np.isnan(values).all():
        return None
    low, high = float(np.nanmin(values)), float(np.nanmax(values))

    def beyond(size: float) -> float:
        return 10.0 ** math.ceil(math.log10(max(size, 1)))

    return 0.0 if low >= 0 else -beyond(-low + 2 * (high - low)), beyond(abs(high) + 10 * (high - low))


def row_of_likely_typo(values: Array) -> int | None:
    """Returns the row of a single value that lies very far from all the others, if there is one."""
    if np.isfinite(values).sum() < 20:
        return None
    distances = np.abs(values - np.nanmedian(values))
    if 0 < 50 * np.nanquantile(distances, 0.99, method="lower") < np.nanmax(distances):
        return int(np.nanargmax(distances))
    return None
