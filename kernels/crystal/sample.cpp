#include "kernels/crystal/sample.hpp"

#include <numbers>

namespace fluxwalk::crystal {
namespace {

/// The longest step of each channel has this many units.
constexpr double units_in_longest_step = 1 << 15;

/// What the other particles can add to the energy of a bond's species on one of its ends, while the
/// other end is empty.
std::array<i32, 2> pair_energy_range(const Lattice& lattice, const Lattice::Bond& bond, bool at_end,
                                     double kT) {
  const auto& [i, j, k] = bond.to.shift;
  const SiteImage partner = at_end ? SiteImage{bond.from, {-i, -j, -k}} : bond.to;
  std::array<i32, 2> range{};
  for (const auto& [image, shell] : lattice.sites[at_end ? bond.to.site : bond.from].neighbours) {
    if (image == partner) continue;
    const BySpecies& energies = lattice.shells[shell][bond.species];
    range[0] += fixed_energy(std::min(0.0, std::ranges::min(energies)) / kT);
    range[1] += fixed_energy(std::max(0.0, std::ranges::max(energies)) / kT);
  }
  return range;
}

/// The lists that `BoxNeighbour` points into, by shell and then by the species that feels them.
std::vector<i32> changes_of_field(const Lattice& lattice, double kT) {
  const u32 species = lattice.crystal.species;
  std::vector<i32> changes;
  for (const PairEnergies& shell : lattice.shells) {
    for (const BySpecies& energies : std::span(shell).first(species)) {
      for (u32 one = species; one-- > 0;) changes.push_back(-fixed_energy(energies[one] / kT));
      changes.push_back(0);
      for (u32 one = 0; one < species; ++one) changes.push_back(fixed_energy(energies[one] / kT));
    }
  }
  return changes;
}

std::vector<i32> fixed_energies(const std::vector<double>& energies) {
  std::vector<i32> all(energies.size());
  std::ranges::transform(energies, all.begin(), fixed_energy);
  return all;
}

}  // namespace

i32 fixed_energy(double energy) {
  return 2 * static_cast<i32>(std::lround(energy * (energy_per_halving / 2.0 / std::numbers::ln2)));
}

double real_energy(i32 energy) { return energy * (std::numbers::ln2 / energy_per_halving); }

Sample::Sample(const Lattice& lattice, const Landscape& landscape, const IdealGas& gas, u32 axis)
    : highest_log_rate(std::numeric_limits<i32>::min()) {
  const u32 species = lattice.crystal.species;
  const std::vector<i32> site_energies = fixed_energies(landscape.site_energies);
  const std::vector<i32> barriers = fixed_energies(landscape.barriers);
  const std::vector<i32> pair_energies = changes_of_field(lattice, landscape.kT);
  std::vector<std::array<std::array<i32, 2>, 2>> ranges;  // by the lattice's bond, and by end
  for (const Lattice::Bond& bond : lattice.bonds) {
    ranges.push_back({pair_energy_range(lattice, bond, false, landscape.kT),
                      pair_energy_range(lattice, bond, true, landscape.kT)});
    true_step_unit = std::max(true_step_unit, length_of(bond.vector));
  }
  true_step_unit /= std::sqrt(std::ranges::min(gas.slowing));
  for (const Channels& step : gas.steps) {
    for (u32 channel = 0; channel < channel_count; ++channel) {
      step_units[channel] =
          std::max(step_units[channel], std::abs(step[channel]) / units_in_longest_step);
    }
  }

  std::vector<BondRule> rules;
  std::vector<BondStep> steps(landscape.bonds.size());
  std::vector<TrueStep> true_steps(landscape.bonds.size());
  for (const auto& [from, to, kind] : landscape.bonds) {
    const std::size_t number = rules.size();
    const Lattice::Bond& bond = lattice.bonds[kind];
    const HopKind& hop = lattice.crystal.hops[bond.hop];
    const u32 start = landscape.barrier_starts[number];
    const bool has_counts = !hop.counts.empty();
    const BondRule& rule = rules.emplace_back(
        BondRule{fixed_energy(elementary::log(hop.prefactor * gas.slowing[number])),
                 has_counts ? static_cast<i32>(start) : barriers[start],
                 fixed_energy(bond.self_energy / landscape.kT),
                 BondRule::traits_of(bond.species + 1, hop.law, has_counts)});

    const i32 lowest_barrier =
        *std::min_element(&barriers[start], &barriers[start] + lattice.surroundings(bond.hop));
    const std::array ends{site_energies[from * species + bond.species],
                          site_energies[to * species + bond.species]};
    for (u32 end = 0; end < 2; ++end) {
      const i32 lowest =
          activation_energy(hop.law, lowest_barrier, ends[end] + ranges[kind][end][1],
                            ends[1 - end] + ranges[kind][1 - end][0]);
      highest_log_rate = std::max(highest_log_rate, rule.attempt - lowest);
    }

    const Channels vector = channels_of(bond.vector, bond.species, species, axis);
    for (u32 channel = 0; channel < channel_count; ++channel) {
      if (step_units[channel] > 0) {
        steps[number].shifted[channel] =
            static_cast<i32>(std::lround(gas.steps[number][channel] / step_units[channel]));
      }
      true_steps[number].vector[channel] =
          static_cast<float>(vector[channel] / true_step_unit / std::sqrt(gas.slowing[number]));
    }
  }
  layout = {landscape.site_count,
            static_cast<u32>(rules.size()),
            append_words(words, site_energies),
            append_words(words, pair_energies),
            append_words(words, rules),
            append_words(words, barriers),
            append_words(words, steps),
            append_words(words, true_steps)};
}

}  // namespace fluxwalk::crystal
