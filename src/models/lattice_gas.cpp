// A lattice gas: particles that exclude, attract or repel one another, among traps.

#include "kernels/lattice_gas/lattice_gas.hpp"

#include <fmt/format.h>

#include "base/machine.hpp"
#include "src/input/walker_keys.hpp"
#include "src/models/model.hpp"

namespace fluxwalk {
namespace {

// clang-format off
constexpr std::array lattice_gas_keys{
  velocity_key,
  Key{"walkers.dimensions", "count", "3", {1, 3}, "Of the lattice, whatever the grid has."},
  Key{"walkers.interaction", "number", "0", limits::any, "Pair energy of neighbours in kT; positive repels. Its size stays below 6 in 1D, 1.763 in 2D and 0.887 in 3D."},
  Key{"walkers.traps.fraction", "number", "", {0, 0.5}, "The share of sites that are traps: 0, or at least 1e-4."},
  Key{"walkers.traps.depth", "number", "", {0, deepest_trap}, "In kT. `fraction` times exp(`depth`) is at most 3000."},
  sites_key,
};
// clang-format on

class LatticeGas : public Model {
 public:
  /// These are rough figures from measured runs.
  [[nodiscard]] Cost cost(const Sampling& sampling) const override {
    constexpr double steps_at_unit_tolerance = 2000;
    constexpr double steps_per_trapping = 150;
    constexpr double steps_per_pocket_in_2d = 3e7;
    constexpr double steps_per_pocket_in_3d = 4e5;
    constexpr double slowest_pocket = 100;
    constexpr double fewest_steps = 1e7;
    constexpr double usual_nodes = 12;
    constexpr double deep_trapping = 100;
    const double trapping = 1 + gas.trap_fraction * std::exp(gas.trap_depth);
    // Dense traps enclose pockets, whose memory is long. In 3D a particle finds a way round.
    const double pockets = (gas.dimensions == 2 ? steps_per_pocket_in_2d : steps_per_pocket_in_3d) *
                           std::pow(gas.trap_fraction, 4) *
                           std::min(std::expm1(gas.trap_depth), slowest_pocket);
    const double wanted = (steps_at_unit_tolerance + steps_per_trapping * trapping + pockets) /
                          (sampling.tolerance * sampling.tolerance);
    Cost cost{std::max(fewest_steps, std::min(wanted, sampling.max_steps)), usual_nodes};
    if (pockets > steps_per_trapping * std::max(trapping, strongest_trapping)) {
      cost.reason = "traps this dense enclose pockets, and a box must outlast their long memory";
    } else if (trapping > deep_trapping) {
      cost.reason = fmt::format(
          "these traps slow a particle {:.0f} times, and a box must follow it for that much longer",
          trapping);
    }
    return cost;
  }

  [[nodiscard]] double steps_per_second(std::size_t threads) const override {
    Engine engine({{}, threads});
    const Stopwatch stopwatch;
    measure_gas(engine, {gas.dimensions, 0, gas.has_traps() ? 0.1 : 0, 3}, {.max_steps = 1},
                std::vector(threads, 0.1));
    return static_cast<double>(engine.steps()) / stopwatch.seconds();
  }

  [[nodiscard]] std::string obstacle_to_tolerance(const Sampling& sampling) const override {
    if (fits_in_a_box(gas, sampling.tolerance)) return "";
    return fmt::format(
        "the largest box is too small for walkers.interaction = {:g}, which is so near its limit "
        "of "
        "{:g} that correlations reach across it. The errors leave that bias out, and more steps "
        "would not help; weaken the interaction, or loosen sampling.tolerance",
        gas.interaction, gas.interaction_limit());
  }

  [[nodiscard]] bool shares_sampler() const override { return false; }

  Gas gas;

 protected:
  [[nodiscard]] Row own_columns(const FluxQuestion& question, std::size_t i,
                                const Measurement& measured) const override {
    const double concentration = question.concentrations[i];
    const double unit =
        question.base_diffusivities[i] * mobility(concentration, material.capacity, 1);
    const double occupancy = concentration / material.capacity;
    const auto factor_of = [&](const Coefficients& one) {
      return one.diffusivity / (one.reduced_mobility * (1 - occupancy));
    };
    Spread potentials;
    Spread factors;
    for (const Coefficients& replica : measured.replicas) {
      potentials.add(std::log(replica.activity_coefficient));
      factors.add(factor_of(replica));
    }
    const double potential =
        std::log(measured.value.activity_coefficient * occupancy / (1 - occupancy));
    return {
        {{"occupancy", occupancy},
         {"mobility", unit * measured.value.reduced_mobility},
         {"mobility_error", unit * measured.error.reduced_mobility},
         {"chemical_potential", potential},
         {"chemical_potential_error", std::isfinite(potential) ? potentials.error() : no_number},
         {"thermodynamic_factor", factor_of(measured.value)},
         {"thermodynamic_factor_error", factors.error()}}};
  }
};

class LatticeBoxes : public Sampler {
 public:
  explicit LatticeBoxes(const Gas& gas) : gas_(gas) {}

