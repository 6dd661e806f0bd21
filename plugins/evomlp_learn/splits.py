"""Which splits `train` uses, by the size of a table and by whether it is a sequence.

The outer splits estimate a model's score. Within the training rows of each, the inner splits choose
among the learners.
"""

import numpy as np

from evomlp import Table
from evomlp_training.splitting import RowPair, blocks_in_time, folds, holdout

FOLDS = 5
LARGE_TABLE = 5000
"""Past this many rows, learners are tried on one holdout."""
_SMALL_DESIGN, _FOLDS_OF_A_SMALL_DESIGN = 32, 16
"""Nearly every run of a small designed experiment is needed to fit it."""
_MIN_ROWS_FOR_A_HOLDOUT = 1000
_MAX_CELLS_FOR_NESTING = 100_000
"""Past this many encoded cells, or LARGE_TABLE rows, one holdout gives the estimate."""

Splits = list[RowPair]


def outer_splits(table: Table, inputs: int, is_a_design: bool, seed: int) -> tuple[Splits, str]:
    """Returns the splits for the estimate, and the method in words.

    Args:
        table: All rows.
        inputs: How many inputs its columns become.
        is_a_design: Whether they are a designed experiment.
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
    splits = _folds(table, is_a_design, rng)
    return splits, f"{len(splits)}-fold nested cross-validation"


def inner_splits(table: Table, rng: np.random.Generator, is_a_design: bool) -> Splits:
    """Returns the splits to try learners on."""
    if table.in_time_order:
        return [holdout(table, 0.25, rng)]
    if len(table) > LARGE_TABLE:
        return [holdout(table, 0.12, rng)]
    return _folds(table, is_a_design, rng)


def _folds(table: Table, is_a_design: bool, rng: np.random.Generator) -> Splits:
    is_small = is_a_design and len(table) <= _SMALL_DESIGN
    return folds(table, _FOLDS_OF_A_SMALL_DESIGN if is_small else FOLDS, rng)
