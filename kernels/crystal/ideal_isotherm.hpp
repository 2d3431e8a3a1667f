#pragma once
// The equilibrium of particles that only exclude one another. A site with the energies E_s holds
// species s with the probability
//
//   p_s = e^(mu_s - E_s) / (1 + sum of e^(mu - E)),
//
// so the isotherm is an average over single sites. With disorder that average is a quadrature over
// the draws, which reaches much further into their tails than a box could.

#include "kernels/crystal/filling.hpp"
#include "kernels/crystal/lattice.hpp"

namespace fluxwalk::crystal {

using ByKind = std::array<double, most_site_kinds>;

struct Equilibrium {
  BySpecies potentials{};     ///< chemical, in kT
  double susceptibility = 0;  ///< the slope of the first species' share with its potential
  ByKind occupancies{};       ///< by any species
};

/// The probability of a hole, and then of each species.
std::array<double, most_species + 1> site_probabilities(const BySpecies& energies,
                                                        const BySpecies& potentials, u32 species);

class IdealIsotherm {
 public:
  struct State {
    Equilibrium equilibrium;
    double carriers = 0;  ///< the variance of a site's occupant, summed over the species
    double error = 0;     ///< of the quadrature: of a potential, or relative
  };

  /// Sites that have the same energies.
  struct Level {
    BySpecies energies;  ///< in kT
    double weight;       ///< their share of all the sites
    u32 kind;
    u32 rule;  ///< which of the independent quadratures they belong to
  };

  /// If it `is_full`, each site also has the pair energy of a full lattice, so that the holes are
  /// the ideal particles. Each quadrature has so many `points`.
  IdealIsotherm(const Lattice& lattice, double kT, bool is_full, std::size_t points);

  [[nodiscard]] State solve(const Filling& filling) const;
  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }

 private:
  struct Averages {
    PotentialSearch::Response response;
    State state;
  };

  /// Over one quadrature, or over all if `rule` is their number.
  [[nodiscard]] Averages average(const BySpecies& potentials, u32 rule) const;

  u32 species_;
  u32 rules_ = 1;
  std::vector<Level> levels_;
};

}  // namespace fluxwalk::crystal
