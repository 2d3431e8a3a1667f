#include <fmt/format.h>

#include <cmath>

#include "src/api/measure.hpp"

namespace fluxwalk {
namespace {

std::vector<ImageAxis> image_axes_of(const std::string& name, const Image& image,
                                     const std::vector<std::size_t>& axes) {
  std::vector<ImageAxis> all;
  for (std::size_t axis = 0; axes.empty() && axis < image.space->dimensions(); ++axis)
    all.push_back({image.space, axis});
  for (const std::size_t axis : axes) {
    if (axis >= image.space->dimensions())
      throw InputError(name + ": the image is a single page, so it has no z axis");
    all.push_back({image.space, axis});
  }
  return all;
}

Row result_row(const std::string& name, const ImageAxis& image_axis, const Estimate& relative) {
  const PoreSpace& space = *image_axis.space;
  const double factor = relative.value > 0 ? space.mean_diffusivity() / relative.value : no_number;
  const double per_log_porosity =
      relative.value > 0 && space.porosity() < 1 ? 1 / std::log(space.porosity()) : no_number;
  return {{{"image", name},
           {"axis", std::string(axis_names[image_axis.axis])},
           {"status", std::string("complete")},
           {"message", std::string()},
           {"porosity", space.porosity()},
           {"connected_porosity", space.connected_porosity(1U << image_axis.axis)},
           {"percolates", space.percolates(image_axis.axis)},
           {"relative_diffusivity", relative.value},
           {"relative_diffusivity_error", relative.error},
           {"tortuosity_factor", factor},
           {"tortuosity_factor_error", factor * relative.error / relative.value},
           {"bruggeman_exponent", std::log(relative.value) * per_log_porosity},
           {"bruggeman_exponent_error", -relative.error / relative.value * per_log_porosity},
           {"converged", relative.converged}}};
}

Row failed_row(const std::string& name, const std::string& axis, const std::string& message) {
  Row row{
      {{"image", name}, {"axis", axis}, {"status", std::string("failed")}, {"message", message}}};
  for (const char* column :
       {"porosity", "connected_porosity", "percolates", "relative_diffusivity",
        "relative_diffusivity_error", "tortuosity_factor", "tortuosity_factor_error",
        "bruggeman_exponent", "bruggeman_exponent_error"}) {
    row.add(column, {});
  }
  row.add("converged", false);
  return row;
}

}  // namespace

Measurements tortuosity(const std::vector<ImageSource>& images, const TortuosityRequest& request,
                        Context& context) {
  for (const std::size_t axis : request.axes) {
    if (axis >= axis_names.size()) throw InputError(fmt::format("there is no axis {}", axis));
  }
  context.start_engine_early();
  Measurements all;
  for (const ImageSource& source : images) {
    const std::string& name = source.name;
    std::vector<ImageAxis> axes;
    try {
      const Image image = source.load();
      axes = image_axes_of(name, image, request.axes);
      all.legend.push_back(fmt::format("{}: {} voxels; labels {}", name,
                                       describe(image.space->shape()), describe(image.shares)));
    } catch (const InputError& error) {
      if (images.size() == 1) throw;
      context.observer.failure(error.what());
      all.rows.push_back(failed_row(
          name, std::string(request.axes.size() == 1 ? axis_names.at(request.axes[0]) : ""),
          error.what()));
      continue;
    }
    Engine& engine = context.engine();
    engine.start({{request.seed}});
    const Stopwatch stopwatch;
    const std::shared_ptr<void> watching = context.observer.watch([&]() -> Progress {
      return {engine.measured_fraction, name, static_cast<double>(engine.steps())};
    });
    const std::vector<PorousEstimate> estimates =
        PorousSampler(axes).measure(engine, request.sampling);
    all.seconds += stopwatch.seconds();
    all.walker_steps += engine.steps();
    context.warn_of_unconverged(engine.ledger().unconverged, context.observer.argument("max_steps"),
                                name + ": ");
    for (std::size_t i = 0; i < axes.size(); ++i)
      all.rows.push_back(result_row(name, axes[i], estimates[i]));
  }
  return all;
}

}  // namespace fluxwalk
