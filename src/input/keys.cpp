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
  {"fields.NAME", "formula", "", limits::any, "A name for a formula, which may stand wherever its own variables may."},
  {"tables.NAME", "path or table", "", limits::any, "A [file of two columns](#tables), which a formula calls as `NAME(t)`."},
  {"tables.NAME.file", "path", "", limits::any, "That file, when the columns are given."},
  {"tables.NAME.columns", "list", "", limits::any, "The argument's column and the value's, by name or by number from 1. By default the first two."},

  {"grid.cells", "counts", "", {1, most_cells}, "Cells along one to three axes."},
  {"grid.length", "numbers", "", {1e-30, 1e30}, "Each axis runs from 0 to its length."},
  {"grid.AXIS", "numbers and ranges", "", {-1e30, 1e30}, "The rising faces along `x`, `y` or `z`, in place of `cells` and `length`. A repeated face counts once."},
  {"grid.geometry", "cartesian|spherical|cylindrical", "\"cartesian\"", limits::any, "A sphere has one axis, the radius. A cylinder has the radius and, optionally, its axis as y. Either is hollow if `x` starts above 0."},
  {"probes.NAME", "numbers", "", limits::any, "A point, at which the concentration becomes the series `probe_NAME`."},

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
  {"boundary.SIDE.activity", "formula", "", limits::level, "The activity on the side, in place of `value`. Only on a lattice does it differ from that."},
  {"boundary.SIDE.flux", "formula", "", limits::signed_level, "The flux into the domain. It may use c and the species, which are their values on the surface."},
  {"boundary.SIDE.transfer", "formula", "", limits::level, "The outward flux is this times (the surface concentration - `ambient`)."},
  {"boundary.SIDE.ambient", "formula", "0", limits::level, "Goes with `transfer`."},

  {"source.rate", "formula", "0", limits::signed_level, "Matter made per time and total volume. It may also use c and porosity."},

  {"species.NAME.initial", "formula or table", "0", limits::level, "Like `initial.concentration`."},
  {"species.NAME.boundary", "table", "", limits::any, "Like `[boundary]`."},
  {"species.NAME.source", "formula", "0", limits::signed_level, "Like `source.rate`. It may use any species."},
  {"species.NAME.walkers", "table", "", limits::any, "Like `[walkers]`. Without walkers a species stays where it is."},
  {"species.NAME.region", "list", "", limits::any, "Like `[[region]]`."},
  {"reaction.rate", "formula", "", limits::signed_level, "Per time and total volume. It may use any species."},
  {"reaction.change", "table", "", limits::signed_level, "What a unit of the rate makes of each species, as in `{ H = -1, trapped = 1 }`."},

  {"walkers.model", "MODELS", "", limits::any, "The walk rule."},
  {"walkers.diffusivity", "formula", "", limits::size, "Of a free walker, of the open fluid, or of a lone particle without traps. A formula may reach 0, and may use any species, but not its own if the model is `lattice-gas`."},
  {"walkers.solubility", "formula", "1", limits::size, "Where two materials meet, p is continuous, and the activity is this times p^`solubility_exponent`."},
  {"walkers.solubility_exponent", "number", "1", {0.1, 10}, "It is 1 for Henry's law, and 0.5 for Sieverts'."},

  {"region.where", "formula", "", limits::any, "Selects cells by their centres. The last region that matches wins."},
  {"region.walkers", "table", "", limits::any, "Like `[walkers]`, with any model but the analog estimator."},

  {"sampling.seed", "count", "1", {0, 0x1p63}, "The same seed gives the same numbers on any back end."},
  {"sampling.replicas", "count", "8", {4, most_replicas}, "Independent solutions, whose spread gives the error bars."},
  {"sampling.tolerance", "number", "0.01", {1e-7, 1}, "Relative standard error of each measured coefficient, all replicas pooled."},
  {"sampling.max_steps", "number", "1e13", {1, 1e19}, "The cap on walker steps for one estimate. Reaching it is warned of."},
  {"sampling.coupling", "concurrent|tabulated", "", limits::any, "Fresh boxes at every face in every step, or one table. The default is `concurrent` if all walkers are free, or follow a rule that reads the place."},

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
