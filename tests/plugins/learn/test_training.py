import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score

from evomlp import Column, Fitness, InputError, Table
from evomlp.encoding import TargetCode
from evomlp.references import resolve
from evomlp_learn import estimate, selection
from evomlp_learn.measures import cost_matrix, resolve_measure, tune_decision
from evomlp_learn.recipes import Choices, linear_recipes
from evomlp_learn.selection import build_model
from evomlp_learn.training import prepare, train
from support import write

QUICK = {"optimizer": "lbfgs", "evaluations": 90}


def ring(rows, seed=0):
    inputs = np.random.default_rng(seed).normal(size=(rows, 3))
    return Table.from_arrays(inputs, Column.of_labels("y", (inputs[:, :2] ** 2).sum(axis=1) > 3))


def test_auto_learns_what_a_linear_model_cannot_and_its_estimate_holds_on_new_rows():
    found, new = train(ring(200), Choices(metric="f1"), jobs=1), ring(3000, seed=1)
    own = found.estimates["model"]
    assert own.score > 0.85 and found.estimates["linear model"].score < 0.55
    assert own.score == pytest.approx(f1_score(found.actual, found.predicted)) and found.confusion.sum() == 200
    assert f1_score(new.target.values, found.model.predictions(found.model.outputs(new.columns))) == pytest.approx(
        own.score, abs=3 * own.spread
    )
    assert list(found.importance)[-1] == "x3"


def test_the_estimate_is_not_fooled_by_noise_or_by_subjects():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 4)
    inputs = rng.normal(size=(40, 12))[subjects] + rng.normal(0, 0.01, (160, 12))
    target = Column.of_labels("y", subjects % 2)
    leaky, grouped = (
        train(Table.from_arrays(inputs, target, groups=groups), Choices(**QUICK), jobs=1) for groups in (None, subjects)
    )
    assert leaky.estimates["model"].score > 0.9 and grouped.estimates["model"].score < 0.7


def test_the_estimate_is_not_fooled_by_neighbours_in_time():
    walks = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=0)
    shuffled, forward = (
        train(Table.from_arrays(walks[:, 1:], Column("y", walks[:, 0]), in_time_order=flag), Choices(**QUICK), jobs=1)
        for flag in (False, True)
    )
    assert shuffled.estimates["model"].score > 0.7 and forward.estimates["model"].score < 0.3
    np.testing.assert_array_equal(forward.actual, walks[180:, 0])


def test_a_wild_cell_does_not_flatten_its_column_and_what_was_never_negative_stays_so():
    inputs = np.random.default_rng(0).normal(size=(200, 1))
    table = Table.from_arrays(np.vstack([inputs, [[1e30]]]), Column("y", np.append(np.maximum(inputs, 0), 1)))
    measure, _, targets = prepare(table, Choices())
    model = build_model(table, linear_recipes(targets), measure, [0])
    predicted = model.predictions(model.outputs(table.columns))[:200]
    assert predicted.min() == 0 and r2_score(table.target.values[:200], predicted) > 0.6


def test_pooling_folds_does_not_drag_chance_below_chance():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(10), 30)
    target = Column.of_labels("y", rng.random(300) < np.linspace(0.1, 0.9, 10)[subjects])
    found = train(
        Table.from_arrays(rng.normal(size=(300, 2)), target, groups=subjects), Choices(metric="auc", **QUICK), 1
    )
    assert found.estimates["constant"].score == 0.5 and found.estimates["model"].score == pytest.approx(0.5, abs=0.12)


def test_workers_do_not_change_the_result_and_a_class_of_two_rows_is_kept():
    table = Table.from_arrays(np.arange(30.0)[:, None] % 11, Column.of_labels("y", ["rare"] * 2 + ["a", "b"] * 14))
    one, two = (train(table, Choices(**QUICK), jobs) for jobs in (1, 2))
    assert one.estimates == two.estimates and one.model.classes == ("a", "b", "rare")
    np.testing.assert_array_equal(one.model.members[0].weights, two.model.members[0].weights)


