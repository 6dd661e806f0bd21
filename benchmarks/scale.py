"""Measures how studies scale, through the installed command.

    python benchmarks/scale.py [PART...]

The parts are workers, tiny, rows, budget and interrupt. `workers` needs the papers' data.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

import evomlp
from evomlp.references import resolve
from evomlp_mlp import MLP
from evomlp_training.objective import Objective
from workload import samples

EVOMLP = [sys.executable, "-m", "evomlp_cli"]


@dataclass
class Usage:
    seconds: float = 0
    parent: float = 0
    largest: float = 0
    together: float = 0

    def __str__(self):
        sizes = f"parent {self.parent:.0f}, largest {self.largest:.0f}, all {self.together:.0f}"
        return f"{self.seconds:.1f} s; MB: {sizes}"


def measured(*arguments):
    """Memory is the resident size, read ten times a second."""
    usage, began = Usage(), time.perf_counter()
    process = psutil.Popen(
        [*EVOMLP, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            sizes = [each.memory_info().rss / 1e6 for each in (process, *process.children())]
        except psutil.Error:
            continue
        usage.parent, usage.largest = max(usage.parent, sizes[0]), max(usage.largest, *sizes)
        usage.together = max(usage.together, sum(sizes))
        time.sleep(0.1)
    assert process.returncode == 0, arguments
    usage.seconds = time.perf_counter() - began
    return usage


def workers():
    two, one = (
        measured("reproduce", "dgco-2024", "--jobs", jobs, "--out", f"dgco-{jobs}")
        for jobs in (2, 1)
    )
    print(
        f"dgco-2024 on two workers: {two}\non one: {one}\nspeed-up: {one.seconds / two.seconds:.2f}"
    )


def tiny():
    spec = {
        "datasets": ["xor"],
        "optimizers": ["random", "pso"],
        "runs": 10_000,
        "budget": {"evaluations": 50},
    }
    Path("tiny.json").write_text(json.dumps(spec))
    usage = measured("run", "tiny.json", "--jobs", 2)
    print(
        f"20,000 tiny runs: {usage}; {usage.seconds / 20:.2f} ms each, start-up and report included"
    )
    began = time.perf_counter()
    with subprocess.Popen(
        [*EVOMLP, "run", "tiny.json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.readline()
        print(
            f"a resume with nothing to do prints results after {time.perf_counter() - began:.1f} s"
        )
        process.stdout.read()


def rows():
    """Whole runs of 2,000 evaluations on 20 inputs, with the packing of the rows."""
    optimizer = resolve(evomlp.Optimizer, "pso")
    fitness = resolve(evomlp.Fitness, "mse")
    times = {}
    for count in (10_000, 100_000, 1_000_000) * 3:
        data, began = samples(count, 20), time.perf_counter()
        evomlp.solve(
            Objective(MLP(), fitness, data).instance((-10, 10), (-1, 1), [0]), optimizer, 2000
        )
        times[count] = min(times.get(count, np.inf), time.perf_counter() - began)
    print("seconds by rows:", {count: round(seconds, 3) for count, seconds in times.items()})
    write_table("large.csv", 300_000, 20)
    arguments = ["compare", "large.csv", "--target", "y", "--optimizers", "pso"]
    arguments += ["--runs", 1, "--evaluations", 20_000]
    for jobs in (1, 2):
        measured(*arguments, "--jobs", jobs, "--out", f"large-{jobs}")
        (row,) = evomlp.load_results(f"large-{jobs}").rows()
        print(
            f"one run on 300,000 rows and {jobs} cores: {row['seconds']:.1f} s, "
            f"loss {row['train_loss']!r}"
        )


def budget():
    for evaluations in (200_000, 2_000_000):
        spec = {
            "datasets": ["xor"],
            "optimizers": ["dgco", "pso"],
            "runs": 1,
            "budget": {"evaluations": evaluations},
        }
        Path("budget.json").write_text(json.dumps(spec))
        print(f"{evaluations:,} evaluations: {measured('run', 'budget.json', '--jobs', 1)}")


def interrupt():
    waits = []
    for delay in (1, 2, 3, 5):
        command = [*EVOMLP, "compare", "--evaluations", "10000000", "--out", "interrupted"]
        process = psutil.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        time.sleep(delay)
        children, began = process.children(), time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() in (130, -signal.SIGINT)  # A shell shows both as 130.
        waits.append(round(time.perf_counter() - began, 2))
        assert not [
            each
            for each in psutil.wait_procs(children, timeout=2)[1]
            if each.status() != psutil.STATUS_ZOMBIE
        ]
    print("seconds from Ctrl-C to exit:", waits)


def write_table(name, count, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, columns))
    y = (
        x[:, 0] * x[:, 1]
        + np.sin(2 * x[:, 2])
        + x[:, 3:10].sum(axis=1) / 3
        + rng.normal(0, 0.3, count)
        > 0
    )
    header = ",".join([*(f"x{index}" for index in range(columns)), "y"])
    np.savetxt(
        name, np.column_stack([x, y]), fmt="%.17g", delimiter=",", header=header, comments=""
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, tiny, rows, budget, interrupt)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()
            sys.stdout.flush()
