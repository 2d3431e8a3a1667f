// The GPU's team, which is a warp, and the launch of a batch of boxes.

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/crystal/box_tables.hpp"
#include "kernels/crystal/boxes.hpp"
#include "rng/device_resources.cuh"
#include "rng/stream.hpp"

// The walk's single-precision numbers exist only in the pass that compiles for the device.
#ifdef __CUDA_ARCH__
#include "kernels/crystal/box_walk.hpp"
#endif

namespace fluxwalk::crystal {
namespace {

struct WarpTeam {
  /// A thread keeps only its own lane's value.
  template <class T>
  struct Lanes {
    T own;
    __device__ T& operator[](u32 /*lane*/) { return own; }
    __device__ const T& operator[](u32 /*lane*/) const { return own; }
  };

  static constexpr u32 words_in_team = 1;
  static constexpr u32 all = ~0U;

  u32 lane;

  __device__ u32 lanes_of(u32 /*part*/) const { return lane; }
  template <class T>
  __device__ static void put(Lanes<T>& lanes, u32 /*part*/, T word) {
    lanes.own = word;
  }
  template <class T>
  __device__ static T read(const Lanes<T>& lanes, u32 other) {
    return __shfl_sync(all, lanes.own, other);
  }

  template <class ValueOf>
  __device__ auto ask(u32 other, ValueOf value_of) const {
    return __shfl_sync(all, value_of(lane), other);
  }
  __device__ static BoxBond fetch(const BoxBond& bond) {
    const uint2 words = __ldg(reinterpret_cast<const uint2*>(&bond));
    return {words.x, words.y};
  }

  template <class Work>
  __device__ void everyone(Work work) const {
    work(lane);
  }
  /// All the lanes take every turn of these loops. Lanes that leave one early may run on alone, and
  /// are then slow to meet the others.
  template <class Work>
  __device__ void spread(u32 count, Work work) const {
#pragma unroll 1
    for (u32 first = 0; first < count; first += team_size) {
      if (first + lane < count) work(first + lane, lane);
    }
  }
  template <class Test, class Work>
  __device__ void spread_where(u32 count, Test /*test*/, Work work) const {
    spread(count, work);
  }
  template <class Work>
  __device__ void spread_both(u32 count, Work work) const {
    if (lane / 2 < count) work(lane % 2 != 0, lane / 2);
#pragma unroll 1
    for (u32 first = team_size / 2; first < count; first += team_size / 2) {
      if (first + lane / 2 < count) work(lane % 2 != 0, first + lane / 2);
    }
  }
  template <class Work>
  __device__ void once(Work work) const {
    if (lane == 0) work();
  }
  template <class Work>
  __device__ void by(u32 owner, Work work) const {
    if (lane == owner) work();
  }
  template <class Work>
  __device__ void each(u32 lanes, Work work) const {
    if ((lanes >> lane & 1) != 0) work(lane);
  }

  /// All the lanes that are still to come test at once, and again after each act.
  template <class Test, class Act>
  __device__ u32 in_order(u32 count, Test test, Act act) const {
    u32 acted = 0;
    for (u32 waiting = all >> (team_size - count);;) {
      const u32 passed = __ballot_sync(all, (waiting & 1U << lane) != 0 && test(lane));
      if (passed == 0) return acted;
      const u32 first = passed & -passed;
      waiting &= passed ^ -passed;
      acted |= first;
      act(31 - __clz(first));
    }
  }

