#pragma once

#include <memory>
#include <optional>

#include "kernels/porous/grading.hpp"
#include "kernels/porous/layers.hpp"
#include "kernels/porous/pore_space.hpp"

namespace fluxwalk {

/// An image, with what the methods derive from it. Each of those is made when it is first asked
/// for, and then kept. It serves one thread at a time.
class PoreImage {
 public:
  explicit PoreImage(Voxels voxels, StopToken stop = {})
      : voxels_(std::move(voxels)), stop_(stop) {}

  [[nodiscard]] const Voxels& voxels() const { return voxels_; }
  [[nodiscard]] StopToken stop() const { return stop_; }

  const std::shared_ptr<const PoreSpace>& space() {
    if (!space_) space_ = std::make_shared<const PoreSpace>(voxels_, stop_);
    return space_;
  }

  const Connectivity& connectivity(Tiling tiling) {
    std::optional<Connectivity>& own = connectivities_[tiling == Tiling::periodic ? 1 : 0];
    return own ? *own : own.emplace(voxels_, tiling, stop_);
  }

  const std::optional<Grading>& clear_grading(std::size_t axis) {
    std::optional<std::optional<Grading>>& own = gradings_[axis];
    return own ? *own : own.emplace(find_clear_grading(voxels_, axis));
  }

 private:
  Voxels voxels_;
  StopToken stop_;
  std::shared_ptr<const PoreSpace> space_;
  std::array<std::optional<Connectivity>, 2> connectivities_;
  std::array<std::optional<std::optional<Grading>>, 3> gradings_;
};

}  // namespace fluxwalk
