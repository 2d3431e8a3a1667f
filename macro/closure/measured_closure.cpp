#include "macro/closure/measured_closure.hpp"

#include "base/parts.hpp"

namespace fluxwalk {
namespace {

void add_solution(ClosureRow& row, const Material& material, const Coefficients& one) {
  const double base = material.diffusivity.constant_or(1);
  row.measured["diffusivity"].solutions.push_back(base * one.diffusivity);
  row.measured["mobility"].solutions.push_back(
      base * mobility(row.concentration, material.capacity, one.reduced_mobility));
}

}  // namespace

MeasuredClosure::MeasuredClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                                 Description description)
    : engine_(engine),
      executor_(executor),
      given_(std::move(description)),
      boxes_(given_.models.size()) {
  expect(given_.cell_material.size() == mesh.cells(), "each cell has a material");
  for (const Material& material : given_.materials) material_views_.push_back(material.view());
  const bool needs_activity = given_.sides_give_activity || given_.materials.size() > 1;
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    Sampler* sampler = given_.models[model].sampler.get();
    const std::vector<std::size_t>& materials = given_.models[model].materials;
    if (!sampler->follows_concentration()) continue;
    expect(materials.size() == 1, "each table has one material");
    boxes_[model].table.emplace(range_in_time(given_.materials[materials[0]].kT, given_.end_time),
                                given_.sampling, [this, sampler, needs_activity](double kT) {
                                  return std::make_unique<CoefficientTable>(
                                      engine_, *sampler, given_.sampling, BoxState{.kT = kT},
                                      needs_activity);
                                });
    has_tables_ = true;
  }
  assign_sites(mesh);
  if (std::ranges::any_of(given_.materials, &Material::is_graded)) {
    expect(given_.tabulated, "a graded material is measured once");
    depth_tables_.resize(sites_);
  }
  const std::size_t solutions = given_.sampling.replicas + 1;
  diffusivity_factor_.resize(executor, solutions, sites_);
  drift_factor_.resize(executor, solutions, has_tables_ && !given_.tabulated ? sites_ : 0);
  executor.copy(drift_factor_[0], std::vector(drift_factor_.size(), 1.0).data(),
                drift_factor_.size());
  cell_material_.assign(executor, given_.cell_material);
  given_.cell_material = {};
  upload_materials();
}

void MeasuredClosure::assign_sites(const Mesh& mesh) {
  if (boxes_.empty()) return;
  struct Origin {
    std::size_t model;
    u32 variant;
  };
  Boxes none;
  std::vector<Origin> origins(given_.materials.size(), {boxes_.size(), 0});
  for (std::size_t model = 0; model < given_.models.size(); ++model) {
    u32 variant = 0;
    for (const std::size_t material : given_.models[model].materials)
      origins.at(material) = {model, variant++};
  }
  const auto boxes_of = [&](std::size_t material) -> Boxes& {
    return origins[material].model < boxes_.size() ? boxes_[origins[material].model] : none;
  };
  // Sites are numbered within their model at first, since its first one is not yet known.
  const auto add_site = [&](std::size_t material, u32 axis) {
    if (&boxes_of(material) == &none) return no_site;
    std::vector<BoxState>& states = boxes_of(material).states;
    states.push_back({origins[material].variant, axis});
    return static_cast<u32>(states.size() - 1);
  };
  const u32 axes = mesh.view().stencil.dimensions;
  std::vector<FaceSites> face_sites(given_.tabulated ? 0 : mesh.face_numbers());
  if (given_.tabulated) {
    for (std::size_t material = 0; material < origins.size(); ++material) {
      for (u32 axis = 0; axis < axes && !boxes_of(material).table; ++axis)
        material_views_[material].site[axis] = add_site(material, axis);
    }
  } else {
    mesh.for_each_face([&](const Face& face) {
      const u8 low = given_.cell_material[face.low];
      const u8 high = given_.cell_material[face.high];
      const bool one_box =
          low == high || (origins[low].model == origins[high].model && &boxes_of(low) != &none &&
                          !given_.models[origins[low].model].sampler->tells_variants_apart());
      const u32 site = add_site(low, face.axis);
      face_sites[face.number] = {site, one_box ? site : add_site(high, face.axis)};
      if (boxes_of(low).table) boxes_of(low).faces.emplace_back(face.number, one_box ? 0.5 : 0);
      if (boxes_of(high).table && !one_box) boxes_of(high).faces.emplace_back(face.number, 1);
    });
  }

  for (Boxes& boxes : boxes_)
    boxes.first_site = std::exchange(sites_, sites_ + boxes.states.size());
  const auto first_site = [&](std::size_t material) {
    return static_cast<u32>(boxes_of(material).first_site);
  };
  if (given_.tabulated) {
    for (std::size_t material = 0; material < origins.size(); ++material) {
      for (u32& site : material_views_[material].site) {
        if (site != no_site) site += first_site(material);
      }
    }
  } else if (boxes_.size() > 1) {
    mesh.for_each_face([&](const Face& face) {
      face_sites[face.number].low += first_site(given_.cell_material[face.low]);
      face_sites[face.number].high += first_site(given_.cell_material[face.high]);
    });
  }
  face_sites_.assign(executor_, face_sites);
}

