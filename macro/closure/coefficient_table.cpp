#include "macro/closure/coefficient_table.hpp"

#include <algorithm>

namespace fluxwalk {
namespace {

/// On the scale, which runs from 0 to 1.
constexpr double narrowest_interval = 0x1p-14;

/// A difference between the two readings within this many of its standard errors is noise. Nodes
/// can be exact, so one below this share of the tolerance is also left, and only reported.
constexpr double errors_of_noise = 3;
constexpr double share_of_tolerance = 0.02;
constexpr double share_of_tolerance_if_costly = 0.3;

/// A straight piece strays from the cubic by at most this share of the tolerance.
constexpr double share_of_tolerance_for_pieces = 1e-3;
constexpr double most_pieces_in_interval = 128;

/// A capped measurement may come out below zero. It then counts as this share of the pooled one.
constexpr double least_share_of_pooled = 1e-2;
constexpr double smallest_coefficient = 1e-250;

/// The straight piece between two occupancies, which goes on from `kirchhoff` and `variation`, and
/// carries them on to its end.
TablePiece piece_between(const Range& occupancies, const Coefficients& low,
                         const Coefficients& high, double& kirchhoff, double& variation) {
  const auto [start, end] = occupancies;
  const double width = end - start;
  TablePiece piece{low.diffusivity, (high.diffusivity - low.diffusivity) / width,
                   low.reduced_mobility, (high.reduced_mobility - low.reduced_mobility) / width,
                   kirchhoff};
  piece.activity_coefficient = low.activity_coefficient;
  piece.activity_coefficient_slope = (high.activity_coefficient - low.activity_coefficient) / width;
  Range slopes;
  for (const double offset : {0.0, width / 2, width})
    slopes.include(piece.mobility_slope(start + offset, offset));
  if (slopes.least * slopes.most > 0) {
    piece.direction = std::copysign(1.0, slopes.most);
  } else {
    piece.steepest = slopes.size();
  }
  piece.variation = variation - piece.direction * mobility(start, 1, low.reduced_mobility);
  kirchhoff += width * (low.diffusivity + high.diffusivity) / 2;
  variation = piece.variation + width * piece.steepest +
              piece.direction * mobility(end, 1, high.reduced_mobility);
  return piece;
}

}  // namespace

std::vector<double> lagrange_weights(std::span<const double> positions, std::size_t interval,
                                     double position, std::size_t points) {
  points = std::min(points, positions.size());
  const std::size_t first =
      std::min(std::max(interval + 1, points / 2) - points / 2, positions.size() - points);
  std::vector<double> weights(positions.size());
  for (std::size_t i = first; i < first + points; ++i) {
    weights[i] = 1;
    for (std::size_t other = first; other < first + points; ++other) {
      if (other != i)
        weights[i] *= (position - positions[other]) / (positions[i] - positions[other]);
    }
  }
  return weights;
}

bool is_beyond_noise(std::span<const double> differences, double least) {
  Spread noise;
  for (const double replica : differences.subspan(1)) noise.add(replica);
  return std::abs(differences[0]) > std::max(least, errors_of_noise * noise.error());
}

void append_pieces(std::vector<TablePiece>& pieces, std::span<const double> corners,
                   const std::function<Coefficients(std::size_t)>& coefficients_at) {
  double kirchhoff = 0;
  double variation = 0;
  Coefficients low = coefficients_at(0);
  for (std::size_t i = 1; i < corners.size(); ++i) {
    const Coefficients high = coefficients_at(i);
    pieces.push_back(piece_between({corners[i - 1], corners[i]}, low, high, kirchhoff, variation));
    low = high;
  }
}

CoefficientTable::CoefficientTable(Engine& engine, Sampler& sampler, const Sampling& sampling,
                                   const BoxState& boxes, bool has_activity)
    : engine_(engine),
      sampler_(sampler),
      sampling_(sampling),
      boxes_(boxes),
      scale_(sampler.table_scale(boxes.kT)),
      coefficients_{&Coefficients::diffusivity, &Coefficients::reduced_mobility} {
  if (has_activity) coefficients_.push_back(&Coefficients::activity_coefficient);
  if (axes() > 1) coefficients_.push_back(&Coefficients::y_over_x);
  if (axes() > 2) coefficients_.push_back(&Coefficients::z_over_x);
}

double CoefficientTable::position_of(double occupancy) const {
  constexpr int halvings = 70;
  if (occupancy <= 0 || occupancy >= 1) return occupancy <= 0 ? 0 : 1;
  Range positions{0, 1};
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = positions.at(0.5);
    (scale_.occupancy_at(middle) < occupancy ? positions.least : positions.most) = middle;
  }
  return positions.most;
}

