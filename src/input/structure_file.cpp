#include "src/input/structure_file.hpp"

#include <fmt/format.h>

#include <gemmi/symmetry.hpp>
#include <gemmi/util.hpp>
#include <map>
#include <numbers>
#include <set>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "kernels/formula/parser.hpp"
#include "src/input/cif_blocks.hpp"
#include "src/input/document.hpp"

namespace fluxwalk {
namespace {

using crystal::UnitCell;
using crystal::Vector3;
using crystal::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators
using crystal::operator-;  // NOLINT(misc-unused-using-decls)
using crystal::operator*;  // NOLINT(misc-unused-using-decls)

constexpr std::size_t largest_structure_file = std::size_t{16} << 20;
constexpr std::size_t most_operations_in_group = 1536;

/// Coordinates such as 0.333 and 0.667 are a special position, rounded.
constexpr double rounding_of_coordinates = 2.5e-3;
/// Of the products of a cell's edges, whose lengths and angles are rounded too.
constexpr double rounding_of_cell = 2e-3;

constexpr double degree = std::numbers::pi / 180;

double angle_between(const Vector3& a, const Vector3& b) {
  return std::acos(crystal::dot(a, b) / (crystal::length_of(a) * crystal::length_of(b))) / degree;
}

bool is_whole_cells(const Vector3& offset) {
  return std::ranges::all_of(crystal::nearest_image(offset),
                             [](double part) { return std::abs(part) < rounding_of_coordinates; });
}

SpaceGroup checked(SpaceGroup group, const UnitCell& cell) {
  for (const SpaceGroup::Operation& operation : group.operations) {
    if (cell.is_kept_by(operation.images, rounding_of_cell)) continue;
    const auto& [a, b, c] = cell.edges;
    throw InputError(fmt::format(
        "the cell does not have the symmetry of {}: its edges are {:.6g}, {:.6g} and {:.6g}, and "
        "its angles {:.5g}, {:.5g} and {:.5g} degrees",
        group.name, crystal::length_of(a), crystal::length_of(b), crystal::length_of(c),
        angle_between(b, c), angle_between(a, c), angle_between(a, b)));
  }
  return group;
}

SpaceGroup group_of(const gemmi::GroupOps& operations, const std::string& name) {
  SpaceGroup group{{}, name};
  for (const gemmi::Op operation : operations) {
    SpaceGroup::Operation& own = group.operations.emplace_back();
    for (std::size_t i = 0; i < 3; ++i) {
      own.translation[i] = operation.tran[i] / double{gemmi::Op::DEN};
      for (std::size_t j = 0; j < 3; ++j)
        own.images[j][i] = operation.rot[i][j] / double{gemmi::Op::DEN};
    }
  }
  return group;
}

/// From a text such as "-y, x-y, z+1/3". Files also write decimals, so formulas read it.
SpaceGroup::Operation operation_from(const std::string& triplet) {
  const std::vector<std::string> parts = split(lower_case(triplet), ',');
  SpaceGroup::Operation operation;
  try {
    if (parts.size() != 3) throw InputError("it needs three parts");
    for (std::size_t i = 0; i < 3; ++i) {
      const Formula formula = parse_formula(parts[i], {}, {"x", "y", "z"});
      operation.translation[i] = formula(Vector3{});
      for (std::size_t j = 0; j < 3; ++j)
        operation.images[j][i] =
            std::round(formula(UnitCell{}.edges[j]) - operation.translation[i]);
      // Any place that is not special shows whether those numbers are the whole formula.
      constexpr Vector3 place{0.31, 0.57, 0.83};
      if (!(std::abs(formula(place) - operation.applied_to(place)[i]) < 1e-9))
        throw InputError("each part must be a number, plus whole multiples of x, y and z");
    }
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("cannot read the symmetry operation {:.60}: {}", quote(triplet), error.what()));
  }
  return operation;
}

/// A list that has lost a line would leave sites out. In a whole one, any two operations make a
/// third.
void check_complete(const std::vector<SpaceGroup::Operation>& operations,
                    const std::vector<std::string>& triplets) {
  std::map<crystal::Matrix3, std::vector<Vector3>> translations;
  for (const SpaceGroup::Operation& operation : operations)
    translations[operation.images].push_back(operation.translation);
  for (std::size_t first = 0; first < operations.size(); ++first) {
    for (std::size_t second = 0; second < operations.size(); ++second) {
      crystal::Matrix3 images = operations[first].images;
      for (Vector3& edge : images) edge = crystal::combine(operations[second].images, edge);
      const Vector3 translation = operations[second].applied_to(operations[first].translation);
      if (std::ranges::any_of(translations[images], [&](const Vector3& listed) {
            return is_whole_cells(translation - listed);
          }))
        continue;
      throw InputError(fmt::format(
          "its symmetry operations are incomplete, since none equals {:.40} followed by {:.40}; "
          "mend the list, or give walkers.space_group",
          quote(triplets[first]), quote(triplets[second])));
    }
  }
}

/// The values that a block has under the first of some tags. Each may also have a dot after its
/// category, which ends at the bar.
std::vector<std::string> values_of(const CifBlock& block, std::initializer_list<std::string> tags) {
  for (const std::string& given : tags) {
    std::string tag = lower_case(given);
    const std::size_t bar = tag.find('|');
    for (const char joint : {'_', '.'}) {
      tag[bar] = joint;
      const auto found = block.values.find(tag);
      if (found != block.values.end() &&
          std::ranges::count(found->second, "") < std::ssize(found->second))
        return found->second;
    }
  }
  return {};
}

std::string value_of(const CifBlock& block, std::initializer_list<std::string> tags) {
  const std::vector<std::string> values = values_of(block, tags);
  return values.empty() ? "" : values[0];
}

UnitCell cell_of(const CifBlock& block) {
  Vector3 lengths{};
  Vector3 angles{};
  for (std::size_t i = 0; i < 3; ++i) {
    const char edge = "abc"[i];
    const std::string length = value_of(block, {fmt::format("_cell|length_{}", edge)});
    const std::string angle =
        value_of(block, {std::string("_cell|angle_") + std::array{"alpha", "beta", "gamma"}[i]});
    if (length.empty())
      throw InputError(fmt::format("it has no cell: _cell_length_{} is missing", edge));
    lengths[i] = cif_number(length);
    angles[i] = angle.empty() ? 90 : cif_number(angle);
  }
  return cell_from_angles(lengths, angles);
}

/// The operations are the most exact statement of a setting, and a bare number the least.
SpaceGroup symmetry_of(const CifBlock& block, const UnitCell& cell) {
  const std::vector<std::string> triplets =
      values_of(block, {"_space_group_symop|operation_xyz", "_symmetry_equiv|pos_as_xyz"});
  if (triplets.size() > most_operations_in_group)
    throw InputError(
        fmt::format("it has more than {} symmetry operations", most_operations_in_group));
  if (!triplets.empty()) {
    SpaceGroup group{{},
                     fmt::format("the file's {} symmetry operation{}", triplets.size(),
                                 triplets.size() > 1 ? "s" : "")};
    std::ranges::transform(triplets, std::back_inserter(group.operations), operation_from);
    check_complete(group.operations, triplets);
    return checked(group, cell);
  }
  const std::string hall =
      value_of(block, {"_space_group|name_Hall", "_symmetry|space_group_name_Hall"});
  if (!hall.empty())
    return checked(
        group_of(gemmi::symops_from_hall(hall.c_str()), "the Hall symbol " + quote(hall)), cell);
  std::string symbol =
      value_of(block, {"_space_group|name_H-M_alt", "_symmetry|space_group_name_H-M",
                       "_space_group|IT_number", "_symmetry|Int_Tables_number"});
  if (symbol.empty()) {
    return {.warning =
                "the file names no symmetry, so each of its atoms is one site; if that is "
                "wrong, give walkers.space_group"};
  }
  // A symbol tells the order of the axes, but a number does not. Neither tells the origin.
  std::string setting = lower_case(value_of(block, {"_space_group|IT_coordinate_system_code"}));
  if (setting.starts_with('1') || setting.starts_with('2')) {
    if (symbol.find(':') == std::string::npos) symbol += ":" + setting.substr(0, 1);
    setting.erase(0, 1);
  }
  if (std::isdigit(static_cast<unsigned char>(symbol[0])) != 0 &&
      !std::set<std::string>{"", "abc", "b", "b1", "h", "r"}.contains(setting)) {
    throw InputError(fmt::format(
        "it has only the number of its space group, in the setting {:.20}; give that setting's "
        "symbol as walkers.space_group",
        quote(setting)));
  }
  return find_space_group(symbol, cell);
}

std::vector<Structure::Atom> atoms_of(const CifBlock& block) {
  const std::vector<std::string> labels =
      values_of(block, {"_atom_site|label", "_atom_site|type_symbol"});
  const std::vector<std::string> occupancies = values_of(block, {"_atom_site|occupancy"});
  std::vector<Structure::Atom> atoms;
  for (std::size_t i = 0; i < labels.size(); ++i)
    atoms.push_back({labels[i], {}, i < occupancies.size() ? cif_number(occupancies[i], 1) : 1});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::vector<std::string> values =
        values_of(block, {fmt::format("_atom_site|fract_{}", "xyz"[axis])});
    for (std::size_t i = 0; i < atoms.size(); ++i)
      atoms[i].place[axis] = cif_number(i < values.size() ? values[i] : "?");
  }
  return atoms;
}

}  // namespace

