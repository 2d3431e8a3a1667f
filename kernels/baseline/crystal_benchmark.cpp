#include "kernels/baseline/crystal_benchmark.hpp"

namespace fluxwalk {

crystal::Crystal cubic_crystal(double pair_energy) {
  constexpr Range nearest{0, 1.1};
  return {.cell = {},
          .sites = {{"A", {{0, 0, 0}}, {Formula(0)}}},
          .pairs = {{nearest, pair_energy}},
          .hops = {{{0, 0}, nearest, 1, crystal::RateLaw::saddle}}};
}

std::vector<Benchmark> benchmark_crystal(Engine&, double) { return {}; }

}  // namespace fluxwalk
