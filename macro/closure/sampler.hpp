#pragma once
// The seam of a model: a batch of states goes in, and coefficients come out for each replica.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "kernels/engine/executor.hpp"
#include "kernels/formula/elementary.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

class Engine;

/// What one box of walkers is told.
struct BoxState {
  u32 variant = 0;  ///< which of the sampler's materials
  u32 axis = 0;     ///< of the grid
  double occupancy = 0;
  double kT = 1;
};

/// Where a table over occupancy has its first nodes.
struct TableScale {
  /// Rises from 0 to 1 as its argument does. No feature of the coefficients may be much narrower
  /// than one of the `intervals`, and near both ends they must be smooth in it.
  std::function<double(double)> occupancy_at = std::identity();
  std::size_t intervals = 8;
  bool is_costly = false;  ///< Only the nodes that a run needs are then measured.
  double dilute = 1e-9;    ///< Occupancies below this are the dilute limit.
  u32 axes = 1;            ///< Above 1, so many axes have coefficients of their own.

  /// The logarithms of a cheap curve that bends where the coefficients do, by position. It serves
  /// only to tell how well the nodes resolve them.
  std::function<Coefficients(double)> sketch = [](double /*position*/) { return Coefficients{}; };
};

/// A scale for a lattice. Between these chemical potentials, in kT, it is nearly the potential
/// itself. Beyond them, where particles or holes are dilute, it turns into their activity a, since
/// it solves (a + a_least) / (a + a_most) = e^(width (position - 1)).
inline double potential_on_scale(const Range& potentials, double position) {
  return potentials.least +
         elementary::log(elementary::expm1(potentials.width() * position) /
                         -elementary::expm1(potentials.width() * (position - 1)));
}

/// The numbers that a `DepthView` reads.
using DepthTable = std::vector<double>;

/// Runs the boxes of all the materials of one model, so that they share a batch.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  /// Whether the coefficients depend on the occupancy. A run then keeps a table of them.
  [[nodiscard]] virtual bool follows_concentration() const { return false; }

  [[nodiscard]] virtual TableScale table_scale(double /*kT*/) const { return {}; }

  /// The diffusivity that its boxes measure on average, if that is known. It serves only the guide,
  /// and so only step sizes and estimates of errors.
  [[nodiscard]] virtual std::optional<double> expected_diffusivity() const { return std::nullopt; }

  /// Whether its materials differ in what a box measures. If not, a face between two needs one box.
  [[nodiscard]] virtual bool tells_variants_apart() const { return true; }

  /// Measures each state to the tolerance.
  virtual std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                           std::span<const BoxState> states) = 0;

  /// For a graded material, from the last measurement of this state. Empty for any other.
  [[nodiscard]] virtual DepthTable depth_table(const BoxState& /*state*/) const { return {}; }

  /// Writes each state's diffusivity into the executor's memory, with a row for each solution. A
  /// model overrides this if it can do so more cheaply than through `measure`.
  virtual void sample(Engine& engine, const Sampling& sampling, std::span<const BoxState> states,
                      const Executor& executor, Rows<double> diffusivities) {
    std::vector<Measurement> measured = measure(engine, sampling, states);
    for (Measurement& one : measured) one.make_replicas_show_error();
    std::vector<double> row(states.size());
    for (std::size_t solution = 0; solution <= sampling.replicas; ++solution) {
      for (std::size_t i = 0; i < row.size(); ++i)
        row[i] = measured[i].of_solution(solution).diffusivity;
      executor.copy(diffusivities[solution], row.data(), row.size());
    }
  }
};

}  // namespace fluxwalk
