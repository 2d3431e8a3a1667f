#pragma once
// Makes the hops of one block, and keeps the displacements that they add up to.

#include "kernels/crystal/box_state.hpp"

namespace fluxwalk::crystal {

template <class Team>
class HopTally {
 public:
  FLUXWALK_INLINE HopTally(const BoxState<Team>& box, BlockRecord& record)
      : box_(box), record_(record) {
    box_.team.spread(box_.task.layout.bond_kinds,
                     [&](u32 kind, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA { hops_of(kind) = 0; });
  }

  [[nodiscard]] FLUXWALK_INLINE u32 hop_count() const { return hop_count_; }

  /// Numbers the particles by their present sites, and sets their displacements to zero.
  FLUXWALK_INLINE void begin_window() const {
    box_.team.meet();
    box_.team.spread(box_.shape.site_count, [&](u32 site, u32 /*lane*/) FLUXWALK_INLINE_LAMBDA {
      const u32 occupant = box_.occupant(site);
      box_.memory.state[site] =
          occupant == 0 ? 0 : site << BoxState<Team>::occupant_bits | occupant;
      displacement_of(site) = {};
    });
    box_.team.meet();
  }

  FLUXWALK_INLINE void hop(u32 from, u32 to, u32 kind, i32 direction) {
    const Team& team = box_.team;
    const u32 particle = box_.move(from, to);
    team.spread(channel_count, [&](u32 channel, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const i32 step = direction * box_.step(kind).shifted[channel];
      team.add(&displacement_of(particle).shifted[channel], step);
      moved_[lane] += step;
    });
    team.once([&]() FLUXWALK_INLINE_LAMBDA { team.add(&hops_of(kind), 1); });
    ++hop_count_;
  }

  /// The window has now lasted `elapsed` slots.
  FLUXWALK_INLINE void end_slot(u32 slot, u32 elapsed) {
    const Team& team = box_.team;
    team.spread(channel_count, [&](u32 channel, u32 lane) FLUXWALK_INLINE_LAMBDA {
      record_.moved[slot][channel] = static_cast<float>(moved_[lane]);
      moved_[lane] = 0;
    });
    if (count_bits(elapsed) != 1 || elapsed < box_.task.blocks_in_spell) return;
    team.meet();
    typename Team::template Lanes<ProductsOf<float>> squares{};
    team.spread(box_.shape.site_count, [&](u32 site, u32 lane) FLUXWALK_INLINE_LAMBDA {
      const u32 word = box_.memory.state[site];
      if (word == 0) return;
      const BondStep displacement = displacement_of(word >> BoxState<Team>::occupant_bits);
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
      return box_.template of_sample<TrueStep>(box_.task.layout.true_steps)[kind].vector;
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
  typename Team::template Lanes<i64> moved_{};  ///< in this slot; lane i has channel i
  u32 hop_count_ = 0;
};

}  // namespace fluxwalk::crystal
