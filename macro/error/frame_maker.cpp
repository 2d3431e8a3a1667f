#include "macro/error/frame_maker.hpp"

#include "macro/error/frame_kernels.hpp"

namespace fluxwalk {
namespace {

/// The mean concentration on each side. A running mean gives a uniform side its value exactly.
std::array<double, 6> mean_surfaces(const Mesh& mesh, const std::vector<Crossing>& crossings) {
  const Grid& grid = mesh.grid();
  std::array<double, 6> means{};
  std::array<double, 6> weights{};
  for (u32 number = 0; number < crossings.size(); ++number) {
    const auto [side, cell, place] = mesh.view().side_face(number);
    // The faces of an x side have one radius, which at the centre of a sphere gives them no area.
    const double weight = (side / 2 == 0 ? 1 : grid.x_volume(place[0])) *
                          (side / 2 == 1 ? 1 : grid.width(1, place[1])) *
                          (side / 2 == 2 ? 1 : grid.width(2, place[2]));
    weights[side] += weight;
    means[side] += (crossings[number].surface - means[side]) * (weight / weights[side]);
  }
  return means;
}

Measured with_errors(const std::vector<double>& pooled,
                     const std::vector<std::vector<double>>& replicas) {
  Measured measured{pooled, std::vector<double>(pooled.size())};
  for (std::size_t i = 0; i < pooled.size(); ++i) {
    double mean = 0;
    for (std::size_t replica = 0; replica < replicas.size(); ++replica) {
      ReplicaWeights::of(replica + 1, replicas.size())
          .add(replicas[replica][i] - pooled[i], mean, measured.error[i]);
    }
  }
  return measured;
}

}  // namespace

void FrameMaker::find_series(const Moment& moment, SolutionBatch& batch, Workspace& workspace,
                             std::vector<Series>& series) const {
  const Rows<double> concentration = moment.solutions.rows().from(batch.first);
  Transport& transport = workspace.transport;
  transport.evaluate(batch, batch.active, moment.time, concentration, {.finds_surfaces = true});
  for (u32 species = 0; species < system_.species(); ++species) {
    const auto totals = workspace.executor.reduce(
        batch.active, system_.cells(),
        SumAmount{system_.storage[species], system_.part(concentration, species)});
    for (const u32 member : batch.active) {
      const auto& [amount, storage, values] = totals[member];
      const std::size_t place = (batch.first + member) * system_.species() + species;
      const std::vector<Crossing> crossings = workspace.executor.download(
          transport.crossings(species)[member], system_.mesh.view().side_faces());
      series[place] = {amount,
                       values.least,
                       values.most,
                       amount / storage,
                       mean_surfaces(system_.mesh, crossings),
                       transport.balances[species][member].sides.inflow,
                       moment.gained[place]};
    }
  }
}

std::vector<Series> FrameMaker::survey(const Moment& moment) {
  pool_.observe(moment.time, 0, moment.solutions);
  std::vector<Series> series(system_.species());
  pool_.for_batches(0, 1, [&](SolutionBatch& batch, Workspace& workspace) {
    find_series(moment, batch, workspace, series);
  });
  return series;
}

Frame FrameMaker::make(const Moment& moment) {
  const Problem& problem = system_.problem;
  const Executor& executor = system_.executor;
  const auto gather = [&]<class Values>(RowArray& rows, std::size_t count, std::size_t solution,
                                        const Values& values) {
    rows.resize(executor, 3, count);
    const ReplicaWeights weights =
        solution > 0 ? ReplicaWeights::of(solution, problem.replicas) : ReplicaWeights{};
    executor.for_each(
        one_member, count,
        GatherSolution<Values>{values, solution == 0, weights, rows[0], rows[1], rows[2]});
  };
  const auto gather_fields = [&](SolutionBatch& batch, Workspace& workspace) {
    for (const u32 member : batch.active) {
      const std::size_t solution = batch.first + member;
      for (u32 species = 0; species < system_.species(); ++species) {
        gather(statistics(species, 0), system_.cells(), solution,
               ConcentrationOfCell{system_.part(moment.solutions.rows(), species)[solution]});
        for (u32 axis = 0; axis < problem.grid.dimensions; ++axis) {
          gather(statistics(species, axis + 1), problem.grid.face_count(axis), solution,
                 FluxOfFace{system_.mesh.view(), axis, workspace.transport.flows(species)[member],
                            workspace.transport.crossings(species)[member]});
        }
      }
    }
  };
  pool_.observe(moment.time, 0, moment.solutions);
  std::vector<Series> series(moment.gained.size());
  pool_.for_batches(
      0, problem.solutions(),
      [&](SolutionBatch& batch, Workspace& workspace) {
        find_series(moment, batch, workspace, series);
      },
      gather_fields);

  Frame frame;
  frame.species.resize(system_.species());
  for (u32 species = 0; species < system_.species(); ++species) {
    Frame::OfSpecies& own = frame.species[species];
    own.flux.resize(problem.grid.dimensions);
    const auto fetch = [&](std::size_t task) {
      const RowArray& rows = statistics(species, task / 2);
      Measured& field = task / 2 == 0 ? own.concentration : own.flux[task / 2 - 1];
      (task % 2 == 0 ? field.value : field.error) =
          executor.download(rows[task % 2 == 0 ? 0 : 2], rows.length());
    };
    // Fresh memory for a large frame takes longer to touch than to fill, and threads share that
    // out.
    constexpr std::size_t large_frame = 1 << 18;
    executor.run_tasks(2 * (1 + own.flux.size()), system_.cells() < large_frame ? 1 : 8,
                       [&](std::size_t task, std::size_t /*thread*/) { fetch(task); });

    for (std::size_t place = species; place < series.size(); place += system_.species()) {
      for (double& surface : series[place].surface)
        surface = std::clamp(surface, 0.0, system_.capacity[species]);
      if (place > species) own.replicas.push_back(series[place].values());
    }
    own.series = with_errors(series[species].values(), own.replicas);
  }
  return frame;
}

}  // namespace fluxwalk
