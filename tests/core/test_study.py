import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import evomlp
from evomlp import Fitness, InputError
from evomlp.objective import Objective
from evomlp.references import resolve
from evomlp.spec import load_spec
from evomlp.study.plan import make_plan
from evomlp.study.run import prepare
from evomlp.study.running import estimate
from evomlp_mlp import MLP
from support import HILL, computed, pumps, random_samples, read_csv, run_here, small_spec, timeless, write, write_csv


def test_results_do_not_depend_on_workers_order_or_company():
    spec = small_spec(datasets=["iris", "cosine"], optimizers=["dgco", "bp"])
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    alone = timeless(run_here(spec))
    assert timeless(evomlp.run_study(spec, "two", jobs=2)) == alone
    other = timeless(run_here(spec | {"datasets": ["cosine", "iris"], "optimizers": ["ga", "bp", "dgco"]}, "other"))
    assert {key: other[key] for key in alone} == alone
    assert len(set(alone.values())) == 8
    assert not set(timeless(run_here(spec | {"seed": 1}, "seeded")).values()) & set(alone.values())
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_stored_weights_give_the_stored_scores_in_a_plain_loop():
    spec = small_spec(datasets=["wdbc"], optimizers=["gwo"], model={"hidden": [2]}, runs=1)
    results, (cell,) = run_here(spec), make_plan(load_spec(spec)).cells
    parts, (w,), (row,) = (
        prepare(cell.problem, cell.table, 0),
        results.arrays("wdbc", "gwo", "weights"),
        read_csv("study/runs.csv"),
    )

    def outputs(samples):
        hidden = [
            [1 / (1 + np.exp(-(w[30 * j : 30 * j + 30] @ x + w[60 + j]))) for j in range(2)] for x in samples.inputs
        ]
        return np.array([1 / (1 + np.exp(-(w[62:64] @ each + w[64]))) for each in hidden])

    assert float(row["train_loss"]) == pytest.approx(
        np.mean((outputs(parts.train) - parts.train.targets.labels) ** 2), rel=1e-12
    )
    assert float(row["test_accuracy"]) == np.mean((outputs(parts.test) >= 0.5) == parts.test.targets.labels)
    assert (row["status"], row["evaluations"], len(parts.test)) == ("ok", "300", 171)
    assert results.values("wdbc", "gwo", "baseline_test_accuracy")[0] == 1 - parts.test.targets.labels.mean()
    assert results.environments[0]["numpy"] == np.__version__


def test_regression_scores_are_in_the_users_units_and_accuracy_rises_as_a_fitness():
    write_csv("p.csv", pumps())
    datasets = [{"path": "p.csv", "target": "life", "label": "life"}, {"name": "iris", "fitness": "accuracy"}]
    results = run_here(small_spec(datasets=datasets, optimizers=["mvo"], runs=1, budget={"evaluations": 10_000}))
    assert 200 < results.values("life", "mvo", "test_rmse")[0] < 1500
    accuracy = results.values("iris", "mvo", "train_accuracy")[0]
    assert accuracy > 0.9 and results.values("iris", "mvo", "train_loss")[0] == pytest.approx(1 - accuracy)


@pytest.mark.parametrize("labels", [[0, 1, 0, 1, 0, 0, 0, 1], [0, 1, 0, 1, 1, 1, 1, 0], [0, 1, 2, 0, 1, 2, 2, 2, 2, 0]])
def test_with_balanced_training_rows_the_baseline_is_the_commoner_class(labels):
    table = evomlp.Table.from_arrays(np.arange(len(labels))[:, None], evomlp.Column.of_labels("y", labels))
    results = run_here(small_spec(datasets=[table], split={"kind": "order", "test": 4}))
    assert results.values("y", "gwo", "baseline_test_accuracy").tolist() == [0.75, 0.75]


def test_a_validation_share_picks_the_network():
    spec = small_spec(
        datasets=["diabetes"], optimizers=["lbfgs"], model={"hidden": [30]}, budget={"evaluations": 1500}, runs=1
    )
    overfitted, picked = run_here(spec, "a"), run_here(spec | {"split": {"validation": 0.25}}, "b")
    assert picked.values("diabetes", "lbfgs", "test_r2")[0] > overfitted.values("diabetes", "lbfgs", "test_r2")[0] + 0.1


def test_only_what_is_new_is_computed():
    assert computed(small_spec()) == 8
    assert computed(small_spec()) == 0
    assert computed(small_spec(optimizers=["pso", {"name": "gwo", "label": "wolf", "population": 50}])) == 0
    assert computed(small_spec(runs=3, optimizers=["gwo", "pso", "ga"])) == 10
    assert not Path("study/earlier").exists()
    shutil.copytree("study", "moved")
    assert computed("moved/spec.json", "moved") == 0


