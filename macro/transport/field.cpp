#include "macro/transport/field.hpp"

#include "kernels/formula/program.hpp"

namespace fluxwalk {

std::vector<double> values_at_centres(const Executor& host, const Field& field, const Grid& grid,
                                      std::span<const double> concentration,
                                      std::span<const double> porosity) {
  constexpr std::size_t cells_per_task = 1 << 16;
  std::vector<double> values(grid.cell_count(), field.constant_or(0));
  if (!field.varies()) return values;
  host.run_tasks((values.size() - 1) / cells_per_task + 1, [&](std::size_t task) {
    // Whatever depends on y and z alone is worked out once for a row of cells.
    const Executor own_thread;
    Program program(own_thread, {&field.formula, 1},
                    std::array{variable::x + 1, variable::x + 2, variable::time});
    const std::size_t end = std::min(values.size(), (task + 1) * cells_per_task);
    for (std::size_t first = task * cells_per_task; first < end;) {
      const Point position = grid.position(first);
      program.set_uniforms(std::array{0.0, position[1], position[2], 0.0});
      Interpreter<pack_width> interpreter(program.view());
      const std::size_t row_start = first - first % grid.cells[0];
      const std::size_t row_end = std::min(end, row_start + grid.cells[0]);
      for (; first < row_end; first = std::min(row_end, first + pack_width)) {
        for (u32 lane = 0; lane < pack_width; ++lane) {
          const std::size_t cell = std::min(first + lane, row_end - 1);
          interpreter.variable(variable::x)[lane] = grid.centre(0, cell - row_start);
          interpreter.variable(variable::concentration)[lane] =
              concentration.empty() ? 0 : concentration[cell];
          interpreter.variable(variable::porosity)[lane] = porosity.empty() ? 1 : porosity[cell];
        }
        interpreter.run();
        std::copy_n(interpreter.output(0).begin(),
                    std::min<std::size_t>(pack_width, row_end - first), &values[first]);
      }
    }
  });
  return values;
}

std::vector<u8> select_materials(const Executor& host, std::span<const Field> regions,
                                 const Grid& grid) {
  std::vector<u8> materials(grid.cell_count());
  for (std::size_t region = 0; region < regions.size(); ++region) {
    const std::vector<double> inside = values_at_centres(host, regions[region], grid);
    for (std::size_t cell = 0; cell < materials.size(); ++cell) {
      if (inside[cell] != 0) materials[cell] = static_cast<u8>(region + 1);
    }
  }
  return materials;
}

}  // namespace fluxwalk
