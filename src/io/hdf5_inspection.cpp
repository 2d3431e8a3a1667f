// The parts of hdf5.hpp that ask about files which other programs have written.

#include <fmt/format.h>
#include <hdf5.h>
#include <hdf5_hl.h>

#include <array>
#include <cmath>

#include "src/io/hdf5.hpp"

namespace fluxwalk::h5 {
namespace {

/// An attribute with more entries or bytes than these is not a description of a few axes.
constexpr hssize_t most_attribute_entries = 64;
constexpr std::size_t longest_attribute_text = 1 << 16;

/// `fetch(buffer, size)` returns the length of a name, and copies as much as fits.
template <class Fetch>
std::string fetch_name(Fetch fetch) {
  std::string name(static_cast<std::size_t>(std::max<ssize_t>(0, fetch(nullptr, 0))), '\0');
  fetch(name.data(), name.size() + 1);
  return name;
}

std::string path_within_file(hid_t object) {
  return fetch_name([&](char* text, std::size_t size) { return H5Iget_name(object, text, size); });
}

}  // namespace

std::string Object::name() const {
  const std::string path = path_within_file(id_);
  return path.substr(path.rfind('/') + 1);
}

std::filesystem::path Object::file_path() const {
  return fetch_name([&](char* text, std::size_t size) { return H5Fget_name(id_, text, size); });
}

std::vector<std::string> Object::texts(const std::string& name) const {
  if (!has_attribute(name)) return {};
  const Object attribute = own(H5Aopen(id_, name.c_str(), H5P_DEFAULT));
  const Object type = own(H5Aget_type(attribute.id()));
  const hssize_t count = H5Sget_simple_extent_npoints(own(H5Aget_space(attribute.id())).id());
  const std::size_t width = H5Tget_size(type.id());
  if (H5Tget_class(type.id()) != H5T_STRING || count < 1 || count > most_attribute_entries ||
      width > longest_attribute_text)
    return {};
  std::vector<std::string> found;
  if (H5Tis_variable_str(type.id()) > 0) {
    std::vector<char*> pointers(static_cast<std::size_t>(count));
    check(H5Aread(attribute.id(), type.id(), static_cast<void*>(pointers.data())));
    for (char* letters : pointers) {
      found.emplace_back(letters != nullptr ? letters : "");
      H5free_memory(letters);
    }
    return found;
  }
  std::string letters(static_cast<std::size_t>(count) * width, '\0');
  check(H5Aread(attribute.id(), type.id(), letters.data()));
  for (std::size_t start = 0; start < letters.size(); start += width)
    found.emplace_back(letters.substr(start, width).c_str());
  return found;
}

std::vector<double> Object::reals(const std::string& name) const {
  if (!has_attribute(name)) return {};
  const Object attribute = own(H5Aopen(id_, name.c_str(), H5P_DEFAULT));
  const hssize_t count = H5Sget_simple_extent_npoints(own(H5Aget_space(attribute.id())).id());
  if (count < 1 || count > most_attribute_entries) return {};
  std::vector<double> values(static_cast<std::size_t>(count));
  if (H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, values.data()) < 0) return {};
  return values;
}

bool Dataset::holds_numbers() const {
  const H5T_class_t kind = H5Tget_class(own(H5Dget_type(id_)).id());
  return kind == H5T_INTEGER || kind == H5T_FLOAT;
}

Object Dataset::group() const {
  const std::string path = path_within_file(id_);
  const Object file = own(H5Iget_file_id(id_));
  // A dataset behind an external link may have no path in its own file.
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  return own(H5Oopen(file.id(),
                     H5LTpath_valid(file.id(), path.c_str(), true) > 0 ? folder.c_str() : "/",
                     H5P_DEFAULT));
}

bool Dataset::has_unwritten_parts() const {
  const Object list = own(H5Dget_create_plist(id_));
  if (H5Pget_layout(list.id()) == H5D_CONTIGUOUS) return H5Dget_storage_size(id_) == 0;
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  hsize_t written = 0;
  if (H5Pget_layout(list.id()) != H5D_CHUNKED ||
      H5Pget_chunk(list.id(), H5S_MAX_RANK, chunk.data()) < 0 ||
      H5Dget_num_chunks(id_, own(H5Dget_space(id_)).id(), &written) < 0)
    return false;
  const Extent lengths = extent();
  double chunks = 1;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis)
    chunks *= std::ceil(static_cast<double>(lengths[axis]) / static_cast<double>(chunk[axis]));
  return static_cast<double>(written) < chunks;
}

std::optional<Dataset> Dataset::scale(unsigned axis) const {
  hid_t found = -1;
  const auto keep = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale, void* kept) -> herr_t {
    H5Iinc_ref(scale);
    *static_cast<hid_t*>(kept) = scale;
    return 1;
  };
  if (H5DSget_num_scales(id_, axis) > 0) H5DSiterate_scales(id_, axis, nullptr, keep, &found);
  return found < 0 ? std::nullopt : std::optional(Dataset(own(found)));
}

std::string Dataset::missing_filter() const {
  const Object list = own(H5Dget_create_plist(id_));
  for (int i = 0; i < H5Pget_nfilters(list.id()); ++i) {
    std::array<char, 64> name{};
    std::size_t no_settings = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(list.id(), static_cast<unsigned>(i), nullptr, &no_settings, nullptr,
                       name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) return fmt::format("{} (number {})", name.data(), filter);
  }
  return "";
}

std::optional<VirtualLayout> Dataset::virtual_layout() const {
  const Object list = own(H5Dget_create_plist(id_));
  if (H5Pget_layout(list.id()) != H5D_VIRTUAL) return std::nullopt;
  std::size_t count = 0;
  check(H5Pget_virtual_count(list.id(), &count));
  VirtualLayout layout{{}, H5Sget_simple_extent_npoints(own(H5Dget_space(id_)).id())};
  for (std::size_t i = 0; i < count; ++i) {
    const hssize_t mapped = H5Sget_select_npoints(own(H5Pget_virtual_vspace(list.id(), i)).id());
    // A mapping without an end names its files by a pattern, and the dataset ends where they do.
    layout.unmapped_entries =
        mapped < 0 ? 0 : std::max<std::int64_t>(0, layout.unmapped_entries - mapped);
    if (mapped < 0) continue;
    layout.sources.emplace(fetch_name([&](char* text, std::size_t size) {
                             return H5Pget_virtual_filename(list.id(), i, text, size);
                           }),
                           fetch_name([&](char* text, std::size_t size) {
                             return H5Pget_virtual_dsetname(list.id(), i, text, size);
                           }));
  }
  return layout;
}

}  // namespace fluxwalk::h5
