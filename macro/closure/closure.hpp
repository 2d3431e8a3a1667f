#pragma once
// The seam between the scales. A closure runs the walkers of one species, and keeps what they have
// measured where the kernels can turn the state of a face into its flux.

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "kernels/engine/executor.hpp"
#include "macro/closure/material.hpp"

namespace fluxwalk {

struct ClosureColumn {
  std::vector<double> solutions;
  double bias = 0;  ///< a bound on the error that they all share
};

/// One measured state of a table. Its columns are by name, and differ between models.
struct ClosureRow {
  std::size_t region;
  std::size_t axis;
  double concentration;
  std::map<std::string, ClosureColumn> measured{};
  std::map<std::string, double> plain{};
};

using ClosureRows = std::vector<std::vector<ClosureRow>>;  ///< by species

struct ClosureTraits {
  bool follows_state = false;  ///< Each step's boxes are shown the concentrations.
  bool averaged = false;       ///< Solution 0 is not stepped, but is the mean of the replicas.
  bool may_vanish = false;     ///< The diffusivity may be zero at some concentrations.
  bool symmetric = true;       ///< Each flux is a constant times a difference of concentrations.
  bool linear = true;          ///< Each flux is a sum of constants times concentrations.

  /// The traits of several closures in one problem.
  void include(const ClosureTraits& other) {
    follows_state |= other.follows_state;
    averaged |= other.averaged;
    may_vanish |= other.may_vanish;
    symmetric &= other.symmetric;
    linear &= other.linear;
  }

  /// Of the materials of one species.
  static ClosureTraits of(std::span<const Material> materials) {
    ClosureTraits all{.symmetric = !meet_by_activity(materials)};
    for (const Material& material : materials) {
      const bool varies =
          material.diffusivity.uses_species() || material.has_local_law_of_species();
      const bool linear = !varies && material.capacity == infinity &&
                          material.solubility_exponent == materials[0].solubility_exponent;
      all.include({.may_vanish = varies,
                   .symmetric = linear && material.velocity.is_zero() && !material.local &&
                                !material.is_graded,
                   .linear = linear});
    }
    return all;
  }
};

/// A table in an executor's memory.
struct UploadedTable {
  Array<double> starts;
  Array<TablePiece> pieces;
};

/// A closure's materials with their tables at one time, in an executor's memory.
struct MaterialsAtTime {
  Array<MaterialView> views;  ///< empty unless some material's kT varies
  std::deque<UploadedTable> tables;
  std::pair<std::size_t, std::vector<double>> made_for{};  ///< the closure's edition, and each kT
};

class Closure {
 public:
  /// The solutions at one moment.
  struct States {
    /// Gives the state of every face in one solution, by the face's number.
    std::function<std::vector<FaceState>(std::size_t solution)> faces;
    double time;
    const double* concentrations;  ///< of solution 0 and all species, in the executor's memory
  };

  Closure() = default;
  Closure(const Closure&) = delete;
  Closure& operator=(const Closure&) = delete;
  virtual ~Closure() = default;

  [[nodiscard]] virtual ClosureTraits traits() const = 0;
  [[nodiscard]] virtual std::span<const Material> materials() const = 0;

  /// It holds until the next call of a function that is not const.
  [[nodiscard]] virtual ClosureView view() const = 0;

  /// Brings them up to date. Several threads may call this at once.
  virtual void find_materials_at(double /*time*/, const Executor& /*executor*/,
                                 MaterialsAtTime& /*materials*/) const {}

  /// Makes the measurements that hold for a whole step, with its stages and retries.
  virtual void begin_step(const States& states) = 0;

  /// Shows a closure that measures fluxes themselves the states that the kernels will ask about.
  /// No cell may run empty within `step`.
  virtual void observe(double /*step*/, const States& /*states*/) {}

  /// Makes a table accurate over these concentrations of each species, of which it serves one.
  /// Returns whether that changed any flux.
  virtual bool cover(std::span<const Range> /*concentrations*/, u32 /*species*/) { return false; }

  /// Forgets all measurements, and makes the next ones this many times as precise.
  virtual void sharpen(double /*factor*/) {}

  /// The measurements that outlive a step.
  [[nodiscard]] virtual std::vector<double> save() const { return {}; }
  virtual void restore(const std::vector<double>& /*saved*/) {}

  /// Those of its tables, unless these only guide fresh boxes of a lattice.
  [[nodiscard]] virtual std::vector<ClosureRow> rows() const { return {}; }
};

}  // namespace fluxwalk
