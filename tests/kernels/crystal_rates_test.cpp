// The rates that a box computes, against the manual's formulas worked out by brute force.

#define FLUXWALK_WIDTH 4

#include <gtest/gtest.h>

#include <random>

#include "kernels/crystal/box_state.hpp"
#include "kernels/crystal/medium.hpp"
#include "kernels/crystal/sample.hpp"
#include "kernels/formula/parser.hpp"

namespace fluxwalk::crystal {
namespace {

struct OneLane {
  static void spread(u32 count, auto work) {
    for (u32 i = 0; i < count; ++i) work(i, 0);
  }
  static void spread_both(u32 count, auto work) {
    for (u32 i = 0; i < 2 * count; ++i) work(i % 2 == 1, i / 2);
  }
  static void once(auto work) { work(); }
  static BoxBond fetch(const BoxBond& bond) { return bond; }
  static i32 choose(bool condition, i32 a, i32 b) { return condition ? a : b; }
  static void add(i32* address, i32 value) { *address += value; }
  static void meet() {}
};

class RandomCrystal {
 public:
  explicit RandomCrystal(unsigned seed) : generator_(seed) {
    crystal.cell.dimensions = 2 + seed % 2;
    crystal.species = 1 + seed / 2 % 4;
    for (u32 edge = 0; edge < crystal.cell.dimensions; ++edge) {
      for (u32 axis = 0; axis < crystal.cell.dimensions; ++axis)
        crystal.cell.edges[edge][axis] += between(-0.2, 0.2);
    }
    for (const double base : {0.0, 0.5}) {
      SiteKind& kind = crystal.sites.emplace_back(SiteKind{"S", {{}}, {}});
      for (u32 axis = 0; axis < crystal.cell.dimensions; ++axis)
        kind.positions[0][axis] = base + between(0, 0.2);
      for (u32 one = 0; one < crystal.species; ++one) kind.energies.emplace_back(between(-1, 1));
    }
    crystal.pairs = {{{0, 0.95}, between(-0.5, 0.5)},
                     {{0.5, 1.3}, between(-0.5, 0.5), {1, 1U << (crystal.species - 1)}}};
    for (const auto& ends : {std::array{0U, 1U}, std::array{0U, 0U}, std::array{1U, 0U}}) {
      std::vector<std::string> names(most_draws);
      names.insert(names.end(), {"n", "m"});
      crystal.hops.push_back(
          {ends,
           {0, 1.25},
           between(0.5, 5),
           static_cast<RateLaw>(generator_() % 3),
           parse_formula("b + 0.2*n - 0.1*m*m", {{"b", between(-0.5, 1.5)}}, names),
           {},
           {{0, 1.1}, {crystal.species - 1, 1.2}},
           ends[0] == 1 ? 1 : ~0U});
    }
  }

  double between(double least, double most) {
    return least + (most - least) * static_cast<double>(generator_()) * 0x1p-32;
  }

  Crystal crystal;

 private:
  std::mt19937 generator_;
};

/// It knows only the places of a box's sites, and what is on them.
class BruteForce {
 public:
  BruteForce(const Crystal& crystal, const CellShift& cells) : crystal_(crystal), cells_(cells) {
    for (int cell = 0; cell < cells[0] * cells[1] * cells[2]; ++cell) {
      const std::array place{cell / (cells[1] * cells[2]), cell / cells[2] % cells[1],
                             cell % cells[2]};
      for (const SiteKind& kind : crystal.sites)
        places.push_back(kind.positions[0] +
                         Vector3{1.0 * place[0], 1.0 * place[1], 1.0 * place[2]});
    }
    occupants.resize(places.size());
  }

  /// The box is over twice as wide as anything reaches, so the nearest image is the only one.
  [[nodiscard]] Vector3 offset(const Vector3& from, const Vector3& to) const {
    Vector3 offset = to - from;
    for (u32 edge = 0; edge < 3; ++edge) offset[edge] = std::remainder(offset[edge], cells_[edge]);
    return offset;
  }
  [[nodiscard]] double distance(const Vector3& from, std::size_t site) const {
    return length_of(crystal_.cell.cartesian(offset(from, places[site])));
  }

  [[nodiscard]] double energy_of(std::size_t site) const {
    const u32 own = occupants[site] - 1;
    double energy = crystal_.sites[site % 2].energies[own]({});
    for (std::size_t other = 0; other < places.size(); ++other) {
      if (other == site || occupants[other] == 0) continue;
      const double apart = distance(places[site], other);
      for (const auto& [distances, pair_energy, sets] : crystal_.pairs) {
        const u32 theirs = occupants[other] - 1;
        const bool applies =
            ((sets[0] >> own & sets[1] >> theirs) | (sets[1] >> own & sets[0] >> theirs)) % 2 == 1;
        if (applies && apart > distances.least && apart <= distances.most) energy += pair_energy;
      }
    }
    return energy;
  }

