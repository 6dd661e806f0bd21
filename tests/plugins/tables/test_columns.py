"""Cells that look like one thing and are another: dates, codes for a gap, codes for things, lists and spellings."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evomlp import InputError
from evomlp_tables import TableFile
from support import FAULTS, write

EPOCH = datetime.datetime(1970, 1, 1)


def read(cells, **options):
    """The column of these cells, beside one of numbers with points."""
    rows = "".join(f'"{cell}",{row % 7}.5,{row * row % 11}.25\n' for row, cell in enumerate(cells))
    return TableFile(path=write("t.csv", "x,other,y\n" + rows), target="y", independent=True, **options).load()


def days(moments):
    return [(moment - EPOCH) / datetime.timedelta(days=1) for moment in moments]


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%y.%m.%d", "%d-%b-%y"])
@pytest.mark.parametrize(
    "moments",
    [
        pd.date_range("2023-01-01", periods=120),
        pd.date_range("2009-03-01", periods=25),
        pd.date_range("2003-01-01", periods=60, freq="MS"),
        pd.date_range("2011-01-07", periods=70, freq="7D"),
        pd.date_range("1935-01-15", periods=80, freq="200D"),
        pd.bdate_range("1998-06-01", periods=600),
    ],
    ids=["days", "one month", "months", "weeks", "across 1950", "across 2000"],
)
def test_dates_are_read_in_the_order_that_makes_a_course_of_them(moments, form, way):
    assert read(moments[::way].strftime(form)).columns[0].values.tolist() == days(moments[::way])


@pytest.mark.parametrize("form", ["%y-%m-%d", "%d/%m/%y"])
def test_shuffled_dates_keep_to_a_few_years(form):
    moments = pd.date_range("2022-01-01", periods=700)[np.random.default_rng(0).permutation(700)[:60]]
    assert read(moments.strftime(form)).columns[0].values.tolist() == days(moments)


@given(
    st.lists(st.datetimes(datetime.datetime(2001, 1, 1), datetime.datetime(2030, 1, 1)), min_size=2, max_size=12),
    st.sampled_from([("dmy", "%d/%m/%y"), ("mdy", "%m/%d/%y"), ("ymd", "%y/%m/%d")]),
)
def test_with_the_order_given_any_dates_read_back(moments, order_and_form):
    order, form = order_and_form
    moments = [*moments, datetime.datetime(2000, 2, 3)]
    table = read([f"{moment:{form} %H:%M:%S.%f}" for moment in moments], dates=order)
    np.testing.assert_allclose(table.columns[0].values, days(moments), rtol=0, atol=1e-10)


@pytest.mark.parametrize("form", ["%d/%m/%y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
def test_a_log_that_runs_through_midnight_shows_its_order(form):
    moments = pd.date_range("2016-01-09 15:30", periods=100, freq="10min")
    np.testing.assert_allclose(read(moments.strftime(form)).columns[0].values, days(moments), rtol=0, atol=1e-10)


def test_two_orders_that_both_make_a_course_are_refused():
    with pytest.raises(InputError, match="Give --dates dmy or mdy or ymd"):
        read(["01/02/05 10:00", "01/02/05 11:00", "01/02/05 12:00"])
    with pytest.raises(InputError, match="ambiguous"):
        read([f"01/01/{year:02}" for year in range(5, 25)])


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y %H.%M.%S", "%Y%m%d:%H%M", "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M", "%Y-%m-%d-%H-%M-%S", "%Y年%m月%d日 %H:%M"],
)
def test_times_as_loggers_write_them(form):
    moments = pd.date_range("2024-01-12 18:00", periods=30, freq="90min")
    np.testing.assert_allclose(read(moments.strftime(form)).columns[0].values, days(moments), rtol=0, atol=1e-10)


@pytest.mark.parametrize("cells", [["2024-01-01 10:00"] * 9 + ["2024-01-01 25:99"], ["10:00", "11:30"] * 9 + ["25:99"]])
def test_an_impossible_time_is_refused(cells):
    with pytest.raises(InputError, match="25:99' is not a"):
        read(cells)


def test_a_number_for_empty_counts_however_it_is_spelt():
    table = TableFile(path=FAULTS / "missing-spelt.csv", target="level", missing=["-200"], number=["level"]).load()
    assert len(table) == 35 and table.target.values.min() > 0
    assert np.isnan(read([1.5, "7.0", "7e0", 8, 7], missing=["7"]).columns[0].values).tolist() == [0, 1, 1, 0, 1]


def test_repeated_values_far_outside_the_rest_are_gaps():
    table = TableFile(path=FAULTS / "other-codes.csv", target="y").load()
    written = pd.read_csv(FAULTS / "other-codes.csv").query("y > 0")
    for column in (*table.columns, table.target):
        np.testing.assert_array_equal(column.values, written[column.name].where(written[column.name] > 0))
    assert any("-7999 is taken to mean empty" in note for note in table.notes)


TEMPERATURES = np.random.default_rng(0).uniform(-10, 30, 60).round(1).tolist()


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (TEMPERATURES, [-888] * 3),
        (TEMPERATURES, [32767, 32767, -6999, -6999]),
        (TEMPERATURES, [-99]),
        (TEMPERATURES, [-321.5] * 200),
        (list(range(0, 1500, 25)), [-500] * 4),
        ([1, 2, 3, 4, 5] * 6, [99] * 3),
    ],
)
def test_any_code_is_found(rest, codes):
    np.testing.assert_array_equal(read(rest + codes).columns[0].values, rest + [np.nan] * len(codes))
    assert read(rest + codes, number=["x"]).columns[0].values.tolist() == rest + codes


@pytest.mark.parametrize(
    "values",
    [
        [0] * 20 + list(range(1480, 1500)),
        [0, 1, 10, 100, 1000] * 6,
        [-196, 20, 25, 30] * 6,
        [-1, 0, 1] * 9,
        [2.0**n for n in range(12)] * 3,
        [*np.geomspace(1e4, 2e6, 40).round().tolist(), 1e7, 1e7, 1e7],
        [9, 19, 29, 99] * 6,
        [*TEMPERATURES, 700],
    ],
    ids=["standing still", "doses", "a cold level", "a design", "powers", "run-outs", "prices", "one outlier"],
)
def test_real_values_that_lie_apart_are_kept(values):
    assert read(values).columns[0].values.tolist() == values


def test_a_repeated_date_far_from_the_rest_is_a_gap_too():
    moments = pd.date_range("2024-01-01", periods=30)
    table = read([*moments.date, *["1900-01-01", "9999-12-31"] * 2])
    np.testing.assert_array_equal(table.columns[0].values, days(moments) + [np.nan] * 4)


def test_fractions_among_percentages_are_refused_and_a_lost_sign_is_not():
    assert read(["17%", "8%", "45", "0"] + ["3%"] * 3).columns[0].values.tolist()[:4] == [17, 8, 45, 0]
    with pytest.raises(InputError, match=r"'0\.45' is not a percentage like the others"):
        read(["17%", "8%", "0.45"])


def test_a_target_loses_no_rows_to_a_value_that_may_be_real():
    path = write("t.csv", "x,y\n" + "".join(f"{n * n},{y}\n" for n, y in enumerate([*TEMPERATURES, 500, 500])))
    with pytest.raises(InputError, match=r"give --missing 500; if it is real, --number y"):
        TableFile(path=path, target="y").load()


def test_codes_and_lists_are_categories():
    assert TableFile(path=FAULTS / "icd-target.csv", target=-1).load().target.levels == (
        "003.1",
        "041.85",
        "041.9",
        "250.01",
    )
    assert "2,4" in TableFile(path=FAULTS / "multi-choice.csv", target=-1).load().columns[0].levels


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["02134", "10001", "94103", "00501"], "category"),
        (["250.0", "250.00", "038.9", "401.1"], "category"),
        (["1,2,3", "2", "1,3"], "category"),
        (["4,2", "1", "3,1"], "category"),
        ([f"{n / 10:05.1f}" for n in range(85, 115)], "number"),
        ([f"{n:03}" for n in range(0, 360, 10)], "number"),
        (["1,0", "2,2", "4,5"], "number"),
    ],
)
def test_what_is_a_code_and_what_a_padded_quantity(cells, kind):
    column = read(cells * 5).columns[0]
    assert (column.kind, len(set(column.values))) == (kind, len(cells))


def test_decimal_commas_in_rising_order_are_still_numbers():
    path = write(
        "t.csv", "size;y\n" + "".join(f"{size};{n}\n" for n, size in enumerate(["1,2", "1,6", "2,5", "2"] * 5))
    )
    assert set(TableFile(path=path, target="y").load().columns[0].values) == {1.2, 1.6, 2.5, 2}


@pytest.mark.parametrize("options", [{}, {"category": ["genotype"]}])
def test_genotypes_are_three_values(options):
    assert TableFile(path=FAULTS / "genotype.csv", target=-1, **options).load().columns[0].levels == ("AA", "Aa", "aa")


@pytest.mark.parametrize("cells", [["Co", "CO", "Ni"], ["AaBb", "AAbb", "aabb"], ["T", "t"], ["hid", "hId", "hud"]])
def test_case_is_kept_in_symbols(cells):
    assert set(read(cells * 6).columns[0].levels) == set(cells)


def test_any_merging_of_spellings_is_said_and_can_be_refused():
    cells = ["Acme", "Acme", "ACME", "Borg", "ok", "OK"] * 4
    assert "x: Acme = ACME, ok = OK; --category keeps spellings apart" in read(cells).notes
    assert len(read(cells, category=["x"]).columns[0].levels) == 5


def test_a_dry_run_shows_every_column(cli):
    write(
        "t.csv",
        "id,mass,when,site,y\n"
        + "".join(
            f"{n},{n % 5 or '?'} {'kg' * bool(n % 5)},2024-01-{n + 1:02},{'ab'[n % 2]},{n % 3}.5\n" for n in range(20)
        ),
    )
    assert "1 kg to 4 kg" in cli("train", "t.csv", "--target", "y", "--dry-run").out
    found = json.loads(cli("train", "t.csv", "--target", "y", "--dry-run", "--json").out)["columns"]
    assert [tuple(column.values()) for column in found] == [
        ("id", "left out: an ID", "number", "0 to 19", 0),
        ("mass", "input", "number", "1 kg to 4 kg", 4),
        ("when", "input", "date", "2024-01-01 to 2024-01-20", 0),
        ("site", "input", "category", "a, b", 0),
        ("y", "target", "number", "0.5 to 2.5", 0),
    ]
