import numpy as np
import pytest
from sklearn import datasets

from evomlp import Column, Dataset, Table
from evomlp.references import resolve
from evomlp.testing import check_dataset


def load(name):
    return resolve(Dataset, name).load()


@pytest.mark.parametrize(
    ("name", "loader"),
    [("iris", "iris"), ("wine", "wine"), ("wdbc", "breast_cancer"), ("diabetes", "diabetes")],
)
def test_a_shipped_table_is_exactly_what_scikit_learn_loads(name, loader):
    table, bunch = load(name), getattr(datasets, f"load_{loader}")()
    target = Column.of_numbers(table.target.name, bunch.target)
    if "target_names" in bunch:
        target = Column.of_labels(table.target.name, bunch.target_names[bunch.target])
    assert table.checksum == Table.from_arrays(bunch.data, target, bunch.feature_names).checksum


def test_xor_is_the_parity_of_three_bits():
    assert load("xor").target.values.tolist() == [0, 1, 1, 0, 1, 0, 0, 1]


def test_four_of_sixteen_balloons_are_inflated():
    assert np.bincount(load("balloon").target.values).tolist() == [12, 4]


@pytest.mark.parametrize(("name", "train", "test"), [("sine", 126, 252), ("cosine", 31, 38)])
def test_a_curve_has_its_own_test_rows(name, train, test):
    table = load(name)
    assert len(table) == train + test
    assert len(table.test_rows) == test


def test_the_sine_is_of_twice_x():
    assert load("sine").target.values[1] == pytest.approx(np.sin(0.2))


def test_the_cosine_has_its_minimum_at_two():
    table = load("cosine")
    assert table.target.values[table.columns[0].values == 2] == pytest.approx([-1])


@pytest.mark.parametrize(
    ("name", "columns", "counts", "empty"),
    [
        ("parkinsons", 22, [48, 147], 0),
        ("ionosphere", 34, [225, 126], 0),
        ("hepatitis", 19, [123, 32], 167),
        ("vertebral", 6, [100, 210], 0),
        ("water", 9, [1998, 1278], 1434),
        ("breast-cancer", 9, [458, 241], 16),
        ("heart", 22, [55, 212], 0),
    ],
)
def test_the_papers_data_have_their_published_sizes(papers_data, name, columns, counts, empty):
    table = load(name)
    assert len(table.columns) == columns
    assert np.bincount(table.target.values).tolist() == counts
    assert sum(column.missing.sum() for column in table.columns) == empty
    check_dataset(name)


def test_parkinsons_is_grouped_by_person(papers_data):
    assert len(set(load("parkinsons").groups)) == 32


@pytest.mark.parametrize(
    ("name", "disease"),
    [
        ("parkinsons", "Parkinson's"),
        ("vertebral", "abnormal"),
        ("heart", "abnormal"),
        ("hepatitis", "die"),
        ("breast-cancer", "malignant"),
        ("wdbc", "malignant"),
    ],
)
def test_the_disease_is_the_positive_class(papers_data, name, disease):
    assert load(name).target.levels[1] == disease
