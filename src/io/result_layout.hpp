#pragma once
// The datasets of a result file.

#include <string>
#include <vector>

#include "macro/closure.hpp"
#include "src/io/hdf5.hpp"
#include "src/parameters/case.hpp"

namespace fluxwalk {

inline constexpr std::int64_t result_format = 1;

/// The label of a dataset's unit; empty if `[units]` does not give all that it takes.
std::string unit_of(const std::string& dataset, const Case& setup);

/// Makes all the datasets for this many frames, whose times are NaN, and writes what never changes.
void lay_out_result(const h5::File& file, const Case& setup, std::size_t frames);

/// The datasets that have a time axis, apart from the times. It is their first axis, and the second
/// under replicas/.
std::vector<std::string> framed_datasets(const Grid& grid);

void write_closure(const h5::File& file, const Case& setup, const std::vector<ClosureRow>& rows);

/// The size of the file.
double result_bytes(const Problem& problem);

}  // namespace fluxwalk
