#pragma once

#include "macro/resolution/choice.hpp"
#include "src/images/image.hpp"
#include "src/models/model.hpp"

namespace fluxwalk {

struct Units {
  std::string length;
  std::string time;
  std::string concentration;
};

/// A parameter file that has passed every check, with its images and initial field loaded.
struct Case {
  Problem problem;
  std::vector<std::shared_ptr<const Model>>
      walkers;                             ///< `[walkers]`, and then those of each region
  std::vector<std::uint8_t> cell_walkers;  ///< for each cell, an index into `walkers`
  Sampling sampling;
  u64 seed = 1;
  bool tabulated = false;
  Units units;
  std::vector<AveragedFormula> averaged;
  double steps_for_formulas = 0;  ///< the fewest that follow them in time
  std::vector<std::string> caveats;

  std::string parameters;                     ///< resolved, as TOML
  std::string checksums;                      ///< of the files that it names, as TOML
  std::vector<std::filesystem::path> inputs;  ///< those files, and the parameter file

  [[nodiscard]] std::vector<Material> materials() const;

  /// Why no number of steps would reach the tolerance; empty if enough would.
  [[nodiscard]] std::string obstacle_to_tolerance() const;

  /// The one species that a parameter file describes.
  [[nodiscard]] Species& species() { return problem.species[0]; }
  [[nodiscard]] const Species& species() const { return problem.species[0]; }
};

/// What reading a case may use.
struct InputContext {
  explicit InputContext(std::size_t thread_count = 1, StopToken stop_token = {})
      : threads(thread_count), stop(stop_token), images(stop_token) {}

  std::size_t threads;
  StopToken stop;
  ImageCache images;
};

/// Throws an `InputError` with all the mistakes.
Case read_case(const Document& document, InputContext& context);

/// Reads `[constants]`, `[walkers]` and `[sampling]` alone.
Case read_micro_case(const Document& document, InputContext& context);

}  // namespace fluxwalk
