import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evomlp
from evomlp import InputError, Search, SearchError, draws, operators
from evomlp.references import resolve


def sphere(points):
    return ((points - 1) ** 2).sum(axis=1)


def drive(body, function=sphere, evaluations=100, declares=False, **options):
    class Scripted(evomlp.Optimizer):
        stops_early = declares

        def run(self, search):
            body(search)

    return Search(function, [-2] * 3, 2, evaluations, **options).run(Scripted())


@given(st.integers(1, 1200), st.integers(1, 70))
def test_the_budget_is_exact_and_the_curve_is_the_running_minimum(budget, batch):
    seen = []

    def body(search):
        while True:
            with contextlib.suppress(Exception):
                search.evaluate(search.sample(batch))

    result = drive(body, lambda points: seen.extend(sphere(points)) or sphere(points), budget)
    assert len(seen) == result.evaluations == budget
    spent, best = result.curve
    assert best.tolist() == np.minimum.accumulate(seen)[spent.astype(int) - 1].tolist()
    assert result.loss == min(seen) == sphere(result.best[None])[0]


def test_the_curve_is_bounded():
    assert len(evomlp.search.checkpoints(10**9)) <= 130


def test_a_stray_point_is_scored_clipped_and_counted_and_left_unchanged():
    points = np.array([[5.0, 1, 1], [0, 0, 0], [np.nan, 1, 1]])
    before, losses = points.copy(), []
    result = drive(lambda search: losses.extend(search.evaluate(points)), declares=True)
    assert losses == [1, 3, np.inf]
    assert (result.clipped, result.best.tolist()) == (2, [2, 1, 1])
    np.testing.assert_array_equal(points, before)


def test_nan_ranks_worst_and_all_nan_is_a_named_failure():
    result = evomlp.minimize(lambda x: np.where(x[:, 0] > 0, np.nan, sphere(x)), [-2] * 3, 2, "gwo", 2000)
    assert result.best[0] <= 0 and result.loss == pytest.approx(1, abs=0.05)
    with pytest.raises(SearchError, match="none of the 99 evaluations gave a finite loss"):
        evomlp.minimize(lambda x: np.full(len(x), np.nan), [-2], 2, evaluations=99)


def test_returning_early_must_be_declared():
    with pytest.raises(SearchError, match=r"returned after 5 of 100.*stops_early"):
        drive(lambda search: search.evaluate(search.sample(5)))


@pytest.mark.parametrize(("budget", "calls"), [(9, 3), (10, 4), (1, 1)])
def test_a_gradient_costs_three(budget, calls):
    made = []

    def body(search):
        while True:
            search.gradient(np.zeros(3))

    result = drive(body, evaluations=budget, gradient=lambda point: made.append(1) or (1.0, point))
    assert (len(made), result.evaluations) == (calls, budget)


def test_a_phase_has_its_own_progress_and_starts_from_the_best():
    log = []

    class Stage(evomlp.Optimizer):
        def run(self, search):
            while True:
                points = search.sample(10)
                log.append((search.progress, search.budget, sphere(points)[0] == search.best_loss))
                search.evaluate(points)

    drive(lambda search: (search.phase(Stage(), 0.2), search.phase(Stage(), 1)), evaluations=100)
    assert log[:4] == [(0, 20, False), (0.5, 20, False), (0, 80, True), (0.125, 80, False)]
    assert len(log) == 10


def test_all_optimizers_meet_the_same_starting_points():
    def first_points(name):
        batches = []
        search = Search(lambda x: batches.append(x.copy()) or sphere(x), [-9] * 3, 9, 60, 4, start=(-1, 1))
        search.run(resolve(evomlp.Optimizer, name))
        return batches[0][:11]

    assert np.abs(first_points("gwo")).max() <= 1
    np.testing.assert_array_equal(first_points("gwo"), first_points("de[population=11]"))


def test_minimize_finds_the_optimum_in_an_uneven_box_in_float64():
    result = evomlp.minimize(sphere, [0, -50, 3], [2, 50, 4], optimizer="pso", evaluations=8000)
    np.testing.assert_allclose(result.best, [1, 1, 3], atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": 0, "upper": 1}, "one bound for each dimension"),
        ({"lower": [1], "upper": [0]}, "lower no greater"),
        ({"lower": [0, 0], "upper": [1, 1, 1]}, "same length"),
        ({"optimizer": "lbfgs"}, "needs a gradient"),
        ({"optimizer": "gow"}, "Did you mean 'gwo'"),
        ({"evaluations": 0}, "at least 1"),
    ],
)
def test_minimize_refuses_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        evomlp.minimize(sphere, **{"lower": [0], "upper": [1]} | arguments)


