"""Builds one model from a table: tries each recipe on held-out rows, keeps the best blend, and tunes the decision."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Fitness, Samples, Table, Targets
from evomlp.encoding import Encoding, Scaling
from evomlp.splitting import Split, folds
from evomlp_learn.measures import score, tune_decision
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_learn.outside import Ellipsoid
from evomlp_learn.recipes import Recipe, smooth_loss

SCALING = Scaling(inputs="robust")
FOLDS = 5
LARGE_TABLE = 5000
"""Past this many rows, recipes are tried once, on a subsample of this size, and the chosen ones trained on the rest."""
_MOST_VALIDATION_ROWS = 20_000
_PLACES_FOR_FOLDS, _PLACES_TO_REFIT = 8, 4


@dataclass(frozen=True)
class _Trial:
    recipe: Recipe
    members: list[Member]
    outputs: Array
    """On the held-out rows, each from a network that did not see it."""


def build_model(
    table: Table,
    recipes: Sequence[Recipe],
    measure: Fitness,
    seeds: Sequence[int],
    *,
    threads: int = 1,
) -> TrainedModel:
    rng = np.random.default_rng(seeds)
    encoding = Encoding.fit(table, SCALING)
    samples = encoding.samples(table)
    splits, final_rows = _plan(table, rng)
    held_rows = np.concatenate([rows for _, rows in splits])
    held_out, groups = samples.take(held_rows), None if table.groups is None else table.groups[held_rows]
    parts = [(samples.take(train).astype(np.float32), samples.inputs[rows]) for train, rows in splits]
    if table.target.levels and not all(np.ptp(train.targets.labels) for train, _ in parts):
        recipes = [recipe for recipe in recipes if not recipe.is_direct]  # AUC and its like need two classes.
    trials = [_try(recipe, parts, [*seeds, place], threads) for place, recipe in enumerate(recipes)]

    count = _PLACES_FOR_FOLDS if final_rows is None else _PLACES_TO_REFIT
    shares = _blend([trial for trial in trials if not trial.recipe.is_direct], held_out.targets, count)
    outputs = np.sum([share * trial.outputs for trial, share in shares], axis=0)
    decision = tune_decision(measure, outputs, held_out.targets, groups)
    for trial in trials:
        if trial.recipe.is_direct and _clearly_wins(trial.outputs, outputs, decision, measure, held_out.targets, rng):
            shares, decision = [(trial, 1.0)], Decision()

    if final_rows is None:
        members = [replace(member, share=share / len(splits)) for trial, share in shares for member in trial.members]
        model = TrainedModel(encoding, members, decision)
    else:
        final = samples.take(final_rows).astype(np.float32)
        # One network for each place in the blend: averaging them does what the folds' networks would.
        places = [trial.recipe for trial, share in shares for _ in range(round(share * count))]
        members = [
            replace(recipe.fit(final, [*seeds, place], threads), share=1 / len(places))
            for place, recipe in enumerate(places)
        ]
        model = TrainedModel(encoding, members, decision)
        if table.target.levels and not (table.in_time_order or shares[0][0].recipe.is_direct):
            decision = tune_decision(measure, model.average(held_out.inputs), held_out.targets, groups)
            model = replace(model, decision=decision)
    if not table.target.levels and table.target.values.min() >= 0:
        model = replace(model, decision=Decision(least=0))
    won = [{"recipe": str(trial.recipe), "share": share} for trial, share in shares]
    return replace(
        model,
        about={"won": won, "tried": len(recipes), "rows": len(table)},
        ellipsoid=Ellipsoid.fit(encoding, table.columns),
    )


def holdout(table: Table, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    size = max(1, min(round(share * len(table)), _MOST_VALIDATION_ROWS))
    train, _, held_out = Split(test=size).divide(table, rng)
    return train, held_out


def _plan(table: Table, rng: np.random.Generator) -> tuple[list[tuple[Array, Array]], Array | None]:
    """The splits to try recipes on, and the rows to train the chosen ones on again, if not to keep those networks."""
    if table.in_time_order:
        train, held_out = holdout(table, 0.25, rng)
        return [(train[-LARGE_TABLE:], held_out)], np.arange(len(table))
    if len(table) <= LARGE_TABLE:
        return folds(table, FOLDS, rng), None
    train, held_out = holdout(table, 0.12, rng)
    return [(np.sort(rng.permutation(train)[:LARGE_TABLE]), held_out)], train


def _try(recipe: Recipe, parts: list[tuple[Samples, Array]], seeds: list[int], threads: int) -> _Trial:
    members = [recipe.fit(train, [*seeds, fold], threads) for fold, (train, _) in enumerate(parts)]
    outputs = [member.outputs(inputs) for member, (_, inputs) in zip(members, parts, strict=True)]
    return _Trial(recipe, members, np.concatenate(outputs))


def _blend(trials: list[_Trial], targets: Targets, places: int) -> list[tuple[_Trial, float]]:
    """Fill a few equal places, each with the recipe that most lowers the average's loss.

    The smooth loss judges, since on a small table a count of mistakes would mostly reward luck.
    """
    loss, outputs = smooth_loss(targets), np.array([trial.outputs for trial in trials])
    picks: list[int] = []
    for _ in range(places):
        picks.append(int(loss.score((outputs[picks].sum(axis=0) + outputs) / (len(picks) + 1), targets).argmin()))
    return [(trials[pick], count / len(picks)) for pick, count in Counter(picks).most_common()]


def _clearly_wins(
    challenger: Array, holder: Array, decision: Decision, measure: Fitness, targets: Targets, rng: np.random.Generator
) -> bool:
    """On the user's measure, in 95% of bootstrap samples."""
    wins = 0
    for rows in rng.integers(len(targets), size=(60, len(targets))):
        drawn = targets.take(rows)
        scores = [score(measure, challenger[rows], drawn, Decision()), score(measure, holder[rows], drawn, decision)]
        wins += bool(np.diff(measure.loss(np.array(scores)))[0] > 0)
    return wins >= 57
