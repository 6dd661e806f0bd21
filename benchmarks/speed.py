"""Times whole runs against evosax and MetaPerceptron, taking turns on one pinned core.

    python benchmarks/speed.py

The peers need conflicting versions of NumPy, so each gets a virtual environment, made on first use.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import evomlp
from evomlp.references import resolve
from evomlp_mlp import MLP
from evomlp_training.objective import Objective
from workload import AGENTS, fastest, pin_to_one_core, print_table, samples

GENERATIONS = {
    (130, 22, 12): 200,
    (234, 34, 18): 200,
    (208, 6, 4): 200,
    (1529, 9, 5): 100,
    (10000, 50, 32): 6,
}
OPTIMIZERS = ["pso", "gwo", "dgco", "mvo", "ga"]
PEERS = {"evosax": "evosax==0.3.2", "metaperceptron": "metaperceptron==2.2.0"}
ROUNDS = 9


def peer_python(peer, given):
    environment = Path(given or f".venv-{peer}")
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", PEERS[peer]], check=True)
    return environment / "bin/python"


def start_peer(python, peer, shape, generations):
    command = [
        python,
        Path(__file__).with_name("peer.py"),
        peer,
        *map(str, (*shape, AGENTS, generations)),
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def ask(process):
    print(file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def measure(shape, pythons):
    """The best rate of each contestant over the rounds."""
    rows, inputs, hidden = shape
    budget = AGENTS * GENERATIONS[shape]
    objectives = {
        name: Objective(MLP(hidden=[hidden]), resolve(evomlp.Fitness, name), samples(rows, inputs))
        for name in ("mse", "f1")
    }
    points = (
        np.random.default_rng(1)
        .uniform(-1, 1, (AGENTS, objectives["mse"].evaluator.dimension))
        .astype(np.float32)
    )
    square = np.ones((1536, 1536), np.float32)
    peers = {"evosax": start_peer(pythons["evosax"], "evosax", shape, GENERATIONS[shape])}
    if rows < 10_000:
        peers["metaperceptron"] = start_peer(pythons["metaperceptron"], "metaperceptron", shape, 11)
    for process in peers.values():
        ask(process)  # Waits until it has compiled.
    rates = defaultdict(list)
    for _ in range(ROUNDS):
        rates["evosax"].append(max(ask(peers["evosax"]).values()))
        for name in OPTIMIZERS:
            optimizer = resolve(evomlp.Optimizer, {"name": name, "population": AGENTS})
            seconds = fastest(
                lambda o=optimizer: evomlp.solve(
                    objectives["mse"].instance((-10, 10), (-1, 1), [0]), o, budget
                ),
                1,
            )
            rates[name].append(budget / seconds)
        for name, objective in objectives.items():
            rates[name].append(AGENTS / fastest(lambda o=objective: o(points), 5))
        rates["sgemm"].append(2 * len(square) ** 3 / fastest(lambda: square @ square, 2))
        if "metaperceptron" in peers:
            for name, rate in ask(peers["metaperceptron"]).items():
                rates[f"metaperceptron {name}"].append(rate)
    for process in peers.values():
        process.communicate()
    return {name: max(values) for name, values in rates.items()}


def ratios(results, pairs):
    shapes = [shape for shape in results if all(other in results[shape] for _, other in pairs)]
    table = np.array(
        [
            [results[shape][ours] / results[shape][other] for ours, other in pairs]
            for shape in shapes
        ]
    )
    rows = [*zip(shapes, table, strict=True), ("geometric mean", map(geometric_mean, table.T))]
    print_table(
        ["shape", *(f"{a} / {b}" for a, b in pairs)],
        [[name, *(f"{x:.2f}" for x in row)] for name, row in rows],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for peer in PEERS:
        parser.add_argument(
            f"--{peer}", metavar="VENV", help=f"an existing environment with {PEERS[peer]}"
        )
    pythons = {peer: peer_python(peer, given) for peer, given in vars(parser.parse_args()).items()}
    pin_to_one_core()
    print("BLAS:", {library.get("architecture") for library in threadpool_info()})
    with threadpool_limits(1):
        results = {shape: measure(shape, pythons) for shape in GENERATIONS}
    names = [*OPTIMIZERS, "evosax", "metaperceptron pso", "metaperceptron gwo"]
    print_table(
        ["evaluations/s", *names],
        [
            [shape, *(f"{rates[name]:,.0f}" if name in rates else "" for name in names)]
            for shape, rates in results.items()
        ],
    )
    ratios(results, [(name, "evosax") for name in OPTIMIZERS])
    ratios(results, [(name, f"metaperceptron {name}") for name in ("pso", "gwo")])
    sgemm = max(rates["sgemm"] for rates in results.values())
    kernel = []
    for (rows, inputs, hidden), rates in results.items():
        flops = rates["mse"] * 2 * rows * (inputs + 1) * hidden
        shares = flops / sgemm, rates["pso"] / rates["mse"], rates["f1"] / rates["mse"]
        kernel.append(
            [(rows, inputs, hidden), f"{flops / 1e9:.0f}", *(f"{share:.0%}" for share in shares)]
        )
    header = [
        "kernel",
        "GFLOP/s",
        f"of SGEMM ({sgemm / 1e9:.0f})",
        "share of a PSO run",
        "F1's speed over MSE's",
    ]
    print_table(header, kernel)


if __name__ == "__main__":
    main()
