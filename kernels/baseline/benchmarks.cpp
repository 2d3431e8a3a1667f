#include "kernels/baseline/benchmarks.hpp"

#include "base/range.hpp"
#include "kernels/baseline/baselines.hpp"
#include "kernels/baseline/generator_walk.hpp"
#include "kernels/baseline/timing.hpp"
#include "kernels/free/analog.hpp"
#include "kernels/free/colour.hpp"
#include "kernels/lattice_gas/boxes.hpp"
#include "kernels/porous/long_time.hpp"
#include "kernels/porous/molecules.hpp"
#include "kernels/porous/porous.hpp"
#include "kernels/porous/sphere_pack.hpp"
#include "kernels/porous/wall_levels.hpp"

namespace fluxwalk {
namespace {

double colour_rate(Engine& engine, double seconds) {
  ColourSampler sampler;
  const Executor executor = engine.on_gpu() ? engine.gpu_executor() : engine.host_executor();
  RowArray samples;
  return counted_rate(engine, seconds, 8, [&](double size) {
    const Sampling sampling{.tolerance = 0.002};
    samples.resize(executor, sampling.replicas + 1, static_cast<std::size_t>(size));
    sampler.sample(engine, sampling, samples.length(), executor, samples.rows());
    executor.wait();
  });
}

/// The random bits a second, with nothing done to them.
double generator_rate(Engine& engine, double seconds) {
  const std::size_t lanes = engine.on_gpu() ? std::size_t{1} << 20 : 1024 * engine.pool().size();
  std::vector<u32> tallies;
  return rate_of(seconds, 256, [&](double size) {
    const auto blocks = static_cast<u32>(size) / 4 * 4;
    engine.run<GeneratorWalk>({.settings = {blocks}, .count = lanes}, tallies);
    return 128.0 * blocks * static_cast<double>(lanes);
  });
}

double analog_rate(Engine& engine, double seconds) {
  return counted_rate(engine, seconds, 16, [&](double size) {
    std::vector<AnalogState> states(
        static_cast<std::size_t>(size),
        {.concentration = 1, .gradient = 1, .diffusivity = 1, .velocity = 1});
    for (u32 i = 0; i < states.size(); ++i) states[i].id = i;
    run_analog(engine, {.step = 1e-3, .box = 32e-3}, states);
  });
}

/// Whole estimates of every axis, from the first walker to the last.
double porous_rate(Engine& engine, double seconds, const Voxels& image) {
  const auto space = std::make_shared<const PoreSpace>(image);
  std::vector<ImageAxis> image_axes;
  for (std::size_t axis = 0; axis < space->dimensions(); ++axis)
    image_axes.push_back({space, axis});
  const PorousSampler sampler(image_axes);
  return counted_rate(engine, seconds, engine.on_gpu() ? 4e4 : 200, [&](double transmissions) {
    (void)sampler.measure(engine, {.tolerance = 1 / std::sqrt(transmissions)});
  });
}

/// Whole estimates of the tensor in pure Knudsen flow, once the walls are built. A step is a wall
/// hit.
Benchmark benchmark_flight(Engine& engine, double seconds, const Voxels& image, double mean_chord) {
  const Connectivity connectivity(image, Tiling::mirrored);
  const SmoothWalls walls(image, connectivity, engine.pool());
  Molecules molecules(walls, all_axes, {infinity, mean_chord}, engine.pool());
  const double rate =
      counted_rate(engine, seconds, engine.on_gpu() ? 1e6 : 200, [&](double walkers) {
        (void)measure_long_time_tensor(engine, {.tolerance = 1 / std::sqrt(walkers)}, molecules,
                                       all_axes);
      });

  TiledAxes axes{};
  axes.fill({image.shape[0], Tiling::periodic});
  std::vector<float> levels;
  for (const u8 level : find_wall_levels(image, axes, engine.pool()))
    levels.push_back(static_cast<float>(level) + 0.5F - WallLayout::first_open_level);
  std::vector<u8> bytes(levels.size() * sizeof(float));
  std::memcpy(bytes.data(), levels.data(), bytes.size());
  return {"flight", rate,
          baseline_rate(engine, seconds, FlightBaseline{static_cast<u32>(image.shape[0])}, bytes)};
}

/// Hop attempts alone are counted, though the time includes the tally of the bias.
double lattice_gas_rate(Engine& engine, double seconds, const Gas& gas) {
  const GasBoxes boxes(gas, 0.005);
  const std::array half_filling{3 * gas.interaction};
  return rate_of(seconds, 8, [&](double size) {
    std::vector<GasBoxes::Box> batch(static_cast<std::size_t>(size), {0, 0, 0, 8, 0, 128});
    for (u32 i = 0; i < batch.size(); ++i) batch[i].id = i;
    double attempts = 0;
    for (const GasBoxes::Tally& tally : boxes.run(engine, batch, half_filling)) {
      attempts += static_cast<double>(tally.hop_attempts);
    }
    return attempts;
  });
}

}  // namespace

std::vector<Benchmark> benchmark_free_walkers(Engine& engine, double seconds) {
  const double baseline = baseline_rate(engine, seconds, FreeBaseline{1e-3F, 1e-6F, 1});
  return {{"free", colour_rate(engine, seconds), baseline, generator_rate(engine, seconds)},
          {"analog", analog_rate(engine, seconds), baseline}};
}

std::vector<Benchmark> benchmark_porous_walkers(Engine& engine, double seconds) {
  constexpr int side = 256;
  constexpr double radius = 10;
  constexpr double porosity = 0.45;
  const Voxels image = sphere_pack({side, side, side}, radius, porosity, 1);
  const double mean_chord = -4 * radius / (3 * std::log(porosity));  // of overlapping spheres
  return {{"porous", porous_rate(engine, 4 * seconds, image),
           baseline_rate(engine, seconds, PorousBaseline{side, side, side}, image.phase)},
          benchmark_flight(engine, 2 * seconds, image, mean_chord)};
}

std::vector<Benchmark> benchmark_lattice_gas(Engine& engine, double seconds) {
  const Gas gas{.dimensions = 3, .interaction = 0.5};
  LatticeGasBaseline lattice{};
  for (u32 n = 0; n < lattice.acceptance.size(); ++n) {
    lattice.acceptance[n] = static_cast<float>(std::exp(gas.energy(n) - gas.energy(5)) / 2);
  }
  return {{"lattice-gas", lattice_gas_rate(engine, seconds, gas),
           baseline_rate(engine, seconds, lattice)}};
}

}  // namespace fluxwalk
