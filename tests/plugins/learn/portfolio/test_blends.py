"""How learners are raced and blended, and what that gives on the tables that it is meant for."""

import itertools
import json
from dataclasses import dataclass, field

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from evomlp import Column, Table
from evomlp_learn.blending import best_blend
from evomlp_learn.portfolio import descent
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.recipes import Choices
from evomlp_learn.stack import Stack
from evomlp_learn.training import train
from evomlp_learn.trials import Validation, race
from evomlp_networks.layers import Dense
from support import built, write_csv

AXIAL = np.sqrt(2)
COMPOSITE = np.array(
    [(-1, -1), (-1, 1), (1, -1), (1, 1), (-AXIAL, 0), (AXIAL, 0), (0, -AXIAL), (0, AXIAL)]
    + [(0, 0)] * 5
)


@dataclass(frozen=True)
class Echo(Learner):
    """Answers with one of its inputs, and counts its fits."""

    index: int
    fits: list = field(default_factory=list)

    def fit(self, training, held_out, rng):
        self.fits.append(len(training))
        weights = np.eye(training.inputs.shape[1])[[self.index]]
        network = Stack([Dense(weights, np.zeros(1), training.link)])
        return Fit(network.outputs(held_out.inputs)[None], lambda *_: network)


def raced(answers, targets, link="linear"):
    rows = Rows(np.column_stack(answers), targets[:, None], np.ones(len(targets)), link)
    indices = np.arange(len(rows))
    splits = [(np.setdiff1d(indices, part), part) for part in np.array_split(indices, 5)]
    validation = Validation(rows, splits, rows.weights[None])
    learners = [Echo(index) for index in range(len(answers))]
    return learners, best_blend(race(learners, validation, [0]), validation, len(rows))


def predict(model, inputs):
    columns = Table.from_arrays(inputs, Column("y", np.zeros(len(inputs)))).columns
    return model.predictions(model.outputs(columns))


def table_of(inputs, target):
    return Table.from_arrays(inputs, Column("y", target))


def test_independent_errors_get_shares_by_their_precision():
    rng = np.random.default_rng(0)
    _, blend = raced([rng.normal(0, 1, 20_000), rng.normal(0, 1.2, 20_000)], np.zeros(20_000))
    (first, share), _ = blend.shares
    assert first.learner.index == 0
    assert share == pytest.approx(1.2**2 / (1 + 1.2**2), abs=0.015)


def test_a_hopeless_learner_is_fitted_once_and_gets_no_share():
    rng = np.random.default_rng(0)
    (good, hopeless), blend = raced([rng.normal(0, 1, 500), rng.normal(0, 5, 500)], np.zeros(500))
    assert (len(good.fits), len(hopeless.fits)) == (5, 1)
    assert [(trial.learner, share) for trial, share in blend.shares] == [(good, 1)]


def test_an_easy_first_fold_does_not_drop_the_cautious_learner():
    labels = np.ones(100)
    labels[-3:] = 0
    _, blend = raced([np.full(100, 15.0), np.full(100, 3.0)], labels, "sigmoid")
    assert blend.shares[0][0].learner.index == 1


def test_a_timid_learner_is_sharpened_in_its_network_as_in_its_validation():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 5000)
    labels = (rng.logistic(size=5000) < logits).astype(float)
    _, blend = raced([logits / 1.5], labels, "sigmoid")
    ((trial, _),) = blend.shares
    assert blend.sharpness == pytest.approx(1.5, rel=0.07)
    network = blend.sharpen(trial.fits[0].finish(0, None))
    np.testing.assert_allclose(network.outputs(logits[:, None] / 1.5), blend.outputs, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_composite_design_gives_the_quadratic_fits_optimum(seed):
    rng = np.random.default_rng(seed)
    peak = rng.uniform(-0.6, 0.6, 2)
    measured = 80 - np.square(COMPOSITE - peak) @ [3, 5] + rng.normal(0, 0.3, 13)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 101)] * 2), axis=-1).reshape(-1, 2)
    quadratic = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(COMPOSITE, measured)
    ours = predict(built(table_of(COMPOSITE, measured), evaluations=100), grid)
    theirs = quadratic.predict(grid)
    np.testing.assert_allclose(grid[ours.argmax()], grid[theirs.argmax()], atol=0.021)
    assert ours.max() == pytest.approx(theirs.max(), abs=0.05)


