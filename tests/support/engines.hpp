#pragma once

#include <gtest/gtest.h>

#include "kernels/engine/engine.hpp"
#include "kernels/sampling.hpp"
#include "rng/cuda_status.hpp"

#define SKIP_WITHOUT_GPU()                                                          \
  if (const std::string problem = fluxwalk::query_cuda().problem; !problem.empty()) \
  GTEST_SKIP() << problem

// The sanitizers slow walkers fifteenfold. Shorter tests take them through the same code.
#ifdef __SANITIZE_ADDRESS__
#define SKIP_UNDER_SANITIZERS() GTEST_SKIP() << "not under the sanitizers"
#else
#define SKIP_UNDER_SANITIZERS()
#endif

namespace fluxwalk {

inline std::unique_ptr<Engine> seeded(u64 seed, const EngineOptions& options = {{}, 2}) {
  auto engine = std::make_unique<Engine>(options);
  engine->start({{seed}});
  return engine;
}

/// Within four standard errors, and with an error small enough for that to mean something.
inline testing::AssertionResult agrees(const Estimate& estimate, double truth,
                                       double largest_error) {
  if (std::abs(estimate.value - truth) <= 4 * estimate.error + 1e-12 * std::abs(truth) &&
      estimate.error <= largest_error * std::abs(estimate.value)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << estimate.value << " ± " << estimate.error << " against " << truth;
}

/// Expects that errors are as large as their bars say, and that there is no bias.
template <class Estimates>
void expect_calibrated(const Estimates& estimates, double truth) {
  Spread scores;
  for (const Estimate& estimate : estimates) scores.add((estimate.value - truth) / estimate.error);
  const double root = std::sqrt(scores.count());
  EXPECT_GE(root, 10);
  EXPECT_NEAR(scores.mean(), 0, 4 / root);
  EXPECT_NEAR(scores.error() * root, 1, 0.03 + 3 / root);
}

}  // namespace fluxwalk
