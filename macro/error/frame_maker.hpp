#pragma once

#include "macro/error/frame.hpp"
#include "macro/time/workspace_pool.hpp"

namespace fluxwalk {

/// A moment of all the solutions, with what each has gained since the start.
struct Moment {
  double time;
  const RowArray& solutions;
  const std::vector<Exchange>& gained;  ///< by solution, then by species
};

/// Reads results off the solutions where they lie, so that only the results come to the host.
class FrameMaker {
 public:
  FrameMaker(const System& system, WorkspacePool& pool) : system_(system), pool_(pool) {}

  /// The series of solution 0, by species. Its surface values may lie beyond the bounds, which lets
  /// a stop condition see them cross.
  std::vector<Series> survey(const Moment& moment);

  /// All but `index` and `time`.
  Frame make(const Moment& moment);

 private:
  /// Evaluates a batch, and writes its members' series where `moment.gained` has their gains.
  void find_series(const Moment& moment, SolutionBatch& batch, Workspace& workspace,
                   std::vector<Series>& series) const;

  /// Of one species: its concentrations, or if `part` is above 0, its fluxes along axis `part` - 1.
  RowArray& statistics(u32 species, std::size_t part) { return statistics_[4 * species + part]; }

  const System& system_;
  WorkspacePool& pool_;
  /// Each has three rows: the values, the replicas' mean offset from them, and the errors.
  std::array<RowArray, 4 * most_species> statistics_;
};

}  // namespace fluxwalk
