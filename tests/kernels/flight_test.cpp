// Molecules between smooth walls. The diffusivities are tested through the command.

#include <random>
#include <set>

#include "base/range.hpp"
#include "kernels/porous/molecules.hpp"
#include "kernels/porous/sphere_pack.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/images.hpp"

namespace fluxwalk {
namespace {

/// Molecules in all the pores of an image.
struct Enclosed {
  Enclosed(const Voxels& voxels, Tiling tiling, double mean_free_path, std::size_t count,
           const EngineOptions& options = {{}, 2})
      : engine(seeded(5, options)),
        connectivity(voxels, tiling),
        walls(voxels, connectivity, engine->pool()),
        molecules(walls, Connectivity::conducts, {mean_free_path, 1}, engine->pool()),
        moved(count) {
    molecules.release(*engine, count);
  }

  const std::vector<Displacement>& fly(double path) {
    molecules.advance(*engine, {path}, moved);
    return moved;
  }

  std::unique_ptr<Engine> engine;
  Connectivity connectivity;
  SmoothWalls walls;
  Molecules molecules;
  std::vector<Displacement> moved;
};

void expect_tight_walls(std::size_t molecules, double length, const EngineOptions& options) {
  // The solid is where a x + b y + c z is a multiple of 6. Its voxels touch only by their edges.
  using Normal = std::array<std::size_t, 3>;
  for (const Normal& normal :
       {Normal{1, 0, 0}, Normal{1, 1, 0}, Normal{1, 1, 1}, Normal{0, 1, 1}}) {
    const Voxels voxels = drawn({6, 6, 6}, [&](auto x, auto y, auto z) {
      return (normal[0] * x + normal[1] * y + normal[2] * z) % 6 != 0;
    });
    for (const double path : {infinity, 0.7}) {
      Enclosed gas(voxels, Tiling::periodic, path, molecules, options);
      double furthest = 0;
      for (const Displacement& one : gas.fly(length)) {
        double across = 0;
        for (std::size_t a = 0; a < 3; ++a) across += static_cast<double>(normal[a]) * one[a];
        furthest = std::max(furthest, std::abs(across));
      }
      EXPECT_LT(furthest, 6);
      EXPECT_GT(furthest, 3);
    }
  }
}

TEST(Flight, AWallOneVoxelThickNeverLeaksAtAnySlant) { expect_tight_walls(512, 1500, {{}, 2}); }

TEST(Flight, NorDoesItInTenBillionHitsOnAGpu) {
  SKIP_WITHOUT_GPU();
  expect_tight_walls(4 * most_tracers, 20000, {{0}, 2});
}

TEST(Flight, NoMoleculeLeavesItsClusterInRandomVoxels) {
  // Noise makes every kind of cell whose pores touch only by an edge or a corner.
  std::mt19937 random(3);
  const Voxels voxels = drawn({14, 13, 12}, [&](auto, auto, auto) { return random() % 100 < 22; });
  Enclosed gas(voxels, Tiling::periodic, infinity, 2048);
  ASSERT_EQ(gas.connectivity.census.percolating(all_axes), 0U);

  std::vector<std::size_t> cluster(voxels.count());
  std::iota(cluster.begin(), cluster.end(), 0);
  const auto at = [&](std::size_t x, std::size_t y, std::size_t z) {
    return voxels.index(x % 14, y % 13, z % 12);
  };
  for (int pass = 0; pass < 60; ++pass) {
    for (std::size_t i = 0; i < voxels.count(); ++i) {
      const Shape place{i % 14, i / 14 % 13, i / 14 / 13};
      const auto [x, y, z] = place;
      for (const std::size_t next : {at(x + 1, y, z), at(x, y + 1, z), at(x, y, z + 1)}) {
        if (voxels.phase[i] != 0 && voxels.phase[next] != 0)
          cluster[i] = cluster[next] = std::min(cluster[i], cluster[next]);
      }
    }
  }
  // The clusters of the pore voxels at the corners of a molecule's cell.
  const auto clusters_near = [&](const FlightWalk::Box& molecule) {
    std::set<std::size_t> near;
    const auto low = [&](std::size_t a) {
      return static_cast<std::size_t>(molecule.cell[a]) + voxels.shape[a] - 1;
    };
    for (std::size_t corner = 0; corner < 8; ++corner) {
      const std::size_t voxel =
          at(low(0) + corner % 2, low(1) + corner / 2 % 2, low(2) + corner / 4);
      if (voxels.phase[voxel] != 0) near.insert(cluster[voxel]);
    }
    return near;
  };
  // Some one cluster must be beside a molecule at all times.
  std::vector<std::set<std::size_t>> homes;
  for (const FlightWalk::Box& molecule : gas.molecules.states())
    homes.push_back(clusters_near(molecule));
  for (int look = 0; look < 10; ++look) {
    gas.fly(20);
    for (std::size_t i = 0; i < homes.size(); ++i) {
      const std::set<std::size_t> near = clusters_near(gas.molecules.states()[i]);
      std::erase_if(homes[i], [&](std::size_t one) { return !near.contains(one); });
      ASSERT_FALSE(homes[i].empty()) << "molecule " << i;
    }
  }
}

TEST(Flight, MoleculesStayEvenlySpread) {
  // They start evenly, by rejection. Any law but the cosine would then gather them at the walls or
  // drive them off, and would change how often they hit one.
  Voxels voxels = sphere_pack({14, 12, 10}, 2.5, 0.55, 2);
  voxels.edge = {1, 1.6, 0.7};
  constexpr std::size_t count = 30000;
  for (const auto& [tiling, path] :
       {std::pair(Tiling::mirrored, infinity), std::pair(Tiling::periodic, 2.0)}) {
    Enclosed gas(voxels, tiling, path, count);
    const auto histogram = [&] {
      std::array<double, 8 + 6>
          counts{};  // by the level, which grows away from the wall, and by place
      for (const FlightWalk::Box& one : gas.molecules.states()) {
        std::size_t cell = 0;
        for (std::size_t a = 3; a-- > 0;)
          cell = cell * gas.walls.cells()[a] + static_cast<std::size_t>(one.cell[a]);
        const float level = gas.walls.level(cell, one.within);
        EXPECT_GT(level, -1e-3);
        ++counts[static_cast<std::size_t>(std::sqrt(std::max(level, 0.0F)))];
        if (one.cell[0] >= 1 && one.cell[0] <= 12)
          ++counts[8 + static_cast<std::size_t>(one.cell[0] - 1) / 2];
      }
      return counts;
    };
    const auto before = histogram();
    gas.fly(60);
    const auto after = histogram();
    for (std::size_t bin = 0; bin < before.size(); ++bin) {
      EXPECT_GT(before[bin], 300);
      EXPECT_NEAR(after[bin], before[bin], 4 * std::sqrt(2 * before[bin])) << "bin " << bin;
    }
  }
}

}  // namespace
}  // namespace fluxwalk
