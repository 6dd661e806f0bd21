"""`Search` records diversity for any optimizer, however it batches its points."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evomlp

WIDTHS = np.array([2.0, 10.0, 0.5])
POINTS = np.random.default_rng(0).random((3000, 3)) * WIDTHS * np.linspace(1, 0, 3000)[:, None]


class Replay(evomlp.Optimizer):
    population: int
    batch: int

    def run(self, search):
        for first in range(0, len(POINTS), self.batch):
            search.evaluate(POINTS[first : first + self.batch])


def first_coordinate(x):
    return x[:, 0]


@given(st.integers(10, 90), st.sampled_from([1, 7, 50, 3000]), st.integers(1, 3000))
def test_diversity_is_the_mean_distance_from_the_median(population, batch, budget):
    optimizer = Replay(population=population, batch=batch)
    ends, found = evomlp.minimize(first_coordinate, 0, WIDTHS, optimizer, budget).diversity
    assert len(ends) == min(40, budget // population)
    assert not (ends % population).any()
    for end, diversity in zip(ends.astype(int), found, strict=True):
        generation = POINTS[end - population : end]
        expected = (np.abs(generation - np.median(generation, axis=0)) / WIDTHS).mean()
        assert diversity == pytest.approx(expected)


def test_windows_after_the_end_of_a_run_are_not_numbers():
    instance = evomlp.Instance(first_coordinate, 0, WIDTHS, good_enough=3e-3)
    result = evomlp.solve(instance, Replay(population=20, batch=1), 3000)
    ends, found = result.diversity
    assert 0 < np.isnan(found).sum() < len(found)
    assert np.array_equal(np.isnan(found), ends > result.evaluations)


def test_a_gradient_method_is_recorded_too():
    def gradient(point):
        return point @ point, 2 * point

    result = evomlp.minimize(lambda x: (x**2).sum(axis=1), [-5, -5], 5, "adam", 3000, 0, gradient)
    assert result.diversity[1, 0] > 100 * result.diversity[1, -1] >= 0
