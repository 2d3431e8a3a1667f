#include "base/machine.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/control_groups.hpp"
#include "base/error.hpp"

namespace fluxwalk {
namespace {

const ControlGroupLimits& limits_of_job() {
  static const ControlGroupLimits limits = control_group_limits();
  return limits;
}

}  // namespace

std::size_t cores_of_job() {
  const double all = std::max(1U, std::thread::hardware_concurrency());
  return static_cast<std::size_t>(std::min(all, std::ceil(limits_of_job().cores)));
}

std::size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return cores_of_job();
  return std::min(static_cast<std::size_t>(CPU_COUNT(&cores)), cores_of_job());
}

double usable_memory() {
  static const double bytes = [] {
    rlimit address_space{};
    getrlimit(RLIMIT_AS, &address_space);
    const double physical =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    return std::min({physical, static_cast<double>(address_space.rlim_cur), limits_of_job().bytes});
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
