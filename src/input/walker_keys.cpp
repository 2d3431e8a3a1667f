#include "src/input/walker_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fluxwalk {

u32 whole(double number, u32 otherwise) {
  return std::isnan(number) ? otherwise : static_cast<u32>(number);
}

Point read_velocity(const Section& section, std::size_t dimensions) {
  const std::vector<double> given = section.numbers("velocity");
  Point velocity{};
  if (given.size() > 3 || (dimensions > 0 && !given.empty() && given.size() != dimensions)) {
    section.complain(
        "velocity",
        fmt::format("has {} entries, and needs one for each axis of the grid", given.size()));
  } else {
    std::copy(given.begin(), given.end(), velocity.begin());
  }
  return velocity;
}

std::vector<std::string> variables(std::size_t dimensions, const std::vector<std::string>& others) {
  std::vector<std::string> names(axis_names.begin(),
                                 axis_names.begin() + (dimensions > 0 ? dimensions : 3));
  names.insert(names.end(), others.begin(), others.end());
  return names;
}

Sampling read_sampling(const Section& section) {
  return {whole(section.number("replicas"), 4), section.number("tolerance"),
          section.number("max_steps")};
}

}  // namespace fluxwalk
