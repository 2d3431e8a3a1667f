#pragma once

#include <cstddef>
#include <string>

namespace fluxwalk {

/// How `mpirun` or `srun` started this process. By default it is alone.
struct Launch {
  std::size_t rank = 0;
  std::size_t ranks = 1;
  std::size_t local_rank = 0;  ///< among those on this machine
  std::string step{};          ///< names this one start of all the ranks; empty if unknown
  bool offers_mpi = false;     ///< whether the launcher can connect the ranks

  /// The step and the rank, as a file records who writes it. Empty if the process is alone.
  [[nodiscard]] std::string claim() const;

  /// Whether that is a claim from this same step.
  [[nodiscard]] bool shares_step_with(const std::string& other_claim) const;

  /// With --force, tasks that are aimed at one output would each replace the last one's work.
  void refuse_output_of_other_task(const std::string& output, const std::string& its_claim) const;

  /// The end of a message about an output that is taken. Empty if the process is alone.
  [[nodiscard]] std::string advice_on_outputs() const;
};

/// From the environment. Finding out does not start MPI.
Launch launch();

}  // namespace fluxwalk
