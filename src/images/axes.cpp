#include "src/images/axes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <regex>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fluxwalk {
namespace {

/// Red, green, blue and alpha. Few scans have more channels, and hardly any so few slices.
constexpr std::size_t most_likely_channels = 4;

/// For x, y and z.
using ChosenAxes = std::array<const StoredAxis*, 3>;

bool is_spatial(const StoredAxis& axis) { return axis.role <= AxisRole::z; }

/// Those that are longer than one, with the fastest first.
std::vector<const StoredAxis*> long_axes(std::span<const StoredAxis> axes) {
  std::vector<const StoredAxis*> kept;
  for (const StoredAxis& axis : axes) {
    if (axis.length == 0) throw InputError("the image is empty");
    if (axis.length > 1) kept.insert(kept.begin(), &axis);
  }
  return kept;
}

/// Named axes take their own places. The others fill those that are left, from x on, in the order
/// of storage. An axis of length one counts only if it is one of a plain 2D array, or is named x or
/// y and leaves room for the rest.
ChosenAxes choose_axes(std::span<const StoredAxis> axes) {
  std::vector<const StoredAxis*> kept = long_axes(axes);
  if (axes.size() == 2 && std::ranges::all_of(axes, [](const StoredAxis& axis) {
        return axis.role == AxisRole::unnamed;
      }))
    kept = {&axes[1], &axes[0]};
  ChosenAxes chosen{};
  for (const StoredAxis* axis : kept) {
    if (!is_spatial(*axis)) continue;
    const auto place = static_cast<std::size_t>(axis->role);
    if (std::exchange(chosen[place], axis) != nullptr)
      throw InputError(
          fmt::format("it calls two of its axes {}; save it with other names", "xyz"[place]));
  }
  std::size_t spare_places = 3 - kept.size();
  for (const StoredAxis& axis : axes) {
    const auto place = static_cast<std::size_t>(axis.role);
    if (axis.length > 1 || axis.role > AxisRole::y || spare_places == 0 || chosen[place] != nullptr)
      continue;
    chosen[place] = &axis;
    --spare_places;
  }
  for (const StoredAxis* axis : kept) {
    if (!is_spatial(*axis)) *std::ranges::find(chosen, nullptr) = axis;
  }
  return chosen;
}

/// A cut such as (z, x) is a 2D image, whose two axes are always called x and y.
void close_gap(ChosenAxes& chosen, ImageReading& reading) {
  if (chosen[2] == nullptr || (chosen[0] != nullptr && chosen[1] != nullptr)) return;
  reading.warn(
      chosen[0] != nullptr
          ? "it has no y axis, so it is a 2D image, and its z is called y here"
          : "it has no x axis, so it is a 2D image, and its y and z are called x and y here");
  chosen = {chosen[0] != nullptr ? chosen[0] : chosen[1], chosen[2], nullptr};
}

void warn_of_guesses(const ChosenAxes& chosen, ImageReading& reading) {
  if (chosen[2] == nullptr) return;
  if (chosen[2]->role == AxisRole::not_spatial) {
    reading.warn(
        fmt::format("it calls its {} pages {}, as some programs do for any stack, and they are "
                    "read as slices along z; if they are slices, save it with the axes ZYX",
                    chosen[2]->length, chosen[2]->entries));
  }
  const auto is_long = [](const StoredAxis* axis) {
    return axis->length >= 4 * most_likely_channels;
  };
  for (const std::size_t end : {0U, 2U}) {
    if (chosen[0]->role != AxisRole::unnamed || chosen[end]->role != AxisRole::unnamed ||
        chosen[end]->length > most_likely_channels || !is_long(chosen[1]) ||
        !is_long(chosen[2 - end]))
      continue;
    reading.warn(
        fmt::format("its {} axis has only {} entries, and is read as {}; if they are the channels "
                    "of a 2D image, save one of them alone",
                    end == 0 ? "last" : "first", chosen[end]->length, "xyz"[end]));
  }
}

}  // namespace

StoredAxis axis_named(const std::string& name, std::size_t length) {
  static const std::regex space("(?:n|dim_?|axis_?)?([xyz])(?:dim|axis|[_ (\\[].*)?");
  static const std::regex channels("c|s|ch|rgba?|(channel|band|colou?r|sample)s?");
  static const std::regex times("t|times?|time_?(step|point)s?");
  static const std::regex others(
      "energy|wavelength|lambda|angle|theta|rotation_angle|phase|temperature");
  const std::string word = lower_case(name.substr(0, 64));
  std::smatch parts;
  if (std::regex_match(word, parts, space))
    return {length, static_cast<AxisRole>(parts.str(1)[0] - 'x')};
  if (word == "col" || word == "column") return {length, AxisRole::x};
  if (word == "row") return {length, AxisRole::y};
  if (std::regex_match(word, channels)) return {length, AxisRole::not_spatial, "channels"};
  if (std::regex_match(word, times)) return {length, AxisRole::not_spatial, "times"};
  if (word == "frame" || word == "frames") return {length, AxisRole::not_spatial, "frames", true};
  if (std::regex_match(word, others)) return {length, AxisRole::not_spatial, "values of " + word};
  return {length};
}

