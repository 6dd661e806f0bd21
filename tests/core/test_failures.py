"""Runs that raise, hang or die; parents that are killed or interrupted; clusters."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import evomlp
from evomlp import InputError
from evomlp.study import backends, execute
from support import EVOMLP, HILL, ROOT, in_a_process, install_plugin, run_here, small_spec, timeless, write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

FAULTY = """
import os, pathlib, time
import evomlp

class Faulty(evomlp.Optimizer):
    how: str

    def run(self, search):
        while not pathlib.Path(__file__).with_name("mended").exists():
            if self.how == "raises":
                1 / 0
            if self.how == "dies":
                os.kill(os.getpid(), 9)
            time.sleep(600 if self.how == "blocks" else 0.01)
        while True:
            search.evaluate(search.sample(10))
"""

SLOW = """
import os, time
from evomlp_baselines.pso import PSO

class Slow(PSO):
    def run(self, search):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        super().run(search)
"""


def ended(folder):
    try:
        return evomlp.load_results(folder).ended
    except InputError:
        return 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers_of(process):
    found = []
    for child in psutil.Process(process.pid).children():
        with contextlib.suppress(psutil.Error):
            found += [child] * ("popen_loky" in " ".join(child.cmdline()))
    return found


def test_failed_runs_are_recorded_and_retried_while_the_others_finish():
    write("f.py", FAULTY)
    optimizers = [{"name": "f.py:Faulty", "sweep": {"how": ["blocks", "raises", "dies", "spins"]}}, "gwo"]
    spec = small_spec(datasets=["xor"], optimizers=optimizers, runs=1, time_limit=1)
    results = evomlp.run_study(spec, "study", jobs=2)
    causes = [cause for *_, cause in results.failures]
    assert causes[0] == causes[3] == "passed the time limit of 1 s"
    assert causes[1] == "ZeroDivisionError: division by zero (f.py, line 10)"
    assert "worker process died" in causes[2] and results.ended == 5
    write("mended", "")
    assert not run_here(spec).failures


def test_starting_a_worker_does_not_count_against_the_next_runs_time_limit(monkeypatch):
    def slow_start(workers, start_pool=backends.start_pool):
        lost.append(100)
        return start_pool(workers)

    lost = []
    monkeypatch.setattr(backends, "start_pool", slow_start)
    monkeypatch.setattr(execute, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + sum(lost)))
    write("f.py", FAULTY)
    write("slow.py", SLOW)
    monkeypatch.setenv("PAUSE", "0.3")
    spec = small_spec(datasets=["xor"], optimizers=["f.py:Faulty[how=dies]", "slow.py:Slow"], runs=1, time_limit=60)
    (failure,) = evomlp.run_study(spec, "study", jobs=1).failures
    assert "worker process died" in failure[-1]


def test_kills_at_random_moments_lose_and_change_nothing():
    kills = os.environ.get("EVOMLP_TEST_KILLS", "3")
    ended = subprocess.run([sys.executable, ROOT / "benchmarks/kills.py", kills], capture_output=True, text=True)
    assert ended.returncode == 0 and ended.stdout.startswith(f"{kills} kills"), ended.stderr


def test_workers_do_not_outlive_a_killed_parent():
    write("f.py", FAULTY)
    command = [*EVOMLP, "compare", "xor", "--optimizers", "gwo,f.py:Faulty[how=blocks]", "--jobs", "2", "--out", "s"]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    wait_until(lambda: ended("s") >= 2)
    workers = workers_of(process)
    process.kill()
    assert process.wait() == -signal.SIGKILL and len(workers) == 2
    wait_until(lambda: all(map(is_gone, workers)))


def test_ctrl_c_leaves_no_worker_and_says_how_to_go_on():
    write("f.py", FAULTY)
    command = [
        *EVOMLP,
        "compare",
        "xor",
        "--optimizers",
        "gwo,f.py:Faulty[how=blocks]",
        "--jobs",
        "2",
        "--out",
        "study",
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_until(lambda: ended("study") >= 2)
    workers = workers_of(process)
    os.killpg(process.pid, signal.SIGINT)
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and len(workers) == 2 and all(map(is_gone, workers))
    assert "Run the same command again" in message and "Traceback" not in message


def test_any_executor_gives_the_same_results():
    write("my.py", HILL)
    spec = small_spec(optimizers=["gwo", "my.py:HillClimber"])
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        assert timeless(evomlp.run_study(spec, "pool", executor=executor)) == timeless(run_here(spec))


def test_an_installed_plugin_runs_on_two_workers_beside_a_broken_one_and_an_edit_is_noticed():
    install_plugin("site", "hill_climber", HILL.replace("import evomlp", "import evomlp\nimport hill_helper"))
    install_plugin("site", "broken_plugin", "import no_such_module")
    write("site/hill_helper.py", "")
    arguments = "compare", "xor", "--optimizers", "hill", "--runs", 2, "--evaluations", 200, "--jobs", 2
    ran = in_a_process(*arguments, path="site")
    assert ran.returncode == 0 and "broken_plugin" in ran.stderr and "hill has a mean" in ran.stdout
    assert "(from hill_climber)" in in_a_process("list", path="site").stdout
    write("site/hill_helper.py", "EDITED = True")
    assert "2 of 2 runs are left" in in_a_process(*arguments, "--dry-run", path="site").stdout


def test_dask_survives_a_killed_worker_needs_no_shared_disk_and_names_a_missing_plugin(cluster):
    address, workers = cluster.address, cluster.with_workers(2)
    install_plugin("site", "only_here", HILL)
    refused = in_a_process("compare", "xor", "--optimizers", "hill", "--scheduler", address, path="site")
    assert (
        refused.returncode == 2 and "the worker at tcp://127.0.0.1" in refused.stderr and "only_here" in refused.stderr
    )

    write("my.py", HILL)
    write("d.csv", "x,y\n" + "".join(f"{x * x},{x % 7 / 3}\n" for x in range(30)))
    spec = small_spec(
        datasets=["xor", {"path": "d.csv", "target": "y"}], optimizers=["gwo", "my.py:HillClimber"], runs=10
    )
    expected = timeless(run_here(spec))

    def meddle(done, failed, planned):
        for name in ("my.py", "d.csv"):
            Path(name).unlink(missing_ok=True)
        if done >= 15:
            workers[0].kill()

    assert timeless(evomlp.run_study(spec, "dask", scheduler=address, progress=meddle)) == expected


def test_on_dask_only_the_run_that_kills_its_worker_fails_and_the_wait_for_another_is_said(cluster, caplog):
    def start_one_when_asked(record):
        if "has no worker" in record.getMessage():
            cluster.add_worker()
        return True

    cluster.with_workers(1)
    write("f.py", FAULTY)
    spec = small_spec(datasets=["xor"], optimizers=["f.py:Faulty[how=dies]", "gwo", "pso"], runs=1)
    with caplog.filtering(SimpleNamespace(filter=start_one_when_asked)):
        results = evomlp.run_study(spec, "dask", scheduler=cluster.address)
    assert [(optimizer, cause[:23]) for _, optimizer, _, cause in results.failures] == [
        ("Faulty[how=dies]", "its worker process died")
    ]
    assert results.ended == 3 and "Waiting for one" in caplog.text
