"""Everything that must be the same for all optimizers: the budget, the box, the seeds and the record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from evomlp import draws, schedules
from evomlp.components import Optimizer
from evomlp.data import Array
from evomlp.errors import EndedEarly, InputError, SearchError
from evomlp.watchdog import raise_past_handlers

GRADIENT_COST = 3
_MOST_REFUSALS = 100
_STARTING_POINTS = 20  # Ported code evaluates its first population one point at a time.
_NO_POINTS: Array = np.empty(0, np.intp)


class BudgetSpent(BaseException):
    """Ends a run. Not an Exception, so that an optimizer's `except Exception` lets it pass."""


@dataclass(frozen=True, eq=False)
class Result:
    """`curve` has two rows: numbers of evaluations, and the best loss after each. `clipped` counts stray points,
    and `not_numbers` those among them that held NaN.

    `shared_start` tells whether the first batch was what `Search.sample` gave, and `start_range` is the least and
    greatest coordinate of the first twenty or more points. `cut_schedule` is the iteration reached and the number
    planned, if the optimizer counts its own iterations and the budget ended well before the last.
    """

    best: Array
    loss: float
    evaluations: int
    curve: Array
    clipped: int
    not_numbers: int
    shared_start: bool
    start_range: tuple[float, float]
    cut_schedule: tuple[int, int] | None


