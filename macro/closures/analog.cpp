#include "macro/closures/analog.hpp"

#include "macro/closures/fitted_flux.hpp"
#include "macro/setback.hpp"

namespace fluxwalk {

AnalogClosure::AnalogClosure(Engine& engine, const AnalogRule& rule, const Problem& problem,
                             const Mesh& mesh, const Field& diffusivity, const Point& velocity)
    : engine_(engine),
      rule_(rule),
      problem_(problem),
      mesh_(mesh),
      clock_(mesh.grid, {diffusivity}, std::vector<std::uint8_t>(mesh.cells), engine.pool().size()),
      velocity_(velocity),
      porosity_(problem.porosity[0]) {}

Closure::Traits AnalogClosure::traits() const {
  return {.fresh = true, .follows_state = true, .averaged = true, .uses_time = clock_.uses_time()};
}

bool AnalogClosure::has_box(const Link& link) const {
  if (!mesh_.on_side(link)) return true;
  const Side::Kind kind = problem_.sides[mesh_.side_of(link)].kind;
  return kind == Side::Kind::value || kind == Side::Kind::transfer;
}

void AnalogClosure::evaluate(const Query& query, std::size_t first,
                             std::span<const FaceState> states, std::span<FaceFlux> fluxes) const {
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Link& link = mesh_.links[first + i];
    const double clock = clock_.across(query, mesh_, link, states[i]);
    const Weights weights =
        Weights::fitted(porosity_ * clock / mesh_.distance(link), porosity_ * velocity_[link.axis]);
    fluxes[i] = weights.flux(states[i]);
    if (observed_.empty() || !has_box(link)) continue;
    const Observation& seen = observed_[query.solution][first + i];
    fluxes[i].flux =
        seen.flux +
        weights.flux({states[i].low - seen.state.low, states[i].high - seen.state.high}).flux;
  }
}

void AnalogClosure::begin_step(const States& /*states*/) { engine_.advance(); }

void AnalogClosure::observe(double time, double step, const States& states) {
  observed_.clear();
  const std::size_t links = mesh_.links.size();
  std::vector<std::vector<Observation>> observed(problem_.solutions(),
                                                 std::vector<Observation>(links));
  std::vector<AnalogState> boxes;
  for (std::size_t solution = 1; solution < observed.size(); ++solution) {
    const std::vector<FaceState> faces = states(solution);
    for (std::size_t number = 0; number < links; ++number) {
      const Link& link = mesh_.links[number];
      const FaceState& face = faces[number];
      observed[solution][number].state = face;
      if (!has_box(link)) continue;
      const double mean = (face.low + face.high) / 2;
      boxes.push_back({mean, (face.high - face.low) / mesh_.distance(link),
                       clock_.across({solution, time, 0}, mesh_, link, face), velocity_[link.axis],
                       mesh_.spacing[link.axis], static_cast<u32>(number),
                       static_cast<u32>(solution - 1)});
      const std::string obstacle = analog_obstacle(rule_, boxes.back());
      if (!obstacle.empty()) throw Setback(Setback::Kind::bounds, obstacle, Mesh::cell_of(link));
    }
  }

  const std::vector<double> fluxes = run_analog(engine_, rule_, boxes);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    observed[boxes[box].replica + 1][boxes[box].id].flux = porosity_ * fluxes[box];
  }
  const auto replicas = static_cast<double>(problem_.replicas);
  for (std::size_t solution = 1; solution < observed.size(); ++solution) {
    limit_outflows(step, observed[solution]);
    for (std::size_t number = 0; number < links; ++number) {
      const Observation& one = observed[solution][number];
      Observation& mean = observed[0][number];
      mean = {
          {mean.state.low + one.state.low / replicas, mean.state.high + one.state.high / replicas},
          mean.flux + one.flux / replicas};
    }
  }
  observed_ = std::move(observed);
}

/// Noise may ask a cell for more than it holds.
void AnalogClosure::limit_outflows(double step, std::vector<Observation>& observed) const {
  const auto giver = [&](std::size_t number) {
    return observed[number].flux > 0 ? mesh_.links[number].low : mesh_.links[number].high;
  };
  std::vector<double> asked(mesh_.cells + mesh_.surface_nodes());
  for (std::size_t number = 0; number < observed.size(); ++number) {
    asked[giver(number)] += step * mesh_.links[number].area * std::abs(observed[number].flux);
  }
  for (std::size_t number = 0; number < observed.size(); ++number) {
    const std::size_t cell = giver(number);
    if (cell >= mesh_.cells) continue;
    Observation& seen = observed[number];
    const double held =
        0.999 * mesh_.storage[cell] * (seen.flux > 0 ? seen.state.low : seen.state.high);
    if (asked[cell] > held) seen.flux *= held / asked[cell];
  }
}

}  // namespace fluxwalk
