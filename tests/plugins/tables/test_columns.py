"""Cells that look like one thing and are another: dates, gap codes, codes, lists and spellings."""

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
TEMPERATURES = np.random.default_rng(0).uniform(-10, 30, 60).round(1).tolist()
DATE_RANGES = {
    "days": pd.date_range("2023-01-01", periods=120),
    "one month": pd.date_range("2009-03-01", periods=25),
    "months": pd.date_range("2003-01-01", periods=60, freq="MS"),
    "weeks": pd.date_range("2011-01-07", periods=70, freq="7D"),
    "across 1950": pd.date_range("1935-01-15", periods=80, freq="200D"),
    "across 2000": pd.bdate_range("1998-06-01", periods=600),
}


def read_table(cells, **options):
    """A table with these cells as its column x, beside numbers with decimal points."""
    rows = "".join(f'"{cell}",{row % 7}.5,{row * row % 11}.25\n' for row, cell in enumerate(cells))
    path = write("t.csv", "x,other,y\n" + rows)
    return TableFile(path=path, target="y", independent=True, **options).load()


def read_column(cells, **options):
    return read_table(cells, **options).columns[0]


def load_fault(name, target=-1, **options):
    return TableFile(path=FAULTS / name, target=target, **options).load()


def days(moments):
    return [(moment - EPOCH) / datetime.timedelta(days=1) for moment in moments]


def assert_holds_moments(column, moments):
    np.testing.assert_allclose(column.values, days(moments), rtol=0, atol=1e-10)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    "form", ["%y-%m-%d", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%y.%m.%d", "%d-%b-%y"]
)
@pytest.mark.parametrize("name", DATE_RANGES)
def test_dates_are_read_in_the_order_in_which_they_run_one_way(name, form, direction):
    moments = DATE_RANGES[name][::direction]
    assert read_column(moments.strftime(form)).values.tolist() == days(moments)


@pytest.mark.parametrize("form", ["%y-%m-%d", "%d/%m/%y"])
def test_shuffled_dates_keep_to_a_few_years(form):
    sample = np.random.default_rng(0).permutation(700)[:60]
    moments = pd.date_range("2022-01-01", periods=700)[sample]
    assert read_column(moments.strftime(form)).values.tolist() == days(moments)


@given(
    st.lists(
        st.datetimes(datetime.datetime(2001, 1, 1), datetime.datetime(2030, 1, 1)),
        min_size=2,
        max_size=12,
    ),
    st.sampled_from([("dmy", "%d/%m/%y"), ("mdy", "%m/%d/%y"), ("ymd", "%y/%m/%d")]),
)
def test_with_the_order_given_any_dates_read_back(moments, order_and_form):
    order, form = order_and_form
    moments = [*moments, datetime.datetime(2000, 2, 3)]
    cells = [f"{moment:{form} %H:%M:%S.%f}" for moment in moments]
    assert_holds_moments(read_column(cells, dates=order), moments)


