#pragma once

#include <array>
#include <cstring>

#include "kernels/engine/batch.hpp"
#include "kernels/lattice_gas/bit_planes.hpp"

namespace fluxwalk {

/// A lattice gas in a periodic box, one site to a bit. A heat bath at a fixed chemical potential
/// brings it to equilibrium and tallies each site's surroundings; then the real hops run, and
/// tally how the bias of all possible hops is correlated in time.
///
/// The box is a helix: site s has the neighbours s +- 1, s +- a and s +- b, which are 1, 2 and 3
/// modulo the 2 d + 1 classes. So no two sites of a class are neighbours, and no two bonds that
/// leave one class along one axis feel each other: a whole class moves at once. Site
/// `class + classes (q + words bit)` is that bit of word q of its class, and team member q owns
/// that word. A class is stored twice, the second time turned by one bit, so that every neighbour
/// is a plain offset and a rotation. A third stretch of words between the classes is never read.
struct LatticeGasWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 64;
  static constexpr u32 most_words = 256;
  static constexpr u32 most_memory_words = (14 * 3 + 1) * most_words;
  static constexpr u32 windows = 16;
  static constexpr u32 lags = 4;

  /// Where a neighbour's word is.
  struct alignas(8) Reach {
    u32 offset;
    u32 rotation;
  };

  /// A neighbour of a bond's lower site, and one of its upper site.
  struct alignas(16) Flanks {
    Reach lower;
    Reach upper;
  };

  /// A GPU has these in its constant memory. The table holds the heat baths' `Chances`.
  struct Settings {
    Chances hop;  ///< rate / highest rate
    /// The hop rate, up to 2^25, less that of kind 1, in two's complement. As many hops lead up an
    /// axis as down it, so a common part of the rates has no bias.
    std::array<u32, site_kinds> weight;
    u32 total_weight;
    std::array<std::array<Reach, 6>, 7> neighbour;               ///< [class][2 axis + up]
    std::array<std::array<std::array<Flanks, 5>, 7>, 3> flanks;  ///< [axis][lower site's class]
    u32 dimensions;
    u32 words;  ///< per class: 32 to 256
    u32 has_traps;
    u32 trap_below;  ///< the threshold for a site to be a trap
  };

  struct Box {
    u32 id;
    u32 replica;
    u32 bath;
    u32 settling_sweeps;
    u32 tallied_sweeps;
    u32 window_steps;  ///< 0 for no hops
  };

  /// The bias u is sampled at one step in `classes`, at random. A is its sum over a window.
  struct Tally {
    std::array<u64, site_kinds> sites;
    double bias_squares;
    std::array<double, lags> window_products;        ///< of the A of windows that are 0 to 3 apart
    std::array<std::array<double, lags>, 3> recent;  ///< by axis: the last A, newest first
    u64 hop_attempts;
  };

  /// Where a box goes on after a pause. Its memory follows this in the slot, and its tally stays
  /// where it is.
  struct Bookmark {
    u32 draw;
    u32 sweep;
    u32 window;
    u32 step;
    std::array<i64, 3> sums;  ///< of the bias in this window, by axis
  };
  static constexpr u32 bookmark_words = sizeof(Bookmark) / sizeof(u32);

  /// A box can pause after so many, which take milliseconds. A random block serves four steps, and
  /// a pause must not fall within it.
  static constexpr u32 sweeps_between_pauses = 256;
  static constexpr u32 steps_between_pauses = 1024;

  FLUXWALK_INLINE static u32 classes_in(u32 dimensions) { return 2 * dimensions + 1; }
  FLUXWALK_INLINE static u32 team_size(const Settings& settings) { return settings.words; }
  FLUXWALK_INLINE static u32 memory_words(const Settings& settings) {
    return (3 * classes_in(settings.dimensions) * (1 + settings.has_traps) + 1) * settings.words;
  }
  FLUXWALK_INLINE static u32 saved_words(const Settings& settings) {
    return bookmark_words + memory_words(settings);
  }

  template <class W, class Team, u32 Dimensions, bool Traps>
  class Lattice {
   public:
    static constexpr u32 directions = 2 * Dimensions;
    static constexpr u32 classes = directions + 1;
    using Neighbours = std::array<W, directions>;
    using Counted = std::array<W, classes>;  ///< entry n marks the sites with n neighbours

    FLUXWALK_INLINE Lattice(const Settings& settings, const Box& box, Generator generator,
                            Team team, u32* memory)
        : settings_(settings),
          words_(settings.words),
          box_(box),
          generator_(generator),
          team_(team),
          occupied_(memory + words_),
          traps_(row(occupied_, classes)) {}

