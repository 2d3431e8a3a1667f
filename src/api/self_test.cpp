#include "src/api/self_test.hpp"

#include <fmt/format.h>

#include "src/models/table.hpp"

namespace fluxwalk {

SelfTest self_test(Engine& engine) {
  constexpr double tolerance = 0.02;
  constexpr double most_errors = 5;
  SelfTest test;
  engine.start({});
  for (const ModelKind* model : all_models()) {
    for (const auto& [walkers, estimate, truth] :
         model->self_test(engine, {.tolerance = tolerance})) {
      test.values.insert(test.values.end(), {estimate.value, estimate.error});
      if (std::abs(estimate.value - truth) <= most_errors * estimate.error &&
          estimate.error < 1.5 * tolerance * truth)
        continue;
      test.fault = fmt::format("{} walkers gave {:g} ± {:g}, not {:g}", walkers, estimate.value,
                               estimate.error, truth);
    }
  }
  return test;
}

}  // namespace fluxwalk
