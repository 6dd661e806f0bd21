"""From rows of one width to named columns."""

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


def collect_columns(rows: Iterator[Row], width: int, *, has_stored_numbers: bool = False) -> tuple[Array, list[Cells]]:
    """Returns the line of each row, and the columns. Only a batch of rows is ever held as separate cells."""
    pieces: list[list[Cells]] = [[] for _ in range(width)]
    lines: list[Array] = []
    count = characters = 0
    while batch := list(itertools.islice(rows, 1 + _CELLS_AT_ONCE // width)):
        lines.append(np.array([line for line, _ in batch]))
        for own, cells in zip(pieces, zip(*(cells for _, cells in batch), strict=True), strict=True):
            own.append(_with_stored_numbers(cells) if has_stored_numbers else Cells.of_texts(cells))
            characters += len(own[-1].text)
        count += len(batch)
        require_size(characters)
        require_room(count, width, characters)
    if not lines:
        raise InputError("it has no rows of data")
    return np.concatenate(lines), [_joined(pieces.pop(0)) for _ in range(width)]


def _with_stored_numbers(cells: Sequence[str]) -> Cells:
    numbers = [cell if isinstance(cell, StoredNumber) else None for cell in cells]
    return Cells(
        as_lines("" if number else cell for cell, number in zip(cells, numbers, strict=True)),
        np.array([number.value if number else np.nan for number in numbers], np.float64),
        sum(number.is_percentage for number in numbers if number),
    )


def _joined(pieces: list[Cells]) -> Cells:
    stored = [piece.stored for piece in pieces if piece.stored is not None]
    return Cells(
        "\n".join(piece.text for piece in pieces),
        np.concatenate(stored) if stored else None,
        sum(piece.percentages for piece in pieces),
    )


def only_rows(cells: Cells, is_kept: Array) -> Cells:
    text = "\n".join(itertools.compress(cells.text.split("\n"), is_kept.tolist()))
    return replace(cells, text=text, stored=None if cells.stored is None else cells.stored[is_kept])


def unique_names(header: Sequence[str], width: int) -> list[str]:
    """A column without a name is called after its position, and a repeated name is numbered."""
    seen = Counter[str]()
    names = []
    for index in range(max(width, len(header))):
        name = unicodedata.normalize("NFC", " ".join(header[index].split())) if index < len(header) else ""
        name = name.removeprefix("# ") or f"column{index + 1}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
