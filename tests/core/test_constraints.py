"""The one rule for constraints and steps, as `minimize` and a study apply it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evomlp
from evomlp import InputError, Instance, SearchError
from evomlp.constraints import Grid, under_the_rule
from support import run_here


def squares(x):
    return (x**2).sum(axis=-1)


@given(st.integers(0, 999), st.sampled_from([10.0, 1e100]))
def test_losses_order_points_as_the_feasibility_rule_does(seed, ceiling):
    points = np.random.default_rng(seed).uniform(-2, 2, (30, 2))
    instance = Instance(squares, [-2, -2], 2, constraints=lambda x: x - 0.5, ceiling=ceiling)
    losses = under_the_rule(instance, None).loss(points)

    def by_the_rule(index):
        violation = sum(max(0, x - 0.5) for x in points[index])
        return (1, violation) if violation else (0, squares(points[index]))

    assert np.argsort(losses).tolist() == sorted(range(30), key=by_the_rule)


def test_the_slightest_violation_is_one():
    instance = Instance(squares, [-1], 1, constraints=lambda x: np.full(len(x), 1e-300), ceiling=2)
    assert evomlp.solve(instance, "de", 100).loss == np.inf


@pytest.mark.parametrize("optimizer", ["de", "pso", "cma-es"])
@pytest.mark.parametrize("vectorized", [True, False])
def test_minimize_stops_at_the_edge_of_a_constraint(optimizer, vectorized):
    options = {"constraints": lambda x: 2 - x.sum(axis=-1), "vectorized": vectorized}
    result = evomlp.minimize(squares, [-5, -5], 5, optimizer, 6000, **options)
    assert result.best.sum() >= 2
    assert result.loss == squares(result.best) == pytest.approx(2, abs=0.01)
    assert result.curve[1][np.isfinite(result.curve[1])].max() <= 50


def test_minimize_gives_no_infeasible_result():
    with pytest.raises(SearchError, match="none of the 200 points met the constraints"):
        evomlp.minimize(squares, [-5, -5], 5, "de", 200, constraints=lambda x: 1 + squares(x))


def test_the_function_meets_only_allowed_values_and_the_result_is_one():
    seen = []

    def loss(x):
        seen.append(x.copy())
        return squares(x - [2.4, 0.33, 0.33])

    result = evomlp.minimize(loss, [-5.5] * 3, 5.5, "de", 5000, steps=[1, 0.25, 0])
    assert result.best == pytest.approx([2, 0.25, 0.33], abs=1e-4)
    assert result.loss == loss(result.best[None])[0]
    points = np.vstack(seen)
    assert set(points[:, 0]) == set(range(-5, 6))
    assert not (points[:, 1] % 0.25).any()


def test_a_bound_that_is_a_multiple_of_its_step_is_allowed_despite_rounding():
    grid = Grid(0.1, np.array([0.3]), np.array([0.7]))
    assert grid.nearest(np.array([[0.3], [0.7]])).ravel() == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": [1, 1, 1]}, "a number for each of the 2 variables"),
        ({"constraints": [squares, squares]}, "one function that gives them all"),
        ({"steps": -1}, "a number for each"),
        ({"steps": [0, 10]}, "variable 1 has no multiple of its step"),
        ({"constraints": lambda x: x, "ceiling": 0}, "must be above 0"),
        ({"steps": 1, "optimizer": "adam", "gradient": print}, "none with constraints or steps"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evomlp.minimize(squares, [1, 1], 5, **options)


def test_a_ceiling_below_a_feasible_value_is_an_error_and_no_wrong_result():
    with pytest.raises(SearchError, match="`ceiling` must be above every such value"):
        evomlp.minimize(squares, [-5, -5], 5, "de", constraints=lambda x: x, ceiling=3)


class Impossible(evomlp.Problem):
    def instance(self, run):
        return Instance(squares, [-1, -1], 1, constraints=lambda x: 1 + x**2)


def test_any_problem_with_constraints_is_scored_as_infeasible():
    spec = {
        "problems": [Impossible],
        "optimizers": ["de"],
        "runs": 1,
        "budget": {"evaluations": 99},
    }
    results = run_here(spec)
    (row,) = results.rows()
    assert (row["status"], row["feasible"]) == ("ok", False)
    assert np.isnan(row["value"])
    (best,), (values,) = (results.arrays("Impossible", "de", n) for n in ("best", "constraints"))
    assert values.tolist() == (1 + best**2).tolist()
