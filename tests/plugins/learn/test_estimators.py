from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from evomlp import InputError
from evomlp_learn import EvoMLPClassifier, EvoMLPRegressor, load_model
from support import outputs_for, pumps, write_csv


@parametrize_with_checks(
    [EvoMLPClassifier("lbfgs", evaluations=45), EvoMLPRegressor("lbfgs", evaluations=45)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_finds_the_better_optimizer():
    inputs, labels = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), EvoMLPClassifier(evaluations=1000))
    grid = {"evomlpclassifier__optimizer": ["random", "pso[population=20]"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(inputs, labels)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.85


def test_the_regressor_can_be_cross_validated():
    columns, _ = load_iris(return_X_y=True)
    regressor = EvoMLPRegressor(evaluations=60)
    scores = cross_val_score(
        regressor, columns[:, :3], columns[:, 3], cv=2, scoring="neg_mean_absolute_error"
    )
    assert scores.min() > -0.6


@pytest.fixture(scope="module")
def pump_file(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("pumps") / "p.csv", pumps())


@pytest.fixture(scope="module")
def pump_frame(pump_file):
    frame = pd.read_csv(pump_file, parse_dates=["fitted"])
    inputs = frame[["heat", "noise", "maker", "fitted"]]
    return inputs.astype({"noise": "Float64", "maker": "category"}), frame.failed


@pytest.fixture(scope="module")
def pump_classifier(pump_frame):
    return EvoMLPClassifier(evaluations=90, metric="f1").fit(*pump_frame)


def test_a_dataframe_may_hold_text_dates_and_gaps(pump_classifier, pump_frame):
    assert pump_classifier.classes_.tolist() == ["no", "yes"]
    assert pump_classifier.score(*pump_frame) > 0.85


def test_the_saved_model_predicts_a_file_as_the_estimator_does_its_frame(
    pump_classifier, pump_frame, pump_file
):
    inputs, _ = pump_frame
    pump_classifier.save("m.model")
    outputs = outputs_for(load_model("m.model"), pump_file)
    np.testing.assert_allclose(outputs[:, 0], pump_classifier.predict_proba(inputs)[:, 1])


def test_a_frame_that_lacks_a_column_is_refused(pump_classifier, pump_frame):
    inputs, _ = pump_frame
    with pytest.raises(ValueError, match="feature names"):
        pump_classifier.predict(inputs.drop(columns="heat"))


def frame_of_objects():
    days = np.arange(40)
    return pd.DataFrame(
        {
            "decimal": [Decimal(int(day)) / 4 for day in days],
            "text": ["?", *map(str, days[1:])],
            "gaps": pd.Series([pd.NA, *days[1:] / 2], dtype=object),
            "span": pd.to_timedelta(days, "h"),
            "date": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "typed": [f"{1 + day % 28:02}/03/2024" for day in days],
            "flag": days % 2 == 0,
        }
    )


@pytest.fixture(scope="module")
def object_regressor():
    frame = frame_of_objects()
    return EvoMLPRegressor("lbfgs", evaluations=30).fit(frame, np.arange(40) + 50 * frame.flag)


def test_columns_of_objects_are_read_as_what_they_hold(object_regressor):
    kinds = [code.kind for code in object_regressor.model_.encoding.columns]
    assert kinds == ["number", "number", "number", "number", "date", "date", "category"]


def test_a_column_of_booleans_may_later_come_as_integers(object_regressor):
    frame = frame_of_objects()
    predicted = object_regressor.predict(frame.astype({"flag": int}))
    np.testing.assert_array_equal(predicted, object_regressor.predict(frame))


def test_one_row_alone_is_read_as_it_is_among_others(object_regressor):
    frame = frame_of_objects()
    assert object_regressor.predict(frame[1:2]) == pytest.approx(object_regressor.predict(frame)[1])


def test_a_typo_in_a_column_of_objects_is_named():
    frame = frame_of_objects()
    frame.loc[7, "text"] = "7o"
    with pytest.raises(InputError, match="column 'text': '7o' is not a number"):
        EvoMLPRegressor("lbfgs", evaluations=30).fit(frame, np.arange(40))


def test_a_model_of_arrays_reads_a_file_without_a_header():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    classifier = EvoMLPClassifier("lbfgs", evaluations=30).fit(inputs, inputs[:, 0] > 0)
    classifier.save("m.model")
    np.savetxt("new.csv", inputs, delimiter=",")
    outputs = outputs_for(load_model("m.model"), Path("new.csv"))
    np.testing.assert_allclose(outputs[:, 0], classifier.predict_proba(inputs)[:, 1])


def test_a_metric_of_scikit_learn_can_score_boolean_labels():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    labels = inputs[:, 0] > 0
    classifier = EvoMLPClassifier("lbfgs", metric=f1_score, evaluations=30).fit(inputs, labels)
    assert f1_score(labels, classifier.predict(inputs)) > 0.8


def test_a_grid_search_may_hand_over_numpys_numbers():
    inputs, labels = load_iris(return_X_y=True)
    grid = {
        "hidden": [*np.arange(2, 4), np.array([3, 2]), (np.int32(2),)],
        "evaluations": np.array([30]),
    }
    search = GridSearchCV(EvoMLPClassifier("lbfgs"), grid, cv=2, error_score="raise")
    search.fit(inputs, labels)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_saved_estimator_reads_files_as_it_read_its_frame():
    frame = pd.DataFrame({"mass": [f"{n * n % 31} kg" for n in range(40)], "x": np.arange(40) % 7})
    EvoMLPRegressor("lbfgs", evaluations=30).fit(frame, range(40)).save("m.model")
    path = write_csv("new.csv", [{"mass": "88 lb", "x": 1}])
    with pytest.raises(InputError, match="learnt this column in kg"):
        outputs_for(load_model("m.model"), path)
