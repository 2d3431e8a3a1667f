#pragma once
// The solver on coefficients without walkers, so that the scheme's errors stand alone.

#include "macro/closure/measured_closure.hpp"
#include "macro/time/solver.hpp"
#include "tests/support/engines.hpp"

namespace fluxwalk {

/// A formula of x, y, z, t, c, porosity, and the species A, B and C.
Field field_of(const std::string& formula);

/// One species with closed sides, one frame at `end`, and the fewest replicas.
Problem problem_on(const Grid& grid, double end,
                   const std::function<double(const Point&)>& initial);

/// Where and how a test solves.
struct Hardware {
  EngineOptions engine{{}, 1};
  Layout layout{};
};

/// A problem whose boxes all measure exactly 1, except that replica r's are `1 + r * spread`.
struct ExactSystem {
  /// There is a material for each species that moves, and those come first.
  ExactSystem(const Problem& problem, const std::vector<Material>& materials,
              const Hardware& hardware = {}, double spread = 0);

  Engine engine;
  Executor executor;
  Mesh mesh;
  std::deque<MeasuredClosure> closures;
  System system;
};

std::vector<Frame> run_exactly(const Problem& problem, const std::vector<Material>& materials,
                               const Hardware& hardware = {}, double spread = 0);

std::vector<Frame> run_exactly(const Problem& problem, double diffusivity,
                               const Point& velocity = {});

double series_value(const Frame& frame, const std::string& name, std::size_t species = 0);

/// Whether all the values and errors of all the frames are the same to the last bit.
testing::AssertionResult have_the_same_bits(const std::vector<Frame>& first,
                                            const std::vector<Frame>& second);

}  // namespace fluxwalk
