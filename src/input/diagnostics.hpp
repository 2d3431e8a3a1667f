#pragma once

#include <string>
#include <vector>

#include "src/input/case.hpp"

namespace fluxwalk {

struct Diagnostic {
  std::string text;
  bool is_warning;
};

/// What might surprise the author of a valid case.
std::vector<Diagnostic> diagnose(const Case& setup);

}  // namespace fluxwalk
