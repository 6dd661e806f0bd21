"""Each equation against an example worked by hand, and single steps against what they must do."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import evomlp
from evomlp.references import resolve
from evomlp_baselines import aco, es, ga, gwo, sso
from evomlp_dgco import dgco
from evomlp_modern import aco_r, alo, bee_colony, cuckoo, l_shade, snes
from evomlp_mvo import mvo

a, approx = np.array, pytest.approx


def second_batch(optimizer, start, draw=0.75, evaluations=None):
    """From given points on a sphere, with every uniform draw at the same place in its range."""
    batches = []

    class Fixed(evomlp.Search):
        def sample(self, count):
            return a(start, float)

        def uniform(self, shape, low=0.0, high=1.0):
            return np.full(shape, low + draw * (high - low))

        def chance(self, shape, probability):
            return np.broadcast_to(draw < np.asarray(probability), shape).copy()

    def sphere(points):
        batches.append(points.copy())
        return (points**2).sum(axis=1)

    options = {"name": optimizer, "population": len(start)}
    Fixed(sphere, [-10] * len(start[0]), 10, evaluations or 2 * len(start)).run(resolve(evomlp.Optimizer, options))
    return batches[-1]


def test_dgco_equations():
    assert dgco.step_around_self(a([3.0, -1]), r1=a([0.5, 2]), r2=a([0.75, 0])) == approx([0.5, 4])  # Eq 3, 4
    assert dgco.step_towards_leader(a([3.0, -1]), a([1.0, 1]), r3=a([0.5, 2])) == approx([-1, 4])  # Eq 5, 6
    assert dgco.step_around_leader(a([2.0, -1]), 1.5, r4=a([0.5, -1]), r5=a([1, -0.5])) == approx([2, 5])  # Eq 7, 8
    assert [dgco.DGCO().k(s) for s in (0, 0.5, 1)] == [2, 1.5, 0]  # Eq 9
    assert dgco.DGCO(k_schedule="linear").k(0.5) == 1


def test_dgco_groups_shrink_and_return_on_a_stall():
    assert dgco.DGCO().explorer_share(0.5, [3, 2, 2]) == approx(0.5)
    assert dgco.DGCO().explorer_share(0.5, [2, 2, 2]) == 0.7
    assert dgco.DGCO(stall_tolerance=0.1).explorer_share(0.5, [2, 2, 1.9]) == 0.7


def test_dgco_deals_agents_into_its_four_moves():
    moved = second_batch("dgco", [[1, 1]] + [[3, 3]] * 2000)
    assert moved[-1].tolist() == [1, 1]
    # At half of the budget half of the agents explore, and k is 1.5.
    shares = [np.mean(np.isclose(moved, x).all(axis=1)) for x in (3 + 1.5 * 2 * 0.5, 3 + 1.5 * (1 - 3), 3 + 1 * 1 * 0)]
    mutated = np.mean((np.sort(moved) == [3, 5]).all(axis=1))
    assert [*shares, mutated] == approx([0.25] * 4, abs=0.03)


def test_mvo_equations_and_step():
    assert mvo.inflation_rates(a([3.0, 4])) == approx([0.6, 0.8])
    assert mvo.inflation_rates(a([-5.0, -2, -1])) == approx([0, 0.6, 0.8])
    assert mvo.inflation_rates(np.zeros(2)).tolist() == [0, 0]
    assert mvo.wormhole_existence_probability(0.25, 0.2, 1) == approx(0.4)
    assert mvo.travelling_distance_rate(1 / 64, 6) == approx(0.5)
    # WEP is 0.6. The rates are 0.06, 0.24 and 0.97, so a draw of 0.75 moves only the worst universe, to the best.
    assert second_batch("mvo", [[1], [2], [4]]).ravel().tolist() == [1, 2, 1]
    assert second_batch("mvo", [[1], [2], [4]], draw=0.25).ravel() == approx([1] + [1 - 5 * (1 - 0.5 ** (1 / 6))] * 2)


def test_gwo_step():
    assert gwo.distance(a([2.0]), a([5.0]), c=a([1.5])) == [2]
    # a = 1, so A = 0.5 and C = 1.5; the leaders are 1, 2 and 4.
    expected = [np.mean([leader - 0.5 * abs(1.5 * leader - x) for leader in (1, 2, 4)]) for x in (1, 2, 4, 8)]
    assert second_batch("gwo", [[1], [2], [4], [8]]).ravel() == approx(expected)


def test_pso_steps():
    swarm = "pso[c1=1,c2=2,inertia=0.5]"
    assert second_batch(swarm, [[1], [4]]).ravel() == approx([1, -0.5])  # v = 0.75 * 2 * (1 - 4)
    assert second_batch(swarm, [[1], [4]], evaluations=6).ravel() == approx([1 + 1.5 * -1.5, -0.5 - 2.25])
    assert second_batch("pso[c2=2,max_velocity=1]", [[1], [4]]).ravel() == approx([1, 3])
    # 8 flies past the wall with v = -21, bounces to 10.5, and is then pulled by 0.75 * 4 * (1 + 10).
    assert second_batch("pso[c1=0,c2=4,inertia=0.1]", [[1], [8]]).ravel() == approx([1, -10])
    assert second_batch("pso[c1=0,c2=4,inertia=2,bounce=1]", [[1], [8]], evaluations=6)[1] == approx(-10)
    assert second_batch("pso[c1=0,c2=4,inertia=2]", [[1], [8]], evaluations=6)[1] == approx(10)


def test_ga_and_es():
    assert ga.swap_tails(a([[[1.0, 2, 3]], [[4, 5, 6]]]), a([1])).tolist() == [[1, 5, 6], [4, 2, 3]]
    children = second_batch("ga[mutation=0,crossover=0]", [[9, 9], [1, 1], [2, 2], [3, 3]] * 5)
    assert children[:2].tolist() == [[1, 1]] * 2 and 9 not in children
    assert (es.one_fifth_rule(1.22, 0.1), es.one_fifth_rule(1, 0.2)) == (1, 1.22)


def test_aco_deposits_and_its_fast_picks_equal_the_literal_loop():
    assert aco.deposits(a([[0, 2], [2, 2]]), a([2.0, 4]), 20, 3).tolist() == [10, 0, 20]
    start = np.random.default_rng(0).random(21) * 50
    literal, expected = start.copy(), []
    for _ in range(3000):
        expected.append(level := literal.argmax())
        literal[level] = 0.5 * literal[level] + 0.5e-6
    picks = aco.ACO().pick(np.random.default_rng(0), start, 3000)
    assert picks[:1200].tolist() == expected[:1200] and len(set(picks[1700:])) == len(set(expected[1700:])) == 1
    np.testing.assert_allclose(start, literal)
    drawn = aco.ACO(q0=0, local_decay=0, alpha=2, levels=2).pick(np.random.default_rng(0), a([1.0, 2]), 2000)
    assert drawn.mean() == approx(0.8, abs=0.03)


def test_sso_equations():
    spiders = np.random.default_rng(0).normal(size=(5, 4))
    np.testing.assert_allclose(sso.pairwise_distances(spiders), cdist(spiders, spiders) / 2, atol=1e-7)
    assert sso.vibration(0.5, 2.0) == approx(0.5 * np.exp(-4))
    # One dominant male, at 1, with one female within the radius of 4.5 and one beyond it.
    (child,) = sso.mate(np.random.default_rng(0), np.repeat([[0.0], [9], [1], [5]], 900, axis=1), a([1, 1, 0.5, 0]), 2)
    assert set(child) == {0, 1} and child.mean() == approx(1 / 3, abs=0.05)


def test_equations_of_the_modern_methods():
    assert snes.utilities(4) == approx(a([np.log(3), np.log(1.5), 0, 0]) / np.log(4.5) - 0.25)
    assert l_shade.lehmer_mean(a([0.2, 0.8]), a([3.0, 1])) == approx(0.76 / 1.4)
    drawn = l_shade.draw_f(np.random.default_rng(0), np.full(9000, 0.5))
    assert drawn.min() > 0 and drawn.max() == 1 and np.median(drawn) == approx(0.51, abs=0.01)
    assert bee_colony.nectar(a([3.0, 0, -2])).tolist() == [0.25, 1, 3]
    assert cuckoo.levy(a(2.0), a(-8.0)) == approx(0.6966 * 2 / 4)
    assert [alo.shrinkage(s) for s in (0.1, 0.2, 0.6, 0.8, 0.92, 1)] == approx([1, 21, 601, 8001, 92_001, 1_000_001])
    assert aco_r.mean_distance(a([[0.0], [1], [5]]), 1) == [2.5]


@pytest.mark.parametrize(
    "name", ["cma-es", "sep-cma-es", "snes", "l-shade", "de", "abc", "aco-r", "adam", "lbfgs", "cg", "hybrid", "bp"]
)
def test_strong_methods_solve_an_off_centre_ellipsoid(name):
    scales, optimum = a([1, 2, 5, 10.0]), a([7, -3, 0.5, 9.9])
    result = evomlp.minimize(
        lambda x: (scales * (x - optimum) ** 2).sum(axis=1),
        [-10] * 4,
        10,
        name,
        6000,
        gradient=lambda x: (scales @ (x - optimum) ** 2, 2 * scales * (x - optimum)),
    )
    np.testing.assert_allclose(result.best, optimum, atol=0.02)


@pytest.mark.parametrize("name", ["cma-es", "sep-cma-es", "snes"])
def test_a_method_of_ranks_ignores_the_size_of_a_penalty(name):
    def lowest(penalty):
        def loss(points):
            return np.where(points[:, 0] > 1, penalty, (points**2).sum(axis=1))

        return evomlp.minimize(loss, [-5] * 5, 5, optimizer=name, evaluations=2000).loss

    assert lowest(1e3) == lowest(1e20) < 0.01


def test_l_shade_has_its_papers_archive_and_memories():
    assert (l_shade.LSHADE().archive_rate, l_shade.LSHADE().memories) == (2.6, 6)


@pytest.mark.parametrize(("name", "spent"), [("bp", 60_000), ("bp[epochs=350]", 1050)])
def test_bp_spends_the_budget_unless_it_is_given_epochs(name, spent):
    """On this slope every step helps, so the rate would grow past the largest float."""
    steps = iter(range(10**6))
    result = evomlp.minimize(np.sum, [-1] * 2, 1, name, 60_000, gradient=lambda x: (-next(steps), a([1.0, 0.0])))
    assert (result.evaluations, result.not_numbers) == (spent, 0)
