"""The record of how a table was read. A model keeps it, so that new rows are read the same way."""

from dataclasses import replace

import numpy as np

from evomlp import Column, Options
from evomlp_tables.gaps import is_written_in_nines
from evomlp_tables.options import DateOrder, DecimalMark


class ColumnSchema(Options):
    """What was settled about one column. The defaults stand for a column that came from no file."""

    unit: str | None = None
    """What stood beside its numbers or under its name, such as "kg", "%" or nothing; or the form of its times."""
    is_lenient: bool = False
    """Whether a cell that is no number counts as empty."""
    gap_codes: tuple[float, ...] = ()
    """Numbers that mean empty."""
    plausible: tuple[float, float] | None = None
    """Outside this range, any number that is written in nines, like -9999, means empty too."""
    date_order: DateOrder | None = None
    first_year: int | None = None
    """Years of two digits lie in the hundred years from this one on."""
    is_exact: bool = False
    """Whether spellings that differ in case alone are different values."""

    def without_gap_codes(self, column: Column) -> Column:
        """Returns a column of numbers with its codes for "no reading" as empty cells."""
        values = column.values
        is_gap = np.isin(values, self.gap_codes)
        if self.plausible:
            is_outside = (values < self.plausible[0]) | (values > self.plausible[1])
            is_gap[is_outside] |= is_written_in_nines(values[is_outside])
        if not is_gap.any():
            return column
        return replace(column, values=np.where(is_gap, np.nan, values))


class TableSchema(Options):
    """How a table was read."""

    separator: str = ""
    decimal: DecimalMark | None = None
    """This and the order of dates settle what a later file with the same separator leaves open."""
    positions: tuple[str, ...] = ()
    """The file's columns, if it had no header."""
    missing: tuple[str, ...] = ()
    """Further texts that meant empty."""
    columns: dict[str, ColumnSchema] = {}

    def of(self, name: str) -> ColumnSchema:
        """Returns what was settled about the column of this name."""
        return self.columns.get(name) or ColumnSchema()
