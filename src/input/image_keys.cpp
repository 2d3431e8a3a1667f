#include "src/input/image_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

std::map<double, double> read_phases(const Section& walkers) {
  const Section section = walkers.child("phases");
  const Bounds& bounds = key_named("walkers.phases").bounds;
  std::map<double, double> phases;
  std::set<double> diffusivities;
  for (const Value& item : section.items()) {
    double label = 0;
    const char* end = item.name.data() + item.name.size();
    const double diffusivity = section.evaluate(item, item.name);
    const auto parsed = std::from_chars(item.name.data(), end, label);
    if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(label)) {
      section.complain(item.name, "a label is a value in the image, such as 0 or 255");
    } else if (diffusivity != 0 && !std::isnan(diffusivity) && !bounds.hold(diffusivity)) {
      section.complain(item.name, fmt::format("{} is out of range; it must be 0, or {}",
                                              diffusivity, bounds.describe()));
    } else if (!phases.emplace(label, diffusivity).second) {
      section.complain(item.name, "this label is given twice");
    }
    if (diffusivity != 0) diffusivities.insert(std::isnan(diffusivity) ? 1 : diffusivity);
  }
  if (section.exists() && (diffusivities.empty() || diffusivities.size() > most_phases)) {
    walkers.complain(
        "phases", fmt::format("needs from 1 to {} different diffusivities above 0", most_phases));
  }
  for (const auto& [label, diffusivity] : phases)
    section.record(quote(number_text(label)), number_text(diffusivity));
  return phases;
}

}  // namespace

ImageOptions read_image_options(const Section& section) {
  ImageOptions options;
  options.phases = read_phases(section);
  if (section.has("threshold")) options.threshold = section.number("threshold");
  options.dataset = section.text("dataset");
  const auto parse = [&](const char* name, auto parser, auto& result) {
    const std::string text = section.text(name);
    try {
      if (!text.empty()) result = parser(text);
    } catch (const InputError& error) {
      section.complain(name, error.what());
    }
  };
  parse("crop", parse_crop, options.crop);

  options.voxel = section.numbers("voxel");
  if (options.voxel.size() == 1) options.voxel.clear();
  if (options.voxel.size() > 3)
    section.complain("voxel", "needs an edge for each axis of the image");
  const auto [shortest, longest] = std::minmax_element(options.voxel.begin(), options.voxel.end());
  if (!options.voxel.empty() && *longest > 100 * *shortest)
    section.complain("voxel", "edges may differ by a factor of at most 100");

  if (!section.has("shape")) {
    section.forbid({"dtype"}, "is for raw images, which also need a shape");
    return options;
  }
  std::vector<double> shape = section.numbers("shape");
  if (shape.size() == 1 || shape.size() > 3)
    section.complain("shape", "needs two or three entries, in the order x, y, z");
  shape.resize(3, 1);
  options.shape = {whole(shape[0], 1), whole(shape[1], 1), whole(shape[2], 1)};
  parse("dtype", parse_sample_type, options.sample_type);
  return options;
}

}  // namespace fluxwalk
