"""Workbooks, ARFF and Parquet give what the same table gives as CSV."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from evomlp import InputError
from evomlp_tables import TableFile
from support import FAULTS, write

FRAME = pd.DataFrame(
    {
        "flow rate": [1.234, np.nan, 2.5, -7.25, 1000.125, 3.0],
        "when": pd.to_datetime("2024-01-30 08:30") + pd.to_timedelta(range(6), "D"),
        "site": ["north field", "Côte", None, "Côte", "north field", "Côte"],
        "y": ["ok", "bad", "ok", "ok", "bad", "ok"],
    }
)
FRAME_AS_ARFF_HEADER = """\
% a remark
@RELATION t
@attribute 'flow rate' real
@attribute when date "yyyy-MM-dd HH:mm"
@attribute site {'north field', Côte}
@attribute y {ok,bad}
@data
"""
SMALL_ARFF_HEADER = """\
@relation t
@attribute x integer [0, 9]
@attribute k{1,2,3}
@attribute y {no,yes}
"""


def load(path, target="y", **options):
    return TableFile(path=path, target=target, **options).load()


def values_of(table):
    return [column.values.tolist() for column in table.columns]


def write_xlsx(path, rows, formats=None, hidden_line=None, merged=None):
    """`formats` holds number formats by cell, such as A2."""
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    if hidden_line:
        sheet.row_dimensions[hidden_line].hidden = True
    if merged:
        sheet.merge_cells(merged)
    book.save(path)
    return path


def write_xls(path, rows, formats=None, hidden_line=None):
    """`formats` holds number formats by the index of their column."""
    formats = formats or {}
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if not pd.isna(cell):
                style = xlwt.easyxf(num_format_str=formats.get(column, "General"))
                sheet.write(row, column, cell, style)
    if hidden_line:
        sheet.row(hidden_line - 1).hidden = True
    book.save(path)
    return path


def save_as_xls(path):
    write_xls(path, [FRAME.columns, *FRAME.to_numpy()], {1: "yyyy-mm-dd hh:mm"})


def save_as_arff(path):
    rows = FRAME.astype(object).map(lambda cell: "?" if pd.isna(cell) else f"'{cell}'").to_numpy()
    write(path, FRAME_AS_ARFF_HEADER + "".join(",".join(row) + "\n" for row in rows))


def save_as_parquet_with_a_zone(path):
    in_tokyo = FRAME.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    FRAME.assign(when=in_tokyo).to_parquet(path)


SAVERS = {
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.xls": save_as_xls,
    "text.xls": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "t.arff": save_as_arff,
    "t.parquet": FRAME.to_parquet,
    "zoned.parquet": save_as_parquet_with_a_zone,
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_any_format_reads_as_the_csv(name):
    FRAME.to_csv("t.csv", index=False)
    SAVERS[name](name)
    table = load(name)
    assert table.checksum == load("t.csv").checksum
    np.testing.assert_array_equal(table.columns[0].values, FRAME["flow rate"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.xlsx", "it is not a readable workbook"),
        ("t.xls", "it is not a readable workbook"),
        ("t.parquet", "it is not a readable Parquet file"),
    ],
)
def test_a_file_that_is_cut_short_is_refused(name, message):
    SAVERS[name](name)
    Path(name).write_bytes(Path(name).read_bytes()[:600])
    with pytest.raises(InputError, match=message):
        load(name)


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("keel.dat", "@inputs x, k\n@outputs y\n@data\n0, 1, no\n4, 3, yes\n7, 1, no\n"),
        ("sparse.arff", "@data\n{}\n{0 4,1 3,2 yes}\n{0 7}\n"),
    ],
)
def test_keels_and_sparse_arff_read_as_plain_arff(name, rest):
    plain = load(write("plain.arff", SMALL_ARFF_HEADER + "@data\n0,1,no\n4,3,yes\n7,1,no\n"))
    assert load(write(name, SMALL_ARFF_HEADER + rest)).checksum == plain.checksum


def test_an_arff_attribute_with_listed_values_is_a_category():
    table = load(write("t.arff", SMALL_ARFF_HEADER + "@data\n0,1,no\n4,3,yes\n7,1,no\n"))
    assert table.columns[1].levels == ("1", "3")


def test_invalid_arff_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"not valid ARFF.*line 7"):
        load(write("bad.arff", SMALL_ARFF_HEADER + "@data\n0,1,no\n4,9,yes\n"))


def test_a_workbooks_percentages_read_as_they_are_shown():
    rows = [["share", "y"], [0.07, "p"], [0.01234, "q"]]
    path = write_xlsx("t.xlsx", rows, formats={"A2": "0.0%", "A3": "0.0%"})
    assert values_of(load(path)) == [[7, 1.234]]


def test_a_quoted_percent_sign_in_a_format_multiplies_nothing():
    rows = [["share", "y"], [1.5, "p"], [0.25, "q"]]
    path = write_xlsx("t.xlsx", rows, formats={"A2": '0.0"%"', "A3": '0.0"%"'})
    assert values_of(load(path)) == [[1.5, 0.25]]


def test_percentages_and_times_are_read_from_the_older_format():
    rows = [
        ["share", "at", "y"],
        [0.07, datetime.time(8, 30), "a"],
        [0.125, datetime.time(9, 0, 5), "b"],
    ]
    path = write_xls("t.xls", rows, formats={0: "0.0%", 1: "h:mm:ss"})
    assert values_of(load(path)) == [[7, 12.5], [30_600, 32_405]]


def test_a_display_format_scales_a_whole_column_or_none_of_it():
    loaded = TableFile(path=FAULTS / "formats.xlsx", target="y").read()
    stored = pd.read_excel(FAULTS / "formats.xlsx")
    share, mixed = loaded.table.columns
    np.testing.assert_allclose(share.values, 100 * stored["share"])
    assert loaded.schema.of("share").unit == "%"
    assert np.ptp(mixed.values / stored["mixed"]) < 1e-9


def test_in_a_workbook_only_text_can_have_thousands_points():
    rows = [["a", "b", "c", "y"], [1.234, "1.050", "2,5", "p"], [2, "950", "3,5", "q"]]
    assert values_of(load(write_xlsx("t.xlsx", rows))) == [[1.234, 2], [1050, 950], [2.5, 3.5]]


def test_an_input_of_formulas_without_values_is_left_out_with_that_cause():
    note = load(FAULTS / "formats.xlsx").notes[-1]
    assert "total (formulas that were saved without their values" in note


def test_a_target_of_formulas_without_values_is_refused():
    with pytest.raises(InputError, match="'total' holds formulas that were saved without their"):
        load(FAULTS / "formats.xlsx", "total")


@pytest.mark.parametrize(("name", "write_book"), [("t.xlsx", write_xlsx), ("t.xls", write_xls)])
def test_hidden_rows_are_used_and_noted(name, write_book):
    rows = [["flow", "y"], [1.5, "a"], [0.25, "b"], [3, "a"]]
    table = load(write_book(name, rows, hidden_line=3))
    assert values_of(table) == [[1.5, 0.25, 3]]
    assert any("hidden" in note and note.endswith("line 3") for note in table.notes)


def test_escapes_in_a_workbook_are_decoded():
    rows = [["flow_x000D_\nrate", "y"], [1.5, "a"], [0.25, "b"]]
    assert load(write_xlsx("t.xlsx", rows)).columns[0].name == "flow rate"


def test_a_merged_cell_holds_its_value_in_each_of_its_rows():
    rows = [
        ["site", "x", "y"],
        ["A", 1.5, "p"],
        [None, 2, "q"],
        [None, 3, "q"],
        ["B", 1, "p"],
        [None, 7, "p"],
    ]
    site = load(write_xlsx("t.xlsx", rows, merged="A2:A4")).columns[0]
    assert site.values.tolist() == [0, 0, 0, 1, -1]
