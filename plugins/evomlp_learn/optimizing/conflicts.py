"""Tells whether conditions can be met, and if not, names as few of them as conflict."""

from collections.abc import Sequence

import numpy as np

from evomlp import Array
from evomlp_learn.optimizing.request import Request
from evomlp_learn.optimizing.trials import Trials, Tried
from evomlp_report.document import listed, number


def can_be_met(trials: Trials, conditions: Sequence[int]) -> bool:
    """Tells whether a row is found that meets the conditions with these indices."""
    return not _nearest(trials, conditions).violations[:, [*conditions, -1]].any()


def _nearest(trials: Trials, conditions: Sequence[int]) -> Tried:
    def goal(tried: Tried) -> tuple[Array, Array]:
        # Leaving the training data must not pay, or the nearest row would be out of reach.
        violations = tried.violations[:, conditions].sum(axis=1) + 1e3 * tried.violations[:, -1]
        return np.zeros(len(violations)), violations

    best = trials.best(goal)
    return trials.search(goal, patches=2, until_feasible=True) if goal(best)[1].any() else best


def why_not(trials: Trials, request: Request) -> str:
    """Returns the message for conditions that cannot all be met. It omits those not to blame."""
    conflict = list(range(len(trials.conditions)))
    for index in reversed(range(len(trials.conditions))):
        others = [other for other in conflict if other != index]
        if not can_be_met(trials, others):
            conflict = others

    where = "within the inputs' ranges"
    if not request.may_extrapolate:
        where = "where the training data are"
    if request.ranges or request.levels or request.steps:
        where += f", with {listed(list(request.ranges | request.levels | request.steps))} as given"
    # The clusters already keep near to a relation, so it may be to blame without having stayed.
    keys = {key for index in conflict for key in trials.conditions[index].keys}
    keys = keys or set(request.ranges)
    relations = range(len(request.conditions), len(trials.conditions))
    related = [index for index in relations if trials.conditions[index].keys & keys]
    conditions = [trials.conditions[index] for index in sorted({*conflict, *related})]
    if not conditions:
        message = f"no row that gives the aim a value was found {where}."
    elif len(conditions) > 1:
        texts = "; ".join(condition.text for condition in conditions)
        message = f"these conditions cannot be met together {where}: {texts}."
    else:
        message = f"this condition cannot be met {where}: {conditions[0].text}."
        first, *further = conditions[0].comparisons()
        labels = {category.code.name for category in trials.variables.categories}
        if (
            conflict
            and not further
            and first.left.keys
            and not first.keys & labels
            and first.operator != "!="
        ):
            value = first.left(trials.values(_nearest(trials, conflict).rows))[0]
            message += f" The nearest that was found has {number(value)} on its left."
    return (
        message
        if request.may_extrapolate
        else f"{message} --extrapolate also looks beyond the data."
    )
