import json

import numpy as np
import pytest

from evomlp import InputError
from evomlp_learn.forecasting.backtest import is_clearly_positive
from evomlp_learn.forecasting.forecast import forecast
from evomlp_learn.forecasting.smoothing import Smoother
from evomlp_learn.recipes import Choices
from support import FAULTS, read_csv, write

QUICK = Choices(optimizer="lbfgs", evaluations=60)


@pytest.fixture
def forecast_json(cli):
    def run(path, *options):
        ended = cli("forecast", path, "--json", "--evaluations", 30, "--jobs", 1, *options)
        return json.loads(ended.out)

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
def test_the_forecast_continues_the_files_times(name, times, values, forecast_json):
    season = ["--season", 24] if name == "zoned.csv" else []
    ahead = forecast_json(FAULTS / name, "--horizon", len(times), *season)["forecast"]
    assert [step["time"] for step in ahead] == times
    assert [step["forecast"] for step in ahead] == pytest.approx(values, abs=2)


def test_a_season_in_the_values_overrules_the_calendar(forecast_json):
    # Its hours follow sin(t / 4), whose period is 25.1.
    assert forecast_json(FAULTS / "zoned.csv")["season"] == 25


def test_the_order_of_dates_can_be_given(forecast_json):
    (step,) = forecast_json(FAULTS / "year-first-yy.csv", "--dates", "ymd")["forecast"]
    assert step["time"] == "2023-05-01"


@pytest.mark.parametrize("options", [["--season", 24], []])
def test_a_season_is_seen_whole(options, forecast_json):
    shape = np.random.default_rng(0).normal(50, 10, 24)
    path = write("s.csv", "y\n" + "".join(f"{value:.2f}\n" for value in np.tile(shape, 8)))
    result = forecast_json(path, "--horizon", 24, *options)
    assert (result["lags"], result["season"]) == (24, 24)
    assert [step["forecast"] for step in result["forecast"]] == pytest.approx(shape, abs=0.1)


def test_the_csv_holds_the_same_steps_as_the_json(forecast_json):
    path = write("s.csv", "year,y\n" + "".join(f"{2000 + n},{n * n % 7}.5\n" for n in range(20)))
    steps = forecast_json(path, "--horizon", 2, "--out", "f.csv")["forecast"]
    rows = read_csv("f.csv")
    assert [row["time"] for row in rows] == ["2020", "2021"]
    assert rows == [{name: str(value) for name, value in step.items()} for step in steps]


def monthly(rng, count):
    """A wandering level that grows, times a season."""
    logarithms = rng.normal(0.005, 0.03, count).cumsum() + rng.normal(0, 0.03, count)
    return 100 * np.exp(logarithms + 0.2 * np.sin(np.arange(count) * np.pi / 6))


def test_fifty_months_get_a_band_that_holds_on_both_sides():
    rng = np.random.default_rng(0)
    is_below = []
    is_above = []
    for _ in range(80):
        series = monthly(rng, 68)
        result = forecast(series[:50], None, 18, QUICK, season=12)
        assert (result.low < result.values).all()
        assert (result.values < result.high).all()
        is_below.append(series[50:] < result.low)
        is_above.append(series[50:] > result.high)
    assert np.mean(is_below) == pytest.approx(0.1, abs=0.05)
    assert np.mean(is_above) == pytest.approx(0.1, abs=0.05)


def test_a_growing_season_stays_within_its_band():
    steps = np.arange(144)
    noise = np.random.default_rng(0).normal(0, 0.02, 144)
    series = 110 * np.exp(0.01 * steps + 0.2 * np.sin(steps * np.pi / 6) + noise)
    result = forecast(series[:120], None, 24, QUICK, season=12, jobs=1)
    assert np.mean((result.low < series[120:]) & (series[120:] < result.high)) >= 0.6
    np.testing.assert_allclose(result.values, series[120:], rtol=0.08)


def test_a_network_takes_over_where_smoothing_cannot_follow():
    series = [0.3]
    for _ in range(300):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    choices = Choices(optimizer="lbfgs", evaluations=300)
    result = forecast(np.array(series[:-1]), 2, 1, choices, jobs=1)
    assert result.won.startswith("a network")
    assert result.is_clearly_better
    assert result.values[0] == pytest.approx(series[-1], abs=0.05)
    assert result.high[0] - result.low[0] < 0.15


def test_the_variance_of_a_random_walk_grows_by_one_step_at_a_time():
    walk = np.random.default_rng(0).normal(size=1000).cumsum() - 100
    _, (variances,) = Smoother.fit(walk, 1).ahead(walk, np.array([1000]), 10)
    np.testing.assert_allclose(variances, np.arange(1, 11), rtol=0.2)


def test_no_forecast_sees_a_value_at_or_after_its_origin():
    series = monthly(np.random.default_rng(0), 80)
    changed_from_60 = np.append(series[:60], np.ones(20))
    smoother = Smoother.fit(series[:50], 12)
    origins = np.array([60, 61])
    original, _ = smoother.ahead(series, origins, 5)
    changed, _ = smoother.ahead(changed_from_60, origins, 5)
    assert (original[0] == changed[0]).all()
    assert (original[1] != changed[1]).all()


@pytest.mark.parametrize("value", [0.0, 7.0, -3.0])
def test_a_constant_series_stays_constant(value):
    result = forecast(np.full(30, value), None, 3, QUICK, season=4)
    np.testing.assert_allclose([result.low, result.values, result.high], value, atol=1e-6)


def test_a_wrong_optimizer_is_an_error_even_on_a_short_series():
    with pytest.raises(InputError, match="psoo"):
        forecast(np.arange(20.0), None, 1, Choices(optimizer="psoo"))


def test_a_forecast_follows_trend_and_season_across_a_gap():
    steps = np.arange(166)
    noise = np.random.default_rng(0).normal(0, 0.3, 166)
    series = 0.5 * steps + 10 * np.sin(2 * np.pi * steps / 12) + noise
    known = series[:160].copy()
    known[50] = np.nan
    result = forecast(known, 12, 6, Choices(evaluations=150), season=12, jobs=1)
    np.testing.assert_allclose(result.values, series[160:], atol=2.5)
    assert result.errors["model"].mean() < result.errors["naive"].mean() / 4
    assert result.errors["seasonal naive"] == pytest.approx([6] * 6, abs=0.3)


def test_on_a_random_walk_the_model_does_no_better_than_the_last_value():
    walk = np.random.default_rng(1).normal(size=200).cumsum()
    result = forecast(walk, 5, 1, QUICK, jobs=1)
    assert result.errors["naive"] == pytest.approx(np.abs(np.diff(walk))[139:].mean())
    assert result.errors["model"] > 0.85 * result.errors["naive"]


def test_eleven_values_are_too_few():
    with pytest.raises(InputError, match="too few"):
        forecast(np.arange(11.0), 12, 3, QUICK)


@pytest.mark.filterwarnings("error")
def test_gains_that_are_all_gaps_are_not_clearly_positive():
    assert not is_clearly_positive(np.full((12, 3), np.nan))
