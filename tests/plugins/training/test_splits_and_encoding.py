from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from evomlp import Column, Table
from evomlp_training.encoding import Encoding, Scaling
from evomlp_training.splitting import Split, folds

GAPS = Column.of_numbers("gaps", [0, 1, 10, np.nan, np.nan])
CONSTANT = Column.of_numbers("constant", [7, 7, 7, 7, 8])
SITE = Column.of_labels("site", ["a", "b", "a", "a", "new"])


def table_of(labels, **details):
    return Table.from_arrays(
        np.arange(len(labels))[:, None], Column.of_labels("y", labels), **details
    )


@given(st.lists(st.integers(2, 60), min_size=2, max_size=5), st.integers(0, 99))
def test_a_stratified_split_keeps_shares_and_trains_on_every_class(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    train, _, test = Split().divide(table_of(labels), np.random.default_rng(seed))
    assert sorted([*train, *test]) == list(range(len(labels)))
    assert len(test) == round(0.3 * len(labels))
    assert set(labels[train]) == set(labels)
    test_sizes = np.bincount(labels[test], minlength=len(sizes))
    assert np.abs(test_sizes - 0.3 * np.array(sizes)).max() <= 2.5


@given(st.integers(0, 99))
def test_groups_stay_whole_in_splits_validation_and_folds(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(12, size=90)
    table = table_of(groups % 2, groups=groups)
    divisions = [Split(validation=0.2).divide(table, rng), *folds(table, 5, rng)]
    assert len(divisions) == 6
    for parts in divisions:
        sizes = [len(part) for part in parts]
        assert sum(sizes) == 90
        assert min(sizes) > 0
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


@pytest.fixture
def table_with_test_rows():
    return table_of([0, 1] * 5, test_rows=np.array([1, 2]))


def divided(split, table):
    """Returns the training, validation and test rows as lists."""
    return [part.tolist() for part in split.divide(table, np.random.default_rng(0))]


def test_a_split_in_order_trains_on_the_first_rows_and_tests_on_the_last(table_with_test_rows):
    split = Split(kind="order", train=4, test=2)
    assert divided(split, table_with_test_rows) == [[0, 1, 2, 3], [], [8, 9]]


def test_the_test_rows_that_a_table_names_are_used_by_default(table_with_test_rows):
    _, _, test = divided(Split(), table_with_test_rows)
    assert test == [1, 2]


def test_a_test_share_overrides_the_test_rows_that_a_table_names(table_with_test_rows):
    assert Split(test=0.5).kind_for(table_with_test_rows) == "stratified"


def test_without_a_split_every_row_is_for_training(table_with_test_rows):
    train, _, _ = divided(Split(kind="none"), table_with_test_rows)
    assert sorted(train) == list(range(10))


@pytest.mark.parametrize(
    ("method", "scaler"), [("minmax", MinMaxScaler), ("standard", StandardScaler)]
)
def test_scaling_matches_scikit_learn_and_sees_only_training_rows(method, scaler):
    inputs = np.random.default_rng(0).normal(50, 9, (30, 3))
    inputs[25] = 1000
    table = Table.from_arrays(inputs, Column.of_numbers("y", 50_000 + inputs[:, 0]))
    samples = Encoding.fit(table.take(slice(20)), Scaling(inputs=method)).samples(table)
    np.testing.assert_allclose(
        samples.inputs, scaler().fit(inputs[:20]).transform(inputs), atol=1e-12
    )
    np.testing.assert_allclose(samples.targets.restored.values[:, 0], table.target.values)


def fitted_to_four_rows(*columns):
    table = Table(list(columns), Column.of_labels("y", list("ababa")))
    return Encoding.fit(table.take(slice(4)), Scaling())


def test_an_empty_cell_becomes_the_training_median():
    inputs = fitted_to_four_rows(GAPS).inputs([GAPS])
    np.testing.assert_allclose(inputs, [[0], [0.1], [1], [0.1], [0.1]])


def test_a_column_that_was_constant_in_training_is_always_zero():
    inputs = fitted_to_four_rows(CONSTANT).inputs([CONSTANT])
    np.testing.assert_allclose(inputs, [[0], [0], [0], [0], [0]])


def test_an_unseen_category_is_encoded_as_zero():
    inputs = fitted_to_four_rows(SITE).inputs([SITE])
    np.testing.assert_allclose(inputs, [[0], [1], [0], [0], [0]])


def test_columns_are_encoded_side_by_side_in_their_order():
    columns = [GAPS, CONSTANT, SITE]
    alone = [fitted_to_four_rows(column).inputs([column]) for column in columns]
    np.testing.assert_array_equal(fitted_to_four_rows(*columns).inputs(columns), np.hstack(alone))


def test_an_encoding_survives_json():
    encoding = fitted_to_four_rows(GAPS, CONSTANT, SITE)
    assert Encoding.model_validate_json(encoding.model_dump_json()) == encoding


def test_the_checksum_ignores_notes():
    table = table_of([0, 1, 1])
    assert replace(table, notes=["read again"]).checksum == table.checksum


def test_the_checksum_follows_the_target_and_the_groups():
    table = table_of([0, 1, 1])
    relabelled = table_of([0, 1, 0])
    grouped = replace(table, groups=np.arange(3))
    assert len({table.checksum, relabelled.checksum, grouped.checksum}) == 3