CoefficientTable::Node CoefficientTable::node_at(double occupancy, Measurement measured) const {
  const double position = position_of(occupancy);
  return {occupancy, position, std::move(measured), scale_.sketch(position)};
}

std::vector<CoefficientTable::Node> CoefficientTable::try_to_measure(
    const std::vector<double>& occupancies) const {
  std::vector<BoxState> states(occupancies.size(), boxes_);
  for (std::size_t i = 0; i < states.size(); ++i) states[i].occupancy = occupancies[i];
  std::vector<Node> nodes;
  for (Measurement& measured : sampler_.measure(engine_, sampling_, states))
    nodes.push_back(node_at(occupancies[nodes.size()], std::move(measured)));
  return nodes;
}

std::vector<CoefficientTable::Node> CoefficientTable::measure(
    const std::vector<double>& occupancies) const {
  std::vector<Node> nodes = try_to_measure(occupancies);
  for (const Node& node : nodes) {
    if (!node.measured.why_no_law.empty()) throw RunError(node.measured.why_no_law);
  }
  return nodes;
}

bool CoefficientTable::add(const std::vector<double>& occupancies, const Range& range) {
  bool all_have_laws = true;
  for (Node& node : try_to_measure(occupancies)) {
    if (node.measured.why_no_law.empty()) {
      node.measured.make_replicas_show_error();
      nodes_.push_back(std::move(node));
    } else if (node.occupancy < range.least || node.occupancy > range.most) {
      lawless_.push_back(node.occupancy);
      all_have_laws = false;
    } else {
      throw RunError(node.measured.why_no_law);
    }
  }
  const Range bounds = lawless_about(range);
  std::erase_if(nodes_, [&](const Node& node) {
    return node.occupancy <= bounds.least || node.occupancy >= bounds.most;
  });
  for (Node& node : nodes_) node.is_settled = false;
  std::sort(nodes_.begin(), nodes_.end(),
            [](const Node& a, const Node& b) { return a.occupancy < b.occupancy; });
  return all_have_laws;
}

Range CoefficientTable::lawless_about(const Range& range) const {
  Range bounds{-infinity, infinity};
  for (const double occupancy : lawless_) {
    if (occupancy < range.least) bounds.least = std::max(bounds.least, occupancy);
    if (occupancy > range.most) bounds.most = std::min(bounds.most, occupancy);
  }
  return bounds;
}

void CoefficientTable::keep_to_one_phase(std::vector<double>& missing, const Range& range) const {
  constexpr double narrowest_margin = 0.1;  // of a first interval
  const Range bounds = lawless_about(range);
  std::erase_if(missing, [&](double one) { return one <= bounds.least || one >= bounds.most; });
  Range reach;
  for (const Node& node : nodes_) reach.include(node.occupancy);
  for (const double occupancy : missing) reach.include(occupancy);
  const auto between = [&](double end, double bound) {
    const double width = position_of(bound) - position_of(end);
    return std::abs(width) * static_cast<double>(scale_.intervals) < narrowest_margin
               ? end
               : scale_.occupancy_at(position_of(end) + width / 2);
  };
  if (std::isfinite(bounds.least) && reach.least > range.least)
    missing.push_back(between(range.least, bounds.least));
  if (std::isfinite(bounds.most) && reach.most < range.most)
    missing.push_back(between(range.most, bounds.most));
}

std::vector<double> CoefficientTable::missing_first_nodes(const Range& range) const {
  const auto intervals = static_cast<double>(scale_.intervals);
  Range wanted{0, intervals};
  if (scale_.is_costly && range.most <= scale_.dilute) {
    wanted = {0, 0};
  } else if (scale_.is_costly) {
    // The nodes reach one beyond the range, and are enough to tell a cubic from more.
    const double low = std::max(0.0, std::floor(position_of(range.least) * intervals) - 1);
    const double high = std::ceil(position_of(range.most) * intervals) + 1;
    wanted.most = std::min(intervals, std::max(high, low + cubic));
    wanted.least = std::min(low, wanted.most - cubic);
  }
  for (const Node& node : nodes_) wanted.include(std::round(node.position * intervals));
  std::vector<double> missing;
  for (auto i = static_cast<std::size_t>(wanted.least); static_cast<double>(i) <= wanted.most;
       ++i) {
    const double position = static_cast<double>(i) / intervals;
    const auto stands_in = [&](const Node& node) {
      return std::abs(node.position - position) * intervals < 0.4;
    };
    if (std::none_of(nodes_.begin(), nodes_.end(), stands_in))
      missing.push_back(i == 0 ? 0 : i == scale_.intervals ? 1 : scale_.occupancy_at(position));
  }
  keep_to_one_phase(missing, range);
  return missing;
}

