"""Tries `evomlp optimize` on five known functions that are sampled with noise.

    python benchmarks/best_inputs.py [SEED...]

For each seed, a table is drawn, and `train` and `optimize` run as commands with their defaults. The
first candidate is then put into the true function. The seconds are those of the whole command.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from workload import print_table

ROWS = 300
NOISE = 0.15
"""As a share of the true values' standard deviation."""


def uniform(rng, **ranges):
    return pd.DataFrame({name: rng.uniform(*ends, ROWS).round(3) for name, ends in ranges.items()})


def branin(rng):
    def true(t):
        valley = t.b - 5.1 * t.a**2 / (4 * np.pi**2) + 5 * t.a / np.pi - 6
        return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(t.a) + 10

    options = ["--minimize", "y", "--such-that", "a + b >= 8"]
    return uniform(rng, a=(-5, 10), b=(0, 15)), true, options, lambda t: t.a + t.b >= 8


def friedman(rng):
    def true(t):
        return 10 * np.sin(np.pi * t.x1 * t.x2) + 20 * (t.x3 - 0.5) ** 2 + 10 * t.x4 + 5 * t.x5

    table = uniform(rng, **{f"x{index}": (0, 1) for index in range(1, 11)})
    options = ["--maximize", "y", "--fix", "x5=0.5", "--such-that", "x1 / x2 >= 1.2"]
    return table, true, options, lambda t: (t.x5 == 0.5) & (t.x1 / t.x2 >= 1.2)


def mixture(rng):
    def true(t):
        a, b, c, d = (t[name] / 100 for name in "abcd")
        return 4 * a + 6 * b + 3 * c + d + 22 * a * b + 14 * a * c - 9 * b * d + 60 * a * b * c

    table = pd.DataFrame((100 * rng.dirichlet([2] * 4, ROWS)).round(1), columns=list("abcd"))
    table["d"] = (100 - table.a - table.b - table.c).round(1)
    options = ["--maximize", "y", "--such-that", "d >= 5"]
    return table, true, options, lambda t: (abs(t.a + t.b + t.c + t.d - 100) < 1e-9) & (t.d >= 5)


def reactor(rng):
    """A whole number and a category, and a pressure that follows the temperature."""

    def true(t):
        best_heat = t.catalyst.map({"Pt": 170, "Pd": 150, "Ni": 190})
        worth = t.catalyst.map({"Pt": 1.0, "Pd": 0.9, "Ni": 0.7})
        peak = np.exp(-(((t.heat - best_heat) / 25) ** 2))
        return 60 * worth * peak * (1 - np.exp(-t.passes / 2)) + 2 * t.pressure

    table = uniform(rng, heat=(120, 220))
    table["pressure"] = (table.heat / 40 + rng.normal(0, 0.3, ROWS)).round(2)
    table["passes"] = rng.integers(1, 9, ROWS)
    table["catalyst"] = rng.choice(["Pt", "Pd", "Ni"], ROWS)
    options = ["--maximize", "y", "--range", "passes=1:6", "--such-that", "catalyst != Pt"]
    return table, true, options, lambda t: t.passes.isin(range(1, 7)) & (t.catalyst != "Pt")


def hartmann(rng):
    sharpness = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]

    def true(t):
        offsets = t[["a", "b", "c"]].to_numpy()[:, None] - np.array(centres) / 1e4
        return -np.exp(-(sharpness * offsets**2).sum(axis=2)) @ [1, 1.2, 3, 3.2]

    options = ["--minimize", "y", "--such-that", "a == b / 2"]
    table = uniform(rng, a=(0, 1), b=(0, 1), c=(0, 1))
    return table, true, options, lambda t: abs(t.a - t.b / 2) < 1e-8


def trial(problem, seed, folder):
    """The share of training rows that are truly worse, whether conditions hold, and the seconds."""
    rng = np.random.default_rng(seed)
    table, true, options, meets = problem(rng)
    truth = np.asarray(true(table))
    table.assign(y=truth + rng.normal(0, NOISE * truth.std(), ROWS)).to_csv(
        folder / "t.csv", index=False
    )

    def evomlp(*arguments):
        command = [sys.executable, "-m", "evomlp_cli", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    evomlp("train", "t.csv", "--target", "y")
    start = time.perf_counter()
    evomlp("optimize", "t.model", *options, "--out", "best.csv")
    seconds = time.perf_counter() - start
    candidates = pd.read_csv(folder / "best.csv")
    sign = 1 if options[0] == "--maximize" else -1
    first = np.asarray(true(candidates))[0]
    return np.mean(sign * truth < sign * first), meets(candidates).all(), seconds


def main(seeds):
    rows = []
    for problem in (branin, friedman, mixture, reactor, hartmann):
        results = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                results.append(trial(problem, seed, Path(folder)))
        shares, met, seconds = np.array(results).T
        met = f"{met.sum():.0f} of {len(seeds)}"
        rows.append([problem.__name__, f"{shares.min():.1%}", met, f"{seconds.max():.1f}"])
    header = ["function", "training rows that are worse: least", "conditions met", "most seconds"]
    print_table(header, rows)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2])
