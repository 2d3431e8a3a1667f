#include "src/images/hdf5_axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "base/error.hpp"
#include "base/range.hpp"

namespace fluxwalk {
namespace {

std::vector<std::string> matches_in(const std::string& text, const std::regex& pattern) {
  std::vector<std::string> found;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match)
    found.push_back(match->str(1));
  return found;
}

/// Each list of names for all the axes that the dataset's attributes hold.
std::vector<std::vector<std::string>> listed_names(const h5::Dataset& dataset, std::size_t count) {
  constexpr std::size_t longest_list = 8192;
  static const std::regex word("([A-Za-z_0-9]{1,64})");
  static const std::regex letter("([A-Za-z])");
  static const std::regex ilastik_key("\"key\" {0,9}: {0,9}\"([a-z])\"");
  std::vector<std::vector<std::string>> lists;
  std::vector<std::vector<std::string>> attributes;
  for (const char* name : {"DIMENSION_LABELS", "_ARRAY_DIMENSIONS", "dimension_names", "dims",
                           "axes", "axis_order", "axistags"})
    attributes.push_back(dataset.texts(name));
  // In NeXus, a group names its main dataset and that one's axes.
  if (const h5::Object group = dataset.group();
      group.texts("signal") == std::vector{dataset.name()})
    attributes.push_back(group.texts("axes"));
  for (std::vector<std::string>& names : attributes) {
    if (names.size() == 1) {  // such as "zyx", "z,y,x", or ilastik's JSON
      const std::string text = names[0].substr(0, longest_list);
      for (const std::regex* pattern : {&ilastik_key, &word, &letter}) {
        if (names.size() != count) names = matches_in(text, *pattern);
      }
    }
    if (names.size() == count) lists.push_back(std::move(names));
  }
  // HDF5's own convention for pictures, of which MATLAB and HDFView write colour ones.
  if (count == 3 &&
      dataset.texts("IMAGE_SUBCLASS") == std::vector<std::string>{"IMAGE_TRUECOLOR"}) {
    const bool is_planar =
        dataset.texts("INTERLACE_MODE") == std::vector<std::string>{"INTERLACE_PLANE"};
    lists.push_back(is_planar ? std::vector<std::string>{"c", "y", "x"}
                              : std::vector<std::string>{"y", "x", "c"});
  }
  return lists;
}

/// The positions that a scale gives the axis's entries decide its direction and its spacing.
void take_coordinates(const h5::Dataset& scale, StoredAxis& axis, ImageReading& reading) {
  constexpr double even_within = 0.05;  // Coordinates are often rounded.
  const std::vector<std::string> marks = scale.texts("NAME");
  const bool has_no_values =
      !marks.empty() && marks[0].starts_with("This is a netCDF dimension but not");
  if (has_no_values || axis.length < 2 || axis.length > longest_image_side ||
      axis.role == AxisRole::not_spatial || !scale.holds_numbers() ||
      scale.extent() != h5::Extent{axis.length})
    return;
  const std::vector<double> places = scale.values();
  const double mean_step = (places.back() - places.front()) / static_cast<double>(axis.length - 1);
  if (mean_step == 0 || !std::isfinite(mean_step)) return;
  Range steps;
  for (std::size_t i = 1; i < places.size(); ++i) steps.include(places[i] - places[i - 1]);
  axis.spacing = std::abs(mean_step);
  axis.is_reversed = steps.most < 0;
  if (axis.is_reversed)
    reading.warn(
        fmt::format("its coordinates {:.64} fall, so the image is turned round along that axis to "
                    "make them rise",
                    scale.name()));
  if (steps.width() > even_within * axis.spacing) {
    reading.warn(
        fmt::format("its coordinates {:.64} have steps from {:g} to {:g}, but all voxels are taken "
                    "to be alike; resample it evenly",
                    scale.name(), steps.least, steps.most));
  }
}

StoredAxis axis_with_names(const std::vector<std::string>& names, std::size_t length) {
  StoredAxis axis{length};
  std::string known_as;
  for (const std::string& name : names) {
    const StoredAxis named = axis_named(name, length);
    if (named.role == AxisRole::unnamed) continue;
    if (length > 1 && !known_as.empty() && named.role != axis.role)
      throw InputError(
          fmt::format("it calls one axis both {:.64} and {:.64}; remove the name that is wrong",
                      known_as, name));
    axis = named;
    known_as = name;
  }
  return axis;
}

/// Spacings in different units are converted to micrometres.
void unify_units(const std::vector<std::string>& units, DatasetAxes& found) {
  std::set<std::string> different(units.begin(), units.end());
  different.erase("");
  if (different.empty()) return;
  found.unit = different.size() == 1 ? *different.begin() : "um";
  for (std::size_t i = 0; i < units.size() && different.size() > 1; ++i)
    found.axes[i].spacing *= micrometres_in(units[i]);
}

}  // namespace

DatasetAxes axes_of(const h5::Dataset& dataset, ImageReading& reading) {
  const h5::Extent extent = dataset.extent();
  const std::vector<std::vector<std::string>> lists = listed_names(dataset, extent.size());
  DatasetAxes found;
  std::vector<std::string> units;
  for (std::size_t i = 0; i < extent.size(); ++i) {
    std::vector<std::string> names;
    for (const std::vector<std::string>& list : lists) names.push_back(list[i]);
    const std::optional<h5::Dataset> scale = dataset.scale(static_cast<unsigned>(i));
    if (scale) {
      std::ranges::copy(scale->texts("NAME"), std::back_inserter(names));
      names.push_back(scale->name());
    }
    StoredAxis axis = axis_with_names(names, extent[i]);
    if (scale) take_coordinates(*scale, axis, reading);
    const std::vector<std::string> unit =
        axis.spacing > 0 && scale ? scale->texts("units") : std::vector<std::string>();
    units.push_back(unit.empty() ? "" : unit[0]);
    found.axes.push_back(axis);
  }
  unify_units(units, found);
  // Fiji's edges of a voxel are in the order z, y, x, whatever other axes there are.
  std::vector<double> edges = dataset.reals("element_size_um");
  if (!edges.empty()) found.unit = "um";
  for (std::size_t i = extent.size(); i-- > 0 && !edges.empty();) {
    if (found.axes[i].role == AxisRole::not_spatial || (extent[i] == 1 && extent.size() > 3))
      continue;
    found.axes[i].spacing = edges.back();
    edges.pop_back();
  }
  return found;
}

}  // namespace fluxwalk
