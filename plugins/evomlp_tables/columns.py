"""Turns rows of one width into named columns."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evomlp import Array, InputError
from evomlp_tables.cells import Cells, Row, StoredNumber, as_lines
from evomlp_tables.limits import require_room, require_size

_CELLS_AT_ONCE = 100_000
_MOST_ROWS_IN_A_BLOCK = 100_000
_MOST_CELLS_IN_A_BLOCK = 2_000_000


def rows_in_a_block(width: int) -> int:
    """Returns how many rows of so many cells are held at a time, if a file is read in blocks."""
    return min(_MOST_ROWS_IN_A_BLOCK, _MOST_CELLS_IN_A_BLOCK // width)


def collect_columns(
    rows: Iterator[Row], width: int, *, in_blocks: bool, has_stored_numbers: bool = False
) -> Iterator[tuple[Array, list[Cells]]]:
    """Gathers rows into columns.

    Args:
        rows: The rows of data, each with `width` cells.
        width: The number of columns.
        in_blocks: Whether to gather a block of rows at a time. Otherwise all rows are one block.
        has_stored_numbers: Whether any cell may be a `StoredNumber`.

    Yields:
        For each block, the line number of each row, and the columns.

    Raises:
        InputError: There are no rows, or too many to hold.
    """
    further_rows = rows_in_a_block(width) - 1 if in_blocks else None
    first = next(rows, None)
    if first is None:
        raise InputError("it has no rows of data")
    while first is not None:
        block = itertools.chain([first], itertools.islice(rows, further_rows))
        yield _gathered(block, width, has_stored_numbers)
        first = next(rows, None)


def _gathered(
    rows: Iterator[Row], width: int, has_stored_numbers: bool
) -> tuple[Array, list[Cells]]:
    """Holds only a batch of the rows as separate cells at any time."""
    as_cells = _with_stored_numbers if has_stored_numbers else Cells.of_texts
    pieces_by_column: list[list[Cells]] = [[] for _ in range(width)]
    lines: list[Array] = []
    row_count = 0
    characters = 0
    while batch := list(itertools.islice(rows, 1 + _CELLS_AT_ONCE // width)):
        lines.append(np.array([line for line, _ in batch]))
        batch_columns = zip(*(cells for _, cells in batch), strict=True)
        for pieces, cells in zip(pieces_by_column, batch_columns, strict=True):
            piece = as_cells(cells)
            pieces.append(piece)
            characters += len(piece.text)
        row_count += len(batch)
        require_size(characters)
        require_room(row_count, width, characters)
    # Popping frees each column's pieces as soon as they are joined.
    return np.concatenate(lines), [_joined(pieces_by_column.pop(0)) for _ in range(width)]


def _with_stored_numbers(cells: Sequence[str]) -> Cells:
    texts = []
    numbers = []
    percentages = 0
    for cell in cells:
        if isinstance(cell, StoredNumber):
            texts.append("")
            numbers.append(cell.value)
            percentages += cell.is_percentage
        else:
            texts.append(cell)
            numbers.append(np.nan)
    return Cells(as_lines(texts), np.array(numbers, np.float64), percentages)


def _joined(pieces: list[Cells]) -> Cells:
    stored = [piece.stored for piece in pieces if piece.stored is not None]
    return Cells(
        text="\n".join(piece.text for piece in pieces),
        stored=np.concatenate(stored) if stored else None,
        percentages=sum(piece.percentages for piece in pieces),
    )


def keep_rows(cells: Cells, is_kept: Array) -> Cells:
    """Returns a column with only the rows for which the boolean array `is_kept` is true."""
    text = "\n".join(itertools.compress(cells.text.split("\n"), is_kept.tolist()))
    stored = None if cells.stored is None else cells.stored[is_kept]
    return replace(cells, text=text, stored=stored)


def unique_names(header: Sequence[str], width: int) -> list[str]:
    """Returns a distinct name for each of at least `width` columns.

    A column without a name is called after its position, and a repeated name is numbered.

    Example:
        >>> unique_names(["mass", "", "mass"], 4)
        ['mass', 'column2', 'mass (2)', 'column4']
    """
    padded = [*header] + [""] * (width - len(header))
    names = []
    for position, written in enumerate(padded, start=1):
        name = unicodedata.normalize("NFC", " ".join(written.split()))
        names.append(name.removeprefix("# ") or f"column{position}")
    in_the_file = set(names)
    counts = Counter[str]()
    for index, name in enumerate(names):
        counts[name] += 1
        if counts[name] > 1:
            while f"{name} ({counts[name]})" in in_the_file:
                counts[name] += 1
            names[index] = f"{name} ({counts[name]})"
    return names
