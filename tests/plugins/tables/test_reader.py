"""One small table, saved in the ways that people save it."""

import datetime
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evomlp import InputError
from evomlp_tables import TableFile, limits
from evomlp_tables.cells import Cells
from evomlp_tables.numerals import Numerals

HEADER = ["Länge", "price", "when", "site", "kind"]
ROWS = [
    [f"{(-1) ** n * (n * 0.7 + 0.25):.2f}", f"{900 + 137.5 * n}", f"2024-{1 + n % 12:02}-{2 + n:02}", site, kind]
    for n, (site, kind) in enumerate(
        zip(["Côte d’Azur", "north field"] * 6, ["None", "sétosa", "big"] * 4, strict=True)
    )
]


def text(rows=ROWS, header=HEADER, separator=",", cell=lambda value: value):
    return "".join(separator.join(map(cell, row)) + "\n" for row in [header] * bool(header) + rows)


def load(content, target="kind", name="t.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableFile(path=name, target=target, **options).load()


def content_of(table):
    return [
        [column.levels[v] for v in column.values] if column.levels else column.values.tolist()
        for column in (*table.columns, table.target)
    ]


def edited(row, column, value):
    return text(
        [[value if (r, c) == (row, column) else cell for c, cell in enumerate(cells)] for r, cells in enumerate(ROWS)]
    )


def numbers(spell):
    return lambda cell: spell(float(cell)) if re.fullmatch(r"-?\d+\.\d+", cell) else cell


def dates(pattern):
    return lambda cell: datetime.date.fromisoformat(cell).strftime(pattern) if cell.startswith("2024") else cell


GERMAN = numbers(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")))
EXPECTED = [
    [float(row[0]) for row in ROWS],
    [float(row[1]) for row in ROWS],
    [(datetime.date.fromisoformat(row[2]) - datetime.date(1970, 1, 1)).days for row in ROWS],
    [row[3] for row in ROWS],
    [row[4] for row in ROWS],
]
SAME = {
    "clean": text(),
    "bom": text().encode("utf-8-sig"),
    "utf-16 tabs": text(separator="\t").encode("utf-16"),
    "german excel": text(separator=";", cell=GERMAN).replace("\n", "\r\n").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "bars": text(separator=" | "),
    "spaces": text(separator="   ", cell=lambda cell: f'"{cell}"' if " " in cell else cell),
    "quoted decimal commas": text(cell=lambda cell: f'"{GERMAN(cell)}"'),
    "thousands": text(cell=numbers(lambda x: f'"{x:,.2f}"')),
    "swiss": text(separator=";", cell=numbers(lambda x: f"{x:,.2f}".replace(",", "’"))),
    "french": text(separator=";", cell=numbers(lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","))),
    "accounts": text(cell=numbers(lambda x: f"(${-x})" if x < 0 else f"${x}")),
    "trailing minus": text(cell=numbers(lambda x: f"{-x}-" if x < 0 else f"{x}")),
    "units": text(cell=numbers(lambda x: f"{x} kg".replace("-", "−"))),
    "exponents": text(cell=numbers(lambda x: f"{x:.6E}")),
    "day first": text(cell=dates("%d/%m/%Y")),
    "month first": text(cell=dates("%m/%d/%y")),
    "dotted dates": text(cell=dates("%d.%m.%Y")),
    "month names": text(cell=dates("%d %b %Y")),
    "times": text(cell=dates("%Y-%m-%dT02:00:00+02:00")),
    "digits only": text(cell=dates("%Y%m%d")),
    "weekdays": text(cell=dates('"%A, %B %d, %Y"')),
    "ctime": text(cell=dates("%a %b %d 00:00:00 %Y")),
    "sas": text(cell=dates("%d%b%Y")),
    "google forms": text(cell=dates("%Y/%m/%d 1:00:00 AM GMT+1")),
    "psql": text(separator=" | ").replace("\n", "\n------+-------+-----\n", 1) + "(12 rows)\n",
    "markdown": "|" + text([["---", ":---:", "---", "---", "---"], *ROWS], separator="|").replace("\n", "|\n|")[:-1],
    "logger": "TOA5,a,b,c,d,e,f,g\n" + text([["mm", "EUR", "", "", ""], ["Avg", "Max", "Smp", "Smp", "Smp"], *ROWS]),
    "no units": text([["-", "-", "", "", ""], *ROWS]),
    "subtotals": text([*ROWS[:6], ["", "7462.5", "", "", "A Total"], *ROWS[6:], ["", "12412.5", "", "", "B Total"]]),
    "two rows of names": text([HEADER, *ROWS], ["sizes", "", "about", "", ""]),
    "pandas index": "".join(f"{n * 7 % 31 or ''},{line}" for n, line in enumerate(text().splitlines(True))),
    "title": "Survey 2024\n\n" + text(),
    "padded title": "Survey 2024,,,,\n,,,,\nExported,2024-05-01,,,\n" + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "group row": "size,,,place,\n" + text(),
    "units row": text([["mm", "EUR", "", "", ""], *ROWS]),
    "one unit": text([["", "$", "", "", ""], *ROWS]),
    "totals": text() + "Total,19875,,,\nSource: our own survey\n",
    "empty rows": text().replace("\n", "\n,,,,\n \n", 3),
    "trailing separator": text().replace("\n", ",\n"),
    "stray spaces": text(cell=lambda cell: f" {cell} "),
    "joined exports": text(ROWS[:6]) + text(ROWS[6:]),
    "case": edited(4, 4, "SÉTOSA.").replace("kind", "KIND"),
    "decomposed": edited(1, 4, "se\u0301tosa"),
    "ids": "".join(
        f"{n or 'id'},{'ref' if not n else f'R-{n}x'},{line}" for n, line in enumerate(text().splitlines(True))
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file(name):
    table = load(SAME[name])
    assert content_of(table) == EXPECTED
    assert [column.name for column in table.columns] == HEADER[:4]


def test_no_header_loses_no_row_and_numbers_can_be_names():
    assert content_of(load(text(header=None), "5")) == content_of(load(text(header=None), "-1")) == EXPECTED
    assert [each.name for each in load("400,410,y\n1.5,2,0\n2.5,3,1\n", "y").columns] == ["400", "410"]
    assert len(load("400,410,420,y\n1.5,2,3,a\n2.5,3,1,b\n1,1,7,a\n", "-1")) == 3
    assert len(load(",,,3.0,a\n" + "1,2,4,2,b\n2,5,3,1,a\n" * 3, "-1")) == 7
    assert len(load("400,410,420\n1.5,2,0\n2.5,3,1\n", "420")) == 2
    assert len(load("red,big,T\nred,small,F\nblue,big,T\nblue,small,F\n", "3")) == 4


def test_names_in_two_rows_are_joined_where_one_is_not_enough():
    for header in ("in,,out,,y\nt,f,t,f,\n", "in,in,out,out,\nt,f,t,f,y\n"):
        for target in ("y", "-1"):
            table = load(header + "1.5,2,3,4,a\n2.5,7,1,9,b\n", target)
            assert [column.name for column in (*table.columns, table.target)] == ["in t", "in f", "out t", "out f", "y"]
    assert [each.name for each in load("in,out,\nt,t,y\n1.5,2,a\n2.5,7,b\n", "y").columns] == ["in t", "out t"]
    assert load("Report,2024,,\nplot,t,t,y\n1.5,2,3,a\n2.5,7,1,b\n", "y").columns[0].name == "plot"
    assert load("0,1,2\n1.5,2,7.5\n2.5,3,1\n0.5,1,2\n", "2").target.values.tolist() == [7.5, 1, 2]


def test_merged_cells_hold_their_value_in_each_row():
    book = openpyxl.Workbook()
    for row in [["site", "x", "y"], ["A", 1.5, "p"], [None, 2, "q"], [None, 3, "q"], ["B", 1, "p"], [None, 7, "p"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.save("t.xlsx")
    assert TableFile(path="t.xlsx", target="y").load().columns[0].values.tolist() == [0, 0, 0, 1, -1]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1:02:03|0 days 00:00:09.250|1 day, 0:00:00|12:00:01 AM|1:00:00 pm", [3723, 9.25, 86400, 1, 46800]),
        ("4:04|25:05|0:59", [244, 1505, 59]),
        ("01.1970|02.1970|03.1970|04.1970|01.1971", [0, 31, 59, 90, 365]),
        ("1970Q1|Q2 1970|1971-Q1", [0, 90, 365]),
        ("01/01/1970|02/01/1970|01/01/1971", [0, 31, 365]),
        ("1970-01-02|NaT|0000-00-00|1970-01-03", [1, np.nan, np.nan, 2]),
        ("1.5|-9999|2|3|4|5|9.9E+37", [1.5, np.nan, 2, 3, 4, 5, np.nan]),
        ("-800.5|-999|200|-1500|4|5", [-800.5, -999, 200, -1500, 4, 5]),
    ],
)
def test_times_periods_and_codes_for_no_reading(cells, values):
    content = "x;kind\n" + "".join(f"{cell};{'ab'[n % 2]}\n" for n, cell in enumerate(cells.split("|")))
    np.testing.assert_array_equal(load(content).columns[0].values, values)


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Survey"],
        [],
        HEADER,
        *([float(a), float(b), datetime.datetime.fromisoformat(c), *rest] for a, b, c, *rest in ROWS),
    ]:
        sheet.append(row)
    book.save("t.xlsx")
    assert content_of(TableFile(path="t.xlsx", target="kind").load()) == EXPECTED
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        TableFile(path="t.xlsx", target="kind", sheet="Date").load()
    with pytest.raises(InputError, match=r"not a readable workbook"):
        load(Path("t.xlsx").read_bytes()[:500], name="cut.xlsx")


def test_in_a_workbook_only_text_can_have_thousands_points():
    book = openpyxl.Workbook()
    for row in [["a", "b", "c", "y"], [1.234, "1.050", "2,5", "p"], [2, "950", "3,5", "q"]]:
        book.active.append(row)
    book.save("t.xlsx")
    assert content_of(TableFile(path="t.xlsx", target="y").load())[:3] == [
        [1.234, 2],
        [1050, 950],
        [2.5, 3.5],
    ]


def test_a_workbooks_percentages_read_as_they_are_shown():
    book = openpyxl.Workbook()
    for row in [["share", "y"], [0.07, "p"], [0.01234, "q"]]:
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "0.0%"
    book.save("t.xlsx")
    assert TableFile(path="t.xlsx", target="y").load().columns[0].values.tolist() == [7, 1.234]


@pytest.mark.parametrize("marker", ["", "?", "NA", "n/a", "#N/A", "#DIV/0!", "null", "NaN", "-", "None"])
def test_missing_markers_among_numbers(marker):
    values = load(edited(0, 1, marker)).columns[1].values
    assert np.isnan(values[0]) and values[1:].tolist() == EXPECTED[1][1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (edited(3, 1, "12o5"), "t.csv: line 5, column 'price': '12o5' is not a number"),
        (edited(0, 1, "ca. 900"), "line 2, column 'price': 'ca. 900'"),
        (edited(3, 1, "12.5x"), "line 5, column 'price'"),
        (edited(3, 1, '"12,5"'), "line 5, column 'price': '12,5'"),
        (edited(3, 1, "inf"), "'inf' is not a number"),
        (edited(3, 1, "1e999"), "'1e999' is not a number"),
        (edited(3, 2, "2024-13-45"), "line 5, column 'when': '2024-13-45' is not a date"),
        (edited(3, 3, "a,b"), "line 5 has 6 cells where 5"),
        (edited(3, 3, '"open'), "a quote in line 5 is not closed"),
        (edited(9, 4, '"open'), "a quote in line 11 is not closed"),
        ("n,kind\n850,a\n1.2k,b\n3.4k,a\n15k,b\n", "line 3, column 'n': '1.2k' is not a number"),
        ("t,kind\n1:02:03,a\n59:30,b\n2:00:00,a\n", "line 3, column 't': '59:30' is not a time written as h:mm:ss"),
        (edited(3, 1, "12:30"), "'12:30' is not a number"),
        ("x,kind\n" + "".join(f"{'<' * (n % 3 == 0)}{n}.5,{n % 2}\n" for n in range(40)), "'<0.5' is not a number"),
        ("x,kind\n1.5,x\n2,\n3,x\n", "if an empty cell is the other class, give --positive x"),
        (text() + "3.5,900\n", "line 14 has 2 cells"),
        (text(ROWS[:8], cell=dates("%d/%m/%Y")), "Give --dates"),
        ("n;kind\n1.234;a\n950;b\n", "Give --decimal"),
        (text().replace("kind", "kinds"), "no column 'kind'. Did you mean 'kinds'"),
        (text().replace("site", "kind"), "more than one column"),
        (text([[*row[:4], "same"] for row in ROWS]), "only one value"),
        (text([]), "no rows of data"),
        ("", "it is empty"),
        (bytes(range(256)) * 20, "t.csv: "),
        (",".join(f"c{n}" for n in range(6000)) + "\n" + "1," * 5999 + "1\n", "6,000 columns; the limit is 5,000"),
        ("x,kind\n" + "".join(f"{n % 7},k{n}x\n" for n in range(300)), "300 classes; the limit"),
    ],
    ids=lambda value: "",
)
def test_bad_or_ambiguous_input_names_its_cause(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(content)


def test_a_file_past_the_size_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="the limit is"):
        load(text())


def test_options_overrule():
    assert np.isnan(load(edited(3, 1, "12o5"), number=["price"]).columns[1].values[3])
    assert np.isnan(load(edited(3, 1, "-999"), missing=["-999"]).columns[1].values[3])
    assert load(text(), category=["price"], drop=["länge", "3"]).columns[0].levels[0] == "900.0"
    assert load("n;kind\n1.234;a\n950;b\n", decimal=",").columns[0].values.tolist() == [1234, 950]
    assert load(text(ROWS[:8], cell=dates("%d/%m/%Y")), dates="dmy").columns[2].values.tolist() == EXPECTED[2][:8]


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        ("0 0 0 1", {}, ("0", "1")),
        ("1 1 1 0", {}, ("1", "0")),
        ("yes no YES no yes", {}, ("no", "yes")),
        ("1 2 2.0 2", {}, ("2", "1")),
        ("a b b", {"positive": "B"}, ("a", "b")),
        ("3 10 2", {}, ("2", "3", "10")),
        ("3 10 2", {"task": "regression"}, ()),
        ("0.5 1.5 2.5", {}, ()),
        ("3 10 2", {"coded_classes": 2}, ()),
        ("Y no yes yes N", {}, ("no", "yes")),
        ("AA Aa aa", {"category": ["kind"]}, ("AA", "Aa", "aa")),
        ("x ? ?", {"positive": "x"}, ("not x", "x")),
    ],
)
def test_the_task_and_the_positive_class(labels, options, classes):
    content = "x,kind\n" + "".join(f"{n * n},{label}\n" for n, label in enumerate(labels.split() * 4))
    assert load(content, **options).target.levels == classes