    /// Begins the box, or takes it up where it paused, and runs it until it ends or pauses.
    FLUXWALK_INLINE void run(const Chances& bath, Tally& tally) {
      Bookmark mark{};
      if (const u32* saved = team_.saved_work(); saved == nullptr) {
        if (team_.first == 0) tally = {};
        empty();
      } else {
        mark = *reinterpret_cast<const Bookmark*>(saved);
        draw_ = mark.draw;
        copy_memory(occupied_ - words_, saved + bookmark_words);
      }
      if (settle(bath, tally, mark) &&
          (box_.window_steps == 0 || !has_company() || hop(tally, mark)))
        return;
      u32* slot = team_.pause();
      if (slot == nullptr) return;
      mark.draw = draw_;
      if (team_.first == 0) *reinterpret_cast<Bookmark*>(slot) = mark;
      copy_memory(slot + bookmark_words, occupied_ - words_);
    }

   private:
    /// This and `hop` move the bookmark on, and return false if the box is due to pause there.
    FLUXWALK_INLINE bool settle(const Chances& bath, Tally& tally, Bookmark& mark) {
      const u32 sweeps = box_.settling_sweeps + box_.tallied_sweeps;
      while (mark.sweep < sweeps) {
        const u32 next = mark.sweep + sweeps_between_pauses;
        bathe(bath, tally, mark.sweep, next < sweeps ? next : sweeps);
        mark.sweep = next;
        if (next < sweeps && team_.is_due()) return false;
      }
      return true;
    }

    FLUXWALK_INLINE void copy_memory(u32* to, const u32* from) const {
      FLUXWALK_KEEP_LOOP
      for (u32 start = 0; start < memory_words(settings_); start += words_)
        team_.each(words_, [&](u32 q) { store(to + start + q, load(from + start + q)); });
      team_.meet();
    }

    /// Also places the traps.
    FLUXWALK_INLINE void empty() {
      for (u32 k = 0; k < classes; ++k, draw_ += blocks_per_flip) {
        team_.each(words_, [&](u32 q) {
          write(row(occupied_, k), q, W{});
          if constexpr (Traps) {
            write(row(traps_, k), q, flip_coins<0>(stream(q), draw_, ~W{}, [&](u32 plane) {
                    return broadcast<W>(0 - (settings_.trap_below << plane >> 31));
                  }));
          }
        });
      }
      team_.meet();
    }

    FLUXWALK_INLINE void bathe(const Chances& bath, Tally& tally, u32 first_sweep, u32 end) {
      Counted all{};
      Counted trapped{};
      for (u32 sweep = first_sweep; sweep < end; ++sweep) {
        for (u32 k = 0; k < classes; ++k, draw_ += blocks_per_flip) {
          team_.each(words_, [&](u32 q) {
            const Counted with = count_set(neighbours(k, q));
            const W trap = Traps ? own(traps_, k, q) : W{};
            write(row(occupied_, k), q, decide(q, ~W{}, with, trap, bath));
            if (sweep < box_.settling_sweeps) return;
            FLUXWALK_UNROLL
            for (u32 n = 0; n < classes; ++n) {
              all[n] += count_bits(with[n]);
              if constexpr (Traps) trapped[n] += count_bits(with[n] & trap);
            }
          });
          team_.meet();
        }
      }
      FLUXWALK_UNROLL
      for (u32 n = 0; n < classes; ++n) {
        const auto plain = static_cast<u64>(total(all[n] - trapped[n]));
        const auto on_traps = Traps ? static_cast<u64>(total(trapped[n])) : 0;
        if (team_.first != 0) continue;
        tally.sites[n] += plain;
        tally.sites[8 + n] += on_traps;
      }
    }

    /// Runs the steps of a window from `first` to `end` - 1.
    FLUXWALK_INLINE void take_steps(u32 first, u32 end, std::array<i64, 3>& sums, Tally& tally) {
      const Stream<u32> shared(generator_, Purpose::lattice_gas, box_.replica, box_.id, most_words);
      Block<u32> choices{};
      for (u32 step = first; step < end; ++step, draw_ += blocks_per_flip) {
        // A fixed order of the bonds would correlate successive hops.
        choices =
            step % 4 == 0 ? shared.block(draw_) : Block<u32>{choices[1], choices[2], choices[3], 0};
        u32 rest = choices[0];
        const auto choose_among = [&](u32 options) {
          u32 choice = 0;
          multiply_wide(rest, options, choice, rest);
          return choice;
        };
        if (choose_among(classes) == 0) add_bias(sums, tally);
        const u32 axis = choose_among(Dimensions);
        swap_bonds(axis, choose_among(classes));
      }
    }

