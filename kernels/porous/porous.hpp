#pragma once
// The effective diffusivity of pore images, from the share of walkers that they transmit.

#include <memory>
#include <span>
#include <vector>

#include "kernels/engine/engine.hpp"
#include "kernels/porous/pore_space.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// An image, and the axis along which walkers cross it.
struct ImageAxis {
  std::shared_ptr<const PoreSpace> space;
  std::size_t axis = 0;
};

/// What `PorousWalk` reads: a layout for each of these axes, and then their images and starts.
Table make_walk_table(std::span<const ImageAxis> image_axes);

/// Keeps the images on the devices, and measures some of their axes in one batch.
class PorousSampler {
 public:
  explicit PorousSampler(std::vector<ImageAxis> image_axes);

  /// An independent relative diffusivity, per unit of total area, for each index into the axes.
  [[nodiscard]] std::vector<PorousEstimate> measure(Engine& engine, const Sampling& sampling,
                                                    std::span<const u32> wanted) const;

  /// Once for each axis.
  [[nodiscard]] std::vector<PorousEstimate> measure(Engine& engine, const Sampling& sampling) const;

 private:
  std::vector<ImageAxis> image_axes_;
  Table table_;
};

/// The walker steps that one estimate should take if the image obeyed Bruggeman's law.
double expected_porous_steps(const Shape& shape, const PoreCensus& census, std::size_t axis,
                             const Sampling& sampling);

}  // namespace fluxwalk
