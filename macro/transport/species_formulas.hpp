#pragma once

#include <deque>
#include <optional>

#include "kernels/formula/program.hpp"
#include "macro/transport/side_kernels.hpp"
#include "macro/transport/step_failure.hpp"
#include "macro/transport/system.hpp"

namespace fluxwalk {

/// The compiled formulas of one moving species' materials and sides, and their values at one time.
class SpeciesFormulas {
 public:
  SpeciesFormulas(const System& system, const Executor& executor, u32 species);

  void set_time(double time);

  template <FaceKind Kind>
  [[nodiscard]] FaceLaw<Kind> law(const SolutionView& solutions) const {
    ClosureView view = closure_.view();
    if (materials_at_time_.views.size() > 0) view.materials = materials_at_time_.views.data();
    return {{system_.mesh.view(), view, base(), solutions}};
  }
  [[nodiscard]] SideConditions sides(const SolutionView& solutions) const;

  /// The simplest that serves its faces.
  [[nodiscard]] FaceKind face_kind() const { return face_kind_; }

  /// Of the base coefficients at the present time.
  [[nodiscard]] const Fault& fault() const { return fault_; }

  /// Names the formula that a kernel's fault is of.
  [[nodiscard]] StepFailure explain(const Fault& fault) const;

 private:
  void compile_materials();
  void compile_sides();
  void find_points(double time);
  [[nodiscard]] BaseCoefficients base() const;

  const System& system_;
  const Executor& executor_;
  u32 number_;
  const Species& species_;
  const Closure& closure_;
  FaceKind face_kind_;

  std::deque<Program> programs_;  ///< those of the sides, and then those of the materials
  Array<ProgramView> diffusivity_views_;
  Array<ProgramView> face_views_;
  Array<ProgramView> control_views_;
  Array<AverageView> diffusivity_averages_;
  Array<double> diffusivities_;
  std::size_t pitch_ = 0;  ///< as in `BaseCoefficients`
  Array<double> velocities_;
  MaterialsAtTime materials_at_time_;
  u32 reacting_sides_ = 0;
  u32 activity_sides_ = 0;

  /// Of the sides and then the diffusivities, at the present time.
  std::vector<std::shared_ptr<const Averages::Points>> points_;
  bool uses_time_ = false;
  bool materials_use_time_ = false;
  std::optional<double> time_;  ///< the one that they were last set to
  Fault fault_;
};

}  // namespace fluxwalk
