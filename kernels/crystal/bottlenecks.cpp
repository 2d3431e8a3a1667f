#include "kernels/crystal/bottlenecks.hpp"

#include "kernels/sampling.hpp"

namespace fluxwalk::crystal {
namespace {

constexpr std::size_t bonds_to_draw = 1 << 20;

/// Of a resistance relative to another. Its square must stay a number.
constexpr double largest_logarithm = 300;

/// About the tensor's second eigenvalue over its first, if that is small.
double anisotropy_of(const Products& tensor) {
  double trace = 0;
  for (u32 axis = 0; axis < 3; ++axis) trace += tensor[product_of(axis, axis)];
  double squares = 0;
  for_each_product([&](u32 product, u32 a, u32 b) {
    squares += (a == b ? 1 : 2) * (tensor[product] / trace) * (tensor[product] / trace);
  });
  return trace > 0 ? (1 - squares) / 2 : 1;
}

/// One over the ideal gas's flux, for each bond of the lattice, in an arbitrary unit.
std::vector<Spread> draw_resistances(const Medium& medium, double kT, const IdealGasOptions& gas,
                                     Generator generator) {
  const Supercell& box = medium.box(1);
  std::vector<Spread> resistances(medium.lattice.bonds.size());
  double unit = 0;
  for (u32 sample = 0; sample * box.bonds.size() < bonds_to_draw; ++sample) {
    const Landscape landscape(medium.lattice, box, kT, {generator, sample});
    const std::vector<double> logs = log_fluxes(medium.lattice, landscape, gas);
    if (sample == 0) unit = std::ranges::max(logs);
    for (std::size_t bond = 0; bond < logs.size(); ++bond) {
      resistances[landscape.bonds[bond].kind].add(
          elementary::exp(std::clamp(unit - logs[bond], -largest_logarithm, largest_logarithm)));
    }
  }
  return resistances;
}

/// Each bond counts by its share of the resistance, and by the length that it stands for.
double averaging_length_of(const Lattice& lattice, u32 species,
                           const std::vector<Spread>& resistances) {
  constexpr double accuracy = 1e-3;
  std::vector<Network::Link> links;
  std::vector<double> variances;  // relative
  for (std::size_t kind = 0; kind < lattice.bonds.size(); ++kind) {
    const Lattice::Bond& bond = lattice.bonds[kind];
    if (bond.species != species) continue;
    const Spread& own = resistances[kind];
    links.push_back({bond.from, bond.to.site, bond.vector, 1 / own.mean()});
    variances.push_back(own.count() * (own.error() / own.mean()) * (own.error() / own.mean()));
  }
  const std::vector<Vector3> steps =
      Network(static_cast<u32>(lattice.sites.size()), links).corrected(accuracy);
  double total = 0;
  double weighted = 0;
  for (std::size_t link = 0; link < links.size(); ++link) {
    const double share = links[link].conductance * dot(steps[link], steps[link]);
    total += share;
    weighted += share * variances[link] * length_of(steps[link]);
  }
  return total > 0 ? weighted / total : 0;
}

}  // namespace

Bottlenecks::Bottlenecks(const Medium& medium, double kT, const IdealGasOptions& gas,
                         const Products& mobility, Generator generator)
    : cell_(medium.lattice.crystal.cell) {
  const Lattice& lattice = medium.lattice;
  if (!lattice.has_disorder()) return;
  std::vector<Spread> resistances;
  if (lattice.crystal.species == 1) anisotropy_ = anisotropy_of(medium.symmetry.average(mobility));
  for (u32 species = 0; species < lattice.crystal.species; ++species) {
    if (medium.is_single_file || Connections(lattice, 1U << species).dimensions == 1) {
      anisotropy_ = 0;
    } else if (lattice.crystal.species > 1 || !has_channels(medium.box(1))) {
      continue;
    }
    if (resistances.empty()) resistances = draw_resistances(medium, kT, gas, generator);
    averaging_length_ =
        std::max(averaging_length_, averaging_length_of(lattice, species, resistances));
  }
}

/// A particle goes about 1 / sqrt(anisotropy) sites along a channel before it leaves it.
bool Bottlenecks::has_channels(const Supercell& box) const {
  return anisotropy_ * elementary::pow(box.shape.site_count, 2.0 / cell_.dimensions) < 1;
}

double Bottlenecks::variance_across(const Supercell& box) const {
  if (!has_channels(box)) return 0;
  return averaging_length_ /
         elementary::pow(box.cells * std::abs(cell_.volume()), 1.0 / cell_.dimensions);
}

}  // namespace fluxwalk::crystal
