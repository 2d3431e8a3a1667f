#pragma once
// The yardsticks of `fluxwalk bench`: each walk as a competent person would first write it, with a
// thread to a walker or box, and the library's own random numbers and functions.

#include <cmath>
#include <vector>

#include "kernels/baseline/timing.hpp"
#include "kernels/engine/engine.hpp"

namespace fluxwalk {

struct FreeBaseline {
  static constexpr std::size_t bytes_per_thread = 0;
  float step;
  float drift;
  float length;

  /// Returns the walker's net passes through its periodic box.
  template <class Uniform>
  FLUXWALK_INLINE u32 operator()(Uniform& uniform, u32 steps, const std::uint8_t* /*shared*/,
                                 std::uint8_t* /*own*/) const {
    float x = length * uniform();
    u32 passes = 0;
    for (u32 i = 0; i < steps; ++i) {
      x += drift + step * static_cast<float>(2 * static_cast<int>(uniform() < 0.5F) - 1);
      if (x >= length) {
        x -= length;
        ++passes;
      } else if (x < 0) {
        x += length;
        --passes;
      }
    }
    return passes;
  }
};

struct PorousBaseline {
  static constexpr std::size_t bytes_per_thread = 0;
  int width;
  int height;
  int depth;

  /// Walks in an image of a byte a voxel, from a random pore, and returns the last x.
  template <class Uniform>
  FLUXWALK_INLINE u32 operator()(Uniform& uniform, u32 steps, const std::uint8_t* image,
                                 std::uint8_t* /*own*/) const {
    const auto below = [&](int limit) {
      return static_cast<int>(uniform() * 0.999999F * static_cast<float>(limit));
    };
    const auto open = [&](int x, int y, int z) {
      return x >= 0 && x < width && y >= 0 && y < height && z >= 0 && z < depth &&
             image[(z * height + y) * width + x] != 0;
    };
    int x = -1;
    int y = 0;
    int z = 0;
    while (!open(x, y, z)) {
      x = below(width);
      y = below(height);
      z = below(depth);
    }
    for (u32 i = 0; i < steps; ++i) {
      const int direction = below(6);
      const int dx = static_cast<int>(direction == 0) - static_cast<int>(direction == 1);
      const int dy = static_cast<int>(direction == 2) - static_cast<int>(direction == 3);
      const int dz = static_cast<int>(direction == 4) - static_cast<int>(direction == 5);
      const int moves = static_cast<int>(open(x + dx, y + dy, z + dz));
      x += moves * dx;
      y += moves * dy;
      z += moves * dz;
    }
    return static_cast<u32>(x);
  }
};

/// Knudsen flight through a periodic cube of floats, whose interpolation is 0 on the walls.
struct FlightBaseline {
  static constexpr std::size_t bytes_per_thread = 0;
  static constexpr float stride = 0.2F;  ///< in voxels
  using Vector3 = std::array<float, 3>;
  u32 side;  ///< a power of two

  [[nodiscard]] FLUXWALK_INLINE float level(const float* levels, const Vector3& at) const {
    const Vector3 low{floorf(at[0]), floorf(at[1]), floorf(at[2])};
    const auto corner = [&](int x, int y, int z) {
      const auto wrap = [&](u32 axis, int step) {
        return static_cast<u32>(static_cast<int>(low[axis]) + step) & (side - 1);
      };
      return levels[(wrap(2, z) * side + wrap(1, y)) * side + wrap(0, x)];
    };
    const auto mix = [&](float a, float b, u32 axis) {
      return fmaf(at[axis] - low[axis], b - a, a);
    };
    const auto line = [&](int y, int z) { return mix(corner(0, y, z), corner(1, y, z), 0); };
    return mix(mix(line(0, 0), line(1, 0), 1), mix(line(0, 1), line(1, 1), 1), 2);
  }

  /// A step is a wall hit. Returns the last x.
  template <class Uniform>
  FLUXWALK_INLINE u32 operator()(Uniform& uniform, u32 steps, const std::uint8_t* bytes,
                                 std::uint8_t* /*own*/) const {
    const auto* levels = reinterpret_cast<const float*>(bytes);
    const auto along = [](const Vector3& from, const Vector3& way, float length) {
      return Vector3{fmaf(length, way[0], from[0]), fmaf(length, way[1], from[1]),
                     fmaf(length, way[2], from[2])};
    };
    const auto unit = [&](const Vector3& v) {
      return along({}, v, 1 / sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + 1e-20F));
    };
    const auto any_way = [&] {
      const std::array<float, 4> normals = uniform.four_normals();
      return unit({normals[0], normals[1], normals[2]});
    };
    Vector3 place{};
    do {
      place = along({}, {uniform(), uniform(), uniform()}, static_cast<float>(side));
    } while (level(levels, place) <= 0);
    Vector3 heading = any_way();
    for (u32 hits = 0; hits < steps;) {
      if (const Vector3 next = along(place, heading, stride); level(levels, next) > 0) {
        place = next;
        continue;
      }
      float half = stride;
      for (int i = 0; i < 4; ++i) {
        const Vector3 next = along(place, heading, half /= 2);
        if (level(levels, next) > 0) place = next;
      }
      const auto slope = [&](const Vector3& way) {
        return level(levels, along(place, way, 0.05F)) - level(levels, place);
      };
      heading =
          unit(along(any_way(), unit({slope({1, 0, 0}), slope({0, 1, 0}), slope({0, 0, 1})}), 1));
      ++hits;
    }
    return static_cast<u32>(static_cast<int>(place[0]));
  }
};

