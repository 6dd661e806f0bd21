"""Moves that many optimizers share, each made in one pass over the population.

In float32 a step runs in C, and draws its random numbers as it goes. The NumPy code below each call
is its twin: it gives the same numbers, and runs wherever C declines, as in float64.

Every step changes its first array in place, and draws afresh for each coordinate. U(a, b) is a
uniform draw. An argument that "broadcasts" is a number, one point (dimension,), one number for
each point (n, 1), or a whole batch (n, dimension).
"""

import numpy as np

from evomlp import draws
from evomlp.data import Array
from evomlp.draws import Draws
from evomlp.errors import SearchError
from evomlp.search import Search

Range = tuple[float, float]


def pull(
    search: Search,
    moved: Array,
    points: Array,
    towards: Array,
    strength: float | Array = 1.0,
    inertia: float = 1.0,
) -> None:
    """Moves by a random share of the way to another point.

    moved = inertia moved + U(0, strength) (towards - points)

    Args:
        search: The run, which gives the random draws.
        moved: What changes, such as velocities or the points themselves, as (n, dimension).
        points: Where the way starts. It broadcasts.
        towards: Where it ends. It broadcasts.
        strength: The greatest share. It broadcasts.
        inertia: The factor on what `moved` held before.

    Example:
        >>> import evomlp
        >>> search = Search(evomlp.Instance(np.sum, [0, 0], 1), evaluations=1)
        >>> points = np.zeros((100, 2))
        >>> pull(search, points, points, towards=np.array([1.0, 4.0]), strength=0.5)
        >>> points.max(axis=0).round(1)
        array([0.5, 2. ])
    """
    key = search.rng.bit_generator.random_raw()
    if not draws.compiled.pull(key, moved, points, towards, strength, inertia):
        points, towards, strength, kept = _like(moved, points, towards, strength, inertia)
        share = Draws(search.rng, key, moved).below_one() * strength
        moved[...] = kept * moved + share * (towards - points)


def advance(
    search: Search,
    points: Array,
    velocities: Array,
    max_velocity: float | None = None,
    bounce: float = 1.0,
) -> None:
    """Adds velocities to points and stops the points at the walls of the box. Both arrays change.

    Args:
        search: The run, which gives the box.
        points: Of shape (n, dimension).
        velocities: Of the same shape.
        max_velocity: If given, each velocity is first clipped to this size.
        bounce: The factor on the velocity of a coordinate that hit a wall.
    """
    fastest = np.inf if max_velocity is None else max_velocity
    if not draws.compiled.advance(
        0, points, velocities, search.lower, search.upper, fastest, bounce
    ):
        _, limit, factor = _like(velocities, points, fastest, bounce)
        velocities.clip(-limit, limit, out=velocities)
        # A dying velocity would become denormal, on which some processors are very slow.
        velocities[abs(velocities) < np.finfo(velocities.dtype).tiny * 1024] = 0
        unbounded = points + velocities
        search.amend(unbounded, out=points)
        np.multiply(velocities, factor, out=velocities, where=points != unbounded)


def encircle(
    search: Search, moved: Array, points: Array, leader: Array, a: float, weight: float = 1.0
) -> None:
    """Adds a point around a leader, as wolves and whales do: moved += weight (leader - A D).

    D = |C leader - points| is the distance, with A from U(-a, a) and C from U(0, 2).

    Args:
        search: The run, which gives the random draws.
        moved: The sum so far, of shape (n, dimension). It is zeros for the first leader.
        points: The agents' positions. It broadcasts.
        leader: It broadcasts.
        a: The greatest size of A.
        weight: This leader's share in the new position.
    """
    key = search.rng.bit_generator.random_raw()
    if not draws.compiled.encircle(key, moved, points, leader, a, weight):
        points, leader, reach, share = _like(moved, points, leader, a, weight)
        drawn = Draws(search.rng, key, moved)
        distance = np.abs((1 + drawn.around_zero(1)) * leader - points)
        moved += share * (leader - drawn.second().around_zero(reach) * distance)


