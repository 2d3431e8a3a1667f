#pragma once
// ParaView's view of a result, in the format VTKHDF. It refers to the result's own datasets.

#include "macro/mesh/grid.hpp"
#include "src/io/hdf5.hpp"

namespace fluxwalk {

/// The cells alone. One of the next two functions must follow.
void add_vtk_grid(const h5::File& file, const Grid& grid);

// `fields` are the names of datasets with a value for each frame and cell.

/// Shows every frame, in place of any steps that the view has.
void set_finished_vtk_steps(const h5::File& file, const std::vector<std::string>& fields);

/// For a run that will have frames at the `planned` times. It shows NaN until they are finished.
void set_growing_vtk_steps(const h5::File& file, const std::vector<std::string>& fields,
                           std::span<const double> planned);

// These three change only numbers that such a file has room for, so a kill cannot spoil it.

/// The frames from `first` on are finished, and have these times.
void show_vtk_frames(const h5::File& file, std::size_t first, std::span<const double> times);

/// The frames from `first` on are still to come.
void await_vtk_frames(const h5::File& file, std::size_t first, std::span<const double> planned);

/// No frame will follow the `last` for now, so no later time is offered.
void end_vtk_steps(const h5::File& file, std::size_t last, double time);

/// 0, `step`, 2 `step` and so on, as the offsets of cells and of frames are.
std::vector<std::int64_t> multiples(std::size_t count, std::size_t step);

/// What the view adds to the file.
double vtk_view_bytes(const Grid& grid);

}  // namespace fluxwalk