@pytest.mark.parametrize("form", ["%d/%m/%y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
def test_a_log_that_runs_through_midnight_shows_its_order(form):
    moments = pd.date_range("2016-01-09 15:30", periods=100, freq="10min")
    assert_holds_moments(read_column(moments.strftime(form)), moments)


def test_dates_within_one_day_are_refused_with_every_order_that_fits():
    with pytest.raises(InputError, match="Give --dates dmy or mdy or ymd"):
        read_table(["01/02/05 10:00", "01/02/05 11:00", "01/02/05 12:00"])


def test_dates_that_may_count_years_or_days_are_refused():
    with pytest.raises(InputError, match="ambiguous"):
        read_table([f"01/01/{year:02}" for year in range(5, 25)])


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y %H.%M.%S",
        "%Y%m%d:%H%M",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M",
        "%Y-%m-%d-%H-%M-%S",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_times_are_read_as_loggers_write_them(form):
    moments = pd.date_range("2024-01-12 18:00", periods=30, freq="90min")
    assert_holds_moments(read_column(moments.strftime(form)), moments)


@pytest.mark.parametrize(
    "cells", [["2024-01-01 10:00"] * 9 + ["2024-01-01 25:99"], ["10:00", "11:30"] * 9 + ["25:99"]]
)
def test_an_impossible_time_is_refused(cells):
    with pytest.raises(InputError, match="25:99' is not a"):
        read_table(cells)


def test_a_number_for_empty_counts_in_an_input_however_it_is_spelt():
    column = read_column([1.5, "7.0", "7e0", 8, 7], missing=["7"])
    assert column.missing.tolist() == [False, True, True, False, True]


def test_a_number_for_empty_counts_in_the_target_however_it_is_spelt():
    table = load_fault("missing-spelt.csv", "level", missing=["-200"], number=["level"])
    assert len(table) == 35
    assert table.target.values.min() > 0


def test_repeated_values_far_outside_the_rest_are_gaps():
    table = load_fault("other-codes.csv", "y")
    frame = pd.read_csv(FAULTS / "other-codes.csv").query("y > 0")
    for column in (*table.columns, table.target):
        written = frame[column.name]
        np.testing.assert_array_equal(column.values, written.where(written > 0))
    assert any("-7999 is taken to mean empty" in note for note in table.notes)


VALUES_AND_GAP_CODES = [
    (TEMPERATURES, [-888] * 3),
    (TEMPERATURES, [32767, 32767, -6999, -6999]),
    (TEMPERATURES, [-99]),
    (TEMPERATURES, [-321.5] * 200),
    (list(range(0, 1500, 25)), [-500] * 4),
    ([1, 2, 3, 4, 5] * 6, [99] * 3),
]


@pytest.mark.parametrize(("values", "codes"), VALUES_AND_GAP_CODES)
def test_any_gap_code_is_found(values, codes):
    column = read_column(values + codes)
    np.testing.assert_array_equal(column.values, values + [np.nan] * len(codes))


@pytest.mark.parametrize(("values", "codes"), VALUES_AND_GAP_CODES)
def test_a_column_that_is_asked_for_as_numbers_keeps_its_gap_codes(values, codes):
    assert read_column(values + codes, number=["x"]).values.tolist() == values + codes


VALUES_THAT_LIE_APART = {
    "standing still": [0] * 20 + list(range(1480, 1500)),
    "doses": [0, 1, 10, 100, 1000] * 6,
    "a cold level": [-196, 20, 25, 30] * 6,
    "a design": [-1, 0, 1] * 9,
    "powers": [2.0**n for n in range(12)] * 3,
    "run-outs": [*np.geomspace(1e4, 2e6, 40).round().tolist(), 1e7, 1e7, 1e7],
    "prices": [9, 19, 29, 99] * 6,
    "one outlier": [*TEMPERATURES, 700],
}


@pytest.mark.parametrize("name", VALUES_THAT_LIE_APART)
def test_real_values_that_lie_apart_are_kept(name):
    values = VALUES_THAT_LIE_APART[name]
    assert read_column(values).values.tolist() == values


def test_a_repeated_date_far_from_the_rest_is_a_gap_too():
    moments = pd.date_range("2024-01-01", periods=30)
    column = read_column([*moments.date, *["1900-01-01", "9999-12-31"] * 2])
    np.testing.assert_array_equal(column.values, days(moments) + [np.nan] * 4)


def test_a_target_loses_no_rows_to_a_value_that_may_be_real():
    rows = "".join(f"{n * n},{y}\n" for n, y in enumerate([*TEMPERATURES, 500, 500]))
    with pytest.raises(InputError, match=r"give --missing 500; if it is real, --number y"):
        TableFile(path=write("t.csv", "x,y\n" + rows), target="y").load()


def test_a_percentage_that_has_lost_its_sign_is_read():
    column = read_column(["17%", "8%", "45", "0", "3%", "3%", "3%"])
    assert column.values.tolist() == [17, 8, 45, 0, 3, 3, 3]


def test_a_fraction_among_percentages_is_refused():
    with pytest.raises(InputError, match=r"'0\.45' is not a percentage like the others"):
        read_table(["17%", "8%", "0.45"])


def test_a_target_of_padded_codes_has_classes():
    assert load_fault("icd-target.csv").target.levels == ("003.1", "041.85", "041.9", "250.01")


def test_lists_of_options_are_a_category():
    assert "2,4" in load_fault("multi-choice.csv").columns[0].levels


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
def test_codes_and_lists_are_told_from_quantities(cells, kind):
    column = read_column(cells * 5)
    assert column.kind == kind
    assert len(set(column.values)) == len(cells)


def test_decimal_commas_in_rising_order_are_still_numbers():
    rows = "".join(f"{size};{n}\n" for n, size in enumerate(["1,2", "1,6", "2,5", "2"] * 5))
    table = TableFile(path=write("t.csv", "size;y\n" + rows), target="y").load()
    assert set(table.columns[0].values) == {1.2, 1.6, 2.5, 2}


@pytest.mark.parametrize("options", [{}, {"category": ["genotype"]}])
def test_genotypes_are_three_values(options):
    assert load_fault("genotype.csv", **options).columns[0].levels == ("AA", "Aa", "aa")


@pytest.mark.parametrize(
    "cells", [["Co", "CO", "Ni"], ["AaBb", "AAbb", "aabb"], ["T", "t"], ["hid", "hId", "hud"]]
)
def test_case_is_kept_in_symbols(cells):
    assert set(read_column(cells * 6).levels) == set(cells)


MIXED_SPELLINGS = ["Acme", "Acme", "ACME", "Borg", "ok", "OK"] * 4


def test_merged_spellings_are_noted():
    notes = read_table(MIXED_SPELLINGS).notes
    assert "x: Acme = ACME, ok = OK; --category keeps spellings apart" in notes


def test_a_column_that_is_asked_for_as_a_category_keeps_every_spelling():
    assert set(read_column(MIXED_SPELLINGS, category=["x"]).levels) == set(MIXED_SPELLINGS)


@pytest.fixture
def column_of_each_kind():
    lines = ["id,mass,when,site,y\n"]
    for n in range(20):
        mass = f"{n % 5} kg" if n % 5 else "? "
        lines.append(f"{n},{mass},2024-01-{n + 1:02},{'ab'[n % 2]},{n % 3}.5\n")
    return write("t.csv", "".join(lines))


def test_a_dry_run_prints_a_range_with_its_unit(cli, column_of_each_kind):
    assert "1 kg to 4 kg" in cli("train", column_of_each_kind, "--target", "y", "--dry-run").out


def test_a_dry_run_gives_every_column_as_json(cli, column_of_each_kind):
    printed = cli("train", column_of_each_kind, "--target", "y", "--dry-run", "--json").out
    assert [tuple(column.values()) for column in json.loads(printed)["columns"]] == [
        ("id", "left out: an ID", "number", "0 to 19", 0),
        ("mass", "input", "number", "1 kg to 4 kg", 4),
        ("when", "input", "date", "2024-01-01 to 2024-01-20", 0),
        ("site", "input", "category", "a, b", 0),
        ("y", "target", "number", "0.5 to 2.5", 0),
    ]
