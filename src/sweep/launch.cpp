#include <array>
#include <cstdlib>

#include "src/sweep/cluster.hpp"

namespace fluxwalk {

Launch launch() {
  // Open MPI, MPICH and its kin, and srun. A batch script has SLURM_NTASKS but is one process.
  constexpr std::array launchers{std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                 std::pair{"PMI_RANK", "PMI_SIZE"},
                                 std::pair{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank_name, size_name] : launchers) {
    const char* rank = std::getenv(rank_name);
    const char* size = std::getenv(size_name);
    if (size != nullptr)
      return {rank != nullptr ? std::strtoul(rank, nullptr, 10) : 0,
              std::strtoul(size, nullptr, 10)};
  }
  return {};
}

}  // namespace fluxwalk
