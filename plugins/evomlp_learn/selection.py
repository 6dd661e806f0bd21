"""Builds one model from a table.

Unlike learners are tried on held-out rows, the best blend of them goes on to learn from all rows,
and the decision rule is tuned for the user's measure.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evomlp import Array, Fitness, InputError, Table, Targets
from evomlp_learn.blending import Blend, best_blend
from evomlp_learn.candidates import candidates_for
from evomlp_learn.designs import FEW_ROWS, are_a_design, quadratic_lacks_fit
from evomlp_learn.direct import clearly_wins, direct_trial
from evomlp_learn.intervals import Margin
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_learn.outside import Ellipsoid
from evomlp_learn.portfolio.learner import Learner
from evomlp_learn.portfolio.quadratic import Quadratic
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.portfolio.transformed import spans_decades
from evomlp_learn.recipes import Choices
from evomlp_learn.splits import inner_splits
from evomlp_learn.trials import Trial, Validation, race
from evomlp_learn.tuning import tune_decision
from evomlp_learn.weights import effective_rows, repeated_by_weight, weights_of
from evomlp_networks.layers import Dense
from evomlp_training.encoding import Encoding, Scaling

SCALING = Scaling(inputs="robust")

Candidates = Callable[[Choices, Rows, Targets], Sequence[Learner]]
"""A function that returns the learners to try for one target, given its rows and its form."""


@dataclass(frozen=True)
class _Part:
    """A blend, which gives the outputs of one target or of all.

    Attributes:
        blend: Its trials and their shares.
        rows: The rows that it learns from.
        tried: How many learners were tried for it.
        target: The index of its target among several, or None.
    """

    blend: Blend
    rows: Rows
    tried: int
    target: int | None = None


def build_model(
    table: Table,
    choices: Choices,
    measure: Fitness,
    seeds: Sequence[int],
    *,
    candidates: Candidates | None = None,
) -> TrainedModel:
    """Builds the blend that validation inside the table favours.

    Args:
        table: The rows to learn from. Every split respects its groups or its time order.
        choices: What the user has fixed.
        measure: The user's measure, for which the decision rule is tuned.
        seeds: The integers that determine every split and search.
        candidates: Gives the only learners to try. By default `candidates_for` does, and a search
            on the measure itself may replace their blend, and a number gets its interval.

    Returns:
        The model. Its `about` says which learners won, of how many, and on how many rows.
    """
    rng = np.random.default_rng(seeds)
    choices = choices.for_the_blend
    encoding = Encoding.fit(table, SCALING)
    rows = rows_of(table, encoding)
    as_a_design = choices.allow_any_learner and not candidates and are_a_design(rows)
    splits = inner_splits(table, rng, as_a_design)
    validation = Validation(rows, splits, rows.weights[None], choices.threads)
    groups = None if table.groups is None else table.groups[validation.held_out_rows]

    parts = []
    for index, form in enumerate(encoding.form.each):
        own = _for_one_target(validation, index, table)
        learners = (candidates or candidates_for)(choices, own.rows, form)
        trials = race(learners, own, [*seeds, index])
        if not trials:
            raise InputError("no network gave numbers for the held-out rows; try another optimizer")
        blend = best_blend(trials, own, _cases(rows.weights[validation.held_out_rows], groups))
        if as_a_design:
            blend = _or_the_quadratic(blend, own)
        parts.append(
            _Part(blend, own.rows, len(learners), index if table.further_targets else None)
        )

    outputs = np.hstack([part.blend.outputs for part in parts])
    decision = _decision(table, encoding, measure, outputs, validation)
    tried = max(part.tried for part in parts)
    direct = None if candidates else direct_trial(choices, measure, encoding, validation, seeds)
    if direct:
        tried += 1
        if clearly_wins(direct, outputs, decision, measure, encoding.form, validation, rng):
            parts = [_Part(Blend([(direct, 1.0)]), rows, 1)]
            decision = Decision(least=decision.least)

    return TrainedModel(
        encoding,
        _members(parts, validation),
        decision,
        about={"won": _winners(parts, table), "tried": tried, "rows": len(table)},
        ellipsoid=Ellipsoid.fit(encoding, table.columns),
        margins=() if candidates or table.target.levels else _margins(parts, validation),
    )


def rows_of(table: Table, encoding: Encoding) -> Rows:
    """Returns a table's rows as a learner gets them."""
    inputs = encoding.inputs(table.columns, np.float32)
    return Rows.of(inputs, encoding.targets(table), weights_of(table))