def test_changed_settings_data_or_code_are_never_served_stale_and_destroy_nothing():
    rows = pumps(40)
    write_csv("p.csv", rows)
    write("my.py", HILL.replace("import evomlp", "import evomlp\nimport helper_of_hill"))
    write("helper_of_hill.py", "")
    spec = small_spec(datasets=["xor", {"path": "p.csv", "target": "failed"}], optimizers=["gwo", "my.py:HillClimber"])
    assert computed(spec) == 8
    first = Path("study/runs.csv").read_text()
    assert str(Path.cwd()) not in Path("study/spec.json").read_text()
    assert computed(spec | {"box": [-5, 5]}) == 8
    assert Path("study/earlier/1/runs.csv").read_text() == first
    assert computed("study/earlier/1/spec.json") == 0
    assert Path("study/runs.csv").read_text() == first
    write_csv("p.csv", [rows[0] | {"heat": 1}, *rows[1:]])
    assert computed(spec) == 4
    write("my.py", Path("my.py").read_text().replace("(1 - search", "(2 - search"))
    assert computed(spec) == 4


def test_other_measures_reuse_the_stored_weights(monkeypatch):
    spec = small_spec(datasets=["iris"], metrics=["accuracy", "mcc"])
    expected = timeless(run_here(spec, "fresh"))
    seconds = run_here(small_spec(datasets=["iris"])).values("iris", "gwo", "seconds")
    monkeypatch.setattr("evomlp.study.worker.search_once", lambda *_: 1 / 0)
    results = run_here(spec)
    assert timeless(results) == expected and results.values("iris", "gwo", "seconds").tolist() == seconds.tolist()
    with pytest.raises(InputError, match="Did you mean 'test_mcc'"):
        results.values("iris", "gwo", "test_mc")


def test_an_optimizer_that_draws_from_the_global_generator_still_repeats():
    write("my.py", HILL.replace("import evomlp", "import evomlp, numpy").replace("search.rng", "numpy.random"))
    spec = small_spec(datasets=["xor"], optimizers=["my.py:HillClimber"])
    assert timeless(run_here(spec)) == timeless(evomlp.run_study(spec, "workers", jobs=2))


def test_a_notebook_class_and_table_run_on_workers_and_are_never_reused():
    scope = {"__name__": "__main__"}
    exec(HILL, scope)
    table = evomlp.Table.from_arrays(np.arange(20.0)[:, None], evomlp.Column.of_numbers("y", np.arange(20)))
    spec = small_spec(
        datasets=[table], optimizers=[scope["HillClimber"](step=0.3), "gwo"], budget={"evaluations": 3000}
    )
    frame = evomlp.run_study(spec, "study", jobs=1).to_dataframe()
    assert frame.optimizer.tolist() == ["HillClimber"] * 2 + ["gwo"] * 2 and (frame.test_r2 > 0.5).all()
    assert computed(spec) == 2


def test_foreign_files_and_edited_specs_are_not_overwritten():
    write("theirs/runs.csv", "precious")
    with pytest.raises(InputError, match="would be overwritten"):
        run_here(small_spec(), "theirs")
    run_here(small_spec())
    write("study/spec.json", edited := json.dumps(small_spec(runs=3)))
    assert computed("study/spec.json") == 4 and Path("study/spec.json").read_text() == edited
    run_here(small_spec(runs=3))
    assert Path("study/earlier/1/spec.json").read_text() == edited


def test_a_second_process_is_refused_and_a_reader_is_not():
    partial = []
    run_here(small_spec(), progress=lambda *_: partial.append(evomlp.load_results("study").pending))
    assert partial == sorted(set(partial), reverse=True) and (partial[0], partial[-1]) == (8, 0) and partial[2:]
    with FileLock("study/.lock"), pytest.raises(InputError, match="another process is running"):
        run_here(small_spec())


def test_an_estimate_counts_what_is_left_and_writes_nothing():
    run_here(small_spec())
    found = estimate(make_plan(load_spec(small_spec(runs=3, optimizers=["gwo", "ga"]))), "study", jobs=1)
    assert (found.runs, found.runs_left) == (12, 8) and found.seconds > 0
    assert evomlp.load_results("study").record.runs == 2


@pytest.mark.parametrize("evaluator", ["auto", "numpy"])
def test_threads_do_not_change_results(evaluator):
    samples, model = random_samples("binary", 70_000).astype(np.float32), MLP(hidden=[20], evaluator=evaluator)
    one, three = (Objective(model, resolve(Fitness, "mse"), samples, threads) for threads in (1, 3))
    points = np.random.default_rng(0).normal(size=(11, 101)).astype(np.float32)
    np.testing.assert_array_equal(one(points), three(points))
    np.testing.assert_array_equal(one.gradient(points[0])[1], three.gradient(points[0])[1])
    np.testing.assert_allclose(
        one.gradient(points[0])[1], one.evaluator.reduce_gradient(points[0], "squared_error")[1] / 70_000, atol=1e-7
    )
