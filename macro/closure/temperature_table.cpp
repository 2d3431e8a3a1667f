#include "macro/closure/temperature_table.hpp"

#include <set>

#include "base/parts.hpp"
#include "kernels/formula/bounds.hpp"

namespace fluxwalk {
namespace {

/// With five, a cubic can be told from more.
constexpr std::size_t first_layers = 5;
constexpr std::size_t most_layers = 65;

/// A kT that varies by less than this share is taken as constant.
constexpr double narrowest_range = 1e-6;

/// A straight piece strays from each layer by at most this share of the tolerance.
constexpr double share_of_tolerance_for_corners = 0.03;

constexpr std::array tabulated{&Coefficients::diffusivity, &Coefficients::reduced_mobility,
                               &Coefficients::activity_coefficient};

double midway(double low_kT, double high_kT, double share) {
  return 1 / std::lerp(1 / low_kT, 1 / high_kT, share);
}

}  // namespace

Range range_in_time(const Field& field, double end) {
  constexpr int parts = 4096;
  if (!field.varies()) return {field({}), field({})};
  Range range;
  std::array<Range, variable::time + 1> variables{};
  for (int part = 0; part < parts; ++part) {
    variables[variable::time] = {end * part / parts, end * (part + 1) / parts};
    range.include(bounds(field.formula, variables).values);
  }
  return range;
}

TemperatureTable::TemperatureTable(const Range& temperatures, const Sampling& sampling,
                                   MakeLayer make_layer)
    : temperatures_(temperatures), sampling_(sampling), make_layer_(std::move(make_layer)) {
  lay_first_layers();
}

void TemperatureTable::lay_first_layers() {
  covered_ = {};
  corners_.clear();
  layers_.clear();
  layers_.push_back(make_layer_(temperatures_.least));
  if (temperatures_.width() <= narrowest_range * temperatures_.least) return;
  for (std::size_t layer = 1; layer < first_layers; ++layer) {
    layers_.push_back(make_layer_(midway(temperatures_.least, temperatures_.most,
                                         static_cast<double>(layer) / (first_layers - 1))));
  }
}

std::vector<double> TemperatureTable::weights_at(double kT, std::size_t points) const {
  std::vector<double> coldnesses;
  std::size_t gap = 0;
  for (const auto& layer : layers_) {
    if (layer->kT() < kT) gap = std::min(coldnesses.size(), layers_.size() - 2);
    coldnesses.push_back(1 / layer->kT());
  }
  return lagrange_weights(coldnesses, gap, 1 / kT, points);
}

bool TemperatureTable::needs_halving(std::size_t gap, double kT, const Range& occupancies) const {
  const std::vector<double> first = weights_at(kT, CoefficientTable::cubic);
  const std::vector<double> second = weights_at(kT, CoefficientTable::quintic);
  const std::size_t solutions = sampling_.replicas + 1;
  const auto differs = [&](double occupancy, u32 axis, double Coefficients::*coefficient) {
    std::vector<double> differences(solutions);
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      for (std::size_t solution = 0; solution < solutions; ++solution) {
        const Coefficients one =
            layers_[layer]->interpolate(axis * (solutions + 1) + solution, occupancy);
        differences[solution] += (second[layer] - first[layer]) * elementary::log(one.*coefficient);
      }
    }
    return is_beyond_noise(differences, sampling_.tolerance);
  };
  for (const std::size_t layer : {gap, gap + 1}) {
    for (const CoefficientTable::Node& node : layers_[layer]->nodes()) {
      const double occupancy = std::clamp(node.occupancy, occupancies.least, occupancies.most);
      for (u32 axis = 0; axis < layers_[0]->axes(); ++axis) {
        if (std::ranges::any_of(tabulated, [&](auto one) { return differs(occupancy, axis, one); }))
          return true;
      }
    }
  }
  return false;
}

bool TemperatureTable::cover(const Range& occupancies) {
  if (!has_layers()) return first().cover(occupancies);
  Range wanted = covered_;
  wanted.include({std::clamp(occupancies.least, 0.0, 1.0), std::clamp(occupancies.most, 0.0, 1.0)});
  if (wanted.least == covered_.least && wanted.most == covered_.most) return false;
  covered_ = wanted;
  bool changed = false;
  for (std::size_t known = 0; known < layers_.size();) {
    known = layers_.size();
    for (const auto& layer : layers_) changed |= layer->cover(wanted);
    std::vector<double> middles;
    for (std::size_t gap = 0; gap + 1 < known && known + middles.size() < most_layers; ++gap) {
      const double middle = midway(layers_[gap]->kT(), layers_[gap + 1]->kT(), 0.5);
      if (needs_halving(gap, middle, wanted)) middles.push_back(middle);
    }
    for (const double middle : middles) layers_.push_back(make_layer_(middle));
    std::ranges::sort(layers_, {}, &CoefficientTable::kT);
  }
  if (changed) choose_corners();
  return changed;
}

