#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace fluxwalk {

struct GpuInfo {
  std::string name;
  int architecture = 0;  ///< 90 for sm_90
  std::size_t memory = 0;
};

/// What this binary and this machine offer. Versions are CUDA's: 13000 is 13.0, and 0 is none.
struct CudaStatus {
  int runtime_version = 0;
  int driver_version = 0;
  std::string architectures;  ///< those compiled into the binary
  std::vector<GpuInfo> gpus;
  std::string problem;  ///< why there is no usable GPU, with the remedy; empty if there is one
};

CudaStatus query_cuda();

/// The cause of a CUDA error and its remedy. `fallback` describes the codes that have none.
std::string explain_cuda_error(int code, const CudaStatus& status, const std::string& fallback);

/// Such as "13.0".
std::string format_cuda_version(int version);

}  // namespace fluxwalk
