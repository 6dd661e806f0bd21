"""`positive` names the class that F1 and AUC are about, for any data set."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import evomlp
from evomlp import InputError
from evomlp.spec import load_spec
from evomlp.study.plan import make_plan
from evomlp.study.run import prepare
from support import run_here, small_spec


@pytest.mark.parametrize("positive", ["benign", "malignant"])
def test_f1_is_of_the_named_class(positive):
    spec = small_spec(datasets=[f"wdbc[positive={positive}]"], optimizers=["gwo"], runs=1)
    results, (cell,) = run_here(spec), make_plan(load_spec(spec)).cells
    test = prepare(cell.problem, cell.table, 0).test
    outputs = cell.problem.model.bind(test).outputs(np.array(results.arrays("wdbc", "gwo", "weights")))[0, :, 0]
    names = np.array(test.targets.classes)
    actual, predicted = names[test.targets.labels], names[(outputs >= 0.5).astype(int)]
    assert (actual == "malignant").sum() == 64  # 30% of its 212, whichever class is the positive one.
    assert results.values("wdbc", "gwo", "test_f1")[0] == pytest.approx(f1_score(actual, predicted, pos_label=positive))
    assert load_spec("study/spec.json").datasets[0].positive == positive


def test_a_table_in_memory_takes_it_and_a_number_names_a_class():
    table = evomlp.Table.from_arrays(np.arange(20)[:, None], evomlp.Column.of_labels("y", np.arange(20) % 2))
    (dataset,) = make_plan(load_spec(small_spec(datasets=[{"name": table, "positive": 0}]))).record.datasets
    assert dataset.classes == ["1", "0"]


def test_compare_takes_it_for_a_built_in_data_set(cli, no_figures):
    options = "--optimizers", "gwo", "--runs", 1, "--evaluations", 50, "--jobs", 1
    assert "F1 of class benign" in cli("compare", "wdbc", "--positive", "Benign", "--metrics", "f1", *options).out

    assert json.loads(Path("results/compare/spec.json").read_text())["datasets"] == [
        {"name": "wdbc", "positive": "Benign"}
    ]


@pytest.mark.parametrize(
    ("entry", "message"), [("wdbc[positive=benin]", "Did you mean 'benign'"), ("iris[positive=setosa]", "this has 3")]
)
def test_a_class_that_cannot_be_the_positive_one_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        run_here(small_spec(datasets=[entry]))
