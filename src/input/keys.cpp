#include "src/input/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "macro/mesh/grid.hpp"
#include "rng/stream.hpp"
#include "src/models/table.hpp"

namespace fluxwalk {
namespace {

// clang-format off
constexpr Key shared_keys[] = {  // NOLINT(modernize-avoid-c-arrays): the compiler counts them
  {"constants.NAME", "number", "", limits::any, "A name for formulas. Constants may use one another."},

  {"grid.cells", "counts", "", {1, most_cells}, "Cells along one to three axes."},
  {"grid.length", "numbers", "", {1e-30, 1e30}, "Each axis runs from 0 to its length."},
  {"grid.geometry", "cartesian|spherical|cylindrical", "\"cartesian\"", limits::any, "A sphere has one axis, the radius. A cylinder has the radius and, optionally, its axis as y."},

  {"time.end", "number", "", limits::size, "When the run ends. With `times`, it defaults to the last of them."},
  {"time.steady", "flag", "false", limits::any, "Solve for the steady state, in place of `end`."},
  {"time.frames", "count", "10", {1, most_frames}, "Equally spaced frames after the one at t = 0."},
  {"time.times", "numbers or range", "", limits::level, "Frame times, in place of `frames`. `end` is always a frame."},
  {"time.scheme", "implicit|explicit", "\"implicit\"", limits::any, "The analog estimator needs explicit steps, and makes them the default."},
  {"time.tolerance", "number", "0.001", {1e-12, 1}, "Local error of a step, relative to the range of the old and new fields. A steady solve uses it on the way to one of several states."},
  {"time.max_step", "number", "", limits::size, "The longest step. If a formula uses t, the default is `end`/101."},
  {"time.breaks", "numbers or range", "", limits::level, "Times on which steps land. The jumps of formulas are found without it."},
  {"time.stop", "formula", "", limits::any, "A formula of t and the time series. The run ends where it turns true."},

  {"initial.concentration", "formula or table", "0", limits::level, "The field at t = 0, which may use x, y and z."},
  {"initial.concentration.file", "path", "", limits::any, "Start from the last frame of this result, which has the same grid."},

  {"boundary.AXIS", "periodic", "", limits::any, "Joins the two sides of x, y or z."},
  {"boundary.SIDE", "closed|outflow", "\"closed\"", limits::any, "`x_min` to `z_max`; or a table of the keys below. At an outflow only drift carries matter, and only outwards."},
  {"boundary.SIDE.value", "formula", "", limits::level, "The concentration on the side."},
  {"boundary.SIDE.flux", "formula", "", limits::signed_level, "The flux into the domain."},
  {"boundary.SIDE.transfer", "formula", "", limits::level, "The outward flux is this times (the surface concentration - `ambient`)."},
  {"boundary.SIDE.ambient", "formula", "0", limits::level, "Goes with `transfer`."},

  {"source.rate", "formula", "0", limits::signed_level, "Matter made per time and total volume. It may also use c and porosity."},

  {"walkers.model", "MODELS", "", limits::any, "The walk rule."},
  {"walkers.diffusivity", "formula", "", limits::size, "Of a free walker, of the open fluid, or of a lone particle without traps. A formula may reach 0, and may use c unless the model is `lattice-gas`."},

  {"region.where", "formula", "", limits::any, "Selects cells by their centres. The last region that matches wins."},
  {"region.walkers", "table", "", limits::any, "Like `[walkers]`, with the model `free` or `porous`."},

  {"sampling.seed", "count", "1", {0, 0x1p63}, "The same seed gives the same numbers on any back end."},
  {"sampling.replicas", "count", "8", {4, most_replicas}, "Independent solutions, whose spread gives the error bars."},
  {"sampling.tolerance", "number", "0.01", {1e-7, 1}, "Relative standard error of each measured coefficient, all replicas pooled."},
  {"sampling.max_steps", "number", "1e13", {1, 1e19}, "The cap on walker steps for one estimate. Reaching it is warned of."},
  {"sampling.coupling", "concurrent|tabulated", "", limits::any, "Fresh boxes at every face in every step, or one table. The default is `concurrent` if all walkers are free."},

  {"accuracy.estimate", "flag", "true", limits::any, "Estimate the errors of the cells, the steps and a table. Without them a run is somewhat quicker, and its values are the same."},
  {"units.length", "text", "", limits::any, "A label for results and plots. Nothing is converted."},
  {"units.time", "text", "", limits::any, "Likewise."},
  {"units.concentration", "text", "", limits::any, "Likewise."},

  {"sweep.KEY", "list or range", "", limits::any, "The values of a dotted key. The first key in the file varies slowest."},

  {"RANGE.from", "number", "", limits::any, "The first value of a range."},
  {"RANGE.to", "number", "", limits::any, "The last."},
  {"RANGE.count", "count", "", {1, most_points}, "How many values."},
  {"RANGE.spacing", "linear|log", "\"linear\"", limits::any, "Equal differences, or equal ratios."},
};
// clang-format on

/// The shared keys and those of the models, with the texts that they point to.
struct AllKeys {
  AllKeys() : keys(std::begin(shared_keys), std::end(shared_keys)) {
    const auto add_choice = [](std::string& choices, std::string_view name) {
      choices += fmt::format("{}{}", choices.empty() ? "" : "|", name);
    };
    for (const ModelKind* model : all_models()) {
      add_choice(model_names, model->name);
      for (const Key& key : model->keys) {
        if (!users.contains(key.name)) keys.push_back(key);
        add_choice(users[key.name], model->name);
      }
    }
    for (Key& key : keys) {
      if (key.type == "MODELS") key.type = model_names;
      if (users.contains(key.name)) key.models = users.at(key.name);
    }
  }

  std::vector<Key> keys;
  std::string model_names;
  std::map<std::string_view, std::string> users;
};

}  // namespace

std::string Bounds::describe() const {
  if (most == 0x1p63) return "from 0 to 2^63 - 1";
  if (least > 0 && most == limits::size.most)
    return fmt::format("positive, from {:g} to {:g}", least, most);
  return std::isfinite(most) ? fmt::format("from {:.7g} to {:.7g}", least, most) : "";
}

std::span<const Key> all_keys() {
  static const AllKeys all;
  return all.keys;
}

const Key& key_named(std::string_view name) {
  for (const Key& key : all_keys()) {
    if (key.name == name) return key;
  }
  throw std::logic_error("undeclared key " + std::string(name));
}

}  // namespace fluxwalk
