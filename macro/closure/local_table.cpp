#include "macro/closure/local_table.hpp"

#include "base/error.hpp"
#include "macro/closure/local_sketch.hpp"
#include "macro/resolution/extremes.hpp"

namespace fluxwalk {
namespace {

constexpr std::size_t first_intervals = 4;
constexpr std::size_t most_local_nodes = 4096;

/// These are shares of a control's range.
constexpr double narrowest_share = 0x1p-10;
constexpr double slack = 1e-3;

/// At a control of 0 a speed or a rate may vanish, and the walkers then stop or fly straight. So
/// the node at such an end stands this share of the range inside it.
constexpr double inset_from_zero = 0.02;

/// Over one interval, a term may change by this share of all its change.
constexpr double largest_change_of_term = 0.3;

/// The two readings may differ by this share of the tolerance, or by so many of their standard
/// errors.
constexpr double allowed_share_of_tolerance = 0.3;
constexpr double allowed_errors = 3;

/// Beside a much larger neighbour, a small diffusivity would drown in that one's noise.
constexpr double largest_ratio_of_neighbours = 8;

}  // namespace

LocalTable::LocalTable(std::size_t controls, std::size_t axes, const Sampling& sampling)
    : axes_(axes), rows_(sampling.replicas + 2), ranges_(controls), positions_(controls) {}

LocalTable::LocalTable(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
                       std::span<const Range> ranges)
    : LocalTable(ranges.size(), request.grid.dimensions, request.sampling) {
  std::ranges::copy(ranges, ranges_.begin());
  changes_ = request.changes;
  place_first_nodes(sampler);
  std::map<Controls, LocalMeasurement> measured;
  measure_missing(engine, sampler, request, measured);
  for (std::size_t k = 0; k < ranges.size(); ++k)
    add_nodes_from_sketch(engine, sampler, request, k);
  if (jump_) return;
  do {
    measure_missing(engine, sampler, request, measured);
  } while (halve([&](std::size_t control, std::size_t interval) {
    return needs_halving(request, control, interval);
  }));
}

std::size_t LocalTable::size() const {
  std::size_t nodes = 1;
  for (const std::vector<double>& own : positions_) nodes *= own.size();
  return nodes;
}

Controls LocalTable::controls_of(std::size_t node) const {
  Controls point{};
  for (std::size_t k = 0; k < positions_.size(); node /= positions_[k++].size())
    point[k] = positions_[k][node % positions_[k].size()];
  return point;
}

bool LocalTable::covers(std::span<const Range> ranges) const {
  return !is_empty() &&
         std::ranges::equal(ranges, ranges_, [](const Range& wanted, const Range& own) {
           return wanted.least >= own.at(-slack) && wanted.most <= own.at(1 + slack);
         });
}

void LocalTable::place_first_nodes(const LocalSampler& sampler) {
  constexpr double rounding = 1e-9;
  for (std::size_t k = 0; k < ranges_.size(); ++k) {
    const Range& whole = ranges_[k];
    const auto inset = [&](double end) {
      return std::abs(end) <= rounding * whole.width() ? inset_from_zero : 0;
    };
    const Range inner{whole.at(inset(whole.least)), whole.at(1 - inset(whole.most))};
    positions_[k] = {inner.least};
    for (std::size_t i = 1; whole.width() > rounding * whole.size() && i <= first_intervals; ++i)
      positions_[k].push_back(inner.at(static_cast<double>(i) / first_intervals));
  }
  // A control such as x itself may reach the walkers through a narrow bump, which nodes could miss.
  for (const Formula& term : sampler.shapes()) {
    const double change = extremes_of(term, ranges_).width();
    const auto changes_quickly = [&](std::size_t control, std::size_t interval) {
      std::vector<Range> box;
      for (const Range& range : ranges_) box.push_back({range.at(0.5), range.at(0.5)});
      box[control] = {positions_[control][interval], positions_[control][interval + 1]};
      return extremes_of(term, box).width() > largest_change_of_term * change;
    };
    while (change > rounding * extremes_of(term, ranges_).size() && halve(changes_quickly)) {
    }
  }
}

void LocalTable::add_nodes_from_sketch(Engine& engine, LocalSampler& sampler,
                                       const LocalRequest& request, std::size_t control) {
  const std::vector<double>& own = positions_[control];
  if (own.size() == 1) return;
  const LocalPlan shortest = std::ranges::min(nodes_, {}, [](const LocalMeasurement& node) {
                               return node.plan.burst;
                             }).plan;
  const LocalSketch sketch(engine, sampler, request, {controls_of(size() / 2), {}, shortest},
                           control, {own.front(), own.back()});
  if (const std::optional<double> position = sketch.find_jump()) jump_ = {control, *position};
  while (!jump_ && halve([&](std::size_t k, std::size_t interval) {
    return k == control && sketch.strays(own, interval);
  })) {
  }
}

bool LocalTable::halve(const std::function<bool(std::size_t, std::size_t)>& needs_it) {
  std::vector<std::pair<std::size_t, double>> middles;
  for (std::size_t k = 0; k < positions_.size(); ++k) {
    for (std::size_t i = 0; i + 1 < positions_[k].size(); ++i) {
      const Range interval{positions_[k][i], positions_[k][i + 1]};
      if (interval.width() > narrowest_share * ranges_[k].width() && needs_it(k, i))
        middles.emplace_back(k, interval.at(0.5));
    }
  }
  const std::size_t before = size();
  for (const auto& [k, middle] : middles) {
    if (size() + size() / positions_[k].size() <= most_local_nodes)
      positions_[k].insert(std::ranges::upper_bound(positions_[k], middle), middle);
  }
  return size() > before;
}

void LocalTable::measure_missing(Engine& engine, LocalSampler& sampler, const LocalRequest& request,
                                 std::map<Controls, LocalMeasurement>& measured) {
  std::vector<LocalState> missing;
  for (std::size_t node = 0; node < size(); ++node) {
    if (!measured.contains(controls_of(node))) missing.push_back({controls_of(node)});
  }
  std::vector<LocalMeasurement> fresh;
  if (!missing.empty()) fresh = sampler.measure(engine, request, missing);
  for (std::size_t i = 0; i < missing.size(); ++i)
    measured[missing[i].controls] = std::move(fresh[i]);
  nodes_.clear();
  for (std::size_t node = 0; node < size(); ++node)
    nodes_.push_back(measured.at(controls_of(node)));
  flatten();
}

void LocalTable::flatten() {
  coefficients_.clear();
  limits_.clear();
  for (std::size_t row = 0; row < rows_; ++row) {
    for (const LocalMeasurement& node : nodes_) {
      for (std::size_t axis = 0; axis < axes_; ++axis) {
        coefficients_.push_back(node.coefficients[axis][row]);
        if (row == 0) limits_.push_back(node.limits[axis]);
      }
    }
  }
}

bool LocalTable::needs_halving(const LocalRequest& request, std::size_t control,
                               std::size_t interval) const {
  using Local = LocalCoefficients;
  std::size_t stride = 1;
  for (std::size_t k = 0; k < control; ++k) stride *= positions_[k].size();
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (node / stride % positions_[control].size() != interval) continue;
    Controls middle = controls_of(node);
    middle[control] = (middle[control] + positions_[control][interval + 1]) / 2;
    for (u32 axis = 0; axis < axes_; ++axis) {
      Range ends;
      for (const std::size_t end : {node, node + stride})
        ends.include(nodes_[end].coefficients[axis][0][Local::diffusivity]);
      if (ends.least > 0 && ends.most > largest_ratio_of_neighbours * ends.least) return true;

      std::array<Spread, Local{}.values.size()> noise;
      Local value;
      Local difference;
      for (std::size_t row = rows_ - 1; row-- > 0;) {
        LocalLawView quintics = view();
        quintics.second_reading = row;
        difference = value = view().read(row, axis, middle).value;
        difference.add(-1, quintics.read(row, axis, middle).value);
        for (std::size_t i = 0; row > 0 && i < noise.size(); ++i) noise[i].add(difference[i]);
      }
      // Each coefficient is weighed by the flux that it causes over the grid's length.
      const double length = request.grid.length[axis];
      const double diffusivity = ends.least > 0 ? ends.least : ends.most;
      Local weights{{1, length}};
      for (std::size_t k = 0; k < positions_.size(); ++k)
        weights[Local::first_response + k] = changes_[axis][k];
      for (std::size_t i = 0; i < noise.size(); ++i) {
        const double scale =
            std::max({diffusivity, weights[i] * std::abs(value[i]),
                      i == Local::diffusivity ? 0 : length * std::abs(value[Local::drift])});
        if (weights[i] * std::abs(difference[i]) >
                allowed_share_of_tolerance * request.sampling.tolerance * scale &&
            std::abs(difference[i]) > allowed_errors * noise[i].error())
          return true;
      }
    }
  }
  return false;
}