  __device__ static i32 choose(bool condition, i32 a, i32 b) { return condition ? a : b; }
  template <class T>
  __device__ static void add(T* address, T value) {
    atomicAdd(address, value);
  }
  template <class Sums>
  __device__ static Sums sum(const Lanes<Sums>& lanes) {
    Sums sums = lanes.own;
#pragma unroll 1
    for (u32 half = team_size / 2; half > 0; half /= 2) {
#pragma unroll
      for (u32 i = 0; i < std::tuple_size_v<Sums>; ++i)
        sums[i] += __shfl_xor_sync(all, sums[i], half);
    }
    return sums;
  }
  __device__ static void meet() { __syncwarp(); }
};

struct Launch {
  BoxShape shape;
  GeometryTables geometry;
  const u32* samples;
  const BoxTask* tasks;
  u32 task_count;
  u32* tasks_taken;
  BlockRecord* records;
  u32* scratch;
  u32 tally_words;
  u32 scratch_words;  ///< of each block of threads
  bool has_tree_in_shared_memory;
};

/// The start of a box's shared memory. Its state and its tree follow, if they fit. A box that
/// pauses saves this and such a state; its scratch memory stays as it is.
struct alignas(16) SharedHeader {
  BoxBookmark bookmark;
  BoxTask task;
  SampleTables sample;
};

/// Asking for this many boxes on a multiprocessor limits each thread's registers. Only some GPUs
/// can hold more than 16 blocks of threads.
template <HopSearch Search>
constexpr u32 resident_boxes =
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    Search == HopSearch::tries ? 32 : 20;
#else
    16;
#endif

/// Each block of threads takes the next task when it is free, and its scratch memory stays in the
/// cache.
template <HopSearch Search, bool HasStateInSharedMemory>
__global__ void __launch_bounds__(team_size, resident_boxes<Search>)
    box_kernel(const __grid_constant__ Launch launch, const curandStatePhilox4_32_10_t* state,
               const __grid_constant__ LaunchTimer timer) {
#ifdef __CUDA_ARCH__
  if (!timer.admit()) return;
  extern __shared__ __align__(16) u32 shared_memory[];
  // The compiler would work these two out again wherever they are used, from registers that are
  // slow to read. It cannot see through an exchange between lanes.
  const WarpTeam team{__shfl_sync(WarpTeam::all, threadIdx.x, threadIdx.x)};
  auto* header = static_cast<SharedHeader*>(__cvta_shared_to_generic(
      __shfl_sync(WarpTeam::all, static_cast<u32>(__cvta_generic_to_shared(shared_memory)), 0)));
  BoxTask& task = header->task;
  SampleTables& sample = header->sample;
  u32* shared = reinterpret_cast<u32*>(header + 1);
  const BoxShape& shape = launch.shape;
  const u32 tree_words = shape.level_start[shape.levels];
  u32* own = launch.scratch + std::size_t{blockIdx.x} * launch.scratch_words;
  u32* after_tallies = own + launch.tally_words;
  u32* tree =
      launch.has_tree_in_shared_memory ? shared + (shape.state_words() + 3) / 4 * 4 : after_tallies;
  const BoxMemory memory{HasStateInSharedMemory ? shared : after_tallies + tree_words,
                         reinterpret_cast<float*>(tree), reinterpret_cast<i32*>(own)};
  const auto copy_box = [&](u32* to, const u32* from) {
    __syncwarp();
    team.spread(timer.slot_words, [&](u32 i, u32 /*lane*/) { to[i] = from[i]; });
    __syncwarp();
  };
  // Every lane writes the same bookmark, since a branch for that would cost what `pause` warns of.
  const auto pauses = [&](auto bookmark) {
    if (!timer.is_due()) return false;
    header->bookmark = bookmark();
    return true;
  };
  header->bookmark = {};
  if (timer.saved_work() != nullptr) copy_box(reinterpret_cast<u32*>(header), timer.saved_work());
  for (;; header->bookmark = {}) {
    __syncwarp();
    const bool takes_task = threadIdx.x == 0 && header->bookmark.drawn == 0;
    const u32 number =
        __shfl_sync(WarpTeam::all, takes_task ? atomicAdd(launch.tasks_taken, 1) : 0, 0);
    if (number >= launch.task_count) return;
    __syncwarp();
    if (takes_task) {
      task = launch.tasks[number];
      sample = SampleTables::in(launch.samples, task);
    }
    __syncwarp();
    const BoxState<WarpTeam> box{team, shape, task, launch.geometry, sample, memory};
    if (run_box<Search>(box, generator_of(*state), launch.records + task.first_record,
                        header->bookmark, pauses))
      break;
    __syncwarp();
  }
  copy_box(timer.pause(), reinterpret_cast<const u32*>(header));
#endif
}

/// Returns when the boxes are done. The host does `meanwhile` at least once while they run.
template <HopSearch Search>
void launch_boxes(DeviceContext::Resources& device, Launch launch,
                  const std::function<void()>& meanwhile) {
  constexpr int least_boxes_with_tree = 16;  // on a multiprocessor; else its tree stays global
  constexpr std::size_t reserved_bytes = 2048;
  constexpr std::size_t most_scratch_words = std::size_t{1} << 28;
  if (launch.task_count == 0) return;
  const std::size_t room =
      device.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - reserved_bytes;
  const u32 state_words = (launch.shape.state_words() + 3) / 4 * 4;
  const u32 tree_words = launch.shape.level_start[launch.shape.levels];
  const bool state_fits = sizeof(SharedHeader) + state_words * sizeof(u32) <= room;
  launch.has_tree_in_shared_memory =
      Search == HopSearch::tree &&
      (state_words + tree_words) * sizeof(u32) * least_boxes_with_tree <= room;
  launch.scratch_words = launch.tally_words + tree_words + state_words;
  const std::size_t shared_bytes =
      sizeof(SharedHeader) + sizeof(u32) * ((state_fits ? state_words : 0) +
                                            (launch.has_tree_in_shared_memory ? tree_words : 0));

  const auto kernel = state_fits ? box_kernel<Search, true> : box_kernel<Search, false>;
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(room)));
  int resident = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, team_size, shared_bytes));
  const std::size_t blocks = std::min({std::size_t{launch.task_count},
                                       resident * device.attribute(cudaDevAttrMultiProcessorCount),
                                       most_scratch_words / launch.scratch_words});
  launch.scratch = device.scratch.reserve<u32>(blocks * launch.scratch_words);
  check_cuda(cudaMemsetAsync(launch.tasks_taken, 0, sizeof(u32), device.stream.get()));
  const std::size_t saved_words =
      sizeof(SharedHeader) / sizeof(u32) + (state_fits ? state_words : 0);
  device.launch_until_finished(
      {blocks, team_size, saved_words},
      [&](const LaunchTimer& timer) {
        kernel<<<blocks, team_size, shared_bytes, device.stream.get()>>>(launch, device.state(),
                                                                         timer);
      },
      [&] {
        meanwhile();
        check_cuda(cudaStreamSynchronize(device.stream.get()));
      });
}

