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
from evomlp_tables import TableFile
from evomlp_tables.cells import Cells
from evomlp_tables.numerals import Numerals

HEADER = ["Länge", "price", "when", "site", "kind"]
ROWS = [
    [
        f"{(-1) ** n * (n * 0.7 + 0.25):.2f}",
        f"{900 + 137.5 * n}",
        f"2024-{1 + n:02}-{2 + n:02}",
        ["Côte d’Azur", "north field"][n % 2],
        ["None", "sétosa", "big"][n % 3],
    ]
    for n in range(12)
]
EXPECTED = [
    [float(row[0]) for row in ROWS],
    [float(row[1]) for row in ROWS],
    [(datetime.date.fromisoformat(row[2]) - datetime.date(1970, 1, 1)).days for row in ROWS],
    [row[3] for row in ROWS],
    [row[4] for row in ROWS],
]


def text(rows=ROWS, header=HEADER, separator=",", spell=str):
    if header:
        rows = [header, *rows]
    return "".join(separator.join(map(spell, row)) + "\n" for row in rows)


def with_cell(row, column, cell):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = cell
    return text(rows)


def with_first_columns(prefixes):
    lines = text().splitlines(keepends=True)
    return "".join(f"{prefix},{line}" for prefix, line in zip(prefixes, lines, strict=True))


def numbers_as(spell_number):
    def spell(cell):
        return spell_number(float(cell)) if re.fullmatch(r"-?\d+\.\d+", cell) else cell

    return spell


def dates_as(form):
    def spell(cell):
        return datetime.date.fromisoformat(cell).strftime(form) if cell.startswith("2024") else cell

    return spell


def as_markdown():
    lines = text([["---", ":---:", "---", "---", "---"], *ROWS], separator="|").splitlines()
    return "".join(f"|{line}|\n" for line in lines)


def with_target(labels):
    """A file with these labels as its target, beside one column of numbers."""
    return "x,kind\n" + "".join(f"{n * n},{label}\n" for n, label in enumerate(labels))


def load(content, target="kind", **options):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableFile(path="t.csv", target=target, **options).load()


def content_of(table):
    content = []
    for column in (*table.columns, table.target):
        if column.levels:
            content.append([column.levels[code] for code in column.values])
        else:
            content.append(column.values.tolist())
    return content


