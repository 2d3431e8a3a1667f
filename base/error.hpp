#pragma once

#include <stdexcept>
#include <string>

namespace fluxwalk {

/// Bad input or usage: exit status 2. The message names the cause and the remedy.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure while running: exit status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure that CUDA or Thrust has reported. Most of them leave the process unable to use any
/// GPU again, so a caller that has more work must start another process for it.
class GpuError : public RunError {
 public:
  GpuError(const std::string& message, int cuda_code) : RunError(message), code(cuda_code) {}
  int code;  ///< a value of cudaError_t
};

/// States what a function needs from its caller. A failure is a bug, and never a user's mistake.
inline void expect(bool holds, const char* precondition) {
  if (!holds) throw std::logic_error(std::string("internal error: expected that ") + precondition);
}

}  // namespace fluxwalk
