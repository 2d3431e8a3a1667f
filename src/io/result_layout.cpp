#include "src/io/result_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace fluxwalk {
namespace {

std::string bracketed(const std::string& unit) {
  return unit.find_first_of(" */^-.") == std::string::npos ? unit : fmt::format("({})", unit);
}

/// concentration^`matter` length^`space` / time^`per_time`
std::string compose(const Units& units, bool matter, std::size_t space, bool per_time) {
  if ((matter && units.concentration.empty()) || units.length.empty() ||
      (per_time && units.time.empty()))
    return "";
  return (matter ? bracketed(units.concentration) + "*" : "") + bracketed(units.length) +
         (space > 1 ? fmt::format("^{}", space) : "") +
         (per_time ? fmt::format("/{}", bracketed(units.time)) : "");
}

std::vector<std::int64_t> counting(std::size_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Makes datasets with a named scale on every axis, as xarray needs them.
class Builder {
 public:
  Builder(const h5::File& file, const Case& setup) : file_(file), setup_(setup) {}

  template <class Number>
  void scale(const std::string& name, const std::vector<Number>& values) {
    h5::Dataset dataset = file_.add(name, values);
    dataset.make_scale(name.substr(name.find('/') + 1));
    label(dataset, name);
    scales_.emplace(name, std::move(dataset));
  }

  h5::Dataset dataset(const std::string& name, const std::vector<std::string>& axes) {
    h5::Extent extent;
    for (const std::string& axis : axes) extent.push_back(scales_.at(axis).extent()[0]);
    h5::Dataset made = file_.add_reals(name, extent);
    for (unsigned axis = 0; axis < axes.size(); ++axis) made.attach(axis, scales_.at(axes[axis]));
    label(made, name);
    return made;
  }

  void integers(const std::string& name, const std::string& axis,
                const std::vector<std::int64_t>& values) {
    file_.add(name, values).attach(0, scales_.at(axis));
  }

 private:
  void label(const h5::Dataset& dataset, const std::string& name) const {
    const std::string unit = unit_of(name.substr(name.find('/') + 1), setup_);
    if (!unit.empty()) dataset.set_text("units", unit);
  }

  const h5::File& file_;
  const Case& setup_;
  std::map<std::string, h5::Dataset> scales_;
};

/// The axes of a field, slowest first. Along `face_axis`, if it is one, values sit on faces.
std::vector<std::string> field_axes(const Grid& grid, bool timed, std::size_t face_axis = 3) {
  std::vector<std::string> axes(timed ? 1 : 0, "time");
  for (std::size_t axis = grid.dimensions; axis-- > 0;)
    axes.push_back(std::string(axis_names[axis]) + (axis == face_axis ? "_face" : ""));
  return axes;
}

/// ParaView's view of the same data, through links.
void add_vtk_view(const h5::File& file, const Grid& grid, std::size_t frames) {
  std::vector<std::int64_t> extent(6);
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
    extent[2 * axis + 1] = static_cast<std::int64_t>(grid.cells[axis]);
  const h5::Object view = file.add_group("VTKHDF");
  view.set_integers("Version", {2, 0});
  view.set_ascii("Type", "ImageData");
  view.set_integers("WholeExtent", extent);
  view.set_reals("Origin", {0, 0, 0});
  view.set_reals("Spacing", {grid.spacing(0), grid.spacing(1), grid.spacing(2)});
  view.set_reals("Direction", {1, 0, 0, 0, 1, 0, 0, 0, 1});
  file.add_group("VTKHDF/Steps").set_integer("NSteps", static_cast<std::int64_t>(frames));
  // Readers name an axis after the first hard link to its scale that they find.
  file.soft_link("/time", "VTKHDF/Steps/Values");
  file.add_group("VTKHDF/CellData");
  for (const std::string name : {"concentration", "concentration_error"})
    file.link(name, "VTKHDF/CellData/" + name);
}

}  // namespace

std::string unit_of(const std::string& dataset, const Case& setup) {
  const Units& units = setup.units;
  const Grid& grid = setup.problem.grid;
  const std::size_t space =
      grid.geometry == Geometry::spherical
          ? 3
          : grid.dimensions + (grid.geometry == Geometry::cylindrical ? 1 : 0);
  const std::string quantity = dataset.substr(0, dataset.find('_'));
  if (quantity == "time") return units.time;
  if (quantity.size() == 1) return units.length;
  if (quantity == "concentration" || quantity == "surface") return units.concentration;
  if (quantity == "flux") return compose(units, true, 1, true);
  if (quantity == "inflow") return compose(units, true, space, true);
  if (quantity == "amount" || quantity == "entered" || quantity == "produced")
    return compose(units, true, space, false);
  const bool relative = std::any_of(
      setup.walkers.begin(), setup.walkers.end(),
      [](const Walkers& walkers) { return static_cast<bool>(walkers.diffusivity.formula); });
  if (relative && (quantity == "diffusivity" || quantity == "mobility"))
    return "relative to a diffusivity that is a formula";
  if (quantity == "diffusivity" || quantity == "mobility")
    return compose(units, quantity == "mobility", 2, true);
  return quantity == "porosity" ? "1" : "";
}

std::vector<std::string> framed_datasets(const Grid& grid) {
  std::vector<std::string> measured{"concentration"};
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
    measured.push_back(fmt::format("flux_{}", axis_names[axis]));
  measured.insert(measured.end(), series_names().begin(), series_names().end());
  std::vector<std::string> names;
  for (const std::string& name : measured) names.insert(names.end(), {name, name + "_error"});
  for (const std::string& name : series_names()) names.push_back("replicas/" + name);
  return names;
}

void lay_out_result(const h5::File& file, const Case& setup, std::size_t frames) {
  const Grid& grid = setup.problem.grid;
  file.set_integer("format_version", result_format);
  file.set_text("parameters", setup.parameters);
  file.set_text("checksums", setup.checksums);
  file.set_text("geometry", geometry_name(grid.geometry));
  file.set_integer("seed", static_cast<std::int64_t>(setup.seed));
  file.set_integer("replicas", setup.sampling.replicas);

  Builder builder(file, setup);
  file.add_group("replicas");
  builder.scale("replicas/replica", counting(setup.sampling.replicas));
  for (const char* name : {"time", "replicas/time"})
    builder.scale(name, std::vector(frames, std::nan("")));
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    std::vector<double> centres;
    std::vector<double> faces{0};
    for (std::size_t i = 0; i < grid.cells[axis]; ++i) {
      centres.push_back(grid.centre(axis, i));
      faces.push_back(grid.face(axis, i + 1));
    }
    builder.scale(std::string(axis_names[axis]), centres);
    builder.scale(fmt::format("{}_face", axis_names[axis]), faces);
  }
  builder.dataset("porosity", field_axes(grid, false)).write(setup.problem.porosity);
  for (const std::string& name : framed_datasets(grid)) {
    if (name.starts_with("replicas/")) {
      builder.dataset(name, {"replicas/replica", "replicas/time"});
    } else if (name.starts_with("flux_")) {
      builder.dataset(name, field_axes(grid, true, static_cast<std::size_t>(name[5] - 'x')));
    } else {
      const bool field = name == "concentration" || name == "concentration_error";
      builder.dataset(name, field ? field_axes(grid, true) : std::vector<std::string>{"time"});
    }
  }
  add_vtk_view(file, grid, frames);
}

