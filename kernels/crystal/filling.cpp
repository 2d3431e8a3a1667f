#include "kernels/crystal/filling.hpp"

#include <Eigen/LU>
#include <algorithm>

#include "kernels/formula/elementary.hpp"

namespace fluxwalk::crystal {
namespace {

double largest_size(const BySpecies& values) {
  return std::max(std::ranges::max(values), -std::ranges::min(values));
}

}  // namespace

Filling Filling::of(const BySpecies& shares, u32 species) {
  constexpr double rounding_of_sum = 1e-15;
  Filling filling{species};
  for (u32 one = 0; one < species; ++one) {
    filling.shares[one] = std::max(shares[one], trace);
    filling.holes -= shares[one];
  }
  if (filling.holes < (species > 1 ? rounding_of_sum : trace)) filling.holes = trace;
  return filling;
}

Filling Filling::with_at_least(double least) const {
  Filling raised = *this;
  double* largest = &raised.holes;
  double added = std::max(0.0, least - holes);
  raised.holes = std::max(holes, least);
  for (u32 one = 0; one < species; ++one) {
    added += std::max(0.0, least - shares[one]);
    raised.shares[one] = std::max(shares[one], least);
    if (raised.shares[one] > *largest) largest = &raised.shares[one];
  }
  *largest -= added;
  return raised;
}

BySpecies solve_linear(SpeciesMatrix matrix, BySpecies right, u32 size) {
  using Matrix = Eigen::Matrix<double, most_species, most_species, Eigen::DontAlign>;
  Matrix padded = Matrix::Identity();
  for (u32 row = 0; row < size; ++row) {
    for (u32 column = 0; column < size; ++column) padded(row, column) = matrix[row][column];
  }
  Eigen::Map<Eigen::Matrix<double, most_species, 1>> vector(right.data());
  vector = padded.partialPivLu().solve(vector.eval());
  return right;
}

double PotentialSearch::step(const Response& response) {
  constexpr double growth = 1.5;
  constexpr double least_slope = 1e-200;  // On a plateau the step is then as long as it may be.
  const Filling& found = response.filling;
  BySpecies deficit{};
  SpeciesMatrix slopes = response.slopes;
  for (u32 one = 0; one < wanted_.species; ++one) {
    deficit[one] = elementary::log(wanted_.shares[one] / found.shares[one]) -
                   elementary::log(wanted_.holes / found.holes);
    slopes[one][one] = std::max(slopes[one][one], least_slope);
  }
  BySpecies change = solve_linear(slopes, deficit, wanted_.species);
  if (!std::ranges::all_of(change, [](double value) { return std::isfinite(value); }))
    change = deficit;
  const double length = largest_size(change);
  double agreement = 0;
  for (u32 one = 0; one < wanted_.species; ++one) agreement += change[one] * last_step_[one];
  if (agreement < 0) {
    longest_step_ = std::min(longest_step_, largest_size(last_step_) / 2);
  } else if (agreement > 0 && length > longest_step_) {
    longest_step_ *= growth;
  }
  for (u32 one = 0; one < wanted_.species; ++one) {
    last_step_[one] = length > longest_step_ ? change[one] / length * longest_step_ : change[one];
    potentials[one] += last_step_[one];
  }
  return length;
}

}  // namespace fluxwalk::crystal
