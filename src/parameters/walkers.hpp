#pragma once

#include <optional>

#include "kernels/free/analog.hpp"
#include "kernels/lattice_gas/gas.hpp"
#include "src/images/image.hpp"
#include "src/parameters/section.hpp"

namespace fluxwalk {

enum class Model { unknown, free, porous, lattice_gas };

/// A `[walkers]` table. Each model fills its own part.
struct Walkers {
  Model model = Model::unknown;
  Field diffusivity;
  Point velocity{};
  double porosity = 1;

  std::optional<AnalogRule> analog;

  std::filesystem::path image_path;
  std::shared_ptr<const Image> image;
  std::vector<Passage> passages;  ///< by grid axis

  Gas gas;
  double sites = 1;
};

/// `dimensions` are the grid's, or 0 if there is none.
Walkers read_walkers(const Section& section, std::size_t dimensions, ImageCache& images);

/// The keys that say how to read an image, all but its path.
ImageOptions read_image_options(const Section& section);

/// All of `[sampling]` but the seed and the coupling.
Sampling read_sampling(const Section& section);

/// The coordinates of a grid with these dimensions (all three for 0), followed by `others`.
std::vector<std::string> variables(std::size_t dimensions, const std::vector<std::string>& others);

}  // namespace fluxwalk
