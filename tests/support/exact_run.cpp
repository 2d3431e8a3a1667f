#include "tests/support/exact_run.hpp"

#include "macro/closures/fitted_flux.hpp"

namespace fluxwalk {
namespace {

class ExactClosure : public Closure {
 public:
  ExactClosure(const Mesh& mesh, double diffusivity, const Point& velocity)
      : mesh_(mesh), diffusivity_(diffusivity), velocity_(velocity) {}

  [[nodiscard]] Traits traits() const override { return {}; }

  void evaluate(const Query& /*query*/, std::size_t first, std::span<const FaceState> states,
                std::span<FaceFlux> fluxes) const override {
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Link& link = mesh_.links[first + i];
      fluxes[i] = Weights::fitted(diffusivity_ / mesh_.distance(link), velocity_[link.axis])
                      .flux(states[i]);
    }
  }

 private:
  const Mesh& mesh_;
  double diffusivity_;
  Point velocity_;
};

}  // namespace

Field field_of(std::function<double(const Circumstance&)> formula, bool uses_concentration) {
  return {0, std::move(formula), true, false, uses_concentration, "formula"};
}

Problem problem_on(const Grid& grid, double end,
                   const std::function<double(const Point&)>& initial) {
  Problem problem;
  problem.grid = grid;
  problem.replicas = 2;
  problem.schedule.frames = {0, end};
  problem.porosity.assign(grid.cell_count(), 1);
  for (std::size_t cell = 0; cell < grid.cell_count(); ++cell)
    problem.initial.push_back(initial(grid.position(cell)));
  return problem;
}

std::vector<Frame> run_exactly(const Problem& problem, double diffusivity, const Point& velocity) {
  const Mesh mesh(problem);
  ExactClosure closure(mesh, diffusivity, velocity);
  ThreadPool pool(1);
  std::vector<Frame> frames;
  Solver solver({problem, mesh, closure}, pool,
                {[&](const Frame& frame) { frames.push_back(frame); },
                 [](const std::string& /*warning*/) {}});
  while (!solver.finished()) solver.advance();
  return frames;
}

double series_value(const Frame& frame, const std::string& name) {
  const std::vector<std::string>& names = series_names();
  return frame.series.value.at(
      static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin()));
}

}  // namespace fluxwalk
