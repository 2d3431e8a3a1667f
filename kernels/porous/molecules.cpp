#include "kernels/porous/molecules.hpp"

#include <utility>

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

/// A flight starts and ends among cells with walls, and a long one crosses open space in between.
/// These turns take the fewest instructions for each flight, in packs of spheres.
FlightWalk::Turn turn_for(double mean_flight) {
  if (mean_flight < 0.25) return {1, 0b1};
  if (mean_flight < 1.5) return {2, 0b10};
  if (mean_flight < 3) return {4, 0b1010};
  if (mean_flight < 8) return {6, 0b110011};
  return {8, 0b11000011};
}

}  // namespace

Molecules::Molecules(const SmoothWalls& walls, unsigned marks, const Flight& flight,
                     ThreadPool& pool)
    : walls_(walls), marks_(marks), lottery_(walls.cell_count(), weight_by_cell(), pool) {
  set_flight(flight);
}

void Molecules::set_flight(const Flight& flight) {
  flight_ = flight;
  // A path beyond the range of single precision is as good as infinite.
  constexpr double longest_path = 1e30;
  settings_ = {walls_.layout(),
               flight.mean_free_path < longest_path ? static_cast<float>(flight.mean_free_path) : 0,
               turn_for(mean_flight(flight)), most_turns_in_a_round,
               flight.stops_at_wall ? 1U : 0U};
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
  } while (!walls_.is_in_pore(cell, molecule.within, marks_));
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
  static_assert(Legs::most == FlightWalk::most_legs);
  expect(legs.count <= FlightWalk::most_legs, "the tally has room for every leg");
  const double parts = flight_.stops_at_wall
                           ? 1
                           : std::ceil(legs.time / (most_flights_in_a_part * mean_flight(flight_)));
  expect(parts * legs.count < 0x1p32, "the parts can be counted");
  settings_.part = static_cast<float>(legs.time / parts);
  settings_.parts_per_leg = static_cast<u32>(parts);
  settings_.parts = settings_.parts_per_leg * legs.count;

  // Those that have finished leave the batch, so that the last few fill whole vectors.
  std::vector<u32> flying(molecules_.size());
  std::iota(flying.begin(), flying.end(), 0);
  std::vector<FlightWalk::Box> unfinished;
  for (bool is_first = true; !flying.empty(); is_first = false) {
    engine.run<FlightWalk>(
        {settings_, flying.size(), (is_first ? molecules_ : unfinished).data(), 1, walls_.table()},
        tallies_);
    engine.advance();
    std::atomic<u64> steps = 0;
    std::vector<u32> parts_done(flying.size());
    const auto take_tallies = [&](std::size_t begin, std::size_t end) {
      u64 own_steps = 0;
      for (std::size_t i = begin; i < end; ++i) {
        const FlightWalk::Tally& tally = tallies_[i];
        molecules_[flying[i]] = tally.molecule;
        parts_done[i] = std::exchange(molecules_[flying[i]].parts_done, 0);
        wall_hits_[flying[i]] += tally.wall_hits;
        own_steps += u64{tally.wall_hits} + tally.collisions;
        for (u32 leg = 0; leg < legs.count; ++leg) {
          Displacement& sum = moved[std::size_t{flying[i]} * legs.count + leg];
          for (std::size_t a = 0; a < 3; ++a)
            sum[a] = (is_first ? 0 : sum[a]) + tally.moved[leg][a];
        }
      }
      steps += own_steps;
    };
    engine.pool().run_ranges(flying.size(), tracers_per_task, take_tallies);
    engine.count_steps(steps);

    double parts_left = 0;
    unfinished.clear();
    for (std::size_t i = 0; i < parts_done.size(); ++i) {
      if (parts_done[i] == settings_.parts) continue;
      parts_left += settings_.parts - parts_done[i];
      flying[unfinished.size()] = flying[i];
      unfinished.push_back(tallies_[i].molecule);
    }
    flying.resize(unfinished.size());
    engine.measured_fraction =
        legs.progress.at(1 - parts_left / settings_.parts / static_cast<double>(molecules_.size()));
  }
}

}  // namespace fluxwalk