void write_closure(const h5::File& file, const Case& setup, const std::vector<ClosureRow>& rows) {
  Builder builder(file, setup);
  file.add_group("closure");
  builder.scale("closure/row", counting(rows.size()));
  builder.scale("closure/replica", counting(setup.sampling.replicas));
  std::vector<std::int64_t> regions;
  std::vector<std::int64_t> axes;
  std::vector<double> concentrations;
  for (const ClosureRow& row : rows) {
    regions.push_back(static_cast<std::int64_t>(row.region));
    axes.push_back(static_cast<std::int64_t>(row.axis));
    concentrations.push_back(row.concentration);
  }
  builder.integers("closure/region", "closure/row", regions);
  builder.integers("closure/axis", "closure/row", axes);
  builder.dataset("closure/concentration", {"closure/row"}).write(concentrations);

  using Column = std::pair<std::string, std::vector<double> ClosureRow::*>;
  for (const auto& [name, member] : {Column{"closure/diffusivity", &ClosureRow::diffusivity},
                                     Column{"closure/mobility", &ClosureRow::mobility}}) {
    std::vector<double> values;
    std::vector<double> errors;
    std::vector<double> replicas;
    for (const ClosureRow& row : rows) {
      const std::vector<double>& solutions = row.*member;
      Spread spread;
      std::for_each(solutions.begin() + 1, solutions.end(),
                    [&](double value) { spread.add(value); });
      values.push_back(solutions[0]);
      errors.push_back(spread.error());
      replicas.insert(replicas.end(), solutions.begin() + 1, solutions.end());
    }
    builder.dataset(name, {"closure/row"}).write(values);
    builder.dataset(name + "_error", {"closure/row"}).write(errors);
    builder.dataset(name + "_replicas", {"closure/row", "closure/replica"}).write(replicas);
  }
}

double result_bytes(const Problem& problem) {
  std::size_t per_frame =
      2 * problem.grid.cell_count() + series_names().size() * (2 + problem.replicas);
  for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis)
    per_frame += 2 * problem.grid.face_count(axis);
  return 1e5 + 8 * static_cast<double>(per_frame * problem.schedule.frames.size() +
                                       problem.grid.cell_count());
}

}  // namespace fluxwalk
