#include "src/sweep/placement.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "kernels/engine/engine.hpp"

namespace fluxwalk {
namespace {

TEST(Placement, EightRanksOnAnyNumberOfCards) {
  for (const std::size_t cards : {0U, 1U, 4U, 8U}) {
    std::vector<int> devices(cards);
    std::iota(devices.begin(), devices.end(), 0);
    std::size_t rank = 0;
    std::size_t threads = 0;
    for (const Placement& placement : place_workers(devices, 8, 20)) {
      EXPECT_EQ(placement.device,
                cards == 0 ? std::nullopt : std::optional(static_cast<int>(rank++ % cards)));
      threads += placement.threads;
    }
    EXPECT_EQ(threads, 20U);
  }
}

TEST(Placement, FollowsTheNamedDevicesAndGivesEveryWorkerAThread) {
  const std::vector<Placement> placements = place_workers({5, 2}, 3, 2);
  EXPECT_EQ(placements[1].device, 2);
  EXPECT_EQ(placements[2].device, 5);
  EXPECT_EQ(placements[2].threads, 1U);
}

TEST(Placement, SharesCoverABatchOfAnySize) {
  for (const std::size_t count :
       {std::size_t{0}, std::size_t{2}, std::size_t{7}, std::size_t{1} << 40}) {
    EXPECT_EQ(share_start(count, 0, 3), 0U);
    EXPECT_EQ(share_start(count, 3, 3), count);
    EXPECT_LE(share_start(count, 2, 3) - share_start(count, 1, 3), count / 3 + 1);
  }
}

}  // namespace
}  // namespace fluxwalk
