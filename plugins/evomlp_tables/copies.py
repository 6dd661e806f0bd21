"""Finds rows that are copies of others, however coarse their values.

A *pattern* here is one distinct combination of the inputs' values.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evomlp import Array, Table
from evomlp_tables.dependence import Dependence
from evomlp_tables.probe import as_codes, optimism_by_groups

_MIN_SHARE_OF_COPIES = 0.01  # Fewer cannot move a score by much.
_MIN_PATTERNS = 10
_MAX_ROWS_PER_PATTERN = 12
"""With more on average, the table holds every possible case, and new rows will repeat them too."""
_MIN_GAIN_IF_CERTAIN = 0.03
_MIN_GAIN_IF_IN_DOUBT = 0.12
_SHUFFLES = 5


def find_copies(table: Table) -> Dependence | None:
    """Groups the rows with equal inputs, unless they are few or may be equal by chance."""
    rows = len(table)
    codes = []
    patterns = np.zeros(rows, np.int64)
    for column in table.columns:
        codes.append(as_codes(column.values))
        patterns = combined_codes([patterns, codes[-1]])
        if _has_few_copies(patterns):  # Further columns can only tell more rows apart.
            return None
    pattern_count = patterns.max() + 1
    if pattern_count < _MIN_PATTERNS:
        return None

    is_certain = _are_certainly_copies(patterns, codes, table.target.values)
    if not is_certain:
        holds_every_case = rows > _MAX_ROWS_PER_PATTERN * pattern_count
        if holds_every_case or not _exceed_chance(patterns, codes):
            return None

    note = (
        f"rows that repeat the inputs of an earlier one: {rows - pattern_count:,}; "
        "copies are kept on one side of every split"
    )
    dependence = Dependence("copies", replace(table, groups=patterns), note, "for new rows")
    optimism = optimism_by_groups(table, patterns)
    if optimism.exceeds(_MIN_GAIN_IF_CERTAIN if is_certain else _MIN_GAIN_IF_IN_DOUBT):
        return replace(dependence, random="for more copies of these rows", gain=optimism.gain)
    return dependence if is_certain else None


def combined_codes(codes: Iterable[Array]) -> Array:
    """Numbers the distinct combinations of several columns of codes, from 0."""
    combined, *others = codes
    for other in others:
        combined = as_codes(combined * len(other) + other)
    return combined


def _has_few_copies(patterns: Array) -> bool:
    return bool(patterns.max() + 1 > (1 - _MIN_SHARE_OF_COPIES) * len(patterns))


def _are_certainly_copies(patterns: Array, codes: list[Array], target: Array) -> bool:
    """Returns whether whole rows, with their target, agree far more often than chance allows."""
    whole_rows = combined_codes([patterns, as_codes(target)])
    if _has_few_copies(whole_rows):
        return False
    _, first_rows = np.unique(whole_rows, return_index=True)
    shares = sorted(_share_of_equal_pairs(values[first_rows]) for values in (*codes, target))
    # Columns may rise and fall together, so only the three most varied count as independent.
    by_chance = np.prod(shares[:3])
    return bool(_share_of_equal_pairs(whole_rows) > 20 * by_chance)


def _exceed_chance(patterns: Array, codes: list[Array]) -> bool:
    """Returns whether rows agree more often than they do once each column has been shuffled."""
    rng = np.random.default_rng(0)
    by_chance = []
    for _ in range(_SHUFFLES):
        shuffled_patterns = combined_codes(map(rng.permutation, codes))
        by_chance.append(_share_of_equal_pairs(shuffled_patterns))
    return bool(_share_of_equal_pairs(patterns) > np.mean(by_chance) + 4 * np.std(by_chance))


def _share_of_equal_pairs(values: Array) -> float:
    _, counts = np.unique(values, return_counts=True)
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
