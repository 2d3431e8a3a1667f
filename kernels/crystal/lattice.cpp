#include "kernels/crystal/lattice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace fluxwalk::crystal {
namespace {

/// A distance that equals a limit but for rounding is within it.
constexpr double slack = 1 + 1e-9;

/// Sites closer than this share of their mean spacing are one place, written twice.
constexpr double coinciding = 5e-3;

/// No search looks at more sites than this, so a distance in the wrong unit is refused at once.
constexpr double most_searched = 1 << 18;

bool holds(const Range& distances, double distance) {
  return distance > distances.least * slack && distance <= distances.most * slack;
}

bool has_bit(u32 set, u32 member) { return (set >> member & 1) != 0; }

/// Runs `work`, and blames a key for any `InputError` of it.
template <class Work>
auto blaming(const char* list, std::size_t entry, const char* key, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw CrystalError(list, entry, key, error.what());
  }
}

}  // namespace

Lattice::Lattice(Crystal description) : crystal(std::move(description)) {
  expect(crystal.species <= most_species && crystal.sites.size() <= most_site_kinds,
         "a crystal is within its limits");
  place_sites();
  find_neighbours();
  const double pair_reach = reach;
  for (u32 hop = 0; hop < crystal.hops.size(); ++hop) {
    blaming("hop", hop, "within", [&] { find_bonds(hop); });
    blaming("hop", hop, "barrier", [&] { find_witnesses(hop); });
  }
  if (bonds.empty()) throw CrystalError("", 0, "hop", "every prefactor is 0, so nothing can move");
  for (Bond& bond : bonds) {
    reach = std::max(reach, pair_reach + length_of(bond.vector));
    for (const Neighbour& neighbour : sites[bond.from].neighbours) {
      if (neighbour.image == bond.to)
        bond.self_energy = shells[neighbour.shell][bond.species][bond.species];
    }
  }
}

std::vector<Lattice::Found> Lattice::sites_about(const Vector3& point, double radius) const {
  const UnitCell& cell = crystal.cell;
  Vector3 span{};  // of the sphere along each edge, in cells
  auto searched = static_cast<double>(sites.size());
  for (u32 edge = 0; edge < cell.dimensions; ++edge) {
    span[edge] = radius * slack / cell.height(edge);
    searched *= 2 * span[edge] + 1;
  }
  if (searched > most_searched) {
    throw InputError(fmt::format(
        "{:g} reaches across too many cells; it is in the unit of the cell, whose edges are "
        "{:g} and {:g} long",
        radius, length_of(cell.edges[0]), length_of(cell.edges[1])));
  }
  std::vector<Found> found;
  for (u32 site = 0; site < sites.size(); ++site) {
    const Vector3 offset = sites[site].position - point;
    const auto first = [&](u32 edge) { return std::ceil(-span[edge] - offset[edge]); };
    const auto last = [&](u32 edge) {
      return static_cast<i32>(std::floor(span[edge] - offset[edge]));
    };
    for (auto i = static_cast<i32>(first(0)); i <= last(0); ++i) {
      for (auto j = static_cast<i32>(first(1)); j <= last(1); ++j) {
        for (auto k = static_cast<i32>(first(2)); k <= last(2); ++k) {
          const Vector3 vector = cell.cartesian(offset + Vector3{1.0 * i, 1.0 * j, 1.0 * k});
          const double distance = length_of(vector);
          if (distance <= radius * slack) found.push_back({{site, {i, j, k}}, vector, distance});
        }
      }
    }
  }
  return found;
}

void Lattice::place_sites() {
  const UnitCell& cell = crystal.cell;
  std::size_t count = 0;
  for (std::size_t kind = 0; kind < crystal.sites.size(); ++kind) {
    count += crystal.sites[kind].positions.size();
    if (count > most_sites_in_cell) {
      throw CrystalError("site", kind, "at",
                         fmt::format("a cell may have at most {} sites", most_sites_in_cell));
    }
  }
  const double spacing =
      std::pow(std::abs(cell.volume()) / static_cast<double>(count), 1.0 / cell.dimensions);
  for (u32 kind = 0; kind < crystal.sites.size(); ++kind) {
    for (Vector3 position : crystal.sites[kind].positions) {
      for (double& coordinate : position) coordinate -= std::floor(coordinate);
      for (const Site& other : sites) {
        const double distance = length_of(cell.cartesian(nearest_image(position - other.position)));
        if (distance > coinciding * spacing) continue;
        throw CrystalError(
            "site", kind, "at",
            fmt::format("a site {} and a site {} coincide at [{:.4g}]; give each place once, and "
                        "with a space group only one of those that it makes equivalent",
                        crystal.sites[kind].name, crystal.sites[other.kind].name,
                        fmt::join(std::span(position).first(cell.dimensions), ", ")));
      }
      sites.push_back({kind, position});
    }
  }
}

