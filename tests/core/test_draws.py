"""Bulk random draws: their words, and how evenly and independently they fall."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evomlp import Instance, Search, draws


def plain_word(key, index):
    """Returns one word, computed with Python's integers."""
    x = (key + index * 0x9E3779B9) % 2**32
    x = (x ^ x >> 16) * 0x21F0AAAD % 2**32 ^ key >> 32
    return (x ^ x >> 15) * 0x735A2D97 % 2**32


@given(key=st.integers(0, 2**64 - 1), count=st.integers(0, 300))
def test_the_words_are_those_of_a_plain_loop(key, count):
    assert draws.words(key, count).tolist() == [plain_word(key, index) for index in range(count)]


def p_of_evenness(*coordinates):
    """Returns the p of a chi-squared test that points in the unit cube fill 4,096 cells evenly."""
    bins = round(4096 ** (1 / len(coordinates)))
    counts, _ = np.histogramdd(coordinates, bins, [(0, 1)] * len(coordinates))
    return stats.chisquare(counts.ravel()).pvalue


def test_neighbouring_draws_and_the_two_of_one_value_are_independent():
    rng = np.random.default_rng(0)
    p_values = []
    for key in (0, 1, *rng.bit_generator.random_raw(4).tolist()):
        drawn = draws.Draws(rng, key, np.empty(200_000, np.float32))
        first, second = drawn.below_one(), drawn.second().below_one()
        p_values += [p_of_evenness(first, second), p_of_evenness(*first[2:].reshape(-1, 3).T)]
        p_values += [p_of_evenness(first[lag:], second[:-lag]) for lag in (1, 2, 16, 33, 1024)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_the_second_draw_is_even_where_the_first_is_rare():
    drawn = draws.Draws(np.random.default_rng(0), 7, np.empty(3_000_000, np.float32))
    is_rare = drawn.below_one() < 1e-4
    assert is_rare.sum() == pytest.approx(300, abs=50)
    assert stats.kstest(drawn.second().below_one()[is_rare], "uniform").pvalue > 0.01


@pytest.fixture(params=["float32", "float64"])
def precision(request):
    return request.param


@pytest.fixture
def search(precision):
    return Search(Instance(np.sum, [0], 1, precision=precision), 1)


def test_bulk_draws_are_uniform_and_of_the_precision_of_the_search(search, precision):
    values = search.uniform(100_000, -3, 5)
    assert values.dtype == precision
    assert values.min() >= -3
    assert values.max() < 5
    assert stats.kstest(values, stats.uniform(-3, 8).cdf).pvalue > 0.01


def test_normal_draws_are_normal(search, precision):
    values = search.normal((500, 400))
    assert values.dtype == precision
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.01
    assert stats.kurtosis(values, axis=None) == pytest.approx(0, abs=0.04)


def test_bulk_draws_are_independent_within_and_between_calls(search):
    first = search.uniform(100_000, -3, 5)
    second = search.uniform(100_000, -3, 5)
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.012
    assert abs(np.corrcoef(first[1:], second[1:])[0, 1]) < 0.012


def test_chance_is_true_at_the_rate_of_each_row(search):
    rates = search.chance((3, 100_000), np.array([[0], [0.3], [1]])).mean(axis=1)
    assert rates == pytest.approx([0, 0.3, 1], rel=0.02)
