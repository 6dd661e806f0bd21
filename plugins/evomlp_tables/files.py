"""Opens a file by what it holds, since exports are often called .xls or .csv whatever they are."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from evomlp import InputError
from evomlp_tables.cells import Grid
from evomlp_tables.declared import is_arff, read_arff, read_parquet
from evomlp_tables.grid import find_grids
from evomlp_tables.limits import require_size
from evomlp_tables.options import ReadOptions
from evomlp_tables.schema import TableSchema
from evomlp_tables.text import code_page_of, open_lines, read_head, text_source
from evomlp_tables.workbooks import open_xls, open_xlsx

_WORKBOOK_OPENERS = {b"PK\x03\x04": open_xlsx, b"\xd0\xcf\x11\xe0": open_xls}
_UNSUPPORTED_SUFFIXES = (".ods", ".numbers", ".xlsb", ".json", ".zip", ".pdf", ".docx")


def read_grids(
    path: Path,
    options: ReadOptions,
    expected: Collection[str],
    trained: TableSchema | None,
    *,
    is_to_predict: bool,
) -> Iterator[Grid]:
    """Yields the table in a file of any supported format.

    Args:
        path: The file.
        options: What the user has said about it.
        expected: Names that the caller believes the header to hold.
        trained: How a model's training table was read, if the rows are for that model.
        is_to_predict: Whether each row is to be predicted. They then come in blocks, and even a
            subtotal is kept. Otherwise there is one block.

    Raises:
        InputError: The file cannot be opened, or holds no consistent table.
    """
    code_page = trained.code_page if trained else ""
    try:
        signature = _read_signature(path)
        if signature == b"PAR1" and path.suffix.lower() not in (".csv", ".txt", ".tsv"):
            yield from read_parquet(path, in_blocks=is_to_predict)
        elif signature in _WORKBOOK_OPENERS:
            with _WORKBOOK_OPENERS[signature](path, options.sheet, expected) as source:
                yield from find_grids(source, options.header, expected, is_to_predict)
        else:
            with open_lines(path, options.encoding, code_page) as (lines, encoding):
                head = read_head(lines)
                if is_arff(head):
                    grids = read_arff(itertools.chain(head, lines), in_blocks=is_to_predict)
                else:
                    source = text_source(path, head, lines, encoding, options)
                    grids = find_grids(source, options.header, expected, is_to_predict)
                for grid in grids:
                    yield replace(grid, code_page=code_page_of(encoding))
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
