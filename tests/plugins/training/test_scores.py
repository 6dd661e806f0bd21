"""The scores of a trained network, their baselines, and the objective behind them."""

import numpy as np
import pytest

from evomlp import Column, Fitness, Table
from evomlp.references import resolve
from evomlp_mlp import MLP
from evomlp_training.objective import Objective
from support import first_parts, pumps, random_samples, read_csv, run_here, small_spec, write_csv

WDBC = small_spec(datasets=["wdbc"], optimizers=["gwo"], model={"hidden": [2]}, runs=1)
LONG_SEARCH = {"optimizers": ["mvo"], "runs": 1, "budget": {"evaluations": 10_000}}
ROWS_FOR_THREADS = 70_000


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def plain_outputs(weights, samples):
    """Returns the outputs of a 30-2-1 network, computed one row at a time."""
    hidden_weights = weights[:60].reshape(2, 30)
    hidden_biases = weights[60:62]
    output_weights = weights[62:64]
    output_bias = weights[64]
    outputs = []
    for row in samples.inputs:
        hidden = sigmoid(hidden_weights @ row + hidden_biases)
        outputs.append(sigmoid(output_weights @ hidden + output_bias))
    return np.array(outputs)


def test_stored_weights_give_the_stored_scores_in_a_plain_loop():
    (weights,) = run_here(WDBC).arrays("wdbc", "gwo", "weights")
    (row,) = read_csv("study/runs.csv")
    assert row["status"] == "ok"
    assert row["evaluations"] == "300"

    parts = first_parts(WDBC)
    errors = plain_outputs(weights, parts.train) - parts.train.targets.labels
    assert float(row["train_loss"]) == pytest.approx(np.mean(errors**2), rel=1e-12)
    predicted = plain_outputs(weights, parts.test) >= 0.5
    assert len(predicted) == 171
    assert float(row["test_accuracy"]) == np.mean(predicted == parts.test.targets.labels)


def test_regression_scores_are_in_the_users_units():
    write_csv("p.csv", pumps())
    life = {"path": "p.csv", "target": "life", "label": "life"}
    results = run_here(small_spec(datasets=[life], **LONG_SEARCH))
    (rmse,) = results.values("life", "mvo", "test_rmse")
    assert 200 < rmse < 1500


def test_accuracy_rises_as_a_fitness_and_its_loss_is_the_error_rate():
    results = run_here(
        small_spec(datasets=[{"name": "iris", "fitness": "accuracy"}], **LONG_SEARCH)
    )
    (accuracy,) = results.values("iris", "mvo", "train_accuracy")
    (loss,) = results.values("iris", "mvo", "train_loss")
    assert accuracy > 0.9
    assert loss == pytest.approx(1 - accuracy)


def test_the_baseline_predicts_the_majority_class():
    (baseline,) = run_here(WDBC).values("wdbc", "gwo", "baseline_test_accuracy")
    assert baseline == 1 - first_parts(WDBC).test.targets.labels.mean()


@pytest.mark.parametrize(
    "labels", [[0, 1, 0, 1, 0, 0, 0, 1], [0, 1, 0, 1, 1, 1, 1, 0], [0, 1, 2, 0, 1, 2, 2, 2, 2, 0]]
)
def test_with_balanced_training_rows_the_baseline_is_the_commoner_class(labels):
    table = Table.from_arrays(np.arange(len(labels))[:, None], Column.of_labels("y", labels))
    results = run_here(small_spec(datasets=[table], split={"kind": "order", "test": 4}))
    assert results.values("y", "gwo", "baseline_test_accuracy").tolist() == [0.75, 0.75]


def test_a_validation_share_picks_the_network():
    spec = small_spec(
        datasets=["diabetes"],
        optimizers=["lbfgs"],
        model={"hidden": [30]},
        budget={"evaluations": 1500},
        runs=1,
    )
    overfitted = run_here(spec, "overfitted")
    picked = run_here(spec | {"split": {"validation": 0.25}}, "picked")
    (overfitted_r2,) = overfitted.values("diabetes", "lbfgs", "test_r2")
    (picked_r2,) = picked.values("diabetes", "lbfgs", "test_r2")
    assert picked_r2 > overfitted_r2 + 0.1


@pytest.fixture(scope="module")
def long_table():
    return random_samples("binary", ROWS_FOR_THREADS).astype(np.float32)


@pytest.fixture(params=["auto", "numpy"])
def model(request):
    return MLP(hidden=[20], evaluator=request.param)


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(11, 101)).astype(np.float32)


def test_threads_change_neither_losses_nor_gradients(model, long_table, points):
    single = Objective(model, resolve(Fitness, "mse"), long_table, threads=1)
    threaded = Objective(model, resolve(Fitness, "mse"), long_table, threads=3)
    np.testing.assert_array_equal(single(points), threaded(points))
    np.testing.assert_array_equal(single.gradient(points[0])[1], threaded.gradient(points[0])[1])


def test_the_gradient_over_shards_is_that_of_the_whole_table(model, long_table, points):
    objective = Objective(model, resolve(Fitness, "mse"), long_table)
    _, gradient = objective.gradient(points[0])
    _, gradient_of_sum = objective.evaluator.reduce_gradient(points[0], "squared_error")
    np.testing.assert_allclose(gradient, gradient_of_sum / ROWS_FOR_THREADS, atol=1e-7)
