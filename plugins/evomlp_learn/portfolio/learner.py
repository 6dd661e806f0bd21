"""What every learner of the portfolio does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack


@dataclass(frozen=True, eq=False)
class Fit:
    """A learner that was fitted on one fold.

    Some learners offer several *settings* for little more than the price of one, such as the steps
    at which training could stop. All folds together choose among them.

    Attributes:
        outputs: On the held-out rows, as (settings, rows, outputs).
        finish: Takes the index of a setting and all rows, and returns the network for the model.
            It has gone on to learn from those rows too.
        network: The fold's own network, if finishing would cost as much again. Under
            cross-validation the model then keeps these.
    """

    outputs: Array
    finish: Callable[[int, Rows], Stack]
    network: Stack | None = None


class Learner(ABC):
    """One way to fit a network. Its `str` says which, for the user."""

    @property
    def is_convex(self) -> bool:
        """Whether it finishes at the same network from any start, so that one is enough."""
        return False

    @abstractmethod
    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Learns from the training rows. The held-out ones may only tell it when to stop."""


def in_words(hidden: tuple[int, ...] | str, activation: str) -> str:
    """Returns a perceptron's hidden layers, or the rule for them, as the user is told of them."""
    if not hidden:
        return "no hidden layer"
    sizes = hidden if isinstance(hidden, str) else "-".join(map(str, hidden))
    return f"{sizes} {activation} units"
