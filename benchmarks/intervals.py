"""Measures the 90% intervals on real regressions, beside split-conformal ones.

    python benchmarks/intervals.py [reporting|development] [--simple]

Each table is cross-validated in three folds, and the folds' rows are pooled. The rival is the same
model, built on three quarters of the training rows, with one margin for all rows from its errors on
the other quarter. Its lower end is raised to 0 wherever ours is.
"""

import argparse

import numpy as np
from scipy.stats import gmean

import real_tables
from evomlp.system.parallel import map_in_order
from evomlp_learn.recipes import Choices
from evomlp_learn.training import final_model, resolve_choices, train
from evomlp_training.splitting import folds, holdout
from workload import print_table


def answers(model, table):
    return model.predicted_columns(model.encoding.inputs(table.columns))


def one_fold(name, fold, simple):
    """The actual values, our predictions and ends, and the rival's ends, as (6, rows)."""
    table, choices = real_tables.load(name), Choices(simple=simple)
    known, held_out = map(table.take, folds(table, 3, np.random.default_rng(0))[fold])
    ours = answers(train(known, choices, jobs=1).model, held_out)

    fitting, calibration = map(known.take, holdout(known, 0.25, np.random.default_rng(0)))
    rival = final_model(fitting, choices, resolve_choices(fitting, choices)[0], [0])
    errors = np.sort(np.abs(calibration.target.values - answers(rival, calibration)["prediction"]))
    margin = errors[min(len(errors), int(np.ceil(0.9 * (len(errors) + 1)))) - 1]
    centre = answers(rival, held_out)["prediction"]
    ends = [rival.decision.bounded(centre - margin), centre + margin]
    return np.array([held_out.target.values, ours["prediction"], ours["low"], ours["high"], *ends])


def figures(actual, predicted, low, high, rival_low, rival_high):
    """The coverage and that of each quarter of the predictions, ours and the rival's; the width."""
    quarters = np.array_split(np.argsort(predicted, kind="stable"), 4)
    shares = []
    for is_held in (
        (low <= actual) & (actual <= high),
        (rival_low <= actual) & (actual <= rival_high),
    ):
        shares += [is_held.mean(), *(is_held[rows].mean() for rows in quarters)]
    return [*shares, np.mean(high - low) / np.mean(rival_high - rival_low)]


def row_of(title, own, width):
    quarters = " ".join(f"{100 * share:.0f}" for share in own[1:5])
    return [
        title,
        f"{own[0]:.1%}",
        quarters,
        f"{own[5]:.1%}",
        f"{min(own[6:10]):.0%}",
        f"{width:.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="?", default="reporting", choices=real_tables.SETS)
    parser.add_argument("--simple", action="store_true")
    arguments = parser.parse_args()
    names = list(real_tables.SETS[arguments.tables]["regression"])
    calls = [(name, fold, arguments.simple) for name in names for fold in range(3)]
    results = list(map_in_order(one_fold, calls, None))
    by_table = np.array(
        [figures(*np.hstack(results[3 * i : 3 * i + 3])) for i in range(len(names))]
    )

    rows = [row_of(name, own, own[-1]) for name, own in zip(names, by_table, strict=True)]
    rows.append(row_of("mean", by_table.mean(axis=0), by_table[:, -1].mean()))
    header = ["", "held", "% by quarter", "conformal: held", "its worst quarter", "our width / its"]
    print_table(header, rows)
    print(f"The geometric mean of the widths' ratios is {gmean(by_table[:, -1]):.2f}.")


if __name__ == "__main__":
    main()
