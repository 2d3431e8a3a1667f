#pragma once

#include "rng/generator.hpp"
#include "rng/philox.hpp"

// NVRTC finds none of the toolkit's headers, so its kernels take the same Philox from philox.hpp.
#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#define FLUXWALK_HAS_CURAND
#include <curand_kernel.h>
#endif

namespace fluxwalk {

/// Every use of random numbers. Two purposes never share a stream.
enum class Purpose : u32 {
  colour,
  analog,
  porous,
  lattice_gas,
  rule,
  crystal,
  disorder,
  tracer,
  tracer_start,
  depth_profile
};

inline constexpr u32 most_replicas = u32{1} << 10;
inline constexpr u32 most_lanes = u32{1} << 18;

/// The random words of one lane of work in one round: cuRAND's subsequence
/// `purpose << 60 | replica << 50 | lane << 32 | box`, from the generator's offset on.
template <class W>
class Stream {
 public:
  FLUXWALK_INLINE Stream(Generator generator, Purpose purpose, W replica, W box, W lane)
      : generator_(generator),
        low_(box),
        high_(static_cast<u32>(purpose) << 28 | replica << 18 | lane) {}

  /// Words 4 `index` to 4 `index` + 3.
  [[nodiscard]] FLUXWALK_INLINE Block<W> block(u32 index) const {
    [[maybe_unused]] const auto key_low = static_cast<u32>(generator_.seed);
    [[maybe_unused]] const auto key_high = static_cast<u32>(generator_.seed >> 32);
#if defined(__CUDA_ARCH__) && defined(FLUXWALK_HAS_CURAND)
    const uint4 words =
        curand_Philox4x32_10({index, generator_.round, low_, high_}, {key_low, key_high});
    return {words.x, words.y, words.z, words.w};
#else
    return philox<W>({broadcast<W>(index), broadcast<W>(generator_.round), low_, high_}, key_low,
                     key_high);
#endif
  }

 private:
  Generator generator_;
  W low_;
  W high_;
};

/// The words of cuRAND's Philox state that hold a `Generator`, for code that lacks its header.
struct PhiloxStateWords {
  static constexpr u32 round = 1;
  static constexpr u32 key = 8;

  FLUXWALK_INLINE static Generator generator_of(const u32* state) {
    return {u64{state[key + 1]} << 32 | state[key], state[round]};
  }
};

#ifdef FLUXWALK_HAS_CURAND
static_assert(offsetof(curandStatePhilox4_32_10_t, ctr.y) ==
                  sizeof(u32) * PhiloxStateWords::round &&
              offsetof(curandStatePhilox4_32_10_t, key) == sizeof(u32) * PhiloxStateWords::key);

FLUXWALK_INLINE Generator generator_of(const curandStatePhilox4_32_10_t& state) {
  return {u64{state.key.y} << 32 | state.key.x, state.ctr.y};
}
#endif

}  // namespace fluxwalk
