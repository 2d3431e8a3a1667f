#include "src/io/result_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "src/io/vtk_view.hpp"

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

NamedArray axis_of(const std::string& name, std::vector<double> values) {
  return {name, {name}, std::move(values)};
}

NamedArray counting_axis(const std::string& name, std::size_t count) {
  NamedArray axis{name, {name}, std::vector<double>(count), true};
  std::iota(axis.values.begin(), axis.values.end(), 0);
  return axis;
}

/// The axes of a field, slowest first. Along `face_axis`, if it is one, values sit on faces.
std::vector<std::string> field_axes(const Grid& grid, bool timed, std::size_t face_axis = 3) {
  std::vector<std::string> axes(timed ? 1 : 0, "time");
  for (std::size_t axis = grid.dimensions; axis-- > 0;)
    axes.push_back(std::string(axis_names[axis]) + (axis == face_axis ? "_face" : ""));
  return axes;
}

/// `dataset` has no species' name in front.
std::string unit_of(const std::string& dataset, const Case& setup, std::size_t species) {
  const Units& units = setup.units;
  const Grid& grid = setup.problem.grid;
  const std::size_t space =
      grid.geometry == Geometry::spherical
          ? 3
          : grid.dimensions + (grid.geometry == Geometry::cylindrical ? 1 : 0);
  const std::string quantity = dataset.substr(0, dataset.find('_'));
  if (quantity == "time" || quantity == "burst" || dataset == "warm_up") return units.time;
  if (quantity.size() == 1 || dataset == "memory_length") return units.length;
  if (quantity == "velocity") return compose(units, false, 1, true);
  if (quantity == "concentration" || quantity == "surface" || quantity == "probe")
    return units.concentration;
  if (quantity == "flux") return compose(units, true, 1, true);
  if (quantity == "inflow") return compose(units, true, space, true);
  if (quantity == "amount" || quantity == "entered" || quantity == "produced")
    return compose(units, true, space, false);
  const bool relative =
      std::ranges::any_of(setup.walkers[species].materials(),
                          [](const Material& one) { return one.diffusivity.varies(); });
  if (relative && (quantity == "diffusivity" || quantity == "mobility"))
    return "relative to a diffusivity that is a formula";
  if (quantity == "diffusivity" || quantity == "mobility")
    return compose(units, quantity == "mobility", 2, true);
  if (quantity == "chemical") return "kT";
  return quantity == "porosity" ? "1" : "";
}

/// Gives the arrays their units, and appends them to `all`. Those of a species get its name.
void append(std::vector<NamedArray>& all, std::vector<NamedArray> arrays, const Case& setup,
            std::optional<std::size_t> species = std::nullopt) {
  const auto rename = [&](std::string& name) {
    const std::size_t start = name.find('/') + 1;
    if (species)
      name = name.substr(0, start) + setup.problem.species[*species].named(name.substr(start));
  };
  for (NamedArray& array : arrays) {
    array.units = unit_of(array.name.substr(array.name.find('/') + 1), setup, species.value_or(0));
    rename(array.name);
    if (array.axes[0] == "closure/row") rename(array.axes[0]);
    all.push_back(std::move(array));
  }
}

std::vector<NamedArray> framed_arrays_of_species(const Case& setup) {
  const Grid& grid = setup.problem.grid;
  std::vector<NamedArray> arrays;
  const auto add_measured = [&](const std::string& name, const std::vector<std::string>& axes) {
    arrays.insert(arrays.end(), {{name, axes}, {name + "_error", axes}});
    if (setup.problem.estimates_grid_errors) arrays.push_back({name + "_grid_error", axes});
  };
  add_measured("concentration", field_axes(grid, true));
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
    add_measured(fmt::format("flux_{}", axis_names[axis]), field_axes(grid, true, axis));
  for (const std::string& name : setup.problem.series_names()) add_measured(name, {"time"});
  for (const std::string& name : setup.problem.series_names())
    arrays.push_back({"replicas/" + name, {"replicas/replica", "replicas/time"}});
  return arrays;
}

