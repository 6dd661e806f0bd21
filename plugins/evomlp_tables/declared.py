"""Tables that declare their own columns, so that there is no header to find: ARFF, Parquet and DataFrames."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evomlp import InputError
from evomlp_tables.cells import Cells, Grid, Row
from evomlp_tables.columns import collect_columns, unique_names
from evomlp_tables.limits import require_room

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.I)


def is_arff(head: list[str]) -> bool:
    """Whether a text that begins with these lines is ARFF, whatever its file is called."""
    statements = (line.strip() for line in head if line.strip() and not line.lstrip().startswith("%"))
    return next(statements, "").lower().startswith("@relation")


def read_arff(lines: Iterable[str]) -> Grid:
    """Reads Weka's format, or KEEL's variety of it."""
    import arff

    last_line = 0

    def statements() -> Iterator[str]:
        nonlocal last_line
        for line in lines:
            last_line += 1
            yield _for_the_library(line)

    try:
        content = arff.load(statements(), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        rows: Iterator[Row] = (
            (last_line, ["" if cell is None else str(cell) for cell in row]) for row in content["data"]
        )
        row_lines, columns = collect_columns(rows, len(names))
    except arff.ArffException as error:
        error.line = last_line
        raise InputError(f"it is not valid ARFF: {error}") from error
    declared = [
        replace(cells, is_category=isinstance(kind, list))
        for cells, (_, kind) in zip(columns, content["attributes"], strict=True)
    ]
    return _grid(names, declared, "ARFF", row_lines)


def _for_the_library(line: str) -> str:
    """It knows no dates and none of KEEL's additions, so it is asked for text wherever no values are listed."""
    attribute = _ATTRIBUTE.match(line)
    if attribute:
        return f"@attribute {attribute[1]} {attribute[2] if attribute[2].startswith('{') else 'string'}"
    if re.match(r"\s*@relation", line, re.I):
        return "@relation table"
    return line.strip().replace("<null>", "?")


def read_parquet(path: Path) -> Grid:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise InputError('Parquet needs the pyarrow package: pip install ".[parquet]" in the evomlp folder') from error
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            require_room(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        if not table.num_rows:
            raise InputError("it has no rows of data")
        columns = [_arrow_cells(column) for column in table.columns]
    except pyarrow.ArrowException as error:
        raise InputError(f"it is not a readable Parquet file ({error})") from error
    # That is the name of an index that had none in pandas.
    names = [re.sub(r"^__index_level_\d+__$", "index", name) for name in table.column_names]
    return _grid(names, columns, "Parquet", np.arange(1, table.num_rows + 1))


def _arrow_cells(column: Any) -> Cells:
    from pyarrow import types

    if types.is_duration(column.type):
        seconds = column.to_numpy() / np.timedelta64(1, "s")
        return Cells.of_numbers(seconds)
    if types.is_integer(column.type) or types.is_floating(column.type) or types.is_decimal(column.type):
        return Cells.of_numbers(np.array(column.cast("float64", safe=False)))
    if types.is_temporal(column.type):
        column = column.cast("string")
    texts = ("" if cell is None else str(cell) for cell in column.to_pylist())
    return Cells.of_texts(texts, is_category=types.is_dictionary(column.type))


def grid_of_frame(series: Sequence[Any]) -> Grid:
    """Returns pandas columns of objects or text as cells, to be read as a file's would be."""
    columns = []
    for own in series:
        texts = ["" if is_empty else str(cell) for cell, is_empty in zip(own, own.isna(), strict=True)]
        # Text that was kept as text for its leading zeros is a code.
        is_category = own.dtype.name == "category" or any(re.fullmatch(r"0\d+", text) for text in set(texts))
        columns.append(Cells.of_texts(texts, is_category=is_category))
    names = [str(own.name) for own in series]
    return Grid(names, columns, np.arange(1, len(series[0]) + 1), names)


def _grid(names: list[str], columns: list[Cells], description: str, lines: Any) -> Grid:
    return Grid(unique_names(names, len(names)), columns, lines, names, notes=[f"{len(lines):,} rows; {description}"])
