#pragma once
// The walkers of `PorousWalk`, followed through the layers of the image. These are kernels for an
// `Executor`, in which an item is a lane. Each lane adds to tallies of its own.

#include "kernels/porous/brick_view.hpp"
#include "kernels/porous/porous_walk.hpp"

namespace fluxwalk {

struct ProfileLane {
  u32 brick = 0;
  u32 local = 0;  ///< as in `PorousWalk`: zero while it has no walker
  u32 face = 0;   ///< where its walkers enter: 0 at the inlet, and 1 at the outlet
  u64 to_start = 0;
  u64 transmitted = 0;
  u64 steps = 0;
};

/// The starts beside one reservoir.
struct StartingFace {
  const PorousWalk::Start* starts;
  u32 count;
};

/// Takes each lane some steps on.
///
/// If the layers lie across the walk's axis, a step adds the weight of its phase to its layer. The
/// mean number of steps on a voxel is proportional to its steady concentration. If they lie along
/// the axis, a hop up the axis adds 1 and a hop down takes 1 away, which counts the layer's flow.
struct WalkThroughLayers {
  const u32* table;  ///< as `make_walk_table` gives it for one axis
  std::array<StartingFace, 2> faces;
  Generator generator;
  BrickLayout bricks;
  u32 layer_axis;
  u32 layers;
  u32 blocks;  ///< of four random words, for each lane
  const double* phase_weights;
  ProfileLane* lanes;
  double* tallies;  ///< by lane, then by layer

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 lane) const {
    if (bricks.voxel_bits == 1) return walk<1>(lane);
    if (bricks.voxel_bits == 4) return walk<4>(lane);
    walk<16>(lane);
  }

  template <u32 Bits>
  FLUXWALK_INLINE void walk(u32 lane) const {
    const auto& layout = *reinterpret_cast<const PorousWalk::AxisLayout*>(table);
    const Stream<u32> stream(generator, Purpose::depth_profile, 0, lane, 0);
    ProfileLane state = lanes[lane];
    PorousWalk::Walker<u32, Bits> walker(layout, table, state.brick, state.local);
    const StartingFace face = state.face == 0 ? faces[0] : faces[1];
    double* const own = tallies + std::size_t{lane} * layers;
    for (u32 block = 0; block < blocks && (walker.local != 0 || state.to_start > 0); ++block) {
      const Block<u32> words = stream.block(block);
      if (walker.local == 0) {
        PorousWalk::start_if_vacant(walker, &face.starts->brick, face.count, words[0]);
        --state.to_start;
        continue;
      }
      FLUXWALK_UNROLL
      for (const u32 word : words) {
        if (walker.local == 0) break;
        const u32 depth = walker.local >> PorousWalk::depth_shift;
        if (layer_axis == layout.axis) own[depth] += phase_weights[walker.phase()];
        if (depth == 0 || depth + 1 == layout.length) {
          const u32 left_by_outlet = PorousWalk::step_at_ends(walker, layout, word);
          if (walker.local == 0 && left_by_outlet != state.face) ++state.transmitted;
        } else {
          walker.hop(true, direction_of(word, layout.axis_below), coin_of(word));
        }
        ++state.steps;
        const u32 next = walker.local >> PorousWalk::depth_shift;
        if (layer_axis != layout.axis && walker.local != 0 && next != depth)
          own[bricks.coordinate(walker.brick, walker.local, layer_axis)] += next > depth ? 1 : -1;
      }
    }
    state.brick = walker.brick;
    state.local = walker.local;
    lanes[lane] = state;
  }
};

/// Sums the lanes of each group, which take turns. An item is a layer of a group.
struct SumLayers {
  const double* tallies;
  u32 lanes;
  u32 layers;
  u32 groups;
  double* sums;

  FLUXWALK_INLINE void operator()(u32 /*member*/, u32 item) const {
    double sum = 0;
    for (std::size_t lane = item / layers; lane < lanes; lane += groups)
      sum += tallies[lane * layers + item % layers];
    sums[item] = sum;
  }
};

}  // namespace fluxwalk
