#include "macro/closure/measured_closure.hpp"

namespace fluxwalk {

MeasuredClosure::MeasuredClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                                 Description description)
    : engine_(engine),
      executor_(executor),
      given_(std::move(description)),
      boxes_(given_.models.size()) {
  expect(given_.cell_material.size() == mesh.cells(), "each cell has a material");
  for (const Material& material : given_.materials) material_views_.push_back(material.view());
  for (const SampledMaterials& model : given_.models) {
    if (!model.sampler->follows_concentration()) continue;
    expect(given_.materials.size() == 1, "a material with a table fills the grid");
    table_.emplace(engine, *model.sampler, given_.sampling, BoxState{});
  }
  if (!(table_ && given_.tabulated)) assign_sites(mesh);
  const std::size_t solutions = given_.sampling.replicas + 1;
  diffusivity_factor_.resize(executor, solutions, sites_);
  drift_factor_.resize(executor, solutions, table_ ? sites_ : 0);
  cell_material_.assign(executor, given_.cell_material);
  given_.cell_material = {};
  upload_materials();
}

void MeasuredClosure::assign_sites(const Mesh& mesh) {
  struct Origin {
    std::size_t model;
    u32 variant;
  };
  std::vector<Origin> origins(given_.materials.size());
  for (std::size_t model = 0; model < given_.models.size(); ++model) {
    u32 variant = 0;
    for (const std::size_t material : given_.models[model].materials)
      origins.at(material) = {model, variant++};
  }
  // Sites are numbered within their model at first, since its first one is not yet known.
  const auto add_site = [&](std::size_t material, u32 axis) {
    std::vector<BoxState>& boxes = boxes_[origins[material].model];
    boxes.push_back({origins[material].variant, axis});
    return static_cast<u32>(boxes.size() - 1);
  };
  const u32 axes = mesh.view().stencil.dimensions;
  std::vector<FaceSites> face_sites(given_.tabulated ? 0 : mesh.face_numbers());
  if (given_.tabulated) {
    for (std::size_t material = 0; material < origins.size(); ++material) {
      for (u32 axis = 0; axis < axes; ++axis)
        material_views_[material].site[axis] = add_site(material, axis);
    }
  } else {
    mesh.for_each_face([&](const Face& face) {
      const u8 low = given_.cell_material[face.low];
      const u8 high = given_.cell_material[face.high];
      const bool one_box =
          low == high || (origins[low].model == origins[high].model &&
                          !given_.models[origins[low].model].sampler->tells_variants_apart());
      const u32 site = add_site(low, face.axis);
      face_sites[face.number] = {site, one_box ? site : add_site(high, face.axis)};
      if (table_) site_faces_.push_back(face.number);
    });
  }

  std::vector<u32> first_site(origins.size());
  for (std::size_t model = 0; model < boxes_.size(); ++model) {
    for (const std::size_t material : given_.models[model].materials)
      first_site[material] = static_cast<u32>(sites_);
    sites_ += boxes_[model].size();
  }
  if (given_.tabulated) {
    for (std::size_t material = 0; material < origins.size(); ++material) {
      for (u32 axis = 0; axis < axes; ++axis)
        material_views_[material].site[axis] += first_site[material];
    }
  } else if (boxes_.size() > 1) {
    mesh.for_each_face([&](const Face& face) {
      face_sites[face.number].low += first_site[given_.cell_material[face.low]];
      face_sites[face.number].high += first_site[given_.cell_material[face.high]];
    });
  }
  face_sites_.assign(executor_, face_sites);
}

void MeasuredClosure::upload_materials() {
  if (table_) material_views_[0].table = table_->upload(executor_);
  materials_.assign(executor_, material_views_);
}

void MeasuredClosure::find_guide_factors() {
  std::size_t first_site = 0;
  for (std::size_t model = 0; model < boxes_.size(); first_site += boxes_[model++].size()) {
    const auto& [sampler, materials] = given_.models[model];
    const std::optional<double> expected =
        given_.tabulated ? std::nullopt : sampler->expected_diffusivity();
    std::vector<std::array<Spread, 3>> means(materials.size());
    if (!expected) {
      const std::vector<double> factors =
          executor_.download(diffusivity_factor_[0] + first_site, boxes_[model].size());
      for (std::size_t site = 0; site < factors.size(); ++site)
        means[boxes_[model][site].variant][boxes_[model][site].axis].add(factors[site]);
    }
    for (std::size_t variant = 0; variant < materials.size(); ++variant) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        material_views_[materials[variant]].guide_factor[axis] =
            expected.value_or(means[variant][axis].mean());
      }
    }
  }
  has_guide_factors_ = true;
  upload_materials();
}

