#pragma once
// Space groups and CIF files, through Gemmi. Everything here throws an `InputError` that names the
// mistake.

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/crystal/unit_cell.hpp"

namespace fluxwalk {

struct SpaceGroup {
  struct Operation {
    crystal::Matrix3 images{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  ///< of the cell's edges
    crystal::Vector3 translation{};

    [[nodiscard]] crystal::Vector3 applied_to(const crystal::Vector3& place) const {
      return crystal::operator+(crystal::combine(images, place), translation);
    }
  };

  std::vector<Operation> operations{Operation{}};
  std::string name{};
  std::string warning{};  ///< if its symbol leaves a choice open

  /// The places that are equivalent to a fractional one. A place that lies on an axis or a plane
  /// of symmetry, but for its rounding, is moved onto that.
  [[nodiscard]] std::vector<crystal::Vector3> orbit(const crystal::Vector3& place) const;
};

/// From a Hermann-Mauguin symbol or a number, which may end in a setting such as ":2".
SpaceGroup find_space_group(const std::string& symbol, const crystal::UnitCell& cell);

/// From three lengths and three angles in degrees. The first edge lies along x, and the second in
/// the plane of x and y.
crystal::UnitCell cell_from_angles(const crystal::Vector3& lengths, const crystal::Vector3& angles);

struct Structure {
  struct Atom {
    std::string label;
    crystal::Vector3 place;  ///< not a number if the file does not know it
    double occupancy;
  };

  crystal::UnitCell cell;
  SpaceGroup group;
  std::vector<Atom> atoms;
  std::uint32_t checksum;
};

/// A `symbol` that is not empty replaces the file's own symmetry.
Structure read_structure_file(const std::filesystem::path& path, const std::string& symbol);

}  // namespace fluxwalk
