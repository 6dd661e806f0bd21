"""Small runs of an optimizer, watched from the inside."""

import hashlib
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from evomlp.components import Optimizer
from evomlp.data import Array
from evomlp.errors import EndedEarly
from evomlp.search import Result, Search
from evomlp.watchdog import TimeIsUp, time_limit

PATIENCE_SECONDS = 10.0
"""How long an optimizer may go without evaluating anything."""

LOSSES: dict[str, Callable[[Array], Array]] = {
    "sphere": lambda sphere: sphere,
    "valley": lambda sphere: sphere,
    "constant": np.ones_like,
    "zero": np.zeros_like,
    "stepped": lambda sphere: np.floor(sphere / 20),
    "negative": lambda sphere: sphere - 1e4,
    "huge": lambda sphere: (1 + sphere) * 1e200,
    "tiny": lambda sphere: sphere * 1e-200,
    "partly NaN": lambda sphere: np.where(np.sin(1e3 * sphere) > 0.5, np.nan, sphere),
    "all NaN": lambda sphere: sphere * np.nan,
}


@dataclass(frozen=True)
class Case:
    dimension: int = 5
    evaluations: int = 400
    seed: int = 0
    loss: str = "sphere"
    box: tuple[float, float] = (-10.0, 10.0)
    precision: str = "float64"

    def __str__(self) -> str:
        return (
            f"{self.loss} losses, dimension {self.dimension}, {self.evaluations} evaluations, "
            f"box {list(self.box)}, {self.precision}, seed {self.seed}"
        )

    def offsets(self, points: Array) -> Array:
        """From an optimum that is neither at the origin nor in the middle of the box."""
        low, high = self.box
        return self.stretch * ((points - low) / (high - low) * 20 - (13 + 2 * np.cos(np.arange(self.dimension))))

    @property
    def stretch(self) -> Array | float:
        return np.linspace(1, 8, self.dimension) if self.loss == "valley" else 1.0

    def losses(self, points: Array) -> Array:
        return LOSSES[self.loss](np.square(self.offsets(points.astype(np.float64))).sum(axis=1))

    def gradient(self, point: Array) -> tuple[float, Array]:
        slope = {"constant": 0, "zero": 0, "stepped": 0, "huge": 1e200, "tiny": 1e-200}.get(self.loss, 1)
        loss = float(self.losses(point[None])[0])
        steepness = slope * self.stretch * 40 / (self.box[1] - self.box[0]) + 0 * loss
        return loss, steepness * self.offsets(point.astype(np.float64))


def cases(
    losses: tuple[str, ...] = ("sphere",), evaluations: st.SearchStrategy[int] | None = None
) -> st.SearchStrategy[Case]:
    return st.builds(
        Case,
        dimension=st.integers(2, 9),
        evaluations=st.integers(200, 600) if evaluations is None else evaluations,
        seed=st.integers(0, 99),
        loss=st.sampled_from(losses),
        box=st.sampled_from([(-10.0, 10.0), (2.0, 3.0), (-0.1, 0.7)]),
        precision=st.sampled_from(["float64", "float32"]),
    )


class Stuck(BaseException):
    """Passes through hypothesis, which would otherwise wait for it again and again while shrinking."""


@dataclass
class Trace:
    digest: Any = field(default_factory=hashlib.sha256)
    batch_bests: list[float] = field(default_factory=list)
    points: int = 0
    gradients: int = 0
    broken_points: int = 0
    memory_by_third: list[int] = field(default_factory=lambda: [0, 0, 0])
    """The most bytes held in each third of the run, while tracemalloc is on."""
    last_call: float = field(default_factory=time.monotonic)


class WatchedSearch(Search):
    def __init__(self, case: Case, must_spend: bool) -> None:
        self.case, self.must_spend, self.trace = case, must_spend, Trace()
        lower, upper = np.full(case.dimension, case.box[0]), case.box[1]
        super().__init__(
            self._losses, lower, upper, case.evaluations, case.seed, gradient=self._slope, dtype=case.precision
        )

    def _drive(self, optimizer: Optimizer) -> None:
        try:
            super()._drive(optimizer)
        except EndedEarly:
            if self.must_spend or not self._spent:
                raise

    def _admit(self, batch: Array) -> tuple[Array, Array]:
        self.trace.last_call = time.monotonic()
        held, third = self.trace.memory_by_third, int(3 * self._spent / self.case.evaluations)
        held[third] = max(held[third], tracemalloc.get_traced_memory()[0])
        batch, broken = super()._admit(batch)
        self.trace.broken_points += len(broken)
        self.trace.digest.update(batch.tobytes())
        return batch, broken

    def _losses(self, points: Array) -> ArrayLike:
        losses = self.case.losses(points)
        self.trace.batch_bests.append(float(np.fmin(losses, np.inf).min()))
        self.trace.points += len(points)
        return losses

    def _slope(self, point: Array) -> tuple[float, Array]:
        self.trace.gradients += 1
        return self.case.gradient(point)


def watch(optimizer: Optimizer, case: Case, *, must_spend: bool = False) -> tuple[Result, Trace]:
    """One run. Returning with budget left is an error only with `must_spend`, so that one check alone reports it."""
    search = WatchedSearch(case, must_spend)
    try:
        with time_limit(PATIENCE_SECONDS, since=lambda: search.trace.last_call), np.errstate(all="ignore"):
            return search.run(optimizer), search.trace
    except TimeIsUp:
        raise Stuck(f"it went {PATIENCE_SECONDS:g} s without evaluating anything", case) from None


def trajectory(optimizer: Optimizer, case: Case) -> str:
    return watch(optimizer, case)[1].digest.hexdigest()
