"""The 90% intervals hold that share of new values, wherever the noise is large or small."""

import numpy as np
import pytest

from evomlp import Column, Table
from evomlp_learn import load_model, save_model
from evomlp_learn.intervals import Margin, factor_to_cover
from evomlp_learn.recipes import Choices
from evomlp_learn.training import train
from support import built


def noisy(rows, seed):
    """The noise of a grows with x2, which has no other effect, and that of b with b itself."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (rows, 3))
    first = 4 * np.sin(3 * x[:, 0]) + (0.1 + x[:, 1]) * rng.normal(size=rows)
    second = 1000 * np.exp(2 * x[:, 2] + 0.2 * rng.normal(size=rows))
    return Table.from_arrays(x, Column("a", first), further_targets=[Column("b", second)])


def answers(model, table):
    return model.predicted_columns(model.encoding.inputs(table.columns))


@pytest.fixture(scope="module", params=[False, True], ids=["blend", "simple"])
def model(request):
    return built(noisy(800, 0), simple=request.param, evaluations=100)


@pytest.mark.parametrize(("index", "cause"), [(0, 1), (1, 2)])
def test_they_hold_nine_in_ten_in_calm_and_in_noisy_rows(model, index, cause):
    new = noisy(6000, 1)
    target, said = new.targets[index], answers(model, new)
    low, high = said[f"low_{target.name}"], said[f"high_{target.name}"]
    is_held = (low <= target.values) & (target.values <= high)
    assert is_held.mean() == pytest.approx(0.9, abs=0.035)
    quarters = np.array_split(np.argsort(new.columns[cause].values), 4)
    assert min(is_held[rows].mean() for rows in quarters) > 0.82
    assert (high - low)[quarters[-1]].mean() > 2 * (high - low)[quarters[0]].mean()


def test_a_saved_model_keeps_them(model):
    save_model(model, "m.model")
    new = noisy(20, 1)
    np.testing.assert_equal(answers(load_model("m.model"), new), answers(model, new))


def test_they_are_wider_far_from_the_data():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (200, 2))
    y = np.sin(3 * x[:, 0]) * x[:, 1] + rng.normal(0, 0.03, 200)
    model = built(Table.from_arrays(x, Column("y", y)))
    said = model.predict([[0.2, 0.2], [2.0, -2.0]])
    near, far = said["high"] - said["low"]
    assert far > 3 * near


def test_the_factor_is_the_conformal_rank():
    ratios = np.random.default_rng(0).permutation(np.arange(1.0, 51))
    assert factor_to_cover(ratios, np.ones(50)) == np.ceil(0.9 * 51)
    assert factor_to_cover(ratios[:5], np.ones(5)) == ratios[:5].max()


def test_rows_that_count_more_set_the_width():
    errors = np.random.default_rng(0).normal(size=2000) * np.tile([1, 10], 1000)
    nothing, weights = np.zeros(2000), np.tile([1, 1e-6], 1000)
    margin = Margin.fit(nothing[:, None], nothing, nothing, errors, weights)
    assert margin(np.zeros((1, 1)), np.zeros(1), np.zeros(1)) == pytest.approx(1.645, rel=0.1)


def test_a_drift_that_the_tested_rows_show_widens_the_saved_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1))
    y = x[:, 0] + np.exp(np.linspace(-5, 3, 400)) * rng.normal(size=400)
    table = Table.from_arrays(x, Column("y", y), in_time_order=True)
    options = {"optimizer": "lbfgs", "evaluations": 30}
    training = train(table, Choices(**options), jobs=1)
    assert training.tested.coverage < 0.8
    assert np.mean(training.tested.errors_in_margins <= training.widening) == pytest.approx(
        0.9, abs=0.01
    )
    assert training.model.margins[0].per_disagreement > 1.5
