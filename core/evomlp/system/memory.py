"""Finds how much memory a study may use: the machine's, or less in a container or a SLURM job."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_PROCESS_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> tuple[int, str]:
    """Finds the most memory that one process can have.

    Returns:
        The number of bytes, and words to put before it in a message, such as "this machine has".
    """
    limits = list(_shared_limits())
    if sys.platform == "linux":
        address_space = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            limits.append((address_space, "ulimit allows"))
    return min(limits)


def available() -> int:
    """Returns the number of bytes that all workers together can still take."""
    limit, _ = min(_shared_limits())
    in_use = psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, limit - in_use))


def _shared_limits() -> Iterator[tuple[int, str]]:
    """Yields the limits that hold for all workers together, each with its words."""
    yield psutil.virtual_memory().total, "this machine has"
    for file in _cgroup_files():
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            yield int(file.read_text()), "this container or job is limited to"
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if megabytes:
        yield megabytes << 20, "this SLURM job is limited to"


def _cgroup_files() -> Iterator[Path]:
    """Yields the files that may limit this process's control group or any group above it."""
    if not _PROCESS_CGROUPS.exists():
        return
    for line in _PROCESS_CGROUPS.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:  # Version 2 of cgroups names none.
                yield _CGROUPS / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / level / "memory.limit_in_bytes"


def _slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0
