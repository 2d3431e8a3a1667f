#pragma once

#include <filesystem>

#include "src/api/context.hpp"
#include "src/io/launch.hpp"

namespace fluxwalk {

struct RunOptions {
  std::filesystem::path output;
  bool force = false;
  bool resume = false;
  double checkpoint_every = 60;  ///< seconds
  Launch task{};
};

/// Solves the case into its result file, and returns that file's summary. The engine starts only if
/// there is work to do. After a request to stop it leaves a checkpoint and throws `Interrupted`.
Row run_to_file(const Case& setup, const RunOptions& options, Context& context);

}  // namespace fluxwalk