double micrometres_in(const std::string& unit) {
  // Micro is written with its own sign or with the Greek letter.
  static const std::map<std::string, double> units{
      {"pm", 1e-6},   {"\u00c5", 1e-4}, {"nm", 1e-3}, {"um", 1},   {"\u00b5m", 1},
      {"\u03bcm", 1}, {"micron", 1},    {"mm", 1e3},  {"cm", 1e4}, {"m", 1e6}};
  return units.contains(unit) ? units.at(unit) : 0;
}

void orient(unsigned orientation, StoredAxis& rows, StoredAxis& columns, ImageReading& reading) {
  if (orientation < 2 || orientation > 8) return;
  // From 5 on, the stored rows are shown as columns. Each four then mirror nothing, x, both, and y.
  const bool is_transposed = orientation >= 5;
  const unsigned mirroring = (orientation - 1) % 4;
  if (is_transposed) std::swap(rows.role, columns.role);
  (is_transposed ? rows : columns).is_reversed = mirroring == 1 || mirroring == 2;
  (is_transposed ? columns : rows).is_reversed = mirroring >= 2;
  reading.warn(
      fmt::format("it is turned or mirrored as its orientation tag ({}) says, so x and y differ "
                  "from those in programs that ignore the tag",
                  orientation));
}

Shape stored_shape(std::span<const StoredAxis> axes) {
  const std::vector<const StoredAxis*> kept = long_axes(axes);
  const auto beyond_page =
      std::ranges::count_if(kept, [](const StoredAxis* axis) { return axis->role > AxisRole::y; });
  for (const StoredAxis* axis : kept) {
    const bool is_plain_stack =
        axis->may_be_misnamed && beyond_page == 1 && axis->length > most_likely_channels;
    if (axis->role != AxisRole::not_spatial || is_plain_stack) continue;
    throw InputError(
        fmt::format("it has {} {}; save the one that holds the labels as a file of its own{}",
                    axis->length, axis->entries,
                    beyond_page == 1 ? ", or if they are slices, save it with the axes ZYX" : ""));
  }
  if (kept.size() > 3) {
    std::vector<std::size_t> lengths;
    for (const StoredAxis& axis : axes) lengths.push_back(axis.length);
    throw InputError(
        fmt::format("its shape is ({}), with {} axes where an image has two or three; save one "
                    "channel or time alone",
                    fmt::join(lengths, ", "), kept.size()));
  }
  Shape shape{1, 1, 1};
  for (std::size_t i = 0; i < kept.size(); ++i) shape[i] = kept[i]->length;
  return shape;
}

std::unique_ptr<Pages> arrange(std::unique_ptr<Pages> stored, std::span<const StoredAxis> axes,
                               const std::string& unit, ImageReading& reading) {
  (void)stored_shape(axes);  // It refuses what is no image.
  ChosenAxes chosen = choose_axes(axes);
  close_gap(chosen, reading);
  warn_of_guesses(chosen, reading);

  std::vector<std::size_t> long_sides;
  std::vector<std::size_t> unit_sides;
  for (std::size_t side = 3; side-- > 0;)
    (stored->shape[side] > 1 ? long_sides : unit_sides).push_back(side);
  std::ranges::reverse(long_sides);
  const std::vector<const StoredAxis*> kept = long_axes(axes);
  expect(kept.size() == long_sides.size(), "the axes are those of the stored pages");
  std::array<AxisPlacement, 3> placements{};
  Spacing spacing{.unit = unit};
  bool is_as_stored = true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (const auto found = std::ranges::find(kept, chosen[axis]); found != kept.end()) {
      placements[axis] = {long_sides[static_cast<std::size_t>(found - kept.begin())],
                          (*found)->is_reversed};
      spacing.edge[axis] = (*found)->spacing;
    } else {
      placements[axis] = {unit_sides.back(), false};
      unit_sides.pop_back();
    }
    is_as_stored = is_as_stored && placements[axis].stored == axis && !placements[axis].is_reversed;
  }
  std::unique_ptr<Pages> image =
      is_as_stored ? std::move(stored) : transpose(std::move(stored), placements, reading.stop);
  image->spacing = spacing;
  return image;
}

}  // namespace fluxwalk
