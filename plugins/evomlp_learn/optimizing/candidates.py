"""Finds the rows to offer: several distinct ones for one aim, or the trade-off between two."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from evomlp import Array, InputError, Optimizer
from evomlp.references import resolve
from evomlp_learn.cells import as_cell
from evomlp_learn.model import TrainedModel
from evomlp_learn.optimizing.conflicts import can_be_met, why_not
from evomlp_learn.optimizing.formulas import Condition
from evomlp_learn.optimizing.request import ANSWER, Aim, Request
from evomlp_learn.optimizing.space import Scope
from evomlp_learn.optimizing.trials import Goal, Trials, Tried
from evomlp_learn.optimizing.variables import Variables
from evomlp_learn.prediction import NO_INTERVALS, answers
from evomlp_report.document import listed, number
from evomlp_tables.columns import unique_names

_OPTIMIZER = "l-shade[max_population=60]"
_PATCHES_FOR_THE_BEST = 3
_LEAST_DISTANCE = 0.2
"""Between two candidates, where each number's range counts as 1, and so does another level."""
_NEARLY_AS_GOOD = 0.005
_CLOSE_TO_A_VALUE = 0.02


@dataclass(frozen=True)
class Candidates:
    """The rows that `optimize` offers, best first.

    Attributes:
        cells: Those of each input, as text, by its name.
        answers: The columns of `predict`, and then one for each aim that is a formula.
        records: Each row for JSON, with its numbers as numbers.
        notes: Sentences for the user on the search.
        remarks: Warnings.
    """

    cells: dict[str, Array]
    answers: dict[str, Array]
    records: list[dict[str, object]]
    notes: list[str]
    remarks: list[str]


def find_candidates(
    model: TrainedModel,
    request: Request,
    count: int = 5,
    optimizer: object = None,
    evaluations: int | None = None,
    seed: int = 0,
) -> Candidates:
    """Searches for the inputs that best meet the request.

    Args:
        model: The model.
        request: What the user wants.
        count: How many rows to offer, if so many differ.
        optimizer: Any reference to an optimizer, or None for L-SHADE.
        evaluations: The budget of each search.
        seed: The same seed gives the same rows.

    Raises:
        InputError: If no row meets the conditions, or the model does not know where its data lie.
    """
    _require_a_region(model, request)
    searcher = resolve(Optimizer, optimizer or _OPTIMIZER)
    scopes = [Scope.ANYWHERE] if request.may_extrapolate else [Scope.WITHIN, Scope.EDGE]
    with threadpool_limits(limits=1):
        for scope in scopes:
            trials = Trials(model, request, scope, searcher, evaluations, seed)
            # Only the inputs' own limits can call for the edge. A wish for a prediction cannot.
            if can_be_met(trials, _of_inputs_alone(trials.conditions)):
                break
        if not can_be_met(trials, range(len(trials.conditions))):
            raise InputError(why_not(trials, request))
        trials.search(partial(_by_aim, 0), _PATCHES_FOR_THE_BEST)
        chosen = _trade_off(trials, count) if len(request.aims) > 1 else _distinct(trials, count)
    candidates = _described(model, request, trials, chosen)
    if scope is Scope.EDGE:
        candidates.remarks.insert(0, "The limits can be met only at the edge of the training data.")
    return candidates


def _of_inputs_alone(conditions: list[Condition]) -> list[int]:
    return [
        index
        for index, condition in enumerate(conditions)
        if not any(key.startswith(ANSWER) for key in condition.keys)
    ]


def _require_a_region(model: TrainedModel, request: Request) -> None:
    if any(code.kind != "category" and code.seen is None for code in model.encoding.columns):
        raise InputError(
            "this model is from an earlier evomlp, and does not know where its training data lie; "
            "train it again with `evomlp train`"
        )
    if not model.region and not request.may_extrapolate:
        raise InputError(
            "this model does not know where its training rows lie; train it again with "
            "`evomlp train`, or give --extrapolate to search each input within its range"
        )


def _by_aim(aim: int, tried: Tried) -> tuple[Array, Array]:
    return tried.losses[:, aim], tried.violations.sum(axis=1)


