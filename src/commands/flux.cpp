#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "base/machine.hpp"
#include "kernels/free/colour.hpp"
#include "kernels/lattice_gas/lattice_gas.hpp"
#include "src/commands/commands.hpp"
#include "src/console.hpp"
#include "src/parameters/case.hpp"
#include "src/parameters/suggest.hpp"

namespace fluxwalk {
namespace {

/// The micro problem at each of some concentrations.
struct Question {
  const Walkers& walkers;
  Sampling sampling;
  std::vector<double> concentrations;
  std::vector<double> clocks;  ///< the walkers' diffusivity at each
  double gradient;
  std::size_t axis;

  [[nodiscard]] Row row(std::size_t i, const Estimate& flux, const Estimate& diffusivity) const {
    return {{{"concentration", concentrations[i]},
             {"gradient", gradient},
             {"axis", std::string(axis_names[axis])},
             {"flux", flux.value + 0},
             {"flux_error", flux.error},
             {"diffusivity", diffusivity.value},
             {"diffusivity_error", diffusivity.error},
             {"converged", diffusivity.converged}}};
  }

  [[nodiscard]] AnalogState analog_state(std::size_t i) const {
    return {concentrations[i], gradient, clocks[i], walkers.velocity[axis]};
  }
};

double read_number(const std::string& text, const std::string& option) {
  try {
    const double number = Formula(text, {}, {})({});
    if (std::abs(number) <= 1e100) return number;
  } catch (const InputError&) {
    // The message below says what is wanted.
  }
  throw InputError(fmt::format("{}: {} is not a finite number", option, quote(text)));
}

std::vector<double> read_concentrations(const std::string& list, const Walkers& walkers) {
  const bool is_range = list.find(':') != std::string::npos;
  std::vector<double> values;
  for (const std::string& part : split(list, is_range ? ':' : ','))
    values.push_back(read_number(part, "--concentration"));
  if (is_range) {
    const double count = values.back();
    if (values.size() != 3 || count != std::floor(count) ||
        count < (values[0] == values[1] ? 1 : 2) || count > most_points) {
      throw InputError(fmt::format(
          "--concentration: write FROM:TO:COUNT, with a whole COUNT from 2 to {:g}", most_points));
    }
    values = spaced(values[0], values[1], static_cast<std::size_t>(count));
  }
  for (const double value : values) {
    if (value < 0) throw InputError(fmt::format("--concentration: {} is negative", value));
    if (walkers.model == Model::lattice_gas && value > walkers.sites) {
      throw InputError(fmt::format(
          "--concentration: {} is above walkers.sites = {}, a full lattice", value, walkers.sites));
    }
  }
  return values;
}

Question read_question(const Arguments& arguments, const Case& setup) {
  const Walkers& walkers = setup.walkers[0];
  Question question{
      walkers,
      setup.sampling,
      read_concentrations(arguments.concentrations, walkers),
      {},
      read_number(arguments.gradient, "--gradient"),
      arguments.axes.empty() ? 0 : static_cast<std::size_t>(arguments.axes[0][0] - 'x')};
  if (walkers.model == Model::porous && question.axis >= walkers.passages.size()) {
    throw InputError(fmt::format(
        "--axis names an axis of the grid, and no image axis lies along {}; see walkers.axes",
        axis_names[question.axis]));
  }
  if (walkers.diffusivity.uses_position || walkers.diffusivity.uses_time)
    warn("walkers.diffusivity is taken at x = y = z = t = 0");
  for (const double concentration : question.concentrations) {
    const double clock =
        question.clocks.emplace_back(walkers.diffusivity({.concentration = concentration}));
    if (!(clock >= 0 && std::isfinite(clock)))
      throw InputError(fmt::format("walkers.diffusivity is {} at c = {}", clock, concentration));
    const std::string obstacle =
        walkers.analog
            ? analog_obstacle(*walkers.analog, question.analog_state(question.clocks.size() - 1))
            : "";
    if (!obstacle.empty()) throw InputError(obstacle);
  }
  return question;
}

/// For walkers whose measured diffusivity, relative to their clock, is `relative`.
template <class Estimates>
std::vector<Row> linear_rows(const Question& question, const Estimates& relative, double porosity) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < relative.size(); ++i) {
    const Estimate diffusivity{question.clocks[i] * relative[i].value,
                               question.clocks[i] * relative[i].error, relative[i].converged};
    const double drift = question.walkers.velocity[question.axis] * question.concentrations[i];
    rows.push_back(question.row(i,
                                {porosity * (drift - diffusivity.value * question.gradient),
                                 porosity * diffusivity.error * std::abs(question.gradient)},
                                diffusivity));
  }
  return rows;
}

