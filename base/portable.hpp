#pragma once
// The marks of code that is written once for the CPU and the GPU, and the integers that it uses.

#include <cstddef>
#include <cstdint>

// FLUXWALK_INLINE is always inlined, which also keeps code that is compiled for one instruction set
// from being linked for another. FLUXWALK_OUTLINE never is, which keeps large functions from being
// compiled once for every caller.
#ifdef __CUDACC__
#define FLUXWALK_INLINE __host__ __device__ __forceinline__
#define FLUXWALK_OUTLINE __host__ __device__ __noinline__ inline
#else
#define FLUXWALK_INLINE __attribute__((always_inline)) inline
#define FLUXWALK_OUTLINE __attribute__((noinline)) inline
#endif

#define FLUXWALK_INLINE_LAMBDA __attribute__((always_inline))

#ifdef __CUDACC__
#define FLUXWALK_UNROLL _Pragma("unroll")
#else
#define FLUXWALK_UNROLL _Pragma("GCC unroll 32")
#endif

// For an outer loop over small arrays, which a GPU keeps in registers only if it is unrolled.
#ifdef __CUDA_ARCH__
#define FLUXWALK_UNROLL_ON_GPU _Pragma("unroll")
#else
#define FLUXWALK_UNROLL_ON_GPU
#endif

// For a loop with a long body, which copies would only make slow to compile.
#ifdef __CUDA_ARCH__
#define FLUXWALK_KEEP_LOOP _Pragma("unroll 1")
#else
#define FLUXWALK_KEEP_LOOP
#endif

// A GPU thread waits for each load in turn, unless a loop of unknown length is partly unrolled.
#ifdef __CUDA_ARCH__
#define FLUXWALK_OVERLAP_LOADS _Pragma("unroll 8")
#else
#define FLUXWALK_OVERLAP_LOADS
#endif

#if defined(__clang__) || defined(__CUDACC__)
#define FLUXWALK_INDEPENDENT_ITERATIONS
#else
#define FLUXWALK_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace fluxwalk {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

}  // namespace fluxwalk
