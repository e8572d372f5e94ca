"""What this process may use of the machine. In a container or a cluster job, cgroups decide."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    counts = [len(os.sched_getaffinity(0))]
    for folder in cgroup_folders("cpu"):
        match _words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                counts.append(math.ceil(int(quota) / int(period)))
    return min(counts)


def available_memory() -> int:
    """Return the bytes that can still be taken. The page cache gives way, so it counts as free."""
    free = [psutil.virtual_memory().available]
    for folder, limit in memory_limits():
        used = _words(folder, "memory.current", "memory.usage_in_bytes") or ["0"]
        counters = _counters(folder, "memory.stat")
        cached = (
            counters.get(f"total_{name}", counters.get(name, 0))
            for name in ("active_file", "inactive_file")
        )
        free.append(max(0, limit - int(used[0]) + sum(cached)))
    return min(free)


def memory_limits() -> Iterator[tuple[Path, int]]:
    for folder in cgroup_folders("memory"):
        match _words(folder, "memory.max", "memory.limit_in_bytes"):
            case [limit] if limit.isdigit():
                yield folder, int(limit)


def cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield our cgroup and all above it, in version 1 and 2. A container may see only the top."""
    for membership in _words(Path("/proc/self"), "cgroup"):
        _, _, rest = membership.partition(":")
        controllers, _, name = rest.partition(":")
        if not controllers or controller in controllers.split(","):
            top = _CGROUPS / controller if controllers else _CGROUPS
            own = Path(name.lstrip("/"))
            yield from (top / part for part in (own, *own.parents))


def _counters(folder: Path, *names: str) -> dict[str, int]:
    words = _words(folder, *names)
    return dict(zip(words[::2], map(int, words[1::2]), strict=False))


def _words(folder: Path, *names: str) -> list[str]:
    """Read those of the files that exist: the two versions of cgroups name them differently."""
    files = (folder / name for name in names)
    return [word for file in files if os.access(file, os.R_OK) for word in file.read_text().split()]
