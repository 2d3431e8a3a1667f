#pragma once
// The steady state of a pore image, on the host.

#include "macro/voxel/voxel_kernels.hpp"

namespace fluxwalk {

Stencil stencil_of(const Voxels& voxels, Tiling tiling);

/// From the solid on.
std::vector<double> diffusivities_by_phase(const Voxels& voxels);

/// The concentration falls by 1 over the image's length along one axis. The open fluid's
/// diffusivity is 1, and lengths are in the unit of the voxels' edges.
class VoxelField {
 public:
  /// With no `deviation`, the axis is blocked. The image and its connectivity must outlive this.
  VoxelField(const Voxels& voxels, const Connectivity& connectivity, u32 axis,
             std::vector<double> deviation);

  [[nodiscard]] const Voxels& voxels() const { return voxels_; }
  [[nodiscard]] std::size_t axis() const { return axis_; }

  /// By voxel. It is NaN in the solid, and in the pores that do not span the axis.
  [[nodiscard]] std::vector<double> concentrations() const;

  /// Per total area, on the faces across an axis, of which each row has one more than it has
  /// voxels.
  [[nodiscard]] std::vector<double> fluxes(u32 along) const;

  /// Of each layer across the field's axis, weighted by porosity.
  [[nodiscard]] std::vector<double> mean_concentrations() const;

  /// The sum of the fluxes along the field's axis, within each layer across another.
  [[nodiscard]] std::vector<double> flows_within_layers(std::size_t layer_axis) const;

 private:
  [[nodiscard]] VoxelNetwork network() const;
  [[nodiscard]] double concentration(const VoxelNetwork& network, u32 voxel) const;
  /// Up the axis, through one of the voxel's two faces.
  [[nodiscard]] double flux(const VoxelNetwork& network, u32 voxel, u32 along, bool up) const;

  const Voxels& voxels_;
  const Connectivity& connectivity_;
  u32 axis_;
  std::vector<double> deviation_;
  std::vector<double> diffusivities_;
};

}  // namespace fluxwalk
