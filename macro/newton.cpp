#include "macro/newton.hpp"

#include <cmath>
#include <utility>

#include "macro/setback.hpp"

namespace fluxwalk {

Newton::Newton(const System& system, const Pattern& pattern, Balance& balance)
    : mesh_(system.mesh),
      pattern_(pattern),
      balance_(balance),
      ceiling_(system.closure.traits().ceiling),

      entries_(pattern.column.size()),
      change_(mesh_.cells) {}

std::size_t Newton::take_iterations() { return std::exchange(iterations_, 0); }

void Newton::Extreme::include(double value, std::size_t where) {
  if (value > size) *this = {value, where};
}

Newton::Extreme Newton::linearise(const Stage& stage, const std::vector<double>& concentration) {
  balance_.evaluate(stage.solution, stage.time, concentration,
                    {&pattern_, entries_.data(), nullptr, stage.peak});
  Extreme residual;
  for (std::size_t cell = 0; cell < mesh_.cells; ++cell) {
    const double inertia = mesh_.storage[cell] / stage.step;
    // Growth faster than the step is left to the iteration, which keeps an M-matrix.
    const double diagonal =
        inertia + balance_.drain[cell] - std::min(balance_.growth[cell], 0.9 * inertia);
    entries_[static_cast<std::size_t>(pattern_.diagonal[cell])] = diagonal;
    change_[cell] = balance_.gain[cell] - inertia * (concentration[cell] - stage.base[cell]);
    if (!std::isfinite(change_[cell])) leave_bounds(0, ceiling_, cell);
    residual.include(std::abs(change_[cell]) / diagonal, cell);
  }
  return residual;
}

Exchange Newton::solve(const Stage& stage, std::vector<double>& concentration) {
  constexpr int most_iterations = 30;
  const double old_peak = *std::max_element(concentration.begin(), concentration.end());
  Extreme residual = linearise(stage, concentration);
  const double first_residual = residual.size;

  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    iterations_ += solve_linear(pattern_, entries_, change_);
    Extreme moved;
    Extreme pressed;  // how far beyond the bounds the update aimed
    double peak = old_peak;
    double furthest_aim = 0;
    for (std::size_t cell = 0; cell < mesh_.cells; ++cell) {
      double aim = concentration[cell] + change_[cell];
      if (std::abs(aim) < smallest_concentration) aim = 0;
      if (!(std::abs(aim) < largest_concentration)) leave_bounds(0, ceiling_, cell);
      const double value = std::clamp(aim, 0.0, ceiling_);
      if (std::abs(aim - value) > pressed.size) furthest_aim = aim;
      pressed.include(std::abs(aim - value), cell);
      moved.include(std::abs(value - concentration[cell]), cell);
      concentration[cell] = value;
      peak = std::max(peak, value);
    }
    // The error of the linear solver alone may cross a bound, but only by this little.
    const bool inside = pressed.size <= 1e-9 * peak;
    if (!inside && moved.size <= 1e-3 * pressed.size) {
      leave_bounds(furthest_aim, ceiling_, pressed.cell);
    }
    residual = linearise(stage, concentration);
    if (inside && (residual.size <= 1e-9 * first_residual || moved.size <= 1e-10 * peak ||
                   (residual.size <= 1e-15 * peak && residual.size <= 1e-6 * first_residual))) {
      if (const std::optional<Exchange> rates = conserve(stage, concentration)) return *rates;
    }
  }
  throw Setback(Setback::Kind::solver,
                "the implicit solve does not converge; if a formula jumps at some value of c, "
                "smooth it, as with tanh",
                residual.cell);
}

/// The iteration leaves a tiny imbalance of matter. Updating the cells from their fluxes would
/// remove it, but would magnify the iteration's error by the stiffness of the step. So this takes
/// one more Newton step in a single direction, which keeps the bounds, and balances the total.
std::optional<Exchange> Newton::conserve(const Stage& stage,
                                         std::vector<double>& concentration) const {
  const auto direction = [&](std::size_t cell) {
    return concentration[cell] * (1 - concentration[cell] / ceiling_);
  };
  long double stored = 0;
  long double storing = 0;
  double held = 0;
  double room = 0;
  Exchange response;
  for (std::size_t cell = 0; cell < mesh_.cells; ++cell) {
    stored += mesh_.storage[cell] * (concentration[cell] - stage.base[cell]);
    held += mesh_.storage[cell] * std::abs(stage.base[cell]);
    room +=
        mesh_.storage[cell] + stage.step * (balance_.drain[cell] + std::abs(balance_.growth[cell]));
    storing += mesh_.storage[cell] * direction(cell);
    response.source += std::min(balance_.growth[cell], 0.0) * direction(cell);
  }
  for (std::size_t i = 0; i < balance_.crossings.size(); ++i) {
    const Link& link = mesh_.links[mesh_.inner_links + i];
    response.sides[mesh_.side_of(link)] -=
        link.area * balance_.crossings[i].slope * direction(Mesh::cell_of(link));
  }
  Exchange rates = balance_.rates;
  const auto missing = static_cast<double>(stage.step * rates.total() - stored);
  const auto effect = static_cast<double>(storing - stage.step * response.total());
  // A real imbalance means that small updates only looked like convergence, as at a steep source.
  const double rounding =
      1e-13 * (held + stage.step * balance_.turnover) + smallest_concentration * room;
  if (std::abs(missing) > 1e-6 * effect + rounding) return std::nullopt;
  if (effect > 0) {
    const double share = std::clamp(missing / effect, -1e-6, 1e-6);
    for (std::size_t cell = 0; cell < mesh_.cells; ++cell) {
      concentration[cell] += share * direction(cell);
    }
    rates.add(response, share);
  }
  return rates;
}

}  // namespace fluxwalk