LocalPlan LocalTable::plan_at(const Controls& point) const {
  LocalPlan plan;
  for (std::size_t corner = 0; corner < std::size_t{1} << positions_.size(); ++corner) {
    std::size_t node = 0;
    for (std::size_t k = positions_.size(); k-- > 0;) {
      const auto above = static_cast<std::size_t>(
          std::ranges::upper_bound(positions_[k], point[k]) - positions_[k].begin());
      node = node * positions_[k].size() +
             std::clamp<std::size_t>(above + (corner >> k & 1), 1, positions_[k].size()) - 1;
    }
    plan.include(nodes_[node].plan);
  }
  return plan;
}

LocalLawView LocalTable::view() const {
  LocalLawView own{static_cast<u32>(positions_.size()),
                   static_cast<u32>(axes_),
                   static_cast<u32>(nodes_.size()),
                   rows_ - 1,
                   {},
                   {},
                   coefficients_.data(),
                   limits_.data()};
  for (std::size_t k = 0; k < positions_.size(); ++k) {
    own.counts[k] = static_cast<u32>(positions_[k].size());
    own.positions[k] = positions_[k].data();
  }
  return own;
}

LocalLawView LocalTable::upload(const Executor& executor) {
  LocalLawView own = view();
  for (std::size_t k = 0; k < positions_.size(); ++k) {
    uploaded_positions_[k].assign(executor, positions_[k]);
    own.positions[k] = uploaded_positions_[k].data();
  }
  uploaded_coefficients_.assign(executor, coefficients_);
  uploaded_limits_.assign(executor, limits_);
  own.coefficients = uploaded_coefficients_.data();
  own.limits = uploaded_limits_.data();
  return own;
}

