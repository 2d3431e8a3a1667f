#pragma once

#include <string>
#include <vector>

#include "src/parameters/case.hpp"

namespace fluxwalk {

struct Remark {
  std::string text;
  bool is_warning;
};

/// What might surprise the author of a valid case.
std::vector<Remark> remarks_on(const Case& setup);

}  // namespace fluxwalk
