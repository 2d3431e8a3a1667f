#pragma once
// What the laws of a species' faces read: the mesh, the closure, the formulas and the solutions.

#include "macro/closure/closure_view.hpp"
#include "macro/resolution/average_view.hpp"
#include "macro/transport/mean_diffusivity.hpp"

namespace fluxwalk {

/// From a cell's centre to one of its faces.
struct HalfCell {
  u32 cell;
  u32 axis;
  u32 index;  ///< of the cell along that axis
  u32 end;    ///< 0 for the low face, and 1 for the high one
};

/// Gives all lanes the place of one point of a cell's average, or the cell's centre if it is null.
template <u32 Width>
FLUXWALK_INLINE void set_place(Interpreter<Width>& interpreter, const MeshView& mesh,
                               const Coordinates& place, const double* position = nullptr) {
  for (u32 axis = 0; axis < 3; ++axis) {
    const bool given = position != nullptr && !std::isnan(position[axis]);
    interpreter.set_all_lanes(variable::x + axis,
                              given ? position[axis] : mesh.centre[axis][place[axis]]);
  }
}

/// The same for the centre of the face that a half cell ends at.
FLUXWALK_INLINE void set_place_on_face(Interpreter<1>& interpreter, const MeshView& mesh,
                                       const HalfCell& half) {
  set_place(interpreter, mesh, mesh.place_of(half.cell));
  interpreter.set_all_lanes(variable::x + half.axis, mesh.face[half.axis][half.index + half.end]);
}

/// A fault's `field` is a material's number plus one of these, or else the last plus twice a side's
/// number for its value, and one more for its transfer. Those before the velocity's depend on the
/// concentrations.
inline constexpr u32 fields_per_kind = 256;
inline constexpr u32 first_diffusivity_field = 0;
inline constexpr u32 first_control_field = fields_per_kind;
inline constexpr u32 first_clustering_field = 2 * fields_per_kind;
inline constexpr u32 first_knudsen_field = 3 * fields_per_kind;
inline constexpr u32 first_velocity_field = 4 * fields_per_kind;
inline constexpr u32 first_solubility_field = 5 * fields_per_kind;
inline constexpr u32 first_side_field = 6 * fields_per_kind;

/// What the formulas of one species may read of the solutions that a batch has.
struct SolutionView {
  std::size_t first_solution = 0;
  u32 species = 1;
  Rows<const double> concentration{};  ///< of all species
  u32 series_count = 0;
  Rows<const double> series{};          ///< those that the sides use
  Rows<const double> series_margins{};  ///< how far each may be off
};

/// The base coefficients of one species.
struct BaseCoefficients {
  const ProgramView* programs;  ///< by material, for the diffusivity
  const AverageView* averages;  ///< by material
  double* values;               ///< of the diffusivity by cell, where it uses no species
  /// If any is averaged, each half of each axis has a row of `values`, this far apart. Else it is
  /// 0.
  std::size_t pitch;
  const double* turning_points;
  /// By material. Their outputs are the velocity along each axis, and the solubility.
  const ProgramView* face_programs;
  double* velocities;  ///< by half of an axis, and then by cell; null unless some material's vary
  /// By material. Their outputs are each control of a local law, and its derivative by c.
  const ProgramView* control_programs;

  [[nodiscard]] FLUXWALK_INLINE double& operator[](const HalfCell& half) const {
    return values[(2 * half.axis + half.end) * pitch + half.cell];
  }
};

struct FaceInputs {
  MeshView mesh;
  ClosureView closure;
  BaseCoefficients base;
  SolutionView solutions;

  [[nodiscard]] FLUXWALK_INLINE std::size_t table_row(std::size_t solution) const {
    return solution == closure.guide ? closure.guide_table_row : solution;
  }
};

/// Scales a half cell's conductance if matter drifts `towards` a face that holds it back.
FLUXWALK_INLINE void allow_for_wall_layer(MeanDiffusivity& conductance, double towards,
                                          double occupancy) {
  if (!(towards > 0 && conductance.value > 0)) return;
  const double peclet = 2 * towards / conductance.value;
  const double factor = wall_layer_factor(peclet, occupancy);
  const double slope = wall_layer_slope(peclet, factor);
  conductance = {factor * conductance.value, slope * conductance.by_low,
                 slope * conductance.by_high};
}

}  // namespace fluxwalk
