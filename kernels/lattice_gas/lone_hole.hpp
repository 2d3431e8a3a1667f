#pragma once
// The exact limit of a full lattice with traps.
//
// A lone hole moves to a site at the rate w of the particle there, which is exp(-depth) on a trap,
// and it spends a time proportional to w on each site. So it diffuses as a network conducts whose
// links are w_i w_j. An interaction multiplies all its rates alike. Boxes of walkers would hold too
// few holes to show this, so the network is solved, for random periodic samples of the traps.

#include "kernels/engine/engine.hpp"
#include "kernels/lattice_gas/gas.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {

/// The share of its mobility without memory that a lone hole keeps, as both coefficients.
Measurement share_kept_by_lone_hole(Engine& engine, const Gas& gas, const Sampling& sampling);

}  // namespace fluxwalk
