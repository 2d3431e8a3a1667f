#include "macro/closure/local_closure.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "base/parts.hpp"
#include "kernels/engine/engine.hpp"

namespace fluxwalk {
namespace {

/// The least box that holds the cells of a material; empty if there are none.
std::array<Range, 3> extent_of(const Grid& grid, std::span<const u8> cell_material,
                               std::size_t material) {
  std::array<Range, 3> extent;
  for (std::size_t cell = 0; cell < cell_material.size(); ++cell) {
    if (cell_material[cell] != material) continue;
    const Index index = grid.index_of(cell);
    for (std::size_t axis = 0; axis < extent.size(); ++axis) {
      const Range faces{grid.face(axis, index[axis]), grid.face(axis, index[axis] + 1)};
      extent[axis].include(axis < grid.dimensions
                               ? Range{faces.at(local_inset / 2), faces.at(1 - local_inset / 2)}
                               : Range{0, 0});
    }
  }
  return extent;
}

}  // namespace

LocalClosure::LocalClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                           std::unique_ptr<Closure> others, const Description& description)
    : engine_(engine),
      executor_(executor),
      problem_(description.problem),
      others_(std::move(others)),
      materials_(others_->materials().begin(), others_->materials().end()),
      sampling_(description.sampling),
      tabulated_(description.tabulated) {
  for (std::size_t material = 0; material < materials_.size(); ++material) {
    const std::optional<LocalInputs>& inputs = materials_[material].local;
    if (!inputs) continue;
    const std::array<Range, 3> extent =
        extent_of(problem_.grid, description.cell_material, material);
    if (extent[0].width() < 0) continue;
    boxes_.push_back({material,
                      {engine, problem_, description.species, sampling_,
                       description.samplers.at(material), *inputs, extent}});
  }
  if (!tabulated_) assign_sites(mesh, description.cell_material);
  upload_tables();
}

void LocalClosure::assign_sites(const Mesh& mesh, std::span<const u8> cell_material) {
  const Grid& grid = problem_.grid;
  std::vector<FaceSites> sites(mesh.face_numbers());
  for (Boxes& boxes : boxes_) {
    boxes.first_site = sites_;
    mesh.for_each_face([&](Face face) {
      const bool has_low = cell_material[face.low] == boxes.material;
      const bool has_high = cell_material[face.high] == boxes.material;
      if (!has_low && !has_high) return;
      (has_low ? sites[face.number].low : sites[face.number].high) = static_cast<u32>(sites_++);
      const u32 cell = has_low ? face.low : face.high;
      const bool is_high_end = face.side != no_side ? face.side % 2 == 1 : has_low;
      Point place = grid.position(cell);
      place[face.axis] =
          std::lerp(grid.face(face.axis, grid.index_of(cell)[face.axis] + (is_high_end ? 1 : 0)),
                    place[face.axis], local_inset);
      if (has_low != has_high) face.low = face.high = cell;
      boxes.faces.push_back(face);
      boxes.places.push_back(place);
    });
  }
  face_sites_.assign(executor_, sites);
}

ClosureTraits LocalClosure::traits() const {
  ClosureTraits all = others_->traits();
  all.follows_state |=
      !tabulated_ && std::ranges::any_of(materials_, &Material::has_local_law_of_species);
  return all;
}

ClosureView LocalClosure::view() const {
  ClosureView own = others_->view();
  own.local_laws = laws_.data();
  if (corrections_.size() > 0) {
    own.local_sites = face_sites_.data();
    own.local_corrections = {corrections_.data(), sites_};
  }
  return own;
}

void LocalClosure::upload_tables() {
  std::vector<LocalLawView> laws(materials_.size());
  for (Boxes& boxes : boxes_) {
    LocalTable& table = boxes.law.table();
    if (table.is_empty()) continue;
    laws[boxes.material] = table.upload(executor_);
    const LocalMeasurement& middle = table.nodes()[table.nodes().size() / 2];
    materials_[boxes.material].diffusivity.formula =
        Formula(middle.coefficients[0][0][LocalCoefficients::diffusivity]);
  }
  laws_.assign(executor_, laws);
}

void LocalClosure::begin_step(const States& states) {
  // The last step's boxes must not shape what the others see, since a resumed run does not have
  // them.
  corrections_.resize(executor_, 0);
  others_->begin_step(states);
  if (sites_ == 0) return;
  const Stopwatch stopwatch;
  const std::vector<double> concentrations =
      executor_.download(states.concentrations, problem_.unknowns());
  for (Boxes& boxes : boxes_) measure_fresh_boxes(boxes, states.time, concentrations);
  corrections_.resize(executor_, (sampling_.replicas + 1) * sites_);
  for (const Boxes& boxes : boxes_) compare_with_table(boxes);

  constexpr double slow_step = 0.5;  // seconds
  if (problem_.schedule.steady || stopwatch.seconds() < slow_step ||
      std::exchange(has_advised_, true))
    return;
  engine_.listener.note(
      fmt::format("fresh boxes at all faces take {} in every time step; sampling.coupling = "
                  "\"tabulated\" needs no more of them",
                  format_duration(stopwatch.seconds())));
}

