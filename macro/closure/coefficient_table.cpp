#include "macro/closure/coefficient_table.hpp"

#include <algorithm>

namespace fluxwalk {
namespace {

constexpr int first_intervals = 8;
constexpr double narrowest_interval = 0x1p-22;

/// Occupancies below this are the dilute limit, even for the rarest and deepest traps.
constexpr double dilute = 1e-9;

/// Halving an interval quarters the error of its straight line, so a midpoint within four
/// tolerances of that line leaves both halves within one.
constexpr double bend_per_tolerance = 4;

/// Where `max_steps` has left more noise than the tolerance, a bend within this many standard
/// errors is no sign of curvature.
constexpr double bend_per_error = 3;

}  // namespace

std::vector<CoefficientTable::Node> CoefficientTable::measure(
    const std::vector<double>& occupancies) const {
  std::vector<BoxState> states(occupancies.size(), boxes_);
  for (std::size_t i = 0; i < states.size(); ++i) states[i].occupancy = occupancies[i];
  std::vector<Node> nodes;
  for (Measurement& measured : sampler_.measure(engine_, sampling_, states)) {
    nodes.push_back({occupancies[nodes.size()], false, std::move(measured)});
  }
  return nodes;
}

bool CoefficientTable::cover(const Range& range) {
  const std::size_t known = nodes_.size();
  if (nodes_.empty()) {
    std::vector<double> occupancies;
    for (int i = 0; i <= first_intervals; ++i)
      occupancies.push_back(static_cast<double>(i) / first_intervals);
    nodes_ = measure(occupancies);
  }
  for (std::vector<std::size_t> rough; range.most > dilute; rough.clear()) {
    for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
      if (!nodes_[i].settled && nodes_[i].occupancy < range.most &&
          nodes_[i + 1].occupancy > range.least) {
        rough.push_back(i);
      }
    }
    if (rough.empty()) break;
    halve(rough);
  }
  if (nodes_.size() != known) integrate();
  return nodes_.size() != known;
}

void CoefficientTable::halve(const std::vector<std::size_t>& intervals) {
  std::vector<double> middles;
  middles.reserve(intervals.size());
  for (const std::size_t i : intervals)
    middles.push_back((nodes_[i].occupancy + nodes_[i + 1].occupancy) / 2);
  std::vector<Node> added = measure(middles);
  for (std::size_t k = 0; k < added.size(); ++k) {
    Node& low = nodes_[intervals[k]];
    const Node& high = nodes_[intervals[k] + 1];
    const auto is_straight = [&](double Coefficients::*coefficient) {
      const auto bend_of = [&](std::size_t solution) {
        const auto at = [&](const Node& node) {
          return node.measured.of_solution(solution).*coefficient;
        };
        return at(added[k]) - (at(low) + at(high)) / 2;
      };
      Spread bend;
      for (std::size_t solution = 1; solution <= sampling_.replicas; ++solution)
        bend.add(bend_of(solution));
      return std::abs(bend_of(0)) <= std::max(bend_per_tolerance * sampling_.tolerance *
                                                  added[k].measured.value.*coefficient,
                                              bend_per_error * bend.error());
    };
    low.settled = added[k].settled =
        (is_straight(&Coefficients::diffusivity) && is_straight(&Coefficients::reduced_mobility)) ||
        added[k].occupancy - low.occupancy <= narrowest_interval;
  }
  nodes_.insert(nodes_.end(), added.begin(), added.end());
  std::sort(nodes_.begin(), nodes_.end(),
            [](const Node& a, const Node& b) { return a.occupancy < b.occupancy; });
}

void CoefficientTable::integrate() {
  starts_.clear();
  pieces_.clear();
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) starts_.push_back(nodes_[i].occupancy);
  for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
    double kirchhoff = 0;
    double variation = 0;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const double end = nodes_[i + 1].occupancy;
      const double width = end - starts_[i];
      const Coefficients& low = nodes_[i].measured.of_solution(solution);
      const Coefficients& high = nodes_[i + 1].measured.of_solution(solution);
      TablePiece piece{low.diffusivity, (high.diffusivity - low.diffusivity) / width,
                       low.reduced_mobility, (high.reduced_mobility - low.reduced_mobility) / width,
                       kirchhoff};
      Range slopes;
      for (const double offset : {0.0, width / 2, width}) {
        slopes.include(piece.mobility_slope(starts_[i] + offset, offset));
      }
      if (slopes.least * slopes.most > 0) {
        piece.direction = std::copysign(1.0, slopes.most);
      } else {
        piece.steepest = std::max(slopes.most, -slopes.least);
      }
      piece.variation = variation - piece.direction * mobility(starts_[i], 1, low.reduced_mobility);
      pieces_.push_back(piece);
      kirchhoff += width * (low.diffusivity + high.diffusivity) / 2;
      variation = piece.variation + width * piece.steepest +
                  piece.direction * mobility(end, 1, high.reduced_mobility);
    }
  }
}

Coefficients CoefficientTable::interpolate(std::size_t solution, double occupancy) const {
  expect(!starts_.empty() && occupancy >= 0 && occupancy <= 1, "the table covers the occupancy");
  const u32 interval =
      TableView{static_cast<u32>(starts_.size()), starts_.data()}.interval_of(occupancy);
  const TablePiece& piece = pieces_[solution * starts_.size() + interval];
  const double offset = occupancy - starts_[interval];
  return {piece.diffusivity + offset * piece.diffusivity_slope, piece.reduced_mobility_at(offset)};
}

TableView CoefficientTable::upload(const Executor& executor) {
  uploaded_starts_.assign(executor, starts_);
  uploaded_pieces_.assign(executor, pieces_);
  return {static_cast<u32>(starts_.size()), uploaded_starts_.data(), uploaded_pieces_.data()};
}

std::vector<double> CoefficientTable::save() const {
  std::vector<double> saved;
  for (const Node& node : nodes_) {
    saved.insert(saved.end(), {node.occupancy, node.settled ? 1.0 : 0.0});
    for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
      const Coefficients& one = node.measured.of_solution(solution);
      saved.insert(saved.end(), {one.diffusivity, one.reduced_mobility});
    }
  }
  return saved;
}

void CoefficientTable::restore(std::span<const double> saved) {
  const std::size_t stride = 2 * (std::size_t{sampling_.replicas} + 2);
  nodes_.clear();
  for (std::size_t first = 0; first + stride <= saved.size(); first += stride) {
    Node& node = nodes_.emplace_back(Node{saved[first], saved[first + 1] != 0, {}});
    node.measured.value = {saved[first + 2], saved[first + 3]};
    for (std::size_t i = first + 4; i < first + stride; i += 2) {
      node.measured.replicas.push_back({saved[i], saved[i + 1]});
    }
  }
  integrate();
}

}  // namespace fluxwalk
