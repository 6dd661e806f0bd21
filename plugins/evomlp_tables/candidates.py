"""Surveys which columns may name subjects, to pick the few that are worth trying with a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evomlp import Array, Column
from evomlp_tables.probe import as_codes, squared_norms, sums_by_group

_MIN_SUBJECTS = 7
"""A column with a lower `effective_count` of values is an ordinary category."""
_MIN_SUBJECTS_WITH_A_FIXED_TARGET = 5
"""Fewer will do if the target never changes within a group, which is then only one case."""
_MIN_EXPLAINED = 0.03
_PREFIX_PATTERNS = (".*[-_. /]", r"\D*\d+", r"(\D*\d+){2}")
"""These take an ID such as S01_3 or P03T07 up to its last part, or its first or second number."""


@dataclass(frozen=True)
class Candidate:
    """A column whose repeated values may be subjects."""

    name: str
    groups: Array
    """The subject of each row, numbered from 0."""
    is_code: bool
    """Whether its values only name things, so that close values say nothing about one another."""
    strength: float
    """How much the rows of one subject resemble each other. Candidates are ranked by it."""
    pattern: str
    """A regular expression for the part of a cell that names the subject, or "" for all of it."""
    fixes_target: bool
    """Whether the target never changes within a subject."""
    may_be_a_count: bool = False
    """Whether it holds numbers that do not simply run through the subjects."""


class Resemblance(NamedTuple):
    """How much the rows within each group resemble each other."""

    explained: float
    """The share of the variance that the groups explain beyond chance."""
    smoothness: float
    """The correlation of the means of neighbouring groups, which is high for a quantity."""


def subject_labels(column: Column) -> Iterator[tuple[Column, str]]:
    """Yields the ways in which a column may name subjects.

    Yields:
        The label of each row, and the regular expression that picks it from the cell. That is ""
        for the whole cell, and a prefix if nearly all cells are distinct texts.
    """
    if 10 * len(column.levels) <= 9 * len(column.values):
        yield filled_down(column), ""
        return
    seen_counts = set()
    for pattern in _PREFIX_PATTERNS:
        prefixes = [_prefix(level, pattern) for level in column.levels]
        distinct, codes = np.unique(prefixes, return_inverse=True)
        if len(distinct) not in seen_counts:
            seen_counts.add(len(distinct))
            # An empty cell has the code -1, which picks the -1 that is appended.
            yield replace(column, values=np.append(codes, -1)[column.values]), pattern


def _prefix(level: str, pattern: str) -> str:
    match = re.match(pattern, level)
    return match[0] if match else level


def filled_down(column: Column) -> Column:
    """Fills the empty cells from above, if the column names each subject in its first row alone."""
    rows = np.flatnonzero(~column.missing)
    is_written_once = len(np.unique(column.values[rows])) == len(rows) <= len(column.values) / 2
    if column.missing[0] or not is_written_once:
        return column
    return column.take(rows[np.cumsum(~column.missing) - 1])


def as_candidate(
    column: Column, pattern: str, targets: Array, inputs: dict[str, Array]
) -> Candidate | None:
    """Returns a column as a candidate if its values repeat, and rows that share one are alike.

    Args:
        column: The label of each row.
        pattern: The regular expression that picked the labels from the cells, or "".
        targets: The `target_matrix` of the rows that are surveyed, which are the first ones.
        inputs: The scaled values of some numeric inputs in those rows, by name.
    """
    values, codes, sizes = np.unique(
        column.values[~column.missing], return_inverse=True, return_counts=True
    )
    subject_count = effective_count(sizes)
    if len(values) > 0.8 * len(codes) or subject_count < _MIN_SUBJECTS_WITH_A_FIXED_TARGET:
        return None
    groups = np.empty(len(column.values), np.intp)
    groups[~column.missing] = codes
    # Each row without a label is a subject by itself.
    groups[column.missing] = len(values) + np.arange(column.missing.sum())

    rows = np.flatnonzero(~column.missing[: len(targets)])
    alike = resemblance(groups[rows], targets[rows])
    may_be_code = column.kind == "category" or _may_number_subjects(values, sizes)
    fixes_target = may_be_code and is_fixed(alike.explained, targets)
    if not fixes_target and subject_count < _MIN_SUBJECTS:
        return None
    # Each speaker may say every word, and still be known by the voice.
    other_inputs = [scaled[rows] for name, scaled in inputs.items() if name != column.name]
    if may_be_code and other_inputs:
        alike = max(alike, resemblance(groups[rows], np.column_stack(other_inputs)))
    if alike.explained < _MIN_EXPLAINED:
        return None

    candidate = Candidate(
        name=column.name,
        groups=groups,
        is_code=may_be_code,
        strength=alike.explained,
        pattern=pattern,
        fixes_target=fixes_target,
    )
    if column.kind == "category":
        return candidate
    return _judge_numbers(candidate, values, codes, alike.smoothness)


def _may_number_subjects(values: Array, sizes: Array) -> bool:
    # A measurement repeats by chance, so many of its values occur once. A subject's seldom does.
    return bool(not (values % 1).any() and np.mean(sizes == 1) < 0.25)


def _judge_numbers(
    candidate: Candidate, values: Array, codes: Array, smoothness: float
) -> Candidate:
    """Adjusts a candidate whose values are numbers by how much they behave like a quantity.

    Args:
        candidate: The candidate, judged as if its values were labels.
        values: Its distinct values, in rising order.
        codes: The index into `values` of each row that has one.
        smoothness: The correlation of the means of neighbouring groups.
    """
    is_rough = smoothness < max(0.3, 2 / np.sqrt(len(values)))
    # Subjects are often numbered class by class, which is smooth, and their rows stand together.
    rows_stand_together = np.count_nonzero(np.diff(codes)) < len(values)
    is_numbering = rows_stand_together and np.ptp(values) < 1.5 * len(values)
    is_code = candidate.is_code and (is_rough or (candidate.fixes_target and is_numbering))
    return replace(
        candidate,
        is_code=bool(is_code),
        strength=candidate.strength * (1 - max(smoothness, 0)),
        may_be_a_count=bool(np.ptp(values) > 1.5 * len(values)),
    )


def is_fixed(explained: float, targets: Array) -> bool:
    """Returns whether groups that explain this share of a `target_matrix` have one target each."""
    has_classes = targets.shape[1] > 1
    # A few rows may be in the wrong class.
    return explained > (0.98 if has_classes else 1 - 1e-6)


def effective_count(sizes: Array) -> int:
    """Returns the number of equal groups in which two rows would as often share a group.

    Example:
        >>> effective_count(np.array([10, 10, 10])), effective_count(np.array([28, 1, 1]))
        (3, 1)
    """
    return round(sizes.sum() ** 2 / max(1, sizes @ sizes))


def resemblance(groups: Array, matrix: Array) -> Resemblance:
    """Measures how alike the rows of each group are, by an analysis of variance.

    Args:
        groups: The group of each row. Groups with consecutive numbers are neighbours.
        matrix: The values to compare, with shape (rows, columns).

    Returns:
        The resemblance, which is all zeros if chance would explain it.
    """
    groups = as_codes(groups)
    sizes = np.bincount(groups)
    if not 1 < len(sizes) < len(groups):
        return Resemblance(0.0, 0.0)
    matrix = matrix - matrix.mean(axis=0)
    means = sums_by_group(groups, matrix) / sizes[:, None]
    total_squares = np.square(matrix).sum()
    between_squares = sizes @ squared_norms(means)
    within_variance = (total_squares - between_squares) / (len(groups) - len(sizes))
    excess = between_squares - (len(sizes) - 1) * within_variance
    if not excess > max(1e-9, 3 * within_variance * np.sqrt(2 * len(sizes))):
        return Resemblance(0.0, 0.0)
    smoothness = (means[1:] * means[:-1]).sum() / np.square(means).sum()
    return Resemblance(float(excess / total_squares), float(smoothness))
