"""The exported C file and ONNX graph predict what `evomlp predict` does."""

import contextlib
import ctypes
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from evomlp_learn import load_model, save_model
from evomlp_learn.exports.to_c import c_source
from evomlp_learn.exports.to_onnx import onnx_bytes
from evomlp_learn.model import Decision
from evomlp_learn.portfolio.bayesian import BayesianNetwork
from evomlp_learn.portfolio.mini_batch import MiniBatch
from evomlp_learn.portfolio.quadratic import Quadratic
from evomlp_learn.portfolio.radial import RadialNetwork
from evomlp_learn.portfolio.transformed import Transformed
from evomlp_learn.stack import Untransform
from evomlp_tables import TableFile
from support import (
    built,
    extracted,
    outputs_for,
    pumps,
    quick_model,
    run_here,
    small_spec,
    trained_on_pumps,
    write_csv,
)

LEARNERS = [
    (MiniBatch((9, 5), is_sparse=True, most_epochs=5), "grade"),
    (RadialNetwork(), "grade"),
    (RadialNetwork(), "life"),
    (Quadratic(), "life"),
    (Transformed(BayesianNetwork(3), zero=-50), "life"),
]

# Each column has its cells in training, and then its cells in new rows.
SPELLINGS = {
    "team": (
        ["McLaren", "Red Bull", "Straße", "Émile", ""],
        [
            "mcLaren",
            " RED  bull. ",
            "STRASSE",
            "straße",
            "éMILE",
            "E\u0301mile",
            "n/a",
            "McLarens",
            "McLaren" * 9,
        ],
    ),
    "gene": (["AA", "Aa", "aa"], ["AA", "Aa", "aa", "aA", " Aa ", "?"]),
    "line code": (["01", "02", "10"], ["1", "002", "10.0", "1,00", "100", "1.000"]),
    "heated": (["yes", "no", "no"], ["Y", "TRUE", "1", "nein", "yes.", "maybe"]),
    "flow": ([*range(10, 30), -200], [-200, -9999, 9.9e37, -201, 15, 1e6, -99.5]),
}


def odd_pumps():
    rows = pumps(40, seed=1)
    rows[1]["maker"] = "Newco"
    rows[2]["heat"] = ""
    rows[3]["heat"] = 1e6
    rows[4]["maker"] = "ACME"
    return rows


def two_classes():
    return trained_on_pumps("failed", "f1"), odd_pumps()


def three_classes_with_costs():
    decision = Decision(payoff=[[0, -9, -1], [-1, 0, -1], [-1, -1, 0]])
    return replace(trained_on_pumps("grade", "f1"), decision=decision), odd_pumps()


def bounded_number():
    decision = Decision(least=31_000)
    return replace(trained_on_pumps("life", None), decision=decision), odd_pumps()


def of_one_learner(learner, target):
    table = TableFile(path=write_csv("p.csv", pumps()), target=target).load()
    return built(table, candidates=[learner]), odd_pumps()


def with_function(function):
    """Each way to undo a target's transform, after the same network."""
    model, rows = of_one_learner(Quadratic(), "life")
    (member,) = model.members
    stack = member.predictor.then(Untransform(function, -0.5, 1.0))
    return replace(model, members=[replace(member, predictor=stack)]), rows


def simple_network():
    table = TableFile(path=write_csv("p.csv", pumps()), target="grade").load()
    return built(table, optimizer="lbfgs", evaluations=30, simple=True), odd_pumps()


def from_a_study():
    path = write_csv("p.csv", pumps())
    spec = small_spec(
        datasets=[{"path": str(path), "target": "grade", "scaling": {"target_range": [0.1, 0.9]}}],
        optimizers=["bp"],
        model={"hidden": [4, 3], "slant": 2, "output": "sigmoid"},
    )
    return extracted(run_here(spec), None, None, 1), odd_pumps()


def of_another_kind(model, target):
    path = write_csv("p.csv", pumps())
    spec = small_spec(datasets=[{"path": str(path), "target": target}], optimizers=["pso"])
    return extracted(run_here(spec | {"model": model})), odd_pumps()


def two_numbers():
    decision = Decision(least=(31_000, None))
    return replace(trained_on_pumps(["life", "noise"], None), decision=decision), odd_pumps()


