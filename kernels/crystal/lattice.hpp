#pragma once
// What a crystal's description amounts to in one cell: every site, bond and neighbour.

#include <functional>

#include "kernels/crystal/crystal.hpp"

namespace fluxwalk::crystal {

/// A site of this cell or of another.
struct SiteImage {
  u32 site;
  CellShift shift;

  bool operator==(const SiteImage&) const = default;
};

using PairEnergies = std::array<BySpecies, most_species>;

class Lattice {
 public:
  struct Neighbour {
    SiteImage image;
    u32 shell;
  };

  struct Site {
    u32 kind;
    Vector3 position;                     ///< fractional
    std::vector<Neighbour> neighbours{};  ///< those with which it has a pair energy
  };

  /// A site that a barrier counts. The counts are the digits of one number, the bond's
  /// surroundings, to which a particle of `species` on this site adds `place_value`.
  struct Witness {
    SiteImage image;
    u32 species;
    u32 place_value;
  };

  /// A way for one species between two sites, in both directions.
  struct Bond {
    u32 from;
    SiteImage to;
    Vector3 vector;
    u32 hop;  ///< its kind
    u32 species;
    u32 path;  ///< Bonds that differ only in their species share this, and so their draws.
    double self_energy = 0;  ///< of two particles of its species, one on each end
    std::vector<Witness> witnesses{};
  };

  /// Throws a `CrystalError`.
  explicit Lattice(Crystal description);

  /// Whether any energy or barrier has a draw.
  [[nodiscard]] bool has_disorder() const;

  /// Whether particles affect one another beyond taking up sites.
  [[nodiscard]] bool has_interactions() const { return has_pairs() || has_counts(); }
  [[nodiscard]] bool has_pairs() const { return shells.size() > 1; }
  [[nodiscard]] bool has_counts() const;

  /// Whether no site leads to more than two others, so that particles cannot pass one another.
  [[nodiscard]] bool is_single_file() const;

  /// The pair energy of a particle of the first species among nothing but its like.
  [[nodiscard]] double energy_when_full(u32 site) const;

  /// The sum of `effect(pair energy)` over a site's neighbours, for the site and the species that
  /// make it largest.
  [[nodiscard]] double strongest(const std::function<double(double)>& effect) const;

  /// The most that the pair energies of one site can add up to, whatever their signs.
  [[nodiscard]] double pair_strength() const;

  /// The number of a hop's surroundings.
  [[nodiscard]] u32 surroundings(u32 hop) const;

  Crystal crystal;
  std::vector<Site> sites;
  std::vector<Bond> bonds;
  std::vector<PairEnergies> shells{PairEnergies{}};  ///< The first has no energy.
  std::vector<std::vector<u32>> digits;  ///< by hop and count: how many values that can take
  u32 paths = 0;
  double reach = 0;  ///< the furthest that a site which affects a hop lies from either end

 private:
  struct Found {
    SiteImage image;
    Vector3 vector;
    double distance;
  };

  /// Every site within `radius` of a fractional point. Throws an `InputError` if they are too many.
  [[nodiscard]] std::vector<Found> sites_about(const Vector3& point, double radius) const;
  void place_sites();
  void find_neighbours();
  void find_bonds(u32 hop);
  void find_witnesses(u32 hop);
  [[nodiscard]] std::string describe_nearest(const HopKind& hop) const;
};

}  // namespace fluxwalk::crystal
