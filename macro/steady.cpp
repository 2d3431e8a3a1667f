#include "macro/steady.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "macro/setback.hpp"

namespace fluxwalk {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Timescales {
  double slowest = 0;       ///< an upper estimate of the time to settle
  double limit = infinity;  ///< the longest step that still follows the physics
  bool anchored = false;    ///< some side or source responds to the concentration
};

Timescales timescales(const Mesh& mesh, const Balance& balance) {
  Timescales times;
  Range cell_times;
  double anchor = 0;
  for (std::size_t cell = 0; cell < mesh.cells; ++cell) {
    const double growth = balance.growth[cell];
    if (balance.drain[cell] > 0) cell_times.include(mesh.storage[cell] / balance.drain[cell]);
    if (growth > 0) times.limit = std::min(times.limit, 0.5 * mesh.storage[cell] / growth);
    anchor += std::abs(growth);
  }
  for (std::size_t i = 0; i < balance.crossings.size(); ++i) {
    anchor += mesh.links[mesh.inner_links + i].area * balance.crossings[i].slope;
  }
  const Index& cells = mesh.grid.cells;
  const auto across = static_cast<double>(cells[0] + cells[1] + cells[2]);
  times.slowest = std::max(0.0, cell_times.most * across * across);
  times.anchored = anchor > 0;
  if (times.anchored) {
    const double storage = std::accumulate(mesh.storage.begin(), mesh.storage.end(), 0.0);
    times.slowest = std::max(times.slowest, storage / anchor);
  } else {
    times.limit = 1e12 * cell_times.least;  // Beyond it the matrix is singular to rounding.
  }
  return times;
}

}  // namespace

bool settle(const System& system, std::size_t solution, Worker& worker,
            std::vector<double>& concentration) {
  const Balance& balance = worker.balance;
  worker.stage = concentration;
  worker.balance.evaluate(solution, 0, worker.stage, {});
  double highest = *std::max_element(concentration.begin(), concentration.end());
  if (system.closure.traits().may_vanish) {
    // Where the diffusivity is zero, Newton's method gains one cell at a time. From above it does
    // not.
    double level = highest;
    for (const Crossing& crossing : balance.crossings) level = std::max(level, crossing.surface);
    worker.stage.assign(concentration.size(), level > 0 ? level : 1);
    worker.balance.evaluate(solution, 0, worker.stage, {});
  }
  Timescales times = timescales(system.mesh, balance);
  double caution = 1;  // the share of a full step that the nonlinear solve can take
  int unbalanced = 0;
  std::size_t restless_cell = 0;

  // Steps that a growing source cuts short gain little each, so they count for less.
  for (int effort = 0, setbacks = 0; effort < 300000;
       effort += times.anchored && times.limit < times.slowest ? 1 : 100) {
    // Without any timescale nothing responds to anything, and any step will do.
    const double step =
        caution * std::min(times.slowest > 0 ? 1e3 * times.slowest : 1, times.limit);
    if (effort > 0) worker.stage = concentration;
    try {
      worker.newton->solve({solution, 0, step, concentration, highest}, worker.stage);
    } catch (const Setback& setback) {
      caution /= 10;
      if (caution > 1e-30 && ++setbacks < 500) continue;
      throw Setback(setback.kind, std::string("no steady state was found: ") + setback.what(),
                    setback.cell);
    }
    double change = 0;
    double peak = 0;
    for (std::size_t cell = 0; cell < concentration.size(); ++cell) {
      const double moved = std::abs(worker.stage[cell] - concentration[cell]);
      if (moved > change) restless_cell = cell;
      change = std::max(change, moved);
      peak = std::max(peak, worker.stage[cell]);
    }
    concentration.swap(worker.stage);
    times = timescales(system.mesh, balance);

    highest = std::max(highest, peak);
    if (peak < 1e-40 * highest) {  // It only ever nears zero, so it is put there.
      std::fill(concentration.begin(), concentration.end(), 0);
      highest = 0;
      continue;
    }
    const double net = balance.rates.total();
    unbalanced = !times.anchored && std::abs(net) > 1e-9 * balance.turnover ? unbalanced + 1 : 0;
    if (unbalanced > 3) {
      throw Setback(Setback::Kind::bounds,
                    fmt::format("there is no steady state: the domain {} {:g} per unit of time, "
                                "whatever it holds; give a side a value or a transfer, or the "
                                "source a dependence on c",
                                net > 0 ? "gains" : "loses", std::abs(net)),
                    restless_cell);
    }

    if (caution == 1 && unbalanced == 0 && change <= (times.anchored ? 1e-10 : 1e-7) * peak) {
      return times.anchored || balance.turnover == 0;
    }
    caution = std::min(1.0, 4 * caution);
  }
  throw Setback(Setback::Kind::solver,
                "no steady state was found: the concentration keeps changing", restless_cell);
}

}  // namespace fluxwalk