def jitter(
    search: Search, points: Array, scale: float | Array, first: Range, second: Range
) -> None:
    """Takes a step of random length and direction: points += scale U(first) U(second).

    Args:
        search: The run, which gives the random draws.
        points: Of shape (n, dimension).
        scale: It broadcasts.
        first: The two bounds of one draw.
        second: Those of the other.
    """
    key = search.rng.bit_generator.random_raw()
    middle, reach = (first[0] + first[1]) / 2, (first[1] - first[0]) / 2
    other_middle, other_reach = (second[0] + second[1]) / 2, (second[1] - second[0]) / 2
    if not draws.compiled.jitter(key, points, scale, middle, reach, other_middle, other_reach):
        (scale,) = _like(points, scale)
        drawn = Draws(search.rng, key, points)
        step = scale * (float(middle) + drawn.around_zero(reach))
        points += step * (float(other_middle) + drawn.second().around_zero(other_reach))


def exchange(
    search: Search,
    points: Array,
    donors: Array,
    probability: float | Array,
    reach: float | Array = 0.0,
) -> None:
    """Replaces some coordinates by a donor's, as a uniform crossover does, or by one near it.

    Args:
        search: The run, which gives the random draws.
        points: Of shape (n, dimension).
        donors: It broadcasts.
        probability: That a coordinate is replaced. It broadcasts.
        reach: The new value is the donor's plus U(-reach, reach). It broadcasts.
    """
    key = search.rng.bit_generator.random_raw()
    if not draws.compiled.exchange(key, points, donors, probability, reach):
        donors, probability, reach = _like(points, donors, probability, reach)
        drawn = Draws(search.rng, key, points)
        is_replaced = drawn.below_one() < probability
        if reach.any():
            donors = donors + reach * drawn.second().around_zero(1)
        points[...] = np.where(is_replaced, donors, points)


def swap_tails(first: Array, second: Array, cuts: Array) -> None:
    """Does a one-point crossover of each pair of points. Both arrays change.

    Args:
        first: One of each pair, as (pairs, dimension).
        second: The other.
        cuts: For each pair, the index of the first coordinate to swap, as (pairs,).
    """
    if not draws.compiled.swap_tails(first, second, cuts):
        in_tail = np.arange(first.shape[1]) >= np.asarray(cuts)[..., None]
        in_tail = np.broadcast_to(in_tail, first.shape)
        first[in_tail], second[in_tail] = second[in_tail], first[in_tail]


def inherit(search: Search, parents: Array, weights: Array) -> Array:
    """Returns children that take each coordinate from a parent drawn by roulette.

    Args:
        search: The run, which gives the random draws.
        parents: Of shape (n, dimension).
        weights: For each child, every parent's weight, as (children, n). None is negative. Where
            all of a row are zero, the parents are equally likely.

    Returns:
        The children, as (children, dimension).
    """
    _like(parents)
    sums = np.asarray(weights).cumsum(axis=-1, dtype=np.float64)
    if sums.ndim != 2 or sums.shape[1] != len(parents):
        wanted = f"(children, {len(parents)})"
        raise SearchError(f"inherit takes weights of shape {wanted}, not {sums.shape}")
    if not sums[:, -1].all():
        sums[sums[:, -1] == 0] = np.arange(1, len(parents) + 1)
    edges = (sums / sums[:, -1:]).astype(parents.dtype, order="C")
    children = np.empty((len(sums), parents.shape[1]), parents.dtype)
    key = search.rng.bit_generator.random_raw()
    if not draws.compiled.inherit(key, children, parents, edges):
        coordinates = np.arange(parents.shape[1])
        for child, stops in enumerate(Draws(search.rng, key, children).below_one()):
            children[child] = parents[edges[child, :-1].searchsorted(stops, "right"), coordinates]
    return children


def _like(changed: Array, *operands: float | Array) -> list[Array]:
    """Returns the operands in the precision of the array that changes, or raises SearchError."""
    if not (isinstance(changed, np.ndarray) and changed.dtype.kind == "f"):
        kind = getattr(changed, "dtype", type(changed).__name__)
        raise SearchError(f"a step needs an array of floats, such as search.dtype, and not {kind}")
    arrays = [np.asarray(operand, changed.dtype) for operand in operands]
    for array in arrays:
        sizes = zip(reversed(array.shape), reversed(changed.shape), strict=False)
        if array.ndim > changed.ndim or any(size not in (1, wanted) for size, wanted in sizes):
            raise SearchError(
                f"a step on an array of shape {changed.shape} got an argument of shape "
                f"{array.shape}; give one number for each point as a column, values[:, None]"
            )
    return arrays