ClosureTraits MeasuredClosure::traits() const {
  ClosureTraits all{.follows_state = table_ && !given_.tabulated, .symmetric = !table_};
  for (const Material& material : given_.materials) all.include(ClosureTraits::of(material));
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
  if (table_) {
    // The last step's boxes must not shape these states, since a resumed run does not have them.
    measured_ = false;
    const std::vector<FaceState> faces = states(0);
    std::vector<double> occupancies;
    occupancies.reserve(sites_);
    for (const u32 face : site_faces_) {
      occupancies.push_back(std::clamp(
          (faces[face].low + faces[face].high) / (2 * given_.materials[0].capacity), 0.0, 1.0));
    }
    fresh_ = table_->measure(occupancies);
    compare_with_table();
  } else {
    Rows<double> factors = diffusivity_factor_.rows();
    for (std::size_t model = 0; model < boxes_.size(); ++model) {
      given_.models[model].sampler->sample(engine_, given_.sampling, boxes_[model], executor_,
                                           factors);
      factors = factors.skip(boxes_[model].size());
    }
    if (!has_guide_factors_) find_guide_factors();
  }
  if (given_.tabulated)
    tabulated_factors_ = executor_.download(diffusivity_factor_[0], diffusivity_factor_.size());
  measured_ = true;
}

void MeasuredClosure::compare_with_table() {
  std::vector<double> diffusivities(fresh_.size());
  std::vector<double> drifts(fresh_.size());
  for (std::size_t solution = 0; table_ && solution <= given_.sampling.replicas; ++solution) {
    for (std::size_t site = 0; site < fresh_.size(); ++site) {
      const Coefficients& measured = fresh_[site].measured.of_solution(solution);
      const Coefficients tabulated = table_->interpolate(solution, fresh_[site].occupancy);
      diffusivities[site] = measured.diffusivity / tabulated.diffusivity;
      drifts[site] = measured.reduced_mobility / tabulated.reduced_mobility;
    }
    executor_.copy(diffusivity_factor_[solution], diffusivities.data(), fresh_.size());
    executor_.copy(drift_factor_[solution], drifts.data(), fresh_.size());
  }
}

bool MeasuredClosure::cover(const Range& range) {
  const double capacity = given_.materials[0].capacity;
  if (!table_ || !table_->cover({range.least / capacity, range.most / capacity})) return false;
  upload_materials();
  compare_with_table();
  return true;
}

void MeasuredClosure::sharpen(double factor) {
  given_.sampling.tolerance /= factor;
  measured_ = has_guide_factors_ = false;
  fresh_.clear();
  if (table_) table_->restore({});
}

std::vector<double> MeasuredClosure::save() const {
  if (table_) return table_->save();
  if (given_.tabulated) return tabulated_factors_;
  std::vector<double> saved;
  for (const MaterialView& material : material_views_)
    saved.insert(saved.end(), material.guide_factor.begin(), material.guide_factor.end());
  return has_guide_factors_ ? saved : std::vector<double>();
}

void MeasuredClosure::restore(const std::vector<double>& saved) {
  if (table_) {
    table_->restore(saved);
    upload_materials();
  } else if (given_.tabulated && saved.size() == diffusivity_factor_.size()) {
    tabulated_factors_ = saved;
    executor_.copy(diffusivity_factor_[0], saved.data(), saved.size());
    measured_ = true;
    find_guide_factors();
  } else if (!given_.tabulated && saved.size() == 3 * material_views_.size()) {
    for (std::size_t i = 0; i < saved.size(); ++i)
      material_views_[i / 3].guide_factor[i % 3] = saved[i];
    has_guide_factors_ = true;
    upload_materials();
  }
}

std::vector<ClosureRow> MeasuredClosure::rows() const {
  std::vector<ClosureRow> all;
  for (std::size_t region = 0; given_.tabulated && region < given_.materials.size(); ++region) {
    const Material& material = given_.materials[region];
    const double base = material.diffusivity.constant_or(1);
    const auto add_row = [&](std::size_t axis, double concentration, const auto& coefficients_of) {
      ClosureRow& row = all.emplace_back(ClosureRow{region, axis, concentration, {}, {}});
      for (std::size_t solution = 0; solution <= given_.sampling.replicas; ++solution) {
        const Coefficients one = coefficients_of(solution);
        row.diffusivity.push_back(base * one.diffusivity);
        row.mobility.push_back(base *
                               mobility(concentration, material.capacity, one.reduced_mobility));
      }
    };
    if (table_) {
      for (const CoefficientTable::Node& node : table_->nodes()) {
        add_row(0, node.occupancy * material.capacity,
                [&](std::size_t solution) { return node.measured.of_solution(solution); });
        all.back().bias = node.measured.bias;
      }
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const u32 site = material_views_[region].site[axis];
      if (site == no_site) continue;
      add_row(axis, 0, [&](std::size_t solution) {
        return Coefficients{tabulated_factors_.at(solution * sites_ + site)};
      });
    }
  }
  return all;
}

}  // namespace fluxwalk
