#include "kernels/free/colour_walk.hpp"
#include "tests/support/engines.hpp"

namespace fluxwalk {
namespace {

std::vector<u32> tallies_of(Engine& engine, u32 ticks = 1024) {
  std::vector<u32> tallies;
  engine.run<ColourWalk>({.settings = {ticks, 4}, .count = 12, .lanes = 3}, tallies);
  return tallies;
}

TEST(CudaErrors, EachCauseHasItsOwnMessage) {
  const CudaStatus old_driver{13000, 12040, "80", {{"H100", 90, 0}}, ""};
  const auto says = [](int code, const CudaStatus& status, const char* part) {
    return explain_cuda_error(code, status, "other").find(part) != std::string::npos;
  };
  EXPECT_TRUE(says(35, {}, "no NVIDIA driver"));
  EXPECT_TRUE(says(35, old_driver, "supports CUDA 12.4, and this build needs 13.0"));
  EXPECT_TRUE(says(209, old_driver, "-DCMAKE_CUDA_ARCHITECTURES=90"));
  EXPECT_TRUE(says(2, old_driver, "memory is full"));
  EXPECT_TRUE(says(100, old_driver, "CUDA_VISIBLE_DEVICES"));
  EXPECT_TRUE(says(700, old_driver, "other"));
}

TEST(CudaErrors, AnOldCardGetsAdviceThatItsToolkitCanFollow) {
  const auto advice = [](int toolkit, int card) {
    return explain_cuda_error(209, {toolkit, 13000, "80", {{"card", card, 0}}, ""}, "other");
  };
  EXPECT_NE(advice(13000, 70).find("nvcc of CUDA 12"), std::string::npos);
  EXPECT_NE(advice(12040, 70).find("rebuild with -DCMAKE_CUDA_ARCHITECTURES=70"),
            std::string::npos);
  EXPECT_NE(advice(12040, 61).find("use the CPU"), std::string::npos);
}

TEST(GpuContext, KernelsDrawFromThePersistentState) {
  SKIP_WITHOUT_GPU();
  const auto gpu = seeded(1, {{0}});
  const auto cpu = seeded(1);
  // Only the device's state is changed, so only a kernel that reads it can follow.
  gpu->devices()[0]->seed({99, 5});
  gpu->devices()[0]->advance();
  EXPECT_EQ(gpu->devices()[0]->generator(), (Generator{99, 6}));
  EXPECT_NE(tallies_of(*gpu), tallies_of(*cpu));
  cpu->start({{99, 6}});
  EXPECT_EQ(tallies_of(*gpu), tallies_of(*cpu));
}

TEST(GpuContext, MemoryIsFlatOverManyLaunches) {
  SKIP_WITHOUT_GPU();
  const auto engine = seeded(1, {{0}});
  const DeviceContext& device = *engine->devices()[0];
  tallies_of(*engine, 16);
  engine->advance();
  const std::size_t held = device.held_bytes();
  const std::size_t free = device.free_bytes();
  for (int launch = 0; launch < 100000; ++launch) {
    tallies_of(*engine, 16);
    engine->advance();
  }
  EXPECT_EQ(device.held_bytes(), held);
  EXPECT_EQ(device.free_bytes(), free);
  EXPECT_EQ(device.generator().round, 100001U);
}

TEST(GpuContext, AnEmptyShareStillAdvances) {
  SKIP_WITHOUT_GPU();
  const auto engine = seeded(1, {{0, 0, 0}});
  std::vector<u32> tallies;
  for (const std::size_t boxes : {0U, 1U}) {
    engine->run<ColourWalk>({.settings = {16, 1}, .count = boxes}, tallies);
    engine->advance();
  }
  for (const auto& device : engine->devices()) EXPECT_EQ(device->generator().round, 2U);
}

}  // namespace
}  // namespace fluxwalk
