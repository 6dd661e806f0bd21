"""What `train` prints."""

from dataclasses import asdict
from typing import Any

import numpy as np

from evomlp_cli import terminal
from evomlp_learn.measures import title_of
from evomlp_learn.training import Training
from evomlp_learn.verdicts import remarks_on
from evomlp_report.document import Cell, Number, Table, counted, number
from evomlp_tables.dependence import Dependence
from evomlp_tables.notes import ColumnSummary

_MOST_CLASSES_SHOWN, _MOST_COLUMNS_SHOWN = 8, 10
_RESIDUAL_QUANTILES = {"lowest": 0, "5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95, "highest": 1}


def show_columns(columns: list[ColumnSummary]) -> None:
    rows: list[list[Cell]] = [
        [each.name, each.kind, each.range, "" if each.empty is None else f"{each.empty:,}", each.use]
        for each in columns
    ]
    terminal.show(Table("", "The columns", ["column", "kind", "range", "empty", "use"], rows))


def show(training: Training, dependence: Dependence | None) -> None:
    model, measure = training.model, training.measure
    terminal.say(f"\nWhat won, of {counted(model.about['tried'], 'candidate')}", "bold")
    lines = [f"{won['share']:.0%}: {won['recipe']}" for won in model.about["won"]]
    if len(model.members) > 1:
        lines.append(f"the model averages {len(model.members)} networks")
    if len(model.classes) == 2:
        lines.append(f"it predicts {model.classes[1]} from a probability of {model.decision.threshold:g}")
    terminal.say_indented(lines)

    subject = title_of(measure) + (
        f" of class {model.classes[1]}" if title_of(measure) == "f1" and len(model.classes) == 2 else ""
    )
    purpose = dependence.careful if dependence else "on new rows"
    caption = f"Expected {subject} {purpose} ({'higher' if measure.higher_is_better else 'lower'} is better)"
    rows: list[list[Cell]] = [
        [name, Number(each.score), Number(each.spread, digits=2)] for name, each in training.estimates.items()
    ]
    terminal.show(Table("", caption, ["", "score", "± standard error"], rows))
    terminal.say(f"By {training.method}: the tested rows took no part in any choice.")
    if dependence and training.at_random:
        own, other = training.estimates["model"], training.at_random
        terminal.say(
            f"Expect {number(own.score)} {dependence.careful}, and {number(other.score)} {dependence.random}. "
            "This model is made for the first; --independent makes one for the second.",
            "yellow",
        )
    for remark in remarks_on(training):
        terminal.say(remark, "yellow")

    terminal.show(_confusion(training) if model.classes else _residuals(training))
    rows = [[name, Number(loss, digits=2)] for name, loss in list(training.importance.items())[:_MOST_COLUMNS_SHOWN]]
    terminal.show(Table("", "The columns that matter most", ["column", f"{title_of(measure)} lost if shuffled"], rows))


def as_json(training: Training, dependence: Dependence | None) -> dict[str, Any]:
    model = training.model
    fit = (
        {"classes": model.classes, "confusion": training.confusion.tolist()}
        if model.classes
        else {"residuals": _quantiles(training)}
    )
    by_purpose = {dependence.careful if dependence else "for new rows": training.estimates["model"]}
    if dependence and training.at_random:
        by_purpose[dependence.random] = training.at_random
    return {
        "measure": title_of(training.measure),
        "method": training.method,
        "estimates": {name: asdict(each) for name, each in training.estimates.items()},
        "scores_for": {purpose: asdict(each) for purpose, each in by_purpose.items()},
        "remarks": remarks_on(training),
        "won": model.about["won"],
        "decision": model.decision.model_dump() if model.classes else None,
        **fit,
        "importance": training.importance,
    }


def _confusion(training: Training) -> Table:
    classes, counts = training.model.classes, training.confusion
    if len(classes) <= _MOST_CLASSES_SHOWN and sum(map(len, classes)) < 60:
        rows: list[list[Cell]] = [
            [name, *(Number(n, digits=0) for n in row)] for name, row in zip(classes, counts, strict=True)
        ]
        return Table("", "Actual class (rows) against predicted (columns)", ["", *classes], rows)
    mistakes = counts - np.diag(counts.diagonal())
    rows = [
        [
            name,
            Number(row.sum(), digits=0),
            Number(row.sum() - wrong.sum(), digits=0),
            classes[wrong.argmax()] * int(wrong.any()),
        ]
        for name, row, wrong in zip(classes, counts, mistakes, strict=True)
    ]
    return Table("", "By actual class", ["class", "rows", "right", "most often taken for"], rows)


def _quantiles(training: Training) -> dict[str, float]:
    return {
        name: float(np.quantile(training.actual - training.predicted, share))
        for name, share in _RESIDUAL_QUANTILES.items()
    }


def _residuals(training: Training) -> Table:
    quantiles = _quantiles(training)
    return Table(
        "",
        "Residuals: actual minus predicted",
        list(quantiles),
        [[Number(each, digits=3) for each in quantiles.values()]],
    )
