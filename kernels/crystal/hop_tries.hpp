#pragma once
// Hops by rejection, for rates that are alike. Each try picks a bond at random, and succeeds with
// its rate over the highest possible one. A team tests 32 tries at once, and again after each hop,
// so they act in their order.
//
// A slot is cut into strata. The bias is sampled twice in each, before tries that are drawn
// independently, so that the product of the two sums has the mean of the squared integral.

#include "kernels/crystal/hop_tally.hpp"

namespace fluxwalk::crystal {

template <class Team>
class HopTries {
 public:
  FLUXWALK_INLINE HopTries(const BoxState<Team>& box, Draws<Team>& draws, HopTally<Team>& tally,
                           BlockRecord& record)
      : box_(box), draws_(draws), tally_(tally), record_(record) {}

  /// Returns the share of the slot that it has run, which is all of it.
  FLUXWALK_INLINE float run_slot(u32 slot) {
    const u32 tries = box_.task.tries;
    for (u32 stratum = 0; stratum < box_.task.strata; ++stratum) {
      const auto draws = draws_.exponential(1);
      const u32 first = multiply_high(box_.team.read(draws.words, 0), tries);
      const u32 second = multiply_high(box_.team.read(draws.words, 1), tries);
      const u32 earlier = second < first ? 1 : 0;
      u32 done = 0;
      FLUXWALK_KEEP_LOOP
      for (u32 part = 0; part < 3; ++part) {
        const u32 sample = part ^ earlier;
        const u32 end = part == 2 ? tries : sample == 0 ? first : second;
        make_tries(end - done);
        done = end;
        if (part < 2) sample_bias(record_.drifted[sample][slot]);
      }
    }
    return 1;
  }

 private:
  template <class T>
  using Lanes = typename Team::template Lanes<T>;

  /// What one lane tries, with all that no other lane's hop can change.
  struct Try {
    u32 number;  ///< of its bond
    BoxBond bond;
    BondRule rule;
    i32 energy;  ///< It succeeds if its hop's E is at most this.
    Allowance allowance;
  };

  FLUXWALK_INLINE void make_tries(u32 count) {
    for (u32 done = 0; done < count; done += team_size) {
      const auto draws = draws_.exponential(static_cast<float>(energy_per_halving));
      Lanes<Try> tries;
      box_.team.spread(team_size, [&](u32 /*i*/, u32 lane) FLUXWALK_INLINE_LAMBDA {
        Try& own = tries[lane];
        own.number = multiply_high(draws.words[lane], box_.shape.bond_count);
        own.bond = box_.bond(own.number);
        own.rule = box_.rule(own.bond.kind);
        own.energy = own.rule.attempt - box_.task.unit_rate + static_cast<i32>(draws.values[lane]);
        own.allowance = Allowance::of(own.rule.law(), own.rule.barrier, own.energy);
      });
      test_in_order(count - done < team_size ? count - done : team_size, tries);
    }
  }

  /// Only the configuration changes between the tests. The tallies wait until all lanes can make
  /// theirs at once.
  FLUXWALK_INLINE void test_in_order(u32 count, const Lanes<Try>& tries) {
    constexpr u32 site_bits = 15;
    constexpr u32 site_mask = (1U << site_bits) - 1;
    const Team& team = box_.team;
    Lanes<typename BoxState<Team>::Opening> openings;
    Lanes<u32> moves;  // The species and both sites share a word, so that one exchange tells all.
    Lanes<Hop> hops;
    const u32 passed = team.in_order(
        count,
        [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
          const Try& own = tries[lane];
          const auto& open = openings[lane] =
              box_.opening(own.bond, own.rule.occupant(), own.rule.self_energy);
          const u32 from = own.bond.from;
          const u32 to = own.bond.to;
          const u32 species = (own.rule.occupant() - 1) << 2 * site_bits;
          moves[lane] =
              open.is_along ? species | to << site_bits | from : species | from << site_bits | to;
          const Allowance allowance =
              own.rule.has_counts()
                  ? Allowance::of(own.rule.law(), box_.barrier(own.number, own.rule), own.energy)
                  : own.allowance;
          return (u32{open.is_open} & u32{allowance.admits(open.before, open.after)}) != 0;
        },
        [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
          const u32 move = team.read(moves, lane);
          box_.move(
              move & site_mask, move >> site_bits & site_mask, (move >> 2 * site_bits) + 1, lane,
              [&]() FLUXWALK_INLINE_LAMBDA {
                hops[lane] = {openings[lane].mover, tries[lane].bond.kind, openings[lane].is_along};
                return hops[lane].mover;
              });
        });
    tally_.count(passed, [&](u32 lane) FLUXWALK_INLINE_LAMBDA { return hops[lane]; });
  }

  /// Adds the displacement that a stratum's tries would make on average, if the box stayed as it
  /// is.
  FLUXWALK_INLINE void sample_bias(ChannelsOf<float>& drifted) {
    const Team& team = box_.team;
    Lanes<ChannelsOf<float>> parts{};
    team.spread(box_.shape.bond_count, [&](u32 number, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const BoxBond bond = box_.bond(number);
      const float rate = box_.signed_rate(number, bond);
      const BondStep step = box_.step(bond.kind);
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel)
        parts[lane][channel] += rate * static_cast<float>(step.shifted[channel]);
    });
    ChannelsOf<float> bias = team.sum(parts);
    const float tries_per_bond =
        static_cast<float>(box_.task.tries) / static_cast<float>(box_.shape.bond_count);
    team.once([&]() FLUXWALK_INLINE_LAMBDA {
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel) {
        bias[channel] *= tries_per_bond;
        drifted[channel] += bias[channel];
      }
      add_square(record_.bias_squares, 1.0F, bias);
    });
  }

  const BoxState<Team>& box_;
  Draws<Team>& draws_;
  HopTally<Team>& tally_;
  BlockRecord& record_;
};

}  // namespace fluxwalk::crystal
