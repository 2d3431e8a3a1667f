#include "src/models/crystal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/baseline/crystal_benchmark.hpp"
#include "kernels/engine/engine.hpp"
#include "macro/closure/temperature_table.hpp"
#include "src/input/case.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

// clang-format off
constexpr std::array crystal_keys{
  Key{"walkers.cell", "numbers or vectors", "", limits::any, "The [crystal's](crystals.md) two or three edges at right angles, or their vectors, or three edges and three angles in degrees."},
  Key{"walkers.space_group", "symbol or number", "", limits::any, "Repeats each site. `:1`, `:2`, `:H` or `:R` after it chooses a setting."},
  Key{"walkers.structure", "path", "", limits::any, "A CIF file, which gives the cell, and the symmetry unless `space_group` does. A site without `at` is then one of its labels."},
  Key{"walkers.scale", "number", "1", {1e-30, 1e30}, "The cell's unit of length, in the grid's."},
  Key{"walkers.kT", "formula", "1", limits::size, "In the unit of the energies. It may vary with t."},
  sites_key,
  Key{"walkers.species", "names", "", limits::any, "Up to four. A run takes one."},
  Key{"walkers.site.name", "text", "", limits::any, "Of one kind of site."},
  Key{"walkers.site.at", "numbers or vectors", "", limits::any, "Its place in fractions of the cell's edges, or a list of such."},
  Key{"walkers.site.energy", "formula or table", "0", limits::any, "Of a particle there, or of each species. `normal()` and `uniform()` are drawn once a site."},
  Key{"walkers.pair.within", "number", "", limits::size, "Two particles at most this far apart have the energy. Where entries overlap they add."},
  Key{"walkers.pair.beyond", "number", "0", limits::level, "They must be further apart than this."},
  Key{"walkers.pair.energy", "number", "", limits::signed_level, "Positive repels."},
  Key{"walkers.pair.species", "names", "", limits::any, "The two species that it is for. By default it is for any two."},
  Key{"walkers.hop.between", "names", "", limits::any, "Two kinds of site. Particles hop both ways, into an empty site."},
  Key{"walkers.hop.within", "number", "", limits::size, "The longest such hop. Where entries overlap, their rates add."},
  Key{"walkers.hop.beyond", "number", "0", limits::level, "It must be longer than this."},
  Key{"walkers.hop.species", "names", "", limits::any, "Those that make it. By default all do."},
  Key{"walkers.hop.prefactor", "number", "1", limits::level, "The rate is this times exp(-E/kT)."},
  Key{"walkers.hop.barrier", "formula", "0", limits::any, "It may use `near(SPECIES, r)`. `normal()` and `uniform()` are drawn once a bond."},
  Key{"walkers.hop.law", "midpoint|metropolis|saddle", "\"midpoint\"", limits::any, "How E follows from the barrier and the energies."},
  Key{"walkers.supercell", "counts", "", {1, 128}, "The cells along each edge of the smallest box, which larger ones double. An ordered pattern must fit it."},
  Key{"walkers.longest_window", "number", "4096", {crystal::slots_in_window, 1e6}, "In hops of each particle. Particles that do not diffuse by then have no macroscopic law."},
  Key{"walkers.flicker_cap", "number", "32", {8, 1e30}, "A flicker is slowed to this many times the hops that cross the crystal, and by less in larger boxes."},
};
// clang-format on

class CrystalWalkers : public Model {
 public:
  explicit CrystalWalkers(CrystalSetup given) : setup(std::move(given)) {}

  /// These are rough figures from measured runs. Only the boxes can tell how long they must be.
  [[nodiscard]] Cost cost(const Sampling& sampling) const override {
    constexpr double steps_at_unit_tolerance = 2000;
    constexpr double fewest_steps = 2e6;
    constexpr double usual_nodes = 12;
    constexpr double usual_temperatures = 7;
    return {
        std::max(fewest_steps, steps_at_unit_tolerance / (sampling.tolerance * sampling.tolerance)),
        usual_nodes * (setup.kT.varies() ? usual_temperatures : 1)};
  }

  [[nodiscard]] bool shares_sampler() const override { return false; }
  [[nodiscard]] std::vector<std::string> species() const override { return setup.species; }

