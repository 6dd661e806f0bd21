"""Row weights, in `train` and in the estimators."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data

import evomlp
from evomlp import Column, InputError, Table
from evomlp_learn import EvoMLPClassifier, EvoMLPRegressor, load_model
from evomlp_learn.recipes import Choices
from evomlp_learn.training import train
from evomlp_learn.verdicts import remarks_on
from evomlp_learn.weights import repeated_by_weight, with_copies_as_weights
from evomlp_tables import TableFile
from support import write_csv

QUICK = ["--optimizer", "lbfgs", "--evaluations", 30, "--jobs", 1]


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30))
def test_repeats_are_in_proportion_to_the_weights(weights):
    weights = np.array(weights)
    counts = np.bincount(repeated_by_weight(weights), minlength=len(weights))
    np.testing.assert_allclose(counts, weights / weights.sum() * counts.sum(), atol=1.01)


def test_small_multiples_are_repeated_exactly():
    assert repeated_by_weight(np.array([0.5, 1.5, 1])).tolist() == [0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("optimizer", ["auto", "lbfgs"])
def test_two_sources_that_disagree_count_by_their_weights(optimizer):
    rng = np.random.default_rng(0)
    inputs, is_trusted = rng.normal(size=(400, 1)), np.arange(400) % 2 == 0
    weights = np.where(is_trusted, 9.0, 1.0)
    regressor = EvoMLPRegressor(optimizer, evaluations=60)
    regressor.fit(inputs, inputs[:, 0] + 10 * is_trusted, sample_weight=weights)
    assert np.mean(regressor.predict(inputs) - inputs[:, 0]) == pytest.approx(9, abs=0.4)
    classifier = EvoMLPClassifier(optimizer, evaluations=60)
    classifier.fit(inputs, is_trusted, sample_weight=weights)
    assert classifier.predict_proba(inputs)[:, 1].mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("estimator", [EvoMLPRegressor, EvoMLPClassifier])
def test_in_the_portfolio_too_a_whole_weight_is_so_many_copies(estimator):
    check_sample_weight_equivalence_on_dense_data("portfolio", estimator(evaluations=10))


def test_replicates_of_coarse_inputs_stay_separate_rows():
    inputs = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    table = Table.from_arrays(inputs, Column.of_labels("y", inputs.sum(axis=1) % 2))
    assert len(with_copies_as_weights(table)) == 40


@pytest.mark.parametrize("has_classes", [False, True])
def test_the_estimate_is_scikit_learns_weighted_score(has_classes):
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(120, 2)), rng.integers(1, 6, 120).astype(float)
    values = inputs[:, 0] + rng.normal(size=120) * (6 - weights) / 3
    target = Column.of_labels("y", values > 0) if has_classes else Column("y", values)
    table = Table.from_arrays(inputs, target, weights=weights, in_time_order=has_classes)
    training = train(table, Choices(optimizer="lbfgs", evaluations=30), jobs=1)
    if has_classes:
        expected = accuracy_score(training.actual, training.predicted, sample_weight=weights[72:])
    else:
        tested = [np.flatnonzero(values == actual)[0] for actual in training.actual]
        expected = r2_score(training.actual, training.predicted, sample_weight=weights[tested])
    assert training.estimates["model"].score == pytest.approx(expected)


def survey(weights):
    x = np.random.default_rng(0).normal(size=len(weights)).round(3)
    return [
        {"x": a, "people": w, "y": 2 * a + i % 3}
        for i, (a, w) in enumerate(zip(x, weights, strict=True))
    ]


def test_the_weight_is_no_input_and_a_row_of_weight_zero_is_as_if_absent(cli):
    rows = survey([1, 2, 0, 4] * 10)
    summaries = []
    for kept in (rows, [row for row in rows if row["people"]]):
        arguments = [write_csv("s.csv", kept), "--target", "y", "--weight", "people", "--json"]
        summaries.append(json.loads(cli("train", *arguments, "--independent", *QUICK).out))
    assert summaries[0]["estimates"] == summaries[1]["estimates"]
    assert "left out: people (the weight)" in summaries[0]["read"]
    assert [code.name for code in load_model("s.model").encoding.columns] == ["x"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [(-1, "line 5.*'-1'"), ("", "line 5.*empty"), ("many", "'many' is not a number")],
)
def test_an_unusable_weight_is_named(cell, message):
    path = write_csv("s.csv", survey([1, 2, 3, cell] + [1] * 20))
    with pytest.raises(InputError, match=message):
        TableFile(path=path, target="y").read("people")


def test_a_study_does_not_silently_ignore_weights():
    table = Table.from_arrays(np.eye(12), Column("y", np.arange(12.0)), weights=np.arange(12.0))
    with pytest.raises(InputError, match="has weights"):
        evomlp.toolkit.resolve(evomlp.Problem, {"name": "training", "dataset": table}).load()


@pytest.mark.parametrize(("heavy", "is_said"), [(1e4, True), (3, False)])
def test_a_few_rows_with_most_of_the_weight_are_said(heavy, is_said):
    inputs = np.random.default_rng(0).normal(size=(60, 1))
    weights = np.array([heavy] * 3 + [1.0] * 56 + [1e-60])
    table = Table.from_arrays(inputs, Column("y", inputs[:, 0]), weights=weights)
    remarks = remarks_on(train(table, Choices(evaluations=5), jobs=1))
    assert any("the 60 rows count as about 3." in remark for remark in remarks) == is_said
