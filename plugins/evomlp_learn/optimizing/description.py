"""Turns the chosen rows into what `optimize` shows: cells, answers, notes and warnings."""

from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp_learn.cells import as_cell
from evomlp_learn.model import TrainedModel
from evomlp_learn.optimizing.request import Aim, Request
from evomlp_learn.optimizing.trials import Trials
from evomlp_learn.optimizing.variables import Variables
from evomlp_learn.prediction import NO_INTERVALS, answers
from evomlp_report.document import counted, listed, number
from evomlp_tables.columns import unique_names
from evomlp_tables.wording import list_briefly

CLOSE = 0.02
"""Two values are all but equal if they differ by less than this share of their spread."""
_NO_INFLUENCE = 0.04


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


def described(
    model: TrainedModel,
    request: Request,
    trials: Trials,
    rows: Array,
    influences: Array,
    wanted: int,
) -> Candidates:
    """Returns the chosen rows with their answers. `wanted` is how many the user asked for."""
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
    remarks += _remarks_on_records(model, answer)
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
    notes += _notes_on_idle_inputs(trials.variables, influences)
    if len(rows) < wanted:
        cause = "the aims hardly conflict" if len(request.aims) > 1 else "no other differs enough"
        notes.append(f"only {counted(len(rows), 'candidate')}, since {cause}")
    inputs = [
        values[name] if kind == "number" else cells[name] for name, kind in model.kinds.items()
    ]
    names = unique_names([*cells, *answer], 0)
    columns = [column.tolist() for column in (*inputs, *answer.values())]
    records = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return Candidates(
        cells, answer, records, notes, [*remarks, *map(str, model.about.get("doubts", ()))]
    )


def _notes_on_idle_inputs(variables: Variables, influences: Array) -> list[str]:
    free = [(own.index, own.code.name) for own in variables.numbers if own.is_free]
    free += [(own.index, own.code.name) for own in variables.categories if len(own.levels) > 1]
    idle = [name for index, name in free if influences[index] < _NO_INFLUENCE]
    return [f"these hardly change the prediction: {list_briefly(idle, 12)}"] if idle else []


def _remarks_on_records(model: TrainedModel, answer: dict[str, Array]) -> list[str]:
    """Warns of a prediction beyond all that was measured, which no held-out row can vouch for."""
    remarks = []
    extents = model.region.targets if model.region else {}
    for target, name in zip(model.targets, model.prediction_names, strict=True):
        if target in extents:
            low, high = extents[target].low, extents[target].high
            margin = CLOSE * (high - low)
            if answer[name].max() > high + margin or answer[name].min() < low - margin:
                remarks.append(
                    f"The training rows have {target} only from about {low:g} to {high:g}. Beyond "
                    "that a prediction is a guess, and its interval may be too narrow."
                )
    return remarks


def _remarks_on_a_miss(aim: Aim, reached: Array, spread: float) -> list[str]:
    if np.isinf(aim.wanted) or np.abs(reached - aim.wanted).min() <= CLOSE * spread:
        return []
    nearest = reached[np.abs(reached - aim.wanted).argmin()]
    return [f"{aim.text} = {aim.wanted:g} was not reached; the nearest is {number(nearest)}."]
