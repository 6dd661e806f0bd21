"""How near the true optimum `train`'s model puts its own, on central composite designs.

    python benchmarks/designs_of_experiments.py

Each trial draws a peak inside the design, measures its 13 runs with noise, and fits the estimator
and a least-squares quadratic. The regret is the true response lost at the predicted optimum.
"""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from evomlp.system.parallel import map_in_order
from evomlp_learn import EvoMLPRegressor
from workload import print_table

TRIALS = 40
AXIAL = np.sqrt(2)
CORNERS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
STAR = [(-AXIAL, 0), (AXIAL, 0), (0, -AXIAL), (0, AXIAL)]
DESIGN = np.array([*CORNERS, *STAR, *[(0, 0)] * 5])
GRID = np.stack(np.meshgrid(*[np.linspace(-AXIAL, AXIAL, 141)] * 2), axis=-1).reshape(-1, 2)


def trial(shape: str, noise: float, seed: int) -> list[float]:
    """Returns each fit's regret and then each one's error in the height of its optimum."""
    rng = np.random.default_rng(seed)
    peak, (first, second) = rng.uniform(-0.7, 0.7, 2), rng.uniform(2, 6, 2)
    twist = rng.uniform(-0.5, 0.5) * np.sqrt(first * second)
    curvature = np.array([[first, twist], [twist, second]])

    def response(points):
        drop = np.vecdot((points - peak) @ curvature, points - peak)
        return 80 - drop if shape == "quadratic" else 65 + 15 * np.exp(-drop / 10)

    measured = response(DESIGN) + rng.normal(0, noise, len(DESIGN))
    fits = [EvoMLPRegressor(), make_pipeline(PolynomialFeatures(2), LinearRegression())]
    surfaces = [fit.fit(DESIGN, measured).predict(GRID) for fit in fits]
    regrets = [80 - response(GRID[surface.argmax()]) for surface in surfaces]
    return [*regrets, *(abs(surface.max() - 80) for surface in surfaces)]


def main() -> None:
    rows = []
    for shape, noise in [("quadratic", 0.1), ("quadratic", 0.5), ("quadratic", 1.5), ("bell", 0.1)]:
        calls = [(shape, noise, seed) for seed in range(TRIALS)]
        means = np.mean(list(map_in_order(trial, calls, None)), axis=0)
        rows.append([shape, noise, *(f"{mean:.4f}" for mean in means)])
    header = ["true peak", "noise", "regret: evomlp", "quadratic", "height: evomlp", "quadratic"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