void MeasuredClosure::upload_materials() {
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    if (const std::optional<TemperatureTable>& table = boxes_[model].table)
      material_views_[given_.models[model].materials[0]].table = table->first().upload(executor_);
  }
  materials_.assign(executor_, material_views_);
  ++edition_;
}

void MeasuredClosure::upload_depth_tables() {
  uploaded_depth_tables_.clear();
  for (MaterialView& material : material_views_) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (material.site[axis] >= depth_tables_.size()) continue;
      const DepthTable& table = depth_tables_[material.site[axis]];
      material.depth[axis] = {uploaded_depth_tables_.emplace_back(executor_, table).data(),
                              static_cast<u32>(table.size() / (given_.sampling.replicas + 2))};
    }
  }
}

void MeasuredClosure::find_materials_at(double time, const Executor& executor,
                                        MaterialsAtTime& materials) const {
  std::vector<std::pair<std::size_t, const TemperatureTable*>> varying;  // with their materials
  std::vector<double> temperatures;
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    const std::optional<TemperatureTable>& table = boxes_[model].table;
    if (!table || !table->has_layers()) continue;
    varying.emplace_back(given_.models[model].materials[0], &*table);
    temperatures.push_back(given_.materials[varying.back().first].kT({.time = time}));
  }
  if (varying.empty() || materials.made_for == std::pair(edition_, temperatures)) return;
  std::vector<MaterialView> views = material_views_;
  materials.tables.resize(varying.size());
  for (std::size_t i = 0; i < varying.size(); ++i)
    views[varying[i].first].table =
        varying[i].second->upload_at(temperatures[i], executor, materials.tables[i]);
  materials.views.assign(executor, views);
  materials.made_for = {edition_, temperatures};
}

void MeasuredClosure::find_guide_factors() {
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    const Boxes& boxes = boxes_[model];
    if (boxes.table) continue;
    const auto& [sampler, materials] = given_.models[model];
    const std::optional<double> expected =
        given_.tabulated ? std::nullopt : sampler->expected_diffusivity();
    std::vector<std::array<Spread, 3>> means(materials.size());
    if (!expected) {
      const std::vector<double> factors =
          executor_.download(diffusivity_factor_[0] + boxes.first_site, boxes.states.size());
      for (std::size_t site = 0; site < factors.size(); ++site)
        means[boxes.states[site].variant][boxes.states[site].axis].add(factors[site]);
    }
    for (std::size_t variant = 0; variant < materials.size(); ++variant) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        material_views_[materials[variant]].guide_factor[axis] =
            expected.value_or(means[variant][axis].mean());
      }
    }
  }
  has_guide_factors_ = true;
  upload_depth_tables();
  upload_materials();
}

ClosureTraits MeasuredClosure::traits() const {
  ClosureTraits all = ClosureTraits::of(given_.materials);
  all.include({.follows_state = has_tables_ && !given_.tabulated,
               .symmetric = !has_tables_,
               .linear = !has_tables_});
  return all;
}

