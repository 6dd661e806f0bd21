"""Flips single bits of a study's store, one at a time.

    python benchmarks/bit_flips.py [FLIPS] [SEED]

After each flip the study is read, and then run again. Reading may leave runs out or refuse, but
must say so and may change no figure. Running again must end in the results of the undamaged study.
"""

import logging
import random
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import evomlp
from evomlp.study.store import Store

SPEC = {
    "datasets": ["xor", "cosine"],
    "optimizers": ["gwo", "pso"],
    "runs": 3,
    "budget": {"evaluations": 300},
}


def contents(folder):
    """The plan, and all that is stored of each run."""
    results = evomlp.load_results(folder)
    with Store(results.folder) as store:
        runs = {
            (*cell, run): store.whole(outcome)
            for cell, outcomes in results.outcomes.items()
            for run, outcome in outcomes.items()
        }
    for outcome in runs.values():
        outcome.arrays = {name: array.tobytes() for name, array in outcome.arrays.items()}
        outcome.row = 0
    return results, runs


def run(folder, executor):
    """Returns the number of runs that had to be computed."""
    counts = []
    evomlp.run_study(
        SPEC,
        folder,
        executor=executor,
        progress=lambda ended, _, planned: counts.append(planned - ended),
    )
    return counts[0]


def read_damaged(record, sound):
    try:
        results, runs = contents("flipped")
    except (evomlp.InputError, OSError):
        return "refused with a message"
    assert results.record == record, "the plan changed silently"
    assert all(sound[name] == each for name, each in runs.items()), "a figure changed silently"
    assert results.damaged or len(runs) == len(sound), "a run vanished silently"
    return "runs named and left out" if results.damaged else "no effect"


def mend(sound, executor):
    try:
        computed = run("flipped", executor)
    except (evomlp.InputError, OSError) as error:
        return f"refused: {error}"
    _, runs = contents("flipped")
    for name, each in runs.items():
        each.seconds = sound[name].seconds
        each.details["processor_seconds"] = sound[name].details["processor_seconds"]
    assert runs == sound, "running again gave other results"
    return f"{computed} computed again"


def main(flips=1000, seed=0):
    logging.getLogger("evomlp").setLevel(logging.ERROR)
    rng, counts = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ThreadPoolExecutor(1) as executor:
        run("sound", executor)
        results, sound = contents("sound")
        content = Path("sound/study.sqlite").read_bytes()
        for bit in rng.sample(range(8 * len(content)), flips):
            shutil.rmtree("flipped", ignore_errors=True)
            shutil.copytree("sound", "flipped")
            flipped = bytearray(content)
            flipped[bit // 8] ^= 1 << bit % 8
            Path("flipped/study.sqlite").write_bytes(flipped)
            counts[read_damaged(results.record, sound), mend(sound, executor)] += 1
    print(
        f"{flips} flips in {len(content):,} bytes of {len(sound)} runs: no figure changed silently"
    )
    for (reading, running), count in counts.most_common():
        print(f"{count:6}  reading: {reading}; running: {running}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
