"""What several test files share."""

import csv
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import evomlp
from evomlp.encoding import TargetCode
from evomlp.registry import installed

ROOT = Path(__file__).parents[1]
FAULTS = ROOT / "tests/faults"
"""Small made-up files, each of a kind that is easily misread or that flatters a score."""
EVOMLP = [sys.executable, "-m", "evomlp_cli"]
CLASSES = {"binary": ("a", "b"), "multiclass": ("a", "b", "c", "d"), "regression": ()}


def built_in(kind):
    table = installed().tables[kind]
    return [name for name, entry in table.items() if entry.distribution == "evomlp" and name not in ("mealpy", "table")]


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def small_spec(**changes):
    return {
        "datasets": ["xor", "cosine"],
        "optimizers": ["gwo", "pso"],
        "runs": 2,
        "budget": {"evaluations": 300},
    } | changes


def run_here(spec, out="study", **options):
    """Without the second that starting worker processes takes."""
    with ThreadPoolExecutor(1) as executor:
        return evomlp.run_study(spec, out, executor=executor, **options)


def computed(spec, out="study", run=run_here, **options):
    """How many runs were not found in the store."""
    counts = []
    results = run(spec, out, progress=lambda *now: counts.append(now), **options)
    assert not results.failures
    return counts[0][2] - counts[0][0]


def timeless(results):
    """Everything that a study found, by run."""
    found = {}
    for (dataset, optimizer), runs in results.outcomes.items():
        arrays = [results.arrays(dataset, optimizer, name) for name in ("weights", "curve")]
        for (run, outcome), weights, curve in zip(runs.items(), *arrays, strict=True):
            found[dataset, optimizer, run] = (
                repr(outcome.scores),
                outcome.evaluations,
                weights.tobytes(),
                curve.tobytes(),
            )
    return found


def in_a_process(*arguments, path=None, **options):
    environment = os.environ | ({"PYTHONPATH": str(Path(path).resolve())} if path else {})
    return subprocess.run([*EVOMLP, *map(str, arguments)], capture_output=True, text=True, env=environment, **options)


def install_plugin(folder, name, source):
    """A distribution as pip would leave it, to be put on the path."""
    write(f"{folder}/{name}.py", source)
    write(f"{folder}/{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    write(f"{folder}/{name}-1.0.dist-info/entry_points.txt", f"[evomlp]\n{name} = {name}\n")


def random_samples(task, rows, inputs=3, seed=0):
    rng, classes = np.random.default_rng(seed), CLASSES[task]
    target = rng.integers(len(classes), size=rows) if classes else rng.normal(size=rows)
    features = rng.uniform(-1, 1, (rows, inputs)).astype(np.float32).astype(float)
    return evomlp.Samples(
        features, TargetCode(name="y", classes=classes).encode(target.astype(np.float32).astype(float))
    )


def pumps(rows=150, seed=0):
    """A made-up table in which heat and one maker cause failures, and noise does nothing."""
    rng = np.random.default_rng(seed)
    heat, maker = rng.normal(60, 10, rows), rng.choice(["Acme", "Börg", 'C"o\\*/??/'], rows)
    risk = (heat - 68) / 2 + 3 * (maker == "Acme")
    return [
        {
            "id": f"P{row:04}",
            "heat": round(heat[row], 2),
            "noise": "" if row % 9 == 0 else round(rng.lognormal(0, 2), 4),
            "maker": "" if row % 13 == 0 else maker[row],
            "fitted": f"2023-{1 + row % 12:02}-{1 + row % 28:02}",
            "failed": "yes" if risk[row] + rng.logistic() > 0 else "no",
            "grade": ["low", "None", "=high"][int(np.digitize(heat[row], [55, 66]))],
            "life": round(50_000 - 300 * heat[row] + rng.normal(0, 300)),
        }
        for row in range(rows)
    ]


HILL = '''
import evomlp

EVOMLP_API = 1


class HillClimber(evomlp.Optimizer):
    """Gaussian steps around the best point so far."""

    population: int = 50
    step: float = 1.0

    def run(self, search: evomlp.Search) -> None:
        search.evaluate(search.sample(self.population))
        while True:
            noise = search.rng.standard_normal((self.population, search.dimension))
            search.evaluate(search.best + self.step * (1 - search.progress) * noise)


@evomlp.hookimpl
def evomlp_optimizers() -> dict[str, type[evomlp.Optimizer]]:
    return {"hill": HillClimber}
'''
