"""Finds gap codes: numbers that stand for "no reading", and lie far outside all the others."""

import math
from collections.abc import Collection
from itertools import product

import numpy as np

from evomlp import Array

LEAST_IN_NINES = 99.0
"""The least magnitude of a number that is written in nines."""
NINES = (
    (math.log10(9.8999), math.log10(9.9101)),
    (math.log10(9.9899), math.log10(10 - 1e-10)),
)
"""The fractional part of the logarithm of a number in nines lies in one of these ranges."""
_MAX_CODES_AT_ONE_END = 3
_MIN_OTHER_CELLS = 5
_MIN_OTHER_VALUES = 8
"""Fewer distinct values are the levels of a design, and a level may well lie far from the rest."""


def is_written_in_nines(values: Array) -> Array:
    """Returns whether each value is like -999 or 9.9E37, which programs write for no value."""
    magnitudes = np.abs(values)
    fractions = np.log10(np.maximum(magnitudes, 1)) % 1
    is_in_a_range = np.any([(low < fractions) & (fractions < high) for low, high in NINES], axis=0)
    return (magnitudes >= LEAST_IN_NINES) & is_in_a_range


def find_gap_codes(values: Array, known: Collection[float] = ()) -> tuple[float, ...]:
    """Returns the values at either end of a column that repeat and lie far from the rest.

    Zero is never a code, since it is what a machine that stands still really measures.

    Args:
        values: The column, with NaN for an empty cell.
        known: The codes of other columns. Like a value in nines, they need not repeat.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_suspect = is_written_in_nines(distinct) | np.isin(distinct, list(known))
    may_be_code = is_suspect | ((counts > 1) & (distinct != 0))
    max_low = _count_leading(may_be_code[:_MAX_CODES_AT_ONE_END])
    max_high = _count_leading(may_be_code[::-1][:_MAX_CODES_AT_ONE_END])

    # Try the most codes first, since one code among the rest would hide how far out another is.
    choices = sorted(product(range(max_low + 1), range(max_high + 1)), key=sum, reverse=True)
    for low_codes, high_codes in choices:
        start = low_codes
        end = len(distinct) - high_codes
        if end <= start or counts[start:end].sum() < _MIN_OTHER_CELLS:
            continue
        rest = distinct[start:end]
        if not _are_far_below(distinct[:start], is_suspect[:start], rest):
            continue
        if _are_far_below(-distinct[end:], is_suspect[end:], -rest[::-1]):
            return (*distinct[:start].tolist(), *distinct[end:].tolist())
    return ()


def _count_leading(flags: Array) -> int:
    """Returns how many flags are true before the first that is false."""
    return int(np.cumprod(flags).sum())


def _are_far_below(values: Array, are_suspect: Array, rest: Array) -> bool:
    pairs = zip(values, are_suspect, strict=True)
    return all(_is_far_below(value, rest, is_suspect) for value, is_suspect in pairs)


def _is_far_below(value: float, rest: Array, is_suspect: bool) -> bool:
    """Returns whether a value lies far below the `rest`, which are distinct and in rising order."""
    if not is_suspect and len(rest) < _MIN_OTHER_VALUES:
        return False
    distance = rest[0] - value
    if value < 0 <= rest[0]:  # The only negative value of a quantity that has none.
        if is_suspect:
            return True
        return bool(distance > max(np.median(rest - rest[0]) / 2, 5 * np.median(np.diff(rest))))
    if len(rest) < 2:
        return False

    # The distance is measured in ranges of the rest, and also in their widest step, because a
    # long tail has wide steps and its last value is no code.
    if is_suspect:
        min_ranges, min_steps = 2, 10
    elif rest[-1] - np.median(rest) < np.ptp(rest) / 5:  # The tail points towards the value.
        min_ranges, min_steps = 10, 20
    else:
        min_ranges, min_steps = 3, 20
    return bool(distance > min_ranges * np.ptp(rest) and distance > min_steps * np.diff(rest).max())


def plausible_range(values: Array) -> tuple[float, float] | None:
    """Returns bounds far outside the values, or None if all are NaN.

    The bounds are 0 or powers of ten, so a model file that holds them gives away no row.
    """
    if np.isnan(values).all():
        return None
    low = float(np.nanmin(values))
    high = float(np.nanmax(values))
    upper = _next_power_of_ten(abs(high) + 10 * (high - low))
    if low >= 0:
        return 0.0, upper
    return -_next_power_of_ten(-low + 2 * (high - low)), upper


def _next_power_of_ten(magnitude: float) -> float:
    return 10.0 ** math.ceil(math.log10(max(magnitude, 1)))


def row_of_likely_typo(values: Array) -> int | None:
    """Returns the row of a single value that lies very far from all the others, if there is one."""
    if np.isfinite(values).sum() < 20:
        return None
    distances = np.abs(values - np.nanmedian(values))
    if 0 < 50 * np.nanquantile(distances, 0.99, method="lower") < np.nanmax(distances):
        return int(np.nanargmax(distances))
    return None
