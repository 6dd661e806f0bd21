"""Compares our training MSE with an independent implementation's, under dgco-2024.

    python benchmarks/agreement.py [FOLDER]

reference.csv holds that implementation's 30 runs. A gap of more than four standard errors wants an
explanation.
"""

import csv
import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np

import evomlp
from workload import print_table

if __name__ == "__main__":
    spec = json.loads(files("evomlp_papers").joinpath("dgco-2024.json").read_text())
    spec["optimizers"] = [entry | {"label": entry["name"]} for entry in spec["optimizers"][1:]]
    spec["optimizers"] += ["dgco-greedy", "mvo", "random"]
    results = evomlp.run_study(spec, sys.argv[1] if sys.argv[1:] else "results/agreement")
    gaps = {dataset.label: [] for dataset in results.record.datasets}
    with Path(__file__).with_name("reference.csv").open() as stream:
        for row in csv.DictReader(stream):
            ours = results.values(row["dataset"], row["optimizer"], "train_loss")
            error = np.sqrt(ours.var(ddof=1) / len(ours) + float(row["train_mse_std"]) ** 2 / 30)
            gaps[row["dataset"]].append(
                f"{(ours.mean() - float(row['train_mse_mean'])) / error:+.1f}"
            )
    print_table(
        ["standard errors", *results.record.optimizers],
        [[name, *row] for name, row in gaps.items()],
    )
