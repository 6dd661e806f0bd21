import numpy as np
import pytest
from scipy import stats

from evomlp_report import statistics
from evomlp_report.analysis import Contest, rank
from evomlp_report.document import number, ranked
from evomlp_report.figures import cliques

a, approx = np.array, pytest.approx


def test_the_corrected_t_test_by_hand_and_against_scipy():
    gaps = a([0.01, 0.03, 0.02, 0.06])
    found = statistics.corrected_t(gaps, 0.5)
    error = np.sqrt((1 / 4 + 0.5) * 14e-4 / 3)
    assert (found.effect, found.p, found.high) == approx(
        (0.03, 2 * stats.t.sf(0.03 / error, 3), 0.03 + 3.182446 * error)
    )
    assert statistics.corrected_t(gaps, 0).p == approx(stats.ttest_1samp(gaps, 0).pvalue)
    assert (statistics.corrected_t(np.zeros(5), 1).p, statistics.corrected_t(np.full(3, 0.1), 1).p) == (1, 0.25)


def test_signed_ranks_against_a_textbook_example():
    """Hollander and Wolfe's depression scores; R's wilcox.test gives this p and interval."""
    before, after = (
        a([1.83, 0.5, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.3]),
        a([0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29]),
    )
    found = statistics.signed_ranks(before - after)
    assert (found.p, found.effect, found.low, found.high) == approx((0.0390625, 0.46, 0.01, 0.786))
    assert statistics.signed_ranks(np.arange(1.0, 6)).p == statistics.smallest_p(5) == 0.0625
    assert statistics.signed_ranks(np.zeros(9)).p == 1


def test_signed_ranks_among_ties_match_a_permutation_test_and_their_own_interval():
    gaps = a([1, 1, 1, 2, 2, -1, 3, 2, 2, 1, *[0] * 20]) / 67
    found = statistics.signed_ranks(gaps)
    assert found.p == approx(stats.wilcoxon(gaps[:10], method=stats.PermutationMethod()).pvalue)
    assert found.p < 0.05 and 0 < found.low <= found.effect <= found.high


def test_rounding_errors_are_no_lead():
    contest = Contest({"a": np.full(9, 0.1 + 0.2), "b": np.full(9, 0.3)}, True, statistics.signed_ranks)
    assert contest.leaders == ["a", "b"] and contest.differences["a", "b"].p == 1


def test_on_different_scales_a_pair_is_judged_by_its_wins_whoever_else_competes():
    table = np.random.default_rng(0).random((12, 5)) * 10.0 ** np.arange(12)[:, None]
    wins = int((table[:, 0] > table[:, 1]).sum())
    for names in ("ab", "abcde"):
        contests = [Contest(dict(zip(names, row[:, None], strict=False)), True, statistics.signs) for row in table]
        pairs = rank(contests, on_ranks=True).pairwise.differences
        assert (pairs["a", "b"].effect if ("a", "b") in pairs else -pairs["b", "a"].effect) == approx(wins / 6 - 1)
    assert statistics.signs(a([5, 1, 1, 1, 1, -9, 0])).p == approx(2 * 7 / 64)


def test_holm():
    assert statistics.holm([0.04, 0.01, np.nan, 0.03]) == approx([0.06, 0.03, np.nan, 0.06], nan_ok=True)


def test_equal_optimizers_are_seldom_told_apart():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        contest = Contest(dict(zip("abcd", rng.normal(size=(4, 15)), strict=True)), True, statistics.signed_ranks)
        alarms += any(contest.beats(*pair) for pair in contest.differences)
    assert alarms <= 8


def test_direction_and_missing_runs():
    scores = {"good": np.append(np.arange(11) / 100, np.nan), "bad": 1 + np.arange(12) / 7, "gone": np.full(12, np.nan)}
    contest = Contest(scores, False, statistics.signed_ranks)
    assert list(contest.means) == ["good", "bad"] and contest.beats("good", "bad") and not contest.beats("bad", "good")
    assert contest.differences["good", "bad"].pairs == 11


def test_significance_follows_the_test_and_not_the_mean():
    contest = Contest({"lucky": a([99] + [-1] * 12 + [0] * 37), "steady": np.zeros(50)}, True, statistics.signed_ranks)
    assert contest.leaders == ["lucky"] and contest.beats("steady", "lucky") and not contest.beats("lucky", "steady")


def test_ranks_over_data_sets():
    table = np.random.default_rng(0).random((12, 3)) + a([5, 0, 0])
    contests = [Contest(dict(zip("abc", row[:, None], strict=True)), True, statistics.signed_ranks) for row in table]
    ranking = rank(contests, on_ranks=False)
    assert ranking.mean_ranks["a"] == 1 and ranking.friedman < 1e-4
    assert cliques(ranking) == [(1, 2)]
    assert rank(contests[:5], on_ranks=False).pairwise.is_too_small and cliques(rank(contests[:5], False)) == [(0, 2)]


def test_places_and_number_formats():
    assert [each.emphasis for each in ranked([2, 1, np.nan, 3], False)] == ["second", "first", None, None]
    assert [each.emphasis for each in ranked([0.3, 0.1 + 0.2, 0.1], True)] == ["first", "first", None]
    assert [each.emphasis for each in ranked([1, 1], True)] == [None, None]
    assert list(map(number, (0.95556, 1, 8.9e-19, 51234.6, 0, np.nan))) == [
        "0.9556",
        "1.0000",
        "8.90e-19",
        "51235",
        "0",
        "–",
    ]
