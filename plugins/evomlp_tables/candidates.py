"""Which columns may name subjects. This quick survey picks the few that are worth trying with a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Column
from evomlp_tables.probe import sums_by_group

_FEWEST_SUBJECTS = 7
"""In groups of equal size. A column with fewer values, or with a few that hold most rows, is an ordinary category."""
_FEWEST_WITH_A_FIXED_TARGET = 5
"""Fewer will do where the target never changes within a group, which is then only one case to learn from."""
_LEAST_RESEMBLANCE = 0.03
_STEMS = (".*[-_. /]", r"\D*\d+", r"(\D*\d+){2}")
"""Of an ID such as S01_3 or P03T07: all before its last part, and all up to its first or second number."""


@dataclass(frozen=True)
class Candidate:
    name: str
    groups: Array
    is_code: bool
    """Whether its values only name things, so that neighbouring ones say nothing about one another."""
    strength: float
    """How much its rows resemble each other, for ranking."""
    pattern: str
    """For the part of a cell that names the subject, if that is not all of it."""
    fixes_target: bool
    may_be_a_count: bool = False
    """Whether it holds numbers that do not simply run through the subjects."""


def codes_in(column: Column) -> Iterator[tuple[Column, str]]:
    """Yields what may name the subjects in a column, each with the pattern that picks it from a cell."""
    if 10 * len(column.levels) <= 9 * len(column.values):
        yield filled_down(column), ""
        return
    counts = set()
    for pattern in _STEMS:
        stems = [match[0] if (match := re.match(pattern, level)) else level for level in column.levels]
        distinct, codes = np.unique(stems, return_inverse=True)
        if len(distinct) not in counts:
            counts.add(len(distinct))
            yield replace(column, values=np.append(codes, -1)[column.values]), pattern


def filled_down(column: Column) -> Column:
    """People write a subject's name in its first row alone."""
    rows = np.flatnonzero(~column.missing)
    is_written_once = len(np.unique(column.values[rows])) == len(rows) <= len(column.values) / 2
    if column.missing[0] or not is_written_once:
        return column
    return column.take(rows[np.cumsum(~column.missing) - 1])


def as_candidate(column: Column, pattern: str, targets: Array, inputs: dict[str, Array]) -> Candidate | None:
    """A candidate repeats its values, and rows that share one resemble each other."""
    values, known, sizes = np.unique(column.values[~column.missing], return_inverse=True, return_counts=True)
    if len(values) > 0.8 * len(known) or effective_count(sizes) < _FEWEST_WITH_A_FIXED_TARGET:
        return None
    groups = np.empty(len(column.values), np.intp)
    groups[~column.missing] = known
    groups[column.missing] = len(values) + np.arange(column.missing.sum())  # A row without one is its own subject.

    rows = np.flatnonzero(~column.missing[: len(targets)])
    share, smoothness = resemblance(groups[rows], targets[rows])
    others = [own[rows] for name, own in inputs.items() if name != column.name]
    # A measurement repeats by chance, so many of its values occur once. A subject's number seldom does.
    may_be_code = column.kind == "category" or (not (values % 1).any() and np.mean(sizes == 1) < 0.25)
    fixes_target = may_be_code and is_fixed(share, targets)
    if not fixes_target and effective_count(sizes) < _FEWEST_SUBJECTS:
        return None
    if may_be_code and others:  # Each speaker may say every word, and still be known by the voice.
        share, smoothness = max((share, smoothness), resemblance(groups[rows], np.column_stack(others)))
    if share < _LEAST_RESEMBLANCE:
        return None
    if column.kind == "category":
        return Candidate(column.name, groups, True, share, pattern, fixes_target)
    # Subjects are often numbered class by class, and each one's rows then stand together.
    stands_together = np.count_nonzero(np.diff(known)) < len(values) and np.ptp(values) < 1.5 * len(values)
    is_code = may_be_code and (smoothness < max(0.3, 2 / np.sqrt(len(values))) or (fixes_target and stands_together))
    return Candidate(
        column.name,
        groups,
        bool(is_code),
        share * (1 - max(smoothness, 0)),
        pattern,
        fixes_target,
        bool(np.ptp(values) > 1.5 * len(values)),
    )


def is_fixed(share: float, targets: Array) -> bool:
    """Whether groups that explain this share of the targets have one each, but for a few mislabelled rows."""
    return share > (0.98 if targets.shape[1] > 1 else 1 - 1e-6)


def effective_count(sizes: Array) -> int:
    """The number of equal groups in which two rows would as often share a group."""
    return round(sizes.sum() ** 2 / max(1, sizes @ sizes))


def resemblance(groups: Array, matrix: Array) -> tuple[float, float]:
    """The share of the variance that groups explain beyond chance, and the correlation of neighbouring means."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if not 1 < len(sizes) < len(groups):
        return 0.0, 0.0
    matrix = matrix - matrix.mean(axis=0)
    means = sums_by_group(groups, matrix) / sizes[:, None]
    between, total = sizes @ np.square(means).sum(axis=1), np.square(matrix).sum()
    within = (total - between) / (len(groups) - len(sizes))
    excess = between - (len(sizes) - 1) * within  # As in an analysis of variance.
    if not excess > max(1e-9, 3 * within * np.sqrt(2 * len(sizes))):
        return 0.0, 0.0
    return float(excess / total), float((means[1:] * means[:-1]).sum() / np.square(means).sum())