  /// Makes the hop, and returns its E and its change of energy.
  std::array<double, 2> hop(const HopKind& kind, std::size_t from, std::size_t to) {
    const Vector3 middle = places[from] + 0.5 * offset(places[from], places[to]);
    std::array<double, most_draws + most_counts> counts{};
    for (std::size_t i = 0; i < kind.counts.size(); ++i) {
      for (std::size_t other = 0; other < places.size(); ++other) {
        if (other != from && occupants[other] == kind.counts[i].species + 1 &&
            distance(middle, other) <= kind.counts[i].radius)
          ++counts[most_draws + i];
      }
    }
    const double barrier = kind.barrier(counts);
    const double before = energy_of(from);
    std::swap(occupants[from], occupants[to]);
    const double change = energy_of(to) - before;
    return {kind.law == RateLaw::saddle       ? barrier - before
            : kind.law == RateLaw::metropolis ? barrier + std::max(change, 0.0)
                                              : std::max({barrier + change / 2, change, 0.0}),
            change};
  }

  std::vector<Vector3> places;
  std::vector<u32> occupants;

 private:
  const Crystal& crystal_;
  CellShift cells_;
};

TEST(CrystalRates, FollowTheirLawsAndKeepDetailedBalance) {
  std::size_t hops = 0;
  for (unsigned seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    RandomCrystal random(seed);
    const CellShift cells{5, 6, random.crystal.cell.dimensions == 3 ? 5 : 1};
    random.crystal.smallest_box = cells;
    const double kT = random.between(0.3, 2);
    const Medium medium(random.crystal);
    const Supercell& box = medium.box(0);
    const Landscape landscape(medium.lattice, box, kT, {});
    const Sample sample(medium.lattice, landscape, {medium.lattice, landscape, {}}, 0);
    std::vector<u32> words(box.shape.state_words());
    const BoxTask task{0, sample.layout, {}};
    const auto geometry = GeometryTables::in(box.geometry->data(), box.shape);
    const auto tables = SampleTables::in(sample.words.data(), task);
    const BoxState<OneLane> state{{},       box.shape, task,
                                  geometry, tables,    {words.data(), nullptr, nullptr}};
    BruteForce plain(random.crystal, cells);
    state.empty();
    for (u32 site = 0; site < box.shape.site_count; ++site) {
      plain.occupants[site] =
          static_cast<u32>(std::max(0.0, random.between(-1, random.crystal.species + 1)));
      state.replace(site, 0, plain.occupants[site]);
    }

    for (int attempt = 0; attempt < 300; ++attempt) {
      const auto number = static_cast<u32>(random.between(0, box.shape.bond_count));
      const BoxBond bond = state.bond(number);
      const Lattice::Bond& kind = medium.lattice.bonds[bond.kind];
      const double rate = state.signed_rate(number, bond);
      const auto is_open = [&](u32 from, u32 to) {
        return plain.occupants[from] == kind.species + 1 && plain.occupants[to] == 0;
      };
      ASSERT_EQ(rate > 0, is_open(bond.from(), bond.to()));
      ASSERT_EQ(rate < 0, is_open(bond.to(), bond.from()));
      if (rate == 0) continue;
      const auto [from, to] =
          rate > 0 ? std::pair(bond.from(), bond.to()) : std::pair(bond.to(), bond.from());
      const HopKind& hop = random.crystal.hops[kind.hop];
      const auto [activation, change] = plain.hop(hop, from, to);
      state.move_fields(bond, (rate > 0 ? 1 : -1) * static_cast<i32>(kind.species + 1));
      state.swap_ends(bond, state.ends_of(bond));
      EXPECT_NEAR(std::log(std::abs(rate) / hop.prefactor), -activation / kT, 5e-4);
      EXPECT_NEAR(std::log(-rate / state.signed_rate(number, bond)), -change / kT, 5e-4);
      EXPECT_LE(std::log(std::abs(rate)), real_energy(sample.highest_log_rate) + 1e-5);
      ++hops;
    }
  }
  EXPECT_GT(hops, 2000U);
}

TEST(CrystalRates, AnAllowanceAdmitsJustTheHopsWithinItsEnergy) {
  std::mt19937 generator(1);
  for (const i32 range : {4, 40, 1 << 27}) {
    std::uniform_int_distribution<i32> any(-range, range);
    for (int trial = 0; trial < 30000; ++trial) {
      const auto law = static_cast<RateLaw>(trial % 3);
      const i32 barrier = 2 * any(generator);
      const i32 before = 2 * any(generator);
      const i32 after = 2 * any(generator);
      const i32 energy = any(generator);
      ASSERT_EQ(Allowance::of(law, barrier, energy).admits(before, after),
                activation_energy(law, barrier, before, after) <= energy);
    }
  }
}

}  // namespace
}  // namespace fluxwalk::crystal