def test_an_unbatched_function_is_named_as_the_cause():
    with pytest.raises(SearchError, match="one loss for each of 50 points"):
        evomlp.minimize(lambda x: (x**2).sum(), [0, 0], 1)


def test_bulk_draws_follow_splitmix64():
    values = np.empty(4, np.float32)
    draws._fill(1234567, 0, 1, values)
    assert values.astype(np.uint16).view(np.uint64)[0] == 6457827717110365317  # The reference code's first output.


@given(st.integers(0, 2**64 - 1), st.integers(0, 1500), st.floats(-9, 9, width=32))
def test_bulk_draws_are_the_same_without_a_compiler(key, count, shift):
    fast, plain = np.empty((2, count), np.float32)
    draws._fill(key, shift, 0.37, fast)
    draws._fill_with_numpy(key, shift, 0.37, plain)
    np.testing.assert_array_equal(fast, plain)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_bulk_draws_are_uniform_and_independent(dtype):
    search = Search(sphere, [0], 1, 1, dtype=dtype)
    first, second = search.uniform(100_000, -3, 5), search.uniform(100_000, -3, 5)
    assert first.dtype == dtype and first.min() >= -3 and first.max() < 5
    assert stats.kstest(first, stats.uniform(-3, 8).cdf).pvalue > 0.01
    assert max(abs(np.corrcoef(first[1:], other)[0, 1]) for other in (first[:-1], second[1:])) < 0.012
    rates = search.chance((3, 100_000), np.array([[0], [0.3], [1]])).mean(axis=1)
    assert rates == pytest.approx([0, 0.3, 1], rel=0.02)


def test_operators():
    rng = np.random.default_rng(0)
    assert operators.merit(np.array([3, 1, np.inf, 2.0])).tolist() == [0, 1, 0, 0.5]
    assert operators.merit(np.zeros(2)).tolist() == [1, 1]
    assert np.bincount(operators.roulette(rng, np.array([1, 0, 3.0]), 20_000)) / 20_000 == pytest.approx(
        [0.25, 0, 0.75], abs=0.01
    )
    assert all(sorted(column) == [0, 1, 2, 3] for column in np.vstack([np.arange(4), operators.others(rng, 4, 3)]).T)
    mask, first, second = rng.random((5, 4)) < 0.5, rng.random(4), rng.random((5, 4))
    np.testing.assert_array_equal(operators.blend(mask, first, second), np.where(mask, first, second))


def test_a_bare_except_cannot_keep_a_run_from_ending():
    class Stubborn(evomlp.Optimizer):
        def run(self, search):
            while True:
                try:  # noqa: SIM105
                    search.evaluate(search.sample(5))
                except:  # noqa: E722
                    pass

    assert evomlp.minimize(lambda x: x.sum(axis=1), [0, 0], 1, optimizer=Stubborn, evaluations=23).evaluations == 23


@pytest.mark.parametrize("population", [30, 20])
def test_a_function_of_one_point_is_refused_even_when_the_batch_is_square(population):
    with pytest.raises(evomlp.SearchError, match="pass vectorized=False"):
        evomlp.minimize(lambda p: sum((p - 1) ** 2), [-5] * 30, 5, optimizer=f"pso[population={population}]")


def test_a_function_of_one_point_can_be_passed_as_such():
    options = {"optimizer": "pso[population=30]", "evaluations": 600}
    single = evomlp.minimize(lambda p: np.sum((p - 1) ** 2), [-5] * 30, 5, vectorized=False, **options)
    batched = evomlp.minimize(lambda x: ((x - 1) ** 2).sum(axis=1), [-5] * 30, 5, **options)
    assert single.loss == batched.loss == pytest.approx(sum((single.best - 1) ** 2))


def test_search_offers_the_range_that_it_samples_from():
    inside = evomlp.Search(np.sum, [-10, -10], 10, 1, start=(-1, 2))
    assert [end.tolist() for end in inside.start] == [[-1, -1], [2, 2]]
    assert [end.tolist() for end in evomlp.Search(np.sum, [0, 3], 5, 1).start] == [[0, 3], [5, 5]]
