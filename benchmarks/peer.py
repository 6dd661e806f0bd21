"""A peer library at the speed workload, in its own environment. speed.py starts it.

    python peer.py evosax|metaperceptron ROWS INPUTS HIDDEN AGENTS GENERATIONS

Compiles and warms up, then answers each line of input with one timed run of each variant, in
evaluations per second.
"""

import json
import sys
import time

import numpy as np


def evosax_runs(inputs, targets, hidden, agents, generations):
    import jax
    from evosax.algorithms import PSO

    first = inputs.shape[1] * hidden
    dimension = first + 2 * hidden + 1
    swarm = PSO(population_size=agents, solution=jax.numpy.zeros(dimension))
    settings, sigmoid = swarm.default_params, jax.nn.sigmoid

    def loss(point, x, y, rows_last):
        weights = point[:first].reshape(hidden, -1)
        biases = point[first : first + hidden]
        out = point[first + hidden : -1]
        if rows_last:
            logits = out @ sigmoid(weights @ x.T + biases[:, None])
        else:
            logits = sigmoid(x @ weights.T + biases) @ out
        return ((sigmoid(logits + point[-1]) - y) ** 2).mean()

    def compiled(rows_last):
        def whole_run(key, x, y):
            losses = jax.vmap(lambda point: loss(point, x, y, rows_last))

            def generation(state, key):
                ask_key, tell_key = jax.random.split(key)
                points, state = swarm.ask(ask_key, state, settings)
                state = swarm.tell(tell_key, points, losses(points), state, settings)[0]
                return state, state.best_fitness

            start_key, init_key, loop_key = jax.random.split(key, 3)
            points = jax.random.uniform(start_key, (agents, dimension), minval=-1, maxval=1)
            state = swarm.init(init_key, points, losses(points), settings)
            state, curve = jax.lax.scan(
                generation, state, jax.random.split(loop_key, generations - 1)
            )
            return state.best_solution, curve

        arguments = jax.random.key(0), jax.numpy.asarray(inputs), jax.numpy.asarray(targets)
        program = jax.jit(whole_run).lower(*arguments).compile()
        return lambda: jax.block_until_ready(program(*arguments))

    return {"rows first": compiled(False), "rows last": compiled(True)}


def metaperceptron_runs(inputs, targets, hidden, agents, generations):
    import torch
    from mealpy import GWO, PSO
    from metaperceptron import MhaMlpRegressor

    class WithSigmoidOutput(MhaMlpRegressor):  # Its act_output option fails in 2.2.0.
        def build_model(self):
            super().build_model()
            self.network.network[-1] = torch.nn.Sigmoid()

    def fit(algorithm, epochs=generations - 1, population=agents):
        options = {
            "act_names": "Sigmoid",
            "dropout_rates": None,
            "obj_name": "MSE",
            "seed": 0,
            "verbose": False,
        }
        with torch.no_grad():
            optimizer = algorithm(epoch=epochs, pop_size=population)
            WithSigmoidOutput(hidden_layers=(hidden,), optim=optimizer, **options).fit(
                inputs, targets
            )

    fit(PSO.OriginalPSO, epochs=1, population=5)
    return {"pso": lambda: fit(PSO.OriginalPSO), "gwo": lambda: fit(GWO.OriginalGWO)}


def main(peer, rows, width, hidden, agents, generations):
    rng = np.random.default_rng(0)
    inputs = rng.random((rows, width), dtype=np.float32)
    targets = (rng.random(rows) < 0.5).astype(np.float32)
    make_runs = {"evosax": evosax_runs, "metaperceptron": metaperceptron_runs}[peer]
    runs = make_runs(inputs, targets, hidden, agents, generations)
    for _ in sys.stdin:
        rates = {}
        for name, run in runs.items():
            began = time.perf_counter()
            run()
            rates[name] = agents * generations / (time.perf_counter() - began)
        print(json.dumps(rates), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
