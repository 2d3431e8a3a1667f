// A crystal's estimators against answers that share no code with them.

#include "kernels/baseline/crystal_benchmark.hpp"
#include "kernels/crystal/measurement.hpp"
#include "kernels/formula/parser.hpp"
#include "tests/support/engines.hpp"

namespace fluxwalk::crystal {
namespace {

Answer answer_of(const Crystal& crystal, double share, double tolerance,
                 const Options& options = {}, u64 seed = 1) {
  const Question question{Filling::of({share}, 1)};
  return measure_crystal(*seeded(seed), Medium(crystal), options, {.tolerance = tolerance},
                         {&question, 1})[0];
}

Estimate mobility_of(const Answer& answer) {
  return {answer.value.onsager[0], answer.error.onsager[0]};
}
Estimate diffusivity_of(const Answer& answer) {
  return {answer.value.diffusivity[0], answer.error.diffusivity[0]};
}

Crystal on_a_plane(Crystal crystal, double spacing_of_rows) {
  crystal.cell = {{{{1, 0, 0}, {0, spacing_of_rows, 0}, {0, 0, 1}}}, 2};
  return crystal;
}

/// The mobility and the diffusivity of a chain with the saddle law.
std::array<double, 2> exact_chain(double energy, double c) {
  const double root = std::sqrt(1 + 4 * c * (1 - c) * std::expm1(-energy));
  const double mixed = 2 * c * (1 - c) / (1 + root);
  const double mobility = (1 - c) * mixed * mixed / (c * (1 - c - mixed));
  return {mobility, mobility / (root * c * (1 - c))};
}

class EitherSearch : public testing::TestWithParam<HopSearch> {};

TEST_P(EitherSearch, MeetsTheExactChain) {
  const Answer answer =
      answer_of(on_a_plane(cubic_crystal(-1), 16), 0.3, 0.1, {.search = GetParam()});
  EXPECT_TRUE(agrees(mobility_of(answer), exact_chain(-1, 0.3)[0], 0.03));
  EXPECT_TRUE(agrees(diffusivity_of(answer), exact_chain(-1, 0.3)[1], 0.1));
  EXPECT_EQ(answer.value.tracer_diffusivity[0], 0) << "particles in single file cannot pass";
}

TEST_P(EitherSearch, MeetsTheSquareLatticeGas) {
  SKIP_UNDER_SANITIZERS();
  const Answer answer =
      answer_of(on_a_plane(cubic_crystal(1), 1), 0.5, 0.025, {.search = GetParam()});
  EXPECT_TRUE(agrees(mobility_of(answer), 1.2501, 0.012));
  EXPECT_TRUE(agrees(diffusivity_of(answer), 11.8, 0.025));
}

INSTANTIATE_TEST_SUITE_P(Crystal, EitherSearch, testing::Values(HopSearch::tries, HopSearch::tree));

TEST(Crystal, MeetsTheExactChainWhereBoxesWouldBeEmptyOrFull) {
  SKIP_UNDER_SANITIZERS();
  for (const double energy : {-2.5, 2.0}) {
    for (const double share : {1e-7, 5e-4, 1 - 5e-4}) {
      SCOPED_TRACE(testing::Message() << energy << " kT at " << share);
      const Answer answer = answer_of(on_a_plane(cubic_crystal(energy), 16), share, 0.03);
      EXPECT_TRUE(answer.converged);
      EXPECT_TRUE(agrees(diffusivity_of(answer), exact_chain(energy, share)[1], 0.03));
    }
  }
}

/// Bonds in series: the lone particle's diffusivity is the harmonic mean of their rates.
TEST(Crystal, SolvesRatesOfAnyContrast) {
  for (const double contrast : {1.0, 1e-8, 1e-20, 1e20}) {
    Crystal crystal = on_a_plane(cubic_crystal(0), 1);
    crystal.sites.push_back({"B", {{0.3, 0, 0}}, {Formula(0)}});
    crystal.hops = {{{0, 1}, {0, 0.4}, contrast}, {{0, 1}, {0.4, 0.8}}, {{0, 0}, {0, 1.1}, 1e-30}};
    const Products tensor = answer_of(crystal, 0, 0.01).value.diffusivity;
    EXPECT_NEAR(tensor[product_of(0, 0)] * 2 * (1 + 1 / contrast), 1, 1e-8) << contrast;
    EXPECT_NEAR(tensor[product_of(1, 1)] * 2e30, 1, 1e-8) << contrast;
  }
}

/// Under level saddles, a lone particle's diffusivity is one over the mean of e^(-energy).
TEST(Crystal, FindsTheRareSitesThatHoldALoneParticle) {
  const auto diffusivity = [](const char* energy, FrozenDraw first) {
    Crystal crystal = on_a_plane(cubic_crystal(0), 1);
    crystal.sites[0].energies = {parse_formula(energy, {}, {"a", "b"})};
    crystal.sites[0].draws = {first, FrozenDraw::normal};
    return answer_of(crystal, 0, 0.01);
  };
  using enum FrozenDraw;
  for (const auto& [energy, first, mean] :
       {std::tuple{"a > 1 - 1e-9 ? -25 : 0", uniform, 1 + 1e-9 * std::expm1(25)},
        {"abs(a - 0.3) < 1e-6 ? b - 15 : 0", uniform, 1 + 2e-6 * std::expm1(15.5)},
        {"a < -5 ? -20 : 0", normal, 1 + std::erfc(5 / std::sqrt(2)) / 2 * std::expm1(20)},
        {"0.7*log(a)", uniform, 1 / 0.3},
        {"5*a", normal, std::exp(12.5)},
        {"2*a + 3*b", normal, std::exp(6.5)}}) {
    const Answer answer = diffusivity(energy, first);
    EXPECT_NEAR(answer.value.diffusivity[0] * mean, 1,
                1e-5 + 4 * answer.error.diffusivity[0] * mean)
        << energy;
    EXPECT_TRUE(answer.converged) << energy;
  }
  EXPECT_FALSE(diffusivity("1.2*log(a)", uniform).converged) << "this mean is infinite";
}

Crystal with_rough_barriers(Crystal crystal, double spread) {
  crystal.hops[0].barrier = parse_formula("s*n", {{"s", spread}}, {"n"});
  crystal.hops[0].draws = {FrozenDraw::normal};
  return crystal;
}

/// The square lattice is its own dual, so with log-normal rates the diffusivity is their geometric
/// mean (Keller's and Dykhne's theorem).
TEST(Crystal, ErrorBarsIncludeTheDisorder) {
  SKIP_UNDER_SANITIZERS();
  const Crystal crystal = with_rough_barriers(on_a_plane(cubic_crystal(0), 1), 1.5);
  std::vector<Estimate> estimates;
  for (u64 seed = 0; seed < 100; ++seed)
    estimates.push_back(diffusivity_of(answer_of(crystal, 0, 0.05, {}, seed)));
  expect_calibrated(estimates, 1);
}

/// Without site energies, exclusion cancels from the chemical diffusivity, whatever the barriers.
TEST(Crystal, SlowedFlickersLeaveTheDiffusivity) {
  const Answer answer =
      answer_of(with_rough_barriers(on_a_plane(cubic_crystal(0), 1), 3), 0.4, 0.3);
  EXPECT_TRUE(answer.is_slowed);
  EXPECT_TRUE(agrees(diffusivity_of(answer), 1, 0.08));
}

}  // namespace
}  // namespace fluxwalk::crystal
