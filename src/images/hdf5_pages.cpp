#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/images/hdf5_axes.hpp"

namespace fluxwalk {
namespace {

class Hdf5Pages : public Pages {
 public:
  Hdf5Pages(h5::Dataset dataset, const Shape& stored, ImageReading& reading)
      : dataset_(std::move(dataset)), reading_(reading) {
    for (const char* name : {"_FillValue", "missing_value"})
      std::ranges::copy(dataset_.reals(name), std::back_inserter(marks_of_missing_));
    warn_of_packing();
    shape = stored;
    if (!dataset_.holds_bytes()) type = {'f', sizeof(double)};
    const h5::Extent extent = dataset_.extent();
    page_axis_ = static_cast<std::size_t>(
        std::ranges::find_if(extent, [](std::size_t length) { return length > 1; }) -
        extent.begin());
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    page.resize(page_bytes());
    const h5::Slab slab = shape[2] > 1 ? h5::Slab{page_axis_, z, 1} : h5::Slab{};
    try {
      if (type.bytes == 1) {
        dataset_.read(reinterpret_cast<std::uint8_t*>(page.data()), slab);
      } else {
        dataset_.read(reinterpret_cast<double*>(page.data()), slab);
      }
    } catch (const RunError&) {
      const std::string filter = dataset_.missing_filter();
      if (filter.empty()) throw;
      throw InputError(
          fmt::format("it is compressed with the filter {}, which this HDF5 library lacks; save it "
                      "with gzip, or name that filter's folder in HDF5_PLUGIN_PATH",
                      filter));
    }
    warn_of_missing_values(page);
  }

 private:
  /// netCDF may pack numbers into integers, which xarray unpacks without a word.
  void warn_of_packing() const {
    const std::vector<double> scale = dataset_.reals("scale_factor");
    const std::vector<double> offset = dataset_.reals("add_offset");
    const std::pair packing(scale.empty() ? 1 : scale[0], offset.empty() ? 0 : offset[0]);
    if (packing == std::pair(1.0, 0.0)) return;
    reading_.warn(
        fmt::format("it is packed with a scale_factor of {} and an add_offset of {}, which are not "
                    "applied; give labels and thresholds as the stored values, or save it unpacked",
                    packing.first, packing.second));
  }

  void warn_of_missing_values(const std::vector<std::byte>& page) {
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(page.data()), page.size());
    const std::span reals(reinterpret_cast<const double*>(page.data()),
                          page.size() / sizeof(double));
    std::erase_if(marks_of_missing_, [&](double mark) {
      const bool occurs =
          !std::isnan(mark) &&
          (type.bytes == 1 ? std::ranges::count(bytes, mark) : std::ranges::count(reals, mark)) > 0;
      if (occurs)
        reading_.warn(
            fmt::format("some voxels have the value {}, which it says marks missing data; they "
                        "count as that label",
                        mark));
      return occurs;
    });
  }

  h5::Dataset dataset_;
  ImageReading& reading_;
  std::vector<double> marks_of_missing_;  ///< that have not been seen so far
  std::size_t page_axis_;
};

/// Where HDF5 looks for a file that a virtual dataset names, in its order.
std::optional<std::filesystem::path> find_source(const std::filesystem::path& name,
                                                 const std::filesystem::path& home) {
  if (name == ".") return home;
  const std::filesystem::path relative = name.is_absolute() ? name.filename() : name;
  std::vector<std::filesystem::path> places{name.is_absolute() ? name : ""};
  if (const char* prefixes = std::getenv("HDF5_VDS_PREFIX")) {
    for (const std::string& prefix : split(prefixes, ':')) places.push_back(prefix / relative);
  }
  places.insert(places.end(), {home.parent_path() / relative, relative,
                               std::filesystem::canonical(home).parent_path() / relative});
  const auto found = std::ranges::find_if(
      places, [](const auto& place) { return std::filesystem::is_regular_file(place); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

/// HDF5 reads whatever a virtual dataset cannot find as zeros, and says nothing.
void require_sources(const h5::Dataset& dataset, const std::filesystem::path& home, int depth) {
  constexpr int deepest = 8;
  const std::optional<h5::VirtualLayout> layout = dataset.virtual_layout();
  if (!layout) return;
  if (depth == deepest)
    throw InputError("it is a virtual dataset whose sources refer to one another");
  for (const auto& [file_name, name] : layout->sources) {
    const std::optional<std::filesystem::path> path = find_source(file_name, home);
    if (!path)
      throw InputError(fmt::format(
          "it is a virtual dataset, and its source {} is missing; put that file back beside it",
          file_name));
    const h5::File file = h5::File::open(*path);
    if (!file.has(name))
      throw InputError(
          fmt::format("it is a virtual dataset, and its source {} is missing from {}; restore that",
                      name, file_name));
    require_sources(file.dataset(name), *path, depth + 1);
  }
  if (layout->unmapped_entries > 0)
    throw InputError(fmt::format(
        "it is a virtual dataset, and {} of its voxels have no source; add those that are missing",
        layout->unmapped_entries));
}

/// The only dataset with several axes. Failing that, the only one with two or three, unless it is a
/// mere table beside a larger array.
std::string choose_dataset(const h5::File& file, const std::vector<std::string>& arrays) {
  const auto size = [&](const std::string& name) {
    return entries_in(file.dataset(name).extent());
  };
  std::vector<std::string> plain = arrays;
  std::erase_if(plain,
                [&](const std::string& name) { return file.dataset(name).extent().size() > 3; });
  if (arrays.size() == 1) return arrays[0];
  if (plain.size() != 1) return "";
  const bool is_volume = file.dataset(plain[0]).extent().size() == 3;
  return is_volume || size(plain[0]) == size(std::ranges::max(arrays, {}, size)) ? plain[0] : "";
}

}  // namespace

std::unique_ptr<Pages> open_hdf5(const std::filesystem::path& path, std::string dataset,
                                 ImageReading& reading) {
  const h5::File file = h5::File::open(path);
  const auto is_image = [&](const std::string& name) {
    return file.dataset(name).extent().size() >= 2;
  };
  std::vector<std::string> images = file.dataset_names();
  std::erase_if(images, std::not_fn(is_image));
  if (dataset.empty()) dataset = choose_dataset(file, images);
  if (dataset.empty() || !file.has(dataset) || !is_image(dataset)) {
    const std::string fault =
        dataset.empty() ? "name a dataset"
                        : fmt::format("there is no dataset {} with two or three axes", dataset);
    throw InputError(
        fmt::format("{}; the file's images are: {}", fault,
                    images.empty() ? "none" : fmt::format("{}", fmt::join(images, ", "))));
  }
  h5::Dataset array = file.dataset(dataset);
  require_sources(array, array.file_path(), 0);
  if (array.has_unwritten_parts())
    reading.warn(
        "parts of it were never written, and are read as its fill value; check that it was saved "
        "to the end");
  const auto [axes, unit] = axes_of(array, reading);
  const Shape stored = stored_shape(axes);
  return arrange(std::make_unique<Hdf5Pages>(std::move(array), stored, reading), axes, unit,
                 reading);
}

}  // namespace fluxwalk
