#pragma once
// The closure of a lattice gas, whose coefficients depend on the concentration.

#include "macro/closures/clock.hpp"
#include "macro/closures/gas_table.hpp"

namespace fluxwalk {

struct Crowd {
  Gas gas;
  double sites = 1;   ///< the concentration of a full lattice
  Field diffusivity;  ///< of a lone particle
  Point velocity{};   ///< of a lone particle
};

/// When concurrent, a fresh box at each face sets the size of its coefficients in every step. The
/// table then only says how they change with the concentration within the step.
class CrowdedClosure : public Closure {
 public:
  CrowdedClosure(Engine& engine, const Sampling& sampling, bool tabulated, const Mesh& mesh,
                 Crowd crowd);

  [[nodiscard]] Traits traits() const override;
  void evaluate(const Query& query, std::size_t first, std::span<const FaceState> states,
                std::span<FaceFlux> fluxes) const override;
  void begin_step(const States& states) override;
  bool cover(const Range& range) override;
  [[nodiscard]] std::vector<double> save() const override { return table_.save(); }
  void restore(const std::vector<double>& saved) override { table_.restore(saved); }
  [[nodiscard]] std::vector<ClosureRow> rows() const override;

 private:
  void compare_with_table();

  bool tabulated_;
  const Mesh& mesh_;
  Crowd crowd_;
  Clock clock_;
  GasTable table_;
  std::vector<GasTable::Node> fresh_;   ///< by link
  std::vector<GasTable::Node> ratios_;  ///< of those to the table
};

}  // namespace fluxwalk
