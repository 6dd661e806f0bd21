"""Checks equations against examples worked by hand, and single steps against what they must do."""

import numpy as np
import pytest
from numpy import array
from pytest import approx
from scipy.spatial.distance import cdist

import evomlp
from evomlp.references import resolve
from evomlp_baselines import aco, es, ga, sso
from evomlp_dgco import dgco
from evomlp_modern import aco_r, alo, bee_colony, cuckoo, l_shade, snes
from evomlp_mvo import mvo


def after_steps(optimizer, start, steps=1, draw=0.75):
    """Returns the last batch of a run on a sphere, with each uniform draw fixed in its range."""
    batches = []

    class FixedDraws(np.random.Generator):
        def random(self, size=None):
            # Draws of one number for each agent stay random.
            return np.full(size, draw) if np.ndim(size) and len(size) == 2 else super().random(size)

    class FixedSearch(evomlp.Search):
        def sample(self, count):
            return array(start, float)

    def sphere(points):
        batches.append(points.copy())
        return (points**2).sum(axis=1)

    population, dimension = np.shape(start)
    search = FixedSearch(evomlp.Instance(sphere, [-10] * dimension, 10), (1 + steps) * population)
    search.rng = FixedDraws(np.random.PCG64(0))
    search.run(resolve(evomlp.Optimizer, {"name": optimizer, "population": population}))
    return batches[-1]


def test_dgco_lowers_k_by_eq_9_or_linearly():
    assert [dgco.DGCO().k(progress) for progress in (0, 0.5, 1)] == [2, 1.5, 0]
    assert dgco.DGCO(k_schedule="linear").k(0.5) == 1


def test_dgco_explorers_dwindle_and_return_on_a_stall():
    assert dgco.DGCO().explorer_share(0.5, [3, 2, 2]) == approx(0.5)
    assert dgco.DGCO().explorer_share(0.5, [2, 2, 2]) == 0.7
    assert dgco.DGCO(stall_tolerance=0.1).explorer_share(0.5, [2, 2, 1.9]) == 0.7


@pytest.mark.parametrize("draw", [0.1, 0.6])
@pytest.mark.parametrize(("r_range", "centre"), [("signed", "agent"), ("unit", "leader")])
def test_dgco_keeps_the_leader_and_deals_the_rest_into_four_moves(draw, r_range, centre):
    leader, agent = 1.5, 3
    dgco = f"dgco[r_range={r_range},centre={centre}]"
    moved = after_steps(dgco, [[leader] * 2] + [[agent] * 2] * 2000, draw=draw)
    assert moved[-1].tolist() == [leader] * 2
    # At half of the budget half of the agents explore, and k is 1.5.
    r1 = r3 = 2 * draw
    r2 = draw
    r4 = r5 = 2 * draw - 1 if r_range == "signed" else draw
    start = agent if centre == "agent" else leader
    destinations = {
        "Eq 3 and 4": agent + r1 * (agent - 1) * (2 * r2 - 1),
        "Eq 5 and 6": agent + r3 * (leader - agent),
        "Eq 7 and 8": start + leader * (1.5 - r4) * (2 * r5 - 1),
    }
    is_mutant = (moved == agent).sum(axis=1) == 1
    assert is_mutant.mean() == approx(0.25, abs=0.03)
    for move, destination in destinations.items():
        share = np.isclose(moved, destination).all(axis=1).mean()
        assert share == approx(0.25, abs=0.03), move


def test_mvo_inflation_rates_are_normalised_losses():
    assert mvo.inflation_rates(array([3.0, 4])) == approx([0.6, 0.8])
    assert mvo.inflation_rates(array([-5.0, -2, -1])) == approx([0, 0.6, 0.8])
    assert mvo.inflation_rates(np.zeros(2)).tolist() == [0, 0]


def test_mvo_wormholes_grow_likelier_and_shorter():
    assert mvo.wormhole_existence_probability(0.25, 0.2, 1) == approx(0.4)
    assert mvo.travelling_distance_rate(1 / 64, 6) == approx(0.5)


def test_mvo_white_hole_moves_the_worst_universe_to_the_best():
    # WEP is 0.6 and the rates are 0.06, 0.24 and 0.97, so a draw of 0.75 is below only the last.
    assert after_steps("mvo", [[1], [2], [4]]).ravel().tolist() == [1, 2, 1]


