#include "kernels/porous/grading.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fluxwalk {
namespace {

constexpr std::size_t quarters = 4;
constexpr double least_effect = 0.1;

/// The mean diffusivity in each layer of a column, which runs along the axis.
using Column = std::vector<double>;

/// The mean of the values from `begin` to `end` - 1.
double mean_of(const std::vector<double>& values, std::size_t begin, std::size_t end) {
  return std::accumulate(values.data() + begin, values.data() + end, 0.0) /
         static_cast<double>(end - begin);
}

/// Cuts the image into nine columns, or fewer if it is narrow. Of a wide one it reads only evenly
/// spaced lines of voxels, which are plenty for a mean.
std::vector<Column> cut_into_columns(const Voxels& voxels, std::size_t axis) {
  constexpr std::size_t most_lines_across = 192;
  const std::array across{axis == 0 ? 1U : 0U, axis == 2 ? 1U : 2U};
  const std::size_t cuts = voxels.dimensions() == 2 ? 9 : 3;
  Shape lines{};
  Shape parts{};
  for (const std::size_t a : across) {
    lines[a] = std::min(voxels.shape[a], most_lines_across);
    parts[a] = std::min(lines[a], cuts);
  }
  std::vector<Column> columns(parts[across[0]] * parts[across[1]], Column(voxels.shape[axis]));
  std::vector<double> counts(columns.size());
  for (std::size_t line = 0; line < lines[across[0]] * lines[across[1]]; ++line) {
    Shape place{};
    std::size_t column = 0;
    for (std::size_t rest = line; const std::size_t a : across) {
      const std::size_t number = rest % lines[a];
      rest /= lines[a];
      place[a] = number * voxels.shape[a] / lines[a];
      column = column * parts[a] + number * parts[a] / lines[a];
    }
    ++counts[column];
    for (double& sum : columns[column]) {
      sum += voxels.diffusivity_of(voxels.phase_at(voxels.index(place[0], place[1], place[2])));
      ++place[axis];
    }
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (double& sum : columns[column]) sum /= counts[column];
  }
  return columns;
}

/// An analysis of variance. Chance alone gives a ratio of variances above 10 once in 5000 times.
std::optional<Grading> compare_quarters(const std::vector<Column>& columns, const Column& whole) {
  constexpr double least_ratio = 10;
  const std::size_t layers = whole.size();
  const auto in_quarters = [&](const Column& column) {
    std::vector<double> means;
    for (std::size_t i = 0; i < quarters; ++i)
      means.push_back(mean_of(column, i * layers / quarters, (i + 1) * layers / quarters));
    return means;
  };
  const std::vector<double> of_whole = in_quarters(whole);
  const double mean = mean_of(of_whole, 0, quarters);
  double between = 0;
  double residual = 0;
  for (const Column& column : columns) {
    const std::vector<double> own = in_quarters(column);
    for (std::size_t i = 0; i < quarters; ++i) {
      const double effect = of_whole[i] - mean;
      const double rest = own[i] - mean_of(own, 0, quarters) - effect;
      between += effect * effect;
      residual += rest * rest;
    }
  }
  const auto [lowest, highest] = std::ranges::minmax(of_whole);
  if (highest - lowest <= least_effect * mean ||
      between * static_cast<double>(columns.size() - 1) < least_ratio * residual)
    return std::nullopt;
  return Grading{lowest, highest, "quarters"};
}

/// Layers add their resistances, so a thin dense one matters far more than a mean shows.
std::optional<Grading> find_dense_layers(Column layers) {
  constexpr double dense_share_of_median = 0.25;
  std::ranges::sort(layers);
  const double median = layers[layers.size() / 2];
  // A layer may seem closed where only some lines of voxels were read.
  const double least = 1e-6 * median;
  double resistance = 0;
  double of_dense_layers = 0;
  for (const double diffusivity : layers) {
    const double own = 1 / std::max(diffusivity, least);
    resistance += own;
    if (diffusivity < dense_share_of_median * median) of_dense_layers += own;
  }
  if (of_dense_layers <= least_effect * resistance) return std::nullopt;
  return Grading{layers.front(), layers.back(), "layers"};
}

}  // namespace

std::optional<Grading> find_clear_grading(const Voxels& voxels, std::size_t axis) {
  if (voxels.shape[axis] < quarters) return std::nullopt;
  const std::vector<Column> columns = cut_into_columns(voxels, axis);
  Column whole(voxels.shape[axis]);
  for (const Column& column : columns) {
    for (std::size_t layer = 0; layer < whole.size(); ++layer)
      whole[layer] += column[layer] / static_cast<double>(columns.size());
  }
  if (const std::optional<Grading> grading = compare_quarters(columns, whole)) return grading;
  return find_dense_layers(whole);
}

}  // namespace fluxwalk
