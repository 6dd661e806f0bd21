"""Estimates which inputs matter.

Weight decay treats all inputs alike, so a network can miss a few useful inputs among many useless
ones. Scaling each input by its relevance makes the decay weigh more on the useless ones.
"""

import numpy as np

from evomlp import Array, Samples

_TREES = 24
_MAX_ROWS = 3000
_MAX_INPUTS_PER_SPLIT = 64


def relevance(samples: Samples, rng: np.random.Generator) -> Array:
    """Returns each input's importance to a few extremely randomised trees, from 0 to 1."""
    from sklearn.ensemble import ExtraTreesRegressor

    samples = samples.take(rng.permutation(len(samples))[:_MAX_ROWS])
    trees = ExtraTreesRegressor(
        _TREES,
        min_samples_leaf=3,
        max_features=min(samples.inputs.shape[1], _MAX_INPUTS_PER_SPLIT),
        random_state=int(rng.integers(2**31)),
    )
    targets = samples.targets.values
    if targets.shape[1] == 1:
        targets = targets[:, 0]
    importances = trees.fit(samples.inputs, targets).feature_importances_
    if importances.max() > 0:
        return importances / importances.max()
    return np.ones(len(importances))
