#include "macro/error/error_review.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "base/error.hpp"

namespace fluxwalk {
namespace {

constexpr double warned_share = 0.01;

/// Beyond this share of a dataset's size, differences no longer show how large its error is.
constexpr double unresolved_share = 0.5;

/// A field's faint corners are not worth a warning, but a small flow through a far side is often
/// the very thing that is wanted. So an error is negligible below these shares of the largest
/// dataset of its kind.
constexpr double negligible_of_concentration = 1e-3;
constexpr double negligible_of_others = 1e-6;

/// The layers of a graded image are ragged on every scale, and no cells would resolve that.
constexpr double negligible_in_a_graded_image = 1e-2;

/// A flux is a difference of concentrations. These have such relative errors from the iteration in
/// the slowest material, and from rounding in the fastest.
constexpr double error_of_iteration = 1e-7;
constexpr double error_of_rounding = 1e-13;

}  // namespace

std::string remedy_for(ErrorCause cause, const Grid& grid) {
  if (cause == ErrorCause::cells) return grid.how_to_refine();
  return cause == ErrorCause::steps ? "lower time.tolerance" : "lower sampling.tolerance";
}

Point typical_speeds(const Problem& problem, const Material& material) {
  constexpr int samples = 32;
  Point speeds{};
  for (int sample = 0; sample < (material.velocity.varies() ? samples : 1); ++sample) {
    const double share = std::fmod(sample * std::numbers::phi, 1);
    const auto cell =
        static_cast<std::size_t>(share * static_cast<double>(problem.grid.cell_count()));
    const Point velocity = material.velocity.at(
        {problem.grid.position(cell), problem.schedule.frames.back() * sample / samples});
    for (std::size_t axis = 0; axis < 3; ++axis)
      speeds[axis] = std::fmax(speeds[axis], std::abs(velocity[axis]));
  }
  return speeds;
}

double typical_diffusivity(const Problem& problem, const Species& species,
                           const Material& material) {
  const double value =
      material.diffusivity({problem.grid.position(problem.grid.cell_count() * 5 / 13),
                            problem.schedule.frames.back() / 2, species.typical_concentration / 2});
  return std::isfinite(value) ? std::abs(value) : 0;
}

ErrorReview::ErrorReview(const Problem& problem)
    : problem_(problem), datasets_{{"concentration", Kind::concentration}} {
  const Grid& grid = problem.grid;
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
    datasets_.push_back({fmt::format("flux_{}", axis_names[axis]), Kind::flux});
  fields_ = datasets_.size();
  for (const std::string& name : problem.series_names()) {
    const bool is_level = name.starts_with("concentration") || name.starts_with("surface") ||
                          name.starts_with("probe");
    datasets_.push_back({name, is_level                     ? Kind::concentration
                               : name.starts_with("inflow") ? Kind::inflow
                                                            : Kind::amount});
  }
  sizes_ = kept_sizes_ = std::vector<double>(problem.species.size() * datasets_.size());
}

void ErrorReview::learn_materials(const std::vector<std::vector<Material>>& materials) {
  const Grid& grid = problem_.grid;
  Range widths{infinity, infinity};  // the narrowest cell, and the least of the axes' widest
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    widths = {std::min(widths.least, grid.widths(axis).least),
              std::min(widths.most, grid.widths(axis).most)};
  }
  for (std::size_t species = 0; species < materials.size(); ++species) {
    has_graded_image_.push_back(std::ranges::any_of(materials[species], &Material::is_graded));
    Range speeds;
    for (const Material& material : materials[species]) {
      const auto [x, y, z] = typical_speeds(problem_, material);
      const double diffusivity = typical_diffusivity(problem_, problem_.species[species], material);
      speeds.include({diffusivity / widths.most + std::hypot(x, y, z),
                      diffusivity / widths.least + std::hypot(x, y, z)});
    }
    noise_speeds_.push_back(materials[species].empty() ? 0
                                                       : error_of_iteration * speeds.least +
                                                             error_of_rounding * speeds.most);
  }
}

void ErrorReview::begin_frame(double time) {
  time_ = time;
  sizes_ = kept_sizes_;
  errors_.assign(sizes_.size(), {});
  stop_errors_ = {};
  rounded_flows_.clear();
}

void ErrorReview::note_size(u32 species, std::size_t part, double size) {
  const bool is_flow = datasets_[part].kind == Kind::flux || datasets_[part].kind == Kind::inflow;
  if (is_flow && time_ == 0 && !problem_.schedule.steady) return;
  sizes_[place(species, part)] = std::max(sizes_[place(species, part)], size);
}

void ErrorReview::note_sizes(u32 species, const std::vector<double>& series) {
  for (std::size_t i = 0; i < series.size(); ++i)
    note_size(species, fields_ + i, std::abs(series[i]));
}

