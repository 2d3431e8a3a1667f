#include "macro/voxel/voxel_field.hpp"

#include <limits>

namespace fluxwalk {

Stencil stencil_of(const Voxels& voxels, Tiling tiling) {
  Stencil stencil{.dimensions = static_cast<u32>(voxels.dimensions())};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    stencil.count[axis] = static_cast<u32>(voxels.shape[axis]);
    stencil.stride[axis] = stencil.nodes;
    stencil.nodes *= stencil.count[axis];
    stencil.periodic[axis] = tiling == Tiling::periodic && axis < voxels.dimensions();
  }
  return stencil;
}

std::vector<double> diffusivities_by_phase(const Voxels& voxels) {
  std::vector<double> all{0};
  all.insert(all.end(), voxels.diffusivity.begin(), voxels.diffusivity.end());
  return all;
}

VoxelField::VoxelField(const Voxels& voxels, const Connectivity& connectivity, u32 axis,
                       std::vector<double> deviation)
    : voxels_(voxels),
      connectivity_(connectivity),
      axis_(axis),
      deviation_(std::move(deviation)),
      diffusivities_(diffusivities_by_phase(voxels)) {}

VoxelNetwork VoxelField::network() const {
  return {stencil_of(voxels_, connectivity_.tiling),
          voxels_.phase.data(),
          voxels_.level.empty() ? nullptr : voxels_.level.data(),
          connectivity_.marks.data(),
          diffusivities_.data(),
          voxels_.link_weights(),
          1U << axis_};
}

double VoxelField::concentration(const VoxelNetwork& network, u32 voxel) const {
  return 1 -
         (network.place_of(voxel)[axis_] + 0.5 - deviation_[voxel]) / network.stencil.count[axis_];
}

double VoxelField::flux(const VoxelNetwork& network, u32 voxel, u32 along, bool up) const {
  const VoxelNetwork::Link link =
      network.link(voxel, network.place_of(voxel)[along], along, up, axis_);
  const double fall = VoxelNetwork::fall(deviation_.data(), voxel, link, along, up, axis_);
  // A link's weight is (edge along x / its own edge)^2, and a flux needs 1 / its own edge.
  const double scale =
      voxels_.edge[along] / voxels_.edge[0] / voxels_.edge[0] / network.stencil.count[axis_];
  return (up ? scale : -scale) * link.conductance * fall + 0;  // and no negative zero
}

std::vector<double> VoxelField::concentrations() const {
  const VoxelNetwork own = network();
  std::vector<double> all(voxels_.count(), std::numeric_limits<double>::quiet_NaN());
  for (u32 voxel = 0; voxel < all.size(); ++voxel) {
    if (own.takes_part(voxel)) all[voxel] = concentration(own, voxel);
  }
  return all;
}

std::vector<double> VoxelField::fluxes(u32 along) const {
  const VoxelNetwork own = network();
  Shape faces = voxels_.shape;
  ++faces[along];
  const Shape stride{1, faces[0], faces[0] * faces[1]};
  std::vector<double> all(faces[0] * faces[1] * faces[2]);
  for (u32 voxel = 0; voxel < voxels_.count(); ++voxel) {
    if (!own.takes_part(voxel)) continue;
    const std::array<u32, 3> place = own.place_of(voxel);
    const std::size_t face = place[0] + place[1] * stride[1] + place[2] * stride[2];
    if (place[along] == 0) all[face] = flux(own, voxel, along, false);
    all[face + stride[along]] = flux(own, voxel, along, true);
  }
  return all;
}

std::vector<double> VoxelField::mean_concentrations() const {
  const VoxelNetwork own = network();
  std::vector<double> amounts(voxels_.shape[axis_]);
  std::vector<double> volumes(amounts.size());
  for (u32 voxel = 0; voxel < voxels_.count(); ++voxel) {
    if (!own.takes_part(voxel)) continue;
    const double porosity = voxels_.porosity_of(voxels_.phase_at(voxel));
    amounts[own.place_of(voxel)[axis_]] += porosity * concentration(own, voxel);
    volumes[own.place_of(voxel)[axis_]] += porosity;
  }
  for (std::size_t layer = 0; layer < amounts.size(); ++layer) amounts[layer] /= volumes[layer];
  return amounts;
}

std::vector<double> VoxelField::flows_within_layers(std::size_t layer_axis) const {
  const VoxelNetwork own = network();
  std::vector<double> flows(voxels_.shape[layer_axis]);
  for (u32 voxel = 0; voxel < voxels_.count(); ++voxel) {
    if (own.takes_part(voxel))
      flows[own.place_of(voxel)[layer_axis]] +=
          flux(own, voxel, axis_, false) + flux(own, voxel, axis_, true);
  }
  return flows;
}

}  // namespace fluxwalk
