"""Which splits `train` uses, by the size of a table and by whether it is a sequence.

The outer splits estimate a model's score. Within the training rows of each, the inner splits choose
among the recipes.
"""

import numpy as np

from evomlp import Array, Table
from evomlp_training.splitting import RowPair, blocks_in_time, folds, holdout

FOLDS = 5
LARGE_TABLE = 5000
"""Past this many rows, recipes are tried only once, on a subsample of this size."""
_MIN_ROWS_FOR_A_HOLDOUT = 1000
_MAX_CELLS_FOR_NESTING = 100_000
"""Past this many encoded cells, or LARGE_TABLE rows, one holdout gives the estimate."""

Splits = list[RowPair]


def outer_splits(table: Table, inputs: int, seed: int) -> tuple[Splits, str]:
    """Returns the splits for the estimate, and the method in words.

    Args:
        table: All rows.
        inputs: How many inputs its columns become.
        seed: Of the draws.
    """
    rng = np.random.default_rng(seed)
    is_large = len(table) > LARGE_TABLE or len(table) * inputs > _MAX_CELLS_FOR_NESTING
    if is_large and len(table) >= _MIN_ROWS_FOR_A_HOLDOUT:
        train_rows, test_rows = holdout(table, 0.2, rng)
        tested = f"{len(test_rows):,} rows"
        if table.in_time_order:
            tested = f"the last {tested}"
        return [(train_rows, test_rows)], f"a holdout of {tested}"
    if table.in_time_order:
        splits = blocks_in_time(len(table))
        tested = f"the last {sum(len(rows) for _, rows in splits):,} rows"
        return splits, f"{tested}, in {len(splits)} blocks, each from the rows before it"
    splits = folds(table, FOLDS, rng)
    return splits, f"{len(splits)}-fold nested cross-validation"


def inner_splits(table: Table, rng: np.random.Generator) -> tuple[Splits, Array | None]:
    """Returns the splits to try recipes on, and the rows to train the chosen ones on again.

    The rows are None under cross-validation, where the model keeps the networks of the folds.
    """
    if table.in_time_order:
        train_rows, held_out_rows = holdout(table, 0.25, rng)
        return [(train_rows[-LARGE_TABLE:], held_out_rows)], np.arange(len(table))
    if len(table) <= LARGE_TABLE:
        return folds(table, FOLDS, rng), None
    train_rows, held_out_rows = holdout(table, 0.12, rng)
    subsample = np.sort(rng.permutation(train_rows)[:LARGE_TABLE])
    return [(subsample, held_out_rows)], train_rows
