// Reads the table of a crystal's walkers.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "src/input/structure_file.hpp"
#include "src/input/walker_keys.hpp"
#include "src/models/crystal.hpp"

namespace fluxwalk {
namespace {

using crystal::Vector3;

/// A cell whose volume is below this share of the product of its edges is flat.
constexpr double flattest_cell = 1e-3;

/// While a barrier is parsed, the name of species s is this variable plus s.
constexpr u32 first_species_name = 1000;

/// What the calls in the formulas of one entry have asked for.
struct Calls {
  std::vector<crystal::FrozenDraw> draws;
  std::vector<crystal::Count> counts;
};

class CrystalReader {
 public:
  explicit CrystalReader(const Section& section)
      : section_(section), reading_(section.reading()), mistakes_(reading_.mistakes.size()) {
    setup_.home = section.dotted("");
  }

  CrystalSetup read() {
    read_cell();
    setup_.scale = section_.number("scale");
    setup_.kT = section_.field("kT", may_use::time);
    setup_.sites = section_.number("sites");
    read_species();
    section_.require("site", R"([[walkers.site]] with name = "A" and at = [0, 0, 0])");
    section_.require("hop", R"([[walkers.hop]] with between = ["A", "A"] and within = 1.1)");
    read_list("site", crystal::most_site_kinds, &CrystalReader::read_site);
    read_list("pair", crystal::most_entries, &CrystalReader::read_pair);
    read_list("hop", crystal::most_entries, &CrystalReader::read_hop);
    read_options();
    if (reading_.mistakes.size() == mistakes_ && reading_.broken.empty()) build();
    return setup_;
  }

 private:
  /// A list of numbers, or a list of such lists. It is empty after a mistake.
  static std::vector<std::vector<double>> read_rows(const Section& section,
                                                    const std::string& name) {
    const Value& value = *section.find(name);
    const bool is_nested = !value.items.empty() && value.items[0].kind == Value::Kind::list;
    std::vector<std::vector<double>> rows;
    std::vector<std::string> texts;
    for (const Value& row : is_nested ? std::span(value.items) : std::span(&value, 1)) {
      if (row.kind != Value::Kind::list || row.items.empty()) {
        section.complain(
            name, fmt::format("must be a list of numbers, or a list of such lists, not {:.60}",
                              value.str()));
        return {};
      }
      std::vector<double>& numbers = rows.emplace_back();
      for (const Value& entry : row.items) {
        if (std::isnan(numbers.emplace_back(section.evaluate(entry, name)))) return {};
      }
      texts.push_back(fmt::format("[{}]", fmt::join(numbers, ", ")));
    }
    section.record(name, is_nested ? fmt::format("[{}]", fmt::join(texts, ", ")) : texts[0]);
    return rows;
  }

  /// A name, or a list of names.
  static std::vector<std::string> read_names(const Section& section, const std::string& name) {
    const Value& value = *section.find(name);
    std::vector<std::string> names;
    for (const Value& entry :
         value.kind == Value::Kind::list ? std::span(value.items) : std::span(&value, 1))
      names.push_back(entry.kind == Value::Kind::text ? entry.text : "");
    if (!names.empty() && std::ranges::count(names, "") == 0) {
      section.record(name, value.str());
      return names;
    }
    section.complain(name, fmt::format("must be names in quotes, not {:.60}", value.str()));
    return {};
  }

  static crystal::UnitCell cell_from_rows(const std::vector<std::vector<double>>& rows) {
    const std::vector<double>& first = rows[0];
    if (rows.size() == 1 && first.size() == 6)
      return cell_from_angles({first[0], first[1], first[2]}, {first[3], first[4], first[5]});
    crystal::UnitCell cell;
    cell.dimensions = static_cast<u32>(first.size());
    const auto fits = [&](const std::vector<double>& row) { return row.size() == rows.size(); };
    if (first.size() < 2 || first.size() > 3 ||
        (rows.size() > 1 && !std::ranges::all_of(rows, fits))) {
      throw InputError(
          "must be two or three edges at right angles, as many vectors of as many numbers, or "
          "three edges and three angles");
    }
    for (u32 edge = 0; edge < cell.dimensions; ++edge) {
      if (rows.size() > 1) {
        std::ranges::copy(rows[edge], cell.edges[edge].begin());
      } else if ((cell.edges[edge][edge] = first[edge]) < 0) {
        throw InputError("an edge cannot be negative");
      }
    }
    return cell;
  }

  void take_cell(const crystal::UnitCell& cell) {
    double product = 1;
    for (const Vector3& edge : cell.edges) product *= crystal::length_of(edge);
    if (!(std::abs(cell.volume()) > flattest_cell * product))
      throw InputError("the cell is singular: an edge is zero, or lies in the plane of the others");
    for (const Vector3& edge : cell.edges) {
      if (constexpr Bounds lengths{1e-30, 1e30}; !lengths.hold(crystal::length_of(edge)))
        throw InputError("the length of an edge must be " + lengths.describe());
    }
    crystal_.cell = cell;
    has_cell_ = true;
  }

