#include "kernels/crystal/readings.hpp"

namespace fluxwalk::crystal {
namespace {

constexpr SlopeWeights last_slope{0, 0, 1};

Products weighted(const Slopes& slopes, const SlopeWeights& weights) {
  Products sum{};
  for (u32 slope = 0; slope < slope_count; ++slope) add_scaled(sum, weights[slope], slopes[slope]);
  return sum;
}

/// The ratios of two diagonals. They are 0 in a channel that is `idle`, in which nothing can move.
Channels diagonal_ratios(const Products& top, const Products& bottom, const Products& idle) {
  Channels ratios{};
  for (u32 channel = 0; channel < channel_count; ++channel) {
    const u32 product = product_of(channel, channel);
    if (idle[product] > 0) ratios[channel] = top[product] / bottom[product];
  }
  return ratios;
}

/// The tensor after each channel's rates have been multiplied by its factor.
Products rescaled(Products tensor, const Channels& factors) {
  for_each_product([&](u32 product, u32 a, u32 b) {
    tensor[product] *= std::sqrt(factors[a]) * std::sqrt(factors[b]);
  });
  return tensor;
}

}  // namespace

Properties properties_of(const Transport& transport, const Brief& brief) {
  const Filling& filling = brief.question.filling;
  const Equilibrium& equilibrium = transport.equilibrium;
  Properties made{equilibrium.potentials, transport.onsager};
  // In single file a tracer's mean square displacement grows only as the root of the time.
  const bool is_caged = !filling.is_empty() && brief.medium.is_single_file;
  for (u32 channel = 0; channel < channel_count; ++channel) {
    const u32 product = product_of(channel, channel);
    if (transport.onsager[product] == 0 || is_caged) continue;
    const double tracer = transport.tracer[product];
    made.tracer_diffusivity[channel] = tracer / filling.shares[filling.species == 1 ? 0 : channel];
    made.haven_ratio[channel] = tracer / transport.onsager[product];
    made.correlation_factor[channel] = tracer / transport.uncorrelated[product];
  }
  made.occupancy = equilibrium.occupancies;
  made.thermodynamic_factor = filling.shares[0] / equilibrium.susceptibility;
  add_scaled(made.diffusivity, 1 / equilibrium.susceptibility, transport.onsager);
  return made;
}

Readings::Readings(const Ensemble& ensemble)
    : ensemble_(ensemble), means_{{}, ensemble.groups.size()} {
  const Sums total = ensemble.total();
  means_.estimates.push_back(means_of(total));
  std::vector<Sums> without_replica(ensemble.brief.sampling.replicas, total);
  for (std::size_t group = 0; group < means_.groups; ++group) {
    Sums others = total;
    add_scaled(others, -1, ensemble.groups[group]);
    means_.estimates.push_back(means_of(others));
    add_scaled(without_replica[group % without_replica.size()], -1, ensemble.groups[group]);
  }
  for (const Sums& others : without_replica) means_.estimates.push_back(means_of(others));

  Products only_direct;
  only_direct.fill(1);
  direct_shares_ = only_direct;
  if (total.stiff_blocks > 0) return;
  // By reversibility the displacement and the bias's integral are uncorrelated, so each estimator
  // gets the weight of the other's variance. The noise that they share must not count.
  const auto kept_shares = [&](const Means& means, bool is_direct) {
    const BlockValues& blocks = means.blocks;
    Products kept = blocks.bare;
    add_scaled(kept, -1, blocks.lost.back());
    return rescaled(is_direct ? blocks.direct.back() : kept,
                    diagonal_ratios(only_direct, blocks.bare, blocks.bare));
  };
  direct_shares_ = entrywise(
      [](double direct, double by_bias) {
        return by_bias > 0 ? by_bias * by_bias / (direct * direct + by_bias * by_bias) : 0;
      },
      resample([&](const Means& means) { return kept_shares(means, true); }, means_).error(),
      resample([&](const Means& means) { return kept_shares(means, false); }, means_).error());
}

Readings::Means Readings::means_of(const Sums& sums) const {
  const Medium& medium = ensemble_.brief.medium;
  const Filling& filling = ensemble_.filling;
  const double sites = ensemble_.box.shape.site_count;
  Means means{};
  add_scaled(means.blocks, 1 / sums.twins, sums.blocks);
  add_scaled(means.ideal_at_target, 1 / sums.twins, sums.ideal_at_target);
  add_scaled(means.ideal_in_boxes, 1 / sums.twins, sums.ideal_in_boxes);
  add_scaled(means.slowed_ideal_mobility, 1 / sums.twins, sums.slowed_ideal_mobility);
  means.equilibrium = ensemble_.ideal.equilibrium;

  if (ensemble_.has_boxes && medium.lattice.has_interactions()) {
    // The derivative of a mean by a chemical potential is its covariance with that species' number.
    // Moving every mean to the wanted numbers also removes the noise that those numbers cause.
    constexpr double least_variance =
        1e-6;  // It keeps numbers that never varied from dividing by 0.
    SpeciesMatrix covariances{};
    BySpecies deficit{};
    for (u32 one = 0; one < filling.species; ++one) {
      covariances[one] = sums.with_particles[one].particles;
      covariances[one][one] += least_variance;
      deficit[one] = sites * filling.shares[one] - means.blocks.particles[one];
    }
    const BySpecies factors = solve_linear(covariances, deficit, filling.species);
    for (u32 one = 0; one < filling.species; ++one)
      add_scaled(means.blocks, factors[one], sums.with_particles[one]);
  }
  if (ensemble_.has_boxes && medium.lattice.has_pairs()) {
    const BySpecies shift = ensemble_.potential_shift(sums);
    means.equilibrium = {
        entrywise(std::plus(), ensemble_.potentials, shift),
        (sums.covariances[0][0] + shift[0] * sums.third_cumulant) / (sums.twins * sites)};
    const std::vector<SiteKind>& kinds = medium.lattice.crystal.sites;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      means.equilibrium.occupancies[kind] =
          means.blocks.on_each_kind[kind] /
          static_cast<double>(ensemble_.box.cells * kinds[kind].positions.size());
    }
  }

