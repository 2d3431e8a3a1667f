#include "macro/frame.hpp"

#include <cmath>

namespace fluxwalk {
namespace {

/// Gathers the values of solution 0 and then, one by one, those of the replicas.
class Gatherer {
 public:
  explicit Gatherer(std::size_t size)
      : sum_(size), unit_(size), result_{{}, std::vector<double>(size)} {}

  void add(const std::vector<double>& values, ThreadPool& pool) {
    if (count_++ == 0) {
      result_.value = values;
      return;
    }
    pool.run_ranges(values.size(), 1 << 15, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        // In units of the largest offset so far, because its square might not be representable.
        const double offset = values[i] - result_.value[i];
        if (offset == 0) continue;
        if (std::abs(offset) > unit_[i]) {
          const double shrink = unit_[i] / std::abs(offset);
          sum_[i] *= shrink;
          result_.error[i] *= shrink * shrink;
          unit_[i] = std::abs(offset);
        }
        const double scaled = offset / unit_[i];
        sum_[i] += scaled;
        result_.error[i] += scaled * scaled;
      }
    });
  }

  Measured finish() {
    const double replicas = count_ - 1;
    for (std::size_t i = 0; i < sum_.size(); ++i) {
      const double squares = std::max(0.0, result_.error[i] - sum_[i] * sum_[i] / replicas);
      result_.error[i] = unit_[i] * std::sqrt(squares / (replicas * (replicas - 1)));
    }
    return std::move(result_);
  }

 private:
  double count_ = 0;
  std::vector<double> sum_;
  std::vector<double> unit_;
  Measured result_;
};

/// Also fills `fluxes`, by link.
Series series_of(const System& system, const Moment& moment, std::size_t solution, Worker& worker,
                 std::vector<double>& fluxes) {
  const Mesh& mesh = system.mesh;
  const std::vector<double>& concentration = moment.solutions[solution];
  fluxes.resize(mesh.links.size());
  worker.balance.evaluate(solution, moment.time, concentration, {.fluxes = fluxes.data()});

  long double amount = 0;
  long double storage = 0;
  for (std::size_t cell = 0; cell < mesh.cells; ++cell) {
    amount += static_cast<long double>(mesh.storage[cell]) * concentration[cell];
    storage += mesh.storage[cell];
  }
  Range range;
  range.include(concentration);
  Series series{static_cast<double>(amount),
                range.least,
                range.most,
                static_cast<double>(amount / storage),
                {},
                worker.balance.rates.sides,
                moment.gained[solution]};

  std::array<double, 6> weights{};
  const auto add_surface = [&](const Link& link, std::size_t side, double value) {
    // The faces of an x side are equal, and at the centre of a sphere they have no area.
    const double weight = link.axis == 0 ? 1 : link.area;
    weights[side] += weight;
    series.surface[side] += (value - series.surface[side]) * (weight / weights[side]);
  };
  for (std::size_t i = 0; i < mesh.surface_nodes(); ++i) {
    const Link& link = mesh.links[mesh.inner_links + i];
    add_surface(link, mesh.side_of(link), worker.balance.crossings[i].surface);
  }
  for (const std::uint32_t number : mesh.wrapping) {
    const Link& link = mesh.links[number];
    for (const std::size_t side : {2U * link.axis, 2U * link.axis + 1}) {
      add_surface(link, side, (concentration[link.low] + concentration[link.high]) / 2);
    }
  }
  return series;
}

std::vector<Measured> by_face(const Mesh& mesh, const Measured& by_link) {
  const Grid& grid = mesh.grid;
  std::vector<Measured> axes;
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    axes.push_back(
        {std::vector<double>(grid.face_count(axis)), std::vector<double>(grid.face_count(axis))});
  }
  const Index across{grid.cells[0], grid.cells[0] * grid.cells[1], grid.cell_count()};
  for (std::size_t number = 0; number < mesh.links.size(); ++number) {
    const Link& link = mesh.links[number];
    for (const std::size_t face :
         {std::size_t{link.face}, link.face + (link.wraps ? across[link.axis] : 0)}) {
      axes[link.axis].value[face] = by_link.value[number];
      axes[link.axis].error[face] = by_link.error[number];
    }
  }
  return axes;
}

}  // namespace

Series survey(const System& system, Crew& crew, const Moment& moment) {
  system.closure.observe(moment.time, 0, crew.states(moment.time, moment.solutions));
  Series series;
  crew.for_solutions(0, 1, [&](std::size_t solution, Worker& worker) {
    std::vector<double> fluxes;
    series = series_of(system, moment, solution, worker, fluxes);
  });
  return series;
}

Frame make_frame(const System& system, Crew& crew, const Moment& moment) {
  system.closure.observe(moment.time, 0, crew.states(moment.time, moment.solutions));
  const std::size_t solutions = moment.solutions.size();
  const double ceiling = system.closure.traits().ceiling;
  Frame frame;
  frame.replicas.resize(solutions);
  {
    Gatherer all_fluxes(system.mesh.links.size());
    std::vector<std::vector<double>> fluxes(crew.size());
    for (std::size_t first = 0; first < solutions; first += crew.size()) {
      const std::size_t end = std::min(solutions, first + crew.size());
      crew.for_solutions(first, end, [&](std::size_t solution, Worker& worker) {
        Series series = series_of(system, moment, solution, worker, fluxes[solution - first]);
        for (double& surface : series.surface) surface = std::clamp(surface, 0.0, ceiling);
        frame.replicas[solution] = series.values();
      });
      for (std::size_t solution = first; solution < end; ++solution) {
        all_fluxes.add(fluxes[solution - first], crew.pool());
      }
    }
    fluxes.clear();
    frame.flux = by_face(system.mesh, all_fluxes.finish());
  }
  const auto gather = [&](const std::vector<std::vector<double>>& by_solution) {
    Gatherer gatherer(by_solution[0].size());
    for (const auto& values : by_solution) gatherer.add(values, crew.pool());
    return gatherer.finish();
  };
  frame.concentration = gather(moment.solutions);
  frame.series = gather(frame.replicas);
  frame.replicas.erase(frame.replicas.begin());
  return frame;
}

}  // namespace fluxwalk
