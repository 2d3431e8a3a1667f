#pragma once
// The configuration of one box, with the rates that it gives. A team of 32 lanes works on it: a
// warp on a GPU, and one thread on a CPU. All lanes run the same code with the same values, apart
// from what these functions of a `Team` share out:
//
//   Lanes<T>                  a value for each lane, which `read(values, lane)` shows to all
//   spread(count, work)       work(i, lane) for each i below `count`, with lane = i % 32
//   spread_where(count, test, work)  the same, but it may leave out each i that fails test(i)
//   ask(lane, value_of)       value_of(lane), as that lane knows it
//   everyone(work)            work(lane) by each lane
//   once(work)                work() by one lane
//   by(lane, work)            work() by that lane
//   add(address, value)       an addition that other lanes may make at the same time
//   sum(values)               the sum of each entry of the lanes' arrays, in a fixed order
//   in_order(count, test, act)  for each lane in turn: if test(lane), all the lanes act(lane).
//                             It returns a bit for each lane that passed.
//   each(bits, work)          work(lane) by each lane that has a bit
//   choose(condition, a, b)   one of two integers, without a branch
//   fetch(value)              a copy from a table, by one load
//   meet()                    makes all that has been written visible

#include <cmath>
#include <cstring>

#include "kernels/crystal/box_tables.hpp"
#include "kernels/formula/single_precision.hpp"
#include "rng/stream.hpp"

namespace fluxwalk::crystal {

/// Random numbers, 32 at a time: for each lane a word, and a number from a law of the caller's.
template <class Team>
class Draws {
 public:
  struct Batch {
    typename Team::template Lanes<u32> words;
    typename Team::template Lanes<float> values;
  };

  FLUXWALK_INLINE Draws(const Team& team, Generator generator, u32 box)
      : team_(team), generator_(generator), box_(box) {}

  /// The batches so far.
  [[nodiscard]] FLUXWALK_INLINE u32 drawn() const { return drawn_; }

  /// Goes on as if so many batches had been drawn.
  FLUXWALK_INLINE void skip_to(u32 drawn) {
    drawn_ = drawn / 2 * 2;
    if (drawn % 2 != 0) exponential(1);
  }

  /// The values are -log2(u) for a uniform u, times `scale`.
  FLUXWALK_INLINE Batch exponential(float scale) {
    return next([scale](RealBits word) FLUXWALK_INLINE_LAMBDA {
      return -scale * log2_of(from_integer(word >> 1 | 1) * 0x1p-31F);
    });
  }

  /// The values are log2(u / (1 - u)), times `scale`. Both tails are resolved equally well.
  FLUXWALK_INLINE Batch logistic(float scale) {
    return next([scale](RealBits word) FLUXWALK_INLINE_LAMBDA {
      const Real lesser = from_integer(word >> 1 | 1) * 0x1p-32F;
      return from_bits(bits_of(scale * log2_of(lesser / (1 - lesser))) ^ word << 31);
    });
  }

 private:
  static constexpr u32 words_in_team = Team::words_in_team;

  FLUXWALK_INLINE static Real log2_of(Real value) {
    const auto split = single::Logarithm::of_normal(value);
    return fused(split.of_rest, real(1.44269504F), split.exponent);
  }

  /// A block of the generator serves two batches.
  template <class Law>
  FLUXWALK_INLINE Batch next(Law law) {
    Batch batch;
    for (u32 part = 0; part < words_in_team; ++part) {
      Block<RealBits>& block = blocks_[part];
      if (drawn_ % 2 == 0) {
        block = Stream<RealBits>(generator_, Purpose::crystal, RealBits{},
                                 broadcast<RealBits>(box_), team_.lanes_of(part))
                    .block(drawn_ / 2);
      } else {
        block[0] = block[2];
        block[1] = block[3];
      }
      Team::put(batch.words, part, block[0]);
      Team::put(batch.values, part, law(block[1]));
    }
    ++drawn_;
    return batch;
  }

  Team team_;
  Generator generator_;
  u32 box_;
  u32 drawn_ = 0;
  std::array<Block<RealBits>, words_in_team> blocks_{};
};

/// 2^(energy / `energy_per_halving`), to 4e-6. It is 0 below 2^-100, and stops rising at 2^100.
FLUXWALK_INLINE float rate_from_logarithm(i32 energy) {
  constexpr i32 limit = 100 * energy_per_halving;
  const i32 held = energy < -limit ? -limit : energy > limit ? limit : energy;
  const float x = static_cast<float>(held & (energy_per_halving - 1)) * (1.0F / energy_per_halving);
  const float fraction =
      1.00000259F +
      x * (0.693003834F + x * (0.241442757F + x * (0.0520114606F + x * 0.0135341679F)));
  const u32 power = static_cast<u32>((held >> 16) + 127) << 23;
  float scale = 0;
  memcpy(&scale, &power, sizeof(scale));
  return energy < -limit ? 0 : fraction * scale;
}

/// A site's first word has its occupant in these bits: 0, or a species from 1. The number of the
/// particle is above them.
inline constexpr u32 occupant_bits = 3;
inline constexpr u32 occupant_mask = (1U << occupant_bits) - 1;

/// The first words of a bond's two sites.
struct Ends {
  u32 first;
  u32 second;

