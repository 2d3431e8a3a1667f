#pragma once
// Slurm, containers and systemd limit a job through its control group, or one of that group's
// ancestors. Version 2 has one tree of groups, and version 1 has one for each resource.

#include <filesystem>

#include "base/range.hpp"

namespace fluxwalk {

struct ControlGroupLimits {
  double bytes = infinity;
  double cores = infinity;  ///< the processor time that it may use in each second
};

/// The tightest limits on this process. `root` is the folder that holds proc and sys.
ControlGroupLimits control_group_limits(const std::filesystem::path& root = "/");

}  // namespace fluxwalk
