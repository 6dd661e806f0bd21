"""One contestant of speed.py, which starts it in an environment of its own.

    python contestant.py checkout|release|evosax|metaperceptron ROWS.npz

It prints the names of its runs. Then it answers each line, a run's name and a seed, with the
seconds that one evaluation of that run took. All train the DGCO paper's network on the MSE.
"""

import json
import math
import sys
import time
from functools import partial

import numpy as np

AGENTS, GENERATIONS = 200, 350
SINGLE_POINTS = 3000


def evomlp_runs(rows, hidden, is_release):
    import evomlp
    from evomlp.references import resolve
    from evomlp_mlp import MLP

    if is_release:
        from evomlp.objective import Objective
    else:
        from evomlp_training.objective import Objective

    targets = evomlp.Targets(rows["values"], rows["labels"], tuple(rows["classes"].tolist()))
    samples = evomlp.Samples(rows["inputs"], targets)
    model, mse = MLP(hidden=[hidden]), resolve(evomlp.Fitness, "mse")

    class OneAtATime(evomlp.Optimizer):
        def run(self, search):
            batches = list(search.sample(AGENTS)[:, None])
            while True:
                for batch in batches:
                    search.evaluate(batch)

    def train(optimizer, evaluations, seed):
        objective = Objective(model, mse, samples)
        if is_release:
            objective.search((-10, 10), (-1, 1), evaluations, [seed]).run(optimizer)
        else:
            evomlp.solve(objective.instance((-10, 10), (-1, 1), [seed]), optimizer, evaluations)
        return evaluations

    def minimize(seed):
        evomlp.minimize(lambda x: x[:, 0], [-5] * 30, 5, OneAtATime(), SINGLE_POINTS, seed=seed)
        return SINGLE_POINTS

    runs = {"one point": partial(train, OneAtATime(), SINGLE_POINTS)}
    runs["one point of a function"] = minimize
    for name in ("pso", "gwo", "dgco", "mvo", "ga"):
        optimizer = resolve(evomlp.Optimizer, {"name": name, "population": AGENTS})
        runs[name] = partial(train, optimizer, AGENTS * GENERATIONS)
    return runs


def evosax_runs(rows, hidden):
    import jax
    from evosax.algorithms import PSO

    inputs, targets = jax.numpy.asarray(rows["inputs"]), jax.numpy.asarray(rows["values"][:, 0])
    is_regression = not len(rows["classes"])
    first = inputs.shape[1] * hidden
    dimension = first + 2 * hidden + 1
    swarm = PSO(population_size=AGENTS, solution=jax.numpy.zeros(dimension))
    settings, sigmoid = swarm.default_params, jax.nn.sigmoid

    def loss(point, x, y, rows_last):
        weights = point[:first].reshape(hidden, -1)
        biases = point[first : first + hidden]
        out = point[first + hidden : -1]
        if rows_last:
            logits = out @ sigmoid(weights @ x.T + biases[:, None])
        else:
            logits = sigmoid(x @ weights.T + biases) @ out
        logits += point[-1]
        return (((logits if is_regression else sigmoid(logits)) - y) ** 2).mean()

    def compiled(rows_last):
        def whole_run(key, x, y):
            losses = jax.vmap(lambda point: loss(point, x, y, rows_last))

            def generation(state, key):
                ask_key, tell_key = jax.random.split(key)
                points, state = swarm.ask(ask_key, state, settings)
                state = swarm.tell(tell_key, points, losses(points), state, settings)[0]
                return state, state.best_fitness

            start_key, init_key, loop_key = jax.random.split(key, 3)
            points = jax.random.uniform(start_key, (AGENTS, dimension), minval=-1, maxval=1)
            state = swarm.init(init_key, points, losses(points), settings)
            state, curve = jax.lax.scan(
                generation, state, jax.random.split(loop_key, GENERATIONS - 1)
            )
            return state.best_solution, curve

        keys = [jax.random.key(seed) for seed in range(100)]
        program = jax.jit(whole_run).lower(keys[0], inputs, targets).compile()

        def run(seed):
            jax.block_until_ready(program(keys[seed], inputs, targets))
            return AGENTS * GENERATIONS

        return run

    return {"rows first": compiled(False), "rows last": compiled(True)}


def metaperceptron_runs(rows, hidden):
    import torch
    from mealpy import GWO, PSO
    from metaperceptron import MhaMlpRegressor

    inputs, targets = rows["inputs"], rows["values"][:, 0]
    epochs = 3  # Its cost for each evaluation does not change, and a whole run would take 20 s.

    class WithSigmoidOutput(MhaMlpRegressor):  # Its act_output option fails in 2.2.0.
        def build_model(self):
            super().build_model()
            self.network.network[-1] = torch.nn.Sigmoid()

    network = WithSigmoidOutput if len(rows["classes"]) else MhaMlpRegressor

    def fit(algorithm, seed):
        options = {"act_names": "Sigmoid", "dropout_rates": None, "obj_name": "MSE", "seed": seed}
        with torch.no_grad():
            optimizer = algorithm(epoch=epochs, pop_size=AGENTS)
            model = network(hidden_layers=(hidden,), optim=optimizer, verbose=False, **options)
            model.fit(inputs, targets)
        return AGENTS * (1 + epochs)

    return {"pso": partial(fit, PSO.OriginalPSO), "gwo": partial(fit, GWO.OriginalGWO)}


def main(name, path):
    rows = dict(np.load(path))
    hidden = math.ceil((rows["inputs"].shape[1] + 1) / 2)
    runs = {
        "checkout": partial(evomlp_runs, is_release=False),
        "release": partial(evomlp_runs, is_release=True),
        "evosax": evosax_runs,
        "metaperceptron": metaperceptron_runs,
    }[name](rows, hidden)
    print(json.dumps(list(runs)), flush=True)
    for line in sys.stdin:
        run, seed = json.loads(line)
        began = time.perf_counter()
        evaluations = runs[run](seed)
        print((time.perf_counter() - began) / evaluations, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
