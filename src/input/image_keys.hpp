#pragma once

#include "src/images/image.hpp"
#include "src/input/section.hpp"

namespace fluxwalk {

/// The keys that say how to read an image, all but its path.
ImageOptions read_image_options(const Section& section);

}  // namespace fluxwalk
