"""Draws uniform numbers in bulk.

From a NumPy generator the draws would cost as much as scoring the networks. So in float32 a call
takes one key from the run's generator, expands it by SplitMix64, and cuts each word into four
16-bit draws. Each draw is the middle of one of 65,536 equal steps.
"""

import numpy as np

from evomlp.data import Array

Shape = int | tuple[int, ...]
_STEPS = 1 << 16


def _fill_with_numpy(key: int, shift: float, scale: float, out: Array, /) -> None:
    """Fills `out` with (16-bit draw + shift) * scale, exactly as _draws.c does."""
    z = np.arange(1, (out.size + 3) // 4 + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + key
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    out[...] = (z ^ z >> 31).view(np.uint16)[: out.size].reshape(out.shape)
    out += np.float32(shift)
    out *= np.float32(scale)


try:
    from evomlp._draws import fill as _fill
except ImportError:
    _fill = _fill_with_numpy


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
    step = (high - low) / _STEPS
    _fill(rng.bit_generator.random_raw(), low / step + 0.5, step, values)
    return values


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