  [[nodiscard]] bool follows_concentration() const override { return true; }

  /// The scale is the chemical potential of sites that ignore one another, in steps of at most 1
  /// kT. A trap's knee, which is narrow in the occupancy, is several kT wide. Beyond the activities
  /// at which particles or holes begin to meet, it turns into the occupancy itself.
  [[nodiscard]] TableScale table_scale(double /*kT*/) const override {
    const double rare = 0.3 * std::exp(-std::abs(gas_.interaction));
    const double fraction = gas_.has_traps() ? gas_.trap_fraction : 0;
    const double binding = gas_.has_traps() ? std::exp(gas_.trap_depth) : 1;
    const Range potentials{std::log(rare / binding), -std::log(rare)};
    const auto occupancy_at = [=](double position) {
      const double activity = std::exp(potential_on_scale(potentials, position));
      return (1 - fraction) / (1 + 1 / activity) + fraction / (1 + 1 / (binding * activity));
    };
    // An even number has a node at half filling, where a strong interaction has its peak.
    return {occupancy_at,
            2 * static_cast<std::size_t>(std::max(4.0, std::ceil(potentials.width() / 2))),
            gas_.has_traps()};
  }

  std::vector<Measurement> measure(Engine& engine, const Sampling& sampling,
                                   std::span<const BoxState> states) override {
    std::vector<double> occupancies;
    for (const BoxState& state : states) occupancies.push_back(state.occupancy);
    return measure_gas(engine, gas_, sampling, occupancies);
  }

 private:
  Gas gas_;
};

Gas read_gas(const Section& section) {
  Gas gas;
  gas.dimensions = whole(section.number("dimensions"), 2);
  gas.interaction = section.number("interaction");
  if (std::abs(gas.interaction) >= gas.interaction_limit()) {
    const char* cause = gas.dimensions == 1   ? "correlations outgrow the boxes"
                        : gas.interaction > 0 ? "the gas orders"
                                              : "the gas separates into two phases";
    section.complain(
        "interaction",
        fmt::format("in {}D its size must stay below {}, where {} and the method fails",
                    gas.dimensions, gas.interaction_limit(), cause));
  }
  const Section traps = section.child("traps");
  if (!traps.exists()) return gas;
  traps.refuse_unknown();
  for (const char* name : {"fraction", "depth"})
    traps.require(name, "traps = { fraction = 0.05, depth = 4 }");
  gas.trap_fraction = traps.number("fraction");
  gas.trap_depth = traps.number("depth");
  if (!gas.has_traps()) return gas;
  if (gas.dimensions == 1) {
    section.complain("traps",
                     "need dimensions = 2 or 3: in 1D particles cannot pass a trap, and the "
                     "measurement never levels off");
  } else if (gas.trap_fraction < rarest_traps) {
    traps.complain("fraction",
                   fmt::format("traps rarer than {:g} are too few for a box", rarest_traps));
  } else if (gas.trap_fraction * std::exp(gas.trap_depth) > strongest_trapping) {
    traps.complain("depth", fmt::format("traps this deep hold particles too long for a box: "
                                        "fraction * exp(depth) may be at most {:g}",
                                        strongest_trapping));
  }
  return gas;
}

std::shared_ptr<Model> read_lattice_gas(const Section& section, std::size_t dimensions,
                                        ImageCache& /*images*/) {
  const auto model = std::make_shared<LatticeGas>();
  section.require("diffusivity", "diffusivity = 1.0, that of a lone particle");
  model->material = {
      section.field("diffusivity", may_use::place | may_use::time | may_use::other_species),
      read_velocity(section, dimensions), 1, section.number("sites")};
  model->gas = read_gas(section);
  return model;
}

std::shared_ptr<Sampler> make_lattice_boxes(std::span<const Model* const> variants) {
  expect(variants.size() == 1, "each lattice gas has its own sampler");
  return std::make_shared<LatticeBoxes>(dynamic_cast<const LatticeGas&>(*variants[0]).gas);
}

/// A half-filled chain of repelling particles has the diffusivity 2 e^(3/2) / (1 + e^(1/2)).
std::vector<KnownAnswer> test_lattice_gas(Engine& engine, const Sampling& sampling) {
  const Measurement chain =
      measure_gas(engine, {.dimensions = 1, .interaction = 1}, sampling, std::array{0.5})[0];
  return {{"lattice-gas",
           {chain.value.diffusivity, chain.error.diffusivity},
           2 * std::exp(1.5) / (1 + std::exp(0.5))}};
}

}  // namespace

extern const ModelKind lattice_gas_model{"lattice-gas",    lattice_gas_keys,
                                         read_lattice_gas, make_lattice_boxes,
                                         test_lattice_gas, benchmark_lattice_gas};

}  // namespace fluxwalk
