"""A workbook's sheet as rows of cells: .xlsx through openpyxl, and .xls through xlrd."""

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
from typing import Any

from evomlp import InputError
from evomlp.errors import suggest
from evomlp_tables.cells import Row, Source, StoredNumber
from evomlp_tables.dates import SECONDS_IN_A_DAY
from evomlp_tables.layout import name_key
from evomlp_tables.limits import MAX_WORKBOOK_BYTES

_Merge = tuple[int, int, int]
"""The index of a merged cell's column, and its first and last line."""
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
# A formula that gave an empty text has the type "str" and an empty value, and is no loss.
_LOST_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@contextmanager
def _blamed_on_the_workbook() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries let their parsers' own errors through.
        raise InputError(f"it is not a readable workbook ({error}); is it damaged or protected?") from error


@contextmanager
def open_xlsx(path: Path, wanted: str | None, expected: Collection[str]) -> Iterator[Source]:
    """Yields the rows of the wanted sheet, or of the visible one that holds the `expected` names."""
    import openpyxl
    from openpyxl.utils import column_index_from_string

    with _blamed_on_the_workbook(), path.open("rb") as stream:
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise InputError(f"it unpacks to {size / 1e9:.1f} GB; the limit is 1 GB. Save it as CSV.")
        sheets = {sheet.title: sheet for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True)}
        visible = {
            title: partial(_xlsx_rows, sheet) for title, sheet in sheets.items() if sheet.sheet_state == "visible"
        }
        title = _choose(wanted, sheets, visible, expected)
        with sheets[title]._get_source() as part:  # A read-only sheet offers nothing but its values.
            markup = part.read()
        merges = [
            (column_index_from_string(letters.decode()) - 1, int(top), int(bottom))
            for letters, top, bottom in _MERGE.findall(markup)
        ]
        formulas = defaultdict[int, list[int]](list)
        for letters, line in _LOST_FORMULA.findall(markup):
            formulas[column_index_from_string(letters.decode()) - 1].append(int(line))
        hidden = list(map(int, _HIDDEN_ROW.findall(markup)))
        del markup
        rows = _filled_down(_xlsx_rows(sheets[title]), merges)
        yield Source(rows, f"sheet {title!r} of {len(sheets)}", hidden_lines=hidden, formulas=formulas)


@contextmanager
def open_xls(path: Path, wanted: str | None, expected: Collection[str]) -> Iterator[Source]:
    """Does for Excel's older format what `open_xlsx` does."""
    import xlrd

    with _blamed_on_the_workbook(), xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True) as book:
        sheets = {sheet.name: sheet for sheet in book.sheets()}
        visible = {title: partial(_xls_rows, sheet) for title, sheet in sheets.items() if not sheet.visibility}
        sheet = sheets[_choose(wanted, sheets, visible, expected)]
        merges = [(left, top + 1, bottom) for top, bottom, left, _ in sheet.merged_cells]
        hidden = [row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden]
        rows = _filled_down(_xls_rows(sheet), merges)
        yield Source(rows, f"sheet {sheet.name!r} of {len(sheets)}", hidden_lines=hidden)


def _choose(
    wanted: str | None,
    titles: Collection[str],
    visible: Mapping[str, Callable[[], Iterator[Row]]],
    expected: Collection[str],
) -> str:
    if wanted and wanted not in titles:
        raise InputError(f"it has no sheet {wanted!r}. {suggest(wanted, titles)}")

    def promise(title: str) -> tuple[int, bool, bool]:
        head = [cells for _, cells in itertools.islice(visible[title](), 200) if any(cells)]
        named = set(map(name_key, expected)) & set(map(name_key, set(itertools.chain(*head))))
        return len(named), sum(len(cells) - cells.count("") > 1 for cells in head) > 3, bool(head)

    return wanted or max(visible, key=promise)


def _xlsx_rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some writers state them wrongly.
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        yield (
            line,
            [
                unescape(cell.value) if cell.data_type == "s" else _cell(cell.value, cell.number_format)
                for cell in cells
            ],
        )


def _xls_rows(sheet: Any) -> Iterator[Row]:
    import xlrd

    book = sheet.book

    def converted(cell: Any) -> str:
        value, form = cell.value, book.format_map.get(book.xf_list[cell.xf_index].format_key)
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
            if form and "[" in form.format_str.partition(":")[0][-4:]:  # [h]:mm is a duration.
                value = datetime.timedelta(seconds=round(SECONDS_IN_A_DAY * cell.value, 3))
            elif cell.value < 1:
                value = value.time()
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        return _cell(value, form.format_str if form else None)

    for line, cells in enumerate(sheet.get_rows(), start=1):
        yield line, list(map(converted, cells))


def _cell(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return StoredNumber(value, _shows_percentage(number_format or ""))
    return "" if value is None else str(value)


@lru_cache(maxsize=256)
def _shows_percentage(number_format: str) -> bool:
    """A sign that is quoted or escaped is only a label, and does not multiply by 100."""
    return "%" in re.sub(r'"[^"]*"|[\\_].', "", number_format)


def _filled_down(rows: Iterator[Row], merges: list[_Merge]) -> Iterator[Row]:
    """A cell merged downwards holds its value in each of its rows."""
    starting = defaultdict[int, list[tuple[int, int]]](list)
    for index, top, bottom in merges:
        starting[top].append((index, bottom))
    held: list[tuple[int, int, str]] = []
    for line, cells in rows:
        held = [(index, bottom, cell) for index, bottom, cell in held if bottom >= line]
        for index, _, cell in held:
            cells += [""] * (index + 1 - len(cells))
            cells[index] = cell
        held += [(index, bottom, cells[index]) for index, bottom in starting.pop(line, ()) if index < len(cells)]
        yield line, cells
