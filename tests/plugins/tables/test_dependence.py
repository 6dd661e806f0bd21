"""Rows that would give one another away are found, and independent ones are left alone."""

import numpy as np
import pytest

from evomlp import InputError
from evomlp.splitting import Split
from evomlp_tables import TableFile
from support import FAULTS, write_csv

DAYS = np.arange("2020-01-01", "2020-04-30", dtype="datetime64[D]")


def load(columns, **options):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return TableFile(path=write_csv("t.csv", rows), target="y", **options).load()


def noise(seed):
    return np.random.default_rng(seed).normal(size=120)


def test_a_group_must_group():
    columns = {"name": [f"S{n // 3}_{n}" for n in range(120)], "x": noise(0), "y": noise(1)}
    with pytest.raises(InputError, match="--group-pattern"):
        load(columns, group="name")
    table = load(columns, group="name", group_pattern=".*_")
    assert (table.groups[::3] == table.groups.reshape(40, 3).T).all() and len(set(table.groups)) == 40
    assert len(table.columns) == 1


def subjects(count, rows_each, seed=0):
    """Each row's subject in a shuffled file, inputs that tell the subjects apart, and a generator."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(count), rows_each))
    voices = rng.normal(size=(count, 4))[who] + rng.normal(0, 0.15, (len(who), 4))
    return who, {f"f{index}": values.round(3) for index, values in enumerate(voices.T)}, rng


def same_partition(groups, who):
    return groups is not None and len(set(zip(groups, who, strict=True))) == len(set(who)) == len(set(groups))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "rows_each"), [(40, 5), (10, 30), (100, 2), (600, 4)])
@pytest.mark.parametrize("spelling", ["s{}", "{}", "10{}7"])
def test_subjects_are_found_whatever_their_column_is_called(spelling, count, rows_each, seed):
    who, inputs, rng = subjects(count, rows_each, seed)
    table = load({"a": [spelling.format(each) for each in who], **inputs, "y": rng.permutation(count)[who] % 2})
    assert same_partition(table.groups, who)


def test_subjects_are_found_by_their_code_alone_by_part_of_it_and_when_it_is_dropped():
    who, inputs, rng = subjects(40, 5)
    coins, codes = rng.permutation(40)[who] % 2, [f"s{each}" for each in who]
    assert same_partition(load({"a": codes, "x": rng.normal(size=200), "y": coins}).groups, who)
    takes = [f"{code}_{row}" for row, code in enumerate(codes)]
    assert same_partition(load({"a": takes, **inputs, "y": coins}).groups, who)
    assert same_partition(load({"a": codes, **inputs, "y": coins}, drop=["a"]).groups, who)


@pytest.mark.parametrize("spelling", ["sub-{:02}_ses-1_run-{}.wav", "data/p{:02}/{}.wav", "P{:02}T{}", "R01_S{}_{}"])
def test_subjects_are_found_within_the_names_of_their_recordings(spelling):
    who, inputs, rng = subjects(30, 8)
    names = [spelling.format(each, row) for row, each in enumerate(who)]
    assert same_partition(load({"a": names, **inputs, "y": rng.permutation(30)[who] % 2}).groups, who)


@pytest.mark.parametrize("options", [{}, {"group": "a"}])
def test_a_subject_may_be_named_in_its_first_row_alone(options):
    who, inputs, rng = subjects(30, 8)
    order = np.argsort(who, kind="stable")
    names = ["" if row % 8 else f"p{row // 8}" for row in range(240)]
    columns = {name: values[order] for name, values in (inputs | {"y": rng.permutation(30)[who] % 2}).items()}
    assert same_partition(load({"a": names} | columns, **options).groups, who[order])


def test_a_subject_may_take_two_columns_to_name():
    who, inputs, rng = subjects(30, 8)
    assert same_partition(load({"a": who // 5, "b": who % 5, **inputs, "y": rng.permutation(30)[who] % 2}).groups, who)
    noisy = {name: rng.normal(size=240) for name in inputs}
    assert load({"a": who // 5, "b": who % 5, **noisy, "y": rng.permutation(30)[who] % 2}).groups is None


def test_subjects_may_be_numbered_class_by_class():
    who = np.repeat(np.arange(1, 41), 6)
    assert same_partition(load({"a": who, "x": np.tile(noise(0), 2), "y": (who - 1) // 10}).groups, who)


def test_speakers_who_all_say_every_word_are_subjects_too():
    rng, who, words = np.random.default_rng(0), np.repeat(np.arange(12), 24), np.tile(np.arange(4), 72)
    sounds = rng.normal(size=(12, 1, 5)) + rng.normal(size=(12, 4, 5))
    inputs = sounds[who, words] + rng.normal(0, 0.1, (288, 5))
    assert same_partition(load({"a": who, **dict(zip("bcdef", inputs.T, strict=True)), "y": words}).groups, who)


@pytest.mark.parametrize("options", [{"independent": True}, {"category": ["speaker"]}])
def test_the_user_may_say_that_subjects_are_none(options):
    table = TableFile(path=FAULTS / "speakers.csv", target="y", **options).load()
    assert table.groups is None and len(table.columns[0].levels) == 40


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "rows"), [(3, 150), (8, 200), (12, 400), (20, 600)])
@pytest.mark.parametrize("spelling", ["kind {}", "{}"])
def test_an_ordinary_category_keeps_its_place_however_much_it_matters(spelling, count, rows, seed):
    rng = np.random.default_rng(seed)
    kinds, x = np.sort(rng.integers(count, size=rows)), rng.normal(size=(2, rows))
    y = 3 * rng.normal(size=count)[kinds] + x[0] + rng.normal(0, 0.2, rows)
    table = load({"a": [spelling.format(each) for each in kinds], "x": x[0], "z": x[1], "y": y})
    assert table.groups is None and not table.in_time_order and len(table.columns) == 3


@pytest.mark.parametrize("key", ["x", "y", "class"])
def test_a_sorted_file_is_no_sequence(key):
    x, z = noise(0), noise(1)
    y = x**2 + x + z / 2 + noise(2) / 5
    order = np.argsort(x if key == "x" else y if key == "y" else y > 1, kind="stable")
    table = load({"n": range(120), "x": x[order], "z": z[order], "y": (y > 1 if key == "class" else y)[order]})
    assert table.groups is None and not table.in_time_order


def test_a_designed_experiment_and_a_table_of_every_case_are_split_at_random():
    a, b, c = (each.ravel() for each in np.meshgrid(range(6), range(5), np.linspace(0, 1, 14), indexing="ij"))
    assert load({"a": a, "b": b, "c": c, "y": a + b * np.exp(4 * c)}).notes[-1].startswith("numbers")
    bits = np.random.default_rng(0).integers(2, size=(4, 400))
    assert load({**dict(zip("abcd", bits, strict=True)), "y": bits.sum(axis=0) % 2}).groups is None


HOURS = np.datetime64("2021-03-01T00") + np.arange(240)


@pytest.mark.parametrize(
    "clock",
    [
        {"a": 1990 + np.arange(240) // 12, "b": 1 + np.arange(240) % 12},
        {
            "b": [f"{each:%b}" for each in np.arange(240).astype("datetime64[M]").tolist()],
            "a": 1970 + np.arange(240) // 12,
        },
        {"a": HOURS.astype("datetime64[D]"), "b": np.arange(240) % 24},
        {"a": np.arange(240) // 24, "b": np.arange(240) % 24},
        {"a": np.arange(240) * 0.25},
        {"a": 1_700_000_000 + np.arange(240) * 60},
        {"a": np.arange(240)},
        {},
    ],
    ids=range(8),
)
def test_a_log_of_random_walks_is_a_sequence_whatever_orders_it(clock):
    walks = np.random.default_rng(0).normal(size=(3, 240)).cumsum(axis=1).round(3)
    table = load(clock | {"u": walks[0], "v": walks[1], "y": walks[2]})
    assert table.in_time_order and table.target.values.tolist() == walks[2].tolist()


def test_a_log_is_a_sequence_even_if_an_input_all_but_repeats_its_target():
    walk = noise(0).cumsum()
    assert load({"": 1_660_315_243 + 10 * np.arange(120), "x": walk + noise(1) / 100, "y": walk}).in_time_order


def test_a_smooth_target_is_a_sequence_if_the_file_follows_times_of_day():
    times = [f"{8 + minute // 60}:{minute % 60:02}" for minute in range(120)]
    assert load({"a": times, "x": noise(0), "y": noise(1).cumsum().cumsum()}).in_time_order


@pytest.mark.parametrize("options", [{}, {"time": "day"}])
def test_a_gap_among_the_times_of_day_leaves_the_dates_as_the_clock(options):
    times = ["8:00", "", *["8:00", "16:30"] * 59]
    assert load({"day": DAYS[:60].repeat(2), "at": times, "y": noise(0).cumsum()}, **options).in_time_order


def test_a_shuffled_log_is_put_back_in_order():
    walk, order = noise(0).cumsum().round(3), np.argsort(noise(1))
    table = load({"day": DAYS[order], "x": noise(2), "y": walk[order]})
    assert table.in_time_order and table.target.values.tolist() == walk.tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("levels", "columns", "distinct"), [(4, 3, 50), (3, 5, 100), (2, 9, 120)])
def test_copies_are_found_however_coarse_their_values(levels, columns, distinct, seed):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.repeat(np.arange(distinct), rng.integers(2, 6, distinct)))
    inputs = rng.integers(levels, size=(columns, distinct))[:, rows]
    table = load({**dict(zip("abcdefghi", inputs, strict=False)), "y": rng.integers(2, size=distinct)[rows]})
    assert same_partition(table.groups, list(map(tuple, inputs.T)))


def test_copies_stay_together_but_rows_that_agree_by_chance_do_not():
    table = load({"x": np.tile(noise(0)[:40], 3), "y": np.tile(noise(1)[:40] > 0, 3)})
    train, _, test = Split().divide(table, np.random.default_rng(0))
    assert not set(table.columns[0].values[train]) & set(table.columns[0].values[test])
    votes = {f"vote{seed}": noise(0) + 0.3 * noise(seed) > 0 for seed in range(1, 15)}
    assert load(votes | {"y": noise(0) > 0}).groups is None


@pytest.mark.parametrize("way", [1, -1])
def test_a_log_is_tested_on_its_latest_rows(way):
    table = load({"day": DAYS[::way], "x": noise(0), "y": noise(1).cumsum()})
    train, _, test = Split().divide(table, np.random.default_rng(0))
    assert table.columns[0].values[train].max() < table.columns[0].values[test].min()
    np.testing.assert_array_equal(table.target.values, noise(1).cumsum()[::way])


def test_a_log_whose_classes_come_in_blocks_is_split_by_stretches():
    columns = {"day": DAYS, "x": noise(0), "y": np.arange(120) >= 90}
    table = load(columns)
    assert not table.in_time_order and table.groups.tolist() == (np.arange(120) // 6).tolist()
    with pytest.raises(InputError, match="does not occur both early and late"):
        load(columns, time="day")


def test_dates_alone_make_no_sequence_unless_the_user_says_so():
    unrelated, shuffled = {"day": DAYS, "x": noise(0), "y": noise(1)}, np.argsort(noise(2))
    assert not load(unrelated).in_time_order
    assert not load({"day": DAYS[shuffled], "y": shuffled + noise(1)}).in_time_order
    assert (np.diff(load(unrelated, time="x").columns[1].values) > 0).all()