def _distinct(trials: Trials, count: int) -> Array:
    """Each search must keep away from the best rows so far, which a later one may yet replace."""
    for known in range(1, count):
        rows = _greedily(trials, known)
        if len(rows) < known:
            break
        trials.search(_away_from(rows, trials.variables))
    return _greedily(trials, count)


def _greedily(trials: Trials, count: int) -> Array:
    rows = trials.best(partial(_by_aim, 0)).rows
    while len(rows) < count:
        goal = _away_from(rows, trials.variables)
        best = trials.best(goal)
        if goal(best)[1].any():
            break
        rows = np.vstack([rows, best.rows])
    return rows


def _away_from(rows: Array, variables: Variables) -> Goal:
    free = [number for number in variables.numbers if number.is_free]
    numbers, categories = [x.index for x in free], [x.index for x in variables.categories]
    lengths = np.array([number.high - number.low for number in free])

    def goal(tried: Tried) -> tuple[Array, Array]:
        losses, violations = _by_aim(0, tried)
        for row in rows:
            squares = np.square((tried.rows[:, numbers] - row[numbers]) / lengths).sum(axis=1)
            squares += (tried.rows[:, categories] != row[categories]).sum(axis=1)
            violations += np.maximum(_LEAST_DISTANCE - np.sqrt(squares), 0)
        return losses, violations

    return goal


def _trade_off(trials: Trials, count: int) -> Array:
    """Seeks the best by the first aim at evenly spaced levels of the second."""

    def levels() -> Array:
        best, worst = (trials.best(partial(_by_aim, aim)).losses[0, 1] for aim in (1, 0))
        return np.linspace(worst, best + _NEARLY_AS_GOOD * (worst - best), count)

    def up_to(level: float, tried: Tried) -> tuple[Array, Array]:
        losses, violations = _by_aim(0, tried)
        second = tried.losses[:, 1]
        # Of rows that tie by the first aim, the one that is better by the second wins.
        return losses + 1e-9 * second, violations + np.maximum(second - level, 0)

    trials.search(partial(_by_aim, 1), patches=2)
    for level in levels()[1:]:
        trials.search(partial(up_to, level))
    rows = np.vstack([trials.best(partial(up_to, level)).rows for level in levels()])
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _described(model: TrainedModel, request: Request, trials: Trials, rows: Array) -> Candidates:
    cells = {
        code.name: np.array([as_cell(model, code, value) for value in values], object)
        for code, values in zip(model.encoding.columns, rows.T, strict=True)
    }
    (answer,) = answers(model, trials.columns(rows))
    values = trials.values(rows)
    remarks = []
    for index, aim in enumerate(request.aims):
        if not aim.is_a_name:
            answer[aim.text] = aim.formula(values)
        remarks += _remarks_on_a_miss(aim, aim.formula(values), trials.spread_of_aim(index))
    if not model.classes and not model.margins:
        remarks.append(f"{NO_INTERVALS[0].upper()}{NO_INTERVALS[1:]}.")

    notes = [*trials.variables.notes]
    notes += [own.text for own in trials.conditions[len(request.conditions) :]]
    whole = [
        own.code.name
        for own in trials.variables.numbers
        if own.is_stepped and own.code.name not in request.steps and own.code.kind == "number"
    ]
    if whole:
        notes.append(f"whole numbers, as in training: {listed(whole)}; --step COL=0 lifts that")
    inputs = [
        values[name] if kind == "number" else cells[name] for name, kind in model.kinds.items()
    ]
    names = unique_names([*cells, *answer], 0)
    columns = [column.tolist() for column in (*inputs, *answer.values())]
    records = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return Candidates(
        cells, answer, records, notes, [*remarks, *map(str, model.about.get("doubts", ()))]
    )


def _remarks_on_a_miss(aim: Aim, reached: Array, spread: float) -> list[str]:
    if np.isinf(aim.wanted) or np.abs(reached - aim.wanted).min() <= _CLOSE_TO_A_VALUE * spread:
        return []
    nearest = reached[np.abs(reached - aim.wanted).argmin()]
    return [f"{aim.text} = {aim.wanted:g} was not reached; the nearest is {number(nearest)}."]
