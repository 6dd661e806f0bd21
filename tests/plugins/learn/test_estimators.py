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
from evomlp_learn.prediction import predict_file
from evomlp_tables import ReadOptions
from support import pumps, write_csv


@parametrize_with_checks([EvoMLPClassifier("lbfgs", evaluations=45), EvoMLPRegressor("lbfgs", evaluations=45)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_cross_validation():
    inputs, labels = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), EvoMLPClassifier(evaluations=1000))
    search = GridSearchCV(pipeline, {"evomlpclassifier__optimizer": ["random", "pso[population=20]"]}, cv=2).fit(
        inputs, labels
    )
    assert search.best_index_ == 1 and search.best_score_ > 0.85
    assert (
        cross_val_score(
            EvoMLPRegressor(evaluations=60), inputs[:, :3], inputs[:, 3], cv=2, scoring="neg_mean_absolute_error"
        ).min()
        > -0.6
    )


def test_a_dataframe_with_text_dates_and_gaps_and_its_model_file():
    frame = pd.read_csv(path := write_csv("p.csv", pumps()), parse_dates=["fitted"])
    inputs = frame[["heat", "noise", "maker", "fitted"]].astype({"noise": "Float64", "maker": "category"})
    model = EvoMLPClassifier(evaluations=90, metric="f1").fit(inputs, frame.failed)
    assert model.classes_.tolist() == ["no", "yes"] and model.score(inputs, frame.failed) > 0.85
    model.save("m.model")
    np.testing.assert_allclose(
        predict_file(load_model("m.model"), path, ReadOptions()).outputs[:, 0], model.predict_proba(inputs)[:, 1]
    )
    with pytest.raises(ValueError, match="feature names"):
        model.predict(inputs.drop(columns="heat"))


def test_columns_of_objects_are_read_as_what_they_hold():
    days = np.arange(40)
    frame = pd.DataFrame(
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
    model = EvoMLPRegressor("lbfgs", evaluations=30).fit(frame, days + 50 * frame.flag)
    assert [code.kind for code in model.model_.encoding.columns] == ["number"] * 4 + ["date", "date", "category"]
    np.testing.assert_array_equal(model.predict(frame.astype({"flag": int})), model.predict(frame))
    assert model.predict(frame[1:2]) == pytest.approx(model.predict(frame)[1])
    frame.loc[7, "text"] = "7o"
    with pytest.raises(InputError, match="column 'text': '7o' is not a number"):
        model.fit(frame, days)


def test_a_model_of_arrays_reads_a_file_without_a_header_and_scores_booleans():
    inputs = np.random.default_rng(0).normal(size=(40, 2))
    model = EvoMLPClassifier("lbfgs", metric=f1_score, evaluations=30).fit(inputs, inputs[:, 0] > 0)
    model.save("m.model")
    np.savetxt("new.csv", inputs, delimiter=",")
    found = predict_file(load_model("m.model"), Path("new.csv"), ReadOptions())
    np.testing.assert_allclose(found.outputs[:, 0], model.predict_proba(inputs)[:, 1])


def test_a_grid_search_may_hand_over_numpys_numbers():
    inputs, labels = load_iris(return_X_y=True)
    grid = {"hidden": [*np.arange(2, 4), np.array([3, 2]), (np.int32(2),)], "evaluations": np.array([30])}
    search = GridSearchCV(EvoMLPClassifier("lbfgs"), grid, cv=2, error_score="raise").fit(inputs, labels)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_saved_estimator_reads_files_as_it_read_its_frame():
    frame = pd.DataFrame({"mass": [f"{n * n % 31} kg" for n in range(40)], "x": np.arange(40) % 7})
    EvoMLPRegressor("lbfgs", evaluations=30).fit(frame, range(40)).save("m.model")
    with pytest.raises(InputError, match="learnt this column in kg"):
        predict_file(load_model("m.model"), write_csv("new.csv", [{"mass": "88 lb", "x": 1}]), ReadOptions())