std::vector<Vector3> SpaceGroup::orbit(const Vector3& place) const {
  Vector3 correction{};
  double stabilisers = 0;
  for (const Operation& operation : operations) {
    if (!is_whole_cells(operation.applied_to(place) - place)) continue;
    correction = correction + crystal::nearest_image(operation.applied_to(place) - place);
    ++stabilisers;
  }
  const Vector3 exact = place + 1 / std::max(stabilisers, 1.0) * correction;
  std::vector<Vector3> places{exact};
  for (const Operation& operation : operations) {
    const Vector3 next = operation.applied_to(exact);
    if (std::ranges::none_of(places,
                             [&](const Vector3& known) { return is_whole_cells(next - known); }))
      places.push_back(next);
  }
  return places;
}

SpaceGroup find_space_group(const std::string& symbol, const UnitCell& cell) {
  constexpr int group_count = 230;
  std::string name = gemmi::trim_str(symbol);
  std::erase(name, '_');
  // Some databases write the setting as a last letter: S and Z are the first and the second origin.
  for (const auto& [letter, setting] :
       {std::pair{" S", ":1"}, {" Z", ":2"}, {" H", ":H"}, {" R", ":R"}}) {
    if (name.ends_with(letter)) name.replace(name.size() - 2, 2, setting);
  }
  const std::size_t colon = std::min(name.find(':'), name.size());
  const std::string setting = name.substr(colon);
  const gemmi::SpaceGroup* found =
      gemmi::find_spacegroup_by_name(gemmi::trim_str(name.substr(0, colon)));
  // Older tables write a cubic group's -3 without its bar, as in F d 3 m.
  if (const std::size_t three = name.find('3'); found == nullptr && three > 1 && three < colon) {
    found = gemmi::find_spacegroup_by_name(name.substr(0, three) + "-" +
                                           gemmi::trim_str(name.substr(three, colon - three)));
    if (found != nullptr && found->crystal_system() != gemmi::CrystalSystem::Cubic) found = nullptr;
  }
  if (found != nullptr && std::isdigit(static_cast<unsigned char>(name[0])) != 0 &&
      (found->ccp4 < 1 || found->ccp4 > group_count))
    found = nullptr;
  if (found != nullptr) {
    // The angles tell rhombohedral axes from hexagonal ones.
    const auto& [a, b, c] = cell.edges;
    found = gemmi::find_spacegroup_by_name(found->hm + setting, angle_between(b, c),
                                           angle_between(a, b));
  }
  if (found == nullptr) {
    throw InputError(fmt::format(
        "unknown space group {:.40}; give a number from 1 to {}, or a symbol with its bars as "
        "minus signs, such as \"I a -3 d\", \"P 63/m m c\" or \"F d -3 m:2\"",
        quote(symbol), group_count));
  }
  SpaceGroup group = checked(group_of(found->operations(), found->xhm()), cell);
  if (setting.empty() && (found->ext == '1' || found->ext == '2')) {
    group.warning = fmt::format(
        "{0} has two choices of origin, and this takes choice {1}; see that check finds the right "
        "number of sites, and say which is meant with space_group = \"{0}:1\" or \"{0}:2\"",
        found->hm, found->ext);
  }
  return group;
}

