"""`evomlp.minimize` takes a plain function and its bounds."""

import numpy as np
import pytest

import evomlp
from evomlp import InputError, SearchError


def sphere(points):
    return ((points - 1) ** 2).sum(axis=1)


def sphere_of_one_point(point):
    return np.sum((point - 1) ** 2)


def test_nan_ranks_worst():
    def half_defined(points):
        return np.where(points[:, 0] > 0, np.nan, sphere(points))

    result = evomlp.minimize(half_defined, [-2] * 3, 2, "gwo", 2000)
    assert result.best[0] <= 0
    assert result.loss == pytest.approx(1, abs=0.05)


def test_a_function_that_is_always_nan_is_a_named_failure():
    with pytest.raises(SearchError, match="none of the 99 evaluations gave a finite loss"):
        evomlp.minimize(lambda points: np.full(len(points), np.nan), [-2], 2, evaluations=99)


def test_minimize_finds_the_optimum_in_an_uneven_box_in_float64():
    result = evomlp.minimize(sphere, [0, -50, 3], [2, 50, 4], optimizer="pso", evaluations=8000)
    np.testing.assert_allclose(result.best, [1, 1, 3], atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": 0, "upper": 1}, "one bound for each dimension"),
        ({"lower": [1], "upper": [0]}, "lower no greater"),
        ({"lower": [0, 0], "upper": [1, 1, 1]}, "same length"),
        ({"optimizer": "lbfgs"}, "needs a gradient"),
        ({"optimizer": "gow"}, "Did you mean 'gwo'"),
        ({"evaluations": 0}, "at least 1"),
    ],
)
def test_minimize_refuses_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        evomlp.minimize(sphere, **{"lower": [0], "upper": [1]} | arguments)


def test_an_unbatched_function_is_named_as_the_cause():
    with pytest.raises(SearchError, match="one loss for each of 50 points"):
        evomlp.minimize(sphere_of_one_point, [0, 0], 1)


@pytest.mark.parametrize("population", [30, 20])
def test_a_function_of_one_point_is_refused_even_when_the_batch_is_square(population):
    optimizer = f"pso[population={population}]"
    with pytest.raises(SearchError, match="pass vectorized=False"):
        # Python's sum adds up the rows of a batch, and so gives one number for each dimension.
        evomlp.minimize(lambda point: sum((point - 1) ** 2), [-5] * 30, 5, optimizer=optimizer)


def test_a_function_of_one_point_can_be_passed_as_such():
    options = {"optimizer": "pso[population=30]", "evaluations": 600}
    single = evomlp.minimize(sphere_of_one_point, [-5] * 30, 5, vectorized=False, **options)
    batched = evomlp.minimize(sphere, [-5] * 30, 5, **options)
    assert single.loss == batched.loss == pytest.approx(sum((single.best - 1) ** 2))


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_function_that_squeezes_its_losses_takes_a_square_batch(size):
    def squeezed(x):
        return np.squeeze((x**2).sum(axis=1))

    optimizer = f"random[population={size}]"
    result = evomlp.minimize(squeezed, [-1] * size, 1, optimizer, evaluations=size * 10)
    assert result.loss == (result.best**2).sum()


def test_an_option_that_is_an_optimizer_may_have_a_name_as_its_default():
    class Wrapper(evomlp.Optimizer):
        inner: evomlp.OptimizerRef = "pso"

        def run(self, search):
            search.phase(self.inner, 1)

    def loss_of(optimizer):
        return evomlp.minimize(lambda x: (x**2).sum(axis=1), [-1] * 3, 1, optimizer, 200).loss

    assert loss_of(Wrapper) == loss_of("pso")
