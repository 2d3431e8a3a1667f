#pragma once
// Chooses the grids on which a run is repeated to find the error of its own.
//
// A grid twice as fine is the better judge, and small grids get one. A large grid gets one twice as
// coarse, which costs a fraction of one solution. Planes where two materials meet stay faces, and
// move to where the region's formula really has its edge.

#include "macro/closure/closure.hpp"
#include "macro/transport/problem.hpp"

namespace fluxwalk {

/// A plane that bounds stretches of cells in two grids, as the number of its face in each. No
/// interpolation reaches across it.
struct Seam {
  std::size_t from;
  std::size_t to;
};

struct OtherGrid {
  Grid grid;
  std::array<std::vector<Seam>, 3> seams;  ///< from this to the own grid, along each changed axis
  bool finer = true;
  bool has_staircase = false;  ///< Some region's edge is no plane, so each grid draws it anew.
};

/// One grid, or two if some axes are refined and others coarsened; none if nothing varies in place.
/// `cell_materials` is by species. It may be empty, and the regions' edges are then left out.
std::vector<OtherGrid> choose_other_grids(const Problem& problem,
                                          const std::vector<std::vector<Material>>& materials,
                                          std::span<const std::span<const u8>> cell_materials);

}  // namespace fluxwalk
