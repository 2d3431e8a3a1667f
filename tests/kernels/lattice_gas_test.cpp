#include "kernels/lattice_gas/lattice_gas.hpp"

#include "macro/closure/coefficient_table.hpp"
#include "src/input/case.hpp"
#include "tests/support/engines.hpp"

namespace fluxwalk {
namespace {

/// The exact coefficients of a chain.
Coefficients chain(double interaction, double c) {
  const double beta = std::sqrt(1 - 4 * c * (1 - c) * (1 - std::exp(-interaction)));
  const double mixed = 2 * c * (1 - c) / (1 + beta);
  const double reduced_mobility = mixed * mixed / (c * c * (1 - c - mixed));
  return {reduced_mobility / beta, reduced_mobility};
}

Estimate diffusivity_of(const Measurement& estimate) {
  return {estimate.value.diffusivity, estimate.error.diffusivity};
}
Estimate reduced_mobility_of(const Measurement& estimate) {
  return {estimate.value.reduced_mobility, estimate.error.reduced_mobility};
}

Measurement measure(const Gas& gas, double occupancy, double tolerance = 0.005) {
  return measure_gas(*seeded(1), gas, {.tolerance = tolerance}, std::array{occupancy})[0];
}

TEST(LatticeGas, ChainsMatchTheExactSolution) {
  for (const double interaction : {-1.0, 2.0}) {
    for (const double c : {1e-3, 0.3, 0.5, 0.999}) {
      const Measurement estimate = measure({1, interaction}, c);
      EXPECT_TRUE(agrees(diffusivity_of(estimate), chain(interaction, c).diffusivity, 0.005)) << c;
      EXPECT_TRUE(
          agrees(reduced_mobility_of(estimate), chain(interaction, c).reduced_mobility, 0.005))
          << c;
    }
  }
}

TEST(LatticeGas, MemoryLowersTheMobilityInTwoDimensions) {
  // Without the correlation of hops both would be 6.7% higher.
  const Measurement estimate = measure({2, 1}, 0.5);
  EXPECT_TRUE(agrees(diffusivity_of(estimate), 11.8, 0.005));
  EXPECT_TRUE(agrees(reduced_mobility_of(estimate), 4 * 1.2501, 0.005));
}

TEST(LatticeGas, TrapsMatchTheReference) {
  EXPECT_TRUE(agrees(diffusivity_of(measure({3, 0, 0.05, 4}, 0.1)), 0.83085, 0.005));
}

TEST(LatticeGas, PureExclusionConvergesWithoutVariance) {
  const Measurement estimate = measure({3}, 0.37);
  EXPECT_NEAR(estimate.value.diffusivity, 1, 1e-9);
  EXPECT_NEAR(estimate.value.reduced_mobility, 1, 1e-9);
  EXPECT_TRUE(estimate.converged);
}

TEST(LatticeGas, VeryDiluteParticlesAreSlowedByTheirTimeInTraps) {
  const Measurement estimate = measure({3, 0, 0.001, 8}, 1e-17);
  EXPECT_NEAR(estimate.value.diffusivity * (0.999 + 0.001 * std::exp(8)), 1, 1e-6);
}

TEST(LatticeGas, WalkersMeetTheLoneHolesNetworkWhereItTakesOver) {
  // At this tolerance, boxes of walkers measure up to an occupancy of 0.998.
  const Gas gas{2, 0, 0.3, 2};
  const Measurement walked = measure(gas, 0.995, 0.015);
  const Measurement solved = measure(gas, 1, 0.015);
  EXPECT_TRUE(walked.converged && solved.converged);
  EXPECT_NEAR(walked.value.diffusivity, solved.value.diffusivity,
              3 * std::hypot(walked.error.diffusivity, solved.error.diffusivity));
  // Without the memory of the hops, it would be the mean rate 0.7 + 0.3 exp(-2) = 0.74.
  EXPECT_LT(walked.value.diffusivity, 0.6);
}

TEST(LatticeGas, ErrorsAreAsLargeAsTheirBars) {
  std::vector<Estimate> estimates;
  for (const Measurement& estimate : measure_gas(*seeded(2), {1, 1}, {}, std::vector(200, 0.4)))
    estimates.push_back(diffusivity_of(estimate));
  expect_calibrated(estimates, chain(1, 0.4).diffusivity);
}

TEST(CoefficientTable, RefinesWhereDeepTrapsFillAndNowhereElse) {
  const auto engine = seeded(3);
  const Gas gas{3, 0, 0.01, 7};
  InputContext input;
  const Case setup = read_micro_case(
      {"gas",
       parse_toml("walkers = {model='lattice-gas', diffusivity=1, traps={fraction=0.01, depth=7}}",
                  "gas")},
      input);
  const auto sampler = setup.models()[0]->kind->make_sampler(std::array{setup.models()[0].get()});
  const Sampling sampling;
  CoefficientTable table(*engine, *sampler, sampling, {});
  EXPECT_TRUE(table.cover({0, 0.05}));
  EXPECT_FALSE(table.cover({0, 0.05}));
  const std::vector<double> between{0.001, 0.0045, 0.009, 0.013, 0.021, 0.04};
  const std::vector<Measurement> direct = measure_gas(*engine, gas, {.tolerance = 0.004}, between);
  for (std::size_t i = 0; i < between.size(); ++i) {
    EXPECT_NEAR(table.interpolate(0, between[i]).diffusivity / direct[i].value.diffusivity, 1,
                0.025)
        << between[i];
  }
  EXPECT_LE(std::count_if(table.nodes().begin(), table.nodes().end(),
                          [](const auto& node) { return node.occupancy > 0.12; }),
            2);
}

TEST(CoefficientTable, GivesNoValueWhereThereIsNoLaw) {
  struct Lawless : Sampler {
    std::vector<Measurement> measure(Engine& /*engine*/, const Sampling& /*sampling*/,
                                     std::span<const BoxState> states) override {
      Measurement none;
      none.why_no_law = "two phases coexist";
      return {states.size(), none};
    }
  } sampler;
  const auto engine = seeded(1);
  const Sampling sampling;
  CoefficientTable table(*engine, sampler, sampling, {});
  EXPECT_THROW((void)table.measure({0.5}), RunError);
  EXPECT_THROW(table.cover({0, 1}), RunError);
}

}  // namespace
}  // namespace fluxwalk
