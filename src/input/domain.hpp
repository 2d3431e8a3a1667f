#pragma once
// The sections that describe the macroscale domain in space and time.

#include <optional>

#include "macro/transport/problem.hpp"
#include "src/input/section.hpp"

namespace fluxwalk {

/// The initial field: a formula, or the file that holds it.
struct Start {
  Field field;
  std::filesystem::path file;
};

/// Empty after a mistake.
std::optional<Grid> read_grid(const Section& root);

Schedule read_schedule(const Section& root, bool explicit_by_default);
Start read_start(const Section& root, std::size_t dimensions);
std::array<Side, 6> read_sides(const Section& root, const std::optional<Grid>& grid);

}  // namespace fluxwalk