  if (filling.species > 1) return means;
  const auto average = [&](Products& tensor) { tensor = medium.symmetry.average(tensor); };
  BlockValues& blocks = means.blocks;
  for (Slopes* slopes : {&blocks.direct, &blocks.lost, &blocks.tracer})
    std::ranges::for_each(*slopes, average);
  for (Products* tensor : {&blocks.bare, &blocks.uncorrelated, &means.ideal_at_target.mobility,
                           &means.ideal_at_target.uncorrelated, &means.ideal_in_boxes.mobility,
                           &means.ideal_in_boxes.uncorrelated, &means.slowed_ideal_mobility})
    average(*tensor);
  return means;
}

/// The hops measure the share of the bare mobility that their memory takes away. Without
/// interactions the bare mobility itself is the ideal gas's. With them it is that of the hops,
/// raised by as much as any slowing has lowered the ideal gas's.
Transport Readings::in_boxes(const Means& means, const SlopeWeights& weights,
                             const Products& direct_shares) const {
  const BlockValues& blocks = means.blocks;
  const Products& ideal = means.ideal_in_boxes.mobility;
  const bool interacts = ensemble_.brief.medium.lattice.has_interactions();
  const Products bare =
      interacts ? rescaled(blocks.bare, diagonal_ratios(ideal, means.slowed_ideal_mobility, ideal))
                : ideal;
  // These are not numbers until a hop has been seen in each channel that can have one.
  const Channels factors = diagonal_ratios(bare, blocks.bare, ideal);
  const auto less = [&](const Products& lost) {
    return entrywise(std::minus(), bare, rescaled(lost, factors));
  };
  const Products lost = entrywise(
      [](double share, double of_hops, double direct, double by_bias) {
        return share * (of_hops - direct) + (share < 1 ? (1 - share) * by_bias : 0);
      },
      direct_shares, blocks.bare, weighted(blocks.direct, weights), weighted(blocks.lost, weights));
  return {means.equilibrium, less(lost),
          less(entrywise(std::minus(), blocks.bare, weighted(blocks.tracer, weights))),
          interacts ? blocks.uncorrelated : means.ideal_in_boxes.uncorrelated};
}

