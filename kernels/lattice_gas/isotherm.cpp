#include "kernels/lattice_gas/isotherm.hpp"

#include <algorithm>
#include <numeric>

namespace fluxwalk {
namespace {

double trap_weight(const Gas& gas, u32 kind) {
  const double fraction = gas.has_traps() ? gas.trap_fraction : 0;
  return kind >= 8 ? fraction : 1 - fraction;
}

/// Shares, with traps and plain sites in their true proportion and not the one that was drawn.
Histogram normalised(const Gas& gas, const Histogram& seen) {
  const std::array<double, 2> totals{std::accumulate(seen.begin(), seen.begin() + 8, 0.0),
                                     std::accumulate(seen.begin() + 8, seen.end(), 0.0)};
  Histogram shares{};
  for (u32 kind = 0; kind < shares.size(); ++kind) {
    const u32 source = totals[kind / 8] > 0 ? kind : kind ^ 8;
    shares[kind] = trap_weight(gas, kind) * seen[source] / totals[source / 8];
  }
  return shares;
}

}  // namespace

Isotherm::Isotherm(const Gas& gas, double potential, double spacing,
                   const std::array<Histogram, 3>& seen)
    : gas_(gas), potential_(potential), middle_(normalised(gas, seen[1])) {
  const Histogram below = normalised(gas, seen[0]);
  const Histogram above = normalised(gas, seen[2]);
  for (u32 kind = 0; kind < middle_.size(); ++kind) {
    first_derivative_[kind] = (above[kind] - below[kind]) / (2 * spacing);
    second_derivative_[kind] =
        (above[kind] - 2 * middle_[kind] + below[kind]) / (spacing * spacing);
  }
}

Isotherm::Point Isotherm::at(double potential) const {
  const double shift = potential - potential_;
  const u32 neighbours = 2 * gas_.dimensions;
  double particles = 0;
  double holes = 0;
  double particles_gained = 0;
  double holes_gained = 0;
  double beside_hole = 0;
  double rate_beside_hole = 0;
  for (u32 kind = 0; kind < middle_.size(); ++kind) {
    if (kind % 8 > neighbours) continue;
    const double growth = first_derivative_[kind] + shift * second_derivative_[kind];
    const double share =
        std::max(0.0, middle_[kind] + shift * (first_derivative_[kind] + growth) / 2);
    const double full = 1 / (1 + std::exp(gas_.energy(kind) - potential));
    const double empty = 1 / (1 + std::exp(potential - gas_.energy(kind)));
    particles += share * full;
    holes += share * empty;
    particles_gained += (growth + share * empty) * full;
    holes_gained += (growth - share * full) * empty;
    // If no box held a hole, a hole is a lone one.
    const double lone = kind % 8 == neighbours - 1 ? 1e-20 * trap_weight(gas_, kind) : 0;
    const double weight = share * (neighbours - kind % 8) + lone;
    beside_hole += weight;
    rate_beside_hole += weight * full * std::exp(gas_.energy(kind));
  }
  return {std::log(particles / holes), particles_gained / particles - holes_gained / holes,
          rate_beside_hole / beside_hole / particles};
}

double Isotherm::potential_for(double log_odds, double reach) const {
  double low = potential_ - reach;
  double high = potential_ + reach;
  double potential = potential_;
  for (int iteration = 0; iteration < 60; ++iteration) {
    const Point point = at(potential);
    if (std::abs(point.log_odds - log_odds) < 1e-12) break;
    (point.log_odds < log_odds ? low : high) = potential;
    const double newton = potential + (log_odds - point.log_odds) / point.slope;
    potential = newton > low && newton < high ? newton : (low + high) / 2;
  }
  return potential;
}

double first_guess_of_potential(const Gas& gas, double log_odds) {
  const u32 neighbours = 2 * gas.dimensions;
  const double occupancy = 1 / (1 + std::exp(-log_odds));
  Histogram binomial{};
  double ways = 1;
  for (u32 n = 0; n <= neighbours; ++n) {
    binomial[n] = ways * std::pow(occupancy, n) * std::pow(1 - occupancy, neighbours - n);
    ways *= static_cast<double>(neighbours - n) / (n + 1);
  }
  return Isotherm(gas, log_odds, 1, {binomial, binomial, binomial}).potential_for(log_odds, 30);
}

}  // namespace fluxwalk
