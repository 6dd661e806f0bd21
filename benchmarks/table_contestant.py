"""Fits one contestant to each fold of some tables, and saves its predictions and its time.

    python benchmarks/table_contestant.py CONTESTANT OUT_FOLDER TABLE.csv...

`tables.py` writes the tables and starts this. It imports nothing but the contestant, so that an
earlier evomlp or a rival can run it in an environment of its own.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits


def evomlp(known, target, groups, has_classes, seed):
    from evomlp_learn import EvoMLPClassifier, EvoMLPRegressor

    estimator = EvoMLPClassifier if has_classes else EvoMLPRegressor
    return estimator(random_state=seed).fit(known, target, groups=groups)


def catboost(known, target, groups, has_classes, seed):
    from catboost import CatBoostClassifier, CatBoostRegressor

    estimator = CatBoostClassifier if has_classes else CatBoostRegressor
    options = {"random_seed": seed, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return estimator(cat_features=categories_of(known), **options).fit(known, target)


def realmlp(known, target, groups, has_classes, seed):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    options = {"n_cv": 5, "random_state": seed, "n_threads": 1, "device": "cpu"}
    if has_classes:
        # Its authors advise these two where log loss counts. Its defaults aim at accuracy.
        estimator = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **options)
    else:
        estimator = RealMLP_TD_Regressor(**options)
    return estimator.fit(known, target, cat_col_names=categories_of(known))


def categories_of(frame):
    return list(frame.select_dtypes(exclude="number"))


def inputs_for(contestant, frame, is_known):
    """Neither rival takes an empty category, and RealMLP takes no empty number."""
    inputs = frame.filter(like="x").copy()
    for name in categories_of(inputs):
        inputs[name] = inputs[name].astype(object)
        if contestant is not evomlp:
            inputs[name] = inputs[name].fillna("empty").astype(str).astype(object)
    if contestant is realmlp:
        inputs = inputs.fillna(inputs[is_known].median(numeric_only=True).fillna(0))
    return inputs


def run(contestant, path, out):
    frame = pd.read_csv(path)
    has_classes = "y" in categories_of(frame)
    classes, target = None, frame["y"].to_numpy()
    if has_classes:
        classes, target = np.unique(target.astype(str), return_inverse=True)
    predicted = np.zeros((len(frame), len(classes)) if has_classes else len(frame))
    seconds = []
    for fold in range(frame["fold"].max() + 1):
        is_known = (frame["fold"] != fold).to_numpy()
        inputs = inputs_for(contestant, frame, is_known)
        groups = frame["group"][is_known] if "group" in frame else None
        start = time.process_time()
        model = contestant(inputs[is_known], target[is_known], groups, has_classes, fold)
        seconds.append(time.process_time() - start)
        if has_classes:
            cells = np.ix_(~is_known, np.unique(target[is_known]))
            predicted[cells] = model.predict_proba(inputs[~is_known])
        else:
            predicted[~is_known] = np.ravel(model.predict(inputs[~is_known]))
    np.savez(out, predicted=predicted, seconds=np.median(seconds))


def main(name, folder, *paths):
    contestant = {"evomlp": evomlp, "catboost": catboost, "realmlp": realmlp}[name]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in map(Path, paths):
        out = Path(folder, f"{path.stem}.npz")
        if not out.exists():
            with threadpool_limits(limits=1), warnings.catch_warnings(action="ignore"):
                run(contestant, path, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
