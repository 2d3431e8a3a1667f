#include "macro/closure/local_sketch.hpp"

namespace fluxwalk {
namespace {

constexpr double errors_of_sketch = 5;

}  // namespace

LocalSketch::LocalSketch(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
                         const LocalState& point, std::size_t control, const Range& span)
    : engine_(engine),
      sampler_(sampler),
      request_(request),
      point_(point),
      control_(control),
      span_(span) {
  std::vector<Controls> points(steps + 1, point.controls);
  for (std::size_t step = 0; step <= steps; ++step) points[step][control] = position_of(step);
  values_ = sampler.sketch(engine, points, point.plan);
}

std::size_t LocalSketch::step_of(double position) const {
  return static_cast<std::size_t>(std::lround((position - span_.least) / span_.width() * steps));
}

bool LocalSketch::strays(std::span<const double> nodes, std::size_t interval) const {
  std::vector<double> known;
  for (const double position : nodes) known.push_back(static_cast<double>(step_of(position)));
  known.erase(std::unique(known.begin(), known.end()), known.end());
  for (std::size_t step = step_of(nodes[interval]) + 1; step < step_of(nodes[interval + 1]);
       ++step) {
    if (strays_at(step, known)) return true;
  }
  return false;
}

bool LocalSketch::strays_at(std::size_t step, std::span<const double> known) const {
  using Local = LocalCoefficients;
  constexpr double tolerances = 3;  // What is smaller shows in the nodes themselves.
  const NodeWeights cubic = NodeWeights::at(known.data(), static_cast<u32>(known.size()),
                                            static_cast<double>(step), NodeWeights::cubic);
  for (std::size_t axis = 0; axis < request_.grid.dimensions; ++axis) {
    const std::vector<Local>& samples = values_[step][axis];
    std::array<Spread, 2> means;
    std::array<Spread, 2> residuals;
    for (std::size_t sample = 0; sample < samples.size(); ++sample) {
      Local residual = samples[sample];
      for (u32 i = 0; i < cubic.count; ++i)
        residual.add(-cubic.value[i],
                     values_[static_cast<std::size_t>(known[cubic.first + i])][axis][sample]);
      for (const u32 coefficient : {Local::diffusivity, Local::drift}) {
        means[coefficient].add(samples[sample][coefficient]);
        residuals[coefficient].add(residual[coefficient]);
      }
    }
    const double diffusivity = means[Local::diffusivity].mean();
    const std::array scales{diffusivity, std::max(std::abs(means[Local::drift].mean()),
                                                  diffusivity / request_.grid.length[axis])};
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (std::abs(residuals[i].mean()) > errors_of_sketch * residuals[i].error() +
                                              tolerances * request_.sampling.tolerance * scales[i])
        return true;
    }
  }
  return false;
}

std::optional<std::size_t> LocalSketch::find_abrupt_step() const {
  constexpr double least_jump = 0.05;  // of the diffusivity
  constexpr double least_contrast = 4;
  for (std::size_t axis = 0; axis < request_.grid.dimensions; ++axis) {
    const auto change_after = [&](std::size_t step) {
      Spread change;
      for (std::size_t i = 0; step < steps && i < values_[step][axis].size(); ++i) {
        const double before = values_[step][axis][i][LocalCoefficients::diffusivity];
        const double after = values_[step + 1][axis][i][LocalCoefficients::diffusivity];
        change.add(after == before ? 0 : (after - before) / std::max(after, before));
      }
      return change;
    };
    // A jump just at a step shows on both sides of it, so the next but one are compared.
    for (std::size_t step = 2; step + 2 < steps; ++step) {
      const Spread change = change_after(step);
      const double beside = std::max(std::abs(change_after(step - 2).mean()),
                                     std::abs(change_after(step + 2).mean()));
      if (std::abs(change.mean()) >
          errors_of_sketch * change.error() + std::max(least_jump, least_contrast * beside))
        return step;
    }
  }
  return std::nullopt;
}

std::optional<double> LocalSketch::find_jump() const {
  const std::optional<std::size_t> step = find_abrupt_step();
  if (!step) return std::nullopt;
  const LocalSketch finer(engine_, sampler_, request_, point_, control_,
                          {position_of(*step - 1), position_of(*step + 2)});
  const std::optional<std::size_t> fine_step = finer.find_abrupt_step();
  if (!fine_step) return std::nullopt;
  return finer.position_of(*fine_step);
}

}  // namespace fluxwalk
