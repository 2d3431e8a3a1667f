#pragma once
// The CPU's launcher of the baselines. The build compiles it for each FLUXWALK_WIDTH.

#include <random>

#include "kernels/baseline/baselines.hpp"

namespace fluxwalk {

/// The Mersenne Twister, in a type of its own for each width. The linker could otherwise hand every
/// width the same copy of its code, whichever instruction set that was compiled for.
template <int Width>
using Twister =
    std::mersenne_twister_engine<u32, 32, 624, 397, 31, 0x9908b0df, 11, 0xffffffff, 7, 0x9d2c5680,
                                 15, 0xefc60000, 18, 1812433253 + 2 * Width>;

template <int Width>
struct TwisterDraws {
  Twister<Width> generator;
  std::normal_distribution<float> normal{};

  float operator()() { return static_cast<float>(static_cast<int>(generator() >> 8)) * 0x1p-24F; }
  std::array<float, 4> four_normals() {
    return {normal(generator), normal(generator), normal(generator), normal(generator)};
  }
};

template <class Baseline, int Width>
__attribute__((flatten)) u32 run_baseline_on_cpu(const Baseline& baseline, u32 steps,
                                                 const std::uint8_t* shared, std::size_t seed) {
  TwisterDraws<Width> uniform{Twister<Width>(static_cast<u32>(seed))};
  std::array<std::uint8_t, Baseline::bytes_per_thread> own{};
  return baseline(uniform, steps, shared, own.data());
}

template u32 run_baseline_on_cpu<FreeBaseline, FLUXWALK_WIDTH>(const FreeBaseline&, u32,
                                                               const std::uint8_t*, std::size_t);
template u32 run_baseline_on_cpu<PorousBaseline, FLUXWALK_WIDTH>(const PorousBaseline&, u32,
                                                                 const std::uint8_t*, std::size_t);
template u32 run_baseline_on_cpu<FlightBaseline, FLUXWALK_WIDTH>(const FlightBaseline&, u32,
                                                                 const std::uint8_t*, std::size_t);
template u32 run_baseline_on_cpu<LatticeGasBaseline, FLUXWALK_WIDTH>(const LatticeGasBaseline&, u32,
                                                                     const std::uint8_t*,
                                                                     std::size_t);
template u32 run_baseline_on_cpu<VortexBaseline, FLUXWALK_WIDTH>(const VortexBaseline&, u32,
                                                                 const std::uint8_t*, std::size_t);

}  // namespace fluxwalk
