"""A study goes by the memory that it may really use."""

import sys

import psutil
import pytest

from evomlp import InputError, run_study
from evomlp.study.backends import local_workers
from evomlp.system import memory
from support import small_spec, write

GB = 1 << 30


@pytest.fixture(autouse=True)
def made_up_cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROCESS_CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path / "cgroup")
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/job/step", {"job/memory.max": GB, "job/step/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": GB}),
    ],
)
def test_a_control_groups_limit_is_found(groups, files):
    write("groups", groups)
    for name, limit in files.items():
        write(f"cgroup/{name}", f"{limit}\n")
    assert memory.memory_limit() == (GB, "this container or job is limited to")
    assert local_workers(8, 100, GB // 2).slots == 1


@pytest.mark.parametrize(
    "variables", [{"MEM_PER_NODE": "1024"}, {"MEM_PER_CPU": "256", "CPUS_ON_NODE": "4"}]
)
def test_a_run_too_large_for_its_slurm_job_is_refused(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(InputError, match=r"this SLURM job is limited to 1\.1 GB"):
        run_study(small_spec(datasets=["xor"], model={"hidden": [200_000]}))


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit is read on Linux")
def test_without_a_limit_it_is_the_machines_memory():
    assert memory.memory_limit() == (psutil.virtual_memory().total, "this machine has")
