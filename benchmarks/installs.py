"""Fresh installs for the benchmarks that compare this checkout with the release and with peers.

They are kept in .benchmarks. Only this checkout's own package is built anew every time.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "4197b4d"
PEERS = {"evosax": "evosax==0.3.2", "metaperceptron": "metaperceptron==2.2.0"}


def held_to_avx2():
    """Returns the environment variables under which a process sees no AVX-512."""
    if "avx512" not in Path("/proc/cpuinfo").read_text():
        return {}
    library = ROOT / ".benchmarks/hide_avx512.so"
    library.parent.mkdir(exist_ok=True)
    source = Path(__file__).with_name("hide_avx512.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    # loky would otherwise put its own handler of faults in place of the library's.
    return {"LD_PRELOAD": str(library), "PYTHONFAULTHANDLER": ""}


def peer(name):
    """Returns the Python of an environment that has a peer library."""
    folder = ROOT / ".benchmarks" / name
    if not (folder / "ready").exists():
        _install(folder, PEERS[name])
    return folder / "bin/python"


def evomlp(commit):
    """Returns the Python of an environment with a commit of evomlp; for None, the working tree."""
    folder = ROOT / ".benchmarks" / (commit or "checkout")
    if not (commit and (folder / "ready").exists()):
        with tempfile.TemporaryDirectory() as source:
            _export(commit, Path(source))
            _install(folder, source)
    return folder / "bin/python"


def _export(commit, folder):
    if commit:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        return
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


def _install(folder, requirement):
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    command = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", requirement]
    subprocess.run(command, check=True)
    (folder / "ready").touch()