GERMAN = numbers_as(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")))
SWISS = numbers_as(lambda x: f"{x:,.2f}".replace(",", "’"))
FRENCH = numbers_as(lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","))
UNITS = ["mm", "EUR", "", "", ""]
STATISTICS = ["Avg", "Max", "Smp", "Smp", "Smp"]
ROWS_WITH_SUBTOTALS = [
    *ROWS[:6],
    ["", "7462.5", "", "", "A Total"],
    *ROWS[6:],
    ["", "12412.5", "", "", "B Total"],
]
VARIANTS = {
    "clean": text(),
    "bom": text().encode("utf-8-sig"),
    "utf-16 tabs": text(separator="\t").encode("utf-16"),
    "german excel": text(separator=";", spell=GERMAN).replace("\n", "\r\n").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "bars": text(separator=" | "),
    "spaces": text(separator="   ", spell=lambda cell: f'"{cell}"' if " " in cell else cell),
    "quoted decimal commas": text(spell=lambda cell: f'"{GERMAN(cell)}"'),
    "thousands": text(spell=numbers_as(lambda x: f'"{x:,.2f}"')),
    "swiss": text(separator=";", spell=SWISS),
    "french": text(separator=";", spell=FRENCH),
    "accounts": text(spell=numbers_as(lambda x: f"(${-x})" if x < 0 else f"${x}")),
    "trailing minus": text(spell=numbers_as(lambda x: f"{-x}-" if x < 0 else f"{x}")),
    "units": text(spell=numbers_as(lambda x: f"{x} kg".replace("-", "−"))),
    "exponents": text(spell=numbers_as(lambda x: f"{x:.6E}")),
    "day first": text(spell=dates_as("%d/%m/%Y")),
    "month first": text(spell=dates_as("%m/%d/%y")),
    "dotted dates": text(spell=dates_as("%d.%m.%Y")),
    "month names": text(spell=dates_as("%d %b %Y")),
    "times": text(spell=dates_as("%Y-%m-%dT02:00:00+02:00")),
    "digits only": text(spell=dates_as("%Y%m%d")),
    "weekdays": text(spell=dates_as('"%A, %B %d, %Y"')),
    "ctime": text(spell=dates_as("%a %b %d 00:00:00 %Y")),
    "sas": text(spell=dates_as("%d%b%Y")),
    "google forms": text(spell=dates_as("%Y/%m/%d 1:00:00 AM GMT+1")),
    "psql": text(separator=" | ").replace("\n", "\n------+-------+-----\n", 1) + "(12 rows)\n",
    "markdown": as_markdown(),
    "logger": "TOA5,a,b,c,d,e,f,g\n" + text([UNITS, STATISTICS, *ROWS]),
    "no units": text([["-", "-", "", "", ""], *ROWS]),
    "subtotals": text(ROWS_WITH_SUBTOTALS),
    "two rows of names": text([HEADER, *ROWS], ["sizes", "", "about", "", ""]),
    "pandas index": with_first_columns(["", *(n * 7 % 31 for n in range(1, 13))]),
    "title": "Survey 2024\n\n" + text(),
    "padded title": "Survey 2024,,,,\n,,,,\nExported,2024-05-01,,,\n" + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "group row": "size,,,place,\n" + text(),
    "units row": text([UNITS, *ROWS]),
    "one unit": text([["", "$", "", "", ""], *ROWS]),
    "totals": text() + "Total,19875,,,\nSource: our own survey\n",
    "empty rows": text().replace("\n", "\n,,,,\n \n", 3),
    "trailing separator": text().replace("\n", ",\n"),
    "stray spaces": text(spell=lambda cell: f" {cell} "),
    "joined exports": text(ROWS[:6]) + text(ROWS[6:]),
    "case": with_cell(4, 4, "SÉTOSA.").replace("kind", "KIND"),
    "decomposed": with_cell(1, 4, "se\u0301tosa"),
    "ids": with_first_columns(["id,ref", *(f"{n},R-{n}x" for n in range(1, 13))]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_variant_reads_as_the_clean_file(variant):
    table = load(VARIANTS[variant])
    assert content_of(table) == EXPECTED
    assert [column.name for column in table.columns] == HEADER[:4]


@pytest.mark.parametrize("target", ["5", "-1"])
def test_a_file_without_a_header_loses_no_row(target):
    assert content_of(load(text(header=None), target)) == EXPECTED


@pytest.fixture
def workbook_with_a_cover_sheet():
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Data")
    for row in (["Survey"], [], HEADER):
        sheet.append(row)
    for length, price, when, site, kind in ROWS:
        sheet.append(
            [float(length), float(price), datetime.datetime.fromisoformat(when), site, kind]
        )
    book.save("t.xlsx")
    return "t.xlsx"


def test_the_sheet_with_the_target_reads_as_the_clean_file(workbook_with_a_cover_sheet):
    table = TableFile(path=workbook_with_a_cover_sheet, target="kind").load()
    assert content_of(table) == EXPECTED


def test_a_misspelt_sheet_gets_a_suggestion(workbook_with_a_cover_sheet):
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        TableFile(path=workbook_with_a_cover_sheet, target="kind", sheet="Date").load()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1:02:03|0 days 00:00:09.250|1 day, 0:00:00", [3723, 9.25, 86400]),
        ("12:00:01 AM|1:00:00 pm|1:02:03", [1, 46800, 3723]),
        ("4:04|25:05|0:59", [244, 1505, 59]),
        ("4:04|n/a|0:59.1|", [244, np.nan, 59.1, np.nan]),
        ("01.1970|02.1970|03.1970|04.1970|01.1971", [0, 31, 59, 90, 365]),
        ("1970Q1|Q2 1970|1971-Q1", [0, 90, 365]),
        ("1970-W02|1970W03", [4, 11]),
        ("Jan-70|Feb-70", [0, 31]),
        ("01/01/1970|02/01/1970|01/01/1971", [0, 31, 365]),
        ("1970-01-02|NaT|0000-00-00|1970-01-03", [1, np.nan, np.nan, 2]),
        ("1.5|-9999|2|3|4|5|9.9E+37", [1.5, np.nan, 2, 3, 4, 5, np.nan]),
        ("-800.5|-999|200|-1500|4|5", [-800.5, -999, 200, -1500, 4, 5]),
    ],
)
def test_times_periods_and_gap_codes_get_their_values(cells, values):
    rows = "".join(f"{cell};{'ab'[n % 2]}\n" for n, cell in enumerate(cells.split("|")))
    np.testing.assert_array_equal(load("x;kind\n" + rows).columns[0].values, values)


