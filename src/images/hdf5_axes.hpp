#pragma once

#include "src/images/axes.hpp"
#include "src/io/hdf5.hpp"

namespace fluxwalk {

struct DatasetAxes {
  std::vector<StoredAxis> axes;
  std::string unit{};
};

/// What a dataset says of its axes, in any of the ways of h5py, netCDF, NeXus, ilastik and Fiji.
DatasetAxes axes_of(const h5::Dataset& dataset, ImageReading& reading);

}  // namespace fluxwalk
