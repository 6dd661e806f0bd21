"""A search keeps the budget, the best point and the curve, whatever the optimizer does."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evomlp
from evomlp import Search, SearchError


def sphere(points):
    return ((points - 1) ** 2).sum(axis=1)


def drive(body, function=sphere, evaluations=100, declares_stop=False, **options):
    """Runs `body(search)` as an optimizer in the box [-2, 2]³."""

    class Scripted(evomlp.Optimizer):
        stops_early = declares_stop

        def run(self, search):
            body(search)

    return evomlp.solve(evomlp.Instance(function, [-2] * 3, 2, **options), Scripted, evaluations)


@given(st.integers(1, 1200), st.integers(1, 70))
def test_the_budget_is_exact_and_the_curve_is_the_running_minimum(budget, batch):
    losses = []

    def recorded_sphere(points):
        losses.extend(sphere(points))
        return sphere(points)

    def body(search):
        while True:
            with contextlib.suppress(Exception):
                search.evaluate(search.sample(batch))

    result = drive(body, recorded_sphere, budget)
    assert len(losses) == result.evaluations == budget
    spent, best = result.curve
    assert best.tolist() == np.minimum.accumulate(losses)[spent.astype(int) - 1].tolist()
    assert result.loss == min(losses) == sphere(result.best[None])[0]


def test_the_curve_is_bounded():
    assert len(evomlp.search.checkpoints(10**9)) <= 130


def test_a_stray_point_is_scored_clipped_and_counted_and_left_unchanged():
    points = np.array([[5.0, 1, 1], [0, 0, 0], [np.nan, 1, 1]])
    before = points.copy()
    losses = []
    result = drive(lambda search: losses.extend(search.evaluate(points)), declares_stop=True)
    assert losses == [1, 3, np.inf]
    assert result.conduct.clipped == 2
    assert result.best.tolist() == [2, 1, 1]
    np.testing.assert_array_equal(points, before)


def test_a_bare_point_is_refused_with_the_way_to_write_it():
    with pytest.raises(SearchError, match=r"shape \(n, 3\), not \(3,\).*point\[None\]"):
        drive(lambda search: search.evaluate(search.sample(1)[0]))


def test_returning_early_must_be_declared():
    with pytest.raises(SearchError, match=r"returned after 5 of 100.*stops_early"):
        drive(lambda search: search.evaluate(search.sample(5)))


@pytest.mark.parametrize(("budget", "calls"), [(9, 3), (10, 4), (1, 1)])
def test_a_gradient_costs_three_evaluations(budget, calls):
    points = []

    def loss_and_gradient(point):
        points.append(point)
        return 1.0, point

    def body(search):
        while True:
            search.gradient(np.zeros(3))

    result = drive(body, evaluations=budget, gradient=loss_and_gradient)
    assert len(points) == calls
    assert result.evaluations == budget


def test_a_phase_has_its_own_progress_and_starts_from_the_best():
    log = []

    class Stage(evomlp.Optimizer):
        def run(self, search):
            while True:
                points = search.sample(10)
                starts_from_best = sphere(points)[0] == search.best_loss
                log.append((search.progress, search.budget, starts_from_best))
                search.evaluate(points)

    def body(search):
        search.phase(Stage(), 0.2)
        search.phase(Stage(), 1)

    drive(body, evaluations=100)
    assert log[:4] == [(0, 20, False), (0.5, 20, False), (0, 80, True), (0.125, 80, False)]
    assert len(log) == 10


def test_all_optimizers_meet_the_same_starting_points():
    def first_points(name):
        batches = []

        def recorded_sphere(points):
            batches.append(points.copy())
            return sphere(points)

        instance = evomlp.Instance(recorded_sphere, [-9] * 3, 9, seed=4, start=(-1, 1))
        evomlp.solve(instance, name, 60)
        return batches[0][:11]

    assert np.abs(first_points("gwo")).max() <= 1
    np.testing.assert_array_equal(first_points("gwo"), first_points("de[population=11]"))


def test_a_search_offers_the_range_that_it_samples_from():
    search = Search(evomlp.Instance(np.sum, [-10, -10], 10, start=(-1, 2)), 1)
    assert [bound.tolist() for bound in search.start] == [[-1, -1], [2, 2]]


def test_the_starting_range_is_by_default_the_box():
    search = Search(evomlp.Instance(np.sum, [0, 3], 5), 1)
    assert [bound.tolist() for bound in search.start] == [[0, 3], [5, 5]]


def test_a_run_ends_once_its_loss_is_good_enough():
    instance = evomlp.Instance(sphere, [-2] * 3, 2, good_enough=1e-3)
    result = evomlp.solve(instance, "hybrid[first=pso,second=de]", 100_000)
    assert result.loss <= 1e-3
    assert result.evaluations < 5000


def test_an_optimizer_that_ignores_the_end_of_its_run_is_warned_of(caplog):
    def body(search):
        for _ in range(300):
            with contextlib.suppress(BaseException):
                search.evaluate(search.sample(5))

    assert drive(body, evaluations=23).evaluations == 23
    assert caplog.text.count("a bare `except:`") == 1
