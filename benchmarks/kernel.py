"""Times the kernel against a float64 NumPy loop over 200 networks, on one core.

    python benchmarks/kernel.py

Its rate counts only the layers' multiplications and additions, and is held against SGEMM's.
"""

import itertools

import numpy as np
from threadpoolctl import threadpool_limits

from evomlp_mlp import INSTRUCTION_SETS, Network
from evomlp_mlp.kernel import KernelEvaluator
from evomlp_mlp.numpy_evaluator import NumPyEvaluator
from workload import AGENTS, fastest, pin_to_one_core, print_table, samples

SHAPES = [(256, 34, 18), (224, 6, 4), (1536, 9, 6), (2048, 50, 32)]
ROUNDS = 15


def one_at_a_time(points, inputs, targets, hidden):
    weights = inputs.shape[1] * hidden
    errors = []
    for point in points:
        matrix = point[:weights].reshape(hidden, -1)
        biases = point[weights : weights + hidden]
        layer = 1 / (1 + np.exp(-(inputs @ matrix.T + biases)))
        error = 1 / (1 + np.exp(-(layer @ point[weights + hidden : -1] + point[-1]))) - targets
        errors.append(error @ error)
    return np.array(errors)


def measure(rows, inputs, hidden):
    data, network = samples(rows, inputs), Network(sizes=(inputs, hidden, 1))
    points = np.random.default_rng(1).uniform(-1, 1, (AGENTS, network.dimension)).astype(np.float32)
    exact = (
        points.astype(float),
        data.inputs.astype(float),
        data.targets.values[:, 0].astype(float),
        hidden,
    )
    evaluators = [
        NumPyEvaluator(network, data),
        *(KernelEvaluator(network, data, name) for name in INSTRUCTION_SETS),
    ]
    for evaluator in evaluators:
        totals = evaluator.reduce(points, "squared_error")
        np.testing.assert_allclose(totals, one_at_a_time(*exact), rtol=1e-5)
    square = np.ones((1024, 1024), np.float32)
    works = [lambda: square @ square, lambda: one_at_a_time(*exact)]
    for evaluator in evaluators:
        # The kernel would only copy the sums of a batch that came twice running.
        batches = itertools.cycle([-points, points])
        works.append(lambda e=evaluator, b=batches: e.reduce(next(b), "squared_error"))
    times = [[fastest(work, 2) for work in works] for _ in range(ROUNDS)]
    sgemm, loop, *others = np.min(times, axis=0)
    rate = 2 * AGENTS * rows * (inputs + 1) * hidden / others[-1]
    return [
        f"{rows}, {inputs}, {hidden}",
        f"{loop * 1e3:.2f} ms",
        *(f"{loop / seconds:.1f}x" for seconds in others),
        f"{rate / 1e9:.0f}",
        f"{rate / (2 * len(square) ** 3 / sgemm):.0%}",
    ]


if __name__ == "__main__":
    pin_to_one_core()
    with threadpool_limits(1):
        print_table(
            [
                "rows, inputs, hidden",
                "float64 loop",
                "NumPy",
                *INSTRUCTION_SETS,
                "GFLOP/s",
                "of SGEMM",
            ],
            [measure(*each) for each in SHAPES],
        )
