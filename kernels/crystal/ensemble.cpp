#include "kernels/crystal/ensemble.hpp"

#include "kernels/engine/engine.hpp"

namespace fluxwalk::crystal {
namespace {

constexpr std::size_t fewest_groups = 32;
constexpr std::size_t twins_for_search = 16;
constexpr std::size_t twins_for_timing = 4;

/// A box has on average at least this many of each species, and of holes.
/// A mixture's scarce species has more, since no limit of its tracer is known.
constexpr double fewest_particles = 0.5;
constexpr double fewest_particles_in_mixture = 2;
/// It has fewer if more than this share of them would otherwise be bound in pairs.
constexpr double most_bound_share = 0.1;
/// It has more if fewer than this share of them would otherwise be free to move.
constexpr double share_of_carriers_at_a_knee = 0.05;
/// No boxes run if their departure from the ideal gas counts less than this many tolerances.
constexpr double negligible_nearness = 0.05;

constexpr u32 first_settling_sweeps = 32;
/// So many hot sweeps destroy most of a pattern, and leave enough to tell where it lay.
constexpr u32 melting_sweeps = 2;
/// Without pair energies one sweep is a fresh sample of one species, and these are of several.
constexpr u32 sweeps_to_mix_species = 8;

/// A slot has a hop for at least one site in this many, since its tally visits them all.
constexpr double most_sites_per_hop = 16;
constexpr double most_hops_in_block = 0x1p30;

/// The mobility's window is at least the tracer's over this.
constexpr double most_blocks_in_spell = 4;

/// A flicker is slowed if that saves this factor of the hops.
constexpr double least_saving = 2;
/// One that cannot be slowed is followed up to this many times the cap.
constexpr double most_flicker_over_cap = 100;

/// The corrector's sum is within this many tolerances of its least.
constexpr double accuracy_with_disorder = 0.02;

Filling filling_of_boxes(const Brief& brief, const Supercell& box) {
  const Lattice& lattice = brief.medium.lattice;
  const double binding = lattice.strongest(
      [&](double energy) { return elementary::expm1(-energy / brief.question.kT); });
  const double fewest =
      lattice.crystal.species > 1 ? fewest_particles_in_mixture : fewest_particles;
  const double least = std::min(fewest / box.shape.site_count, most_bound_share / binding);
  Filling filling = brief.question.filling.with_at_least(least);
  // Where the particles just fill the deepest sites, a box needs some more that can move.
  if (filling.species == 1 && !lattice.has_pairs() && filling.holes > 2 * least &&
      brief.isotherm.solve(filling).carriers < share_of_carriers_at_a_knee * least) {
    filling.shares[0] += least;
    filling.holes -= least;
  }
  return filling;
}

/// The ideal gas's potentials, with the mean pair energy added.
BySpecies mean_field_potentials(const Brief& brief, const Filling& filling, BySpecies potentials) {
  const Lattice& lattice = brief.medium.lattice;
  BySpecies others = filling.shares;
  if (filling.is_nearly_full()) others[0] = -filling.holes;
  for (const Lattice::Site& site : lattice.sites) {
    for (const Lattice::Neighbour& neighbour : site.neighbours) {
      for (u32 entry = 0; entry < most_species * most_species; ++entry) {
        const u32 one = entry / most_species;
        const u32 other = entry % most_species;
        potentials[one] += lattice.shells[neighbour.shell][one][other] * others[other] /
                           (brief.question.kT * static_cast<double>(lattice.sites.size()));
      }
    }
  }
  return potentials;
}

IdealGasOptions options_for(const Brief& brief, const IdealIsotherm::State& state,
                            double flicker_cap) {
  const Question& question = brief.question;
  IdealGasOptions options{state.equilibrium.potentials, question.filling.is_nearly_full(),
                          question.axis, flicker_cap};
  if (brief.medium.lattice.has_disorder())
    options.accuracy = accuracy_with_disorder * brief.sampling.tolerance;
  options.wanted_axes =
      question.grid_axes > 0 ? (1U << question.grid_axes) - 1 : 1U << question.axis;
  return options;
}

IdealGas ideal_gas_of(const Brief& brief, const Landscape& landscape,
                      const IdealIsotherm::State& state, double flicker_cap) {
  return {brief.medium.lattice, landscape, options_for(brief, state, flicker_cap)};
}

ChannelsOf<i32> fixed_potentials(const BySpecies& potentials) {
  ChannelsOf<i32> fixed{};
  std::ranges::transform(potentials, fixed.begin(), fixed_energy);
  return fixed;
}

double tries_in_slot(const Sample& sample, const Supercell& box, double slot_time) {
  return box.shape.bond_count *
         elementary::exp(real_energy(sample.highest_log_rate) + elementary::log(slot_time));
}

}  // namespace

void plan_tries(BoxTask& task, const Sample& sample, const Supercell& box, double slot_time) {
  // In a stratum. This is about how long the bias lasts, so more samples would add little.
  constexpr double most_tries_per_bond = 2;
  const double tries = tries_in_slot(sample, box, slot_time);
  task.hops = true;
  task.search = HopSearch::tries;
  task.strata = static_cast<u32>(tries / (most_tries_per_bond * box.shape.bond_count)) + 1;
  task.tries = static_cast<u32>(tries / task.strata) + 1;
  task.unit_rate = fixed_energy(
      elementary::log(1.0 * task.strata * task.tries / box.shape.bond_count / slot_time));
}

Brief::Brief(const Medium& given_medium, const Options& given_options,
             const Sampling& given_sampling, const Question& given_question,
             const IdealIsotherm& given_isotherm, Generator generator)
    : medium(given_medium),
      options(given_options),
      sampling(given_sampling),
      question(given_question),
      isotherm(given_isotherm),
      ideal(isotherm.solve(question.filling)) {
  const Landscape landscape(medium.lattice, medium.box(1), question.kT, {generator});
  const IdealGas gas = ideal_gas_of(*this, landscape, ideal, infinity);
  is_slowed = gas.hop_rate >
              least_saving * ideal_gas_of(*this, landscape, ideal, options.flicker_cap).hop_rate;
  constexpr double most_help = 600;  // in kT, so that the factor stays a number
  double help = 0;
  for (std::size_t bond = 0; bond < landscape.bonds.size(); ++bond) {
    help = std::max(
        help,
        -barrier_changes(medium.lattice, landscape, bond, question.filling.is_nearly_full()).least);
  }
  help_of_neighbours = elementary::exp(std::min(help, most_help));
  bottlenecks = {medium, question.kT, options_for(*this, ideal, infinity), gas.mobility, generator};
}

std::size_t Brief::groups() const {
  return ((fewest_groups - 1) / sampling.replicas + 1) * sampling.replicas;
}

Ensemble::Ensemble(const Brief& given_brief, u32 given_rung, Generator generator)
    : brief(given_brief),
      rung(given_rung),
      box(brief.medium.box(rung)),
      filling(filling_of_boxes(brief, box)),
      ideal(filling == brief.question.filling ? brief.ideal : brief.isotherm.solve(filling)),
      potentials(mean_field_potentials(brief, filling, ideal.equilibrium.potentials)),
      search_(filling, potentials),
      carriers_(ideal.carriers * box.shape.site_count) {
  const Question& question = brief.question;
  const Lattice& lattice = brief.medium.lattice;
  if (filling.species == 1) {
    nearness = std::min(question.filling.shares[0] / filling.shares[0],
                        question.filling.holes / filling.holes);
    // Only a box can give the tracer correlation of a lone hole.
    has_boxes = most_departure() >= negligible_nearness * brief.sampling.tolerance ||
                (filling.is_nearly_full() && question.grid_axes == 0);
  } else if (question.filling.holes == Filling::trace) {
    nearness = 0;
    has_boxes = false;
  }
  first_specimen_ = make_specimen({generator});
  slot_time_ = wanted_hops_per_slot() / (first_specimen_->hop_rate * box.shape.site_count);
  settling_sweeps_ = interacts()           ? first_settling_sweeps
                     : filling.species > 1 ? 16 * sweeps_to_mix_species
                                           : 0;
  begin(!has_boxes             ? Phase::measuring
        : interacts()          ? Phase::searching
        : lattice.has_counts() ? Phase::timing
                               : Phase::measuring);
  if (has_boxes && !interacts()) check_carriers();
  if (has_boxes && rung > 0 &&
      first_specimen_->hop_rate >
          most_flicker_over_cap * flicker_cap() * first_specimen_->useful_hop_rate) {
    why_no_law =
        "particles hop back and forth far too fast to be followed, and that cannot be slowed, "
        "since their neighbours change its rate so much; raise its barrier, or raise "
        "walkers.flicker_cap to follow it all the same";
  }
  if (!(slot_time_ > 0 && slot_time_ < infinity))
    why_no_law = "its rates are beyond the range of numbers; see walkers.kT and the barriers";
}

void Ensemble::begin(Phase phase) {
  phase_ = phase;
  groups.assign(phase == Phase::measuring ? brief.groups() : 1, {});
  pending = phase == Phase::searching ? twins_for_search
            : phase == Phase::timing  ? twins_for_timing
                                      : groups.size();
  if (phase == Phase::measuring || ++passes_ <= most_passes) return;
  why_no_law = phase == Phase::searching
                   ? "no chemical potential gives this concentration, so two phases coexist"
                   : "the pace of its hops changes too much from one configuration to the next";
}

std::shared_ptr<Ensemble::Specimen> Ensemble::specimen(const SampleName& name) const {
  return brief.medium.lattice.has_disorder() ? make_specimen(name) : first_specimen_;
}

std::shared_ptr<Ensemble::Specimen> Ensemble::make_specimen(const SampleName& name) const {
  const Medium& medium = brief.medium;
  const Landscape landscape(medium.lattice, box, brief.question.kT, name);
  const double cap = brief.is_slowed && has_boxes ? flicker_cap() : infinity;
  const IdealGas gas = ideal_gas_of(brief, landscape, has_boxes ? ideal : brief.ideal, cap);
  const IdealValues values{gas.mobility, gas.uncorrelated};
  auto made = std::make_shared<Specimen>(
      Specimen{{}, values, values, gas.slowed_mobility, gas.hop_rate, gas.useful_hop_rate});
  if (!has_boxes) return made;
  made->sample.emplace(medium.lattice, landscape, gas, brief.question.axis);
  if (filling != brief.question.filling) {
    const IdealGas at_target = ideal_gas_of(brief, landscape, brief.ideal, infinity);
    made->at_target = {at_target.mobility, at_target.uncorrelated};
  }
  return made;
}

/// It rises with the box, so that one extrapolation removes the biases of both.
double Ensemble::flicker_cap() const {
  return brief.options.flicker_cap * std::pow(brief.medium.rung_ratio(), rung - 1.0);
}

/// It is twice the temperature at which mean-field theory would order the gas, over kT.
double Ensemble::first_heat() const {
  return std::max(1.0, brief.medium.lattice.pair_strength() / (2 * brief.question.kT));
}

void Ensemble::cool(BoxTask& task, u32 sweeps, u32 cooling_sweeps) const {
  task.potentials = fixed_potentials(potentials);
  task.settling_sweeps = sweeps;
  task.heat = static_cast<float>(first_heat());
  task.cooling = static_cast<float>(elementary::pow(first_heat(), -1.0 / cooling_sweeps));
}

/// A large box that is cooled from a gas traps walls between domains, which no equilibrium has. The
/// first two sizes have tested the pattern against such a start. With disorder, domains may be
/// real.
bool Ensemble::melts_pattern() const {
  return rung >= 2 && first_heat() > 1 && !brief.medium.lattice.has_disorder();
}

/// The pattern is the ground state of the smallest box, as far as slow cooling finds it.
void Ensemble::prepare(Engine& engine) {
  constexpr u32 times_slower = 16;
  if (!has_boxes || !interacts() || pattern_potentials_ == potentials) return;
  pattern_potentials_ = potentials;
  const Lattice& lattice = brief.medium.lattice;
  const Supercell& smallest = brief.medium.box(0);
  const Landscape landscape(lattice, smallest, brief.question.kT, {engine.ledger().generator});
  const Sample sample(lattice, landscape, ideal_gas_of(brief, landscape, ideal, infinity), 0);
  BoxBatch batch{smallest.shape, smallest.geometry, sample.words};
  BoxTask task{0, sample.layout, {}};
  const u32 sweeps = std::min(times_slower * settling_sweeps_, most_settling_sweeps);
  cool(task, sweeps, sweeps / 2);
  batch.add(task);
  pattern = quench_box(engine, batch);
}

/// The bath's fluctuations give the thermodynamic factor, so it gets about as much time as the
/// hops.
u32 Ensemble::sweeps_per_spell() const {
  constexpr double offers_per_hop = 24;
  constexpr double most_sweeps = 192;
  if (!interacts()) return filling.species > 1 ? sweeps_to_mix_species : 1;
  if (phase_ != Phase::measuring) return settling_sweeps_;
  const double sweeps = offers_per_hop * hops_in_spell() / box.shape.site_count;
  return std::max(settling_sweeps_, static_cast<u32>(std::min(sweeps, most_sweeps)));
}

double Ensemble::hops_in_spell() const {
  return blocks_in_spell_ * slots_in_block * wanted_hops_per_slot();
}

/// A box should do enough to repay its set-up.
u32 Ensemble::blocks_per_box() const {
  constexpr double hops_per_site = 8;
  constexpr double most_spells = 16;
  if (phase_ != Phase::measuring) return (phase_ == Phase::searching ? 2 : 1) * blocks_in_spell_;
  return blocks_in_spell_ *
         static_cast<u32>(std::clamp(hops_per_site * box.shape.site_count / hops_in_spell(),
                                     interacts() ? 2.0 : 1.0, most_spells));
}

/// The particles that can move are about twice the variance of their number, but no more than the
/// particles or the holes.
double Ensemble::wanted_hops_per_slot() const {
  const double sites = box.shape.site_count;
  const double movers =
      std::max(std::min(2 * carriers_, sites * std::min(filling.holes, 1 - filling.holes)),
               sites / most_sites_per_hop);
  return hops_per_carrier_ * movers * first_specimen_->hop_rate / first_specimen_->useful_hop_rate;
}

double Ensemble::steps_per_twins() const {
  const double sites = box.shape.site_count;
  if (!has_boxes) return sites;
  const double hops = phase_ == Phase::searching ? 0 : slots_in_block * wanted_hops_per_slot();
  return 2 * ((settling_sweeps_ + sweeps_per_box()) * sites + blocks_per_box() * hops);
}

BoxTask Ensemble::task(const Sample& sample) const {
  // A hop through the tree costs as much as a try for every other bond that a site affects, and
  // these more.
  constexpr double tries_per_descent = 7;
  // With fewer successes the bias has spikes that its samples would miss.
  constexpr double most_tries_per_hop = 100;

  BoxTask made{0, sample.layout, {}};
  cool(made, settling_sweeps_,
       melts_pattern() ? melting_sweeps : std::max(settling_sweeps_ / 2, 1U));
  made.blocks = blocks_per_box();
  made.blocks_in_spell = blocks_in_spell_;
  made.sweeps = sweeps_per_spell();
  if (phase_ == Phase::searching) return made;

  const double hops = wanted_hops_per_slot();
  const bool are_alike =
      tries_in_slot(sample, box, slot_time_) <=
      hops * std::min(tries_per_descent + box.affected_bonds / 2, most_tries_per_hop);
  if (brief.options.search.value_or(are_alike ? HopSearch::tries : HopSearch::tree) ==
      HopSearch::tries) {
    plan_tries(made, sample, box, slot_time_);
  } else {
    made.hops = true;
    made.unit_rate = fixed_energy(-elementary::log(slot_time_));
    // Where carriers are rare, the few blocks that have one make all the hops.
    const double room = phase_ == Phase::timing ? 4 : room_for_hops_ / std::min(carriers_, 1.0);
    made.most_hops = static_cast<u32>(std::min(room * slots_in_block * hops, most_hops_in_block));
  }
  return made;
}

void Ensemble::add(std::size_t group, const Specimen& specimen,
                   std::span<const BlockRecord> records) {
  Sums& sums = groups[group];
  ++sums.twins;
  add_scaled(sums.ideal_at_target, 1, specimen.at_target);
  add_scaled(sums.ideal_in_boxes, 1, specimen.in_boxes);
  add_scaled(sums.slowed_ideal_mobility, 1, specimen.slowed_mobility);
  if (const std::optional<Sample>& sample = specimen.sample)
    sums.add_twins(records, task(*sample), *sample, box.shape.site_count, slot_time_);
}

Sums Ensemble::total() const {
  Sums sums;
  for (const Sums& group : groups) add_scaled(sums, 1, group);
  return sums;
}

bool Ensemble::lengthen_windows(double for_mobility, double for_tracer) {
  const double longest = brief.options.longest_window / slots_in_window;
  const double span = std::min(for_tracer * hops_per_carrier_ * blocks_in_spell_, longest);
  return set_windows(
      std::min(std::max(for_mobility * hops_per_carrier_, span / most_blocks_in_spell), longest),
      span);
}

void Ensemble::match_windows(const Ensemble& other) {
  if (!has_boxes) return;
  set_windows(std::max(hops_per_carrier_, other.hops_per_carrier_),
              std::max(hops_per_carrier_ * blocks_in_spell_,
                       other.hops_per_carrier_ * other.blocks_in_spell_));
}

/// The `span` is the tracer's window, in the unit of `hops_per_carrier`. Returns whether either
/// grew.
bool Ensemble::set_windows(double hops_per_carrier, double span) {
  if (hops_per_carrier == hops_per_carrier_ && span <= hops_per_carrier_ * blocks_in_spell_)
    return false;
  slot_time_ *= hops_per_carrier / hops_per_carrier_;
  hops_per_carrier_ = hops_per_carrier;
  blocks_in_spell_ = std::bit_ceil(static_cast<u32>(std::ceil(span / hops_per_carrier)));
  if (phase_ == Phase::measuring) begin(Phase::measuring);
  return true;
}

}  // namespace fluxwalk::crystal
