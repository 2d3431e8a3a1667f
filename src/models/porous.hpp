#pragma once
// Walkers in a pore image: what porous.cpp reads, and porous_sampler.cpp measures.

#include "base/range.hpp"
#include "src/models/model.hpp"
#include "src/pores/method.hpp"

namespace fluxwalk {

/// An image, and how it is measured for a grid.
struct PorousMedium {
  std::shared_ptr<PoreImage> image;  ///< null after a mistake
  PoreMethod method;
  std::vector<std::size_t> axes;  ///< of the image, by axis of the grid
  /// The base diffusivity over the measured one's unit. Molecules give a diffusivity over their
  /// speed, and the open gas's is speed * path / 3.
  double unit = 1;
  bool is_graded = false;
  Range extent{0, 1};        ///< along x, of a graded image
  bool is_in_a_run = false;  ///< and not measured alone, by `flux`
  std::string key{};         ///< of the image, for messages

  /// Whether a box is one more count of the same transmissions, of which many share a batch.
  [[nodiscard]] bool is_plain() const { return method.counts_transmissions() && !is_graded; }
};

const PorousMedium& medium_of(const Model& porous_walkers);

std::shared_ptr<Sampler> make_porous_sampler(std::span<const Model* const> variants);

}  // namespace fluxwalk
