"""Finds a column whose repeated values are subjects, such as patients or machines, by what it does to a score."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.dependence import Dependence
from evomlp_tables.labels import read_labels
from evomlp_tables.probe import Flattery, flattery_by_groups, input_matrix, target_matrix
from evomlp_tables.sheet import Sheet

_FEWEST_SUBJECTS, _FEWEST_FOR_A_CROWD, _FEWEST_FOR_AN_ID = 7, 15, 25
"""In groups of equal size. A column with fewer values, or with a few that hold most rows, is an ordinary category."""
_FEWEST_WITH_A_FIXED_TARGET, _FEWEST_FOR_A_CROWD_WITH_A_FIXED_TARGET = 5, 10
"""Fewer will do where the target never changes within a group, which is then only one case to learn from."""
_STEMS = (".*[-_. /]", r"\D*\d+", r"(\D*\d+){2}")
"""Of an ID such as S01_3 or P03T07: all before its last part, and all up to its first or second number."""
_MOST_CODES_PROBED, _MOST_QUANTITIES_PROBED = 4, 2
_MOST_COLUMNS_PAIRED = 8
_MOST_ROWS_SURVEYED, _MOST_INPUTS_SURVEYED = 20_000, 30
_LEAST_GAIN_OF_AN_ID, _LEAST_GAIN_OF_A_CROWD, _LEAST_GAIN = 0.03, 0.1, 0.2
_LEAST_GAIN_OF_A_QUANTITY = 0.3
"""The likelier a column is to be an ordinary input, the more a random split must flatter."""


@dataclass(frozen=True)
class _Candidate:
    name: str
    groups: Array
    is_code: bool
    """Whether its values only name things, so that neighbouring ones say nothing about one another."""
    strength: float
    pattern: str
    fixes_target: bool
    may_be_a_count: bool = False
    """Whether it holds numbers that do not simply run through the subjects."""


def told_subjects(sheet: Sheet, index: int, rows: Array, pattern: re.Pattern[str] | None, table: Table) -> Dependence:
    """Returns the grouping that the user asked for."""
    name, cells = sheet.names[index], sheet.texts(index)
    if pattern:
        cells = [match[0] if (match := pattern.search(cell)) else "" for cell in cells]
    labels = read_labels(name, cells)[0]
    labels = (labels if pattern else _filled_down(labels)).take(rows)
    if labels.missing.any():
        cause = "does not match the pattern" if pattern else "is empty"
        raise InputError(f"line {sheet.lines[rows[labels.missing.argmax()]]}: the group {name!r} {cause}")
    groups = np.unique(labels.values, return_inverse=True)[1]
    if groups.max() + 1 == len(rows):
        raise InputError(
            f"every row has its own {name!r}, so grouping by it would do nothing. If the subject is "
            f"part of a value such as {cells[0]!r}, pick that part: --group-pattern {shlex.quote('.*_')} "
            "takes all up to the last underscore."
        )
    grouped, name = replace(table, groups=groups), f"subject in {name}" if pattern else name
    return Dependence("subjects", grouped, _note(name, grouped), f"for a new {name}")


def find_subjects(table: Table, columns: Sequence[Column]) -> list[Dependence]:
    """Returns those of the columns by which the table must be split. They need not be among its inputs."""
    surveyed = table.take(slice(_MOST_ROWS_SURVEYED))
    targets = target_matrix(surveyed)
    numbers = [column for column in surveyed.columns if column.kind == "number"][:_MOST_INPUTS_SURVEYED]
    inputs = {column.name: input_matrix(replace(surveyed, columns=[column]))[:, 0] for column in numbers}
    named = (each for column in columns for each in _codes_in(column))
    candidates = filter(None, (_as_candidate(column, pattern, targets, inputs) for column, pattern in named))
    ranked = sorted(candidates, key=lambda each: -each.strength)
    codes = [each for each in ranked if each.is_code][:_MOST_CODES_PROBED]
    quantities = [each for each in ranked if not each.is_code][:_MOST_QUANTITIES_PROBED]
    # A subject's age or weight marks out its rows too, so quantities are tried only if no code does.
    found = list(_confirmed(table, codes)) or list(_confirmed(table, quantities))
    return found or list(islice(_pairs(table, columns, targets), 1))


def _confirmed(table: Table, candidates: list[_Candidate]) -> Iterator[Dependence]:
    for candidate in candidates:
        others = [column for column in table.columns if column.name != candidate.name]
        if others:
            flattery = _flattery(replace(table, columns=others), candidate, len(others) < len(table.columns))
            if flattery:
                yield _as_dependence(table, others, candidate, flattery)


def _pairs(table: Table, columns: Sequence[Column], targets: Array) -> Iterator[Dependence]:
    """Yields subjects that take two columns to name, as a mouse within its cage, if each has one target throughout."""
    coarse = (each for each in columns if 1 < len(np.unique(each.values[: len(targets)])) <= len(targets) / 10)
    for pair in combinations(islice(coarse, _MOST_COLUMNS_PAIRED), 2):
        first, second = (np.unique(each.values, return_inverse=True)[1] for each in pair)
        groups = np.unique(first * len(table) + second, return_inverse=True)[1]
        shares = [_resemblance(own[: len(targets)], targets)[0] for own in (groups, first, second)]
        others = [column for column in table.columns if column not in pair]
        is_fixed_by_both = _fixes_target(shares[0], targets) and not _fixes_target(max(shares[1:]), targets)
        if others and is_fixed_by_both and _effective_count(np.bincount(groups)) >= _FEWEST_FOR_A_CROWD:
            flattery = flattery_by_groups(replace(table, columns=others), groups)
            if flattery.exceeds(_LEAST_GAIN_OF_A_QUANTITY):
                name = f"pair of {pair[0].name} and {pair[1].name}"
                yield _found(replace(table, groups=groups), name, "these pairs", flattery)


def _fixes_target(share: float, targets: Array) -> bool:
    """Whether groups that explain this share of the targets have one each, but for a few mislabelled rows."""
    return share > (0.98 if targets.shape[1] > 1 else 1 - 1e-6)


def _codes_in(column: Column) -> Iterator[tuple[Column, str]]:
    """Yields what may name the subjects in a column, each with the pattern that picks it from a cell."""
    if 10 * len(column.levels) <= 9 * len(column.values):
        yield _filled_down(column), ""
        return
    counts = set()
    for pattern in _STEMS:
        stems = [match[0] if (match := re.match(pattern, level)) else level for level in column.levels]
        distinct, codes = np.unique(stems, return_inverse=True)
        if len(distinct) not in counts:
            counts.add(len(distinct))
            yield replace(column, values=np.append(codes, -1)[column.values]), pattern


def _filled_down(column: Column) -> Column:
    """People write a subject's name in its first row alone."""
    rows = np.flatnonzero(~column.missing)
    is_written_once = len(np.unique(column.values[rows])) == len(rows) <= len(column.values) / 2
    if column.missing[0] or not is_written_once:
        return column
    return column.take(rows[np.cumsum(~column.missing) - 1])


