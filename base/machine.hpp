#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace fluxwalk {

/// The machine's cores, or fewer if a quota limits the processor time of this job's processes.
std::size_t cores_of_job();

/// Those of them that this process may use.
std::size_t usable_cores();

/// The bytes of memory that this process may use: the machine's, or its job's limit.
double usable_memory();

/// Throws an `InputError` if `bytes` will not fit, saying `what` needs them and the `remedy`.
void require_memory(double bytes, const std::string& what, const std::string& remedy);

/// Such as "1.5 GB".
std::string format_bytes(double bytes);

/// Such as "2 min 5 s".
std::string format_duration(double seconds);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fluxwalk
