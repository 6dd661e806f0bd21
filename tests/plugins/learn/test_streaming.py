"""`predict` reads a file block by block, and writes what it would for the whole."""

import io
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from evomlp import InputError
from evomlp_learn import save_model
from evomlp_learn.prediction import predict_file
from evomlp_tables import ReadOptions, TableFile, columns
from support import quick_model, write

HEADER = "id;day;load;kind\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rows = [
        f"{1 + n % 12}/{1 + n * 5 % 28}/2024;{1000 + 37 * n}.5;{'ABC'[n % 3]};{n}\n"
        for n in range(40)
    ]
    path = write(tmp_path_factory.mktemp("model") / "t.csv", "day;load;kind;y\n" + "".join(rows))
    return quick_model(TableFile(path=path, target="y", independent=True, number=["load"]).read())


@pytest.fixture
def predict(model, monkeypatch):
    def run(path, rows_in_a_block):
        monkeypatch.setattr(columns, "_MOST_ROWS_IN_A_BLOCK", rows_in_a_block)
        stream = io.StringIO()
        notes = predict_file(model, Path(path), ReadOptions(), stream)
        return stream.getvalue(), notes

    return run


def untidy_rows():
    rows = [
        f"R{n};2024-03-{1 + n:02};{'broken' if n % 5 == 1 else 1100.25 + n};{'ABZ'[n % 3]}\n"
        for n in range(20)
    ]
    for line in (3, 4, 9, 16):
        rows.insert(line, ";;;\n")
    return rows


@pytest.mark.parametrize("size", [1, 3, 4, 19, 20])
def test_blocks_change_neither_the_rows_nor_the_notes(size, predict):
    path = write("n.csv", "A title\n" + HEADER + "".join(untidy_rows()) + "\nSource: a logger\n")
    text, notes = predict(path, size)
    whole_text, whole_notes = predict(path, 1000)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(text)), pd.read_csv(io.StringIO(whole_text))
    )
    assert notes == whole_notes
    assert len(text.splitlines()) == 25
    assert "load: 4 cells that are not numbers count as empty" in notes


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "arff"])
def test_other_formats_come_in_blocks_too(suffix, predict):
    frame = pd.read_csv(
        write("n.csv", HEADER + "".join(untidy_rows())), sep=";", na_values="broken"
    ).dropna()
    frame.to_csv("n.csv", index=False)
    frame.to_parquet("n.parquet", index=False)
    frame.to_excel("n.xlsx", index=False)
    attributes = "".join(f"@attribute {name} string\n" for name in frame)
    write("n.arff", f"@relation n\n{attributes}@data\n" + frame.to_csv(index=False, header=False))
    assert predict(f"n.{suffix}", 3)[0] == predict("n.csv", 3)[0]


def test_what_an_earlier_block_shows_holds_for_a_later_one(predict):
    unclear = write("u.csv", HEADER + "a;25/03/2024;1100,5;A\nb;03/04/2024;1.250;A\n")
    clear = write("c.csv", HEADER + "a;2024-03-25;1100.5;A\nb;2024-04-03;1250;A\n")
    assert predict(unclear, 1)[0] == predict(clear, 1)[0]


def test_a_later_block_that_belies_an_earlier_one_is_refused(predict):
    path = write("n.csv", HEADER + "a;03/04/2024;1100;A\nb;25/04/2024;1100;A\n")
    with pytest.raises(InputError, match=r"line 3.*in the order mdy.*--dates"):
        predict(path, 1)


def test_a_late_error_leaves_no_half_of_a_file(model, cli, monkeypatch):
    monkeypatch.setattr(columns, "_MOST_ROWS_IN_A_BLOCK", 2)
    save_model(model, "m.model")
    write("n.csv", HEADER + "a;2024-03-04;1100;A\n" * 9 + "b;2024-13-44;1100;A\n")
    write("p.csv", "earlier")
    assert "line 11" in cli("predict", "m.model", "n.csv", "--out", "p.csv", status=2).err
    assert Path("p.csv").read_text() == "earlier"


def test_memory_does_not_grow_with_the_rows(model, monkeypatch):
    monkeypatch.setattr(columns, "_MOST_ROWS_IN_A_BLOCK", 1000)
    peaks = []
    for rows in (4000, 24_000):
        path = write("n.csv", HEADER + "".join(f"R{n};2024-03-04;{n}.5;A\n" for n in range(rows)))
        with Path("p.csv").open("w") as stream:
            tracemalloc.start()
            predict_file(model, path, ReadOptions(encoding="utf-8"), stream)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
