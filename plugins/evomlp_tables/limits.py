"""How large a table may be. Each limit is checked as early as the file allows."""

from evomlp import InputError
from evomlp.memory import limit_of_a_run

MAX_FILE_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # Unpacked.
MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 5000
MAX_CELLS = 200_000_000
_BYTES_FOR_A_CELL, _BYTES_FOR_A_ROW = 24, 200


def require_size(size: int) -> None:
    """Refuses a file of this many bytes, or one that unpacks to them, if that is too many."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"it holds {size / 1e9:.1f} GB or more; the limit is {MAX_FILE_BYTES / 1e9:.0f} GB")


def require_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def require_room(rows: int, columns: int, characters: int = 0) -> None:
    """Refuses a table of this size if it is past the limit, or cannot fit in this machine's memory."""
    require_width(columns)
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells, which is the limit")
    needed = characters + rows * (columns * _BYTES_FOR_A_CELL + _BYTES_FOR_A_ROW)
    limit, phrase = limit_of_a_run()
    if needed > limit:
        raise InputError(
            f"reading it takes about {needed / 1e9:.1f} GB of memory, and {phrase} {limit / 1e9:.1f} GB; "
            "give it fewer rows or columns"
        )
