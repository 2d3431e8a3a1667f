#pragma once

#include "kernels/porous/flight_walk.hpp"
#include "kernels/porous/lottery.hpp"
#include "kernels/porous/smooth_walls.hpp"
#include "kernels/porous/tracers.hpp"

namespace fluxwalk {

/// Their speed is 1, so a time is a length of flight. A step is a wall hit or a collision.
class Molecules : public Tracers {
 public:
  /// Lengths are in units of a voxel's edge along x.
  struct Flight {
    double mean_free_path;  ///< between molecules; it may be infinite
    double mean_chord;      ///< between walls; a rough one will do, since it only plans the work
    bool stops_at_wall = false;
  };

  /// They start in the pores that have any of these `marks`. The walls must outlive them.
  Molecules(const SmoothWalls& walls, unsigned marks, const Flight& flight, ThreadPool& pool);

  /// For the walks that follow.
  void set_flight(const Flight& flight);

  [[nodiscard]] static Scales scales_of(const std::array<double, 3>& image_length,
                                        const Flight& flight);
  [[nodiscard]] Scales scales() const override { return scales_of(walls_.image_length(), flight_); }
  void release(Engine& engine, std::size_t count) override;
  void advance(Engine& engine, const Legs& legs, std::span<Displacement> moved) override;

  [[nodiscard]] const std::vector<FlightWalk::Box>& states() const { return molecules_; }

  /// Of each molecule, since it was released.
  [[nodiscard]] const std::vector<u64>& wall_hits() const { return wall_hits_; }

 private:
  [[nodiscard]] auto weight_by_cell() const {
    return [this](std::size_t cell) { return walls_.weight(cell, marks_); };
  }
  [[nodiscard]] FlightWalk::Box draw_molecule(HostRandom& random) const;

  const SmoothWalls& walls_;
  unsigned marks_;
  Lottery lottery_;
  Flight flight_{};
  FlightWalk::Settings settings_{};
  std::vector<FlightWalk::Box> molecules_;
  std::vector<FlightWalk::Tally> tallies_;
  std::vector<u64> wall_hits_;
};

}  // namespace fluxwalk
