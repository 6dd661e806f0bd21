"""How much memory a study may use: the machine's, or less inside a container or a SLURM job."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def limit_of_a_run() -> tuple[int, str]:
    """The most bytes that one process can have, and words that say what sets this limit."""
    limits = list(_shared_limits())
    if sys.platform == "linux":
        address_space = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            limits.append((address_space, "ulimit allows"))
    return min(limits)


def available() -> int:
    """The bytes that all workers together can still take."""
    limit, _ = min(_shared_limits())
    return int(min(psutil.virtual_memory().available, limit - psutil.Process().memory_info().rss))


def _shared_limits() -> Iterator[tuple[int, str]]:
    yield psutil.virtual_memory().total, "this machine has"
    for file in _cgroup_files():
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            yield int(file.read_text()), "this container or job is limited to"
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if megabytes:
        yield megabytes << 20, "this SLURM job is limited to"


def _cgroup_files() -> Iterator[Path]:
    """The limits of this process's control group and of all above it, in either version of cgroups."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:
                yield _CGROUPS / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / level / "memory.limit_in_bytes"


def _slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0
