#include "kernels/porous/porous.hpp"

#include "kernels/porous/sphere_pack.hpp"
#include "tests/support/direct_solve.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/images.hpp"

namespace fluxwalk {
namespace {

Voxels open_space(const Shape& shape) {
  return {shape, std::vector<std::uint8_t>(shape[0] * shape[1] * shape[2], 1)};
}

PorousEstimate measure(const Voxels& voxels, std::size_t axis,
                       const Sampling& sampling = {.tolerance = 0.005}) {
  return PorousSampler({{std::make_shared<PoreSpace>(voxels), axis}})
      .measure(*seeded(axis + 1), sampling)[0];
}

void expect_direct_solution(const Voxels& voxels) {
  for (std::size_t axis = 0; axis < voxels.dimensions(); ++axis) {
    EXPECT_TRUE(agrees(measure(voxels, axis), solve_directly(voxels, axis), 0.005))
        << "axis " << axis;
  }
}

TEST(Porous, SpherePacksMatchADirectSolve) {
  expect_direct_solution(sphere_pack({19, 14, 11}, 2.5, 0.5, 1));
  expect_direct_solution(sphere_pack({37, 26, 1}, 2, 0.75, 2));
}

TEST(Porous, PhasesAndUnequalEdgesMatchADirectSolve) {
  for (const Shape& shape : {Shape{13, 10, 9}, Shape{17, 12, 1}}) {
    Voxels voxels = sphere_pack(shape, 2, 0.8, 3);
    const Voxels second = sphere_pack(shape, 2, 0.6, 4);
    for (std::size_t i = 0; i < voxels.phase.size(); ++i)
      voxels.phase[i] *= static_cast<std::uint8_t>(2 - second.phase[i]);
    voxels.diffusivity = {1.5, 0.2};
    voxels.edge = {1, 1.5, 0.7};
    expect_direct_solution(voxels);
  }
}

TEST(Porous, OpenSpaceGivesOne) {
  for (const Shape& shape : {Shape{9, 2, 5}, Shape{1, 6, 1}}) {
    Voxels voxels = open_space(shape);
    for (const double stretch : {1.0, 3.0}) {
      voxels.edge = {stretch, 1, 1 / stretch};
      for (std::size_t axis = 0; axis < voxels.dimensions(); ++axis)
        EXPECT_TRUE(agrees(measure(voxels, axis), 1, 0.005));
    }
  }
}

TEST(Porous, LayersGiveTheSeriesAndParallelMeans) {
  Voxels voxels = drawn({12, 6, 5}, [](auto x, auto /*y*/, auto /*z*/) { return x < 6 ? 1 : 2; });
  voxels.diffusivity = {1, 0.1};
  EXPECT_TRUE(agrees(measure(voxels, 0), 2 / (1 + 10.0), 0.005));
  EXPECT_TRUE(agrees(measure(voxels, 1), 1.1 / 2, 0.005));
}

TEST(Porous, PermutingTheImagePermutesTheResults) {
  const Voxels voxels = sphere_pack({18, 12, 7}, 2.5, 0.5, 5);
  const Voxels turned =
      drawn({12, 7, 18}, [&](auto x, auto y, auto z) { return voxels.row(x, y)[z]; });
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Estimate before = measure(voxels, (axis + 1) % 3);
    const Estimate after = measure(turned, axis);
    EXPECT_TRUE(agrees({after.value, std::hypot(before.error, after.error)}, before.value, 0.008));
  }
}

TEST(Porous, ABlockedAxisOrABlindHoleIsZeroWithoutWalking) {
  const Voxels wall = drawn({9, 9, 9}, [](auto x, auto /*y*/, auto /*z*/) { return x != 4; });
  const Voxels hole =
      drawn({9, 9, 9}, [](auto x, auto y, auto z) { return x < 8 && y == 4 && z == 4; });
  for (const Voxels& voxels : {wall, hole}) {
    const auto engine = seeded(1);
    const auto space = std::make_shared<PoreSpace>(voxels);
    const Estimate estimate = PorousSampler({{space, 0}}).measure(*engine, {})[0];
    EXPECT_EQ(estimate.value, 0);
    EXPECT_TRUE(estimate.converged);
    EXPECT_EQ(engine->steps(), 0U);
    EXPECT_EQ(space->census().connected_porosity(1), 0);
  }
}

TEST(Porous, ANeckIsRightOrNotConverged) {
  const Voxels neck =
      drawn({11, 11, 11}, [](auto x, auto y, auto z) { return x != 5 || (y == 5 && z == 5); });
  EXPECT_TRUE(agrees(measure(neck, 0, {.tolerance = 0.02}), solve_directly(neck, 0), 0.02));
  EXPECT_FALSE(measure(neck, 0, {.tolerance = 0.02, .max_steps = 1e5}).converged);
}

TEST(Porous, ErrorsAreAsLargeAsTheirBars) {
  const Voxels voxels = sphere_pack({10, 9, 8}, 2, 0.6, 6);
  const PorousSampler sampler({{std::make_shared<PoreSpace>(voxels), 0}});
  expect_calibrated(sampler.measure(*seeded(7), {.tolerance = 0.02}, std::vector<u32>(300)),
                    solve_directly(voxels, 0));
}

TEST(Porous, TwoPhasesTakeUnderAByteAVoxelOnTheDevice) {
  SKIP_WITHOUT_GPU();
  const Voxels voxels = sphere_pack({256, 256, 256}, 10, 0.5, 1);
  const auto engine = seeded(1, {{0}});
  const auto space = std::make_shared<PoreSpace>(voxels);
  EXPECT_TRUE(
      PorousSampler({{space, 0}, {space, 1}, {space, 2}}).measure(*engine, {})[0].converged);
  EXPECT_LT(engine->devices()[0]->held_bytes(), voxels.phase.size());
  RecordProperty("device_bytes", std::to_string(engine->devices()[0]->held_bytes()));
}

}  // namespace
}  // namespace fluxwalk
