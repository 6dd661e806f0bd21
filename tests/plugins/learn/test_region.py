"""Where the training rows lie: their extents, their relations and their clusters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evomlp import Column, Table
from evomlp_learn.clusters import Points, cover, squared_distances, whitenings
from evomlp_learn.region import Region
from evomlp_learn.relations import find_relations
from evomlp_learn.selection import SCALING
from evomlp_training.encoding import Encoding


def region_of(*columns):
    table = Table(columns, Column("y", np.arange(float(len(columns[0].values)))))
    return Region.fit(Encoding.fit(table, SCALING), table, is_a_design=False)


@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_a_mixtures_sum_is_found_among_other_columns_however_it_was_rounded(decimals):
    rng = np.random.default_rng(0)
    parts = (100 * rng.dirichlet([1, 1, 1], 80)).round(decimals)
    values = np.column_stack([rng.normal(size=80), parts, rng.normal(size=80)])
    (relation,) = find_relations(list("xabcz"), values)
    assert str(relation) == "a + b + c = 100"
    assert np.abs(parts.sum(axis=1) - 100).max() <= relation.tolerance


def test_two_relations_are_told_apart_and_chance_gives_none():
    x = np.random.default_rng(0).normal(size=(50, 3))
    values = np.column_stack([x, 1.8 * x[:, 0] + 32, x[:, 1] - x[:, 2]])
    assert list(map(str, find_relations(list("cabfd"), values))) == [
        "- 1.8 * c + f = 32",
        "- a + b + d = 0",
    ]
    assert find_relations(list("cab"), x) == []
    assert find_relations(list("abcde"), np.random.default_rng(0).normal(size=(5, 5))) == []


@given(st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 6)), min_size=2, max_size=30))
def test_an_extent_lies_within_the_values_and_loses_at_most_a_hundredth_at_each_end(values):
    extent = region_of(Column("x", np.array(values))).extents["x"]
    reach = 1.001 * np.ptp(values) / 100
    assert min(values) <= extent.low <= min(values) + reach
    assert max(values) - reach <= extent.high <= max(values)


def test_an_extent_tells_no_rows_value():
    values = np.random.default_rng(0).normal(50, 10, 200)
    extent = region_of(Column("x", values)).extents["x"]
    assert np.abs(values[:, None] - [extent.low, extent.high]).min() > 1e-3


def test_clusters_cover_a_ring_and_not_its_hole():
    def ring(rows, seed):
        rng = np.random.default_rng(seed)
        angles = rng.uniform(0, 2 * np.pi, rows)
        return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.normal(1.4, 0.07, (rows, 1))

    mixture, radius = cover(Points(ring(400, 0), np.empty((400, 0)), np.full(2, 1e-4)))

    def is_inside(points):
        squares = squared_distances(points, mixture.means, whitenings(mixture.covariances))
        return squares.min(axis=1) <= radius**2

    assert is_inside(ring(2000, 1)).mean() == pytest.approx(0.95, abs=0.04)
    assert not is_inside(ring(200, 1) * 0.4).any()


def test_a_table_of_categories_alone_has_a_region():
    labels = np.random.default_rng(0).choice(["a", "b", "c"], 100)
    (cluster,) = region_of(Column.of_labels("kind", labels)).clusters
    assert sorted(cluster.levels["kind"]) == ["a", "b", "c"]


def test_a_smooth_curve_at_many_points_gives_no_relations():
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(200, 4)) @ np.cos(np.arange(4)[:, None] * np.linspace(0, 3, 60))
    assert find_relations(list(map(str, range(60))), spectra.round(5)) == []


def test_the_typical_row_of_a_mixture_adds_up():
    parts = 100 * np.random.default_rng(0).dirichlet([0.5] * 3, 100)
    region = region_of(*(Column(name, own) for name, own in zip("abc", parts.T, strict=True)))
    assert np.median(parts, axis=0).sum() < 90
    assert sum(extent.typical for extent in region.extents.values()) == pytest.approx(100, abs=1e-3)


def test_voids_are_what_never_occurs_together_and_chance_leaves_none():
    rng = np.random.default_rng(0)
    month, weekday = rng.integers(1, 13, 700), rng.integers(7, size=700)
    heat = 15 - 10 * np.cos((month - 1) * np.pi / 6) + rng.normal(0, 2, 700)
    working = Column.of_labels("working", np.where(weekday < 5, "yes", "no"))
    values = np.column_stack([month, heat, weekday]).astype(float)
    voids = region_of(*map(Column, ["month", "heat", "weekday"], values.T), working).voids
    assert not voids.count(np.column_stack([values, weekday < 5])).any()
    rows = np.array([[1, 6, 2, 1], [1, 25, 2, 1], [7, 25, 6, 1], [1, 25, 6, 1]])
    assert voids.count(rows).tolist() == [0, 1, 1, 2]
    assert region_of(*map(Column, "abcdefgh", rng.random((8, 500)))).voids is None


def test_no_cluster_is_one_subject():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(8), 60)
    inputs = rng.normal(size=(8, 3))[subject] + rng.normal(0, 0.01, (480, 3))
    table = Table.from_arrays(inputs, Column("y", inputs[:, 0]), groups=subject)
    assert len(Region.fit(Encoding.fit(table, SCALING), table, is_a_design=False).clusters) == 1
