#include "src/io/field_file.hpp"

#include <fmt/format.h>

#include <map>

#include "macro/mesh/grid.hpp"

namespace fluxwalk {

FieldFile::FieldFile(const std::filesystem::path& path, const std::string& image_name,
                     std::vector<std::size_t> axes)
    : file_(h5::File::create(path)), axes_(std::move(axes)) {
  file_.set_text("image", image_name);
  file_.set_text("fluxwalk_version", FLUXWALK_VERSION);
}

void FieldFile::lay_out(const Voxels& voxels) {
  const std::size_t dimensions = voxels.dimensions();
  if (axes_.empty()) {
    for (std::size_t axis = 0; axis < dimensions; ++axis) axes_.push_back(axis);
  }
  std::ranges::sort(axes_);
  axes_.erase(std::unique(axes_.begin(), axes_.end()), axes_.end());

  std::map<std::string, h5::Dataset> scales;
  const auto add_scale = [&](const std::string& name, const auto& values) {
    scales.emplace(name, file_.add(name, values)).first->second.make_scale(name);
  };
  std::vector<std::string> gradients;
  for (const std::size_t axis : axes_) gradients.emplace_back(axis_names[axis]);
  add_scale("axis", gradients);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    std::vector<double> centres;
    std::vector<double> faces{0};
    for (std::size_t i = 0; i < voxels.shape[axis]; ++i) {
      centres.push_back((static_cast<double>(i) + 0.5) * voxels.edge[axis]);
      faces.push_back(static_cast<double>(i + 1) * voxels.edge[axis]);
    }
    add_scale(std::string(axis_names[axis]), centres);
    add_scale(fmt::format("{}_face", axis_names[axis]), faces);
  }

  const auto add_field = [&](const std::string& name, std::size_t on_faces_of) {
    std::vector<const h5::Dataset*> own{&scales.at("axis")};
    for (std::size_t axis = dimensions; axis-- > 0;)
      own.push_back(
          &scales.at(fmt::format("{}{}", axis_names[axis], axis == on_faces_of ? "_face" : "")));
    h5::Extent extent;
    for (const h5::Dataset* scale : own) extent.push_back(scale->extent()[0]);
    const h5::Dataset dataset = file_.add_reals(name, extent);
    for (unsigned axis = 0; axis < own.size(); ++axis) dataset.attach(axis, *own[axis]);
  };
  add_field("concentration", no_axis);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    add_field(fmt::format("flux_{}", axis_names[axis]), axis);
}

void FieldFile::write(const VoxelField& field) {
  if (!file_.has("concentration")) lay_out(field.voxels());
  const h5::Slab slab{
      0, static_cast<std::size_t>(std::ranges::find(axes_, field.axis()) - axes_.begin()), 1};
  file_.dataset("concentration").write(field.concentrations(), slab);
  for (u32 axis = 0; axis < field.voxels().dimensions(); ++axis)
    file_.dataset(fmt::format("flux_{}", axis_names[axis])).write(field.fluxes(axis), slab);
  file_.flush();
}

}  // namespace fluxwalk
