#include "src/pores/pore_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "macro/mesh/grid.hpp"
#include "src/images/pages.hpp"
#include "src/input/section.hpp"

namespace fluxwalk {
namespace {

constexpr Estimate no_estimate{no_number, no_number, false};

/// All that a row shows. By default nothing is known.
struct Findings {
  std::string name;
  std::string axis;
  std::string status = "complete";
  std::string message{};
  double porosity = no_number;
  double connected_porosity = no_number;
  double mean_diffusivity = no_number;
  Cell percolates{};
  Estimate relative = no_estimate;
  bool converged = false;
  std::string shape{};
  std::string crop{};
  Cell block{};
  std::array<Estimate, 3> relative_row{no_estimate, no_estimate, no_estimate};
  Estimate over_speed = no_estimate;
  std::array<Estimate, 3> over_speed_row{no_estimate, no_estimate, no_estimate};
  Estimate mean_chord = no_estimate;
  double time = no_number;
  Estimate apparent = no_estimate;
};

/// As `crop` takes it.
std::string describe_crop(const ImagePart& part) {
  std::vector<std::string> spans;
  for (std::size_t axis = 0; axis < 3; ++axis)
    spans.push_back(
        fmt::format("{}:{}", part.first[axis], part.first[axis] + part.image.voxels().shape[axis]));
  return fmt::format("{}", fmt::join(spans, ","));
}

Findings findings_of(const ImagePart& part, const PoreCensus& census, std::size_t axis) {
  return {.name = part.name,
          .axis = std::string(axis_names[axis]),
          .porosity = census.porosity(),
          .connected_porosity = census.connected_porosity(1U << axis),
          .mean_diffusivity = census.mean_diffusivity(),
          .percolates = census.percolates(axis),
          .shape = describe(part.image.voxels().shape),
          .crop = describe_crop(part),
          .block = static_cast<std::int64_t>(part.block)};
}

void add_estimate(Row& row, const std::string& name, const Estimate& estimate) {
  row.add(name, estimate.value);
  row.add(name + "_error", estimate.error);
}

Row row_of(const PoreColumns& columns, const Findings& found) {
  const Estimate& relative = found.relative;
  const double relative_error = relative.error / relative.value;
  const auto over_relative = [&](double numerator) {
    return relative.value > 0
               ? Estimate{numerator / relative.value, numerator / relative.value * relative_error}
               : no_estimate;
  };
  const double per_log_porosity =
      relative.value > 0 && found.porosity < 1 ? 1 / std::log(found.porosity) : no_number;
  Row row{{{"image", found.name},
           {"axis", found.axis},
           {"status", found.status},
           {"message", found.message},
           {"porosity", found.porosity},
           {"connected_porosity", found.connected_porosity},
           {"percolates", found.percolates}}};
  add_estimate(row, "relative_diffusivity", relative);
  add_estimate(row, "tortuosity_factor", over_relative(found.mean_diffusivity));
  add_estimate(row, "bruggeman_exponent",
               {std::log(relative.value) * per_log_porosity, -relative_error * per_log_porosity});
  row.append({{{"converged", found.converged}, {"shape", found.shape}, {"crop", found.crop}}});
  add_estimate(row, "effective_tortuosity", over_relative(found.porosity));
  if (columns.has_blocks) row.add("block", found.block);
  const auto add_tensor_row = [&](const std::string& name, const std::array<Estimate, 3>& terms) {
    for (std::size_t axis = 0; axis < 3 && columns.method.periodic && !columns.has_times; ++axis)
      add_estimate(row, fmt::format("{}_{}", name, axis_names[axis]), terms[axis]);
  };
  add_tensor_row("relative_diffusivity", found.relative_row);
  if (columns.method.mean_free_path) {
    add_estimate(row, "diffusivity_over_speed", found.over_speed);
    add_tensor_row("diffusivity_over_speed", found.over_speed_row);
    add_estimate(row, "mean_chord", found.mean_chord);
  }
  if (columns.has_times) {
    row.add("time", found.time);
    add_estimate(row, "apparent_diffusivity", found.apparent);
  }
  return row;
}

}  // namespace

Row steady_row(const PoreColumns& columns, const ImagePart& part, std::size_t axis,
               const SteadyAnswer& answer) {
  const std::optional<double>& path = columns.method.mean_free_path;
  // The open gas has the diffusivity speed * path / 3, and with an infinite path it has none.
  const auto relative = [&](const Estimate& term) -> Estimate {
    if (!path || (term.value == 0 && term.error == 0)) return term;
    return *path < infinity ? Estimate{3 * term.value / *path, 3 * term.error / *path}
                            : no_estimate;
  };
  Findings found = findings_of(part, columns.method.census(part.image), axis);
  found.over_speed = answer.tensor[axis][axis];
  found.relative = relative(found.over_speed);
  found.converged = found.over_speed.converged;
  found.mean_chord = answer.mean_chord;
  for (std::size_t other = 0; other < part.image.voxels().dimensions(); ++other) {
    found.over_speed_row[other] = answer.tensor[axis][other];
    found.relative_row[other] = relative(answer.tensor[axis][other]);
  }
  if (std::isnan(found.over_speed.value)) found.message = describe_endless_flights(1U << axis);
  return row_of(columns, found);
}

Row time_row(const PoreColumns& columns, const ImagePart& part, std::size_t axis, double time,
             const Estimate& apparent) {
  const PoreCensus& census = part.image.connectivity(columns.method.tiling()).census;
  Findings found = findings_of(part, census, axis);
  if (!census.percolates(axis)) found.relative = {};
  found.converged = apparent.converged;
  found.time = time;
  found.apparent = apparent;
  return row_of(columns, found);
}

Row failed_row(const PoreColumns& columns, const std::string& name, const std::string& crop,
               const std::string& axis, const std::string& message) {
  return row_of(columns,
                {.name = name, .axis = axis, .status = "failed", .message = message, .crop = crop});
}

std::vector<Row> profile_rows(const ImagePart& part, std::size_t axis, const SteadyAnswer& answer) {
  const Voxels& voxels = part.image.voxels();
  const Connectivity& connectivity = part.image.connectivity(Tiling::mirrored);
  const LayerMeans all(voxels, connectivity, axis, Connectivity::conducts, part.image.stop());
  const LayerMeans connected(voxels, connectivity, axis, 1U << axis, part.image.stop());
  const Estimate& whole = answer.tensor[axis][axis];
  const std::optional<FlowByLayer>& flow = answer.layers[axis];
  const auto layers = static_cast<double>(voxels.shape[axis]);
  std::vector<Row> rows;
  for (std::size_t layer = 0; layer < voxels.shape[axis]; ++layer) {
    const auto depth = static_cast<double>(layer);
    // A solve on the grid has no replicas, and its field is good to about the root of its flow's
    // error.
    const auto estimate = [&](auto value_in_row) {
      Spread spread;
      for (std::size_t row = 1; row < flow->values.size(); ++row) spread.add(value_in_row(row));
      return Estimate{value_in_row(0),
                      spread.count() > 0 ? spread.error()
                                         : value_in_row(0) * std::sqrt(whole.error / whole.value)};
    };
    Estimate concentration = no_estimate;
    Estimate local;
    if (flow) {
      concentration = estimate([&](std::size_t row) { return flow->values[row][layer]; });
      const Estimate resistivity = estimate([&](std::size_t row) {
        return flow->shares.density(row, depth / layers, (depth + 1) / layers);
      });
      local.value = whole.value / resistivity.value;
      local.error = std::hypot(whole.error, local.value * resistivity.error) / resistivity.value;
    }
    Row& row = rows.emplace_back(Row{{{"image", part.name},
                                      {"crop", describe_crop(part)},
                                      {"axis", std::string(axis_names[axis])},
                                      {"layer", static_cast<std::int64_t>(layer)},
                                      {"depth", (depth + 0.5) * voxels.edge[axis]},
                                      {"porosity", all.porosity[layer]},
                                      {"connected_porosity", connected.porosity[layer]}}});
    add_estimate(row, "concentration", concentration);
    add_estimate(row, "relative_diffusivity", local);
    row.add("converged", whole.converged && (!flow || flow->converged));
  }
  return rows;
}

}  // namespace fluxwalk
