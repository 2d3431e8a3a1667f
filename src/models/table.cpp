#include "src/models/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fluxwalk {

extern const ModelKind free_model;
extern const ModelKind porous_model;
extern const ModelKind lattice_gas_model;
extern const ModelKind rule_model;
extern const ModelKind crystal_model;

std::span<const ModelKind* const> all_models() {
  static constexpr std::array table{&free_model, &porous_model, &lattice_gas_model, &rule_model,
                                    &crystal_model};
  return table;
}

namespace {

/// Stands in for walkers that name no model, so that the rest of the file can still be checked.
class UnnamedModel : public Model {
 public:
  [[nodiscard]] Cost cost(const Sampling& /*sampling*/) const override { return {0, 0, 0}; }
};

}  // namespace

std::shared_ptr<const Model> read_model(const Section& section, std::size_t dimensions,
                                        ImageCache& images) {
  if (!section.exists()) return std::make_shared<UnnamedModel>();
  std::vector<std::string_view> others;
  for (const ModelKind* kind : all_models().subspan(1)) others.push_back(kind->name);
  section.require("model", fmt::format(R"(model = "{}"; the others are "{}")",
                                       all_models()[0]->name, fmt::join(others, R"(", ")")));
  const std::string name = section.choice("model");
  section.refuse_unknown(name);
  for (const ModelKind* kind : all_models()) {
    if (kind->name != name) continue;
    const std::shared_ptr<Model> model = kind->read(section, dimensions, images);
    model->kind = kind;
    if (section.has("solubility"))
      model->material.solubility = section.field("solubility", may_use::place | may_use::time);
    if (section.has("solubility_exponent"))
      model->material.solubility_exponent = section.number("solubility_exponent");
    return model;
  }
  return std::make_shared<UnnamedModel>();
}

}  // namespace fluxwalk