void ErrorReview::note_field(u32 species, std::size_t part, ErrorCause cause, double error) {
  errors_[place(species, part)][static_cast<std::size_t>(cause)] += error;
}

void ErrorReview::note_series(u32 species, std::size_t series, ErrorCause cause, double error) {
  note_field(species, fields_ + series, cause, error);
}

/// Where nothing flows, rounding is all there is. So it takes another flow that is well resolved.
void ErrorReview::note_rounding(u32 species, const Series& series) {
  double resolved = 0;
  for (std::size_t side = 0; side < series.inflow.size(); ++side) {
    if (series.rounding[side] < warned_share * std::abs(series.inflow[side]))
      resolved = std::max(resolved, std::abs(series.inflow[side]));
  }
  for (std::size_t side = 0; resolved > 0 && side < series.inflow.size(); ++side) {
    if (series.rounding[side] > warned_share * resolved)
      rounded_flows_.push_back(
          problem_.species[species].named(fmt::format("inflow_{}", side_names[side])));
  }
}

double ErrorReview::negligible_error(u32 species, Kind kind) const {
  double largest = 0;
  for (std::size_t dataset = 0; dataset < datasets_.size(); ++dataset) {
    if (datasets_[dataset].kind == kind)
      largest = std::max(largest, sizes_[place(species, dataset)]);
  }
  if (kind == Kind::concentration)
    return (has_graded_image_[species] ? negligible_in_a_graded_image
                                       : negligible_of_concentration) *
           largest;
  const Grid& grid = problem_.grid;
  double noise = noise_speeds_[species] * sizes_[place(species, 0)];
  if (kind != Kind::flux) {
    const double across_x = grid.x_area(grid.cells[0]);
    const auto [x, y, z] = grid.length;
    noise *= across_x *
             std::max({y * z, grid.dimensions > 1 ? x * z : 0, grid.dimensions > 2 ? x * y : 0});
  }
  return negligible_of_others * largest + (kind == Kind::amount ? 0 : noise);
}

std::vector<std::string> ErrorReview::warnings() const {
  struct Worst {
    double share = 0;
    std::string name;
    std::vector<std::string> all;
  };
  std::array<Worst, 3> by_cause;
  const auto review = [&](const std::string& name, const std::array<double, 3>& parts, double size,
                          double negligible, bool is_field) {
    const double error = std::accumulate(parts.begin(), parts.end(), 0.0);
    // A dataset that is zero in the run may be rounding in a companion. That excuse does not hold
    // for the concentration field: a companion that has matter has kept what the run has lost.
    if (size == 0 && !is_field) return;
    if (error <= warned_share * size || error <= negligible) return;
    Worst& worst = by_cause[static_cast<std::size_t>(std::max_element(parts.begin(), parts.end()) -
                                                     parts.begin())];
    worst.all.push_back(name);
    // Among those that are not resolved at all, the first is named.
    if (worst.share < 1 && error / size > worst.share)
      std::tie(worst.share, worst.name) = std::pair(error / size, name);
  };
  review("stop_time", stop_errors_, time_, 0, false);
  for (u32 species = 0; species < problem_.species.size(); ++species) {
    for (std::size_t dataset = 0; dataset < datasets_.size(); ++dataset) {
      review(problem_.species[species].named(datasets_[dataset].name),
             errors_[place(species, dataset)], sizes_[place(species, dataset)],
             negligible_error(species, datasets_[dataset].kind), dataset == 0);
    }
  }
  std::vector<std::string> texts;
  for (std::size_t cause = 0; cause < by_cause.size(); ++cause) {
    auto& [share, name, others] = by_cause[cause];
    if (others.empty()) continue;
    std::erase(others, name);
    texts.push_back(fmt::format(
        "the grid error of {} is {} its size{}, mostly from {}{}; {}", name,
        share > 1 ? "more than" : fmt::format("{:.{}f}% of", 100 * share, share < 0.1 ? 1 : 0),
        others.empty() ? "" : fmt::format(" (and above 1% for {})", fmt::join(others, ", ")),
        std::array{"the cells", "the time steps", "the table of coefficients"}[cause],
        share > unresolved_share ? ". It is not resolved, so its true error may be larger still"
                                 : "",
        remedy_for(static_cast<ErrorCause>(cause), problem_.grid)));
  }
  for (const std::string& name : rounded_flows_) {
    texts.push_back(
        fmt::format("{} and the fluxes near that side are lost in the rounding of the "
                    "concentration, as its grid error shows; widen the cells there, or take the "
                    "flow from the slope of its entered series",
                    name));
  }
  return texts;
}

void ErrorReview::restore(std::span<const double> sizes) {
  if (sizes.size() != sizes_.size())
    throw InputError("the checkpoint's grid errors are of another case");
  kept_sizes_.assign(sizes.begin(), sizes.end());
  sizes_ = kept_sizes_;
}

}  // namespace fluxwalk
