#pragma once
// Adds up the displacements of one block's hops.

#include "kernels/crystal/box_state.hpp"

namespace fluxwalk::crystal {

struct Hop {
  Ends ends;  ///< before it
  u32 kind;   ///< of its bond
};

template <class Team>
class HopTally {
 public:
  /// `hop_count` is that of the block's slots so far.
  FLUXWALK_INLINE HopTally(const BoxState<Team>& box, BlockRecord& record, u32 hop_count)
      : box_(box), record_(record), hop_count_(hop_count) {
    if (hop_count > 0) return;
    box_.team.spread(box_.task.layout.bond_kinds,
                     [&](u32 kind, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA { hops_of(kind) = 0; });
  }

  [[nodiscard]] FLUXWALK_INLINE u32 hop_count() const { return hop_count_; }

  /// Numbers the particles by their present sites, and sets their displacements to zero.
  FLUXWALK_INLINE void begin_window() const {
    box_.team.meet();
    box_.team.spread(box_.shape.site_count, [&](u32 site, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
      const u32 occupant = box_.occupant(site);
      box_.memory.state[site] = occupant == 0 ? 0 : site << occupant_bits | occupant;
      displacement_of(site) = {};
    });
    box_.team.meet();
  }

  /// Counts `hop_of(lane)` for each lane that has a bit in `lanes`.
  template <class HopOf>
  FLUXWALK_INLINE void count(u32 lanes, HopOf hop_of) {
    const Team& team = box_.team;
    team.each(lanes, [&](u32 lane) FLUXWALK_INLINE_LAMBDA {
      const Hop hop = hop_of(lane);
      const BondStep step = box_.step(hop.kind);
      const i32 direction = Team::choose(hop.ends.is_along(), 1, -1);
      BondStep& displacement = displacement_of(hop.ends.mover() >> occupant_bits);
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel) {
        team.add(&displacement.shifted[channel], direction * step.shifted[channel]);
        moved_[lane][channel] += direction * step.shifted[channel];
      }
      team.add(&hops_of(hop.kind), 1);
    });
    hop_count_ += count_bits(lanes);
  }

  /// The window has now lasted `elapsed` slots.
  FLUXWALK_INLINE void end_slot(u32 slot, u32 elapsed) {
    const Team& team = box_.team;
    const ChannelsOf<i32> moved = team.sum(moved_);
    moved_ = {};
    team.once([&]() FLUXWALK_INLINE_LAMBDA {
      FLUXWALK_UNROLL
      for (u32 channel = 0; channel < channel_count; ++channel)
        record_.moved[slot][channel] = static_cast<float>(moved[channel]);
    });
    if (count_bits(elapsed) != 1 || elapsed < box_.task.blocks_in_spell) return;
    team.meet();
    typename Team::template Lanes<ProductsOf<float>> squares{};
    team.spread(box_.shape.site_count, [&](u32 site, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const u32 word = box_.memory.state[site];
      if (word == 0) return;
      const BondStep displacement = displacement_of(word >> occupant_bits);
      add_square(squares[lane], 1.0F, displacement.shifted);
    });
    add_to(record_.tracer_squares[count_bits(elapsed / box_.task.blocks_in_spell - 1)], squares);
  }

  FLUXWALK_INLINE void end_block(float slots_done) const {
    const Team& team = box_.team;
    team.meet();
    const auto add_squares = [&](ProductsOf<float>& total, auto vector_of) FLUXWALK_INLINE_LAMBDA {
      typename Team::template Lanes<ProductsOf<float>> squares{};
      team.spread(box_.task.layout.bond_kinds, [&](u32 kind, u32 lane) FLUXWALK_INLINE_LAMBDA {
        add_square(squares[lane], static_cast<float>(hops_of(kind)), vector_of(kind));
      });
      add_to(total, squares);
    };
    add_squares(record_.step_squares,
                [&](u32 kind) FLUXWALK_INLINE_LAMBDA { return box_.step(kind).shifted; });
    add_squares(record_.true_step_squares, [&](u32 kind) FLUXWALK_INLINE_LAMBDA {
      return box_.sample.true_steps[kind].vector;
    });
    team.once([&]() FLUXWALK_INLINE_LAMBDA {
      record_.hop_count = hop_count_;
      record_.slots_done = slots_done;
    });
    team.meet();
  }

 private:
  [[nodiscard]] FLUXWALK_INLINE BondStep& displacement_of(u32 particle) const {
    return reinterpret_cast<BondStep*>(box_.memory.tallies)[particle];
  }
  [[nodiscard]] FLUXWALK_INLINE i32& hops_of(u32 kind) const {
    return box_.memory.tallies[channel_count * box_.shape.site_count + kind];
  }

  FLUXWALK_INLINE void add_to(ProductsOf<float>& total,
                              const typename Team::template Lanes<ProductsOf<float>>& parts) const {
    const ProductsOf<float> sum = box_.team.sum(parts);
    box_.team.once([&]() FLUXWALK_INLINE_LAMBDA {
      FLUXWALK_UNROLL
      for (u32 product = 0; product < product_count; ++product) total[product] += sum[product];
    });
  }

  const BoxState<Team>& box_;
  BlockRecord& record_;
  typename Team::template Lanes<ChannelsOf<i32>> moved_{};  ///< in this slot
  u32 hop_count_;
};

}  // namespace fluxwalk::crystal
