#include "kernels/lattice_gas/lattice_gas.hpp"

#include <algorithm>

#include "kernels/lattice_gas/boxes.hpp"
#include "kernels/lattice_gas/isotherm.hpp"

namespace fluxwalk {
namespace {

/// The tallies of some sets of boxes. A set is three boxes on the same random words: one at the
/// potential, and one on either side, whose difference gives the compressibility.
struct Sums {
  std::array<Histogram, 3> seen{};
  double mobility_loss = 0;
  double sets = 0;

  void add(const Sums& other, double sign = 1) {
    for (std::size_t box = 0; box < 3; ++box) {
      for (std::size_t kind = 0; kind < seen[box].size(); ++kind) {
        seen[box][kind] += sign * other.seen[box][kind];
      }
    }
    mobility_loss += sign * other.mobility_loss;
    sets += sign * other.sets;
  }
};

/// One occupancy.
struct Target {
  double log_odds = 0;
  double potential = 0;
  double spacing = 0.1;
  GasBoxes::Box box{};
  std::size_t pending_sets = 0;
  std::vector<Sums> groups;  ///< set s is in group s % size, and group g in replica g % replicas
  double steps = 0;

  [[nodiscard]] Sums total() const {
    Sums sums;
    for (const Sums& group : groups) sums.add(group);
    return sums;
  }
  [[nodiscard]] Isotherm isotherm(const Gas& gas, const Sums& sums) const {
    return {gas, potential, spacing, sums.seen};
  }
};

class Survey {
 public:
  Survey(Engine& engine, const Gas& gas, const Sampling& sampling,
         std::span<const double> occupancies)
      : engine_(engine), gas_(gas), sampling_(sampling), boxes_(gas, sampling.tolerance) {
    for (const double occupancy : occupancies) {
      Target& target = targets_.emplace_back();
      // Beyond these, the coefficients equal their limits to rounding.
      target.log_odds = std::clamp(std::log(occupancy / (1 - occupancy)), -70.0, 50.0);
      target.potential = first_guess_of_potential(gas, target.log_odds);
      target.box.settling_sweeps = boxes_.settling_sweeps();
    }
  }

  /// Short runs find the potential of each occupancy, and how long its hops remember.
  void find_potentials() {
    std::vector<std::array<double, 2>> brackets(targets_.size(), {-1e3, 1e3});
    for (Target& target : targets_) {
      target.box.tallied_sweeps = std::max(4U, target.box.settling_sweeps / 2);
      target.pending_sets = 2;
    }
    constexpr int most_passes = 40;
    for (int pass = 1; any_pending(); ++pass) {
      std::vector<std::size_t> open;
      for (std::size_t i = 0; i < targets_.size(); ++i) {
        if (targets_[i].pending_sets == 0) continue;
        targets_[i].groups.assign(1, {});
        open.push_back(i);
      }
      run_pending();
      for (const std::size_t i : open) {
        Target& target = targets_[i];
        const Isotherm::Point point = target.isotherm(gas_, target.total()).at(target.potential);
        const double shift = (target.log_odds - point.log_odds) / std::max(point.slope, 0.02);
        auto& [low, high] = brackets[i];
        (shift > 0 ? low : high) = target.potential;
        target.potential += std::clamp(shift, -2.0, 2.0);
        if (target.potential < low || target.potential > high) target.potential = (low + high) / 2;
        const double steepness = std::max(1.0, point.slope);
        if (std::abs(shift) * steepness > 0.05 && pass < most_passes) {
          target.spacing = 0.1 / steepness;
          target.pending_sets = 2;
        } else {
          // The central difference is off by about spacing^2 / 6.
          target.spacing = std::clamp(std::sqrt(sampling_.tolerance), 0.02, 0.1) / steepness;
          const double window = 1 / (point.bare_mobility * boxes_.step_time());
          if (gas_.has_memory())
            target.box.window_steps = static_cast<u32>(std::clamp(window, 32.0, 1e6));
        }
      }
    }
  }

  std::vector<Measurement> measure() {
    const std::size_t groups = (31 / sampling_.replicas + 1) * std::size_t{sampling_.replicas};
    for (Target& target : targets_) {
      target.groups.assign(groups, {});
      target.pending_sets = groups;
      target.box.tallied_sweeps = std::max(8U, 2 * target.box.settling_sweeps);
    }
    std::vector<Measurement> estimates(targets_.size());
    while (any_pending()) {
      run_pending();
      engine_.pool().run(targets_.size(), [&](std::size_t i, std::size_t /*thread*/) {
        if (!estimates[i].converged) estimates[i] = review(targets_[i]);
      });
    }
    for (Measurement& estimate : estimates) {
      estimate.converged = estimate.converged && boxes_.large_enough();
      engine_.count_unconverged(estimate.converged ? 0 : 1);
    }
    return estimates;
  }

 private:
  [[nodiscard]] bool any_pending() const {
    return std::any_of(targets_.begin(), targets_.end(),
                       [](const Target& target) { return target.pending_sets > 0; });
  }

  /// Without interaction a site's neighbours do not matter, and the middle box says it all.
  [[nodiscard]] u32 boxes_per_set() const { return gas_.interaction != 0 ? 3 : 1; }

