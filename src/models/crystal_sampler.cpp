// The boxes of a crystal in a run, which fill a table over occupancy.

#include <fmt/format.h>

#include "src/models/crystal.hpp"

namespace fluxwalk {
namespace {

/// Along an axis that no path crosses, the table has this share of the largest diffusivity.
constexpr double blocked_share = 1e-30;

/// Sites whose energies are within a bin of one another, in kT, as one.
class CoarseIsotherm {
 public:
  CoarseIsotherm(const crystal::Lattice& lattice, double kT) {
    constexpr double bin = 0.25;
    constexpr std::size_t points = 1 << 11;
    const crystal::IdealIsotherm isotherm(lattice, kT, false, points);
    for (const auto& level : isotherm.levels())
      weights_[bin * std::round(level.energies[0] / bin)] += level.weight;
  }

  /// The share of the sites that particles take, or for a `side` of -1 holes, and its slope.
  [[nodiscard]] ValueAndSlope share(double potential, double side = 1) const {
    ValueAndSlope sum{0, 0};
    for (const auto& [energy, weight] : weights_) {
      const double p = 1 / (1 + elementary::exp(side * (energy - potential)));
      sum = {sum.value + weight * p, sum.slope + weight * p * (1 - p)};
    }
    return sum;
  }

  /// The potential at which particles, or holes, stop being dilute: they begin to fill the sites
  /// that they prefer, or to meet one another. Their share there is at least `least_share`.
  [[nodiscard]] double end_of_dilution(double side, double meetings, double least_share) const {
    constexpr double rare = 0.25;
    constexpr double step = 0.25;
    const double extreme = side > 0 ? weights_.begin()->first : weights_.rbegin()->first;
    for (double potential = extreme + side * elementary::log(least_share);;
         potential += side * step) {
      const auto [value, slope] = share(potential, side);
      if (value >= least_share && (slope < (1 - rare) * value || meetings * value > rare))
        return potential;
    }
  }

  /// The logarithms of the coefficients if all hops crossed one saddle and had no memory. The
  /// mobility is then proportional to e^potential holes^2.
  [[nodiscard]] Coefficients sketch(double potential) const {
    constexpr double smallest = 1e-300;
    const auto logarithm = [=](double value) { return elementary::log(std::max(value, smallest)); };
    const ValueAndSlope particles = share(potential);
    const ValueAndSlope holes = share(potential, -1);
    const double slope = (particles.value < holes.value ? particles : holes).slope;
    const double excess = potential + logarithm(holes.value) - logarithm(particles.value);
    return {potential + 2 * logarithm(holes.value) - logarithm(slope), excess, excess};
  }

 private:
  std::map<double, double> weights_;  ///< by energy
};

class CrystalSampler : public Sampler {
 public:
  explicit CrystalSampler(CrystalSetup setup) : setup_(std::move(setup)) {}

  [[nodiscard]] bool follows_concentration() const override { return true; }

  /// The scale is the chemical potential of particles that only exclude one another.
  [[nodiscard]] TableScale table_scale(double kT) const override {
    constexpr double interval = 1.5;  // in kT
    constexpr double fewest_particles = 1e-25;
    constexpr double fewest_holes = 1e-9;  // An occupancy nearer to 1 has too few digits.
    constexpr double share_that_is_dilute = 1e-3;
    const crystal::Lattice& lattice = setup_.medium->lattice;
    const CoarseIsotherm isotherm(lattice, kT);
    const double meetings = lattice.strongest(
        [kT](double energy) { return std::abs(elementary::expm1(-energy / kT)); });
    const Range potentials{isotherm.end_of_dilution(1, meetings, fewest_particles),
                           isotherm.end_of_dilution(-1, meetings, fewest_holes)};
    TableScale scale{[=](double position) {
                       return isotherm.share(potential_on_scale(potentials, position)).value;
                     },
                     2 * static_cast<std::size_t>(
                             std::clamp(std::ceil(potentials.width() / interval / 2), 4.0, 16.0)),
                     true};
    scale.sketch = [=](double position) {
      constexpr double margin = 1e-12;  // The potential is infinite at the ends.
      return isotherm.sketch(
          potential_on_scale(potentials, std::clamp(position, margin, 1 - margin)));
    };
    scale.dilute =
        std::min(scale.dilute, share_that_is_dilute * isotherm.share(potentials.least).value);
    for (u32 axis = 1; axis < setup_.grid_axes; ++axis) {
      if (!setup_.medium->symmetry.makes_alike(0, axis)) scale.axes = setup_.grid_axes;
    }
    return scale;
  }

