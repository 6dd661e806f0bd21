"""Finds a column whose repeated values are subjects, such as patients or machines, by what it does to a score."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.candidates import (
    Candidate,
    as_candidate,
    codes_in,
    effective_count,
    filled_down,
    is_fixed,
    resemblance,
)
from evomlp_tables.copies import combined_codes
from evomlp_tables.dependence import Dependence
from evomlp_tables.labels import read_labels
from evomlp_tables.probe import Flattery, flattery_by_groups, input_matrix, target_matrix
from evomlp_tables.sheet import Sheet

_FEWEST_FOR_A_CROWD, _FEWEST_FOR_A_CROWD_WITH_A_FIXED_TARGET, _FEWEST_FOR_AN_ID = 15, 10, 25
"""In groups of equal size."""
_MOST_CODES_PROBED, _MOST_QUANTITIES_PROBED, _MOST_COLUMNS_PAIRED = 4, 2, 8
_MOST_ROWS_SURVEYED, _MOST_INPUTS_SURVEYED = 20_000, 30
_LEAST_GAIN_OF_AN_ID, _LEAST_GAIN_OF_A_CROWD, _LEAST_GAIN = 0.03, 0.1, 0.2
_LEAST_GAIN_OF_A_QUANTITY = 0.3
"""The likelier a column is to be an ordinary input, the more a random split must flatter."""


def told_subjects(sheet: Sheet, index: int, rows: Array, pattern: re.Pattern[str] | None, table: Table) -> Dependence:
    """Returns the grouping that the user asked for."""
    name, cells = sheet.names[index], sheet.texts(index)
    if pattern:
        cells = [match[0] if (match := pattern.search(cell)) else "" for cell in cells]
    labels = read_labels(name, cells)[0]
    labels = (labels if pattern else filled_down(labels)).take(rows)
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
    named = (each for column in columns for each in codes_in(column))
    candidates = filter(None, (as_candidate(column, pattern, targets, inputs) for column, pattern in named))
    ranked = sorted(candidates, key=lambda each: -each.strength)
    codes = [each for each in ranked if each.is_code][:_MOST_CODES_PROBED]
    quantities = [each for each in ranked if not each.is_code][:_MOST_QUANTITIES_PROBED]
    # A subject's age or weight marks out its rows too, so quantities are tried only if no code does.
    found = list(_confirmed(table, codes)) or list(_confirmed(table, quantities))
    return found or list(islice(_pairs(table, columns, targets), 1))


def _confirmed(table: Table, candidates: list[Candidate]) -> Iterator[Dependence]:
    for candidate in candidates:
        others = [column for column in table.columns if column.name != candidate.name]
        if others:
            flattery = _flattery(replace(table, columns=others), candidate, len(others) < len(table.columns))
            if flattery:
                yield _as_dependence(table, others, candidate, flattery)


def _pairs(table: Table, columns: Sequence[Column], targets: Array) -> Iterator[Dependence]:
    """Yields subjects that take two columns to name, as a mouse within its cage, if each has one target throughout."""
    coarse = (each for each in columns if 1 < len(np.unique(each.values[: len(targets)])) <= len(targets) / 10)
    paired = list(islice(coarse, _MOST_COLUMNS_PAIRED))
    codes = [np.unique(each.values, return_inverse=True)[1] for each in paired]
    shares = [resemblance(own[: len(targets)], targets)[0] for own in codes]
    for first, second in combinations(range(len(paired)), 2):
        pair, groups = (paired[first], paired[second]), combined_codes([codes[first], codes[second]])
        share = resemblance(groups[: len(targets)], targets)[0]
        others = [column for column in table.columns if column not in pair]
        is_fixed_by_both = is_fixed(share, targets) and not is_fixed(max(shares[first], shares[second]), targets)
        if others and is_fixed_by_both and effective_count(np.bincount(groups)) >= _FEWEST_FOR_A_CROWD:
            flattery = flattery_by_groups(replace(table, columns=others), groups)
            if flattery.exceeds(_LEAST_GAIN_OF_A_QUANTITY):
                name = f"pair of {pair[0].name} and {pair[1].name}"
                yield _found(replace(table, groups=groups), name, "these pairs", flattery)


def _flattery(others: Table, candidate: Candidate, is_input: bool) -> Flattery | None:
    """An ordinary category also changes the score when whole values are left out, so that alone proves nothing.

    A subject is one that the other columns recognise, or one of a crowd of values with few rows each.
    """
    count, rows = effective_count(np.bincount(candidate.groups)), len(candidate.groups)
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


def _as_dependence(table: Table, others: list[Column], candidate: Candidate, flattery: Flattery) -> Dependence:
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