def gap_codes_and_spellings():
    rng = np.random.default_rng(0)
    rows = [
        {name: cells[rng.integers(len(cells))] for name, (cells, _) in SPELLINGS.items()}
        for _ in range(200)
    ]
    rows = [row | {"y": len(str(row)) + rng.normal()} for row in rows]
    loaded = TableFile(path=write_csv("u.csv", rows), target="y", independent=True).read()
    assert loaded.schema.of("flow").gap_codes == (-200,)
    model = quick_model(loaded)
    new_rows = [
        {name: cells[index % len(cells)] for name, (_, cells) in SPELLINGS.items()}
        for index in range(40)
    ]
    return model, new_rows


def as_exported_input(cells, kind):
    if kind == "category":
        return np.array(cells, dtype=object)
    if kind == "date":
        return np.array(cells, dtype="datetime64[D]").astype(float)
    return np.array([np.nan if cell == "" else float(cell) for cell in cells])


@pytest.fixture(
    scope="module",
    params=[
        two_classes,
        three_classes_with_costs,
        bounded_number,
        from_a_study,
        gap_codes_and_spellings,
        two_numbers,
        simple_network,
        *(pytest.param(partial(with_function, name), id=name) for name in ("exp", "square")),
        *(
            pytest.param(partial(of_one_learner, learner, target), id=f"{learner}-{target}")
            for learner, target in LEARNERS
        ),
        *(
            pytest.param(partial(of_another_kind, model, target), id=f"{model}-{target}")
            for model in ("elm", "rbf", "anfis")
            for target in ("failed", "grade", ["life", "noise"])
        ),
    ],
)
def case(request, tmp_path_factory):
    """A model, its outputs for new rows, and those rows' columns as an export takes them."""
    with contextlib.chdir(tmp_path_factory.mktemp("case")):
        model, rows = request.param()
        save_model(model, "m.model")
        model = load_model("m.model")
        outputs = outputs_for(model, write_csv("new.csv", rows))
    columns = {
        code.name: as_exported_input([row[code.name] for row in rows], code.kind)
        for code in model.encoding.columns
    }
    return model, outputs, columns


def slack(model):
    """One of two targets comes near zero, where a relative error means nothing."""
    return 1e-4 if len(model.targets) > 1 else 0


def test_onnx_matches_predict(case):
    model, outputs, columns = case
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(onnx_bytes(model), providers=["CPUExecutionProvider"])
    if model.classes:
        labels, probabilities = session.run(None, columns)
        assert labels.tolist() == [model.classes[index] for index in model.predictions(outputs)]
        np.testing.assert_allclose(probabilities, model.probabilities(outputs), atol=1e-5)
    else:
        values = np.transpose(session.run(model.prediction_names, columns)).squeeze()
        np.testing.assert_allclose(values, model.predictions(outputs), rtol=1e-5, atol=slack(model))


def compiled(source):
    Path("m.c").write_text(source)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"], check=True)
    return ctypes.CDLL(str(Path("m.so").resolve()))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_file_matches_predict(case):
    model, outputs, columns = case
    library = compiled(c_source(model, "9 pumps"))
    predict = library.model_9_pumps_predict
    predict.restype = ctypes.c_int if model.classes else ctypes.c_double
    numbers = np.column_stack([values for values in columns.values() if values.dtype == float])
    texts = np.column_stack([values for values in columns.values() if values.dtype != float])

    predictions = []
    probabilities = np.zeros((len(outputs), len(model.classes)))
    for row in range(len(outputs)):
        strings = (ctypes.c_char_p * texts.shape[1])(*(text.encode() for text in texts[row]))
        arguments = [numbers[row].ctypes, strings]
        if model.classes:
            arguments.append(probabilities[row].ctypes)
        if len(model.targets) > 1:
            predictions.append(np.zeros(len(model.targets)))
            predict(*arguments, predictions[-1].ctypes)
        else:
            predictions.append(predict(*arguments))

    np.testing.assert_allclose(
        predictions, model.predictions(outputs), rtol=1e-5, atol=slack(model)
    )
    if model.classes:
        np.testing.assert_allclose(probabilities, model.probabilities(outputs), atol=1e-5)
        names = (ctypes.c_char_p * len(model.classes)).in_dll(library, "model_9_pumps_class_names")
        assert tuple(name.decode() for name in names) == model.classes
