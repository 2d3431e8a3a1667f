#pragma once
// The hops of particles that only exclude one another. In equilibrium a bond carries the flux
//
//   g = p(particle on one end) p(hole on the other) rate
//
// each way. The conductivity of that network is their mobility if no hop remembers another. It is
// exact for a lone particle and for a lone hole. For any other gas the network still gives the
// corrected steps that make the estimators quiet, and shows which hops are a flicker.

#include "kernels/crystal/landscape.hpp"
#include "kernels/crystal/network.hpp"

namespace fluxwalk::crystal {

struct IdealGasOptions {
  BySpecies potentials;
  bool is_full = false;  ///< Every site but the hop's own two counts as taken.
  u32 axis = 0;          ///< along which several species are measured
  /// A bond above the critical conductance gets one of this many times that in series.
  double flicker_cap = infinity;
  double accuracy = 1e-10;
  u32 wanted_axes = 1;  ///< as a set of bits. The slowest of them sets the critical conductance.
};

/// The logarithm of each bond's flux g.
std::vector<double> log_fluxes(const Lattice& lattice, const Landscape& landscape,
                               const IdealGasOptions& options);

/// How far the barrier of a bond can lie from that of the ideal gas, as its neighbours change.
Range barrier_changes(const Lattice& lattice, const Landscape& landscape, std::size_t bond,
                      bool is_full);

/// Sums are for one site, and over the bonds.
struct IdealGas {
  IdealGas(const Lattice& lattice, const Landscape& landscape, const IdealGasOptions& options);

  std::vector<Channels> steps;  ///< by bond, between the corrected sites of the slowed network
  std::vector<double> slowing;  ///< by bond: the factor on its rates

  Products mobility{};         ///< of g step step, for the true rates
  Products slowed_mobility{};  ///< the same for the slowed ones
  Products uncorrelated{};     ///< of g d d, for the true rates and vectors

  double hop_rate = 0;  ///< of 2 g, slowed
  /// The same with no bond above the critical conductance. The rest mostly leads straight back.
  double useful_hop_rate = 0;
};

/// The channels of a bond's vector.
Channels channels_of(const Vector3& vector, u32 species, u32 species_count, u32 axis);

/// The number of independent directions in which the hops of these species, as a set of bits, cross
/// the crystal, and whether any has a part along each axis.
struct Connections {
  Connections(const Lattice& lattice, u32 species);

  u32 dimensions = 0;
  std::array<bool, 3> along{};
};

}  // namespace fluxwalk::crystal