@pytest.mark.parametrize(
    "marker", ["", "?", "NA", "n/a", "#N/A", "#DIV/0!", "null", "NaN", "-", "None"]
)
def test_the_usual_markers_among_numbers_mean_empty(marker):
    prices = load(with_cell(0, 1, marker)).columns[1].values
    np.testing.assert_array_equal(prices, [np.nan, *EXPECTED[1][1:]])


AMBIGUOUS_DATES = text(ROWS[:8], spell=dates_as("%d/%m/%Y"))
AMBIGUOUS_NUMBERS = "n;kind\n1.234;a\n950;b\n"
READINGS_BELOW_A_LIMIT = "x,kind\n" + "".join(
    f"{n}.5,{n % 2}\n" if n % 3 else f"<{n}.5,{n % 2}\n" for n in range(40)
)
TOO_WIDE = ",".join(f"c{n}" for n in range(6000)) + "\n" + ",".join(["1"] * 6000) + "\n"
TOO_MANY_CLASSES = "x,kind\n" + "".join(f"{n % 7},k{n}x\n" for n in range(300))
REFUSALS = [
    (with_cell(3, 1, "12o5"), "t.csv: line 5, column 'price': '12o5' is not a number"),
    (with_cell(0, 1, "ca. 900"), "line 2, column 'price': 'ca. 900'"),
    (with_cell(3, 1, "12.5x"), "line 5, column 'price'"),
    (with_cell(3, 1, '"12,5"'), "line 5, column 'price': '12,5'"),
    (with_cell(3, 1, "inf"), "'inf' is not a number"),
    (with_cell(3, 1, "1e999"), "'1e999' is not a number"),
    (with_cell(3, 1, "12:30"), "'12:30' is not a number"),
    (with_cell(3, 2, "2024-13-45"), "line 5, column 'when': '2024-13-45' is not a date"),
    (with_cell(3, 3, "a,b"), "line 5 has 6 cells where 5"),
    (with_cell(3, 3, '"open'), "a quote in line 5 is not closed"),
    (with_cell(9, 4, '"open'), "a quote in line 11 is not closed"),
    ("n,kind\n850,a\n1.2k,b\n3.4k,a\n15k,b\n", "line 3, column 'n': '1.2k' is not a number"),
    (
        "t,kind\n1:02:03,a\n59:30,b\n2:00:00,a\n",
        "line 3, column 't': '59:30' is not a time written as h:mm:ss",
    ),
    ("t,kind\n1:30,a\n45,b\n2:00,a\n", "line 3, column 't': '45' is not a time written as h:mm"),
    (READINGS_BELOW_A_LIMIT, "'<0.5' is not a number"),
    ("x,kind\n1.5,x\n2,\n3,x\n", "if an empty cell is the other class, give --positive x"),
    (text() + "3.5,900\n", "line 14 has 2 cells"),
    (AMBIGUOUS_DATES, "Give --dates"),
    (AMBIGUOUS_NUMBERS, "Give --decimal"),
    (text().replace("kind", "kinds"), "no column 'kind'. Did you mean 'kinds'"),
    (text().replace("site", "kind"), "more than one column"),
    (text([[*row[:4], "same"] for row in ROWS]), "only one value"),
    (text([]), "no rows of data"),
    ("", "it is empty"),
    (bytes(range(256)) * 20, "t.csv: "),
    (TOO_WIDE, "6,000 columns; the limit is 5,000"),
    (TOO_MANY_CLASSES, "300 classes; the limit"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_bad_or_ambiguous_input_names_its_cause(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(content)


def test_the_number_option_makes_a_typo_empty():
    assert np.isnan(load(with_cell(3, 1, "12o5"), number=["price"]).columns[1].values[3])


def test_the_missing_option_makes_an_ordinary_number_empty():
    assert np.isnan(load(with_cell(3, 1, "1000"), missing=["1000"]).columns[1].values[3])


def test_the_category_option_makes_labels_of_numbers():
    assert load(text(), category=["price"]).columns[1].levels[0] == "900.0"


def test_the_drop_option_takes_a_name_in_any_case_or_a_position():
    table = load(text(), drop=["länge", "3"])
    assert [column.name for column in table.columns] == ["price", "site"]


def test_the_decimal_option_settles_ambiguous_numbers():
    assert load(AMBIGUOUS_NUMBERS, decimal=",").columns[0].values.tolist() == [1234, 950]


def test_the_dates_option_settles_ambiguous_dates():
    assert load(AMBIGUOUS_DATES, dates="dmy").columns[2].values.tolist() == EXPECTED[2][:8]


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
        ("a ?", {"category": ["kind"]}, ("?", "a")),
        ("NA EU", {}, ("EU", "NA")),
    ],
)
def test_a_target_gets_its_classes_with_the_positive_one_second(labels, options, classes):
    assert load(with_target(labels.split() * 4), **options).target.levels == classes


@pytest.mark.parametrize(
    ("name", "cells", "kind", "distinct"),
    [
        ("lines of code", [7 * n for n in range(24)], "number", 24),
        ("", [20 + n * n % 11 for n in range(24)], "number", 6),
        ("year", range(2001, 2025), "number", 24),
        ("Reynolds number", [n * n * 1000 for n in range(24)], "number", 24),
        ("titre", ["1:10", "1:20", "1:40", "1:80"] * 6, "category", 4),
        ("c", ["1", "01", "001", "x1"] * 6, "category", 4),
        ("size", [f"1{n % 3}.{1950 + n}" for n in range(24)], "number", 24),
        ("film", ["Total Recall", *["Alien", "Heat"] * 11, "Alien"], "category", 3),
    ],
)
def test_what_only_resembles_an_id_a_time_or_a_total_stays_what_it_is(name, cells, kind, distinct):
    rows = "".join(f"{cell},{1 if n < 2 else 2},{'ab'[n % 2]}\n" for n, cell in enumerate(cells))
    table = load(f"{name},n,kind\n{rows}")
    column = table.columns[0]
    assert len(table) == 24
    assert column.name == (name or "column1")
    assert column.kind == kind
    assert len(set(column.values)) == distinct


def test_a_full_last_row_that_begins_with_average_is_data():
    rows = "".join(f"good,{n * n},{n % 2}\n" for n in range(11))
    assert len(load(f"grade,x,kind\n{rows}average,121,1\n")) == 12


@pytest.mark.parametrize(
    "labels", [["ok"] + ["Total loss"] * 3, ["Total loss"] + ["ok"] * 3], ids=["common", "rare"]
)
def test_a_class_that_is_named_like_a_total_keeps_its_rows(labels):
    assert len(load(with_target(labels * 5))) == 20


def test_a_quoted_cell_may_span_lines():
    table = load('x,note,kind\n1,"two, or\nthree lines",a\n2,b,c\n')
    assert content_of(table)[1] == ["two, or three lines", "b"]


def test_the_notes_say_what_was_understood():
    with_a_constant = with_cell(2, 4, "?").replace("\n", ",7\n").replace("kind,7", "kind,k")
    notes = "\n".join(load("Title\n" + with_a_constant).notes)
    assert "not data: line 1" in notes
    assert "3 classes" in notes
    assert "want of a target: 1" in notes
    assert "k (constant)" in notes
    assert "dates: when" in notes
    assert "site (2 values)" in notes


@given(st.lists(st.floats(-1e90, 1e90), min_size=1, max_size=20), st.sampled_from(".,"))
def test_any_float_reads_back_exactly(floats, decimal):
    cells = Cells.of_texts(repr(value).replace(".", decimal) for value in floats)
    values, unreadable = Numerals(cells).read(decimal)
    assert values.tolist() == floats
    assert len(unreadable) == 0


@given(st.text('ab1.,;\t" -\n\r\0é', max_size=60))
def test_any_text_gives_a_table_or_a_message(content):
    try:
        table = load(content, "-1")
    except InputError as error:
        assert str(error).startswith("t.csv: ")
    else:
        assert len(table) > 1
