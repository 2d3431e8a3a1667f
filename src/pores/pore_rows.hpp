#pragma once
// The rows that `tortuosity` gives. All the rows of one request have the same columns.

#include "src/io/rows.hpp"
#include "src/pores/method.hpp"

namespace fluxwalk {

/// What a request adds to the columns that every row has.
struct PoreColumns {
  PoreMethod method;
  bool has_times = false;
  bool has_blocks = false;
};

/// A measured image, or one block of it.
struct ImagePart {
  std::string name;
  PoreImage& image;
  Shape first;            ///< its first voxel, within the file
  std::size_t block = 0;  ///< from 1; 0 for the whole
};

Row steady_row(const PoreColumns& columns, const ImagePart& part, std::size_t axis,
               const SteadyAnswer& answer);

Row time_row(const PoreColumns& columns, const ImagePart& part, std::size_t axis, double time,
             const Estimate& apparent);

Row failed_row(const PoreColumns& columns, const std::string& name, const std::string& crop,
               const std::string& axis, const std::string& message);

/// One for each layer along the axis.
std::vector<Row> profile_rows(const ImagePart& part, std::size_t axis, const SteadyAnswer& answer);

}  // namespace fluxwalk
