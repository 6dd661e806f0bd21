"""A user's table as a data set: the one reader behind `compare`, specs and `train`."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from threadpoolctl import threadpool_limits

import evomlp
from evomlp import Array, Column, InputError, Table
from evomlp.data import Kind
from evomlp.references import SpecPath
from evomlp_tables import notes, targets
from evomlp_tables.copies import find_copies
from evomlp_tables.dependence import Dependence
from evomlp_tables.kinds import ReadColumn, gap_codes_of_the_file, read_column, without_gap_codes
from evomlp_tables.options import ReadOptions
from evomlp_tables.schema import TableSchema
from evomlp_tables.sequences import find_clocks, find_sequence, told_sequence
from evomlp_tables.sheet import Sheet, open_sheet
from evomlp_tables.subjects import find_subjects, told_subjects
from evomlp_tables.useless import why_useless

Name = Annotated[
    str,
    BeforeValidator(lambda given: str(given) if isinstance(given, int) else given, json_schema_input_type=str | int),
]


@dataclass(frozen=True)
class LoadedTable:
    """A table, and all that was learnt in reading it."""

    table: Table
    """As it must be split."""
    schema: TableSchema
    columns: list[notes.ColumnSummary]
    dependence: Dependence | None
    independent: Table
    """As it would be with `--independent`."""


class TableFile(ReadOptions, evomlp.Dataset):
    """Your own table: CSV or other text, a workbook, ARFF or Parquet."""

    path: SpecPath
    target: Name | None = None
    """A column's name, or its position from 1; -1 is the last. The same goes for the options below."""
    task: targets.Task | None = None
    """By default, text, two values, or up to `coded_classes` whole numbers are classes."""
    coded_classes: int = Field(10, ge=2)
    positive: Name | None = None
    """The class that F1 and AUC are about."""
    group: Name | None = None
    """A column whose equal values stay on one side of every split."""
    group_pattern: re.Pattern[str] | None = None
    """A regular expression for the part of that column which names the group."""
    time: Name | None = None
    """A column of dates or numbers; a model is then tested only on later rows than it was trained on."""
    independent: bool = False
    """Do not look for subjects, copied rows or an order in time."""
    drop: tuple[Name, ...] = ()
    number: tuple[Name, ...] = ()
    """Columns to use as numbers, each as it is written; a cell that is not one counts as empty."""
    category: tuple[Name, ...] = ()
    """Columns to use as categories, with each spelling a value. For the target, NA and its like are classes too."""

    @model_validator(mode="after")
    def _has_one_kind_of_split(self) -> Self:
        if self.group and self.time:
            raise ValueError("rows are split by group or by time; give one of them")
        return self

    def load(self) -> Table:
        return self.read().table

    def read(self) -> LoadedTable:
        """Returns the table with the record of how it was read."""
        named = [
            name for name in (self.target, self.group, self.time, *self.drop, *self.number, *self.category) if name
        ]
        with open_sheet(self.path, self, named) as sheet, threadpool_limits(limits=1):
            return _Reader(self, sheet).read()