std::vector<double> CoefficientTable::missing_middles(const Range& range) {
  std::vector<double> middles;
  for (std::size_t i = 0; range.most > scale_.dilute && i + 1 < nodes_.size(); ++i) {
    if (nodes_[i].occupancy >= range.most || nodes_[i + 1].occupancy <= range.least) continue;
    if (!nodes_[i].is_settled && needs_halving(i)) {
      middles.push_back(scale_.occupancy_at((nodes_[i].position + nodes_[i + 1].position) / 2));
    } else {
      nodes_[i].is_settled = true;
    }
  }
  return middles;
}

bool CoefficientTable::cover(const Range& range) {
  // An occupancy without a law that the run has reached is measured again, which tells why.
  std::vector<double> missing;
  std::erase_if(lawless_, [&](double occupancy) {
    const bool is_reached = occupancy >= range.least && occupancy <= range.most;
    if (is_reached) missing.push_back(occupancy);
    return is_reached;
  });
  bool changed = !missing.empty();
  if (changed) add(missing, range);
  for (bool has_first_nodes = false;; changed = true) {
    missing = has_first_nodes ? std::vector<double>{} : missing_first_nodes(range);
    if (missing.empty()) missing = missing_middles(range);
    if (missing.empty()) break;
    has_first_nodes = add(missing, range);
  }
  if (changed) integrate();
  return changed;
}

Coefficients CoefficientTable::read(std::size_t solution, std::size_t interval, double position,
                                    std::size_t points, bool biased) const {
  std::vector<double> positions;
  for (const Node& node : nodes_) positions.push_back(node.position);
  const std::vector<double> weights = lagrange_weights(positions, interval, position, points);
  const bool is_second = points == quintic;
  const Coefficients sketched = is_second ? scale_.sketch(position) : Coefficients{};
  Coefficients values;
  for (const auto coefficient : coefficients_) {
    // The bias is that of the hops' memory, which no equilibrium has.
    const bool has_bias = biased && (coefficient == &Coefficients::diffusivity ||
                                     coefficient == &Coefficients::reduced_mobility);
    double logarithm = 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (weights[i] == 0) continue;
      const Measurement& measured = nodes_[i].measured;
      const double value = measured.of_solution(solution).*coefficient;
      const double floor = least_share_of_pooled * std::abs(measured.value.*coefficient);
      logarithm += weights[i] * (std::log(std::max({value, floor, smallest_coefficient})) +
                                 (has_bias ? measured.bias : 0));
      if (is_second)
        logarithm += weights[i] * (sketched.*coefficient - nodes_[i].sketched.*coefficient);
    }
    values.*coefficient = std::exp(logarithm);
  }
  return values;
}

bool CoefficientTable::needs_halving(std::size_t interval) const {
  const Range positions{nodes_[interval].position, nodes_[interval + 1].position};
  if (positions.width() <= narrowest_interval) return false;
  if (nodes_.size() <= cubic) return true;
  const double share = scale_.is_costly ? share_of_tolerance_if_costly : share_of_tolerance;
  return std::ranges::any_of(coefficients_, [&](const auto coefficient) {
    std::vector<double> differences;
    for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
      differences.push_back(
          std::log(read(solution, interval, positions.at(0.5), quintic).*coefficient /
                   read(solution, interval, positions.at(0.5), cubic).*coefficient));
    }
    return is_beyond_noise(differences, share * sampling_.tolerance);
  });
}

/// A curve strays from a chord by the square of its length.
std::size_t CoefficientTable::pieces_in(std::size_t interval) const {
  const Range positions{nodes_[interval].position, nodes_[interval + 1].position};
  const Range occupancies{nodes_[interval].occupancy, nodes_[interval + 1].occupancy};
  const Coefficients low = read(0, interval, positions.least, cubic);
  const Coefficients high = read(0, interval, positions.most, cubic);
  double stray = 0;
  for (const double share : {0.25, 0.5, 0.75}) {
    const Coefficients curve = read(0, interval, positions.at(share), cubic);
    const double along =
        (scale_.occupancy_at(positions.at(share)) - occupancies.least) / occupancies.width();
    for (const auto coefficient : coefficients_) {
      const double chord = std::lerp(low.*coefficient, high.*coefficient, along);
      stray = std::max(stray, std::abs(chord / curve.*coefficient - 1));
    }
  }
  const double pieces = std::sqrt(stray / (share_of_tolerance_for_pieces * sampling_.tolerance));
  // With two pieces or more, the second reading differs from the first.
  return static_cast<std::size_t>(std::clamp(std::ceil(pieces), 2.0, most_pieces_in_interval));
}

