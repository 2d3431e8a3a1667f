#include "macro/closures/linear.hpp"

namespace fluxwalk {
namespace {

std::vector<Field> diffusivities_of(const std::vector<Material>& materials) {
  std::vector<Field> fields;
  fields.reserve(materials.size());
  for (const Material& material : materials) fields.push_back(material.diffusivity);
  return fields;
}

}  // namespace

LinearClosure::LinearClosure(Engine& engine, const Sampling& sampling, bool tabulated,
                             const Mesh& mesh, std::vector<Material> materials,
                             const std::vector<std::uint8_t>& cell_materials)
    : engine_(engine),
      sampling_(sampling),
      tabulated_(tabulated),
      mesh_(mesh),
      materials_(std::move(materials)),
      cell_materials_(cell_materials),
      clock_(mesh.grid, diffusivities_of(materials_), cell_materials, engine.pool().size()) {
  assign_sites();
  samples_.resize(free_sites_ + porous_sites_.size(), sampling.replicas);
}

void LinearClosure::assign_sites() {
  std::vector<Passage> passages;
  std::vector<u32> first_passage;
  for (const Material& material : materials_) {
    first_passage.push_back(static_cast<u32>(passages.size()));
    passages.insert(passages.end(), material.passages.begin(), material.passages.end());
  }
  if (!passages.empty()) porous_.emplace(std::move(passages));

  // Porous sites are numbered from this mark on until the free ones have been counted.
  constexpr u32 porous_mark = u32{1} << 31;
  const auto is_free = [&](std::size_t material) { return materials_[material].passages.empty(); };
  const auto new_site = [&](std::size_t material, std::size_t axis) {
    if (is_free(material)) return static_cast<u32>(free_sites_++);
    porous_sites_.push_back(first_passage[material] + static_cast<u32>(axis));
    return porous_mark + static_cast<u32>(porous_sites_.size() - 1);
  };
  const std::size_t axes = mesh_.grid.dimensions;
  for (std::size_t i = 0; tabulated_ && i < materials_.size() * axes; ++i) {
    table_sites_.push_back(new_site(i / axes, i % axes));
  }
  sites_.reserve(mesh_.links.size());
  for (const Link& link : mesh_.links) {
    const std::size_t low = cell_materials_[link.low < mesh_.cells ? link.low : link.high];
    const std::size_t high = cell_materials_[link.high < mesh_.cells ? link.high : link.low];
    if (tabulated_) {
      sites_.push_back(
          {table_sites_[low * axes + link.axis], table_sites_[high * axes + link.axis]});
    } else {
      const u32 site = new_site(low, link.axis);
      const bool shared = low == high || (is_free(low) && is_free(high));
      sites_.push_back({site, shared ? site : new_site(high, link.axis)});
    }
  }
  const auto renumber = [&](u32& site) {
    if (site >= porous_mark) site = site - porous_mark + static_cast<u32>(free_sites_);
  };
  for (u32& site : table_sites_) renumber(site);
  for (Sites& sites : sites_) {
    renumber(sites.low);
    renumber(sites.high);
  }
}

Closure::Traits LinearClosure::traits() const {
  return {.fresh = !tabulated_,
          .uses_time = clock_.uses_time(),
          .may_vanish = clock_.uses_concentration()};
}

void LinearClosure::begin_step(const States& /*states*/) {
  if (tabulated_ && measured_) return;
  colour_.sample(engine_, sampling_, free_sites_, samples_);
  if (porous_) {
    std::size_t site = free_sites_;
    for (const PorousEstimate& estimate : porous_->measure(engine_, sampling_, porous_sites_)) {
      samples_.at(0, site) = estimate.value;
      for (u32 replica = 0; replica < sampling_.replicas; ++replica) {
        samples_.at(replica + 1, site) = estimate.replicas[replica];
      }
      ++site;
    }
  }
  // A second call shows that the run has steps, and so probably a next one.
  if (measured_ && !porous_) colour_.start_next(engine_, sampling_, free_sites_);
  measured_ = true;
}

inline Weights LinearClosure::weights(const Query& query, std::size_t number,
                                      const FaceState& state) const {
  const Link& link = mesh_.links[number];
  const auto stretch = [&](std::size_t cell, u32 site, double clock, double distance) {
    const Material& material = materials_[cell_materials_[cell]];
    // A pore image is measured per total area, so its porosity is in the measurement.
    const double share = site < free_sites_ ? material.porosity : 1;
    return Weights::fitted(share * clock * samples_.at(query.solution, site) / distance,
                           share * material.velocity[link.axis]);
  };
  const Sites sites = sites_[number];
  const double spacing = mesh_.spacing[link.axis];
  if (number >= mesh_.inner_links) {
    const std::size_t cell = Mesh::cell_of(link);
    return stretch(cell, sites.low, clock_.at(query, cell, state), spacing / 2);
  }
  const double low = clock_.at(query, link.low, state);
  const bool alike = cell_materials_[link.low] == cell_materials_[link.high];
  const double high = alike && !clock_.uses_position() ? low : clock_.at(query, link.high, state);
  if (alike && low == high) {
    return stretch(link.low, sites.low, low, spacing);
  }
  return stretch(link.low, sites.low, low, spacing / 2)
      .then(stretch(link.high, sites.high, high, spacing / 2));
}

void LinearClosure::evaluate(const Query& query, std::size_t first,
                             std::span<const FaceState> states, std::span<FaceFlux> fluxes) const {
  for (std::size_t i = 0; i < states.size(); ++i) {
    fluxes[i] = weights(query, first + i, states[i]).flux(states[i]);
  }
  if (!clock_.uses_concentration()) return;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const FaceState& state = states[i];
    const double offset = 1e-7 * (std::abs(state.low) + std::abs(state.high));
    if (offset == 0) continue;
    const auto by_clock = [&](const FaceState& moved) {
      return (weights(query, first + i, moved).flux(state).flux - fluxes[i].flux) / offset;
    };
    fluxes[i].by_low += by_clock({state.low + offset, state.high});
    fluxes[i].by_high += by_clock({state.low, state.high + offset});
  }
}

std::vector<double> LinearClosure::save() const {
  return tabulated_ && measured_ ? samples_.values() : std::vector<double>();
}

void LinearClosure::restore(const std::vector<double>& saved) {
  measured_ = saved.size() == samples_.values().size();
  if (measured_) samples_.values() = saved;
}

std::vector<ClosureRow> LinearClosure::rows() const {
  std::vector<ClosureRow> all;
  const std::size_t axes = mesh_.grid.dimensions;
  for (std::size_t i = 0; i < table_sites_.size(); ++i) {
    const Field& clock = materials_[i / axes].diffusivity;
    ClosureRow row{i / axes, i % axes, 0, {}, std::vector<double>(sampling_.replicas + 1)};
    for (std::size_t solution = 0; solution <= sampling_.replicas; ++solution) {
      row.diffusivity.push_back((clock.formula ? 1 : clock.constant) *
                                samples_.at(solution, table_sites_[i]));
    }
    all.push_back(std::move(row));
  }
  return all;
}

}  // namespace fluxwalk
