#include "kernels/porous/chords.hpp"

#include <functional>

#include "base/range.hpp"
#include "kernels/porous/moments.hpp"

namespace fluxwalk {
namespace {

/// The axes that lie within a plane of voxels that are all open.
unsigned axes_within_open_planes(const Voxels& voxels) {
  const Shape& shape = voxels.shape;
  std::array<std::vector<u8>, 3> is_open;  // for each plane across each axis
  for (std::size_t axis = 0; axis < 3; ++axis) is_open[axis].assign(shape[axis], 1);
  for (std::size_t z = 0; z < shape[2]; ++z) {
    for (std::size_t y = 0; y < shape[1]; ++y) {
      const u8* row = voxels.row(y, z);
      std::transform(row, row + shape[0], is_open[0].begin(), is_open[0].begin(),
                     std::bit_and<u8>());
      if (std::find(row, row + shape[0], 0) != row + shape[0]) is_open[1][y] = is_open[2][z] = 0;
    }
  }
  unsigned axes = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (std::ranges::count(is_open[axis], 1) > 0) axes |= all_axes & ~(1U << axis);
  }
  return axes;
}

/// Follows molecules to their first wall, and counts those that get far along each axis.
class FirstFlights {
 public:
  /// No pore can be wider than the mirrored image, so only an endless one allows flights beyond
  /// `far`. They are followed further only if some slit may still be unknown.
  FirstFlights(const std::array<double, 3>& image_length, bool seeks_slits)
      : far_(2 * std::sqrt(image_length[0] * image_length[0] + image_length[1] * image_length[1] +
                           image_length[2] * image_length[2])),
        longest_(far_ * (seeks_slits ? multiples.back() : multiples[1])) {}

  [[nodiscard]] double far() const { return far_; }
  [[nodiscard]] double median_length() const { return median_length_; }
  [[nodiscard]] double tail() const { return tail_; }

  void fly(Engine& engine, Molecules& molecules, std::size_t batch) {
    constexpr double beyond_rounding = 1.01;
    std::vector<Displacement> moved(batch);
    molecules.release(engine, batch);
    molecules.advance(engine, {beyond_rounding * longest_}, moved);
    std::vector<double> lengths;
    for (const Displacement& flight : moved) {
      const double length = std::sqrt(double{dot(flight, flight)});
      lengths.push_back(length);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (std::abs(flight[axis]) < least_cosine * length) continue;
        for (std::size_t i = 0; i < multiples.size() && length > multiples[i] * far_; ++i)
          ++beyond_[axis][i];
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

  /// Whether the longest flights are too few to tell how their share falls, and could yet matter.
  [[nodiscard]] bool is_undecided() const {
    constexpr double most_flights = 0x1p21;
    constexpr double negligible = 0.002;
    return flights_ < most_flights && std::ranges::any_of(beyond_, [&](const Counts& counts) {
             // In a slit, a length times the share of flights beyond it is what the diffusivity
             // gains each time the longest flights grow by a factor of e.
             double gain = infinity;
             for (std::size_t i = 0; i < counts.size(); ++i)
               gain = std::min(gain, multiples[i] * far_ * (counts[i] + 1) / flights_);
             return counts[0] > 0 && counts[counts.size() - 2] < 2 * fewest &&
                    gain > negligible * median_length_;
           });
  }

  /// Of the far flights, a quarter go four times as far in a slit, and a sixteenth in a tube. Where
  /// there are both, the slit's are the longest, so the last count that is large enough decides.
  [[nodiscard]] unsigned endless_axes() const {
    unsigned axes = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const Counts& counts = beyond_[axis];
      std::size_t last = counts.size() - 2;
      while (last > 0 && counts[last] < fewest) --last;
      if (counts[last] >= fewest && counts[last + 1] > counts[last] / 7) axes |= 1U << axis;
    }
    return axes;
  }

 private:
  static constexpr std::array<double, 4> multiples{1, 4, 16, 64};
  using Counts = std::array<double, multiples.size()>;

  static constexpr double fewest = 120;
  /// A far flight across a slit has a cosine with its normal that is below this.
  static constexpr double least_cosine = 0.26;

  double far_;
  double longest_;
  double flights_ = 0;
  double median_length_ = 0;
  double tail_ = 0;
  std::array<Counts, 3> beyond_{};  ///< by axis: the flights beyond each multiple of `far`
};

/// Molecules in equilibrium hit walls at the rate speed / mean chord.
Estimate measure_mean_chord(Engine& engine, const Sampling& sampling, Molecules& molecules,
                            double rough_chord) {
  constexpr double chords_per_walk = 32;
  // A walk's count of hits scatters by about a third, and more where some pores are very narrow.
  const double first_molecules =
      std::clamp(0.5 / (sampling.tolerance * sampling.tolerance), 1024.0, 8192.0);
  const double path = chords_per_walk * rough_chord;
  // In a nearly open image most walks meet no wall, and the chord then keeps a larger error.
  const double most_molecules = 8 / (sampling.tolerance * sampling.tolerance);
  const double affordable =
      std::max(first_molecules, std::min(most_molecules, sampling.max_steps / chords_per_walk));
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

Chords measure_chords(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                      const SmoothWalls& walls, double mean_free_path) {
  const unsigned in_open_planes = axes_within_open_planes(voxels);
  const bool seeks_slits = in_open_planes != all_axes;
  FirstFlights flights(walls.image_length(), seeks_slits);
  Molecules molecules(walls, Connectivity::conducts, {infinity, flights.far(), true},
                      engine.pool());
  constexpr std::size_t flights_for_a_median = 1024;
  constexpr std::size_t flights_for_a_tail = 65536;
  flights.fly(engine, molecules, flights_for_a_median);
  // Molecules that meet one another sooner never make the longer flights.
  if (mean_free_path > flights.median_length()) flights.fly(engine, molecules, flights_for_a_tail);
  const bool far_flights_matter = mean_free_path > flights.far() / 4;
  while (far_flights_matter && seeks_slits && flights.is_undecided())
    flights.fly(engine, molecules, flights_for_a_tail);
  molecules.set_flight({infinity, flights.median_length()});
  return {measure_mean_chord(engine, sampling, molecules, flights.median_length()),
          far_flights_matter ? in_open_planes | flights.endless_axes() : 0, flights.tail()};
}

}  // namespace fluxwalk
