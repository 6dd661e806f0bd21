"""Tries learners on the splits of a table, and drops the hopeless ones after the first splits."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.splits import Splits
from evomlp_learn.stack import Stack

_SHARE_OF_THE_FIRST_ROUND = 0.4
_HOPELESS = 2.0
"""A learner is dropped if its loss is over so many times the best one's, and that is no luck."""
_MOST_NETWORKS = 5
_SEARCHES_ON_ALL_ROWS = 2

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Validation:
    """The rows on which learners are tried, and how their errors count.

    Attributes:
        rows: All rows to learn from.
        splits: The indices of each split's training and held-out rows.
        emphases: One or more ways to weigh the rows' losses, as (ways, rows). Each counts alike.
        threads: How many learners may run at once. It never changes the result.
    """

    rows: Rows
    splits: Splits
    emphases: Array
    threads: int = 1

    @cached_property
    def held_out_rows(self) -> Array:
        """The indices of the held-out rows of all splits, one split after another."""
        return np.concatenate([rows for _, rows in self.splits])

    def losses(self, outputs: Array) -> Array:
        """Maps outputs on the first held-out rows to their emphasised losses (ways, rows)."""
        rows = self.held_out_rows[: len(outputs)]
        return self.emphases[:, rows] * self.rows.losses(outputs, rows)

    def loss(self, outputs: Array) -> float:
        """Returns the mean logarithm of those losses' sums, or infinity if one is no number."""
        value = np.log(self.losses(outputs).sum(axis=1) + 1e-300).mean()
        return float(value) if np.isfinite(value) else np.inf

    def map(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Returns the work's answer for each item, computed on the threads."""
        if self.threads == 1:
            return [work(item) for item in items]
        pool = ThreadPoolExecutor(self.threads)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a learner.


@dataclass(eq=False)
class Trial:
    """A learner, and its fits on the first splits.

    Attributes:
        learner: What is tried.
        seeds: They determine its random draws.
        fits: One for each split so far.
        setting: The index of the setting that does best over those.
        outputs: That setting's outputs on their held-out rows, as (rows, outputs).
    """

    learner: Learner
    seeds: Sequence[int]
    fits: list[Fit] = field(default_factory=list)
    setting: int = 0
    outputs: Array = field(default_factory=lambda: np.empty((0, 0)))

    def advance(self, validation: Validation, splits: int) -> None:
        """Fits the learner until it has been tried on so many splits."""
        for index in range(len(self.fits), splits):
            training, held_out = (validation.rows.take(rows) for rows in validation.splits[index])
            rng = np.random.default_rng([*self.seeds, index])
            self.fits.append(self.learner.fit(training, held_out, rng))
        by_setting = np.concatenate([fit.outputs for fit in self.fits], axis=1)
        self.setting = int(np.argmin([validation.loss(outputs) for outputs in by_setting]))
        self.outputs = by_setting[self.setting].astype(np.float64)

    def networks(self, rows: Rows) -> list[Stack]:
        """Returns the networks for the model, which between them have learnt from all rows."""
        searched = [fit.network for fit in self.fits if fit.network]
        if len(searched) > 1:
            return searched
        fits = self.fits * _SEARCHES_ON_ALL_ROWS if searched else self.fits
        count = 1 if self.learner.is_convex else _MOST_NETWORKS
        return [fit.finish(self.setting, rows) for fit in fits[:count]]


def race(learners: Sequence[Learner], validation: Validation, seeds: Sequence[int]) -> list[Trial]:
    """Returns the trials, on all splits, of the learners that were not hopeless on the first."""
    trials = [Trial(learner, [*seeds, index]) for index, learner in enumerate(learners)]
    splits = len(validation.splits)
    first_round = max(1, round(_SHARE_OF_THE_FIRST_ROUND * splits))
    validation.map(lambda trial: trial.advance(validation, first_round), trials)
    best = min(trials, key=lambda trial: validation.loss(trial.outputs))
    trials = [trial for trial in trials if not _is_hopeless(trial, best, validation)]
    validation.map(lambda trial: trial.advance(validation, splits), trials)
    return [trial for trial in trials if np.isfinite(trial.outputs).all()]


def _is_hopeless(trial: Trial, best: Trial, validation: Validation) -> bool:
    losses, least = validation.losses(trial.outputs), validation.losses(best.outputs)
    is_far_behind = losses.sum(axis=1) > _HOPELESS * least.sum(axis=1)
    return bool(is_far_behind.all()) and is_clearly_lower(least, losses)


def is_clearly_lower(losses: Array, others: Array) -> bool:
    """Tells whether rows' losses (ways, rows) are lower by two standard errors, in every way."""
    leads = others - losses
    standard_errors = leads.std(axis=1) / np.sqrt(max(1, leads.shape[1] - 1))
    return bool(np.all(leads.mean(axis=1) > 2 * standard_errors))
