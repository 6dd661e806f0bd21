"""What a measure promises."""

import numpy as np

from evomlp import sums
from evomlp.data import Array
from evomlp.models import Fitness
from evomlp.testing.promise import Inapplicable, Promises, for_all, require, require_true_gradient
from evomlp.testing.random_rows import Rows, rows

PROMISES = Promises()


@PROMISES.add("Reduce over axes 1 and 2 of the outputs (n, rows, outputs), and never over axis 0.")
def scores_each_output_alone(measure: Fitness) -> None:
    """A batch gives each network the finite score that it gets alone, even for constant outputs."""

    def test(case: Rows) -> None:
        rng, samples = case.draw()
        outputs = rng.uniform(0.05, 0.95, (3, *samples.targets.values.shape))
        outputs[2] = 0.25
        outputs.flags.writeable = False
        scores = np.asarray(measure.score(outputs, samples.targets))
        require(scores.shape == (3,), f"3 networks gave scores of shape {scores.shape}")
        require(np.isfinite(scores).all(), f"the scores were {scores}")
        alone = measure.score(outputs[1:2], samples.targets)
        require(np.allclose(scores[1:2], alone), "a score depends on its batch")

    for_all(rows(measure.tasks), test)


@PROMISES.add("Set higher_is_better to match.")
def prefers_the_truth(measure: Fitness) -> None:
    """Perfect outputs score better than wrong ones, in the declared direction."""

    def test(case: Rows) -> None:
        targets = case.draw()[1].targets
        if targets.classes:
            wrong = targets.one_hot((targets.labels + 1) % len(targets.classes))
        else:
            wrong = np.roll(targets.values, 1, axis=0)
        scores = measure.score(np.array([targets.values, wrong]), targets)
        perfect_loss, wrong_loss = measure.loss(scores)
        seen = f"perfect outputs scored {scores[0]:.3g} and wrong ones {scores[1]:.3g}"
        require(perfect_loss < wrong_loss, seen)

    for_all(rows(measure.tasks), test)


@PROMISES.add(
    "Return the largest sum, or number of mistakes, that a network with that loss can have."
)
def has_a_true_limit(measure: Fitness) -> None:
    """No network is past the limit of its own loss, or a cutoff could drop a winner."""
    kind = measure.fused_kind
    if not (kind and measure.has_limit):
        raise Inapplicable("it has no limit")

    def test(case: Rows) -> None:
        rng, samples = case.draw()
        targets = samples.targets
        # These go from perfect to random, and some err on only one class.
        is_wrong = rng.random((40, len(targets))) < np.linspace(0, 1, 40)[:, None]
        is_wrong[::3] &= targets.labels == 0
        is_wrong[1::3] &= targets.labels == targets.labels.max()
        guesses = rng.uniform(0.05, 0.95, (40, *targets.values.shape))
        totals = sums.add_up(kind, np.where(is_wrong[..., None], guesses, targets.values), targets)
        limits = measure.limit(measure.loss(measure.from_sum(totals, targets)), targets)
        if kind == "confusion":
            totals = len(targets) - np.einsum("nii->n", totals)
        if limits is not None:
            require((totals <= limits * (1 + 1e-6)).all(), "a sum was past the limit of its loss")

    for_all(rows(measure.tasks), test)


@PROMISES.add("derivative is the gradient of the score, not the loss, at one network's outputs.")
def has_a_true_derivative(measure: Fitness) -> None:
    """`derivative` agrees with finite differences."""
    if not measure.has_derivative:
        raise Inapplicable("it has no derivative")

    def test(case: Rows) -> None:
        rng, samples = case.draw()
        outputs, direction = rng.uniform(0.05, 0.95, (2, *samples.targets.values.shape))

        def score(at: Array) -> float:
            return float(measure.score(at[None], samples.targets)[0])

        gradient = measure.derivative(outputs, samples.targets)
        require_true_gradient(gradient, score, outputs, direction)

    for_all(rows(measure.tasks), test)
