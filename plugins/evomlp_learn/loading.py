"""Opens a model file, whether it holds the model of a table or of a series."""

from pathlib import Path
from typing import TYPE_CHECKING

from evomlp import InputError
from evomlp_learn.model import TrainedModel
from evomlp_learn.model_file import Code, Manifest, open_model_file, read_model

if TYPE_CHECKING:
    from evomlp_learn.forecasting.saved import SavedForecaster


def load_model(path: str | Path, code: Code = None) -> "TrainedModel | SavedForecaster":
    """Reads a model file of this format or an earlier one.

    Args:
        path: A file from `evomlp train`, `evomlp extract`, `evomlp forecast`, `save_model` or an
            estimator's `save`.
        code: For a model that is not installed, the Python file that defines it, or its class.

    Returns:
        The model, ready to `predict`. That of `evomlp forecast` is a `SavedForecaster`.

    Raises:
        InputError: If the file is unreadable, damaged, not a model file, or of a newer format.

    Example:
        >>> import tempfile
        >>> from evomlp_learn import EvoMLPClassifier, save_model
        >>> estimator = EvoMLPClassifier("lbfgs", evaluations=20)
        >>> model = estimator.fit([[0], [1]] * 10, ["no", "yes"] * 10).model_
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_model(model, f"{folder}/my.model")
        ...     load_model(f"{folder}/my.model").classes
        ('no', 'yes')
    """
    with open_model_file(path) as (stored, archive):
        if "series" in stored:
            # It brings all of training with it, which takes a while to load.
            from evomlp_learn.forecasting.saved import read_forecaster

            return read_forecaster(stored, archive, path)
        return read_model(Manifest.model_validate(stored), archive, path, code)


def load_table_model(path: str | Path, code: Code = None) -> TrainedModel:
    """Does what `load_model` does, but refuses the model of a series."""
    model = load_model(path, code)
    if not isinstance(model, TrainedModel):
        raise InputError(
            f"{path} forecasts a series, and only `predict` and `score` can use it; "
            "this needs a model from `evomlp train`"
        )
    return model
