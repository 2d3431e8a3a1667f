#pragma once

#include <functional>
#include <string>

#include "macro/grid.hpp"

namespace fluxwalk {

struct Circumstance {
  Point position{};
  double time = 0;
  double concentration = 0;
  double porosity = 1;
};

/// A quantity that may vary. One copy serves one thread at a time.
struct Field {
  double constant = 0;
  std::function<double(const Circumstance&)> formula{};  ///< in place of the constant
  bool uses_position = false;
  bool uses_time = false;
  bool uses_concentration = false;
  std::string name{};  ///< for messages

  double operator()(const Circumstance& where) const { return formula ? formula(where) : constant; }
  [[nodiscard]] bool is_zero() const { return !formula && constant == 0; }
};

}  // namespace fluxwalk
