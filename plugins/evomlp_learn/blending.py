"""Sets each learner's share of the model, by how the blend does on held-out rows.

The smooth loss is the judge, because on a small table a count of mistakes would mostly reward luck.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from evomlp import Array
from evomlp_learn.portfolio.rows import Link
from evomlp_learn.stack import Stack
from evomlp_learn.trials import Trial, Validation
from evomlp_networks.layers import Dense, activate

_PULL_TO_EQUAL_SHARES = 3.0
"""The shares' sum of squares costs so much log likelihood. On few rows that keeps them even."""
_LEAST_SHARE = 0.04
"""A smaller share is not worth its networks' room and time."""
_SHARPNESSES = np.exp(np.linspace(-0.4, 0.7, 23))
_PULL_TO_NO_SHARPENING = 3.0


@dataclass(frozen=True)
class Blend:
    """An average of learners for one target.

    Attributes:
        shares: Trials with their shares, largest first.
        link: Of their outputs, if they are to be sharpened.
        sharpness: For classes, each network's logits are multiplied by this. An average of
            probabilities is less sure than it should be, and this makes up for it.
    """

    shares: list[tuple[Trial, float]]
    link: Link = "linear"
    sharpness: float = 1.0

    @property
    def outputs(self) -> Array:
        """Its outputs on the held-out rows."""
        return np.sum([share * self._sharpened(trial.outputs) for trial, share in self.shares], 0)

    @property
    def disagreement(self) -> Array:
        """The standard deviation of its learners' numbers on the held-out rows."""
        mean = self.outputs
        return np.sqrt(sum(share * np.square(trial.outputs - mean) for trial, share in self.shares))

    def sharpen(self, network: Stack) -> Stack:
        """Returns one of its trials' networks with the sharpness in its last layer."""
        *layers, last = network.layers
        if self.sharpness == 1 or not isinstance(last, Dense):
            return network
        weights, biases = self.sharpness * last.weights, self.sharpness * last.biases
        return Stack([*layers, replace(last, weights=weights, biases=biases)])

    def _sharpened(self, outputs: Array) -> Array:
        if self.sharpness == 1:
            return outputs
        logits = np.log(outputs.clip(1e-12))
        if self.link == "sigmoid":
            logits -= np.log((1 - outputs).clip(1e-12))
        return activate(self.link, self.sharpness * logits)


def best_blend(trials: list[Trial], validation: Validation, cases: float) -> Blend:
    """Returns the blend of the trials that the held-out rows favour.

    Args:
        trials: They have outputs on all those rows.
        validation: The rows.
        cases: How many independent cases the rows are worth.
    """
    shares = likeliest_shares(np.array([trial.outputs for trial in trials]), validation, cases)
    kept = [index for index in np.argsort(-shares, kind="stable") if shares[index] >= _LEAST_SHARE]
    total = shares[kept].sum()
    blend = Blend([(trials[index], float(shares[index] / total)) for index in kept])
    link = validation.rows.link
    if link == "linear":
        return blend

    def cost(candidate: Blend) -> float:
        pull = _PULL_TO_NO_SHARPENING * np.log(candidate.sharpness) ** 2
        return cases * validation.losses(candidate.outputs).mean() + pull

    return min((Blend(blend.shares, link, float(each)) for each in _SHARPNESSES), key=cost)


def likeliest_shares(outputs: Array, validation: Validation, cases: float) -> Array:
    """Maps held-out outputs (trials, rows, outputs) to shares (trials,) that add up to 1."""
    rows = validation.held_out_rows
    targets, emphases = validation.rows.targets[rows], validation.emphases[:, rows]
    emphases = emphases / emphases.sum(axis=1, keepdims=True)
    is_regression = validation.rows.link == "linear"
    # The blend's errors, or its probabilities of the true classes, are linear in the shares.
    if is_regression:
        parts = (outputs - targets)[:, :, 0]
    else:
        parts = np.exp(-np.array([validation.rows.losses(each, rows) for each in outputs]))

    def loss_and_gradient(shares: Array) -> tuple[float, Array]:
        blended = shares @ parts
        if is_regression:
            squares = emphases @ np.square(blended) + 1e-30
            loss, slopes = np.log(squares).mean() / 2, blended * (emphases.T / squares).mean(axis=1)
        else:
            loss, slopes = -emphases[0] @ np.log(blended), -emphases[0] / blended
        pull = _PULL_TO_EQUAL_SHARES / cases * shares
        return loss + pull @ shares, parts @ slopes + 2 * pull

    count = len(outputs)
    found = minimize(
        loss_and_gradient,
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-8},
    )
    # Where one trial is nearly perfect, the loss is too steep for the solver to reach it.
    return min([found.x, *np.eye(count)], key=lambda x: loss_and_gradient(x / x.sum())[0])
