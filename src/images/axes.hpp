#pragma once
// Decides which of a file's axes are x, y and z. Every format's axes pass through here, so the
// same array gives the same image in all of them.

#include <span>

#include "src/images/pages.hpp"

namespace fluxwalk {

/// The first three are also the numbers of the image's axes.
enum class AxisRole { x, y, z, unnamed, not_spatial };

struct StoredAxis {
  std::size_t length;
  AxisRole role = AxisRole::unnamed;
  std::string entries{};  ///< what they are if it is not spatial, such as "channels"
  /// Some writers call the pages of any plain stack channels or times, unless they are told better.
  bool may_be_misnamed = false;
  bool is_reversed = false;
  double spacing = 0;
};

/// By a name such as "x", "Z", "y_um", "channel" or "time". Any other name says nothing.
StoredAxis axis_named(const std::string& name, std::size_t length);

/// Such as 1000 for "mm", and 0 for what is not a metric length.
double micrometres_in(const std::string& unit);

/// Applies an orientation as TIFF and Exif number them, from 1 to 8.
void orient(unsigned orientation, StoredAxis& rows, StoredAxis& columns, ImageReading& reading);

/// Where a stored axis lies in the image.
struct AxisPlacement {
  std::size_t stored;  ///< 0 for the columns of the stored pages, 1 for their rows, 2 for the pages
  bool is_reversed;
};

/// The shape of pages that hold an array of these axes, without those of length one. Throws if
/// more than three are left, or if one of them is not spatial.
Shape stored_shape(std::span<const StoredAxis> axes);

/// Shows stored pages as the image that their axes describe. `axes` are listed as NumPy does, with
/// the fastest last, and those longer than one must be the pages' own.
std::unique_ptr<Pages> arrange(std::unique_ptr<Pages> stored, std::span<const StoredAxis> axes,
                               const std::string& unit, ImageReading& reading);

/// The image whose x, y and z lie so in the stored pages.
std::unique_ptr<Pages> transpose(std::unique_ptr<Pages> stored,
                                 const std::array<AxisPlacement, 3>& placements, StopToken stop);

}  // namespace fluxwalk
