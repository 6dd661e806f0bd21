import json

import numpy as np
import pytest

from evomlp import InputError
from evomlp_learn.forecast import forecast
from evomlp_learn.recipes import Choices
from evomlp_learn.smoothing import Smoother
from support import FAULTS, write

QUICK = Choices(optimizer="lbfgs", evaluations=60)


@pytest.fixture
def run(cli):
    def run(path, *options):
        return json.loads(cli("forecast", path, "--json", "--evaluations", 30, "--jobs", 1, *options).out)

    return run


@pytest.mark.parametrize(
    ("name", "times", "values"),
    [
        ("year-first-yy.csv", ["2023-05-01", "2023-05-02", "2023-05-03"], [219, 220, 221]),
        ("series-yy.csv", ["1980-01-15"], [340]),
        ("date-and-hour.csv", ["2023-03-06 00:00:00", "2023-03-06 01:00:00"], [49, 52.5]),
        ("millis.csv", ["2023-05-01 10:00:00.960", "2023-05-01 10:00:00.968"], [-1, -0.9]),
        ("zoned.csv", ["2023-01-09T00:00:00+09:00"], [40]),
    ],
)
def test_the_forecast_continues_the_files_times(name, times, values, run):
    ahead = run(FAULTS / name, "--horizon", len(times))["forecast"]
    assert [step["time"] for step in ahead] == times
    assert [step["forecast"] for step in ahead] == pytest.approx(values, abs=2)


def test_the_order_of_dates_can_be_given(run):
    assert run(FAULTS / "year-first-yy.csv", "--dates", "ymd")["forecast"][0]["time"] == "2023-05-01"


def test_a_season_is_seen_whole(run):
    shape = np.random.default_rng(0).normal(50, 10, 24)
    path = write("s.csv", "y\n" + "".join(f"{value:.2f}\n" for value in np.tile(shape, 8)))
    for options in (["--season", 24], []):
        found = run(path, "--horizon", 24, *options)
        assert (found["lags"], found["season"]) == (24, 24)
        assert [step["forecast"] for step in found["forecast"]] == pytest.approx(shape, abs=0.1)


def monthly(rng, count):
    """A wandering level that grows, times a season."""
    logarithms = rng.normal(0.005, 0.03, count).cumsum() + rng.normal(0, 0.03, count)
    return 100 * np.exp(logarithms + 0.2 * np.sin(np.arange(count) * np.pi / 6))


def test_fifty_months_get_a_band_that_holds_on_both_sides():
    rng, below, above = np.random.default_rng(0), [], []
    for series in (monthly(rng, 68) for _ in range(80)):
        found = forecast(series[:50], None, 18, QUICK, season=12)
        assert (found.low < found.values).all() and (found.values < found.high).all()
        below.append(series[50:] < found.low)
        above.append(series[50:] > found.high)
    assert np.mean(below) == pytest.approx(0.1, abs=0.05) and np.mean(above) == pytest.approx(0.1, abs=0.05)


def test_a_growing_season_stays_within_its_band():
    steps = np.arange(144)
    noise = np.random.default_rng(0).normal(0, 0.02, 144)
    series = 110 * np.exp(0.01 * steps + 0.2 * np.sin(steps * np.pi / 6) + noise)
    found = forecast(series[:120], None, 24, QUICK, season=12, jobs=1)
    assert np.mean((found.low < series[120:]) & (series[120:] < found.high)) >= 0.6
    np.testing.assert_allclose(found.values, series[120:], rtol=0.08)


def test_a_network_takes_over_where_smoothing_cannot_follow():
    series = [0.3]
    for _ in range(300):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    found = forecast(np.array(series[:-1]), 2, 1, Choices(optimizer="lbfgs", evaluations=300), jobs=1)
    assert found.won.startswith("a network") and found.is_clearly_better
    assert found.values[0] == pytest.approx(series[-1], abs=0.05) and found.high[0] - found.low[0] < 0.15


def test_the_variance_of_a_random_walk_grows_by_one_step_at_a_time():
    walk = np.random.default_rng(0).normal(size=1000).cumsum() - 100
    _, (variances,) = Smoother.fit(walk, 1).ahead(walk, np.array([1000]), 10)
    np.testing.assert_allclose(variances, np.arange(1, 11), rtol=0.2)


def test_no_forecast_sees_a_value_at_or_after_its_origin():
    series = monthly(np.random.default_rng(0), 80)
    smoother, changed = Smoother.fit(series[:50], 12), np.append(series[:60], np.ones(20))
    first, second = (smoother.ahead(each, np.array([60, 61]), 5)[0] for each in (series, changed))
    assert (first[0] == second[0]).all() and (first[1] != second[1]).all()


@pytest.mark.parametrize("value", [0.0, 7.0, -3.0])
def test_a_constant_series_stays_constant(value):
    found = forecast(np.full(30, value), None, 3, QUICK, season=4)
    np.testing.assert_allclose([found.low, found.values, found.high], value, atol=1e-6)


def test_a_wrong_optimizer_is_an_error_even_on_a_short_series():
    with pytest.raises(InputError, match="psoo"):
        forecast(np.arange(20.0), None, 1, Choices(optimizer="psoo"))


def test_a_forecast_follows_trend_and_season_and_never_looks_ahead():
    steps = np.arange(166)
    series = 0.5 * steps + 10 * np.sin(2 * np.pi * steps / 12) + np.random.default_rng(0).normal(0, 0.3, 166)
    known, choices = series[:160].copy(), Choices(evaluations=150)
    known[50] = np.nan
    found = forecast(known, 12, 6, choices, season=12, jobs=1)
    np.testing.assert_allclose(found.values, series[160:], atol=2.5)
    assert found.errors["model"].mean() < found.errors["naive"].mean() / 4
    assert found.errors["seasonal naive"] == pytest.approx([6] * 6, abs=0.3)
    walk = np.random.default_rng(1).normal(size=200).cumsum()
    found = forecast(walk, 5, 1, QUICK, jobs=1)
    assert (
        found.errors["naive"] == pytest.approx(np.abs(np.diff(walk))[139:].mean())
        and found.errors["model"] > 0.85 * found.errors["naive"]
    )
    with pytest.raises(InputError, match="too few"):
        forecast(walk[:11], 12, 3, choices)
