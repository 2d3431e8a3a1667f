#pragma once

#include "src/parameters/case.hpp"
#include "src/parameters/domain.hpp"

namespace fluxwalk {

/// Gives each cell its walkers, porosity and initial concentration, and complains of any formula
/// that is out of range at the start.
void fill_cells(const Section& root, const std::vector<Section>& regions, const Start& start,
                Case& setup);

}  // namespace fluxwalk
