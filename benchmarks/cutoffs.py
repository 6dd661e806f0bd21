"""Times whole runs with cutoffs against the same runs without, in turns on one pinned core.

    python benchmarks/cutoffs.py

The runs are those of speed.py, and one column trains on F1.
"""

from dataclasses import replace
from statistics import geometric_mean

import numpy as np

import evomlp
from evomlp.references import resolve
from evomlp_mlp import MLP
from evomlp_training.objective import Objective
from workload import AGENTS, fastest, pin_to_one_core, print_table, training_rows

COLUMNS = [(name, "mse") for name in ("pso", "gwo", "dgco", "dgco-greedy", "de")] + [("pso", "f1")]
SEEDS = 3


def gain(samples, optimizer, fitness):
    def run(seed, cutoffs):
        objective = Objective(MLP(), resolve(evomlp.Fitness, fitness), samples)
        instance = replace(objective.instance((-10, 10), (-1, 1), [seed]), cutoffs=cutoffs)
        return evomlp.solve(instance, f"{optimizer}[population={AGENTS}]", 70_000)

    seconds = np.zeros(2)
    for seed in range(SEEDS):
        np.testing.assert_array_equal(run(seed, True).best, run(seed, False).best)
        seconds += [fastest(lambda s=seed, c=cutoffs: run(s, c), 2) for cutoffs in (False, True)]
    return seconds[0] / seconds[1]


if __name__ == "__main__":
    pin_to_one_core()
    gains = {
        table: [
            gain(samples, optimizer, fitness)
            if samples.targets.classes or fitness == "mse"
            else None
            for optimizer, fitness in COLUMNS
        ]
        for table, samples in training_rows()
    }
    columns = zip(*gains.values(), strict=True)
    gains["geometric mean"] = [geometric_mean(filter(None, column)) for column in columns]
    header = [name if fitness == "mse" else f"{name} on F1" for name, fitness in COLUMNS]
    rows = [[table, *(f"{x:.2f}" if x else "" for x in row)] for table, row in gains.items()]
    print_table(["times as fast with cutoffs", *header], rows)
