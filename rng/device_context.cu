#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/scan.h>

#include "base/error.hpp"
#include "rng/cuda_status.hpp"
#include "rng/stream.hpp"
#include "rng/thrust_call.cuh"

namespace fluxwalk {
namespace {

__global__ void seed_state(curandStatePhilox4_32_10_t* state, Generator generator) {
  curand_init(generator.seed, 0, generator.round * words_per_round, state);
}

__global__ void advance_state(curandStatePhilox4_32_10_t* state) {
  skipahead(words_per_round, state);
}

std::string describe(cudaError_t code, const CudaStatus& status) {
  return explain_cuda_error(code, status,
                            std::string("CUDA failed: ") + cudaGetErrorString(code) +
                                "; `fluxwalk doctor` tests the GPU");
}

}  // namespace

CudaStatus query_cuda() {
  CudaStatus status;
  status.runtime_version = CUDART_VERSION;
  status.architectures = FLUXWALK_CUDA_ARCHITECTURES;
  int count = 0;
  cudaError_t code = cudaDriverGetVersion(&status.driver_version);
  if (code == cudaSuccess) code = cudaGetDeviceCount(&count);
  for (int device = 0; code == cudaSuccess && device < count; ++device) {
    cudaDeviceProp properties{};
    code = cudaGetDeviceProperties(&properties, device);
    status.gpus.push_back(
        {properties.name, 10 * properties.major + properties.minor, properties.totalGlobalMem});
  }
  if (code != cudaSuccess) status.problem = describe(code, status);
  return status;
}

void check_cuda(cudaError_t code) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  CudaStatus status = query_cuda();
  if (int device = 0; cudaGetDevice(&device) == cudaSuccess && !status.gpus.empty()) {
    status.gpus = {status.gpus.at(device)};
  }
  throw GpuError(describe(code, status), code);
}

void DeviceBuffer::Free::operator()(void* memory) const {
  try {
    thrust::device_free(thrust::device_ptr<void>(memory));
  } catch (const std::exception&) {
    // Only a context that an earlier, reported error has poisoned refuses to free.
  }
}

void* DeviceBuffer::reserve_bytes(std::size_t bytes) {
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    call_thrust([&] { memory_.reset(thrust::device_malloc<char>(bytes).get()); });
    bytes_ = bytes;
  }
  return memory_.get();
}

curandStatePhilox4_32_10* DeviceContext::Resources::state() {
  return state_buffer.reserve<curandStatePhilox4_32_10_t>(1);
}

DeviceContext::DeviceContext(int device, const LaunchLimits& limits)
    : resources_(std::make_unique<Resources>()) {
  resources_->limits = limits;
  resources_->device = device;
  check_cuda(cudaSetDevice(device));
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  resources_->stream.reset(stream);
  void* mailbox = nullptr;
  check_cuda(cudaHostAlloc(&mailbox, Resources::mailbox_bytes + sizeof(u32), cudaHostAllocMapped));
  resources_->mailbox_memory.reset(mailbox);
  seed({});
}

DeviceContext::~DeviceContext() { cudaSetDevice(resources_->device); }

DeviceContext::Resources& DeviceContext::resources() const {
  check_cuda(cudaSetDevice(resources_->device));
  return *resources_;
}

std::unique_ptr<DeviceContext> DeviceContext::sibling() const {
  return std::make_unique<DeviceContext>(resources_->device, resources_->limits);
}

void DeviceContext::seed(Generator generator) {
  Resources& own = resources();
  seed_state<<<1, 1, 0, own.stream.get()>>>(own.state(), generator);
  check_cuda(cudaGetLastError());
}

void DeviceContext::advance() {
  Resources& own = resources();
  advance_state<<<1, 1, 0, own.stream.get()>>>(own.state());
  check_cuda(cudaGetLastError());
}

Generator DeviceContext::generator() const {
  Resources& own = resources();
  curandStatePhilox4_32_10_t state;
  own.download(&state, own.state(), 1);
  return generator_of(state);
}

std::size_t DeviceContext::held_bytes() const {
  const Resources& own = *resources_;
  return own.state_buffer.bytes() + own.boxes.bytes() + own.parameters.bytes() + own.table.bytes() +
         own.lane_tallies.bytes() + own.box_tallies.bytes() + own.scratch.bytes() +
         own.reduction_partials.bytes() + own.reduction_counters.bytes() +
         own.launch_records.bytes() + own.block_statuses.bytes() + own.paused_work.bytes();
}

std::size_t DeviceContext::free_bytes() const {
  wait();
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total));
  return free;
}

std::shared_ptr<void> DeviceContext::allocate(std::size_t bytes) const {
  check_cuda(cudaSetDevice(resources_->device));
  const auto buffer = std::make_shared<DeviceBuffer>();
  return {buffer, buffer->reserve<char>(bytes)};
}

void DeviceContext::copy(void* destination, const void* source, std::size_t bytes) const {
  check_cuda(
      cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, resources().stream.get()));
}

void DeviceContext::fill_with_zeros(void* destination, std::size_t bytes) const {
  check_cuda(cudaMemsetAsync(destination, 0, bytes, resources().stream.get()));
}

void DeviceContext::exclusive_scan(u32* values, std::size_t count) const {
  call_thrust(resources(), [&](const auto& policy) {
    thrust::exclusive_scan(policy, values, values + count, values);
  });
}

void DeviceContext::wait() const { check_cuda(cudaStreamSynchronize(resources().stream.get())); }

}  // namespace fluxwalk
