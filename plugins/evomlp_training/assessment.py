"""Scores the result of a search. Held-out rows are met only by a `Predictor`, without targets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evomlp import Array, Assessment, Fitness, Predictor, SearchError, Table, Targets, toolkit
from evomlp_training.objective import Objective, score_outputs
from evomlp_training.parts import Parts

STATE_PREFIX = "state "
"""Comes before the name of each array of a predictor's state, among a run's arrays."""
PROBE = "probe"
"""The name of what `probe` gave, among a run's arrays."""
_POINTS_OF_A_CURVE = 200


class Assessor:
    """Judges one run.

    Args:
        objective: What the search minimises.
        measures: What to report, by name.
        parts: The run's rows.
        table: All rows, as they were loaded.
    """

    def __init__(
        self, objective: Objective, measures: dict[str, Fitness], parts: Parts, table: Table
    ) -> None:
        self._model = objective.model
        self._fitness = objective.fitness
        self._evaluator_name = objective.evaluator.name
        self._measures = measures
        self._parts = parts
        self._table = table
        self._validated: Array | None = None
        self._validation_loss = np.inf

    def validate(self, point: Array) -> None:
        """Keeps, of the search's successive best points, the best on the validation rows."""
        validation = self._parts.validation
        assert validation is not None
        predictor = Predictor.fit(self._model, point.astype(np.float64), self._parts.train)
        outputs = predictor.outputs(validation.inputs)[None]
        loss = self._fitness.loss(score_outputs(self._fitness, outputs, validation.targets))[0]
        if loss <= self._validation_loss:
            self._validated, self._validation_loss = predictor.point, loss

    def assess(self, best: Array, loss: float) -> Assessment:
        """Returns the scores of the validated point, or else of the best, recomputed in float64."""
        parts = self._parts
        point = best if self._validated is None else self._validated
        train_loss = float(Objective(self._model, self._fitness, parts.train)(point[None])[0])
        if not np.isfinite(train_loss):
            raise SearchError("the best network's loss is not finite in float64")
        predictor = Predictor.fit(self._model, point, parts.train)
        scores = {"train_loss": train_loss}
        details: dict[str, object] = {"evaluator": self._evaluator_name}
        arrays = {STATE_PREFIX + name: array for name, array in predictor.state.items()}
        for part, samples in (("train", parts.train), ("test", parts.test)):
            if samples:
                outputs = predictor.outputs(samples.inputs)
                scores |= self._scores(part, outputs, samples.targets)
                details[f"{part}_rows"] = len(samples)
                details["constant"] = _is_constant(outputs, samples.targets)
                if part == "test":
                    arrays |= self._predictions(outputs, samples.targets)
        if parts.train.targets.classes and not self._fitness.higher_is_better:
            # The loss is the same measure, and being fused, is accurate however small it is.
            name = next(name for name, other in self._measures.items() if other == self._fitness)
            scores[f"train_{name}"] = train_loss
        arrays[PROBE] = probe(predictor, parts.encoding.width)
        if is_curve(self._table):
            arrays["fitted"] = self._fitted_curve(predictor)
        return Assessment(scores, arrays, details, parts.encoding.model_dump_json(), point)

    def _scores(self, part: str, outputs: Array, targets: Targets) -> dict[str, float]:
        """Returns each measure of the outputs, and of the constant baseline."""
        constant = constant_outputs(self._parts.train.targets, targets)
        both = targets.restore(np.stack([outputs, constant]))
        scores = {}
        for name, measure in self._measures.items():
            score, baseline = measure.score(both.copy(), targets.restored)
            scores[f"{part}_{name}"] = float(score)
            scores[f"baseline_{part}_{name}"] = float(baseline)
        return scores

    def _predictions(self, outputs: Array, targets: Targets) -> dict[str, Array]:
        """Returns the arrays that `Results.predictions` reads. Whole numbers take few bytes."""
        rows = self._parts.test_rows
        arrays = {"test_rows": rows.astype(np.min_scalar_type(len(self._table)))}
        if not targets.classes:
            actual = self._table.target.values[rows]
            return arrays | {
                "test_actual": actual,
                "test_predicted": targets.restore(outputs)[:, 0],
            }
        small = np.min_scalar_type(len(targets.classes))
        return arrays | {
            "test_actual": targets.labels.astype(small),
            "test_predicted": targets.decide(outputs).astype(small),
            "test_outputs": outputs,
        }

    def _fitted_curve(self, predictor: Predictor) -> Array:
        """Returns two rows: a grid over the only input, and the predictions there."""
        column = self._table.columns[0]
        grid = np.linspace(np.nanmin(column.values), np.nanmax(column.values), _POINTS_OF_A_CURVE)
        inputs = self._parts.encoding.inputs([replace(column, values=grid)])
        return np.array([grid, predictor.targets.restore(predictor.outputs(inputs))[:, 0]])


def probe(predictor: Predictor, inputs: int) -> Array:
    """Returns the outputs for two made-up rows, by which a change to a model's code is noticed."""
    return predictor.outputs(np.cos(np.arange(2 * inputs)).reshape(2, inputs) ** 2)


def by_column(measures: Sequence[Fitness]) -> dict[str, Fitness]:
    """Returns the distinct measures by name, or by name and options where the name is taken."""
    columns: dict[str, Fitness] = {}
    for measure in measures:
        if measure in columns.values():
            continue
        name = toolkit.short_name(measure).replace("-", "_")
        if name in {*columns, "loss", "rows"}:
            name = toolkit.spell(toolkit.without_folders(toolkit.describe(measure)))
        columns[name] = measure
    return columns


def constant_outputs(train: Targets, scored: Targets) -> Array:
    """Returns the mean training target for each scored row, which decides for the majority class.

    Of classes that tie in the training rows, it decides for the commonest in the scored rows. A
    baseline that took the rare one would flatter every optimizer.
    """
    mean = train.values.mean(axis=0)
    if train.classes:
        counts = np.bincount(train.labels, minlength=len(train.classes))
        scored_counts = np.bincount(scored.labels, minlength=len(train.classes))
        tied = np.flatnonzero(counts == counts.max())
        chosen = tied[scored_counts[tied].argmax()]
        if len(tied) > 1 and train.task == "binary":
            mean[0] = train.threshold if chosen else np.nextafter(train.threshold, -np.inf)
        elif len(tied) > 1:
            mean[chosen] = np.nextafter(mean.max(), np.inf)
    return np.broadcast_to(mean, (len(scored), len(mean)))


def is_curve(table: Table) -> bool:
    """Returns whether the table is a regression on one number, which a report can draw."""
    has_one_number = len(table.columns) == 1 and table.columns[0].kind != "category"
    return table.task == "regression" and has_one_number


def _is_constant(outputs: Array, targets: Targets) -> bool:
    if targets.classes:
        return bool(np.ptp(targets.decide(outputs)) == 0)
    return bool(np.ptp(outputs) <= 1e-6 * np.ptp(targets.values))
