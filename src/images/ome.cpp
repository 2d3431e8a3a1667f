// OME-XML lists images. Each has Pixels with the sizes of its axes, and within them TiffData that
// say which page of which file holds each plane.

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <set>

#include "base/error.hpp"
#include "src/images/tiff_stack.hpp"

namespace fluxwalk {
namespace {

/// Whatever the prefix of their namespace.
std::vector<pugi::xml_node> children_named(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const std::string_view own = child.name();
    if (own.substr(own.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

std::size_t whole_attribute(const pugi::xml_node& node, const char* name, std::size_t otherwise) {
  return node.attribute(name).as_uint(static_cast<unsigned>(otherwise));
}

/// In micrometres, which is OME's default, or 0 if there is none or its unit is not metric.
double physical_size(const pugi::xml_node& pixels, char axis) {
  return micrometres_in(
             pixels.attribute(fmt::format("PhysicalSize{}Unit", axis).c_str()).as_string("um")) *
         pixels.attribute(fmt::format("PhysicalSize{}", axis).c_str()).as_double();
}

/// Times, slices and channels. The colours of an RGB page count among the channels, but have no
/// planes of their own.
std::vector<StoredAxis> ome_axes(const pugi::xml_node& pixels, std::size_t samples) {
  const auto size = [&](const char* name) {
    return std::max<std::size_t>(1, whole_attribute(pixels, name, 1));
  };
  std::vector<StoredAxis> axes{axis_named("t", size("SizeT")), axis_named("z", size("SizeZ")),
                               axis_named("c", (size("SizeC") + samples - 1) / samples)};
  axes[0].may_be_misnamed =
      pixels.attribute("TimeIncrement").empty() &&
      std::ranges::none_of(children_named(pixels, "Plane"), [](const pugi::xml_node& plane) {
        return plane.attribute("DeltaT").as_double() > 0;
      });
  axes[2].may_be_misnamed = std::ranges::all_of(
      children_named(pixels, "Channel"),
      [](const pugi::xml_node& channel) { return channel.attribute("Name").empty(); });
  for (StoredAxis& axis : axes) axis.spacing = physical_size(pixels, 'Z');
  return axes;
}

/// The page of each plane that is in this file. At most one of the three axes is longer than one.
std::map<std::size_t, std::size_t> pages_of_planes(const pugi::xml_node& pixels,
                                                   const std::string& own_file, std::size_t planes,
                                                   std::size_t pages) {
  std::map<std::size_t, std::size_t> found;
  std::vector<pugi::xml_node> runs = children_named(pixels, "TiffData");
  if (runs.empty()) runs.emplace_back();  // All its attributes have defaults.
  std::size_t work = 0;
  for (const pugi::xml_node& run : runs) {
    const std::vector<pugi::xml_node> file = children_named(run, "UUID");
    if (!file.empty() && !own_file.empty() && own_file != file[0].child_value()) continue;
    const std::size_t page = whole_attribute(run, "IFD", 0);
    const std::size_t plane = whole_attribute(run, "FirstZ", 0) +
                              whole_attribute(run, "FirstC", 0) + whole_attribute(run, "FirstT", 0);
    const std::size_t count = whole_attribute(
        run, "PlaneCount",
        whole_attribute(run, "NumPlanes", run.attribute("IFD").empty() ? pages : 1));
    for (std::size_t i = 0; i < count && plane + i < planes && page + i < pages && work < 2 * pages;
         ++i, ++work)
      found[plane + i] = page + i;
  }
  return found;
}

/// Thumbnails and labels are images too, but of other sizes.
std::vector<pugi::xml_node> images_of_size(const pugi::xml_node& root, const Shape& page) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& image : children_named(root, "Image")) {
    for (const pugi::xml_node& pixels : children_named(image, "Pixels")) {
      if (whole_attribute(pixels, "SizeX", 0) == page[0] &&
          whole_attribute(pixels, "SizeY", 0) == page[1])
        found.push_back(pixels);
    }
  }
  return found;
}

/// From the numbers of directories, which count masks and thumbnails too, to those of the pages.
std::vector<std::size_t> order_of_pages(const std::map<std::size_t, std::size_t>& directories,
                                        std::span<const TiffPage> pages) {
  std::vector<std::size_t> order;
  for (const auto& [plane, directory] : directories) {
    const auto page = std::ranges::lower_bound(pages, directory, {}, &TiffPage::index);
    if (page != pages.end() && page->index == directory)
      order.push_back(static_cast<std::size_t>(page - pages.begin()));
  }
  return order;
}

}  // namespace

void apply_ome(const std::string& xml, std::span<const TiffPage> pages, FileUse use,
               TiffStack& stack) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_string(xml.c_str()); !parsed)
    TiffFile::refuse_damage(fmt::format("its OME-XML cannot be read: {}", parsed.description()));
  const pugi::xml_node root = document.document_element();
  const std::vector<pugi::xml_node> images = images_of_size(root, pages[0].shape);
  if (images.empty() && pages.size() == 1 && use == FileUse::slice) return;
  if (images.empty()) {
    throw InputError(
        fmt::format("its OME-XML describes no image of {}, or leaves that to another file; save it "
                    "as one OME-TIFF, or as a plain stack",
                    describe(pages[0].shape)));
  }
  stack.page_axes = ome_axes(images[0], pages[0].pixel.samples);
  if (images.size() > 1) {
    // Pages that were written one by one are each an image.
    if (stack.plane_count() > 1 || images.size() != pages.size())
      throw InputError(
          fmt::format("it holds {} images; save each as a file of its own", images.size()));
    stack.page_axes = {{pages.size(), AxisRole::not_spatial, "separate images", true}};
    return;
  }
  // tifffile folds an axis that it knows nothing of into another, with the type "other".
  if (const pugi::xml_node folded = root.find_node([](const pugi::xml_node& node) {
        return std::string_view(node.name()).find("ModuloAlong") != std::string_view::npos &&
               (std::string_view(node.name()).ends_with('Z') ||
                std::string_view(node.attribute("Type").value()) != "other");
      })) {
    throw InputError(
        fmt::format("it has a further axis, of the type {:.20}; save one entry of that alone",
                    folded.attribute("Type").value()));
  }
  const std::size_t planes =
      stored_shape(stack.page_axes)[0];  // It refuses channels beside slices.
  if (physical_size(images[0], 'X') > 0) {
    stack.columns.spacing = physical_size(images[0], 'X');
    stack.rows.spacing = physical_size(images[0], 'Y');
    stack.unit = "um";
  } else {
    stack.columns.spacing = stack.rows.spacing = 0;
  }

  const auto directories =
      pages_of_planes(images[0], root.attribute("UUID").value(), planes, pages.back().index + 1);
  if (use == FileUse::slice && pages.size() == 1 && directories.size() == 1) {
    // Only a file that names the others was written as one of a set. Any other was cut from a
    // stack.
    if (planes > 1 && children_named(images[0], "TiffData").size() > 1 &&
        xml.find("FileName") != std::string::npos && !root.attribute("UUID").empty())
      stack.place_in_stack = {directories.begin()->first, planes};
    stack.slice_spacing = stack.page_axes[1].spacing;
    stack.page_axes.clear();
    return;
  }
  stack.order = order_of_pages(directories, pages);
  const std::size_t present =
      std::set(stack.order.begin(), stack.order.end()).size() * pages[0].shape[2];
  if (present < planes) {
    throw InputError(fmt::format(
        "its OME-XML describes {} planes, and {} of them are missing from this file; if they are "
        "in other files, one in each, give their folder, and otherwise save the stack again",
        planes, planes - present));
  }
  if (pages.size() > planes)
    throw InputError(fmt::format(
        "it has {} pages, and its OME-XML describes only {} of them; save it again as one stack",
        pages.size(), planes));
}

}  // namespace fluxwalk
