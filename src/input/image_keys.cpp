#include "src/input/image_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

/// A diffusivity, or a table with that and a porosity. Its numbers are NaN after a mistake.
Phase read_phase(const Section& section, const Value& item) {
  constexpr Bounds porosities{1e-6, 1};
  const Bounds& diffusivities = key_named("walkers.phases").bounds;
  const auto refuse = [&](const std::string& cause) {
    section.complain(item.name, cause);
    return Phase{no_number, no_number};
  };
  Phase phase;
  if (item.kind != Value::Kind::table) {
    phase.diffusivity = section.evaluate(item, item.name);
  } else if (item.find("diffusivity") == nullptr ||
             item.items.size() != (item.find("porosity") != nullptr ? 2 : 1)) {
    return refuse("a porous phase has these two keys, as in { diffusivity = 0.1, porosity = 0.5 }");
  } else {
    for (const Value& entry : item.items)
      (entry.name == "porosity" ? phase.porosity : phase.diffusivity) =
          section.evaluate(entry, item.name);
  }
  if (std::isnan(phase.diffusivity + phase.porosity)) return {no_number, no_number};
  if (phase.diffusivity != 0 && !diffusivities.hold(phase.diffusivity))
    return refuse(fmt::format("{} is out of range; it must be 0, or {}", phase.diffusivity,
                              diffusivities.describe()));
  if (phase.diffusivity == 0 && item.find("porosity") != nullptr && phase.porosity != 0)
    return refuse(
        "nothing enters a phase with a diffusivity of 0, so it is solid and has no porosity");
  if (phase.diffusivity == 0) return {0};
  if (!porosities.hold(phase.porosity))
    return refuse(fmt::format("the porosity {} is out of range; it must be {}", phase.porosity,
                              porosities.describe()));
  if (phase.porosity < 1 && phase.diffusivity > phase.porosity) {
    section.reading().warnings.push_back(fmt::format(
        "phase {} has a diffusivity of {} and a porosity of only {}, so it conducts better than "
        "straight pores could; the diffusivity is per total area, and comes first",
        item.name, phase.diffusivity, phase.porosity));
  }
  return phase;
}

std::map<double, Phase> read_phases(const Section& walkers) {
  const Section section = walkers.child("phases");
  std::map<double, Phase> phases;
  std::set<Phase> conducting;
  for (const Value& item : section.items()) {
    double label = 0;
    const char* end = item.name.data() + item.name.size();
    const Phase phase = read_phase(section, item);
    const auto parsed = std::from_chars(item.name.data(), end, label);
    if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(label)) {
      section.complain(item.name, "a label is a value in the image, such as 0 or 255");
    } else if (!phases.emplace(label, phase).second) {
      section.complain(item.name, "this label is given twice");
    }
    if (phase.diffusivity != 0) conducting.insert(std::isnan(phase.diffusivity) ? Phase{} : phase);
  }
  if (section.exists() && (conducting.empty() || conducting.size() > most_phases)) {
    walkers.complain(
        "phases", fmt::format("needs from 1 to {} different diffusivities above 0", most_phases));
  }
  for (const auto& [label, phase] : phases) {
    section.record(quote(number_text(label)),
                   phase.porosity == 1
                       ? number_text(phase.diffusivity)
                       : fmt::format("{{ diffusivity = {}, porosity = {} }}",
                                     number_text(phase.diffusivity), number_text(phase.porosity)));
  }
  return phases;
}

/// From "SOLID:OPEN[:EXPONENT]", or from a list of those numbers.
std::optional<GreyScale> read_grey_scale(const Section& section) {
  // A material cannot conduct better than its share of open fluid, as it would with a power
  // below 1.
  constexpr Bounds exponents{1, 10};
  if (!section.has("grey")) return std::nullopt;
  section.forbid({"phases", "threshold"},
                 "does not go with grey, which gives every voxel its own porosity and diffusivity");
  const Value& given = *section.find("grey");
  std::vector<Value> parts = given.kind == Value::Kind::list ? given.items : std::vector<Value>();
  if (given.kind == Value::Kind::text) {
    for (const std::string& part : split(given.text, ':'))
      parts.push_back(parse_value(without_leading_zeros(part)));
  }
  if (parts.size() < 2 || parts.size() > 3 || !std::ranges::all_of(parts, [](const Value& part) {
        return part.is_number() && limits::signed_level.hold(part.real);
      })) {
    section.complain("grey",
                     "write SOLID:OPEN or SOLID:OPEN:EXPONENT, such as 255:0 if the solid is white "
                     "and the pores are black");
    return GreyScale{};
  }
  GreyScale scale{parts[0].real, parts[1].real};
  if (parts.size() == 3) scale.exponent = parts[2].real;
  if (scale.solid == scale.open)
    section.complain("grey", "the solid and the open value must differ");
  if (!exponents.hold(scale.exponent))
    section.complain("grey", fmt::format("the exponent {} is out of range; it must be {}",
                                         scale.exponent, exponents.describe()));
  section.record("grey", quote(fmt::format("{}:{}:{}", scale.solid, scale.open, scale.exponent)));
  return scale;
}

/// It is the one number that may be infinite.
double read_mean_free_path(const Section& section) {
  const Value& given = *section.find("mean_free_path");
  const std::string word = lower_case(given.text);
  if (given.real != infinity && word != "inf" && word != "infinity")
    return section.number("mean_free_path");
  section.record("mean_free_path", "\"inf\"");
  return infinity;
}

}  // namespace

ImageOptions read_image_options(const Section& section) {
  ImageOptions options;
  options.phases = read_phases(section);
  options.grey = read_grey_scale(section);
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

PoreMethod read_pore_method(const Section& section, const ImageOptions& options) {
  PoreMethod method{section.has("method") && section.choice("method") == "grid",
                    section.flag("periodic")};
  const std::string key = section.has("mean_free_path") ? "mean_free_path" : "speed";
  if (!section.has(key)) return method;
  method.mean_free_path = key == "speed" ? infinity : read_mean_free_path(section);
  if (method.on_grid)
    section.complain(key,
                     "does not go with the method grid, since no finite differences describe "
                     "molecules in flight");
  if (options.grey || std::ranges::any_of(options.phases, [](const auto& one) {
        return one.second.diffusivity > 0 && one.second != Phase{};
      })) {
    section.complain(
        key,
        "does not go with grey or with phases that have a diffusivity or a porosity of their own, "
        "since molecules fly only in open pores");
  }
  return method;
}

}  // namespace fluxwalk