def _as_candidate(column: Column, pattern: str, targets: Array, inputs: dict[str, Array]) -> _Candidate | None:
    """A candidate repeats its values, and rows that share one resemble each other."""
    values, known, sizes = np.unique(column.values[~column.missing], return_inverse=True, return_counts=True)
    if len(values) > 0.8 * len(known) or _effective_count(sizes) < _FEWEST_WITH_A_FIXED_TARGET:
        return None
    groups = np.empty(len(column.values), np.intp)
    groups[~column.missing] = known
    groups[column.missing] = len(values) + np.arange(column.missing.sum())  # A row without one is its own subject.

    rows = np.flatnonzero(~column.missing[: len(targets)])
    share, smoothness = _resemblance(groups[rows], targets[rows])
    others = [own[rows] for name, own in inputs.items() if name != column.name]
    # A measurement repeats by chance, so many of its values occur once. A subject's number seldom does.
    may_be_code = column.kind == "category" or (not (values % 1).any() and np.mean(sizes == 1) < 0.25)
    fixes_target = may_be_code and _fixes_target(share, targets)
    if not fixes_target and _effective_count(sizes) < _FEWEST_SUBJECTS:
        return None
    if may_be_code and others:  # Each speaker may say every word, and still be known by the voice.
        share, smoothness = max((share, smoothness), _resemblance(groups[rows], np.column_stack(others)))
    if share < _LEAST_GAIN_OF_AN_ID:
        return None
    if column.kind == "category":
        return _Candidate(column.name, groups, True, share, pattern, fixes_target)
    # Subjects are often numbered class by class, and each one's rows then stand together.
    stands_together = np.count_nonzero(np.diff(known)) < len(values) and np.ptp(values) < 1.5 * len(values)
    is_code = may_be_code and (smoothness < max(0.3, 2 / np.sqrt(len(values))) or (fixes_target and stands_together))
    return _Candidate(
        column.name,
        groups,
        bool(is_code),
        share * (1 - max(smoothness, 0)),
        pattern,
        fixes_target,
        bool(np.ptp(values) > 1.5 * len(values)),
    )