void CoefficientTable::integrate() {
  struct Corner {
    double occupancy;
    std::size_t interval;
    double position;
  };
  // Beyond the first and the last node, the coefficients stay as they are there.
  std::vector<Corner> corners{{0, 0, nodes_.front().position}};
  const auto add_corner = [&](const Corner& corner) {
    if (corner.occupancy > corners.back().occupancy) corners.push_back(corner);
  };
  add_corner({nodes_.front().occupancy, 0, nodes_.front().position});
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
    const std::size_t count = pieces_in(i);
    for (std::size_t k = 1; k < count; ++k) {
      const double position = std::lerp(nodes_[i].position, nodes_[i + 1].position,
                                        static_cast<double>(k) / static_cast<double>(count));
      add_corner({scale_.occupancy_at(position), i, position});
    }
    add_corner({nodes_[i + 1].occupancy, i, nodes_[i + 1].position});
  }
  add_corner({1, corners.back().interval, nodes_.back().position});

  starts_.clear();
  pieces_.clear();
  for (const Corner& corner : corners) starts_.push_back(corner.occupancy);
  for (u32 axis = 0; axis < axes(); ++axis) {
    for (std::size_t row = 0; row <= sampling_.replicas + 1; ++row) {
      const bool is_second = row > sampling_.replicas;
      append_pieces(pieces_, starts_, [&](std::size_t i) {
        return read(is_second ? 0 : row, corners[i].interval, corners[i].position,
                    is_second ? quintic : cubic, is_second)
            .along(axis);
      });
    }
  }
  starts_.pop_back();
}

Coefficients CoefficientTable::interpolate(std::size_t row, double occupancy) const {
  expect(!starts_.empty() && occupancy >= 0 && occupancy <= 1, "the table covers the occupancy");
  const u32 interval =
      TableView{static_cast<u32>(starts_.size()), starts_.data()}.interval_of(occupancy);
  const TablePiece& piece = pieces_[row * starts_.size() + interval];
  const double offset = occupancy - starts_[interval];
  return {piece.diffusivity + offset * piece.diffusivity_slope, piece.reduced_mobility_at(offset),
          piece.activity_coefficient + offset * piece.activity_coefficient_slope};
}

TableView CoefficientTable::upload(const Executor& executor) {
  uploaded_starts_.assign(executor, starts_);
  uploaded_pieces_.assign(executor, pieces_);
  return {static_cast<u32>(starts_.size()), uploaded_starts_.data(), uploaded_pieces_.data(),
          rows_per_axis()};
}

std::vector<double> CoefficientTable::save() const {
  std::vector saved{-static_cast<double>(all_coefficients.size())};
  for (const Node& node : nodes_) {
    saved.insert(saved.end(), {node.occupancy, -node.measured.bias});
    for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
      const Coefficients& one = node.measured.of_solution(solution);
      for (const auto coefficient : all_coefficients) saved.push_back(one.*coefficient);
    }
  }
  for (const double occupancy : lawless_) {
    saved.push_back(occupancy);
    saved.insert(saved.end(), 1 + all_coefficients.size() * (sampling_.replicas + 1),
                 elementary::not_a_number);
  }
  return saved;
}

void CoefficientTable::restore(std::span<const double> saved) {
  std::span<double Coefficients::*const> stored = coefficients_;
  if (!saved.empty() && saved[0] < 0) {
    stored = all_coefficients;
    saved = saved.subspan(1);
  }
  const std::size_t stride = 2 + stored.size() * (std::size_t{sampling_.replicas} + 1);
  nodes_.clear();
  lawless_.clear();
  for (std::size_t first = 0; first + stride <= saved.size(); first += stride) {
    if (std::isnan(saved[first + 1])) {
      lawless_.push_back(saved[first]);
      continue;
    }
    Node& node = nodes_.emplace_back(node_at(saved[first], {}));
    node.measured.bias = std::max(0.0, -saved[first + 1]);
    for (std::size_t i = first + 2; i < first + stride;) {
      Coefficients& one =
          i == first + 2 ? node.measured.value : node.measured.replicas.emplace_back();
      one.activity_coefficient = elementary::not_a_number;
      for (const auto coefficient : stored) one.*coefficient = saved[i++];
    }
  }
  if (!nodes_.empty()) integrate();
}

}  // namespace fluxwalk
