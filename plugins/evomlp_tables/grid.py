"""Takes the table out of a file's rows, and requires that all its rows are of one width."""

import itertools
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evomlp import Array, InputError
from evomlp_tables.cells import Cells, Grid, Row, Source
from evomlp_tables.columns import collect_columns, only_rows, unique_names
from evomlp_tables.layout import Layout, filled_length, find_layout, is_rule, name_key
from evomlp_tables.limits import MAX_COLUMNS, require_room, require_width
from evomlp_tables.subtotals import subtotal_rows

_ROWS_AT_EACH_END, _CELLS_AT_EACH_END, _FEWEST_ROWS_AT_EACH_END = 1000, 30_000, 20
"""Titles are looked for among so many first rows, and remarks among so many last ones."""


def find_grid(source: Source, has_header: bool | None, expected: Collection[str], is_to_predict: bool) -> Grid:
    """Returns the table among the source's rows. If it `is_to_predict`, even a subtotal is a row."""
    return _GridFinder(source).find(has_header, expected, is_to_predict)


def listed_lines(lines: Sequence[int]) -> str:
    """Spells line numbers briefly, as in "1-12, 14 and 3 more"."""
    runs = [[line for _, line in run] for _, run in itertools.groupby(enumerate(sorted(lines)), lambda x: x[1] - x[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:5])
    if len(runs) > 5:
        text += f" and {sum(map(len, runs[5:])):,} more"
    return text


class _GridFinder:
    def __init__(self, source: Source) -> None:
        self._source, self._is_text = source, bool(source.separator)
        self._skipped: list[int] = []
        self._blank: dict[int, int] = {}
        """The number of cells in each line that has nothing in them."""

    def find(self, has_header: bool | None, expected: Collection[str], is_to_predict: bool) -> Grid:
        rows = self._rows_with_content()
        head = self._head(rows)
        layout = find_layout([cells for _, cells in head], has_header, expected, is_text=self._is_text)
        names = unique_names(layout.header, layout.width)
        require_room(self._source.size[0], len(names), self._source.size[1])
        above = head[: layout.first_data]
        self._skipped += [line for index, (line, _) in enumerate(above) if index not in layout.header_rows]

        data = self._without_footer(itertools.chain(head[layout.first_data :], rows), layout)
        aligned = self._aligned(
            data, layout, len(names), _cells_needed(layout, names, expected if is_to_predict else ())
        )
        lines, columns = collect_columns(aligned, len(names), has_stored_numbers=not self._is_text)
        if not is_to_predict and len(totals := subtotal_rows(columns)):
            self._skipped += lines[totals].tolist()
            is_data = np.isin(np.arange(len(lines)), totals, invert=True)
            lines, columns = lines[is_data], [only_rows(cells, is_data) for cells in columns]

        self._skipped += [line for line in self._blank if line < lines[-1]]
        start = above[-1][0] if above else 0
        # In a text of several columns, a line with no separator at all is spacing and not a row.
        fewest_cells = 2 if self._is_text and len(names) > 1 else 0
        empty = [line for line, cells in self._blank.items() if start < line < lines[-1] and cells >= fewest_cells]
        columns, notes = self._with_lost_formulas(columns, lines), self._notes(lines, layout)
        return Grid(names, columns, lines, layout.header, layout.units, self._source.separator, notes, empty)

    def _rows_with_content(self) -> Iterator[Row]:
        for line, cells in self._source.rows:
            text = "".join(cells)
            if not text or text.isspace():
                self._blank[line] = len(cells)
            elif "---" in text and is_rule(cells):
                self._skipped.append(line)
            else:
                yield line, cells

    def _head(self, rows: Iterator[Row]) -> list[Row]:
        head, cells = [], 0
        for row in rows:
            head.append(self._tidy(row))
            cells += len(head[-1][1])
            if len(head) == _ROWS_AT_EACH_END or (cells > _CELLS_AT_EACH_END and len(head) >= _FEWEST_ROWS_AT_EACH_END):
                break
        if not head:
            raise InputError("it is empty")
        return head

    def _tidy(self, row: Row) -> Row:
        line, cells = row
        if any(cells[MAX_COLUMNS:]):
            require_width(len(cells))
        # A stored number must keep its type, which `strip` would lose.
        cells = [cell.strip() if type(cell) is str else cell for cell in cells[:MAX_COLUMNS]]
        if cells[0] == "#" and len(cells) > 1 and self._source.separator == " ":  # As numpy.savetxt begins its header.
            del cells[0]
        return line, cells

    def _without_footer(self, rows: Iterator[Row], layout: Layout) -> Iterator[Row]:
        """The table ends with its last row of data. Rows after that are remarks, unless they are damaged data."""
        kept = max(_FEWEST_ROWS_AT_EACH_END, min(_ROWS_AT_EACH_END, _CELLS_AT_EACH_END // layout.width))
        last = deque(itertools.islice(rows, kept))
        for row in rows:
            yield last.popleft()
            last.append(row)
        tail = [self._tidy(row) for row in last]
        is_set_apart = [line - 1 in self._blank for line, _ in tail]
        end = layout.body.end_of_data([cells for _, cells in tail], is_set_apart)
        self._skipped += [line for line, _ in tail[end:]]
        yield from itertools.islice(last, end)

    def _aligned(self, rows: Iterator[Row], layout: Layout, width: int, needed: int) -> Iterator[Row]:
        header = layout.header
        for line, cells in rows:
            if cells == header:  # As where two exports were joined.
                self._skipped.append(line)
                continue
            if len(cells) != width or (header and any(cells[len(header) :])):
                is_long = bool("".join(cells[len(header) or width :]).strip())
                if self._is_text and (is_long or len(cells) < needed):
                    if cells[0].startswith("#") and not layout.body.has_values(cells):  # A comment.
                        self._skipped.append(line)
                        continue
                    raise InputError(_on_width(line, len(cells), layout))
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def _with_lost_formulas(self, columns: list[Cells], lines: Array) -> list[Cells]:
        counts = {index: int(np.isin(own, lines).sum()) for index, own in self._source.formulas.items()}
        return [replace(cells, lost_formulas=counts.get(index, 0)) for index, cells in enumerate(columns)]

    def _notes(self, lines: Array, layout: Layout) -> list[str]:
        remarks = ["1 row" if len(lines) == 1 else f"{len(lines):,} rows", self._source.description]
        if not layout.header:
            remarks.append("no header, so the columns are column1, column2...")
        if self._skipped:
            remarks.append(f"not data: line {listed_lines(self._skipped)}")
        notes = ["; ".join(remarks)]
        hidden = np.intersect1d(self._source.hidden_lines, lines).astype(int).tolist()
        if hidden:
            notes.append(f"rows that are hidden in the workbook are used like the others: line {listed_lines(hidden)}")
        return notes


def _cells_needed(layout: Layout, names: list[str], expected: Collection[str]) -> int:
    """A row must reach the last column that has a name."""
    needed = filled_length(layout.header) or len(names)
    # Rows to predict may stand under the training file's header, and end before its target.
    if layout.width == needed - 1 and expected and set(map(name_key, expected)) <= set(map(name_key, names[:-1])):
        return layout.width
    return needed


def _on_width(line: int, cells: int, layout: Layout) -> str:
    if layout.header and cells == layout.width:
        return (
            f"its header has {len(layout.header)} names, and its rows from line {line} on have {cells} cells. "
            "Mend the header, or give --separator, or --no-header to skip it."
        )
    return (
        f"line {line} has {cells} cells where {len(layout.header) or layout.width} are expected. "
        "Look there for a missing or stray separator or an open quote, or give --separator."
    )
