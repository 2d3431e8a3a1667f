#include "src/parameters/cell_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "src/io/result_reader.hpp"
#include "src/parameters/suggest.hpp"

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
        done_(!field.formula && std::isnan(field.constant)) {
    if (!done_ && field.uses_time && setup.problem.schedule.steady)
      complain("a steady run has no time, so it cannot use t");
  }

  double check(double value, const Point& position) {
    if (done_ || (std::isfinite(value) && bounds_.hold(value))) return value;
    const std::string where =
        field_.formula || field_.constant != value ? " at " + grid_.describe(position) : "";
    const std::string limit =
        value < 0 && bounds_.least == 0 ? "it must not be negative"
        : value > bounds_.most && bounds_.most < 1e100
            ? fmt::format("it must not exceed walkers.sites = {:g}", bounds_.most)
            : "it must be " + bounds_.describe();
    complain(std::isfinite(value) ? fmt::format("is {:g}{}; {}", value, where, limit)
                                  : "is not a finite number" + where);
    return value;
  }

  double operator()(const Circumstance& at) { return check(field_(at), at.position); }
  [[nodiscard]] bool done() const { return done_; }

 private:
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

constexpr Bounds not_negative{0, 1e100};
constexpr Bounds either_sign{-1e100, 1e100};

void assign_regions(const Section& root, const std::vector<Section>& regions, Case& setup) {
  const Grid& grid = setup.problem.grid;
  setup.cell_walkers.assign(grid.cell_count(), 0);
  std::vector<bool> faulty;
  for (std::size_t region = 0; region < regions.size(); ++region) {
    FieldCheck where(root, setup, setup.regions[region], {});
    for (std::size_t cell = 0; cell < grid.cell_count() && !where.done(); ++cell) {
      if (where({grid.position(cell)}) != 0)
        setup.cell_walkers[cell] = static_cast<std::uint8_t>(region + 1);
    }
    faulty.push_back(where.done());
  }
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (faulty[region] ||
        std::count(setup.cell_walkers.begin(), setup.cell_walkers.end(), region + 1) > 0)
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
    setup.problem.initial = result.last_concentration(setup.problem.grid);
    if (!result.complete())
      setup.caveat = fmt::format("{} is not complete; this starts from its frame at t = {:g}",
                                 file.string(), result.times().back());
  } catch (const std::runtime_error& error) {
    root.child("initial").child("concentration").complain("file", error.what());
    return false;
  }
  setup.inputs.push_back(file);
  setup.checksums += fmt::format("initial.concentration.file = \"{:08x}\"\n",
                                 checksum(std::as_bytes(std::span(setup.problem.initial))));
  return true;
}

void check_sides(const Section& root, const Case& setup, const Bounds& concentrations) {
  const Grid& grid = setup.problem.grid;
  for (std::size_t number = 0; number < 2 * grid.dimensions; ++number) {
    const Side& side = setup.problem.sides[number];
    FieldCheck value(root, setup, side.value,
                     side.kind == Side::Kind::flux ? either_sign : concentrations);
    FieldCheck transfer(root, setup, side.transfer, not_negative);
    const std::size_t cells =
        side.value.uses_position || side.transfer.uses_position ? grid.cell_count() : 1;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      if (grid.index_of(cell)[number / 2] > 0) continue;
      value({grid.position_on(number, cell)});
      transfer({grid.position_on(number, cell)});
    }
  }
}

}  // namespace

void fill_cells(const Section& root, const std::vector<Section>& regions, const Start& start,
                Case& setup) {
  Problem& problem = setup.problem;
  const Grid& grid = problem.grid;
  assign_regions(root, regions, setup);
  const bool crowded = setup.walkers[0].model == Model::lattice_gas && setup.walkers[0].sites > 0;
  const Bounds concentrations = crowded ? Bounds{0, setup.walkers[0].sites} : not_negative;
  check_sides(root, setup, concentrations);

  const bool from_file = !start.file.empty() && read_earlier_result(root, start.file, setup);
  Field first = start.field;
  first.name = "initial.concentration";
  FieldCheck initial(root, setup, first, concentrations);
  FieldCheck source(root, setup, problem.source, either_sign);
  std::vector<FieldCheck> clocks;
  for (const Walkers& walkers : setup.walkers)
    clocks.emplace_back(root, setup, walkers.diffusivity, not_negative);

  problem.initial.resize(grid.cell_count());
  problem.porosity.resize(grid.cell_count());
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell) {
    const std::size_t walkers = setup.cell_walkers[cell];
    Circumstance here{grid.position(cell), 0, 0, setup.walkers[walkers].porosity};
    here.concentration =
        from_file ? initial.check(problem.initial[cell], here.position) : initial(here);
    problem.initial[cell] = here.concentration + 0;
    problem.porosity[cell] = here.porosity;
    if (initial.done() || std::isnan(here.porosity)) continue;
    source(here);
    clocks[walkers](here);
  }
}

}  // namespace fluxwalk
