"""Lets a search on the user's measure itself challenge the blend."""

from collections.abc import Sequence

import numpy as np

from evomlp import Array, Fitness, Targets
from evomlp_learn.measures import score
from evomlp_learn.model import Decision
from evomlp_learn.recipes import Choices, direct_recipe
from evomlp_learn.trials import Trial, Validation
from evomlp_learn.weights import repeated_by_weight
from evomlp_training.encoding import Encoding

_BOOTSTRAP_SAMPLES = 60
_WINS_NEEDED = 57
"""A direct recipe must win 95% of the bootstrap samples."""


def direct_trial(
    choices: Choices,
    measure: Fitness,
    encoding: Encoding,
    validation: Validation,
    seeds: Sequence[int],
) -> Trial | None:
    """Returns the trial of a direct search, if the measure calls for one.

    There is none if a split trains on one class, since AUC and its like need two.
    """
    recipe = direct_recipe(choices, measure, encoding.form)
    if recipe is None:
        return None
    targets = validation.rows.targets
    if not all(np.ptp(targets[rows], axis=0).any() for rows, _ in validation.splits):
        return None
    return Trial.on_all_splits(recipe, validation, [*seeds, encoding.form.count])


def clearly_wins(
    direct: Trial,
    blend_outputs: Array,
    blend_decision: Decision,
    measure: Fitness,
    form: Targets,
    validation: Validation,
    rng: np.random.Generator,
) -> bool:
    """Tells whether a direct recipe beats the blend in 95% of bootstrap samples."""
    held_out = validation.rows.take(validation.held_out_rows)
    targets = held_out.as_targets(form)
    repeats = repeated_by_weight(held_out.weights)
    wins = 0
    for _ in range(_BOOTSTRAP_SAMPLES):
        rows = rng.choice(repeats, len(held_out))
        resampled = targets.take(rows)
        scores = [
            score(measure, direct.outputs[rows], resampled, Decision(least=blend_decision.least)),
            score(measure, blend_outputs[rows], resampled, blend_decision),
        ]
        direct_loss, blend_loss = measure.loss(np.array(scores))
        if direct_loss < blend_loss:
            wins += 1
    return wins >= _WINS_NEEDED
