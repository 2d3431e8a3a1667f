#include "kernels/porous/molecules.hpp"

namespace fluxwalk {
namespace {

/// The path that is left is a single-precision number. With this many flights to go, it still
/// resolves 1/2000 of one.
constexpr double most_flights_in_a_round = 4096;

/// A molecule in a narrow pore takes many more turns than most. It goes on in the next round, so
/// that a signal is soon answered.
constexpr u32 most_turns_in_a_round = 32768;

/// The mean length between scatterings of either kind.
double mean_flight(const Molecules::Flight& flight) {
  return 1 / (1 / flight.mean_free_path + 1 / flight.mean_chord);
}

}  // namespace

Molecules::Molecules(const SmoothWalls& walls, unsigned marks, const Flight& flight,
                     ThreadPool& pool)
    : walls_(walls), marks_(marks), lottery_(walls.cell_count(), weight_by_cell(), pool) {
  set_flight(flight);
}

void Molecules::set_flight(const Flight& flight) {
  // A turn has about half the strides of a mean flight, which wastes the least on waiting.
  constexpr double most_strides_per_turn = 5;
  const double strides = std::min(2 + mean_flight(flight) / 3, most_strides_per_turn);
  flight_ = flight;
  // A path beyond the range of single precision is as good as infinite.
  constexpr double longest_path = 1e30;
  settings_ = {walls_.layout(),
               flight.mean_free_path < longest_path ? static_cast<float>(flight.mean_free_path) : 0,
               static_cast<u32>(strides), most_turns_in_a_round, flight.stops_at_wall ? 1U : 0U};
}

Tracers::Scales Molecules::scales_of(const std::array<double, 3>& image_length,
                                     const Flight& flight) {
  const double length = mean_flight(flight);
  return {image_length, length / 3, 2 * length, 1 / length};
}

FlightWalk::Box Molecules::draw_molecule(HostRandom& random) const {
  FlightWalk::Box molecule{};
  std::size_t cell = 0;
  do {
    cell = lottery_.draw(random, weight_by_cell());
    for (float& share : molecule.within)
      share = (static_cast<float>(random() >> 9) + 0.5F) * 0x1p-23F;
  } while (!walls_.is_open(cell, molecule.within));
  for (std::size_t a = 0; a < 3; ++a) {
    molecule.cell[a] = static_cast<float>(cell % walls_.cells()[a]);
    cell /= walls_.cells()[a];
  }
  const u32 height = random();
  molecule.heading = FlightWalk::any_direction(height, random());
  molecule.parity = {1, 1, 1};
  return molecule;
}

void Molecules::release(Engine& engine, std::size_t count) {
  const Generator generator = engine.ledger().generator;
  molecules_.resize(count);
  wall_hits_.assign(count, 0);
  engine.pool().run_ranges(count, tracers_per_task, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      HostRandom random(generator, i);
      molecules_[i] = draw_molecule(random);
    }
  });
  engine.advance();
}

void Molecules::advance(Engine& engine, double time, std::span<Displacement> moved) {
  std::ranges::fill(moved, Displacement{});
  const double parts = flight_.stops_at_wall
                           ? 1
                           : std::ceil(time / (most_flights_in_a_round * mean_flight(flight_)));
  for (u64 part = 0; part < static_cast<u64>(parts); ++part) {
    settings_.further_path = static_cast<float>(time / parts);
    for (std::atomic<bool> is_under_way = true; is_under_way.exchange(false);
         settings_.further_path = 0) {
      engine.run<FlightWalk>({settings_, molecules_.size(), molecules_.data(), 1, walls_.table()},
                             tallies_);
      engine.advance();
      std::atomic<u64> all_steps = 0;
      engine.pool().run_ranges(molecules_.size(), tracers_per_task,
                               [&](std::size_t begin, std::size_t end) {
                                 u64 steps = 0;
                                 for (std::size_t i = begin; i < end; ++i) {
                                   const FlightWalk::Tally& tally = tallies_[i];
                                   molecules_[i] = tally.molecule;
                                   for (std::size_t a = 0; a < 3; ++a)
                                     moved[i][a] += tally.moved[a];
                                   wall_hits_[i] += tally.wall_hits;
                                   steps += u64{tally.wall_hits} + tally.collisions;
                                   if (tally.molecule.path_left > 0) is_under_way = true;
                                 }
                                 all_steps += steps;
                               });
      engine.count_steps(all_steps);
    }
  }
}

}  // namespace fluxwalk
