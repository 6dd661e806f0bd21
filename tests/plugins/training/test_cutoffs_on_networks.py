"""On a network, cutoffs save work and change no step of any optimizer."""

import functools
import hashlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evomlp
from evomlp import Fitness, Optimizer, Search
from evomlp.references import resolve
from evomlp_fitness.counts import Accuracy
from evomlp_fitness.errors import MSE
from evomlp_mlp import INSTRUCTION_SETS, MLP
from evomlp_mlp.kernel import KernelEvaluator
from evomlp_training.objective import Objective
from evomlp_training.problem import Training
from support import CLASSES, built_in, random_samples

pytestmark = pytest.mark.skipif(not INSTRUCTION_SETS, reason="the kernel was not built")
MEASURES = [resolve(Fitness, name) for name in built_in(Fitness)]


@pytest.fixture(autouse=True, scope="module")
def cutoffs_on_any_batch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evomlp_training.objective._WORK_WORTH_CUTOFFS", 0)
        yield


def path(objective, optimizer, evaluations, seed=0, *, with_cutoffs):
    """Returns a digest of every point evaluated, and the curve."""
    digest = hashlib.sha256()

    class Watched(Search):
        def evaluate(self, points, cutoffs=None):
            digest.update(np.asarray(points).tobytes())
            return super().evaluate(points, cutoffs)

    instance = replace(objective.instance((-10, 10), (-1, 1), [seed]), cutoffs=with_cutoffs)
    search = Watched(instance, evaluations)
    curve = search.run(resolve(Optimizer, optimizer)).curve
    return digest.hexdigest(), curve.tolist()


@st.composite
def objectives(draw):
    task = draw(st.sampled_from(list(CLASSES)))
    samples = random_samples(task, draw(st.sampled_from([9, 70, 200]))).astype(np.float32)
    fitness = draw(st.sampled_from([each for each in MEASURES if task in each.tasks]))
    model = MLP(hidden=draw(st.sampled_from([[], [4], [7, 2]])))
    objective = Objective(model, fitness, samples)
    instructions = draw(st.sampled_from(INSTRUCTION_SETS))
    objective.evaluator = KernelEvaluator(objective.evaluator.network, samples, instructions)
    return objective


@pytest.mark.parametrize(
    "optimizer",
    [name for name in built_in(Optimizer) if not resolve(Optimizer, name).uses_gradient],
)
@settings(max_examples=10)
@given(objectives(), st.integers(0, 99))
def test_every_optimizer_takes_the_same_path_with_cutoffs_on_or_off(optimizer, objective, seed):
    with_cutoffs = path(objective, optimizer, 700, seed, with_cutoffs=True)
    assert with_cutoffs == path(objective, optimizer, 700, seed, with_cutoffs=False)


def on_wdbc(fitness):
    problem = Training(dataset="wdbc")
    table = problem.load()
    samples = problem.settle(table).parts_of(evomlp.Run(data=table)).train.astype(np.float32)
    return Objective(MLP(), resolve(Fitness, fitness), samples)


@pytest.mark.parametrize(
    "fitness", ["mse", "rmse", "mae", "cross-entropy", "accuracy", "f1", "mcc", "balanced-accuracy"]
)
def test_on_a_real_table_the_kernel_leaves_many_wolves_and_the_path_is_the_same(fitness):
    objective = on_wdbc(fitness)
    was_left = []

    def quicker(points, cutoffs=None):
        losses = objective(points, cutoffs)
        was_left.extend(np.isinf(losses))
        return losses

    instance = objective.instance((-10, 10), (-1, 1), [0])
    evomlp.solve(replace(instance, loss=quicker), "gwo", 3000)
    assert np.mean(was_left) > (0.1 if fitness == "mcc" else 1 / 3)  # Its limit is the loosest.
    with_cutoffs = path(objective, "gwo", 3000, with_cutoffs=True)
    assert with_cutoffs == path(objective, "gwo", 3000, with_cutoffs=False)


def test_a_loss_that_wraps_the_networks_is_the_one_that_is_minimised():
    instance = on_wdbc("mse").instance((-10, 10), (-1, 1), [0])

    @functools.wraps(instance.loss)
    def with_a_penalty(points):
        return instance.loss(points) + 5

    result = evomlp.solve(replace(instance, loss=with_a_penalty), "pso", 500)
    assert result.loss > 5
    assert not result.conduct.used_cutoffs


def test_threads_change_no_step(monkeypatch):
    objective = on_wdbc("mse")
    alone = path(objective, "pso", 2000, with_cutoffs=True)
    monkeypatch.setattr("evomlp_training.objective._WORK_WORTH_THREADS", 0)
    objective.threads = 3
    assert path(objective, "pso", 2000, with_cutoffs=True) == alone


def test_a_measure_that_changes_its_parents_formula_does_not_inherit_its_limit():
    class Halved(MSE):
        def from_sum(self, totals, targets):
            return totals / len(targets) / 2

    class Shifted(Accuracy):
        ideal = 0.0

    class Renamed(MSE):
        pass

    samples = random_samples("binary", 9).astype(np.float32)
    assert not Objective(MLP(), Halved(), samples).can_cut
    assert not Objective(MLP(), Shifted(), samples).can_cut
    assert Objective(MLP(), Renamed(), samples).can_cut


def test_a_subclass_with_a_score_of_its_own_is_trained_on_that_score():
    class Doubled(MSE):
        def score(self, outputs, targets):
            return 2 * super().score(outputs, targets)

    samples = random_samples("binary", 9).astype(np.float32)
    doubled, plain = (Objective(MLP(), fitness, samples) for fitness in (Doubled(), MSE()))
    points = np.ones((1, plain.evaluator.dimension), np.float32)
    assert doubled(points) == pytest.approx(2 * plain(points))
    assert not doubled.can_cut
    assert not doubled.has_gradient
