import ctypes
import io
import json
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evomlp import InputError
from evomlp_learn import load_model, save_model
from evomlp_learn.export_c import c_source
from evomlp_learn.export_onnx import onnx_bytes
from evomlp_learn.from_study import model_of_run
from evomlp_learn.model import Decision
from evomlp_learn.prediction import predict_file
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import build_model
from evomlp_learn.training import prepare
from evomlp_tables import ReadOptions, TableFile
from support import pumps, run_here, small_spec, write_csv

TARGETS = ["failed", "grade", "life"]


def trained(target):
    table = TableFile(path=write_csv("p.csv", pumps()), target=target).load()
    measure, recipes, _ = prepare(table, Choices(evaluations=60, metric=None if target == "life" else "f1"))
    return build_model(table, recipes[2:], measure, [0])


SPELLINGS = {
    "team": (
        ["McLaren", "Red Bull", "Straße", "Émile", ""],
        ["mcLaren", " RED  bull. ", "STRASSE", "straße", "éMILE", "E\u0301mile", "n/a", "McLarens", "McLaren" * 9],
    ),
    "gene": (["AA", "Aa", "aa"], ["AA", "Aa", "aa", "aA", " Aa ", "?"]),
    "line code": (["01", "02", "10"], ["1", "002", "10.0", "1,00", "100", "1.000"]),
    "heated": (["yes", "no", "no"], ["Y", "TRUE", "1", "nein", "yes.", "maybe"]),
    "flow": ([*range(10, 30), -200], [-200, -9999, 9.9e37, -201, 15, 1e6, -99.5]),
}


def untidy_case():
    """A model of columns that have a learnt gap code or several spellings, and new rows in others."""
    rng = np.random.default_rng(0)
    rows = [{name: known[rng.integers(len(known))] for name, (known, _) in SPELLINGS.items()} for _ in range(200)]
    rows = [row | {"y": len(str(row)) + rng.normal()} for row in rows]
    loaded = TableFile(path=write_csv("u.csv", rows), target="y", independent=True).read()
    measure, recipes, _ = prepare(loaded.table, Choices(optimizer="lbfgs", evaluations=30))
    model = replace(build_model(loaded.table, recipes, measure, [0]), reading=loaded.schema)
    new = [{name: others[row % len(others)] for name, (_, others) in SPELLINGS.items()} for row in range(40)]
    columns = {name: np.array([row[name] for row in new], float if name == "flow" else str) for name in SPELLINGS}
    assert loaded.schema.of("flow").gap_codes == (-200,)
    return model, predict_file(model, write_csv("new.csv", new), ReadOptions()).outputs, columns


@pytest.fixture(params=[*TARGETS, "study", "untidy"])
def case(request):
    """A model, what `predict` says of new rows with gaps, strangers and outliers, and those rows' columns."""
    if request.param == "untidy":
        return untidy_case()
    if request.param == "study":
        dataset = {"path": str(write_csv("p.csv", pumps())), "target": "grade", "scaling": {"target_range": [0.1, 0.9]}}
        spec = small_spec(
            datasets=[dataset], optimizers=["bp"], model={"hidden": [4, 3], "slant": 2, "output": "sigmoid"}
        )
        model = model_of_run(run_here(spec), None, None, 1)
    else:
        model = trained(request.param)
    if request.param == "grade":
        model = replace(model, decision=Decision(payoff=[[0, -9, -1], [-1, 0, -1], [-1, -1, 0]]))
    if request.param == "life":
        model = replace(model, decision=Decision(least=31_000))
    rows = pumps(40, seed=1)
    rows[1]["maker"], rows[2]["heat"], rows[3]["heat"], rows[4]["maker"] = "Newco", "", 1e6, "ACME"
    outputs = predict_file(model, write_csv("new.csv", rows), ReadOptions()).outputs
    read = {
        "number": lambda x: np.nan if x == "" else float(x),
        "date": lambda x: np.datetime64(x).astype(float),
        "category": str,
    }
    columns = {
        code.name: np.array([read[code.kind](row[code.name]) for row in rows]) for code in model.encoding.columns
    }
    return model, outputs, columns