ClosureView MeasuredClosure::view() const {
  return {materials_.data(),
          cell_material_.data(),
          face_sites_.data(),
          measured_ ? diffusivity_factor_.rows() : Rows<double>(),
          measured_ ? drift_factor_.rows() : Rows<double>(),
          {},
          given_.sampling.replicas + 1};
}

void MeasuredClosure::begin_step(const States& states) {
  if (sites_ == 0 || (given_.tabulated && measured_)) return;
  std::vector<FaceState> faces;
  if (has_tables_ && !given_.tabulated) {
    // The last step's boxes must not shape these states, since a resumed run does not have them.
    measured_ = false;
    faces = states.faces(0);
  }
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    const Boxes& boxes = boxes_[model];
    if (!boxes.table) {
      given_.models[model].sampler->sample(engine_, given_.sampling, boxes.states, executor_,
                                           diffusivity_factor_.rows().skip(boxes.first_site));
      for (std::size_t i = 0; !depth_tables_.empty() && i < boxes.states.size(); ++i)
        depth_tables_[boxes.first_site + i] =
            given_.models[model].sampler->depth_table(boxes.states[i]);
    } else if (!given_.tabulated) {
      measure_fresh_boxes(model, faces);
    }
  }
  if (!has_guide_factors_) find_guide_factors();
  if (given_.tabulated)
    tabulated_factors_ = executor_.download(diffusivity_factor_[0], diffusivity_factor_.size());
  measured_ = true;
}

void MeasuredClosure::measure_fresh_boxes(std::size_t model, const std::vector<FaceState>& faces) {
  Boxes& boxes = boxes_[model];
  std::vector<double> occupancies;
  occupancies.reserve(boxes.faces.size());
  for (const auto& [face, share] : boxes.faces) {
    const double concentration = (1 - share) * faces[face].low + share * faces[face].high;
    occupancies.push_back(std::clamp(concentration / capacity_of(model), 0.0, 1.0));
  }
  if (boxes.table) boxes.fresh = boxes.table->first().measure(occupancies);
  compare_with_table(boxes);
}

void MeasuredClosure::compare_with_table(const Boxes& boxes) {
  const std::size_t count = boxes.fresh.size();
  if (!boxes.table || count == 0) return;
  std::vector<double> diffusivities(count);
  std::vector<double> drifts(count);
  for (std::size_t solution = 0; solution <= given_.sampling.replicas; ++solution) {
    for (std::size_t site = 0; site < count; ++site) {
      const Coefficients& measured = boxes.fresh[site].measured.of_solution(solution);
      const Coefficients tabulated =
          boxes.table->first().interpolate(solution, boxes.fresh[site].occupancy);
      diffusivities[site] = measured.diffusivity / tabulated.diffusivity;
      drifts[site] = measured.reduced_mobility / tabulated.reduced_mobility;
    }
    executor_.copy(diffusivity_factor_[solution] + boxes.first_site, diffusivities.data(), count);
    executor_.copy(drift_factor_[solution] + boxes.first_site, drifts.data(), count);
  }
}

bool MeasuredClosure::cover(std::span<const Range> concentrations, u32 species) {
  const Range& range = concentrations[species];
  bool changed = false;
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    Boxes& boxes = boxes_[model];
    // Beside another material, no cell shows what occupancy the lattice has where they meet.
    const Range occupancies = given_.materials.size() > 1 ? Range{0, 1}
                                                          : Range{range.least / capacity_of(model),
                                                                  range.most / capacity_of(model)};
    if (!boxes.table || !boxes.table->cover(occupancies)) continue;
    compare_with_table(boxes);
    changed = true;
  }
  if (changed) upload_materials();
  return changed;
}

void MeasuredClosure::sharpen(double factor) {
  given_.sampling.tolerance /= factor;
  measured_ = has_guide_factors_ = false;
  for (Boxes& boxes : boxes_) {
    boxes.fresh.clear();
    if (boxes.table) boxes.table->restore({});
  }
}

