#include "kernels/lattice_gas/boxes.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/sampling.hpp"

namespace fluxwalk {
namespace {

using Walk = LatticeGasWalk;
constexpr double weight_of_rate_bound = 0x1p26;

template <class Probability>
Chances chances(Probability probability) {
  Chances planes{};
  std::array<u32, site_kinds> thresholds{};
  for (u32 kind = 0; kind < site_kinds; ++kind) thresholds[kind] = threshold_of(probability(kind));
  for (u32 plane = 0; plane < 32; ++plane) {
    const auto mask = [&](u32 kind) { return 0 - (thresholds[kind] << plane >> 31); };
    for (u32 kind = 0; kind < site_kinds; kind += 4) {
      planes[plane].fours[kind / 4] = {mask(kind), mask(kind + 1), mask(kind + 2), mask(kind + 3)};
    }
  }
  return planes;
}

/// In sites, at half filling, where it is longest. The exponents are those of the Ising model.
double correlation_length(const Gas& gas) {
  const double distance = std::max(1e-6, 1 - std::abs(gas.interaction) / gas.interaction_limit());
  if (gas.dimensions == 1) return 0.5 * std::exp(std::abs(gas.interaction) / 2);
  return gas.dimensions == 2 ? 0.6 / distance : 0.5 * std::pow(distance, -0.63);
}

}  // namespace

GasBoxes::GasBoxes(const Gas& gas, double tolerance)
    : gas_(gas),
      // Twice the highest rate, so that hops at the same step seldom meet.
      rate_bound_(2 * std::exp(std::max(0.0, gas.energy(2 * gas.dimensions - 1)))) {
  settings_.dimensions = gas.dimensions;
  settings_.words = 32;
  settings_.has_traps = gas.has_traps() ? 1 : 0;
  // An open box's statics are off by exp(-side / correlation length), and its memory by 1 / sites.
  const double lengths = std::log(10 / tolerance);
  const double wanted_sites = std::max({std::pow(lengths * correlation_length(gas), gas.dimensions),
                                        gas.has_memory() ? 10 / tolerance : 0,
                                        gas.has_traps() ? 4 / gas.trap_fraction : 0});
  while (sites() < wanted_sites && settings_.words < Walk::most_words) settings_.words *= 2;
  const double held_length = std::pow(sites(), 1.0 / gas.dimensions) / lengths;
  large_enough_ = correlation_length(gas) <= held_length;
  if (gas.interaction != 0) {
    const double relaxation = 1 + 3 * std::pow(std::min(correlation_length(gas), held_length), 2.1);
    settling_sweeps_ = static_cast<u32>(lengths * relaxation);
  }

  const auto relative_rate = [&](u32 kind) {
    return kind % 8 < 2 * gas.dimensions ? std::exp(gas.energy(kind)) / rate_bound_ : 0;
  };
  settings_.hop = chances(relative_rate);
  settings_.trap_below = threshold_of(gas.trap_fraction);
  const auto weight = [&](u32 kind) {
    return static_cast<u32>(std::round(weight_of_rate_bound * relative_rate(kind)));
  };
  for (u32 trap = 0; trap <= settings_.has_traps; ++trap) {
    for (u32 kind = 8 * trap + 1; kind < 8 * trap + 2 * gas.dimensions; ++kind) {
      settings_.weight[kind] = weight(kind) - weight(1);
      settings_.total_weight += settings_.weight[kind];
    }
  }
  lay_out_helix();
}

void GasBoxes::lay_out_helix() {
  const i64 count = classes();
  const i64 words = settings_.words;
  const i64 volume = 32 * count * words;
  // The pitch of each axis is near a power of the side, in the class that the axis needs.
  std::array<i64, 3> pitch{};
  for (u32 axis = 0; axis < gas_.dimensions; ++axis) {
    const double ideal = std::pow(sites(), static_cast<double>(axis) / gas_.dimensions);
    pitch[axis] = axis + 1 + count * std::llround((ideal - axis - 1) / classes());
  }
  const auto offset = [&](u32 direction) {
    return direction % 2 == 0 ? -pitch[direction / 2] : pitch[direction / 2];
  };
  const auto reach = [&](i64 site) {
    site = (site + volume) % volume;
    return Walk::Reach{static_cast<u32>(site % count * 3 * words + site / count % words),
                       static_cast<u32>(site / count / words)};
  };
  for (u32 k = 0; k < classes(); ++k) {
    for (u32 e = 0; e < 2 * gas_.dimensions; ++e) {
      settings_.neighbour[k][e] = reach(k + offset(e));
    }
    for (u32 axis = 0; axis < gas_.dimensions; ++axis) {
      u32 flank = 0;
      for (u32 e = 0; e < 2 * gas_.dimensions; ++e) {
        if (e == 2 * axis + 1) continue;
        settings_.flanks[axis][k][flank++] = {reach(k + offset(e)),
                                              reach(k + pitch[axis] - offset(e))};
      }
    }
  }
}

std::vector<GasBoxes::Tally> GasBoxes::run(Engine& engine, std::span<const Box> boxes,
                                           std::span<const double> potentials,
                                           const std::function<void(double)>& done) const {
  std::vector<u32> table(potentials.size() * sizeof(Chances) / 4);
  for (std::size_t i = 0; i < potentials.size(); ++i) {
    const Chances bath =
        chances([&](u32 kind) { return 1 / (1 + std::exp(gas_.energy(kind) - potentials[i])); });
    std::memcpy(&table[i * sizeof bath / 4], &bath, sizeof bath);
  }
  std::vector<Tally> tallies;
  const auto count = [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) {
      engine.count_steps(static_cast<u64>(sites()) *
                             (boxes[i].settling_sweeps + boxes[i].tallied_sweeps) +
                         tallies[i].hop_attempts);
      done(steps_of(boxes[i]));
    }
  };
  engine.run<Walk>({settings_, boxes.size(), boxes.data(), 1,
                    std::make_shared<const std::vector<u32>>(std::move(table))},
                   tallies, count);
  engine.advance();
  return tallies;
}

double GasBoxes::steps_of(const Box& box) const {
  return sites() * (box.settling_sweeps + box.tallied_sweeps +
                    static_cast<double>(Walk::windows) * box.window_steps / classes());
}

GasBoxes::Loss GasBoxes::mobility_loss(const Box& box, const Tally& tally) const {
  if (box.window_steps == 0) return {};
  // Sampling one step in `stride` counts each step's own square too heavily; that is taken out.
  const double stride = classes();
  const double squares =
      stride * (stride * tally.window_products[0] - (stride - 1) * tally.bias_squares);
  const auto products = [&](u32 lag) {
    return 2 * stride * stride * tally.window_products[lag] * Walk::windows / (Walk::windows - lag);
  };
  const double rate_per_weight = rate_bound_ / weight_of_rate_bound;
  const double samples = static_cast<double>(Walk::windows) * box.window_steps * gas_.dimensions;
  const double unit = rate_per_weight * rate_per_weight * step_time() / (2 * sites() * samples);
  return {unit * (squares + products(1) + stride * tally.bias_squares),
          unit * (products(2) + products(3))};
}

}  // namespace fluxwalk
