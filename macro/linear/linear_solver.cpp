#include "macro/linear/linear_solver.hpp"

#include <numeric>

#include "macro/linear/chain.hpp"

namespace fluxwalk {
namespace {

/// BiCGSTAB loses its accuracy as omega nears 0. An omega of 1 is a plain multigrid cycle, which
/// does no harm, so a floor near that is safe.
constexpr double least_omega = 0.7;

/// The quotient, or `otherwise` where the iteration has broken down or nothing is left to solve.
double quotient(double numerator, double denominator, double otherwise) {
  return std::isfinite(numerator / denominator) ? numerator / denominator : otherwise;
}

/// A cycle's correction may fall short of the error. Before its best length is known, it is taken
/// to need this one.
constexpr double least_stretch_of_residual = 1.5;

/// The error is `stretch` times the direction.
LinearReport judge(const MoveAlongDirection::Total& sizes, double stretch, const LinearGoal& goal,
                   u32 iterations) {
  const double error = stretch * sizes.direction;
  const bool is_fine_weighted =
      stretch * sizes.weighted_direction <= goal.relative * sizes.weighted_solution;
  const bool converged = std::isfinite(error + sizes.solution) && is_fine_weighted &&
                         error <= std::max(goal.absolute, goal.relative * sizes.solution);
  return {converged, iterations, error};
}

/// Each step of conjugate gradients lowers the energy by a known gain, and the error is the sum of
/// the gains still to come. It is taken to be as large as the last third of the gains so far, which
/// bridges the lulls of a slow solve, and no less than if they go on shrinking as they now do.
class EnergyDescent {
 public:
  LinearReport judge(double gain, const LinearGoal& goal) {
    constexpr double slowest_ratio = 0.99;
    // Below this share of the first energy, what is left of it is mostly rounding.
    constexpr double resolved_share = 1e-13;
    gains_.push_back(std::abs(gain));
    const std::size_t count = gains_.size();
    double ratio = count < 3 ? slowest_ratio : 0;
    for (std::size_t i = count - 2; count >= 3 && i < count; ++i)
      ratio = std::clamp(quotient(gains_[i], gains_[i - 1], 0), ratio, slowest_ratio);
    const auto sum_of_last = [&](std::size_t steps) {
      return std::accumulate(gains_.end() - static_cast<std::ptrdiff_t>(steps), gains_.end(), 0.0);
    };
    const double error = goal.caution * std::max(sum_of_last(std::max<std::size_t>(1, count / 3)),
                                                 gains_.back() * ratio / (1 - ratio));
    const double energy = std::max(goal.energy - sum_of_last(count), resolved_share * goal.energy);
    return {error <= goal.relative * energy, static_cast<u32>(count), error};
  }

