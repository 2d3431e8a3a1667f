#pragma once

#include <filesystem>
#include <functional>

#include "macro/closure.hpp"
#include "macro/mesh.hpp"
#include "src/io/rows.hpp"
#include "src/parameters/case.hpp"

namespace fluxwalk {

struct RunOptions {
  std::filesystem::path output;
  bool force = false;
  bool resume = false;
  double checkpoint_every = 60;  ///< seconds
};

/// The closure of the case's model and coupling.
std::unique_ptr<Closure> make_closure(const Case& setup, const Mesh& mesh, Engine& engine);

/// Solves the case into its result file, and returns that file's summary. `engine` is called only
/// if there is work to do. After a signal it leaves a checkpoint and throws `Interrupted`.
Row run_case(const Case& setup, const RunOptions& options, const std::function<Engine&()>& engine);

}  // namespace fluxwalk