  /// Runs `work`, and blames a key for any `InputError` of it.
  template <class Work>
  static void blaming(const Section& section, const std::string& name, Work work) {
    try {
      work();
    } catch (const InputError& error) {
      section.complain(name, error.what());
    }
  }

  void read_cell() {
    std::string symbol;
    if (const Value* group = section_.find("space_group")) {
      symbol = group->is_number() ? fmt::format("{}", group->real) : section_.text("space_group");
      if (group->is_number()) section_.record("space_group", symbol);
    }
    if (section_.has("structure")) {
      section_.forbid({"cell"}, "the structure file has the cell; remove this key");
      const std::filesystem::path path = section_.path("structure");
      if (path.empty()) return;
      blaming(section_, "structure", [&] {
        Structure structure = read_structure_file(path, symbol);
        take_cell(structure.cell);
        group_ = structure.group;
        atoms_ = std::move(structure.atoms);
        reading_.inputs.push_back({section_.dotted("structure"), path, structure.checksum});
      });
    } else if (section_.require("cell", R"(cell = [1, 1, 1], or give structure = "file.cif")")) {
      if (const auto rows = read_rows(section_, "cell"); !rows.empty())
        blaming(section_, "cell", [&] { take_cell(cell_from_rows(rows)); });
      if (!has_cell_ || !section_.has("space_group")) return;
      blaming(section_, "space_group", [&] {
        if (crystal_.cell.dimensions == 2)
          throw InputError("needs a cell of three dimensions; on a plane, list the sites");
        group_ = find_space_group(symbol, crystal_.cell);
      });
    }
    if (!group_.warning.empty()) reading_.warnings.push_back(setup_.home + ": " + group_.warning);
    if (!group_.name.empty()) setup_.remarks.push_back("its symmetry is that of " + group_.name);
  }

  void read_species() {
    if (!section_.has("species")) return;
    std::vector<std::string>& names = setup_.species = read_names(section_, "species");
    if (names.size() > crystal::most_species) {
      section_.complain("species", fmt::format("may have at most {} names", crystal::most_species));
      names.resize(crystal::most_species);
    }
    for (const std::string& name : names) {
      if (!is_name(name) || name.size() > longest_name || name.ends_with("_error") ||
          name == "error") {
        section_.complain(
            "species",
            fmt::format("{:.70} cannot be a name; use up to {} letters, digits and underscores",
                        quote(name), longest_name));
      } else if (std::ranges::count(names, name) > 1) {
        section_.complain("species", "has " + name + " twice");
      }
    }
    crystal_.species = std::max(1U, static_cast<u32>(names.size()));
  }

  /// Each entry is recorded as one inline table.
  void read_list(const std::string& name, std::size_t most,
                 void (CrystalReader::*read_entry)(const Section&)) {
    const Value* list = section_.find(name);
    if (list == nullptr) return;
    if (list->kind != Value::Kind::list || (list->items.empty() && name != "pair") ||
        list->items.size() > most) {
      section_.complain(name, fmt::format("must be from 1 to {} tables, each headed [[{}]]", most,
                                          section_.dotted(name)));
      return;
    }
    std::string tables;
    for (std::size_t number = 0; number < list->items.size(); ++number) {
      const Section entry = entry_of(name, number);
      if (!entry.exists()) continue;
      const std::size_t recorded = reading_.resolved.size();
      entry.refuse_unknown();
      (this->*read_entry)(entry);
      std::vector<std::string> pairs;
      for (const auto& [key, value] : std::span(reading_.resolved).subspan(recorded))
        pairs.push_back(key.substr(entry.dotted("").size() + 1) + " = " + value);
      reading_.resolved.resize(recorded);
      tables += fmt::format("  {{ {} }},\n", fmt::join(pairs, ", "));
    }
    section_.record(name, "[\n" + tables + "]");
  }

  [[nodiscard]] Section entry_of(const std::string& list, std::size_t number) const {
    return {reading_, &section_.find(list)->items[number],
            fmt::format("{}.{}", section_.dotted(list), number), "walkers." + list};
  }

  /// Complains of an unknown name, and then gives 0.
  static u32 number_among(const Section& entry, const std::string& key, const std::string& name,
                          const std::vector<std::string>& names, const std::string& kind) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<u32>(found - names.begin());
    entry.complain(key,
                   fmt::format("there is no {} {:.70}{}", kind, quote(name),
                               names.empty() ? "; none has been named" : suggest(name, names)));
    return 0;
  }

