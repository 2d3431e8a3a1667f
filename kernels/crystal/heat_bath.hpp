#pragma once
// The grand-canonical heat bath. It visits the sites in order, and offers each another occupant. It
// accepts with the probability 1 / (1 + e^(change of energy less chemical potential)), which is
// Barker's rule.

#include "kernels/crystal/box_state.hpp"

namespace fluxwalk::crystal {

template <class Team>
class HeatBath {
 public:
  /// `counts` are those of the box as it is, or 0 if it is still to be settled.
  FLUXWALK_INLINE HeatBath(const BoxState<Team>& box, Draws<Team>& draws, u64 counts = 0)
      : box_(box), draws_(draws), counts_(counts) {}

  [[nodiscard]] FLUXWALK_INLINE u64 counts() const { return counts_; }

  // The next two functions run their sweeps from number `first` on. After each they call
  // `pauses(sweeps done)`, and return false at once if that is true.

  /// Brings the box from its start into equilibrium.
  template <class Pauses>
  FLUXWALK_INLINE bool settle(u32 first, Pauses pauses) {
    const BoxTask& task = box_.task;
    float heat = task.heat;
    for (u32 done = 0; done < task.settling_sweeps; ++done) {
      if (done >= first) {
        sweep(heat);
        if (pauses(done + 1)) return false;
      }
      heat = heat * task.cooling > 1 ? heat * task.cooling : 1;
    }
    return true;
  }

  /// Adds the moments of some sweeps to the record.
  template <class Pauses>
  FLUXWALK_INLINE bool exchange(u32 first, u32 sweeps, BlockRecord& record, Pauses pauses) {
    const Team& team = box_.team;
    typename Team::template Lanes<i64> moments{};
    bool is_paused = false;
    for (u32 done = first; done < sweeps && !is_paused; ++done) {
      sweep(1);
      team.spread(third_moment + 1, [&](u32 i, u32 lane) FLUXWALK_INLINE_LAMBDA {
        moments[lane] += i == third_moment ? count_of(1) * count_of(1) * count_of(1)
                                           : count_of(i / moment_side) * count_of(i % moment_side);
      });
      is_paused = pauses(done + 1);
    }
    team.spread(third_moment + 1, [&](u32 i, u32 lane) FLUXWALK_INLINE_LAMBDA {
      record.moments[i] += moments[lane];
    });
    return !is_paused;
  }

  /// Empties the box, and lays out the task's pattern if it has one.
  FLUXWALK_INLINE void start() {
    box_.empty();
    const u32* pattern = box_.sample.pattern;
    for (u32 site = 0; pattern != nullptr && site < box_.shape.site_count; ++site) {
      if (const u32 occupant = pattern[box_.geometry.sites[site].tile]) replace(site, 0, occupant);
    }
  }

  /// Reports the configuration that the sweeps have left.
  FLUXWALK_INLINE void report(BlockRecord& record) const {
    const Team& team = box_.team;
    team.spread(most_species, [&](u32 i, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
      record.particles[i] = static_cast<u32>(count_of(i + 1));
    });
    typename Team::template Lanes<std::array<float, 1>> energies{};
    team.spread(box_.shape.site_count, [&](u32 site, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const u32 occupant = box_.occupant(site);
      if (occupant == 0) return;
      energies[lane][0] += static_cast<float>(box_.field(occupant, site));
      team.add(&record.on_each_kind[box_.geometry.sites[site].kind], 1U);
    });
    const float energy = team.sum(energies)[0];
    team.once([&]() FLUXWALK_INLINE_LAMBDA { record.energy = energy; });
  }

  /// At `heat` times the temperature.
  FLUXWALK_INLINE void sweep(float heat) {
    const Team& team = box_.team;
    const u32 species = box_.shape.species;
    for (u32 first = 0; first < box_.shape.site_count; first += team_size) {
      const u32 left = box_.shape.site_count - first;
      const u32 count = left < team_size ? left : team_size;
      const auto draws = draws_.logistic(heat * energy_per_halving);
      typename Team::template Lanes<u32> old_occupants{};
      typename Team::template Lanes<u32> offers{};
      team.spread(count, [&](u32 i, u32 lane) FLUXWALK_INLINE_LAMBDA {
        old_occupants[lane] = box_.occupant(first + i);
        const u32 offer = old_occupants[lane] + 1 + multiply_high(draws.words[lane], species);
        offers[lane] = offer > species ? offer - species - 1 : offer;
      });
      team.in_order(
          count,
          [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
            const u32 site = first + lane;
            return static_cast<float>(cost(offers[lane], site) - cost(old_occupants[lane], site)) <
                   draws.values[lane];
          },
          [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
            replace(first + lane, team.read(old_occupants, lane), team.read(offers, lane));
          });
    }
  }

 private:
  static constexpr u32 bits_per_count = 16;

  /// The energy of an occupant less its chemical potential.
  [[nodiscard]] FLUXWALK_INLINE i32 cost(u32 occupant, u32 site) const {
    const u32 species = occupant == 0 ? 0 : occupant - 1;
    return (box_.field(species + 1, site) - box_.task.potentials[species]) &
           -static_cast<i32>(occupant != 0);
  }

  /// It is 1 for the occupant 0, so that the moments include the plain sums.
  [[nodiscard]] FLUXWALK_INLINE i64 count_of(u32 occupant) const {
    return occupant == 0 ? 1 : static_cast<u16>(counts_ >> bits_per_count * (occupant - 1));
  }

  FLUXWALK_INLINE void replace(u32 site, u32 old_occupant, u32 new_occupant) {
    const auto one_of = [](u32 occupant) FLUXWALK_INLINE_LAMBDA {
      return occupant == 0 ? 0 : u64{1} << bits_per_count * (occupant - 1);
    };
    counts_ += one_of(new_occupant) - one_of(old_occupant);
    box_.replace(site, old_occupant, new_occupant);
  }

  const BoxState<Team>& box_;
  Draws<Team>& draws_;
  u64 counts_;  ///< of each species, side by side
};

}  // namespace fluxwalk::crystal