std::vector<NamedArray> closure_arrays_of_species(const Case& setup,
                                                  const std::vector<ClosureRow>& rows) {
  std::vector arrays{counting_axis("closure/row", rows.size())};
  const auto add_column = [&](const std::string& name, bool whole_numbers, const auto& value_of) {
    arrays.push_back({"closure/" + name, {"closure/row"}, {}, whole_numbers});
    for (const ClosureRow& row : rows)
      arrays.back().values.push_back(static_cast<double>(value_of(row)));
  };
  add_column("region", true, std::mem_fn(&ClosureRow::region));
  add_column("axis", true, std::mem_fn(&ClosureRow::axis));
  add_column("concentration", false, std::mem_fn(&ClosureRow::concentration));
  // A column that only some of the materials have is not a number in the rows of the others.
  std::set<std::string> measured;
  std::set<std::string> plain;
  for (const ClosureRow& row : rows) {
    for (const auto& column : row.measured) measured.insert(column.first);
    for (const auto& column : row.plain) plain.insert(column.first);
  }
  const ClosureColumn missing{std::vector(setup.sampling.replicas + 1, no_number), no_number};
  for (const std::string& name : measured) {
    const auto column_of = [&](const ClosureRow& row) -> const ClosureColumn& {
      return row.measured.contains(name) ? row.measured.at(name) : missing;
    };
    NamedArray replicas{"closure/" + name + "_replicas", {"closure/row", "closure/replica"}};
    add_column(name, false, [&](const ClosureRow& row) { return column_of(row).solutions[0]; });
    add_column(name + "_error", false, [&](const ClosureRow& row) {
      Spread spread;
      for (const double value : std::span(column_of(row).solutions).subspan(1)) {
        spread.add(value);
        replicas.values.push_back(value);
      }
      // The chemical potential of an empty or a full lattice is exactly infinite.
      return std::isinf(column_of(row).solutions[0]) ? 0 : spread.error();
    });
    arrays.push_back(std::move(replicas));
    if (setup.problem.estimates_grid_errors)
      add_column(name + "_grid_error", false,
                 [&](const ClosureRow& row) { return column_of(row).bias; });
  }
  for (const std::string& name : plain)
    add_column(name, false, [&](const ClosureRow& row) {
      return row.plain.contains(name) ? row.plain.at(name) : no_number;
    });
  return arrays;
}

}  // namespace

ResultNames ResultNames::of(const Problem& problem) {
  ResultNames names{{}, {}};
  for (const Species& species : problem.species) names.species.push_back(species.name);
  for (const Probe& probe : problem.probes) names.probes.push_back(probe.name);
  return names;
}

ResultNames ResultNames::from_attributes(
    const std::function<std::string(const std::string&)>& text) {
  ResultNames names{split(text("species"), '\n'), split(text("probes"), '\n')};
  std::erase(names.probes, "");
  return names;
}

std::vector<std::string> ResultNames::series() const {
  std::vector<std::string> all;
  for (const std::string& one : species) {
    for (const std::string& name : series_names()) all.push_back(result_name(one, name));
    for (const std::string& probe : probes) all.push_back(result_name(one, "probe_" + probe));
  }
  return all;
}

std::map<std::string, std::string> summary_units(const Case& setup) {
  std::map<std::string, std::string> units;
  for (const char* name : {"time", "stop_time", "stop_time_error", "stop_time_grid_error"})
    units[name] = setup.units.time;
  for (const NamedArray& array : framed_arrays(setup)) units[array.name] = array.units;
  return units;
}

std::vector<NamedArray> fixed_arrays(const Case& setup, const std::vector<double>& times) {
  const Grid& grid = setup.problem.grid;
  std::vector arrays{counting_axis("replicas/replica", setup.sampling.replicas),
                     axis_of("time", times), axis_of("replicas/time", times)};
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    std::vector<double> centres;
    std::vector<double> faces{grid.face(axis, 0)};
    for (std::size_t i = 0; i < grid.cells[axis]; ++i) {
      centres.push_back(grid.centre(axis, i));
      faces.push_back(grid.face(axis, i + 1));
    }
    arrays.push_back(axis_of(std::string(axis_names[axis]), std::move(centres)));
    arrays.push_back(axis_of(fmt::format("{}_face", axis_names[axis]), std::move(faces)));
  }
  std::vector<NamedArray> all;
  append(all, std::move(arrays), setup);
  for (std::size_t species = 0; species < setup.problem.species.size(); ++species)
    append(all, {{"porosity", field_axes(grid, false), setup.problem.species[species].porosity}},
           setup, species);
  return all;
}

std::vector<NamedArray> framed_arrays(const Case& setup) {
  std::vector<NamedArray> all;
  for (std::size_t species = 0; species < setup.problem.species.size(); ++species)
    append(all, framed_arrays_of_species(setup), setup, species);
  return all;
}

