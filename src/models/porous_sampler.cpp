// Measures pore images for the closure.

#include <fmt/format.h>

#include "kernels/porous/porous.hpp"
#include "src/models/porous.hpp"
#include "src/pores/cost.hpp"

namespace fluxwalk {
namespace {

/// A run cannot show what is left of a solve on the grid, so that is made negligible.
constexpr double grid_tolerance_in_a_run = 1e-9;

Measurement measurement_of(const PorousEstimate& estimate) {
  Measurement measured = Measurement::of_diffusivity(estimate);
  for (const double replica : estimate.replicas) measured.replicas.push_back({replica});
  return measured;
}

void note_cost(Engine& engine, const PorousMedium& medium, const SteadyQuestion& question) {
  if (const auto advice =
          advise_on_cost(engine, *medium.image, medium.method, question, "method = \"grid\""))
    engine.listener.note(fmt::format("{}: {}", medium.key, *advice));
}

/// Every box is an independent count of transmissions, and all of them share a batch.
class TransmissionBoxes : public Sampler {
 public:
  explicit TransmissionBoxes(std::span<const Model* const> variants)
      : sampler_(collect_axes(variants)) {}

  std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                   std::span<const BoxState> states) override {
    if (!std::exchange(has_advised_, true) && !states.empty()) {
      const PorousMedium& medium = *media_[states[0].variant];
      note_cost(engine, medium, {{medium.axes[states[0].axis]}, sampling});
    }
    std::vector<u32> wanted;
    for (const BoxState& state : states) wanted.push_back(first_axis_[state.variant] + state.axis);
    std::vector<Measurement> all;
    for (const PorousEstimate& estimate : sampler_.measure(engine, sampling, wanted))
      all.push_back(measurement_of(estimate));
    return all;
  }

 private:
  std::vector<ImageAxis> collect_axes(std::span<const Model* const> variants) {
    std::vector<ImageAxis> all;
    for (const Model* variant : variants) {
      const PorousMedium& medium = *media_.emplace_back(&medium_of(*variant));
      first_axis_.push_back(static_cast<u32>(all.size()));
      for (const std::size_t axis : medium.axes) all.push_back({medium.image->space(), axis});
    }
    return all;
  }

  std::vector<const PorousMedium*> media_;  ///< by variant
  std::vector<u32> first_axis_;             ///< likewise
  PorousSampler sampler_;
  bool has_advised_ = false;
};

/// One image, whose axes are all measured together, once.
class WholeImageBox : public Sampler {
 public:
  explicit WholeImageBox(const PorousMedium& medium) : medium_(medium) {}

  std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                   std::span<const BoxState> states) override {
    SteadyQuestion question{{}, sampling};
    if (medium_.method.on_grid) question.sampling.tolerance = grid_tolerance_in_a_run;
    for (const BoxState& state : states) {
      const std::size_t axis = medium_.axes[state.axis];
      if (std::ranges::count(question.axes, axis) == 0) question.axes.push_back(axis);
      if (medium_.is_graded && medium_.is_in_a_run) question.layer_axes[axis] = medium_.axes[0];
    }
    note_cost(engine, medium_, question);
    answer_ = measure_steady(engine, *medium_.image, medium_.method, question);
    replicas_ = sampling.replicas;
    for (const std::string& caveat : answer_.caveats)
      engine.listener.warning(fmt::format("{}: {}", medium_.key, caveat));
    check_tensor(engine, question.axes);

    std::vector<Measurement> all;
    for (const BoxState& state : states) {
      const std::size_t axis = medium_.axes[state.axis];
      all.push_back(
          measurement_of(kept_positive(scaled(answer_.tensor[axis][axis], medium_.unit))));
    }
    return all;
  }

  [[nodiscard]] DepthTable depth_table(const BoxState& state) const override {
    const std::optional<FlowByLayer>& flow = answer_.layers[medium_.axes[state.axis]];
    if (!flow) return {};
    const DepthShares& shares = flow->shares;
    DepthTable table;
    for (const double depth : shares.depths) table.push_back(medium_.extent.at(depth));
    for (std::size_t solution = 0; solution <= replicas_; ++solution) {
      // A solve on the grid has one row for all of them.
      for (const double share : shares.shares[std::min(solution, shares.shares.size() - 1)])
        table.push_back(share * medium_.extent.width());
    }
    return table;
  }

 private:
  /// A slope that `max_steps` has left very noisy may be below 0.
  static PorousEstimate kept_positive(PorousEstimate estimate) {
    constexpr double least_share = 0.1;
    estimate.value = std::max(estimate.value, least_share * estimate.error);
    for (double& replica : estimate.replicas)
      replica = std::max(replica, least_share * estimate.value);
    return estimate;
  }

  /// The grid takes only the diagonal. What it leaves out turns a flux by about this angle.
  void check_tensor(Engine& engine, const std::vector<std::size_t>& axes) const {
    constexpr double noticeable = 0.01;
    constexpr double unacceptable = 0.1;
    constexpr double significant = 3;  // standard errors
    const Tensor& tensor = answer_.tensor;
    for (const std::size_t a : axes) {
      if (std::isnan(tensor[a][a].value))
        throw RunError(fmt::format("{}: {}", medium_.key, describe_endless_flights(1U << a)));
      for (const std::size_t b : axes) {
        if (!medium_.method.periodic || b >= a || tensor[a][b].value == 0) continue;
        const double size = std::sqrt(tensor[a][a].value * tensor[b][b].value);
        const double sure_share =
            (std::abs(tensor[a][b].value) - significant * tensor[a][b].error) / size;
        if (!(sure_share > noticeable)) continue;
        const std::string text = fmt::format(
            "{}: the tensor's term {}{} is {:.0f}% of its diagonal, and a run takes only the "
            "diagonal; turn the "
            "image so that its layers or fibres lie along its axes",
            medium_.key, axis_names[b], axis_names[a], 100 * std::abs(tensor[a][b].value) / size);
        if (sure_share > unacceptable) throw RunError(text);
        engine.listener.warning(text);
      }
    }
  }

  const PorousMedium& medium_;
  SteadyAnswer answer_;
  u32 replicas_ = 0;
};

}  // namespace

std::shared_ptr<Sampler> make_porous_sampler(std::span<const Model* const> variants) {
  const PorousMedium& first = medium_of(*variants[0]);
  if (first.is_plain()) return std::make_shared<TransmissionBoxes>(variants);
  expect(variants.size() == 1, "only plain images share a sampler");
  return std::make_shared<WholeImageBox>(first);
}

}  // namespace fluxwalk
