#include "src/input/cell_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "macro/resolution/timeline.hpp"
#include "macro/transport/totals.hpp"
#include "src/io/result_reader.hpp"

namespace fluxwalk {
namespace {

/// Complains of the first value of one field that is out of range.
class FieldCheck {
 public:
  FieldCheck(const Section& root, const Case& setup, const Field& field, Bounds bounds)
      : root_(root),
        grid_(setup.problem.grid),
        field_(field),
        bounds_(bounds),
        done_(std::isnan(field.constant_or(0))) {
    if (!done_ && field.uses_time() && setup.problem.schedule.steady)
      complain("a steady run has no time, so it cannot use t");
  }

  /// The value at the centre of a cell.
  void check(double value, std::size_t cell) {
    if (!done_ && !is_allowed(value)) check(value, grid_.position(cell));
  }

  void check(double value, const Point& position, double time = 0) {
    if (done_ || is_allowed(value)) return;
    std::string where =
        field_.constant_or(no_number) != value ? " at " + grid_.describe(position) : "";
    if (field_.uses_time()) where += fmt::format(", t = {:g}", time);
    const std::string limit =
        value < 0 && bounds_.least == 0 ? "it must not be negative"
        : value > bounds_.most && bounds_.most < limits::level.most
            ? fmt::format("it must not exceed walkers.sites = {:g}", bounds_.most)
            : "it must be " + bounds_.describe();
    complain(std::isfinite(value) ? fmt::format("is {:g}{}; {}", value, where, limit)
                                  : "is not a finite number" + where);
  }

  void operator()(const EvaluationPoint& at) { check(field_(at), at.position, at.time); }
  [[nodiscard]] bool done() const { return done_; }

 private:
  [[nodiscard]] bool is_allowed(double value) const {
    return std::isfinite(value) && bounds_.hold(value);
  }

  void complain(const std::string& cause) {
    const Value* value = &root_.reading().document.root;
    for (const std::string& part : split(field_.name, '.')) {
      if (value == nullptr) break;
      value =
          value->kind == Value::Kind::list ? &value->items[std::stoul(part)] : value->find(part);
    }
    root_.reading().complain(value, field_.name, cause);
    done_ = true;
  }

  const Section& root_;
  const Grid& grid_;
  const Field& field_;
  Bounds bounds_;
  bool done_;
};

void assign_regions(const Section& root, const std::vector<Section>& regions, const Executor& host,
                    Case& setup) {
  const Grid& grid = setup.problem.grid;
  setup.cell_walkers.assign(grid.cell_count(), 0);
  std::vector<bool> faulty;
  for (std::size_t region = 0; region < regions.size(); ++region) {
    FieldCheck where(root, setup, setup.species().regions[region], {});
    const std::vector<double> inside =
        values_at_centres(host, setup.species().regions[region], grid);
    for (std::size_t cell = 0; cell < grid.cell_count() && !where.done(); ++cell) {
      where.check(inside[cell], cell);
      if (inside[cell] != 0) setup.cell_walkers[cell] = static_cast<std::uint8_t>(region + 1);
    }
    faulty.push_back(where.done());
  }
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (faulty[region] || std::find(setup.cell_walkers.begin(), setup.cell_walkers.end(),
                                    region + 1) != setup.cell_walkers.end())
      continue;
    regions[region].complain("where",
                             "holds no cell: no cell's centre satisfies it, or later regions take "
                             "them all; refine the grid or widen the region");
  }
}

/// Returns whether it could be read.
bool read_earlier_result(const Section& root, const std::filesystem::path& file, Case& setup) {
  try {
    const ResultReader result(file);
    setup.species().initial = result.last_concentration(setup.problem.grid);
    if (!result.complete())
      setup.caveats.push_back(
          fmt::format("{} is not complete; this starts from its frame at t = {:g}", file.string(),
                      result.times().back()));
  } catch (const std::runtime_error& error) {
    root.child("initial").child("concentration").complain("file", error.what());
    return false;
  }
  setup.inputs.push_back(file);
  setup.checksums += fmt::format("initial.concentration.file = \"{:08x}\"\n",
                                 checksum(std::as_bytes(std::span(setup.species().initial))));
  return true;
}

void check_sides(const Section& root, const Case& setup, const Bounds& concentrations) {
  const Grid& grid = setup.problem.grid;
  for (std::size_t number = 0; number < 2 * grid.dimensions; ++number) {
    const Side& side = setup.species().sides[number];
    FieldCheck value(root, setup, side.value,
                     side.kind == Side::Kind::flux ? limits::signed_level : concentrations);
    FieldCheck transfer(root, setup, side.transfer, limits::level);
    const std::size_t cells =
        side.value.uses_position() || side.transfer.uses_position() ? grid.cell_count() : 1;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      if (grid.index_of(cell)[number / 2] > 0) continue;
      value({grid.position_on(number, cell)});
      transfer({grid.position_on(number, cell)});
    }
  }
}

