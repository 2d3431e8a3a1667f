#pragma once
// Measures a crystal's transport coefficients at some fillings, each to the tolerance.
// docs/method-crystals.md has the estimators and their assumptions.

#include <optional>

#include "kernels/crystal/ideal_isotherm.hpp"
#include "kernels/crystal/medium.hpp"
#include "kernels/sampling.hpp"

namespace fluxwalk {
class Engine;
}

namespace fluxwalk::crystal {

struct Options {
  /// In hops of each particle that can move.
  double longest_window = 4096;
  /// How many times faster than the hops that cross the crystal a flicker may be, in the first box
  /// that counts.
  double flicker_cap = 32;
  /// If it is empty, the range of the rates decides.
  std::optional<HopSearch> search{};
};

struct Question {
  Filling filling;
  double kT = 1;
  u32 axis = 0;
  /// If it is not 0, the answer serves a table for a grid of so many axes, and needs no tracer.
  u32 grid_axes = 0;
};

/// Lengths are in the cell's unit. Channels are axes with one species, and else species.
struct Properties {
  BySpecies chemical_potential{};  ///< in kT
  Products onsager{};              ///< for one site
  Channels tracer_diffusivity{};

  // The rest is for one species.
  ByKind occupancy{};
  double thermodynamic_factor = 0;
  Products diffusivity{};  ///< the chemical one
  Channels haven_ratio{};
  Channels correlation_factor{};
};

struct Answer {
  Properties value{};
  Properties error{};  ///< one standard error, with the biases in it
  std::vector<Properties> replicas{};
  double bias = 0;  ///< the largest share of a wanted value that all the replicas may be off by
  bool converged = false;

  /// If it is not empty, no value means anything.
  std::string why_no_law{};
  /// Why it has not converged, unless it has only run out of steps.
  std::string caveat{};

  u32 box_sites = 0;  ///< 0 if the answer is an exact limit
  double window = 0;  ///< the longest time between two positions that were compared
  bool is_slowed = false;
};

/// Throws a `CrystalError` if a draw of the disorder gives an energy that cannot be used.
std::vector<Answer> measure_crystal(Engine& engine, const Medium& medium, const Options& options,
                                    const Sampling& sampling, std::span<const Question> questions);

}  // namespace fluxwalk::crystal
