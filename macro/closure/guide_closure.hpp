#pragma once
// The coefficients of another closure's guide, on any grid. It runs no walkers of its own.

#include "kernels/engine/executor.hpp"
#include "macro/closure/closure.hpp"

namespace fluxwalk {

class GuideClosure : public Closure {
 public:
  /// `source` must outlive this. Solution 0 reads this row of a table.
  GuideClosure(const Executor& executor, const Closure& source, std::span<const u8> cell_material,
               std::size_t table_row)
      : source_(source), table_row_(table_row) {
    cell_material_.assign(executor, cell_material);
  }

  [[nodiscard]] ClosureTraits traits() const override {
    ClosureTraits own = source_.traits();
    own.follows_state = own.averaged = false;
    return own;
  }
  [[nodiscard]] std::span<const Material> materials() const override { return source_.materials(); }
  [[nodiscard]] ClosureView view() const override {
    const ClosureView theirs = source_.view();
    return {theirs.materials, cell_material_.data(), nullptr, {}, {}, {}, 0,
            table_row_,       theirs.local_laws};
  }
  void find_materials_at(double time, const Executor& executor,
                         MaterialsAtTime& materials) const override {
    source_.find_materials_at(time, executor, materials);
  }
  void begin_step(const States& /*states*/) override {}

 private:
  const Closure& source_;
  std::size_t table_row_;
  Array<u8> cell_material_;
};

}  // namespace fluxwalk
