#include "src/parameters/walkers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "src/parameters/suggest.hpp"

namespace fluxwalk {
namespace {

/// After a mistake, which has been reported, any valid count will do.
u32 whole(double number, u32 otherwise) {
  return std::isnan(number) ? otherwise : static_cast<u32>(number);
}

Point read_velocity(const Section& section, std::size_t dimensions) {
  const std::vector<double> given = section.numbers("velocity");
  Point velocity{};
  if (given.size() > 3 || (dimensions > 0 && !given.empty() && given.size() != dimensions)) {
    section.complain(
        "velocity",
        fmt::format("has {} entries, and needs one for each axis of the grid", given.size()));
  } else {
    std::copy(given.begin(), given.end(), velocity.begin());
  }
  return velocity;
}

AnalogRule read_analog_rule(const Section& section, double step) {
  AnalogRule rule{step, whole(section.number("count"), 1), whole(section.number("ticks"), 10),
                  32 * step};
  if (static_cast<double>(rule.count) * rule.ticks > 1e10) {
    section.complain("ticks", "count times ticks may be at most 1e10; lower one of them");
  }
  if (section.has("box") && lower_case(section.find("box")->text) == "particles") {
    section.record("box", "\"particles\"");
    rule.box = 0;
  } else if (section.has("box")) {
    rule.box = section.number("box");
    if (rule.box < step) section.complain("box", "is shorter than a step; lengthen it");
  }
  return rule;
}

void read_free(const Section& section, std::size_t dimensions, Walkers& walkers) {
  const double step = section.number("step");
  if (section.has("tick")) {
    section.forbid({"diffusivity"}, "contradicts " + section.dotted("tick") + "; give one of them");
    section.require("step", "step = 1e-4, which tick needs");
    walkers.diffusivity = {.constant = step * step / (2 * section.number("tick"))};
    const double diffusivity = walkers.diffusivity.constant;
    if (!std::isnan(diffusivity) && !key_named("walkers.diffusivity").bounds.hold(diffusivity)) {
      section.complain(
          "tick", fmt::format("gives a diffusivity of {:g}, which is out of range", diffusivity));
    }
  } else {
    section.require("diffusivity", "diffusivity = 1.0; or give step and tick");
    walkers.diffusivity = section.field("diffusivity", variables(dimensions, {"t", "c"}));
  }
  walkers.velocity = read_velocity(section, dimensions);
  walkers.porosity = section.number("porosity");
  const std::string estimator = section.choice("estimator");
  if (estimator == "analog") {
    section.require("step", "step = 1e-4, which the analog estimator needs");
    walkers.analog = read_analog_rule(section, step);
  } else if (estimator == "colour") {
    section.forbid({"count", "ticks", "box"},
                   "only estimator = \"analog\" uses this key; remove it");
  }
}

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

void read_porous(const Section& section, std::size_t dimensions, ImageCache& images,
                 Walkers& walkers) {
  section.require("diffusivity", "diffusivity = 1e-9, that of the open fluid");
  walkers.diffusivity = section.field("diffusivity", variables(dimensions, {"t", "c"}));
  const std::size_t mistakes = section.reading().mistakes.size();
  section.require("image", "image = \"scan.tif\"");
  section.require("phases", "phases = { 0 = 1.0 }");
  walkers.image_path = section.path("image");
  const ImageOptions options = read_image_options(section);
  std::vector<std::string> axes = section.choices("axes");
  if (std::set(axes.begin(), axes.end()).size() < axes.size())
    section.complain("axes", "names an axis twice");
  if (!axes.empty() && axes.size() < dimensions)
    section.complain("axes", "needs an entry for each axis of the grid");
  if (section.reading().mistakes.size() > mistakes) return;
  for (const auto& [label, diffusivity] : options.phases) {
    if (std::isnan(diffusivity)) return;
  }

  try {
    walkers.image = images.load(walkers.image_path, options);
  } catch (const InputError& error) {
    section.complain("image", error.what());
    return;
  }
  const std::shared_ptr<const PoreSpace> space = walkers.image->space;
  if (axes.empty())
    axes.assign(axis_names.begin(),
                axis_names.begin() + (dimensions > 0 ? dimensions : space->dimensions()));
  if (dimensions > 0) axes.resize(dimensions);
  unsigned spanned = 0;
  for (const std::string& name : axes) {
    walkers.passages.push_back({space, static_cast<std::size_t>(name[0] - 'x')});
    spanned |= 1U << walkers.passages.back().axis;
  }
  if (spanned >> space->dimensions() != 0) {
    section.complain("axes", "the image is a single page, so it has no z axis");
    return;
  }
  walkers.porosity = space->connected_porosity(spanned);
  if (dimensions > 0 && walkers.porosity == 0) {
    section.complain("image", fmt::format("no pore spans the image along {}, so nothing can pass "
                                          "or be stored; check phases and axes",
                                          fmt::join(axes, " or ")));
  }
}

void read_lattice_gas(const Section& section, std::size_t dimensions, Walkers& walkers) {
  section.require("diffusivity", "diffusivity = 1.0, that of a lone particle");
  walkers.diffusivity = section.field("diffusivity", variables(dimensions, {"t"}));
  walkers.velocity = read_velocity(section, dimensions);
  walkers.sites = section.number("sites");
  Gas& gas = walkers.gas;
  gas.dimensions = whole(section.number("dimensions"), 2);
  gas.interaction = section.number("interaction");
  if (std::abs(gas.interaction) >= gas.interaction_limit()) {
    const char* cause = gas.dimensions == 1   ? "correlations outgrow the boxes"
                        : gas.interaction > 0 ? "the gas orders"
                                              : "the gas separates into two phases";
    section.complain(
        "interaction",
        fmt::format("in {}D its size must stay below {}, where {} and the method fails",
                    gas.dimensions, gas.interaction_limit(), cause));
  }
  const Section traps = section.child("traps");
  if (!traps.exists()) return;
  traps.refuse_unknown();
  for (const char* name : {"fraction", "depth"})
    traps.require(name, "traps = { fraction = 0.05, depth = 4 }");
  gas.trap_fraction = traps.number("fraction");
  gas.trap_depth = traps.number("depth");
  if (!gas.has_traps()) return;
  if (gas.dimensions == 1) {
    section.complain("traps",
                     "need dimensions = 2 or 3: in 1D particles cannot pass a trap, and the "
                     "measurement never levels off");
  } else if (gas.trap_fraction < rarest_traps) {
    traps.complain("fraction",
                   fmt::format("traps rarer than {:g} are too few for a box", rarest_traps));
  } else if (gas.trap_fraction * std::exp(gas.trap_depth) > strongest_trapping) {
    traps.complain("depth", fmt::format("traps this deep hold particles too long for a box: "
                                        "fraction * exp(depth) may be at most {:g}",
                                        strongest_trapping));
  }
}

}  // namespace

std::vector<std::string> variables(std::size_t dimensions, const std::vector<std::string>& others) {
  std::vector<std::string> names(axis_names.begin(),
                                 axis_names.begin() + (dimensions > 0 ? dimensions : 3));
  names.insert(names.end(), others.begin(), others.end());
  return names;
}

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

Walkers read_walkers(const Section& section, std::size_t dimensions, ImageCache& images) {
  Walkers walkers;
  if (!section.exists()) return walkers;
  section.require("model", R"(model = "free"; the others are "porous" and "lattice-gas")");
  const std::string model = section.choice("model");
  section.refuse_unknown(model);
  if (model == "free") {
    walkers.model = Model::free;
    read_free(section, dimensions, walkers);
  } else if (model == "porous") {
    walkers.model = Model::porous;
    read_porous(section, dimensions, images, walkers);
  } else if (model == "lattice-gas") {
    walkers.model = Model::lattice_gas;
    read_lattice_gas(section, dimensions, walkers);
  }
  return walkers;
}

Sampling read_sampling(const Section& section) {
  return {whole(section.number("replicas"), 4), section.number("tolerance"),
          section.number("max_steps")};
}

}  // namespace fluxwalk
