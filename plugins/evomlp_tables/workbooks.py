"""Reads a workbook's sheet as rows of cells: .xlsx through openpyxl, and .xls through xlrd."""

import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from evomlp import InputError
from evomlp.toolkit import suggest
from evomlp_tables.body import count_filled
from evomlp_tables.cells import Row, Source, StoredNumber
from evomlp_tables.dates import SECONDS_IN_A_DAY
from evomlp_tables.layout import name_key
from evomlp_tables.limits import MAX_WORKBOOK_BYTES

_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
# A formula that gave an empty text has the type "str" and an empty value, and is no loss.
_LOST_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class _Merge(NamedTuple):
    """The leftmost column of a merged cell, and the lines that it covers."""

    column: int
    first_line: int
    last_line: int


@contextmanager
def open_xlsx(path: Path, wanted: str | None, expected: Collection[str]) -> Iterator[Source]:
    """Opens one sheet of an .xlsx workbook.

    Args:
        path: The workbook.
        wanted: The title of the sheet, or None to choose among the visible ones.
        expected: Names that the caller believes the header to hold, which guide that choice.

    Yields:
        The sheet's rows.
    """
    import openpyxl

    with _as_input_errors(), path.open("rb") as stream:
        _require_unpacked_size(stream)
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book}
        visible = {
            title: partial(_xlsx_rows, sheet)
            for title, sheet in sheets.items()
            if sheet.sheet_state == "visible"
        }
        title = _choose_sheet(wanted, sheets, visible, expected)
        yield _xlsx_source(sheets[title], f"sheet {title!r} of {len(sheets)}")


@contextmanager
def open_xls(path: Path, wanted: str | None, expected: Collection[str]) -> Iterator[Source]:
    """Opens one sheet of a workbook in Excel's older format. The arguments are `open_xlsx`'s."""
    import xlrd

    with (
        _as_input_errors(),
        xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True) as book,
    ):
        sheets = {sheet.name: sheet for sheet in book.sheets()}
        visible = {
            title: partial(_xls_rows, sheet)
            for title, sheet in sheets.items()
            if not sheet.visibility
        }
        sheet = sheets[_choose_sheet(wanted, sheets, visible, expected)]
        merges = [_Merge(left, top + 1, bottom) for top, bottom, left, _ in sheet.merged_cells]
        yield Source(
            rows=_fill_merged_cells(_xls_rows(sheet), merges),
            description=f"sheet {sheet.name!r} of {len(sheets)}",
            hidden_lines=[row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden],
        )


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """Silences the libraries' warnings, and blames their errors on the workbook."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries let any error of their parsers through.
        raise InputError(
            f"it is not a readable workbook ({error}); is it damaged or protected?"
        ) from error


def _require_unpacked_size(stream: IO[bytes]) -> None:
    size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(f"it unpacks to {size / 1e9:.1f} GB; the limit is 1 GB. Save it as CSV.")


def _choose_sheet(
    wanted: str | None,
    titles: Collection[str],
    visible: Mapping[str, Callable[[], Iterator[Row]]],
    expected: Collection[str],
) -> str:
    """Returns the wanted title, or that of the visible sheet most likely to hold the table."""
    if not wanted:
        return max(visible, key=lambda title: _merit_as_table(visible[title](), expected))
    if wanted not in titles:
        raise InputError(f"it has no sheet {wanted!r}. {suggest(wanted, titles)}")
    return wanted


def _merit_as_table(rows: Iterator[Row], expected: Collection[str]) -> tuple[int, bool, bool]:
    """Returns a sort key: the expected names in a sheet, and whether it has a table or anything."""
    head = [cells for _, cells in itertools.islice(rows, 200) if any(cells)]
    distinct_cells = set(itertools.chain(*head))
    matches = set(map(name_key, expected)) & set(map(name_key, distinct_cells))
    rows_of_several_cells = sum(count_filled(cells) > 1 for cells in head)
    return len(matches), rows_of_several_cells > 3, bool(head)


def _xlsx_source(sheet: Any, description: str) -> Source:
    from openpyxl.utils import column_index_from_string

    def column_index(letters: bytes) -> int:
        return column_index_from_string(letters.decode()) - 1

    # A read-only sheet offers nothing but its values, so the rest is taken from its XML.
    with sheet._get_source() as part:
        markup = part.read()
    merges = [
        _Merge(column_index(letters), int(top), int(bottom))
        for letters, top, bottom in _MERGE.findall(markup)
    ]
    lost_formulas = defaultdict[int, list[int]](list)
    for letters, line in _LOST_FORMULA.findall(markup):
        lost_formulas[column_index(letters)].append(int(line))
    return Source(
        rows=_fill_merged_cells(_xlsx_rows(sheet), merges),
        description=description,
        hidden_lines=list(map(int, _HIDDEN_ROW.findall(markup))),
        lost_formulas=lost_formulas,
    )


def _xlsx_rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers state them wrongly.
    for line, row in enumerate(sheet.iter_rows(), start=1):
        cells = []
        for cell in row:
            if cell.data_type == "s":
                cells.append(unescape(cell.value))
            else:
                cells.append(_as_cell(cell.value, cell.number_format))
        yield line, cells


def _xls_rows(sheet: Any) -> Iterator[Row]:
    import xlrd

    book = sheet.book

    def convert(cell: Any) -> str:
        cell_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        number_format = cell_format.format_str if cell_format else ""
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = _xls_date_or_time(value, number_format, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        return _as_cell(value, number_format)

    for line, row in enumerate(sheet.get_rows(), start=1):
        yield line, list(map(convert, row))


def _xls_date_or_time(
    days: float, number_format: str, datemode: int
) -> datetime.datetime | datetime.time | datetime.timedelta:
    import xlrd

    moment = xlrd.xldate_as_datetime(days, datemode)
    is_duration = "[" in number_format.partition(":")[0][-4:]  # As in [h]:mm.
    if is_duration:
        return datetime.timedelta(seconds=round(SECONDS_IN_A_DAY * days, 3))
    return moment.time() if days < 1 else moment


def _as_cell(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return StoredNumber(value, _shows_percentage(number_format or ""))
    return "" if value is None else str(value)


@lru_cache(maxsize=256)
def _shows_percentage(number_format: str) -> bool:
    # A sign that is quoted or escaped is only a label, and does not multiply by 100.
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format)


def _fill_merged_cells(rows: Iterator[Row], merges: list[_Merge]) -> Iterator[Row]:
    """Repeats the value of a cell that is merged downwards in each of its rows."""
    merges_by_first_line = defaultdict[int, list[_Merge]](list)
    for merge in merges:
        merges_by_first_line[merge.first_line].append(merge)
    ongoing: list[tuple[_Merge, str]] = []
    for line, cells in rows:
        ongoing = [(merge, cell) for merge, cell in ongoing if merge.last_line >= line]
        for merge, cell in ongoing:
            cells += [""] * (merge.column + 1 - len(cells))
            cells[merge.column] = cell
        for merge in merges_by_first_line.pop(line, ()):
            if merge.column < len(cells):
                ongoing.append((merge, cells[merge.column]))
        yield line, cells
