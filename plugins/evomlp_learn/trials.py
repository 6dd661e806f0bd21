"""Tries learners on the splits of a table, and drops the hopeless ones after each split."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.splits import Splits
from evomlp_learn.stack import Stack

_HOPELESS = {"linear": 1.6, "sigmoid": 2.0, "softmax": 2.0}
"""A learner is dropped if its loss is over so many times the best one's, and that is no luck."""
_DECISIVE = 20.0
"""It must also be behind by so much log likelihood. A few easy rows would favour the rash."""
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
            # The slow learners are listed last. Starting with them keeps all threads busy.
            return list(pool.map(work, reversed(items)))[::-1]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # After Ctrl-C no further one starts.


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

    @classmethod
    def on_all_splits(cls, learner: Learner, validation: Validation, seeds: Sequence[int]) -> Self:
        """Returns the finished trial of a learner."""
        trial = cls(learner, seeds)
        trial.advance(validation, len(validation.splits))
        return trial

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
    """Returns the trials, on all splits, of the learners that never became hopeless."""
    trials = [Trial(learner, [*seeds, index]) for index, learner in enumerate(learners)]
    for splits in range(1, len(validation.splits) + 1):
        if splits > 1:
            best = min(trials, key=lambda trial: validation.loss(trial.outputs))
            trials = [trial for trial in trials if not _is_hopeless(trial, best, validation)]
        validation.map(partial(Trial.advance, validation=validation, splits=splits), trials)
    return [trial for trial in trials if np.isfinite(trial.outputs).all()]


def _is_hopeless(trial: Trial, best: Trial, validation: Validation) -> bool:
    """It must be so in every way to weigh the rows."""
    losses, least = validation.losses(trial.outputs), validation.losses(best.outputs)
    gaps, link, rows = losses - least, validation.rows.link, losses.shape[1]
    ratios = (losses.sum(axis=1) + 1e-30) / (least.sum(axis=1) + 1e-30)
    log_likelihoods = rows / 2 * np.log(ratios) if link == "linear" else gaps.sum(axis=1)
    is_clear = gaps.mean(axis=1) > 2 * gaps.std(axis=1) / np.sqrt(rows)
    return bool(np.all((ratios > _HOPELESS[link]) & (log_likelihoods > _DECISIVE) & is_clear))
