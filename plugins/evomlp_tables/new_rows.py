"""Reads new rows as a model's training table was read, or refuses them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evomlp import Column, InputError
from evomlp.data import Kind
from evomlp.encoding import fold
from evomlp.errors import suggest
from evomlp_tables.schema import ColumnSchema, TableSchema
from evomlp_tables.sheet import LOST_FORMULAS, Sheet
from evomlp_tables.times import SECONDS_IN_A_COUNT

_ADVICE = "Correct it, or give --missing TEXT to count it as empty."


def find_columns(sheet: Sheet, wanted: Mapping[str, Kind], target: str, schema: TableSchema) -> list[int]:
    """Returns where the wanted columns stand: by name, or by position if neither file has a header."""
    if schema.positions and not sheet.has_header:
        without_target = [name for name in schema.positions if name != target]
        for names in (list(schema.positions), without_target):
            if len(names) == len(sheet.names):
                return [names.index(name) for name in wanted]
        raise InputError(
            f"without a header it needs the training file's {len(schema.positions)} columns in order, "
            f"with or without the target, and it has {len(sheet.names)}"
        )
    if not sheet.has_header:
        raise InputError(f"it has no header, and the model finds its columns by name: {', '.join([*wanted][:30])}")
    # Columns that shared a name in training were numbered in order, as these now are.
    shared = {name for name in wanted if f"{name} (2)" in wanted and name in sheet.names}
    indices = {name: sheet.names.index(name) if name in shared else sheet.index_of(name) for name in wanted}
    lacking = [name for name, index in indices.items() if index is None]
    if lacking:
        hint = suggest(lacking[0], [name for index, name in enumerate(sheet.names) if index not in indices.values()])
        cause = f"it lacks {', '.join(map(repr, lacking[:30]))}, which the model needs."
        raise InputError(f"{cause} {hint}" if hint.startswith("Did") else cause)
    return [index for index in indices.values() if index is not None]


def read_as_trained(sheet: Sheet, index: int, name: str, kind: Kind, schema: TableSchema) -> Column:
    """Reads one column as its namesake was read in training. Gap codes and spellings are left to the model."""
    trained = schema.of(name)
    if sheet.cells(index).lost_formulas:
        raise InputError(f"{name!r} holds {LOST_FORMULAS}")
    if kind == "category":
        return replace(sheet.labels(index, is_exact=True), name=name)
    if kind == "date":
        return Column(name, sheet.dates(index, _ADVICE, trained).days, "date")
    column = sheet.numbers(index, None if trained.is_lenient else _ADVICE, trained)
    _require_unit(sheet, index, column, trained)
    return replace(column, name=name)


def _require_unit(sheet: Sheet, index: int, column: Column, trained: ColumnSchema) -> None:
    """A unit may be left out or added, except that 0.05 may or may not be 5%, and 90 may or may not be 1:30."""
    if trained.unit is None or column.missing.all():
        return
    unit, values = sheet.unit(index, trained), np.abs(column.values[~column.missing])
    may_be_fractions = trained.unit == "%" and values.any() and values.max() <= 1
    are_times = {unit, trained.unit} & SECONDS_IN_A_COUNT.keys()
    matters = (unit and trained.unit) or unit == "%" or may_be_fractions or are_times
    if matters and _unit_key(unit) != _unit_key(trained.unit):
        written = f"in {trained.unit}" if trained.unit else "without a unit"
        cell = sheet.cite(index, int(column.missing.argmin()))
        raise InputError(f"{cell}: the model learnt this column {written}; write it the same way")


def _unit_key(unit: str) -> str:
    return fold(unit).removeprefix("°").removeprefix("deg").strip()
