#include "kernels/engine/executor.hpp"

#include <sys/mman.h>

#include <cstring>
#include <numeric>

#include "base/thread_pool.hpp"
#include "rng/device_context.hpp"

namespace fluxwalk {
namespace {

/// The items of one task. They take some tens of microseconds, which is about as long as it takes
/// to wake a thread.
constexpr u32 items_per_task = 4096;
static_assert(items_per_task % reduction_chunk == 0, "a task takes whole chunks");

constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

std::size_t Executor::threads() const { return pool_ != nullptr ? pool_->size() : 1; }

Executor Executor::sibling() const {
  Executor other(stop_);
  if (on_gpu()) other.own_device_ = device_->sibling();
  other.device_ = other.own_device_.get();
  return other;
}

bool Executor::shares_out(Members members, std::size_t items) const {
  return pool_ != nullptr && items * members.count() >= std::size_t{4} * items_per_task;
}

void Executor::share_out(Members members, u32 items, const RangeTask& task) const {
  if (!shares_out(members, items)) {
    for (const u32 member : members) task(member, 0, items);
    return;
  }
  ByMember<u32> numbers{};
  u32 count = 0;
  for (const u32 member : members) numbers[count++] = member;
  // Longer ranges reuse more of a stencil's neighbours, and eight for each thread balance the load.
  const std::size_t tasks_in_all = std::size_t{items} * count / items_per_task;
  const auto length = items_per_task * static_cast<u32>(std::clamp<std::size_t>(
                                           tasks_in_all / (8 * pool_->size()), 1, 32));
  const u32 ranges = (items - 1) / length + 1;
  pool_->run(std::size_t{ranges} * count, [&](std::size_t index, std::size_t /*thread*/) {
    const u32 begin = static_cast<u32>(index % ranges) * length;
    task(numbers[index / ranges], begin, std::min(begin + length, items));
  });
}

void Executor::run_tasks(std::size_t count, const std::function<void(std::size_t)>& task) const {
  run_tasks(count, count, [&](std::size_t index, std::size_t /*thread*/) { task(index); });
}

void Executor::run_tasks(std::size_t count, std::size_t most_threads,
                         const std::function<void(std::size_t, std::size_t)>& task) const {
  if (pool_ != nullptr && most_threads > 1) {
    pool_->run(count, task, most_threads);
  } else {
    for (std::size_t index = 0; index < count; ++index) task(index, 0);
  }
}

u32 Executor::exclusive_scan(u32* values, std::size_t count) const {
  fill_with_zeros(values + count, sizeof(u32));
  if (on_gpu()) {
    device_->exclusive_scan(values, count + 1);
  } else {
    std::exclusive_scan(values, values + count + 1, values, u32{0});
  }
  return download(values + count, 1)[0];
}

std::shared_ptr<void> Executor::allocate(std::size_t bytes) const {
  if (on_gpu()) return device_->allocate(bytes);
  if (bytes < huge_page)
    return {::operator new(bytes), [](void* memory) { ::operator delete(memory); }};
  // Touching a large field for the first time takes as long as several sweeps, unless its pages are
  // huge. Fields that all began at the start of a page would compete for the same lines of cache.
  constexpr std::align_val_t alignment{huge_page};
  // Two primes spread the starts over the lines.
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t lines_apart = 17;
  constexpr std::size_t starts = 61;
  const std::size_t stagger = lines_apart * cache_line * (allocations_++ % starts);
  const std::shared_ptr<void> pages(::operator new(bytes + stagger, alignment),
                                    [](void* memory) { ::operator delete(memory, alignment); });
  madvise(pages.get(), bytes + stagger, MADV_HUGEPAGE);
  return {pages, static_cast<char*>(pages.get()) + stagger};
}

void Executor::copy_bytes(void* destination, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  if (on_gpu()) {
    device_->copy(destination, source, bytes);
  } else {
    std::memcpy(destination, source, bytes);
  }
}

void Executor::copy(Members members, Rows<double> destination, Rows<const double> source,
                    std::size_t count) const {
  if (on_gpu()) {
    for (const u32 member : members) copy(destination[member], source[member], count);
    return;
  }
  share_out(members, static_cast<u32>(count), [&](u32 member, u32 begin, u32 end) {
    copy(destination[member] + begin, source[member] + begin, end - begin);
  });
}

void Executor::fill_with_zeros(void* destination, std::size_t bytes) const {
  if (bytes == 0) return;
  if (on_gpu()) {
    device_->fill_with_zeros(destination, bytes);
  } else {
    std::memset(destination, 0, bytes);
  }
}

void Executor::wait() const {
  if (on_gpu()) device_->wait();
}

}  // namespace fluxwalk
