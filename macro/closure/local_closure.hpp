#pragma once
// Adds the materials with a local law to the closure of a species' other materials.
//
// When tabulated, the faces read the tables alone. When concurrent, a fresh box at each face sees
// that face's state in every step, and sets the coefficients there. The table then only says how
// they change within the step, and serves the guide.

#include <deque>

#include "macro/closure/local_material.hpp"
#include "macro/mesh/mesh.hpp"

namespace fluxwalk {

class LocalClosure : public Closure {
 public:
  struct Description {
    const Problem& problem;
    u32 species;
    std::span<const u8> cell_material;
    std::vector<std::shared_ptr<LocalSampler>> samplers;  ///< by material; null for the others
    Sampling sampling;
    bool tabulated;
  };

  /// `others` has all the species' materials, and measures those without a local law.
  LocalClosure(Engine& engine, const Executor& executor, const Mesh& mesh,
               std::unique_ptr<Closure> others, const Description& description);

  [[nodiscard]] ClosureTraits traits() const override;
  [[nodiscard]] std::span<const Material> materials() const override { return materials_; }
  [[nodiscard]] ClosureView view() const override;
  void find_materials_at(double time, const Executor& executor,
                         MaterialsAtTime& materials) const override {
    others_->find_materials_at(time, executor, materials);
  }
  void begin_step(const States& states) override;
  bool cover(std::span<const Range> concentrations, u32 species) override;
  void sharpen(double factor) override;
  [[nodiscard]] std::vector<double> save() const override;
  void restore(const std::vector<double>& saved) override;
  [[nodiscard]] std::vector<ClosureRow> rows() const override;

 private:
  /// The boxes of one material. Sites are numbered through all the materials.
  struct Boxes {
    std::size_t material;
    LocalMaterial law;
    std::vector<Face> faces{};  ///< For a half cell, `low` and `high` are both its cell.
    std::vector<Point> places{};
    std::size_t first_site = 0;
    std::vector<LocalState> states{};
    std::vector<LocalMeasurement> fresh{};
  };

  void assign_sites(const Mesh& mesh, std::span<const u8> cell_material);
  void measure_fresh_boxes(Boxes& boxes, double time, std::span<const double> concentrations);

  /// Sets what the fresh boxes add to the table.
  void compare_with_table(const Boxes& boxes);
  void upload_tables();

  Engine& engine_;
  const Executor& executor_;
  const Problem& problem_;
  std::unique_ptr<Closure> others_;
  std::vector<Material> materials_;  ///< A local one has a typical measured diffusivity here.
  Sampling sampling_;
  bool tabulated_;
  bool has_advised_ = false;
  bool has_disagreed_ = false;
  std::deque<Boxes> boxes_;
  std::size_t sites_ = 0;

  Array<LocalLawView> laws_;
  Array<FaceSites> face_sites_;
  Array<LocalCoefficients> corrections_;  ///< by solution, then by site; empty until measured
};

}  // namespace fluxwalk
