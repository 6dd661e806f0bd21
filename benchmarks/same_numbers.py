"""Prints what fixed seeds give, so that a change can be shown to alter no number.

    python benchmarks/same_numbers.py > before.txt    # and again after the change; then diff

The figures depend on the processor and on NumPy, so compare runs of one machine. Arguments choose
among the parts: studies, papers, functions, tables, models and forecasts.
"""

import contextlib
import csv
import hashlib
import io
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import evomlp
import evomlp_cli

ROOT = Path(__file__).parents[1]
OPTIMIZERS = [
    *["dgco", "dgco-greedy", "mvo", "gwo", "pso", "ga", "es", "aco", "sso", "bp", "random"],
    *["cma-es", "sep-cma-es", "snes", "l-shade", "de", "abc", "cuckoo", "alo", "aco-r", "adam"],
    *["lbfgs", "cg", "hybrid"],
]
PUMPS = {"path": "pumps.csv", "target": "failed"}
VARIANTS = [
    {"name": "iris", "label": "validated", "split": {"validation": 0.2}},
    {"name": "wdbc", "split": {"validation": 0.3}, "fitness": "cross-entropy", "box": [-5, 5]},
    {"name": "wine", "fitness": "f1", "model": {"hidden": [5, 4], "activation": "relu"}},
    {"name": "diabetes", "precision": "float64", "scaling": {"inputs": "robust"}, "fitness": "r2"},
    PUMPS | {"metrics": ["mcc", "auc"], "fill": "mean", "positive": "no", "fitness": "auc"},
    PUMPS | {"label": "in order", "split": "order", "model": {"evaluator": "numpy"}},
    {"path": "faults/speakers.csv", "target": -1},
    "xor",
]


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def command(*arguments):
    """Returns what a command prints, errors included."""
    sys.argv = ["evomlp", *map(str, arguments)]
    printed = io.StringIO()
    with (
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        contextlib.suppress(SystemExit),
    ):
        evomlp_cli.main()
    lines = printed.getvalue().replace(str(Path.cwd()), "").splitlines()
    return "\n".join(line for line in lines if not re.match(r"\d+ of \d+ (runs|models)", line))


def print_study(folder):
    results = evomlp.load_results(folder)
    for row in results.rows():
        cell = row["dataset"], row["optimizer"]
        arrays = [results.arrays(*cell, name, row["run"]) for name in ("weights", "curve")]
        del row["seconds"]
        print(sorted(row.items()), [digest(found.tobytes()) for (found,) in arrays])
    print(Path(folder, "runs.csv").read_text().splitlines()[0])
    print(Path(folder, "manuscript/methods.tex").read_text())
    for path in sorted(Path(folder, "manuscript/tables").glob("*.csv")):
        for row in csv.DictReader(path.read_text().splitlines()):
            row.pop("seconds", None)
            is_a_timing = (folder, path.stem) == ("dgco-2024", "paper-table-5")
            if not is_a_timing and "is the fastest" not in str(row):
                print(path.name, row)
    page = Path(folder, "report.html").read_text()
    print(*re.findall(r"<(?:p|li|figcaption|h2)>(.*?)</", page), sep="\n")


def studies():
    specs = {
        "all": {"datasets": ["iris", "cosine"], "optimizers": OPTIMIZERS, "runs": 1},
        "variants": {"datasets": VARIANTS, "optimizers": ["pso", "gwo", "mvo"], "runs": 3},
    }
    for name, spec in specs.items():
        spec |= {"seed": 3, "budget": {"evaluations": 1500}}
        Path(f"{name}.json").write_text(json.dumps(spec))
        command("run", f"{name}.json", "--out", name, "--jobs", 1)
        print_study(name)
    for label in ("pumps", "in order"):
        command("extract", "variants", "--dataset", label, "--optimizer", "pso", "--out", "a.model")
        print(command("predict", "a.model", "new.csv"))


def papers():
    for paper in ("dgco-2024", "mvo-2019"):
        spec = json.loads(command("reproduce", paper, "--print-spec")) | {"runs": 2}
        for entry in [spec, *spec["datasets"]]:
            if isinstance(entry, dict):
                entry.pop("iterations", None)
                entry["budget"] = {"evaluations": 600}
        Path("paper.json").write_text(json.dumps(spec))
        command("run", "paper.json", "--out", paper, "--jobs", 1)
        print_study(paper)


def functions():
    def valley(points):
        return ((points - 3) ** 2 * np.arange(1, 6)).sum(axis=1)

    def gradient(point):
        return valley(point[None])[0], 2 * (point - 3) * np.arange(1, 6)

    for name in OPTIMIZERS:
        found = evomlp.minimize(valley, [-10] * 5, 10, name, 2000, seed=4, gradient=gradient)
        print(name, found.loss, found.evaluations, digest(found.curve.tobytes()))
    for name in ("gwo", "lbfgs"):
        audit = json.loads(command("audit", name, "--quick", "--json", "--jobs", 1))
        print(name, audit["centre_bias"], audit["margin"], *audit["functions"], sep="\n")


def tables():
    for path in sorted(Path("faults").iterdir()):
        print(command("train", path, "--target", -1, "--dry-run"))


def models():
    cases = [
        ["pumps.csv", "--target", "failed", "--metric", "f1"],
        ["pumps.csv", "--target", "hours"],
        ["pumps.csv", "--target", "maker", "--optimizer", "pso"],
        ["faults/speakers.csv", "--target", -1],
        ["faults/log-date-time.csv", "--target", -1],
    ]
    quickly = ["--evaluations", 60, "--jobs", 1]
    for number, case in enumerate(cases):
        model = f"{number}.model"
        print(command("train", *case, *quickly, "--out", model, "--json"))
        print(digest(command("predict", model, case[0]).encode()))
        command("export", model, "--out", f"m{number}.c")
        print(digest(Path(f"m{number}.c").read_bytes()))
    print(command("train", *cases[0], *quickly, "--out", "shown.model"))


def forecasts():
    for path in ("demand.csv", "faults/series-yy.csv", "faults/year-month.csv"):
        print(command("forecast", path, "--horizon", 4, "--evaluations", 60, "--jobs", 1, "--json"))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (studies, papers, functions, tables, models, forecasts)
    }
    chosen = sys.argv[1:] or list(parts)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
        shutil.copytree(ROOT / "tests/faults", "faults")
        for name in chosen:
            parts[name]()
