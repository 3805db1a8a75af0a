#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/cgroup.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// The first token of a file. A missing file, "max" (v2) and -1 (v1) all mean no limit.
double read_limit(const std::string& path) {
  double limit;
  return std::ifstream(path) >> limit && limit > 0 ? limit : kNoLimit;
}

/// The number after the token `key` in a file of key-value pairs.
std::optional<double> read_keyed_value(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string token; file >> token;) {
    if (double value; token == key && file >> value) return value;
  }
  return std::nullopt;
}

/// The directories of this process's cgroup and its ancestors, in the v1 hierarchy of `controller`
/// or, if that is empty, in the v2 hierarchy. The mount point is always listed, because a container
/// can have its own cgroup mounted there while /proc/self/cgroup gives the host's path.
std::vector<std::string> list_cgroup_directories(const std::string& root,
                                                 const std::string& controller) {
  const std::string mount_point = root + "/sys/fs/cgroup/";
  std::vector<std::string> directories{mount_point + controller};
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    // Co-mounted controllers are under "cpu,cpuacct", usually with a symbolic link named "cpu".
    for (; path.starts_with('/'); path.erase(path.rfind('/'))) {
      directories.push_back(mount_point + controller + path);
      if (controllers != controller) directories.push_back(mount_point + controllers + path);
    }
    directories.push_back(mount_point + controllers);
  }
  return directories;
}

double read_available_memory() {
  const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const auto kilobytes = read_keyed_value("/proc/meminfo", "MemAvailable:");
  return std::min(kilobytes ? 1024 * *kilobytes : physical, read_cgroup_available_memory());
}

}  // namespace

double read_cgroup_available_memory(const std::string& root) {
  struct MemoryInterface {
    const char *controller, *limit_file, *usage_key;
  };
  constexpr MemoryInterface kV1{"memory", "/memory.limit_in_bytes", "total_rss"};
  constexpr MemoryInterface kV2{"", "/memory.max", "anon"};
  double available = kNoLimit;
  for (const auto& [controller, limit_file, usage_key] : {kV1, kV2}) {
    for (const auto& directory : list_cgroup_directories(root, controller)) {
      const double usage = read_keyed_value(directory + "/memory.stat", usage_key).value_or(0);
      available = std::min(available, read_limit(directory + limit_file) - usage);
    }
  }
  return std::max(available, 0.0);
}

double read_cgroup_cpu_quota(const std::string& root) {
  double cores = kNoLimit;
  for (const auto& directory : list_cgroup_directories(root, "cpu")) {
    const double period = read_limit(directory + "/cpu.cfs_period_us");
    if (period == kNoLimit) continue;
    cores = std::min(cores, read_limit(directory + "/cpu.cfs_quota_us") / period);
  }
  for (const auto& directory : list_cgroup_directories(root, "")) {
    if (double quota, period; std::ifstream(directory + "/cpu.max") >> quota >> period) {
      cores = std::min(cores, quota / period);
    }
  }
  return cores;
}

void require_memory(double bytes, std::string_view purpose) {
  // Reading the limits would cost more than smaller allocations do.
  constexpr double kMinCheckedBytes = 2e8;
  if (bytes < kMinCheckedBytes) return;
  const double available = read_available_memory();
  require(bytes <= available, purpose, " needs about ", bytes / 1e9, " GB of memory, but ",
          available / 1e9, " GB is available");
}

}  // namespace sparsetomo
