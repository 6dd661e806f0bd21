"""What `evomlp train` prints, as text or as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from evomlp_cli import terminal
from evomlp_learn.estimate import BLEND, Estimate
from evomlp_learn.measures import title_of
from evomlp_learn.model import TrainedModel
from evomlp_learn.training import Training
from evomlp_learn.verdicts import remarks_on
from evomlp_report.document import Cell, Number, ReportTable, counted, number
from evomlp_tables.dependence import Dependence
from evomlp_tables.notes import ColumnSummary

_MAX_CLASSES_IN_A_MATRIX = 8
_MAX_COLUMNS_SHOWN = 10
_RESIDUAL_QUANTILES = {
    "lowest": 0,
    "5%": 0.05,
    "25%": 0.25,
    "median": 0.5,
    "75%": 0.75,
    "95%": 0.95,
    "highest": 1,
}


def show_columns(notes: Sequence[str], columns: list[ColumnSummary], json: bool) -> None:
    """Prints how each column was understood, for `--dry-run`. The JSON also holds the notes."""
    if json:
        terminal.say_json({"read": list(notes), "columns": [asdict(column) for column in columns]})
        return
    rows: list[list[Cell]] = []
    for column in columns:
        empty = "" if column.empty is None else f"{column.empty:,}"
        rows.append([column.name, column.kind, column.range, empty, column.use])
    terminal.show(ReportTable("", "The columns", ["column", "kind", "range", "empty", "use"], rows))


def show(training: Training, dependence: Dependence | None) -> None:
    """Prints what won, the score to expect, the mistakes, and the columns that matter.

    Args:
        training: The model with its estimates.
        dependence: The structure among the rows that the splits respected, if there is one.
    """
    _show_winners(training.model)
    terminal.show(_estimates_table(training, dependence))
    if training.by_target:
        terminal.show(_targets_table(training))
    terminal.say(f"By {training.method}: the tested rows took no part in any choice.")
    if BLEND in training.estimates:
        terminal.say(_price_of_simplicity(training))
    if dependence and training.at_random:
        terminal.say(
            f"Expect {number(training.estimates['model'].score)} {dependence.careful}, "
            f"and {number(training.at_random.score)} {dependence.random}. "
            "This model is made for the first; --independent makes one for the second.",
            "yellow",
        )
    for remark in remarks_on(training):
        terminal.say(remark, "yellow")
    terminal.show(_mistakes_table(training))
    terminal.show(_importance_table(training))


def as_json(training: Training, dependence: Dependence | None) -> dict[str, Any]:
    """Returns what `show` prints, as the fields of `train --json`."""
    model = training.model
    estimates = _estimates_json(training)
    purpose = dependence.careful if dependence else "for new rows"
    scores_for = {purpose: estimates["model"]}
    if dependence and training.at_random:
        scores_for[dependence.random] = _estimate_json(training.at_random)

    summary: dict[str, Any] = {
        "measure": title_of(training.measure),
        "method": training.method,
        "estimates": estimates,
        "scores_for": scores_for,
        "remarks": remarks_on(training),
        "won": model.about["won"],
    }
    if BLEND in training.estimates:
        summary["simple"] = {"network": model.about["simple"], "cost": _loss_to_the_blend(training)}
    if model.classes:
        summary["decision"] = model.decision.model_dump()
        summary["classes"] = model.classes
        summary["confusion"] = training.confusion.tolist()
    elif training.by_target:
        summary["decision"] = None
        summary["targets"] = {
            name: {
                "estimates": _estimates_json(own),
                "residuals": _residual_quantiles(own),
                "importance": own.importance,
            }
            for name, own in training.by_target.items()
        }
    else:
        summary["decision"] = None
        summary["residuals"] = _residual_quantiles(training)
    summary["importance"] = training.importance
    return summary


def _loss_to_the_blend(training: Training) -> float:
    """Returns how much worse the simple network scores than the blend that taught it."""
    scores = np.array([training.estimates[name].score for name in ("model", BLEND)])
    simple, blend = training.measure.loss(scores)
    return float(simple - blend)


def _price_of_simplicity(training: Training) -> str:
    cost = _loss_to_the_blend(training)
    if cost <= 0:
        return (
            "--simple costs nothing here: the small network scored at least as well as the blend."
        )
    return (
        f"--simple costs {number(cost, 2)} in {title_of(training.measure)}, beside the full blend."
    )


def _estimates_json(training: Training) -> dict[str, dict[str, float]]:
    return {name: _estimate_json(estimate) for name, estimate in training.estimates.items()}


def _estimate_json(estimate: Estimate) -> dict[str, float]:
    return {"score": estimate.score, "spread": estimate.standard_error}


def _show_winners(model: TrainedModel) -> None:
    terminal.say(f"\nWhat won, of {counted(model.about['tried'], 'candidate')}", "bold")
    lines = []
    for winner in model.about["won"]:
        target = f" of {winner['target']}" if "target" in winner else ""
        lines.append(f"{winner['share']:.0%}{target}: {winner['recipe']}")
    if "simple" in model.about:
        lines.append(f"--simple keeps only {model.about['simple']}")
    if len(model.members) > 1:
        lines.append(f"the model averages {len(model.members)} networks")
    if len(model.classes) == 2:
        lines.append(
            f"it predicts {model.classes[1]} from a probability of {model.decision.threshold:g}"
        )
    terminal.say_indented(lines)


def _estimates_table(training: Training, dependence: Dependence | None) -> ReportTable:
    title = title_of(training.measure)
    classes = training.model.classes
    if title == "f1" and len(classes) == 2:
        title += f" of class {classes[1]}"
    if training.by_target:
        title = f"mean {title} of the targets"
    purpose = dependence.careful if dependence else "on new rows"
    direction = "higher" if training.measure.higher_is_better else "lower"
    caption = f"Expected {title} {purpose} ({direction} is better)"
    rows: list[list[Cell]] = [
        [name, Number(estimate.score), Number(estimate.standard_error, digits=2)]
        for name, estimate in training.estimates.items()
    ]
    return ReportTable("", caption, ["", "score", "± standard error"], rows)


def _targets_table(training: Training) -> ReportTable:
    rows: list[list[Cell]] = []
    for name, own in training.by_target.items():
        model, *others = own.estimates.values()
        row = [Number(model.score), Number(model.standard_error, digits=2)]
        rows.append([name, *row, *(Number(other.score) for other in others)])
    model_title, *other_titles = training.estimates
    header = ["target", model_title, "± standard error", *other_titles]
    return ReportTable("", f"The {title_of(training.measure)} of each target", header, rows)


def _mistakes_table(training: Training) -> ReportTable:
    """Returns the residuals, the confusion matrix, or a digest of one that would be too wide."""
    classes = training.model.classes
    if not classes:
        return _residuals_table(training)
    if len(classes) <= _MAX_CLASSES_IN_A_MATRIX and sum(map(len, classes)) < 60:
        return _confusion_table(training)
    return _table_by_class(training)


def _confusion_table(training: Training) -> ReportTable:
    classes = training.model.classes
    rows: list[list[Cell]] = [
        [name, *(Number(count, digits=0) for count in counts)]
        for name, counts in zip(classes, training.confusion, strict=True)
    ]
    return ReportTable("", "Actual class (rows) against predicted (columns)", ["", *classes], rows)


def _table_by_class(training: Training) -> ReportTable:
    classes = training.model.classes
    rows: list[list[Cell]] = []
    for index, counts in enumerate(training.confusion):
        mistakes = counts.copy()
        mistakes[index] = 0
        taken_for = classes[mistakes.argmax()] if mistakes.any() else ""
        total = Number(counts.sum(), digits=0)
        right = Number(counts[index], digits=0)
        rows.append([classes[index], total, right, taken_for])
    return ReportTable(
        "", "By actual class", ["class", "rows", "right", "most often taken for"], rows
    )


def _residual_quantiles(training: Training) -> dict[str, float]:
    residuals = training.actual - training.predicted
    return {
        name: float(np.quantile(residuals, share)) for name, share in _RESIDUAL_QUANTILES.items()
    }


def _residuals_table(training: Training) -> ReportTable:
    def cells(of_a_target: Training) -> list[Cell]:
        return [Number(value, digits=3) for value in _residual_quantiles(of_a_target).values()]

    header, rows = list(_RESIDUAL_QUANTILES), [cells(training)]
    if training.by_target:
        header = ["target", *header]
        rows = [[name, *cells(own)] for name, own in training.by_target.items()]
    return ReportTable("", "Residuals: actual minus predicted", header, rows)


def _importance_table(training: Training) -> ReportTable:
    lost = f"{title_of(training.measure)} lost if shuffled"
    shown = training.by_target or {lost: training}
    rows: list[list[Cell]] = [
        [name, *(Number(own.importance[name], digits=2) for own in shown.values())]
        for name in list(training.importance)[:_MAX_COLUMNS_SHOWN]
    ]
    caption = "The columns that matter most" + (f": {lost}" if training.by_target else "")
    return ReportTable("", caption, ["column", *shown], rows)
