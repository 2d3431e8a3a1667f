#pragma once
// What a data-parallel kernel is. It is a struct of pointers and numbers, and does the work of one
// item of one member of a batch. An item is a cell, a face or a node, and a member is a solution.
//
//   void operator()(u32 member, u32 item) const                 for `Executor::for_each`
//   void operator()(u32 member, u32 item, Total& total) const   for `Executor::reduce`
//
// A `Total` starts as the total of nothing, and has `include(const Total&)`.
//
// Items do not depend on one another. A kernel for `for_each` may have `specialise(begin, end,
// run)`, which covers a range of items with calls of `run(version, from, to)`. A version is the
// same kernel with some of its cases fixed, so that a CPU can drop their branches and use vectors.
//
// Floating-point sums depend on their order, so both back ends add in one fixed tree. Items are cut
// into chunks. Item i of a chunk goes to lane i mod n, which takes its items in rising order. Lane
// l then includes lane l + n/2, and so on by halves. The chunks' totals go through lanes again.

#include <array>
#include <bit>
#include <type_traits>

#include "base/portable.hpp"

namespace fluxwalk {

class DeviceContext;

inline constexpr u32 largest_batch = 16;

template <class T>
using ByMember = std::array<T, largest_batch>;

/// Some of the members of a batch. A loop over it gives their numbers in rising order.
struct Members {
  u32 bits = 0;

  /// Members 0 to `count` - 1.
  static constexpr Members first(std::size_t count) { return {(u32{1} << count) - 1}; }

  [[nodiscard]] bool empty() const { return bits == 0; }
  [[nodiscard]] u32 count() const { return static_cast<u32>(std::popcount(bits)); }
  [[nodiscard]] bool has(u32 member) const { return (bits >> member & 1) != 0; }
  /// One more than the highest number.
  [[nodiscard]] u32 extent() const { return static_cast<u32>(std::bit_width(bits)); }
  void add(u32 member) { bits |= u32{1} << member; }
  void remove(u32 member) { bits &= ~(u32{1} << member); }
  Members operator&(Members other) const { return {bits & other.bits}; }
  bool operator==(const Members&) const = default;

  // A set is its own iterator, which steps on by dropping the lowest member.
  [[nodiscard]] Members begin() const { return *this; }
  [[nodiscard]] static Members end() { return {}; }
  u32 operator*() const { return static_cast<u32>(std::countr_zero(bits)); }
  void operator++() { bits &= bits - 1; }
};

/// For work that all the solutions share.
inline constexpr Members one_member = Members::first(1);

/// A row of values for each member, in the memory of the executor that runs the kernel.
template <class T>
struct Rows {
  T* data = nullptr;
  std::size_t pitch = 0;  ///< from the start of one row to the start of the next

  FLUXWALK_INLINE T* operator[](std::size_t member) const { return data + member * pitch; }

  /// The same rows without their first `count` values, such as those of earlier species.
  [[nodiscard]] Rows skip(std::size_t count) const {
    return {data == nullptr ? data : data + count, pitch};
  }

  /// The rows from this one on.
  [[nodiscard]] Rows from(std::size_t row) const { return {data + row * pitch, pitch}; }

  template <class Const>
  requires(std::is_same_v<Const, const T> && !std::is_const_v<T>) operator Rows<Const>() const {
    return {data, pitch};
  }
};

inline constexpr u32 most_reduction_lanes = 256;
inline constexpr u32 items_per_lane = 8;
inline constexpr u32 reduction_chunk = most_reduction_lanes * items_per_lane;

/// A power of two. Fewer items get fewer lanes, which keeps the tree cheap for a CPU.
FLUXWALK_INLINE u32 reduction_lanes(u32 items) {
  u32 lanes = 1;
  while (lanes < most_reduction_lanes && lanes * items_per_lane < items) lanes *= 2;
  return lanes;
}

/// The launchers of the GPU, which data_parallel.cuh compiles for each kernel. A reduction waits
/// for its totals, which are on the host.
template <class Kernel>
void for_each_on_gpu(const DeviceContext& context, Members members, u32 items,
                     const Kernel& kernel);
template <class Kernel>
void reduce_on_gpu(const DeviceContext& context, Members members, u32 items, const Kernel& kernel,
                   typename Kernel::Total* totals);

}  // namespace fluxwalk
