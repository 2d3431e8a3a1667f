#pragma once
// NVRTC, NVIDIA's compiler in a library. It is loaded when it is first needed, so that the program
// starts without it.

#include <span>
#include <stdexcept>
#include <string>

namespace fluxwalk {

struct KernelHeader {
  const char* path;  ///< as it is included
  const char* text;
};

struct KernelSource {
  std::string text;
  const char* entry;  ///< the name of its kernel
  std::span<const KernelHeader> headers;
};

/// NVRTC is missing, or cannot serve this GPU. The work can still be done on the CPU.
class NoCompiler : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Such as "13.0". Throws a `NoCompiler`.
std::string runtime_compiler_version();

/// The machine code for an architecture such as 90, without fused multiply-adds that the source
/// does not ask for. It needs no GPU. Throws a `NoCompiler`.
std::string compile_kernel(const KernelSource& source, int architecture);

}  // namespace fluxwalk