  /// Whether one is empty, and the other has this occupant. Only then has the rest a meaning.
  [[nodiscard]] FLUXWALK_INLINE bool are_open_to(u32 occupant) const {
    return ((first < second ? first : second) | ((mover() ^ occupant) & occupant_mask)) == 0;
  }
  [[nodiscard]] FLUXWALK_INLINE bool is_along() const { return second == 0; }
  [[nodiscard]] FLUXWALK_INLINE u32 mover() const { return first | second; }
};

struct MoverEnergies {
  i32 before;
  i32 after;
};

template <class Team>
struct BoxState {
  Team team;
  const BoxShape& shape;
  const BoxTask& task;
  const GeometryTables& geometry;
  const SampleTables& sample;
  BoxMemory memory;

  // Every hop reads these, and a GPU keeps the copies in registers.
  const i32* pair_energies = sample.pair_energies;
  const BondRule* rules = sample.rules;
  const BondStep* steps = sample.steps;

  [[nodiscard]] FLUXWALK_INLINE BoxBond bond(u32 number) const {
    return Team::fetch(geometry.bonds[number]);
  }
  [[nodiscard]] FLUXWALK_INLINE BondRule rule(u32 kind) const { return rules[kind]; }
  [[nodiscard]] FLUXWALK_INLINE const BondStep& step(u32 kind) const { return steps[kind]; }

  [[nodiscard]] FLUXWALK_INLINE u32 occupant(u32 site) const {
    return memory.state[site] & occupant_mask;
  }

  /// The energy that this occupant has on a site, or would have there, among the other particles.
  [[nodiscard]] FLUXWALK_INLINE i32& field(u32 occupant, u32 site) const {
    return reinterpret_cast<i32*>(memory.state)[occupant * shape.site_count + site];
  }

  FLUXWALK_INLINE void empty() const {
    team.spread(shape.site_count, [&](u32 site, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
      const i32* energies = sample.site_energies + site % task.layout.site_period * shape.species;
      memory.state[site] = 0;
      for (u32 species = 0; species < shape.species; ++species)
        field(species + 1, site) = energies[species];
    });
    team.meet();
  }

  /// Tells a site's neighbour number i that an occupant has arrived, or has left if it is negative.
  FLUXWALK_INLINE void tell_neighbour(u32 site, u32 i, i32 arrival) const {
    const BoxNeighbour neighbour = geometry.neighbours[site * shape.neighbours_per_site + i];
    team.add(&field(0, neighbour.field()),
             pair_energies[neighbour.energies() + static_cast<u32>(arrival)]);
  }

  /// Gives a site a new occupant in place of its old one.
  FLUXWALK_INLINE void replace(u32 site, u32 old_occupant, u32 new_occupant) const {
    team.meet();
    team.spread(shape.neighbours_per_site, [&](u32 i, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
      if (old_occupant != 0) tell_neighbour(site, i, -static_cast<i32>(old_occupant));
      if (new_occupant != 0) tell_neighbour(site, i, static_cast<i32>(new_occupant));
    });
    team.once([&]() FLUXWALK_INLINE_LAMBDA { memory.state[site] = new_occupant; });
    team.meet();
  }

  /// The first half of a hop. `occupant` is negative if it goes against the bond.
  FLUXWALK_INLINE void move_fields(const BoxBond& bond, i32 occupant) const {
    team.meet();
    team.spread_both(shape.neighbours_per_site, [&](bool is_end, u32 i) FLUXWALK_INLINE_LAMBDA {
      tell_neighbour(is_end ? bond.to() : bond.from(), i, (is_end ? 1 : -1) * occupant);
    });
  }

  /// The second half, which one lane does.
  FLUXWALK_INLINE void swap_ends(const BoxBond& bond, const Ends& ends) const {
    memory.state[bond.from()] = ends.second;
    memory.state[bond.to()] = ends.first;
  }

  [[nodiscard]] FLUXWALK_INLINE Ends ends_of(const BoxBond& bond) const {
    return {memory.state[bond.from()], memory.state[bond.to()]};
  }

  [[nodiscard]] FLUXWALK_INLINE i32 barrier(u32 number, const BondRule& law) const {
    if (!law.has_counts()) return law.barrier;
    const u32* starts = geometry.witness_starts + number;
    u32 surroundings = 0;
    FLUXWALK_KEEP_LOOP
    for (u32 i = starts[0]; i < starts[1]; ++i) {
      const BoxWitness witness = geometry.witnesses[i];
      surroundings += occupant(witness.site()) == witness.occupant() ? witness.place_value() : 0;
    }
    return sample.barriers[static_cast<u32>(law.barrier) + surroundings];
  }

  /// It has no branch on the occupants, which a processor could not predict.
  [[nodiscard]] FLUXWALK_INLINE MoverEnergies energies_of(const BoxBond& bond, const BondRule& law,
                                                          const Ends& ends) const {
    const i32 at_first = field(law.occupant(), bond.from());
    const i32 at_second = field(law.occupant(), bond.to());
    const i32 before = Team::choose(ends.is_along(), at_first, at_second);
    return {before, at_first + at_second - before - law.self_energy};
  }

  /// Relative to the task's `unit_rate`, and negative if the hop is against the bond.
  [[nodiscard]] FLUXWALK_INLINE float signed_rate(u32 number, const BoxBond& bond) const {
    const BondRule law = rule(bond.kind);
    const Ends ends = ends_of(bond);
    const auto [before, after] = energies_of(bond, law, ends);
    const i32 activation = activation_energy(law.law(), barrier(number, law), before, after);
    const i32 direction =
        Team::choose(ends.are_open_to(law.occupant()), Team::choose(ends.is_along(), 1, -1), 0);
    return static_cast<float>(direction) *
           rate_from_logarithm(law.attempt - task.unit_rate - activation);
  }
};

}  // namespace fluxwalk::crystal
