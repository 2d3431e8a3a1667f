#pragma once
// The flux through a face of a material with a local law: the controls at its two ends, what a
// fresh box adds, and the checks that the law still holds there.

#include "macro/transport/face_inputs.hpp"
#include "macro/transport/local_flux.hpp"

namespace fluxwalk {

/// Another species' concentration on the face of a half cell: on the line to the next cell's, or
/// on a side, on that from the cell before. `values` are that species'.
FLUXWALK_INLINE double value_on_face(const MeshView& mesh, const double* values,
                                     const HalfCell& half) {
  constexpr double least_share = 1e-3;  // of the cell's value, so that a logarithm stays finite
  const Stencil& stencil = mesh.stencil;
  const u32 count = stencil.count[half.axis];
  if (count == 1) return values[half.cell];
  const bool is_side =
      !stencil.periodic[half.axis] && half.index == (half.end == 1 ? count - 1 : 0);
  const u32 index = (half.index + ((half.end == 1) != is_side ? 1 : count - 1)) % count;
  const double other = values[half.cell + (index - half.index) * stencil.stride[half.axis]];
  const double* nearness = mesh.per_half_width[half.axis];
  const double share = nearness[index] / (nearness[index] + nearness[half.index]);
  return std::max(values[half.cell] + (is_side ? -share : share) * (other - values[half.cell]),
                  least_share * values[half.cell]);
}

/// At the centre of a half cell's cell, or on its face.
FLUXWALK_OUTLINE LocalPoint local_point(const FaceInputs& inputs, std::size_t solution,
                                        HalfCell half, bool on_face, double concentration,
                                        Fault& fault) {
  const auto& [mesh, closure, base, solutions] = inputs;
  const u32 number = closure.cell_material[half.cell];
  LocalPoint point;
  if (closure.local_laws[number].controls == 0) return point;
  Interpreter<1> interpreter(base.control_programs[number]);
  set_place(interpreter, mesh, mesh.place_of(half.cell));
  if (on_face) {
    const double face = mesh.face[half.axis][half.index + half.end];
    interpreter.set_all_lanes(variable::x + half.axis,
                              face + local_inset * (mesh.centre[half.axis][half.index] - face));
  }
  interpreter.set_all_lanes(variable::concentration, std::max(concentration, 0.0));
  for (u32 one = 0; solutions.species > 1 && one < solutions.species; ++one) {
    const double* values = solutions.concentration[solution - solutions.first_solution] +
                           std::size_t{one} * mesh.cells();
    interpreter.set_all_lanes(
        variable::first_species + one,
        std::max(on_face ? value_on_face(mesh, values, half) : values[half.cell], 0.0));
  }
  interpreter.run();
  for (u32 k = 0; k < closure.local_laws[number].controls; ++k) {
    const double value = fault.check(interpreter.output(2 * k)[0], {-infinity, infinity},
                                     first_control_field + number, half.cell);
    const double slope = interpreter.output(2 * k + 1)[0];
    point.controls[k] = std::isfinite(value) ? value : 0;
    point.slopes[k] = std::isfinite(slope) && concentration >= 0 ? slope : 0;
  }
  return point;
}

/// Through a material with a local law: from the centre of `near` to that of `far`, or through
/// one half cell if they are the same. `face` is the number of the face that they end at. One that
/// `holds_back` the drift may have a layer piled against it.
FLUXWALK_OUTLINE FaceFlux through_local_law(const FaceInputs& inputs, std::size_t solution,
                                            u32 face, HalfCell near, HalfCell far, double low,
                                            double high, bool holds_back, Fault& fault) {
  // A front in the walkers' own concentration may start as a step, and soon spreads.
  constexpr double largest_at_a_front = 1;
  const auto& [mesh, closure, base, solutions] = inputs;
  const u32 number = closure.cell_material[near.cell];
  const bool is_half = near.end == far.end;
  const LocalPoint first =
      local_point(inputs, solution, near, is_half && near.end == 0, low, fault);
  const LocalPoint second =
      local_point(inputs, solution, far, is_half && near.end == 1, high, fault);
  const double distance = 1 / mesh.per_half_width[near.axis][near.index] +
                          (is_half ? 0 : 1 / mesh.per_half_width[far.axis][far.index]);
  const LocalCoefficients* correction = nullptr;
  if (closure.local_sites != nullptr && solution != closure.guide) {
    const FaceSites both = closure.local_sites[face];
    correction = closure.local_corrections[solution] +
                 (near.end == 0 && both.high != no_site ? both.high : both.low);
  }
  LocalStretch stretch =
      read_local_law(closure.local_laws[number], inputs.table_row(solution), near.axis, first,
                     second, distance, (low + high) / 2, correction);
  if (solution == 0 && closure.guide != 0) {
    bool reads_own = false;
    for (const double slope : first.slopes) reads_own |= slope != 0;
    for (const double slope : second.slopes) reads_own |= slope != 0;
    fault.check(stretch.collective_diffusivity, {0, infinity}, first_clustering_field + number,
                near.cell);
    fault.check(stretch.knudsen_number,
                {0, reads_own ? +largest_at_a_front : +largest_knudsen_number},
                first_knudsen_field + number, near.cell);
  }
  if (holds_back)
    allow_for_wall_layer(stretch.conductance,
                         near.end == 1 ? stretch.velocity.value : -stretch.velocity.value, 0);
  return flux_through(stretch, low, high);
}

}  // namespace fluxwalk
