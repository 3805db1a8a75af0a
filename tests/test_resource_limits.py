"""The core's cgroup parser, compiled on its own and run on mock /proc and /sys trees."""

import math
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[1] / "cpp" / "src"
DRIVER = """
#include <cstdio>
#include "runtime/cgroup.hpp"
int main(int, char** argv) {
  using namespace sparsetomo;
  std::printf("%f %f", read_cgroup_available_memory(argv[1]), read_cgroup_cpu_quota(argv[1]));
}
"""
CASES = {
    "no cgroup": ("", {}, math.inf, math.inf),
    "v2 unlimited": ("0::/a", {"a/memory.max": "max", "a/cpu.max": "max 100"}, math.inf, math.inf),
    "v2 container": ("0::/", {"memory.max": 1000, "cpu.max": "150000 100000"}, 1000, 1.5),
    "v2 Slurm job": (
        "0::/slurm/job_7/step_0",
        {
            "slurm/memory.max": 5000,
            "slurm/job_7/memory.max": 1000,
            "slurm/job_7/memory.stat": "anon 300\nfile 600\nanon_thp 100",
            "slurm/job_7/cpu.max": "400000 100000",
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_8/memory.max": 10,
        },
        700,
        4,
    ),
    "v1 Slurm job": (
        "5:cpuset:/other\n4:memory:/job_7/step_0\n3:cpu,cpuacct:/job_7/step_0\n0::/",
        {
            "memory/job_7/memory.limit_in_bytes": 1000,
            "memory/job_7/memory.stat": "rss 1\ntotal_rss 200",
            "memory/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
            "cpu,cpuacct/job_7/cpu.cfs_quota_us": 200000,
            "cpu,cpuacct/job_7/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/job_7/step_0/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/job_7/step_0/cpu.cfs_period_us": 100000,
        },
        800,
        2,
    ),
    "v1 container": (
        "4:memory:/docker/a:b\n3:cpu,cpuacct:/docker/a:b",
        {
            "memory/memory.limit_in_bytes": 1000,
            "cpu/cpu.cfs_quota_us": 50000,
            "cpu/cpu.cfs_period_us": 100000,
        },
        1000,
        0.5,
    ),
}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    compiler = shutil.which("c++") or pytest.skip("needs a C++ compiler")
    path = tmp_path_factory.mktemp("cgroup") / "driver"
    source = SOURCE_DIRECTORY / "runtime" / "resource_limits.cpp"
    command = [compiler, "-std=c++20", "-I", SOURCE_DIRECTORY, "-o", path, source, "-xc++", "-"]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    return path


@pytest.mark.parametrize(("membership", "files", "memory", "cores"), CASES.values(), ids=CASES)
def test_cgroup_limits_are_read(driver, tmp_path, membership, files, memory, cores):
    tree = {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    for name, content in {"proc/self/cgroup": membership, **tree}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    output = subprocess.check_output([driver, tmp_path])
    assert list(map(float, output.split())) == [memory, cores]
