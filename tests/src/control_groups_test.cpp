#include "base/control_groups.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>

namespace fluxwalk {
namespace {

/// Of a process in these groups, on a machine with these files under /sys/fs/cgroup.
ControlGroupLimits limits_with(const std::string& groups,
                               const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("fluxwalk-groups-" + std::to_string(getpid()));
  const auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const ControlGroupLimits limits = control_group_limits(root);
  fs::remove_all(root);
  return limits;
}

TEST(ControlGroups, VersionOneLimitsTheJobAndNotItsStep) {
  const ControlGroupLimits limits = limits_with(
      "7:memory:/slurm/job_7/step_0\n4:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/other\n0::/",
      {{"memory/memory.limit_in_bytes", "9223372036854771712"},
       {"memory/slurm/job_7/memory.limit_in_bytes", "2147483648"},
       {"memory/slurm/job_7/step_0/memory.limit_in_bytes", "9223372036854771712"},
       {"memory/slurm/job_8/memory.limit_in_bytes", "1024"},
       {"cpu,cpuacct/cpu.cfs_quota_us", "-1"},
       {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
       {"cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "250000"},
       {"cpu,cpuacct/slurm/job_7/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.bytes, 0x1p31);
  EXPECT_EQ(limits.cores, 2.5);
}

TEST(ControlGroups, AContainerSeesItsOwnGroupAsTheTop) {
  const ControlGroupLimits limits = limits_with("7:memory:/docker/a:b\n4:cpuacct,cpu:/docker/a:b",
                                                {{"memory/memory.limit_in_bytes", "1000000"},
                                                 {"cpu/cpu.cfs_quota_us", "50000"},
                                                 {"cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(limits.bytes, 1e6);
  EXPECT_EQ(limits.cores, 0.5);
}

TEST(ControlGroups, VersionTwoTakesTheTightestAncestor) {
  const ControlGroupLimits limits =
      limits_with("0::/job/step", {{"job/memory.max", "3000"},
                                   {"job/step/memory.max", "5000"},
                                   {"job/cpu.max", "max 100000"},
                                   {"job/step/cpu.max", "40000 10000"}});
  EXPECT_EQ(limits.bytes, 3000);
  EXPECT_EQ(limits.cores, 4);
}

TEST(ControlGroups, WithoutLimitsThereAreNone) {
  for (const char* groups : {"0::/job", "", "nonsense"}) {
    const ControlGroupLimits limits =
        limits_with(groups, {{"job/memory.max", "max"}, {"job/cpu.max", "max 100000"}});
    EXPECT_EQ(limits.bytes, infinity);
    EXPECT_EQ(limits.cores, infinity);
  }
}

}  // namespace
}  // namespace fluxwalk