@pytest.mark.parametrize(
    ("name", "cells", "kind", "distinct"),
    [
        ("lines of code", [7 * n for n in range(24)], "number", 24),
        ("", [20 + n * n % 11 for n in range(24)], "number", 6),
        ("titre", ["1:10", "1:20", "1:40", "1:80"] * 6, "category", 4),
        ("c", ["1", "01", "001", "x1"] * 6, "category", 4),
        ("size", [f"1{n % 3}.{1950 + n}" for n in range(24)], "number", 24),
        ("film", ["Total Recall", *["Alien", "Heat"] * 11, "Alien"], "category", 3),
    ],
)
def test_what_only_resembles_a_code_a_time_or_a_total_stays_what_it_is(name, cells, kind, distinct):
    table = load(f"{name},n,kind\n" + "".join(f"{cell},{1 + (n > 1)},{'ab'[n % 2]}\n" for n, cell in enumerate(cells)))
    assert (len(table), table.columns[0].kind, len(set(table.columns[0].values))) == (24, kind, distinct)


def test_notes_say_what_was_understood():
    notes = "\n".join(load("Title\n" + edited(2, 4, "?").replace("\n", ",7\n").replace("kind,7", "kind,k")).notes)
    for part in (
        "not data: line 1",
        "3 classes",
        "want of a target: 1",
        "k (constant)",
        "dates: when",
        "site (2 values)",
    ):
        assert part in notes


