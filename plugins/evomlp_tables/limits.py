"""Limits on the size of a table, each of which is checked as early as the file allows."""

from evomlp import InputError
from evomlp.toolkit import memory_limit

MAX_FILE_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # When unpacked.
MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 5000
MAX_CELLS = 200_000_000
_BYTES_PER_CELL = 24
_BYTES_PER_ROW = 200


def require_size(size: int) -> None:
    """Refuses a file that has, or unpacks to, more than `MAX_FILE_BYTES` bytes."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"it holds {size / 1e9:.1f} GB or more; the limit is {MAX_FILE_BYTES / 1e9:.0f} GB"
        )


def require_width(columns: int) -> None:
    """Refuses a table that has more than `MAX_COLUMNS` columns."""
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def require_room(rows: int, columns: int, characters: int = 0) -> None:
    """Refuses a table that has too many columns or cells, or cannot fit in memory."""
    require_width(columns)
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells, which is the limit")
    needed = characters + rows * (columns * _BYTES_PER_CELL + _BYTES_PER_ROW)
    limit, source_of_limit = memory_limit()
    if needed > limit:
        raise InputError(
            f"reading it takes about {needed / 1e9:.1f} GB of memory, "
            f"and {source_of_limit} {limit / 1e9:.1f} GB; give it fewer rows or columns"
        )
