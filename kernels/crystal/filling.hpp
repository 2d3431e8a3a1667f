#pragma once
// How full a lattice is, and the search for the chemical potentials that make it so.

#include "kernels/crystal/channels.hpp"

namespace fluxwalk::crystal {

using SpeciesMatrix = std::array<BySpecies, most_species>;

/// Shares of all the sites. The holes have their own, since theirs may be far below rounding.
struct Filling {
  /// A share of zero is taken as this, at which every result has reached its limit.
  static constexpr double trace = 1e-60;

  /// Shares that add up to more than 1 by rounding leave no holes.
  static Filling of(const BySpecies& shares, u32 species);

  u32 species = 1;
  BySpecies shares{};
  double holes = 1;

  bool operator==(const Filling&) const = default;

  /// With one species, a lattice that is over half full is described by its holes.
  [[nodiscard]] bool is_nearly_full() const { return species == 1 && holes < shares[0]; }
  [[nodiscard]] bool is_empty() const { return species == 1 && shares[0] == trace; }

  /// The same, but with no share below `least`.
  [[nodiscard]] Filling with_at_least(double least) const;
};

/// The solution x of matrix x = right, for the first `size` species.
BySpecies solve_linear(SpeciesMatrix matrix, BySpecies right, u32 size);

/// Newton's method on the logarithms of each share over the holes', which are nearly linear in the
/// potentials. A step is cut to a length that halves whenever the search turns back.
class PotentialSearch {
 public:
  /// The filling that some potentials give, and the derivatives by them of the logarithms.
  struct Response {
    Filling filling;
    SpeciesMatrix slopes;
  };

  PotentialSearch(const Filling& wanted, const BySpecies& first_guess)
      : potentials(first_guess), wanted_(wanted) {}

  /// Takes a step, and returns the length that it would have had if it had not been cut.
  double step(const Response& response);

  [[nodiscard]] double longest_step() const { return longest_step_; }

  BySpecies potentials;  ///< in kT

 private:
  Filling wanted_;
  BySpecies last_step_{};
  double longest_step_ = 2;
};

}  // namespace fluxwalk::crystal
