import numpy as np
import pytest

from evomlp import Fitness, InputError
from evomlp.references import resolve
from evomlp_learn.measures import cost_matrix, resolve_measure
from evomlp_learn.tuning import tune_decision
from evomlp_training.encoding import TargetCode
from support import write


def ok_or_bad(is_bad):
    return TargetCode(name="y", classes=("ok", "bad")).encode(np.asarray(is_bad))


@pytest.fixture(scope="module")
def calibrated():
    """Uniform probabilities, and targets that were drawn with those probabilities."""
    rng = np.random.default_rng(0)
    probabilities = rng.random(20_000)
    return probabilities[:, None], ok_or_bad(rng.random(20_000) < probabilities)


def test_the_threshold_for_costs_follows_decision_theory(calibrated):
    probabilities, targets = calibrated
    decision = tune_decision(cost_matrix(["BAD:ok=9"], targets.classes), probabilities, targets)
    assert decision.threshold == pytest.approx(0.1, abs=0.02)


def test_the_threshold_for_f1_follows_decision_theory(calibrated):
    decision = tune_decision(resolve(Fitness, "f1"), *calibrated)
    assert decision.threshold == pytest.approx((3 - np.sqrt(5)) / 2, abs=0.03)


def test_a_class_that_is_costly_to_miss_wins_over_likelier_ones():
    targets = TargetCode(name="y", classes=("a", "b", "c")).encode(np.arange(3))
    decision = tune_decision(cost_matrix(["c:a=9", "c:b=9"], targets.classes), np.eye(3), targets)
    assert decision(np.array([0.5, 0.3, 0.2])) == 2


def test_a_few_lucky_subjects_do_not_set_the_threshold():
    probabilities = np.linspace(0, 1, 3000)[:, None]
    subjects = np.arange(3000) // 200
    targets = ok_or_bad(subjects >= 12)
    f1 = resolve(Fitness, "f1")
    by_row = tune_decision(f1, probabilities, targets)
    by_subject = tune_decision(f1, probabilities, targets, subjects)
    assert by_row.threshold > 0.7
    assert by_subject.threshold == pytest.approx(0.382, abs=0.03)


@pytest.fixture
def script():
    source = """
        def hits(actual, predicted):
            return ((actual == "bad") & (predicted == "bad")).sum()

        def miss(actual, predicted):
            return abs(actual - predicted).max()
    """
    return write("m.py", source)


def test_a_function_that_counts_hits_by_label_is_maximised(script):
    assert resolve_measure(f"{script}:hits", ok_or_bad([0, 1, 1])).higher_is_better


def test_a_function_that_measures_an_error_is_minimised(script):
    targets = TargetCode(name="y", scale=10, offset=500).encode(np.array([500.0, 530]))
    assert not resolve_measure(f"{script}:miss", targets).higher_is_better


def test_a_function_that_fails_is_named(script):
    with pytest.raises(InputError, match=r"miss\(actual, predicted\) failed"):
        resolve_measure(f"{script}:miss", ok_or_bad([0, 1, 1]))
