#pragma once
// The closure of the analog estimator: a box at each face reports the flux itself.

#include "kernels/free/analog.hpp"
#include "macro/closures/clock.hpp"

namespace fluxwalk {

class AnalogClosure : public Closure {
 public:
  AnalogClosure(Engine& engine, const AnalogRule& rule, const Problem& problem, const Mesh& mesh,
                const Field& diffusivity, const Point& velocity);

  [[nodiscard]] Traits traits() const override;

  /// The observed flux. The walkers' own clock gives its derivatives, which limit the step and
  /// place the value on a surface.
  void evaluate(const Query& query, std::size_t first, std::span<const FaceState> states,
                std::span<FaceFlux> fluxes) const override;
  void begin_step(const States& states) override;
  void observe(double time, double step, const States& states) override;

 private:
  struct Observation {
    FaceState state;
    double flux;
  };

  /// Not where a side prescribes the flux.
  [[nodiscard]] bool has_box(const Link& link) const;
  void limit_outflows(double step, std::vector<Observation>& observed) const;

  Engine& engine_;
  AnalogRule rule_;
  const Problem& problem_;
  const Mesh& mesh_;
  Clock clock_;
  Point velocity_;
  double porosity_;
  std::vector<std::vector<Observation>> observed_;  ///< by solution, then by link
};

}  // namespace fluxwalk
