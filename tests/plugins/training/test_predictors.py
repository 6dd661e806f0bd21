"""A trained model sees inputs alone, and can be saved whatever it is."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import evomlp
from evomlp import InputError
from evomlp.testing import CheckFailure, check_model
from evomlp_learn import load_model, save_model
from evomlp_mlp import MLP
from support import (
    extracted,
    first_parts,
    pumps,
    read_csv,
    run_here,
    small_spec,
    write,
    write_csv,
)

MACHINES = """
import numpy as np
import evomlp

def hidden(points, inputs):
    weights = points.astype(float).reshape(len(points), inputs.shape[1] + 1, -1)
    return np.tanh(inputs @ weights[:, 1:] + weights[:, :1])

def readout(units, targets):
    across = units.transpose(0, 2, 1)
    return np.linalg.solve(across @ units + 1e-3 * np.eye(units.shape[2]), across @ targets)

class Fitted(evomlp.Evaluator):
    def __init__(self, units, samples):
        self.samples = samples
        self.dimension = (samples.inputs.shape[1] + 1) * units

    def outputs(self, points):
        units = hidden(points, self.samples.inputs)
        return units @ readout(units, self.samples.targets.values)

class Peeking(evomlp.Model):
    units: int = 40

    def bind(self, samples):
        return Fitted(self.units, samples)

class Honest(Peeking):
    def fit_state(self, point, samples):
        return {"readout": readout(hidden(point[None], samples.inputs), samples.targets.values)[0]}

    def predict_outputs(self, predictor, inputs):
        return hidden(predictor.point[None], inputs)[0] @ predictor.state["readout"]