def test_a_factorial_as_minitab_saves_it_gets_a_sound_estimate(cli):
    corners = list(itertools.product([-1, 1], repeat=3))
    noise = np.random.default_rng(0).normal(0, 0.3, 11)
    rows = [
        {"CenterPt": abs(a), "A": a, "B": b, "C": c, "y": 50 + 5 * a + 3 * b + 2 * a * b + error}
        for (a, b, c), error in zip([*corners, *[(0, 0, 0)] * 3], noise, strict=True)
    ]
    options = ["--target", "y", "--evaluations", 5, "--jobs", 1, "--json", "--simple"]
    summary = json.loads(cli("train", write_csv("f.csv", rows), *options).out)
    assert list(summary["importance"]) == ["A", "B", "C"]
    assert summary["simple"] == {"network": "a quadratic surface", "cost": 0}
    assert summary["estimates"]["model"]["score"] > 0.9
    assert summary["estimates"]["model"]["spread"] < 0.1
    assert summary["estimates"]["constant"]["score"] == 0


def test_a_design_that_is_clearly_not_quadratic_gets_a_blend():
    levels = np.linspace(-2, 2, 5)
    inputs = np.stack(np.meshgrid(levels, levels), axis=-1).reshape(-1, 2).repeat(2, axis=0)
    response = np.tanh(3 * inputs[:, 0]) * np.abs(inputs[:, 1])
    measured = response + np.random.default_rng(0).normal(0, 0.02, 50)
    model = built(table_of(inputs, measured), evaluations=100)
    assert r2_score(response, predict(model, inputs)) > 0.98


@pytest.mark.parametrize(("rows", "is_shown"), [(13, True), (101, False)])
def test_the_quadratic_is_a_rival_when_rows_are_few(rows, is_shown):
    inputs = np.resize(COMPOSITE, (rows, 2))
    table = table_of(inputs, np.square(inputs).sum(axis=1) + np.arange(rows) / 1000)
    estimates = train(table, Choices(optimizer="lbfgs", evaluations=5), jobs=1).estimates
    assert ("quadratic surface" in estimates) == is_shown
    if is_shown:
        assert estimates["quadratic surface"].score > 0.99 > estimates["linear model"].score


def test_the_small_values_of_a_target_that_spans_decades_are_right_too():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (700, 3))
    truth = np.exp(4 * inputs[:, 0] + np.sin(2 * inputs[:, 1]))
    model = built(table_of(inputs[:200], truth[:200] * rng.lognormal(0, 0.03, 200)))
    predicted, truth = predict(model, inputs[200:]), truth[200:]
    is_small = truth < np.quantile(truth, 0.25)
    assert np.median(np.abs(predicted / truth - 1)[is_small]) < 0.05
    assert r2_score(truth, predicted) > 0.99


def test_a_wild_cell_in_one_target_costs_another_nothing():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(80, 2))
    first, second = Column("a", np.sin(inputs[:, 0])), inputs[:, 1].copy()
    tables = [
        Table.from_arrays(inputs, first, further_targets=[Column("b", values)])
        for values in (second, np.append(second[1:], 1e6))
    ]
    tame, wild = (predict(built(table, evaluations=20), inputs)[:, 0] for table in tables)
    np.testing.assert_array_equal(tame, wild)


def test_threads_do_not_change_the_model():
    inputs = np.random.default_rng(0).normal(size=(80, 2))
    table = table_of(inputs, np.exp(inputs[:, 0]))
    one, three = (built(table, evaluations=20, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(predict(one, inputs), predict(three, inputs))


def test_without_the_kernel_the_portfolio_still_learns(monkeypatch):
    monkeypatch.setattr(descent, "INSTRUCTION_SETS", ())
    inputs = np.random.default_rng(0).normal(size=(400, 2))
    table = Table.from_arrays(inputs, Column.of_labels("y", inputs.prod(axis=1) > 0))
    model = built(table.take(slice(100)), evaluations=30)
    assert log_loss(table.target.values[100:], model.outputs(table.columns)[100:, 0]) < 0.3


@pytest.mark.parametrize(
    ("inputs", "target"),
    [
        (np.ones((12, 2)), np.arange(12.0)),
        (np.arange(24.0).reshape(12, 2), np.full(12, 7.0)),
        (np.eye(12), np.append(np.zeros(10), [1, 1e9])),
        (np.arange(2.0)[:, None], np.arange(2.0)),
        (np.arange(3000.0).reshape(10, 300) % 7, 1e-30 * np.arange(10.0) ** 3),
    ],
    ids=["constant inputs", "a constant target", "two spikes", "two rows", "wide and tiny"],
)
def test_a_degenerate_table_gives_predictions_near_its_targets(inputs, target):
    predicted = predict(built(table_of(inputs, target), evaluations=30), inputs)
    assert np.abs(predicted - target.mean()).max() <= 1.5 * np.ptp(target) + 1e-3 * target.mean()