struct LatticeGasBaseline {
  static constexpr u32 side = 8;
  static constexpr u32 sites = side * side * side;
  static constexpr std::size_t bytes_per_thread = sites;
  std::array<float, 6> acceptance;  ///< by occupied neighbours

  FLUXWALK_INLINE static u32 neighbour(u32 site, u32 direction) {
    const u32 unit = 1U << 3 * (direction / 2);
    const u32 field = (side - 1) * unit;
    return (site & ~field) | ((direction % 2 == 0 ? site - unit : site + unit) & field);
  }

  /// A half-full box. One number gives an attempt's bond and its coin. Returns the hops.
  template <class Uniform>
  FLUXWALK_INLINE u32 operator()(Uniform& uniform, u32 steps, const std::uint8_t* /*shared*/,
                                 std::uint8_t* box) const {
    for (u32 site = 0; site < sites; ++site) box[site] = uniform() < 0.5F ? 1 : 0;
    u32 hops = 0;
    for (u32 i = 0; i < steps; ++i) {
      const float number = uniform() * 0.999999F * (3 * sites);
      const auto bond = static_cast<u32>(number);
      const u32 a = bond % sites;
      const u32 b = neighbour(a, 2 * (bond / sites));
      if (box[a] == box[b]) continue;
      const u32 from = box[a] != 0 ? a : b;
      u32 neighbours = 0;
      for (u32 direction = 0; direction < 6; ++direction)
        neighbours += box[neighbour(from, direction)];
      if (number - static_cast<float>(bond) < acceptance[neighbours]) {
        box[a] ^= 1;
        box[b] ^= 1;
        ++hops;
      }
    }
    return hops;
  }
};

/// A tracer in an array of vortices, with a period of 1.
struct VortexBaseline {
  static constexpr std::size_t bytes_per_thread = 0;
  float advection;
  float noise;

  /// Returns the square of the walker's displacement.
  template <class Uniform>
  FLUXWALK_INLINE u32 operator()(Uniform& uniform, u32 steps, const std::uint8_t* /*shared*/,
                                 std::uint8_t* /*own*/) const {
    constexpr float two_pi = 6.2831853F;
    float px = uniform();
    float py = uniform();
    float x = 0;
    float y = 0;
    for (u32 i = 0; i < steps; i += 2) {
      const std::array<float, 4> normals = uniform.four_normals();
      FLUXWALK_UNROLL
      for (u32 first = 0; first < normals.size(); first += 2) {
        float sin_x = 0;
        float cos_x = 0;
        float sin_y = 0;
        float cos_y = 0;
        sincosf(two_pi * px, &sin_x, &cos_x);
        sincosf(two_pi * py, &sin_y, &cos_y);
        // A compiler with its usual flags would fuse these itself.
        const float dx = fmaf(advection * sin_x, cos_y, noise * normals[first]);
        const float dy = fmaf(-advection * cos_x, sin_y, noise * normals[first + 1]);
        x += dx;
        y += dy;
        px += dx;
        py += dy;
        px -= floorf(px);
        py -= floorf(py);
      }
    }
    return static_cast<u32>(x * x + y * y);
  }
};

/// Runs enough threads to fill the engine's first GPU, or its CPU threads, for `steps` steps each.
/// Returns the steps of all of them.
template <class Baseline>
double run_baseline(Engine& engine, const Baseline& baseline, u32 steps,
                    const std::vector<std::uint8_t>& shared);

/// Of the steps that the engine counts.
template <class Measure>
double counted_rate(Engine& engine, double seconds, double size, Measure measure) {
  return rate_of(seconds, size, [&](double scaled) {
    const u64 before = engine.steps();
    measure(scaled);
    return static_cast<double>(engine.steps() - before);
  });
}

template <class Baseline>
double baseline_rate(Engine& engine, double seconds, const Baseline& baseline,
                     const std::vector<std::uint8_t>& shared = {}) {
  const auto gpus = static_cast<double>(std::max<std::size_t>(1, engine.devices().size()));
  return gpus * rate_of(seconds, 1024, [&](double steps) {
           return run_baseline(engine, baseline, static_cast<u32>(steps), shared);
         });
}

/// One walker or box. It is compiled for each vector width, with the same flags as the walks.
template <class Baseline, int Width>
u32 run_baseline_on_cpu(const Baseline& baseline, u32 steps, const std::uint8_t* shared,
                        std::size_t seed);

template <class Baseline>
double run_baseline_on_gpu(DeviceContext& context, const Baseline& baseline, u32 steps,
                           const std::vector<std::uint8_t>& shared);

}  // namespace fluxwalk
