#include <curand_kernel.h>

#include "kernels/baseline/baselines.hpp"
#include "rng/device_resources.cuh"

namespace fluxwalk {
namespace {

constexpr u32 block_size = 64;

struct CurandDraws {
  curandStatePhilox4_32_10_t& state;

  __device__ float operator()() const { return curand_uniform(&state); }
  __device__ std::array<float, 4> four_normals() const {
    const float4 normals = curand_normal4(&state);
    return {normals.x, normals.y, normals.z, normals.w};
  }
};

/// A thread's own box is in shared memory, padded so that the threads start in different banks.
template <class Baseline>
__global__ void baseline_kernel(Baseline baseline, u32 steps,
                                const std::uint8_t* __restrict__ shared, u32* results) {
  constexpr std::size_t pitch = Baseline::bytes_per_thread + 4;
  __shared__ std::uint8_t own[block_size * pitch];
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(1, thread, 0, &state);
  CurandDraws uniform{state};
  results[thread] = baseline(uniform, steps, shared, own + threadIdx.x * pitch);
}

}  // namespace

template <class Baseline>
double run_baseline_on_gpu(DeviceContext& context, const Baseline& baseline, u32 steps,
                           const std::vector<std::uint8_t>& shared) {
  DeviceContext::Resources& device = context.resources();
  int multiprocessors = 0;
  check_cuda(
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device.device));
  const u32 threads = 2048 * multiprocessors;
  u32* results = device.lane_tallies.reserve<u32>(threads);
  baseline_kernel<<<threads / block_size, block_size, 0, device.stream.get()>>>(
      baseline, steps, device.upload(device.boxes, shared.data(), shared.size()), results);
  check_cuda(cudaGetLastError());
  u32 first = 0;
  device.download(&first, results, 1);
  return static_cast<double>(threads) * steps;
}

using Bytes = std::vector<std::uint8_t>;
template double run_baseline_on_gpu(DeviceContext&, const FreeBaseline&, u32, const Bytes&);
template double run_baseline_on_gpu(DeviceContext&, const PorousBaseline&, u32, const Bytes&);
template double run_baseline_on_gpu(DeviceContext&, const FlightBaseline&, u32, const Bytes&);
template double run_baseline_on_gpu(DeviceContext&, const LatticeGasBaseline&, u32, const Bytes&);
template double run_baseline_on_gpu(DeviceContext&, const VortexBaseline&, u32, const Bytes&);

}  // namespace fluxwalk
