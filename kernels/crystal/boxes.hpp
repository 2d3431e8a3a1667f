#pragma once
// Runs a batch of boxes of one size on the engine's back end.

#include <span>
#include <vector>

#include "kernels/crystal/box.hpp"
#include "kernels/engine/batch.hpp"

namespace fluxwalk {
class Engine;
}

namespace fluxwalk::crystal {

struct BoxBatch {
  BoxShape shape;
  Table geometry;
  std::vector<u32> samples{};  ///< the words of the samples and patterns that the tasks name
  std::vector<BoxTask> tasks{};
  u32 record_count = 0;

  /// Gives the task its random stream and its records.
  void add(BoxTask task) {
    task.id = static_cast<u32>(tasks.size());
    task.first_record = record_count;
    record_count += task.blocks;
    tasks.push_back(task);
  }
};

/// Gives the records of all the blocks, in memory that may be used again, and returns the number of
/// hops. The engine counts those and the bath's offers as steps, and moves on to a new round.
u64 run_boxes(Engine& engine, const BoxBatch& batch, std::vector<BlockRecord>& records);

/// The occupant of each site after the first task's box has settled, and then been cooled to
/// nothing. It runs on the host, whatever the back end.
std::vector<u32> quench_box(Engine& engine, const BoxBatch& batch);

// These are compiled for each vector width, and for the GPU.
template <int Width>
void run_box_on_cpu(const BoxBatch& batch, const BoxTask& task, Generator generator,
                    BlockRecord* records, StopToken stop);
template <int Width>
std::vector<u32> quench_box_on_cpu(const BoxBatch& batch, Generator generator, StopToken stop);
void run_boxes_on_gpu(DeviceContext& context, const BoxBatch& batch, std::span<const BoxTask> tasks,
                      BlockRecord* records);

}  // namespace fluxwalk::crystal