/// Checks a field at the start, in the cells that `counts` selects.
template <class Select>
void check_cells(FieldCheck& check, const Executor& host, const Field& field, const Case& setup,
                 Select counts) {
  if (!field.varies()) return;  // Its key's own range has covered it.
  const Species& species = setup.species();
  const std::vector<double> values =
      values_at_centres(host, field, setup.problem.grid, species.initial, species.porosity);
  for (std::size_t cell = 0; cell < values.size(); ++cell) {
    if (counts(cell) && !std::isnan(species.porosity[cell])) check.check(values[cell], cell);
  }
}

/// The highest concentration that the initial field or a side is seen to give; 1 if none gives any.
double typical_concentration(const Case& setup) {
  const Species& species = setup.species();
  const Grid& grid = setup.problem.grid;
  double highest = *std::max_element(species.initial.begin(), species.initial.end());
  for (std::size_t side = 0; side < 2 * grid.dimensions; ++side) {
    if (species.sides[side].kind == Side::Kind::flux) continue;
    for (const double share : {0.0, 1 / std::numbers::e, 1.0}) {
      const double value =
          species.sides[side].value({grid.position_on(side, grid.cell_count() / 2),
                                     share * setup.problem.schedule.frames.back()});
      if (std::isfinite(value)) highest = std::max(highest, value);
    }
  }
  return highest > 0 ? highest : std::min(1.0, setup.walkers[0]->material.capacity);
}

/// Refuses formulas that no run could follow in time. A stop condition may end the run long before
/// that matters, so with one there is only a warning.
void check_timeline(const Section& root, Case& setup) {
  constexpr double most_steps = 1e8;
  const auto [steps, name, unresolved_time] = Timeline(setup.problem, {setup.materials()}).demand();
  setup.steps_for_formulas = steps;
  if (steps <= most_steps && !unresolved_time) return;
  const std::string cause =
      unresolved_time
          ? describe_unresolved(name, *unresolved_time)
          : fmt::format(
                "{} changes so quickly that following it would take about {:.1e} steps, and "
                "the limit is {:g}; slow it down, use its mean, or shorten the run",
                name, steps, most_steps);
  if (setup.problem.schedule.stop) {
    setup.caveats.push_back("unless time.stop ends the run early: " + cause);
  } else {
    root.child("time").complain("end", cause);
  }
}

}  // namespace

void fill_cells(const Section& root, const std::vector<Section>& regions, const Start& start,
                const InputContext& context, Case& setup) {
  constexpr std::size_t fewest_cells_for_threads = 1 << 17;
  const Grid& grid = setup.problem.grid;
  ThreadPool pool(grid.cell_count() < fewest_cells_for_threads ? 1 : context.threads, context.stop);
  const Executor host(context.stop, pool);
  assign_regions(root, regions, host, setup);
  const double capacity = setup.walkers[0]->material.capacity;
  const Bounds concentrations{0,
                              std::min(capacity * (1 + rounding_of_capacity), limits::level.most)};
  check_sides(root, setup, concentrations);

  Species& species = setup.species();
  const Field first{start.field.formula, "initial.concentration"};
  FieldCheck initial(root, setup, first, concentrations);
  if (start.file.empty() || !read_earlier_result(root, start.file, setup)) {
    choose_initial_averaging(grid, species, setup.averaged);
    species.initial = initial_values(host, grid, first, species.averaging.initial);
  }
  species.material_porosities.clear();
  for (const auto& walkers : setup.walkers)
    species.material_porosities.push_back(walkers->porosity);
  species.porosity.reserve(grid.cell_count());
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell) {
    initial.check(species.initial[cell], cell);
    species.initial[cell] = std::min(species.initial[cell] + 0, capacity);  // and no negative zero
    species.porosity.push_back(setup.walkers[setup.cell_walkers[cell]]->porosity);
  }

  // After a mistake in the initial field, what depends on it would only repeat that.
  FieldCheck source(root, setup, species.source, limits::signed_level);
  if (!initial.done())
    check_cells(source, host, species.source, setup, [](std::size_t /*cell*/) { return true; });
  for (std::size_t walkers = 0; walkers < setup.walkers.size(); ++walkers) {
    const Field& diffusivity = setup.walkers[walkers]->material.diffusivity;
    FieldCheck check(root, setup, diffusivity, limits::level);
    if (initial.done()) continue;
    check_cells(check, host, diffusivity, setup,
                [&](std::size_t cell) { return setup.cell_walkers[cell] == walkers; });
  }
  if (!root.reading().mistakes.empty()) return;
  species.typical_concentration = typical_concentration(setup);
  choose_averaging(setup.problem, species, setup.materials(), setup.cell_walkers, setup.averaged);
  check_timeline(root, setup);
}

}  // namespace fluxwalk
