"""Sums over rows and their gradients, computed from logits.

A saturated output rounds to 1, and its error to 0. Working from the logits, which have the shape
(..., outputs, rows), keeps the relative accuracy of such small losses.
"""

import numpy as np

from evomlp import Array, Targets
from evomlp.sums import Sum, count_confusion
from evomlp_mlp.network import Network


def add_up(network: Network, kind: Sum, logits: Array, targets: Targets) -> Array:
    """Returns one sum for each network; for "confusion", counts (n, actual, predicted)."""
    if kind == "confusion":
        predicted = _predicted_classes(network, logits, targets)
        return count_confusion(predicted, targets.labels, len(targets.classes))
    if kind == "log_loss":
        return _log_losses(network, logits, targets).sum(axis=-1, dtype=np.float64)
    errors = _errors(network, logits, targets).astype(np.float64)
    terms = np.square(errors) if kind == "squared_error" else np.abs(errors)
    return terms.sum(axis=(-2, -1))


def logit_gradient(network: Network, kind: Sum, logits: Array, targets: Targets) -> Array:
    """Returns the gradient of one network's sum with respect to its logits (outputs, rows)."""
    if kind == "log_loss":
        outputs = network.activate(network.output, logits.copy())
        gradient = outputs - _is_true_class(logits, targets)
        return gradient * network.slant if network.output == "sigmoid" else gradient
    errors = _errors(network, logits, targets)
    output_gradient = 2 * errors if kind == "squared_error" else np.sign(errors)
    return backward_through_output(network, logits, output_gradient)


def backward_through_output(network: Network, logits: Array, output_gradient: Array) -> Array:
    """Carries a gradient with respect to the outputs (outputs, rows) back to the logits."""
    if network.output == "linear":
        return output_gradient
    if network.output == "sigmoid":
        # The derivative s (1 - s) is symmetric, and the smaller of s and 1 - s does not round.
        smaller = network.activate("sigmoid", -np.abs(logits))
        return output_gradient * network.slant * smaller * (1 - smaller)
    outputs = network.activate("softmax", logits.copy())
    return outputs * (output_gradient - (output_gradient * outputs).sum(axis=-2, keepdims=True))


def _predicted_classes(network: Network, logits: Array, targets: Targets) -> Array:
    if logits.shape[-2] == 1:
        return logits[..., 0, :] >= network.logit_of(targets.threshold)
    return logits.argmax(axis=-2)


def _is_true_class(logits: Array, targets: Targets) -> Array:
    """Returns a mask (outputs, rows) of the output that stands for each row's class."""
    # A single output stands for the second of two classes.
    output_classes = np.arange(len(targets.classes))[-logits.shape[-2] :]
    return output_classes[:, None] == targets.labels


def _errors(network: Network, logits: Array, targets: Targets) -> Array:
    """Returns output minus target, never subtracting two numbers that are both near 1."""
    expected = targets.values.T
    if network.output == "linear":
        return logits - expected
    if network.output == "sigmoid":
        # 1 - sigmoid(z) is sigmoid(-z), so a target above 0.5 is mirrored to one below.
        sign = 1 - 2 * (expected > 0.5).astype(logits.dtype)
        mirrored_outputs = network.activate("sigmoid", sign * logits)
        return sign * (mirrored_outputs - np.minimum(expected, 1 - expected))
    outputs = network.activate("softmax", logits.copy())
    is_true = _is_true_class(logits, targets)
    # The true class's output is 1 minus the sum of the others.
    others = (outputs * ~is_true).sum(axis=-2, keepdims=True)
    return np.where(is_true, (1 - expected) - others, outputs - expected)


def _log_losses(network: Network, logits: Array, targets: Targets) -> Array:
    """Returns minus the logarithm of the true class's probability, for each row."""
    if network.output == "sigmoid":
        signed_slant = (network.slant * (1 - 2 * targets.labels)).astype(logits.dtype)
        wrong_log_odds = logits[..., 0, :] * signed_slant
        return np.maximum(wrong_log_odds, 0) + np.log1p(np.exp(-np.abs(wrong_log_odds)))
    shifted = logits - logits.max(axis=-2, keepdims=True)
    true_logit = shifted[..., targets.labels, np.arange(len(targets))]
    others = (np.exp(shifted) * ~_is_true_class(logits, targets)).sum(axis=-2)
    return np.log1p(others + np.expm1(true_logit)) - true_logit
