"""The 13 classic test functions of any dimension (Yao, Liu and Lin 1999). Each has a least of 0."""

import time
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array, Assessment, Description, Instance, Run


class ClassicFunction(evomlp.Function):
    """A function on a cube around the origin, whose `formula` takes points (n, dimension)."""

    title: ClassVar[str]
    """What papers call it."""
    noise: ClassVar[float] = 0.0
    """Each value gains a uniform draw from 0 to this."""
    optimum = 0.0

    dimension: int = Field(30, ge=1, le=1_000_000)
    shifted: bool = False
    """Moves the optimum by a tenth of the box, away from the centre where most of them have it."""
    stop_at: float | None = None
    """A run ends as soon as its value is this low, and is scored as having this value."""
    numerical_gradient: bool = False
    """Gives gradient methods central differences, at only the usual price of a gradient."""

    @abstractmethod
    def formula(self, x: Array) -> Array:
        """Maps points (n, dimension) to the values (n,) of the function as it was published."""

    def value(self, x: Array) -> Array:
        """Maps points (n, dimension) to their values (n,), without the noise."""
        return self.formula(x + self.shift)

    @property
    def shift(self) -> float:
        """What is added to each coordinate."""
        return 0.2 * self.upper if self.shifted else 0.0

    def instance(self, run: Run) -> Instance:
        """Returns an instance that also records the processor time spent in the function."""
        plain = super().instance(run)
        timed = _TimedFunction(self, run.generator())

        def assess(best: Array, loss: float) -> Assessment:
            assert plain.assess is not None
            return replace(plain.assess(best, loss), details={"function_seconds": timed.seconds})

        gradient = timed.gradient if self.numerical_gradient else None
        return replace(
            plain, loss=timed.loss, gradient=gradient, assess=assess, good_enough=self.stop_at
        )

    def describe(self, run: Run) -> Description:
        """Returns a description that states each option that is switched on."""
        description = super().describe(run)
        methods = {}
        if self.shifted:
            methods["The optimum was shifted by {}."] = "a tenth of the box"
        if self.stop_at is not None:
            sentence = "A run ended at a target value, and was scored no lower. The target was {}."
            methods[sentence] = f"{self.stop_at:g}"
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

    def loss(self, points: Array) -> Array:
        began = time.thread_time()
        values = self.function.value(points)
        if self.function.noise:
            values = values + self.function.noise * self.rng.random(len(points))
        self.seconds += time.thread_time() - began
        return values

    def gradient(self, point: Array) -> tuple[float, Array]:
        loss = float(self.loss(point[None])[0])
        began = time.thread_time()
        step = 1e-8 * self.function.upper
        steps = step * np.eye(len(point))
        around = self.function.formula(point + self.function.shift + np.vstack([steps, -steps]))
        self.seconds += time.thread_time() - began
        ahead, behind = np.split(around, 2)
        return loss, (ahead - behind) / (2 * step)


class Sphere(ClassicFunction):
    """The sum of squares."""

    title = "sphere"
    lower, upper = -100.0, 100.0

    def formula(self, x: Array) -> Array:
        """Returns f1 of Yao, Liu and Lin."""
        return (x**2).sum(axis=1)


class Schwefel222(ClassicFunction):
    """The sum of the absolute values plus their product."""

    title = "Schwefel 2.22"
    lower, upper = -10.0, 10.0

    def formula(self, x: Array) -> Array:
        """Returns f2 of Yao, Liu and Lin."""
        return np.abs(x).sum(axis=1) + np.abs(x).prod(axis=1)


class Schwefel12(ClassicFunction):
    """The sum of the squared partial sums."""

    title = "Schwefel 1.2"
    lower, upper = -100.0, 100.0

    def formula(self, x: Array) -> Array:
        """Returns f3 of Yao, Liu and Lin."""
        return (x.cumsum(axis=1) ** 2).sum(axis=1)


class Schwefel221(ClassicFunction):
    """The largest absolute value."""

    title = "Schwefel 2.21"
    lower, upper = -100.0, 100.0

    def formula(self, x: Array) -> Array:
        """Returns f4 of Yao, Liu and Lin."""
        return np.abs(x).max(axis=1)


