#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kernels/porous/voxels.hpp"

namespace fluxwalk {

struct SampleType {
  char kind = 'u';  ///< u, i or f, as in NumPy
  std::size_t bytes = 1;
  bool big_endian = false;

  bool operator==(const SampleType&) const = default;
};

/// Reads a NumPy type name such as "uint8" or ">u2", or throws an `InputError`.
SampleType parse_sample_type(const std::string& name);

/// An image file, read page by page. Faults are `InputError`s.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  virtual ~Pages() = default;

  /// Fills `page` with one sample for each pixel, row by row. `z` rises from call to call.
  virtual void read(std::size_t z, std::vector<std::byte>& page) = 0;

  Shape shape{};
  SampleType type;
};

std::unique_ptr<Pages> open_tiff(const std::filesystem::path& path);
std::unique_ptr<Pages> open_slices(const std::filesystem::path& folder);
std::unique_ptr<Pages> open_hdf5(const std::filesystem::path& path, std::string dataset);

/// The samples start at `offset`. With none, the file must hold nothing else.
std::unique_ptr<Pages> open_raw(const std::filesystem::path& path, const Shape& shape,
                                const SampleType& type, std::size_t offset = 0);

/// Such as "256 x 256 x 100".
std::string describe(const Shape& shape);

}  // namespace fluxwalk