class _Reader:
    def __init__(self, options: TableFile, sheet: Sheet) -> None:
        if options.target is None:
            raise InputError(f"say which column to predict, with --target. It has: {notes.some(sheet.names, 30)}")
        self._options, self._sheet, self._target = options, sheet, sheet.find(options.target)
        self._asked: dict[int, Kind] = dict.fromkeys(map(sheet.find, options.number), "number")
        self._asked |= dict.fromkeys(map(sheet.find, options.category), "category")
        self._others = [index for index in range(len(sheet.names)) if index != self._target]
        self._left_out = dict.fromkeys(map(sheet.find, options.drop), "as asked")
        if options.group is not None:
            self._left_out[sheet.find(options.group)] = "the group"

    def read(self) -> LoadedTable:
        sheet = self._sheet
        read, gap_codes = self._read_columns()
        whole_target = self._read_target(gap_codes)
        rows = np.flatnonzero(~whole_target.missing)
        target = targets.with_positive(whole_target.take(rows), self._options.positive)
        columns = {
            index: own.column if len(rows) == len(sheet) else own.column.take(rows) for index, own in read.items()
        }
        inputs = {index: column for index, column in columns.items() if index not in self._left_out}
        if not inputs:
            told = notes.describe(sheet, inputs, target, self._left_out)[-1]
            raise InputError(f"no column is left to predict from; {told}. Keep one with --number or --category.")

        independent = Table(list(inputs.values()), target)
        dependence, remarks = self._dependence(independent, columns, rows)
        if dependence and dependence.subject:
            self._left_out.setdefault(sheet.names.index(dependence.subject), "the group")
            inputs = {index: column for index, column in inputs.items() if index not in self._left_out}
        schema = sheet.schema({column.name: read[index].schema for index, column in inputs.items()})
        table = replace(
            dependence.table if dependence else independent,
            notes=[*notes.describe(sheet, inputs, target, self._left_out), *remarks],
            reading=schema.model_dump(mode="json", exclude_defaults=True),
        )
        return LoadedTable(table, schema, self._summaries(read, whole_target), dependence, independent)

    def _read_columns(self) -> tuple[dict[int, ReadColumn], set[float]]:
        """Every column but the target and those that the user left out, and the file's codes for a gap."""
        sheet = self._sheet
        read = {
            index: read_column(sheet, index, self._asked.get(index))
            for index in self._others
            if index not in self._left_out
        }
        for index in read.keys() - self._asked.keys():
            reason = why_useless(sheet, index, read[index].column)
            if reason:
                self._left_out[index] = reason
        used = [index for index in read if index not in self._left_out and index not in self._asked]
        gap_codes = gap_codes_of_the_file(read[index].column for index in used)
        for index in used:
            read[index] = without_gap_codes(sheet, index, read[index], gap_codes)
        return read, gap_codes

    def _read_target(self, gap_codes: set[float]) -> Column:
        sheet, index, options = self._sheet, self._target, self._options
        if self._asked.get(index) == "category" and options.task != "regression":
            target = targets.read_as_spelt(sheet, index)
        elif self._asked.get(index) == "number" and options.task != "classification":
            target = sheet.numbers(index, None)
        else:
            target = targets.read_target(sheet, index, options.task, options.coded_classes, gap_codes)
        targets.require_values(sheet, index, target)
        return targets.with_two_values(target, options.positive)

    def _dependence(self, table: Table, columns: dict[int, Column], rows: Array) -> tuple[Dependence | None, list[str]]:
        """The structure that splits must respect, and the notes on it."""
        sheet, options = self._sheet, self._options
        if options.group is not None:
            told = told_subjects(sheet, sheet.find(options.group), rows, options.group_pattern, table)
            return told, [told.note]
        if options.time is not None:
            told = told_sequence(sheet, sheet.find(options.time), self._others, rows, table)
            return told, [told.note]
        found = [] if options.independent else self._find_dependence(table, columns, rows)
        if not found:
            return None, []
        # One table has one way of splitting, so it gets the most careful.
        chosen, *others = sorted(found, key=lambda each: -each.gain)
        remarks = [f"{chosen.note}; --independent overrules that"]
        rival = next((each for each in others if each.kind != chosen.kind and each.gain and each.option), None)
        if rival:
            remarks.append(f"the score {rival.careful} differs too; {rival.option} gives that one")
        return chosen, remarks

    def _find_dependence(self, table: Table, columns: dict[int, Column], rows: Array) -> list[Dependence]:
        sheet = self._sheet
        clocks = find_clocks(sheet, self._others, rows)
        sequence = find_sequence(table, clocks)
        # Dropping a subject's column does not make its rows independent.
        candidates = dict(columns)
        for index in set(self._others) - columns.keys():
            with suppress(InputError):
                candidates[index] = read_column(sheet, index).column.take(rows)
        excluded = {*self._asked, *(index for clock in clocks if sequence for index in clock.indices)}
        subjects = find_subjects(table, [candidates[index] for index in sorted(candidates.keys() - excluded)])
        return list(filter(None, [*subjects, sequence, find_copies(table)]))

    def _summaries(self, read: dict[int, ReadColumn], target: Column) -> list[notes.ColumnSummary]:
        summaries = []
        for index in range(len(self._sheet.names)):
            if index == self._target:
                summaries.append(notes.summarise(self._sheet, index, target, "target"))
                continue
            use = f"left out: {self._left_out[index]}" if index in self._left_out else "input"
            summaries.append(notes.summarise(self._sheet, index, read[index].column if index in read else None, use))
        return summaries