std::vector<Row> analog_rows(Engine& engine, const Question& question) {
  std::vector<AnalogState> states;
  for (std::size_t i = 0; i < question.clocks.size(); ++i)
    states.push_back(question.analog_state(i));
  std::vector<Row> rows;
  const double porosity = question.walkers.porosity;
  for (const Estimate& flux :
       estimate_analog(engine, *question.walkers.analog, question.sampling, states)) {
    const AnalogState& state = states[rows.size()];
    const double gradient =
        state.concentration > 0 && state.gradient != 0 ? state.gradient : std::nan("");
    rows.push_back(question.row(rows.size(), {porosity * flux.value, porosity * flux.error},
                                {(state.velocity * state.concentration - flux.value) / gradient,
                                 flux.error / std::abs(gradient), flux.converged}));
  }
  return rows;
}

std::vector<Row> lattice_gas_rows(Engine& engine, Question question) {
  const Walkers& walkers = question.walkers;
  std::vector<double> occupancies;
  for (const double concentration : question.concentrations)
    occupancies.push_back(concentration / walkers.sites);
  // The two coefficients are correlated, so the flux takes its error from many replicas.
  question.sampling.replicas = std::max(question.sampling.replicas, 16U);
  std::vector<Row> rows;
  for (const GasEstimate& estimate :
       measure_gas(engine, walkers.gas, question.sampling, occupancies)) {
    const std::size_t i = rows.size();
    const double clock = question.clocks[i];
    const double movers = question.concentrations[i] * (1 - occupancies[i]);
    const double drift = walkers.velocity[question.axis] * movers;
    const auto flux_of = [&](const GasCoefficients& gas) {
      return drift * gas.agility - clock * gas.diffusivity * question.gradient;
    };
    Spread spread;
    for (const GasCoefficients& replica : estimate.replicas) spread.add(flux_of(replica));
    const double flux_error =
        drift == 0 || question.gradient == 0 ? std::abs(flux_of(estimate.error)) : spread.error();
    rows.push_back(question.row(i, {flux_of(estimate.value), flux_error},
                                {clock * estimate.value.diffusivity,
                                 clock * estimate.error.diffusivity, estimate.converged}));
    rows.back().append({{{"occupancy", occupancies[i]},
                         {"mobility", clock * movers * estimate.value.agility},
                         {"mobility_error", clock * movers * estimate.error.agility}}});
  }
  return rows;
}

std::vector<Row> answer(Engine& engine, const Question& question) {
  const Progress progress([&]() -> Progress::Status {
    return {engine.measured_fraction, "measuring", static_cast<double>(engine.steps())};
  });
  const Walkers& walkers = question.walkers;
  const std::size_t count = question.concentrations.size();
  if (walkers.model == Model::lattice_gas) return lattice_gas_rows(engine, question);
  if (walkers.model == Model::porous) {
    const PorousSampler sampler({walkers.passages[question.axis]});
    return linear_rows(question,
                       sampler.measure(engine, question.sampling, std::vector<u32>(count)), 1);
  }
  if (walkers.analog) return analog_rows(engine, question);
  return linear_rows(question, estimate_colour(engine, question.sampling, count), walkers.porosity);
}

std::string as_table(const std::vector<Row>& rows, bool has_mobility) {
  std::vector<std::string> measured{"flux", "diffusivity"};
  if (has_mobility) measured.emplace_back("mobility");
  std::vector<std::vector<std::string>> lines{{"concentration", "gradient", "axis"}};
  lines[0].insert(lines[0].end(), measured.begin(), measured.end());
  lines[0].emplace_back();
  for (const Row& row : rows) {
    lines.push_back({with_error(row.number("concentration"), 0),
                     with_error(row.number("gradient"), 0), row.text("axis")});
    for (const std::string& name : measured)
      lines.back().push_back(with_error(row.number(name), row.number(name + "_error")));
    lines.back().emplace_back(row.number("converged") != 0 ? "" : "not converged");
  }
  return align(lines);
}

}  // namespace

int flux_command(const Arguments& arguments) {
  ImageCache images;
  const Case setup = read_micro_case(load_document(arguments.input, arguments.settings), images);
  const Question question = read_question(arguments, setup);
  const std::unique_ptr<Engine> engine = start_engine(arguments.backend);
  engine->start({{setup.seed}});
  const Stopwatch stopwatch;
  const std::vector<Row> rows = answer(*engine, question);
  warn_of_unconverged(engine->ledger().unconverged, "sampling.max_steps");
  print_measurements(arguments.format, *engine, engine->steps(), stopwatch.seconds(), rows,
                     as_table(rows, question.walkers.model == Model::lattice_gas));
  return 0;
}

}  // namespace fluxwalk
