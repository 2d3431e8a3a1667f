#pragma once

#include <dlfcn.h>

#include <string>

#include "rng/runtime_compiler.hpp"

namespace fluxwalk {

/// A library of NVIDIA's that is loaded at run time, and stays loaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {}

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }

  /// Calls one of its functions, which returns 0 for success. Each argument must have the very type
  /// that the function takes.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {  // NOLINT(modernize-use-nodiscard)
    void* function = dlsym(handle_, name);
    if (function == nullptr) throw NoCompiler(std::string("NVIDIA's library has no ") + name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

 private:
  void* handle_;
};

}  // namespace fluxwalk
