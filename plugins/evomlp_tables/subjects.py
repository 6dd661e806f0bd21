"""Finds a column whose repeated values are subjects, such as patients or machines.

An ordinary category also lowers a score when whole values are left out, so that alone proves
nothing. Subjects are values that the other columns recognise, or a *crowd*: many codes with few
rows each.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.candidates import (
    Candidate,
    as_candidate,
    effective_count,
    filled_down,
    is_fixed,
    resemblance,
    subject_labels,
)
from evomlp_tables.copies import combined_codes
from evomlp_tables.dependence import Dependence
from evomlp_tables.labels import read_labels
from evomlp_tables.probe import Optimism, as_codes, input_matrix, optimism_by_groups, target_matrix
from evomlp_tables.sheet import Sheet

# These are bounds on the `effective_count` of the subjects.
_MIN_CROWD = 15
_MIN_CROWD_WITH_A_FIXED_TARGET = 10
_MIN_LARGE_CROWD = 25

# The likelier a column is to be an ordinary input, the more a random split must gain.
_MIN_GAIN_OF_A_LARGE_CROWD = 0.03
_MIN_GAIN_OF_A_CROWD = 0.1
_MIN_GAIN_OF_A_CODE = 0.2
_MIN_GAIN_OF_A_QUANTITY = 0.3

# These limit the time that the search takes.
_MAX_CODES_PROBED = 4
_MAX_QUANTITIES_PROBED = 2
_MAX_COLUMNS_PAIRED = 8
_MAX_ROWS_SURVEYED = 20_000
_MAX_INPUTS_SURVEYED = 30


def requested_subjects(
    sheet: Sheet, index: int, rows: Array, pattern: re.Pattern[str] | None, table: Table
) -> Dependence:
    """Returns the grouping that the user asked for.

    Args:
        sheet: The file's table.
        index: The index of the column that names the subjects.
        rows: The index in `sheet` of each row of `table`.
        pattern: The part of a cell that names the subject, or None for all of it.
        table: The inputs and the target.

    Raises:
        InputError: A row has no subject, or no two rows share one.
    """
    name = sheet.names[index]
    cells = sheet.texts(index)
    if pattern:
        cells = [match[0] if match else "" for match in map(pattern.search, cells)]
    labels, _ = read_labels(name, cells)
    if not pattern:
        labels = filled_down(labels)
    labels = labels.take(rows)
    if labels.missing.any():
        line = sheet.lines[rows[labels.missing.argmax()]]
        cause = "does not match the pattern" if pattern else "is empty"
        raise InputError(f"line {line}: the group {name!r} {cause}")

    groups = as_codes(labels.values)
    if groups.max() + 1 == len(rows):
        raise InputError(
            f"every row has its own {name!r}, so grouping by it would do nothing. "
            f"If the subject is part of a value such as {cells[0]!r}, pick that part: "
            f"--group-pattern {shlex.quote('.*_')} takes all up to the last underscore."
        )
    subject = f"subject in {name}" if pattern else name
    note = _note(subject, groups)
    return Dependence("subjects", replace(table, groups=groups), note, f"for a new {subject}")


def find_subjects(table: Table, columns: Sequence[Column]) -> list[Dependence]:
    """Returns a grouping for each column by which the table must be split.

    Args:
        table: The inputs and the target.
        columns: The columns that may name subjects. They need not be among the inputs.
    """
    surveyed = table.take(slice(_MAX_ROWS_SURVEYED))
    targets = target_matrix(surveyed)
    candidates = _rank_candidates(surveyed, columns, targets)
    codes = [candidate for candidate in candidates if candidate.is_code]
    quantities = [candidate for candidate in candidates if not candidate.is_code]
    # A subject's age or weight marks out its rows too, so quantities are tried only after codes.
    return (
        _confirm(table, codes[:_MAX_CODES_PROBED])
        or _confirm(table, quantities[:_MAX_QUANTITIES_PROBED])
        or _find_pair(table, columns, targets)
    )


def _rank_candidates(surveyed: Table, columns: Sequence[Column], targets: Array) -> list[Candidate]:
    numbers = [column for column in surveyed.columns if column.kind == "number"]
    inputs = {
        column.name: input_matrix(replace(surveyed, columns=[column]))[:, 0]
        for column in numbers[:_MAX_INPUTS_SURVEYED]
    }
    candidates = []
    for column in columns:
        for labels, pattern in subject_labels(column):
            candidate = as_candidate(labels, pattern, targets, inputs)
            if candidate:
                candidates.append(candidate)
    return sorted(candidates, key=lambda candidate: -candidate.strength)


def _confirm(table: Table, candidates: list[Candidate]) -> list[Dependence]:
    """Returns a grouping for each candidate whose rows a random split would clearly leak."""
    confirmed = []
    for candidate in candidates:
        others = [column for column in table.columns if column.name != candidate.name]
        if not others:
            continue
        is_input = len(others) < len(table.columns)
        optimism = _clear_optimism(replace(table, columns=others), candidate, is_input)
        if optimism:
            confirmed.append(_as_dependence(table, others, candidate, optimism))
    return confirmed


def _clear_optimism(table: Table, candidate: Candidate, is_input: bool) -> Optimism | None:
    """Probes a table without the candidate's column, and returns None if it gains too little."""
    count = effective_count(np.bincount(candidate.groups))
    is_crowd = _is_crowd(candidate, count)
    if not candidate.is_code:
        min_gain = _MIN_GAIN_OF_A_QUANTITY
    elif not is_crowd:
        min_gain = _MIN_GAIN_OF_A_CODE
    elif count < _MIN_LARGE_CROWD or candidate.may_be_a_count:
        min_gain = _MIN_GAIN_OF_A_CROWD
    else:
        min_gain = _MIN_GAIN_OF_A_LARGE_CROWD

    optimism = optimism_by_groups(table, candidate.groups)
    if optimism.exceeds(min_gain):
        return optimism
    # As an input, the code itself may give the target away although no other column does.
    if is_crowd and is_input:
        optimism = optimism_by_groups(table, candidate.groups, knows_group=True)
        if optimism.exceeds(_MIN_GAIN_OF_A_CROWD):
            return optimism
    return None


