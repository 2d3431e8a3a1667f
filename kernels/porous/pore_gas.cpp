#include "kernels/porous/pore_gas.hpp"

#include <optional>

#include "base/range.hpp"
#include "kernels/porous/chords.hpp"

namespace fluxwalk {
namespace {

/// The work grows as 1 / path^2. So a path below half of this share of the mean chord is not flown,
/// and its result is extrapolated from longer ones.
constexpr double shortest_flown_share = 1.0 / 16;

/// In a nearly open image a chord is far longer than anything that molecules must get round.
double shortest_flown_path(double chord, const std::array<double, 3>& image_length) {
  return std::min(shortest_flown_share * chord, std::ranges::max(image_length) / 4);
}

/// Extrapolation takes this many times the work of its shortest path alone.
constexpr double work_of_extrapolation = 4;

double in_quadrature(double a, double b) { return std::sqrt(a * a + b * b); }

/// The molecules of some clusters. Lengths are in units of a voxel's edge along x, and
/// diffusivities are per pore area.
class GasInClusters {
 public:
  GasInClusters(Engine& engine, const SmoothWalls& walls, unsigned spanned, const Chords& chords)
      : engine_(engine),
        molecules_(walls, spanned, {1, 1}, engine.pool()),
        spanned_(spanned),
        chord_(chords.mean.value),
        tail_(chords.tail),
        shortest_flown_(shortest_flown_path(chord_, walls.image_length())),
        is_endless_((chords.endless_axes & spanned) != 0) {}

  Tensor measure(const Sampling& sampling, double path, bool has_walls) {
    // Without a wall, all paths give the same picture at different scales.
    if (!has_walls) return scaled(fly(sampling, 1), path);
    for (double flown = shortest_flown_; chord_ < infinity && path < flown / 2; flown /= 2) {
      if (const std::optional<Tensor> tensor = extrapolate(sampling, path, flown)) return *tensor;
    }
    return fly(sampling, path);
  }

 private:
  Tensor fly(const Sampling& sampling, double path) {
    molecules_.set_flight({path, chord_});
    // Rare long flights carry part of the flux, and walks that are shorter miss it. None is much
    // longer than the free path. In a slit they carry much of it, so the walks must also be so many
    // that they hold some hundreds of them.
    constexpr double window_in_paths = 4;
    constexpr double missed_share_of_tolerance = 0.25;
    constexpr double most_missed = 0.01;
    constexpr double walkers_per_path_in_chords = 20;
    LeastSampling least{window_in_paths * path};
    if (is_endless_) {
      least.walkers = walkers_per_path_in_chords * path / chord_;
    } else {
      const double missed = std::min(missed_share_of_tolerance * sampling.tolerance, most_missed);
      least.window = std::min(least.window, tail_ / (missed * in_a_tube(path)));
    }
    return measure_long_time_tensor(engine_, sampling, molecules_, spanned_, least);
  }

  /// Bosanquet's diffusivity of a straight tube. What is measured, over this, changes only slowly
  /// with the path.
  [[nodiscard]] double in_a_tube(double path) const { return 1 / (3 / path + 3 / chord_); }

