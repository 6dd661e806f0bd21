import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from sklearn import metrics
from sklearn.feature_selection import r_regression

import evomlp
from evomlp import Fitness, InputError, Optimizer, Samples
from evomlp.references import resolve
from evomlp_mlp import MLP
from evomlp_training.encoding import TargetCode
from evomlp_training.objective import Objective
from support import pumps, random_samples, run_here, small_spec, write_csv

FOUR_TARGETS = TargetCode(name="y", classes=("ok", "failed")).encode(np.array([0, 0, 1, 1]))
FOUR_OUTPUTS = np.array([[[0.01], [0.9], [0.2], [0.9]]])


def random_outputs(targets, seed, levels):
    """Outputs in tenths, so that many tie; with two levels, all are below the threshold."""
    return np.random.default_rng(seed + 1).integers(1, levels + 1, targets.values.shape) / 10


def scores(names, outputs, targets):
    return {name: resolve(Fitness, name).score(outputs[None], targets)[0] for name in names}


@given(st.integers(0, 999), st.sampled_from([2, 9]))
def test_regression_measures_match_scikit_learn(seed, levels):
    targets = random_samples("regression", 60, seed=seed).targets
    outputs = random_outputs(targets, seed, levels)
    expected = {
        "mse": metrics.mean_squared_error(targets.values, outputs),
        "rmse": metrics.root_mean_squared_error(targets.values, outputs),
        "mae": metrics.mean_absolute_error(targets.values, outputs),
        "r2": metrics.r2_score(targets.values, outputs),
        "mape": metrics.mean_absolute_percentage_error(targets.values, outputs),
        "pearson": r_regression(outputs, targets.values[:, 0])[0],
        "a20": np.mean([0.8 <= o / t <= 1.2 for o, t in zip(outputs, targets.values, strict=True)]),
        "sae": np.abs(targets.values - outputs).sum(),
    }
    assert scores(expected, outputs, targets) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["binary", "multiclass"]), st.integers(0, 999), st.sampled_from([2, 9]))
def test_classification_measures_match_scikit_learn(task, seed, levels):
    targets = random_samples(task, 60, seed=seed).targets
    outputs = random_outputs(targets, seed, levels)
    if task == "multiclass":
        outputs /= outputs.sum(axis=1, keepdims=True)
        predicted = outputs.argmax(axis=1)
        average = "macro"
    else:
        predicted = outputs[:, 0] >= 0.5
        average = "binary"
    cleared = [metrics.recall_score(targets.labels != c, predicted != c) for c in range(4)]
    expected = {
        "sensitivity": metrics.recall_score(targets.labels, predicted, average=average),
        "specificity": cleared[1] if task == "binary" else np.mean(cleared),
        "precision": metrics.precision_score(targets.labels, predicted, average=average),
        "g-mean": gmean(metrics.recall_score(targets.labels, predicted, average=None)),
        "accuracy": metrics.accuracy_score(targets.labels, predicted),
        "balanced-accuracy": metrics.balanced_accuracy_score(targets.labels, predicted),
        "mcc": metrics.matthews_corrcoef(targets.labels, predicted),
        "f1": metrics.f1_score(targets.labels, predicted, average=average),
        "auc": metrics.roc_auc_score(targets.labels, outputs.squeeze(), multi_class="ovr"),
        "cross-entropy": metrics.log_loss(targets.labels, outputs.squeeze()),
        "mse": metrics.mean_squared_error(targets.values, outputs) * outputs.shape[1],
    }
    assert scores(expected, outputs, targets) == pytest.approx(expected)


def test_a_mistake_costs_one_unless_its_cost_is_given():
    cost = resolve(Fitness, {"name": "cost", "costs": {"Failed": {"ok": 10}}})
    assert cost.score(FOUR_OUTPUTS, FOUR_TARGETS).tolist() == [(1 + 10) / 4]


def test_a_misspelt_class_in_the_costs_is_refused():
    cost = resolve(Fitness, {"name": "cost", "costs": {"faild": {"ok": 1}}})
    with pytest.raises(InputError, match="Did you mean 'failed'"):
        cost.score(FOUR_OUTPUTS, FOUR_TARGETS)


def test_strict_accuracy_counts_only_outputs_within_the_tolerance():
    assert resolve(Fitness, "strict-accuracy").score(FOUR_OUTPUTS, FOUR_TARGETS).tolist() == [0.25]


@pytest.mark.parametrize(
    "name", ["accuracy", "f1", "mcc", "balanced-accuracy", "auc", "cross-entropy", "rmse", "mae"]
)
def test_any_measure_can_be_the_fitness(name):
    inputs = random_samples("binary", 80).inputs
    targets = TargetCode(name="y", classes=("a", "b")).encode(inputs[:, 0] > 0.4)
    fitness = resolve(Fitness, name)
    objective = Objective(MLP(), fitness, Samples(inputs, targets).astype(np.float32))
    result = evomlp.solve(
        objective.instance((-10, 10), (-1, 1), [0]), resolve(Optimizer, "mvo"), 3000
    )
    assert result.loss < 0.2
    expected_score = 1 - result.loss if fitness.higher_is_better else result.loss
    outputs = objective.evaluator.outputs(result.best[None])
    assert fitness.score(outputs, targets)[0] == pytest.approx(expected_score)


def test_a_class_that_a_fold_lacks_counts_as_in_scikit_learn():
    actual, predicted = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    targets = TargetCode(name="y", classes=("a", "b", "c", "d")).encode(actual)
    options = {"average": "macro", "zero_division": 0}
    assert scores(["sensitivity", "precision"], np.eye(4)[predicted], targets) == pytest.approx(
        {
            "sensitivity": metrics.recall_score(actual, predicted, **options),
            "precision": metrics.precision_score(actual, predicted, **options),
        }
    )


def test_constant_predictions_have_no_correlation():
    targets = random_samples("regression", 60).targets
    assert scores(["pearson"], np.full((60, 1), 0.1), targets) == {"pearson": 0}


@pytest.mark.parametrize("row", [0, 17, 39])
def test_mape_is_refused_before_a_study_if_any_target_is_zero(row):
    values = np.linspace(1.1, 7.3, 40)
    values[row] = 0
    table = evomlp.Table.from_arrays(np.arange(40)[:, None], evomlp.Column.of_numbers("y", values))
    with pytest.raises(InputError, match="mape divides by the target"):
        run_here(small_spec(datasets=[table], metrics=["mape"]))


def test_mape_as_the_fitness_is_of_the_unscaled_target():
    results = run_here(small_spec(datasets=["diabetes"], fitness="mape", optimizers=["adam"]))
    loss, mape = (results.values("diabetes", "adam", name) for name in ("train_loss", "train_mape"))
    assert loss == pytest.approx(mape)
    assert (mape < results.values("diabetes", "adam", "baseline_train_mape")).all()


def test_a_measure_that_a_constant_maximises_is_no_aim(cli):
    arguments = ["train", write_csv("p.csv", pumps()), "--target", "failed", "--out", "p.model"]
    assert "calls every row positive" in cli(*arguments, "--metric", "sensitivity", status=2).err
    results = run_here(small_spec(datasets=["xor"], fitness="sensitivity"))
    assert "can mislead" in results.problem("xor").caveats[-1]
