#include "src/input/case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "src/input/cell_values.hpp"
#include "src/input/constants.hpp"
#include "src/input/domain.hpp"
#include "src/input/resolved.hpp"
#include "src/input/run_memory.hpp"
#include "src/input/walker_keys.hpp"
#include "src/models/table.hpp"

namespace fluxwalk {
namespace {

void add_walkers(const Section& parent, std::size_t dimensions, ImageCache& images, Case& setup) {
  parent.require("walkers", parent.dotted("").empty()
                                ? R"([walkers] with model = "free" and diffusivity = 1.0)"
                                : R"(walkers = { model = "free", diffusivity = 0.1 })");
  const Section section = parent.child("walkers", "walkers");
  for (const Model::InputFile& file :
       setup.walkers.emplace_back(read_model(section, dimensions, images))->inputs) {
    setup.inputs.push_back(file.path);
    setup.checksums += fmt::format("{} = \"{:08x}\"\n", file.key, file.checksum);
  }
}

std::vector<Section> read_regions(const Section& root, std::size_t dimensions, ImageCache& images,
                                  Case& setup) {
  const Value* list = root.find("region");
  if (list == nullptr) return {};
  if (list->kind != Value::Kind::list || list->items.size() > most_regions) {
    root.complain(
        "region",
        fmt::format("write each region under [[region]], with two brackets; there may be {}",
                    most_regions));
    return {};
  }
  std::vector<Section> sections;
  for (const Value& table : list->items) {
    const Section& section = sections.emplace_back(
        root.reading(), &table, fmt::format("region.{}", sections.size()), "region");
    section.refuse_unknown();
    section.require("where", "where = \"x > 0.5\"");
    setup.species().regions.push_back(section.field("where", variables(dimensions, {})));
    add_walkers(section, dimensions, images, setup);
    for (const auto& walkers : {setup.walkers.front(), setup.walkers.back()}) {
      const std::string obstacle = walkers->obstacle_to_regions();
      if (!obstacle.empty()) section.complain("walkers", obstacle);
    }
  }
  return sections;
}

void read_sampling_of(const Section& root, Case& setup) {
  const Section section = root.child("sampling");
  section.refuse_unknown();
  setup.seed = section.seed("seed");
  setup.sampling = read_sampling(section);
  setup.problem.replicas = setup.sampling.replicas;
  const bool concurrent =
      std::all_of(setup.walkers.begin(), setup.walkers.end(),
                  [](const auto& walkers) { return walkers->prefers_concurrent_coupling(); });
  if (!section.has("coupling"))
    section.record("coupling", concurrent ? "\"concurrent\"" : "\"tabulated\"");
  setup.tabulated =
      section.has("coupling") ? section.choice("coupling") == "tabulated" : !concurrent;
}

}  // namespace

std::vector<Material> Case::materials() const {
  std::vector<Material> all;
  for (const auto& model : walkers) all.push_back(model->material);
  return all;
}

std::string Case::obstacle_to_tolerance() const {
  for (const auto& model : walkers) {
    if (std::string obstacle = model->obstacle_to_tolerance(sampling); !obstacle.empty())
      return obstacle;
  }
  return "";
}

Case read_micro_case(const Document& document, InputContext& context) {
  Reading reading{document};
  const Section root(reading, &document.root, "", "");
  Case setup;
  root.refuse_unknown();
  read_constants(root);
  add_walkers(root, 0, context.images, setup);
  read_sampling_of(root, setup);
  reading.finish();
  return setup;
}

Case read_case(const Document& document, InputContext& context) {
  Reading reading{document};
  const Section root(reading, &document.root, "", "");
  Case setup;
  setup.inputs = {document.path};
  Problem& problem = setup.problem;
  root.refuse_unknown();
  read_constants(root);
  const std::optional<Grid> grid = read_grid(root);
  if (grid) problem.grid = *grid;
  const std::size_t dimensions = grid ? grid->dimensions : 0;

  add_walkers(root, dimensions, context.images, setup);
  const std::vector<Section> regions = read_regions(root, dimensions, context.images, setup);
  problem.schedule = read_schedule(root, setup.walkers[0]->prefers_explicit_steps());
  read_sampling_of(root, setup);
  setup.walkers[0]->check_run(root, setup, grid.has_value());

  const Start start = read_start(root, dimensions);
  if (start.file.empty())
    setup.species().initial_formula = {start.field.formula, "initial.concentration"};
  setup.species().sides = read_sides(root, grid);
  const Section source = root.child("source");
  source.refuse_unknown();
  setup.species().source = source.field("rate", variables(dimensions, {"t", "c", "porosity"}));
  const Section accuracy = root.child("accuracy");
  accuracy.refuse_unknown();
  problem.estimates_grid_errors = accuracy.flag("estimate");
  problem.has_own_guide =
      !setup.tabulated && (!problem.schedule.steady || problem.estimates_grid_errors);
  const Section units = root.child("units");
  units.refuse_unknown();
  setup.units = {units.text("length"), units.text("time"), units.text("concentration")};

  if (grid) {
    try {
      require_memory(RunMemory(setup).on_host({}), "this run",
                     "lower grid.cells or sampling.replicas");
      fill_cells(root, regions, start, context, setup);
    } catch (const InputError& error) {
      root.child("grid").complain("cells", error.what());
    }
  }
  reading.finish();
  setup.parameters = to_toml(reading.resolved);
  return setup;
}

}  // namespace fluxwalk
