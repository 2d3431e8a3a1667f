#pragma once

#include <string>
#include <vector>

#include "kernels/engine/engine.hpp"

namespace fluxwalk {

struct SelfTest {
  std::vector<double> values;  ///< the same on every back end
  std::string fault;           ///< empty if each is within five standard errors of the truth
};

/// Runs every model briefly on a problem whose answer is known.
SelfTest self_test(Engine& engine);

}  // namespace fluxwalk
