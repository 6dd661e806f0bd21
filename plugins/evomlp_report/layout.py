"""Fits tables to a page. A wide one is cut into parts, since shrinking it makes it illegible."""

import itertools
import math
import re
import unicodedata
from dataclasses import replace

from evomlp_report.document import ReportTable

PAGE_WIDTH = 112
"""How many digits of small print fit across a page."""
PROSE = 45
"""A cell of this many characters is wrapped."""
_GAP = 2
_LEAST_FOR_A_HEADER = 10


def parts(table: ReportTable, page_width: int = PAGE_WIDTH) -> list[ReportTable]:
    """Returns the table as parts that each fit a page, and that each have its key columns."""
    if table.group_columns:
        table = _without_repeats(table)
    widths = column_widths(table)
    keys = table.key_columns
    room = page_width - sum(min(width, PROSE) + _GAP for width in widths[:keys])
    others = [width + _GAP for width in widths[keys:]]
    if sum(others) <= room or max(others, default=PROSE) >= PROSE:
        return [table]
    count = len(_cuts(others, room)) - 1
    # The least room that needs no more parts makes them about equally wide.
    rooms = range(math.ceil(sum(others) / count), room)
    even_room = next((each for each in rooms if len(_cuts(others, each)) - 1 <= count), room)
    pieces = []
    for first, last in itertools.pairwise(_cuts(others, even_room)):
        columns = [*range(keys), *range(keys + first, keys + last)]
        rows = [[row[column] for column in columns] for row in table.rows]
        pieces.append(replace(table, header=[table.header[each] for each in columns], rows=rows))
    return pieces


def _without_repeats(table: ReportTable) -> ReportTable:
    group = slice(table.group_columns)
    rows = [list(row) for row in table.rows]
    for index, (above, row) in enumerate(itertools.pairwise(table.rows), start=1):
        if above[group] == row[group]:
            rows[index][group] = [""] * len(row[group])
    return replace(table, rows=rows)


def _cuts(widths: list[int], room: int) -> list[int]:
    """Returns the index of each part's first column, and then the number of columns."""
    cuts, used = [0], 0
    for index, width in enumerate(widths):
        if used and used + width > room:
            cuts.append(index)
            used = 0
        used += width
    return [*cuts, len(widths)]


def column_widths(table: ReportTable) -> list[int]:
    """Returns each column's width in digits."""
    return [
        max(_width_of_cells(table, column), *map(_width, lines))
        for column, lines in enumerate(header_lines(table))
    ]


def header_lines(table: ReportTable) -> list[list[str]]:
    """Returns each header as lines. They are broken only if the table would not fit otherwise."""
    cells = [_width_of_cells(table, column) for column in range(len(table.header))]
    columns = list(zip(table.header, cells, strict=True))
    if sum(max(_width(header), width) + _GAP for header, width in columns) <= PAGE_WIDTH:
        return [[header] for header in table.header]
    return [
        lines_of(header, max(width, _LEAST_FOR_A_HEADER, len(header) // 4))
        for header, width in columns
    ]


def lines_of(text: str, letters: int) -> list[str]:
    """Breaks text into lines of about so many letters, at spaces and between a label's options.

    Example:
        >>> lines_of("pso[population=30,c1=2]", 16)
        ['pso', '[population=30,', 'c1=2]']
    """
    lines = [""]
    for word in re.split(r"(?<=[ ,])(?! )|(?=\[)", text):
        if lines[-1] and _width(lines[-1] + word.rstrip()) > letters:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _width_of_cells(table: ReportTable, column: int) -> int:
    return max((_width(str(row[column])) for row in table.rows), default=0)


def _width(text: str) -> int:
    """A Chinese, Japanese or Korean character is as wide as two digits."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
