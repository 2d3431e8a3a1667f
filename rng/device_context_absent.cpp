// The device context of a build without CUDA: it cannot be constructed.

#include "base/error.hpp"
#include "rng/cuda_status.hpp"
#include "rng/device_context.hpp"

namespace fluxwalk {

struct DeviceContext::Resources {};

CudaStatus query_cuda() {
  CudaStatus status;
  status.problem = "this build has no CUDA; install the CUDA Toolkit and rebuild to use a GPU";
  return status;
}

DeviceContext::DeviceContext(int /*device*/, const LaunchLimits& /*limits*/) {
  throw RunError(query_cuda().problem);
}
DeviceContext::~DeviceContext() = default;
std::unique_ptr<DeviceContext> DeviceContext::sibling() const { __builtin_unreachable(); }
void DeviceContext::seed(Generator /*generator*/) { __builtin_unreachable(); }
void DeviceContext::advance() { __builtin_unreachable(); }
Generator DeviceContext::generator() const { __builtin_unreachable(); }
std::size_t DeviceContext::held_bytes() const { __builtin_unreachable(); }
std::shared_ptr<void> DeviceContext::allocate(std::size_t /*bytes*/) const {
  __builtin_unreachable();
}
void DeviceContext::copy(void* /*destination*/, const void* /*source*/,
                         std::size_t /*bytes*/) const {
  __builtin_unreachable();
}
void DeviceContext::fill_with_zeros(void* /*destination*/, std::size_t /*bytes*/) const {
  __builtin_unreachable();
}
void DeviceContext::exclusive_scan(u32* /*values*/, std::size_t /*count*/) const {
  __builtin_unreachable();
}
int DeviceContext::architecture() const { __builtin_unreachable(); }
bool DeviceContext::has_kernel(const KernelSource& /*source*/) const { __builtin_unreachable(); }
void DeviceContext::load_kernel(const KernelSource& /*source*/, const std::string& /*code*/) {
  __builtin_unreachable();
}
void DeviceContext::run_kernel(const KernelSource& /*source*/, const KernelLaunch& /*launch*/) {
  __builtin_unreachable();
}
u64 DeviceContext::timed_launches() const { __builtin_unreachable(); }
void DeviceContext::wait() const { __builtin_unreachable(); }
std::size_t DeviceContext::free_bytes() const { __builtin_unreachable(); }

}  // namespace fluxwalk
