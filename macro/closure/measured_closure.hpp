#pragma once
// The closure of every model whose boxes measure the coefficients of the flux law.
//
// When tabulated, each material and axis is measured once, and coefficients that depend on the
// concentration go into a table. When concurrent, a fresh box at each face sets the size of its
// coefficients in every step, and a table only says how they change with the concentration.

#include <deque>
#include <memory>
#include <optional>

#include "macro/closure/closure.hpp"
#include "macro/closure/temperature_table.hpp"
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
    bool sides_give_activity = false;
    double end_time = 0;
  };

  /// A model that follows the concentration must have one material. A material of no model gets no
  /// boxes.
  MeasuredClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
                  Description description);

  [[nodiscard]] ClosureTraits traits() const override;
  [[nodiscard]] std::span<const Material> materials() const override { return given_.materials; }
  [[nodiscard]] ClosureView view() const override;
  void find_materials_at(double time, const Executor& executor,
                         MaterialsAtTime& materials) const override;
  void begin_step(const States& states) override;
  bool cover(std::span<const Range> concentrations, u32 species) override;
  void sharpen(double factor) override;
  [[nodiscard]] std::vector<double> save() const override;
  void restore(const std::vector<double>& saved) override;
  [[nodiscard]] std::vector<ClosureRow> rows() const override;

 private:
  /// The boxes of one model. Sites are numbered through all the models.
  struct Boxes {
    std::vector<BoxState> states;
    std::size_t first_site = 0;

    // The rest is for a model that follows the concentration.
    std::optional<TemperatureTable> table;
    /// By site: its face, and the share of the face's high end in its occupancy.
    std::vector<std::pair<u32, double>> faces;
    std::vector<CoefficientTable::Node> fresh;  ///< by site
  };

  void assign_sites(const Mesh& mesh);
  void upload_materials();

  /// Points the graded materials' views to `depth_tables_`.
  void upload_depth_tables();

  /// Gives the guide each material's mean over its sites in solution 0, along each axis.
  void find_guide_factors();

  void measure_fresh_boxes(std::size_t model, const std::vector<FaceState>& faces);

  /// Sets the factors by which the fresh boxes differ from the table.
  void compare_with_table(const Boxes& boxes);

  /// Those of one material's table at one kT.
  void append_rows(std::size_t region, const CoefficientTable& table,
                   std::vector<ClosureRow>& rows) const;

  /// What outlives a step of the models without a table.
  [[nodiscard]] std::vector<double> save_factors() const;
  void restore_factors(const std::vector<double>& saved);

  [[nodiscard]] double capacity_of(std::size_t model) const {
    return given_.materials[given_.models[model].materials[0]].capacity;
  }

  Engine& engine_;
  const Executor& executor_;
  Description given_;

  std::vector<MaterialView> material_views_;
  std::deque<Boxes> boxes_;  ///< by model
  bool has_tables_ = false;
  std::size_t edition_ = 0;  ///< It rises whenever the materials' views change.
  std::size_t sites_ = 0;
  bool measured_ = false;
  bool has_guide_factors_ = false;
  std::vector<double> tabulated_factors_;  ///< the host's copy
  std::vector<DepthTable> depth_tables_;   ///< by site, if any material is graded

  Array<MaterialView> materials_;
  std::deque<Array<double>> uploaded_depth_tables_;
  Array<u8> cell_material_;
  Array<FaceSites> face_sites_;
  RowArray diffusivity_factor_;
  RowArray drift_factor_;
};

}  // namespace fluxwalk
