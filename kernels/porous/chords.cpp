#include "kernels/porous/chords.hpp"

#include "base/range.hpp"
#include "kernels/porous/moments.hpp"

namespace fluxwalk {
namespace {

/// Follows molecules to their first wall, and counts those that get far along each axis.
class FirstFlights {
 public:
  /// No pore can be wider than the mirrored image, so only an endless one allows longer flights.
  explicit FirstFlights(const std::array<double, 3>& image_length)
      : far_(2 * std::sqrt(image_length[0] * image_length[0] + image_length[1] * image_length[1] +
                           image_length[2] * image_length[2])) {}

  [[nodiscard]] double far() const { return far_; }
  [[nodiscard]] double median_length() const { return median_length_; }
  [[nodiscard]] double tail() const { return tail_; }

  void fly(Engine& engine, Molecules& molecules, std::size_t batch) {
    std::vector<Displacement> moved(batch);
    molecules.release(engine, batch);
    molecules.advance(engine, {further * far_}, moved);
    std::vector<double> lengths;
    for (const Displacement& flight : moved) {
      const double length = std::sqrt(double{dot(flight, flight)});
      lengths.push_back(length);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (std::abs(flight[axis]) < least_cosine * length) continue;
        far_flights_[axis] += length > far_ ? 1 : 0;
        further_flights_[axis] += length > 0.99 * further * far_ ? 1 : 0;
      }
    }
    const auto length_exceeded_by = [&](std::size_t count) {
      std::ranges::nth_element(lengths, lengths.end() - static_cast<std::ptrdiff_t>(count));
      return lengths[batch - count];
    };
    constexpr std::size_t in_the_tail = 16;
    median_length_ = length_exceeded_by(batch / 2);
    const double long_flight = length_exceeded_by(in_the_tail);
    tail_ = long_flight * long_flight * in_the_tail / static_cast<double>(batch);
    flights_ += static_cast<double>(batch);
  }

  /// Whether some far flights have been seen, but too few to tell how their share falls.
  [[nodiscard]] bool is_undecided() const {
    constexpr double most_flights = 0x1p21;
    constexpr double enough = 300;
    return flights_ < most_flights && std::ranges::any_of(far_flights_, [](double count) {
             return count > 0 && count < enough;
           });
  }

  /// Of the far flights, a quarter go four times as far in a slit, and a sixteenth in a tube.
  [[nodiscard]] unsigned endless_axes() const {
    constexpr double fewest = 100;
    unsigned axes = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (far_flights_[axis] >= fewest && 2 * further * further_flights_[axis] > far_flights_[axis])
        axes |= 1U << axis;
    }
    return axes;
  }

 private:
  static constexpr double further = 4;
  /// A far flight across a slit has a cosine with its normal that is below this.
  static constexpr double least_cosine = 0.26;

  double far_;
  double flights_ = 0;
  double median_length_ = 0;
  double tail_ = 0;
  std::array<double, 3> far_flights_{};
  std::array<double, 3> further_flights_{};
};

/// Molecules in equilibrium hit walls at the rate speed / mean chord.
Estimate measure_mean_chord(Engine& engine, const Sampling& sampling, Molecules& molecules,
                            double rough_chord) {
  constexpr double chords_per_walk = 32;
  // A walk's count of hits scatters by about a third, and more where some pores are very narrow.
  const double first_molecules =
      std::clamp(0.5 / (sampling.tolerance * sampling.tolerance), 1024.0, 8192.0);
  const double path = chords_per_walk * rough_chord;
  const double affordable = std::max(first_molecules, sampling.max_steps / chords_per_walk);
  std::vector<Displacement> moved;
  Moments hits;
  for (double more = first_molecules; more >= 1;) {
    moved.resize(static_cast<std::size_t>(std::min<double>(more, most_tracers)));
    molecules.release(engine, moved.size());
    molecules.advance(engine, {path}, moved);
    for (const u64 count : molecules.wall_hits()) hits.add(static_cast<double>(count));
    if (hits.sum == 0) return {infinity, 0};
    const double error = hits.error() / hits.mean();
    if (error <= sampling.tolerance) break;
    more = std::min(further_work(hits.count, error, sampling.tolerance), affordable - hits.count);
  }
  return {path / hits.mean(), path * hits.error() / (hits.mean() * hits.mean())};
}

}  // namespace

Chords measure_chords(Engine& engine, const Sampling& sampling, const SmoothWalls& walls,
                      double mean_free_path) {
  FirstFlights flights(walls.image_length());
  Molecules molecules(walls, Connectivity::conducts, {infinity, flights.far(), true},
                      engine.pool());
  constexpr std::size_t flights_for_a_median = 1024;
  constexpr std::size_t flights_for_a_tail = 65536;
  flights.fly(engine, molecules, flights_for_a_median);
  // Molecules that meet one another sooner never make the longer flights.
  if (mean_free_path > flights.median_length()) flights.fly(engine, molecules, flights_for_a_tail);
  const bool far_flights_matter = mean_free_path > flights.far() / 4;
  while (far_flights_matter && flights.is_undecided())
    flights.fly(engine, molecules, flights_for_a_tail);
  molecules.set_flight({infinity, flights.median_length()});
  return {measure_mean_chord(engine, sampling, molecules, flights.median_length()),
          far_flights_matter ? flights.endless_axes() : 0, flights.tail()};
}

}  // namespace fluxwalk
