"""Compares `train`'s defaults with an earlier evomlp, CatBoost and RealMLP on real tables.

    python benchmarks/tables.py [reporting|development|large] [--released PYTHON] [--rivals PYTHON]

Each table is cross-validated in three folds, by person on Parkinson's. `--released` is a Python
with commit 4197b4d and pandas, and `--rivals` one with catboost and pytabkit. Predictions are kept
in .benchmarks/tables; delete a contestant's folder there to run it again.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import metrics

import real_tables
from evomlp_training.splitting import folds
from workload import print_table

FOLDER = Path(__file__).parent.parent / ".benchmarks" / "tables"
FOLDS = 3
LEAST_PROBABILITY = 1e-7


def written(name: str) -> Path:
    """Returns a file with the table and each row's fold."""
    path = FOLDER / f"{name}.csv"
    if not path.exists():
        frame, _ = real_tables.frame_of(name)
        fold_of_row = np.empty(len(frame), int)
        splits = folds(real_tables.load(name), FOLDS, np.random.default_rng(0))
        for fold, (_, rows) in enumerate(splits):
            fold_of_row[rows] = fold
        FOLDER.mkdir(parents=True, exist_ok=True)
        frame.assign(fold=fold_of_row).to_csv(path, index=False)
    return path


def figures(name: str, contestant: str) -> tuple[float, float, float]:
    """Returns the RMSE and R², or the log loss and accuracy; and the seconds of one fit."""
    actual = pd.read_csv(written(name))["y"].to_numpy()
    saved = np.load(FOLDER / contestant / f"{name}.npz")
    predicted, seconds = saved["predicted"], float(saved["seconds"])
    if predicted.ndim == 1:
        rmse = metrics.root_mean_squared_error(actual, predicted)
        return rmse, metrics.r2_score(actual, predicted), seconds
    labels = np.unique(actual.astype(str), return_inverse=True)[1]
    of_the_truth = predicted[np.arange(len(labels)), labels].clip(LEAST_PROBABILITY)
    return -np.log(of_the_truth).mean(), np.mean(predicted.argmax(axis=1) == labels), seconds


def report(task: str, names: list[str], contestants: list[str]) -> None:
    results = np.array([[figures(name, who) for who in contestants] for name in names])
    errors, scores, seconds = results.transpose(2, 0, 1)
    rows = []
    for name, own_errors, own_scores in zip(names, errors, scores, strict=True):
        cells = [f"**{x:.4g}**" if x == own_errors.min() else f"{x:.4g}" for x in own_errors]
        if task == "classification":
            cells = [f"{cell} ({x:.3f})" for cell, x in zip(cells, own_scores, strict=True)]
        rows.append([name, *cells])
    shares = errors[:, :1] / errors[:, 1:]
    ahead = [f"{count} of {len(names)}" for count in (shares < 1).sum(axis=0)]
    rows += [
        ["ours as a share of theirs: geometric mean", "", *(f"{x:.3f}" for x in gmean(shares))],
        ["the same: worst table", "", *(f"{x:.3f}" for x in shares.max(axis=0))],
        ["tables on which we are ahead", "", *ahead],
        [f"mean {'R²' if task == 'regression' else 'accuracy'}"]
        + [f"{x:.3f}" for x in scores.mean(axis=0)],
        ["CPU seconds a fit: geometric mean", *(f"{x:.1f}" for x in gmean(seconds))],
    ]
    print_table(["RMSE" if task == "regression" else "log loss (accuracy)", *contestants], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="?", default="reporting", choices=real_tables.SETS)
    parser.add_argument("--released", metavar="PYTHON")
    parser.add_argument("--rivals", metavar="PYTHON")
    arguments = parser.parse_args()
    contestants = {"evomlp": (sys.executable, "evomlp")}
    if arguments.released:
        contestants["4197b4d"] = (arguments.released, "evomlp")
    if arguments.rivals:
        contestants["CatBoost"] = (arguments.rivals, "catboost")
        if arguments.tables != "large":  # There it would take hours.
            contestants["RealMLP"] = (arguments.rivals, "realmlp")

    script = Path(__file__).with_name("table_contestant.py")
    for task, names in real_tables.SETS[arguments.tables].items():
        paths = [written(name) for name in names]
        for title, (python, kind) in contestants.items():
            subprocess.run([python, script, kind, FOLDER / title, *paths], check=True)
        report(task, list(names), list(contestants))


if __name__ == "__main__":
    main()