void run_tasks(DeviceContext::Resources& device, Launch launch, std::span<BoxTask> tasks,
               const std::function<void()>& meanwhile) {
  const auto with_tree = std::ranges::stable_partition(
      tasks, [](const BoxTask& task) { return task.search == HopSearch::tries; });
  launch.tasks = device.upload(device.boxes, tasks.data(), tasks.size());
  launch.task_count = static_cast<u32>(tasks.size() - with_tree.size());
  launch_boxes<HopSearch::tries>(device, launch, meanwhile);
  launch.tasks += launch.task_count;
  launch.task_count = static_cast<u32>(with_tree.size());
  launch_boxes<HopSearch::tree>(device, launch, meanwhile);
}

}  // namespace

void run_boxes_on_gpu(DeviceContext& context, const BoxBatch& batch, std::span<const BoxTask> tasks,
                      BlockRecord* records) {
  DeviceContext::Resources& device = context.resources();
  const u32 first_record = tasks.front().first_record;
  const u32 record_count = tasks.back().first_record + tasks.back().blocks - first_record;
  std::vector<BoxTask> own(tasks.begin(), tasks.end());
  u32 bond_kinds = 0;
  for (BoxTask& task : own) {
    task.first_record -= first_record;
    bond_kinds = std::max(bond_kinds, task.layout.bond_kinds);
  }
  const Launch launch{
      .shape = batch.shape,
      .geometry = GeometryTables::in(device.mirror(batch.geometry), batch.shape),
      .samples = device.upload(device.parameters, batch.samples.data(), batch.samples.size()),
      .tasks_taken = device.box_tallies.reserve<u32>(1),
      .records = device.lane_tallies.reserve<BlockRecord>(record_count),
      .tally_words = tally_words(batch.shape, bond_kinds)};
  context.fill_with_zeros(launch.records, record_count * sizeof(BlockRecord));

  // The last sixth of a large batch runs while the records of the rest travel to the host.
  constexpr std::size_t large_batch = 1 << 14;
  const std::size_t early_tasks = own.size() < large_batch ? 0 : own.size() / 6 * 5;
  const u32 early_records = own[early_tasks].first_record;
  if (early_tasks > 0) run_tasks(device, launch, std::span(own).first(early_tasks), [] {});
  u32 to_fetch = early_records;
  run_tasks(device, launch, std::span(own).subspan(early_tasks), [&] {
    check_cuda(cudaMemcpy(records + first_record, launch.records,
                          std::exchange(to_fetch, 0) * sizeof(BlockRecord),
                          cudaMemcpyDeviceToHost));
  });
  device.download(records + first_record + early_records, launch.records + early_records,
                  record_count - early_records);
}

}  // namespace fluxwalk::crystal
