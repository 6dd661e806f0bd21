"""The kernel trains as the NumPy formulas do, and those agree with independent ones."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from evomlp_learn.portfolio.descent import INSTRUCTION_SETS, KernelDescent
from evomlp_learn.portfolio.full_batch import HELD
from evomlp_learn.portfolio.numpy_descent import Adam, NumPyDescent
from evomlp_learn.portfolio.perceptron import Features, Perceptron
from support import weighted_rows

LINKS = ("linear", "sigmoid", "softmax")
ACTIVATIONS = ("sigmoid", "tanh", "relu", "silu")


def perceptron_for(rows, hidden, activation, shares_gates=True):
    features = Features.embedding(rows.inputs, 4, 2.0, shares_gates)
    return Perceptron(features, hidden, activation, rows.targets.shape[1], rows.link)


def descent_by(way, network, rows):
    return NumPyDescent(network, rows) if way == "numpy" else KernelDescent(network, rows, way)


def adam_run(network, point, masks=()):
    state = np.zeros((4, network.dimension), np.float32)
    state[0] = point
    rates, decays = network.filled(1, 1, 3), network.filled(0.1, 0, 0.2)
    return Adam(state, rates, decays, np.array(masks, np.float32), averaging=0.3)


@pytest.mark.parametrize(("link", "activation"), list(itertools.product(LINKS, ACTIVATIONS)))
def test_the_gradient_is_the_slope_of_the_saved_networks_loss(link, activation):
    rows, rng = weighted_rows(link, 40, 3), np.random.default_rng(0)
    network = perceptron_for(rows, (5, 3), activation)
    point = network.start(rng) * rng.uniform(0.5, 1.5, network.dimension)

    def loss(at):
        total = rows.weights @ rows.losses(network.stack(at).outputs(rows.inputs))
        return total / 2 if link == "linear" else total

    value, gradient = NumPyDescent(network, rows).gradient(point, rows)
    assert value == pytest.approx(loss(point), rel=1e-5)
    for direction in rng.normal(size=(3, network.dimension)):
        slope = (loss(point + 1e-6 * direction) - loss(point - 1e-6 * direction)) / 2e-6
        assert gradient @ direction == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
@pytest.mark.parametrize(("link", "activation"), list(itertools.product(LINKS, ACTIVATIONS)))
@pytest.mark.parametrize(("hidden", "batch"), [((), 7), ((19, 7), 71), ((40,), 64)])
def test_the_kernel_takes_the_steps_that_numpy_does(instructions, link, activation, hidden, batch):
    rows, rng = weighted_rows(link, 150, 5), np.random.default_rng(0)
    network = perceptron_for(rows, hidden, activation, shares_gates=batch == 64)
    point, masks = network.start(rng), (rng.random(256) > 0.2) / 0.8
    batches = rng.integers(len(rows), size=(6, batch))
    runs, outputs = [], []
    for way in ("numpy", instructions):
        runs.append(adam_run(network, point, masks))
        descent = descent_by(way, network, rows)
        descent.adam(runs[-1], batches[:2], np.full(2, 0.01), taken=0)
        descent.adam(runs[-1], batches[2:], np.full(4, 0.02), taken=2)
        outputs.append(descent.outputs(runs[0].state[3]))
    np.testing.assert_allclose(runs[1].state, runs[0].state, atol=3e-4)
    np.testing.assert_allclose(outputs[1], outputs[0], atol=1e-5)


def test_adam_is_pytorchs_adamw():
    torch = pytest.importorskip("torch")
    rows = weighted_rows("linear", 30, 3)
    network = Perceptron(Features.plain(3), (), "relu", 1, "linear")
    run = adam_run(network, network.filled(0.5, 0.5, 1))
    run.rates[:], run.decays[:] = network.filled(1, 1, 0), 0.1
    NumPyDescent(network, rows).adam(run, np.tile(np.arange(30), (20, 1)), np.full(20, 0.05), 0)

    weights = torch.full((4,), 0.5, requires_grad=True)
    optimizer = torch.optim.AdamW([weights], lr=0.05, betas=(0.9, 0.99), weight_decay=0.1)
    inputs, targets, row_weights = map(torch.tensor, (rows.inputs, rows.targets, rows.weights))
    for _ in range(20):
        optimizer.zero_grad()
        errors = inputs @ weights[:3] + weights[3] - targets[:, 0]
        (row_weights * errors**2 / 2).mean().backward()
        optimizer.step()
    np.testing.assert_allclose(network.matrices(run.state[0])[0][:, 0], weights.detach(), atol=1e-4)


@pytest.mark.parametrize("way", ["numpy", *INSTRUCTION_SETS])
@pytest.mark.parametrize("link", LINKS)
def test_lbfgs_finds_scikit_learns_weighted_linear_model(way, link):
    rows = weighted_rows(link, 200, 4)
    network = Perceptron(Features.plain(4), (), "relu", rows.targets.shape[1], link)
    point, descent = network.filled(0, 0, 1), descent_by(way, network, rows)
    descent.lbfgs(point, network.filled(2, 0, HELD), 200)

    if link == "linear":
        expected = Ridge(2).fit(rows.inputs, rows.targets, rows.weights).predict(rows.inputs)
    else:
        labels = rows.targets[:, 0] if link == "sigmoid" else rows.targets.argmax(axis=1)
        fitted = LogisticRegression(C=0.5, tol=1e-8).fit(rows.inputs, labels, rows.weights)
        expected = fitted.predict_proba(rows.inputs)[:, -rows.targets.shape[1] :]
    np.testing.assert_allclose(descent.outputs(point).ravel(), expected.ravel(), atol=3e-3)
    assert (network.gates(point) == 1).all()


@pytest.mark.skipif(not INSTRUCTION_SETS, reason="needs the kernel")
def test_the_kernel_refuses_a_row_or_a_point_that_does_not_fit():
    rows = weighted_rows("linear", 10, 2)
    network = perceptron_for(rows, (3,), "relu")
    descent = KernelDescent(network, rows, INSTRUCTION_SETS[-1])
    point = network.filled(1, 1, 1)
    with pytest.raises(ValueError, match="do not fit"):
        descent.adam(adam_run(network, point), np.array([[0, 10]]), np.ones(1), 0)
    with pytest.raises(ValueError, match="do not fit"):
        descent.lbfgs(point[:-1], point, 5)
