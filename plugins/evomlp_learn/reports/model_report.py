"""The report on a model of a table: its verdict, its errors, its inputs, and a what-if panel."""

import numpy as np

from evomlp_learn.cells import unit_of, with_unit
from evomlp_learn.measures import title_of
from evomlp_learn.reports import tables
from evomlp_learn.reports.accuracy_charts import charts_of_classes, charts_of_numbers
from evomlp_learn.reports.charts import side_by_side
from evomlp_learn.reports.curves import charts_of, curves_of
from evomlp_learn.reports.page import page_of, resource
from evomlp_learn.reports.what_if import panel
from evomlp_learn.tested import CONSTANT, MODEL
from evomlp_learn.training import Training
from evomlp_learn.verdicts import remarks_on, standing
from evomlp_report.document import Block, Link, Section, listed, number
from evomlp_tables.dependence import Dependence

_MOST_CURVES = 12


def report_on(
    training: Training, dependence: Dependence | None, source: str, predictions: str
) -> str:
    """Returns the report as HTML.

    Args:
        training: The model with its estimates.
        dependence: The structure among the rows that the splits respected, if there is one.
        source: The name of the table's file.
        predictions: The name of the file of out-of-fold predictions beside the report.
    """
    model = training.model
    what_if: list[Block] = [
        "Move an input. The page computes the answer with the model itself, as evomlp predict "
        "would. It starts from the typical row: each column's median, or its commonest value.",
        panel(model, list(training.importance)),
    ]
    sections = [
        Section("The verdict", _verdict(training, dependence, source)),
        Section("How good it is", _accuracy(training, dependence, predictions)),
        Section("What matters", _what_matters(training)),
        Section("What if", what_if),
        Section("What won", [tables.winners(model)], is_folded=True),
        Section(f"How {source} was read", [list(training.table.notes)], is_folded=True),
    ]
    description = f"From {len(training.table):,} rows of {source}."
    title = f"A model of {listed(model.targets)}"
    return page_of(title, description, sections, resource("what_if.js"))


def _verdict(training: Training, dependence: Dependence | None, source: str) -> list[Block]:
    blocks: list[Block] = []
    for name, own in training.targets.items():
        how_good = _how_good_a_class(own) if own.model.classes else _how_good_a_number(own, name)
        blocks.append(f"{how_good} {standing(own)}")
    purpose = dependence.careful if dependence else "for new rows"
    blocks.append(
        f"That holds {purpose}, where the inputs are like those of {source}, and as long as the "
        f"process behind them stays the same. It was measured by {training.method}: the tested "
        "rows took no part in any choice."
    )
    remarks = [*tables.both_scores(training, dependence), *remarks_on(training)]
    return [*blocks, remarks] if remarks else blocks


def _how_good_a_number(training: Training, name: str) -> str:
    errors = training.usual_scores["MAE"]
    unit = f" {unit_of(training.model, name)}".rstrip()
    model, linear, constant = (
        number(errors[contestant], 3) for contestant in (MODEL, "linear model", CONSTANT)
    )
    return (
        f"Its predictions of {name} are off by {model}{unit} on average, where a linear model is "
        f"off by {linear} and a constant answer by {constant}. Its 90% intervals held "
        f"{training.tested.coverage:.0%} of the tested values."
    )


def _how_good_a_class(training: Training) -> str:
    classes, tested = training.model.classes, training.tested
    right = {
        name: tested.weights @ (own.decided == tested.actual.labels) / tested.weights.sum()
        for name, own in tested.answers.items()
    }
    shares = np.bincount(tested.actual.labels, tested.weights) / tested.weights.sum()
    text = (
        f"It names the right class for {right[MODEL]:.1%} of rows, where a linear model does for "
        f"{right['linear model']:.1%} and always saying {classes[shares.argmax()]} "
        f"for {shares.max():.1%}."
    )
    if title_of(training.measure) != "accuracy":  # Accuracy is not what it was made for.
        model, linear, constant = (
            number(training.estimates[name].score, 3) for name in (MODEL, "linear model", CONSTANT)
        )
        text = (
            f"Its {title_of(training.measure)} is {model}, where that of a linear model is "
            f"{linear} and that of the best constant answer {constant}."
        )
    recall, precision = (training.usual_scores[title][MODEL] for title in ("recall", "precision"))
    if len(classes) > 2:
        return f"{text} On average over the classes, it finds {recall:.0%} of a class's rows."
    if not training.predicted.any() or not training.actual.any():
        return f"{text} It found no row that is {classes[1]}."
    return (
        f"{text} It finds {recall:.0%} of the rows that are {classes[1]}, "
        f"and when it says {classes[1]}, it is right {precision:.0%} of the time."
    )


def _accuracy(training: Training, dependence: Dependence | None, predictions: str) -> list[Block]:
    blocks: list[Block] = [*tables.scores(training, dependence)]
    for name, own in training.targets.items():
        if own.model.classes:
            blocks.append(side_by_side(charts_of_classes(own.tested)))
        else:
            blocks.append(
                side_by_side(charts_of_numbers(own.tested, with_unit(training.model, name)))
            )
    link = Link(f"Each tested row's prediction is in {predictions}.", predictions)
    return [*blocks, tables.mistakes(training), link]


def _what_matters(training: Training) -> list[Block]:
    model = training.model
    blocks: list[Block] = [
        f"A column matters if the {title_of(training.measure)} gets worse when its values are "
        "shuffled. Columns that carry the same information share the credit.",
        tables.importance(training, _MOST_CURVES),
    ]
    curves = curves_of(model, training.table, list(training.importance)[:_MOST_CURVES])
    if not curves:
        return blocks
    blocks.append(
        "Each chart shows how the average prediction moves with one column while the others stay "
        "as they are. It is what the model has learnt, which need not be a cause."
    )
    if len(model.classes) == 2:
        drawn = [({1: ""}, f"probability of {model.classes[1]}")]
    elif model.classes:
        drawn = [(dict(enumerate(model.classes)), "probability")]
    else:
        drawn = [({i: ""}, with_unit(training.model, name)) for i, name in enumerate(model.targets)]
    return [*blocks, *(side_by_side(charts_of(curves, shown, title)) for shown, title in drawn)]
