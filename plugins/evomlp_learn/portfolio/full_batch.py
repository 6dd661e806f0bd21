"""Perceptrons and linear models, trained by L-BFGS on all their rows at once."""

from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.descent import bind
from evomlp_learn.portfolio.learner import Fit, Learner, in_words
from evomlp_learn.portfolio.perceptron import Activation, Features, Perceptron
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack

HELD = -1.0
"""The decay of a gate that stays open."""

_MOST_ROWS = 30_000
_SHARE_TO_FINISH = 0.2


@dataclass(frozen=True)
class FullBatch(Learner):
    """A perceptron with weight decay.

    Attributes:
        hidden: The sizes of its hidden layers. With none it is a linear or logistic regression.
        activation: Of the hidden units.
        decay: The penalty is decay / 2 times the sum of the squared weights, against the summed
            squared error or log loss of the rows.
        gate_decay: The same for the inputs' gates, or None to leave them open.
        evaluations: The most gradients to compute.
    """

    hidden: tuple[int, ...]
    activation: Activation
    decay: float
    gate_decay: float | None = None
    evaluations: int = 300

    def __str__(self) -> str:
        text = f"{in_words(self.hidden, self.activation)} by L-BFGS, weight decay {self.decay:g}"
        return text if self.gate_decay is None else f"{text}, inputs gated"

    @property
    def is_convex(self) -> bool:
        """Whether it is a linear model."""
        return not self.hidden

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Descends from a random point."""
        network, point = self.trained(training.at_most(_MOST_ROWS, rng), rng)

        def finish(setting: int, rows: Rows) -> Stack:
            finished = point.copy()
            evaluations = round(self.evaluations * (1 if self.is_convex else _SHARE_TO_FINISH))
            bind(network, rows).lbfgs(finished, self._decays(network), evaluations)
            return network.stack(finished)

        return Fit(bind(network, held_out).outputs(point)[None], finish)

    def trained(self, rows: Rows, rng: np.random.Generator) -> tuple[Perceptron, Array]:
        """Returns the perceptron for these rows, and the point that L-BFGS finds."""
        features = Features.plain(rows.inputs.shape[1])
        outputs = rows.targets.shape[1]
        network = Perceptron(features, self.hidden, self.activation, outputs, rows.link)
        point = network.start(rng)
        bind(network, rows).lbfgs(point, self._decays(network), self.evaluations)
        return network, point

    def _decays(self, network: Perceptron) -> Array:
        factor = 0.5 if network.link == "linear" else 1  # The descent halves the squared error.
        gates = HELD if self.gate_decay is None else factor * self.gate_decay
        return network.filled(weights=factor * self.decay, biases=0, gates=gates)
