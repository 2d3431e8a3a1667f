#pragma once
// What the pages of a TIFF file make up. The format itself knows only pages; OME, ImageJ and
// tifffile each say the rest in the first page's description.

#include "src/images/axes.hpp"
#include "src/images/tiff_file.hpp"

namespace fluxwalk {

struct TiffStack {
  std::vector<StoredAxis> page_axes;  ///< those that run across the planes, with the fastest last
  StoredAxis rows;
  StoredAxis columns;
  std::string unit;
  std::vector<std::size_t> order{};  ///< of the pages, if it is not that of the file
  std::optional<Pages::PlaceInStack> place_in_stack{};
  double slice_spacing = 0;  ///< if it is a lone slice that states one

  /// The file may describe more than it has pages for.
  [[nodiscard]] double plane_count() const;
};

/// The pages are of one size, and none is a mask.
TiffStack describe_stack(std::span<const TiffPage> pages, FileUse use, ImageReading& reading);

/// Changes a plain stack of these pages into what their OME-XML says.
void apply_ome(const std::string& xml, std::span<const TiffPage> pages, FileUse use,
               TiffStack& stack);

}  // namespace fluxwalk
