#pragma once
// What a closure hands to the kernels, in the memory of their executor.

#include "macro/closure/table_view.hpp"

namespace fluxwalk {

/// A site is where one measurement applies: a face, or when tabulated all the faces of a material
/// along an axis. Without one, the measured factors are 1.
inline constexpr u32 no_site = ~u32{0};

struct MaterialView {
  std::array<double, 3> velocity{};
  double flux_share = 1;
  double capacity = infinity;
  bool diffusivity_uses_position = false;
  bool diffusivity_uses_concentration = false;
  std::array<u32, 3> site{no_site, no_site, no_site};  ///< by axis, unless faces have their own
  TableView table{};
  std::array<double, 3> guide_factor{1, 1, 1};  ///< by axis: the guide's diffusivity factor
};

/// The sites of the half cells on the two sides of a face.
struct FaceSites {
  u32 low = no_site;
  u32 high = no_site;
};

/// The concentrations at the two ends of a face, and the base diffusivity between them.
struct FaceState {
  double low = 0;
  double high = 0;
  double diffusivity = 0;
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
};

}  // namespace fluxwalk
