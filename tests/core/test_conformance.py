import itertools

import numpy as np
import pytest

import evomlp
from evomlp.testing import (
    CheckFailure,
    CheckWarning,
    check_dataset,
    check_fitness,
    check_model,
    check_optimizer,
    checks_for,
    parametrize_with_checks,
    trials,
)
from evomlp.testing.audit import audit
from evomlp.testing.functions import FUNCTIONS
from evomlp_mlp import MLP
from support import built_in

pytestmark = pytest.mark.filterwarnings("error::evomlp.testing.CheckWarning")


@parametrize_with_checks(*built_in(evomlp.Optimizer), *built_in(evomlp.Fitness), "mlp", "xor", "sine", "iris")
def test_built_ins(check):
    if reason := check():
        pytest.skip(reason)


RUNS_SO_FAR, HISTORY = itertools.count(1), []


class Climber(evomlp.Optimizer):
    """Sound, but for the fault that it is given."""

    elitist = True
    fault: str = ""
    population: int = 10
    step: float = 1.0

    def run(self, search):
        fault, step = self.fault, 1.0 if self.fault == "ignores an option" else self.step
        step += 1 / next(RUNS_SO_FAR) if fault == "keeps state" else 0
        points = search.sample(self.population)
        for _ in range(500) if fault == "counts iterations" else itertools.count():
            if fault == "never evaluates":
                continue
            losses = search.evaluate(points[:, :-1] if fault == "wrong dimension" else points)
            if fault == "gives up":
                return
            if fault == "pairs up":
                points.reshape(2, -1, search.dimension)
            if fault == "cuts":
                search.rng.integers(1, search.dimension)
            if fault == "divides by the spread":
                1 / float(np.ptp(losses[np.isfinite(losses)]))
            if fault == "averages":
                int(losses.mean())
            if fault == "hoards":
                HISTORY.append(points.copy())
            if fault != "never moves":
                rng = np.random if fault == "global generator" else search.rng
                moved = search.best + step * rng.standard_normal(points.shape)
                points = moved if fault == "strays" else search.amend(moved)
                points[0] = points[0] if fault == "drops its best" else search.best


def test_the_sound_climber_passes():
    assert [check() for check in checks_for(Climber)] == [None] * 14


@pytest.mark.parametrize(
    ("fault", "promise", "seen"),
    [
        ("global generator", "leaves_global_generators_alone", "global generator's state changed"),
        ("keeps state", "repeats_with_the_same_seed", "evaluated other points"),
        ("pairs up", "takes_any_population", "population 11"),
        ("divides by the spread", "survives_ties_and_signs", "constant losses, dimension 2"),
        ("never moves", "beats_random_search", "its median loss"),
        ("never evaluates", "spends_the_budget", "without evaluating anything"),
        ("gives up", "spends_the_budget", "returned after"),
        ("counts iterations", "spends_the_budget", "returned after 5000 of"),
        ("wrong dimension", "spends_the_budget", "batch of shape"),
        ("strays", "stays_in_the_box", "outside the box"),
        ("drops its best", "keeps_its_best", "rose after generation"),
        ("cuts", "takes_one_dimension", "dimension 1"),
        ("averages", "survives_losses_that_are_not_finite", "OverflowError"),
        ("ignores an option", "heeds_its_options", "step = 0.5"),
        ("hoards", "holds_bounded_memory", "memory grew"),
    ],
)
def test_a_planted_fault_is_caught(fault, promise, seen, monkeypatch):
    if fault == "never evaluates":
        monkeypatch.setattr(trials, "PATIENCE_SECONDS", 0.2)
    (check,) = (each for each in checks_for(Climber(fault=fault)) if each.name == promise)
    with pytest.raises(
        CheckWarning if fault == "strays" else CheckFailure, match=rf"(?s){promise}: .*{seen}.*likely fix: "
    ):
        check()


def test_check_optimizer_reports_every_broken_promise():
    with pytest.raises(CheckFailure, match=r"(?s)leaves_global_generators_alone.*repeats_with_the_same_seed"):
        check_optimizer(Climber(fault="global generator"))


def test_faults_in_other_components_are_caught():
    class Backwards(evomlp.Fitness):
        higher_is_better = True

        def score(self, outputs, targets):
            return ((outputs - targets.values) ** 2).sum(axis=(1, 2))

        def derivative(self, outputs, targets):
            return outputs - targets.values

    class Unseeded(evomlp.Dataset):
        def load(self):
            values = np.random.default_rng().random(20)
            return evomlp.Table.from_arrays(values[:, None], evomlp.Column("y", values))

    class Mixing(MLP):
        def bind(self, samples):
            evaluator = super().bind(samples)
            outputs = evaluator.outputs
            evaluator.outputs = lambda points: outputs(points - points.mean(axis=0))
            return evaluator

    with pytest.raises(CheckFailure, match=r"(?s)prefers_the_truth.*has_a_true_derivative"):
        check_fitness(Backwards)
    with pytest.raises(CheckFailure, match=r"(?s)loads_the_same_twice.*equals the target"):
        check_dataset(Unseeded)
    with pytest.raises(CheckFailure, match=r"(?s)depend on its batch.*fuses_sums_correctly.*has_a_true_gradient"):
        check_model(Mixing)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_classic_function_is_zero_at_its_optimum_and_above_it_elsewhere(name):
    function, half_width = FUNCTIONS[name]
    optimum = {"Rosenbrock": 1, "Schwefel 2.26": 420.968746, "penalised 1": -1, "penalised 2": 1}.get(name, 0)
    assert abs(function(np.full((1, 30), float(optimum)))[0]) < 1e-8
    assert function(np.random.default_rng(0).uniform(-0.8, 1.2, (500, 30)) * half_width).min() > 0.1


@pytest.mark.parametrize(("name", "is_biased"), [("gwo", True), ("pso", False), ("de", False)])
def test_the_audit_flags_gwo_and_clears_pso_and_de(name, is_biased):
    found = audit(name, runs=1, evaluations=10_000, jobs=1)
    assert found.is_biased == is_biased and found.margin > 10 and found.wins >= 11
