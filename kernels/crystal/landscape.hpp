#pragma once
// The energies of the sites and the barriers of the bonds, in kT. Without disorder they are those
// of one cell. With it they are one sample, which fills a whole box.

#include "kernels/crystal/supercell.hpp"

namespace fluxwalk::crystal {

/// Says which sample of the disorder is meant.
struct SampleName {
  Generator generator;
  u32 number = 0;
};

class Landscape {
 public:
  struct Bond {
    u32 from;
    u32 to;
    u32 kind;  ///< the bond's number in the lattice
  };

  /// Throws a `CrystalError` if an energy is not a number or is beyond `largest_energy`.
  Landscape(const Lattice& lattice, const Supercell& box, double kT, const SampleName& name);

  [[nodiscard]] double site_energy(u32 site, u32 species) const {
    return site_energies[site * species_ + species];
  }

  double kT;
  u32 site_count;
  std::vector<double> site_energies;  ///< by site, and then by species
  std::vector<Bond> bonds;
  std::vector<u32> barrier_starts;  ///< by bond
  std::vector<double> barriers;     ///< from a bond's start, by its surroundings

 private:
  u32 species_;
};

/// The energy of each species on a site of one kind, in kT, for these values of its draws.
BySpecies site_energies_of(const Crystal& crystal, u32 kind, std::span<const double> draws,
                           double kT);

}  // namespace fluxwalk::crystal
