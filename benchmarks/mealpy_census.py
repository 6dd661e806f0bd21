"""Tries whether each optimizer of the installed mealpy trains a network and passes `check`.

python benchmarks/mealpy_census.py
"""

from collections import Counter

import numpy as np

import evomlp
from evomlp.errors import cause_of
from evomlp.references import resolve
from evomlp.system.parallel import map_in_order
from evomlp.system.watchdog import TimeIsUp, time_limit
from evomlp.testing import CheckFailure, checks_for
from evomlp_mlp import MLP
from evomlp_modern.mealpy_bridge import algorithms
from evomlp_training.objective import Objective
from workload import samples

SECONDS_EACH = 120


def examine(algorithm):
    """Why it does not run, or else the first check that it fails."""
    reference = {"name": "mealpy", "algorithm": algorithm}
    try:
        with time_limit(SECONDS_EACH):
            objective = Objective(MLP(), resolve(evomlp.Fitness, "mse"), samples(100, 4))
            result = evomlp.solve(
                objective.instance((-10, 10), (-1, 1), [0]),
                resolve(evomlp.Optimizer, reference),
                2000,
            )
        assert result.evaluations == 2000 and np.isfinite(result.loss)
    except (Exception, TimeIsUp) as error:
        return "does not run", cause_of(error)
    try:
        with time_limit(SECONDS_EACH):
            for check in checks_for(reference):
                check()
    except CheckFailure as failure:
        return f"fails {check.name}", str(failure).splitlines()[1].strip()
    except TimeIsUp:
        return "is too slow to check", ""
    return "passes", ""


if __name__ == "__main__":
    names, verdicts = sorted(algorithms()), Counter()
    for name, (verdict, detail) in zip(
        names, map_in_order(examine, [(name,) for name in names], None), strict=True
    ):
        verdicts[verdict] += 1
        print(name, verdict, detail, sep="\t", flush=True)
    print(len(names), "optimizers:", dict(verdicts.most_common()))
