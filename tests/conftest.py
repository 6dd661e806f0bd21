import io
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
threadpool_limits(1)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # Loading my.py:Class adds its folder.


@pytest.fixture
def papers_data():
    """Returns the folder of the papers' files, or skips the test, which never downloads them."""
    folder = Path(os.environ.get("EVOMLP_DATA", "nowhere"))
    if not (folder / "parkinsons.data").exists():
        pytest.skip("EVOMLP_DATA does not hold the papers' data")
    return folder


@dataclass
class Ended:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, and by default requires that it succeeds."""
    from evomlp_cli import main

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["evomlp", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as raised:
            main()
        ended = Ended(raised.value.code, *capsys.readouterr())
        assert ended.status == status, ended
        return ended

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Leaves figures blank, because drawing takes most of a small report's time."""
    from PIL import Image

    from evomlp_report.drawing import Drawing

    png = io.BytesIO()
    Image.new("L", (1, 1)).save(png, "png")
    monkeypatch.setattr("evomlp_report.render.draw", lambda *_, **__: Drawing(png.getvalue(), b""))


@dataclass
class Cluster:
    """A real Dask scheduler on this machine.

    Its workers run in a separate folder, and nothing restarts them.
    """

    address: str
    folder: Path
    processes: list

    def start(self, *command):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        arguments = [sys.executable, "-m", *command, *quiet]
        process = subprocess.Popen(arguments, cwd=self.folder, stderr=subprocess.DEVNULL)
        self.processes.append(process)
        return process

    def add_worker(self):
        return self.start(
            "distributed.cli.dask_worker", self.address, "--nthreads", "1", "--no-nanny"
        )

    def with_workers(self, count):
        from distributed import Client

        workers = [self.add_worker() for _ in range(count)]
        with Client(self.address, timeout=60) as client:
            client.wait_for_workers(count)
        return workers


@pytest.fixture
def cluster(tmp_path):
    pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    dask = Cluster(f"tcp://127.0.0.1:{port}", tmp_path / "elsewhere", [])
    dask.folder.mkdir()
    dask.start("distributed.cli.dask_scheduler", "--port", str(port))
    yield dask
    for process in dask.processes:
        process.kill()
        process.wait()