void Lattice::find_neighbours() {
  if (crystal.pairs.empty()) return;
  const auto furthest = static_cast<std::size_t>(
      std::ranges::max_element(crystal.pairs, {},
                               [](const PairEnergy& pair) { return pair.distances.most; }) -
      crystal.pairs.begin());
  std::vector<bool> is_used(crystal.pairs.size());
  for (Site& site : sites) {
    const std::vector<Found> about = blaming("pair", furthest, "within", [&] {
      return sites_about(site.position, crystal.pairs[furthest].distances.most);
    });
    for (const Found& found : about) {
      PairEnergies energies{};
      for (std::size_t entry = 0; entry < crystal.pairs.size(); ++entry) {
        const PairEnergy& pair = crystal.pairs[entry];
        if (!holds(pair.distances, found.distance)) continue;
        is_used[entry] = true;
        for (u32 a = 0; a < crystal.species; ++a) {
          for (u32 b = 0; b < crystal.species; ++b) {
            if ((has_bit(pair.species[0], a) && has_bit(pair.species[1], b)) ||
                (has_bit(pair.species[0], b) && has_bit(pair.species[1], a)))
              energies[a][b] += pair.energy;
          }
        }
      }
      const auto shell = static_cast<u32>(std::ranges::find(shells, energies) - shells.begin());
      if (shell == 0) continue;
      if (shell == shells.size()) shells.push_back(energies);
      site.neighbours.push_back({found.image, shell});
      reach = std::max(reach, found.distance);
    }
    if (site.neighbours.size() > most_neighbours) {
      throw CrystalError("pair", furthest, "within",
                         fmt::format("gives a site {} neighbours, and it may have at most {}",
                                     site.neighbours.size(), most_neighbours));
    }
  }
  for (std::size_t entry = 0; entry < is_used.size(); ++entry) {
    if (is_used[entry]) continue;
    throw CrystalError("pair", entry, "within",
                       "finds no pair of sites; " + describe_nearest({{~0U, ~0U}, {}}));
  }
}

/// A kind of ~0 stands for any.
std::string Lattice::describe_nearest(const HopKind& hop) const {
  constexpr std::size_t shown = 4;
  constexpr double same_distance = 1e-4;
  const auto is_of = [&](u32 site, u32 kind) { return kind == ~0U || sites[site].kind == kind; };
  std::vector<double> distances;
  try {
    for (double radius = crystal.cell.height(0) / 4; distances.size() < shown; radius *= 1.5) {
      std::vector<double> all;
      for (u32 site = 0; site < sites.size(); ++site) {
        if (!is_of(site, hop.between[0])) continue;
        for (const Found& found : sites_about(sites[site].position, radius)) {
          if (found.distance > 0 && is_of(found.image.site, hop.between[1]))
            all.push_back(found.distance);
        }
      }
      std::ranges::sort(all);
      distances.clear();
      for (const double distance : all) {
        if (distances.empty() || distance > distances.back() * (1 + same_distance))
          distances.push_back(distance);
      }
    }
  } catch (const InputError&) {
    // Those that a wide search has found so far serve.
  }
  distances.resize(std::min(shown, distances.size()));
  return fmt::format("the nearest distances are {:.5g}", fmt::join(distances, ", "));
}

void Lattice::find_bonds(u32 hop) {
  const HopKind& kind = crystal.hops[hop];
  const u32 before = paths;
  std::vector<std::size_t> ways_out(sites.size() * most_species);
  const auto count_ways = [&](const Bond& bond) {
    for (const u32 end : {bond.from, bond.to.site}) {
      if (++ways_out[end * most_species + bond.species] > most_hops_from_site)
        throw InputError(fmt::format("a site may have at most {} hops", most_hops_from_site));
    }
  };
  std::ranges::for_each(bonds, count_ways);
  for (u32 from = 0; from < sites.size(); ++from) {
    if (sites[from].kind != kind.between[0]) continue;
    for (const Found& found : sites_about(sites[from].position, kind.distances.most)) {
      const auto& [to, shift] = found.image;
      if (sites[to].kind != kind.between[1] || !holds(kind.distances, found.distance)) continue;
      // Between sites of one kind, each bond is found from both its ends.
      if (kind.between[0] == kind.between[1] && std::pair(to, shift) < std::pair(from, CellShift{}))
        continue;
      for (u32 species = 0; species < crystal.species; ++species) {
        if (!has_bit(kind.species, species)) continue;
        count_ways(bonds.emplace_back(Bond{from, found.image, found.vector, hop, species, paths}));
      }
      ++paths;
    }
  }
  if (paths > before) return;
  throw InputError(fmt::format("finds no hop between {} and {}; {}",
                               crystal.sites[kind.between[0]].name,
                               crystal.sites[kind.between[1]].name, describe_nearest(kind)));
}

