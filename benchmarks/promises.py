"""Tests whether the score that `train` promises comes true on held-out rows.

    python benchmarks/promises.py [TABLE...]

Each of the reporting tables of real_tables.py is split twice, and `train` sees one part alone: 70%,
and then 30%, which leaves so many rows held out that their own score is nearly the truth.
"""

import sys

import numpy as np
from sklearn import metrics

import real_tables
from evomlp.system.parallel import map_in_order
from evomlp_learn.recipes import Choices
from evomlp_learn.training import train
from evomlp_training.splitting import Split
from workload import print_table

SPLITS, RESAMPLES = 2, 300
HELD_OUT = (0.3, 0.7)


def trial(name, seed, held_out):
    """The promised score and its standard error, and the held-out score and its own."""
    table, rng = real_tables.load(name), np.random.default_rng(seed)
    train_rows, _, test_rows = Split(test=held_out).divide(table, rng)
    found, test = train(table.take(train_rows), Choices(seed=seed), jobs=1), table.take(test_rows)
    actual, predicted = (
        test.target.values,
        found.model.predictions(found.model.outputs(test.columns)),
    )
    measure = metrics.accuracy_score if table.target.levels else metrics.r2_score
    units = np.arange(len(test)) if test.groups is None else test.groups
    members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
    draws = rng.integers(len(members), size=(RESAMPLES, len(members)))
    resampled = [np.concatenate([members[unit] for unit in draw]) for draw in draws]
    error = np.std([measure(actual[rows], predicted[rows]) for rows in resampled])
    promise = found.estimates["model"]
    return promise.score, promise.standard_error, measure(actual, predicted), error


def summary(trials):
    """Returns the mean scores, and how often they agree within two standard errors.

    That is counted twice: by the standard error of their difference, and by that of the promise.
    """
    promised, promise_errors, held_out, held_out_errors = trials.T
    misses = np.abs(promised - held_out)
    within = [
        np.sum(misses <= 2 * errors)
        for errors in (np.hypot(promise_errors, held_out_errors), promise_errors)
    ]
    return [
        f"{promised.mean():.3f}",
        f"{held_out.mean():.3f}",
        *(f"{count} of {len(trials)}" for count in within),
    ]


def main(names):
    for held_out in HELD_OUT:
        calls = [(name, seed, held_out) for name in names for seed in range(SPLITS)]
        trials = np.array(list(map_in_order(trial, calls, None)))
        rows = [
            [name, *summary(of_table)]
            for name, of_table in zip(names, np.split(trials, len(names)), strict=True)
        ]
        header = [
            f"{held_out:.0%} held out",
            "promised",
            "held out",
            "s.e. of the difference",
            "s.e. of the promise",
        ]
        print_table(header, [*rows, ["all", *summary(trials)]])


if __name__ == "__main__":
    main(sys.argv[1:] or [name for names in real_tables.REPORTING.values() for name in names])
