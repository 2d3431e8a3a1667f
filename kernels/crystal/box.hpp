#pragma once
// What a box of whole cells is told, and what it reports.
//
// A box settles in a heat bath, and then runs some spells. In each, the bath first exchanges
// particles with it for some sweeps. Then it is closed, and its particles hop for some blocks of
// `slots_in_block` slots of time.

#include "kernels/crystal/channels.hpp"
#include "kernels/crystal/rate_law.hpp"

namespace fluxwalk::crystal {

inline constexpr u32 team_size = 32;
inline constexpr u32 most_sites_in_box = 1U << 15;
inline constexpr u32 slots_in_block = 16;

/// The summed displacement is compared over up to 8 slots. A tracer's memory is often longer, so
/// each particle's own is tallied after 1, 2, 4 and 8 times as many slots as a spell has blocks.
inline constexpr u32 lag_count = 4;
inline constexpr u32 slots_in_window = 1U << (lag_count - 1);

/// An energy in a box is an integer, so that sums of them never drift. This many make a Boltzmann
/// factor of 1/2.
inline constexpr i32 energy_per_halving = 1 << 16;

/// Each node of the tree of rates has the sum of eight others.
inline constexpr u32 bits_per_level = 3;
inline constexpr u32 branches = 1U << bits_per_level;
inline constexpr u32 most_levels = 8;

struct alignas(8) BoxBond {
  u32 ends;  ///< Two sites share a word, so that one exchange tells both to all the lanes.
  u32 kind;  ///< Bonds of one kind share their `BondRule` and their step.

  static constexpr BoxBond of(u32 from, u32 to, u32 kind) { return {from | to << 16, kind}; }
  [[nodiscard]] FLUXWALK_INLINE u32 from() const { return ends & 0xffff; }
  [[nodiscard]] FLUXWALK_INLINE u32 to() const { return ends >> 16; }
};

struct alignas(16) BondRule {
  i32 attempt;      ///< the logarithm of the prefactor, as an energy
  i32 barrier;      ///< or, if it `has_counts`, where its table over the surroundings starts
  i32 self_energy;  ///< what the mover adds to the field of the site that it hops to
  u32 traits;       ///< The rest share a word, so that one load fetches a rule.

  static constexpr u32 traits_of(u32 occupant, RateLaw law, bool has_counts) {
    return occupant | static_cast<u32>(law) << 8 | (has_counts ? 1U : 0) << 16;
  }
  /// Its species, from 1.
  [[nodiscard]] FLUXWALK_INLINE u32 occupant() const { return traits & 0xff; }
  [[nodiscard]] FLUXWALK_INLINE RateLaw law() const {
    return static_cast<RateLaw>(traits >> 8 & 0xff);
  }
  [[nodiscard]] FLUXWALK_INLINE bool has_counts() const { return traits >> 16 != 0; }
};

struct alignas(16) BondStep {
  ChannelsOf<i32> shifted;  ///< between the corrected positions, in a unit of each channel's own
};

struct alignas(16) TrueStep {
  ChannelsOf<float> vector;  ///< between the true positions, over the root of any slowing
};

struct BoxSite {
  u16 tile;  ///< its number in the smallest box, whose pattern an ordered start repeats
  u16 kind;
};

// The next two are packed by hand, since a GPU takes many instructions to read a bit-field.

/// One field that a particle adds to. `energies` is the middle of a list, which has s places
/// further on what an arrival of species s adds, and s places before what a departure does.
struct BoxNeighbour {
  u32 word;

  static constexpr BoxNeighbour of(u32 field, u32 energies) { return {field | energies << 18}; }
  [[nodiscard]] FLUXWALK_INLINE u32 field() const { return word & 0x3ffff; }
  [[nodiscard]] FLUXWALK_INLINE u32 energies() const { return word >> 18; }
};

/// If this site has this occupant, a bond's barrier is `place_value` further on in its table.
struct BoxWitness {
  u32 word;

  static constexpr BoxWitness of(u32 site, u32 occupant, u32 place_value) {
    return {occupant | site << 3 | place_value << 18};
  }
  [[nodiscard]] FLUXWALK_INLINE u32 occupant() const { return word & 7; }
  [[nodiscard]] FLUXWALK_INLINE u32 site() const { return word >> 3 & 0x7fff; }
  [[nodiscard]] FLUXWALK_INLINE u32 place_value() const { return word >> 18; }
};

/// The geometry of all the boxes of one size. The last members are offsets into a table of words.
struct BoxShape {
  u32 site_count;
  u32 bond_count;
  u32 species;
  u32 neighbours_per_site;
  bool has_counts;  ///< Some barrier depends on its neighbours.
  u32 levels;       ///< of the tree, whose level 0 has the bonds' rates
  std::array<u32, most_levels + 1> level_start;  ///< the last is the size of the tree

