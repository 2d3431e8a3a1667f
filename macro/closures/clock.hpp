#pragma once

#include <cstdint>
#include <vector>

#include "macro/closure.hpp"
#include "macro/mesh.hpp"

namespace fluxwalk {

/// The diffusivity that sets the pace of the walkers in each cell.
class Clock {
 public:
  /// `diffusivities` has a field for each material, and `materials` a number for each cell.
  Clock(const Grid& grid, const std::vector<Field>& diffusivities,
        const std::vector<std::uint8_t>& materials, std::size_t workers);

  /// Averaged over the concentrations between the two of `state`, as steady diffusion averages it.
  [[nodiscard]] double at(const Query& query, std::size_t cell, const FaceState& state) const {
    return cached_.empty() ? evaluate(query, cell, state) : cached_[cell];
  }

  /// Of the two cells of a link in series.
  [[nodiscard]] double across(const Query& query, const Mesh& mesh, const Link& link,
                              const FaceState& state) const;

  [[nodiscard]] bool uses_position() const { return uses_position_; }
  [[nodiscard]] bool uses_time() const { return uses_time_; }
  [[nodiscard]] bool uses_concentration() const { return uses_concentration_; }

 private:
  [[nodiscard]] double evaluate(const Query& query, std::size_t cell, const FaceState& state) const;

  Grid grid_;
  std::vector<std::uint8_t> materials_;
  std::vector<std::vector<Field>> fields_;  ///< by worker, then by material
  std::vector<double> cached_;              ///< by cell, if only the position matters
  bool uses_position_ = false;
  bool uses_time_ = false;
  bool uses_concentration_ = false;
};

}  // namespace fluxwalk
