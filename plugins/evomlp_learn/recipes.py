"""What the user may fix, and the networks that a search trains: by their optimizer or measure."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from evomlp import Fitness, InputError, Optimizer, Options, Samples, Targets, solve
from evomlp.references import resolve, short_name
from evomlp_fitness.counts import Accuracy
from evomlp_learn.exportable import dense_layers
from evomlp_learn.measures import FunctionLoss, title_of
from evomlp_learn.portfolio.learner import Fit, Learner, in_words
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack
from evomlp_learn.weights import repeated_by_weight
from evomlp_mlp import MLP
from evomlp_mlp.network import Activation
from evomlp_training.objective import objective_of

BOX = (-30.0, 30.0)
"""The bounds of every weight."""

_JACOBIANS, _FEWEST_JACOBIANS = 30, 5
_SWARM = "dgco-greedy[population=25]"
_MOST_ROWS_ON_TRIAL = 5000
_REPEATS_FOR_WEIGHTS = 4


class Choices(Options):
    """The settings that the user may fix. Validation chooses those that are left open."""

    optimizer: Any = "auto"
    """Any optimizer, to train with it alone, or "auto" to try several."""
    metric: Any = None
    """A measure, or a function of (actual, predicted). The default is accuracy or R²."""
    hidden: Any = None
    """The sizes of the hidden layers."""
    activation: Activation | None = None
    """The activation of the hidden layers."""
    evaluations: int | None = Field(default=None, ge=1)
    """The budget of each network."""
    simple: bool = False
    """Whether one small network replaces the blend. `hidden` and `activation` are then its own."""
    seed: int = Field(default=0, ge=0)
    """The seed of every split and search."""
    threads: int = Field(default=1, ge=1)
    """How many threads one model may be built on. They never change it."""

    @property
    def for_the_blend(self) -> "Choices":
        """These choices without those that are meant for a simple network."""
        if self.simple:
            return self.model_copy(update={"hidden": None, "activation": None})
        return self

    @property
    def allow_any_learner(self) -> bool:
        """Whether they leave the whole portfolio open."""
        return self.optimizer == "auto" and self.hidden is None and self.activation is None

    def perceptron(self, hidden: tuple[int, ...], activation: Activation) -> MLP:
        """Returns a perceptron with these layers and activation, unless the user has fixed them."""
        return MLP(
            hidden=hidden if self.hidden is None else self.hidden,
            activation=self.activation or activation,
        )


@dataclass(frozen=True)
class Recipe(Learner):
    """A perceptron that any optimizer trains, on any measure.

    Attributes:
        model: The network's architecture.
        optimizer: What searches for the weights.
        fitness: The measure that the search minimises.
        form: The form of the targets, without rows.
        evaluations: The budget of the search.
        decay: The weight decay. The penalty is decay / 2 times the sum of the squared weights,
            against the summed loss of the rows.
        jacobians: The budget is raised by the price of so many, which depends on the table.
        threads: How many threads evaluate the networks.
    """

    model: MLP
    optimizer: Optimizer
    fitness: Fitness
    form: Targets
    evaluations: int
    decay: float
    jacobians: int = 0
    threads: int = 1

    def __str__(self) -> str:
        stages = [short_name(stage) for stage in self.optimizer.stages()]
        stages = stages[1:] if stages[0] == "hybrid" else stages[:1]
        return (
            f"{' then '.join(stages)} on {title_of(self.fitness)}, "
            f"{in_words(self.model.hidden, self.model.activation)}, weight decay {self.decay:g}"
        )

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Searches once. A search cannot go on from there, so it finishes by starting again."""
        sample = training.at_most(_MOST_ROWS_ON_TRIAL, rng)
        network = self._searched(sample, rng)

        def finish(setting: int, rows: Rows) -> Stack:
            return self._searched(rows, rng)

        return Fit(network.outputs(held_out.inputs)[None], finish, network)

    def _searched(self, rows: Rows, rng: np.random.Generator) -> Stack:
        repeated = rows.take(repeated_by_weight(rows.weights, _REPEATS_FOR_WEIGHTS))
        decay = self.decay * len(repeated) / len(rows)
        samples = Samples(repeated.inputs, repeated.as_targets(self.form))
        objective = objective_of(self.model, self.fitness, samples, decay, self.threads)
        network = self.model.network(samples.inputs.shape[1], samples.targets)
        start_bound = min(1.0, 2 / np.sqrt(max(network.sizes)))
        instance = objective.instance(BOX, (-start_bound, start_bound), [int(rng.integers(2**31))])
        best = solve(instance, self.optimizer, self._budget(network.dimension)).best
        return Stack(dense_layers(network, best))

    def _budget(self, dimension: int) -> int:
        price = dimension + 1
        budget = self.evaluations + self.jacobians * price
        if self.optimizer.takes_jacobians and budget < _FEWEST_JACOBIANS * price:
            raise InputError(
                f"a step of {short_name(self.optimizer)} costs {price:,} evaluations here, "
                f"so {budget:,} are too few; leave the number out, and it gets {_JACOBIANS} steps"
            )
        return budget


def smooth_loss(targets: Targets) -> Fitness:
    """Returns the differentiable measure for the targets: cross-entropy or the squared error."""
    return resolve(Fitness, "cross-entropy" if targets.classes else "mse")


def smooth_recipes(choices: Choices, form: Targets) -> list[Recipe]:
    """Returns the recipes in which the user's optimizer minimises the smooth loss."""
    optimizer, smooth = resolve(Optimizer, choices.optimizer), smooth_loss(form)
    if optimizer.uses_gradient:
        model = choices.perceptron((16,), "tanh")
        recipes = [Recipe(model, optimizer, smooth, form, 600, decay) for decay in (3.0, 0.3)]
    else:
        recipes = [Recipe(choices.perceptron((8,), "tanh"), optimizer, smooth, form, 10_000, 0.3)]
    return [_with_budget(recipe, choices) for recipe in recipes]


def direct_recipe(choices: Choices, measure: Fitness, form: Targets) -> Recipe | None:
    """Returns a search on the user's measure itself, where one could beat the blend.

    Its outputs are not probabilities, so they cannot be averaged with those of other networks.
    """
    if measure.fused_kind == smooth_loss(form).kind:  # R² and RMSE are the smooth loss.
        return None
    is_slow = isinstance(measure, FunctionLoss) or measure.fused_kind is None
    evaluations = 500 if is_slow else 3000
    if choices.optimizer == "auto":
        if isinstance(measure, Accuracy):  # The likeliest class is already the best for it.
            return None
        optimizer, model = resolve(Optimizer, _SWARM), choices.perceptron((4,), "tanh")
    else:
        optimizer, model = resolve(Optimizer, choices.optimizer), choices.perceptron((8,), "tanh")
        evaluations *= 3
    if optimizer.uses_gradient:
        return None
    return _with_budget(Recipe(model, optimizer, measure, form, evaluations, decay=0.0), choices)


def _with_budget(recipe: Recipe, choices: Choices) -> Recipe:
    recipe = replace(recipe, threads=choices.threads)
    if choices.evaluations:
        return replace(recipe, evaluations=choices.evaluations)
    if any(stage.takes_jacobians for stage in recipe.optimizer.stages()):
        return replace(recipe, jacobians=_JACOBIANS)
    return recipe
