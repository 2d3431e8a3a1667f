#include "kernels/crystal/supercell.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fluxwalk::crystal {
namespace {

/// The smallest box only checks the next, which has four or eight times its sites.
constexpr std::array<double, 4> fewest_sites{0, 0, 100, 64};  // by dimension

/// A box's tables of affected bonds may have about this many entries.
constexpr double most_affected_entries = 1 << 26;

/// An ordered pattern must fit the box. In a small cell it often spans two cells, or on a plane
/// three, so the edges are multiples of that.
i32 cells_per_pattern(const Lattice& lattice) {
  constexpr std::size_t small_cell = 32;
  constexpr std::size_t simple_plane = 4;
  if (!lattice.has_pairs() || lattice.sites.size() >= small_cell) return 1;
  return lattice.crystal.cell.dimensions == 2 && lattice.sites.size() <= simple_plane ? 6 : 2;
}

double sites_in(const Lattice& lattice, const CellShift& cells) {
  return static_cast<double>(lattice.sites.size()) * cells[0] * cells[1] * cells[2];
}

/// Numbers the sites of a periodic box.
struct Numbering {
  CellShift counts;
  u32 sites_in_cell;

  [[nodiscard]] CellShift place_of(u32 cell) const {
    const auto number = static_cast<i32>(cell);
    return {number / (counts[1] * counts[2]), number / counts[2] % counts[1], number % counts[2]};
  }

  [[nodiscard]] u32 site(const CellShift& place, const SiteImage& image) const {
    i32 cell = 0;
    for (u32 edge = 0; edge < 3; ++edge) {
      const i32 count = counts[edge];
      cell = cell * count + ((place[edge] + image.shift[edge]) % count + count) % count;
    }
    return static_cast<u32>(cell) * sites_in_cell + image.site;
  }
};

void lay_out_tree(BoxShape& shape) {
  for (u32 count = shape.bond_count;; count = (count + branches - 1) / branches) {
    shape.level_start.at(shape.levels + 1) =
        shape.level_start[shape.levels] + (count + branches - 1) / branches * branches;
    ++shape.levels;
    if (count <= branches) return;
  }
}

}  // namespace

BoxLadder::BoxLadder(const Lattice& lattice) : smallest(lattice.crystal.smallest_box) {
  const UnitCell& cell = lattice.crystal.cell;
  const auto narrowest = [&] {
    double height = infinity;
    for (u32 edge = 0; edge < cell.dimensions; ++edge)
      height = std::min(height, smallest[edge] * cell.height(edge));
    return height;
  };
  // No particle may feel its own image, before or after a hop.
  const auto is_wide_enough = [&] { return narrowest() > lattice.reach * (1 + 1e-6); };
  const bool is_given = smallest != CellShift{};
  if (is_given && !is_wide_enough()) {
    throw CrystalError("", 0, "supercell",
                       fmt::format("is only {:.4g} wide, and must be wider than {:.4g}, which is "
                                   "how far a hop and what affects it reach",
                                   narrowest(), lattice.reach));
  }
  if (!is_given) {
    const i32 stride = cells_per_pattern(lattice);
    smallest = {stride, stride, cell.dimensions == 3 ? stride : 1};
    while ((!is_wide_enough() || sites_in(lattice, smallest) < fewest_sites[cell.dimensions]) &&
           sites_in(lattice, smallest) <= most_sites_in_box) {
      const double short_height = narrowest() * (1 + 1e-6);
      for (u32 edge = 0; edge < cell.dimensions; ++edge)
        smallest[edge] += smallest[edge] * cell.height(edge) <= short_height ? stride : 0;
    }
  }

  double entries_in_cell = 0;
  for (const Lattice::Bond& bond : lattice.bonds) {
    entries_in_cell +=
        static_cast<double>(2 + lattice.sites[bond.from].neighbours.size() +
                            lattice.sites[bond.to.site].neighbours.size() + bond.witnesses.size());
  }
  const double most_sites =
      std::min<double>(most_sites_in_box, most_affected_entries / entries_in_cell *
                                              static_cast<double>(lattice.sites.size()));
  while (std::ldexp(sites_in(lattice, smallest), static_cast<int>(rungs * cell.dimensions)) <=
         most_sites)
    ++rungs;
  if (rungs >= 2) return;
  throw CrystalError(
      "", 0, is_given ? "supercell" : "",
      fmt::format("the smallest box has {} cells, and one with edges twice as long would have more "
                  "than the {:.0f} sites that a box of this crystal may have{}",
                  fmt::join(std::span(smallest).first(cell.dimensions), " x "), most_sites,
                  is_given ? "" : "; shorten the longest hop, pair or near()"));
}

