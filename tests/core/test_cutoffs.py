"""A cutoff turns a loser into infinity, and changes nothing else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evomlp
from evomlp import Instance, Search, SearchError, operators
from evomlp.search import BudgetSpent


def search_on_a_line(evaluations=100, loss=lambda x: x[:, 0]):
    """Returns a search whose loss is the only coordinate, and whose best loss is 2."""
    search = Search(Instance(loss, [0], 10), evaluations)
    search.evaluate([[2]])
    return search


def test_a_loser_is_infinity_and_a_tie_is_not():
    losses = search_on_a_line().evaluate([[3], [4], [5]], cutoffs=[4, 4, 4])
    assert losses.tolist() == [3, 4, np.inf]


def test_an_instance_can_switch_cutoffs_off():
    search = Search(Instance(lambda x: x[:, 0], [0], 10, cutoffs=False), 9)
    search.evaluate([[2]])
    assert search.evaluate([[5]], cutoffs=3).tolist() == [5]


def test_a_loser_costs_one_evaluation():
    search = search_on_a_line()
    search.evaluate([[9]] * 4, cutoffs=3)
    assert search.progress == 0.05


def test_a_new_best_is_never_cut():
    search = search_on_a_line()
    assert search.evaluate([[1], [1.5], [2.5]], cutoffs=-np.inf).tolist() == [1, 1.5, np.inf]
    assert search.best_loss == 1


@pytest.mark.parametrize("cutoff", [np.inf, np.nan, None])
def test_a_missing_cutoff_cuts_nothing(cutoff):
    assert search_on_a_line().evaluate([[9]], cutoff).tolist() == [9]


@pytest.mark.parametrize("cutoffs", [[1, 2], [[1], [2], [3]], "best", [1]])
def test_cutoffs_of_the_wrong_form_are_refused_at_no_cost(cutoffs):
    search = search_on_a_line()
    with pytest.raises(SearchError, match="one number, or one for each of 3 points"):
        search.evaluate([[3], [4], [5]], cutoffs)
    assert search.progress == 0.01


def test_the_loss_gets_the_cutoffs_of_the_points_that_the_budget_allows():
    given = []

    def quicker(points, cutoffs=None):
        given.append(cutoffs)
        return points[:, 0]

    search = search_on_a_line(evaluations=3, loss=quicker)
    with pytest.raises(BudgetSpent):
        search.evaluate([[3], [4], [5]], cutoffs=[1, 6, 7])
    assert given[0] is None
    assert given[1].tolist() == [2, 6]


@pytest.mark.parametrize(
    ("optimizer", "can_cut", "used"),
    [("pso", True, True), ("pso", False, False), ("mvo", True, False)],
)
def test_a_result_says_whether_cutoffs_could_save_it_time(optimizer, can_cut, used):
    loss = (lambda x, cutoffs=None: x[:, 0]) if can_cut else (lambda x, scale=1: scale * x[:, 0])
    instance = Instance(loss, [0], 10)
    assert evomlp.solve(instance, optimizer, 200).conduct.used_cutoffs is used


batches = st.lists(st.integers(0, 10), max_size=8).map(lambda x: np.array(x, float).reshape(-1, 1))


@given(batches, batches, st.integers(1, 5))
def test_fittest_selects_what_sorting_does_with_losses_or_with_the_search(points, rivals, count):
    expected = sorted([*points[:, 0], *rivals[:, 0]])[:count]
    for rival_losses in (rivals[:, 0], search_on_a_line()):
        chosen, losses = operators.fittest(count, points, points[:, 0], rivals, rival_losses)
        assert chosen[:, 0].tolist() == losses.tolist() == expected


@pytest.mark.parametrize(("ties", "expected"), [(True, [1, 1, 0]), (False, [1, 0, 0])])
def test_keep_better_keeps_the_same_with_losses_or_with_the_search(ties, expected):
    trials = np.array([[4.0], [5], [6]])
    for trial_losses in (trials[:, 0], search_on_a_line()):
        points, losses = np.full((3, 1), 5.0), np.full(3, 5.0)
        accepted = operators.keep_better(points, losses, trials, trial_losses, ties=ties)
        assert accepted.tolist() == expected
        assert points[:, 0].tolist() == losses.tolist() == [4, 5, 5]
