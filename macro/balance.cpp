#include "macro/balance.hpp"

#include <cmath>

#include "macro/setback.hpp"

namespace fluxwalk {

Balance::Balance(const System& system, std::size_t worker)
    : gain(system.mesh.cells),
      drain(system.mesh.cells),
      growth(system.mesh.cells),
      crossings(system.mesh.surface_nodes()),
      system_(system),
      worker_(worker),
      sides_(system.problem, system.mesh, system.closure),
      source_(system.problem.source),
      ceiling_(system.closure.traits().ceiling) {}

void Balance::evaluate(std::size_t solution, double time, const std::vector<double>& concentration,
                       const Extras& extras) {
  std::fill(gain.begin(), gain.end(), 0);
  std::fill(drain.begin(), drain.end(), 0);
  if (extras.entries != nullptr) std::fill_n(extras.entries, extras.pattern->column.size(), 0);
  rates = {};
  turnover = 0;
  const Query query{solution, time, worker_};
  add_inner_links(query, concentration, extras);
  add_sides(query, concentration, extras);
  if (!source_.is_zero()) add_source(time, concentration, extras.scale);
}

void Balance::add_inner_links(const Query& query, const std::vector<double>& concentration,
                              const Extras& extras) {
  constexpr std::size_t chunk = 256;
  const Mesh& mesh = system_.mesh;
  std::array<FaceState, chunk> states{};
  std::array<FaceFlux, chunk> fluxes{};
  for (std::size_t first = 0; first < mesh.inner_links; first += chunk) {
    const std::size_t count = std::min(chunk, mesh.inner_links - first);
    const Link* links = &mesh.links[first];
    for (std::size_t i = 0; i < count; ++i) {
      states[i] = {concentration[links[i].low], concentration[links[i].high]};
    }
    system_.closure.evaluate(query, first, {states.data(), count}, {fluxes.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      const Link& link = links[i];
      const double flow = link.area * fluxes[i].flux;
      if (extras.fluxes != nullptr) extras.fluxes[first + i] = fluxes[i].flux;
      if (link.wraps) {
        rates.sides[2 * std::size_t{link.axis}] += flow;
        rates.sides[2 * std::size_t{link.axis} + 1] -= flow;
        if (link.low == link.high) continue;
      }
      // Derivatives of the wrong sign are left out, which keeps an M-matrix.
      const double forward = link.area * std::max(fluxes[i].by_low, 0.0);
      const double backward = link.area * std::max(-fluxes[i].by_high, 0.0);
      gain[link.low] -= flow;
      gain[link.high] += flow;
      drain[link.low] += forward;
      drain[link.high] += backward;
      if (extras.entries != nullptr) {
        const auto entry = static_cast<std::size_t>(extras.pattern->of_link[first + i]);
        extras.entries[entry] -= backward;
        extras.entries[extras.pattern->mirror[entry]] -= forward;
      }
    }
  }
}

void Balance::add_sides(const Query& query, const std::vector<double>& concentration,
                        const Extras& extras) {
  const Mesh& mesh = system_.mesh;
  for (std::size_t i = 0; i < crossings.size(); ++i) {
    const std::size_t number = mesh.inner_links + i;
    const Link& link = mesh.links[number];
    const std::size_t cell = Mesh::cell_of(link);
    const std::size_t side = mesh.side_of(link);
    Crossing& crossing = crossings[i];
    crossing = sides_.cross(query, number, concentration[cell], extras.fluxes != nullptr);
    crossing.slope = std::max(crossing.slope, 0.0);
    gain[cell] -= link.area * crossing.outward;
    drain[cell] += link.area * crossing.slope;
    rates.sides[side] -= link.area * crossing.outward;
    turnover += link.area * std::abs(crossing.outward);
    if (extras.fluxes != nullptr) {
      extras.fluxes[number] = side % 2 == 1 ? crossing.outward : 0 - crossing.outward;
    }
  }
}

std::pair<double, double> Balance::react(Circumstance here, double scale) const {
  const double concentration = here.concentration;
  const double rate = source_(here);
  if (!source_.uses_concentration) return {rate, 0};
  const auto at = [&](double value) {
    here.concentration = value;
    return source_(here);
  };
  // An empty domain has no scale of its own, so what the source makes in the run serves as one.
  const double end = system_.problem.schedule.frames.back();
  if (scale == 0) scale = 1e-6 * std::abs(rate) * (end > 0 ? end : 1);

  // A sink such as -k (c > 0) or -k sqrt(c) switches off at zero faster than any slope. A straight
  // line through the last traces lets it take just what arrives.
  const double trace = std::max(1e-10 * scale, smallest_concentration);
  if (concentration < trace) {
    const double empty = at(0);
    const double slope = (at(trace) - empty) / trace;
    const bool abrupt = at(trace / 2) - empty < 0.51 * slope * trace;
    if (slope < 0 && std::isfinite(slope) && abrupt) return {empty + slope * concentration, slope};
  }
  const double offset =
      std::max(1e-7 * (concentration > 0 ? concentration : trace), smallest_concentration);
  const double nearby = concentration + (concentration + offset > ceiling_ ? -offset : offset);
  double slope = (at(nearby) - rate) / (nearby - concentration);
  // Next to a constant supply, the response to so small an offset may be lost in rounding.
  if (concentration < trace && std::abs(slope * offset) < 1e-12 * std::abs(rate)) {
    slope = (at(concentration + 1e3 * trace) - rate) / (1e3 * trace);
  }
  return {rate, std::isfinite(slope) ? slope : 0};
}

void Balance::add_source(double time, const std::vector<double>& concentration, double scale) {
  constexpr double any = std::numeric_limits<double>::infinity();
  const Mesh& mesh = system_.mesh;
  for (const double value : concentration) scale = std::max(scale, value);
  for (const Crossing& crossing : crossings) scale = std::max(scale, crossing.surface);
  long double total = 0;
  for (std::size_t cell = 0; cell < mesh.cells; ++cell) {
    Circumstance here{{}, time, concentration[cell], system_.problem.porosity[cell]};
    if (source_.uses_position) here.position = mesh.grid.position(cell);
    const double volume = mesh.storage[cell] / here.porosity;
    const auto [rate, slope] = react(here, scale);
    const double made = volume * checked(rate, source_.name, cell, -any, any);
    gain[cell] += made;
    growth[cell] = volume * slope;
    total += made;
    turnover += std::abs(made);
  }
  rates.source = static_cast<double>(total);
}

std::vector<FaceState> Balance::states(std::size_t solution, double time,
                                       const std::vector<double>& concentration) const {
  const Mesh& mesh = system_.mesh;
  std::vector<FaceState> all(mesh.links.size());
  for (std::size_t number = 0; number < all.size(); ++number) {
    const Link& link = mesh.links[number];
    const auto at = [&](std::size_t node) {
      if (node < mesh.cells) return concentration[node];
      const double inside = concentration[Mesh::cell_of(link)];
      return sides_.cross({solution, time, worker_}, number, inside, false).surface;
    };
    all[number] = {at(link.low), at(link.high)};
  }
  return all;
}

}  // namespace fluxwalk