def test_what_only_looks_like_a_total_an_id_or_a_gap_is_kept():
    rows = [f"{'good' if n < 11 else 'average'},{2001 + n},{n * n * 1000},{['NA', 'EU'][n % 2]}" for n in range(12)]
    table = load("\n".join(["grade,year,Reynolds number,kind", *rows]))
    assert (len(table), len(table.columns), set(table.target.levels)) == (12, 3, {"NA", "EU"})
    assert load('x,note,kind\n1,"two, or\nthree lines",a\n2,b,?\n', category=["kind"]).target.levels == ("?", "a")
    assert len(load("x,kind\n" + "".join(f"{n * n},{'Total loss' if n % 4 else 'ok'}\n" for n in range(20)))) == 20
    assert len(load("x,kind\n" + "".join(f"{n * n},{'ok' if n % 4 else 'Total loss'}\n" for n in range(20)))) == 20
    assert load("month,kind\nJan-70,a\nFeb-70,b\n").columns[0].values.tolist() == [0, 31]


@given(st.lists(st.floats(-1e90, 1e90), min_size=1, max_size=20), st.sampled_from(".,"))
def test_any_float_reads_back_exactly(values, decimal):
    read, unreadable = Numerals(Cells.of_texts(repr(value).replace(".", decimal) for value in values)).read(decimal)
    assert read.tolist() == values and not len(unreadable)


@given(st.text('ab1.,;\t" -\n\r\0é', max_size=60))
def test_any_text_gives_a_table_or_a_message(content):
    try:
        table = load(content, "-1")
    except InputError as error:
        assert str(error).startswith("t.csv: ")
    else:
        assert len(table) > 1
