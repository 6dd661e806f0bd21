"""Charts of how a model did on the rows that it was tested on."""

import numpy as np

from evomlp import Array
from evomlp_learn.reports.charts import Chart, Marks
from evomlp_learn.tested import MODEL, Tested

_MOST_CLASSES = 8
_POINTS_OF_A_CURVE = 400
_MOST_BINS, _LEAST_ROWS_OF_A_BIN = 10, 15


def charts_of_numbers(tested: Tested, title: str) -> list[Chart]:
    """Returns the predictions against the actual values, and the residuals, of one target."""
    actual, predicted = tested.actual.values[:, 0], tested.answers[MODEL].values[:, 0]
    ends = np.array([min(actual.min(), predicted.min()), max(actual.max(), predicted.max())])
    is_held = tested.errors_in_margins <= 1
    residuals = actual - predicted
    return [
        Chart(
            "Predicted against actual. A perfect model would lie on the dashed line",
            f"actual {title}",
            f"predicted {title}",
            [Marks("guide", ends, ends), Marks("dots", actual, predicted)],
        ),
        Chart(
            "Residuals. A slope or a bend among them would be a pattern that the model missed",
            f"predicted {title}",
            "actual minus predicted",
            [
                Marks("guide", np.array([predicted.min(), predicted.max()]), np.zeros(2)),
                Marks(
                    "dots", predicted, np.where(is_held, residuals, np.nan), "within its interval"
                ),
                Marks("dots", predicted, np.where(is_held, np.nan, residuals), "outside it", 1),
            ],
        ),
    ]


def charts_of_classes(tested: Tested) -> list[Chart]:
    """Returns the ROC curves and the calibration."""
    classes, labels = tested.actual.classes, tested.actual.labels
    answers, diagonal = tested.answers[MODEL], Marks("guide", np.arange(2), np.arange(2))
    if len(classes) == 2:
        stated, is_true = answers.values[:, 0], labels == 1
        curves = [Marks("line", *roc_curve(stated, is_true))]
        chosen = (answers.decided == 1)[:, None] & np.column_stack([~is_true, is_true])
        rates = chosen.sum(axis=0) / np.maximum([(~is_true).sum(), is_true.sum()], 1)
        curves.append(Marks("dots", rates[:1], rates[1:], "the model's own threshold", 1))
        of_what = f"of {classes[1]}"
    else:
        stated, is_true = answers.values.max(axis=1), answers.values.argmax(axis=1) == labels
        commonest = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]
        curves = [
            Marks("line", *roc_curve(answers.values[:, own], labels == own), classes[own], colour)
            for colour, own in enumerate(commonest)
        ]
        of_what = "of the likeliest class"
    bins = int(np.clip(len(labels) // _LEAST_ROWS_OF_A_BIN, 2, _MOST_BINS))
    parts = np.array_split(np.argsort(stated, kind="stable"), min(bins, len(labels)))
    said, observed = np.array([(stated[own].mean(), is_true[own].mean()) for own in parts]).T
    return [
        Chart(
            "ROC: how many of a class are found, for how many false alarms. Guessing is dashed",
            "false alarms, as a share of the other rows",
            "recall",
            [diagonal, *curves],
        ),
        Chart(
            "Calibration. On the dashed line, what is given 70% happens 7 times in 10",
            f"stated probability {of_what}",
            "how often it was so",
            [diagonal, Marks("line", said, observed), Marks("dots", said, observed)],
        ),
    ]


def roc_curve(probabilities: Array, is_positive: Array) -> tuple[Array, Array]:
    """Returns the rates of false and of true positives, as the threshold falls."""
    order = np.argsort(-probabilities, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(probabilities[order], append=-np.inf))
    cuts = last_of_ties[::-1][:: 1 + len(last_of_ties) // _POINTS_OF_A_CURVE][::-1]
    false, true = (np.append(0, np.cumsum(own[order])[cuts]) for own in (~is_positive, is_positive))
    return false / max(1, false[-1]), true / max(1, true[-1])
