#pragma once
// The closure of every model whose boxes measure the coefficients of the flux law.
//
// When tabulated, each material and axis is measured once, and coefficients that depend on the
// concentration go into a table. When concurrent, a fresh box at each face sets the size of its
// coefficients in every step, and a table only says how they change with the concentration.

#include <memory>
#include <optional>

#include "macro/closure/closure.hpp"
#include "macro/closure/coefficient_table.hpp"
#include "macro/mesh/mesh.hpp"

namespace fluxwalk {

/// The materials of one model, with the sampler that measures them.
struct SampledMaterials {
  std::shared_ptr<Sampler> sampler;
  std::vector<std::size_t> materials;  ///< their numbers, in the order of the sampler's variants
};

class MeasuredClosure : public Closure {
 public:
  struct Description {
    std::vector<Material> materials;
    std::span<const u8> cell_material;
    std::vector<SampledMaterials> models;  ///< They draw their random numbers in this order.
    Sampling sampling;
    bool tabulated = false;
  };

  /// A model that follows the concentration must be the only one, and have one material.
  MeasuredClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                  Description description);

  [[nodiscard]] ClosureTraits traits() const override;
  [[nodiscard]] std::span<const Material> materials() const override { return given_.materials; }
  [[nodiscard]] ClosureView view() const override;
  void begin_step(const States& states) override;
  bool cover(const Range& range) override;
  void sharpen(double factor) override;
  [[nodiscard]] std::vector<double> save() const override;
  void restore(const std::vector<double>& saved) override;
  [[nodiscard]] std::vector<ClosureRow> rows() const override;

 private:
  void assign_sites(const Mesh& mesh);
  void upload_materials();

  /// Gives the guide each material's mean over its sites in solution 0, along each axis.
  void find_guide_factors();

  /// Sets the factors by which the fresh boxes differ from the table.
  void compare_with_table();

  Engine& engine_;
  const Executor& executor_;
  Description given_;

  std::vector<MaterialView> material_views_;
  std::vector<std::vector<BoxState>> boxes_;  ///< by model; sites are numbered through them all
  std::size_t sites_ = 0;
  bool measured_ = false;
  bool has_guide_factors_ = false;
  std::vector<double> tabulated_factors_;  ///< the host's copy

  std::optional<CoefficientTable> table_;
  std::vector<u32> site_faces_;                ///< with a table
  std::vector<CoefficientTable::Node> fresh_;  ///< with a table, by site

  Array<MaterialView> materials_;
  Array<u8> cell_material_;
  Array<FaceSites> face_sites_;
  RowArray diffusivity_factor_;
  RowArray drift_factor_;
};

}  // namespace fluxwalk
