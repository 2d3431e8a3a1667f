#pragma once

#include "macro/voxel/voxel_field.hpp"
#include "src/io/hdf5.hpp"

namespace fluxwalk {

/// The HDF5 file of a pore image's steady fields, with a named scale on every axis for xarray. Each
/// dataset has the axis of the gradient first, and then z, y and x.
class FieldFile {
 public:
  /// Each of `axes` must then be written. None stands for all that the image has.
  FieldFile(const std::filesystem::path& path, const std::string& image_name,
            std::vector<std::size_t> axes);

  void write(const VoxelField& field);

 private:
  void lay_out(const Voxels& voxels);

  h5::File file_;
  std::vector<std::size_t> axes_;
};

}  // namespace fluxwalk
