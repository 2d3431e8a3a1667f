#pragma once

#include <atomic>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "kernels/engine/batch.hpp"
#include "kernels/engine/executor.hpp"
#include "rng/device_context.hpp"

namespace fluxwalk {

/// The vector widths, in lanes, that this build has and this processor runs: some of 4, 8 and 16.
std::vector<int> usable_widths();

/// The widest of them.
int native_width();

/// Calls `call.template operator()<Width>()` for this one of the usable widths.
template <class Call>
void with_width([[maybe_unused]] int width, [[maybe_unused]] Call call) {
#ifdef FLUXWALK_HAS_WIDTH_16
  if (width == 16) return call.template operator()<16>();
#endif
#ifdef FLUXWALK_HAS_WIDTH_8
  if (width == 8) return call.template operator()<8>();
#endif
#ifdef FLUXWALK_HAS_WIDTH_4
  if (width == 4) return call.template operator()<4>();
#endif
  expect(false, "the build has this vector width");
}

struct EngineOptions {
  std::vector<int> devices;  ///< GPUs, which may repeat; none means the CPU
  std::size_t threads = 1;
  int width = native_width();
  StopToken stop{};
  double launch_seconds = LaunchLimits{}.seconds;
};

/// What a run has drawn so far.
struct Ledger {
  Generator generator;
  u64 steps = 0;        ///< walker steps
  u64 unconverged = 0;  ///< estimates that stopped short of the tolerance
};

/// Where share `share` of `shares` starts in a batch of `count` boxes.
std::size_t share_start(std::size_t count, std::size_t share, std::size_t shares);

/// Runs batches of boxes on the CPU or on some GPUs. The tallies depend on the batch and the
/// generator, and on nothing else.
class Engine {
 public:
  explicit Engine(const EngineOptions& options);

  /// Seeds a run, or takes one up where its ledger was saved.
  void start(const Ledger& ledger);
  [[nodiscard]] Ledger ledger() const { return {generator_, steps_, unconverged_}; }

  /// Hears, on any thread, that the lanes from `begin` to `end` - 1 have their tallies.
  using LanesDone = std::function<void(u64 begin, u64 end)>;

  /// One tally a box. Until `advance`, the same boxes draw the same random words.
  template <class Walk>
  void run(const Batch<Walk>& batch, std::vector<typename Walk::Tally>& tallies,
           const LanesDone& done = {});

  /// `run` on the GPUs, with room for the tallies on the host or on the first GPU.
  template <class Walk>
  void run_on_gpus(const Batch<Walk>& batch, typename Walk::Tally* tallies);

  /// Gives each GPU its share of `count` boxes, on a thread of its own.
  void share_among_gpus(
      std::size_t count,
      const std::function<void(DeviceContext&, std::size_t first, std::size_t count)>& work);

  /// Moves on to a fresh round of streams.
  void advance();

  void count_steps(u64 steps);
  void count_unconverged(u64 estimates) { unconverged_ += estimates; }

  /// Safe to read from another thread, for a progress display.
  [[nodiscard]] u64 steps() const { return steps_; }
  std::atomic<double> measured_fraction{0};  ///< of the measurement that is under way
  std::atomic<double> seconds_left{0};       ///< of the work that it has planned; 0 if unknown

  /// Hears what a measurement has to tell the user while it works.
  struct Listener {
    std::function<void(const std::string&)> note = [](const std::string& /*text*/) {};
    std::function<void(const std::string&)> warning = note;
  } listener;

  /// Set once a kernel could not be compiled at run time, so that such work stays on the CPU.
  bool lacks_runtime_compiler = false;

  [[nodiscard]] bool on_gpu() const { return !devices_.empty(); }
  [[nodiscard]] std::string backend() const { return on_gpu() ? "cuda" : "cpu"; }
  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] const std::vector<std::unique_ptr<DeviceContext>>& devices() const {
    return devices_;
  }
  ThreadPool& pool() { return pool_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] StopToken stop() const { return stop_; }
  [[nodiscard]] double launch_seconds() const { return launch_seconds_; }

  /// For data-parallel kernels: on the host's threads, and on the first GPU, which must exist.
  [[nodiscard]] Executor host_executor() { return {stop_, pool_}; }
  [[nodiscard]] Executor gpu_executor() { return {stop_, pool_, devices_.at(0).get()}; }

  /// `run` on the host's threads, whatever the back end.
  template <class Walk>
  void run_on_host(const Batch<Walk>& batch, std::vector<typename Walk::Tally>& tallies,
                   const LanesDone& done = {});

 private:
  StopToken stop_;
  std::vector<std::unique_ptr<DeviceContext>> devices_;
  ThreadPool pool_;
  ThreadPool device_threads_;
  int width_;
  double launch_seconds_;
  std::string description_;
  Generator generator_;
  std::atomic<u64> steps_{0};
  u64 unconverged_ = 0;
};

template <class Walk>
void Engine::run(const Batch<Walk>& batch, std::vector<typename Walk::Tally>& tallies,
                 const LanesDone& done) {
  if (!on_gpu()) return run_on_host(batch, tallies, done);
  tallies.resize(batch.count);
  run_on_gpus(batch, tallies.data());
  if (done) done(0, batch.count * batch.lanes);
}

template <class Walk>
void Engine::run_on_gpus([[maybe_unused]] const Batch<Walk>& batch,
                         [[maybe_unused]] typename Walk::Tally* tallies) {
  expect(on_gpu(), "the engine has a GPU");
#ifdef FLUXWALK_CUDA
  // The first GPU may still be reading the old tallies when another would write the new ones.
  if (devices_.size() > 1) devices_[0]->wait();
  share_among_gpus(batch.count, [&](DeviceContext& device, std::size_t first, std::size_t count) {
    run_on_gpu(device, batch, first, count, tallies + first);
  });
#endif
}

template <class Walk>
void Engine::run_on_host(const Batch<Walk>& batch, std::vector<typename Walk::Tally>& tallies,
                         const LanesDone& done) {
  const std::size_t lanes = batch.count * batch.lanes;
  tallies.resize(lanes);
  const Share<Walk> share{batch.settings, 0,           batch.count,
                          batch.lanes,    batch.boxes, batch.table ? batch.table->data() : nullptr,
                          tallies.data()};
  const std::size_t vectors = std::clamp<std::size_t>(lanes / (pool_.size() * 1024), 1, 16);
  with_width(width_, [&]<int Width>() {
    pool_.run_ranges(lanes, TeamWalk<Walk> ? 1 : vectors * widest_vector, [&](u64 begin, u64 end) {
      run_on_cpu<Walk, Width>(share, generator_, begin, end, stop_);
      if (done) done(begin, end);
    });
  });
  if constexpr (Walk::summed) {
    for (std::size_t box = 0; batch.lanes > 1 && box < batch.count; ++box) {
      const auto* first = &tallies[box * batch.lanes];
      tallies[box] = std::accumulate(first + 1, first + batch.lanes, *first);
    }
    tallies.resize(batch.count);
  }
}

}  // namespace fluxwalk
