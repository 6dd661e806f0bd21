"""What the benchmarks share."""

import json
import os
import time
from collections.abc import Callable

import numpy as np

import evomlp
from evomlp.registry import installed
from evomlp_papers import spec_text
from evomlp_training import Training

AGENTS = 200


def samples(rows: int, inputs: int) -> evomlp.Samples:
    rng = np.random.default_rng(0)
    features = rng.random((rows, inputs), dtype=np.float32)
    labels = (rng.random(rows) < 0.5).astype(np.intp)
    return evomlp.Samples(
        features, evomlp.Targets(labels[:, None].astype(np.float32), labels, ("no", "yes"))
    )


def training_rows():
    """Yields the DGCO paper's five tables as it splits them, then wdbc and diabetes."""
    entries = json.loads(spec_text("dgco-2024"))["datasets"]
    for entry in [*entries, {"name": "wdbc"}, {"name": "diabetes"}]:
        problem = Training(dataset=entry["name"], split=entry.get("split", {}))
        table = problem.load()
        parts = problem.settle(table).parts_of(evomlp.Run(data=table))
        yield entry["name"], parts.train.astype(np.float32)


def fastest(work: Callable[[], object], repeats: int) -> float:
    """Returns the seconds that the fastest of several calls took."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def pin_to_one_core() -> None:
    """Keeps this process, and those that it starts, on one core."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print(
        *(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)),
        "",
        sep="\n",
        flush=True,
    )


def built_in_optimizers() -> list[str]:
    table = installed().tables[evomlp.Optimizer]
    return [
        name for name, entry in table.items() if entry.distribution == "evomlp" and name != "mealpy"
    ]
