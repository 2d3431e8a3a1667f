#include "src/input/domain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernels/formula/structure.hpp"
#include "src/input/walker_keys.hpp"

namespace fluxwalk {
namespace {

std::vector<double> read_frames(const Section& section) {
  if (!section.has("times")) {
    section.require("end", "end = 1.0; or set steady = true");
    const double end = section.number("end");
    const double frames = section.number("frames");
    return std::isnan(end + frames) ? std::vector{0.0}
                                    : spaced(0, end, static_cast<std::size_t>(frames) + 1);
  }
  section.forbid({"frames"}, "contradicts time.times; give one of them");
  const double end = section.number("end");
  std::vector<double> times = section.numbers("times");
  if (times.empty()) return {0};
  if (static_cast<double>(times.size()) > most_frames) {
    section.complain("times", fmt::format("there may be at most {:g} frames", most_frames));
  }
  if (std::abs(times.back() - end) <= 1e-13 * end) times.back() = end;
  if (times.back() > end)
    section.complain("times", fmt::format("{:g} is after time.end", times.back()));
  if (times.back() < end) times.push_back(end);
  if (times.front() > 0) times.insert(times.begin(), 0);
  const auto fall = std::adjacent_find(times.begin(), times.end(), std::greater_equal<>());
  if (fall != times.end())
    section.complain("times", fmt::format("must rise, but {:g} follows {:g}", fall[1], fall[0]));
  if (times.back() < key_named("time.end").bounds.least)
    section.complain("times", "needs a time after 0");
  return times;
}

void read_stop(const Section& section, Schedule& schedule) {
  std::vector<std::string> names = series_names();
  names.insert(names.end(), {"t", "time"});
  const std::optional<Formula> formula = section.formula("stop", names);
  if (!formula) return;
  schedule.stop = [condition = *formula](double time, const std::vector<Series>& series) {
    std::vector<double> values = series[0].values();
    values.insert(values.end(), {time, time});
    return std::abs(condition(values)) > 0;
  };
  const auto time = static_cast<u32>(names.size() - 2);
  for (const Formula& part : parts_in(formula->renamed(time + 1, time), time)) {
    if (variables_by_node(part).back() == bit_of(time))
      schedule.stop_timers.push_back({part.renamed(time, variable::time), "time.stop"});
  }
}

Side read_side(const Section& boundary, const std::string& name, std::size_t dimensions) {
  if (!boundary.has(name)) return {};
  if (boundary.find(name)->is_number() || lower_case(boundary.find(name)->text) == "periodic") {
    boundary.complain(
        name, boundary.find(name)->is_number()
                  ? fmt::format("say what the number is, as in {} = {{ value = 1 }}", name)
                  : fmt::format("a whole axis is periodic; write {} = \"periodic\"", name[0]));
    return {};
  }
  if (boundary.find(name)->kind != Value::Kind::table) {
    return {boundary.choice(name) == "outflow" ? Side::Kind::outflow : Side::Kind::closed};
  }
  const Section section = boundary.child(name, "boundary.SIDE");
  const std::vector<std::string> names = variables(dimensions, {"t"});
  section.refuse_unknown();
  if (section.has("value")) {
    section.forbid({"flux", "transfer", "ambient"},
                   "contradicts value; a side takes one condition");
    return {Side::Kind::value, section.field("value", names)};
  }
  if (section.has("flux")) {
    section.forbid({"transfer", "ambient"}, "contradicts flux; a side takes one condition");
    return {Side::Kind::flux, section.field("flux", names)};
  }
  if (!section.has("transfer")) boundary.complain(name, "needs a value, a flux or a transfer");
  return {Side::Kind::transfer, section.field("ambient", names), section.field("transfer", names)};
}

}  // namespace

std::optional<Grid> read_grid(const Section& root) {
  root.require("grid", "[grid] with cells = [100] and length = [1.0]");
  const Section section = root.child("grid");
  if (!section.exists()) return std::nullopt;
  section.refuse_unknown();
  section.require("cells", "cells = [100]");
  section.require("length", "length = [1.0]");
  const std::vector<double> cells = section.numbers("cells");
  const std::vector<double> length = section.numbers("length");
  const std::string geometry = section.choice("geometry");
  if (cells.empty() || length.empty()) return std::nullopt;

  Grid grid{.dimensions = cells.size()};
  for (const Geometry curved : {Geometry::spherical, Geometry::cylindrical}) {
    if (geometry == geometry_name(curved)) grid.geometry = curved;
  }
  const std::size_t most_axes = geometry == "spherical" ? 1 : geometry == "cylindrical" ? 2 : 3;
  if (cells.size() > most_axes) {
    section.complain("cells", fmt::format("has {} axes, and grid.geometry = \"{}\" allows {}",
                                          cells.size(), geometry, most_axes));
    return std::nullopt;
  }
  if (length.size() != cells.size()) {
    section.complain("length",
                     fmt::format("has {} entries and grid.cells has {}; give one for each axis",
                                 length.size(), cells.size()));
    return std::nullopt;
  }
  double count = 1;
  for (std::size_t axis = 0; axis < cells.size(); ++axis) {
    grid.cells[axis] = static_cast<std::size_t>(cells[axis]);
    grid.length[axis] = length[axis];
    count *= cells[axis];
  }
  if (count <= most_cells) return grid;
  section.complain(
      "cells",
      fmt::format("{:g} cells would need over {:.0f} GB of memory; the limit is {:g} cells", count,
                  400 * count / 1e9, most_cells));
  return std::nullopt;
}

Schedule read_schedule(const Section& root, bool explicit_by_default) {
  root.require("time", "[time] with end = 1.0, or with steady = true");
  const Section section = root.child("time");
  Schedule schedule;
  schedule.explicit_steps = explicit_by_default;
  if (!section.exists()) return schedule;
  section.refuse_unknown();
  schedule.steady = section.flag("steady");
  if (schedule.steady) {
    section.forbid({"end", "frames", "times", "max_step", "breaks", "stop"},
                   "contradicts time.steady = true; remove one of them");
    if (section.has("scheme") && section.choice("scheme") == "explicit") {
      section.complain("scheme", "a steady solve is implicit; remove this key");
    }
    if (section.has("tolerance")) schedule.tolerance = section.number("tolerance");
    return schedule;
  }
  schedule.frames = read_frames(section);
  if (explicit_by_default && !section.has("scheme")) {
    section.record("scheme", "\"explicit\"");
  } else {
    schedule.explicit_steps = section.choice("scheme") == "explicit";
  }
  schedule.tolerance = section.number("tolerance");
  if (section.has("max_step")) schedule.max_step = section.number("max_step");
  if (schedule.frames.back() > 1e9 * schedule.max_step)
    section.complain("max_step", "the run would need more than 1e9 steps; lengthen it");
  schedule.breaks = section.numbers("breaks");
  std::sort(schedule.breaks.begin(), schedule.breaks.end());
  read_stop(section, schedule);
  return schedule;
}

Start read_start(const Section& root, std::size_t dimensions) {
  const Section section = root.child("initial");
  section.refuse_unknown();
  if (!section.has("concentration") || section.find("concentration")->kind != Value::Kind::table) {
    return {section.field("concentration", variables(dimensions, {"t"})), {}};
  }
  const Section table = section.child("concentration");
  table.refuse_unknown();
  table.require("file", "{ file = \"old.h5\" }");
  return {{}, table.path("file")};
}

std::array<Side, 6> read_sides(const Section& root, const std::optional<Grid>& grid) {
  Section section = root.child("boundary");
  for (const auto name : axis_names) section.alias(std::string(name), "boundary.AXIS");
  for (const auto name : side_names) section.alias(std::string(name), "boundary.SIDE");
  section.refuse_unknown();
  std::array<Side, 6> sides;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string both(axis_names[axis]);
    const std::string low(side_names[2 * axis]);
    const std::string high(side_names[2 * axis + 1]);
    if (grid && axis >= grid->dimensions) {
      section.forbid({both, low, high}, fmt::format("the grid has no {} axis", both));
    } else if (section.has(both)) {
      section.forbid(
          {low, high},
          fmt::format("contradicts boundary.{} = \"periodic\"; remove one of them", both));
      if (!section.choice(both).empty())
        sides[2 * axis].kind = sides[2 * axis + 1].kind = Side::Kind::periodic;
    } else {
      sides[2 * axis] = read_side(section, low, grid ? grid->dimensions : 0);
      sides[2 * axis + 1] = read_side(section, high, grid ? grid->dimensions : 0);
    }
  }
  if (grid && grid->geometry != Geometry::cartesian && sides[0].kind != Side::Kind::closed) {
    section.forbid({"x", "x_min"},
                   "x = 0 is the centre of the body and has no area; the surface is x_max");
  }
  return sides;
}

}  // namespace fluxwalk
