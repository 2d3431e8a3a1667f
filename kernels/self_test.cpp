#include "kernels/self_test.hpp"

#include <fmt/format.h>

#include "kernels/free/analog.hpp"
#include "kernels/free/colour.hpp"
#include "kernels/lattice_gas/lattice_gas.hpp"
#include "kernels/porous/porous.hpp"

namespace fluxwalk {

SelfTest self_test(Engine& engine) {
  SelfTest test;
  const auto expect = [&](const char* model, const Estimate& estimate, double truth) {
    test.values.insert(test.values.end(), {estimate.value, estimate.error});
    if (std::abs(estimate.value - truth) <= 5 * estimate.error && estimate.error < 0.03 * truth)
      return;
    test.fault = fmt::format("{} walkers gave {:g} ± {:g}, not {:g}", model, estimate.value,
                             estimate.error, truth);
  };
  engine.start({});
  const Sampling sampling{.tolerance = 0.02};
  expect("free", estimate_colour(engine, sampling, 1)[0], 1);

  const std::array states{AnalogState{.concentration = 1, .gradient = -1, .diffusivity = 1}};
  expect("analog", estimate_analog(engine, {.step = 0.03, .box = 0.96}, sampling, states)[0], 1);

  const auto open_space = std::make_shared<const PoreSpace>(
      Voxels{{9, 7, 5}, std::vector<std::uint8_t>(std::size_t{9} * 7 * 5, 1)});
  expect("porous", PorousSampler({{open_space, 0}}).measure(engine, sampling)[0], 1);

  // A half-filled chain of repelling particles has the diffusivity 2 e^(3/2) / (1 + e^(1/2)).
  const GasEstimate chain =
      measure_gas(engine, {.dimensions = 1, .interaction = 1}, sampling, std::array{0.5})[0];
  expect("lattice-gas", {chain.value.diffusivity, chain.error.diffusivity},
         2 * std::exp(1.5) / (1 + std::exp(0.5)));
  return test;
}

}  // namespace fluxwalk
