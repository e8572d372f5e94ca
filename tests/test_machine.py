"""Limits of containers and cluster jobs, shown to a process in a mount namespace of its own."""

import json
import sys

import pytest
from support import in_private_mounts

ASK = "from pixelfault.machine import *; print([usable_cpus(), available_memory() >> 20])"
VERSION_1 = {
    "cgroup": "5:cpu,cpuacct:/slurm/job\n4:memory:/slurm/job\n",
    "cpu/slurm/job/cpu.cfs_quota_us": "50000",
    "cpu/slurm/job/cpu.cfs_period_us": "100000",
    "cpu/cpu.cfs_quota_us": "-1",
    "cpu/cpu.cfs_period_us": "100000",
    "memory/slurm/memory.limit_in_bytes": 300 << 20,
    "memory/slurm/memory.usage_in_bytes": 250 << 20,
    "memory/slurm/memory.stat": f"inactive_file 0\ntotal_inactive_file {150 << 20}\n",
}
VERSION_2 = {
    "cgroup": "0::/pod/trainer\n",
    "pod/trainer/cpu.max": "max 100000",
    "pod/trainer/memory.max": "max",
    "pod/cpu.max": "100000 100000",
    "pod/memory.max": 300 << 20,
    "pod/memory.current": 250 << 20,
    "pod/memory.stat": f"anon 5\nactive_file {100 << 20}\ninactive_file {50 << 20}\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_cgroup_above_us_counts(script, tmp_path, files):
    for name, text in files.items():
        script(str(text), name)
    mounts = (
        f"mount --bind {tmp_path} /sys/fs/cgroup; mount --bind {tmp_path}/cgroup /proc/$$/cgroup"
    )
    assert json.loads(in_private_mounts(mounts, sys.executable, "-c", ASK).stdout) == [1, 200]