  std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                   std::span<const BoxState> states) override {
    std::vector<crystal::Question> questions;
    for (const BoxState& state : states)
      questions.push_back(
          {crystal::Filling::of({state.occupancy}, 1), state.kT, 0, setup_.grid_axes});
    std::vector<Measurement> all;
    for (const crystal::Answer& answer : setup_.measure(engine, sampling, questions)) {
      const crystal::Question& question = questions[all.size()];
      if (!answer.why_no_law.empty()) {
        all.emplace_back().why_no_law = fmt::format("{} has no macroscopic law {}: {}", setup_.home,
                                                    setup_.describe(question), answer.why_no_law);
        continue;
      }
      refuse_oblique_tensor(question, answer, sampling.tolerance);
      Measurement& measured = all.emplace_back(
          Measurement{coefficients_of(question.filling, answer.value), {}, answer.converged});
      // The replicas show the noise, and a run takes the rest of the error from the bias.
      Spread spread;
      for (const crystal::Properties& replica : answer.replicas)
        spread.add(
            measured.replicas.emplace_back(coefficients_of(question.filling, replica)).diffusivity);
      measured.error.diffusivity = spread.error();
      measured.bias = answer.bias;
    }
    return all;
  }

 private:
  [[nodiscard]] Coefficients coefficients_of(const crystal::Filling& filling,
                                             const crystal::Properties& one) const {
    crystal::Vector3 along{};
    for (u32 axis = 0; axis < setup_.grid_axes; ++axis)
      along[axis] = setup_.scale * setup_.scale * one.diffusivity[crystal::product_of(axis, axis)];
    const double least = blocked_share * std::abs(std::ranges::max(along));
    for (double& value : along) value = value == 0 ? least : value;
    return {along[0], along[0] / (one.thermodynamic_factor * filling.holes),
            elementary::exp(one.chemical_potential[0] +
                            elementary::log(filling.holes / filling.shares[0])),
            along[1] / along[0], along[2] / along[0]};
  }

  void refuse_oblique_tensor(const crystal::Question& question, const crystal::Answer& answer,
                             double tolerance) const {
    constexpr double errors_of_noise = 4;
    const crystal::Products& tensor = answer.value.diffusivity;
    crystal::for_each_product([&](u32 product, u32 a, u32 b) {
      if (a == b || a >= setup_.grid_axes) return;
      const double mean = std::sqrt(tensor[crystal::product_of(a, a)]) *
                          std::sqrt(tensor[crystal::product_of(b, b)]);
      if (std::abs(tensor[product]) <=
          tolerance * mean + errors_of_noise * answer.error.diffusivity[product])
        return;
      throw RunError(fmt::format(
          "{} has an off-diagonal term {}: a gradient along {} drives a flux along {}, "
          "and that term is {:.3g} times the geometric mean of the diagonal ones. The grid has no "
          "such term, so turn the cell's vectors until the tensor's own axes are the grid's",
          setup_.home, setup_.describe(question), axis_names[b], axis_names[a],
          tensor[product] / mean));
    });
  }

  CrystalSetup setup_;
};

}  // namespace

std::shared_ptr<Sampler> make_crystal_sampler(const CrystalSetup& setup) {
  return std::make_shared<CrystalSampler>(setup);
}

}  // namespace fluxwalk