def _is_crowd(candidate: Candidate, count: int) -> bool:
    if not candidate.is_code:
        return False
    if candidate.fixes_target and count >= _MIN_CROWD_WITH_A_FIXED_TARGET:
        return True
    # There must be at least twice as many subjects as each has rows.
    return count >= _MIN_CROWD and count**2 >= 2 * len(candidate.groups)


def _find_pair(table: Table, columns: Sequence[Column], targets: Array) -> list[Dependence]:
    """Returns at most one grouping by two columns, as a mouse is named within its cage.

    Only a pair counts that fixes the target where neither of its columns does.
    """
    surveyed = len(targets)

    def is_coarse(column: Column) -> bool:
        return 1 < len(np.unique(column.values[:surveyed])) <= surveyed / 10

    def fixes_target(groups: Array) -> bool:
        return is_fixed(resemblance(groups[:surveyed], targets).explained, targets)

    coarse = islice(filter(is_coarse, columns), _MAX_COLUMNS_PAIRED)
    coded = [(column, as_codes(column.values)) for column in coarse]
    coded = [(column, codes) for column, codes in coded if not fixes_target(codes)]
    for (first, first_codes), (second, second_codes) in combinations(coded, 2):
        groups = combined_codes([first_codes, second_codes])
        others = [column for column in table.columns if column not in (first, second)]
        is_crowd = effective_count(np.bincount(groups)) >= _MIN_CROWD
        if not (others and is_crowd and fixes_target(groups)):
            continue
        optimism = optimism_by_groups(replace(table, columns=others), groups)
        if optimism.exceeds(_MIN_GAIN_OF_A_QUANTITY):
            subject = f"pair of {first.name} and {second.name}"
            return [_grouping(table, groups, subject, "these pairs", optimism)]
    return []


def _as_dependence(
    table: Table, others: list[Column], candidate: Candidate, optimism: Optimism
) -> Dependence:
    option = f"--group {shlex.quote(candidate.name)}"
    if candidate.pattern:
        option += f" --group-pattern {shlex.quote(candidate.pattern)}"
    # A code is no use as an input for new subjects, but a quantity is.
    if candidate.is_code:
        table = replace(table, columns=others)
    subject, these_subjects = _words_for_subjects(candidate)
    dependence = _grouping(table, candidate.groups, subject, these_subjects, optimism)
    return replace(dependence, subject=candidate.name if candidate.is_code else None, option=option)


def _words_for_subjects(candidate: Candidate) -> tuple[str, str]:
    """Returns the words for one subject and for those in the table: "pump" and "these pumps"."""
    name = candidate.name
    if candidate.pattern:
        return f"subject in {name}", "these subjects"
    if not candidate.is_code:
        return f"value of {name}", f"these values of {name}"
    has_regular_plural = name.isalpha() and name.islower() and name[-1] not in "sxy"
    if has_regular_plural:
        return name, f"these {name}s"
    return name, f"these values of {name}"


def _grouping(
    table: Table, groups: Array, subject: str, these_subjects: str, optimism: Optimism
) -> Dependence:
    return Dependence(
        kind="subjects",
        table=replace(table, groups=groups),
        note=f"rows of one {subject} give one another away: {_note(subject, groups)}",
        careful=f"for a new {subject}",
        random=f"for more rows of {these_subjects}",
        gain=optimism.gain,
    )


def _note(subject: str, groups: Array) -> str:
    return f"{groups.max() + 1:,} groups by {subject}, each kept on one side of every split"
