#pragma once
// What the program needs to know of a model. Each model has a file here with its keys, limits, cost
// and columns, and a line in table.cpp. Nothing else names one.

#include <filesystem>
#include <memory>

#include "kernels/baseline/benchmarks.hpp"
#include "macro/closure/closure.hpp"
#include "macro/closure/local_sampler.hpp"
#include "macro/closure/sampler.hpp"
#include "src/input/section.hpp"
#include "src/io/rows.hpp"

namespace fluxwalk {

struct Case;
class ImageCache;
class Mesh;
class Model;

/// What `flux` asks: the flux at each of some concentrations, under one gradient.
struct FluxQuestion {
  std::vector<double> concentrations;
  std::vector<double> base_diffusivities;  ///< at each
  double gradient;
  std::size_t axis;
  Sampling sampling;
  Point place{};

  /// With several species: their names, and what each concentration is the sum of.
  std::vector<std::string> species{};
  std::vector<std::vector<double>> mixtures{};

  /// The columns that all models have.
  [[nodiscard]] Row row(std::size_t i, const Estimate& flux, const Estimate& diffusivity) const;
  [[nodiscard]] Row row_of_mixture(std::size_t i, bool converged) const;
};

/// A brief measurement whose true value is known.
struct KnownAnswer {
  std::string walkers;
  Estimate estimate;
  double truth;
};

/// A line of the table of models. No member has a default, so none can be forgotten.
struct ModelKind {
  std::string_view name;
  std::span<const Key> keys;  ///< those that not all models have
  /// `dimensions` are the grid's, or 0 if there is none. Mistakes go to the section.
  std::shared_ptr<Model> (&read)(const Section& section, std::size_t dimensions,
                                 ImageCache& images);
  /// One sampler for all of a case's walkers of this kind, which are its variants. It is null
  /// for walkers that have a `local_sampler`.
  std::shared_ptr<Sampler> (&make_sampler)(std::span<const Model* const> variants);
  std::vector<KnownAnswer> (&self_test)(Engine& engine, const Sampling& sampling);
  /// Each measurement lasts about `seconds`.
  std::vector<Benchmark> (&benchmark)(Engine& engine, double seconds);
};

/// A `[walkers]` table that has been read.
class Model {
 public:
  struct Cost {
    double steps_per_estimate;
    /// The estimates that a tabulated run makes; 0 for one along each axis.
    double estimates_per_table = 0;
    /// The memory of a concurrent run, for each face and solution.
    double bytes_per_box = 250;
    /// Whether the diffusivity is the base one, which then limits explicit steps.
    bool diffusivity_is_known = false;

    /// Why it is far dearer than usual, if it is.
    std::string reason{};
  };

  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] virtual Cost cost(const Sampling& sampling) const = 0;

  /// The walker steps that this CPU takes in a second; 0 if a short trial cannot tell.
  [[nodiscard]] virtual double steps_per_second(std::size_t /*threads*/) const { return 0; }

  // These are its defaults and its limits.
  [[nodiscard]] virtual bool prefers_concurrent_coupling() const { return false; }
  [[nodiscard]] virtual bool prefers_explicit_steps() const { return false; }
  /// Whether one sampler can serve it and other walkers of its kind.
  [[nodiscard]] virtual bool shares_sampler() const { return true; }
  /// Why it cannot share a grid with other walkers; empty if it can.
  [[nodiscard]] virtual std::string obstacle_to_regions() const { return ""; }
  /// Complains, to the file's `root`, of whatever in the case it cannot run with. `home` is the
  /// table of the species that has these walkers.
  virtual void check_run(const Section& /*root*/, const Section& /*home*/, const Case& /*setup*/,
                         bool /*has_grid*/) const {}
  /// Throws a `StepFailure` if its boxes could not hold these states of the faces.
  virtual void check_states(const Species& /*species*/, const Mesh& /*mesh*/,
                            const std::vector<FaceState>& /*states*/) const {}

  /// For walkers that depend on where along x their cells are: a copy that knows. By default null.
  /// `holds_layer` tells, for a cell along x, whether any with that x is theirs. It may throw an
  /// `InputError`.
  [[nodiscard]] virtual std::shared_ptr<const Model> laid_on(
      const Grid& /*grid*/, const std::function<bool(std::size_t)>& /*holds_layer*/) const {
    return nullptr;
  }

  /// The names of the species that share its boxes, if it names any.
  [[nodiscard]] virtual std::vector<std::string> species() const { return {}; }

  /// What `check` prints about it. It may run some boxes.
  [[nodiscard]] virtual std::vector<std::string> report(const Sampling& /*sampling*/,
                                                        Engine& /*engine*/) const {
    return {};
  }

  /// Why no number of steps would reach the tolerance; empty if enough would.
  [[nodiscard]] virtual std::string obstacle_to_tolerance(const Sampling& /*sampling*/) const {
    return "";
  }

  /// Why it cannot answer the question; empty if it can.
  [[nodiscard]] virtual std::string obstacle_to_flux(const FluxQuestion& /*question*/) const {
    return "";
  }

  /// A row for each concentration. By default the sampler's coefficients go into the flux law.
  [[nodiscard]] virtual std::vector<Row> measure_flux(Engine& engine,
                                                      const FluxQuestion& question) const;

  /// For a model whose boxes give fluxes themselves. By default the sampler serves, and this is
  /// null.
  [[nodiscard]] virtual std::unique_ptr<Closure> own_closure(const Problem& /*problem*/,
                                                             const Species& /*species*/,
                                                             Engine& /*engine*/,
                                                             const Executor& /*executor*/,
                                                             const Mesh& /*mesh*/) const {
    return nullptr;
  }

  /// For a model whose boxes see the local state, and whose material then has `local` inputs.
  [[nodiscard]] virtual std::shared_ptr<LocalSampler> local_sampler() const { return nullptr; }

  /// The flux per total area over the law's flux, at one point.
  [[nodiscard]] double flux_share_at(const Point& place) const {
    return porosity_scales_flux && porosity.varies() ? porosity({place}) : material.flux_share;
  }

  /// A porosity that varies becomes part of its base coefficients, and is averaged with them.
  [[nodiscard]] Material material_on_grid() const;

  const ModelKind* kind = nullptr;  ///< null only after a mistake in the file
  Material material;
  Field porosity = Field::constant(1);
  bool porosity_scales_flux = true;  ///< It does not if the boxes measure per total area.

 protected:
  /// What the default `measure_flux` adds to row `i`.
  [[nodiscard]] virtual Row own_columns(const FluxQuestion& /*question*/, std::size_t /*i*/,
                                        const Measurement& /*measured*/) const {
    return {};
  }
};

}  // namespace fluxwalk
