"""Takes the table out of a file's rows, and requires that all its rows are of one width."""

import itertools
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from evomlp import Array, InputError
from evomlp_tables.cells import Cells, Grid, Row, Source
from evomlp_tables.columns import collect_columns, keep_rows, unique_names
from evomlp_tables.layout import Layout, filled_length, find_layout, is_rule, name_key
from evomlp_tables.limits import MAX_COLUMNS, require_room, require_width
from evomlp_tables.subtotals import subtotal_rows
from evomlp_tables.wording import format_lines

# Titles are looked for among the first rows, and remarks among the last, within these limits.
_MAX_ROWS_AT_EACH_END = 1000
_MAX_CELLS_AT_EACH_END = 30_000
_MIN_ROWS_AT_EACH_END = 20


def find_grids(
    source: Source, has_header: bool | None, expected: Collection[str], is_to_predict: bool
) -> Iterator[Grid]:
    """Yields the table among the rows of an open file.

    Args:
        source: The open file.
        has_header: Whether it has a header, or None to find that out.
        expected: Names that the caller believes the header to hold.
        is_to_predict: Whether the rows are to be predicted. They then come in blocks, and even a
            subtotal is kept.
    """
    return _GridFinder(source).find(has_header, expected, is_to_predict)


class _GridFinder:
    """Streams a file's rows through a chain of filters, and records the lines that they drop."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_text = bool(source.separator)
        self._rows = 0
        self._hidden: list[int] = []
        self._skipped: list[int] = []
        self._blank: dict[int, int] = {}
        """For each line whose cells are all empty, the number of those cells."""

    def find(
        self, has_header: bool | None, expected: Collection[str], is_to_predict: bool
    ) -> Iterator[Grid]:
        source = self._source
        rows = self._rows_with_content()
        head = self._read_head(rows)
        head_cells = [cells for _, cells in head]
        layout = find_layout(head_cells, has_header, expected, is_text=self._is_text)
        names = unique_names(layout.header, layout.width)
        width = len(names)
        require_width(width)
        if not is_to_predict:
            require_room(source.estimated_rows, width, source.estimated_characters)

        last_line_above = 0
        for index, (line, _) in enumerate(head[: layout.first_data]):
            last_line_above = line
            if index not in layout.header_rows:
                self._skipped.append(line)

        data = self._without_footer(itertools.chain(head[layout.first_data :], rows), layout)
        min_width = _min_width(layout, names, expected if is_to_predict else ())
        data = self._of_one_width(data, layout, width, min_width)
        blocks = collect_columns(
            data, width, in_blocks=is_to_predict, has_stored_numbers=not self._is_text
        )
        for lines, columns in blocks:
            if not is_to_predict:
                lines, columns = self._without_subtotals(lines, columns)
            blank = {line: self._blank.pop(line) for line in list(self._blank) if line < lines[-1]}
            self._skipped += blank
            yield Grid(
                names=names,
                columns=self._with_lost_formulas(columns, lines),
                lines=lines,
                header=layout.header,
                units=layout.units,
                separator=source.separator,
                notes=self._notes(lines, layout),
                empty_lines=self._empty_rows_below(last_line_above, blank, width),
            )

    def _rows_with_content(self) -> Iterator[Row]:
        for line, cells in self._source.rows:
            text = "".join(cells)
            if not text or text.isspace():
                self._blank[line] = len(cells)
            elif "---" in text and is_rule(cells):
                self._skipped.append(line)
            else:
                yield line, cells

    def _read_head(self, rows: Iterator[Row]) -> list[Row]:
        head = []
        cell_count = 0
        for line, cells in map(self._tidy, rows):
            head.append((line, cells))
            cell_count += len(cells)
            if len(head) == _MAX_ROWS_AT_EACH_END:
                break
            if cell_count > _MAX_CELLS_AT_EACH_END and len(head) >= _MIN_ROWS_AT_EACH_END:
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
        # This is how numpy.savetxt begins its header.
        if cells[0] == "#" and len(cells) > 1 and self._source.separator == " ":
            del cells[0]
        return line, cells

    def _without_footer(self, rows: Iterator[Row], layout: Layout) -> Iterator[Row]:
        """Yields the rows up to the last one of data, holding back enough to tell which that is."""
        held_back = min(_MAX_ROWS_AT_EACH_END, _MAX_CELLS_AT_EACH_END // layout.width)
        last_rows = deque(itertools.islice(rows, max(_MIN_ROWS_AT_EACH_END, held_back)))
        for row in rows:
            yield last_rows.popleft()
            last_rows.append(row)
        tail = [self._tidy(row) for row in last_rows]
        follows_blank = [line - 1 in self._blank for line, _ in tail]
        end = layout.body.end_of_data([cells for _, cells in tail], follows_blank)
        self._skipped += [line for line, _ in tail[end:]]
        yield from itertools.islice(last_rows, end)

    def _of_one_width(
        self, rows: Iterator[Row], layout: Layout, width: int, min_width: int
    ) -> Iterator[Row]:
        """Pads or trims each row to `width`, and refuses a row of text that does not fit."""
        header = layout.header
        for line, cells in rows:
            if cells == header:  # As where two exports were joined.
                self._skipped.append(line)
                continue
            if len(cells) != width or (header and any(cells[len(header) :])):
                is_too_long = bool("".join(cells[len(header) or width :]).strip())
                if self._is_text and (is_too_long or len(cells) < min_width):
                    is_comment = cells[0].startswith("#") and not layout.body.has_values(cells)
                    if not is_comment:
                        raise _width_error(line, len(cells), layout)
                    self._skipped.append(line)
                    continue
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def _without_subtotals(self, lines: Array, columns: list[Cells]) -> tuple[Array, list[Cells]]:
        totals = subtotal_rows(columns)
        if not len(totals):
            return lines, columns
        self._skipped += lines[totals].tolist()
        is_data = np.isin(np.arange(len(lines)), totals, invert=True)
        return lines[is_data], [keep_rows(cells, is_data) for cells in columns]

    def _empty_rows_below(self, line_above: int, blank: dict[int, int], width: int) -> list[int]:
        # In a text of several columns, a line with no separator at all is spacing and not a row.
        min_cells = 2 if self._is_text and width > 1 else 0
        return [line for line, cells in blank.items() if line > line_above and cells >= min_cells]

    def _with_lost_formulas(self, columns: list[Cells], lines: Array) -> list[Cells]:
        counts = {
            index: int(np.isin(formula_lines, lines).sum())
            for index, formula_lines in self._source.lost_formulas.items()
        }
        return [
            replace(cells, lost_formulas=counts.get(index, 0))
            for index, cells in enumerate(columns)
        ]

    def _notes(self, lines: Array, layout: Layout) -> list[str]:
        """Adds a block's lines to those of the earlier ones, and describes them all."""
        self._rows += len(lines)
        self._hidden += np.intersect1d(self._source.hidden_lines, lines).astype(int).tolist()
        remarks = ["1 row" if self._rows == 1 else f"{self._rows:,} rows", self._source.description]
        if not layout.header:
            remarks.append("no header, so the columns are column1, column2...")
        if self._skipped:
            remarks.append(f"not data: line {format_lines(self._skipped)}")
        notes = ["; ".join(remarks)]
        if self._hidden:
            notes.append(
                "rows that are hidden in the workbook are used like the others: "
                f"line {format_lines(self._hidden)}"
            )
        return notes


def _min_width(layout: Layout, names: list[str], inputs: Collection[str]) -> int:
    """Returns how many cells a row must have: enough to reach the last column with a name."""
    named_width = filled_length(layout.header) or len(names)
    # Rows to predict may stand under the training file's header, and end before its target.
    if inputs and layout.width == named_width - 1:
        has_every_input = set(map(name_key, inputs)) <= set(map(name_key, names[:-1]))
        if has_every_input:
            return layout.width
    return named_width


def _width_error(line: int, cell_count: int, layout: Layout) -> InputError:
    if layout.header and cell_count == layout.width:
        return InputError(
            f"its header has {len(layout.header)} names, "
            f"and its rows from line {line} on have {cell_count} cells. "
            "Mend the header, or give --separator, or --no-header to skip it."
        )
    expected = len(layout.header) or layout.width
    return InputError(
        f"line {line} has {cell_count} cells where {expected} are expected. "
        "Look there for a missing or stray separator or an open quote, or give --separator."
    )
