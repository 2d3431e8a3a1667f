#pragma once

#include <stdexcept>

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

}  // namespace fluxwalk