  u32 count_variable(std::span<const FormulaNode> arguments, Calls& calls) const {
    const bool names_species = arguments.size() == 2 &&
                               arguments[0].operation == Operation::variable &&
                               arguments[0].operands[0] >= first_species_name;
    if ((!names_species && (arguments.size() != 1 || crystal_.species > 1)) ||
        arguments.back().operation != Operation::constant || !(arguments.back().value > 0))
      throw InputError(
          "near takes a name from walkers.species and a positive distance, as in near(Li, 4)");
    const crystal::Count count{names_species ? arguments[0].operands[0] - first_species_name : 0,
                               arguments.back().value};
    const auto number =
        static_cast<u32>(std::ranges::find(calls.counts, count) - calls.counts.begin());
    if (number == crystal::most_counts)
      throw InputError(
          fmt::format("a barrier may have at most {} different calls of near", number));
    if (number == calls.counts.size()) calls.counts.push_back(count);
    return crystal::most_draws + number;
  }

  /// A number, or a formula of constants and draws. A barrier may also count its neighbours.
  Formula read_energy(const Section& entry, const std::string& name, Calls& calls) const {
    const Value value = entry.has(name) ? *entry.find(name) : Value::of(0);
    if (value.kind != Value::Kind::text) {
      const double number = entry.evaluate(value, name);
      entry.record(name, number_text(number));
      return Formula(number);
    }
    Scope scope = reading_.vocabulary.scope(0, reading_.definitions);
    for (auto& withheld : scope.withheld)
      withheld.second = "of a crystal's keys, only kT may vary, and only with t";
    for (const auto& [word, draw] : {std::pair{"uniform", crystal::FrozenDraw::uniform},
                                     {"normal", crystal::FrozenDraw::normal}}) {
      scope.draws[word] = [&calls, kind = draw] {
        if (calls.draws.size() == crystal::most_draws)
          throw InputError(fmt::format("an entry may have at most {} draws", crystal::most_draws));
        calls.draws.push_back(kind);
        return static_cast<u32>(calls.draws.size() - 1);
      };
    }
    if (name == "barrier" && value.text.find("near") != std::string::npos) {
      for (u32 number = 0; number < setup_.species.size(); ++number)
        scope.locals[setup_.species[number]] = first_species_name + number;
      scope.functions["near"] = [&](std::span<const FormulaNode> arguments) {
        return count_variable(arguments, calls);
      };
    }
    const Formula formula = entry.compile(value, name, scope).value_or(Formula(0));
    for (const auto& [species, number] : scope.locals) {
      if (formula.uses(number))
        entry.complain(name, species + " is a species here, and may stand only in near()");
    }
    entry.record(name, formula.is_constant() ? number_text(formula({})) : quote(value.text));
    return formula;
  }

  std::vector<Vector3> places_of_label(const Section& entry, const std::string& label) {
    std::vector<Vector3> places;
    std::vector<std::string> labels;
    for (const Structure::Atom& atom : atoms_) {
      labels.push_back(atom.label);
      if (atom.label != label) continue;
      places.push_back(atom.place);
      if (!std::isfinite(crystal::length_of(atom.place))) {
        entry.complain("name", "the structure file has no fractional coordinates for " + label);
        return {};
      }
      if (places.size() == 1)
        setup_.remarks.push_back(fmt::format(
            "the file's occupancy of {} is {:g}, which is not used", label, atom.occupancy));
    }
    (void)number_among(entry, "name", label, labels, "label");
    return places;
  }

  void read_site(const Section& entry) {
    crystal::SiteKind& kind = crystal_.sites.emplace_back();
    entry.require("name", R"(name = "A")");
    kind.name = entry.text("name");
    if (entry.has("name") &&
        (kind.name.empty() || kind.name.size() > longest_name || kind.name.ends_with("error")))
      entry.complain("name", fmt::format("must have 1 to {} characters, and not end in \"error\"",
                                         longest_name));
    if (std::ranges::count(site_names_, kind.name) > 0)
      entry.complain("name", "another site has this name; give one entry a list of places instead");
    site_names_.push_back(kind.name);

    std::vector<Vector3> places;
    if (!entry.has("at") && section_.has("structure")) {
      if (has_cell_) places = places_of_label(entry, kind.name);
    } else if (entry.require("at", "at = [0, 0, 0], in fractions of the cell's edges")) {
      constexpr Bounds fractions{-1000, 1000};
      for (const std::vector<double>& row : read_rows(entry, "at")) {
        if (row.size() == crystal_.cell.dimensions &&
            std::ranges::all_of(row, [&](double x) { return fractions.hold(x); })) {
          std::ranges::copy(row, places.emplace_back().begin());
        } else if (has_cell_) {
          entry.complain("at", fmt::format("a place needs {} fractions of the cell's edges",
                                           crystal_.cell.dimensions));
        }
      }
    }
    for (const Vector3& place : places) {
      if (kind.positions.size() <= crystal::most_sites_in_cell)
        std::ranges::copy(group_.orbit(place), std::back_inserter(kind.positions));
    }

    Calls calls;
    if (!entry.has("energy") || entry.find("energy")->kind != Value::Kind::table) {
      kind.energies.assign(crystal_.species, read_energy(entry, "energy", calls));
    } else {
      kind.energies.resize(crystal_.species);
      const Section energies = entry.child("energy");
      for (const Value& item : energies.items()) {
        kind.energies[number_among(entry, "energy", item.name, setup_.species, "species")] =
            read_energy(energies, item.name, calls);
      }
    }
    kind.draws = calls.draws;
  }

