"""Files whose table is not where, or not as, a first guess would have it."""

import bz2
import csv
import gzip
import lzma
from pathlib import Path

import numpy as np
import pytest

from evomlp import InputError
from evomlp_tables import TableFile, limits
from support import FAULTS, in_a_process, write

ROWS = [
    (round(n * 0.37 % 5, 2), round(n * n % 17 + 0.5, 1), round(n * 1.3 % 7, 1)) for n in range(30)
]


def as_text(rows=ROWS, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def rows_of(table):
    columns = [column.values.tolist() for column in (*table.columns, table.target)]
    return list(zip(*columns, strict=True))


def names_of(table):
    return [column.name for column in (*table.columns, table.target)]


def load(content, target="y", name="t.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableFile(path=name, target=target, independent=True, **options).load()


TABLE = "a,b,y\n" + as_text()
SPACED_ROWS = as_text(separator=" ")
PROSE = "".join(
    f"Channel {n}, which is on port {n % 4}, was checked; it passed\n" for n in range(150)
)
UNLABELLED_TOTALS = [("", *np.mean(ROWS, 0).round(2)[1:]), ("", *np.sum(ROWS, 0).round(1)[1:])]
ROWS_WITH_NAMES = [(f'"car {n}x"', *row) for n, row in enumerate(ROWS)]
LAYOUTS = {
    "long prose with separators above": PROSE.replace(";", ",") + TABLE,
    "long prose below": TABLE + "\n" + PROSE,
    "prose over spaces": PROSE + "a b y\n" + SPACED_ROWS,
    "settings with tabs over commas": "gain:\t4.5\nrate:\t100\n" * 9 + TABLE,
    "a small table above": "month,year\n" + "1,2018\n2,2007\n" * 6 + TABLE,
    "a row of site details above": "site,latitude,longitude\nOslo,59.9,10.7\n" + TABLE,
    "statistics below": TABLE + "\nmean,8.5,3.4\nsd,4.1,2.0\n",
    "a mean and a sum without labels": TABLE + as_text(UNLABELLED_TOTALS),
    "a legend of the same width": TABLE + "a: depth, in metres, at noon\n",
    "comments among the rows": "a,b,y\n" + as_text(ROWS[:9]) + "# paused\n" + as_text(ROWS[9:]),
    "decimal commas between spaces": "a b y\n" + SPACED_ROWS.replace(".", ","),
    "R with words for row names": '"a","b","y"\n' + as_text(ROWS_WITH_NAMES),
    "utf-16 without its mark": TABLE.encode("utf-16-le"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("target", ["y", "-1"])
def test_the_table_is_found(layout, target):
    table = load(LAYOUTS[layout], target)
    assert rows_of(table) == ROWS
    assert names_of(table) == ["a", "b", "y"]


def test_a_preamble_does_not_choose_the_separator():
    table = TableFile(path=FAULTS / "tab-shift.txt", target="torque").load()
    assert (table.target.values.min(), table.target.values.max()) == (100.6, 194.9)
    assert names_of(table) == ["speed", "stage count", "load", "wear", "torque"]


@pytest.mark.parametrize(
    ("name", "lines_of_data", "first_cell"),
    [
        ("wordy-preamble.csv", slice(41, None), 0),
        ("legend-below.csv", slice(1, 71), 0),
        ("row-names.csv", slice(1, None), 1),
    ],
)
def test_prose_legends_and_row_names_are_no_data(name, lines_of_data, first_cell):
    written = csv.reader((FAULTS / name).read_text().splitlines()[lines_of_data])
    table = TableFile(path=FAULTS / name, target="y").load()
    assert rows_of(table) == [tuple(map(float, row[first_cell:])) for row in written]
    assert names_of(table) == ["a", "b", "y"]


def test_spaces_and_tabs_may_both_separate():
    path = FAULTS / "spaces-then-tab.data"
    table = TableFile(path=path, target=1).load()
    np.testing.assert_array_equal(rows_of(table), np.loadtxt(path, usecols=[1, 2, 3, 0]))


@pytest.mark.parametrize(
    "content",
    [
        "flow rate b y\n" + SPACED_ROWS,
        "b y\n" + SPACED_ROWS,
        "b,y\n" + as_text([(f"2020-01-{n + 1:02}", *row[1:]) for n, row in enumerate(ROWS)]),
    ],
    ids=["a name with a space", "a name too few", "unnamed dates"],
)
def test_a_header_that_does_not_match_its_rows_shifts_no_column(content):
    message = r"its header has \d names, and its rows from line 2 on have 3 cells"
    with pytest.raises(InputError, match=message):
        load(content, "b")


@pytest.mark.parametrize(
    ("content", "target", "rows"),
    [
        (",,,3.0,a\n" + "1,2,4,2,b\n2,5,3,1,a\n" * 3, "-1", 7),
        ("red,big,T\nred,small,F\nblue,big,T\nblue,small,F\n", "3", 4),
    ],
    ids=["a sparse first row", "only words"],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(content, target, rows):
    assert len(load(content, target)) == rows


def test_a_first_row_that_lacks_a_cell_is_not_taken_for_a_title():
    with pytest.raises(InputError, match="line 1 has 2 cells where 3 are expected"):
        load("1.5,2\n" + as_text(), "-1")


@pytest.mark.parametrize(
    ("header", "data", "target"),
    [
        ("400,410,y", "1.5,2,0\n2.5,3,1\n", "y"),
        ("400,410,420,y", "1.5,2,3,a\n2.5,3,1,b\n1,1,7,a\n", "-1"),
        ("400,410,420", "1.5,2,0\n2.5,3,1\n", "420"),
        ("0,1,2", "1.5,2,7.5\n2.5,3,1\n0.5,1,2\n", "2"),
    ],
)
def test_numbers_can_be_names(header, data, target):
    table = load(f"{header}\n{data}", target)
    assert names_of(table) == header.split(",")
    assert len(table) == data.count("\n")


@pytest.mark.parametrize("header", ["in,,out,,y\nt,f,t,f,\n", "in,in,out,out,\nt,f,t,f,y\n"])
@pytest.mark.parametrize("target", ["y", "-1"])
def test_names_in_two_rows_are_joined_where_one_is_not_enough(header, target):
    table = load(header + "1.5,2,3,4,a\n2.5,7,1,9,b\n", target)
    assert names_of(table) == ["in t", "in f", "out t", "out f", "y"]


def test_repeated_names_are_completed_by_the_row_above():
    assert names_of(load("in,out,\nt,t,y\n1.5,2,a\n2.5,7,b\n")) == ["in t", "out t", "y"]


def test_a_title_does_not_complete_repeated_names():
    table = load("Report,2024,,\nplot,t,t,y\n1.5,2,3,a\n2.5,7,1,b\n")
    assert names_of(table) == ["plot", "t", "t (2)", "y"]


def test_a_position_from_the_end_passes_over_trailing_separators():
    assert load(TABLE.replace("\n", ",,,\n"), "-3").target.name == "a"


def test_a_position_from_the_end_does_not_wrap_round():
    with pytest.raises(InputError, match="it has no column '-4'"):
        load(TABLE.replace("\n", ",,,\n"), "-4")


PACKERS = {"t.csv.gz": gzip.compress, "t.csv.bz2": bz2.compress, "t.csv.xz": lzma.compress}


@pytest.mark.parametrize("name", PACKERS)
def test_compressed_text_is_unpacked(name):
    packed = PACKERS[name](("é,b,y\n" + as_text()).encode())
    assert rows_of(load(packed, name=name)) == ROWS


@pytest.mark.parametrize("name", PACKERS)
def test_compressed_text_that_is_cut_short_is_refused(name):
    packed = PACKERS[name](TABLE.encode())
    with pytest.raises(InputError, match="cannot be unpacked"):
        load(packed[:-20], name=name)


def test_most_encodings_are_found_from_a_header_alone():
    lines = (FAULTS / "encodings.tsv").read_text("utf-8").splitlines()
    read_correctly = []
    for encoding, header in csv.reader(lines[1:], delimiter="\t"):
        separator = ";" if ";" in header else ","
        names = header.split(separator)
        rows = [[*row, row[0]][: len(names)] for row in ROWS * 2]
        table = load(f"{header}\n{as_text(rows, separator)}".encode(encoding), "-1")
        if names_of(table) == names:
            read_correctly.append(header)
    assert len(read_correctly) >= 23
    assert "año,tamaño,precio" in read_correctly


@pytest.mark.parametrize(
    "name", ["año", "price (£)", "area m²", "T (ºC)", "modèle", "Ø mm", "Luleå"]
)
def test_a_western_european_name_is_not_taken_for_another_script(name):
    assert names_of(load(f"{name},b,y\n{as_text()}".encode("cp1252")))[0] == name


def test_a_text_that_begins_like_a_bitmap_is_still_text():
    assert names_of(load("BMI,b,y\n" + as_text())) == ["BMI", "b", "y"]


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="the limit is"):
        load(TABLE)


def test_what_unpacks_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="the limit is"):
        load(gzip.compress(as_text().encode() * 1000), name="t.csv.gz")


def test_a_file_that_cannot_fit_in_memory_is_refused_at_once():
    resource = pytest.importorskip("resource")
    with write("big.csv", "a,b,y\n" + as_text() * 100).open("r+b") as stream:
        # The rest takes no room on the disk, and must never be read.
        stream.truncate(1_900_000_000)
    process = in_a_process(
        *("train", "big.csv", "--target", "y", "--encoding", "ascii"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert process.returncode == 2
    assert "big.csv: it has more than 200,000,000 cells" in process.stderr


def test_a_lack_of_memory_is_named(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: (1000, "ulimit allows"))
    with pytest.raises(InputError, match=r"reading it takes about .* of memory, and ulimit allows"):
        load(TABLE)


def test_a_repeated_name_is_not_numbered_like_another_column():
    rows = "".join(f"{n % 7}.5,{n % 5}.25,{n * n % 11}.5,{n % 13}.75\n" for n in range(40))
    assert names_of(load(f"a,a,a (2),y\n{rows}")) == ["a", "a (3)", "a (2)", "y"]


def test_a_name_of_two_dashes_and_a_number_is_no_position():
    with pytest.raises(InputError, match="it has no column '--1'"):
        load(TABLE, target="--1")
