#include "macro/closures/gas_table.hpp"

#include <algorithm>

namespace fluxwalk {
namespace {

constexpr int first_intervals = 8;
constexpr double narrowest_interval = 0x1p-22;

/// Occupancies below this are the dilute limit, even for the rarest and deepest traps.
constexpr double dilute = 1e-9;

double mobility(double occupancy, double agility) { return occupancy * (1 - occupancy) * agility; }

double mobility_slope(double occupancy, double agility, double agility_slope) {
  return (1 - 2 * occupancy) * agility + occupancy * (1 - occupancy) * agility_slope;
}

}  // namespace

GasTable::GasTable(Engine& engine, const Gas& gas, const Sampling& sampling)
    : engine_(engine), gas_(gas), sampling_(sampling) {}

std::vector<GasTable::Node> GasTable::measure(const std::vector<double>& occupancies) const {
  const std::vector<GasEstimate> estimates = measure_gas(engine_, gas_, sampling_, occupancies);
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    nodes.push_back({occupancies[i], false, estimates[i].replicas});
    nodes.back().by_solution.insert(nodes.back().by_solution.begin(), estimates[i].value);
  }
  return nodes;
}

bool GasTable::cover(const Range& range) {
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

/// Halving an interval quarters the error of its straight line, so a midpoint within four
/// tolerances of that line leaves both halves within one.
void GasTable::halve(const std::vector<std::size_t>& intervals) {
  std::vector<double> middles;
  middles.reserve(intervals.size());
  for (const std::size_t i : intervals)
    middles.push_back((nodes_[i].occupancy + nodes_[i + 1].occupancy) / 2);
  std::vector<Node> added = measure(middles);
  for (std::size_t k = 0; k < added.size(); ++k) {
    Node& low = nodes_[intervals[k]];
    const Node& high = nodes_[intervals[k] + 1];
    const auto is_straight = [&](double GasCoefficients::*coefficient) {
      Spread bend;  // Where max_steps has left more noise than the tolerance, it is not curvature.
      const auto bend_of = [&](std::size_t solution) {
        return added[k].by_solution[solution].*coefficient -
               (low.by_solution[solution].*coefficient + high.by_solution[solution].*coefficient) /
                   2;
      };
      for (std::size_t solution = 1; solution <= sampling_.replicas; ++solution)
        bend.add(bend_of(solution));
      return std::abs(bend_of(0)) <=
             std::max(4 * sampling_.tolerance * added[k].by_solution[0].*coefficient,
                      3 * bend.error());
    };
    low.settled = added[k].settled =
        (is_straight(&GasCoefficients::diffusivity) && is_straight(&GasCoefficients::agility)) ||
        added[k].occupancy - low.occupancy <= narrowest_interval;
  }
  nodes_.insert(nodes_.end(), added.begin(), added.end());
  std::sort(nodes_.begin(), nodes_.end(),
            [](const Node& a, const Node& b) { return a.occupancy < b.occupancy; });
}

void GasTable::integrate() {
  starts_.clear();
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) starts_.push_back(nodes_[i].occupancy);
  pieces_.assign(sampling_.replicas + 1, {});
  for (std::size_t solution = 0; solution < pieces_.size(); ++solution) {
    double potential = 0;
    double variation = 0;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const double width = nodes_[i + 1].occupancy - starts_[i];
      const GasCoefficients& low = nodes_[i].by_solution[solution];
      const GasCoefficients& high = nodes_[i + 1].by_solution[solution];
      const GasCoefficients slope{(high.diffusivity - low.diffusivity) / width,
                                  (high.agility - low.agility) / width};
      Range slopes;
      for (const double offset : {0.0, width / 2, width}) {
        slopes.include(mobility_slope(starts_[i] + offset, low.agility + offset * slope.agility,
                                      slope.agility));
      }
      Piece piece{low, slope, potential, variation, 0, 0};
      if (slopes.least * slopes.most > 0) {
        piece.direction = std::copysign(1.0, slopes.most);
      } else {
        piece.steepest = std::max(slopes.most, -slopes.least);
      }
      piece.variation -= piece.direction * mobility(starts_[i], low.agility);
      pieces_[solution].push_back(piece);
      potential += width * (low.diffusivity + high.diffusivity) / 2;
      variation = piece.variation + width * piece.steepest +
                  piece.direction * mobility(nodes_[i + 1].occupancy, high.agility);
    }
  }
}

GasTable::Reading GasTable::read(std::size_t solution, double occupancy) const {
  const double inside = std::clamp(occupancy, 0.0, 1.0);
  const auto interval =
      static_cast<std::size_t>(std::upper_bound(starts_.begin(), starts_.end(), inside) -
                               starts_.begin()) -
      1;
  const Piece& piece = pieces_[solution][interval];
  const double offset = inside - starts_[interval];
  const double diffusivity = piece.start.diffusivity + offset * piece.slope.diffusivity;
  const double agility = piece.start.agility + offset * piece.slope.agility;
  const double value = mobility(inside, agility);
  const double slope = mobility_slope(inside, agility, piece.slope.agility);
  return {piece.potential + offset * (piece.start.diffusivity + diffusivity) / 2 +
              (occupancy - inside) * diffusivity,
          diffusivity,
          agility,
          value,
          slope,
          piece.variation + piece.direction * value + offset * piece.steepest,
          piece.direction * slope + piece.steepest};
}

std::vector<double> GasTable::save() const {
  std::vector<double> saved;
  for (const Node& node : nodes_) {
    saved.insert(saved.end(), {node.occupancy, node.settled ? 1.0 : 0.0});
    for (const GasCoefficients& one : node.by_solution)
      saved.insert(saved.end(), {one.diffusivity, one.agility});
  }
  return saved;
}

void GasTable::restore(const std::vector<double>& saved) {
  const std::size_t stride = 2 * (std::size_t{sampling_.replicas} + 2);
  nodes_.clear();
  for (std::size_t first = 0; first + stride <= saved.size(); first += stride) {
    nodes_.push_back({saved[first], saved[first + 1] != 0, {}});
    for (std::size_t i = first + 2; i < first + stride; i += 2) {
      nodes_.back().by_solution.push_back({saved[i], saved[i + 1]});
    }
  }
  integrate();
}

}  // namespace fluxwalk