UnitCell cell_from_angles(const Vector3& lengths, const Vector3& angles) {
  Vector3 cosines{};
  for (std::size_t i = 0; i < 3; ++i) {
    if (!(lengths[i] > 0 && angles[i] > 0 && angles[i] < 180))
      throw InputError("the cell needs positive lengths, and angles between 0 and 180 degrees");
    cosines[i] = elementary::sin((90 - angles[i]) * degree);
  }
  const double sine = std::sqrt(1 - cosines[2] * cosines[2]);
  const double along_y = (cosines[0] - cosines[1] * cosines[2]) / sine;
  const double along_z = std::sqrt(std::max(1 - cosines[1] * cosines[1] - along_y * along_y, 0.0));
  return {{Vector3{lengths[0], 0, 0}, lengths[1] * Vector3{cosines[2], sine, 0},
           lengths[2] * Vector3{cosines[1], along_y, along_z}}};
}

Structure read_structure_file(const std::filesystem::path& path, const std::string& symbol) {
  std::string text = read_text_file(path, "a CIF file", largest_structure_file);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);  // Some editors begin with this mark.
  // The format lets a carriage return alone end a line, but the parser does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  try {
    std::vector<CifBlock> blocks = read_cif_blocks(text);
    // A journal's file may begin with a block that has only the article's details.
    std::erase_if(blocks, [](const CifBlock& block) {
      return value_of(block, {"_cell|length_a", "_cell|length_b", "_cell|length_c"}).empty();
    });
    if (blocks.empty()) throw InputError("it has no cell: _cell_length_a is missing");
    if (blocks.size() > 1) {
      throw InputError(fmt::format("it has {} structures, the first two being {} and {}; keep one",
                                   blocks.size(), blocks[0].name, blocks[1].name));
    }
    const CifBlock& block = blocks[0];
    const UnitCell cell = cell_of(block);
    return {cell, symbol.empty() ? symmetry_of(block, cell) : find_space_group(symbol, cell),
            atoms_of(block), checksum(std::as_bytes(std::span(text)))};
  } catch (const std::exception& error) {
    throw InputError(fmt::format("in {}: {:.300}", path.filename().string(), error.what()));
  }
}

}  // namespace fluxwalk