void for_each_array_of(const Frame& frame,
                       const std::function<void(std::size_t, std::span<const double>)>& take) {
  std::size_t array = 0;
  const auto take_measured = [&](const Measured& measured, std::size_t first, std::size_t count) {
    take(array++, std::span(measured.value).subspan(first, count));
    take(array++, std::span(measured.error).subspan(first, count));
    if (!measured.grid_error.empty())
      take(array++, std::span(measured.grid_error).subspan(first, count));
  };
  for (const auto& [concentration, fluxes, series, replicas] : frame.species) {
    take_measured(concentration, 0, std::dynamic_extent);
    for (const Measured& flux : fluxes) take_measured(flux, 0, std::dynamic_extent);
    for (std::size_t i = 0; i < series.value.size(); ++i) take_measured(series, i, 1);
    std::vector<double> values(replicas.size());
    for (std::size_t i = 0; i < series.value.size(); ++i) {
      for (std::size_t replica = 0; replica < values.size(); ++replica)
        values[replica] = replicas[replica][i];
      take(array++, values);
    }
  }
}

std::vector<NamedArray> closure_arrays(const Case& setup, const ClosureRows& rows) {
  std::vector<NamedArray> all;
  for (std::size_t species = 0; species < rows.size(); ++species) {
    if (rows[species].empty()) continue;
    if (all.empty()) all.push_back(counting_axis("closure/replica", setup.sampling.replicas));
    append(all, closure_arrays_of_species(setup, rows[species]), setup, species);
  }
  return all;
}

Row case_attributes(const Case& setup) {
  Row row{{{"format_version", result_format},
           {"parameters", setup.parameters},
           {"checksums", setup.checksums},
           {"geometry", geometry_name(setup.problem.grid.geometry)},
           {"seed", static_cast<std::int64_t>(setup.seed)},
           {"replicas", std::int64_t{setup.sampling.replicas}}}};
  const ResultNames names = ResultNames::of(setup.problem);
  if (!names.species[0].empty())
    row.add("species", fmt::format("{}", fmt::join(names.species, "\n")));
  if (!names.probes.empty()) row.add("probes", fmt::format("{}", fmt::join(names.probes, "\n")));
  return row;
}

Row engine_attributes(const Engine& engine) {
  return {{{"version", std::string(FLUXWALK_VERSION)},
           {"backend", engine.backend()},
           {"device", engine.description()}}};
}

std::vector<std::string> series_columns(const ResultNames& names, bool with_grid_errors) {
  const std::vector<std::string> series = names.series();
  std::vector<std::string> columns;
  for (const std::string& name : series) columns.insert(columns.end(), {name, name + "_error"});
  for (std::size_t i = 0; with_grid_errors && i < series.size(); ++i)
    columns.push_back(series[i] + "_grid_error");
  return columns;
}

Row summary_row(const ResultNames& names, bool with_grid_errors,
                const std::function<Cell(const std::string&)>& attribute,
                const std::function<Cell(const std::string&)>& last_value) {
  Row row;
  for (const char* name : {"stopped", "unconverged", "walker_steps", "seconds"})
    row.add(name, attribute(name));
  row.add("time", last_value("time"));
  for (const std::string& name : series_columns(names, with_grid_errors))
    row.add(name, last_value(name));
  row.add("stop_time_error", attribute("stop_time_error"));
  if (with_grid_errors) row.add("stop_time_grid_error", attribute("stop_time_grid_error"));
  return row;
}

Row empty_summary(const ResultNames& names, bool with_grid_errors) {
  const auto nothing = [](const std::string& /*name*/) { return Cell(); };
  return summary_row(names, with_grid_errors, nothing, nothing);
}

double result_bytes(const Problem& problem) {
  const std::size_t each = problem.estimates_grid_errors ? 3 : 2;
  std::size_t per_frame =
      each * problem.grid.cell_count() + problem.series_names().size() * (each + problem.replicas);
  for (std::size_t axis = 0; axis < problem.grid.dimensions; ++axis)
    per_frame += each * problem.grid.face_count(axis);
  const auto of_species =
      static_cast<double>(per_frame * problem.schedule.frames.size() + problem.grid.cell_count());
  return static_cast<double>(problem.species.size()) * (1e5 + 8 * of_species) +
         vtk_view_bytes(problem.grid);
}

}  // namespace fluxwalk
