"""The fused steps follow their formulas, and give the same bits in C as in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evomlp
from evomlp import Instance, Search, SearchError, batches, draws, operators, steps
from support import built_in

needs_c = pytest.mark.skipif(
    isinstance(draws.compiled, draws.NothingCompiled), reason="the steps were not built"
)

# Each gets the search, two batches, and a function that makes an operand which broadcasts.
STEPS = {
    "pull": lambda s, x, y, any: steps.pull(s, x, y, any(), any(), 0.7),
    "pull in place": lambda s, x, y, any: steps.pull(s, x, x, any(), any()),
    "advance": lambda s, x, y, any: steps.advance(s, x, y, 1.1, -0.3),
    "advance freely": lambda s, x, y, any: steps.advance(s, x, y),
    "encircle": lambda s, x, y, any: steps.encircle(s, x, y, any(), 1.3, 1 / 3),
    "jitter": lambda s, x, y, any: steps.jitter(s, x, any(), (2.9, 0.9), (-3, 1)),
    "jitter by a constant": lambda s, x, y, any: steps.jitter(s, x, any(), (0.3, 0.3), (0, 0)),
    "exchange": lambda s, x, y, any: steps.exchange(s, x, any(), any(), any()),
    "cross": lambda s, x, y, any: steps.exchange(s, x, y, 0.5),
    "swap": lambda s, x, y, any: steps.swap_tails(x, y, s.rng.integers(-1, 40, len(x))),
    "inherit": lambda s, x, y, any: steps.inherit(s, x, np.tri(3, len(x)) * s.rng.random(len(x))),
    "mutate": lambda s, x, y, any: operators.mutate_one_coordinate(
        s, x, np.arange(len(x))[::2] + 0
    ),
    "amend": lambda s, x, y, any: s.amend(x),
    "amend in place": lambda s, x, y, any: s.amend(x, out=x),
    "uniform": lambda s, x, y, any: s.uniform((2, *x.shape), -0.3, 5),
    "normal": lambda s, x, y, any: s.normal(x.shape),
}


class Insisting:
    """The compiled steps, none of which may decline."""

    def __init__(self, compiled):
        self.compiled = compiled

    def __getattr__(self, name):
        def step(*arguments):
            assert getattr(self.compiled, name)(*arguments), f"{name} declined"
            return True

        return step


def search_in(dimension, precision=np.float32, upper=1.0):
    return Search(Instance(np.sum, [-1] * dimension, upper, precision=precision), 1)


def after(step, compiled, count, dimension, seed):
    rng = np.random.default_rng(seed)
    search = search_in(dimension, upper=rng.random(dimension) if seed % 2 else 1.0)
    x, y = rng.standard_normal((2, count, dimension), np.float32)
    x[0, 0], y[-1, -1] = np.nan, np.inf

    def operand():
        shape = [None, (dimension,), (count, 1), (count, dimension)][rng.integers(4)]
        return rng.random(shape, np.float32)

    with pytest.MonkeyPatch.context() as patch, np.errstate(invalid="ignore"):
        patch.setattr(draws, "compiled", compiled)
        return step(search, x, y, operand), x, y, search.rng.random()


@needs_c
@pytest.mark.parametrize("name", STEPS)
@given(st.integers(1, 70), st.sampled_from([1, 2, 15, 16, 33, 511, 600]), st.integers(0, 999))
def test_a_step_in_c_equals_its_twin(name, count, dimension, seed):
    in_c = after(STEPS[name], Insisting(draws.compiled), count, dimension, seed)
    in_numpy = after(STEPS[name], draws.NothingCompiled(), count, dimension, seed)
    np.testing.assert_equal(in_c, in_numpy)


@needs_c
@pytest.mark.parametrize(
    "awkward",
    [
        lambda s, x, y, any: steps.pull(s, x, x, x[3], 0.5),
        lambda s, x, y, any: steps.pull(s, x[1:], x[:-1], y[0], 0.5),
        lambda s, x, y, any: steps.pull(s, x[::2, ::2], y[::2, ::2], 1, np.float64(2)),
        lambda s, x, y, any: steps.exchange(s, x, y.astype(float), np.full((9, 1), 0.5)),
        lambda s, x, y, any: steps.jitter(s, x[:0], 1.0, (0, 1), (0, 1)),
        lambda s, x, y, any: operators.mutate_one_coordinate(s, x, np.array([-1, 2])),
    ],
)
def test_overlapping_strided_and_mixed_arrays_give_what_numpy_gives(awkward):
    in_c = after(awkward, draws.compiled, 9, 40, seed=0)
    np.testing.assert_equal(in_c, after(awkward, draws.NothingCompiled(), 9, 40, seed=0))


def test_a_shape_that_does_not_fit_is_refused_and_changes_nothing():
    points = np.zeros((4, 3), np.float32)
    with pytest.raises(SearchError, match=r"shape \(4,\); give .* as a column"):
        steps.pull(search_in(3), points, points, np.ones(4, np.float32))
    assert not points.any()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda s, x: steps.pull(s, x.astype(int), x, x), "array of floats.*not int64"),
        (lambda s, x: steps.exchange(s, x.tolist(), x, 0.5), "array of floats.*not list"),
        (lambda s, x: steps.inherit(s, x.astype(int), np.ones((1, 4))), "array of floats"),
        (lambda s, x: steps.inherit(s, x, np.ones((4, 2))), r"shape \(children, 4\)"),
        (lambda s, x: operators.keep_better(s, x, x[:, 0], x), "the search goes last"),
        (lambda s, x: operators.fittest(2, x, x[:3, 0], x, s), "4 points came with 3 losses"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(SearchError, match=message):
        slip(search_in(3), np.zeros((4, 3), np.float32))


def test_a_number_of_a_step_may_differ_by_point_or_by_coordinate():
    search = search_in(2)
    points, moved = np.zeros((2, 2, 2), np.float32)
    steps.encircle(search, moved, points, np.ones(2), a=np.array([[0], [1]]))
    assert (moved == 1).tolist() == [[True, True], [False, False]]
    steps.advance(search, points, np.ones_like(points), max_velocity=np.array([0.25, 0.5]))
    assert points.tolist() == [[0.25, 0.5]] * 2


def test_the_read_only_best_point_cannot_be_moved():
    points = np.zeros((4, 3), np.float32)
    points.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        steps.jitter(search_in(3), points, 1.0, (0, 1), (0, 1))


@needs_c
@pytest.mark.parametrize("optimizer", built_in(evomlp.Optimizer))
def test_a_whole_run_is_the_same_without_c(optimizer, monkeypatch):
    def run():
        def gradient(point):
            return float(np.square(point - 3).sum()), 2.0 * (point - 3)

        def loss(points):
            return np.square(points - 3).sum(axis=1)

        instance = Instance(loss, [-5] * 7, 5, gradient=gradient, precision=np.float32)
        result = evomlp.solve(instance, optimizer, 500)
        return result.best, result.curve

    in_c = run()
    monkeypatch.setattr(draws, "compiled", draws.NothingCompiled())
    monkeypatch.setattr("evomlp.search.is_inside", batches._is_inside)
    monkeypatch.setattr("evomlp.search.settle", batches._settle)
    np.testing.assert_equal(run(), in_c)


@pytest.fixture(params=[np.float32, np.float64])
def search(request):
    return search_in(100, request.param)


def filled(search, value):
    return np.full((200, 100), value, search.dtype)


def assert_drawn_like(values, expected):
    assert stats.ks_2samp(values.ravel(), expected).pvalue > 0.001


def uniform(low, high, seed=1):
    return np.random.default_rng(seed).uniform(low, high, 50_000)


def test_pull_follows_its_formula(search):
    moved = filled(search, 4)
    steps.pull(search, moved, filled(search, 1), filled(search, 3), strength=1.5, inertia=0.5)
    assert_drawn_like(moved, 0.5 * 4 + uniform(0, 1.5) * (3 - 1))


def test_encircle_follows_its_formula(search):
    moved = filled(search, 1)
    steps.encircle(search, moved, filled(search, 3), filled(search, 2), a=1.5, weight=0.5)
    distance = abs(uniform(0, 2) * 2 - 3)
    assert_drawn_like(moved, 1 + 0.5 * (2 - uniform(-1.5, 1.5, seed=2) * distance))


def test_jitter_follows_its_formula(search):
    points = filled(search, 1)
    steps.jitter(search, points, 2.0, (3, 1), (-3, 1))
    assert_drawn_like(points, 1 + 2 * uniform(1, 3) * uniform(-3, 1, seed=2))


def test_exchange_replaces_a_share_of_the_coordinates_near_the_donor(search):
    points = filled(search, 0)
    steps.exchange(search, points, filled(search, 5), probability=0.3, reach=2.0)
    assert (points != 0).mean() == pytest.approx(0.3, abs=0.01)
    assert_drawn_like(points[points != 0], uniform(3, 7))


def test_advance_limits_the_velocity_and_bounces_off_the_walls(search):
    points, velocities = filled(search, 0.5), filled(search, 0)
    velocities[0, :3] = 0.25, 0.75, -9
    steps.advance(search, points, velocities, max_velocity=1, bounce=-0.5)
    assert points[0, :4].tolist() == [0.75, 1, -0.5, 0.5]
    assert velocities[0, :4].tolist() == [0.25, -0.375, -1, 0]


def test_advance_stops_a_velocity_before_it_becomes_denormal(search):
    velocities = filled(search, np.finfo(search.dtype).tiny * 2)
    steps.advance(search, filled(search, 0.5), velocities)
    assert not velocities.any()


def test_swap_tails_swaps_from_each_cut(search):
    first, second = np.arange(12, dtype=search.dtype).reshape(2, 2, 3)
    steps.swap_tails(first, second, np.array([1, 3]))
    assert first.tolist() == [[0, 7, 8], [3, 4, 5]]
    assert second.tolist() == [[6, 1, 2], [9, 10, 11]]


def test_inherit_takes_coordinates_from_parents_by_weight(search):
    parents = np.arange(4, dtype=search.dtype)[:, None].repeat(20_000, axis=1)
    children = steps.inherit(search, parents, np.array([[0, 1, 0, 3], [2, 0, 0, 0], [0] * 4]))
    shares = [np.bincount(child.astype(int), minlength=4) / 20_000 for child in children]
    np.testing.assert_allclose(shares, [[0, 0.25, 0, 0.75], [1, 0, 0, 0], [0.25] * 4], rtol=0.04)


def test_one_coordinate_of_each_chosen_point_is_redrawn_in_the_box(search):
    points = np.full((4000, 100), 9, search.dtype)
    operators.mutate_one_coordinate(search, points, np.arange(0, 4000, 2))
    assert (points != 9).sum(axis=1).tolist() == [1, 0] * 2000
    assert stats.chisquare((points != 9).sum(axis=0)).pvalue > 0.001
    assert_drawn_like(points[points != 9], uniform(-1, 1))
