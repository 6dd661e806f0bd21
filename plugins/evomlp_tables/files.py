"""Opens a file by what it holds, since exports are often called .xls or .csv whatever they are."""

import itertools
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from evomlp import InputError
from evomlp_tables.cells import Grid
from evomlp_tables.declared import is_arff, read_arff, read_parquet
from evomlp_tables.grid import find_grid
from evomlp_tables.limits import require_size
from evomlp_tables.options import ReadOptions
from evomlp_tables.schema import TableSchema
from evomlp_tables.text import code_page_of, open_lines, read_head, text_source
from evomlp_tables.workbooks import open_xls, open_xlsx

_WORKBOOK_OPENERS = {b"PK\x03\x04": open_xlsx, b"\xd0\xcf\x11\xe0": open_xls}
_UNSUPPORTED_SUFFIXES = (".ods", ".numbers", ".xlsb", ".json", ".zip", ".pdf", ".docx")


def read_grid(
    path: Path, options: ReadOptions, expected: Collection[str], trained: TableSchema | None
) -> Grid:
    """Returns the table in a file of any supported format.

    Args:
        path: The file.
        options: What the user has said about it.
        expected: Names that the caller believes the header to hold.
        trained: How a model's training table was read, if the rows are for it to predict. Even a
            subtotal is then kept.

    Raises:
        InputError: The file cannot be opened, or holds no consistent table.
    """
    is_to_predict = trained is not None
    code_page = trained.code_page if trained else ""
    try:
        signature = _read_signature(path)
        if signature == b"PAR1" and path.suffix.lower() not in (".csv", ".txt", ".tsv"):
            return read_parquet(path)
        if signature in _WORKBOOK_OPENERS:
            with _WORKBOOK_OPENERS[signature](path, options.sheet, expected) as source:
                return find_grid(source, options.header, expected, is_to_predict)
        with open_lines(path, options.encoding, code_page) as (lines, encoding):
            head = read_head(lines)
            if is_arff(head):
                grid = read_arff(itertools.chain(head, lines))
            else:
                source = text_source(path, head, lines, encoding, options)
                grid = find_grid(source, options.header, expected, is_to_predict)
            return replace(grid, code_page=code_page_of(encoding))
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from error


def _read_signature(path: Path) -> bytes:
    """Returns the first four bytes of a file, unless its size or its type rules it out."""
    require_size(path.stat().st_size)
    if not path.is_file():
        raise InputError("it is not an ordinary file")
    if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path.suffix} files are not read; save the table as .csv or .xlsx")
    with path.open("rb") as stream:
        return stream.read(4)
