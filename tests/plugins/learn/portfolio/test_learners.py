"""Each learner, against an independent fit or on the kind of table that it is for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from evomlp_learn.portfolio.bayesian import BayesianNetwork
from evomlp_learn.portfolio.full_batch import FullBatch
from evomlp_learn.portfolio.mini_batch import MiniBatch, mixtures
from evomlp_learn.portfolio.quadratic import Quadratic
from evomlp_learn.portfolio.radial import RadialNetwork, blurred_centres
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.portfolio.transformed import Transform, Transformed
from evomlp_learn.portfolio.widths import likeliest_scales, negative_log_likelihood
from support import weighted_rows


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(limits=1):
        yield


def sampled(function, rows, inputs, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1.7, 1.7, (rows, inputs))
    return Rows(x, (function(x) + rng.normal(0, noise, rows))[:, None], np.ones(rows), "linear")


def finished(learner, rows):
    held_out = rows.take(slice(len(rows) // 5))
    fit = learner.fit(rows.take(slice(len(rows) // 5, None)), held_out, np.random.default_rng(0))
    return fit.finish(int(np.argmin([held_out.loss(each) for each in fit.outputs])), rows)


def true_error(learner, function, rows, inputs, noise):
    new = sampled(function, 1000, inputs, noise=0, seed=1)
    network = finished(learner, sampled(function, rows, inputs, noise))
    return np.sqrt(new.loss(network.outputs(new.inputs)))


def smooth(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2


def test_the_likelihood_is_that_of_scikit_learns_gaussian_process():
    rows = weighted_rows("linear", 40, 3)
    inputs, targets, weights = (x.astype(float) for x in (rows.inputs, rows.targets, rows.weights))

    def ours(logarithms):
        return negative_log_likelihood(logarithms, [(inputs, targets, weights)])

    def theirs(logarithms):
        kernel = kernels.Matern(np.sqrt(3) / np.exp(logarithms[:3]), "fixed", nu=1.5)
        noise = np.exp(logarithms[3]) / weights
        variance = (
            targets[:, 0] @ np.linalg.solve(kernel(inputs) + np.diag(noise), targets[:, 0]) / 40
        )
        scaled = kernels.ConstantKernel(variance, "fixed") * kernel
        process = GaussianProcessRegressor(scaled, alpha=variance * noise).fit(inputs, targets)
        return -process.log_marginal_likelihood_value_

    logarithms = np.array([0.3, -1, -0.2, -2])
    loss, gradient = ours(logarithms)
    assert loss + 20 * (1 + np.log(2 * np.pi)) == pytest.approx(theirs(logarithms), rel=1e-5)
    np.testing.assert_allclose(gradient, approx_fprime(logarithms, theirs, 1e-6), atol=1e-3)


def test_inputs_that_do_not_matter_get_long_widths():
    rows = sampled(smooth, 200, 6, noise=0.05)
    scales, _ = likeliest_scales(rows, 1024, 30, False, np.random.default_rng(0))
    assert scales[:2].min() > 5 * scales[2:].max()


@pytest.mark.parametrize("learner", [RadialNetwork(), BayesianNetwork(8)], ids=str)
def test_a_smooth_function_is_learnt_to_below_its_noise(learner):
    assert true_error(learner, smooth, rows=250, inputs=6, noise=0.1) < 0.07


@pytest.mark.parametrize("distinct", [1, 2, 3, 60])
def test_no_centre_is_a_training_row(distinct):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(distinct, 4)).astype(np.float32).repeat(5, axis=0)
    scales = np.array([2, 1, 0.1, 0.001])
    centres = blurred_centres(inputs, scales, 300, rng) / scales
    assert len(centres) == distinct
    assert cdist(centres, inputs).min() > 0.05


def test_on_a_grid_the_centres_do_not_tell_which_rows_were_known():
    rng = np.random.default_rng(0)
    hulls, speeds = rng.normal(size=(24, 5)), np.linspace(-1.6, 1.6, 14)
    grid = np.column_stack([hulls.repeat(14, axis=0), np.tile(speeds, 24)])
    known, unknown = np.split(rng.permutation(grid), 2)
    scales = np.array([0.3] * 5 + [0.1])
    centres = np.vstack([blurred_centres(known, scales, 300, rng) / scales for _ in range(10)])
    to_known, to_unknown = (cdist(rows, centres).min(axis=1) for rows in (known, unknown))
    assert np.mean(to_known[:, None] < to_unknown) < 0.6


def test_the_bayesian_networks_matrices_are_those_of_a_numerical_jacobian():
    rows, learner = weighted_rows("linear", 25, 3), BayesianNetwork(2)
    point = np.random.default_rng(0).normal(size=11)

    def errors(at):
        return (learner.stack(at).outputs(rows.inputs) - rows.targets)[:, 0] * np.sqrt(rows.weights)

    jacobian = approx_fprime(point, errors, 1e-7)
    matrix, gradient = learner.linearised(point, rows)
    np.testing.assert_allclose(matrix, jacobian.T @ jacobian, atol=1e-3)
    np.testing.assert_allclose(gradient, errors(point) @ jacobian, atol=1e-3)


def test_the_evidence_shuts_out_useless_inputs():
    hidden, _ = finished(BayesianNetwork(6), sampled(smooth, 200, 6, noise=0.1)).layers
    sizes = np.linalg.norm(hidden.weights, axis=0)
    assert sizes[:2].min() > 5 * sizes[2:].max()


def test_ramps_learn_thresholds_better_than_a_plain_perceptron_does():
    def steps(x):
        return np.floor(1.5 * x[:, 0]) % 2 + (x[:, 1] > 0.5)

    on_ramps = true_error(MiniBatch((32, 32), is_sparse=False), steps, 500, 3, noise=0.1)
    assert on_ramps < 0.8 * true_error(FullBatch((32,), "relu", 1), steps, 500, 3, noise=0.1)


def test_mixtures_keep_the_weighted_share_of_each_class():
    rows = weighted_rows("softmax", 50, 2)
    mixed = mixtures(rows, np.random.default_rng(0))
    np.testing.assert_allclose(mixed.targets.sum(axis=1), 1, atol=1e-6)
    shares = [np.average(each.targets, axis=0, weights=each.weights) for each in (mixed, rows)]
    np.testing.assert_allclose(*shares, atol=0.02)


def test_with_little_noise_the_quadratic_is_weighted_least_squares():
    rows = sampled(lambda x: x[:, 0] * x[:, 1] - x[:, 2] ** 2 + x[:, 0], 30, 3, noise=0.05)
    rows = replace(rows, weights=np.linspace(0.1, 1.9, 30))
    fitted = make_pipeline(PolynomialFeatures(2), LinearRegression())
    fitted.fit(rows.inputs, rows.targets, linearregression__sample_weight=rows.weights)
    outputs = finished(Quadratic(), rows).outputs(rows.inputs)
    np.testing.assert_allclose(outputs, fitted.predict(rows.inputs), atol=0.01)


@pytest.mark.parametrize(
    ("values", "function"),
    [
        (np.exp(np.linspace(-4, 4, 50)), "exp"),
        (np.linspace(1, 6, 50) ** 2, "square"),
        (np.linspace(0, 6, 50) ** 2 - 10, "square"),
        (100 - np.exp(np.linspace(-4, 4, 50)), "exp"),
    ],
    ids=["decades", "squares", "negative", "a long tail of low values"],
)
def test_a_transform_is_undone_exactly(values, function):
    transform = Transform.fit(values, zero=0)
    rows = transform.applied(Rows(np.zeros((50, 1)), values[:, None], np.ones(50), "linear"))
    assert transform.inverse.function == function
    assert rows.targets.std() == pytest.approx(1, abs=1e-5)
    restored = transform.undoing(0).outputs(rows.targets)[:, 0]
    np.testing.assert_allclose(restored, values, rtol=1e-5, atol=1e-5)


def test_a_transformed_learner_predicts_the_mean_and_not_the_median():
    rows = sampled(lambda x: 2 * x[:, 0], 4000, 1, noise=0.8)
    rows = replace(rows, targets=np.exp(rows.targets))
    network = finished(Transformed(FullBatch((), "relu", 0.1), zero=0), rows)
    assert network.outputs(np.zeros((1, 1)))[0, 0] == pytest.approx(np.exp(0.8**2 / 2), rel=0.05)


@pytest.mark.parametrize(
    "learner",
    [
        FullBatch((8,), "tanh", 1, 1),
        RadialNetwork(),
        BayesianNetwork(3),
        Quadratic(),
        Transformed(RadialNetwork(), zero=-100),
    ],
    ids=str,
)
def test_held_out_targets_do_not_reach_the_outputs(learner):
    training, held_out = sampled(smooth, 60, 2, 0.1), sampled(smooth, 20, 2, 0.1, seed=1)
    scrambled = replace(held_out, targets=5 - 3 * held_out.targets[::-1])
    fits = [learner.fit(training, rows, np.random.default_rng(0)) for rows in (held_out, scrambled)]
    np.testing.assert_array_equal(fits[0].outputs, fits[1].outputs)