    FLUXWALK_INLINE bool hop(Tally& tally, Bookmark& mark) {
      for (; mark.window < windows; ++mark.window, mark.step = 0, mark.sums = {}) {
        while (mark.step < box_.window_steps) {
          const u32 next = mark.step + steps_between_pauses;
          take_steps(mark.step, next < box_.window_steps ? next : box_.window_steps, mark.sums,
                     tally);
          mark.step = next;
          if (next <= box_.window_steps && team_.is_due()) return false;
        }
        FLUXWALK_UNROLL
        for (u32 axis = 0; axis < Dimensions && team_.first == 0; ++axis) {
          std::array<double, lags>& recent = tally.recent[axis];
          for (u32 lag = lags - 1; lag > 0; --lag) recent[lag] = recent[lag - 1];
          recent[0] = static_cast<double>(mark.sums[axis]);
          for (u32 lag = 0; lag < lags; ++lag)
            tally.window_products[lag] += recent[0] * recent[lag];
        }
      }
      if (team_.first == 0) tally.hop_attempts = u64{windows} * box_.window_steps * words_ * 32;
      return true;
    }

    FLUXWALK_INLINE u32* row(u32* lattice, u32 k) const { return lattice + 3 * words_ * k; }

    FLUXWALK_INLINE static W load(const u32* address) {
      W word;
      if constexpr (width_of<W> == 1) {
        word = *address;
      } else {
        std::memcpy(&word, address, sizeof word);
      }
      return word;
    }

    FLUXWALK_INLINE static void store(u32* address, W word) {
      if constexpr (width_of<W> == 1) {
        *address = word;
      } else {
        std::memcpy(address, &word, sizeof word);
      }
    }

    FLUXWALK_INLINE W own(u32* lattice, u32 k, u32 q) const { return load(row(lattice, k) + q); }

    FLUXWALK_INLINE static W read(const u32* lattice, Reach reach, u32 q) {
      return rotate_right(load(lattice + q + reach.offset), reach.rotation);
    }

    FLUXWALK_INLINE void write(u32* of_class, u32 q, W word) const {
      store(of_class + q, word);
      store(of_class + q + words_, rotate_right(word, 1));
    }

    /// The word may be in either copy of its class, so the other is written on both sides.
    FLUXWALK_INLINE void write(Reach reach, u32 q, W word) const {
      u32* at = occupied_ + reach.offset + q;
      const W stored = rotate_right(word, (32 - reach.rotation) % 32);
      store(at - words_, rotate_right(stored, 31));
      write(at, 0, stored);
    }

    FLUXWALK_INLINE static i64 own_sum(W counts) {
      i64 sum = 0;
      for (u32 i = 0; i < width_of<W>; ++i) sum += static_cast<i32>(lane_of(counts, i));
      return sum;
    }

    [[nodiscard]] FLUXWALK_INLINE i64 total(W counts) const { return team_.sum(own_sum(counts)); }

    [[nodiscard]] FLUXWALK_INLINE Neighbours neighbours(u32 k, u32 q) const {
      Neighbours around;
      FLUXWALK_UNROLL
      for (u32 e = 0; e < directions; ++e)
        around[e] = read(occupied_, settings_.neighbour[k][e], q);
      return around;
    }

    [[nodiscard]] FLUXWALK_INLINE Stream<W> stream(u32 q) const {
      return {generator_, Purpose::lattice_gas, broadcast<W>(box_.replica), broadcast<W>(box_.id),
              from_lanes<W>([](u32 i) { return i; }) + q};
    }

    template <std::size_t Count>
    [[nodiscard]] FLUXWALK_INLINE W decide(u32 q, W open, const std::array<W, Count>& with, W trap,
                                           const Chances& chances) const {
      // A warp's hops all but always need two blocks, whose planes are then plain constants.
      constexpr u32 eager = width_of<W> == 1 && Count == directions ? 2 : 0;
      return flip_coins<eager>(stream(q), draw_, open, [&](u32 index) {
        const W on_plain = chances[index].select(0, with);
        return Traps ? (on_plain & ~trap) | (chances[index].select(2, with) & trap) : on_plain;
      });
    }

    /// A lone particle or hole has no bias, so such a box need not run.
    [[nodiscard]] FLUXWALK_INLINE bool has_company() const {
      W particles{};
      for (u32 k = 0; k < classes; ++k) {
        team_.each(words_, [&](u32 q) { particles += count_bits(own(occupied_, k, q)); });
      }
      const i64 number = total(particles);
      return number > 1 && number + (Traps ? 0 : 1) < i64{32} * classes * words_;
    }