def _effective_count(sizes: Array) -> int:
    """The number of equal groups in which two rows would as often share a group."""
    return round(sizes.sum() ** 2 / max(1, sizes @ sizes))


def _resemblance(groups: Array, matrix: Array) -> tuple[float, float]:
    """The share of the variance that groups explain beyond chance, and the correlation of neighbouring means."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if not 1 < len(sizes) < len(groups):
        return 0.0, 0.0
    matrix = matrix - matrix.mean(axis=0)
    means = np.column_stack([np.bincount(groups, values) for values in matrix.T]) / sizes[:, None]
    between, total = sizes @ np.square(means).sum(axis=1), np.square(matrix).sum()
    within = (total - between) / (len(groups) - len(sizes))
    excess = between - (len(sizes) - 1) * within  # As in an analysis of variance.
    if not excess > max(1e-9, 3 * within * np.sqrt(2 * len(sizes))):
        return 0.0, 0.0
    return float(excess / total), float((means[1:] * means[:-1]).sum() / np.square(means).sum())


def _flattery(others: Table, candidate: _Candidate, is_input: bool) -> Flattery | None:
    """An ordinary category also changes the score when whole values are left out, so that alone proves nothing.

    A subject is one that the other columns recognise, or one of a crowd of values with few rows each.
    """
    count, rows = _effective_count(np.bincount(candidate.groups)), len(candidate.groups)
    is_crowd = candidate.is_code and count >= _FEWEST_FOR_A_CROWD and count**2 >= 2 * rows
    if candidate.fixes_target and candidate.is_code and count >= _FEWEST_FOR_A_CROWD_WITH_A_FIXED_TARGET:
        is_crowd = True
    least = _LEAST_GAIN if candidate.is_code else _LEAST_GAIN_OF_A_QUANTITY
    if is_crowd:
        is_id = count >= _FEWEST_FOR_AN_ID and not candidate.may_be_a_count
        least = _LEAST_GAIN_OF_AN_ID if is_id else _LEAST_GAIN_OF_A_CROWD
    flattery = flattery_by_groups(others, candidate.groups)
    if is_crowd and is_input and not flattery.exceeds(least):
        flattery, least = flattery_by_groups(others, candidate.groups, knows_group=True), _LEAST_GAIN_OF_A_CROWD
    return flattery if flattery.exceeds(least) else None


def _as_dependence(table: Table, others: list[Column], candidate: _Candidate, flattery: Flattery) -> Dependence:
    name, option = candidate.name, f"--group {shlex.quote(candidate.name)}"
    if candidate.pattern:
        name, these = f"subject in {name}", "these subjects"
        option += f" --group-pattern {shlex.quote(candidate.pattern)}"
    elif not candidate.is_code:
        name, these = f"value of {name}", f"these values of {name}"
    elif name.isalpha() and name.islower() and name[-1] not in "sxy":
        these = f"these {name}s"
    else:
        these = f"these values of {name}"
    grouped = replace(table, columns=others if candidate.is_code else table.columns, groups=candidate.groups)
    found = _found(grouped, name, these, flattery)
    return replace(found, subject=candidate.name if candidate.is_code else None, option=option)


def _found(grouped: Table, name: str, these: str, flattery: Flattery) -> Dependence:
    note = f"rows of one {name} give one another away: {_note(name, grouped)}"
    return Dependence("subjects", grouped, note, f"for a new {name}", f"for more rows of {these}", flattery.gain)


def _note(name: str, grouped: Table) -> str:
    count = 0 if grouped.groups is None else grouped.groups.max() + 1
    return f"{count:,} groups by {name}, each kept on one side of every split"
