// The part of ParaView's view that has the times and the values.
//
// VTK's reader shapes this. With one step it expects arrays without a time axis. It finds a step by
// a search among the times, which a NaN misleads. And it overruns its memory if there are more
// times than steps, so their number must not change while a run goes on.

#include <algorithm>
#include <numeric>

#include "src/io/vtk_view.hpp"

namespace fluxwalk {
namespace {

using Steps = std::vector<std::int64_t>;

const std::string steps_group = "VTKHDF/Steps";
const std::string values_group = "VTKHDF/CellData";
const std::string offsets_group = "VTKHDF/Steps/CellDataOffsets";

/// In a file that is still being written, all fields share these offsets of their frames.
const std::string shared_offsets = "VTKHDF/Steps/FrameOffsets";

/// An image's arrays have an axis for time. Any other grid's have all frames in one long row.
bool is_image(const h5::File& file) { return !file.has("VTKHDF/Points"); }

/// The extent of a field's view with so many frames, and the offset from one frame to the next.
std::pair<h5::Extent, std::size_t> layout_of_view(const h5::File& file, const std::string& field,
                                                  std::size_t frames) {
  h5::Extent extent = file.dataset(field).extent();
  std::size_t cells = 1;
  for (std::size_t axis = 1; axis < extent.size(); ++axis) cells *= extent[axis];
  extent[0] = frames;
  return is_image(file) ? std::pair(extent, std::size_t{1})
                        : std::pair(h5::Extent{frames * cells}, cells);
}

/// Every step has the same cells.
void add_groups(const h5::File& file, std::size_t steps) {
  for (const std::string& group : {steps_group, values_group}) {
    if (file.has(group)) file.remove(group);
  }
  file.add_group(steps_group).set_integer("NSteps", static_cast<std::int64_t>(steps));
  file.add_group(values_group);
  if (is_image(file)) return;
  for (const char* name : {"Part", "Point", "Cell", "ConnectivityId"})
    file.add(steps_group + "/" + name + "Offsets", Steps(steps));
  file.add(steps_group + "/NumberOfParts", Steps(steps, 1));
}

/// Gives the steps from `first` on these times, and lets them show these frames.
void write_steps(const h5::File& file, std::size_t first, const std::vector<double>& times,
                 std::vector<double> frames) {
  if (!file.has(shared_offsets)) return;  // An earlier version began this file.
  const h5::Dataset offsets = file.dataset(shared_offsets);
  const auto stride = static_cast<double>(offsets.integer("Stride"));
  for (double& frame : frames) frame *= stride;
  file.dataset(steps_group + "/Values").write(times, {0, first, times.size()});
  offsets.write(frames, {0, first, frames.size()});
}

}  // namespace

void set_finished_vtk_steps(const h5::File& file, const std::vector<std::string>& fields) {
  const std::size_t frames = file.dataset("time").extent()[0];
  add_groups(file, frames);
  // Readers name an axis after the first hard link to its scale that they find.
  file.soft_link("/time", steps_group + "/Values");
  if (!is_image(file)) file.add_group(offsets_group);
  for (const std::string& name : fields) {
    auto [extent, stride] = layout_of_view(file, name, frames);
    if (!is_image(file)) {
      file.add_view(name, values_group + "/" + name, extent);
      file.add(offsets_group + "/" + name, multiples(frames, stride));
    } else if (frames == 1) {
      file.add_view(name, values_group + "/" + name, {extent.begin() + 1, extent.end()});
    } else {
      file.link(name, values_group + "/" + name);
    }
  }
}

/// Each step has its planned time, and shows a frame of NaN that follows the last until its own is
/// finished. There are two steps at least, so that the arrays can keep their time axis.
void set_growing_vtk_steps(const h5::File& file, const std::vector<std::string>& fields,
                           std::span<const double> planned) {
  const std::size_t steps = std::max<std::size_t>(planned.size(), 2);
  add_groups(file, steps);
  file.add(steps_group + "/Values", std::vector<double>(steps));
  const auto [extent, stride] = layout_of_view(file, fields.at(0), planned.size() + 1);
  file.add(shared_offsets, Steps(steps)).set_integer("Stride", static_cast<std::int64_t>(stride));
  file.add_group(offsets_group);
  for (const std::string& name : fields) {
    file.add_view(name, values_group + "/" + name, extent);
    file.link(shared_offsets, offsets_group + "/" + name);
  }
  await_vtk_frames(file, 0, planned);
}

void show_vtk_frames(const h5::File& file, std::size_t first, std::span<const double> times) {
  std::vector<double> frames(times.size());
  std::iota(frames.begin(), frames.end(), static_cast<double>(first));
  write_steps(file, first, {times.begin(), times.end()}, frames);
}

void await_vtk_frames(const h5::File& file, std::size_t first, std::span<const double> planned) {
  if (first >= planned.size()) return;
  std::vector<double> times(planned.begin() + static_cast<std::ptrdiff_t>(first), planned.end());
  if (planned.size() == 1) times.push_back(planned[0]);
  write_steps(file, first, times, std::vector(times.size(), static_cast<double>(planned.size())));
}

/// ParaView lists equal times once.
void end_vtk_steps(const h5::File& file, std::size_t last, double time) {
  const std::size_t count = file.dataset(steps_group + "/Values").extent().at(0) - last;
  write_steps(file, last, std::vector(count, time), std::vector(count, static_cast<double>(last)));
}

}  // namespace fluxwalk
