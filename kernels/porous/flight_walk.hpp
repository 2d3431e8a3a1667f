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
/// share the dear parts. Lengths are in units of a voxel's edge along x.
///
/// A flight is some legs of equal length, and each leg is some parts, which single precision can
/// measure off. Each lane goes from one to the next in its own time.
struct FlightWalk {
  static constexpr bool summed = false;
  static constexpr u32 gpu_registers = 64;
  static constexpr u32 most_legs = 16;

  /// They find a wall to 1/2048 of a stride, from the open side.
  static constexpr u32 bisections = 11;

  struct Turn {
    u32 strides;
    u32 near_walls;  ///< A bit for each stride that may cross a cell with a wall. The rest are
                     ///< cheap.
  };

  struct Settings {
    WallLayout walls;
    float mean_free_path;  ///< 0 for molecules that meet only walls
    Turn turn;
    u32 most_turns;
    u32 stops_at_wall;  ///< whether a molecule's first wall ends its part
    float part = 0;     ///< the length of one
    u32 parts_per_leg = 1;
    u32 parts = 1;
  };

  template <class Number, class Word>
  struct Molecule {
    std::array<Number, 3> cell;
    std::array<Number, 3> within;   ///< its cell, from 0 to 1, give or take rounding
    std::array<Number, 3> heading;  ///< within the image
    std::array<Number, 3> parity;   ///< -1 while it is in a mirror image along that axis, else 1
    Number path_left;               ///< of its part; 0 before it has begun
    Word parts_done;
  };

  using Box = Molecule<float, u32>;

  struct Tally {
    Box molecule;
    u32 wall_hits;
    u32 collisions;
    std::array<std::array<float, 3>, most_legs> moved;
  };

  /// Even over the sphere, from a height and a longitude.
  FLUXWALK_INLINE static RealVector any_direction(RealBits first, RealBits second) {
    const Real height = from_integer(first) * 0x1p-31F;
    const Real turns = from_integer(second) * 0x1p-32F;
    const Real radius = ordinary_square_root(fused(1 - height, 1 + height, real(1e-20F)));
    return {radius * single::cosine_of_turns(turns), radius * single::sine_of_turns(turns), height};
  }

  FLUXWALK_INLINE static Real length_of(const RealVector& vector) {
    return ordinary_square_root(dot(vector, vector) + 1e-20F);
  }

  /// In flight a cell's number has this added. A sum with it is then rounded to a whole number, and
  /// its last bits count the cells.
  static constexpr float cell_offset = 0x1p23F + 64;
  static constexpr u32 bits_of_cell_offset = 0x4b000040;

  template <class W>
  class Flyer : public Molecule<Real, W> {
   public:
    using Mask = decltype(W{} == 0);
    using State = Molecule<Real, W>;
    using State::cell, State::within, State::heading, State::parity, State::path_left,
        State::parts_done;

    FLUXWALK_INLINE Flyer(const State& start, const Settings& settings, const u32* table)
        : State(start), settings_(settings), walls_(settings.walls), table_(table) {}

    /// Free paths have no memory, so each turn may draw a new one.
    FLUXWALK_INLINE void take_turn(const Block<W>& words) {
      const Mask is_active = parts_done < settings_.parts;
      path_left = is_active && path_left <= 0 ? real(settings_.part) : path_left;
      const Real free_path = aim(words[2]);
      const RealVector course{heading[0] * parity[0], heading[1] * parity[1],
                              heading[2] * parity[2]};
      to_go_ = free_path;
      flying_ = is_active;
      at_wall_ = W{} != 0;
      FLUXWALK_KEEP_LOOP
      for (u32 i = 0; i < settings_.turn.strides && any(flying_); ++i)
        stride((settings_.turn.near_walls >> i & 1) != 0);

      const Mask collides = is_active && !flying_ && !at_wall_ && free_path < path_left;
      if (any(at_wall_ || collides)) scatter(any_direction(words[0], words[1]), collides);
      const Real flown = free_path - to_go_;
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) moved[a] = fused(flown, course[a], moved[a]);
      path_left = settings_.stops_at_wall != 0 ? (at_wall_ ? real(0) : path_left - flown)
                                               : path_left - flown;
      collisions += one_if<W>(collides);
      wall_hits += one_if<W>(at_wall_);
    }

