#include "src/parameters/case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "macro/crew.hpp"
#include "src/parameters/cell_values.hpp"
#include "src/parameters/constants.hpp"
#include "src/parameters/domain.hpp"
#include "src/parameters/resolved.hpp"

namespace fluxwalk {
namespace {

void add_walkers(const Section& parent, std::size_t dimensions, ImageCache& images, Case& setup) {
  parent.require("walkers", parent.dotted("").empty()
                                ? R"([walkers] with model = "free" and diffusivity = 1.0)"
                                : R"(walkers = { model = "free", diffusivity = 0.1 })");
  const Section section = parent.child("walkers", "walkers");
  const Walkers& walkers = setup.walkers.emplace_back(read_walkers(section, dimensions, images));
  if (!walkers.image) return;
  setup.inputs.push_back(walkers.image_path);
  setup.checksums +=
      fmt::format("{} = \"{:08x}\"\n", section.dotted("image"), walkers.image->checksum);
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
    setup.regions.push_back(section.field("where", variables(dimensions, {})));
    add_walkers(section, dimensions, images, setup);
    for (const Walkers* walkers : {&setup.walkers.front(), &setup.walkers.back()}) {
      if (walkers->model == Model::lattice_gas) {
        section.complain("walkers",
                         "a lattice gas fills the whole grid, so it cannot go with regions");
      } else if (walkers->analog) {
        section.complain("walkers",
                         "the analog estimator cannot go with regions; use the colour estimator");
      }
    }
  }
  return sections;
}

Section read_sampling_of(const Section& root, Case& setup) {
  Section section = root.child("sampling");
  section.refuse_unknown();
  setup.seed = section.seed("seed");
  setup.sampling = read_sampling(section);
  setup.problem.replicas = setup.sampling.replicas;
  const bool all_free =
      std::all_of(setup.walkers.begin(), setup.walkers.end(),
                  [](const Walkers& walkers) { return walkers.model == Model::free; });
  if (!section.has("coupling"))
    section.record("coupling", all_free ? "\"concurrent\"" : "\"tabulated\"");
  setup.tabulated = section.has("coupling") ? section.choice("coupling") == "tabulated" : !all_free;
  return section;
}

void check_analog(const Section& root, const Section& sampling, const Case& setup, bool has_grid) {
  const Walkers& walkers = setup.walkers[0];
  if (!walkers.analog) return;
  const Problem& problem = setup.problem;
  if (setup.tabulated && sampling.has("coupling")) {
    sampling.complain(
        "coupling", "the analog estimator measures each face as it is, so it cannot be tabulated");
  }
  if (problem.schedule.steady) {
    root.child("time").complain(
        "steady", "the analog estimator needs explicit steps in time; use the colour estimator");
  } else if (!problem.schedule.explicit_steps) {
    root.child("time").complain("scheme", "the analog estimator needs scheme = \"explicit\"");
  }
  for (std::size_t axis = 0; has_grid && axis < problem.grid.dimensions; ++axis) {
    if (walkers.analog->step > problem.grid.spacing(axis) / 2) {
      root.child("walkers").complain(
          "step", fmt::format("an analog box must fit into a cell, so the step may be at most {:g}",
                              problem.grid.spacing(axis) / 2));
    }
  }
}

}  // namespace

double memory_needed(const Case& setup, std::size_t threads) {
  const Problem& problem = setup.problem;
  double per_link = 8;
  if (!setup.tabulated) {
    const bool colour = setup.walkers[0].model == Model::free && !setup.walkers[0].analog;
    per_link += (colour ? 12 : 250) * static_cast<double>(problem.solutions());
  }
  const auto cells = static_cast<double>(problem.grid.cell_count());
  return solver_memory(problem, threads) +
         cells * (12 + per_link * static_cast<double>(problem.grid.dimensions));
}

Case read_micro_case(const Document& document, ImageCache& images) {
  Reading reading{document};
  const Section root(reading, &document.root, "", "");
  Case setup;
  root.refuse_unknown();
  read_constants(root);
  add_walkers(root, 0, images, setup);
  read_sampling_of(root, setup);
  reading.finish();
  return setup;
}

Case read_case(const Document& document, ImageCache& images) {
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

  add_walkers(root, dimensions, images, setup);
  const std::vector<Section> regions = read_regions(root, dimensions, images, setup);
  problem.schedule = read_schedule(root, setup.walkers[0].analog.has_value());
  const Section sampling = read_sampling_of(root, setup);
  check_analog(root, sampling, setup, grid.has_value());

  const Start start = read_start(root, dimensions);
  problem.sides = read_sides(root, grid);
  const Section source = root.child("source");
  source.refuse_unknown();
  problem.source = source.field("rate", variables(dimensions, {"t", "c", "porosity"}));
  const Section units = root.child("units");
  units.refuse_unknown();
  setup.units = {units.text("length"), units.text("time"), units.text("concentration")};

  if (grid) {
    try {
      require_memory(memory_needed(setup, usable_cores()), "this run",
                     "lower grid.cells or sampling.replicas");
      fill_cells(root, regions, start, setup);
    } catch (const InputError& error) {
      root.child("grid").complain("cells", error.what());
    }
  }
  reading.finish();
  setup.parameters = to_toml(reading.resolved);
  return setup;
}

}  // namespace fluxwalk
