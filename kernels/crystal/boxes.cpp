#include "kernels/crystal/boxes.hpp"

#include "kernels/engine/engine.hpp"

namespace fluxwalk::crystal {

u64 run_boxes(Engine& engine, const BoxBatch& batch, std::vector<BlockRecord>& records) {
  records.resize(batch.record_count);
  if (engine.on_gpu()) {
#ifdef FLUXWALK_CUDA
    engine.share_among_gpus(batch.tasks.size(), [&](DeviceContext& device, std::size_t first,
                                                    std::size_t count) {
      run_boxes_on_gpu(device, batch, std::span(batch.tasks).subspan(first, count), records.data());
    });
#endif
  } else {
    const Generator generator = engine.ledger().generator;
    with_width(engine.width(), [&]<int Width>() {
      engine.pool().run(batch.tasks.size(), [&](std::size_t i, std::size_t /*thread*/) {
        run_box_on_cpu<Width>(batch, batch.tasks[i], generator, records.data(), engine.stop());
      });
    });
  }
  u64 offers = 0;
  for (const BoxTask& task : batch.tasks)
    offers += (task.settling_sweeps + u64{task.blocks} / task.blocks_in_spell * task.sweeps) *
              batch.shape.site_count;
  u64 hops = 0;
  for (const BlockRecord& record : records) hops += record.hop_count;
  engine.count_steps(offers + hops);
  engine.advance();
  return hops;
}

std::vector<u32> quench_box(Engine& engine, const BoxBatch& batch) {
  std::vector<u32> occupants;
  with_width(engine.width(), [&]<int Width>() {
    occupants = quench_box_on_cpu<Width>(batch, engine.ledger().generator, engine.stop());
  });
  engine.count_steps(u64{batch.tasks[0].settling_sweeps} * batch.shape.site_count);
  engine.advance();
  return occupants;
}

}  // namespace fluxwalk::crystal