  static Range read_distances(const Section& entry) {
    entry.require("within", "within = 1.1, a distance in the cell's unit");
    const Range distances{entry.has("beyond") ? entry.number("beyond") : 0, entry.number("within")};
    if (distances.least >= distances.most) entry.complain("beyond", "must be less than within");
    return distances;
  }

  void read_pair(const Section& entry) {
    entry.require("energy", "energy = 0.5, which repels if it is positive");
    crystal::PairEnergy& pair = crystal_.pairs.emplace_back(
        crystal::PairEnergy{read_distances(entry), entry.number("energy")});
    if (!entry.has("species")) return;
    const std::vector<std::string> names = read_names(entry, "species");
    if (!names.empty() && names.size() != 2)
      entry.complain("species", R"(needs two names, as in ["Li", "Li"])");
    for (std::size_t i = 0; names.size() == 2 && i < 2; ++i)
      pair.species[i] = 1U << number_among(entry, "species", names[i], setup_.species, "species");
  }

  void read_hop(const Section& entry) {
    crystal::HopKind& hop = crystal_.hops.emplace_back();
    if (entry.require("between", R"(between = ["A", "A"], the names of two sites)")) {
      const std::vector<std::string> names = read_names(entry, "between");
      if (!names.empty() && names.size() != 2)
        entry.complain("between", R"(needs two names, as in ["A", "A"])");
      for (std::size_t i = 0; names.size() == 2 && i < 2; ++i)
        hop.between[i] = number_among(entry, "between", names[i], site_names_, "site");
    }
    hop.distances = read_distances(entry);
    if (entry.has("species")) {
      hop.species = 0;
      for (const std::string& name : read_names(entry, "species"))
        hop.species |= 1U << number_among(entry, "species", name, setup_.species, "species");
    }
    hop.prefactor = entry.number("prefactor");
    if (hop.prefactor == 0) hop.species = 0;
    Calls calls;
    hop.barrier = read_energy(entry, "barrier", calls);
    hop.draws = calls.draws;
    hop.counts = calls.counts;
    const std::string law = entry.choice("law");
    hop.law = law == "saddle"       ? crystal::RateLaw::saddle
              : law == "metropolis" ? crystal::RateLaw::metropolis
                                    : crystal::RateLaw::midpoint;
  }

  void read_options() {
    const std::vector<double> cells = section_.numbers("supercell");
    if (cells.size() == crystal_.cell.dimensions) {
      crystal_.smallest_box = {1, 1, 1};
      std::ranges::transform(cells, crystal_.smallest_box.begin(),
                             [](double count) { return static_cast<i32>(count); });
    } else if (has_cell_ && !cells.empty()) {
      section_.complain("supercell", "needs a number of cells for each edge");
    }
    setup_.options.longest_window = section_.number("longest_window");
    setup_.options.flicker_cap = section_.number("flicker_cap");
  }

  void build() {
    const double first_kT = setup_.kT({});
    if (!limits::size.hold(first_kT)) {
      section_.complain("kT", fmt::format("is {} at t = 0, and must be positive", first_kT));
      return;
    }
    try {
      auto medium = std::make_shared<const crystal::Medium>(crystal_);
      const crystal::Landscape landscape(medium->lattice, medium->box(0), first_kT, {});
      setup_.medium = std::move(medium);
      for (const std::string& doubt : doubts_about(setup_.medium->lattice, landscape))
        reading_.warnings.push_back(setup_.home + ": " + doubt);
    } catch (const crystal::CrystalError& error) {
      (error.list.empty() ? section_ : entry_of(error.list, error.entry))
          .complain(error.key, error.what());
    }
  }

  const Section& section_;
  Reading& reading_;
  std::size_t mistakes_;  ///< that the file had before
  CrystalSetup setup_;
  crystal::Crystal crystal_;
  bool has_cell_ = false;
  SpaceGroup group_;
  std::vector<Structure::Atom> atoms_;
  std::vector<std::string> site_names_;
};

}  // namespace

CrystalSetup read_crystal_keys(const Section& section) { return CrystalReader(section).read(); }

}  // namespace fluxwalk
