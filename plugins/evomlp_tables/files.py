"""Opens a file by what it holds, since exports are often called .xls or .csv whatever they are."""

import itertools
from collections.abc import Collection
from pathlib import Path

from evomlp import InputError
from evomlp_tables.cells import Grid
from evomlp_tables.declared import is_arff, read_arff, read_parquet
from evomlp_tables.grid import find_grid
from evomlp_tables.limits import require_size
from evomlp_tables.options import ReadOptions
from evomlp_tables.text import head_of, open_lines, text_source
from evomlp_tables.workbooks import open_xls, open_xlsx

_WORKBOOKS = {b"PK\x03\x04": open_xlsx, b"\xd0\xcf\x11\xe0": open_xls}
_NOT_READ = (".ods", ".numbers", ".xlsb", ".json", ".zip", ".pdf", ".docx")


def read_grid(path: Path, options: ReadOptions, expected: Collection[str], *, is_to_predict: bool) -> Grid:
    """Returns the table in a file. `expected` are names that the caller believes its header to hold."""
    try:
        require_size(path.stat().st_size)
        if not path.is_file():
            raise InputError("it is not an ordinary file")
        if path.suffix.lower() in _NOT_READ:
            raise InputError(f"{path.suffix} files are not read; save the table as .csv or .xlsx")
        with path.open("rb") as stream:
            signature = stream.read(4)
        if signature == b"PAR1" and path.suffix.lower() not in (".csv", ".txt", ".tsv"):
            return read_parquet(path)
        if signature in _WORKBOOKS:
            with _WORKBOOKS[signature](path, options.sheet, expected) as source:
                return find_grid(source, options.header, expected, is_to_predict)
        with open_lines(path, options.encoding) as (lines, encoding):
            head = head_of(lines)
            if is_arff(head):
                return read_arff(itertools.chain(head, lines))
            return find_grid(text_source(path, head, lines, encoding, options), options.header, expected, is_to_predict)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from error
