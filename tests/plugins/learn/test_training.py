import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score

from evomlp import Column, Table
from evomlp_learn.candidates import LINEAR_MODELS
from evomlp_learn.recipes import Choices
from evomlp_learn.training import train
from support import built

QUICK = Choices(optimizer="lbfgs", evaluations=90)


def ring(rows, seed=0):
    inputs = np.random.default_rng(seed).normal(size=(rows, 3))
    return Table.from_arrays(inputs, Column.of_labels("y", (inputs[:, :2] ** 2).sum(axis=1) > 3))


def predict(model, table):
    return model.predictions(model.outputs(table.columns))


def model_score(training):
    return training.estimates["model"].score


@pytest.fixture(scope="module")
def ring_training():
    return train(ring(200), Choices(metric="f1"), jobs=1)


def test_auto_learns_what_a_linear_model_cannot(ring_training):
    assert model_score(ring_training) > 0.85
    assert ring_training.estimates["linear model"].score < 0.55


def test_the_estimate_is_the_score_of_one_prediction_for_every_row(ring_training):
    f1 = f1_score(ring_training.actual, ring_training.predicted)
    assert model_score(ring_training) == pytest.approx(f1)
    assert ring_training.tested.confusion.sum() == 200


def test_the_estimate_holds_on_new_rows(ring_training):
    new = ring(3000, seed=1)
    f1 = f1_score(new.target.values, predict(ring_training.model, new))
    promise = ring_training.estimates["model"]
    assert f1 == pytest.approx(promise.score, abs=3 * promise.standard_error)


def test_a_useless_column_is_the_least_important(ring_training):
    assert list(ring_training.importance)[-1] == "x3"


def test_the_estimate_is_not_fooled_by_subjects():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 4)
    inputs = rng.normal(size=(40, 12))[subjects] + rng.normal(0, 0.01, (160, 12))
    target = Column.of_labels("y", subjects % 2)
    leaky = train(Table.from_arrays(inputs, target), QUICK, jobs=1)
    grouped = train(Table.from_arrays(inputs, target, groups=subjects), QUICK, jobs=1)
    assert model_score(leaky) > 0.9
    assert model_score(grouped) < 0.7


def test_the_estimate_is_not_fooled_by_neighbours_in_time():
    walks = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=0)
    inputs = walks[:, 1:]
    target = Column("y", walks[:, 0])
    shuffled = train(Table.from_arrays(inputs, target), QUICK, jobs=1)
    forward = train(Table.from_arrays(inputs, target, in_time_order=True), QUICK, jobs=1)
    assert model_score(shuffled) > 0.7
    assert model_score(forward) < 0.3
    np.testing.assert_array_equal(forward.actual, walks[180:, 0])


@pytest.fixture(scope="module")
def hinge():
    """The actual and predicted values of max(x, 0), by a linear model that also saw x = 1e30."""
    inputs = np.random.default_rng(0).normal(size=(200, 1))
    actual = np.maximum(inputs[:, 0], 0)
    table = Table.from_arrays(np.vstack([inputs, [[1e30]]]), Column("y", np.append(actual, 1)))
    model = built(table, candidates=LINEAR_MODELS)
    return actual, predict(model, table)[:200]


def test_a_wild_cell_does_not_flatten_its_column(hinge):
    assert r2_score(*hinge) > 0.6


def test_what_was_never_negative_is_never_predicted_so(hinge):
    _, predicted = hinge
    assert predicted.min() == 0


def test_pooling_folds_does_not_drag_chance_below_chance():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(10), 30)
    target = Column.of_labels("y", rng.random(300) < np.linspace(0.1, 0.9, 10)[subjects])
    table = Table.from_arrays(rng.normal(size=(300, 2)), target, groups=subjects)
    training = train(table, Choices(metric="auc", optimizer="lbfgs", evaluations=90), jobs=1)
    assert training.estimates["constant"].score == 0.5
    assert model_score(training) == pytest.approx(0.5, abs=0.12)


@pytest.fixture(scope="module")
def rare_class():
    target = Column.of_labels("y", ["rare"] * 2 + ["a", "b"] * 14)
    table = Table.from_arrays(np.arange(30.0)[:, None] % 11, target)
    return table, train(table, QUICK, jobs=1)


def test_a_class_of_two_rows_is_kept(rare_class):
    _, training = rare_class
    assert training.model.classes == ("a", "b", "rare")


def test_workers_do_not_change_the_result(rare_class):
    table, serial = rare_class
    parallel = train(table, QUICK, jobs=2)
    assert parallel.estimates == serial.estimates
    np.testing.assert_array_equal(
        parallel.model.outputs(table.columns), serial.model.outputs(table.columns)
    )


@pytest.fixture(scope="module")
def large_training():
    inputs = np.random.default_rng(0).normal(size=(1500, 2))
    table = Table.from_arrays(inputs, Column("y", 50_000 + 900 * inputs.prod(axis=1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evomlp_learn.splits.LARGE_TABLE", 500)
        return train(table, Choices(metric="rmse", evaluations=300), jobs=1)


def test_a_large_table_gets_one_holdout(large_training):
    assert large_training.method == "a holdout of 300 rows"


def test_errors_are_in_the_targets_units(large_training):
    assert model_score(large_training) < 250
    assert large_training.estimates["constant"].score > 700


def test_two_columns_that_matter_are_found_among_thirty_that_do_not():
    def table(rows, seed):
        inputs = np.random.default_rng(seed).uniform(-1, 1, (rows, 32))
        target = Column("y", np.sin(3 * inputs[:, 0]) * np.abs(inputs[:, 1]))
        return Table.from_arrays(inputs, target)

    known = table(300, seed=0)
    new = table(1000, seed=1)
    model = built(known, evaluations=150)
    assert r2_score(new.target.values, predict(model, new)) > 0.9


def test_a_named_optimizer_is_the_only_one_used():
    model = built(ring(60), optimizer="dgco", evaluations=300)
    assert model.about["tried"] == 2  # One on cross-entropy, and one on accuracy.
    assert all(winner["recipe"].startswith("dgco on") for winner in model.about["won"])
