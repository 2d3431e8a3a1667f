#include "kernels/free/analog.hpp"
#include "kernels/free/colour.hpp"
#include "kernels/free/colour_walk.hpp"
#include "tests/support/engines.hpp"

namespace fluxwalk {
namespace {

/// The ring, one walker at a time, without bit planes.
u32 plain_transmissions(const Stream<u32>& stream, u32 ticks) {
  const u32 from_low = ColourWalk::stationary_ring(stream).from_low;
  u32 transmissions = 0;
  for (u32 walker = 0; walker < 32; ++walker) {
    int site = 2 * static_cast<int>(walker % 8);
    bool entered_low = (from_low >> walker & 1) != 0;
    for (u32 tick = 0; tick < ticks; ++tick) {
      site +=
          (stream.block(ColourWalk::start_blocks + tick / 4)[tick % 4] >> walker & 1) != 0 ? 1 : -1;
      if (site >= 0 && site < 16) continue;
      transmissions += entered_low == (site == 16) ? 1 : 0;
      entered_low = site == 16;
      site = (site + 16) % 16;
    }
  }
  return transmissions;
}

TEST(Colour, BitPlanesAgreeWithPlainWalkers) {
  std::vector<u32> tallies;
  seeded(5)->run<ColourWalk>({.settings = {2048, 1}, .count = 3}, tallies);
  for (u32 box = 0; box < 3; ++box) {
    EXPECT_EQ(tallies[box], plain_transmissions({{5}, Purpose::colour, 0, box, 0}, 2048));
  }
}

TEST(Colour, ErrorsAreAsLargeAsTheirBars) {
  expect_calibrated(estimate_colour(*seeded(1), {}, 400), 1);
}

TEST(Colour, AFixedBudgetMeetsTheTolerance) {
  const Executor host;
  const RowArray samples(host, 9, 500);
  ColourSampler().sample(*seeded(2), {}, 500, host, samples.rows());
  Spread pooled;
  for (std::size_t state = 0; state < 500; ++state) pooled.add(samples[0][state]);
  EXPECT_TRUE(agrees({pooled.mean(), pooled.error()}, 1, 0.0105 / std::sqrt(500)));
}

TEST(Colour, ErrorFallsAsTheRootOfTheWorkPastFourBillionSteps) {
  std::vector<double> products;
  for (const double tolerance : {1e-2, 2e-3, 2e-4}) {
    const auto engine = seeded(3);
    const Estimate estimate = estimate_colour(*engine, {.tolerance = tolerance}, 1)[0];
    EXPECT_TRUE(agrees(estimate, 1, tolerance));
    EXPECT_EQ(engine->steps() > u64{1} << 32, tolerance < 1e-3);
    products.push_back(estimate.error * std::sqrt(static_cast<double>(engine->steps())));
    EXPECT_NEAR(products.back() / products[0], 1, 0.2);
  }
}

TEST(Colour, SaysWhenItHitsTheCap) {
  const auto engine = seeded(1);
  EXPECT_FALSE(estimate_colour(*engine, {.tolerance = 1e-4, .max_steps = 1e6}, 1)[0].converged);
  EXPECT_LE(engine->steps(), 1000000U);
  EXPECT_EQ(engine->ledger().unconverged, 1U);
}

constexpr AnalogRule rule{0.01, 500, 2000, 0.32};

TEST(Analog, GivesDriftAndDiffusionInBothDirections) {
  for (const double sign : {1.0, -1.0}) {
    const Estimate flux = estimate_analog(*seeded(4), rule, {},
                                          std::array{AnalogState{1, -3 * sign, 1, 0.5 * sign}})[0];
    EXPECT_TRUE(agrees(flux, 3.5 * sign, 0.01));
  }
}

TEST(Analog, AgreesWithTheColourEstimator) {
  const Estimate flux =
      estimate_analog(*seeded(5), rule, {.tolerance = 0.004}, std::array{AnalogState{1, -5, 1}})[0];
  const Estimate colour = estimate_colour(*seeded(5), {.tolerance = 0.002}, 1)[0];
  EXPECT_TRUE(
      agrees({flux.value / 5, std::hypot(flux.error / 5, colour.error)}, colour.value, 0.005));
}

TEST(Analog, ErrorsAreAsLargeAsTheirBars) {
  expect_calibrated(estimate_analog(*seeded(6), {0.01, 100, 200, 0.16}, {.tolerance = 0.2},
                                    std::vector(200, AnalogState{1, -8, 1})),
                    8);
}

TEST(Analog, VacuumHasNoFlux) {
  const Estimate flux =
      estimate_analog(*seeded(1), rule, {}, std::array{AnalogState{0, 1, 1, 1}})[0];
  EXPECT_EQ(flux.value, 0);
  EXPECT_TRUE(flux.converged);
}

}  // namespace
}  // namespace fluxwalk
