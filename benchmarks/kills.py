"""Kills a study at random moments, and compares its end with an unbroken one.

    python benchmarks/kills.py [KILLS] [SEED]

The victims, in turn, are the parent, a worker, and the parent while it writes the report's files.
The study grows whenever it is complete, so that there are always runs to store and files to
replace. Needs POSIX signals.
"""

import csv
import json
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, suppress
from pathlib import Path

import psutil

import evomlp
import evomlp_cli
from evomlp.study.products import LIST_FILE

KILLS_PER_STUDY = 50
RUNS_ADDED = 10
VICTIMS = ("parent", "worker", "report")
SPEC = {
    "datasets": ["cosine"],
    "optimizers": ["gwo", "my.py:Climber"],
    "budget": {"evaluations": 300},
}
CLIMBER = """
import time
from pathlib import Path

import evomlp

class Climber(evomlp.Optimizer):
    def run(self, search):
        time.sleep(0.03)  # So that there is time to be killed in, on any machine.
        step = float(Path("step.txt").read_text())
        search.evaluate(search.sample(10))
        while True:
            search.evaluate(search.best + step * search.normal((10, search.dimension)))
"""

# A process that is forked from one that has imported everything starts in milliseconds.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["evomlp_cli.studies", "evomlp_papers.reproduction", "evomlp_report.report"]
)


def command(*arguments):
    with Path("output.txt").open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = ["evomlp", *arguments]
    evomlp_cli.main()


def start(*arguments):
    process = PROCESSES.Process(target=command, args=arguments)
    process.start()
    return process


def finish(*arguments):
    process = start(*arguments)
    process.join()
    assert process.exitcode == 0, Path("output.txt").read_text()[-2000:]


def workers_of(process):
    found = []
    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children():
            with suppress(psutil.Error):
                if "popen_loky" in " ".join(child.cmdline()):
                    found.append(child)
    return found


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def wait_for_growth(path, process):
    before = size_of(path)
    while process.is_alive() and size_of(path) == before:
        time.sleep(0.001)


def runs_left():
    try:
        return evomlp.load_results("broken").pending
    except evomlp.InputError as error:
        assert "has not started" in str(error) or "holds no study" in str(error), error
        return None


def kill_once(victim, process, rng):
    """Tells whether the kill met a living process."""
    if victim == "report":
        wait_for_growth(Path("broken/manuscript", LIST_FILE), process)
        time.sleep(rng.uniform(0, 0.03))
    elif rng.random() < 0.3:
        # Anywhere in the start-up: planning, opening the store, starting workers.
        time.sleep(rng.random() ** 2 * 1.5)
    else:
        while process.is_alive() and len(workers_of(process)) < 2:
            time.sleep(0.01)
        wait_for_growth(Path("broken/study.sqlite"), process)
        time.sleep(rng.uniform(0, 0.15))
    workers = workers_of(process)
    if victim == "worker":
        with suppress(psutil.NoSuchProcess, IndexError):
            rng.choice(workers).kill()
            return True
        return False
    process.kill()
    process.join()
    return process.exitcode == -9


def break_a_study(kills, rng, counts):
    runs = RUNS_ADDED
    process = None
    goal = counts.total() + kills
    while counts.total() < goal:
        victim = VICTIMS[counts.total() % len(VICTIMS)]
        if process and (not process.is_alive() or (victim == "worker" and not runs_left())):
            process.join()
            assert process.exitcode in (0, 1, -9), Path("output.txt").read_text()[-2000:]
            process = None
        if process is None:
            if runs_left() == 0:
                runs += RUNS_ADDED
            Path("spec.json").write_text(json.dumps(SPEC | {"runs": runs}))
            process = start("run", "spec.json", "--out", "broken", "--jobs", "2")
        counts[victim] += kill_once(victim, process, rng)
    process.join()
    finish("run", "spec.json", "--out", "broken", "--jobs", "2")


def results_in(folder):
    """Everything but the times."""
    results = evomlp.load_results(folder)
    with Path(folder, "runs.csv").open(newline="") as stream:
        rows = [row | {"seconds": None} for row in csv.DictReader(stream)]
    arrays = [
        results.arrays(*cell, name)
        for cell in results.outcomes
        for name in ("weights", "curve", "fitted")
    ]
    return rows, [array.tobytes() for each in arrays for array in each]


def files_in(folder):
    """Without SQLite's journal, which may lie idle after a kill, and the bookkeeping."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    skipped = (".lock", LIST_FILE, "spec.json", "study.sqlite", "study.sqlite-journal")
    return {
        path.relative_to(folder): path.read_bytes() for path in paths if path.name not in skipped
    }


def check_against_an_unbroken_study():
    output = Path("output.txt").read_text()
    assert "evomlp_cli" not in output, output  # As in a traceback.
    evomlp.run_study("spec.json", "whole", jobs=2)
    assert results_in("broken") == results_in("whole"), "the results differ"
    # A report holds times, so it is compared with a fresh one of the same store.
    Path("fresh").mkdir()
    shutil.copy("broken/study.sqlite", "fresh")
    finish("report", "fresh")
    broken, fresh = files_in("broken"), files_in("fresh")
    assert broken == fresh, [
        name for name in broken.keys() | fresh.keys() if broken.get(name) != fresh.get(name)
    ]


def main(kills=1000, seed=0):
    rng, counts = random.Random(seed), Counter()
    while counts.total() < kills:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("my.py").write_text(CLIMBER)
            Path("step.txt").write_text("0.5")
            break_a_study(min(KILLS_PER_STUDY, kills - counts.total()), rng, counts)
            check_against_an_unbroken_study()
        print(
            f"{counts.total()} kills ({dict(counts)}): the same results and files as without any",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
