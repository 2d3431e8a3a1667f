#pragma once
// A crystal as its user describes it: a cell, its sites, and the energies and hops of particles.
// Lengths are in the cell's unit, and energies in the unit of kT's value.

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/range.hpp"
#include "kernels/crystal/channels.hpp"
#include "kernels/crystal/rate_law.hpp"
#include "kernels/crystal/unit_cell.hpp"
#include "kernels/formula/formula.hpp"

namespace fluxwalk::crystal {

inline constexpr std::size_t most_sites_in_cell = 1024;
inline constexpr std::size_t most_entries = 64;  ///< of pairs, and of hops
inline constexpr std::size_t most_hops_from_site = 64;
inline constexpr std::size_t most_neighbours = 256;  ///< of a site, and of a bond's midpoint
inline constexpr u32 most_draws = 8;                 ///< in one site's or one bond's formulas
inline constexpr u32 most_counts = 4;                ///< different calls of near() in one barrier

/// A barrier is tabulated for every combination of its counts, and with disorder for every bond.
inline constexpr std::size_t most_surroundings = 4096;
inline constexpr std::size_t most_surroundings_with_disorder = 128;

/// In kT. Sums of energies must fit the boxes' fixed-point numbers.
inline constexpr double largest_energy = 4000;

/// A random number that a site or a bond keeps for good.
enum class FrozenDraw { uniform, normal };

struct SiteKind {
  std::string name;
  std::vector<Vector3> positions;  ///< fractional: all that the cell has
  std::vector<Formula> energies;   ///< by species; variable i is draw i
  std::vector<FrozenDraw> draws{};
};

struct PairEnergy {
  Range distances;  ///< above the least, and up to the most
  double energy;
  std::array<u32, 2> species{~0U, ~0U};  ///< two sets, with a bit for each species
};

/// A call of near(): the particles of one species about a bond's midpoint.
struct Count {
  u32 species;
  double radius;

  bool operator==(const Count&) const = default;
};

struct HopKind {
  std::array<u32, 2> between;  ///< kinds of site
  Range distances;             ///< above the least, and up to the most
  double prefactor = 1;
  RateLaw law = RateLaw::midpoint;
  Formula barrier{};  ///< Variable i is draw i, and variable `most_draws` + i is count i.
  std::vector<FrozenDraw> draws{};
  std::vector<Count> counts{};
  u32 species = ~0U;  ///< a set, with a bit for each
};

struct Crystal {
  UnitCell cell;
  u32 species = 1;
  std::vector<SiteKind> sites{};
  std::vector<PairEnergy> pairs{};
  std::vector<HopKind> hops{};
  CellShift smallest_box{};  ///< in cells; zeros leave the choice open
};

/// A mistake in one key. That is of an entry of the list `site`, `pair` or `hop`, unless `list` is
/// empty.
class CrystalError : public InputError {
 public:
  CrystalError(std::string in_list, std::size_t in_entry, std::string in_key,
               const std::string& cause)
      : InputError(cause), list(std::move(in_list)), entry(in_entry), key(std::move(in_key)) {}

  std::string list;
  std::size_t entry;
  std::string key;
};

}  // namespace fluxwalk::crystal
