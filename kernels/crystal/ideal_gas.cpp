#include "kernels/crystal/ideal_gas.hpp"

#include "kernels/crystal/ideal_isotherm.hpp"

namespace fluxwalk::crystal {
namespace {

/// A bond this much above the critical one is as good as infinite.
constexpr double highest_contrast = 1e16;

/// The logarithm of the least conductance, relative to the highest.
constexpr double faintest = -600;

/// The extrapolation over the cap sees a slowed bond that is this much slower than it seems.
constexpr double harmless_slowness = 8;

/// The place in the landscape's list of the barrier that the ideal gas meets.
u32 ideal_barrier(const Lattice& lattice, const Landscape& landscape, std::size_t bond,
                  bool is_full) {
  u32 place = landscape.barrier_starts[bond];
  for (const Lattice::Witness& witness : lattice.bonds[landscape.bonds[bond].kind].witnesses)
    place += is_full ? witness.place_value : 0;
  return place;
}

}  // namespace

Range barrier_changes(const Lattice& lattice, const Landscape& landscape, std::size_t bond,
                      bool is_full) {
  const auto [lowest, highest] = std::ranges::minmax(
      std::span(landscape.barriers)
          .subspan(landscape.barrier_starts[bond],
                   lattice.surroundings(lattice.bonds[landscape.bonds[bond].kind].hop)));
  const double ideal = landscape.barriers[ideal_barrier(lattice, landscape, bond, is_full)];
  return {lowest - ideal, highest - ideal};
}

std::vector<double> log_fluxes(const Lattice& lattice, const Landscape& landscape,
                               const IdealGasOptions& options) {
  const u32 species = lattice.crystal.species;
  std::vector<BySpecies> energies(landscape.site_count);
  std::vector<double> log_holes;  // the logarithm of the probability of a hole
  for (u32 site = 0; site < landscape.site_count; ++site) {
    for (u32 one = 0; one < species; ++one) energies[site][one] = landscape.site_energy(site, one);
    if (options.is_full) {
      energies[site][0] +=
          lattice.energy_when_full(site % static_cast<u32>(lattice.sites.size())) / landscape.kT;
    }
    // The likeliest occupant's probability cannot underflow.
    const auto p = site_probabilities(energies[site], options.potentials, species);
    const auto likeliest = static_cast<u32>(std::ranges::max_element(p) - p.begin());
    log_holes.push_back(elementary::log(p[likeliest]));
    if (likeliest > 0)
      log_holes.back() -= options.potentials[likeliest - 1] - energies[site][likeliest - 1];
  }
  std::vector<double> log_prefactors;
  for (const HopKind& hop : lattice.crystal.hops)
    log_prefactors.push_back(elementary::log(hop.prefactor));

  std::vector<double> logs;
  for (const auto& [from, to, kind] : landscape.bonds) {
    const Lattice::Bond& bond = lattice.bonds[kind];
    const u32 barrier = ideal_barrier(lattice, landscape, logs.size(), options.is_full);
    const double missing_neighbour = options.is_full ? bond.self_energy / landscape.kT : 0;
    const double before = energies[from][bond.species];
    const double after = energies[to][bond.species];
    logs.push_back(log_holes[from] + options.potentials[bond.species] - before + log_holes[to] +
                   log_prefactors[bond.hop] -
                   activation_energy(lattice.crystal.hops[bond.hop].law,
                                     landscape.barriers[barrier], before - missing_neighbour,
                                     after - missing_neighbour));
  }
  return logs;
}

Channels channels_of(const Vector3& vector, u32 species, u32 species_count, u32 axis) {
  if (species_count == 1) return {vector[0], vector[1], vector[2]};
  Channels channels{};
  channels[species] = vector[axis];
  return channels;
}

IdealGas::IdealGas(const Lattice& lattice, const Landscape& landscape,
                   const IdealGasOptions& options)
    : steps(landscape.bonds.size()), slowing(landscape.bonds.size(), 1) {
  const std::vector<double> logs = log_fluxes(lattice, landscape, options);
  const double pair_energies = lattice.pair_strength() / landscape.kT;
  const double share_among_pairs =
      std::min(1.0, harmless_slowness * elementary::exp(-pair_energies));
  for (u32 species = 0; species < lattice.crystal.species; ++species) {
    std::vector<u32> numbers;
    double highest = -infinity;
    for (u32 number = 0; number < logs.size(); ++number) {
      if (lattice.bonds[landscape.bonds[number].kind].species != species) continue;
      numbers.push_back(number);
      highest = std::max(highest, logs[number]);
    }
    std::vector<Network::Link> links;
    for (const u32 number : numbers) {
      const auto& [from, to, kind] = landscape.bonds[number];
      links.push_back({from, to, lattice.bonds[kind].vector,
                       elementary::exp(std::max(logs[number] - highest, faintest))});
    }
    const double unit = elementary::exp(highest) / landscape.site_count;
    const auto channels = [&](const Vector3& vector) {
      return channels_of(vector, species, lattice.crystal.species, options.axis);
    };
    Network network(landscape.site_count, links);
    const double critical = network.critical_conductance(options.wanted_axes);
    for (Network::Link& link : network.links) {
      add_square(uncorrelated, unit * link.conductance, channels(link.vector));
      if (critical > 0) link.conductance = std::min(link.conductance, highest_contrast * critical);
    }
    const auto conduct = [&](Products& sum) {
      const std::vector<Vector3> vectors = network.corrected(options.accuracy);
      for (std::size_t i = 0; i < vectors.size(); ++i) {
        steps[numbers[i]] = channels(vectors[i]);
        add_square(sum, unit * network.links[i].conductance, steps[numbers[i]]);
      }
    };
    conduct(mobility);
    const bool is_slowed = std::isfinite(options.flicker_cap) && critical > 0;
    for (std::size_t i = 0; i < links.size(); ++i) {
      double& conductance = network.links[i].conductance;
      conductance = links[i].conductance;
      if (is_slowed && conductance > critical * (1 + 1e-9)) {
        // A bond may be slowed only as far as it is fast among any neighbours.
        const Range changes = barrier_changes(lattice, landscape, numbers[i], options.is_full);
        const double slowest = conductance * share_among_pairs * elementary::exp(-changes.most);
        slowing[numbers[i]] = 1 / (1 + slowest / (options.flicker_cap * critical));
        conductance *= slowing[numbers[i]];
      }
      hop_rate += 2 * unit * conductance;
      useful_hop_rate += 2 * unit * (critical > 0 ? std::min(conductance, critical) : conductance);
    }
    if (is_slowed) conduct(slowed_mobility);
  }
  if (!std::isfinite(options.flicker_cap)) slowed_mobility = mobility;
}

Connections::Connections(const Lattice& lattice, u32 species) {
  constexpr double rounding = 1e-6;
  std::vector<Network::Link> links;
  for (const Lattice::Bond& bond : lattice.bonds) {
    if ((species >> bond.species & 1) != 0)
      links.push_back({bond.from, bond.to.site, bond.vector, 1});
  }
  std::vector<Vector3> basis;  // orthonormal
  for (Vector3 winding : Network(static_cast<u32>(lattice.sites.size()), links).windings()) {
    for (u32 axis = 0; axis < 3; ++axis) along[axis] = along[axis] || winding[axis] != 0;
    const double length = length_of(winding);
    for (const Vector3& known : basis) winding = winding - dot(winding, known) * known;
    if (length_of(winding) > rounding * length) basis.push_back(1 / length_of(winding) * winding);
  }
  dimensions = static_cast<u32>(basis.size());
}

}  // namespace fluxwalk::crystal