Supercell::Supercell(const Lattice& lattice, const BoxLadder& ladder, u32 rung) {
  const u32 species = lattice.crystal.species;
  const Numbering tiles{ladder.smallest, static_cast<u32>(lattice.sites.size())};
  Numbering numbering = tiles;
  for (u32 edge = 0; edge < lattice.crystal.cell.dimensions; ++edge) {
    numbering.counts[edge] <<= rung;
    cells *= static_cast<u32>(numbering.counts[edge]);
  }
  shape.site_count = cells * numbering.sites_in_cell;
  shape.bond_count = cells * static_cast<u32>(lattice.bonds.size());
  shape.species = species;
  for (const Lattice::Site& site : lattice.sites) {
    shape.neighbours_per_site =
        std::max(shape.neighbours_per_site, static_cast<u32>(site.neighbours.size()) * species);
  }
  lay_out_tree(shape);

  std::vector<BoxSite> sites;
  std::vector<BoxNeighbour> neighbours;
  std::vector<u32> witness_starts{0};
  std::vector<BoxWitness> witnesses;
  std::vector<std::vector<u32>> affected_by(shape.site_count);
  const bool has_disorder = lattice.has_disorder();
  for (u32 cell = 0; cell < cells; ++cell) {
    const CellShift place = numbering.place_of(cell);
    for (u32 site = 0; site < lattice.sites.size(); ++site) {
      sites.push_back({static_cast<u16>(tiles.site(place, {site, {}})),
                       static_cast<u16>(lattice.sites[site].kind)});
      for (const Lattice::Neighbour& other : lattice.sites[site].neighbours) {
        for (u32 felt_by = 0; felt_by < species; ++felt_by) {
          neighbours.push_back(BoxNeighbour::of(
              (felt_by + 1) * shape.site_count + numbering.site(place, other.image),
              (other.shell * species + felt_by) * (2 * species + 1) + species));
        }
      }
      // The first shell has no energy, so it pads the list.
      neighbours.resize(sites.size() * shape.neighbours_per_site,
                        BoxNeighbour::of(shape.site_count, species));
    }
    for (u32 kind = 0; kind < lattice.bonds.size(); ++kind) {
      const Lattice::Bond& bond = lattice.bonds[kind];
      const auto number = static_cast<u32>(bonds.size());
      bonds.push_back(BoxBond::of(numbering.site(place, {bond.from, {}}),
                                  numbering.site(place, bond.to), has_disorder ? number : kind));
      for (const u32 end : {bonds.back().from(), bonds.back().to()}) {
        affected_by[end].push_back(number);
        const CellShift home = numbering.place_of(end / numbering.sites_in_cell);
        for (const auto& other : lattice.sites[end % numbering.sites_in_cell].neighbours)
          affected_by[numbering.site(home, other.image)].push_back(number);
      }
      for (const Lattice::Witness& witness : bond.witnesses) {
        const u32 site = numbering.site(place, witness.image);
        witnesses.push_back(BoxWitness::of(site, witness.species + 1, witness.place_value));
        affected_by[site].push_back(number);
      }
      witness_starts.push_back(static_cast<u32>(witnesses.size()));
    }
  }

  std::vector<u32> affected_starts{0};
  std::vector<u32> affected;
  for (std::vector<u32>& nodes : affected_by) {
    for (u32 level = 0; level < shape.levels; ++level) {
      nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
      if (level == 0) affected_bonds += static_cast<double>(nodes.size()) / shape.site_count;
      affected.insert(affected.end(), nodes.begin(), nodes.end());
      affected_starts.push_back(static_cast<u32>(affected.size()));
      for (u32& node : nodes) node /= branches;
    }
  }

  std::vector<u32> words;
  shape.has_counts = lattice.has_counts();
  shape.bonds = append_words(words, bonds);
  shape.sites = append_words(words, sites);
  shape.neighbours = append_words(words, neighbours);
  shape.witness_starts = append_words(words, witness_starts);
  shape.witnesses = append_words(words, witnesses);
  shape.affected_starts = append_words(words, affected_starts);
  shape.affected = append_words(words, affected);
  geometry = std::make_shared<const std::vector<u32>>(std::move(words));
}

}  // namespace fluxwalk::crystal
