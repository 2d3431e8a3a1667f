#pragma once

#include <filesystem>

#include "kernels/engine/engine.hpp"
#include "macro/time/solver_state.hpp"
#include "src/input/case.hpp"

namespace fluxwalk {

inline constexpr std::int64_t checkpoint_format = 1;

/// What a run needs, besides the solver's state, to go on from between two steps.
struct Bookmark {
  Ledger ledger;
  std::vector<double> closure;
  double seconds = 0;
};

struct Checkpoint {
  SolverState state;
  Bookmark bookmark;
  std::vector<std::vector<double>> solutions;
  std::vector<double> companions{};  ///< empty if the run estimates no grid errors
};

/// Replaces the checkpoint in one step. It fetches the solutions one at a time.
void write_checkpoint(const std::filesystem::path& path, const Case& setup,
                      const SolverState& state, const Bookmark& bookmark,
                      const std::function<std::vector<double>(std::size_t number)>& solution,
                      const std::vector<double>& companions);

/// Throws an `InputError` if it is damaged, of a later format, or of another case.
Checkpoint read_checkpoint(const std::filesystem::path& path, const Case& setup);

}  // namespace fluxwalk
