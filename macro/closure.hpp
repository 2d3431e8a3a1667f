#pragma once
// The seam between the scales: the solver hands over the states of faces and gets their fluxes.

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "macro/problem.hpp"

namespace fluxwalk {

/// The concentrations at the two nodes of a link.
struct FaceState {
  double low;
  double high;
};

/// The flux per area, and its derivatives by the two concentrations.
struct FaceFlux {
  double flux;
  double by_low;
  double by_high;
};

/// Who asks for fluxes. Calls with different `worker` numbers may overlap.
struct Query {
  std::size_t solution;
  double time;
  std::size_t worker;
};

/// One measured state of a tabulated closure. The vectors hold a value for each solution.
struct ClosureRow {
  std::size_t region;
  std::size_t axis;
  double concentration;
  std::vector<double> diffusivity;
  std::vector<double> mobility;
};

class Closure {
 public:
  struct Traits {
    bool fresh = false;          ///< every step has measurements of its own
    bool follows_state = false;  ///< those depend on the concentrations
    bool averaged = false;       ///< solution 0 is the mean of the replicas
    bool uses_time = false;
    bool may_vanish = false;  ///< the diffusivity, at some concentrations
    double ceiling = std::numeric_limits<double>::infinity();  ///< of the concentration
  };

  /// Gives the state of every link in one solution.
  using States = std::function<std::vector<FaceState>(std::size_t solution)>;

  Closure() = default;
  Closure(const Closure&) = delete;
  Closure& operator=(const Closure&) = delete;
  virtual ~Closure() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  /// The fluxes through the links from `first` on.
  virtual void evaluate(const Query& query, std::size_t first, std::span<const FaceState> states,
                        std::span<FaceFlux> fluxes) const = 0;

  /// Makes the measurements that hold for a whole step, with its stages and retries.
  virtual void begin_step(const States& /*states*/) {}

  /// Shows a closure that measures fluxes themselves the states that `evaluate` will be asked for.
  /// No cell may run empty within `step`.
  virtual void observe(double /*time*/, double /*step*/, const States& /*states*/) {}

  /// Makes a table accurate over these concentrations. Returns whether that changed any flux.
  virtual bool cover(const Range& /*range*/) { return false; }

  /// The measurements that outlive a step.
  [[nodiscard]] virtual std::vector<double> save() const { return {}; }
  virtual void restore(const std::vector<double>& /*saved*/) {}

  /// Empty unless tabulated.
  [[nodiscard]] virtual std::vector<ClosureRow> rows() const { return {}; }
};

}  // namespace fluxwalk