  [[nodiscard]] double steps_per_set(const Target& target) const {
    GasBoxes::Box outer = target.box;
    outer.window_steps = 0;
    return boxes_.steps_of(target.box) + (boxes_per_set() - 1) * boxes_.steps_of(outer);
  }

  /// Runs every pending set, in rounds of a bounded length.
  void run_pending() {
    double planned = 0;
    for (const Target& target : targets_) planned += static_cast<double>(target.pending_sets);
    for (double done = 0; any_pending(); engine_.measured_fraction = done / planned) {
      std::vector<GasBoxes::Box> batch;
      std::vector<double> potentials;
      std::vector<Sums*> destinations;
      double steps = 0;
      for (Target& target : targets_) {
        const auto bath = static_cast<u32>(potentials.size());
        while (target.pending_sets > 0 && steps < 5e11 && batch.size() < 1U << 17) {
          const std::size_t group = --target.pending_sets % target.groups.size();
          GasBoxes::Box box = target.box;
          box.id = static_cast<u32>(destinations.size());
          box.replica = static_cast<u32>(group % sampling_.replicas);
          for (box.bath = bath; box.bath < bath + boxes_per_set(); ++box.bath) {
            batch.push_back(box);
            box.window_steps = 0;
          }
          destinations.push_back(&target.groups[group]);
          steps += steps_per_set(target);
          target.steps += steps_per_set(target);
          potentials.resize(bath);
          potentials.insert(potentials.end(), {target.potential, target.potential - target.spacing,
                                               target.potential + target.spacing});
        }
      }
      const std::vector<GasBoxes::Tally> tallies = boxes_.run(engine_, batch, potentials);
      for (std::size_t set = 0; set < destinations.size(); ++set) {
        const std::size_t middle = set * boxes_per_set();
        const std::size_t apart = boxes_per_set() / 3;
        Sums sums{{}, boxes_.mobility_loss(batch[middle], tallies[middle]), 1};
        const std::array<std::size_t, 3> order{middle + apart, middle, middle + 2 * apart};
        for (std::size_t box = 0; box < 3; ++box) {
          std::copy_n(tallies[order[box]].sites.begin(), site_kinds, sums.seen[box].begin());
        }
        destinations[set]->add(sums);
      }
      done += static_cast<double>(destinations.size());
    }
  }

  [[nodiscard]] Coefficients coefficients(const Target& target, const Sums& sums) const {
    const Isotherm isotherm = target.isotherm(gas_, sums);
    const Isotherm::Point middle = isotherm.at(target.potential);
    const double exclusion = 1 / (2 + 2 * std::cosh(middle.log_odds));  // c (1 - c)
    const double kept = 1 - sums.mobility_loss / sums.sets / (middle.bare_mobility * exclusion);
    const Isotherm::Point point =
        isotherm.at(isotherm.potential_for(target.log_odds, 3 * target.spacing));
    return {kept * point.bare_mobility / point.slope, kept * point.bare_mobility};
  }

  /// The estimate so far, with jackknife errors. Orders more sets if it needs them.
  Measurement review(Target& target) const {
    const Sums total = target.total();
    Measurement estimate;
    estimate.value = coefficients(target, total);
    Spread diffusivity;
    Spread reduced_mobility;
    std::vector<Sums> replicas(sampling_.replicas);
    for (std::size_t group = 0; group < target.groups.size(); ++group) {
      Sums others = total;
      others.add(target.groups[group], -1);
      const Coefficients without = coefficients(target, others);
      diffusivity.add(without.diffusivity);
      reduced_mobility.add(without.reduced_mobility);
      replicas[group % replicas.size()].add(target.groups[group]);
    }
    for (const Sums& sums : replicas) estimate.replicas.push_back(coefficients(target, sums));
    const double groups = diffusivity.count();
    estimate.error = {(groups - 1) * diffusivity.error(), (groups - 1) * reduced_mobility.error()};

    const double relative =
        std::max(std::abs(estimate.error.diffusivity / estimate.value.diffusivity),
                 std::abs(estimate.error.reduced_mobility / estimate.value.reduced_mobility));
    estimate.converged = relative <= sampling_.tolerance;
    if (!estimate.converged) {
      const double wanted =
          std::min(further_work(total.sets, relative, sampling_.tolerance), 63 * total.sets);
      const double affordable = (sampling_.max_steps - target.steps) / steps_per_set(target);
      const double each = std::min(std::ceil(wanted / groups), std::floor(affordable / groups));
      target.pending_sets = each > 0 ? static_cast<std::size_t>(each * groups) : 0;
    }
    return estimate;
  }

  Engine& engine_;
  const Gas& gas_;
  const Sampling& sampling_;
  GasBoxes boxes_;
  std::vector<Target> targets_;
};

}  // namespace

std::vector<Measurement> measure_gas(Engine& engine, const Gas& gas, const Sampling& sampling,
                                     std::span<const double> occupancies) {
  Survey survey(engine, gas, sampling, occupancies);
  survey.find_potentials();
  return survey.measure();
}

}  // namespace fluxwalk
