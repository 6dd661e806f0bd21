"""Draws random numbers in bulk.

From a NumPy generator the draws would cost as much as scoring the networks. So in float32 a call
takes one 64-bit key from the run's generator, and hashes it with each value's position into a
32-bit word. A draw is the middle of one of 65,536 equal steps, chosen by the word's upper half.
_steps.c does the same without storing the words, and gives the same numbers.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from statistics import NormalDist
from typing import Any

import numpy as np

from evomlp.data import Array

Shape = int | tuple[int, ...]
Range = tuple[float, float]
_STEPS = 1 << 16
_GOLDEN = 0x9E3779B9  # 2³² over the golden ratio


class NothingCompiled:
    """Stands for the module `_steps` where that was not built. It declines every step."""

    def __getattr__(self, name: str) -> Callable[..., bool]:
        return lambda *arguments: False


try:
    compiled: Any = import_module("evomlp._steps")
except ImportError:
    compiled = NothingCompiled()


class Draws:
    """The random numbers of one step in NumPy: two independent draws for each value of an array.

    Args:
        rng: The run's generator, from which float64 draws come directly.
        key: What the compiled step was offered.
        like: An array of the shape and type wanted.
    """

    def __init__(self, rng: np.random.Generator, key: int, like: Array) -> None:
        self._rng = rng
        self._shape = like.shape
        self._words = words(key, like.size).reshape(like.shape) if like.dtype == "f4" else None

    def first(self, low: float, high: float) -> Array:
        """Returns the first draws, uniform between two bounds."""
        return self._uniform(self._words, low, high)

    def second(self, low: float, high: float) -> Array:
        """Returns the second draws, uniform between two bounds."""
        return self._uniform(None if self._words is None else self._words * _GOLDEN, low, high)

    def fine(self) -> Array:
        """Returns the first draws in [0, 1) with 24 bits, to hold against small probabilities."""
        if self._words is None:
            return self._rng.random(self._shape)
        return (self._words >> 8).astype(np.float32) / (1 << 24)

    def index(self, count: int) -> Array:
        """Returns the first draws as whole numbers from 0 to count - 1."""
        if self._words is None:
            return self._rng.integers(count, size=self._shape)
        return self._words.astype(np.int64) * count >> 32

    def _uniform(self, source: Array | None, low: float, high: float) -> Array:
        if source is None:
            return low + (high - low) * self._rng.random(self._shape)
        shift, step = np.array(shift_and_step(low, high), np.float32)
        return ((source >> 16).astype(np.float32) + shift) * step


def words(key: int, count: int) -> Array:
    """Returns a key's first words. The mixing constants are those that Chris Wellons found."""
    x: Array = np.arange(count, dtype=np.uint32) * _GOLDEN + (key & 0xFFFFFFFF)
    x = (x ^ x >> 16) * 0x21F0AAAD ^ key >> 32
    x = (x ^ x >> 15) * 0x735A2D97
    return x ^ x >> 15


def shift_and_step(low: float, high: float) -> tuple[float, float]:
    """Returns the two numbers by which (16 random bits + shift) * step is between the bounds."""
    step = (high - low) / _STEPS
    if step == 0:
        return 2.0**64, low / 2.0**64  # The bits vanish beside this shift.
    return low / step + 0.5, step


def uniform(
    rng: np.random.Generator, shape: Shape, low: float, high: float, dtype: np.dtype[np.floating]
) -> Array:
    """Draws numbers uniformly between two bounds.

    Args:
        rng: The run's generator.
        shape: The shape of the result.
        low: The lower bound.
        high: The upper bound.
        dtype: float32 for the quick 16-bit draws, or float64 for NumPy's.

    Returns:
        An array of that shape and type.
    """
    if dtype == np.float64 or low == high:
        return rng.uniform(low, high, shape).astype(dtype, copy=False)
    values = np.empty(shape, np.float32)
    key = rng.bit_generator.random_raw()
    if not compiled.fill(key, values.reshape(-1), *shift_and_step(low, high)):
        values[...] = Draws(rng, key, values.reshape(-1)).first(low, high).reshape(values.shape)
    return values


def normal(rng: np.random.Generator, shape: Shape, dtype: np.dtype[np.floating]) -> Array:
    """Draws standard normal numbers; in float32, from 65,536 equally likely ones within ±4.3."""
    if dtype == np.float64:
        return rng.standard_normal(shape)
    values = np.empty(shape, np.float32)
    key = rng.bit_generator.random_raw()
    if not compiled.look_up(key, values.reshape(-1), _normal_quantiles()):
        values[...] = _normal_quantiles()[words(key, values.size) >> 16].reshape(values.shape)
    return values


@cache
def _normal_quantiles() -> Array:
    probabilities = (np.arange(_STEPS // 2) + 0.5) / _STEPS
    lower_half = np.array(list(map(NormalDist().inv_cdf, probabilities.tolist())), np.float32)
    return np.concatenate([lower_half, -lower_half[::-1]])


def chance(rng: np.random.Generator, shape: Shape, probability: float | Array) -> Array:
    """Draws booleans that are each true with a given probability.

    Args:
        rng: The run's generator.
        shape: The shape of the result.
        probability: One probability, or an array of them that broadcasts to `shape`.

    Returns:
        A boolean array of that shape.
    """
    threshold = np.asarray(probability, np.float32)
    if threshold.ndim == 0 and threshold < 64 / _STEPS:  # 16 bits would round it by more than 1%.
        return rng.random(shape) < probability
    return uniform(rng, shape, 0.0, 1.0, threshold.dtype) < threshold
