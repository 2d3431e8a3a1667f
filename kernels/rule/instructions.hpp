#pragma once
// A rule as instructions on registers. The CPU interprets them, and the GPU's source is written
// from them, so both do the same operations in the same order.

#include <array>
#include <span>

#include "base/stop_token.hpp"
#include "kernels/rule/burst.hpp"
#include "rng/generator.hpp"

namespace fluxwalk {

// Each name is a function of single_precision.hpp or of burst_walk.hpp. Those of the first two
// lists are also operations of formulas.
// clang-format off
#define FLUXWALK_UNARY_OPERATIONS(X)                                                              \
  X(negate) X(abs) X(sign) X(floor) X(ceil) X(sqrt) X(exp) X(log) X(log2) X(log10) X(sin) X(cos)  \
  X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
#define FLUXWALK_BINARY_OPERATIONS(X)                                                             \
  X(add) X(subtract) X(multiply) X(divide) X(power) X(atan2) X(min) X(max) X(less)                \
  X(less_or_equal) X(equal) X(both) X(either)
#define FLUXWALK_UNARY_OPCODES(X) FLUXWALK_UNARY_OPERATIONS(X) X(copy)
#define FLUXWALK_BINARY_OPCODES(X) FLUXWALK_BINARY_OPERATIONS(X) X(unequal) X(keep_nan)
#define FLUXWALK_TERNARY_OPCODES(X) X(select) X(multiply_add) X(wrap) X(first_fault)
#define FLUXWALK_DRAW_OPCODES(X) X(uniform) X(normal) X(coin)

#define FLUXWALK_ENUMERATOR(name) name,
enum class Opcode : u8 {
  FLUXWALK_UNARY_OPCODES(FLUXWALK_ENUMERATOR)
  FLUXWALK_BINARY_OPCODES(FLUXWALK_ENUMERATOR)
  FLUXWALK_TERNARY_OPCODES(FLUXWALK_ENUMERATOR)
  look_up,  ///< Its second operand is the number of a table.
  // A draw fills four registers, from the block of its section that its first operand numbers.
  FLUXWALK_DRAW_OPCODES(FLUXWALK_ENUMERATOR)
};
#undef FLUXWALK_ENUMERATOR
// clang-format on

struct RuleInstruction {
  Opcode opcode;
  u32 result;
  std::array<u32, 3> operands{};
};

/// The first registers hold the parameters, and all others are 0 when a task begins.
struct RuleProgramView {
  std::span<const RuleInstruction> start;    ///< at the beginning of a burst
  std::span<const RuleInstruction> advance;  ///< four ticks
  std::span<const RuleInstruction> mark;     ///< at each checkpoint
  u32 draws_in_start;
  u32 draws_in_tick;
  u32 parameters;
  u32 registers;
  SumLayout layout;
  OutputRegisters outputs;
  const u32* tables;
};

/// One register of all the walkers of a burst.
struct alignas(64) BurstRegister {
  std::array<float, walkers_per_burst> lanes;
};

/// The memory in which a CPU thread does a task. All of it is 0 when the task begins.
struct BurstWorkspace {
  BurstRegister* registers;
  double* warp_sums;  ///< room for the task's sums, four times over
  StopToken stop;
};

/// Writes the task's sums, and after them its highest fault. Compiled once for each vector width,
/// by bursts_on_cpu.hpp.
template <int Width>
void run_bursts_on_cpu(const RuleProgramView& program, const BurstTask& task,
                       const float* parameters, Generator generator, BurstWorkspace workspace,
                       double* sums);

}  // namespace fluxwalk
