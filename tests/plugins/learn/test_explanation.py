"""`predict --explain` and `TrainedModel.predict`."""

import itertools

import numpy as np
import pandas as pd
import pytest

from evomlp import Column, InputError, Table
from evomlp_learn import load_model
from evomlp_learn.portfolio.quadratic import Quadratic
from support import ROOT, built, write_csv


def test_a_frame_gets_what_a_file_does(awkward_model, awkward_inputs, cli):
    path = write_csv("new.csv", awkward_inputs)
    cli("predict", awkward_model, path, "--explain", "--out", "p.csv")
    expected = pd.read_csv("p.csv", keep_default_na=False)
    frame = pd.read_csv(path, dtype=str).iloc[:, ::-1].set_axis(list("abcdefgh")).assign(extra=1)
    said = load_model(awkward_model).predict(frame, explain=True)
    assert list(said.index) == list("abcdefgh")
    assert list(said.columns) == list(expected.columns)
    for name in said.columns:
        if said[name].dtype.kind == "f":
            np.testing.assert_allclose(said[name], expected[name], rtol=1e-9, atol=1e-10)
        else:
            assert list(said[name]) == [cell.removeprefix("'") for cell in expected[name]]


def test_the_contributions_add_up_to_the_prediction(awkward_model, awkward_inputs):
    model = load_model(awkward_model)
    said = model.predict(awkward_inputs, explain=True)
    for suffix in model.suffixes:
        parts = [f"baseline{suffix}", *(f"contribution{suffix}_{name}" for name in model.kinds)]
        whole = said[f"prediction{suffix}"]
        if model.classes:
            labels = [model.classes[1]] * len(said) if len(model.classes) == 2 else whole
            whole = [said[f"probability_{label}"][row] for row, label in enumerate(labels)]
        np.testing.assert_allclose(said[parts].sum(axis=1), whole, atol=1e-8)


def test_they_are_the_mean_over_all_orders():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 4))
    model = built(
        Table.from_arrays(x, Column("y", x[:, :3].prod(axis=1))), optimizer="lbfgs", evaluations=60
    )
    expected = np.zeros(4)
    for order in itertools.permutations(range(4)):
        rows = np.tile(np.median(x, axis=0), (5, 1))
        for step, column in enumerate(order, start=1):
            rows[step:, column] = x[0, column]
        expected[list(order)] += np.diff(model.predict(rows)["prediction"]) / 24
    said = model.predict(x[:1], explain=True)
    np.testing.assert_allclose(said.filter(like="contribution").iloc[0], expected, atol=1e-10)


@pytest.mark.filterwarnings("ignore:this model has no intervals")
def test_with_many_columns_a_pair_shares_its_product_equally():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 12))
    x -= np.median(x, axis=0)
    table = Table.from_arrays(x, Column("y", 3 * x[:, 0] + 2 * x[:, 1] * x[:, 2]))
    said = built(table, candidates=[Quadratic()]).predict(np.ones((1, 12)), explain=True)
    expected = [3, 1, 1, *[0] * 9]
    np.testing.assert_allclose(said.filter(like="contribution").iloc[0], expected, atol=0.02)


@pytest.fixture
def released():
    return load_model(ROOT / "tests/released/1/pumps.model")


def test_a_model_of_format_1_predicts_a_frame_as_it_did_a_file(released):
    said = released.predict(pd.read_csv(ROOT / "tests/released/1/pumps.csv"), explain=True)
    expected = pd.read_csv(ROOT / "tests/released/1/predictions.csv")
    np.testing.assert_allclose(said["probability_yes"], expected["probability_yes"], atol=1e-7)


def test_one_row_no_rows_and_a_lacking_column(released):
    frame = pd.read_csv(ROOT / "tests/released/1/pumps.csv")
    whole = released.predict(frame)
    assert released.predict(frame.iloc[3].to_dict()).iloc[0].tolist() == whole.iloc[3].tolist()
    assert released.predict(frame.iloc[:0]).shape == (0, whole.shape[1])
    with pytest.raises(InputError, match=r"lacks 'heat'.*rename 'heats'"):
        released.predict(frame.rename(columns={"heat": "heats"}))
