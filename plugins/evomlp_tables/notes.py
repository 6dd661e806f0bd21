"""How a table was understood, in a few lines or column by column."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from evomlp import Column
from evomlp_tables.dates import SECONDS_IN_A_DAY
from evomlp_tables.sheet import LOST_FORMULAS, Sheet

_TITLES = {"number": "numbers", "category": "categories", "date": "dates", "time": "times"}


@dataclass(frozen=True)
class ColumnSummary:
    """One line of what `--dry-run` shows."""

    name: str
    use: str
    """"input", "target", or why it is left out."""
    kind: str = ""
    range: str = ""
    empty: int | None = None


def describe(sheet: Sheet, inputs: dict[int, Column], target: Column, left_out: dict[int, str]) -> list[str]:
    """Returns the notes on a table. What was left out comes last."""
    notes = [sheet.notes[0], _on_target(target), *_on_kinds(sheet, inputs), *sheet.notes[1:], *on_gap_codes(sheet)]
    for index, column in inputs.items():
        if sheet.cells(index).lost_formulas:
            notes.append(f"{column.name}: {sheet.cells(index).lost_formulas:,} cells are {LOST_FORMULAS}")
    if len(target.values) < len(sheet):
        notes.append(f"rows left out for want of a target: {len(sheet) - len(target.values):,}")
    if target.levels:
        lone = [level for level, count in zip(target.levels, np.bincount(target.values), strict=False) if count == 1]
        if lone:
            notes.append(f"classes with only one row, which cannot be validated (typos?): {some(lone, 10)}")
    named = [index for index in sorted(left_out) if not (left_out[index] == "empty" and sheet.is_unnamed(index))]
    if named:
        notes.append("left out: " + some([f"{sheet.names[index]} ({left_out[index]})" for index in named], 20))
    return notes


def on_gap_codes(sheet: Sheet) -> list[str]:
    return [
        f"{some(names, 12)}: {' or '.join(codes)} is taken to mean empty; --number keeps a column's numbers as they are"
        for codes, names in sheet.gap_codes.items()
    ]


def summarise(sheet: Sheet, index: int, column: Column | None, use: str) -> ColumnSummary:
    """Returns a column's kind, range and gaps. One that was dropped unread has none."""
    if column is None:
        return ColumnSummary(sheet.names[index], use)
    kind, empty = _kind_of(sheet, index, column), int(column.missing.sum())
    if empty == len(column.values):
        return ColumnSummary(column.name, use, empty=empty)
    if kind == "category":
        return ColumnSummary(column.name, use, kind, some([level[:20] for level in column.levels], 5), empty)
    rows = int(np.nanargmin(column.values)), int(np.nanargmax(column.values))
    if kind == "number":
        ends = [f"{column.values[row]:.7g} {sheet.unit(index)}".strip() for row in rows]
    elif kind == "time":
        ends = [sheet.texts(index)[row] for row in rows]
    else:
        seconds = np.rint(column.values[list(rows)] * SECONDS_IN_A_DAY).astype(np.int64).astype("datetime64[s]")
        ends = [str(each).replace("T", " ").removesuffix(" 00:00:00") for each in seconds]
    return ColumnSummary(column.name, use, kind, " to ".join(ends), empty)


def some(items: list[str], most: int) -> str:
    """Lists the first few items, and counts the others."""
    text = ", ".join(items[:most])
    return f"{text} and {len(items) - most:,} more" if len(items) > most else text


def _kind_of(sheet: Sheet, index: int, column: Column) -> str:
    return "time" if column.kind == "number" and sheet.numerals(index).time_form else column.kind


def _on_target(target: Column) -> str:
    if not target.levels:
        return f"target {target.name}: regression, from {target.values.min():g} to {target.values.max():g}"
    counts = np.bincount(target.values, minlength=len(target.levels))
    classes = some([f"{level} ({count:,})" for level, count in zip(target.levels, counts, strict=True)], 10)
    positive = f"; the positive class is {target.levels[1]}" if len(target.levels) == 2 else ""
    return f"target {target.name}: {len(target.levels)} classes, {classes}{positive}"


def _on_kinds(sheet: Sheet, inputs: dict[int, Column]) -> list[str]:
    kinds = defaultdict[str, list[str]](list)
    for index, column in inputs.items():
        details = []
        if column.levels:
            details.append("1 value" if len(column.levels) == 1 else f"{len(column.levels):,} values")
        if column.missing.any():
            details.append(f"{column.missing.sum():,} empty")
        kinds[_kind_of(sheet, index, column)].append(
            f"{column.name} ({', '.join(details)})" if details else column.name
        )
    return [f"{title}: {some(kinds[kind], 12)}" for kind, title in _TITLES.items() if kind in kinds]
