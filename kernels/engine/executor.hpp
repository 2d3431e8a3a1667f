#pragma once
// Runs data-parallel kernels on a GPU or on CPU threads, and owns the memory that they work on.

#include <algorithm>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/stop_token.hpp"
#include "kernels/engine/data_parallel.hpp"

namespace fluxwalk {

class ThreadPool;

/// One executor serves one calling thread at a time. Its results depend on the kernel and its data,
/// and neither on the back end nor on the number of threads.
class Executor {
 public:
  /// On the calling thread alone.
  explicit Executor(StopToken stop = {}) : stop_(stop) {}

  /// On the pool's threads, or on the device if there is one.
  Executor(StopToken stop, ThreadPool& pool, const DeviceContext* device = nullptr)
      : stop_(stop), pool_(&pool), device_(device) {}

  [[nodiscard]] bool on_gpu() const { return device_ != nullptr; }
  [[nodiscard]] StopToken stop() const { return stop_; }
  [[nodiscard]] std::size_t threads() const;

  /// One that can serve another thread meanwhile, in the same memory. It keeps to that thread, and
  /// on a GPU has a stream of its own.
  [[nodiscard]] Executor sibling() const;

  template <class Kernel>
  void for_each(Members members, std::size_t items, const Kernel& kernel) const;

  /// For one member whose items each take so long that even a few of them repay a thread.
  template <class Kernel>
  void for_each_long(std::size_t items, const Kernel& kernel) const;

  /// Returns each member's total to the host.
  template <class Kernel>
  ByMember<typename Kernel::Total> reduce(Members members, std::size_t items,
                                          const Kernel& kernel) const;

  /// Replaces `count` values, and one more after them, by the sum of those before. Returns the sum
  /// of all `count`.
  u32 exclusive_scan(u32* values, std::size_t count) const;

  /// Uninitialised.
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// From the host or from this executor's memory, into this executor's memory.
  template <class T>
  void copy(T* destination, const T* source, std::size_t count) const {
    copy_bytes(destination, source, count * sizeof(T));
  }

  /// Copies the first `count` values of each member's row.
  void copy(Members members, Rows<double> destination, Rows<const double> source,
            std::size_t count) const;

  /// From this executor's memory to the host. Several threads may do so at once.
  template <class T>
  void download(T* destination, const T* source, std::size_t count) const {
    copy(destination, source, count);
    wait();
  }

  template <class T>
  [[nodiscard]] std::vector<T> download(const T* source, std::size_t count) const {
    std::vector<T> values(count);
    download(values.data(), source, count);
    return values;
  }

  void fill_with_zeros(void* destination, std::size_t bytes) const;

  /// Returns when all the kernels have run.
  void wait() const;

  /// Runs tasks of the host, on this executor's threads if it has any.
  void run_tasks(std::size_t count, const std::function<void(std::size_t task)>& task) const;

  /// The same on threads that are numbered below `most_threads`.
  void run_tasks(std::size_t count, std::size_t most_threads,
                 const std::function<void(std::size_t task, std::size_t thread)>& task) const;

 private:
  using RangeTask = std::function<void(u32 member, u32 begin, u32 end)>;

  void copy_bytes(void* destination, const void* source, std::size_t bytes) const;

  /// Whether so much work repays the waking of threads.
  [[nodiscard]] bool shares_out(Members members, std::size_t items) const;

  /// Covers each member's items with ranges of whole chunks.
  void share_out(Members members, u32 items, const RangeTask& task) const;

  StopToken stop_;
  ThreadPool* pool_ = nullptr;
  const DeviceContext* device_ = nullptr;
  std::shared_ptr<const DeviceContext> own_device_;  ///< of a sibling
  mutable std::size_t allocations_ = 0;
};

/// Values in an executor's memory. It only ever grows, so that a run in progress allocates nothing.
template <class T>
class Array {
 public:
  Array() = default;
  Array(const Executor& executor, std::size_t count) { resize(executor, count); }
  Array(const Executor& executor, const std::vector<T>& values) { assign(executor, values); }
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;

  /// The values are undefined afterwards.
  void resize(const Executor& executor, std::size_t count) {
    size_ = count;
    if (count <= capacity_) return;
    // An array that has had to grow once gets room to spare, since it may well do so again.
    const std::size_t capacity = capacity_ > 0 ? count + count / 4 : count;
    memory_.reset();
    capacity_ = 0;
    memory_ = executor.allocate(capacity * sizeof(T));
    capacity_ = capacity;
  }

  void assign(const Executor& executor, std::span<const T> values) {
    resize(executor, values.size());
    executor.copy(data(), values.data(), size_);
  }