/// Between the boxes' filling and an empty or a full lattice, the departure from the ideal gas is
/// linear in the concentration. Where its limit is unknown it is kept, as a bias of the box's size.
Transport Readings::at_target(const Means& means, const Transport& measured) const {
  const Filling& wanted = ensemble_.brief.question.filling;
  const Filling& filling = ensemble_.filling;
  if (wanted == filling) return measured;
  const double nearness = ensemble_.nearness;
  const auto carried = [&](const Products& value, Products IdealValues::*member, double share) {
    const Products& here = means.ideal_in_boxes.*member;
    Products there = means.ideal_at_target.*member;
    Products departure =
        rescaled(entrywise(std::minus(), value, here), diagonal_ratios(there, here, here));
    for_each_product([&](u32 product, u32 a, u32 b) {
      // Two species are coupled in proportion to the shares of both.
      if (wanted.species > 1 && a != b && a < wanted.species) {
        departure[product] *=
            std::sqrt(wanted.shares[a] / filling.shares[a] * wanted.shares[b] / filling.shares[b]);
      }
    });
    add_scaled(there, share, departure);
    return there;
  };
  const Equilibrium& here = ensemble_.ideal.equilibrium;
  Equilibrium there = ensemble_.brief.ideal.equilibrium;
  add_scaled(there.potentials, nearness,
             entrywise(std::minus(), measured.equilibrium.potentials, here.potentials));
  there.susceptibility *=
      1 + nearness * (measured.equilibrium.susceptibility / here.susceptibility - 1);
  there.occupancies = entrywise(
      [nearness](double p, double ideal, double found) {
        return found == ideal
                   ? p
                   : p + nearness * (found - ideal) * p * (1 - p) / (ideal * (1 - ideal));
      },
      there.occupancies, here.occupancies, measured.equilibrium.occupancies);
  const bool has_lone_holes = wanted.is_nearly_full() && ensemble_.brief.question.grid_axes == 0;
  return {there, carried(measured.onsager, &IdealValues::mobility, nearness),
          carried(measured.tracer, &IdealValues::mobility, has_lone_holes ? 1 : nearness),
          carried(measured.uncorrelated, &IdealValues::uncorrelated, nearness)};
}

Resampled<Transport> Readings::transport(const SlopeWeights& weights,
                                         const Products& direct_shares) const {
  return resample(
      [&](const Means& means) -> Transport {
        if (ensemble_.has_boxes) return at_target(means, in_boxes(means, weights, direct_shares));
        const auto& [mobility, uncorrelated] = means.ideal_at_target;
        return {ensemble_.brief.ideal.equilibrium, mobility, mobility, uncorrelated};
      },
      means_);
}

Resampled<Channels> Readings::hops_over_ideal() const {
  return resample(
      [](const Means& means) {
        const Products& ideal = means.slowed_ideal_mobility;
        return diagonal_ratios(means.blocks.bare, ideal, ideal);
      },
      means_);
}

Resampled<Channels> Readings::lost_share() const {
  return resample(
      [&](const Means& means) {
        Products lost{};
        add_scaled(lost, ensemble_.nearness, weighted(means.blocks.lost, last_slope));
        return diagonal_ratios(lost, means.blocks.bare, means.slowed_ideal_mobility);
      },
      means_);
}

}  // namespace fluxwalk::crystal