template <class Self, class Visit>
void LocalTable::for_each_number(Self& table, Visit visit) {
  const auto visit_all = [&](auto& numbers) { std::ranges::for_each(numbers, visit); };
  for (auto& range : table.ranges_) {
    visit(range.least);
    visit(range.most);
  }
  std::ranges::for_each(table.positions_, visit_all);
  std::ranges::for_each(table.changes_, visit_all);
  for (auto& [coefficients, limits, plan, warm_up, magnification] : table.nodes_) {
    for (std::size_t axis = 0; axis < table.axes_; ++axis) {
      for (auto& row : coefficients[axis]) visit_all(row.values);
      visit(limits[axis].memory_length);
      visit(limits[axis].memory_time);
      visit_all(limits[axis].steepest);
      visit_all(plan.strengths[axis]);
    }
    visit(plan.burst);
    visit(warm_up);
    visit(magnification);
  }
}

std::vector<double> LocalTable::save() const {
  if (is_empty()) return {};
  std::vector<double> saved;
  for (const std::vector<double>& own : positions_)
    saved.push_back(static_cast<double>(own.size()));
  for_each_number(*this, [&](double number) { saved.push_back(number); });
  return saved;
}

void LocalTable::restore(std::span<const double> saved) {
  if (saved.empty()) return;
  const auto require = [](bool holds) {
    if (!holds) throw InputError("the checkpoint's measurements are of another case");
  };
  const auto take = [&](double& number) {
    require(!saved.empty());
    number = std::exchange(saved, saved.subspan(1))[0];
  };
  for (std::vector<double>& own : positions_) {
    double count = 0;
    take(count);
    require(count >= 1 && count <= most_local_nodes);
    own.resize(static_cast<std::size_t>(count));
  }
  require(size() <= most_local_nodes);
  nodes_.resize(size());
  for (LocalMeasurement& node : nodes_)
    node.coefficients.fill(std::vector<LocalCoefficients>(rows_));
  for_each_number(*this, take);
  flatten();
}

}  // namespace fluxwalk
