"""The limits of a container, from a copy of the files that Linux gives."""

from pathlib import Path

import proclimits
import pytest

from trainer.system.cores import usable_cores
from trainer.system.free_memory import free_bytes

GIB = 2**30


def version_1(quota, limit):
    cpu = {"cpu.cfs_quota_us": quota or -1, "cpu.cfs_period_us": 100_000}
    memory = {"memory.limit_in_bytes": limit or 2**63 - 4096, "memory.usage_in_bytes": GIB}
    return cpu | memory | {"memory.stat": "total_inactive_file 0"}


def version_2(quota, limit):
    memory = {"memory.max": limit or "max", "memory.current": GIB, "memory.stat": "inactive_file 0"}
    return memory | {"cpu.max": f"{quota or 'max'} 100000", "cgroup.controllers": "cpu memory"}


@pytest.fixture
def limit(monkeypatch, tmp_path):
    def set_up(version, level, quota, memory):
        for group in "", "parent", "parent/own":
            Path("cgroup", group).mkdir()
            for name, value in version(*((quota, memory) if group == level else (None, None))).items():
                Path("cgroup", group, name).write_text(f"{value}\n")
        old = version is version_1
        texts = {
            "_PROC_SELF_CGROUP": f"{'4:cpu,memory' if old else '0:'}:/parent/own",
            "_PROC_SELF_MOUNTINFO": f"30 20 0:25 / {tmp_path}/cgroup rw - "
            + ("cgroup cgroup rw,cpu,memory" if old else "cgroup2 cgroup2 rw"),
            "_PROC_MEMINFO": f"MemTotal: {64 * 2**20} kB",
            "_SYS_CPU_ONLINE": "0-15",
        }
        for name, text in texts.items():
            Path(name).write_text(f"{text}\n")
            monkeypatch.setattr(f"proclimits._cgroup.{name}", tmp_path / name)
        monkeypatch.setattr("os.process_cpu_count", lambda: 6)
        monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 60 * GIB}))
        proclimits.clear_cache()

    yield set_up
    proclimits.clear_cache()


@pytest.mark.parametrize("version", [version_1, version_2])
@pytest.mark.parametrize("level", ["parent", "parent/own"])
def test_a_limit_counts_on_the_own_group_and_on_one_above(limit, version, level):
    limit(version, level, 250_000, 6 * GIB)
    assert usable_cores() == 3
    assert free_bytes() == 4 * GIB  # less what is used, and the reserve


@pytest.mark.parametrize("quota", [None, 900_000])
def test_the_affinity_mask_counts_where_it_is_tighter(limit, quota):
    limit(version_2, "parent", quota, None)
    assert (usable_cores(), free_bytes()) == (6, 59 * GIB)
