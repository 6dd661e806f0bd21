"""The ten classic test functions of a fixed, small dimension: f14 to f23 of Yao, Liu and Lin."""

from typing import ClassVar

import numpy as np

from evomlp import Array
from evomlp_functions.base import ClassicFunction

_HOLES = np.array([(x, y) for y in range(-32, 33, 16) for x in range(-32, 33, 16)], np.float64)

_KOWALIK_RATES = np.array(
    [0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246]
)
_KOWALIK_CONCENTRATIONS = 1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16])

_HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])

_SHEKEL_CENTRES = np.array(
    [
        [4, 4, 4, 4],
        [1, 1, 1, 1],
        [8, 8, 8, 8],
        [6, 6, 6, 6],
        [3, 7, 3, 7],
        [2, 9, 2, 9],
        [5, 5, 3, 3],
        [8, 1, 8, 1],
        [6, 2, 6, 2],
        [7, 3.6, 7, 3.6],
    ]
)
_SHEKEL_WIDTHS = np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5])


class Foxholes(ClassicFunction):
    """Shekel's foxholes: a plain with 25 narrow holes."""

    title = "foxholes"
    lower, upper = (-65.536,) * 2, (65.536,) * 2
    optimum = 0.99800383779445

    def formula(self, x: Array) -> Array:
        """Returns f14 of Yao, Liu and Lin."""
        squares = np.square(x[:, None] - _HOLES)
        distances = (squares * squares * squares).sum(axis=2)
        return 1 / (1 / 500 + (1 / (np.arange(1, 26) + distances)).sum(axis=1))


class Kowalik(ClassicFunction):
    """The squared error of a model of an enzyme's reaction."""

    title = "Kowalik"
    lower, upper = (-5.0,) * 4, (5.0,) * 4
    optimum = 0.000307485987805605

    def formula(self, x: Array) -> Array:
        """Returns f15 of Yao, Liu and Lin."""
        b = _KOWALIK_CONCENTRATIONS
        x1, x2, x3, x4 = x.T[:, :, None]
        with np.errstate(divide="ignore", invalid="ignore"):  # Corners of the box lie on poles.
            fitted = x1 * (b**2 + b * x2) / (b**2 + b * x3 + x4)
        return np.square(_KOWALIK_RATES - fitted).sum(axis=1)


class SixHumpCamel(ClassicFunction):
    """Six minima, of which two are global."""

    title = "six-hump camel"
    lower, upper = (-5.0,) * 2, (5.0,) * 2
    optimum = -1.0316284534898774

    def formula(self, x: Array) -> Array:
        """Returns f16 of Yao, Liu and Lin."""
        x1, x2 = x.T
        return 4 * x1**2 - 2.1 * x1**4 + x1**6 / 3 + x1 * x2 - 4 * x2**2 + 4 * x2**4


class Branin(ClassicFunction):
    """A curved valley with three global minima."""

    title = "Branin"
    lower, upper = (-5.0, 0.0), (10.0, 15.0)
    optimum = 5 / (4 * np.pi)

    def formula(self, x: Array) -> Array:
        """Returns f17 of Yao, Liu and Lin."""
        x1, x2 = x.T
        valley = x2 - 5.1 / (4 * np.pi**2) * x1**2 + 5 / np.pi * x1 - 6
        return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x1) + 10


class GoldsteinPrice(ClassicFunction):
    """A product of two polynomials, with four minima."""

    title = "Goldstein-Price"
    lower, upper = (-2.0,) * 2, (2.0,) * 2
    optimum = 3.0

    def formula(self, x: Array) -> Array:
        """Returns f18 of Yao, Liu and Lin."""
        x1, x2 = x.T
        first = 19 - 14 * x1 + 3 * x1**2 - 14 * x2 + 6 * x1 * x2 + 3 * x2**2
        second = 18 - 32 * x1 + 12 * x1**2 + 48 * x2 - 36 * x1 * x2 + 27 * x2**2
        return (1 + (x1 + x2 + 1) ** 2 * first) * (30 + (2 * x1 - 3 * x2) ** 2 * second)


class _Hartmann(ClassicFunction):
    steepness: ClassVar[Array]
    centres: ClassVar[Array]

    def formula(self, x: Array) -> Array:
        """Returns f19 or f20 of Yao, Liu and Lin."""
        distances = (self.steepness * np.square(x[:, None] - self.centres)).sum(axis=2)
        return -(_HARTMANN_DEPTHS * np.exp(-distances)).sum(axis=1)


class Hartmann3(_Hartmann):
    """Four Gaussian wells in three dimensions."""

    title = "Hartmann 3"
    lower, upper = (0.0,) * 3, (1.0,) * 3
    optimum = -3.862782147820755
    steepness = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array(
        [
            [0.3689, 0.117, 0.2673],
            [0.4699, 0.4387, 0.747],
            [0.1091, 0.8732, 0.5547],
            [0.03815, 0.5743, 0.8828],
        ]
    )


class Hartmann6(_Hartmann):
    """Four Gaussian wells in six dimensions."""

    title = "Hartmann 6"
    lower, upper = (0.0,) * 6, (1.0,) * 6
    optimum = -3.322368011415515
    steepness = np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    )
    centres = np.array(
        [
            [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
            [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
            [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665],
            [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
        ]
    )


class _Shekel(ClassicFunction):
    wells: ClassVar[int]
    lower, upper = (0.0,) * 4, (10.0,) * 4

    def formula(self, x: Array) -> Array:
        """Returns f21, f22 or f23 of Yao, Liu and Lin."""
        distances = np.square(x[:, None] - _SHEKEL_CENTRES[: self.wells]).sum(axis=2)
        return -(1 / (distances + _SHEKEL_WIDTHS[: self.wells])).sum(axis=1)


class Shekel5(_Shekel):
    """Five narrow wells in four dimensions."""

    title = "Shekel 5"
    wells = 5
    optimum = -10.153199679058229


class Shekel7(_Shekel):
    """Seven narrow wells in four dimensions."""

    title = "Shekel 7"
    wells = 7
    optimum = -10.402940566818662


class Shekel10(_Shekel):
    """Ten narrow wells in four dimensions."""

    title = "Shekel 10"
    wells = 10
    optimum = -10.536409816692045


FIXED: dict[str, type[ClassicFunction]] = {
    "foxholes": Foxholes,
    "kowalik": Kowalik,
    "six-hump-camel": SixHumpCamel,
    "branin": Branin,
    "goldstein-price": GoldsteinPrice,
    "hartmann-3": Hartmann3,
    "hartmann-6": Hartmann6,
    "shekel-5": Shekel5,
    "shekel-7": Shekel7,
    "shekel-10": Shekel10,
}
