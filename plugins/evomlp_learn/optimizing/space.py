"""Turns an optimizer's points into rows of inputs.

A search runs within one *patch*: one of the region's clusters, or with --extrapolate the whole box.
Its coordinates, from -1 to 1, are those in which the cluster is a ball. So nearly every point is a
row like the training data, however thin the cluster is among the inputs' ranges.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from evomlp import Array, InputError
from evomlp_learn.cells import as_cell
from evomlp_learn.model import TrainedModel
from evomlp_learn.optimizing.variables import EXTRAPOLATE, Variables
from evomlp_learn.region import MOST_NUMBERS, Cluster, Region
from evomlp_report.document import listed
from evomlp_training.encoding import CategoryCode

_ROOM_FOR_ROUNDING = 0.998


@dataclass(frozen=True)
class Ball:
    """What is left of a cluster for the free numbers, given the fixed ones. All are scaled.

    Attributes:
        centre: Of shape (free numbers,).
        axes: Maps the unit ball onto it, as (free numbers, free numbers).
        whitening: Does the reverse.
    """

    centre: Array
    axes: Array
    whitening: Array


@dataclass(frozen=True)
class Patch:
    """A part of the space of inputs.

    Attributes:
        variables: The inputs.
        levels: For each category, the indices of the levels that it may take here.
        ball: Where the free numbers may lie, or None for anywhere in their ranges.
    """

    variables: Variables
    levels: list[Array]
    ball: Ball | None = None

    @property
    def reach_of_a_start(self) -> Array:
        """How far starting points go in each coordinate, so that most are inside the ball."""
        free = sum(number.is_free for number in self.variables.numbers)
        reach = min(1.0, 1.6 / np.sqrt(max(1, free))) if self.ball else 1.0
        choices = sum(len(levels) > 1 for levels in self.levels)
        return np.array([reach] * free + [1.0] * max(choices, int(not free)))

    def rows(self, points: Array) -> Array:
        """Maps points (n, dimension) to rows (n, columns), which are not yet rounded."""
        numbers, categories = self.variables.numbers, self.variables.categories
        rows = np.empty((len(points), len(numbers) + len(categories)))
        free = [number for number in numbers if number.is_free]
        coordinates, choices = points[:, : len(free)], iter(points[:, len(free) :].T)
        for number in numbers:
            rows[:, number.index] = number.low
        if self.ball:
            lengths = np.linalg.norm(coordinates, axis=1, keepdims=True)
            inside = _ROOM_FOR_ROUNDING * coordinates / np.maximum(lengths, 1)
            coordinates = self.ball.centre + inside @ self.ball.axes
        for number, own in zip(free, coordinates.T, strict=True):
            if self.ball:
                rows[:, number.index] = number.unscaled(own).clip(number.low, number.high)
            else:
                rows[:, number.index] += (own + 1) / 2 * (number.high - number.low)
        for category, levels in zip(categories, self.levels, strict=True):
            share = (next(choices) + 1) / 2 if len(levels) > 1 else np.zeros(len(points))
            rows[:, category.index] = levels.take((share * len(levels)).astype(int), mode="clip")
        return rows

    def excess(self, rows: Array) -> Array:
        """Returns how far each row lies outside, as it may after it was clipped or rounded."""
        free = [number for number in self.variables.numbers if number.is_free]
        if not self.ball or not free:
            return np.zeros(len(rows))
        scaled = np.column_stack([number.scaled(rows[:, number.index]) for number in free])
        lengths = np.linalg.norm((scaled - self.ball.centre) @ self.ball.whitening, axis=1)
        return np.maximum(lengths - 1, 0)


class Scope(Enum):
    """How far a search may go."""

    WITHIN = "as far as each cluster's rows reach"
    EDGE = "as far as any new row is likely to lie"
    ANYWHERE = "within the inputs' ranges"


def patches_of(model: TrainedModel, variables: Variables, scope: Scope) -> list[Patch]:
    """Returns the patches to search, or raises InputError if the fixed inputs leave none."""
    if scope is Scope.ANYWHERE:
        return [Patch(variables, [_indices(own.code, own.levels) for own in variables.categories])]
    region = model.region
    assert region
    if not region.clusters:
        raise InputError(
            f"where the training rows lie is known for up to {MOST_NUMBERS} columns of numbers; "
            "--extrapolate searches each within its range"
        )
    patches = []
    for cluster in region.clusters:
        reach = cluster.reach if scope is Scope.WITHIN else np.inf
        ball = _ball(cluster, region.radius, reach, variables)
        levels = _levels(cluster, region, variables)
        if ball and all(map(len, levels)):
            patches.append(Patch(variables, levels, ball))
    if not patches:
        raise InputError(
            f"no training row is like {listed(_fixed(model, variables))}. {EXTRAPOLATE}"
        )
    return patches


def _indices(code: CategoryCode, levels: list[str]) -> Array:
    return np.array([code.all_levels.index(level) for level in levels])


def _levels(cluster: Cluster, region: Region, variables: Variables) -> list[Array]:
    """A level that is too rare to have been seen in any cluster may be in all."""
    levels = []
    for category in variables.categories:
        name = category.code.name
        seen = {level for other in region.clusters for level in other.levels[name]}
        own = [x for x in category.levels if x in cluster.levels[name] or x not in seen]
        levels.append(_indices(category.code, own))
    return levels


def _ball(cluster: Cluster, radius: float, reach: float, variables: Variables) -> Ball | None:
    """Returns the cluster's slice at the fixed numbers, or None if they are not in it."""
    numbers = variables.numbers
    mean, covariance = np.array(cluster.mean), np.reshape(cluster.covariance, (len(numbers),) * 2)
    is_free = np.array([number.is_free for number in numbers], bool)
    values = np.array([own.scaled(np.array([own.low]))[0] for own in numbers])
    offsets = (values - mean)[~is_free]
    of_fixed, between = covariance[~is_free][:, ~is_free], covariance[~is_free][:, is_free]
    room = max(radius, cluster.reach) ** 2 - offsets @ np.linalg.solve(of_fixed, offsets)
    if room <= 0:
        return None
    slopes = np.linalg.solve(of_fixed, between)
    variances, directions = np.linalg.eigh(covariance[is_free][:, is_free] - between.T @ slopes)
    lengths = np.sqrt(min(room, reach**2) * variances.clip(1e-12))
    return Ball(
        centre=mean[is_free] + offsets @ slopes,
        axes=(directions * lengths) @ directions.T,
        whitening=directions / lengths,
    )


def _fixed(model: TrainedModel, variables: Variables) -> list[str]:
    texts = [
        f"{number.code.name} = {as_cell(model, number.code, number.low)}"
        for number in variables.numbers
        if not number.is_free and number.code.scale
    ]
    for category in variables.categories:
        if len(category.levels) < len(set(category.code.all_levels) - {""}):
            texts.append(f"{category.code.name} = {' or '.join(category.levels)}")
    return texts or ["one without empty categories"]
