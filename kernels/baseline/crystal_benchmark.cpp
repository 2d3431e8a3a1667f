#include "kernels/baseline/crystal_benchmark.hpp"

#include <numeric>
#include <random>

#include "kernels/baseline/timing.hpp"
#include "kernels/crystal/ensemble.hpp"
#include "kernels/engine/engine.hpp"

namespace fluxwalk {
namespace {

constexpr double repulsion = 0.5;
constexpr double wanted_error = 0.01;

/// The yardstick: kinetic Monte Carlo by rejection, on 8^3 sites that are half full. A try picks a
/// particle and a direction, and a window of time lasts about ten hops of each particle.
class PlainLoop {
 public:
  PlainLoop() {
    for (std::size_t site = 0; site < site_count; ++site) {
      for (std::size_t way = 0; way < 6; ++way) {
        const std::size_t stride = std::size_t{1} << 3 * (way / 2);
        const std::size_t place = site / stride % 8;
        neighbours_[site][way] =
            static_cast<u16>(site + ((place + (way % 2 == 0 ? 1 : 7)) % 8 - place) * stride);
      }
    }
    std::array<u16, site_count> sites{};
    std::iota(sites.begin(), sites.end(), 0);
    std::shuffle(sites.begin(), sites.end(), generator_);
    std::copy_n(sites.begin(), particles_.size(), particles_.begin());
    for (const u16 site : particles_) is_taken_[site] = 1;
    for (std::size_t count = 0; count < chances_.size(); ++count)
      chances_[count] = std::exp(repulsion * (static_cast<double>(count) - 5)) * 0x1p32;
    run_window();
    mobility = {};
  }

  void run_window() {
    constexpr int tries = 16384;
    std::array<int, 3> moved{};
    for (int done = 0; done < tries; ++done) {
      const u64 word = generator_();
      u16& site = particles_[word % particles_.size()];
      const std::size_t way = (word >> 8 & 0xffffff) * 6 >> 24;
      const u16 target = neighbours_[site][way];
      if (is_taken_[target] != 0) continue;
      std::size_t count = 0;
      for (const u16 other : neighbours_[site]) count += is_taken_[other];
      if (static_cast<double>(word >> 32) >= chances_[count]) continue;
      is_taken_[site] = 0;
      is_taken_[target] = 1;
      site = target;
      moved[way / 2] += way % 2 == 0 ? 1 : -1;
      ++hops;
    }
    const double time =
        tries / (6 * static_cast<double>(particles_.size()) * std::exp(5 * repulsion));
    for (const int part : moved) mobility.add(part * part / (2 * time * site_count));
  }

  double hops = 0;
  Spread mobility;

 private:
  static constexpr std::size_t site_count = 512;

  std::mt19937_64 generator_{1};
  std::array<std::array<u16, 6>, site_count> neighbours_{};
  std::array<u8, site_count> is_taken_{};
  std::array<u16, site_count / 2> particles_{};
  std::array<double, 6> chances_{};
};

/// Of boxes as `flux` runs them, with all their tallies, but with one sweep of the bath to a spell.
double hop_rate(Engine& engine, double seconds, const crystal::Medium& medium,
                const crystal::Question& question) {
  constexpr double slot_time = 0.092;  // `flux` finds this, and two spells of two blocks
  const crystal::Supercell& box = medium.box(1);
  const crystal::Landscape landscape(medium.lattice, box, question.kT, {});
  const crystal::Sample sample(medium.lattice, landscape, {medium.lattice, landscape, {}}, 0);
  crystal::BoxTask task{0, sample.layout, {crystal::fixed_energy(3 * repulsion)}};
  task.settling_sweeps = 4;
  task.blocks = 4;
  task.blocks_in_spell = 2;
  task.sweeps = 1;
  crystal::plan_tries(task, sample, box, slot_time);
  std::vector<crystal::BlockRecord> records;
  crystal::BoxBatch batch{box.shape, box.geometry, sample.words};
  while (batch.tasks.size() <
         (engine.on_gpu() ? 32768 * engine.devices().size() : 16 * engine.pool().size()))
    batch.add(task);
  return rate_of(seconds, 1, [&](double batches) {
    u64 hops = 0;
    for (int done = 0; done < batches; ++done) hops += run_boxes(engine, batch, records);
    return static_cast<double>(hops);
  });
}

/// On one core, by the whole of a measurement. The tolerance falls until `is_enough`.
template <class IsEnough>
Race::Runner first_answer(const Engine& engine, const crystal::Question& question, double tolerance,
                          IsEnough is_enough) {
  for (;; tolerance /= 2) {
    Engine one_core({{}, 1, engine.width(), engine.stop()});
    const Stopwatch stopwatch;
    const crystal::Answer answer =
        measure_crystal(one_core, crystal::Medium(cubic_crystal(repulsion)), {},
                        {.tolerance = tolerance}, {&question, 1})[0];
    if (is_enough(answer))
      return {stopwatch.seconds(), {answer.value.onsager[0], answer.error.onsager[0]}};
  }
}

}  // namespace

crystal::Crystal cubic_crystal(double pair_energy) {
  constexpr Range nearest{0, 1.1};
  return {.cell = {},
          .sites = {{"A", {{0, 0, 0}}, {Formula(0)}}},
          .pairs = {{nearest, pair_energy}},
          .hops = {{{0, 0}, nearest, 1, crystal::RateLaw::saddle}}};
}

std::vector<Benchmark> benchmark_crystal(Engine& engine, double seconds) {
  const crystal::Question question{crystal::Filling::of({0.5}, 1)};
  const Stopwatch stopwatch;
  PlainLoop loop;
  while (loop.mobility.count() < 100 ||
         loop.mobility.error() > wanted_error * loop.mobility.mean()) {
    engine.stop().check();
    loop.run_window();
  }
  const Race::Runner plain{stopwatch.seconds(), {loop.mobility.mean(), loop.mobility.error()}};

  // The mobility is far quieter than the other results, so a loose tolerance gives it.
  const Race::Runner for_mobility =
      first_answer(engine, question, 8 * wanted_error, [](const crystal::Answer& answer) {
        return answer.error.onsager[0] <= wanted_error * answer.value.onsager[0];
      });
  const Race::Runner for_all =
      first_answer(engine, question, wanted_error, std::mem_fn(&crystal::Answer::converged));
  Benchmark hops{"crystal",
                 hop_rate(engine, seconds, crystal::Medium(cubic_crystal(repulsion)), question),
                 loop.hops / plain.seconds};
  hops.races = {{"crystal: the mobility", for_mobility, plain},
                {"crystal: every result", for_all, plain}};
  return {hops};
}

}  // namespace fluxwalk
