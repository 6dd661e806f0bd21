"""Times whole runs on real tables against the release and the peers, in turns on one pinned core.

    python benchmarks/speed.py [--avx2]

A run has 200 agents and 70,000 evaluations. Each contestant makes the runs of five seeds, three
times over, and its time is the mean over the seeds of the fastest of the three.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

import installs
from workload import pin_to_one_core, print_table, training_rows

OPTIMIZERS = ["pso", "gwo", "dgco", "mvo", "ga"]
SEEDS, REPEATS = 5, 3


def measure(samples, pythons, variables):
    """Returns the seconds of one evaluation, by contestant and the name of its run."""
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.npz")
        targets = samples.targets
        arrays = {"values": targets.values, "labels": targets.labels, "classes": targets.classes}
        np.savez(rows, inputs=samples.inputs, **arrays)
        processes = {name: start(name, python, rows, variables) for name, python in pythons.items()}
        runs = {name: json.loads(process.stdout.readline()) for name, process in processes.items()}
    turns = sorted((run, name) for name in runs for run in runs[name])  # Like runs go side by side.
    seconds = defaultdict(lambda: np.full(SEEDS, np.inf))
    for seed in list(range(SEEDS)) * REPEATS:
        for run, name in turns:
            print(json.dumps([run, seed]), file=processes[name].stdin, flush=True)
            taken = float(processes[name].stdout.readline())
            seconds[name, run][seed] = min(seconds[name, run][seed], taken)
    for process in processes.values():
        process.communicate()
    means = {key: fmean(by_seed) for key, by_seed in seconds.items()}
    means["evosax", "pso"] = min(means["evosax", layout] for layout in runs["evosax"])
    return means


def start(name, python, rows, variables):
    command = [python, Path(__file__).with_name("contestant.py"), name, rows]
    environment = os.environ | variables | {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def print_ratios(title, results, rivals):
    """Prints how many times faster than its rival each of this checkout's runs is."""
    ratios = {
        table: [seconds[rival] / seconds["checkout", run] for run, rival in rivals.items()]
        for table, seconds in results.items()
    }
    ratios["geometric mean"] = list(map(geometric_mean, zip(*ratios.values(), strict=True)))
    rows = [[table, *(f"{ratio:.2f}" for ratio in row)] for table, row in ratios.items()]
    print_table([title, *rivals], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true", help="hold all contestants to AVX2")
    avx2 = parser.parse_args().avx2
    pythons = {
        "checkout": installs.evomlp(None),
        "release": installs.evomlp(installs.RELEASE),
        "evosax": installs.peer("evosax"),
    }
    if not avx2:
        pythons["metaperceptron"] = installs.peer("metaperceptron")
    pin_to_one_core()
    variables = installs.held_to_avx2() if avx2 else {}
    results = {name: measure(rows, pythons, variables) for name, rows in training_rows()}

    columns = [("checkout", name) for name in OPTIMIZERS] + [("evosax", "pso")]
    rates = [[table, *(f"{1e-3 / s[key]:,.0f}" for key in columns)] for table, s in results.items()]
    print_table(["thousands of evaluations a second", *OPTIMIZERS, "evosax's PSO"], rates)
    print_ratios("times evosax's PSO", results, dict.fromkeys(OPTIMIZERS, ("evosax", "pso")))
    one_point = ["one point", "one point of a function"]
    print_ratios(
        "times the release", results, {run: ("release", run) for run in OPTIMIZERS + one_point}
    )
    if not avx2:
        rivals = {run: ("metaperceptron", run) for run in ("pso", "gwo")}
        print_ratios("times MetaPerceptron", results, rivals)
    costs = [
        [
            table,
            *(f"{1e6 * s[name, run]:.1f}" for run in one_point for name in ("checkout", "release")),
        ]
        for table, s in results.items()
    ]
    print_table(
        ["microseconds", *(f"{run}{of}" for run in one_point for of in ("", ", release"))], costs
    )


if __name__ == "__main__":
    main()
