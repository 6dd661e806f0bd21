"""Bulk random draws follow SplitMix64, in C and in NumPy alike."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evomlp import Instance, Search, draws


def splitmix64(state):
    """Yields the words of the published generator, computed with Python's integers."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        yield word ^ word >> 31


def test_the_plain_generator_gives_the_reference_codes_first_word():
    assert next(splitmix64(1234567)) == 6457827717110365317


@pytest.mark.parametrize("implementation", ["numpy", "c"])
@given(key=st.integers(0, 2**64 - 1), count=st.integers(0, 1500), shift=st.floats(-9, 9, width=32))
def test_bulk_draws_are_the_quarters_of_splitmix64(implementation, key, count, shift):
    fill = draws._fill_with_numpy
    if implementation == "c":
        fill = pytest.importorskip("evomlp._draws").fill
    words = itertools.islice(splitmix64(key), count // 4 + 1)
    quarters = []
    for word in words:
        quarters += [(word >> bits) & 0xFFFF for bits in (0, 16, 32, 48)]
    expected = (np.float32(quarters[:count]) + np.float32(shift)) * np.float32(0.37)
    values = np.empty(count, np.float32)
    fill(key, shift, 0.37, values)
    np.testing.assert_array_equal(values, expected)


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


def test_bulk_draws_are_independent_within_and_between_calls(search):
    first = search.uniform(100_000, -3, 5)
    second = search.uniform(100_000, -3, 5)
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.012
    assert abs(np.corrcoef(first[1:], second[1:])[0, 1]) < 0.012


def test_chance_is_true_at_the_rate_of_each_row(search):
    rates = search.chance((3, 100_000), np.array([[0], [0.3], [1]])).mean(axis=1)
    assert rates == pytest.approx([0, 0.3, 1], rel=0.02)
