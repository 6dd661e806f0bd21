"""scikit-learn estimators. `fit` is `evomlp train` without the outer estimate, which cross_val_score gives."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from evomlp import Array, Column, InputError, Table
from evomlp.errors import explain
from evomlp_learn.frames import read_frame, read_new_frame
from evomlp_learn.model_file import save_model
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import build_model
from evomlp_learn.training import prepare
from evomlp_tables import TableSchema


class _EvoMLP(BaseEstimator):  # type: ignore[misc]
    """Parameters
    ----------
    optimizer : "auto", or any optimizer: a name, "name[option=value]", a dict, a class or an instance.
    metric : a measure's name, or a function (actual, predicted). By default accuracy, or R².
    hidden : layer sizes. By default validation chooses, as it does the activation.
    activation : "sigmoid", "tanh" or "relu".
    evaluations : the budget of each network.
    random_state : int, RandomState or None.
    """

    def __init__(
        self,
        optimizer: Any = "auto",
        *,
        metric: Any = None,
        hidden: Any = None,
        activation: str | None = None,
        evaluations: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.optimizer, self.metric, self.hidden, self.activation = optimizer, metric, hidden, activation
        self.evaluations, self.random_state = evaluations, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` keeps each subject's rows on one side of the inner validation."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        columns, reading = self._columns_to_fit(X)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y", ensure_min_samples=2)
        check_consistent_length(columns[0].values, y, groups)
        table = Table(columns, self._target(y), None if groups is None else np.unique(groups, return_inverse=True)[1])
        options = self.get_params(deep=False)
        seed = int(check_random_state(options.pop("random_state")).randint(2**31 - 1))
        try:
            measure, recipes, _ = prepare(table, Choices(**options, seed=seed))
        except ValidationError as error:
            raise explain(error, type(self).__name__) from None
        with threadpool_limits(limits=1):
            self.model_ = replace(build_model(table, recipes, measure, [seed]), reading=reading)
        return self

    def save(self, path: str | Path) -> None:
        """As a model file, for `evomlp predict` and `evomlp export`."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _target(self, y: Array) -> Column:
        return Column.of_numbers("y", check_array(y, ensure_2d=False, input_name="y", dtype=np.float64))

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.outputs(self._columns_to_predict(X))

    def _columns_to_fit(self, X: Any) -> tuple[list[Column], TableSchema]:
        if _is_frame(X):
            validate_data(self, X, skip_check_array=True)
            columns, reading = read_frame(X)
        else:
            columns, reading = self._numbers(X, reset=True), TableSchema()
        if hasattr(self, "feature_names_in_"):
            return columns, reading
        return columns, reading.model_copy(update={"positions": tuple(column.name for column in columns)})

    def _columns_to_predict(self, X: Any) -> list[Column]:
        """As in scikit-learn, the columns stand in the order of training."""
        trained = [(code.name, code.kind) for code in self.model_.encoding.columns]
        if _is_frame(X):
            validate_data(self, X, reset=False, skip_check_array=True)
            columns = read_new_frame(X, trained, self.model_.reading)
        elif any(kind != "number" for _, kind in trained):
            raise InputError("this model was fitted on a DataFrame with text or dates, and needs one to predict")
        else:
            columns = self._numbers(X, reset=False)
        return [replace(column, name=name) for column, (name, _) in zip(columns, trained, strict=True)]

    def _numbers(self, X: Any, *, reset: bool) -> list[Column]:
        matrix = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return [Column(f"x{index + 1}", values) for index, values in enumerate(matrix.T)]


def _is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2 and X.size > 0


class EvoMLPClassifier(ClassifierMixin, _EvoMLP):  # type: ignore[misc]
    __doc__ = f"""Validated networks for classes. As in scikit-learn's scorers, `classes_[1]` is the positive one.

    {_EvoMLP.__doc__}"""

    def predict(self, X: Any) -> Array:
        """By the decision rule tuned for `metric`, which for accuracy is the likeliest class."""
        outputs = self._outputs(X)
        return self.classes_[self.model_.predictions(outputs)]

    def predict_proba(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self.model_.probabilities(outputs)

    def _target(self, y: Array) -> Column:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs more than one class, and y has one class")
        return Column.of_labels("y", y)


class EvoMLPRegressor(RegressorMixin, _EvoMLP):  # type: ignore[misc]
    __doc__ = f"""Validated networks for one numeric target.

    {_EvoMLP.__doc__}"""

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self.model_.predictions(outputs)
