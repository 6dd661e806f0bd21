"""Times whole commands against the release, in turns, from fresh installs and on all cores.

    python benchmarks/studies.py [--avx2] [--rounds N] [COMMAND...]

A time includes the start-up and the report, and is the median of the rounds.
"""

import argparse
import os
import subprocess
import tempfile
import time
from statistics import median

import installs
from workload import print_table

COMMANDS = {
    "compare": "compare --out study",
    "report": "report study",
    "tiny": "compare xor --optimizers pso,gwo --runs 2 --evaluations 200 --out study",
    "dgco-2024": "reproduce dgco-2024 --out study",
    "mvo-2019": "reproduce mvo-2019 --out study",
}


def seconds_of(python, name, variables):
    with tempfile.TemporaryDirectory() as folder:

        def run(command):
            arguments = [python.with_name("evomlp"), *command.split()]
            environment = os.environ | variables
            subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, check=True)

        if name == "report":
            run(COMMANDS["compare"])
        began = time.perf_counter()
        run(COMMANDS[name])
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=f"by default all: {', '.join(COMMANDS)}")
    parser.add_argument("--avx2", action="store_true", help="hold both to AVX2")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pythons = [installs.evomlp(None), installs.evomlp(installs.RELEASE)]
    variables = installs.held_to_avx2() if options.avx2 else {}
    medians = {}
    for name in options.commands or COMMANDS:
        rounds = [
            [seconds_of(python, name, variables) for python in pythons]
            for _ in range(options.rounds)
        ]
        medians[name] = [median(times) for times in zip(*rounds, strict=True)]
    if {"dgco-2024", "mvo-2019"} <= medians.keys():
        papers = zip(medians["dgco-2024"], medians["mvo-2019"], strict=True)
        medians["both papers"] = [first + second for first, second in papers]
    rows = [
        [name, f"{now:.1f}", f"{before:.1f}", f"{now / before:.2f}"]
        for name, (now, before) in medians.items()
    ]
    print_table(["seconds", "this checkout", "the release", "share"], rows)


if __name__ == "__main__":
    main()
