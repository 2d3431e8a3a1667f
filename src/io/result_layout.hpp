#pragma once
// How the arrays of a result lie in an HDF5 file.

#include "src/io/hdf5.hpp"
#include "src/io/result_arrays.hpp"

namespace fluxwalk {

/// Makes all the datasets for this many frames, whose times are NaN, and writes what never changes.
void lay_out_result(const h5::File& file, const Case& setup, std::size_t frames);

/// Of the frames before the first that is not finished.
std::vector<double> finished_times(const h5::File& file);

/// The datasets that ParaView shows.
std::vector<std::string> fields_for_vtk(const h5::File& file, const Case& setup);

void write_closure(const h5::File& file, const Case& setup, const ClosureRows& rows);

/// The cells are texts, integers or reals.
void write_attributes(const h5::File& file, const Row& attributes);

}  // namespace fluxwalk