    /// Offers a hop across every bond that leads up `axis` from class `k`. No flank is in the class
    /// of either end, so the ends can change while other members read theirs.
    FLUXWALK_INLINE void swap_bonds(u32 axis, u32 k) {
      const Reach partner = settings_.neighbour[k][2 * axis + 1];
      team_.each(words_, [&](u32 q) {
        const W here = own(occupied_, k, q);
        const W there = read(occupied_, partner, q);
        std::array<W, directions - 1> around;
        FLUXWALK_UNROLL
        for (u32 e = 0; e < directions - 1; ++e) {
          const Flanks flanks = settings_.flanks[axis][k][e];
          around[e] = (here & read(occupied_, flanks.lower, q)) |
                      (~here & read(occupied_, flanks.upper, q));
        }
        const W trap =
            Traps ? (here & own(traps_, k, q)) | (~here & read(traps_, partner, q)) : W{};
        const W swapped = decide(q, here ^ there, count_set(around), trap, settings_.hop);
        write(row(occupied_, k), q, here ^ swapped);
        write(partner, q, there ^ swapped);
      });
      team_.meet();
    }

    /// The bias is the sum of rate times direction over all the hops that are possible.
    FLUXWALK_INLINE void add_bias(std::array<i64, 3>& sums, Tally& tally) const {
      std::array<W, Dimensions> low{};
      std::array<W, Dimensions> high{};
      for (u32 k = 0; k < classes; ++k) {
        team_.each(words_, [&](u32 q) {
          const Neighbours around = neighbours(k, q);
          const Counted with = count_set(around);
          const W here = own(occupied_, k, q);
          const W trap = Traps ? own(traps_, k, q) : W{};
          FLUXWALK_UNROLL
          for (u32 axis = 0; axis < Dimensions; ++axis) {
            const W only_up = here & around[2 * axis] & ~around[2 * axis + 1];
            const W only_down = here & ~around[2 * axis] & around[2 * axis + 1];
            // Those of `sites` that go up, less those that go down, plus all that go down.
            const auto net = [&](W sites) {
              return count_bits((sites & only_up) | (~sites & only_down));
            };
            W bias = (0 - settings_.total_weight) * count_bits(only_down);
            FLUXWALK_UNROLL
            for (u32 n = 1; n < directions; ++n) {
              if (n > 1) bias += settings_.weight[n] * net(with[n] & ~trap);
              if constexpr (Traps) bias += settings_.weight[8 + n] * net(with[n] & trap);
            }
            low[axis] += bias & 0xffff;
            high[axis] += (bias >> 16) - (bias >> 31 << 16);
          }
        });
      }
      FLUXWALK_UNROLL
      for (u32 axis = 0; axis < Dimensions; ++axis) {
        const i64 bias = team_.sum(own_sum(low[axis]) + 65536 * own_sum(high[axis]));
        sums[axis] += bias;
        if (team_.first == 0)
          tally.bias_squares += static_cast<double>(bias) * static_cast<double>(bias);
      }
    }

    const Settings& settings_;
    u32 words_;
    Box box_;
    Generator generator_;
    Team team_;
    u32* occupied_;
    u32* traps_;
    u32 draw_ = 0;  ///< each update of a class has its own blocks of every member's stream
  };

  template <class W, u32 Dimensions, bool Traps, class Team>
  FLUXWALK_INLINE static void simulate(const Share<LatticeGasWalk>& share, Generator generator,
                                       u64 index, Team team, u32* memory) {
    const Box& box = share.boxes[index];
    Lattice<W, Team, Dimensions, Traps> lattice(share.settings, box, generator, team, memory);
    // Only the first member writes to the tally.
    lattice.run(reinterpret_cast<const Chances*>(share.table)[box.bath], share.tallies[index]);
  }

  template <class W, class Team>
  FLUXWALK_INLINE static void run(const Share<LatticeGasWalk>& share, Generator generator,
                                  u64 index, Team team, u32* memory) {
    switch (2 * share.settings.dimensions + share.settings.has_traps) {
      case 2:
        return simulate<W, 1, false>(share, generator, index, team, memory);
      case 4:
        return simulate<W, 2, false>(share, generator, index, team, memory);
      case 5:
        return simulate<W, 2, true>(share, generator, index, team, memory);
      case 6:
        return simulate<W, 3, false>(share, generator, index, team, memory);
      default:
        return simulate<W, 3, true>(share, generator, index, team, memory);
    }
  }
};

}  // namespace fluxwalk