void TemperatureTable::choose_corners() {
  std::set<double> all{1};
  for (const auto& layer : layers_) all.insert(layer->starts().begin(), layer->starts().end());
  const std::vector<double> candidates(all.begin(), all.end());
  const std::size_t rows = sampling_.replicas + 2;
  const auto is_straight = [&](double low, double high) {
    for (const auto& layer : layers_) {
      for (u32 axis = 0; axis < layer->axes(); ++axis) {
        const Coefficients start = layer->interpolate(axis * rows, low);
        const Coefficients end = layer->interpolate(axis * rows, high);
        for (const double share : {0.1, 0.5, 0.9}) {
          const Coefficients curve = layer->interpolate(axis * rows, std::lerp(low, high, share));
          for (const auto one : tabulated) {
            if (std::abs(std::lerp(start.*one, end.*one, share) / curve.*one - 1) >
                share_of_tolerance_for_corners * sampling_.tolerance)
              return false;
          }
        }
      }
    }
    return true;
  };
  corners_ = {0};
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    if (i + 1 == candidates.size() || !is_straight(corners_.back(), candidates[i + 1]))
      corners_.push_back(candidates[i]);
  }

  logarithms_.clear();
  for (std::size_t row = 0; row < first().axes() * rows; ++row) {
    for (const double corner : corners_) {
      for (const auto& layer : layers_) {
        Coefficients& values = logarithms_.emplace_back(layer->interpolate(row, corner));
        for (const auto one : tabulated) values.*one = elementary::log(values.*one);
      }
    }
  }
}

TableView TemperatureTable::upload_at(double kT, const Executor& executor,
                                      UploadedTable& memory) const {
  if (corners_.empty()) return {};
  kT = std::clamp(kT, temperatures_.least, temperatures_.most);
  const std::array weights{weights_at(kT, CoefficientTable::cubic),
                           weights_at(kT, CoefficientTable::quintic)};
  const std::size_t rows = sampling_.replicas + 2;
  std::vector<TablePiece> pieces;
  for (std::size_t row = 0; row < first().axes() * rows; ++row) {
    const std::vector<double>& own = weights[row % rows == rows - 1 ? 1 : 0];
    append_pieces(pieces, corners_, [&](std::size_t corner) {
      const Coefficients* logarithms = &logarithms_[(row * corners_.size() + corner) * own.size()];
      Coefficients values;
      for (const auto one : tabulated) {
        double sum = 0;
        for (std::size_t layer = 0; layer < own.size(); ++layer)
          sum += own[layer] * logarithms[layer].*one;
        values.*one = elementary::exp(sum);
      }
      return values;
    });
  }
  memory.starts.assign(executor, corners_);
  memory.pieces.assign(executor, pieces);
  return {static_cast<u32>(corners_.size() - 1), memory.starts.data(), memory.pieces.data(),
          first().rows_per_axis()};
}

/// The first part has the occupancies that are covered, and each layer's kT.
std::vector<double> TemperatureTable::save() const {
  if (!has_layers()) return first().save();
  std::vector<std::vector<double>> parts{{covered_.least, covered_.most}};
  for (const auto& layer : layers_) {
    parts[0].push_back(layer->kT());
    parts.push_back(layer->save());
  }
  return join_parts(parts);
}

void TemperatureTable::restore(std::span<const double> saved) {
  if (!has_layers()) return first().restore(saved);
  if (saved.empty()) return lay_first_layers();
  const std::vector<double> head = split_parts(saved, 2)[0];
  if (head.size() < 2 + first_layers)
    throw InputError("the checkpoint's measurements are of another case");
  const std::vector<std::vector<double>> parts = split_parts(saved, head.size() - 1);
  covered_ = {head[0], head[1]};
  layers_.clear();
  for (std::size_t layer = 0; layer + 2 < head.size(); ++layer)
    layers_.emplace_back(make_layer_(head[layer + 2]))->restore(parts[layer + 1]);
  if (!first().nodes().empty()) choose_corners();
}

}  // namespace fluxwalk
