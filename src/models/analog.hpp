#pragma once
// Free walkers under the analog estimator, whose boxes give the flux itself.

#include "src/models/model.hpp"

namespace fluxwalk {

/// Reads the estimator's own keys. The caller fills in the material.
std::shared_ptr<Model> read_analog(const Section& section, double step);

KnownAnswer test_analog(Engine& engine, const Sampling& sampling);

}  // namespace fluxwalk
