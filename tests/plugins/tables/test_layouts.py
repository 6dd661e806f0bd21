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

ROWS = [(round(n * 0.37 % 5, 2), round(n * n % 17 + 0.5, 1), round(n * 1.3 % 7, 1)) for n in range(30)]


def lines(separator=",", rows=ROWS):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def rows_of(table):
    return list(zip(*(column.values.tolist() for column in (*table.columns, table.target)), strict=True))


def load(content, target="y", name="t.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableFile(path=name, target=target, independent=True, **options).load()


def test_a_preamble_does_not_choose_the_separator():
    table = TableFile(path=FAULTS / "tab-shift.txt", target="torque").load()
    assert (table.target.values.min(), table.target.values.max()) == (100.6, 194.9)
    assert [column.name for column in table.columns] == ["speed", "stage count", "load", "wear"]


@pytest.mark.parametrize(
    ("name", "lines_of_data", "first_cell"),
    [
        ("wordy-preamble.csv", slice(41, None), 0),
        ("legend-below.csv", slice(1, 71), 0),
        ("row-names.csv", slice(1, None), 1),
    ],
)
def test_prose_legends_and_row_names_are_no_data(name, lines_of_data, first_cell):
    cells = list(csv.reader((FAULTS / name).read_text().splitlines()[lines_of_data]))
    table = TableFile(path=FAULTS / name, target="y").load()
    assert rows_of(table) == [tuple(map(float, row[first_cell:])) for row in cells]
    assert [column.name for column in table.columns] == ["a", "b"]


def test_spaces_and_tabs_may_both_separate():
    expected = np.loadtxt(FAULTS / "spaces-then-tab.data", usecols=[1, 2, 3, 0])
    np.testing.assert_array_equal(rows_of(TableFile(path=FAULTS / "spaces-then-tab.data", target=1).load()), expected)


PROSE = "".join(f"Channel {n}, which is on port {n % 4}, was checked; it passed\n" for n in range(150))
SAME = {
    "long prose with separators above": PROSE.replace(";", ",") + "a,b,y\n" + lines(),
    "and below": "a,b,y\n" + lines() + "\n" + PROSE,
    "prose over spaces": PROSE + "a b y\n" + lines(" "),
    "settings with tabs over commas": "gain:\t4.5\nrate:\t100\n" * 9 + "a,b,y\n" + lines(),
    "a small table above": "month,year\n" + "1,2018\n2,2007\n" * 6 + "a,b,y\n" + lines(),
    "a row of site details above": "site,latitude,longitude\nOslo,59.9,10.7\na,b,y\n" + lines(),
    "statistics below": "a,b,y\n" + lines() + "\nmean,8.5,3.4\nsd,4.1,2.0\n",
    "a mean and a sum without labels": "a,b,y\n"
    + lines()
    + lines(rows=[("", *each[1:]) for each in (np.mean(ROWS, 0).round(2), np.sum(ROWS, 0).round(1))]),
    "a legend of the same width": "a,b,y\n" + lines() + "a: depth, in metres, at noon\n",
    "comments among the rows": "a,b,y\n" + lines(rows=ROWS[:9]) + "# paused\n" + lines(rows=ROWS[9:]),
    "decimal commas between spaces": "a b y\n" + lines(" ").replace(".", ","),
    "R with words for row names": '"a","b","y"\n' + lines(rows=[(f'"car {n}x"', *row) for n, row in enumerate(ROWS)]),
    "utf-16 without its mark": ("a,b,y\n" + lines()).encode("utf-16-le"),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("target", ["y", "-1"])
def test_the_table_is_found(name, target):
    table = load(SAME[name], target)
    assert rows_of(table) == ROWS and [column.name for column in table.columns] == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        "flow rate b y\n" + lines(" "),
        "b y\n" + lines(" "),
        "b,y\n" + lines(rows=[(f"2020-01-{n + 1:02}", *row[1:]) for n, row in enumerate(ROWS)]),
    ],
)
def test_a_header_that_does_not_match_its_rows_shifts_no_column(content):
    with pytest.raises(InputError, match=r"its header has \d names, and its rows from line 2 on have 3 cells"):
        load(content, "b")


def test_a_position_from_the_end_does_not_wrap_round():
    content = ("a,b,y\n" + lines()).replace("\n", ",,,\n")
    assert load(content, "-3").target.name == "a"
    with pytest.raises(InputError, match="it has no column '-4'"):
        load(content, "-4")


def test_a_first_row_that_lacks_a_cell_is_not_taken_for_a_title():
    with pytest.raises(InputError, match="line 1 has 2 cells where 3 are expected"):
        load("1.5,2\n" + lines(), "-1")


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_text(suffix, pack):
    packed = pack(("é,b,y\n" + lines()).encode())
    assert rows_of(load(packed, name=f"t.csv.{suffix}")) == ROWS
    with pytest.raises(InputError, match="cannot be unpacked"):
        load(packed[:-20], name=f"t.csv.{suffix}")


def test_what_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="the limit is"):
        load(gzip.compress(lines().encode() * 1000), name="t.csv.gz")


def test_most_encodings_are_found_from_a_header_alone():
    right = []
    for encoding, header in list(
        csv.reader((FAULTS / "encodings.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    )[1:]:
        separator = ";" if ";" in header else ","
        names = header.split(separator)
        body = lines(separator, [[*row, row[0]][: len(names)] for row in ROWS * 2])
        table = load(f"{header}\n{body}".encode(encoding), "-1")
        if [column.name for column in (*table.columns, table.target)] == names:
            right.append(header)
    assert len(right) >= 23 and "año,tamaño,precio" in right


def test_a_first_column_named_like_a_picture_is_text():
    assert load("BMI,b,y\n" + lines()).columns[0].name == "BMI"


def test_a_file_that_cannot_fit_in_memory_is_refused_at_once():
    resource = pytest.importorskip("resource")
    with write("big.csv", "a,b,y\n" + lines() * 100).open("r+b") as stream:
        stream.truncate(1_900_000_000)  # The rest takes no room on the disk, and must never be read.
    ended = in_a_process(
        *("train", "big.csv", "--target", "y", "--encoding", "ascii"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert ended.returncode == 2 and "big.csv: it has more than 200,000,000 cells" in ended.stderr


def test_the_memory_that_is_lacking_is_named(monkeypatch):
    monkeypatch.setattr(limits, "limit_of_a_run", lambda: (1000, "ulimit allows"))
    with pytest.raises(InputError, match=r"reading it takes about .* of memory, and ulimit allows"):
        load("a,b,y\n" + lines())
