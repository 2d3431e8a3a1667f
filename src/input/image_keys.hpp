#pragma once

#include "src/images/image.hpp"
#include "src/input/section.hpp"
#include "src/pores/method.hpp"

namespace fluxwalk {

/// The keys that say how to read an image, all but its path.
ImageOptions read_image_options(const Section& section);

/// The keys that say how it is measured. Complains of those that do not go together.
PoreMethod read_pore_method(const Section& section, const ImageOptions& options);

}  // namespace fluxwalk
