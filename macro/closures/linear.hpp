#pragma once
// The closure of walkers that ignore one another: free ones, and those in pore images. Their flux
// is linear in the concentrations, with a coefficient that boxes measure.

#include <optional>

#include "kernels/free/colour.hpp"
#include "kernels/porous/porous.hpp"
#include "macro/closures/clock.hpp"
#include "macro/closures/fitted_flux.hpp"

namespace fluxwalk {

struct Material {
  Field diffusivity;
  Point velocity{};
  double porosity = 1;
  std::vector<Passage> passages{};  ///< by grid axis, for a pore image; none for free walkers
};

class LinearClosure : public Closure {
 public:
  /// `cell_materials` indexes `materials` for each cell.
  LinearClosure(Engine& engine, const Sampling& sampling, bool tabulated, const Mesh& mesh,
                std::vector<Material> materials, const std::vector<std::uint8_t>& cell_materials);

  [[nodiscard]] Traits traits() const override;
  void evaluate(const Query& query, std::size_t first, std::span<const FaceState> states,
                std::span<FaceFlux> fluxes) const override;
  void begin_step(const States& states) override;
  [[nodiscard]] std::vector<double> save() const override;
  void restore(const std::vector<double>& saved) override;
  [[nodiscard]] std::vector<ClosureRow> rows() const override;

 private:
  /// The measurements that the two halves of a link use.
  struct Sites {
    u32 low;
    u32 high;
  };

  void assign_sites();
  [[nodiscard]] Weights weights(const Query& query, std::size_t number,
                                const FaceState& state) const;

  Engine& engine_;
  Sampling sampling_;
  bool tabulated_;
  const Mesh& mesh_;
  std::vector<Material> materials_;
  std::vector<std::uint8_t> cell_materials_;
  Clock clock_;
  std::vector<Sites> sites_;       ///< by link
  std::vector<u32> table_sites_;   ///< when tabulated: by material, then by axis
  std::size_t free_sites_ = 0;     ///< They come first.
  std::vector<u32> porous_sites_;  ///< the passage of each
  ColourSampler colour_;
  std::optional<PorousSampler> porous_;
  Samples samples_;  ///< the diffusivity relative to the clock, by site
  bool measured_ = false;
};

}  // namespace fluxwalk
