"""Reads tables that declare their columns and so have no header to find.

These are ARFF files, Parquet files and DataFrames.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evomlp import Array, InputError
from evomlp_tables.cells import Cells, Grid
from evomlp_tables.columns import collect_columns, rows_in_a_block, unique_names
from evomlp_tables.limits import require_room

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.I)
_UNNAMED_PANDAS_INDEX = re.compile(r"^__index_level_\d+__$")


def is_arff(head: list[str]) -> bool:
    """Returns whether a text that begins with these lines is ARFF, whatever its file is called."""
    for line in map(str.strip, head):
        if line and not line.startswith("%"):
            return line.lower().startswith("@relation")
    return False


def read_arff(lines: Iterable[str], *, in_blocks: bool) -> Iterator[Grid]:
    """Reads the lines of a file in Weka's format or KEEL's variety of it, whole or in blocks."""
    import arff

    # The library reads lazily, so this is the line of the row that it has just yielded.
    line_number = 0

    def statements() -> Iterator[str]:
        nonlocal line_number
        for line in lines:
            line_number += 1
            yield _as_plain_arff(line)

    try:
        content = arff.load(statements(), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        rows = ((line_number, _as_texts(row)) for row in content["data"])
        row_count = 0
        for row_lines, untyped in collect_columns(rows, len(names), in_blocks=in_blocks):
            columns = [
                replace(cells, is_category=isinstance(declared_type, list))
                for cells, (_, declared_type) in zip(untyped, content["attributes"], strict=True)
            ]
            row_count += len(row_lines)
            yield _grid(names, columns, row_lines, f"{row_count:,} rows; ARFF")
    except arff.ArffException as error:
        error.line = line_number
        raise InputError(f"it is not valid ARFF: {error}") from error


def _as_plain_arff(line: str) -> str:
    """Rewrites a line for the ARFF library, which knows no dates and none of KEEL's additions."""
    attribute = _ATTRIBUTE.match(line)
    if attribute:
        name, declared_type = attribute.groups()
        if not declared_type.startswith("{"):
            declared_type = "string"
        return f"@attribute {name} {declared_type}"
    if re.match(r"\s*@relation", line, re.I):
        return "@relation table"
    return line.strip().replace("<null>", "?")


def read_parquet(path: Path, *, in_blocks: bool) -> Iterator[Grid]:
    """Reads a Parquet file, whole or in blocks. That needs the optional pyarrow package."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(
            'Parquet needs the pyarrow package: pip install ".[parquet]" in the evomlp folder'
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if not file.metadata.num_rows:
                raise InputError("it has no rows of data")
            width = file.metadata.num_columns
            require_room(0 if in_blocks else file.metadata.num_rows, width)
            blocks = file.iter_batches(rows_in_a_block(width)) if in_blocks else [file.read()]
            row_count = 0
            for block in blocks:
                names = [_UNNAMED_PANDAS_INDEX.sub("index", name) for name in block.column_names]
                columns = [_arrow_cells(column) for column in block.columns]
                lines = row_count + np.arange(1, block.num_rows + 1)
                row_count += block.num_rows
                yield _grid(names, columns, lines, f"{row_count:,} rows; Parquet")
    except pyarrow.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error})") from error


def _arrow_cells(column: Any) -> Cells:
    from pyarrow import types

    kind = column.type
    if types.is_duration(kind):
        return Cells.of_numbers(np.array(column) / np.timedelta64(1, "s"))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return Cells.of_numbers(np.array(column.cast("float64", safe=False)))
    if types.is_temporal(kind):
        column = column.cast("string")
    return Cells.of_texts(_as_texts(column.to_pylist()), is_category=types.is_dictionary(kind))


def grid_of_frame(series: Sequence[Any]) -> Grid:
    """Turns columns of a DataFrame into cells, to be read as a file's would be.

    Args:
        series: One or more pandas Series of one length, which hold text or other objects.

    Returns:
        A grid with one column for each Series, whose lines are numbered from 1.
    """
    names = [str(column.name) for column in series]
    columns = [_pandas_cells(column) for column in series]
    return Grid(names, columns, lines=np.arange(1, len(series[0]) + 1), header=names)


def _pandas_cells(column: Any) -> Cells:
    pairs = zip(column, column.isna(), strict=True)
    texts = ["" if is_empty else str(cell) for cell, is_empty in pairs]
    if column.dtype.name == "category":
        return Cells.of_texts(texts, is_category=True)
    # Digits that were kept as text for their leading zeros are codes.
    has_leading_zeros = any(re.fullmatch(r"0\d+", text) for text in set(texts))
    return Cells.of_texts(texts, is_category=has_leading_zeros)


def _as_texts(cells: Iterable[object]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def _grid(header: list[str], columns: list[Cells], lines: Array, note: str) -> Grid:
    return Grid(unique_names(header, len(header)), columns, lines, header, notes=[note])