"""


@pytest.fixture(autouse=True)
def machines(in_an_empty_folder):
    write("elm.py", MACHINES)


def coin_tosses():
    rng = np.random.default_rng(0)
    tosses = evomlp.Column.of_labels("coin", rng.random(120) < 0.5)
    return evomlp.Table.from_arrays(rng.normal(size=(120, 6)), tosses)


def test_a_model_that_reads_the_targets_of_its_rows_is_refused_with_the_cure():
    with pytest.raises(InputError, match=r"Peeking depend on the targets.*fit_state"):
        run_here(small_spec(datasets=[coin_tosses()], model="elm.py:Peeking"))


def test_check_catches_a_model_that_reads_targets_when_it_predicts():
    with pytest.raises(
        CheckFailure, match=r"(?s)predicts_from_inputs_alone.*depend on the targets"
    ):
        check_model("elm.py:Peeking")


@pytest.mark.parametrize(
    ("ending", "message"),
    [(" + 1", "other outputs for the training rows"), ("[:, 0]", r"an array \(rows, outputs\)")],
)
def test_a_model_that_predicts_other_than_it_was_trained_is_refused(ending, message):
    write("elm.py", MACHINES.replace('.state["readout"]', f'.state["readout"]{ending}'))
    with pytest.raises(InputError, match=message):
        run_here(small_spec(model="elm.py:Honest"))


def test_a_model_may_declare_that_it_predicts_other_than_it_was_trained():
    shrinking = MACHINES.replace('.state["readout"]', '.state["readout"] * 0.9')
    write("elm.py", f'{shrinking}    exempt = {{"predicts_from_inputs_alone": "It shrinks."}}\n')
    assert not run_here(small_spec(model="elm.py:Honest", runs=1)).failures


def test_a_model_with_a_state_passes_the_checks(cli):
    assert "keeps its promises" in cli("check", "elm.py:Honest").out


@pytest.mark.parametrize("validation", [0, 0.2])
def test_on_coin_tosses_it_memorises_the_training_rows_and_tests_at_chance(validation):
    spec = small_spec(datasets=[coin_tosses()], optimizers=["pso"], runs=8, model="elm.py:Honest")
    results = run_here(spec | {"split": {"validation": validation}})
    assert results.values("coin", "pso", "train_accuracy").mean() > 0.8
    assert results.values("coin", "pso", "test_accuracy").mean() == pytest.approx(0.5, abs=0.1)


BOUND_TARGETS = []


class Spy(MLP):
    def bind(self, samples):
        BOUND_TARGETS.extend(samples.targets.restored.values[:, 0].round(6).tolist())
        return super().bind(samples)


def test_a_model_never_meets_a_validation_or_test_target():
    rng = np.random.default_rng(0)
    table = evomlp.Table.from_arrays(rng.random((60, 2)), evomlp.Column("y", rng.random(60)))
    spec = small_spec(datasets=[table], model=Spy, runs=1, split={"validation": 0.25})
    assert not run_here(spec).failures
    parts = first_parts(spec)
    met = [
        np.isin(samples.targets.restored.values.round(6), BOUND_TARGETS)
        for samples in (parts.train, parts.validation, parts.test)
    ]
    assert [rows.mean() for rows in met] == [1, 0, 0]


class Centring(MLP):
    def bind(self, samples):
        centred = samples.inputs - samples.inputs.mean(axis=0)
        return super().bind(evomlp.Samples(centred, samples.targets))


def test_check_catches_a_model_that_takes_its_scale_from_the_rows_it_predicts():
    with pytest.raises(CheckFailure, match=r"^predicts_each_row_alone"):
        check_model(Centring)


def test_such_a_model_runs_with_a_caveat_and_is_not_saved():
    results = run_here(small_spec(datasets=["iris"], model=Centring, optimizers=["pso"], runs=1))
    assert "depends on the rows that are predicted with it" in results.problem("iris").caveats[0]
    with pytest.raises(InputError, match="would be wrong on new ones"):
        extracted(results)


@pytest.fixture
def saved(cli):
    """The lowest training RMSE of a study of the honest machine, whose run is in elm.model."""
    write_csv("p.csv", pumps())
    dataset = {"path": "p.csv", "target": "life", "split": "none"}
    results = run_here(small_spec(datasets=[dataset], optimizers=["pso"], model="elm.py:Honest"))
    Path("elm.py").rename("moved.py")  # Saving needs none of its code.
    cli("extract", "study", "--out", "elm.model")
    return results.values("p", "pso", "train_rmse").min()


def test_a_saved_model_of_any_kind_predicts_as_the_study_scored_it(saved, cli):
    cli("predict", "elm.model", "p.csv", "--code", "moved.py", "--out", "out.csv")
    predicted = np.array([float(row["prediction"]) for row in read_csv("out.csv")])
    errors = predicted - [row["life"] for row in pumps()]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(saved)


def test_it_can_be_saved_again_from_python(saved):
    model = load_model("elm.model", code="moved.py")
    save_model(model, "again.model")
    (again,) = load_model("again.model", type(model.members[0].predictor.model)).members
    np.testing.assert_array_equal(
        again.predictor.state["readout"], model.members[0].predictor.state["readout"]
    )


def test_a_model_file_runs_no_script_unasked(saved, cli):
    write("elm.py", "open('ran', 'w').close()")
    assert "add --code elm.py" in cli("predict", "elm.model", "p.csv", status=2).err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "model",
    [
        {"name": {"name": "evil.py:A"}},
        {"name": "mlp", "hidden": "evil.py:A"},
        {"name": ' evil.py:A[a="b"]'},
    ],
)
def test_nor_does_one_that_hides_the_script(saved, model):
    write("evil.py", "open('ran', 'w').close()")
    with zipfile.ZipFile("elm.model") as old, zipfile.ZipFile("evil.model", "w") as new:
        manifest = json.loads(old.read("model.json"))
        manifest["members"][0]["model"] = model
        new.writestr("model.json", json.dumps(manifest))
    with pytest.raises(InputError):
        load_model("evil.model")
    assert not Path("ran").exists()


def test_a_model_file_names_no_folder(saved):
    with zipfile.ZipFile("elm.model") as archive:
        assert (
            json.loads(archive.read("model.json"))["members"][0]["model"]["name"] == "elm.py:Honest"
        )


def test_code_that_now_computes_something_else_is_refused(saved):
    write("moved.py", MACHINES.replace("np.tanh", "np.sin"))
    with pytest.raises(InputError, match="was made with other code"):
        load_model("elm.model", "moved.py")


def test_only_a_perceptron_is_exported(saved):
    from evomlp_learn.exports.to_c import c_source

    with pytest.raises(InputError, match="only an mlp, elm, rbf or anfis can be exported"):
        c_source(load_model("elm.model", "moved.py"), "elm")


def test_export_says_at_once_that_a_scripts_model_is_no_mlp(saved, cli):
    assert "only an mlp" in cli("export", "elm.model", "--out", "elm.c", status=2).err


def test_the_code_may_be_named_with_its_class(saved):
    assert load_model("elm.model", code="moved.py:Honest").members


def test_an_array_in_place_of_columns_is_refused(saved):
    with pytest.raises(InputError, match="takes a list of columns"):
        load_model("elm.model", code="moved.py").outputs(np.ones((3, 2)))


class CountsClasses(evomlp.Model):
    def bind(self, samples):
        return LinearInClasses(samples)


class LinearInClasses(evomlp.Evaluator):
    def __init__(self, samples):
        self.inputs = samples.inputs
        self.dimension = samples.inputs.shape[1] * (samples.targets.labels.max() + 1)

    def outputs(self, points):
        return self.inputs @ points.reshape(len(points), self.inputs.shape[1], -1)


def test_a_model_that_counts_the_classes_in_its_labels_predicts_a_single_row():
    targets = evomlp.Targets(np.eye(3), np.arange(3), classes=("a", "b", "c"))
    samples = evomlp.Samples(np.ones((3, 2)), targets)
    predictor = evomlp.Predictor.fit(CountsClasses(), np.arange(6.0), samples)
    assert predictor.outputs(np.array([[1.0, 10.0]])).tolist() == [[30, 41, 52]]
