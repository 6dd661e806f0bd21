"""What a user must be told about a score, in sentences: that it is no achievement, or too good to be true."""

import numpy as np

from evomlp_learn.measures import title_of
from evomlp_learn.training import Training
from evomlp_tables.notes import some

_TOO_FEW_MISTAKES, _TOO_SMALL_AN_ERROR = 0.08, 0.01
"""As shares of a constant answer's mistakes, and of its squared error."""
_SHARE_OF_A_SUSPECT, _MOST_SUSPECTS = 0.02, 8


def remarks_on(training: Training) -> list[str]:
    """Returns the warnings that go with a training's score."""
    remarks = []
    if training.model.classes and np.ptp(training.predicted) == 0:
        remarks.append(f"It predicted {training.model.classes[training.predicted[0]]} for every tested row.")
    return [*remarks, *_against_simple_models(training), *_on_leaks(training)]


def _against_simple_models(training: Training) -> list[str]:
    own, title = training.estimates["model"], title_of(training.measure)
    sign = 1 if training.measure.higher_is_better else -1
    lead = sign * (own.score - training.estimates["constant"].score)
    if title == "r2":  # An R² of 0 is the tested rows' own mean.
        lead = min(lead, own.score)
    if not lead > training.least_clear_lead:
        verdict = "not clearly better" if lead > 0 else "no better"
        sentence = f"The model is {verdict} than a constant, which always gives the same answer."
        if title == "accuracy" and np.bincount(training.actual).max() > 0.7 * len(training.actual):
            sentence += " If a rare class is what matters, try --metric f1."
        return [sentence]
    if sign * (own.score - training.estimates["linear model"].score) <= own.spread:
        return ["A linear model does about as well, or better."]
    return []


def _on_leaks(training: Training) -> list[str]:
    actual, predicted = training.actual, training.predicted
    if training.model.classes:
        is_too_good = np.sum(actual != predicted) < _TOO_FEW_MISTAKES * (len(actual) - np.bincount(actual).max())
    else:
        is_too_good = np.mean((actual - predicted) ** 2) < _TOO_SMALL_AN_ERROR * actual.var()
    most = max(training.reliance.values())
    suspects = [name for name, loss in training.reliance.items() if loss > _SHARE_OF_A_SUSPECT * most > 0]
    if not (is_too_good and suspects) or len(training.reliance) == 1:
        return []
    if len(suspects) == 1:
        cause = f"{suspects[0]} alone all but gives the answer away. If it is known only afterwards, --drop it"
    else:
        names = some(suspects, _MOST_SUSPECTS)
        cause = f"Together, {names} all but give the answer away. If any is known only afterwards, --drop it"
    return [f"{cause}. If the rows come from a few subjects or from a log, say so with --group or --time."]