  u32 bonds;
  u32 sites;
  u32 neighbours;
  u32 witness_starts;  ///< by bond
  u32 witnesses;
  u32 affected_starts;  ///< by site, and then by level
  u32 affected;         ///< the nodes of the tree that a change on a site can alter

  /// Each site has its occupant, and the energy that each species would have there.
  [[nodiscard]] FLUXWALK_INLINE u32 state_words() const { return site_count * (1 + species); }
};

/// The energies and steps of one sample of the crystal, as offsets into a table of words.
struct SampleLayout {
  u32 site_period;  ///< Site energies repeat after this many sites.
  u32 bond_kinds;
  u32 site_energies;  ///< by site, and then by species
  u32 pair_energies;
  u32 rules;
  u32 barriers;
  u32 steps;
  u32 true_steps;
};

/// How a box finds its next hop. Both ways give the exact statistics of continuous time.
enum class HopSearch : u32 { tries, tree };

struct BoxTask {
  u64 sample;  ///< where its sample's words start
  SampleLayout layout;
  ChannelsOf<i32> potentials;  ///< chemical, by species

  /// An ordered start repeats the pattern at this word. Without one, the bath cools an empty box
  /// from `heat` times its temperature, by the factor `cooling` a sweep.
  static constexpr u64 no_pattern = ~u64{0};
  u64 pattern = no_pattern;
  float heat = 1;
  float cooling = 1;
  u32 settling_sweeps = 0;

  u32 blocks = 0;
  u32 blocks_in_spell = 1;  ///< a power of two
  u32 sweeps = 0;           ///< in a spell
  bool hops = false;
  HopSearch search = HopSearch::tree;
  i32 unit_rate = 0;  ///< The logarithm of a rate of one a slot, or with tries of the highest.
  u32 strata = 1;     ///< of a slot, each with two samples of the bias
  u32 tries = 0;      ///< in a stratum
  u32 most_hops = 0;  ///< in a block, which is cut short there

  u32 id = 0;  ///< of its random stream
  u32 first_record = 0;
};

/// The bath sums the products of (1, n_1, ..., n_4) with itself, and then n_1 cubed.
inline constexpr u32 moment_side = most_species + 1;
inline constexpr u32 third_moment = moment_side * moment_side;

/// What one block reports. Displacements are in the units of `BondStep`.
struct BlockRecord {
  std::array<i64, third_moment + 1> moments;
  std::array<u32, most_species> particles;        ///< while they hop
  std::array<u32, most_site_kinds> on_each_kind;  ///< of any species
  float energy;                                   ///< the sum of the particles' own

  u32 hop_count;
  float slots_done;    ///< fewer than all if the block was cut short
  float highest_rate;  ///< of all hops together, a slot; only the tree reports it

  using BySlot = std::array<ChannelsOf<float>, slots_in_block>;
  BySlot moved;  ///< all the particles together
  /// The bias is the mean velocity of all the particles in a configuration, and this is its
  /// integral. Tries give two independent samples of that, and the tree gives it exactly, twice.
  std::array<BySlot, 2> drifted;
  ProductsOf<float> bias_squares;  ///< summed over those samples

  ProductsOf<float> step_squares;  ///< summed over the hops
  ProductsOf<float> true_step_squares;
  std::array<ProductsOf<float>, lag_count> tracer_squares;  ///< over the particles and windows
};

/// Where a box goes on after a pause. All zeros is its beginning. The box's state and tallies must
/// be kept too, but its tree is built afresh from the state.
struct BoxBookmark {
  u64 counts;  ///< of the heat bath
  u32 drawn;
  u32 settled;  ///< sweeps
  u32 block;
  u32 swept;  ///< in that block
  u32 slot;
  u32 hop_count;
};

/// The words that a box needs besides its state: each particle's displacement, and the hops of each
/// kind of bond.
FLUXWALK_INLINE u32 tally_words(const BoxShape& shape, u32 bond_kinds) {
  return channel_count * (shape.site_count + (bond_kinds + channel_count - 1) / channel_count);
}

}  // namespace fluxwalk::crystal
