import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from evomlp_mlp import INSTRUCTION_SETS
from support import ROOT

SOURCES = [*ROOT.glob("plugins/**/*.c"), *ROOT.glob("core/*/*.c")]
FLAGS = ["-O0", "-shared", "-fPIC", "-fsanitize=address", "-Wall", "-Wextra", "-Werror"]


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("gcc") or not INSTRUCTION_SETS,
    reason="needs GCC on Linux",
)
def test_the_c_code_stays_within_its_buffers():
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    if not Path(runtime).is_absolute():
        pytest.skip("GCC has no AddressSanitizer")
    include = f"-I{sysconfig.get_path('include')}"
    for source in SOURCES:
        library = Path(f"built_{source.parent.name}", f"{source.stem}.so")
        library.parent.mkdir(exist_ok=True)
        subprocess.run(["gcc", *FLAGS, include, source, "-o", library], check=True)
    environment = {
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONPATH": f".{os.pathsep}{ROOT / 'tests'}",
    }
    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("sanitized.py")],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-3000:]
    assert int(process.stdout) >= 100 * len(INSTRUCTION_SETS)
