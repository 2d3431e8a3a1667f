#include "src/parameters/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/lattice_gas/gas.hpp"
#include "kernels/porous/voxels.hpp"
#include "macro/grid.hpp"
#include "rng/stream.hpp"

namespace fluxwalk {
namespace {

constexpr Bounds any{};
constexpr Bounds size{1e-100, 1e100};
constexpr Bounds level{0, 1e100};
constexpr Bounds signed_level{-1e100, 1e100};

// clang-format off
constexpr Key keys[] = {  // NOLINT(modernize-avoid-c-arrays): the compiler counts them
  {"constants.NAME", "number", "", any, "", "A name for formulas. Constants may use one another."},

  {"grid.cells", "counts", "", {1, most_cells}, "", "Cells along one to three axes."},
  {"grid.length", "numbers", "", {1e-30, 1e30}, "", "Each axis runs from 0 to its length."},
  {"grid.geometry", "cartesian|spherical|cylindrical", "\"cartesian\"", any, "", "A sphere has one axis, the radius. A cylinder has the radius and, optionally, its axis as y."},

  {"time.end", "number", "", size, "", "When the run ends. With `times`, it defaults to the last of them."},
  {"time.steady", "flag", "false", any, "", "Solve for the steady state, in place of `end`."},
  {"time.frames", "count", "10", {1, most_frames}, "", "Equally spaced frames after the one at t = 0."},
  {"time.times", "numbers or range", "", level, "", "Frame times, in place of `frames`. `end` is always a frame."},
  {"time.scheme", "implicit|explicit", "\"implicit\"", any, "", "The analog estimator needs explicit steps, and makes them the default."},
  {"time.tolerance", "number", "0.001", {1e-12, 1}, "", "Local error of a step, relative to the range of the old and new fields."},
  {"time.max_step", "number", "", size, "", "The longest step. If a formula uses t, the default is `end`/101."},
  {"time.breaks", "numbers or range", "", level, "", "Times at which a formula jumps. Steps land on them."},
  {"time.stop", "formula", "", any, "", "A formula of t and the time series. The run ends where it turns true."},

  {"initial.concentration", "formula or table", "0", level, "", "The field at t = 0, which may use x, y and z."},
  {"initial.concentration.file", "path", "", any, "", "Start from the last frame of this result, which has the same grid."},

  {"boundary.AXIS", "periodic", "", any, "", "Joins the two sides of x, y or z."},
  {"boundary.SIDE", "closed|outflow", "\"closed\"", any, "", "`x_min` to `z_max`; or a table of the keys below. At an outflow only drift carries matter, and only outwards."},
  {"boundary.SIDE.value", "formula", "", level, "", "The concentration on the side."},
  {"boundary.SIDE.flux", "formula", "", signed_level, "", "The flux into the domain."},
  {"boundary.SIDE.transfer", "formula", "", level, "", "The outward flux is this times (the surface concentration - `ambient`)."},
  {"boundary.SIDE.ambient", "formula", "0", level, "", "Goes with `transfer`."},

  {"source.rate", "formula", "0", signed_level, "", "Matter made per time and total volume. It may also use c and porosity."},

  {"walkers.model", "free|porous|lattice-gas", "", any, "", "The walk rule."},
  {"walkers.diffusivity", "formula", "", size, "", "Of a free walker, of the open fluid, or of a lone particle without traps. A formula may reach 0, and may use c unless the model is `lattice-gas`."},
  {"walkers.tick", "number", "", size, "free", "The time of one step, in place of `diffusivity`, which is then step²/(2 tick)."},
  {"walkers.step", "number", "", size, "free", "The length of a step. `tick` and the analog estimator need it."},
  {"walkers.velocity", "numbers", "", signed_level, "free|lattice-gas", "Drift along each axis."},
  {"walkers.porosity", "number", "1", {1e-12, 1}, "free", "Scales storage and flux."},
  {"walkers.estimator", "colour|analog", "\"colour\"", any, "free", "How a box measures."},
  {"walkers.count", "count", "500", {1, 1e6}, "free", "Analog: the mean number of walkers in a box."},
  {"walkers.ticks", "count", "2000", {10, 1e8}, "free", "Analog: the ticks in one run of a box. `count` times `ticks` is at most 1e10."},
  {"walkers.box", "number or \"particles\"", "", size, "free", "Analog: the length of a box, by default 32 steps. With `\"particles\"` it is count/c."},
  {"walkers.image", "path", "", any, "porous", "A TIFF stack, a folder of TIFF slices, an HDF5 file or raw bytes."},
  {"walkers.phases", "table", "", {1e-6, 1e6}, "porous", "Label to relative diffusivity, as in `{ 0 = 1.0, 170 = 0.1 }`. Other labels, and those given 0, are solid."},
  {"walkers.threshold", "number", "", any, "porous", "Grey values up to it become label 0, and the rest label 1."},
  {"walkers.crop", "text", "", any, "porous", "`\"X0:X1,Y0:Y1,Z0:Z1\"`, from 0, ends excluded. An empty number means the edge."},
  {"walkers.voxel", "numbers", "", size, "porous", "Edge lengths. Only their ratios matter, which are at most 100."},
  {"walkers.axes", "x|y|z", "", any, "porous", "The image axis along each grid axis; by default x, y, z."},
  {"walkers.dataset", "text", "", any, "porous", "HDF5: the dataset, if the file has several."},
  {"walkers.shape", "counts", "", {1, longest_image_side}, "porous", "Raw: the voxels along x, y and z."},
  {"walkers.dtype", "text", "\"uint8\"", any, "porous", "Raw: the type, as NumPy names it, such as `\"uint16\"` or `\">u2\"`."},
  {"walkers.dimensions", "count", "3", {1, 3}, "lattice-gas", "Of the lattice, whatever the grid has."},
  {"walkers.interaction", "number", "0", any, "lattice-gas", "Pair energy of neighbours in kT; positive repels. Its size stays below 6 in 1D, 1.763 in 2D and 0.887 in 3D."},
  {"walkers.traps.fraction", "number", "", {0, 0.5}, "lattice-gas", "The share of sites that are traps: 0, or at least 1e-4."},
  {"walkers.traps.depth", "number", "", {0, deepest_trap}, "lattice-gas", "In kT. `fraction` times exp(`depth`) is at most 3000."},
  {"walkers.sites", "number", "1", size, "lattice-gas", "The concentration of a full lattice."},

  {"region.where", "formula", "", any, "", "Selects cells by their centres. The last region that matches wins."},
  {"region.walkers", "table", "", any, "", "Like `[walkers]`, with the model `free` or `porous`."},

  {"sampling.seed", "count", "1", {0, 0x1p63}, "", "The same seed gives the same numbers on any back end."},
  {"sampling.replicas", "count", "8", {4, most_replicas}, "", "Independent solutions, whose spread gives the error bars."},
  {"sampling.tolerance", "number", "0.01", {1e-7, 1}, "", "Relative standard error of each measured coefficient, all replicas pooled."},
  {"sampling.max_steps", "number", "1e13", {1, 1e19}, "", "The cap on walker steps for one estimate. Reaching it is warned of."},
  {"sampling.coupling", "concurrent|tabulated", "", any, "", "Fresh boxes at every face in every step, or one table. The default is `concurrent` if all walkers are free."},

  {"units.length", "text", "", any, "", "A label for results and plots. Nothing is converted."},
  {"units.time", "text", "", any, "", "Likewise."},
  {"units.concentration", "text", "", any, "", "Likewise."},

  {"sweep.KEY", "list or range", "", any, "", "The values of a dotted key. The first key in the file varies slowest."},

  {"RANGE.from", "number", "", any, "", "The first value of a range."},
  {"RANGE.to", "number", "", any, "", "The last."},
  {"RANGE.count", "count", "", {1, most_points}, "", "How many values."},
  {"RANGE.spacing", "linear|log", "\"linear\"", any, "", "Equal differences, or equal ratios."},
};
// clang-format on

}  // namespace

std::string Bounds::describe() const {
  if (most == 0x1p63) return "from 0 to 2^63 - 1";
  if (least > 0 && most == size.most)
    return fmt::format("positive, from {:g} to {:g}", least, most);
  return std::isfinite(most) ? fmt::format("from {:.7g} to {:.7g}", least, most) : "";
}

std::span<const Key> all_keys() { return keys; }

const Key& key_named(std::string_view name) {
  const auto* key = std::find_if(std::begin(keys), std::end(keys),
                                 [&](const Key& one) { return one.name == name; });
  if (key == std::end(keys)) throw std::logic_error("undeclared key " + std::string(name));
  return *key;
}

}  // namespace fluxwalk
