#pragma once
// The seam between the scales. A closure runs the walkers of one species, and keeps what they have
// measured where the kernels can turn the state of a face into its flux.

#include <functional>
#include <vector>

#include "macro/closure/closure_view.hpp"
#include "macro/transport/field.hpp"

namespace fluxwalk {

/// What the grid needs to know of one kind of walkers, besides their measurements.
struct Material {
  Field diffusivity;  ///< The base diffusivity: measured ones are relative to it.
  Point velocity{};
  /// The flux per total area over the law's flux. It is the porosity, unless what the boxes measure
  /// is per total area already.
  double flux_share = 1;
  double capacity = infinity;  ///< the highest concentration that fits

  [[nodiscard]] MaterialView view() const {
    return {velocity, flux_share, capacity, diffusivity.uses_position(),
            diffusivity.uses_concentration()};
  }
};

/// One measured state of a tabulated closure. The vectors hold a value for each solution.
struct ClosureRow {
  std::size_t region;
  std::size_t axis;
  double concentration;
  std::vector<double> diffusivity;
  std::vector<double> mobility;
  double bias = 0;  ///< a bound on the relative error that all solutions share
};

struct ClosureTraits {
  bool follows_state = false;  ///< Each step's boxes are shown the concentrations.
  bool averaged = false;       ///< Solution 0 is not stepped, but is the mean of the replicas.
  bool uses_time = false;
  bool may_vanish = false;  ///< The diffusivity may be zero at some concentrations.
  bool symmetric = true;    ///< Each flux is a constant times a difference of concentrations.

  /// The traits of several closures, or materials, in one problem.
  void include(const ClosureTraits& other) {
    follows_state |= other.follows_state;
    averaged |= other.averaged;
    uses_time |= other.uses_time;
    may_vanish |= other.may_vanish;
    symmetric &= other.symmetric;
  }

  static ClosureTraits of(const Material& material) {
    const bool varies = material.diffusivity.uses_concentration();
    return {.uses_time = material.diffusivity.uses_time(),
            .may_vanish = varies,
            .symmetric = !varies && material.velocity == Point{} && material.capacity == infinity};
  }
};

class Closure {
 public:
  /// Gives the state of every face in one solution, by the face's number.
  using States = std::function<std::vector<FaceState>(std::size_t solution)>;

  Closure() = default;
  Closure(const Closure&) = delete;
  Closure& operator=(const Closure&) = delete;
  virtual ~Closure() = default;

  [[nodiscard]] virtual ClosureTraits traits() const = 0;
  [[nodiscard]] virtual std::span<const Material> materials() const = 0;

  /// It holds until the next call of a function that is not const.
  [[nodiscard]] virtual ClosureView view() const = 0;

  /// Makes the measurements that hold for a whole step, with its stages and retries.
  virtual void begin_step(const States& states) = 0;

  /// Shows a closure that measures fluxes themselves the states that the kernels will ask about.
  /// No cell may run empty within `step`.
  virtual void observe(double /*step*/, const States& /*states*/) {}

  /// Makes a table accurate over these concentrations. Returns whether that changed any flux.
  virtual bool cover(const Range& /*range*/) { return false; }

  /// Forgets all measurements, and makes the next ones this many times as precise.
  virtual void sharpen(double /*factor*/) {}

  /// The measurements that outlive a step.
  [[nodiscard]] virtual std::vector<double> save() const { return {}; }
  virtual void restore(const std::vector<double>& /*saved*/) {}

  /// Empty unless tabulated.
  [[nodiscard]] virtual std::vector<ClosureRow> rows() const { return {}; }
};

}  // namespace fluxwalk