def is_a_design(table: Table) -> bool:
    """Tells whether a table is a designed experiment, without encoding a long one."""
    return len(table) <= FEW_ROWS and are_a_design(rows_of(table, Encoding.fit(table, SCALING)))


def _for_one_target(validation: Validation, index: int, table: Table) -> Validation:
    """Where a target spans decades, its relative errors count as much as its absolute ones."""
    if table.target.levels:
        return validation
    rows = replace(validation.rows, targets=validation.rows.targets[:, [index]])
    amounts = table.targets[index].values
    emphases = [rows.weights]
    if spans_decades(amounts):
        least = np.quantile(amounts, 0.05)
        emphases.append(rows.weights * np.square(least / (least + amounts)))
    return replace(validation, rows=rows, emphases=np.array(emphases))


def _or_the_quadratic(blend: Blend, validation: Validation) -> Blend:
    squares = validation.losses(blend.outputs)[0]
    if quadratic_lacks_fit(validation.rows, float(squares.mean()), len(squares)):
        return blend
    return Blend([(Trial.on_all_splits(Quadratic(), validation, [0]), 1.0)])


def _cases(weights: Array, groups: Array | None) -> float:
    """Rows in groups are worth more than their groups, and less than as many independent rows."""
    rows = effective_rows(weights)
    return rows if groups is None else float(np.sqrt(rows * len(np.unique(groups))))


def _decision(
    table: Table, encoding: Encoding, measure: Fitness, outputs: Array, validation: Validation
) -> Decision:
    if not table.target.levels:
        least = tuple(0 if target.values.min() >= 0 else None for target in table.targets)
        return Decision(least=least if len(least) > 1 else least[0])
    repeats = repeated_by_weight(validation.rows.weights[validation.held_out_rows])
    rows = validation.held_out_rows[repeats]
    units = rows if table.groups is None else table.groups[rows]
    return tune_decision(measure, outputs[repeats], encoding.targets(table).take(rows), units)


def _margins(parts: list[_Part], validation: Validation) -> list[Margin]:
    held_out = validation.rows.take(validation.held_out_rows)
    outputs = np.hstack([part.blend.outputs for part in parts])
    disagreement = np.hstack([part.blend.disagreement for part in parts])
    return [
        Margin.fit(held_out.inputs, output, own, target - output, held_out.weights)
        for output, own, target in zip(outputs.T, disagreement.T, held_out.targets.T, strict=True)
    ]


def _members(parts: list[_Part], validation: Validation) -> list[Member]:
    """A trial's networks divide its share equally. One target's give 0 for the other targets."""
    targets = validation.rows.targets.shape[1]

    def members_of(chosen: tuple[_Part, Trial, float]) -> list[Member]:
        part, trial, share = chosen
        networks = [part.blend.sharpen(network) for network in trial.networks(part.rows)]
        if part.target is not None:
            placing = Dense(np.eye(targets)[:, [part.target]], np.zeros(targets))
            networks = [network.then(placing) for network in networks]
        return [Member(network, share / len(networks)) for network in networks]

    chosen = [(part, trial, share) for part in parts for trial, share in part.blend.shares]
    return [member for members in validation.map(members_of, chosen) for member in members]


def _winners(parts: list[_Part], table: Table) -> list[dict[str, Any]]:
    winners = []
    for part in parts:
        target = {} if part.target is None else {"target": table.targets[part.target].name}
        for trial, share in part.blend.shares:
            winners.append({"recipe": str(trial.learner), "share": share} | target)
    return winners
