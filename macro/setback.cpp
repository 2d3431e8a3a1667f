#include "macro/setback.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fluxwalk {

void leave_bounds(double concentration, double ceiling, std::size_t cell) {
  const char* cause = "the concentration blows up";
  if (concentration < 0) {
    cause =
        "a sink or an outward flux takes more than is there, so the concentration would become "
        "negative";
  } else if (concentration > ceiling && std::isfinite(ceiling)) {
    cause =
        "a side or the source forces in more than fits, so the concentration would exceed "
        "walkers.sites";
  }
  throw Setback(Setback::Kind::bounds, cause, cell);
}

double checked(double value, const std::string& name, std::size_t cell, double least, double most) {
  if (std::isfinite(value) && value >= least && value <= most) return value;
  const std::string fault = !std::isfinite(value) ? "is not a finite number"
                            : value < least       ? fmt::format("is negative ({:g})", value)
                                            : fmt::format("is {:g}, above walkers.sites", value);
  throw Setback(Setback::Kind::bounds, name + " " + fault, cell);
}

}  // namespace fluxwalk