void Lattice::find_witnesses(u32 hop) {
  const HopKind& kind = crystal.hops[hop];
  digits.emplace_back();
  if (std::ranges::count(bonds, hop, &Bond::hop) == 0) return;
  for (const Count& count : kind.counts) {
    const u32 place_value = surroundings(hop);
    std::size_t most = 0;
    for (Bond& bond : bonds) {
      if (bond.hop != hop) continue;
      const auto& [i, j, k] = bond.to.shift;
      const Vector3 middle = 0.5 * (sites[bond.from].position + sites[bond.to.site].position +
                                    Vector3{1.0 * i, 1.0 * j, 1.0 * k});
      const std::size_t before = bond.witnesses.size();
      for (const Found& found : sites_about(middle, count.radius)) {
        // One end has the mover, and the other is empty.
        if (found.image == bond.to || found.image == SiteImage{bond.from, {}}) continue;
        bond.witnesses.push_back({found.image, count.species, place_value});
        reach = std::max(reach, found.distance + length_of(bond.vector) / 2);
      }
      most = std::max(most, bond.witnesses.size() - before);
      if (bond.witnesses.size() > most_neighbours)
        throw InputError(fmt::format("near() may look at {} sites at most", most_neighbours));
    }
    if (most == 0) {
      throw InputError(fmt::format(
          "near() finds no site within {:g} of the midpoint of any hop, but for its two ends",
          count.radius));
    }
    digits.back().push_back(static_cast<u32>(most + 1));
    const std::size_t limit =
        kind.draws.empty() ? most_surroundings : most_surroundings_with_disorder;
    if (surroundings(hop) > limit) {
      throw InputError(fmt::format(
          "its counts can take at least {} combinations of values, and may take {}{}; use smaller "
          "radii, or fewer calls of near()",
          surroundings(hop), limit, kind.draws.empty() ? "" : " beside a draw"));
    }
  }
}

u32 Lattice::surroundings(u32 hop) const {
  u32 product = 1;
  for (const u32 values : digits[hop]) product *= values;
  return product;
}

bool Lattice::has_disorder() const {
  const auto draws = [](const auto& kind) { return !kind.draws.empty(); };
  return std::ranges::any_of(crystal.sites, draws) || std::ranges::any_of(crystal.hops, draws);
}

bool Lattice::has_counts() const {
  return std::ranges::any_of(crystal.hops, [](const HopKind& hop) { return !hop.counts.empty(); });
}

bool Lattice::is_single_file() const {
  std::vector<std::set<std::pair<u32, CellShift>>> ways(sites.size());
  for (const Bond& bond : bonds) {
    const auto& [i, j, k] = bond.to.shift;
    ways[bond.from].insert({bond.to.site, bond.to.shift});
    ways[bond.to.site].insert({bond.from, {-i, -j, -k}});
  }
  return std::ranges::all_of(ways, [](const auto& ends) { return ends.size() <= 2; });
}

double Lattice::strongest(const std::function<double(double)>& effect) const {
  std::vector<double> by_shell(shells.size());
  for (std::size_t shell = 1; shell < shells.size(); ++shell) {
    for (const BySpecies& row : shells[shell]) {
      for (const double energy : row) by_shell[shell] = std::max(by_shell[shell], effect(energy));
    }
  }
  double most = 0;
  for (const Site& site : sites) {
    double sum = 0;
    for (const Neighbour& neighbour : site.neighbours) sum += by_shell[neighbour.shell];
    most = std::max(most, sum);
  }
  return most;
}

double Lattice::pair_strength() const {
  return strongest([](double energy) { return std::abs(energy); });
}

double Lattice::energy_when_full(u32 site) const {
  double energy = 0;
  for (const Neighbour& neighbour : sites[site].neighbours) energy += shells[neighbour.shell][0][0];
  return energy;
}

}  // namespace fluxwalk::crystal
