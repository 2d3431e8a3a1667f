#include "macro/closures/crowded.hpp"

#include <cmath>

namespace fluxwalk {
namespace {

/// The central flux, with the diffusion fitted to the Peclet number a of the interval by the
/// factor g = (a/2) coth(a/2). For dilute walkers this is Scharfetter and Gummel's flux. Since
/// g >= a/2, nothing leaves an empty cell or enters a full one.
FaceFlux crowded_flux(const GasTable::Reading& low, const GasTable::Reading& high,
                      double conductance, double velocity) {
  const double rise = high.potential - low.potential;
  if (velocity == 0) {
    return {-conductance * rise, conductance * low.diffusivity, -conductance * high.diffusivity};
  }
  const double variation = high.variation - low.variation;
  const bool close = std::abs(rise) <= 1e-9 * std::abs(high.potential);
  const double steepness = close ? low.variation_slope / low.diffusivity : variation / rise;
  const double half = std::min(std::abs(velocity) * steepness / (2 * conductance), 300.0);  // a/2
  // The diffusive term is homogeneous in its two parts, so its derivatives are also its weights.
  const double ratio = half > 1e-4 ? half / std::sinh(half) : 1;
  const double by_rise = conductance * ratio * ratio;
  const double by_variation = std::abs(velocity) / 2 *
                              (half > 1e-4 ? 1 / std::tanh(half) - ratio * ratio / half : half / 3);
  return {velocity * (low.mobility + high.mobility) / 2 - by_rise * rise - by_variation * variation,
          velocity * low.mobility_slope / 2 + by_rise * low.diffusivity +
              by_variation * low.variation_slope,
          velocity * high.mobility_slope / 2 - by_rise * high.diffusivity -
              by_variation * high.variation_slope};
}

}  // namespace

CrowdedClosure::CrowdedClosure(Engine& engine, const Sampling& sampling, bool tabulated,
                               const Mesh& mesh, Crowd crowd)
    : tabulated_(tabulated),
      mesh_(mesh),
      crowd_(std::move(crowd)),
      clock_(mesh.grid, {crowd_.diffusivity}, std::vector<std::uint8_t>(mesh.cells),
             engine.pool().size()),
      table_(engine, crowd_.gas, sampling) {}

Closure::Traits CrowdedClosure::traits() const {
  return {.fresh = !tabulated_,
          .follows_state = !tabulated_,
          .uses_time = clock_.uses_time(),
          .ceiling = crowd_.sites};
}

void CrowdedClosure::evaluate(const Query& query, std::size_t first,
                              std::span<const FaceState> states, std::span<FaceFlux> fluxes) const {
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Link& link = mesh_.links[first + i];
    const GasCoefficients ratio =
        ratios_.empty() ? GasCoefficients{1, 1} : ratios_[first + i].by_solution[query.solution];
    fluxes[i] = crowded_flux(
        table_.read(query.solution, states[i].low / crowd_.sites),
        table_.read(query.solution, states[i].high / crowd_.sites),
        ratio.diffusivity * clock_.across(query, mesh_, link, states[i]) / mesh_.distance(link),
        ratio.agility * crowd_.velocity[link.axis]);
    fluxes[i].flux *= crowd_.sites;
  }
}

void CrowdedClosure::begin_step(const States& states) {
  if (tabulated_) return;
  ratios_.clear();
  std::vector<double> occupancies;
  for (const FaceState& face : states(0)) {
    occupancies.push_back(std::clamp((face.low + face.high) / (2 * crowd_.sites), 0.0, 1.0));
  }
  fresh_ = table_.measure(occupancies);
  compare_with_table();
}

void CrowdedClosure::compare_with_table() {
  ratios_ = fresh_;
  for (GasTable::Node& node : ratios_) {
    for (std::size_t solution = 0; solution < node.by_solution.size(); ++solution) {
      const GasTable::Reading reading = table_.read(solution, node.occupancy);
      node.by_solution[solution].diffusivity /= reading.diffusivity;
      node.by_solution[solution].agility /= reading.agility;
    }
  }
}

bool CrowdedClosure::cover(const Range& range) {
  const bool changed = table_.cover({range.least / crowd_.sites, range.most / crowd_.sites});
  if (changed) compare_with_table();
  return changed;
}

std::vector<ClosureRow> CrowdedClosure::rows() const {
  if (!tabulated_) return {};
  std::vector<ClosureRow> all;
  const double clock = crowd_.diffusivity.formula ? 1 : crowd_.diffusivity.constant;
  for (const GasTable::Node& node : table_.nodes()) {
    ClosureRow row{0, 0, node.occupancy * crowd_.sites, {}, {}};
    for (const GasCoefficients& one : node.by_solution) {
      row.diffusivity.push_back(clock * one.diffusivity);
      row.mobility.push_back(clock * row.concentration * (1 - node.occupancy) * one.agility);
    }
    all.push_back(std::move(row));
  }
  return all;
}

}  // namespace fluxwalk
