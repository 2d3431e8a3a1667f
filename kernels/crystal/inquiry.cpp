#include "kernels/crystal/inquiry.hpp"

#include <fmt/format.h>

#include <numeric>

namespace fluxwalk::crystal {
namespace {

/// Among many differences, some pass for real by chance. A costly step needs this many.
constexpr double errors_beyond_doubt = 4;
/// A fall whose noise is this many tolerances is rough.
constexpr double roughness = 1.5;

constexpr double least_window_growth = 2;
constexpr double most_window_growth = 8;
/// The smaller box only gives a correction, so its window may leave this many tolerances.
constexpr double leniency_for_smaller_box = 3;
/// However loose the tolerance, a larger last fall than this may hide a second, slower memory.
constexpr double largest_last_fall = 0.02;
/// A slope that falls by this share of its fall before is not levelling off.
constexpr double slowest_decay = 0.9;
/// A long-time tail makes each fall at least this share of the one before.
constexpr double fastest_decay = 0.35;
constexpr double least_worrying_fall = 0.2;  // of the tolerance

/// Half of the correction for the box's size counts as an error. Beyond this many tolerances, the
/// boxes grow.
constexpr double largest_size_error = 0.7;

/// Without interactions the number of hops is known. Until the boxes have met it to this share,
/// they have not seen the configurations that matter.
constexpr double accuracy_of_hop_count = 0.1;

/// A relative error below this is the arithmetic's own, and the value is exact.
constexpr double rounding = 1e-10;

constexpr double least_growth = 1.25;
/// More boxes may show that the window is too short, and are then lost.
constexpr double most_growth = 4;

/// The largest size of any entry over its scale; infinite if one that is wanted is not a number.
double worst_share(const Properties& values, const Properties& scales) {
  return std::ranges::max(std::bit_cast<Flat<Properties>>(entrywise(
      [](double value, double scale) {
        if (scale == infinity || value == 0) return 0.0;
        return std::isnan(value / scale) ? infinity : std::abs(value / scale);
      },
      values, scales)));
}

/// The size of an estimate, less what its own noise accounts for.
Properties beyond_noise(const Resampled<Properties>& estimate, double errors = 1) {
  return entrywise(
      [errors](double value, double error) {
        return std::sqrt(std::max(value * value - errors * errors * error * error, 0.0));
      },
      estimate.value(), estimate.error());
}

template <class T>
Resampled<T> difference(const Resampled<T>& first, const Resampled<T>& second) {
  return resample([](const T& a, const T& b) { return entrywise(std::minus(), a, b); }, first,
                  second);
}

}  // namespace

Inquiry::Inquiry(const Brief& brief, Generator generator) : brief_(brief) {
  for (u32 rung = 0; rung < 2; ++rung)
    ensembles_[rung] = std::make_unique<Ensemble>(brief_, rung, generator);
  for (const auto& ensemble : ensembles_) {
    if (!ensemble->why_no_law.empty()) give_up(ensemble->why_no_law);
  }
}

std::vector<Ensemble*> Inquiry::busy() const {
  std::vector<Ensemble*> all;
  for (const auto& ensemble : ensembles_) {
    if (ensemble->pending > 0) all.push_back(ensemble.get());
  }
  return all;
}

void Inquiry::give_up(const std::string& why) {
  const auto no_number = [](double /*old*/) { return elementary::not_a_number; };
  answer = {entrywise(no_number, Properties{}), entrywise(no_number, Properties{})};
  answer.why_no_law = why;
  for (const auto& ensemble : ensembles_) ensemble->pending = 0;
}

bool Inquiry::can_afford_pending() const {
  double planned = steps;
  for (const auto& ensemble : ensembles_)
    planned += static_cast<double>(ensemble->pending) * ensemble->steps_per_twins();
  return planned <= brief_.sampling.max_steps;
}

std::vector<u32> Inquiry::wanted_channels() const {
  const Question& question = brief_.question;
  if (question.filling.species == 1 && question.grid_axes == 0) return {question.axis};
  std::vector<u32> channels(std::max(question.filling.species, question.grid_axes));
  std::iota(channels.begin(), channels.end(), 0);
  return channels;
}

Properties Inquiry::scales(const Properties& value, bool with_tracer) const {
  const bool is_alone = brief_.question.filling.species == 1;
  const auto mean_diagonal = [](const Products& tensor, u32 a, u32 b) {
    return std::sqrt(std::abs(tensor[product_of(a, a)])) *
           std::sqrt(std::abs(tensor[product_of(b, b)]));
  };
  Properties made = entrywise([](double /*old*/) { return infinity; }, value);
  const auto is_absent = [&](u32 species) {
    return !is_alone && brief_.question.filling.shares[species] == Filling::trace;
  };
  for (u32 species = 0; species < most_species; ++species) {
    if (!is_absent(species)) made.chemical_potential[species] = 1;
  }
  if (is_alone) made.thermodynamic_factor = value.thermodynamic_factor;
  for (const u32 channel : wanted_channels()) {
    for (u32 other = 0; other < channel_count; ++other) {
      if ((other != channel && brief_.question.grid_axes > 0) || is_absent(channel) ||
          is_absent(other))
        continue;
      const u32 product = product_of(channel, other);
      made.onsager[product] = mean_diagonal(value.onsager, channel, other);
      if (is_alone) made.diffusivity[product] = mean_diagonal(value.diffusivity, channel, other);
    }
    if (!with_tracer) continue;
    made.tracer_diffusivity[channel] = value.tracer_diffusivity[channel];
    if (!is_alone) continue;
    made.haven_ratio[channel] = value.haven_ratio[channel];
    // With disorder, the few fastest bonds of all may make most of the hops that it counts.
    if (brief_.medium.lattice.has_disorder() && brief_.is_slowed) continue;
    made.correlation_factor[channel] = value.correlation_factor[channel];
  }
  return made;
}

void Inquiry::review(Generator generator) {
  for (const auto& ensemble : ensembles_) {
    ensemble->review();
    if (!ensemble->why_no_law.empty()) return give_up(ensemble->why_no_law);
  }
  if (busy().empty()) {
    const std::array readings{Readings(*ensembles_[0]), Readings(*ensembles_[1])};
    if (!review_windows(readings)) review_errors(readings, generator);
  }
  // The first measurement is always made, so that a low cap still gives a rough answer.
  if (!answer.replicas.empty() && !can_afford_pending()) {
    for (const auto& ensemble : ensembles_) ensemble->pending = 0;
  }
}

/// A reversible walk's slope only ever falls. The last fall must be within the tolerance or be
/// noise, and it must be smaller than the one before.
std::array<double, 2> Inquiry::window_growth(const Ensemble& ensemble,
                                             const Readings& readings) const {
  const auto at = [&](const SlopeWeights& weights) {
    return resample([&](const Transport& one) { return properties_of(one, brief_); },
                    readings.transport(weights));
  };
  const Resampled<Properties> middle = at({0, 1, 0});
  const Resampled<Properties> last = at({0, 0, 1});
  const Resampled<Properties> early_fall = difference(at({1, 0, 0}), middle);
  const Resampled<Properties> late_fall = difference(middle, last);
  const Properties noise = late_fall.error();
  const Properties early_noise = early_fall.error();
  const double tolerance = std::min(brief_.sampling.tolerance, largest_last_fall) *
                           (&ensemble == ensembles_[0].get() ? leniency_for_smaller_box : 1);
  const auto growth_for = [&](const auto& entry) {
    const double allowed = tolerance * std::abs(entry(last.value()));
    const double late = entry(late_fall.value());
    if (std::isnan(late + entry(noise))) return most_window_growth;
    const double early = entry(early_fall.value());
    // A rough value will be looked at again, so a fall that is in doubt can wait.
    const bool is_rough =
        entry(noise) > roughness * brief_.sampling.tolerance * std::abs(entry(last.value()));
    const double errors = is_rough ? errors_beyond_doubt : errors_of_noise;
    const bool is_real = late > errors * entry(noise) && late > least_worrying_fall * allowed;
    const double surely = late - errors_of_noise * entry(noise);
    if (is_real && surely > slowest_decay * early)
      return late > errors_beyond_doubt * entry(noise) ? most_window_growth : least_window_growth;
    // The earlier fall is known better, and so warns sooner.
    const double foreseen =
        early > errors * entry(early_noise) ? (early - entry(early_noise)) * fastest_decay : 0;
    if (std::max(is_real ? late : 0, foreseen) <= allowed) return 1.0;
    return std::clamp(std::max(surely, foreseen) / allowed, least_window_growth,
                      most_window_growth);
  };

  std::array growths{1.0, 1.0};
  const Resampled<Channels> lost = readings.lost_share();
  for (const u32 channel : wanted_channels()) {
    const auto mobility = [&](const Properties& one) {
      return one.onsager[product_of(channel, channel)];
    };
    if (mobility(scales(last.value(), false)) != infinity)
      growths[0] = std::max(growths[0], growth_for(mobility));
    // A table needs no tracer. But that is far quieter than the mobility and shares its slow
    // memories, so it watches over the window unless the mobility has no memory to speak of.
    if (brief_.question.grid_axes > 0 &&
        lost.value()[channel] + errors_of_noise * lost.error()[channel] < tolerance)
      continue;
    growths[1] = std::max(growths[1], growth_for([&](const Properties& one) {
                            return one.tracer_diffusivity[channel];
                          }));
  }
  return growths;
}

bool Inquiry::review_windows(const std::array<Readings, 2>& readings) {
  has_level_tracer_ = true;
  bool has_restarted = false;
  for (std::size_t i = 0; i < ensembles_.size(); ++i) {
    Ensemble& ensemble = *ensembles_[i];
    if (!ensemble.has_boxes) continue;
    const auto [for_mobility, for_tracer] = window_growth(ensemble, readings[i]);
    if (for_mobility == 1 && for_tracer == 1) continue;
    if (ensemble.lengthen_windows(for_mobility, for_tracer)) {
      has_restarted = true;
    } else if (for_mobility == 1) {
      has_level_tracer_ = false;
    } else {
      give_up(fmt::format(
          "the mobility is still falling, or no hop has crossed the crystal, after {:g} hops of "
          "each particle; if they do diffuse in the end, raise walkers.longest_window",
          brief_.options.longest_window));
      return true;
    }
  }
  // With a shorter window, the smaller box would differ by that too, and not only by its size.
  if (has_restarted) ensembles_[0]->match_windows(*ensembles_[1]);
  if (has_restarted && !can_afford_pending())
    give_up("sampling.max_steps ran out before the mean square displacements had levelled off");
  return has_restarted;
}

void Inquiry::review_errors(const std::array<Readings, 2>& readings, Generator generator) {
  const Medium& medium = brief_.medium;
  const Ensemble& larger = *ensembles_[1];
  const double tolerance = brief_.sampling.tolerance;
  const auto properties = [&](const Transport& one) { return properties_of(one, brief_); };
  const auto extrapolated = [&](const Transport& small, const Transport& large) {
    const double weight = 1 / (medium.rung_ratio() - 1);
    return properties(
        entrywise([weight](double a, double b) { return b + weight * (b - a); }, small, large));
  };
  // Beyond the window lies nothing, or a long-time tail of 1 / (2^(d/2) - 1) times the last fall.
  // Half of that is taken off, and counts as an error too.
  const double tail = 0.5 / (std::sqrt(medium.rung_ratio()) - 1);
  const Resampled<Transport> of_smaller = readings[0].transport({0, -tail, 1 + tail});
  const Resampled<Transport> of_larger = readings[1].transport({0, -tail, 1 + tail});
  const Resampled<Properties> estimate = resample(extrapolated, of_smaller, of_larger);
  const Resampled<Properties> for_size = difference(estimate, resample(properties, of_larger));
  const Resampled<Properties> for_tail = difference(
      estimate,
      resample(extrapolated, readings[0].transport({0, 0, 1}), readings[1].transport({0, 0, 1})));

  // The variance of the number of particles grows as the square of the box if that holds one phase
  // or the other.
  const double site_ratio = 1 << medium.lattice.crystal.cell.dimensions;
  if (of_larger.value().equilibrium.susceptibility -
          errors_of_noise * of_larger.error().equilibrium.susceptibility >
      0.75 * site_ratio * of_smaller.value().equilibrium.susceptibility)
    return give_up("its boxes are either nearly empty or nearly full, so two phases coexist");

  const double unmeasured =
      std::hypot(brief_.ideal.error, larger.has_boxes ? 0 : larger.most_departure());
  Properties sizes = estimate.value();
  sizes.chemical_potential.fill(1);
  // A channel that is too short changes all that depends on the hops, and no equilibrium.
  const double of_channels = brief_.bottlenecks.variance_across(larger.box);
  Properties for_channels = entrywise([&](double size) { return of_channels * size; }, sizes);
  for_channels.chemical_potential = {};
  for_channels.occupancy = {};
  for_channels.haven_ratio = {};
  for_channels.thermodynamic_factor = 0;
  const Properties bias = entrywise(
      [unmeasured](double size, double of_box, double of_channel, double of_tail) {
        return std::hypot(unmeasured * size, std::max(of_box, std::abs(of_channel)) / 2, of_tail);
      },
      sizes, beyond_noise(for_size), for_channels, beyond_noise(for_tail));
  const Properties noise = estimate.error();
  const bool wants_tracer = brief_.question.grid_axes == 0;
  const Properties scale = scales(estimate.value(), wants_tracer && has_level_tracer_);
  answer = {estimate.value(),
            entrywise(
                [](double size, double a, double b) {
                  return std::hypot(a, b) <= rounding * std::abs(size) ? 0 : std::hypot(a, b);
                },
                sizes, noise, bias),
            estimate.replicas(), worst_share(bias, scale)};
  answer.box_sites =
      larger.has_boxes || medium.lattice.has_disorder() ? larger.box.shape.site_count : 0;
  answer.window = larger.window();
  answer.is_slowed = brief_.is_slowed && larger.has_boxes;
  if (wants_tracer && !has_level_tracer_) leave_out_tracer();

  const double size_correction =
      std::max(worst_share(beyond_noise(for_size, errors_beyond_doubt), scale),
               worst_share(for_channels, scale));
  if (size_correction / 2 > largest_size_error * tolerance) {
    if (larger.rung + 1 < medium.ladder.rungs) {
      auto next = std::make_unique<Ensemble>(brief_, larger.rung + 1, generator);
      next->match_windows(larger);
      ensembles_ = {std::move(ensembles_[1]), std::move(next)};
      if (!ensembles_[1]->why_no_law.empty()) give_up(ensembles_[1]->why_no_law);
      return;
    }
    if (of_channels > 1) {
      return give_up(
          "a few slow bonds have most of the resistance of its channels, and lie further apart "
          "than the largest box is long");
    }
    if (answer.bias > tolerance) {
      answer.caveat = fmt::format(
          "even boxes of {} sites differ from the next smaller by too much, so the errors are only "
          "a guide. Correlations may reach across them, as near an ordering point or in disordered "
          "channels, or an ordered pattern may not fit; see walkers.supercell, or loosen "
          "sampling.tolerance",
          larger.box.shape.site_count);
      return;
    }
  }
  if (brief_.ideal.error > tolerance) {
    answer.caveat = "the sites that matter most are too rare among the draws of their energies";
    return;
  }

  review_noise(readings[1], scale, noise, bias);
}

void Inquiry::leave_out_tracer() {
  for (Properties* unknown : {&answer.value, &answer.error}) {
    for (Channels* values :
         {&unknown->tracer_diffusivity, &unknown->haven_ratio, &unknown->correlation_factor})
      values->fill(elementary::not_a_number);
  }
  answer.caveat = fmt::format(
      "a tracer's diffusivity is still falling after {:g} hops of each particle, so the tracer "
      "values are left out; raise walkers.longest_window",
      brief_.options.longest_window);
}

void Inquiry::review_noise(const Readings& of_larger, const Properties& scale,
                           const Properties& noise, const Properties& bias) {
  const double tolerance = brief_.sampling.tolerance;
  double excess = worst_share(answer.error, scale) / tolerance;
  if (excess > 1) {
    // A bias that is not yet known to be real leaves the noise at least this share of the
    // tolerance.
    constexpr double least_share_for_noise = 0.5;
    const Properties room = entrywise(
        [tolerance](double size, double own_bias) {
          const double allowed = tolerance * std::abs(size);
          return allowed * std::sqrt(std::fmax(1 - own_bias / allowed * own_bias / allowed,
                                               least_share_for_noise * least_share_for_noise));
        },
        scale, bias);
    excess = std::max(worst_share(noise, room), std::nextafter(1.0, 2.0));
  }
  if (ensembles_[1]->has_boxes && !brief_.medium.lattice.has_interactions()) {
    const Resampled<Channels> hops = of_larger.hops_over_ideal();
    for (const u32 channel : wanted_channels()) {
      if (answer.value.onsager[product_of(channel, channel)] == 0) continue;
      excess = std::max({excess, hops.error()[channel] / accuracy_of_hop_count,
                         std::abs(hops.value()[channel] - 1) / (3 * accuracy_of_hop_count)});
    }
  }
  answer.converged = excess <= 1 && answer.caveat.empty();
  if (excess > 1) grow(std::clamp(1 + further_work(1, excess, 1), least_growth, most_growth));
}

void Inquiry::grow(double factor) {
  const auto groups = static_cast<double>(brief_.groups());
  const double wanted = factor * ensembles_[1]->groups[0].twins;
  const double affordable =
      (brief_.sampling.max_steps - steps) /
      (groups * (ensembles_[0]->steps_per_twins() + ensembles_[1]->steps_per_twins()));
  for (const auto& ensemble : ensembles_) {
    const double done = ensemble->groups[0].twins;
    const double more = std::min(std::ceil(wanted - done), std::floor(affordable));
    ensemble->pending = more > 0 ? static_cast<std::size_t>(more * groups) : 0;
  }
}

}  // namespace fluxwalk::crystal
