#pragma once

#include "kernels/engine/batch.hpp"
#include "kernels/formula/single_precision.hpp"
#include "kernels/porous/wall_view.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {

/// Gas molecules of speed 1 in straight flight. A wall sends them off by the cosine law. Collisions
/// with other molecules come after exponential free paths, and send them off evenly.
///
/// A turn is a few strides, each to the end of a cell or of the open space around it, and then one
/// scattering for the molecules that have met something. Lanes that must wait for one another so
/// share the dear part. Lengths are in units of a voxel's edge along x.
struct FlightWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 64;

  /// They find a wall to 1/4096 of a stride, from the open side.
  static constexpr u32 bisections = 12;

  struct Settings {
    WallLayout walls;
    float mean_free_path;  ///< 0 for molecules that meet only walls
    u32 strides_per_turn;
    u32 most_turns;
    u32 stops_at_wall;       ///< whether a molecule's first wall ends its flight
    float further_path = 0;  ///< It is added to the path that each has left.
  };

  template <class Number>
  struct Molecule {
    std::array<Number, 3> cell;
    std::array<Number, 3> within;   ///< its cell, from 0 to 1
    std::array<Number, 3> heading;  ///< within the image
    std::array<Number, 3> parity;   ///< -1 while it is in a mirror image along that axis, else 1
    Number path_left;
  };

  using Box = Molecule<float>;

  struct Tally {
    Box molecule;
    std::array<float, 3> moved;
    u32 wall_hits;
    u32 collisions;
  };

  /// Even over the sphere, from a height and a longitude.
  FLUXWALK_INLINE static RealVector any_direction(RealBits first, RealBits second) {
    const Real height = from_integer(first) * 0x1p-31F;
    const Real turns = from_integer(second) * 0x1p-32F;
    const Real radius = ordinary_square_root(fused(1 - height, 1 + height, real(1e-20F)));
    return {radius * single::cosine_of_turns(turns), radius * single::sine_of_turns(turns), height};
  }

  FLUXWALK_INLINE static RealVector normalised(const RealVector& vector) {
    const Real scale = 1 / ordinary_square_root(dot(vector, vector) + 1e-20F);
    return {scale * vector[0], scale * vector[1], scale * vector[2]};
  }

  template <class W>
  class Flyer : public Molecule<Real> {
   public:
    using Mask = decltype(W{} == 0);

    FLUXWALK_INLINE Flyer(const Molecule<Real>& start, const Settings& settings, const u32* table)
        : Molecule<Real>(start), settings_(settings), walls_(settings.walls), table_(table) {}

    /// Free paths have no memory, so each turn may draw a new one.
    FLUXWALK_INLINE void take_turn(const Block<W>& words) {
      aim(words[2]);
      FLUXWALK_KEEP_LOOP
      for (u32 i = 0; i < settings_.strides_per_turn && any(flying_); ++i) stride();
      path_left = at_wall_ || flying_ ? path_left + free_path_ : path_left;
      const Mask collides = started_ && !flying_ && !at_wall_ && path_left > 0;
      collisions += one_if<W>(collides);
      if (!any(at_wall_ || collides)) return;

      // A unit normal plus a random unit vector points in a direction that obeys the cosine law.
      RealVector direction = any_direction(words[0], words[1]);
      if (any(at_wall_)) {
        const RealVector normal = land();
        const RealVector sum = normalised(
            {normal[0] + direction[0], normal[1] + direction[1], normal[2] + direction[2]});
        FLUXWALK_UNROLL
        for (u32 a = 0; a < 3; ++a) direction[a] = at_wall_ ? sum[a] : direction[a];
      }
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) heading[a] = at_wall_ || collides ? direction[a] : heading[a];
    }

    RealVector moved{};
    W wall_hits{};
    W collisions{};

   private:
    /// Takes this turn's free path out of the path that is left.
    FLUXWALK_INLINE void aim(W word) {
      free_path_ = path_left;
      if (settings_.mean_free_path > 0) {
        const Real uniform = from_integer(word >> 1 | 1) * 0x1p-31F;
        free_path_ = single::min(free_path_, -settings_.mean_free_path *
                                                 single::Logarithm::of_normal(uniform).natural());
      }
      started_ = flying_ = path_left > 0;
      at_wall_ = W{} != 0;
      path_left -= free_path_;
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a)
        length_per_voxel_[a] = 1 / (size_of(heading[a] * walls_.voxels_per_length[a]) + 1e-20F);
    }

    [[nodiscard]] FLUXWALK_INLINE RealVector velocity() const {
      const auto& scale = walls_.voxels_per_length;
      return {heading[0] * scale[0], heading[1] * scale[1], heading[2] * scale[2]};
    }

    /// A molecule that finds a wall on its way stays where it is. Any later stride of the same turn
    /// leaves `level_` and `inside_wall_` as they are for it.
    FLUXWALK_INLINE void stride() {
      W index{};
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a)
        index += (bits_of(cell[a] + 0x1p23F) & 0x7fffff) * walls_.stride[a];
      const W word = gather(table_, index);
      const W clearance = word >> WallLayout::clearance_shift;
      // No wall is between 1 - reach and reach, counted from the cell's low corner.
      const Real reach = single::max(from_integer(clearance), real(1));
      RealVector to_exit;
      Real length = free_path_;
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        to_exit[a] =
            (heading[a] > 0 ? reach - within[a] : reach - 1 + within[a]) * length_per_voxel_[a];
        length = single::min(length, to_exit[a]);
      }

      const Mask near_wall = (flying_ || at_wall_) && clearance == 0;
      if (any(near_wall)) {
        level_ = CellLevel::between(word, gather(table_, index + walls_.stride[2]));
        const LevelAlongRay ray = level_.along(within, velocity());
        const Real minimum = ray.local_minimum();
        const Mask dips = minimum > 0 && minimum < length && ray.at(minimum) < 0;
        inside_wall_ = dips ? minimum : length;
        at_wall_ = near_wall && (dips || ray.at(length) < 0);
        flying_ = flying_ && !at_wall_;
      }
      if (any(flying_)) fly(length, reach, to_exit);
    }

    FLUXWALK_INLINE void fly(Real length, Real reach, const RealVector& to_exit) {
      const RealVector speed = velocity();
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        // Rounding must neither keep it from the face by which it leaves, nor take it past another.
        const Real place =
            single::max(single::min(fused(length, speed[a], within[a]), reach), 1 - reach);
        const Real cells = single::min(round_down(place), reach - 1);
        const Mask leaves = to_exit[a] <= length;
        const Mask rises = heading[a] > 0;
        cell[a] = flying_ ? cell[a] + (leaves ? (rises ? reach : -reach) : cells) : cell[a];
        within[a] = flying_ ? (leaves ? (rises ? real(0) : real(1)) : place - cells) : within[a];
        moved[a] = flying_ ? fused(length, heading[a] * parity[a], moved[a]) : moved[a];
        if (any(cell[a] < 0 || cell[a] > walls_.voxels[a])) fold_back(a);
      }
      free_path_ = flying_ ? free_path_ - length : free_path_;
      flying_ = flying_ && free_path_ > 0;
    }

    /// Brings a molecule that has left the image to the place in it that is the same.
    FLUXWALK_INLINE void fold_back(u32 a) {
      const float last = walls_.voxels[a];
      const Mask below = cell[a] < 0;
      const Mask above = cell[a] > last;
      if (walls_.periodic != 0) {
        cell[a] = below ? cell[a] + last : above ? cell[a] - last : cell[a];
        return;
      }
      cell[a] = below ? -cell[a] : above ? 2 * last - cell[a] : cell[a];
      within[a] = below || above ? 1 - within[a] : within[a];
      heading[a] = below || above ? -heading[a] : heading[a];
      parity[a] = below || above ? -parity[a] : parity[a];
    }

    /// Moves the molecules that have found a wall up to it, and returns its normal there.
    FLUXWALK_INLINE RealVector land() {
      const RealVector speed = velocity();
      const LevelAlongRay ray = level_.along(within, speed);
      Real length = real(0);
      Real half = inside_wall_;
      FLUXWALK_UNROLL
      for (u32 i = 0; i < bisections; ++i) {
        half *= 0.5F;
        length = ray.at(length + half) > 0 ? length + half : length;
      }
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        const Real place =
            single::max(single::min(fused(length, speed[a], within[a]), real(1)), real(0));
        within[a] = at_wall_ ? place : within[a];
        moved[a] = at_wall_ ? fused(length, heading[a] * parity[a], moved[a]) : moved[a];
      }
      path_left =
          at_wall_ ? (settings_.stops_at_wall != 0 ? real(0) : path_left - length) : path_left;
      wall_hits += one_if<W>(at_wall_);
      const RealVector slope = level_.gradient(within);
      const auto& scale = walls_.voxels_per_length;
      return normalised({slope[0] * scale[0], slope[1] * scale[1], slope[2] * scale[2]});
    }

    const Settings& settings_;
    const WallLayout& walls_;
    const u32* table_;
    RealVector length_per_voxel_{};
    Real free_path_{};
    Mask started_{};
    Mask flying_{};
    Mask at_wall_{};
    CellLevel level_{};
    Real inside_wall_{};  ///< a length beyond the wall, up to which the level changes sign once
  };

  /// Calls `visit` with each of a molecule's numbers, and the same one of another.
  template <class First, class Second, class Visit>
  FLUXWALK_INLINE static void for_each_number(First& first, Second& second, Visit visit) {
    FLUXWALK_UNROLL
    for (u32 a = 0; a < 3; ++a) {
      visit(first.cell[a], second.cell[a]);
      visit(first.within[a], second.within[a]);
      visit(first.heading[a], second.heading[a]);
      visit(first.parity[a], second.parity[a]);
    }
    visit(first.path_left, second.path_left);
  }

  template <class W>
  FLUXWALK_INLINE static void run(const Share<FlightWalk>& share, Generator generator, u64 lane) {
    Molecule<Real> start{};
    for (u32 i = 0; i < width_of<W>; ++i) {
      for_each_number(start, share.boxes[share.existing(lane + i)],
                      [&](Real& lanes, float number) { set_lane(lanes, i, number); });
    }
    const W number = from_lanes<W>([&](u32 i) { return static_cast<u32>(share.first + lane + i); });
    const Stream<W> stream(generator, Purpose::tracer, W{}, number, W{});
    start.path_left += share.settings.further_path;
    Flyer<W> flyer(start, share.settings, share.table);
    for (u32 turn = 0; turn < share.settings.most_turns && any(flyer.path_left > 0); ++turn)
      flyer.take_turn(stream.block(turn));
    share.store<W>(lane, [&](u32 i) {
      Tally tally{{}, {}, lane_of(flyer.wall_hits, i), lane_of(flyer.collisions, i)};
      for_each_number(tally.molecule, flyer,
                      [&](float& own, Real lanes) { own = lane_of(lanes, i); });
      for (u32 a = 0; a < 3; ++a) tally.moved[a] = lane_of(flyer.moved[a], i);
      return tally;
    });
  }
};

}  // namespace fluxwalk
