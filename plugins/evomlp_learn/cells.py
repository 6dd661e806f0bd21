"""Single values of a model's inputs, as people read and type them."""

import re

import numpy as np

from evomlp import InputError
from evomlp.toolkit import suggest
from evomlp_learn.model import TrainedModel
from evomlp_tables import ReadOptions
from evomlp_tables.cells import Cells, Grid
from evomlp_tables.dates import SECONDS_IN_A_DAY
from evomlp_tables.new_rows import read_as_trained
from evomlp_tables.sheet import Sheet
from evomlp_tables.times import SECONDS_IN_A_COUNT
from evomlp_training.encoding import CategoryCode, NumberCode

_COUNTS = {"h:mm": "minutes", "h:mm:ss": "seconds"}


def unit_of(model: TrainedModel, name: str) -> str:
    """Returns the unit in which the model has a column's numbers, or "" if none is known."""
    unit = model.reading.of(name).unit or ""
    return _COUNTS.get(unit, unit)


def with_unit(model: TrainedModel, name: str) -> str:
    """Returns a column's name with its unit, unless the name already shows that."""
    unit = unit_of(model, name)
    return (
        name
        if re.search(rf"(?<!\w){re.escape(unit)}(?!\w)", name) or not unit
        else f"{name} ({unit})"
    )


def typical_value(model: TrainedModel, code: NumberCode) -> float:
    """Returns a column's median, or what stands for it in a mixture, as someone would type it."""
    extent = model.region.extents[code.name] if model.region else None
    value = extent.typical if extent else code.fill
    return float(np.floor(value)) if code.kind == "date" else float(f"{value:.10g}")


def hints_on(model: TrainedModel) -> list[str]:
    """Returns sentences for someone who types inputs, on what might surprise them."""
    relations = model.region.relations if model.region else ()
    hints = [f"In every training row, {relation}." for relation in relations]
    decision = model.decision
    if len(model.classes) == 2 and decision.threshold != 0.5:
        hints.append(
            f"It says {model.classes[1]} from a probability of {decision.threshold:.0%}, "
            "which suits the measure that it was trained for."
        )
    if decision.payoff:
        hints.append("It weighs the classes for its measure, so it may not say the likeliest.")
    return hints


def as_cell(model: TrainedModel, code: NumberCode | CategoryCode, value: float) -> str:
    """Writes a value so that `predict` reads it back. That of a category indexes `all_levels`."""
    if isinstance(code, CategoryCode):
        return code.all_levels[int(value)]
    if code.kind == "date":
        moment = np.datetime64(round(value * SECONDS_IN_A_DAY), "s")
        return str(moment).replace("T", " ").removesuffix(" 00:00:00")
    unit = model.reading.of(code.name).unit
    if unit in SECONDS_IN_A_COUNT:
        count, last = divmod(round(value, 6), 60)
        first = f"{count:.0f}" if unit == "h:mm" else f"{count // 60:.0f}:{count % 60:02.0f}"
        return f"{first}:{last:09.6f}".rstrip("0").removesuffix(".")
    return repr(float(value) + 0.0).removesuffix(".0") + ("%" if unit == "%" else "")


def read_cell(model: TrainedModel, code: NumberCode | CategoryCode, text: str) -> float:
    """Does the reverse of `as_cell`, for any text that `predict` reads as a value."""
    grid = Grid([code.name], [Cells.of_texts([text])], np.ones(1, int), [code.name])
    sheet = Sheet(grid, ReadOptions(decimal="."), model.reading)
    try:
        column = read_as_trained(sheet, 0, code.name, code.kind, model.reading)
    except InputError:
        column = None
    if isinstance(code, CategoryCode) and column:
        level = (*model.spellings[code.name].to_known_levels(column).levels, "")[column.values[0]]
        if level not in code.all_levels:
            raise InputError(
                f"the model knows no {text!r} in {code.name}. {suggest(text, code.all_levels)}"
            )
        return code.all_levels.index(level)
    if column is None or column.missing[0]:
        assert isinstance(code, NumberCode)
        example = as_cell(model, code, typical_value(model, code))
        raise InputError(f"{text!r} is no value of {code.name}; write one like {example}")
    return float(column.values[0])
