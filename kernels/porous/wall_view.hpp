#pragma once
// The smooth walls of a pore image, as molecules read them.
//
// A level is stored at each voxel's centre: positive in the pores, and negative in the solid. The
// wall is where its trilinear interpolation is 0. A cell is the cube between eight centres. Along
// an axis of n voxels there are n + 1 cells, and cell i lies between voxels i - 1 and i, so the
// first and the last cell reach half a voxel beyond the image.
//
// Each cell has one word, with the levels of its four corners at low x in 7 bits each. The other
// four are in the next word along x. The word's top 4 bits are the cell's clearance: how many cells
// away the nearest one with a wall is, along the axis on which it is furthest. So a molecule
// crosses open space in long strides, and needs one load for each.

#include <array>

#include "rng/real.hpp"

namespace fluxwalk {

using RealVector = std::array<Real, 3>;

FLUXWALK_INLINE Real dot(const RealVector& a, const RealVector& b) {
  return fused(a[0], b[0], fused(a[1], b[1], a[2] * b[2]));
}

struct WallLayout {
  static constexpr u32 level_bits = 7;
  static constexpr u32 first_open_level = 64;
  static constexpr u32 clearance_shift = 28;
  static constexpr u32 most_clearance = 15;

  /// From a cell's word to the next along each axis. It is 0 along an axis of one voxel, which has
  /// one cell, and along which nothing changes. Each row along x has one more word than cells.
  std::array<u32, 3> stride;
  std::array<float, 3> voxels;
  std::array<float, 3> voxels_per_length;  ///< 0 along an axis of one voxel
  u32 periodic;
};

/// The level along a straight line: a cubic in the length flown.
struct LevelAlongRay {
  std::array<Real, 4> terms;

  [[nodiscard]] FLUXWALK_INLINE Real at(Real length) const {
    return fused(fused(fused(terms[3], length, terms[2]), length, terms[1]), length, terms[0]);
  }

  /// Where its slope turns from negative to positive, if it does. Of the two forms of a quadratic's
  /// root, this takes the one in which nothing cancels.
  [[nodiscard]] FLUXWALK_INLINE Real local_minimum() const {
    const Real discriminant = fused(terms[2], terms[2], -3 * terms[3] * terms[1]);
    const Real root = ordinary_square_root(discriminant > 1e-20F ? discriminant : real(1e-20F));
    const auto bends_up = terms[2] > 0;
    return (bends_up ? -terms[1] : root - terms[2]) / (bends_up ? terms[2] + root : 3 * terms[3]);
  }
};

/// The level within a cell: the sum of a coefficient times each product of x, y and z.
struct CellLevel {
  Real constant, x, y, z, xy, xz, yz, xyz;

  /// From the words at the cell's two ends along x.
  FLUXWALK_INLINE static CellLevel between(RealBits low_word, RealBits high_word) {
    // A level becomes the last bits of 2^23, which is quicker than a conversion. The 2^23 cancels.
    const auto corner = [](RealBits word, u32 number) FLUXWALK_INLINE_LAMBDA {
      return from_bits((word >> WallLayout::level_bits * number & 127) | 0x4b000000);
    };
    const auto bilinear = [&](RealBits word) FLUXWALK_INLINE_LAMBDA {
      const Real along_y = corner(word, 1) - corner(word, 0);
      return std::array<Real, 4>{corner(word, 0), along_y, corner(word, 2) - corner(word, 0),
                                 corner(word, 3) - corner(word, 2) - along_y};
    };
    const std::array<Real, 4> low = bilinear(low_word);
    const std::array<Real, 4> high = bilinear(high_word);
    const Real level = low[0] - (0x1p23F + WallLayout::first_open_level) + 0.5F;
    return {level,  high[0] - low[0], low[1], low[2], high[1] - low[1], high[2] - low[2],
            low[3], high[3] - low[3]};
  }

  [[nodiscard]] FLUXWALK_INLINE RealVector gradient(const RealVector& at) const {
    const Real twist = fused(xyz, at[2], xy);
    return {fused(twist, at[1], fused(xz, at[2], x)), fused(twist, at[0], fused(yz, at[2], y)),
            fused(fused(xyz, at[1], xz), at[0], fused(yz, at[1], z))};
  }

  [[nodiscard]] FLUXWALK_INLINE Real value(const RealVector& at) const {
    return fused(gradient(at)[0], at[0],
                 fused(fused(yz, at[2], y), at[1], fused(z, at[2], constant)));
  }

  /// Rounding may have left the start just inside the wall. It then counts as on it.
  [[nodiscard]] FLUXWALK_INLINE LevelAlongRay along(const RealVector& from,
                                                    const RealVector& velocity) const {
    const Real start = value(from);
    const RealVector twists{fused(xyz, from[0], yz), fused(xyz, from[1], xz),
                            fused(xyz, from[2], xy)};
    const RealVector pairs{velocity[1] * velocity[2], velocity[0] * velocity[2],
                           velocity[0] * velocity[1]};
    return {{start > 0 ? start : real(0), dot(gradient(from), velocity), dot(twists, pairs),
             xyz * velocity[0] * pairs[0]}};
  }
};

}  // namespace fluxwalk
