import numpy as np
import pandas as pd
import pytest

from evomlp import InputError
from evomlp_learn.forecasting.series import Series, read_series
from evomlp_tables import ReadOptions
from support import write

MONTHS = pd.date_range("2016-01-01", periods=30, freq="MS")
HOURS = pd.date_range("2024-10-26", periods=30, freq="h")


def series_of(header, times, newest_first=False):
    lines = [f"{time},{index + 0.5}\n" for index, time in enumerate(times)]
    if newest_first:
        lines.reverse()
    path = write("s.csv", f"{header},v\n" + "".join(lines))
    return read_series(path, ReadOptions(), None, None)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("header", "times", "following"),
    [
        ("month", MONTHS.strftime("%m.%Y"), ["2018-07-01", "2018-08-01"]),
        ("when", MONTHS.strftime("%Y%m%d"), ["2018-07-01", "2018-08-01"]),
        ("when", MONTHS.strftime("%m/%d/%Y"), ["2018-07-01", "2018-08-01"]),
        (
            "when",
            pd.date_range(end="2023-12-31", periods=30, freq="ME").date,
            ["2024-01-31", "2024-02-29"],
        ),
        (
            "quarter",
            pd.period_range(end="2023Q4", periods=30, freq="Q"),
            ["2024-01-01", "2024-04-01"],
        ),
        ("Year", range(1990, 2020), ["2020", "2021"]),
        (
            "date,time",
            HOURS.strftime("%Y-%m-%d,%H:%M"),
            ["2024-10-27 06:00:00", "2024-10-27 07:00:00"],
        ),
        (
            "date,time",
            HOURS.strftime("%Y-%m-%d,%H.%M.%S"),
            ["2024-10-27 06:00:00", "2024-10-27 07:00:00"],
        ),
        ("a,b", HOURS.strftime("%Y-%m-%d,%H%M"), ["2024-10-27 06:00:00", "2024-10-27 07:00:00"]),
        (
            "year,month,day,hour",
            HOURS.strftime("%Y,%m,%d,%H"),
            ["2024-10-27 06:00:00", "2024-10-27 07:00:00"],
        ),
        ("a,b", MONTHS.strftime("%Y,%B"), ["2018-07-01", "2018-08-01"]),
        (
            "when",
            HOURS.tz_localize("UTC").tz_convert("Europe/Paris"),
            ["2024-10-27 07:00:00+01:00", "2024-10-27 08:00:00+01:00"],
        ),
        (
            "when",
            MONTHS.tz_localize("Europe/Paris"),
            ["2018-07-01 00:00:00+02:00", "2018-08-01 00:00:00+02:00"],
        ),
        ("when", pd.bdate_range("2024-01-01", periods=30).date, ["2024-02-12", "2024-02-13"]),
        ("a", [f"2024-W{week:02}" for week in range(1, 31)], ["2024-07-29", "2024-08-05"]),
        ("a", HOURS.strftime("%Y-%m-%d %H:%M CET"), ["2024-10-27 06:00:00", "2024-10-27 07:00:00"]),
        ("a", [f"FY {year}/{(year + 1) % 100:02}" for year in range(1990, 2020)], None),
        ("a", 1_700_000_000 + 3600 * np.arange(30), ["1700108000", "1700111600"]),
        ("a", 1_700_000_000_001 + 250 * np.arange(30), ["1700000007501", "1700000007751"]),
        ("time", [f"0:{minute:02}:00" for minute in range(30)], None),
    ],
)
def test_rows_are_put_in_order_and_even_steps_are_continued(header, times, following, newest_first):
    series = series_of(header, times, newest_first)
    np.testing.assert_array_equal(series.values, np.arange(30) + 0.5)
    assert series.next_times(2) == following


@pytest.mark.parametrize(
    ("frequency", "rows", "season", "following"),
    [
        ("bh", 120, 8, ["2024-01-22 09:00:00", "2024-01-22 10:00:00"]),
        (pd.offsets.CDay(weekmask="1111110"), 30, 6, ["2024-02-05", "2024-02-06"]),
    ],
)
def test_times_that_recur_each_week_are_even(frequency, rows, season, following):
    series = series_of("when", pd.date_range("2024-01-01", periods=rows, freq=frequency).delete(9))
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [9]
    assert series.timeline.season() == season
    assert series.next_times(2) == following


def test_the_end_of_summer_time_may_repeat_an_hour():
    series = series_of("when", HOURS.insert(26, HOURS[26]))
    np.testing.assert_array_equal(series.values, np.arange(31) + 0.5)


def test_any_other_repeated_time_is_refused():
    with pytest.raises(InputError, match="lines 5 and 6 have the same 'when'"):
        series_of("when", MONTHS.insert(3, MONTHS[3]))


def test_an_absent_row_is_a_gap_and_shifts_no_season():
    series = series_of("when", MONTHS.delete(7).date)
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [7]
    assert series.season() == 12


def test_a_repeated_far_value_is_kept_as_the_refusal_advises():
    values = [2000 if step % 10 == 5 else 10 + step / 7 for step in range(60)]
    path = write("s.csv", "load\n" + "".join(f"{value}\n" for value in values))
    with pytest.raises(InputError, match="if it is real, --number load"):
        read_series(path, ReadOptions(), None, None)
    assert read_series(path, ReadOptions(), None, None, ["load"]).values.tolist() == values


def test_a_time_of_day_past_midnight_is_refused():
    with pytest.raises(InputError, match="'25:05' is not a time of day"):
        series_of("date,time", [*HOURS.strftime("%Y-%m-%d,%H:%M"), "2024-10-27,25:05"])


def test_several_shops_on_one_date_are_not_taken_for_hours():
    lines = [f"{day},{shop},1.5\n" for day in MONTHS.date for shop in (1, 2, 3)]
    path = write("s.csv", "date,shop,v\n" + "".join(lines))
    with pytest.raises(InputError, match="have the same 'date'"):
        read_series(path, ReadOptions(), "v", None)


@pytest.mark.parametrize("period", [7, 12, 24, 50])
def test_without_a_calendar_the_season_is_found_from_the_values(period):
    steps = np.arange(8 * period + 40)
    noise = np.random.default_rng(0).normal(0, 0.4, len(steps))
    values = 10 * np.sin(2 * np.pi * steps / period) + noise + steps / 20
    assert Series("v", values, []).season() == period


@pytest.mark.parametrize("length", [96, 136, 232, 440])
def test_a_random_walk_has_no_season(length):
    walk = np.random.default_rng(0).normal(size=length).cumsum()
    assert Series("v", walk, []).season() == 1
