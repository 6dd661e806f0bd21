"""The first distribution of the methods that sample from a Gaussian."""

import numpy as np

import evomlp
from evomlp import Array

SAMPLE_SIZE = 30


def initial_gaussian(search: evomlp.Search) -> tuple[Array, Array]:
    """Returns a mean and a standard deviation for each coordinate, in float64.

    The mean is the first starting point. The deviations are in proportion to the box's widths, and
    on average half those of the other starting points.
    """
    points = search.sample(SAMPLE_SIZE).astype(np.float64)
    widths = (search.upper - search.lower).astype(np.float64)
    proportions = np.maximum(widths / (widths.max() or 1), 1e-9)
    scale = float(np.mean(points[1:].std(axis=0) / proportions)) / 2
    return points[0], proportions * (scale or 1.0)
