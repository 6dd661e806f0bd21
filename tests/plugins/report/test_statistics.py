"""The tests of significance, against SciPy, a textbook and sums done by hand."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from evomlp_report import statistics
from evomlp_report.contests import Contest, rank
from evomlp_report.document import mark_best, number
from evomlp_report.figures import cliques

DIFFERENCES = np.array([0.01, 0.03, 0.02, 0.06])


def contest_of(scores, higher_is_better=True):
    return Contest(scores, higher_is_better, statistics.signed_ranks)


def contests_of_one_run(names, table):
    """One contest for each row of a table, with a name for each of its first columns."""
    return [contest_of(dict(zip(names, row[:, None], strict=False))) for row in table]


def test_the_corrected_t_test_matches_a_sum_by_hand():
    result = statistics.corrected_t(DIFFERENCES, 0.5)
    standard_error = np.sqrt((1 / 4 + 0.5) * 14e-4 / 3)
    assert result.effect == approx(0.03)
    assert result.p == approx(2 * stats.t.sf(0.03 / standard_error, 3))
    assert result.high == approx(0.03 + 3.182446 * standard_error)


def test_without_its_correction_the_t_test_matches_scipy():
    expected = stats.ttest_1samp(DIFFERENCES, 0).pvalue
    assert statistics.corrected_t(DIFFERENCES, 0).p == approx(expected)


def test_the_t_test_of_equal_differences_goes_by_their_signs():
    assert statistics.corrected_t(np.zeros(5), 1).p == 1
    assert statistics.corrected_t(np.full(3, 0.1), 1).p == 0.25


def test_signed_ranks_match_a_textbook_example():
    """Hollander and Wolfe's depression scores; R's wilcox.test gives this p and interval."""
    before = np.array([1.83, 0.5, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.3])
    after = np.array([0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29])
    result = statistics.signed_ranks(before - after)
    assert result.p == approx(0.0390625)
    assert (result.effect, result.low, result.high) == approx((0.46, 0.01, 0.786))


def test_signed_ranks_give_the_smallest_p_if_all_pairs_agree_and_1_if_all_tie():
    assert statistics.signed_ranks(np.arange(1.0, 6)).p == statistics.smallest_p(5) == 0.0625
    assert statistics.signed_ranks(np.zeros(9)).p == 1


def test_signed_ranks_among_ties_match_a_permutation_test_and_their_interval():
    differences = np.array([1, 1, 1, 2, 2, -1, 3, 2, 2, 1, *[0] * 20]) / 67
    result = statistics.signed_ranks(differences)
    expected = stats.wilcoxon(differences[:10], method=stats.PermutationMethod()).pvalue
    assert result.p == approx(expected)
    assert result.p < 0.05
    assert 0 < result.low <= result.effect <= result.high


def test_the_sign_test_ignores_sizes_and_ties():
    assert statistics.signs(np.array([5, 1, 1, 1, 1, -9, 0])).p == approx(2 * 7 / 64)


@pytest.mark.parametrize(("pairs", "decimals"), [(7, 9), (30, 9), (50, 9), (51, 9), (200, 1)])
def test_signed_ranks_match_scipy(pairs, decimals):
    differences = np.random.default_rng(pairs).normal(0.3, 1, pairs).round(decimals)
    expected = stats.wilcoxon(differences[differences != 0]).pvalue
    assert statistics.signed_ranks(differences).p == approx(expected, rel=1e-9)


@pytest.mark.parametrize(("wins", "losses"), [(0, 6), (6, 0), (3, 3), (11, 4), (1, 40)])
def test_the_sign_test_matches_scipy(wins, losses):
    result = statistics.signs(np.array([1] * wins + [-1] * losses))
    expected = stats.binomtest(wins, wins + losses)
    assert result.p == approx(expected.pvalue)
    assert [result.low, result.high] == approx(2 * np.array(expected.proportion_ci()) - 1)


def test_ranks_and_friedmans_test_of_a_large_table_with_ties_match_scipy():
    table = np.random.default_rng(0).integers(5, size=(40, 6)) + np.arange(6) // 4
    np.testing.assert_array_equal(statistics.ranks(table), stats.rankdata(-table, axis=1))
    assert statistics.friedman(table) == approx(stats.friedmanchisquare(*table.T).pvalue)


def test_a_crowd_is_judged_by_bonferroni_over_all_its_pairs():
    rng = np.random.default_rng(0)
    contest = contest_of({f"o{index}": rng.normal(index, 1, 30) for index in range(101)})
    assert {first for first, _ in contest.differences} == {"o100"}
    unadjusted = stats.wilcoxon(contest.scores["o100"] - contest.scores["o98"]).pvalue
    assert contest.differences["o100", "o98"].p == approx(unadjusted * 5050)
    assert contest.beats("o50", "o3")
    assert not contest.beats("o3", "o50")
    assert not contest.beats("o3", "o100")


def test_holm_does_not_count_a_test_that_was_not_made():
    adjusted = statistics.holm([0.04, 0.01, np.nan, 0.03])
    assert adjusted == approx([0.06, 0.03, np.nan, 0.06], nan_ok=True)


def test_rounding_errors_are_no_lead():
    contest = contest_of({"a": np.full(9, 0.1 + 0.2), "b": np.full(9, 0.3)})
    assert contest.leaders == ["a", "b"]
    assert contest.differences["a", "b"].p == 1


@pytest.mark.parametrize("names", ["ab", "abcde"])
def test_on_different_scales_a_pair_is_judged_by_its_wins_whoever_else_competes(names):
    table = np.random.default_rng(0).random((12, 5)) * 10.0 ** np.arange(12)[:, None]
    wins = int((table[:, 0] > table[:, 1]).sum())
    pairs = rank(contests_of_one_run(names, table), on_ranks=True).pairwise.differences
    lead_of_a = pairs["a", "b"].effect if ("a", "b") in pairs else -pairs["b", "a"].effect
    assert lead_of_a == approx(wins / 6 - 1)


def test_equal_optimizers_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    false_alarms = 0
    for _ in range(100):
        contest = contest_of(dict(zip("abcd", rng.normal(size=(4, 15)), strict=True)))
        false_alarms += any(contest.beats(*pair) for pair in contest.differences)
    assert false_alarms <= 8


def test_the_lower_loss_wins_on_the_runs_that_both_have():
    losses = {
        "good": np.append(np.arange(11) / 100, np.nan),
        "bad": 1 + np.arange(12) / 7,
        "gone": np.full(12, np.nan),
    }
    contest = contest_of(losses, higher_is_better=False)
    assert list(contest.means) == ["good", "bad"]
    assert contest.beats("good", "bad")
    assert not contest.beats("bad", "good")
    assert contest.differences["good", "bad"].pairs == 11


def test_significance_follows_the_test_and_not_the_mean():
    contest = contest_of({"lucky": np.array([99] + [-1] * 12 + [0] * 37), "steady": np.zeros(50)})
    assert contest.leaders == ["lucky"]
    assert contest.beats("steady", "lucky")
    assert not contest.beats("lucky", "steady")


@pytest.fixture
def contests_that_a_wins():
    table = np.random.default_rng(0).random((12, 3)) + np.array([5, 0, 0])
    return contests_of_one_run("abc", table)


def test_an_optimizer_that_wins_on_twelve_data_sets_stands_apart(contests_that_a_wins):
    ranking = rank(contests_that_a_wins, on_ranks=False)
    assert ranking.mean_ranks["a"] == 1
    assert ranking.friedman < 1e-4
    assert cliques(ranking) == [(1, 2)]


def test_five_data_sets_are_too_few_to_tell_optimizers_apart(contests_that_a_wins):
    ranking = rank(contests_that_a_wins[:5], on_ranks=False)
    assert ranking.pairwise.is_too_small
    assert cliques(ranking) == [(0, 2)]


@pytest.mark.parametrize(
    ("values", "higher_is_better", "marks"),
    [
        ([2, 1, np.nan, 3], False, ["second", "first", None, None]),
        ([0.3, 0.1 + 0.2, 0.1], True, ["first", "first", None]),
        ([1, 1], True, [None, None]),
    ],
)
def test_the_best_two_values_are_marked(values, higher_is_better, marks):
    assert [cell.emphasis for cell in mark_best(values, higher_is_better)] == marks


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.95556, "0.9556"),
        (1, "1.0000"),
        (8.9e-19, "8.90e-19"),
        (51234.6, "51235"),
        (0, "0"),
        (np.nan, "–"),
    ],
)
def test_a_number_is_formatted_by_its_size(value, text):
    assert number(value) == text
