#include "kernels/crystal/ideal_isotherm.hpp"

#include <map>

#include "kernels/crystal/energy_distribution.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk::crystal {

std::array<double, most_species + 1> site_probabilities(const BySpecies& energies,
                                                        const BySpecies& potentials, u32 species) {
  std::array<double, most_species + 1> weights{};
  for (u32 one = 0; one < species; ++one) weights[one + 1] = potentials[one] - energies[one];
  const double highest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : std::span(weights).first(species + 1))
    total += weight = weight == highest ? 1 : elementary::exp(weight - highest);
  for (double& weight : weights) weight /= total;
  return weights;
}

IdealIsotherm::IdealIsotherm(const Lattice& lattice, double kT, bool is_full, std::size_t points)
    : species_(lattice.crystal.species) {
  const Crystal& crystal = lattice.crystal;
  if (std::ranges::any_of(crystal.sites, [](const SiteKind& kind) { return !kind.draws.empty(); }))
    rules_ = independent_rules;
  for (u32 kind = 0; kind < crystal.sites.size(); ++kind) {
    std::map<double, double> backgrounds;
    for (u32 site = 0; site < lattice.sites.size(); ++site) {
      if (lattice.sites[site].kind != kind) continue;
      backgrounds[is_full ? lattice.energy_when_full(site) / kT : 0] +=
          1 / static_cast<double>(lattice.sites.size());
    }
    for (u32 rule = 0; rule < rules_; ++rule) {
      for (const auto& [energies, weight] : energy_distribution(crystal, kind, kT, rule, points)) {
        for (const auto& [background, share] : backgrounds) {
          levels_.push_back({energies, weight * share / rules_, kind, rule});
          levels_.back().energies[0] += background;
        }
      }
    }
  }
}

IdealIsotherm::Averages IdealIsotherm::average(const BySpecies& potentials, u32 rule) const {
  constexpr double least_share = 1e-300;
  Averages sums{{{species_, {}, least_share}, {}}, {{potentials}}};
  auto& [filling, slopes] = sums.response;
  Equilibrium& equilibrium = sums.state.equilibrium;
  std::fill_n(filling.shares.begin(), species_, least_share);
  ByKind kind_weights{};
  BySpecies with_holes{};
  for (const Level& level : levels_) {
    if (rule < rules_ && level.rule != rule) continue;
    const double weight = rule < rules_ ? rules_ * level.weight : level.weight;
    const auto p = site_probabilities(level.energies, potentials, species_);
    filling.holes += weight * p[0];
    kind_weights[level.kind] += weight;
    for (u32 one = 0; one < species_; ++one) {
      const double share = weight * p[one + 1];
      filling.shares[one] += share;
      equilibrium.occupancies[level.kind] += share;
      with_holes[one] += share * p[0];
      slopes[one][one] += share * p[0];
      for (u32 other = 0; other < species_; ++other) {
        if (other == one) continue;
        slopes[one][one] += share * p[other + 1];
        slopes[one][other] -= share * p[other + 1];
      }
    }
  }
  for (u32 kind = 0; kind < most_site_kinds; ++kind)
    equilibrium.occupancies[kind] /= kind_weights[kind] > 0 ? kind_weights[kind] : 1;
  equilibrium.susceptibility = slopes[0][0];
  for (u32 one = 0; one < species_; ++one) {
    sums.state.carriers += slopes[one][one];
    for (u32 other = 0; other < species_; ++other)
      slopes[one][other] =
          slopes[one][other] / filling.shares[one] + with_holes[other] / filling.holes;
  }
  return sums;
}

IdealIsotherm::State IdealIsotherm::solve(const Filling& filling) const {
  constexpr int most_steps = 1000;
  constexpr double accuracy = 1e-11;  // in kT
  BySpecies guess{};
  for (u32 one = 0; one < species_; ++one) {
    guess[one] = elementary::log(filling.shares[one] / filling.holes);
    for (const Level& level : levels_) guess[one] += level.weight * level.energies[one];
  }
  PotentialSearch search(filling, guess);
  for (int step = 0; step < most_steps && search.longest_step() > accuracy; ++step) {
    if (search.step(average(search.potentials, rules_).response) < accuracy) break;
  }

  State state = average(search.potentials, rules_).state;
  std::array<Spread, most_species + 1> scatter;
  for (u32 rule = 0; rules_ > 1 && rule < rules_; ++rule) {
    const Averages own = average(search.potentials, rule);
    scatter.back().add(own.state.carriers / state.carriers);
    PotentialSearch correction(filling, {});
    correction.step(own.response);
    for (u32 one = 0; one < most_species; ++one) scatter[one].add(correction.potentials[one]);
  }
  for (const Spread& spread : scatter)
    state.error = rules_ > 1 ? std::max(state.error, spread.error()) : 0;
  return state;
}

}  // namespace fluxwalk::crystal
