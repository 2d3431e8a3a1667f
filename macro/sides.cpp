#include "macro/sides.hpp"

#include <cmath>

#include "macro/setback.hpp"

namespace fluxwalk {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

Sides::Sides(const Problem& problem, const Mesh& mesh, const Closure& closure)
    : sides_(problem.sides), mesh_(mesh), closure_(closure), ceiling_(closure.traits().ceiling) {}

FaceFlux Sides::outward(const Query& query, std::size_t link, FaceState state) const {
  const bool high_end = mesh_.side_of(mesh_.links[link]) % 2 == 1;
  if (!high_end) std::swap(state.low, state.high);
  FaceFlux flux{};
  closure_.evaluate(query, link, {&state, 1}, {&flux, 1});
  return high_end ? flux : FaceFlux{-flux.flux, -flux.by_high, -flux.by_low};
}

Crossing Sides::match(const Query& query, std::size_t link, double inside, double fixed,
                      double transfer) const {
  // Newton's method within a bracket. The excess falls as the surface value rises.
  Range bracket{-infinity, infinity};
  Crossing crossing{fixed + transfer * inside, transfer, inside};
  for (int iteration = 0; iteration < 60; ++iteration) {
    const FaceFlux half = outward(query, link, {inside, crossing.surface});
    const double excess = half.flux - fixed - transfer * crossing.surface;
    // Drift against a wall piles matter into a layer thinner than a cell, in which the fitted
    // profile would grow exponentially with the cell's size.
    const bool piled = transfer == 0 && -half.by_high < half.by_low / 20;
    const double resistance = piled ? half.by_low / 20 : transfer - half.by_high;
    if (!(resistance > 0)) return transfer > 0 ? crossing : Crossing{fixed, 0, crossing.surface};
    const double change = excess / resistance;
    (excess > 0 ? bracket.least : bracket.most) = crossing.surface;
    crossing.surface += change;
    crossing.slope = half.by_low * transfer / resistance;
    // Of the two equal forms, the one with the smaller coefficient rounds less.
    crossing.outward = transfer > -half.by_high ? half.flux + half.by_high * change
                                                : fixed + transfer * crossing.surface;
    if (piled || std::abs(change) <= 1e-11 * (inside + std::abs(crossing.surface))) break;
    if (crossing.surface <= bracket.least || crossing.surface >= bracket.most) {
      crossing.surface = (bracket.least + bracket.most) / 2;
    }
  }
  return crossing;
}

Crossing Sides::cross(const Query& query, std::size_t link, double inside,
                      bool find_surface) const {
  const std::size_t cell = Mesh::cell_of(mesh_.links[link]);
  const std::size_t number = mesh_.side_of(mesh_.links[link]);
  const Side& side = sides_[number];
  const auto read = [&](const Field& field, double least, double most) {
    if (!field.formula) return field.constant;
    return checked(field({mesh_.grid.position_on(number, cell), query.time}), field.name, cell,
                   least, most);
  };

  if (side.kind == Side::Kind::value) {
    const double surface = read(side.value, 0, ceiling_);
    const FaceFlux half = outward(query, link, {inside, surface});
    return {half.flux, half.by_low, surface};
  }
  if (side.kind == Side::Kind::outflow) {
    const FaceFlux drift = outward(query, link, {inside, inside});
    if (drift.flux < 0) return {0, 0, inside};
    return {drift.flux, std::max(0.0, drift.by_low + drift.by_high), inside};
  }
  double fixed = side.kind == Side::Kind::flux ? -read(side.value, -infinity, infinity) : 0;
  double transfer = 0;
  if (side.kind == Side::Kind::transfer) {
    transfer = read(side.transfer, 0, infinity);
    fixed = -transfer * read(side.value, 0, ceiling_);
  }
  if (transfer == 0 && !find_surface) return {fixed, 0, inside};
  return match(query, link, inside, fixed, transfer);
}

}  // namespace fluxwalk
