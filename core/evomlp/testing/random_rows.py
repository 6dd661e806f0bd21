"""Small random samples, on which models and measures are checked."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from hypothesis import strategies as st

from evomlp.data import Samples, Targets, Task

_CLASSES = {"binary": ("a", "b"), "multiclass": ("a", "b", "c"), "regression": ()}


@dataclass(frozen=True)
class Rows:
    """A case for a check: so many rows of three inputs, with targets for this task."""

    task: Task
    rows: int
    seed: int

    def draw(self) -> tuple[np.random.Generator, Samples]:
        """Returns a generator for the check's further draws, and the samples."""
        rng = np.random.default_rng(self.seed)
        outputs = 3 if self.task == "multiclass" else 1
        form = Targets(np.empty((0, outputs)), np.empty(0, np.intp), _CLASSES[self.task])
        targets = form.made_up(self.rows).take(rng.permutation(self.rows))
        if self.task == "regression":
            targets = replace(targets, values=rng.normal(size=(self.rows, 1)))
        return rng, Samples(rng.random((self.rows, 3)), targets)


def rows(tasks: tuple[Task, ...] = get_args(Task)) -> st.SearchStrategy[Rows]:
    """Returns the strategy of cases with these tasks."""
    return st.builds(Rows, st.sampled_from(tasks), st.integers(6, 70), st.integers(0, 99))