def test_mvo_wormholes_lead_near_the_best_point():
    tdr = 1 - 0.5 ** (1 / 6)
    moved = after_steps("mvo", [[1], [2], [4]], draw=0.25)
    assert moved.ravel() == approx([1, 1 - 5 * tdr, 1 - 5 * tdr])


def test_gwo_moves_each_wolf_to_the_mean_of_three_points():
    # a = 1, so A = 0.5 and C = 1.5.
    leaders = array([1, 2, 4])
    expected = [np.mean(leaders - 0.5 * abs(1.5 * leaders - wolf)) for wolf in (1, 2, 4, 8)]
    assert after_steps("gwo", [[1], [2], [4], [8]]).ravel() == approx(expected)


def test_pso_pulls_towards_the_best_and_keeps_inertia():
    swarm = "pso[c1=1,c2=2,inertia=0.5]"
    velocity = 0.75 * 2 * (1 - 4)
    assert after_steps(swarm, [[1], [4]]).ravel() == approx([1, 4 + velocity])
    expected = [1 + 0.75 * 2 * (-0.5 - 1), -0.5 + 0.5 * velocity]
    assert after_steps(swarm, [[1], [4]], steps=2).ravel() == approx(expected)


def test_pso_limits_the_velocity():
    assert after_steps("pso[c2=2,max_velocity=1]", [[1], [4]]).ravel() == approx([1, 3])


def test_pso_stops_a_particle_at_the_wall():
    assert after_steps("pso[c1=0,c2=4,inertia=0.1]", [[1], [8]]).ravel() == approx([1, -10])


def test_pso_bounces_off_a_wall_unless_bounce_is_one():
    # 8 hits the wall with v = -21, which bounces to 10.5. The pull is then 0.75 * 4 * (1 + 10).
    assert after_steps("pso[c1=0,c2=4,inertia=2]", [[1], [8]], steps=2)[1] == approx(10)
    assert after_steps("pso[c1=0,c2=4,inertia=2,bounce=1]", [[1], [8]], steps=2)[1] == approx(-10)


def test_ga_cuts_between_any_two_genes_at_the_rate_of_crossover():
    search = evomlp.Search(evomlp.Instance(np.sum, [0] * 4, 1), 1)
    shares = np.bincount(ga.GA(crossover=0.6).cuts(search, 20_000)) / 20_000
    assert shares == approx([0, 0.2, 0.2, 0.2, 0.4], abs=0.01)


def test_ga_redraws_genes_in_the_box_at_the_rate_of_mutation():
    search = evomlp.Search(evomlp.Instance(np.sum, [2] * 100, 6, precision=np.float32), 1)
    children = np.full((1000, 100), 3, np.float32)
    ga.GA(mutation=0.05, mutation_per="gene").mutate(search, children)
    redrawn = children[children != 3]
    assert len(redrawn) == approx(5000, rel=0.05)
    assert np.quantile(redrawn, [0, 0.5, 1]) == approx([2, 4, 6], abs=0.1)


def test_ga_keeps_its_elites_and_never_breeds_from_the_worst():
    generation = after_steps("ga[mutation=0,crossover=0]", [[9, 9], [1, 1], [2, 2], [3, 3]] * 5)
    assert generation[:2].tolist() == [[1, 1], [1, 1]]
    assert 9 not in generation


def test_es_grows_sigma_from_a_success_rate_of_one_fifth():
    assert es.one_fifth_rule(1.22, 0.1) == 1
    assert es.one_fifth_rule(1, 0.2) == 1.22


def test_aco_deposits_q_over_the_loss_for_every_coordinate():
    assert aco.deposits(array([[0, 2], [2, 2]]), array([2.0, 4]), 20, 3).tolist() == [10, 0, 20]


def test_aco_picks_by_sorting_what_a_loop_would_pick():
    pheromone = np.random.default_rng(0).random(21) * 50
    expected_pheromone = pheromone.copy()
    expected_picks = []
    for _ in range(3000):
        level = expected_pheromone.argmax()
        expected_picks.append(level)
        expected_pheromone[level] = 0.5 * expected_pheromone[level] + 0.5e-6
    picks = aco.ACO().pick(np.random.default_rng(0), pheromone, 3000)
    # Rounding decides the picks in between, after which both settle on one level.
    assert picks[:1200].tolist() == expected_picks[:1200]
    assert len(set(picks[1700:])) == len(set(expected_picks[1700:])) == 1
    np.testing.assert_allclose(pheromone, expected_pheromone)


