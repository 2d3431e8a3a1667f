#include "macro/closure/analog_closure.hpp"

#include "macro/transport/step_failure.hpp"

namespace fluxwalk {
namespace {

/// A step may take this share of what a cell holds, which leaves room for rounding.
constexpr double most_taken = 0.999;

}  // namespace

std::optional<AnalogState> analog_box(const Mesh& mesh, const Species& species,
                                      const AnalogRule& rule, const Face& face,
                                      const FaceState& state) {
  const Side::Kind kind = face.side == no_side ? Side::Kind::value : species.sides[face.side].kind;
  if (kind != Side::Kind::value && kind != Side::Kind::transfer) return std::nullopt;
  const double distance = mesh.distance(face);
  const AnalogState box{(state.low + state.high) / 2, (state.high - state.low) / distance,
                        state.diffusivity, state.velocity,
                        face.side == no_side ? distance : 2 * distance};
  if (const std::string obstacle = analog_obstacle(rule, box); !obstacle.empty())
    throw StepFailure(StepFailure::Kind::bounds, obstacle, std::min(face.low, face.high));
  return box;
}

AnalogClosure::AnalogClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                             const Problem& problem, const Species& species, const AnalogRule& rule,
                             Material material)
    : engine_(engine),
      executor_(executor),
      mesh_(mesh),
      problem_(problem),
      species_(species),
      rule_(rule),
      material_(std::move(material)),
      material_view_(executor, std::vector{material_.view()}),
      cell_material_(executor, std::vector<u8>(mesh.cells())) {
  expect(problem.has_own_guide, "a solution without noise chooses the steps");
  mesh.for_each_face([&](const Face& face) { faces_.push_back(face); });
}

ClosureTraits AnalogClosure::traits() const {
  return {.follows_state = true, .averaged = true, .symmetric = false, .linear = false};
}

ClosureView AnalogClosure::view() const {
  return {material_view_.data(),
          cell_material_.data(),
          nullptr,
          {},
          {},
          {observed_.data(), mesh_.face_numbers()},
          problem_.guide()};
}

void AnalogClosure::begin_step(const States& /*states*/) { engine_.advance(); }

void AnalogClosure::observe(double step, const States& states) {
  observed_.resize(executor_, 0);
  std::vector<Observation> all(problem_.solutions() * mesh_.face_numbers());
  const Rows<Observation> observed{all.data(), mesh_.face_numbers()};
  std::vector<AnalogState> boxes;
  for (u32 replica = 0; replica < problem_.replicas; ++replica) {
    const std::vector<FaceState> face_states = states.faces(replica + 1);
    for (u32 id = 0; id < faces_.size(); ++id) {
      const Face& face = faces_[id];
      const FaceState& state = face_states[face.number];
      std::optional<AnalogState> box = analog_box(mesh_, species_, rule_, face, state);
      observed[replica + 1][face.number] = {state, 0, box.has_value()};
      if (!box) continue;
      box->id = id;
      box->replica = replica;
      boxes.push_back(*box);
    }
  }

  const std::vector<double> fluxes = run_analog(engine_, rule_, boxes);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    observed[boxes[box].replica + 1][faces_[boxes[box].id].number].flux =
        material_.flux_share * fluxes[box];
  }
  const auto replicas = static_cast<double>(problem_.replicas);
  for (std::size_t solution = 1; solution <= problem_.replicas; ++solution) {
    limit_outflows(step, observed[solution]);
    for (const Face& face : faces_) {
      const Observation& one = observed[solution][face.number];
      Observation& mean = observed[0][face.number];
      mean = {
          {mean.state.low + one.state.low / replicas, mean.state.high + one.state.high / replicas},
          mean.flux + one.flux / replicas,
          one.has_box};
    }
  }
  observed_.assign(executor_, all);
}

void AnalogClosure::limit_outflows(double step, Observation* observed) const {
  // Calls `work(face, observation, cell)` for each flux that leaves a cell.
  const auto for_each_outflow = [&](const auto& work) {
    for (const Face& face : faces_) {
      Observation& seen = observed[face.number];
      const bool upwards = seen.flux > 0;
      const bool enters = face.side != no_side && upwards == (face.side % 2 == 0);
      if (!enters) work(face, seen, upwards ? face.low : face.high);
    }
  };
  std::vector<double> asked(mesh_.cells());
  for_each_outflow([&](const Face& face, const Observation& seen, u32 cell) {
    asked[cell] += step * mesh_.area(face) * std::abs(seen.flux);
  });
  for_each_outflow([&](const Face& /*face*/, Observation& seen, u32 cell) {
    const double storage = species_.porosity[cell] * problem_.grid.volume(cell);
    const double held = most_taken * storage * (seen.flux > 0 ? seen.state.low : seen.state.high);
    if (asked[cell] > held) seen.flux *= held / asked[cell];
  });
}

}  // namespace fluxwalk