class Rosenbrock(ClassicFunction):
    """A long, curved valley."""

    title = "Rosenbrock"
    lower, upper = -30.0, 30.0

    def formula(self, x: Array) -> Array:
        """Returns f5 of Yao, Liu and Lin."""
        return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(axis=1)


class Step(ClassicFunction):
    """The sum of the squares of the rounded values: flat nearly everywhere."""

    title = "step"
    lower, upper = -100.0, 100.0

    def formula(self, x: Array) -> Array:
        """Returns f6 of Yao, Liu and Lin."""
        return (np.floor(x + 0.5) ** 2).sum(axis=1)


class NoisyQuartic(ClassicFunction):
    """A weighted sum of fourth powers, with uniform noise."""

    title = "noisy quartic"
    lower, upper = -1.28, 1.28
    noise = 1.0

    def formula(self, x: Array) -> Array:
        """Returns f7 of Yao, Liu and Lin, without the noise."""
        return np.square(x**2) @ np.arange(1, x.shape[1] + 1)


class Schwefel226(ClassicFunction):
    """Many deep minima, with the best near a corner of the box."""

    title = "Schwefel 2.26"
    lower, upper = -500.0, 500.0

    def formula(self, x: Array) -> Array:
        """Returns f8 of Yao, Liu and Lin, raised so that its least is 0."""
        return (418.9828872724338 - x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1)


class Rastrigin(ClassicFunction):
    """A bowl with a regular grid of local minima."""

    title = "Rastrigin"
    lower, upper = -5.12, 5.12

    def formula(self, x: Array) -> Array:
        """Returns f9 of Yao, Liu and Lin."""
        return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


class Ackley(ClassicFunction):
    """A rippled plain with one deep funnel."""

    title = "Ackley"
    lower, upper = -32.0, 32.0

    def formula(self, x: Array) -> Array:
        """Returns f10 of Yao, Liu and Lin."""
        funnel = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
        ripples = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
        return 20 + np.e - funnel - ripples


class Griewank(ClassicFunction):
    """A wide bowl with ripples that couple the variables."""

    title = "Griewank"
    lower, upper = -600.0, 600.0

    def formula(self, x: Array) -> Array:
        """Returns f11 of Yao, Liu and Lin."""
        ripples = np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)
        return (x**2).sum(axis=1) / 4000 - ripples + 1


class Penalised1(ClassicFunction):
    """Waves within steep walls at 10."""

    title = "penalised 1"
    lower, upper = -50.0, 50.0

    def formula(self, x: Array) -> Array:
        """Returns f12 of Yao, Liu and Lin."""
        y = 1 + (x + 1) / 4
        waves = 10 * np.sin(np.pi * y) ** 2
        chain = ((y[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(axis=1)
        return np.pi / x.shape[1] * (waves[:, 0] + chain + (y[:, -1] - 1) ** 2) + _walls(x, 10)


class Penalised2(ClassicFunction):
    """Waves within steep walls at 5."""

    title = "penalised 2"
    lower, upper = -50.0, 50.0

    def formula(self, x: Array) -> Array:
        """Returns f13 of Yao, Liu and Lin."""
        waves = np.sin(3 * np.pi * x) ** 2
        chain = ((x[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(axis=1)
        last = (x[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[:, -1]) ** 2)
        return 0.1 * (waves[:, 0] + chain + last) + _walls(x, 5)


def _walls(x: Array, edge: float) -> Array:
    return 100 * np.square(np.maximum(np.abs(x) - edge, 0) ** 2).sum(axis=1)


CLASSIC: dict[str, type[ClassicFunction]] = {
    "sphere": Sphere,
    "schwefel-2.22": Schwefel222,
    "schwefel-1.2": Schwefel12,
    "schwefel-2.21": Schwefel221,
    "rosenbrock": Rosenbrock,
    "step": Step,
    "noisy-quartic": NoisyQuartic,
    "schwefel-2.26": Schwefel226,
    "rastrigin": Rastrigin,
    "ackley": Ackley,
    "griewank": Griewank,
    "penalised-1": Penalised1,
    "penalised-2": Penalised2,
}
