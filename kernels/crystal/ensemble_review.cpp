// What an ensemble learns from its boxes: the chemical potentials, how long to settle, and the pace
// of the hops.

#include <fmt/format.h>

#include "kernels/crystal/ensemble.hpp"

namespace fluxwalk::crystal {
namespace {

/// Below this variance of its number of particles, too few blocks have anything that can move.
constexpr double fewest_carriers = 1e-3;

/// A box settles for this many correlation times of its number of particles.
constexpr double correlation_times_to_settle = 8;
constexpr u32 settling_growth = 4;

}  // namespace

BySpecies Ensemble::potential_shift(const Sums& sums) const {
  BySpecies deficit{};
  for (u32 one = 0; one < filling.species; ++one)
    deficit[one] = sums.twins * box.shape.site_count * filling.shares[one] - sums.particles[one];
  return solve_linear(sums.covariances, deficit, filling.species);
}

void Ensemble::review() {
  if (!has_boxes) return;
  const Sums sums = total();
  switch (phase_) {
    case Phase::searching:
      return review_search(sums);
    case Phase::timing:
      return review_timing(sums);
    case Phase::measuring:
      return review_measurement(sums);
  }
}

void Ensemble::review_search(const Sums& sums) {
  constexpr double close_enough = 0.4;  // standard deviations of a box's number of particles
  constexpr double longest_last_step = 0.25;
  constexpr double shortest_step = 1e-3;
  // What no sweep has seen is taken as seen in half of one.
  const double unseen = 0.5 / (2 * sums.twins * sweeps_per_box());
  const double sites = box.shape.site_count;
  PotentialSearch::Response response{{filling.species}, {}};
  double holes = sites;
  double variance = 0;
  bool is_close = true;
  for (u32 one = 0; one < filling.species; ++one) {
    const double mean = sums.particles[one] / sums.twins;
    const double own_variance = sums.covariances[one][one] / sums.twins;
    response.filling.shares[one] = std::max(mean, unseen) / sites;
    holes -= mean;
    variance += own_variance;
    is_close = is_close && std::abs(mean - sites * filling.shares[one]) <=
                               close_enough * std::sqrt(std::max(own_variance, 0.0) + unseen);
  }
  response.filling.holes = std::max(holes, unseen) / sites;
  for (u32 one = 0; one < filling.species; ++one) {
    for (u32 other = 0; other < filling.species; ++other) {
      double with_all = 0;
      for (const BySpecies& row : sums.covariances) with_all += row[other];
      response.slopes[one][other] = (sums.covariances[one][other] / response.filling.shares[one] +
                                     with_all / response.filling.holes) /
                                    (sums.twins * sites);
    }
  }
  const double length = search_.step(response);
  potentials = search_.potentials;
  // The disorder's own scatter keeps the steps from vanishing, but then they turn back and forth.
  const bool has_stalled = search_.longest_step() < shortest_step;
  if (!has_stalled && !(is_close && length <= longest_last_step)) return begin(Phase::searching);
  carriers_ = variance;
  if (check_settling(sums) && check_carriers()) begin(Phase::timing);
}

bool Ensemble::check_settling(const Sums& sums) {
  constexpr double errors_to_settle_longer = 3.5;
  constexpr double errors_to_give_up = 5;
  constexpr double rounding = 1e-4;
  const bool is_longest = settling_sweeps_ >= most_settling_sweeps;
  bool has_settled = true;
  for (std::size_t i = 0; i < sums.gaps.size(); ++i) {
    const double gap = sums.gaps[i] / sums.twins;
    const double square = sums.squared_gaps[i] / sums.twins;
    const double error = std::sqrt(std::max(square - gap * gap, 0.0) / (sums.twins - 1));
    has_settled = has_settled &&
                  std::abs(gap) <=
                      rounding + error * (is_longest ? errors_to_give_up : errors_to_settle_longer);
    if (i >= filling.species) continue;
    // The mean of M sweeps has 2 tau / M of one sweep's variance, and the gap twice that.
    const double tau = square * sweeps_per_box() * sums.twins / (4 * sums.covariances[i][i]);
    has_settled = has_settled && !(correlation_times_to_settle * tau > settling_sweeps_);
  }
  if (has_settled) return true;
  if (is_longest) {
    why_no_law = fmt::format(
        "after {} sweeps, boxes of {} sites that start ordered still differ from those that are "
        "cooled, so two phases coexist, or the order is frozen",
        settling_sweeps_, box.shape.site_count);
    return false;
  }
  settling_sweeps_ *= settling_growth;
  search_ = PotentialSearch(filling, potentials);
  pattern_potentials_.reset();
  begin(Phase::searching);
  return false;
}

bool Ensemble::check_carriers() {
  if (carriers_ >= fewest_carriers) return true;
  why_no_law = fmt::format(
      "fewer than one box in {:g} has a particle or a hole that is free to move, because the "
      "particles fill a set of sites exactly, or bind one another too tightly; move the "
      "concentration off that filling, or raise walkers.kT",
      1 / fewest_carriers);
  return false;
}

void Ensemble::review_timing(const Sums& sums) {
  constexpr double close_enough = 3;
  constexpr double largest_change = 1e6;
  const double factor = std::clamp(wanted_hops_per_slot() * sums.slots / std::max(sums.hops, 0.5),
                                   1 / largest_change, largest_change);
  slot_time_ *= factor;
  // Rare configurations may make most hops. Then the pace never steadies, and a rough one serves.
  const bool is_known = std::max(factor, 1 / factor) < close_enough ||
                        (passes_ > most_passes / 2 && sums.cut_blocks == 0);
  begin(is_known ? Phase::measuring : Phase::timing);
}

void Ensemble::review_measurement(const Sums& sums) {
  constexpr double room_growth = 16;
  constexpr double most_room = 1e5;
  // The correction to the wanted filling is linear, and leaves about half the square of the shift.
  constexpr double square_shift_per_tolerance = 0.2;
  if (sums.cut_blocks > 0) {
    room_for_hops_ *= room_growth;
    if (room_for_hops_ < most_room) return begin(Phase::measuring);
    why_no_law = "some rare configurations hop back and forth far too fast to be followed";
    return;
  }
  if (!interacts() || !check_settling(sums)) return;
  double variance = 0;
  for (u32 one = 0; one < filling.species; ++one)
    variance += sums.covariances[one][one] / sums.twins;
  if (variance < fewest_carriers) carriers_ = variance;
  if (!check_carriers()) return;

  const BySpecies shift = potential_shift(sums);
  std::array<Spread, most_species> without_one;
  for (const Sums& group : groups) {
    Sums others = sums;
    add_scaled(others, -1, group);
    const BySpecies own = potential_shift(others);
    for (u32 one = 0; one < most_species; ++one) without_one[one].add(own[one]);
  }
  for (u32 one = 0; one < filling.species; ++one) {
    const double square = shift[one] * shift[one];
    const double error = (without_one[one].count() - 1) * without_one[one].error();
    const bool is_small =
        nearness * square <= square_shift_per_tolerance * brief.sampling.tolerance &&
        square * sums.covariances[one][one] <= sums.twins;
    if (is_small || std::abs(shift[one]) <= errors_of_noise * error) continue;
    constexpr double longest_shift = 1;
    for (u32 other = 0; other < filling.species; ++other)
      potentials[other] += std::clamp(shift[other], -longest_shift, longest_shift);
    if (++passes_ <= most_passes) return begin(Phase::measuring);
    return begin(Phase::searching);
  }
}

}  // namespace fluxwalk::crystal
