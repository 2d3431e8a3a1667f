#pragma once

#include <vector>

namespace fluxwalk {

/// Values of solution 0, each with the standard error that the replicas give it.
struct Measured {
  std::vector<double> value;
  std::vector<double> error;
  std::vector<double> grid_error{};  ///< empty unless it is estimated
};

/// The results at one time.
struct Frame {
  struct OfSpecies {
    Measured concentration;
    std::vector<Measured> flux;                 ///< by axis, then by face
    Measured series;                            ///< in the order of `series_names`
    std::vector<std::vector<double>> replicas;  ///< each one's series
  };

  std::size_t index = 0;
  double time = 0;
  std::vector<OfSpecies> species;
};

}  // namespace fluxwalk
