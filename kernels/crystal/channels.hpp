#pragma once
// A displacement has four channels. With one species they are its x, y and z, and with several they
// are each species' part along one axis. So one walk gives a tensor or an Onsager matrix.

#include <array>

#include "base/portable.hpp"

namespace fluxwalk::crystal {

inline constexpr u32 most_species = 4;
inline constexpr u32 most_site_kinds = 32;
inline constexpr u32 channel_count = 4;
inline constexpr u32 product_count = channel_count * (channel_count + 1) / 2;

template <class T>
using ChannelsOf = std::array<T, channel_count>;

/// A symmetric matrix over the channels, as its lower triangle by rows.
template <class T>
using ProductsOf = std::array<T, product_count>;

using Channels = ChannelsOf<double>;
using Products = ProductsOf<double>;
using BySpecies = std::array<double, most_species>;

FLUXWALK_INLINE constexpr u32 product_of(u32 a, u32 b) {
  return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
}

/// Calls `visit(product, a, b)` for each pair of channels with b <= a.
template <class Visit>
FLUXWALK_INLINE void for_each_product(Visit visit) {
  FLUXWALK_UNROLL
  for (u32 a = 0; a < channel_count; ++a) {
    FLUXWALK_UNROLL
    for (u32 b = 0; b < channel_count; ++b) {
      if (b <= a) visit(product_of(a, b), a, b);
    }
  }
}

/// Adds `weight` times the outer product of a vector with itself.
template <class T, class Component>
FLUXWALK_INLINE void add_square(ProductsOf<T>& sum, T weight, const ChannelsOf<Component>& vector) {
  for_each_product([&](u32 product, u32 a, u32 b) FLUXWALK_INLINE_LAMBDA {
    sum[product] += weight * static_cast<T>(vector[a]) * static_cast<T>(vector[b]);
  });
}

}  // namespace fluxwalk::crystal
