"""A study repeats, computes only what is new, and destroys nothing."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import evomlp
from evomlp import InputError
from evomlp.study.estimate import estimate
from evomlp.study.plan import make_plan
from evomlp.study.spec import load_spec
from support import HILL, computed, pumps, run_here, small_spec, timeless, write, write_csv

SPEC = small_spec(datasets=["iris", "cosine"], optimizers=["dgco", "bp"])


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return timeless(run_here(SPEC, tmp_path_factory.mktemp("expected")))


def test_results_do_not_depend_on_workers(expected):
    assert timeless(evomlp.run_study(SPEC, "study", jobs=2)) == expected


def test_results_do_not_depend_on_order_or_company(expected):
    changes = {"datasets": ["cosine", "iris"], "optimizers": ["ga", "bp", "dgco"]}
    results = timeless(run_here(SPEC | changes))
    assert {run: results[run] for run in expected} == expected


def test_every_run_and_every_seed_gives_another_result(expected):
    reseeded = timeless(run_here(SPEC | {"seed": 1}))
    assert len({*expected.values(), *reseeded.values()}) == 16


def test_a_study_leaves_the_global_generator_as_it_was():
    # One draw leaves any state that an earlier study may have set.
    np.random.random()  # noqa: NPY002
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    run_here(SPEC)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_only_what_is_new_is_computed():
    assert computed(small_spec()) == 8
    assert computed(small_spec()) == 0
    relabelled = {"name": "gwo", "label": "wolf", "population": 50}
    assert computed(small_spec(optimizers=["pso", relabelled])) == 0
    assert computed(small_spec(runs=3, optimizers=["gwo", "pso", "ga"])) == 10
    assert not Path("study/earlier").exists()


def test_a_moved_study_keeps_its_runs():
    run_here(small_spec())
    shutil.move("study", "moved")
    assert computed("moved/spec.json", "moved") == 0


@pytest.fixture
def finished_spec():
    """Runs a study of the user's table and optimizer, and yields its spec."""
    write_csv("p.csv", pumps(40))
    write("my.py", HILL.replace("import evomlp", "import evomlp\nimport helper_of_hill"))
    write("helper_of_hill.py", "")
    spec = small_spec(
        datasets=["xor", {"path": "p.csv", "target": "failed"}],
        optimizers=["gwo", "my.py:HillClimber"],
    )
    assert computed(spec) == 8
    yield spec
    # The next test has a helper of the same name in another folder.
    sys.modules.pop("helper_of_hill", None)
    evomlp.usercode.reads._ledgers.pop("helper_of_hill", None)


def test_the_stored_spec_holds_no_full_path(finished_spec):
    assert str(Path.cwd()) not in Path("study/spec.json").read_text()


def test_changed_settings_are_computed_anew_and_the_earlier_study_can_be_restored(finished_spec):
    table = Path("study/runs.csv").read_text()
    assert computed(finished_spec | {"box": [-5, 5]}) == 8
    assert Path("study/earlier/1/runs.csv").read_text() == table
    assert computed("study/earlier/1/spec.json") == 0
    assert Path("study/runs.csv").read_text() == table


def test_changed_data_are_computed_anew(finished_spec):
    rows = pumps(40)
    rows[0]["heat"] = 1
    write_csv("p.csv", rows)
    assert computed(finished_spec) == 4


def test_changed_code_is_computed_anew(finished_spec):
    write("my.py", Path("my.py").read_text().replace("(1 - search", "(2 - search"))
    assert computed(finished_spec) == 4


def test_other_measures_reuse_the_stored_weights(monkeypatch):
    spec = small_spec(datasets=["iris"], metrics=["accuracy", "mcc"])
    fresh = run_here(spec, "fresh")
    seconds = run_here(small_spec(datasets=["iris"])).values("iris", "gwo", "seconds")
    monkeypatch.setattr("evomlp.study.single_run.search", lambda *_: 1 / 0)
    results = run_here(spec)
    assert timeless(results) == timeless(fresh)
    assert results.values("iris", "gwo", "seconds").tolist() == seconds.tolist()


def test_a_misspelled_score_gets_a_suggestion():
    results = run_here(small_spec(datasets=["iris"], metrics=["accuracy", "mcc"], runs=1))
    with pytest.raises(InputError, match="Did you mean 'test_mcc'"):
        results.values("iris", "gwo", "test_mc")


def test_a_study_records_the_versions_that_ran_it():
    assert run_here(small_spec(runs=1)).environments[0]["numpy"] == np.__version__


def test_an_optimizer_that_draws_from_the_global_generator_still_repeats():
    write("my.py", "import numpy\n" + HILL.replace("search.rng", "numpy.random"))
    spec = small_spec(datasets=["xor"], optimizers=["my.py:HillClimber"])
    assert timeless(run_here(spec)) == timeless(evomlp.run_study(spec, "workers", jobs=2))


def test_a_notebook_class_and_table_run_on_workers_and_are_never_reused():
    scope = {"__name__": "__main__"}
    exec(HILL, scope)
    table = evomlp.Table.from_arrays(
        np.arange(20.0)[:, None], evomlp.Column.of_numbers("y", np.arange(20))
    )
    spec = small_spec(
        datasets=[table],
        optimizers=[scope["HillClimber"](step=0.3), "gwo"],
        budget={"evaluations": 3000},
    )
    frame = evomlp.run_study(spec, "study", jobs=1).to_dataframe()
    assert frame.optimizer.tolist() == ["HillClimber"] * 2 + ["gwo"] * 2
    assert (frame.test_r2 > 0.5).all()
    assert computed(spec) == 2


def test_foreign_files_are_not_overwritten():
    precious = write("theirs/runs.csv", "precious")
    with pytest.raises(InputError, match="would be overwritten"):
        run_here(small_spec(), "theirs")
    assert precious.read_text() == "precious"


def test_an_edited_spec_is_not_overwritten():
    run_here(small_spec())
    edited = json.dumps(small_spec(runs=3))
    write("study/spec.json", edited)
    assert computed("study/spec.json") == 4
    assert Path("study/spec.json").read_text() == edited
    run_here(small_spec(runs=3))
    assert Path("study/earlier/1/spec.json").read_text() == edited


def test_a_running_study_can_be_read():
    pending = []
    run_here(small_spec(), progress=lambda *_: pending.append(evomlp.load_results("study").pending))
    assert len(pending) > 2
    assert pending[0] == 8
    assert pending[-1] == 0
    assert (np.diff(pending) < 0).all()


def test_a_second_process_is_refused():
    run_here(small_spec())
    with FileLock("study/.lock"), pytest.raises(InputError, match="another process is running"):
        run_here(small_spec())


def test_an_estimate_counts_what_is_left_and_writes_nothing():
    run_here(small_spec())
    store = Path("study/study.sqlite").read_bytes()
    plan = make_plan(load_spec(small_spec(runs=3, optimizers=["gwo", "ga"])))
    estimated = estimate(plan, Path("study"), jobs=1)
    assert estimated.runs == 12
    assert estimated.runs_left == 8
    assert estimated.seconds > 0
    assert Path("study/study.sqlite").read_bytes() == store
    assert evomlp.load_results("study").record.runs == 2
