#pragma once

#include "src/models/model.hpp"

namespace fluxwalk {

/// In the order in which their boxes draw random numbers, so a new one goes last.
std::span<const ModelKind* const> all_models();

/// Reads a `[walkers]` table. `dimensions` are the grid's, or 0 if there is none.
std::shared_ptr<const Model> read_model(const Section& section, std::size_t dimensions,
                                        ImageCache& images);

}  // namespace fluxwalk
