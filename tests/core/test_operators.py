"""The operators that optimizers share."""

import numpy as np
import pytest

from evomlp import operators


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_merit_is_one_for_the_best_and_zero_for_the_worst_and_for_infinity():
    assert operators.merit(np.array([3, 1, np.inf, 2.0])).tolist() == [0, 1, 0, 0.5]


def test_merit_is_one_for_all_when_they_tie():
    assert operators.merit(np.zeros(2)).tolist() == [1, 1]


def test_roulette_picks_in_proportion_to_the_weights(rng):
    picks = operators.roulette(rng, np.array([1, 0, 3.0]), 20_000)
    assert np.bincount(picks) / 20_000 == pytest.approx([0.25, 0, 0.75], abs=0.01)


def test_an_agents_partners_differ_from_it_and_from_one_another(rng):
    partners = operators.others(rng, 4, 3)
    for agent in range(4):
        assert sorted([agent, *partners[:, agent]]) == [0, 1, 2, 3]


def test_blend_equals_numpys_where(rng):
    mask = rng.random((5, 4)) < 0.5
    chosen = rng.random(4)
    rest = rng.random((5, 4))
    np.testing.assert_array_equal(operators.blend(mask, chosen, rest), np.where(mask, chosen, rest))
