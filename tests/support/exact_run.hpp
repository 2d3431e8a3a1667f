#pragma once
// The solver on a closure without walkers, so that the scheme's errors stand alone.

#include "macro/solver.hpp"

namespace fluxwalk {

Field field_of(std::function<double(const Circumstance&)> formula, bool uses_concentration = false);

/// With closed sides, one frame at `end`, and the fewest replicas.
Problem problem_on(const Grid& grid, double end,
                   const std::function<double(const Point&)>& initial);

std::vector<Frame> run_exactly(const Problem& problem, double diffusivity,
                               const Point& velocity = {});

double series_value(const Frame& frame, const std::string& name);

}  // namespace fluxwalk