void LocalClosure::measure_fresh_boxes(Boxes& boxes, double time,
                                       std::span<const double> concentrations) {
  const std::size_t cells = problem_.grid.cell_count();
  std::vector<double> means(problem_.species.size());
  boxes.states.clear();
  for (std::size_t i = 0; i < boxes.faces.size(); ++i) {
    const Face& face = boxes.faces[i];
    for (std::size_t species = 0; species < means.size(); ++species)
      means[species] = (concentrations[species * cells + face.low] +
                        concentrations[species * cells + face.high]) /
                       2;
    boxes.states.push_back({boxes.law.controls_at(boxes.places[i], time, means), face.axis});
  }
  boxes.fresh = boxes.law.measure(boxes.states);
}

void LocalClosure::compare_with_table(const Boxes& boxes) {
  constexpr u32 diffusivity = LocalCoefficients::diffusivity;
  const LocalLawView table = boxes.law.table().view();
  // Where the table all but vanishes, a ratio would say nothing of the states nearby.
  constexpr double vanishing = 1e-3;
  constexpr Range agreeing{0.7, 1.4};
  double largest = 0;
  for (const LocalMeasurement& node : boxes.law.table().nodes()) {
    for (std::size_t axis = 0; axis < table.axes; ++axis)
      largest = std::max(largest, node.coefficients[axis][0][diffusivity]);
  }
  std::vector<LocalCoefficients> corrections(boxes.fresh.size());
  for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
    for (std::size_t i = 0; i < corrections.size(); ++i) {
      const u32 axis = boxes.faces[i].axis;
      const LocalCoefficients& measured = boxes.fresh[i].coefficients[axis][solution];
      const LocalCoefficients tabulated =
          table.read(solution, axis, boxes.states[i].controls).value;
      corrections[i] = measured;
      corrections[i].add(-1, tabulated);
      const double ratio = measured[diffusivity] / tabulated[diffusivity];
      const bool has_ratio = ratio >= 0 && tabulated[diffusivity] > vanishing * largest;
      corrections[i][diffusivity] = has_ratio ? ratio : 1;
      if (solution > 0 || !has_ratio || (ratio > agreeing.least && ratio < agreeing.most) ||
          std::exchange(has_disagreed_, true))
        continue;
      const Grid& grid = problem_.grid;
      engine_.listener.warning(fmt::format(
          "near {}, a fresh box of {} finds {:.2g} times the diffusivity of its table, which has "
          "missed a narrow feature. The grid errors rest on that table, and are too small",
          grid.describe(boxes.places[i]), materials_[boxes.material].diffusivity.name, ratio));
    }
    executor_.copy(corrections_.data() + solution * sites_ + boxes.first_site, corrections.data(),
                   corrections.size());
  }
}

bool LocalClosure::cover(std::span<const Range> concentrations, u32 species) {
  bool changed = false;
  for (Boxes& boxes : boxes_) {
    if (!boxes.law.cover(concentrations)) continue;
    if (corrections_.size() > 0) compare_with_table(boxes);
    changed = true;
  }
  if (changed) upload_tables();
  return others_->cover(concentrations, species) || changed;
}

void LocalClosure::sharpen(double factor) {
  others_->sharpen(factor);
  sampling_.tolerance /= factor;
  corrections_.resize(executor_, 0);
  for (Boxes& boxes : boxes_) boxes.law.forget();
  upload_tables();
}

std::vector<double> LocalClosure::save() const {
  std::vector<std::vector<double>> parts;
  for (const Boxes& boxes : boxes_) parts.push_back(boxes.law.save());
  parts.push_back(others_->save());
  return join_parts(parts);
}

void LocalClosure::restore(const std::vector<double>& saved) {
  const std::vector<std::vector<double>> parts = split_parts(saved, boxes_.size() + 1);
  for (std::size_t i = 0; i < boxes_.size(); ++i) boxes_[i].law.restore(parts[i]);
  others_->restore(parts.back());
  upload_tables();
}

std::vector<ClosureRow> LocalClosure::rows() const {
  std::vector<ClosureRow> all = others_->rows();
  for (const Boxes& boxes : boxes_) {
    const LocalTable& table = boxes.law.table();
    for (std::size_t axis = 0; axis < problem_.grid.dimensions; ++axis) {
      for (std::size_t node = 0; node < table.nodes().size(); ++node) {
        const LocalMeasurement& measured = table.nodes()[node];
        const auto column = [&](std::size_t coefficient) {
          ClosureColumn own;
          for (const LocalCoefficients& row : measured.coefficients[axis])
            own.solutions.push_back(row[coefficient]);
          own.bias = std::abs(own.solutions.back() - own.solutions[0]);
          own.solutions.pop_back();
          return own;
        };
        ClosureRow& row = all.emplace_back(ClosureRow{boxes.material, axis, 0});
        row.measured = {{"diffusivity", column(LocalCoefficients::diffusivity)},
                        {"mobility", {std::vector<double>(sampling_.replicas + 1)}},
                        {"velocity", column(LocalCoefficients::drift)}};
        row.plain = {{"warm_up", measured.warm_up},
                     {"burst", 2 * measured.warm_up},
                     {"magnification", measured.magnification},
                     {"memory_length", measured.limits[axis].memory_length}};
        for (std::size_t k = 0; k < table.view().controls; ++k) {
          row.plain[fmt::format("control_{}", k + 1)] = table.controls_of(node)[k];
          row.measured[fmt::format("response_{}", k + 1)] =
              column(LocalCoefficients::first_response + k);
        }
      }
    }
  }
  return all;
}

}  // namespace fluxwalk