std::vector<double> MeasuredClosure::save_factors() const {
  if (given_.tabulated) return tabulated_factors_;
  std::vector<double> saved;
  for (const MaterialView& material : material_views_)
    saved.insert(saved.end(), material.guide_factor.begin(), material.guide_factor.end());
  return has_guide_factors_ ? saved : std::vector<double>();
}

void MeasuredClosure::restore_factors(const std::vector<double>& saved) {
  if (given_.tabulated && saved.size() == diffusivity_factor_.size()) {
    tabulated_factors_ = saved;
    executor_.copy(diffusivity_factor_[0], saved.data(), saved.size());
    measured_ = true;
    find_guide_factors();
  } else if (!given_.tabulated && saved.size() == 3 * material_views_.size()) {
    for (std::size_t i = 0; i < saved.size(); ++i)
      material_views_[i / 3].guide_factor[i % 3] = saved[i];
    has_guide_factors_ = true;
  }
}

/// Each table is a part, and so are the factors if any model has them, and each table of depths.
std::vector<double> MeasuredClosure::save() const {
  std::vector<std::vector<double>> parts;
  for (const Boxes& boxes : boxes_) {
    if (boxes.table) parts.push_back(boxes.table->save());
  }
  if (parts.size() < boxes_.size()) parts.push_back(save_factors());
  parts.insert(parts.end(), depth_tables_.begin(), depth_tables_.end());
  return join_parts(parts);
}

void MeasuredClosure::restore(const std::vector<double>& saved) {
  const auto tables = static_cast<std::size_t>(
      std::ranges::count_if(boxes_, [](const Boxes& boxes) { return boxes.table.has_value(); }));
  const std::vector<std::vector<double>> parts =
      split_parts(saved, std::min(tables + 1, boxes_.size()) + depth_tables_.size());
  std::copy(parts.end() - std::ssize(depth_tables_), parts.end(), depth_tables_.begin());
  auto part = parts.begin();
  for (Boxes& boxes : boxes_) {
    if (boxes.table) boxes.table->restore(*part++);
  }
  if (part != parts.end()) restore_factors(*part);
  upload_materials();
}

void MeasuredClosure::append_rows(std::size_t region, const CoefficientTable& table,
                                  std::vector<ClosureRow>& rows) const {
  const Material& material = given_.materials[region];
  for (std::size_t axis = 0; axis < table.axes(); ++axis) {
    for (const CoefficientTable::Node& node : table.nodes()) {
      ClosureRow& row =
          rows.emplace_back(ClosureRow{region, axis, node.occupancy * material.capacity});
      std::vector<double> potentials;
      for (std::size_t solution = 0; solution <= given_.sampling.replicas; ++solution) {
        const Coefficients one = node.measured.of_solution(solution).along(axis);
        add_solution(row, material, one);
        potentials.push_back(
            std::log(one.activity_coefficient * node.occupancy / (1 - node.occupancy)));
      }
      for (auto& [name, column] : row.measured)
        column.bias = node.measured.bias * std::abs(column.solutions[0]);
      row.measured["chemical_potential"] = {potentials};
      if (material.kT.varies()) row.plain["kT"] = table.kT();
    }
  }
}

std::vector<ClosureRow> MeasuredClosure::rows() const {
  std::vector<ClosureRow> all;
  for (std::size_t region = 0; given_.tabulated && region < given_.materials.size(); ++region) {
    for (std::size_t model = 0; model < boxes_.size(); ++model) {
      const std::optional<TemperatureTable>& table = boxes_[model].table;
      if (!table || given_.models[model].materials[0] != region) continue;
      for (const auto& layer : table->layers()) append_rows(region, *layer, all);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const u32 site = material_views_[region].site[axis];
      if (site == no_site) continue;
      ClosureRow& row = all.emplace_back(ClosureRow{region, axis, 0});
      for (std::size_t solution = 0; solution <= given_.sampling.replicas; ++solution)
        add_solution(row, given_.materials[region],
                     {tabulated_factors_.at(solution * sites_ + site)});
    }
  }
  return all;
}

}  // namespace fluxwalk
