#include "src/input/run_memory.hpp"

#include "base/machine.hpp"
#include "macro/error/grid_errors.hpp"

namespace fluxwalk {
namespace {

constexpr double program_bytes = 2e7;

/// Larger batches may take this share of the machine's memory, which leaves some for a sweep's
/// other workers.
constexpr double share_for_batches = 0.25;

ClosureTraits traits_of(const Case& setup) {
  ClosureTraits traits;
  for (const auto& walkers : setup.walkers) traits.include(ClosureTraits::of(walkers->material));
  return traits;
}

}  // namespace

RunMemory::RunMemory(const Case& setup)
    : problem(setup.problem), fields(problem, traits_of(setup)) {
  if (problem.estimates_grid_errors)
    fields.resident += GridErrors::bytes(problem, {setup.materials()});
  if (setup.tabulated) return;
  double per_box = 0;
  for (const auto& walkers : setup.walkers)
    per_box = std::max(per_box, walkers->cost(setup.sampling).bytes_per_box);
  // At most an observation goes to the fields' side, and the rest stays on the host.
  const double beside_fields = std::min<double>(per_box, sizeof(Observation));
  const auto faces = static_cast<double>(problem.grid.cell_count() * problem.grid.dimensions);
  const auto solutions = static_cast<double>(problem.replicas + 1);
  fields.resident += faces * (sizeof(FaceSites) + solutions * beside_fields);
  boxes = faces * (sizeof(BoxState) + solutions * (per_box - beside_fields));
}

double RunMemory::on_host(const Layout& layout) const {
  return program_bytes + boxes + fields.on_host + fields.bytes(layout);
}

Layout RunMemory::host_layout(std::size_t threads) const {
  const double spare = std::min(usable_memory() - on_host({}), share_for_batches * usable_memory());
  return fluxwalk::host_layout(problem, fields, threads, fields.bytes({}) + spare);
}

}  // namespace fluxwalk
