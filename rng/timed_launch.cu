// The host's side of launch_timer.hpp.

#include <algorithm>
#include <bit>
#include <utility>

#include "rng/device_resources.cuh"

namespace fluxwalk {
namespace {

/// Blocks that pause in one launch have all run at the same moment, so there are no more of them
/// than the GPU holds at once. A power of two spares the buffer from growing often.
std::size_t slots_for(const TimedGrid& grid, const DeviceContext::Resources& device) {
  const std::size_t resident =
      device.attribute(cudaDevAttrMultiProcessorCount) *
      std::min(device.attribute(cudaDevAttrMaxBlocksPerMultiprocessor),
               device.attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / grid.threads);
  return std::min(std::bit_ceil(grid.blocks), resident);
}

}  // namespace

void DeviceContext::Resources::launch_until_finished(
    const TimedGrid& grid, const std::function<void(const LaunchTimer&)>& launch,
    const std::function<void()>& collect) {
  limits.stop.check();
  const bool has_records = launch_records.bytes() > 0;
  LaunchRecord* records = launch_records.reserve<LaunchRecord>(2);
  if (!has_records) check_cuda(cudaMemsetAsync(records, 0, 2 * sizeof(LaunchRecord), stream.get()));
  const std::size_t slot_count = grid.saved_words > 0 ? slots_for(grid, *this) : 0;
  const std::size_t slot_words = (grid.saved_words + 3) / 4 * 4;
  u32* filled_slots = paused_work.reserve<u32>(2 * slot_count * slot_words);
  u32* empty_slots = filled_slots + slot_count * slot_words;
  u32* statuses = block_statuses.reserve<u32>(grid.blocks);
  auto* flag = reinterpret_cast<u32*>(static_cast<char*>(mailbox()) + mailbox_bytes);

  const auto launch_once = [&](bool is_first) {
    *flag = 0;
    std::swap(filled_slots, empty_slots);
    launch({.nanoseconds = static_cast<i64>(1e9 * limits.seconds),
            .record = records + timed_launches % 2,
            .next_record = records + (timed_launches + 1) % 2,
            .host_flag = flag,
            .statuses = statuses,
            .is_first = is_first ? 1U : 0U,
            .slot_count = static_cast<u32>(slot_count),
            .slot_words = static_cast<u32>(slot_words),
            .filled_slots = filled_slots,
            .empty_slots = empty_slots});
    check_cuda(cudaGetLastError());
    ++timed_launches;
  };
  // Most work fits one launch, so its results are fetched without first asking whether it did.
  launch_once(true);
  collect();
  if (*flag == 0) return;
  while (*flag != 0) {
    limits.stop.check();
    launch_once(false);
    check_cuda(cudaStreamSynchronize(stream.get()));
  }
  collect();
}

u64 DeviceContext::timed_launches() const { return resources_->timed_launches; }

}  // namespace fluxwalk
