#include "kernels/crystal/landscape.hpp"

#include <fmt/format.h>

#include <numbers>
#include <utility>

#include "rng/stream.hpp"

namespace fluxwalk::crystal {
namespace {

using Variables = std::array<double, most_draws + most_counts>;

enum class Owner : u32 { site, bond };

/// The draws of one site or bond. A normal one comes from Box and Muller's formula.
Variables draw_for(const SampleName& name, Owner owner, u32 number,
                   const std::vector<FrozenDraw>& draws) {
  const Stream<u32> stream(name.generator, Purpose::disorder, 0, name.number,
                           static_cast<u32>(owner));
  Variables values{};
  for (u32 i = 0; i < draws.size(); ++i) {
    const Block<u32> words = stream.block(number * most_draws + i);
    const double uniform = (words[0] + (words[1] + 0.5) * 0x1p-32) * 0x1p-32;
    values[i] = draws[i] == FrozenDraw::uniform
                    ? uniform
                    : std::sqrt(-2 * elementary::log(uniform)) *
                          elementary::cos(2 * std::numbers::pi * words[2] * 0x1p-32);
  }
  return values;
}

double in_range(double energy, const char* list, std::size_t entry, const char* key) {
  if (std::abs(energy) <= largest_energy) return energy;
  throw CrystalError(
      list, entry, key,
      std::isnan(energy)
          ? "is not a number for some of its draws or counts"
          : fmt::format("reaches {:.4g} kT, and its size may be {:g} kT at most; give walkers.kT "
                        "in the unit of the energies",
                        energy, largest_energy));
}

void append_barriers(const Lattice& lattice, u32 hop, Variables variables, double kT,
                     std::vector<double>& barriers) {
  for (u32 surroundings = 0; surroundings < lattice.surroundings(hop); ++surroundings) {
    u32 rest = surroundings;
    u32 count = most_draws;
    for (const u32 values : lattice.digits[hop])
      variables[count++] = std::exchange(rest, rest / values) % values;
    barriers.push_back(
        in_range(lattice.crystal.hops[hop].barrier(variables) / kT, "hop", hop, "barrier"));
  }
}

}  // namespace

BySpecies site_energies_of(const Crystal& crystal, u32 kind, std::span<const double> draws,
                           double kT) {
  BySpecies energies{};
  for (u32 species = 0; species < crystal.species; ++species) {
    energies[species] =
        in_range(crystal.sites[kind].energies[species](draws) / kT, "site", kind, "energy");
  }
  return energies;
}

Landscape::Landscape(const Lattice& lattice, const Supercell& box, double given_kT,
                     const SampleName& name)
    : kT(given_kT), species_(lattice.crystal.species) {
  const Crystal& crystal = lattice.crystal;
  const u32 cells = lattice.has_disorder() ? box.cells : 1;
  site_count = cells * static_cast<u32>(lattice.sites.size());
  in_range(lattice.pair_strength() / kT, "", 0, "pair");
  for (u32 site = 0; site < site_count; ++site) {
    const u32 kind = lattice.sites[site % lattice.sites.size()].kind;
    const BySpecies energies = site_energies_of(
        crystal, kind, draw_for(name, Owner::site, site, crystal.sites[kind].draws), kT);
    site_energies.insert(site_energies.end(), energies.begin(), energies.begin() + species_);
  }

  std::vector<u32> shared_starts;  // by kind of hop, for those without draws
  for (u32 hop = 0; hop < crystal.hops.size(); ++hop) {
    shared_starts.push_back(static_cast<u32>(barriers.size()));
    if (crystal.hops[hop].draws.empty()) append_barriers(lattice, hop, {}, kT, barriers);
  }
  for (u32 cell = 0; cell < cells; ++cell) {
    for (u32 kind = 0; kind < lattice.bonds.size(); ++kind) {
      const Lattice::Bond& bond = lattice.bonds[kind];
      const BoxBond& in_box = box.bonds[bonds.size()];
      bonds.push_back({in_box.from() % site_count, in_box.to() % site_count, kind});
      const std::vector<FrozenDraw>& draws = crystal.hops[bond.hop].draws;
      barrier_starts.push_back(draws.empty() ? shared_starts[bond.hop]
                                             : static_cast<u32>(barriers.size()));
      if (draws.empty()) continue;
      append_barriers(lattice, bond.hop,
                      draw_for(name, Owner::bond, cell * lattice.paths + bond.path, draws), kT,
                      barriers);
    }
  }
}

}  // namespace fluxwalk::crystal