    RealVector moved{};  ///< in this part
    W wall_hits{};
    W collisions{};

   private:
    /// Returns how far it may fly in this turn.
    FLUXWALK_INLINE Real aim(W word) {
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        velocity_[a] = heading[a] * walls_.voxels_per_length[a];
        length_per_voxel_[a] = 1 / (size_of(velocity_[a]) + 1e-20F);
      }
      if (settings_.mean_free_path == 0) return path_left;
      const Real uniform = from_integer(word >> 1 | 1) * 0x1p-31F;
      return single::min(
          path_left, -settings_.mean_free_path * single::Logarithm::of_normal(uniform).natural());
    }

    /// A molecule that finds a wall on its way stays where it is. Any later stride of the same turn
    /// leaves `level_` and `inside_wall_` as they are for it.
    FLUXWALK_INLINE void stride(bool looks_for_walls) {
      W index{};
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a)
        index += (bits_of(cell[a]) - bits_of_cell_offset) * walls_.stride[a];
      const W word = gather(table_, index);
      const W clearance = word >> WallLayout::clearance_shift;
      // No wall is between 1 - reach and reach, counted from the cell's low corner.
      const Real reach =
          from_bits((clearance > 1 ? clearance : broadcast<W>(1)) | 0x4b000000) - 0x1p23F;
      Real length = to_go_;
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        const Real exit = velocity_[a] > 0 ? reach : 1 - reach;
        length = single::min(length, size_of(exit - within[a]) * length_per_voxel_[a]);
      }

      Mask moves = flying_ && clearance != 0;
      const Mask near_wall = (flying_ || at_wall_) && clearance == 0;
      if (looks_for_walls && any(near_wall)) {
        level_ = CellLevel::between(word, gather(table_ + 1, index));
        const LevelAlongRay ray = level_.along(within, velocity_);
        const Real minimum = ray.local_minimum();
        const Mask dips = minimum > 0 && minimum < length && ray.at(minimum) < 0;
        inside_wall_ = dips ? minimum : length;
        at_wall_ = near_wall && (dips || ray.at(length) < 0);
        moves = flying_ = flying_ && !at_wall_;
      }
      if (any(moves)) fly(moves, length);
    }

    FLUXWALK_INLINE void fly(Mask moves, Real length) {
      // This is above any rounding of a place, and far below anything that matters.
      constexpr float lead = 0x1p-17F;
      Mask has_left{};
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        // The cell is the nearest whole number to the place less a half. A molecule on a face is in
        // the cell ahead of it, so it always gets on.
        const Real place = fused(length, velocity_[a], within[a]);
        const Real next =
            cell[a] + (place - (velocity_[a] > 0 ? real(0.5F - lead) : real(0.5F + lead)));
        within[a] = moves ? place - (next - cell[a]) : within[a];
        cell[a] = moves ? next : cell[a];
        has_left = has_left || cell[a] < cell_offset || cell[a] > cell_offset + walls_.voxels[a];
      }
      to_go_ = moves ? to_go_ - length : to_go_;
      flying_ = flying_ && (!moves || to_go_ > 0);
      if (any(has_left)) fold_back();
    }

    /// Brings a molecule that has left the image to the place in it that is the same.
    FLUXWALK_INLINE void fold_back() {
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) {
        const float last = walls_.voxels[a];
        const Real number = cell[a] - cell_offset;
        const Mask below = number < 0;
        const Mask above = number > last;
        if (walls_.periodic != 0) {
          cell[a] = cell_offset + (below ? number + last : above ? number - last : number);
          continue;
        }
        cell[a] = cell_offset + (below ? -number : above ? 2 * last - number : number);
        within[a] = below || above ? 1 - within[a] : within[a];
        heading[a] = below || above ? -heading[a] : heading[a];
        velocity_[a] = below || above ? -velocity_[a] : velocity_[a];
        parity[a] = below || above ? -parity[a] : parity[a];
      }
    }

    /// A unit normal plus a random unit vector points in a direction that obeys the cosine law.
    FLUXWALK_INLINE void scatter(RealVector direction, Mask collides) {
      if (any(at_wall_)) {
        const RealVector normal = land();
        const Real size = length_of(normal);
        RealVector sum;
        FLUXWALK_UNROLL
        for (u32 a = 0; a < 3; ++a) sum[a] = fused(size, direction[a], normal[a]);
        const Real scale = 1 / square_root(dot(sum, sum) + 1e-36F);
        FLUXWALK_UNROLL
        for (u32 a = 0; a < 3; ++a) direction[a] = at_wall_ ? scale * sum[a] : direction[a];
      }
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a) heading[a] = at_wall_ || collides ? direction[a] : heading[a];
    }

    /// Moves the molecules that have found a wall up to it, and returns its normal there, of any
    /// size.
    FLUXWALK_INLINE RealVector land() {
      const LevelAlongRay ray = level_.along(within, velocity_);
      Real length = real(0);
      Real half = inside_wall_;
      FLUXWALK_UNROLL
      for (u32 i = 0; i < bisections; ++i) {
        half *= 0.5F;
        length = ray.at(length + half) > 0 ? length + half : length;
      }
      FLUXWALK_UNROLL
      for (u32 a = 0; a < 3; ++a)
        within[a] = at_wall_ ? fused(length, velocity_[a], within[a]) : within[a];
      to_go_ = at_wall_ ? to_go_ - length : to_go_;
      const RealVector slope = level_.gradient(within);
      const auto& scale = walls_.voxels_per_length;
      return {slope[0] * scale[0], slope[1] * scale[1], slope[2] * scale[2]};
    }

    const Settings& settings_;
    const WallLayout& walls_;
    const u32* table_;
    RealVector velocity_{};  ///< in voxels
    RealVector length_per_voxel_{};
    Real to_go_{};  ///< in this turn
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
    visit(first.parts_done, second.parts_done);
  }

  template <class W>
  FLUXWALK_INLINE static void run(const Share<FlightWalk>& share, Generator generator, u64 lane) {
    const Settings& settings = share.settings;
    Molecule<Real, W> start{};
    for (u32 i = 0; i < width_of<W>; ++i) {
      for_each_number(start, share.boxes[share.existing(lane + i)],
                      [&](auto& lanes, auto number) { set_lane(lanes, i, number); });
    }
    for (Real& cell : start.cell) cell += cell_offset;
    const W number = from_lanes<W>([&](u32 i) { return static_cast<u32>(share.first + lane + i); });
    const Stream<W> stream(generator, Purpose::tracer, W{}, number, W{});
    Flyer<W> flyer(start, settings, share.table);

    const auto for_each_tally = [&](auto visit) FLUXWALK_INLINE_LAMBDA {
      for (u32 i = 0; i < width_of<W> && lane + i < share.total_lanes(); ++i)
        visit(share.tallies[lane + i], i);
    };
    const auto book = [&](auto which) FLUXWALK_INLINE_LAMBDA {
      for_each_tally([&](Tally& tally, u32 i) FLUXWALK_INLINE_LAMBDA {
        if (lane_of(one_if<W>(which), i) == 0) return;
        const u32 leg = lane_of(flyer.parts_done, i) / settings.parts_per_leg;
        FLUXWALK_UNROLL
        for (u32 a = 0; a < 3; ++a) tally.moved[leg][a] += lane_of(flyer.moved[a], i);
      });
      for (Real& along : flyer.moved) along = which ? real(0) : along;
    };
    for_each_tally([](Tally& tally, u32 /*i*/) { tally.moved = {}; });
    for (u32 turn = 0; turn < settings.most_turns && any(flyer.parts_done < settings.parts);
         ++turn) {
      flyer.take_turn(stream.block(turn));
      const auto ends_part = flyer.parts_done < settings.parts && flyer.path_left <= 0;
      if (!any(ends_part)) continue;
      book(ends_part);
      flyer.parts_done += one_if<W>(ends_part);
    }
    book(flyer.parts_done < settings.parts);
    for (Real& cell : flyer.cell) cell -= cell_offset;
    for_each_tally([&](Tally& tally, u32 i) FLUXWALK_INLINE_LAMBDA {
      for_each_number(tally.molecule, flyer,
                      [&](auto& own, auto lanes) { own = lane_of(lanes, i); });
      tally.wall_hits = lane_of(flyer.wall_hits, i);
      tally.collisions = lane_of(flyer.collisions, i);
    });
  }
};

}  // namespace fluxwalk
