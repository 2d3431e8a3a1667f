#include "kernels/porous/steady_tensor.hpp"

#include "kernels/porous/hopping_tracers.hpp"

namespace fluxwalk {

Tensor measure_by_clusters(const PoreCensus& census, unsigned axes, u32 replicas,
                           const std::function<Tensor(unsigned spanned)>& measure) {
  Tensor tensor{};
  for (std::size_t axis = 0; axis < 3; ++axis) tensor[axis][axis].replicas.resize(replicas);
  const unsigned open = census.percolating(axes);
  const Members columns{census.percolating(all_axes)};
  for (Members left{open}; !left.empty();) {
    const Members rows{census.spans_together(open) ? open : 1U << *left};
    const Tensor measured = measure(rows.bits);
    for (const u32 row : rows) {
      for (const u32 column : columns) {
        tensor[row][column] = measured[row][column];
        // Two separate measurements must not give two values of one term.
        if (column < row && Members{open}.has(column)) tensor[row][column] = tensor[column][row];
      }
      left.remove(row);
    }
  }
  return tensor;
}

Tensor measure_hopping_tensor(Engine& engine, const Sampling& sampling, const Voxels& voxels,
                              const Connectivity& connectivity, unsigned axes) {
  return measure_by_clusters(connectivity.census, axes, sampling.replicas, [&](unsigned spanned) {
    HoppingTracers tracers(voxels, connectivity, spanned, HopRates::for_steady_state(voxels),
                           engine);
    return scaled(measure_long_time_tensor(engine, sampling, tracers, spanned),
                  tracers.mean_storage() * tracers.attempt_rate());
  });
}

}  // namespace fluxwalk
