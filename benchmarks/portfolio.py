"""What each of `train`'s learners is worth, and what others would add, on the development tables.

    python benchmarks/portfolio.py [ROWS]

On the first fold of tables.py, every learner is tried once. They are then blended again without
each one in turn, and with each candidate that `train` does not use. The figures are geometric means
of the test RMSE or log loss as a share of the portfolio's. ROWS keeps only so many training rows,
and leaves the other candidates out.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import gmean

import evomlp
import real_tables
from evomlp.references import resolve
from evomlp.system.parallel import map_in_order
from evomlp_learn.blending import best_blend
from evomlp_learn.candidates import candidates_for
from evomlp_learn.portfolio.full_batch import FullBatch
from evomlp_learn.portfolio.learner import Learner
from evomlp_learn.portfolio.mini_batch import MiniBatch
from evomlp_learn.portfolio.transformed import Transformed
from evomlp_learn.recipes import Choices, Recipe, smooth_loss
from evomlp_learn.selection import SCALING, rows_of
from evomlp_learn.trials import Trial, Validation
from evomlp_mlp import MLP
from evomlp_training.encoding import Encoding
from evomlp_training.features import FeaturesOnTable
from evomlp_training.splitting import Split, folds
from evomlp_training.structure import StructureOnTable
from tables import FOLDS
from workload import print_table

SWARM = {"name": "hybrid", "first": "dgco-greedy[population=25]", "second": "lbfgs", "share": 0.7}
SEARCH = {"split": Split(kind="stratified", test=0.05), "folds": 3, "most_rows": 400}


def best_point(problem, rows, form, evaluations, rng):
    """Searches within one fold's training rows."""
    targets = rows.as_targets(form)
    target = evomlp.Column.of_numbers("y", targets.values[:, 0])
    if form.classes:
        target = evomlp.Column.of_labels("y", targets.labels)
    run = evomlp.Run(data=evomlp.Table.from_arrays(rows.inputs, target), seed=int(rng.integers(99)))
    return evomlp.solve(problem.instance(run), "gwo[population=8]", evaluations).best


@dataclass(frozen=True)
class OnChosenInputs(Learner):
    form: evomlp.Targets

    def fit(self, training, held_out, rng):
        problem = FeaturesOnTable(metrics=("mse",), **SEARCH)
        is_chosen = best_point(problem, training, self.form, 200, rng) > 0.5

        def chosen(rows):
            return replace(rows, inputs=rows.inputs * is_chosen)

        fit = FullBatch((32,), "relu", 1).fit(chosen(training), chosen(held_out), rng)

        def finish(setting, rows):
            network = fit.finish(setting, chosen(rows))
            network.layers[0].weights[:, ~is_chosen] = 0
            return network

        return replace(fit, finish=finish)


@dataclass(frozen=True)
class OfAChosenStructure(Learner):
    form: evomlp.Targets

    def fit(self, training, held_out, rng):
        problem = StructureOnTable(metrics=("mse",), trainer_evaluations=60, **SEARCH)
        found = problem.candidate(best_point(problem, training, self.form, 24, rng))
        return FullBatch(found.hidden, found.activation, found.decay).fit(training, held_out, rng)


def family(learner) -> str:
    if isinstance(learner, Transformed):
        return "the transformed target"
    if isinstance(learner, FullBatch):
        return "perceptrons by L-BFGS" if learner.hidden else "linear models"
    if isinstance(learner, MiniBatch):
        return "perceptrons on ramps"
    return str(learner).partition(",")[0].split(" by ")[-1]


def contest(name: str, most_rows: int | None) -> dict[str, tuple[float, float]]:
    """Returns each change's share of the portfolio's error, and the seconds of what it changes."""
    table, rng = real_tables.load(name), np.random.default_rng(0)
    known, tested = (table.take(rows) for rows in folds(table, FOLDS, rng)[0])
    if most_rows:
        known = known.take(Split(train=most_rows).divide(known, rng)[0])
    encoding = Encoding.fit(known, SCALING)
    rows, test, form = rows_of(known, encoding), rows_of(tested, encoding), encoding.form
    validation = Validation(rows, folds(known, 5, rng), rows.weights[None])
    tanh, swarm = MLP(hidden=(16,), activation="tanh"), resolve(evomlp.Optimizer, SWARM)
    others = {
        "a feature search": OnChosenInputs(form),
        "a structure search": OfAChosenStructure(form),
        "a swarm, then L-BFGS": Recipe(tanh, swarm, smooth_loss(form), form, 1000, 0.3),
    }
    if most_rows:
        others = {}
    portfolio = candidates_for(Choices(), rows, form)

    trials, outputs, seconds = {}, {}, {}
    for index, learner in enumerate([*portfolio, *others.values()]):
        start = time.process_time()
        trial = trials[index] = Trial.on_all_splits(learner, validation, [index])
        seconds[index] = time.process_time() - start
        outputs[trial] = np.mean([each.outputs(test.inputs) for each in trial.networks(rows)], 0)

    def error(indices):
        blend = best_blend([trials[index] for index in indices], validation, len(rows))
        loss = test.loss(sum(share * outputs[trial] for trial, share in blend.shares))
        return loss if form.classes else np.sqrt(loss)

    usual = set(range(len(portfolio)))
    changes = defaultdict(set)
    for index, learner in enumerate(portfolio):
        changes[f"without {family(learner)}"].add(index)
    for index, title in enumerate(others, start=len(portfolio)):
        changes[f"with {title}"].add(index)
    return {
        title: (
            error(sorted(usual ^ indices)) / error(sorted(usual)),
            sum(map(seconds.get, indices)),
        )
        for title, indices in changes.items()
    }


def main(most_rows: int | None = None) -> None:
    for task, names in real_tables.DEVELOPMENT.items():
        by_change = defaultdict(list)
        for result in map_in_order(contest, [(name, most_rows) for name in names], None):
            for title, figures in result.items():
                by_change[title].append(figures)
        rows = []
        for title, figures in by_change.items():
            shares, seconds = np.array(figures).T
            cells = f"{gmean(shares):.3f}", f"{shares.min():.2f} to {shares.max():.2f}"
            rows.append([title, len(shares), *cells, f"{gmean(seconds):.2f}"])
        print_table([task, "tables", "error", "range", "CPU seconds"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
