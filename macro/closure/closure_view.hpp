#pragma once
// What a closure hands to the kernels, in the memory of their executor.

#include "macro/closure/depth_view.hpp"
#include "macro/closure/local_law.hpp"
#include "macro/closure/table_view.hpp"

namespace fluxwalk {

/// A site is where one measurement applies: a face, or when tabulated all the faces of a material
/// along an axis. Without one, the measured factors are 1.
inline constexpr u32 no_site = ~u32{0};

struct MaterialView {
  std::array<double, 3> velocity{};  ///< unless it varies
  double flux_share = 1;
  double capacity = infinity;
  double solubility_exponent = 1;
  bool has_own_activity = false;             ///< as in `Material`
  bool diffusivity_differs_by_cell = false;  ///< at one concentration of its own species
  bool diffusivity_uses_species = false;
  bool diffusivity_uses_own_species = false;
  std::array<u32, 3> site{no_site, no_site, no_site};  ///< by axis, unless faces have their own
  TableView table{};
  std::array<double, 3> guide_factor{1, 1, 1};  ///< by axis: the guide's diffusivity factor
  std::array<DepthView, 3> depth{};             ///< by axis

  /// On a lattice the activity is `capacity` exp(chemical potential / kT), and else it is c.
  [[nodiscard]] FLUXWALK_INLINE double activity_of(std::size_t table_row,
                                                   double concentration) const {
    constexpr double fewest_holes = 1e-16;  // A full lattice has an infinite activity.
    if (table.intervals == 0) return concentration;
    const double occupancy = std::min(concentration / capacity, 1.0);
    return table.activity_coefficient(table_row, occupancy).value * concentration /
           std::max(1 - occupancy, +fewest_holes);
  }

  /// The inverse, with its slope.
  [[nodiscard]] FLUXWALK_INLINE ValueAndSlope concentration_at(std::size_t table_row,
                                                               double activity) const {
    if (table.intervals == 0) return {activity, 1};
    const ValueAndSlope occupancy = table.occupancy_at(table_row, activity / capacity);
    return {capacity * occupancy.value, occupancy.slope};
  }
};

/// The sites of the half cells on the two sides of a face.
struct FaceSites {
  u32 low = no_site;
  u32 high = no_site;
};

/// The concentrations at the two ends of a face, and the base coefficients between them.
struct FaceState {
  double low = 0;
  double high = 0;
  double diffusivity = 0;
  double velocity = 0;
};

/// A flux that a box has measured itself, and the state in which it did.
struct Observation {
  FaceState state;
  double flux = 0;
  bool has_box = false;
};

struct ClosureView {
  const MaterialView* materials = nullptr;
  const u8* cell_material = nullptr;
  const FaceSites* face_sites = nullptr;  ///< by face; null when tabulated
  Rows<const double> diffusivity_factor;  ///< by solution, then by site; may be null
  Rows<const double> drift_factor;        ///< likewise
  Rows<const Observation> observed;       ///< by solution, then by face; may be null

  /// This solution has no measurements of its own. It takes each material's `guide_factor`, and
  /// this row of a table.
  std::size_t guide = 0;
  std::size_t guide_table_row = 0;

  const LocalLawView* local_laws = nullptr;           ///< by material; null if none has one
  const FaceSites* local_sites = nullptr;             ///< by face; null without fresh boxes
  Rows<const LocalCoefficients> local_corrections{};  ///< by solution, then by those sites
};

}  // namespace fluxwalk
