"""Runs the sanitized builds in the working folder on awkward shapes.

It prints how many kernel evaluators it checked.
"""

import itertools

import _draws
import _kernel
import numpy as np

from evomlp_mlp import MLP, kernel
from support import CLASSES, random_samples

ROWS = (1, 17, 33, 64, 129)
HIDDEN = ([], [1], [7], [13, 5])
INPUTS = (1, 600)

kernel._kernel = _kernel
checked = 0
for task, rows, hidden, inputs in itertools.product(CLASSES, ROWS, HIDDEN, INPUTS):
    samples = random_samples(task, rows, inputs).astype(np.float32)
    network = MLP(hidden=hidden).network(inputs, samples.targets)
    points = np.random.default_rng(0).normal(0, 50, (3, network.dimension))
    points[2] = np.nan
    kinds = ["squared_error", "absolute_error"]
    if task != "regression":
        kinds += ["log_loss", "confusion"]
    for instructions in kernel.INSTRUCTION_SETS:
        evaluator = kernel.KernelEvaluator(network, samples, instructions)
        assert np.isfinite(evaluator.outputs(points)[:2]).all()
        for kind in kinds:
            assert np.isfinite(evaluator.reduce(points, kind)[:2]).all()
        checked += 1

for count in range(1100):
    _draws.fill(count, 0, 1, np.empty(count, np.float32))
print(checked)
