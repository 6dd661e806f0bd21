"""The time and memory of `evomlp predict` on long files, with a default model of 30 columns.

python benchmarks/predict_memory.py [ROWS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from train_time import tables
from workload import print_table

EVOMLP = [sys.executable, "-m", "evomlp_cli"]


def main(sizes):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        frame = tables(1000)["a number"]
        frame.to_csv(Path(folder, "t.csv"), index=False)
        subprocess.run(
            [*EVOMLP, "train", "t.csv", "--target", "y"],
            cwd=folder,
            capture_output=True,
            check=True,
        )
        header, *lines = Path(folder, "t.csv").read_text().splitlines(keepends=True)
        for size in sizes:
            with Path(folder, "new.csv").open("w") as stream:
                stream.write(f"id,{header}")
                stream.writelines(f"R{row},{lines[row % 1000]}" for row in range(size))
            start = time.perf_counter()
            command = [*EVOMLP, "predict", "t.model", "new.csv", "--out", f"{size}.csv"]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - start
            rows.append([f"{size:,}", f"{seconds:.0f}", f"{usage.ru_maxrss * 1024 / 1e6:.0f}"])
    print_table(["rows", "seconds", "MB"], rows)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [200_000, 1_000_000])
