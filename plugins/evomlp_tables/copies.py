"""Finds rows that are copies of others, however coarse their values."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evomlp import Array, Table
from evomlp_tables.dependence import Dependence
from evomlp_tables.probe import flattery_by_groups

_LEAST_SHARE = 0.01  # Fewer cannot move a score by much.
_FEWEST_DISTINCT_ROWS = 10
_MOST_ROWS_TO_A_PATTERN = 12
"""With more on average, the table holds every case that there is, and new rows will repeat them too."""
_LEAST_GAIN, _LEAST_GAIN_IN_DOUBT = 0.03, 0.12
_SHUFFLES = 5


def find_copies(table: Table) -> Dependence | None:
    """Returns the grouping of rows with equal inputs, if they are not equal by chance and that matters."""
    rows = len(table)
    codes, patterns = [], np.zeros(rows, np.int64)
    for column in table.columns:
        codes.append(np.unique(column.values, return_inverse=True)[1])
        patterns = combined_codes([patterns, codes[-1]])
        if patterns.max() + 1 > (1 - _LEAST_SHARE) * rows:
            return None
    count = patterns.max() + 1
    if count < _FEWEST_DISTINCT_ROWS:
        return None

    # Columns may rise and fall together, so only the three most varied count as independent evidence.
    whole_rows = combined_codes([patterns, np.unique(table.target.values, return_inverse=True)[1]])
    firsts = np.unique(whole_rows, return_index=True)[1]
    shares = sorted(_share_of_equal_pairs(own[firsts]) for own in (*codes, table.target.values))
    are_certain = len(firsts) <= (1 - _LEAST_SHARE) * rows and _share_of_equal_pairs(whole_rows) > 20 * np.prod(
        shares[:3]
    )
    if not are_certain and (rows > _MOST_ROWS_TO_A_PATTERN * count or not _exceed_chance(patterns, codes)):
        return None
    flattery = flattery_by_groups(table, patterns)
    matters = flattery.exceeds(_LEAST_GAIN if are_certain else _LEAST_GAIN_IN_DOUBT)
    if not (are_certain or matters):
        return None
    note = (
        f"rows that repeat the inputs of an earlier one: {rows - count:,}; copies are kept on one side of every split"
    )
    found = Dependence("copies", replace(table, groups=patterns), note, "for new rows")
    return replace(found, random="for more copies of these rows", gain=flattery.gain) if matters else found


def _exceed_chance(patterns: Array, codes: list[Array]) -> bool:
    """Whether rows agree more often than they do once each column has been shuffled."""
    rng = np.random.default_rng(0)
    by_chance = [_share_of_equal_pairs(combined_codes(map(rng.permutation, codes))) for _ in range(_SHUFFLES)]
    return bool(_share_of_equal_pairs(patterns) > np.mean(by_chance) + 4 * np.std(by_chance))


def combined_codes(codes: Iterable[Array]) -> Array:
    """One code for each distinct combination of these codes."""
    combined, *rest = codes
    for own in rest:
        combined = np.unique(combined * len(own) + own, return_inverse=True)[1]
    return combined


def _share_of_equal_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
