import contextlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from evomlp import InputError
from evomlp_learn import load_model, save_model
from evomlp_learn.portfolio.mini_batch import MiniBatch
from evomlp_tables import TableFile
from support import built, extracted, outputs_for, pumps, run_here, small_spec, write_csv


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("model")):
        table = TableFile(path=write_csv("p.csv", pumps()), target="failed").load()
        learners = [MiniBatch((9,), is_sparse=False, most_epochs=20)]
        return built(table, candidates=learners, metric="f1")


@pytest.fixture
def saved(model):
    save_model(model, "m.model")
    return Path("m.model")


def outputs_of(model):
    return model.average(np.random.default_rng(0).normal(size=(5, model.encoding.width)))


def test_a_loaded_model_is_the_saved_one(model, saved):
    loaded = load_model(saved)
    assert loaded.encoding == model.encoding
    assert loaded.decision == model.decision
    np.testing.assert_array_equal(outputs_of(loaded), outputs_of(model))


def test_the_file_holds_no_rows(saved):
    with zipfile.ZipFile(saved) as archive:
        assert b"P0001" not in archive.read("model.json")


def with_version_3(manifest):
    return json.dumps(json.loads(manifest) | {"version": 3})


def of_another_shape(_):
    buffer = io.BytesIO()
    np.save(buffer, np.ones((2, 99)))
    return buffer.getvalue()


def with_code_as_an_activation(manifest):
    return manifest.replace(b'"sigmoid"', b'"0); system(0"')


def pickled_array(_):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}]), allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("entry", "change", "message"),
    [
        ("model.json", with_version_3, "newer format 3"),
        ("model.json", with_code_as_an_activation, "damaged.*unknown activation"),
        ("layer-0-1-weights.npy", of_another_shape, "damaged.*do not fit"),
        ("model.json", lambda _: "{}", "not an evomlp model"),
        ("layer-0-1-weights.npy", pickled_array, "damaged.*allow_pickle"),
        ("layer-0-1-weights.npy", lambda content: content[:-8], "damaged"),
    ],
)
def test_a_faulty_entry_is_explained(entry, change, message, saved):
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile("changed.model", "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(name, change(content) if name == entry else content)
    with pytest.raises(InputError, match=message):
        load_model("changed.model")


def test_a_table_is_not_taken_for_a_model():
    with pytest.raises(InputError, match="not an evomlp model"):
        load_model(write_csv("p.csv", pumps()))


def test_a_flipped_byte_is_refused_or_changes_no_output(model, saved):
    content = saved.read_bytes()
    refusals = 0
    for offset in range(2, len(content), len(content) // 150):
        damaged = bytearray(content)
        damaged[offset] ^= 255
        Path("changed.model").write_bytes(damaged)
        try:
            loaded = load_model("changed.model")
        except InputError:
            refusals += 1
        else:
            np.testing.assert_array_equal(outputs_of(loaded), outputs_of(model))
    assert refusals > 100


def test_a_failed_save_leaves_the_old_file(model, saved, monkeypatch):
    before = saved.read_bytes()
    monkeypatch.setattr(np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        save_model(model, saved)
    assert saved.read_bytes() == before
    assert list(Path().iterdir()) == [saved]


def test_a_runs_network_predicts_as_the_study_scored_it():
    path = write_csv("p.csv", pumps())
    results = run_here(small_spec(datasets=[{"path": "p.csv", "target": "life", "split": "none"}]))
    model = extracted(results, "p", "pso", None)
    predicted = model.predictions(outputs_for(model, path))
    actual = [row["life"] for row in pumps()]
    rmse = np.sqrt(np.mean((predicted - actual) ** 2))
    assert rmse == pytest.approx(results.values("p", "pso", "train_rmse").min())
