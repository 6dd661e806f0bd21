"""Measures how widely an optimizer searches, from nothing but the points that it evaluates.

A *window* is as many evaluations in a row as the optimizer has agents, so it holds one generation
whether that came as a batch or one agent at a time. Its diversity is the mean distance of a
coordinate from that coordinate's median in the window, as a share of the box's width.
"""

import math

import numpy as np

from evomlp.data import Array

USUAL_WINDOW = 50
"""The window of an optimizer that has no option `population`."""
_SMALLEST_WINDOW, _LARGEST_WINDOW = 10, 1000
_MOST_WINDOWS = 40
_MOST_COORDINATES = 32  # Evenly spaced ones stand for the rest, to keep a network's search fast.


class DiversityRecorder:
    """Keeps the points of some windows, which are spread evenly over a run's budget.

    Args:
        lower: The least value of each coordinate, as (dimension,).
        upper: The greatest.
        evaluations: The budget.
        population: The optimizer's number of agents, if it states one.

    Attributes:
        due: It needs to see a batch only once more evaluations than this are spent.
    """

    def __init__(self, lower: Array, upper: Array, evaluations: int, population: object) -> None:
        size = population if isinstance(population, int) else USUAL_WINDOW
        self._size = min(max(size, _SMALLEST_WINDOW), _LARGEST_WINDOW)
        generations = evaluations // self._size
        count = min(generations, _MOST_WINDOWS)
        spacing = (generations - 1) / max(count - 1, 1)
        self._firsts = [self._size * round(index * spacing) for index in range(count)]
        self._coordinates = slice(None, None, math.ceil(len(lower) / _MOST_COORDINATES))
        self._widths = (upper - lower)[self._coordinates].astype(np.float64)
        self._points = np.empty((count * self._size, len(self._widths)), lower.dtype)
        self._kept = 0
        self.due: float = 0 if count else math.inf

    def add(self, batch: Array, spent_before: int, spent: int) -> None:
        """Takes the points (n, dimension) that these evaluations were spent on, if any is due.

        The one point of a gradient stands for each evaluation that it cost.
        """
        if spent - spent_before == 1:  # One agent at a time is common, and slices are slow.
            self._points[self._kept] = batch[0, self._coordinates]
            self._kept += 1
            if not self._kept % self._size:
                self._await_the_next_window()
            return
        while self.due < spent:
            first = int(self.due)
            begin, end = max(first, spent_before), min(first + self._size, spent)
            rows = slice(begin - spent_before, end - spent_before) if len(batch) > 1 else 0
            self._points[self._kept : self._kept + end - begin] = batch[rows, self._coordinates]
            self._kept += end - begin
            if self._kept % self._size:
                return
            self._await_the_next_window()

    def curve(self) -> Array:
        """Returns two rows: the last evaluation of each window, and its diversity.

        That is NaN for a window that the run did not reach.
        """
        filled = self._kept // self._size
        windows = self._points[: filled * self._size].reshape(filled, self._size, len(self._widths))
        ordered = np.ascontiguousarray(windows.transpose(0, 2, 1))
        ordered.sort()
        # Distances from the median add up to the upper half of the values less the lower half.
        half = self._size // 2
        distances = (ordered[..., -half:] - ordered[..., :half]).sum(axis=2) / self._size
        is_free = self._widths > 0
        diversity = np.full(len(self._firsts), np.nan)
        if is_free.any():
            diversity[:filled] = (distances[:, is_free] / self._widths[is_free]).mean(axis=1)
        return np.array([np.add(self._firsts, self._size), diversity])

    def _await_the_next_window(self) -> None:
        window = self._kept // self._size
        self.due = self._firsts[window] if window < len(self._firsts) else math.inf
