#pragma once
// The right-hand side of the problem and its Jacobian, for all species and a batch of solutions:
//
//   storage dc/dt = gain(c, t).

#include <deque>
#include <optional>

#include "kernels/formula/program.hpp"
#include "macro/transport/cell_kernels.hpp"
#include "macro/transport/step_failure.hpp"
#include "macro/transport/system.hpp"

namespace fluxwalk {

/// The totals of one species in one solution.
struct Balance {
  SideTotals sides;
  SourceTotals source;

  /// Why a trial value could not be the answer: it is outside the domain of some formula.
  std::optional<StepFailure> trespass{};

  [[nodiscard]] Exchange rates() const { return {sides.inflow, source.made}; }
  /// The sum of the sizes of all that `rates` adds up.
  [[nodiscard]] double turnover() const { return sides.turnover + source.turnover; }
};

class Transport {
 public:
  struct Options {
    bool finds_surfaces = false;  ///< also where a side prescribes the flux
    bool is_trial = false;        ///< A `trespass` is then noted, and fails no member.
    /// By species and member: a concentration that counts as large, even if no cell has it now.
    std::span<const ByMember<double>> peaks{};
  };

  /// For batches of up to `members`, on an executor with the same memory as the system's.
  Transport(const System& system, const Executor& executor, std::size_t members);

  /// Fills all that follows, for those `members` of the batch that do not fail.
  void evaluate(SolutionBatch& batch, Members members, double time,
                Rows<const double> concentration, const Options& options);

  /// The state of every face of one species. `concentration` is that solution's.
  std::vector<FaceState> states(u32 species, std::size_t solution, double time,
                                const double* concentration);

  /// The faces' part of -d(gain)/dc. Its excess is `side_drain`, and it has no coupling.
  [[nodiscard]] StencilMatrix jacobian() const;

  /// The derivative of one species' source by another's concentration; null if all are zero.
  [[nodiscard]] Rows<double> growth(u32 species, u32 by) const {
    return system_.part(growth_.rows(), species * system_.species() + by);
  }
  [[nodiscard]] Rows<double> flows(u32 species) const { return links_of(flows_, species); }
  [[nodiscard]] Rows<Crossing> crossings(u32 species) const;

  // These are by species and then by cell, as `BalanceCells` describes them.
  RowArray gain;
  RowArray side_drain;
  RowArray drain;
  std::vector<ByMember<Balance>> balances;  ///< by species

 private:
  /// The compiled formulas of one species.
  struct Formulas {
    std::deque<Program> diffusivities;  ///< by material
    std::deque<Program> sides;
    std::optional<Program> source;
    Array<ProgramView> diffusivity_views;
    Array<AverageView> diffusivity_averages;
    Array<double> base_diffusivity;
    std::size_t base_pitch = 0;  ///< as in `BaseDiffusivities`

    /// Of the source, the sides and then the diffusivities, at the present time.
    std::vector<std::shared_ptr<const Averages::Points>> points;
    bool uses_time = false;
    bool diffusivity_uses_time = false;
    bool diffusivity_uses_concentration = false;
    bool source_uses_own = false;
    std::optional<double> time;  ///< the one that they were last set to
    Fault fault;                 ///< of the base diffusivity then
  };

  void compile(u32 species);
  void find_points(u32 species, double time);
  void set_time(u32 species, double time);
  template <FaceKind Kind>
  [[nodiscard]] FaceLaw<Kind> law(u32 species) const;
  [[nodiscard]] Rows<double> links_of(const RowArray& array, u32 species) const {
    return array.rows().skip(std::size_t{species} * system_.mesh.view().stencil.entries());
  }

  void compute_faces(SolutionBatch& batch, Members members, u32 species, Rows<const double> own,
                     const Options& options);
  void compute_source(Members members, u32 species, Rows<const double> concentration,
                      const Options& options);
  void note_trespass(SolutionBatch& batch, u32 member, u32 species, const StepFailure& failure,
                     const Options& options);
  [[nodiscard]] BaseDiffusivities base_diffusivities(u32 species) const;
  [[nodiscard]] StepFailure explain(u32 species, const Fault& fault) const;

  const System& system_;
  const Executor& executor_;
  std::deque<Formulas> formulas_;
  RowArray flows_;
  RowArray forward_;
  RowArray backward_;
  RowArray growth_;
  Array<Crossing> crossings_;
  Array<FaceState> states_;
};

}  // namespace fluxwalk
