// Free walkers, which take steps of one length and ignore one another. This is the colour
// estimator, and analog.cpp has the other.

#include <fmt/format.h>

#include "base/machine.hpp"
#include "kernels/free/colour.hpp"
#include "src/input/walker_keys.hpp"
#include "src/models/analog.hpp"

namespace fluxwalk {
namespace {

// clang-format off
constexpr std::array free_keys{
  tick_key,
  Key{"walkers.step", "number", "", limits::size, "The length of a step. `tick` and the analog estimator need it."},
  velocity_key,
  Key{"walkers.porosity", "formula", "1", {1e-12, 1}, "Scales storage and flux. It may vary with place."},
  Key{"walkers.estimator", "colour|analog", "\"colour\"", limits::any, "How a box measures."},
  Key{"walkers.count", "count", "500", {1, 1e6}, "Analog: the mean number of walkers in a box."},
  Key{"walkers.ticks", "count", "2000", {10, 1e8}, "Analog: the ticks in one run of a box. `count` times `ticks` is at most 1e10."},
  Key{"walkers.box", "number or \"particles\"", "", limits::size, "Analog: the length of a box, by default 32 steps. With `\"particles\"` it is count/c."},
};
// clang-format on

class ColourBoxes : public Sampler {
 public:
  [[nodiscard]] bool tells_variants_apart() const override { return false; }
  [[nodiscard]] std::optional<double> expected_diffusivity() const override { return 1; }

  std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                   std::span<const BoxState> states) override {
    std::vector<Measurement> all;
    for (const Estimate& estimate : estimate_colour(engine, sampling, states.size()))
      all.push_back(Measurement::of_diffusivity(estimate));
    return all;
  }

  void sample(Engine& engine, const Sampling& sampling, std::span<const BoxState> states,
              const Executor& executor, Rows<double> diffusivities) override {
    sampler_.sample(engine, sampling, states.size(), executor, diffusivities);
  }

 private:
  ColourSampler sampler_;
};

class FreeWalkers : public Model {
 public:
  [[nodiscard]] Cost cost(const Sampling& sampling) const override {
    return {.steps_per_estimate = ColourSampler::steps_per_state(sampling),
            .bytes_per_box = sizeof(double) + sizeof(u32),
            .diffusivity_is_known = true};
  }

  [[nodiscard]] double steps_per_second(std::size_t threads) const override {
    Engine engine({{}, threads});
    const Executor host = engine.host_executor();
    const RowArray samples(host, Sampling().replicas + 1, 64 * threads);
    const Stopwatch stopwatch;
    ColourSampler().sample(engine, {}, samples.length(), host, samples.rows());
    return static_cast<double>(engine.steps()) / stopwatch.seconds();
  }

  [[nodiscard]] bool prefers_concurrent_coupling() const override { return true; }
};

Field read_free_diffusivity(const Section& section, double step) {
  if (!section.has("tick")) {
    section.require("diffusivity", "diffusivity = 1.0; or give step and tick");
    return section.field("diffusivity", may_use::place | may_use::time | may_use::species);
  }
  section.forbid({"diffusivity"}, "contradicts " + section.dotted("tick") + "; give one of them");
  section.require("step", "step = 1e-4, which tick needs");
  const double diffusivity = step * step / (2 * section.number("tick"));
  if (!std::isnan(diffusivity) && !key_named("walkers.diffusivity").bounds.hold(diffusivity)) {
    section.complain(
        "tick", fmt::format("gives a diffusivity of {:g}, which is out of range", diffusivity));
  }
  return Field::constant(diffusivity);
}

std::shared_ptr<Model> read_free(const Section& section, std::size_t dimensions,
                                 ImageCache& /*images*/) {
  const double step = section.number("step");
  Material material{read_free_diffusivity(section, step), read_velocity(section, dimensions)};
  const Field porosity = section.field("porosity", may_use::place);
  material.flux_share = porosity({});
  const std::string estimator = section.choice("estimator");
  if (estimator == "colour") {
    section.forbid({"count", "ticks", "box"},
                   "only estimator = \"analog\" uses this key; remove it");
  }
  std::shared_ptr<Model> model =
      estimator == "analog" ? read_analog(section, step) : std::make_shared<FreeWalkers>();
  model->material = material;
  model->porosity = porosity;
  return model;
}

std::shared_ptr<Sampler> make_colour_boxes(std::span<const Model* const> variants) {
  for (const Model* variant : variants)
    expect(dynamic_cast<const FreeWalkers*>(variant) != nullptr, "analog boxes make no table");
  return std::make_shared<ColourBoxes>();
}

std::vector<KnownAnswer> test_free(Engine& engine, const Sampling& sampling) {
  return {{"free", estimate_colour(engine, sampling, 1)[0], 1}, test_analog(engine, sampling)};
}

}  // namespace

extern const ModelKind free_model{
    "free", free_keys, read_free, make_colour_boxes, test_free, benchmark_free_walkers};

}  // namespace fluxwalk
