#pragma once

#include "src/input/case.hpp"
#include "src/input/domain.hpp"

namespace fluxwalk {

/// Gives each cell its walkers, porosity and initial concentration, and complains of any formula
/// that is out of range at the start or too quick to follow. Chooses which formulas are averaged.
void fill_cells(const Section& root, const std::vector<Section>& regions, const Start& start,
                const InputContext& context, Case& setup);

}  // namespace fluxwalk
