"""`evomlp train`: build a model, and estimate its score by building others that never see their test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Fitness, InputError, Table, Targets
from evomlp.encoding import Encoding
from evomlp.parallel import cores, map_in_order
from evomlp.sums import count_confusion
from evomlp_learn.estimate import Estimate, Splits, Tested, estimates_of, outer_splits, try_on
from evomlp_learn.measures import resolve_measure, title_of
from evomlp_learn.model import TrainedModel
from evomlp_learn.recipes import Choices, Recipe, recipes_for
from evomlp_learn.selection import LARGE_TABLE, SCALING, build_model

MIN_ROWS, MIN_GROUPS = 10, 3


@dataclass(frozen=True)
class Training:
    """Everything but the model comes from rows that took no part in fitting or choosing what predicted them."""

    model: TrainedModel
    measure: Fitness
    method: str
    estimates: dict[str, Estimate]
    at_random: Estimate | None
    """Of a model that takes the rows to be independent, if that was asked for."""
    least_clear_lead: float
    """Two standard errors of the model's lead over the constant."""
    actual: Array
    predicted: Array
    importance: dict[str, float]
    """How much worse the measure gets when a column is shuffled; largest first."""
    reliance: dict[str, float]
    """The same for the squared error, which also feels a column that decides only a few rows."""

    @property
    def confusion(self) -> Array:
        return count_confusion(self.predicted[None], self.actual, len(self.model.classes))[0].astype(int)


def prepare(table: Table, choices: Choices) -> tuple[Fitness, list[Recipe], Targets]:
    targets = Encoding.fit(replace(table, columns=table.columns[:1]), SCALING).target.encode(table.target.values)
    measure = resolve_measure(choices.metric, targets)
    return measure, recipes_for(choices, measure, targets), targets


def train(
    table: Table,
    choices: Choices,
    jobs: int | None = None,
    progress: Callable[[int, int, int], None] | None = None,
    independent: Table | None = None,
) -> Training:
    """Builds a model of the table and estimates its score.

    `independent` is the same table without its groups or its order, if its score under a random split is wanted too.
    """
    if len(table) < MIN_ROWS:
        raise InputError(f"{len(table)} rows are too few to validate a model on; it takes at least {MIN_ROWS}")
    if table.groups is not None and len(np.unique(table.groups)) < MIN_GROUPS:
        raise InputError(f"validating by group takes at least {MIN_GROUPS} groups")
    measure, recipes, targets = prepare(table, choices)
    splits, method = _outer_splits(table, choices)
    tasks: list[tuple[Table, tuple[Array, Array] | None, int]] = [(table, None, 0)]
    tasks += [(table, split, fold) for fold, split in enumerate(splits, 1)]
    if independent is not None:
        random_splits, _ = _outer_splits(independent, choices)
        tasks += [(independent, split, fold) for fold, split in enumerate(random_splits, 1)]

    # A large table is not copied to other processes; its runs take threads instead.
    threads = cores(jobs) if len(table) > 10 * LARGE_TABLE else 1
    calls = [(own, split, recipes, measure, [choices.seed, fold], threads) for own, split, fold in tasks]
    report, done = progress or (lambda *counts: None), []
    report(0, 0, len(calls))
    for found in map_in_order(_build_or_test, calls, 1 if threads > 1 else jobs):
        done.append(found)
        report(len(done), 0, len(calls))
    model = next(each for each in done if isinstance(each, TrainedModel))
    every_test = [each for each in done if isinstance(each, Tested)]
    tests, random_tests = every_test[: len(splits)], every_test[len(splits) :]

    estimates, error_of_lead = estimates_of(tests, splits, table, targets, measure)
    at_random = None
    if independent is not None:
        own_targets = prepare(independent, choices)[2]
        at_random = estimates_of(random_tests, random_splits, independent, own_targets, measure)[0]["model"]
    own = estimates["model"]
    about = {"measure": title_of(measure), "estimate": own.score, "standard_error": own.spread, "by": method}
    losses = np.nan_to_num([each.importance for each in tests]).mean(axis=0)
    importance, reliance = (
        {table.columns[index].name: float(own[index]) for index in np.argsort(-own, kind="stable")} for own in losses.T
    )
    return Training(
        model=replace(model, about=model.about | about),
        measure=measure,
        method=method,
        estimates=estimates,
        at_random=at_random,
        least_clear_lead=2 * error_of_lead,
        actual=table.target.values[np.concatenate([rows for _, rows in splits])],
        predicted=np.concatenate([each.predicted for each in tests]),
        importance=importance,
        reliance=reliance,
    )


def _outer_splits(table: Table, choices: Choices) -> tuple[Splits, str]:
    inputs = Encoding.fit(table.take(slice(LARGE_TABLE)), SCALING).width
    return outer_splits(table, inputs, np.random.default_rng(choices.seed))


def _build_or_test(
    table: Table,
    split: tuple[Array, Array] | None,
    recipes: Sequence[Recipe],
    measure: Fitness,
    seeds: list[int],
    threads: int,
) -> TrainedModel | Tested:
    if split is None:
        return build_model(table, recipes, measure, seeds, threads=threads)
    return try_on(table.take(split[0]), table.take(split[1]), recipes, measure, seeds, threads)
