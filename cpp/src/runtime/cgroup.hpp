// Memory and CPU limits of this process's control group, as containers and Slurm jobs set them.
#pragma once

#include <string>

namespace sparsetomo {

// A limit applies to a cgroup's descendants, so both functions take the minimum over the cgroup
// named in /proc/self/cgroup and its ancestors, in the v1 and v2 hierarchies. Without a limit they
// return infinity. `root` is prepended to every path, for tests.

/// The memory limit less the anonymous memory in use, in bytes. The page cache is reclaimable.
double read_cgroup_available_memory(const std::string& root = "");

/// The CPU bandwidth quota, in cores. A cpuset is part of the affinity mask, which OpenMP reads.
double read_cgroup_cpu_quota(const std::string& root = "");

}  // namespace sparsetomo
