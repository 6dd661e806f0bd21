"""Turns a table into a validated model.

This package holds training, forecasting, the model file, export to C and ONNX, and the
scikit-learn estimators.
"""

from typing import TYPE_CHECKING

from evomlp_learn.loading import load_model
from evomlp_learn.model import TrainedModel
from evomlp_learn.model_file import save_model

if TYPE_CHECKING:
    from evomlp_learn.estimators import EvoMLPClassifier, EvoMLPRegressor

__all__ = ["EvoMLPClassifier", "EvoMLPRegressor", "TrainedModel", "load_model", "save_model"]


def __getattr__(name: str) -> object:
    """Imports the estimators on first use, because scikit-learn takes a second to load."""
    if name in ("EvoMLPClassifier", "EvoMLPRegressor"):
        from evomlp_learn import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
