"""How a way of building models scores on rows that it never saw, and which columns it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evomlp import Array, Fitness, Table, Targets
from evomlp.splitting import folds
from evomlp_learn.measures import as_judged, judges_decisions, score, title_of
from evomlp_learn.model import Decision, TrainedModel
from evomlp_learn.recipes import Recipe, linear_recipes
from evomlp_learn.selection import FOLDS, LARGE_TABLE, build_model, holdout

FEWEST_ROWS_FOR_A_HOLDOUT = 1000
MOST_CELLS_FOR_NESTING = 100_000
"""Past this many encoded cells, or LARGE_TABLE rows, one holdout gives the estimate."""
_BLOCKS_IN_TIME, _SHARE_TESTED_IN_TIME = 4, 0.4
_STRETCHES_IN_TIME = 12
_MOST_ROWS_FOR_IMPORTANCE = 2000

Splits = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Estimate:
    score: float
    """On the tested rows."""
    spread: float
    """Its standard error, by resampling those rows, their groups, or stretches of their time."""


@dataclass(frozen=True)
class Tested:
    """By contestant: outputs in the user's units, and decided classes as 0 and 1 where the measure judges those."""

    judged: dict[str, Array]
    predicted: Array
    importance: Array
    """By column, how much the measure and then the squared error worsen when it is shuffled."""


def outer_splits(table: Table, inputs: int, rng: np.random.Generator) -> tuple[Splits, str]:
    """Pairs of training and tested rows, and the method in words."""
    is_large = len(table) > LARGE_TABLE or len(table) * inputs > MOST_CELLS_FOR_NESTING
    if is_large and len(table) >= FEWEST_ROWS_FOR_A_HOLDOUT:
        split = holdout(table, 0.2, rng)
        return [split], f"a holdout of {'the last ' * table.in_time_order}{len(split[1]):,} rows"
    if not table.in_time_order:
        splits = folds(table, FOLDS, rng)
        return splits, f"{len(splits)}-fold nested cross-validation"
    ends = np.linspace((1 - _SHARE_TESTED_IN_TIME) * len(table), len(table), _BLOCKS_IN_TIME + 1).round().astype(int)
    splits = [(np.arange(first), np.arange(first, end)) for first, end in pairwise(ends)]
    return splits, f"the last {len(table) - ends[0]:,} rows, in {len(splits)} blocks, each from the rows before it"


def try_on(
    known: Table, unseen: Table, recipes: Sequence[Recipe], measure: Fitness, seeds: list[int], threads: int
) -> Tested:
    model = build_model(known, recipes, measure, seeds, threads=threads)
    targets = model.encoding.target.encode(unseen.target.values)
    linear = build_model(known, linear_recipes(targets), measure, seeds, threads=threads)
    outputs = model.outputs(unseen.columns)
    judged = {
        "model": as_judged(measure, outputs, targets, model.decision),
        "linear model": as_judged(measure, linear.outputs(unseen.columns), targets, linear.decision),
    }
    return Tested(judged, model.predictions(outputs), _importance(model, unseen, measure, seeds))


def estimates_of(
    tests: Sequence[Tested], splits: Splits, table: Table, targets: Targets, measure: Fitness
) -> tuple[dict[str, Estimate], float]:
    """Returns each contestant's estimate, and the standard error of the model's lead over the constant."""
    rows = np.concatenate([tested for _, tested in splits])
    judged = {name: np.concatenate([each.judged[name] for each in tests]) for name in tests[0].judged}
    # Outside a sequence, one constant serves all folds: a fold's own would lean against the rows that it left out.
    constants = [
        np.tile(_best_constant(measure, targets.take(known) if table.in_time_order else targets), (len(tested), 1))
        for known, tested in splits
    ]
    judged["constant"] = targets.restore(np.concatenate(constants))
    units = rows if table.groups is None else table.groups[rows]
    if table.in_time_order:
        units = np.arange(len(rows)) * _STRETCHES_IN_TIME // len(rows)
    fold_of_row = np.repeat(np.arange(len(splits)), [len(tested) for _, tested in splits])
    truth = targets.restored.take(rows)
    if table.in_time_order and title_of(measure) == "r2":
        # Each block's model has seen the level of the block before. Pooled, R² would count that as skill.
        levels = (np.bincount(fold_of_row, truth.values[:, 0]) / np.bincount(fold_of_row))[fold_of_row, None]
        truth = replace(truth, values=truth.values - levels)
        judged = {name: outputs - levels for name, outputs in judged.items()}
    scores = {name: _scores(measure, outputs, truth, units, fold_of_row) for name, outputs in judged.items()}
    estimates = {name: Estimate(float(own[0]), _standard_error(own)) for name, own in scores.items()}
    return estimates, _standard_error(scores["model"] - scores["constant"])


def _standard_error(scores: Array) -> float:
    replicas = scores[1:][np.isfinite(scores[1:])]
    return float(replicas.std()) if len(replicas) else np.nan


def _best_constant(measure: Fitness, targets: Targets) -> Array:
    """Of the mean and the median, or of the classes, whichever suits the measure."""
    options = [targets.values.mean(axis=0), np.median(targets.values, axis=0)]
    if judges_decisions(measure, targets):
        options = list(np.eye(len(targets.classes))[:, -targets.values.shape[1] :])
    scores = [score(measure, np.tile(option, (len(targets), 1)), targets, Decision()) for option in options]
    return options[int(np.nan_to_num(measure.loss(np.array(scores)), nan=np.inf).argmin())]


def _scores(measure: Fitness, judged: Array, truth: Targets, units: Array, fold_of_row: Array) -> Array:
    """The score on the tested rows, and then on each of 200 resamples, which are the same in every call."""
    # Different folds' models rank on different scales, so a measure such as AUC is taken fold by fold.
    by_fold = bool(truth.classes) and measure.kind is None and not judges_decisions(measure, truth)

    def scored(rows: Array) -> float:
        parts = [rows[fold_of_row[rows] == fold] for fold in np.unique(fold_of_row[rows])] if by_fold else [rows]
        scores = np.array([measure.score(judged[None, part], truth.take(part))[0] for part in parts])
        return float(scores[np.isfinite(scores)].mean()) if np.isfinite(scores).any() else np.nan

    rng, unit_of_row = np.random.default_rng(0), np.unique(units, return_inverse=True)[1]
    count, rows = unit_of_row.max() + 1, np.arange(len(truth))
    copies = (np.bincount(rng.integers(count, size=count), minlength=count)[unit_of_row] for _ in range(200))
    return np.array([scored(rows), *(scored(np.repeat(rows, times)) for times in copies)])


def _importance(model: TrainedModel, table: Table, measure: Fitness, seeds: list[int]) -> Array:
    rng = np.random.default_rng(seeds)
    samples = model.encoding.samples(table.take(rng.permutation(len(table))[:_MOST_ROWS_FOR_IMPORTANCE]))
    repeats = max(1, min(5, 30_000 // (len(samples) * len(table.columns))))
    inputs, targets = (
        np.tile(samples.inputs, (repeats, 1)),
        samples.targets.take(np.tile(np.arange(len(samples)), repeats)),
    )

    def losses() -> list[float]:
        outputs = model.average(inputs)
        own = measure.loss(np.array(score(measure, outputs, targets, model.decision)))
        return [float(own), float(np.square(outputs - targets.values).mean())]

    found = [losses()]
    for span in model.encoding.spans():
        kept = inputs[:, span].copy()
        inputs[:, span] = rng.permutation(kept)
        found.append(losses())
        inputs[:, span] = kept
    return np.array(found[1:]) - found[0]