  void check_run(const Section& root, const Section& home, const Case& given,
                 bool has_grid) const override {
    if (!setup.medium) return;
    const auto complain = [&](const std::string& key, const std::string& cause) {
      home.reading().complain(nullptr, setup.home + key, cause);
    };
    if (setup.species.size() > 1)
      complain(".species", "a run takes a crystal with one species; flux measures mixtures");
    if (!given.tabulated) {
      root.child("sampling")
          .complain("coupling",
                    "a crystal's boxes are too dear to run at every face; set it to \"tabulated\"");
    }
    const std::vector<double>& frames = given.problem.schedule.frames;
    if (const Range range = range_in_time(setup.kT, frames.empty() ? 0 : frames.back());
        !limits::size.hold(range.least) || !limits::size.hold(range.most))
      complain(".kT", fmt::format("must stay positive, and may reach {:g} during the run",
                                  range.least > 0 ? range.most : range.least));
    if (!has_grid) return;

    const Grid& grid = given.problem.grid;
    const auto connects = std::span(setup.medium->connections.along).first(grid.dimensions);
    if (std::ranges::count(connects, true) == 0)
      complain(".hop", "no path of hops crosses the crystal along any axis of the grid");
    for (std::size_t axis = 0; axis < connects.size(); ++axis) {
      if (!connects[axis]) {
        home.reading().warnings.push_back(fmt::format(
            "{}: no path of hops crosses the crystal along {}, so nothing moves along it",
            setup.home, axis_names[axis]));
      }
    }
    const crystal::PointGroup& symmetry = setup.medium->symmetry;
    // The grid's x is the radius, and a cylinder's axis is its y.
    const bool is_round = grid.geometry == Geometry::cartesian ||
                          (symmetry.makes_alike(0, 2) &&
                           (grid.geometry == Geometry::cylindrical || symmetry.makes_alike(0, 1)));
    if (!is_round) {
      home.reading().warnings.push_back(setup.home +
                                        ": the crystal may not be the same along every radius, and "
                                        "the run takes its diffusivity along x for all of them");
    }
  }

  [[nodiscard]] std::vector<Row> measure_flux(Engine& engine,
                                              const FluxQuestion& question) const override {
    return measure_crystal_flux(engine, setup, question);
  }

  [[nodiscard]] std::vector<std::string> report(const Sampling& sampling,
                                                Engine& engine) const override {
    return report_crystal(setup, sampling, engine);
  }

  CrystalSetup setup;
};

std::shared_ptr<Model> read_crystal(const Section& section, std::size_t dimensions,
                                    ImageCache& /*images*/) {
  section.forbid({"diffusivity"}, "a crystal's hops give its diffusivity; remove this key");
  const auto model = std::make_shared<CrystalWalkers>(read_crystal_keys(section));
  model->setup.grid_axes = static_cast<u32>(dimensions);
  model->material.diffusivity = Field::constant(1, section.dotted("hop"));
  model->material.capacity = model->setup.sites;
  model->material.kT = model->setup.kT;
  return model;
}

std::shared_ptr<Sampler> make_crystal_boxes(std::span<const Model* const> variants) {
  expect(variants.size() == 1, "each crystal has its own sampler");
  return make_crystal_sampler(dynamic_cast<const CrystalWalkers&>(*variants[0]).setup);
}

/// Chains of repelling particles that are half full have the diffusivity 2 e^(3/2) / (1 + e^(1/2)).
std::vector<KnownAnswer> test_crystal(Engine& engine, const Sampling& sampling) {
  crystal::Crystal chains = cubic_crystal(1);
  chains.cell = {{{{1, 0, 0}, {0, 16, 0}, {0, 0, 1}}}, 2};
  const crystal::Question question{crystal::Filling::of({0.5}, 1), 1, 0, 1};
  const crystal::Answer answer =
      measure_crystal(engine, crystal::Medium(chains), {}, sampling, {&question, 1})[0];
  return {{"crystal",
           {answer.value.diffusivity[0], answer.error.diffusivity[0]},
           2 * std::exp(1.5) / (1 + std::exp(0.5))}};
}

}  // namespace

std::string CrystalSetup::describe(const crystal::Question& question) const {
  std::vector<std::string> parts;
  const crystal::Filling& filling = question.filling;
  for (u32 one = 0; one < filling.species; ++one) {
    parts.push_back(fmt::format(
        "{} = {:.6g}", filling.species > 1 ? species[one] : "c",
        filling.shares[one] > crystal::Filling::trace ? sites * filling.shares[one] : 0));
  }
  if (kT.varies()) parts.push_back(fmt::format("kT = {:.4g}", question.kT));
  return fmt::format("at {}", fmt::join(parts, ", "));
}

std::vector<crystal::Answer> CrystalSetup::measure(
    Engine& engine, const Sampling& sampling, std::span<const crystal::Question> questions) const {
  std::vector<crystal::Answer> answers;
  try {
    answers = measure_crystal(engine, *medium, options, sampling, questions);
  } catch (const crystal::CrystalError& error) {
    const std::string entry =
        error.list.empty() ? "" : fmt::format(".{}.{}", error.list, error.entry);
    throw InputError(fmt::format("{}{}.{}: {}", home, entry, error.key, error.what()));
  }
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const crystal::Answer& answer = answers[i];
    if (!answer.caveat.empty()) {
      engine.listener.warning(
          fmt::format("{} has not converged {}: {}", home, describe(questions[i]), answer.caveat));
    } else if (!answer.converged && answer.why_no_law.empty()) {
      engine.count_unconverged(1);
    }
  }
  return answers;
}

extern const ModelKind crystal_model{"crystal",          crystal_keys, read_crystal,
                                     make_crystal_boxes, test_crystal, benchmark_crystal};

}  // namespace fluxwalk
