"""What the test functions share: a known optimum, a target to stop at, and for some a shift."""

import time
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

import evomlp
from evomlp import Array, Assessment, Description, Instance, Run

_YAO = """@article{yao1999,
  author = {Yao, X. and Liu, Y. and Lin, G.}, title = {Evolutionary programming made faster},
  journal = {IEEE Transactions on Evolutionary Computation}, volume = {3}, number = {2},
  pages = {82--102}, year = {1999}
}"""


def scored_against(instance: Instance, optimum: float, stop_at: float | None) -> Instance:
    """Returns an instance that is scored by its gap to an optimum, and ends at a gap of `stop_at`.

    All runs that reach the target get exactly that gap, and so they tie.
    """
    target = None if stop_at is None else optimum + stop_at

    def assess(best: Array, value: float) -> Assessment:
        gap = stop_at if stop_at is not None and value == target else value - optimum
        return Assessment({"value": value, "gap": gap, "feasible": True})

    return replace(instance, assess=assess, good_enough=target)


def on_the_target(stop_at: float | None) -> dict[str, str]:
    """Returns the sentence on a target for a description's methods."""
    if stop_at is None:
        return {}
    sentence = "A run ended once it was near the optimum, and was scored no nearer than {}."
    return {sentence: f"{stop_at:g}"}


class ClassicFunction(evomlp.Function):
    """One of the 23 functions of Yao, Liu and Lin, whose `formula` takes points (n, dimension)."""

    citation = _YAO
    title: ClassVar[str]
    """What papers call it."""
    noise: ClassVar[float] = 0.0
    """Each value gains a uniform draw from 0 to this."""
    departure: ClassVar[str] = ""
    """A sentence for the methods, if it is not quite the published function."""

    shifted: bool = False
    """Moves the optimum by a tenth of the box, away from the centre where most of them have it."""
    stop_at: float | None = None
    """A run ends as soon as it is this near the optimum, and is scored as being just that near."""
    numerical_gradient: bool = False
    """Gives gradient methods central differences, at only the usual price of a gradient."""

    @abstractmethod
    def formula(self, x: Array) -> Array:
        """Maps points (n, dimension) to the values (n,) of the function as it was published."""

    def value(self, x: Array) -> Array:
        """Maps points (n, dimension) to their values (n,), without the noise."""
        return self.formula(x + self.shift if self.shifted else x)

    @property
    def half_width(self) -> Any:
        """Half the width of the box, as one number or as (dimension,)."""
        return np.subtract(self.upper, self.lower) / 2

    @property
    def shift(self) -> Any:
        """What is added to each coordinate of a shifted function."""
        return 0.2 * self.half_width

    def instance(self, run: Run) -> Instance:
        """Returns an instance that also records the processor time spent in the function."""
        assert self.optimum is not None
        plain = scored_against(super().instance(run), self.optimum, self.stop_at)
        timed = _TimedFunction(self, run.generator())

        def assess(best: Array, loss: float) -> Assessment:
            assert plain.assess is not None
            return replace(plain.assess(best, loss), details={"function_seconds": timed.seconds})

        gradient = timed.gradient if self.numerical_gradient else None
        return replace(plain, loss=timed.loss, gradient=gradient, assess=assess)

    def describe(self, run: Run) -> Description:
        """Returns a description that states each option that is switched on."""
        description = super().describe(run)
        methods = on_the_target(self.stop_at)
        if hasattr(self, "dimension"):
            methods["The dimension was {}."] = str(self.dimension)
        if self.departure:
            methods[self.departure] = ""
        if self.shifted:
            methods["The optimum was shifted by {}."] = "a tenth of the box"
        if self.numerical_gradient:
            methods["Gradients were taken by {}."] = "central differences"
        no_gradient = "this function has none; leave it out, or set numerical_gradient"
        return description.model_copy(update={"methods": methods, "no_gradient": no_gradient})

    def data_digests(self, data: None) -> dict[str, list[str]]:
        """Returns the function's name, since its shifts and dimensions are no new evidence."""
        return {"classic function": [self.title]}


class _TimedFunction:
    """One run's calls of a function, with their noise and their processor time."""

    def __init__(self, function: ClassicFunction, rng: np.random.Generator) -> None:
        self.function = function
        self.rng = rng
        self.seconds = 0.0

    @cached_property
    def shift(self) -> Any:
        return self.function.shift if self.function.shifted else 0.0

    def loss(self, points: Array) -> Array:
        began = time.thread_time()
        values = self.function.formula(points + self.shift)
        if self.function.noise:
            values = values + self.function.noise * self.rng.random(len(points))
        self.seconds += time.thread_time() - began
        return values

    def gradient(self, point: Array) -> tuple[float, Array]:
        loss = float(self.loss(point[None])[0])
        began = time.thread_time()
        step = 1e-8 * self.function.half_width
        steps = step * np.eye(len(point))
        around = self.function.formula(point + self.shift + np.vstack([steps, -steps]))
        self.seconds += time.thread_time() - began
        ahead, behind = np.split(around, 2)
        return loss, (ahead - behind) / (2 * step)
