#pragma once
// The CPU's side of a rule. It takes each instruction through all the walkers of a burst, which
// spreads the cost of decoding. The build compiles it for each FLUXWALK_WIDTH.

#include "kernels/rule/burst_walk.hpp"
#include "kernels/rule/instructions.hpp"

namespace fluxwalk {

template <int Width>
class BurstInterpreter {
 public:
  FLUXWALK_INLINE BurstInterpreter(const RuleProgramView& program, const BurstTask& task,
                                   Generator generator, BurstWorkspace workspace)
      : layout(program.layout),
        outputs(program.outputs),
        program_(program),
        task_(task),
        generator_(generator),
        workspace_(workspace) {}

  FLUXWALK_INLINE void take_streams(u32 burst) { burst_ = burst; }
  FLUXWALK_INLINE void clear(u32 number) { workspace_.registers[number] = {}; }
  FLUXWALK_INLINE void start() { run(program_.start, 0); }
  FLUXWALK_INLINE void advance(u32 block) {
    run(program_.advance, program_.draws_in_start + block * program_.draws_in_tick);
  }
  FLUXWALK_INLINE void mark() { run(program_.mark, 0); }
  [[nodiscard]] FLUXWALK_INLINE bool is_due() const {
    workspace_.stop.check();
    return false;
  }

  template <class Visit>
  FLUXWALK_INLINE void for_each_warp(Visit visit) {
    for (std::size_t warp = 0; warp < walkers_per_burst / walkers_per_warp; ++warp) {
      double* sums = workspace_.warp_sums + warp * layout.per_task();
      visit(
          [&](u32 number) {
            const float* lanes = &workspace_.registers[number].lanes[warp * walkers_per_warp];
            return Warp::of([&](u32 lane) { return static_cast<double>(lanes[lane]); });
          },
          [&](u32 sum, const Warp& values) { sums[sum] += values.sum(); });
    }
  }

  const SumLayout layout;
  const OutputRegisters outputs;

 private:
  static constexpr u32 vectors = walkers_per_burst / Width;

  /// A number for each walker of a warp.
  struct Warp {
    std::array<double, walkers_per_warp> lanes;

    template <class Value>
    FLUXWALK_INLINE static Warp of(Value value) {
      Warp all;
      for (u32 lane = 0; lane < walkers_per_warp; ++lane) all.lanes[lane] = value(lane);
      return all;
    }
    FLUXWALK_INLINE Warp operator-(const Warp& other) const {
      return of([&](u32 lane) { return lanes[lane] - other.lanes[lane]; });
    }
    FLUXWALK_INLINE Warp operator-(double other) const {
      return of([&](u32 lane) { return lanes[lane] - other; });
    }
    FLUXWALK_INLINE Warp operator*(const Warp& other) const {
      return of([&](u32 lane) { return lanes[lane] * other.lanes[lane]; });
    }

    /// In the order of the GPU's shuffles.
    [[nodiscard]] FLUXWALK_INLINE double sum() const {
      std::array<double, walkers_per_warp / 4> eighths;
      for (u32 i = 0; i < 8; ++i)
        eighths[i] = (lanes[i] + lanes[i + 16]) + (lanes[i + 8] + lanes[i + 24]);
      return ((eighths[0] + eighths[4]) + (eighths[2] + eighths[6])) +
             ((eighths[1] + eighths[5]) + (eighths[3] + eighths[7]));
    }
  };

  [[nodiscard]] FLUXWALK_INLINE Real* vectors_of(u32 number) const {
    return reinterpret_cast<Real*>(workspace_.registers[number].lanes.data());
  }

  /// Several streams at once hide the latency of Philox's multiplications.
  template <class Convert>
  FLUXWALK_INLINE void draw(Real* result, u32 block, Convert convert) const {
    const auto lanes = from_lanes<RealBits>([](u32 lane) { return lane; });
    std::array<Block<RealBits>, vectors> words;
    for (u32 i = 0; i < vectors; ++i)
      words[i] = stream_of(generator_, task_, burst_, lanes + i * Width).block(block);
    for (u32 i = 0; i < vectors; ++i) {
      const Block<Real> values = convert(words[i], task_.mirror);
      for (u32 tick = 0; tick < ticks_per_block; ++tick) result[tick * vectors + i] = values[tick];
    }
  }

  __attribute__((noinline, flatten)) void run(std::span<const RuleInstruction> instructions,
                                              u32 first_block) const {
    for (const RuleInstruction& instruction : instructions) {
      Real* result = vectors_of(instruction.result);
      const auto [first, second, third] = instruction.operands;
      const auto each = [&](auto function, auto... operands) {
// The narrowest vectors work out fused products and roundings lane by lane. Copies of that code
// take minutes to compile.
#if FLUXWALK_WIDTH > 4
        FLUXWALK_UNROLL
#endif
        for (u32 i = 0; i < vectors; ++i) result[i] = function(operands[i]...);
      };
      // clang-format off
#define FLUXWALK_CASE(name, ...) \
  case Opcode::name: each([](auto... values) { return single::name(values...); }, __VA_ARGS__); break;
#define FLUXWALK_UNARY(name) FLUXWALK_CASE(name, vectors_of(first))
#define FLUXWALK_BINARY(name) FLUXWALK_CASE(name, vectors_of(first), vectors_of(second))
#define FLUXWALK_TERNARY(name) FLUXWALK_CASE(name, vectors_of(first), vectors_of(second), vectors_of(third))
#define FLUXWALK_DRAW(name) \
  case Opcode::name: draw(result, first_block + first, [](const auto& words, u32 mirror) { return single::name(words, mirror); }); break;
      // clang-format on
      switch (instruction.opcode) {
        FLUXWALK_UNARY_OPCODES(FLUXWALK_UNARY)
        FLUXWALK_BINARY_OPCODES(FLUXWALK_BINARY)
        FLUXWALK_TERNARY_OPCODES(FLUXWALK_TERNARY)
        FLUXWALK_DRAW_OPCODES(FLUXWALK_DRAW)
        case Opcode::look_up:
          each([&](Real a) { return single::look_up(a, program_.tables, instruction.operands[1]); },
               vectors_of(first));
      }
    }
  }

  const RuleProgramView& program_;
  const BurstTask& task_;
  Generator generator_;
  BurstWorkspace workspace_;
  u32 burst_ = 0;
};

template <int Width>
__attribute__((flatten)) void run_bursts_on_cpu(const RuleProgramView& program,
                                                const BurstTask& task, const float* parameters,
                                                Generator generator, BurstWorkspace workspace,
                                                double* sums) {
  static_assert(Width == FLUXWALK_WIDTH);
  for (u32 i = 0; i < program.parameters; ++i) {
    for (float& lane : workspace.registers[i].lanes) lane = parameters[task.parameters + i];
  }
  BurstInterpreter<Width> walkers(program, task, generator, workspace);
  BurstBookmark mark{};
  walk_bursts(walkers, task, mark);
  const u32 count = program.layout.per_task();
  for (u32 i = 0; i < count; ++i) sums[i] = sum_of_warps(workspace.warp_sums + i, count);
  sums[count] = 0;
  for (const float line : workspace.registers[program.outputs.fault].lanes)
    sums[count] = line > sums[count] ? line : sums[count];
}

template void run_bursts_on_cpu<FLUXWALK_WIDTH>(const RuleProgramView&, const BurstTask&,
                                                const float*, Generator, BurstWorkspace, double*);

}  // namespace fluxwalk