  /// Null while it is empty.
  [[nodiscard]] T* data() const { return size_ > 0 ? static_cast<T*>(memory_.get()) : nullptr; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Equally long rows of numbers in an executor's memory, one for each member or solution.
class RowArray {
 public:
  RowArray() = default;
  RowArray(const Executor& executor, std::size_t rows, std::size_t length) {
    resize(executor, rows, length);
  }

  /// The values are undefined afterwards.
  void resize(const Executor& executor, std::size_t rows, std::size_t length) {
    values_.resize(executor, rows * length);
    length_ = length;
  }

  [[nodiscard]] Rows<double> rows() const { return {values_.data(), length_}; }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  double* operator[](std::size_t row) const { return rows()[row]; }

 private:
  Array<double> values_;
  std::size_t length_ = 0;
};

namespace cpu_launch {

/// The kernel is taken by value, so that its members stay in registers.
template <class Kernel>
__attribute__((noinline, flatten)) void for_range(const Kernel kernel, u32 member, u32 begin,
                                                  u32 end) {
  const auto run = [&](const auto& version, u32 from, u32 to) FLUXWALK_INLINE_LAMBDA {
    FLUXWALK_INDEPENDENT_ITERATIONS
    for (u32 item = from; item < to; ++item) version(member, item);
  };
  if constexpr (requires { kernel.specialise(begin, end, run); }) {
    kernel.specialise(begin, end, run);
  } else {
    run(kernel, begin, end);
  }
}

/// The total of `count` items in the fixed tree. `add(i, total)` adds item i to its lane.
template <class Total, class Add>
FLUXWALK_INLINE Total total_in_lanes(u32 count, Add add) {
  // Only the lanes in use are initialised, since small grids have few items and many launches.
  union Lanes {
    Lanes() {}
    std::array<Total, most_reduction_lanes> totals;
  } storage;
  Total* lanes = storage.totals.data();
  const u32 used = reduction_lanes(count);
  for (u32 lane = 0; lane < used; ++lane) new (lanes + lane) Total;
  for (u32 first = 0; first < count; first += used) {
    const u32 row = std::min(used, count - first);
    FLUXWALK_INDEPENDENT_ITERATIONS
    for (u32 lane = 0; lane < row; ++lane) add(first + lane, lanes[lane]);
  }
  for (u32 half = used / 2; half > 0; half /= 2) {
    for (u32 lane = 0; lane < half; ++lane) lanes[lane].include(lanes[lane + half]);
  }
  return lanes[0];
}

template <class Kernel, class Total = typename Kernel::Total>
__attribute__((noinline, flatten)) Total total_of_chunk(const Kernel kernel, u32 member, u32 begin,
                                                        u32 end) {
  return total_in_lanes<Total>(end - begin, [&](u32 item, Total& total) FLUXWALK_INLINE_LAMBDA {
    kernel(member, begin + item, total);
  });
}

template <class Total>
Total total_of_chunks(const Total* chunks, u32 count) {
  return total_in_lanes<Total>(count,
                               [&](u32 chunk, Total& total) { total.include(chunks[chunk]); });
}

}  // namespace cpu_launch

template <class Kernel>
void Executor::for_each(Members members, std::size_t items, const Kernel& kernel) const {
  const auto count = static_cast<u32>(items);
  if (members.empty() || count == 0) return;
#ifdef FLUXWALK_CUDA
  if (on_gpu()) return for_each_on_gpu(*device_, members, count, kernel);
#endif
  if (shares_out(members, count)) {
    share_out(members, count, [&](u32 member, u32 begin, u32 end) {
      cpu_launch::for_range(kernel, member, begin, end);
    });
  } else {
    for (const u32 member : members) cpu_launch::for_range(kernel, member, 0, count);
  }
}

template <class Kernel>
void Executor::for_each_long(std::size_t items, const Kernel& kernel) const {
  if (on_gpu()) return for_each(one_member, items, kernel);
  constexpr std::size_t per_task = 32;
  run_tasks((items + per_task - 1) / per_task, [&](std::size_t task) {
    cpu_launch::for_range(kernel, 0, static_cast<u32>(task * per_task),
                          static_cast<u32>(std::min(items, (task + 1) * per_task)));
  });
}

template <class Kernel>
ByMember<typename Kernel::Total> Executor::reduce(Members members, std::size_t items,
                                                  const Kernel& kernel) const {
  using Total = typename Kernel::Total;
  const auto count = static_cast<u32>(items);
  ByMember<Total> totals;
  if (members.empty()) return totals;
#ifdef FLUXWALK_CUDA
  if (on_gpu()) {
    reduce_on_gpu(*device_, members, count, kernel, totals.data());
    return totals;
  }
#endif
  constexpr u32 chunk = reduction_chunk;
  if (count <= chunk) {
    for (const u32 member : members)
      totals[member] = cpu_launch::total_of_chunk(kernel, member, 0, count);
    return totals;
  }
  const u32 chunks = (count - 1) / chunk + 1;
  std::vector<Total> partials(std::size_t{chunks} * members.extent());
  share_out(members, count, [&](u32 member, u32 begin, u32 end) {
    for (; begin < end; begin += chunk) {
      partials[std::size_t{member} * chunks + begin / chunk] =
          cpu_launch::total_of_chunk(kernel, member, begin, std::min(begin + chunk, end));
    }
  });
  for (const u32 member : members) {
    totals[member] = cpu_launch::total_of_chunks(&partials[std::size_t{member} * chunks], chunks);
  }
  return totals;
}

}  // namespace fluxwalk
