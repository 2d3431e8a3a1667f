#include "base/machine.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/error.hpp"

namespace fluxwalk {
namespace {

/// Slurm and containers limit memory through the control group or one of its ancestors.
double control_group_limit(double limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      double bytes = 0;
      if (std::ifstream("/sys/fs/cgroup" + group.string() + "/memory.max") >> bytes) {
        limit = std::min(limit, bytes);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

}  // namespace

std::size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::thread::hardware_concurrency();
  return static_cast<std::size_t>(CPU_COUNT(&cores));
}

double usable_memory() {
  static const double bytes = [] {
    rlimit address_space{};
    getrlimit(RLIMIT_AS, &address_space);
    const double physical =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    return control_group_limit(std::min(physical, static_cast<double>(address_space.rlim_cur)));
  }();
  return bytes;
}

void require_memory(double bytes, const std::string& what, const std::string& remedy) {
  if (bytes <= usable_memory()) return;
  throw InputError(fmt::format("{} needs about {} of memory, and there are {}; {}", what,
                               format_bytes(bytes), format_bytes(usable_memory()), remedy));
}

std::string format_duration(double seconds) {
  if (seconds < 59.5) return fmt::format("{:.2g} s", seconds);
  if (seconds > 2 * 86400) return fmt::format("{:.3g} days", seconds / 86400);
  const long whole = std::lround(seconds);
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string format_bytes(double bytes) {
  for (const char* unit : {"kB", "MB", "GB", "TB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
  }
  return fmt::format("{:.3g} PB", bytes / 1000);
}

}  // namespace fluxwalk
