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


def load(path, target="y", **options):
    return TableFile(path=path, target=target, **options).load()


def write_xls(path, rows, styles=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(rows):
        for index, cell in enumerate(cells):
            if not pd.isna(cell):
                sheet.write(row, index, cell, xlwt.easyxf(num_format_str=dict(styles).get(index, "General")))
    sheet.row(2).hidden = True
    book.save(path)


def write_arff(path):
    header = "% a remark\n@RELATION t\n@attribute 'flow rate' real\n@attribute when date \"yyyy-MM-dd HH:mm\"\n"
    header += "@attribute site {'north field', Côte}\n@attribute y {ok,bad}\n@data\n"
    rows = FRAME.astype(object).map(lambda cell: "?" if pd.isna(cell) else f"'{cell}'").to_numpy()
    write(path, header + "".join(",".join(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.xlsx", lambda path: FRAME.to_excel(path, index=False)),
        ("t.xls", lambda path: write_xls(path, [FRAME.columns, *FRAME.to_numpy()], {1: "yyyy-mm-dd hh:mm"})),
        ("text.xls", lambda path: FRAME.to_csv(path, sep="\t", index=False)),
        ("t.arff", write_arff),
        ("t.parquet", FRAME.to_parquet),
        ("zoned.parquet", FRAME.assign(when=FRAME.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")).to_parquet),
        ("t.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
    ],
)
def test_it_reads_as_the_csv(name, save):
    FRAME.to_csv("t.csv", index=False)
    save(name)
    assert load(name).checksum == load("t.csv").checksum
    np.testing.assert_array_equal(load(name).columns[0].values, FRAME["flow rate"])


@pytest.mark.parametrize("name", ["t.xls", "t.parquet"])
def test_a_damaged_file_is_named(name):
    write_xls("t.xls", [["x", "y"], [1, 2]])
    FRAME.to_parquet("t.parquet")
    Path(name).write_bytes(Path(name).read_bytes()[:600])
    with pytest.raises(InputError, match="it is not a readable"):
        load(name)


def test_arff_may_be_sparse_or_keels_and_its_listed_values_are_categories():
    head = "@relation t\n@attribute x integer [0, 9]\n@attribute k{1,2,3}\n@attribute y {no,yes}\n"
    keel = load(write("k.dat", head + "@inputs x, k\n@outputs y\n@data\n0, 1, no\n4, 3, yes\n7, 1, no\n"))
    sparse = load(write("s.arff", head + "@data\n{}\n{0 4,1 3,2 yes}\n{0 7}\n"))
    assert keel.checksum == sparse.checksum and keel.columns[1].levels == ("1", "3")
    with pytest.raises(InputError, match=r"not valid ARFF.*line 7"):
        load(write("bad.arff", head + "@data\n0,1,no\n4,9,yes\n"))


def test_a_display_format_never_splits_a_column():
    loaded = TableFile(path=FAULTS / "formats.xlsx", target="y").read()
    stored = pd.read_excel(FAULTS / "formats.xlsx")
    share, mixed = loaded.table.columns
    np.testing.assert_allclose(share.values, 100 * stored["share"])
    assert np.ptp(mixed.values / stored["mixed"]) < 1e-9 and loaded.schema.of("share").unit == "%"


def test_formulas_without_values_are_named_as_the_cause():
    assert "total (formulas that were saved without their values" in load(FAULTS / "formats.xlsx").notes[-1]
    with pytest.raises(InputError, match="'total' holds formulas that were saved without their values"):
        load(FAULTS / "formats.xlsx", "total")


def test_hidden_rows_are_said_and_escapes_decoded():
    book, rows = openpyxl.Workbook(), [["flow_x000D_\nrate", "y"], [1.5, "a"], [0.25, "b"], [3, "a"]]
    for row in rows:
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.active["A3"].number_format = '0.0"%"'
    book.save("t.xlsx")
    write_xls("t.xls", [["flow rate", "y"], *rows[1:]])
    for table in map(load, ("t.xlsx", "t.xls")):
        assert table.columns[0].name == "flow rate" and table.columns[0].values.tolist() == [1.5, 0.25, 3]
        assert any("hidden" in note and note.endswith("line 3") for note in table.notes)


def test_percentages_and_times_in_the_older_format():
    rows = [["share", "at", "y"], [0.07, datetime.time(8, 30), "a"], [0.125, datetime.time(9, 0, 5), "b"]]
    write_xls("t.xls", rows, {0: "0.0%", 1: "h:mm:ss"})
    assert [column.values.tolist() for column in load("t.xls").columns] == [[7, 12.5], [30_600, 32_405]]
