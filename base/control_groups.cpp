#include "base/control_groups.hpp"

#include <fstream>
#include <set>

#include "base/text.hpp"

namespace fluxwalk {
namespace {

/// A file that is absent, or says "max" or -1, sets no limit.
void tighten(ControlGroupLimits& limits, const std::filesystem::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(group / name) >> bytes && bytes > 0)
      limits.bytes = std::min(limits.bytes, bytes);
  }
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, quota / period);
}

}  // namespace

ControlGroupLimits control_group_limits(const std::filesystem::path& root) {
  ControlGroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is such as "4:cpu,cpuacct:/slurm/job_7", or "0::/job" in version 2.
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first_colon = line.find(':');
    const std::size_t second_colon = line.find(':', first_colon + 1);
    if (second_colon == std::string::npos) continue;
    const std::string resources = line.substr(first_colon + 1, second_colon - first_colon - 1);
    // Each resource of a shared tree may have a link to it under its own name.
    const std::vector<std::string> links = split(resources, ',');
    std::set<std::string> trees(links.begin(), links.end());
    trees.insert(resources);
    // A container may see its own group as the top, so the ancestors that exist are what counts.
    for (std::filesystem::path group = line.substr(second_colon + 1);;
         group = group.parent_path()) {
      for (const std::string& tree : trees)
        tighten(limits, root / "sys/fs/cgroup" / tree / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return limits;
}

}  // namespace fluxwalk
