"""Data sets that are generated from a rule."""

import itertools
from collections.abc import Callable

import numpy as np

import evomlp
from evomlp import Array, Column, Table

_NO_ROWS = np.empty(0, np.intp)


class Xor(evomlp.Dataset):
    """3-bit parity: 8 rows, none held out."""

    def load(self) -> Table:
        """Returns every pattern of three bits, labelled by its parity."""
        bits = _all_bit_patterns(3)
        parity = Column.of_labels("parity", bits.sum(axis=1) % 2)
        return Table.from_arrays(bits, parity, test_rows=_NO_ROWS)


class Balloon(evomlp.Dataset):
    """Balloons, inflated if an adult stretches them: 16 rows, none held out."""

    def load(self) -> Table:
        """Returns every combination of the four attributes, labelled by that rule."""
        names = ["yellow", "small", "stretch", "adult"]
        bits = _all_bit_patterns(len(names))
        inflated = Column.of_labels("inflated", bits[:, 2] & bits[:, 3])
        credit = (
            "Generated after Pazzani, M. (1991). Balloons. UCI Machine Learning Repository. "
            "doi:10.24432/C5BP4D"
        )
        return Table.from_arrays(bits, inflated, names, test_rows=_NO_ROWS, credit=credit)


class Sine(evomlp.Dataset):
    """The curve sin 2x on [-2π, 2π]: 126 rows, and 252 to test."""

    def load(self) -> Table:
        """Returns the curve in steps of 0.1 to train on, and of 0.05 to test on."""
        return _curve_table(
            lambda x: np.sin(2 * x),
            train_x=-2 * np.pi + 0.1 * np.arange(126),
            test_x=-2 * np.pi + 0.05 * np.arange(252),
        )


class Cosine(evomlp.Dataset):
    """The curve cos⁷(πx/2) on [1.25, 2.75]: 31 rows, and 38 to test."""

    def load(self) -> Table:
        """Returns the curve in steps of 0.05 to train on, and of 0.04 to test on."""
        return _curve_table(
            lambda x: np.cos(np.pi * x / 2) ** 7,
            train_x=1.25 + 0.05 * np.arange(31),
            test_x=1.25 + 0.04 * np.arange(38),
        )


def _all_bit_patterns(length: int) -> Array:
    return np.array(list(itertools.product((0, 1), repeat=length)))


def _curve_table(function: Callable[[Array], Array], train_x: Array, test_x: Array) -> Table:
    x = np.concatenate([train_x, test_x])
    # Rounding keeps the checksum from depending on the last digit of a platform's sine.
    y = Column.of_numbers("y", function(x).round(12))
    return Table([Column.of_numbers("x", x)], y, test_rows=np.arange(len(train_x), len(x)))
