"""Tries a model and its measures before a study, so that a fault comes once and not in each run."""

import numpy as np

from evomlp import Array, Fitness, InputError, Model, Predictor, Samples, Targets, toolkit
from evomlp_training.assessment import constant_outputs

ROWS = 64
_MOST_WEIGHTS = 1_000_000
_CHECK_OF_PREDICTIONS = "predicts_from_inputs_alone"


def try_measures(measures: dict[str, Fitness], targets: Targets) -> None:
    """Has each measure score a constant, and raises InputError with the cause if one cannot."""
    for name, measure in measures.items():
        outputs = targets.restore(constant_outputs(targets, targets))[None].copy()
        try:
            measure.score(outputs, targets.restored)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the measure {name} fails: {toolkit.cause_of(error)}") from error


def try_model(model: Model, train: Samples, start: tuple[float, float]) -> bool:
    """Refuses a model that predicts for its training rows other than what it gave in training.

    Its test scores would say nothing about what was trained.

    Returns:
        Whether its prediction for a row depends on the other rows that are predicted with it.
    """
    rng = np.random.default_rng(0)
    samples = train.take(rng.permutation(len(train))[:ROWS])
    evaluator = model.bind(samples)
    if evaluator.dimension > _MOST_WEIGHTS:
        return False
    point = rng.uniform(*start, evaluator.dimension)
    with_targets = evaluator.outputs(point[None])[0]
    if not _agree(with_targets, model.bind(samples).outputs(point[None])[0]):
        return False  # Its outputs are random, so no comparison tells anything.
    predictor = Predictor.fit(model, point, samples)
    predicted = predictor.outputs(samples.inputs)
    if np.shape(predicted) != with_targets.shape:
        raise InputError(
            f"predict_outputs of {toolkit.short_name(model)} must give an array (rows, outputs), "
            f"here {with_targets.shape}, and not {np.shape(predicted)}"
        )
    if not _agree(with_targets, predicted):
        _refuse_other_predictions(model)
    half = len(samples) // 2
    return half > 0 and not _agree(predicted[:half], predictor.outputs(samples.inputs[:half]))


def _refuse_other_predictions(model: Model) -> None:
    name = toolkit.short_name(model)
    if type(model).predict_outputs is Model.predict_outputs:
        raise InputError(
            f"the outputs of {name} depend on the targets of the rows that it is bound to, and it "
            "never gets those of the rows that it predicts. Have fit_state return what it fits to "
            "the training rows, and use that in predict_outputs"
        )
    if _CHECK_OF_PREDICTIONS not in model.exempt:
        raise InputError(
            f"predict_outputs of {name} gives other outputs for the training rows than its "
            "evaluator does, so its scores would not be those of what was trained. Make the two "
            "agree; or, if they differ on purpose, say why in "
            f'`exempt = {{"{_CHECK_OF_PREDICTIONS}": "..."}}`'
        )


def _agree(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True)