class Search:
    """One run, as the optimizer sees it."""

    def __init__(
        self,
        function: Callable[[Array], ArrayLike],
        lower: ArrayLike,
        upper: ArrayLike,
        evaluations: int,
        seed: int | Sequence[int] = 0,
        *,
        start: tuple[float, float] | None = None,
        gradient: Callable[[Array], tuple[float, Array]] | None = None,
        dtype: DTypeLike = np.float64,
        on_improvement: Callable[[Array], None] | None = None,
    ) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.lower, self.upper = _box(lower, upper, self.dtype)
        self.dimension = len(self.lower)
        if evaluations < 1 or evaluations != int(evaluations):
            raise InputError(f"evaluations must be a whole number of at least 1, not {evaluations!r}")
        starts, own = np.random.SeedSequence(seed).spawn(2)
        self.rng = np.random.Generator(np.random.SFC64(own))
        self.best_loss = np.inf
        self._best: Array | None = None
        self._starts = np.random.Generator(np.random.SFC64(starts))
        self._start: tuple[Any, Any] = (self.lower, self.upper) if start is None else start
        self._function, self._gradient, self._on_improvement = function, gradient, on_improvement
        # Scalar bounds clip several times faster than arrays of them.
        is_cube = np.ptp(self.lower) == 0 and np.ptp(self.upper) == 0
        self._walls = (self.lower[0], self.upper[0]) if is_cube else (self.lower, self.upper)
        self._surely_inside = (self.lower.max(), self.upper.min())
        self._begin, self._spent, self._end = 0, 0, int(evaluations)
        self._clipped = self._not_numbers = self._empty_batches = self._refusals = 0
        self._sample_from_best = False
        self._checkpoints = checkpoints(self._end)
        self._curve: list[float] = []
        self._first_samples: list[Array] = []
        self._shared_start, self._start_range = False, (np.inf, -np.inf)
        self._cut_schedule: tuple[int, int] | None = None

    @property
    def best(self) -> Array:
        """The best point so far, read-only."""
        if self._best is None:
            raise SearchError("search.best was read before any point was evaluated")
        return self._best

    @property
    def start(self) -> tuple[Array, Array]:
        """The lower and upper ends of the range that `sample` draws from, with one number for each dimension."""
        low, high = (self.amend(np.broadcast_to(end, self.dimension)) for end in self._start)
        return low, high

    @property
    def budget(self) -> int:
        """The evaluations that this run, or this phase of it, may spend."""
        return self._end - self._begin

    @property
    def progress(self) -> float:
        """The share of the budget spent."""
        return (self._spent - self._begin) / self.budget

    def sample(self, count: int) -> Array:
        """Starting points, the same for every optimizer. A phase's first one is the best so far."""
        points = self.amend(self._starts.uniform(*self._start, size=(count, self.dimension)))
        if self._sample_from_best and count:
            points[0], self._sample_from_best = self.best, False
        if not self._spent:
            self._first_samples.append(points.copy())
        return points

    def amend(self, points: ArrayLike, out: Array | None = None) -> Array:
        """Points clipped to the box, in the search's precision."""
        return np.asarray(points, dtype=self.dtype).clip(*self._walls, out=out)  # type: ignore[arg-type]

    def uniform(self, shape: draws.Shape, low: float = 0.0, high: float = 1.0) -> Array:
        """Uniform draws from `rng` in the search's precision; in float32 they have 16 bits and cost a fraction."""
        return draws.uniform(self.rng, shape, low, high, self.dtype)

    def normal(self, shape: draws.Shape) -> Array:
        """Standard normal draws from `rng` in the search's precision."""
        return self.rng.standard_normal(shape, dtype=self.dtype)

    def chance(self, shape: draws.Shape, probability: float | Array) -> Array:
        """Booleans from `rng`, each true with the probability, which broadcasts."""
        return draws.chance(self.rng, shape, probability)

    def anywhere(self, count: int) -> Array:
        """Points drawn uniformly from the whole box."""
        lower, upper = self._walls
        if lower.ndim:
            return self.amend(lower + (upper - lower) * self.uniform((count, self.dimension)))
        points = self.uniform((count, self.dimension), float(lower), float(upper))
        return self.amend(points, out=points)

    def evaluate(self, points: ArrayLike) -> Array:
        """The losses of an (n, dimension) batch, with infinity for NaN. Ends the run when the budget is spent."""
        batch = np.ascontiguousarray(points, dtype=self.dtype)
        if batch.ndim != 2 or batch.shape[1] != self.dimension:
            raise SearchError(f"evaluate takes a batch of shape (n, {self.dimension}), not {batch.shape}")
        self._refuse_if_spent()
        if not len(batch):
            self._empty_batches += 1
            if self._empty_batches > 10_000:
                raise SearchError("the optimizer keeps evaluating empty batches; is its population zero?")
            return np.empty(0)
        batch, broken = self._admit(batch[: self._end - self._spent])
        losses = np.array(self._function(batch), dtype=np.float64)
        if losses.shape != (len(batch),):
            raise SearchError(f"the function must give one loss for each of {len(batch)} points, not {losses.shape}")
        if len(broken):
            losses[broken] = np.inf
        self._record(batch, np.fmin(losses, np.inf, out=losses), len(batch))
        return losses

    def gradient(self, point: ArrayLike) -> tuple[float, Array]:
        """The loss and gradient at one point, for the price of three evaluations."""
        if self._gradient is None:
            raise SearchError("this problem has no gradient; an optimizer that needs one declares needs_gradient")
        batch = np.ascontiguousarray(point, dtype=self.dtype)[None]
        if batch.shape != (1, self.dimension):
            raise SearchError(f"gradient takes one point of shape ({self.dimension},), not {batch.shape[1:]}")
        self._refuse_if_spent()
        batch, broken = self._admit(batch)
        loss, slope = self._gradient(batch[0])
        if len(broken) or np.isnan(loss):
            loss = np.inf
        self._record(batch, np.array([loss], dtype=np.float64), min(GRADIENT_COST, self._end - self._spent))
        return float(loss), slope

    def phase(self, optimizer: Optimizer, share: float) -> None:
        """Run another optimizer on a share of the budget (at most what is left), starting from the best so far."""
        outer = self._begin, self._end
        self._begin, self._end = self._spent, min(self._end, self._spent + max(1, round(share * self.budget)))
        self._sample_from_best = self._best is not None
        try:
            self._drive(optimizer)
        finally:
            self._begin, self._end = outer
            self._sample_from_best = False
        self._refuse_if_spent()

    def run(self, optimizer: Optimizer) -> Result:
        """The harness's side: run an optimizer to the end."""
        # Freeing one large block makes glibc keep later ones, sparing every temporary array its page faults.
        np.empty(30 << 20, dtype=np.uint8)
        with np.errstate(over="ignore", under="ignore"):
            self._drive(optimizer)
        if not self.best_loss < np.inf:
            raise SearchError(f"none of the {self._spent} evaluations gave a finite loss")
        curve = self._curve + [self.best_loss] * (len(self._checkpoints) - len(self._curve))
        best = self.best.astype(np.float64)
        curve_rows = np.array([self._checkpoints, curve])
        conduct = self._clipped, self._not_numbers, self._shared_start, self._start_range, self._cut_schedule
        return Result(best, self.best_loss, self._spent, curve_rows, *conduct)

    def _drive(self, optimizer: Optimizer) -> None:
        try:
            optimizer.run(self)
        except BudgetSpent as spent:
            self._cut_schedule = self._cut_schedule or schedules.cut_short(spent.__traceback__)
            return
        if self._spent < self._end and not optimizer.may_stop_early:
            raise EndedEarly(
                f"{type(optimizer).__name__} returned after {self._spent - self._begin} of {self.budget} evaluations; "
                "loop until evaluate ends the run, or declare stops_early = True"
            )

    def _refuse_if_spent(self) -> None:
        if self._spent >= self._end:
            self._refusals += 1
            if self._refusals > _MOST_REFUSALS:  # A bare `except:` is swallowing them.
                raise_past_handlers(BudgetSpent())
            raise BudgetSpent

    def _admit(self, batch: Array) -> tuple[Array, Array]:
        """A read-only batch inside the box, and which of its points held NaN."""
        broken = _NO_POINTS
        if not (batch.min() >= self._surely_inside[0] and batch.max() <= self._surely_inside[1]):
            inside = self.amend(batch)
            self._clipped += int((inside != batch).any(axis=1).sum())
            batch = inside
            broken = np.flatnonzero(np.isnan(batch).any(axis=1))
            batch[broken] = self.lower
            self._not_numbers += len(broken)
        batch = batch.view()
        batch.flags.writeable = False
        return batch, broken

    def _note_start(self, batch: Array, is_first: bool) -> None:
        low, high = self._start_range
        self._start_range = min(low, float(batch.min())), max(high, float(batch.max()))
        if is_first and self._first_samples:
            sampled, self._first_samples = np.concatenate(self._first_samples)[: len(batch)], []
            self._shared_start = sampled.shape == batch.shape and np.allclose(batch, sampled, atol=1e-6)

    def _record(self, batch: Array, losses: Array, cost: int) -> None:
        before, self._spent = self._spent, self._spent + cost
        self._empty_batches = self._refusals = 0
        if before < _STARTING_POINTS:
            self._note_start(batch, is_first=not before)
        for checkpoint in self._checkpoints[len(self._curve) :]:
            if checkpoint > self._spent:
                break
            self._curve.append(min(self.best_loss, float(losses[: checkpoint - before].min())))
        winner = losses.argmin()
        if losses[winner] < self.best_loss or self._best is None:
            self._best, self.best_loss = batch[winner].copy(), float(losses[winner])
            self._best.flags.writeable = False
            if self._on_improvement:
                self._on_improvement(self._best)
        self._refuse_if_spent()


@lru_cache(maxsize=64)
def checkpoints(evaluations: int) -> tuple[int, ...]:
    """Where the curve is read: at most 130 places, dense at the start."""
    places = np.concatenate([np.geomspace(1, evaluations, 60), np.linspace(0, evaluations, 71)[1:]])
    return tuple(int(place) for place in np.unique(np.maximum(np.rint(places), 1)))


def _box(lower: ArrayLike, upper: ArrayLike, dtype: DTypeLike) -> tuple[Array, Array]:
    try:
        low, high = (np.array(side, dtype=dtype) for side in np.broadcast_arrays(lower, upper))
    except ValueError as error:
        raise InputError(f"lower and upper must be numbers of the same length: {error}") from error
    if low.ndim != 1 or not len(low):
        raise InputError("lower or upper must have one bound for each dimension, as in [-5] * 30")
    if not (np.isfinite(high - low).all() and (low <= high).all()):
        raise InputError("the box must be finite, with lower no greater than upper")
    low.flags.writeable = high.flags.writeable = False
    return low, high