def test_aco_draws_levels_by_pheromone_to_the_alpha():
    colony = aco.ACO(q0=0, local_decay=0, alpha=2, levels=2)
    picks = colony.pick(np.random.default_rng(0), array([1.0, 2]), 2000)
    assert picks.mean() == approx(0.8, abs=0.03)


def test_sso_divides_distances_by_the_root_of_the_dimension():
    spiders = np.random.default_rng(0).normal(size=(5, 4))
    expected = cdist(spiders, spiders) / 2
    squares = sso.squared_distances(spiders, spiders, unit=3)
    np.testing.assert_allclose(squares, (expected / 3) ** 2, atol=1e-12)


def test_sso_vibrations_fade_with_the_squared_distance():
    assert sso.vibration(0.5, 2.0**2) == approx(0.5 * np.exp(-4))


def test_sso_moves_each_spider_as_a_loop_over_its_equations_does():
    start = np.random.default_rng(1).uniform(-3, 3, (12, 4))
    moved = after_steps("sso[pf=1]", start)
    females = int((0.9 - 0.25 * np.random.default_rng(0).random()) * 12)
    losses = (start**2).sum(axis=1)
    weights = (losses.max() - losses) / np.ptp(losses)
    distances = cdist(start, start) / 20 / 2
    jitter = 0.75 * (0.75 - 0.5)

    def felt(spider, other):
        vibration = weights[other] * np.exp(-(distances[spider, other] ** 2))
        return 0.75 * vibration * (start[other] - start[spider])

    for spider, position in enumerate(start):
        by_distance = np.argsort(distances[spider])
        if spider < females:
            heavier = [other for other in by_distance if weights[other] > weights[spider]]
            step = sum(felt(spider, other) for other in [*heavier[:1], weights.argmax()]) + jitter
        elif weights[spider] > np.median(weights[females:]):
            step = felt(spider, by_distance[by_distance < females][0]) + jitter
        else:
            centre = np.average(start[females:], axis=0, weights=weights[females:])
            step = 0.75 * (centre - position)
        assert moved[spider] == approx(position + step), spider


def test_sso_mates_by_weight_within_the_radius():
    # The dominant male is at 1. The female at 0 is within the radius of 4.5; that at 9 is not.
    spiders = np.repeat([[0.0], [9], [1], [5]], 900, axis=1)
    search = evomlp.Search(evomlp.Instance(np.sum, [0] * 900, 9), 1)
    (child,) = sso.mate(search, spiders, array([1, 1, 0.5, 0]), female_count=2)
    assert set(child) == {0, 1}
    assert child.mean() == approx(1 / 3, abs=0.05)


def test_snes_utilities_favour_the_better_half():
    assert snes.utilities(4) == approx(array([np.log(3), np.log(1.5), 0, 0]) / np.log(4.5) - 0.25)


def test_l_shade_takes_a_weighted_lehmer_mean():
    assert l_shade.lehmer_mean(array([0.2, 0.8]), array([3.0, 1])) == approx(0.76 / 1.4)


def test_l_shade_draws_f_above_zero_and_at_most_one():
    f = l_shade.draw_f(np.random.default_rng(0), np.full(9000, 0.5))
    assert f.min() > 0
    assert f.max() == 1
    assert np.median(f) == approx(0.51, abs=0.01)


def test_l_shade_has_its_papers_archive_and_memories():
    assert l_shade.LSHADE().archive_rate == 2.6
    assert l_shade.LSHADE().memories == 6


def test_bee_nectar_falls_with_a_loss_of_either_sign():
    assert bee_colony.nectar(array([3.0, 0, -2])).tolist() == [0.25, 1, 3]


def test_cuckoo_flights_follow_mantegna():
    assert cuckoo.levy(array(2.0), array(-8.0)) == approx(0.6966 * 2 / 4)


def test_alo_shrinks_its_walks_in_stages():
    ratios = [alo.shrinkage(progress) for progress in (0.1, 0.2, 0.6, 0.8, 0.92, 1)]
    assert ratios == approx([1, 21, 601, 8001, 92_001, 1_000_001])


def test_aco_r_averages_the_distance_to_the_other_members():
    assert aco_r.mean_distance(array([[0.0], [1], [5]]), 1).tolist() == [2.5]
