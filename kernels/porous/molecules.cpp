#include "kernels/porous/molecules.hpp"

namespace fluxwalk {
namespace {

/// The path that is left is a single-precision number. With this many flights to go, it still
/// resolves 1/2000 of one.
constexpr double most_flights_in_a_part = 4096;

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
  // A flight starts and ends among cells with walls, and a long one crosses open space in between.
  // These turns waste the least on waiting.
  const double length = mean_flight(flight);
  const FlightWalk::Turn turn = length < 0.3 ? FlightWalk::Turn{1, 0b1}
                                : length < 2 ? FlightWalk::Turn{2, 0b11}
                                : length < 5 ? FlightWalk::Turn{4, 0b1101}
                                             : FlightWalk::Turn{8, 0b11000011};
  flight_ = flight;
  // A path beyond the range of single precision is as good as infinite.
  constexpr double longest_path = 1e30;
  settings_ = {walls_.layout(),
               flight.mean_free_path < longest_path ? static_cast<float>(flight.mean_free_path) : 0,
               turn, most_turns_in_a_round, flight.stops_at_wall ? 1U : 0U};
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
  } while (walls_.level(cell, molecule.within) <= 0);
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

void Molecules::advance(Engine& engine, const Legs& legs, std::span<Displacement> moved) {
  expect(legs.count <= FlightWalk::most_legs, "the tally has room for every leg");
  const double parts = flight_.stops_at_wall
                           ? 1
                           : std::ceil(legs.time / (most_flights_in_a_part * mean_flight(flight_)));
  expect(parts * legs.count < 0x1p32, "the parts can be counted");
  settings_.part = static_cast<float>(legs.time / parts);
  settings_.parts_per_leg = static_cast<u32>(parts);
  settings_.parts = settings_.parts_per_leg * legs.count;
  std::ranges::fill(moved, Displacement{});
  if (getenv("TURN") && !flight_.stops_at_wall) {
    const std::string t = getenv("TURN");
    settings_.turn = {static_cast<u32>(t.size()), 0};
    for (std::size_t i = 0; i < t.size(); ++i)
      settings_.turn.near_walls |= t[i] == 'w' ? 1U << i : 0;
  }  // DBG

  // Those that have finished leave the batch, so that the last few fill whole vectors.
  std::vector<std::size_t> flying(molecules_.size());
  std::iota(flying.begin(), flying.end(), 0);
  std::vector<FlightWalk::Box> batch = molecules_;
  while (!batch.empty()) {
    engine.run<FlightWalk>({settings_, batch.size(), batch.data(), 1, walls_.table()}, tallies_);
    engine.advance();
    engine.pool().run_ranges(batch.size(), tracers_per_task,
                             [&](std::size_t begin, std::size_t end) {
                               for (std::size_t i = begin; i < end; ++i) {
                                 const FlightWalk::Tally& tally = tallies_[i];
                                 (molecules_[flying[i]] = tally.molecule).parts_done = 0;
                                 wall_hits_[flying[i]] += tally.wall_hits;
                                 for (u32 leg = 0; leg < legs.count; ++leg) {
                                   for (std::size_t a = 0; a < 3; ++a)
                                     moved[flying[i] * legs.count + leg][a] += tally.moved[leg][a];
                                 }
                               }
                             });
    u64 steps = 0;
    double parts_left = 0;
    batch.clear();
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const FlightWalk::Tally& tally = tallies_[i];
      steps += u64{tally.wall_hits} + tally.collisions;
      if (tally.molecule.parts_done == settings_.parts) continue;
      parts_left += settings_.parts - tally.molecule.parts_done;
      flying[batch.size()] = flying[i];
      batch.push_back(tally.molecule);
    }
    engine.count_steps(steps);
    engine.measured_fraction =
        legs.progress.at(1 - parts_left / settings_.parts / static_cast<double>(molecules_.size()));
  }
}

}  // namespace fluxwalk
