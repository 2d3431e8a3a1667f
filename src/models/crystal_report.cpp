// What `check` says of a crystal, so that its user sees whether it was built as it was meant.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "kernels/crystal/sample.hpp"
#include "src/models/crystal.hpp"

namespace fluxwalk {
namespace {

std::string range_text(const Range& range) {
  const std::string least = fmt::format("{:.4g}", range.least);
  const std::string most = fmt::format("{:.4g}", range.most);
  return least == most ? least : least + " to " + most;
}

std::string describe_site(const crystal::Lattice& lattice, u32 kind) {
  const crystal::SiteKind& own = lattice.crystal.sites[kind];
  std::vector<std::set<std::pair<u32, bool>>> paths(lattice.sites.size());
  for (const crystal::Lattice::Bond& bond : lattice.bonds) {
    paths[bond.from].insert({bond.path, false});
    paths[bond.to.site].insert({bond.path, true});
  }
  Range hops;
  Range neighbours;
  for (std::size_t site = 0; site < paths.size(); ++site) {
    if (lattice.sites[site].kind != kind) continue;
    hops.include(static_cast<double>(paths[site].size()));
    neighbours.include(static_cast<double>(lattice.sites[site].neighbours.size()));
  }
  return fmt::format("site {}: {} in a cell, each with {} hops{}{}", own.name, own.positions.size(),
                     range_text(hops),
                     lattice.has_pairs()
                         ? " and " + range_text(neighbours) + " neighbours that give a pair energy"
                         : "",
                     own.draws.empty() ? "" : ", and an energy of its own");
}

/// Of a particle that is alone, both ways along each bond of a landscape.
std::vector<Range> lone_rates(const crystal::Lattice& lattice,
                              const crystal::Landscape& landscape) {
  std::vector<Range> rates(lattice.crystal.hops.size());
  for (std::size_t number = 0; number < landscape.bonds.size(); ++number) {
    const auto& [from, to, kind] = landscape.bonds[number];
    const crystal::Lattice::Bond& bond = lattice.bonds[kind];
    const crystal::HopKind& hop = lattice.crystal.hops[bond.hop];
    for (const auto& [start, end] : {std::pair(from, to), std::pair(to, from)}) {
      rates[bond.hop].include(
          hop.prefactor *
          std::exp(-activation_energy(hop.law, landscape.barriers[landscape.barrier_starts[number]],
                                      landscape.site_energy(start, bond.species),
                                      landscape.site_energy(end, bond.species))));
    }
  }
  return rates;
}

std::string describe_hop(const crystal::Lattice& lattice, u32 hop, const Range& rates) {
  constexpr std::size_t most_listed = 6;
  const crystal::Crystal& crystal = lattice.crystal;
  const std::string name =
      fmt::format("hop {} ({}-{})", hop, crystal.sites[crystal.hops[hop].between[0]].name,
                  crystal.sites[crystal.hops[hop].between[1]].name);
  std::map<u32, double> lengths;  // by path
  for (const crystal::Lattice::Bond& bond : lattice.bonds) {
    if (bond.hop == hop) lengths[bond.path] = crystal::length_of(bond.vector);
  }
  if (lengths.empty()) return name + ": never made, since its prefactor is 0";
  Range all;
  std::map<double, std::size_t> counts;  // by rounded length
  for (const auto& [path, length] : lengths) {
    all.include(length);
    ++counts[std::stod(fmt::format("{:.4g}", length))];
  }
  std::vector<std::string> parts;
  for (const auto& [length, count] : counts)
    parts.push_back(fmt::format("{} of length {:g}", count, length));
  if (parts.size() > most_listed)
    parts = {fmt::format("{} of length {}", lengths.size(), range_text(all))};
  return fmt::format("{}: bonds in a cell: {}; a lone particle's rate is {}", name,
                     fmt::join(parts, ", "), range_text(rates));
}

/// Such as "x yes, y yes, z no".
std::string describe_connections(const crystal::Connections& connections, u32 dimensions) {
  std::vector<std::string> parts;
  for (u32 axis = 0; axis < dimensions; ++axis)
    parts.push_back(fmt::format("{} {}", axis_names[axis], connections.along[axis] ? "yes" : "no"));
  constexpr std::array forms{"closed cages", "channels", "planes",
                             "one network in three dimensions"};
  return fmt::format("hops connect along {}, and form {}", fmt::join(parts, ", "),
                     forms.at(connections.dimensions));
}

/// The crystal as one of its species sees it when it is alone.
crystal::Crystal alone_in(crystal::Crystal crystal, u32 species) {
  crystal.species = 1;
  crystal.pairs.clear();
  for (crystal::SiteKind& kind : crystal.sites) kind.energies = {kind.energies[species]};
  for (crystal::HopKind& hop : crystal.hops) {
    hop.species = hop.species >> species & 1;
    for (crystal::Count& count : hop.counts) count.species = 0;
  }
  return crystal;
}

std::vector<std::string> describe_lone_particle(CrystalSetup setup, u32 species,
                                                const Sampling& sampling, Engine& engine) {
  const u32 dimensions = setup.medium->lattice.crystal.cell.dimensions;
  const crystal::Connections connections(setup.medium->lattice, 1U << species);
  const std::string subject = setup.species.size() > 1 ? setup.species[species] + ": " : "";
  std::vector lines{subject + describe_connections(connections, dimensions)};
  if (connections.dimensions == 0) return lines;
  setup.medium =
      std::make_shared<crystal::Medium>(alone_in(setup.medium->lattice.crystal, species));
  const crystal::Question question{crystal::Filling::of({}, 1), setup.kT({}), 0, dimensions};
  const crystal::Answer answer = setup.measure(engine, sampling, {&question, 1})[0];
  lines.push_back(subject + "the lone particle's diffusivity, in the grid's units:");
  std::vector<std::vector<std::string>> cells;
  for (u32 a = 0; a < dimensions; ++a) {
    cells.push_back({" "});
    const double area = setup.scale * setup.scale;
    const double size = area * answer.value.diffusivity[crystal::product_of(a, a)];
    for (u32 b = 0; b < dimensions; ++b) {
      constexpr double rounding = 1e-9;
      const double value = area * answer.value.diffusivity[crystal::product_of(a, b)];
      const double error = area * answer.error.diffusivity[crystal::product_of(a, b)];
      cells.back().push_back(
          error > rounding * size
              ? with_error(value, error)
              : fmt::format("{:.6g}", std::abs(value) > rounding * size ? value : 0));
    }
  }
  for (const std::string& line : split(align(cells), '\n')) {
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

}  // namespace

std::vector<std::string> doubts_about(const crystal::Lattice& lattice,
                                      const crystal::Landscape& landscape) {
  constexpr double share_for_one_site = 0.1;   // of the longest hop
  constexpr double negligible_barrier = 0.01;  // in kT
  std::vector<bool> has_hops(lattice.crystal.sites.size());
  Range lengths;
  for (const crystal::Lattice::Bond& bond : lattice.bonds) {
    has_hops[lattice.sites[bond.from].kind] = has_hops[lattice.sites[bond.to.site].kind] = true;
    lengths.include(crystal::length_of(bond.vector));
  }
  std::vector<std::string> doubts;
  for (std::size_t kind = 0; kind < has_hops.size(); ++kind) {
    const crystal::SiteKind& own = lattice.crystal.sites[kind];
    if (!has_hops[kind]) {
      doubts.push_back(fmt::format(
          "no hop leads to site {}, and yet it holds its share of the particles; list only the "
          "sites that they can reach",
          own.name));
    }
    double nearest = infinity;
    for (const crystal::Vector3& other : std::span(own.positions).subspan(1)) {
      const crystal::Vector3 offset =
          crystal::nearest_image(crystal::operator-(other, own.positions[0]));
      nearest = std::min(nearest,
                         crystal::length_of(crystal::combine(lattice.crystal.cell.edges, offset)));
    }
    if (nearest < share_for_one_site * lengths.most) {
      doubts.push_back(fmt::format(
          "two sites {} are only {:.2g} apart, and each can hold a particle; if they are one "
          "special position, give it to three decimals, or as a fraction such as \"1/3\"",
          own.name, nearest));
    }
  }
  Range barriers;
  for (const double barrier : landscape.barriers) barriers.include(barrier);
  if (barriers.size() > 0 && barriers.size() < negligible_barrier) {
    doubts.push_back(
        fmt::format("no barrier is above {:.2g} kT; kT is an energy, in the unit of the barriers",
                    barriers.size()));
  }
  return doubts;
}

std::vector<std::string> report_crystal(const CrystalSetup& setup, const Sampling& sampling,
                                        Engine& engine) {
  const crystal::Medium& medium = *setup.medium;
  const crystal::Lattice& lattice = medium.lattice;
  const crystal::UnitCell& cell = lattice.crystal.cell;
  const double volume = std::abs(cell.volume()) * std::pow(setup.scale, cell.dimensions);
  std::vector lines{fmt::format(
      "{} is a crystal with {} site{} in a cell, which is {:.6g} in a unit {} of the grid",
      setup.home, lattice.sites.size(), lattice.sites.size() > 1 ? "s" : "",
      static_cast<double>(lattice.sites.size()) / volume,
      cell.dimensions == 3 ? "volume" : "area")};
  const auto add = [&](const std::string& line) { lines.push_back("  " + line); };
  std::ranges::for_each(setup.remarks, add);
  for (u32 kind = 0; kind < lattice.crystal.sites.size(); ++kind) add(describe_site(lattice, kind));

  const crystal::Landscape landscape(lattice, medium.box(1), setup.kT({}), {});
  const std::vector<Range> rates = lone_rates(lattice, landscape);
  Range all;
  for (u32 hop = 0; hop < rates.size(); ++hop) {
    add(describe_hop(lattice, hop, rates[hop]));
    all.include(rates[hop]);
  }
  const crystal::Sample sample(lattice, landscape,
                               {lattice, landscape, {.potentials = {}, .accuracy = 1}}, 0);
  add(fmt::format(
      "the range of rates{}{} is {} for a lone particle{}", setup.kT.varies() ? " at t = 0" : "",
      lattice.has_disorder() ? fmt::format(" in a sample of {} sites", landscape.site_count) : "",
      range_text(all),
      lattice.has_interactions()
          ? fmt::format(", and up to {:.4g} among others",
                        std::exp(crystal::real_energy(sample.highest_log_rate)))
          : ""));
  for (u32 species = 0; species < lattice.crystal.species; ++species)
    std::ranges::for_each(describe_lone_particle(setup, species, sampling, engine), add);
  add(fmt::format("the first boxes have {} and {} sites", medium.box(0).shape.site_count,
                  medium.box(1).shape.site_count));
  return lines;
}

}  // namespace fluxwalk
