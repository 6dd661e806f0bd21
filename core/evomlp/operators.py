"""Steps that many optimizers share. They are safe for ties and for negative or infinite losses."""

import numpy as np

from evomlp import draws
from evomlp.data import Array
from evomlp.errors import SearchError
from evomlp.search import Search

_HUGE = 1e150  # Its square is still finite.


def finite(losses: Array) -> Array:
    """Makes losses safe for arithmetic, by replacing infinity with the worst of the others.

    Args:
        losses: Losses of shape (n,).

    Returns:
        A new array of shape (n,), clipped to ±1e150. It is all zeros if every loss is infinity.

    Example:
        >>> finite(np.array([1.0, np.inf, 3.0]))
        array([1., 3., 3.])
    """
    if losses.size and _are_ordinary(losses):
        return losses.copy()
    usable = losses < np.inf
    worst = losses[usable].max() if usable.any() else 0.0
    return np.minimum(losses, worst).clip(-_HUGE, _HUGE)


def _are_ordinary(losses: Array) -> bool:
    """Returns whether no loss is huge or NaN. This costs a third of what min and max would."""
    return losses.item(losses.argmin()) >= -_HUGE and losses.item(losses.argmax()) <= _HUGE


def merit(losses: Array) -> Array:
    """Scales losses linearly so that the best is 1 and the worst is 0, as weights for selection.

    Args:
        losses: Losses of shape (n,).

    Returns:
        Merits of shape (n,). Infinity gets 0, unless every loss is infinity. If the other losses
        all tie, they all get 1.

    Example:
        >>> merit(np.array([1.0, 2.0, 3.0, np.inf]))
        array([1. , 0.5, 0. , 0. ])
    """
    safe = finite(losses)
    best, worst = safe.item(safe.argmin()), safe.item(safe.argmax())
    if worst > best:
        return (worst - safe) / (worst - best)
    usable = losses < np.inf
    return usable.astype(np.float64) if usable.any() else np.ones(len(losses))


def roulette(rng: np.random.Generator, weights: Array, shape: int | tuple[int, ...]) -> Array:
    """Draws indices with replacement, in proportion to their weights.

    Args:
        rng: The run's generator, `search.rng`.
        weights: Non-negative weights of shape (n,). If all are zero, the draws are uniform.
        shape: The shape of the result.

    Returns:
        Indices from 0 to n - 1, in an array of that shape.
    """
    edges = np.asarray(weights).cumsum()
    if not edges[-1] > 0:
        return rng.integers(len(weights), size=shape)
    return (edges[:-1] / edges[-1]).searchsorted(rng.random(shape), "right")


def others(rng: np.random.Generator, population: int, count: int) -> Array:
    """Draws distinct partners for every agent, none of which is the agent itself.

    Args:
        rng: The run's generator, `search.rng`.
        population: The number of agents.
        count: The number of partners for each, which must be less than `population`.

    Returns:
        Indices of shape (count, population). Column i holds the partners of agent i.
    """
    taken = np.arange(population)[None]
    for used in range(1, count + 1):
        picks = rng.integers(population - used, size=population)
        for earlier in np.sort(taken, axis=0):
            picks += picks >= earlier  # Skips over the indices that are taken.
        taken = np.vstack([taken, picks])
    return taken[1:]


def blend(mask: Array, chosen: Array, rest: Array) -> Array:
    """Computes `np.where(mask, chosen, rest)` for floats, faster when the mask is random.

    It works on the bits, and so has no branch for the processor to mispredict.

    Args:
        mask: Booleans, usually of shape (n, dimension).
        chosen: The values to take where the mask is true.
        rest: The values to take elsewhere. It and `chosen` must broadcast to the result's shape.

    Returns:
        A new array of the type of `rest`, usually of shape (n, dimension).
    """
    bits = np.dtype(f"i{rest.itemsize}")
    mixed = np.asarray(chosen, dtype=rest.dtype).view(bits) ^ rest.view(bits)
    mixed *= mask.view(np.int8).astype(bits)
    mixed ^= rest.view(bits)
    return mixed.view(rest.dtype)