def test_onnx_matches_predict(case):
    model, outputs, columns = case
    session = pytest.importorskip("onnxruntime").InferenceSession(onnx_bytes(model), providers=["CPUExecutionProvider"])
    found = session.run(
        None, {name: values if values.dtype == float else values.astype(object) for name, values in columns.items()}
    )
    if model.classes:
        assert found[0].tolist() == [model.classes[each] for each in model.predictions(outputs)]
        np.testing.assert_allclose(found[1], model.probabilities(outputs), atol=1e-5)
    else:
        np.testing.assert_allclose(found[0], model.predictions(outputs), rtol=1e-5)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_file_matches_predict(case):
    model, outputs, columns = case
    Path("m.c").write_text(c_source(model, "9 pumps"))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"], check=True)
    library = ctypes.CDLL(str(Path("m.so").resolve()))
    predict = library.model_9_pumps_predict
    predict.restype = ctypes.c_int if model.classes else ctypes.c_double
    numbers = np.column_stack([values for values in columns.values() if values.dtype == float])
    texts = np.column_stack([values for values in columns.values() if values.dtype != float])
    chances, found = np.zeros((len(outputs), len(model.classes))), []
    for row in range(len(outputs)):
        strings = (ctypes.c_char_p * texts.shape[1])(*(text.encode() for text in texts[row]))
        found.append(predict(numbers[row].ctypes, strings, *[chances[row].ctypes] * bool(model.classes)))
    np.testing.assert_allclose(found, model.predictions(outputs), rtol=1e-5)
    if model.classes:
        np.testing.assert_allclose(chances, model.probabilities(outputs), atol=1e-5)
        names = (ctypes.c_char_p * len(model.classes)).in_dll(library, "model_9_pumps_class_names")
        assert tuple(name.decode() for name in names) == model.classes


def rewritten(member, change):
    with zipfile.ZipFile("m.model") as source, zipfile.ZipFile("changed.model", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return "changed.model"


def test_the_file_round_trips_holds_no_rows_and_explains_its_faults():
    save_model(model := trained("failed"), "m.model")
    loaded, inputs = load_model("m.model"), np.random.default_rng(0).normal(size=(5, model.encoding.width))
    assert (loaded.encoding, loaded.decision) == (model.encoding, model.decision)
    np.testing.assert_array_equal(loaded.average(inputs), model.average(inputs))
    with zipfile.ZipFile("m.model") as archive:
        assert b"P0001" not in archive.read("model.json")
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    faults = {
        "newer format 3": ("model.json", lambda text: json.dumps(json.loads(text) | {"version": 3})),
        "not an evomlp model": ("model.json", lambda text: "{}"),
        "damaged.*allow_pickle": ("weights-0.npy", lambda _: pickled.getvalue()),
        "damaged": ("weights-0.npy", lambda content: content[:-8]),
    }
    for message, change in faults.items():
        with pytest.raises(InputError, match=message):
            load_model(rewritten(*change))
    with pytest.raises(InputError, match="not an evomlp model"):
        load_model("p.csv")
    content = Path("m.model").read_bytes()
    for place in range(2, len(content), len(content) // 150):
        Path("changed.model").write_bytes(content[:place] + bytes([content[place] ^ 255]) + content[place + 1 :])
        try:
            survivor = load_model("changed.model")
        except InputError:
            continue
        np.testing.assert_array_equal(survivor.average(inputs), model.average(inputs))


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    save_model(model := trained("failed"), "m.model")
    before = Path("m.model").read_bytes()
    monkeypatch.setattr(np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        save_model(model, "m.model")
    assert Path("m.model").read_bytes() == before and sorted(path.name for path in Path().iterdir()) == [
        "m.model",
        "p.csv",
    ]


def test_a_runs_network_predicts_as_the_study_scored_it():
    write_csv("p.csv", pumps())
    results = run_here(small_spec(datasets=[{"path": "p.csv", "target": "life", "split": "none"}]))
    model = model_of_run(results, "p", "pso", None)
    errors = model.predictions(predict_file(model, Path("p.csv"), ReadOptions()).outputs) - [
        row["life"] for row in pumps()
    ]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(results.values("p", "pso", "train_rmse").min())