  /// Takes that ratio along the straight line through its values at `flown` and 3 `flown`. A third
  /// value, at 9 `flown`, shows how the line bends. Returns nothing if it bends too much.
  std::optional<Tensor> extrapolate(const Sampling& sampling, double path, double flown) {
    constexpr std::array<double, 3> multiples{1, 3, 9};
    // The line magnifies the noise by up to 1.6, and the bias gets what is left of the tolerance.
    constexpr double share_of_tolerance = 0.52;
    // The bend may grow towards short paths, where it cannot be seen, so it counts twice.
    constexpr double bend_margin = 2;
    constexpr double largest_bend = 0.55;  // of the tolerance
    std::array<Tensor, 3> measured;
    for (std::size_t i = 0; i < 3; ++i) {
      measured[i] =
          fly({sampling.replicas, share_of_tolerance * sampling.tolerance, sampling.max_steps / 3},
              multiples[i] * flown);
    }
    const double x = path / flown;
    const std::array line{(3 - x) / 2, (x - 1) / 2, 0.0};
    const double parabola = bend_margin * (x - 1) * (x - 3) / 48;
    const std::array bend{3 * parabola, -4 * parabola, parabola};
    Tensor tensor;
    for (std::size_t a = 0; a < 3; ++a) {
      for (std::size_t b = 0; b < 3; ++b) {
        const auto combine = [&](const std::array<double, 3>& weights) {
          PorousEstimate sum;
          sum.replicas.resize(measured[0][a][b].replicas.size());
          for (std::size_t i = 0; i < 3; ++i) {
            const PorousEstimate term = scaled(
                measured[i][a][b], weights[i] * in_a_tube(path) / in_a_tube(multiples[i] * flown));
            sum.value += term.value;
            sum.error = in_quadrature(sum.error, term.error);
            sum.converged &= term.converged;
            for (std::size_t r = 0; r < sum.replicas.size(); ++r)
              sum.replicas[r] += term.replicas[r];
          }
          return sum;
        };
        const Estimate bent = combine(bend);
        const double bias =
            std::sqrt(std::max(0.0, bent.value * bent.value - bent.error * bent.error));
        PorousEstimate& term = tensor[a][b] = with_shared_error(combine(line), bias);
        if (a == b && Members{spanned_}.has(static_cast<u32>(a)) && term.converged &&
            bias > largest_bend * sampling.tolerance * term.value)
          return std::nullopt;
      }
    }
    return tensor;
  }

  Engine& engine_;
  Molecules molecules_;
  unsigned spanned_;
  double chord_;
  double tail_;
  double shortest_flown_;
  bool is_endless_;
};

}  // namespace

GasTransport measure_gas_transport(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                                   const Connectivity& connectivity, double mean_free_path,
                                   unsigned axes) {
  constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
  const PoreCensus& census = connectivity.census;
  if (census.porosity() == 0)
    return {measure_by_clusters(census, axes, sampling.replicas, {}), {no_value, no_value}};
  const double edge = voxels.edge[0];
  const double path = mean_free_path / edge;
  const SmoothWalls walls(voxels, connectivity, engine.pool());
  const Chords chords = measure_chords(engine, sampling, voxels, walls, path);
  const unsigned endless = path < infinity ? 0 : census.percolating(chords.endless_axes);

  GasTransport transport{{}, {edge * chords.mean.value, edge * chords.mean.error}, endless & axes};
  Tensor& tensor = transport.diffusivity_over_speed;
  tensor = measure_by_clusters(census, axes & ~endless, sampling.replicas, [&](unsigned spanned) {
    const Estimate porosity = walls.porosity(spanned, sampling.tolerance, engine.pool());
    const double change = porosity.value / census.connected_porosity(spanned) - 1;
    if (std::abs(change) > std::abs(transport.volume_change)) transport.volume_change = change;
    Tensor own = GasInClusters(engine, walls, spanned, chords)
                     .measure(sampling, path, census.porosity() < 1);
    for (auto& row : own) {
      for (PorousEstimate& term : row)
        term = scaled(with_shared_error(term, term.value * porosity.error / porosity.value),
                      edge * porosity.value);
    }
    return own;
  });
  for (const u32 axis : Members{endless}) {
    for (const u32 other : Members{census.percolating(all_axes)})
      tensor[axis][other] = tensor[other][axis] = {{no_value, no_value, false}};
  }
  return transport;
}

double expected_gas_steps(const Sampling& sampling, const Voxels& voxels, const PoreCensus& census,
                          double mean_free_path, unsigned axes) {
  if (census.percolating(axes) == 0) return 0;
  // The mean run of pore along x, which is the mean chord if the image has no preferred direction.
  double walls = 1;
  for (std::size_t i = 1; i < voxels.count(); ++i)
    walls += voxels.phase[i] > voxels.phase[i - 1] ? 1 : 0;
  const double chord = census.porosity() * static_cast<double>(voxels.count()) / walls;
  const double path = mean_free_path / voxels.edge[0];
  const double shortest = shortest_flown_path(chord, voxels.lengths());
  const bool extrapolates = path < shortest / 2;
  const Tracers::Scales scales =
      Molecules::scales_of(voxels.lengths(), {extrapolates ? shortest : path, chord});
  return (extrapolates ? work_of_extrapolation : 1) *
         expected_long_time_steps(scales, sampling, census.percolating(axes));
}

}  // namespace fluxwalk