 private:
  std::vector<double> gains_;
};

}  // namespace

bool LinearSolver::needs_hierarchy(const StencilMatrix& matrix) {
  return !is_chain(matrix.topology) && matrix.topology.nodes > most_nodes_solved_exactly(matrix);
}

ByMember<LinearReport> LinearSolver::solve(const StencilMatrix& matrix, Members members,
                                           Rows<double> right, Rows<double> solution,
                                           const ByMember<LinearGoal>& goals, u32 iteration_limit) {
  expect(members.extent() <= capacity_ && matrix.species <= most_species,
         "the batch fits the solver");
  if (members.empty()) return {};
  if (is_chain(matrix.topology)) {
    solve_chains(matrix, members, right, solution);
    return {};
  }

  std::vector<double> scales(capacity_ * matrix.species, 1);
  for (const u32 member : members) {
    for (u32 one = 0; one < matrix.species; ++one) {
      expect(goals[member].size[one] > 0, "each species has a size");
      scales[member * matrix.species + one] = 1 / goals[member].size[one];
    }
  }
  scales_.resize(executor_, capacity_, matrix.species);
  executor_.copy(scales_[0], scales.data(), scales.size());

  multigrid_.set_matrix(matrix, members);
  Task task{
      members,
      matrix.at(matrix.species, 0),
      {matrix.topology.nodes, matrix.species, scales_.rows(), goals[*members.begin()].weights},
      right,
      solution,
      goals,
      iteration_limit};
  if (matrix.is_symmetric()) {
    conjugate_gradients(task);
  } else {
    stabilised_biconjugate_gradients(task);
  }
  return task.reports;
}

void LinearSolver::solve_chains(StencilMatrix matrix, Members members, Rows<double> right,
                                Rows<double> solution) const {
  // Each node waits for the one before it, so this is work for the host, even beside a GPU.
  Rows<double> x = solution;
  std::vector<std::vector<double>> copies;
  if (executor_.on_gpu()) {
    for (Rows<double>* rows :
         {&matrix.forward, &matrix.backward, &matrix.excess, &matrix.coupling, &right}) {
      if (rows->data == nullptr) continue;
      rows->data =
          copies.emplace_back(executor_.download(rows->data, members.extent() * rows->pitch))
              .data();
    }
    if (matrix.mixing != nullptr) {
      const std::size_t entries = std::size_t{matrix.species} * matrix.species;
      matrix.mixing = copies.emplace_back(executor_.download(matrix.mixing, entries)).data();
    }
    x.data = copies.emplace_back(members.extent() * x.pitch).data();
  }
  executor_.run_tasks(members.extent(), [&](std::size_t member) {
    const auto number = static_cast<u32>(member);
    if (members.has(number)) solve_chain(matrix, number, right[member], x[member]);
  });
  if (executor_.on_gpu()) executor_.copy(members, solution, x, matrix.at(matrix.species, 0));
}

Rows<double> LinearSolver::vector(const Task& task, std::size_t number) {
  vectors_.at(number).resize(executor_, capacity_, task.unknowns);
  return vectors_[number].rows();
}

ByMember<double> LinearSolver::dot(const Task& task, Rows<const double> a, Rows<const double> b) {
  const auto totals = executor_.reduce(task.open, task.unknowns, DotProduct{task.scale, a, b});
  ByMember<double> sums{};
  for (const u32 member : task.open) sums[member] = totals[member].sum;
  return sums;
}

void LinearSolver::move(Task& task, Rows<const double> direction, Rows<const double> image,
                        const ByMember<double>& length, Rows<double> residual, bool shows_error) {
  executor_.stop().check();
  const auto sizes = executor_.reduce(task.open, task.unknowns,
                                      MoveAlongDirection{task.scale, direction, image, length,
                                                         task.x, task.iterations == 0, residual});
  ++task.iterations;
  if (!shows_error) return;
  for (const u32 member : task.open) {
    // A short step must not pass for a small error, so the whole direction counts.
    const double stretch = std::max(1.0, std::abs(length[member]));
    const LinearReport& report = task.reports[member] =
        judge(sizes[member], stretch, task.goals[member], task.iterations);
    if (report.converged || !std::isfinite(report.error + sizes[member].solution) ||
        task.iterations >= task.iteration_limit)
      task.open.remove(member);
  }
}

void LinearSolver::finish_by_residual(Task& task, Rows<double> residual,
                                      const ByMember<double>& last_length) {
  if (task.scale.species == 1) return;
  MoveAlongDirection along{task.scale,           residual, residual, {}, task.x,
                           task.iterations == 0, residual};
  const auto sizes = executor_.reduce(task.open, task.unknowns, along);
  Members done;
  for (const u32 member : task.open) {
    const double stretch = std::max(least_stretch_of_residual, std::abs(last_length[member]));
    const LinearReport report =
        judge(sizes[member], stretch, task.goals[member], task.iterations + 1);
    if (!report.converged) continue;
    task.reports[member] = report;
    done.add(member);
    task.open.remove(member);
  }
  along.length.fill(1);
  executor_.reduce(done, task.unknowns, along);
}

void LinearSolver::conjugate_gradients(Task& task) {
  const Rows<double> residual = task.right;
  const Rows<double> direction = vector(task, 0);
  const Rows<double> work = vector(task, 1);  // the correction, and then the direction's image
  multigrid_.approximate(task.open, residual, direction);
  ByMember<double> energy = dot(task, residual, direction);
  const bool by_energy = task.goals[*task.open.begin()].energy > 0;
  ByMember<EnergyDescent> descents;
  for (;;) {
    multigrid_.multiply(task.open, direction, work);
    ByMember<double> length = dot(task, direction, work);
    for (const u32 member : task.open) length[member] = quotient(energy[member], length[member], 1);
    move(task, direction, work, length, residual, !by_energy);
    for (const u32 member : by_energy ? task.open : Members{}) {
      const LinearReport& report = task.reports[member] =
          descents[member].judge(length[member] * energy[member], task.goals[member]);
      if (report.converged || !std::isfinite(report.error) ||
          task.iterations >= task.iteration_limit)
        task.open.remove(member);
    }
    if (task.open.empty()) return;

    multigrid_.approximate(task.open, residual, work);
    ByMember<double> beta = std::exchange(energy, dot(task, residual, work));
    for (const u32 member : task.open) beta[member] = quotient(energy[member], beta[member], 0);
    executor_.for_each(task.open, task.unknowns, TurnDirection{work, direction, {}, beta, {}});
  }
}

/// It works on M A x = M b, with M for the multigrid cycle, so that its residual is close to the
/// error. The plain residual is not: a good coarse correction makes that larger, by the steps
/// between aggregates, and an iteration which tries to make it least can stall.
void LinearSolver::stabilised_biconjugate_gradients(Task& task) {
  const Rows<double> residual = vector(task, 0);
  const Rows<double> shadow = vector(task, 1);
  const Rows<double> direction = vector(task, 2);
  const Rows<double> direction_image = vector(task, 3);
  const Rows<double> residual_image = vector(task, 4);
  const auto apply = [&](Rows<const double> from, Rows<double> image) {
    multigrid_.multiply(task.open, from, task.right);
    multigrid_.approximate(task.open, task.right, image);
  };
  multigrid_.approximate(task.open, task.right, residual);
  finish_by_residual(task, residual, {});
  if (task.open.empty()) return;
  for (const Rows<double> copy : {shadow, direction})
    executor_.copy(task.open, copy, residual, task.unknowns);
  ByMember<double> rho = dot(task, shadow, residual);
  for (;;) {
    apply(direction, direction_image);
    ByMember<double> alpha = dot(task, shadow, direction_image);
    for (const u32 member : task.open) alpha[member] = quotient(rho[member], alpha[member], 1);
    move(task, direction, direction_image, alpha, residual, false);
    finish_by_residual(task, residual, alpha);
    if (task.open.empty()) return;

    apply(residual, residual_image);
    ByMember<double> omega = dot(task, residual_image, residual);
    const ByMember<double> square = dot(task, residual_image, residual_image);
    for (const u32 member : task.open) {
      omega[member] = std::max(least_omega, quotient(omega[member], square[member], 1));
    }
    move(task, residual, residual_image, omega, residual, true);
    if (task.open.empty()) return;

    ByMember<double> beta = std::exchange(rho, dot(task, shadow, residual));
    for (const u32 member : task.open) {
      beta[member] = quotient(rho[member] * alpha[member], beta[member] * omega[member], 0);
    }
    executor_.for_each(task.open, task.unknowns,
                       TurnDirection{residual, direction, direction_image, beta, omega});
  }
}

}  // namespace fluxwalk
