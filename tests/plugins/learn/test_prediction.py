"""New files are read as the training file was, or refused."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from evomlp import Column, InputError
from evomlp_learn import EvoMLPRegressor
from evomlp_learn.prediction import predict_file
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import build_model
from evomlp_learn.training import prepare
from evomlp_tables import ReadOptions, TableFile
from support import run_here, small_spec, write, write_csv

ROWS = "".join(
    f"{1 + n % 12}/{1 + n * 5 % 28}/2024;{1000 + 37 * n},5;{n % 3 == 0};{n % 4:02};"
    f"{n % 7}:{10 + n};{n % 9};{n % 5};{n}\n"
    for n in range(40)
)
HEADER, UNITS = "day;load;heated;line code;lap;t;t;y\n", ";kN;;;;°C;°C;\n"
PLAIN = ["2024-03-04", "1250", "True", "01", "3:20", "", "2", ""]


@pytest.fixture
def predict():
    loaded = TableFile(path=write("t.csv", HEADER + UNITS + ROWS), target="y").read()
    measure, recipes, _ = prepare(loaded.table, Choices(optimizer="lbfgs", evaluations=30))
    model = replace(build_model(loaded.table, recipes, measure, [0]), reading=loaded.schema)

    def predict(changes=(), header=HEADER, separator=";", cells=8):
        row = ";".join(dict(changes).get(place, cell) for place, cell in enumerate(PLAIN[:cells]))
        return predict_file(model, write("new.csv", (header + row).replace(";", separator)), ReadOptions()).outputs

    return predict


def test_other_spellings_of_the_same_row(predict):
    for change in ({0: "03/04/2024"}, {1: "1.250"}, {2: "WAHR"}, {2: "1"}, {3: "1"}, {5: "-9999"}):
        np.testing.assert_array_equal(predict(change), predict())
    assert predict(cells=7) == predict(header=HEADER + UNITS.replace("°C", "degC")) == predict()
    assert predict({1: "-999"}) == predict({1: ""})
    assert predict({2: "no"}) == predict({2: "False"}) != predict()


def test_what_could_mean_something_else_is_refused(predict):
    cases = {
        "Give --decimal": {"changes": {1: "1.250"}, "separator": ","},
        "Give --dates": {"changes": {0: "03/04/2024"}, "separator": ","},
        "learnt this column in kN": {"header": HEADER + UNITS.replace("kN", "lbf")},
        "learnt this column in h:mm": {"changes": {4: "0:03:20"}},
    }
    for message, case in cases.items():
        with pytest.raises(InputError, match=message):
            predict(**case)


QUICK = ["--optimizer", "lbfgs", "--evaluations", 60, "--jobs", 1]


@pytest.fixture
def mixes(cli):
    """Predicts lines of cement, water and kind, by a model in whose training the water followed the cement."""
    rng = np.random.default_rng(0)
    cement = np.append(rng.uniform(102, 540, 148), [102, 540]).round()
    water = (cement / 2 + rng.normal(0, 10, 150)).round()
    rows = [
        {"cement": a, "water": b, "kind": "AB"[n % 2], "y": a - b}
        for n, (a, b) in enumerate(zip(cement, water, strict=True))
    ]
    cli("train", write_csv("mix.csv", rows), "--target", "y", *QUICK)

    def predict(lines):
        out = cli("predict", "mix.model", write("new.csv", "cement,water,kind\n" + lines) if lines else "mix.csv").out
        return list(csv.DictReader(io.StringIO(out)))

    return predict


def test_rows_unlike_the_training_data_are_flagged_and_others_are_not(mixes):
    assert {row["outside"] for row in mixes("")} == {""}
    reasons = [row["outside"] for row in mixes("300,150,A\n545,272,b\n780,270,A\n300,150,Z\n,150,A\n500,70,A\n")]
    assert reasons[:5] == [
        "",
        "",
        "cement is 780, outside the training range of 100 to 540",
        "kind is 'Z', which is new or rare",
        "cement is empty, which it never was in training",
    ]
    assert reasons[5].startswith("its numbers do not occur together")


def test_an_empty_row_keeps_its_line(mixes):
    first, empty, last = mixes("300,150,A\n,,\n\n400,200,B\n,,\n")
    assert [first, last] == mixes("300,150,A\n400,200,B\n") and empty == {
        "prediction": "",
        "outside": "the row is empty",
    }


def test_a_model_from_a_study_reads_files_as_one_from_train(cli):
    write("t.csv", "mass;load;y\n" + "".join(f"{n * n % 50} kg;1.{100 + 7 * n};{n}\n" for n in range(40)))
    reading = ["t.csv", "--target", "y", "--decimal", ",", "--independent"]
    cli("train", *reading, *QUICK)
    run_here(
        small_spec(datasets=[{"path": "t.csv", "target": "y", "decimal": ",", "independent": True}], optimizers=["bp"])
    )
    cli("extract", "study", "--out", "run.model")
    for model in ("t.model", "run.model"):
        assert (
            "learnt this column in kg" in cli("predict", model, write("n.csv", "mass;load\n88 lb;1250\n"), status=2).err
        )
        outputs = [cli("predict", model, write("n.csv", f"mass;load\n40;{load}\n")).out for load in ("1.250", "1250")]
        assert outputs[0] == outputs[1]


def test_columns_are_matched_by_name():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    model = EvoMLPRegressor("lbfgs", evaluations=30).fit(inputs, inputs @ [1, 5]).model_
    first, second = Column("x1", inputs[:, 0]), Column("x2", inputs[:, 1])
    expected = model.outputs([first, second])
    np.testing.assert_array_equal(model.outputs([Column("id", np.arange(40.0)), second, first]), expected)
    np.testing.assert_array_equal(model.outputs([replace(first, name="a"), replace(second, name="b")]), expected)
    with pytest.raises(InputError, match="lack 'x1'"):
        model.outputs([second, replace(first, name="a")])
