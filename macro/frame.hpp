#pragma once

#include <vector>

#include "macro/crew.hpp"

namespace fluxwalk {

/// Values of solution 0, each with the standard error that the replicas give it.
struct Measured {
  std::vector<double> value;
  std::vector<double> error;
};

/// The results at one time.
struct Frame {
  std::size_t index = 0;
  double time = 0;
  Measured concentration;
  std::vector<Measured> flux;                 ///< by axis, then by face
  Measured series;                            ///< in the order of `series_names`
  std::vector<std::vector<double>> replicas;  ///< each one's series
};

/// A moment of all the solutions, with what each has gained since the start.
struct Moment {
  double time;
  const Solutions& solutions;
  const std::vector<Exchange>& gained;
};

/// The series of solution 0. Its surface values may lie beyond the bounds, which lets a stop
/// condition see them cross.
Series survey(const System& system, Crew& crew, const Moment& moment);

/// All but `index` and `time`.
Frame make_frame(const System& system, Crew& crew, const Moment& moment);

}  // namespace fluxwalk