def test_a_large_table_gets_one_holdout_and_targets_keep_their_units(monkeypatch):
    for module in (selection, estimate):
        monkeypatch.setattr(module, "LARGE_TABLE", 500)
    inputs = np.random.default_rng(0).normal(size=(1500, 2))
    found = train(
        Table.from_arrays(inputs, Column("y", 50_000 + 900 * inputs.prod(axis=1))),
        Choices(metric="rmse", evaluations=300),
        jobs=1,
    )
    assert (
        found.method == "a holdout of 300 rows"
        and found.estimates["model"].score < 250 < 700 < found.estimates["constant"].score
    )


def test_two_columns_that_matter_are_found_among_thirty_that_do_not():
    def table(rows, seed):
        inputs = np.random.default_rng(seed).uniform(-1, 1, (rows, 32))
        return Table.from_arrays(inputs, Column("y", np.sin(3 * inputs[:, 0]) * np.abs(inputs[:, 1])))

    measure, recipes, _ = prepare(known := table(300, 0), Choices(evaluations=150))
    model, new = build_model(known, recipes, measure, [0]), table(1000, 1)
    assert r2_score(new.target.values, model.predictions(model.outputs(new.columns))) > 0.9
    assert "screened" in model.about["won"][0]["recipe"]


def test_a_named_optimizer_is_the_only_one_used():
    measure, recipes, _ = prepare(table := ring(60), Choices(optimizer="dgco", evaluations=300))
    assert all(str(recipe).startswith("dgco on") for recipe in recipes)
    assert build_model(table, recipes, measure, [0]).about["won"][0]["recipe"].startswith("dgco on")


def test_thresholds_follow_decision_theory():
    rng = np.random.default_rng(0)
    chances = rng.random(20_000)
    targets = TargetCode(name="y", classes=("ok", "bad")).encode(rng.random(20_000) < chances)
    assert tune_decision(
        cost_matrix(["BAD:ok=9"], targets.classes), chances[:, None], targets
    ).threshold == pytest.approx(0.1, abs=0.02)
    # For uniform calibrated chances the best F1 is at (3 - √5) / 2.
    assert tune_decision(resolve(Fitness, "f1"), chances[:, None], targets).threshold == pytest.approx(0.382, abs=0.03)
    three = TargetCode(name="y", classes=("a", "b", "c")).encode(np.arange(3))
    assert (
        tune_decision(cost_matrix(["c:a=9", "c:b=9"], three.classes), np.eye(3), three)(np.array([0.5, 0.3, 0.2])) == 2
    )


def test_a_few_lucky_subjects_do_not_set_the_threshold():
    chances, subjects = np.linspace(0, 1, 3000), np.arange(3000) // 200
    targets, f1 = TargetCode(name="y", classes=("ok", "bad")).encode(subjects >= 12), resolve(Fitness, "f1")
    assert tune_decision(f1, chances[:, None], targets).threshold > 0.7
    assert tune_decision(f1, chances[:, None], targets, subjects).threshold == pytest.approx(0.382, abs=0.03)


def test_the_users_function_sees_their_labels_and_its_direction_is_found():
    write("m.py", "def hits(a, p): return ((a == 'bad') & (p == 'bad')).sum()\ndef miss(a, p): return abs(a - p).max()")
    labels = TargetCode(name="y", classes=("ok", "bad")).encode(np.array([0, 1, 1]))
    values = TargetCode(name="y", scale=10, offset=500).encode(np.array([500.0, 530]))
    assert (
        resolve_measure("m.py:hits", labels).higher_is_better
        and not resolve_measure("m.py:miss", values).higher_is_better
    )
    with pytest.raises(InputError, match=r"miss\(actual, predicted\) failed"):
        resolve_measure("m.py:miss", labels)