def keep_better(
    points: Array, losses: Array, trials: Array, trial_losses: Array | Search, *, ties: bool = True
) -> Array:
    """Replaces each point by its trial if the trial is no worse.

    Args:
        points: Points of shape (n, dimension), which are changed in place.
        losses: Their losses, of shape (n,), which are changed in place.
        trials: One trial for each point, of shape (n, dimension).
        trial_losses: The trials' losses, of shape (n,). Or the search, which is quicker: it then
            evaluates the trials, each with its point's loss as the cutoff.
        ties: Whether a trial that is only as good replaces its point.

    Returns:
        Booleans of shape (n,), true where the trial was accepted.
    """
    _require_a_loss_for_each(points, losses)
    if isinstance(trial_losses, Search):
        trial_losses = trial_losses.evaluate(trials, cutoffs=losses)
    accepted = trial_losses <= losses if ties else trial_losses < losses
    (rows,) = accepted.nonzero()
    if len(rows):
        points[rows], losses[rows] = trials.take(rows, axis=0), trial_losses[rows]
    return accepted


def fittest(
    count: int, points: Array, losses: Array, rivals: Array, rival_losses: Array | Search
) -> tuple[Array, Array]:
    """Selects the best points from two groups. The first group wins ties.

    Args:
        count: How many points to select.
        points: The first group, of shape (n, dimension).
        losses: Its losses, of shape (n,).
        rivals: The second group, of shape (m, dimension).
        rival_losses: Its losses, of shape (m,). Or the search, which is quicker: it then evaluates
            the rivals, with the loss that they must beat as their cutoff.

    Returns:
        Points of shape (count, dimension) and their losses of shape (count,), best first. There
        are fewer if n + m is less than `count`.
    """
    _require_a_loss_for_each(points, losses)
    to_beat = None
    if 0 < count <= len(losses):
        to_beat = np.sort(losses)[count - 1]
    if isinstance(rival_losses, Search):
        rival_losses = rival_losses.evaluate(rivals, cutoffs=to_beat)
    if to_beat is not None and to_beat < np.inf:
        (contenders,) = (rival_losses < to_beat).nonzero()
        rivals, rival_losses = rivals.take(contenders, axis=0), rival_losses[contenders]
    all_losses = np.concatenate([losses, rival_losses])
    order = all_losses.argsort(kind="stable")[:count]
    return np.concatenate([points, rivals]).take(order, axis=0), all_losses[order]


def _require_a_loss_for_each(points: Array, losses: Array) -> None:
    if isinstance(points, Search):
        raise SearchError("the search goes last, in place of the new losses")
    if len(points) != len(losses):
        raise SearchError(f"{len(points)} points came with {len(losses)} losses")


def mutate_one_coordinate(search: Search, points: Array, rows: Array) -> None:
    """Redraws one random coordinate of each of some points, uniformly within the box.

    Args:
        search: The run, which gives the box and the random draws.
        points: Points of shape (n, dimension), which are changed in place.
        rows: The indices of the points to change, of shape (k,).
    """
    key = search.rng.bit_generator.random_raw()
    if not draws.compiled.mutate(key, points, rows, search.lower, search.upper):
        drawn = draws.Draws(search.rng, key, np.empty(len(rows), search.dtype))
        columns = drawn.index(search.dimension)
        lower, upper = search.lower[columns], search.upper[columns]
        values = lower + (upper - lower) * drawn.second().below_one()
        points[rows, columns] = np.minimum(values, upper)


def redraw(search: Search, points: Array, rows: Array, columns: Array) -> None:
    """Redraws the coordinates `points[rows, columns]`, uniformly within the box.

    Args:
        search: The run, which gives the box and the random draws.
        points: Points of shape (n, dimension), which are changed in place.
        rows: The index of a point for each draw, of shape (k,).
        columns: The index of a coordinate for each draw, of shape (k,).
    """
    lower, upper = search.lower[columns], search.upper[columns]
    points[rows, columns] = np.minimum(lower + (upper - lower) * search.uniform(len(rows)), upper)
