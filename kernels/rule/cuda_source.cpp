#include "kernels/rule/cuda_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "kernels/rule/assembler.hpp"

namespace fluxwalk {
namespace {

/// NVRTC has no standard library. The first three give the little of it that the others use.
// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts them
constexpr KernelHeader headers[] = {
    {"cstddef", "#pragma once\nnamespace std { using size_t = decltype(sizeof(0)); }"},
    {"cstdint",
     "#pragma once\nnamespace std { using uint8_t = unsigned char; using uint16_t = unsigned short;"
     "using uint32_t = unsigned; using uint64_t = unsigned long long; using int32_t = int;"
     "using int64_t = long long; }"},
    {"array",
     "#pragma once\nnamespace std { template <class T, int N> struct array { T values[N];"
     "T& operator[](int i) { return values[i]; }"
     "const T& operator[](int i) const { return values[i]; } }; }"},
#include "rule_headers.inc"
};

std::string statement(const RuleInstruction& instruction) {
#define FLUXWALK_NAME(name) #name,
  static constexpr std::array names{FLUXWALK_UNARY_OPCODES(FLUXWALK_NAME)
                                        FLUXWALK_BINARY_OPCODES(FLUXWALK_NAME)
                                            FLUXWALK_TERNARY_OPCODES(FLUXWALK_NAME) "look_up",
                                    FLUXWALK_DRAW_OPCODES(FLUXWALK_NAME)};
#undef FLUXWALK_NAME
  const auto& [opcode, result, operands] = instruction;
  const char* name = names.at(static_cast<std::size_t>(opcode));
  if (opcode > Opcode::look_up) {
    return fmt::format(
        "{{ const Block<Real> drawn = single::{}(stream.block(block + {}), mirror);"
        " r[{}] = drawn[0]; r[{}] = drawn[1]; r[{}] = drawn[2]; r[{}] = drawn[3]; }}",
        name, operands[0], result, result + 1, result + 2, result + 3);
  }
  if (opcode == Opcode::look_up)
    return fmt::format("r[{}] = single::look_up(r[{}], tables, {});", result, operands[0],
                       operands[1]);
  return fmt::format("r[{}] = single::{}(r[{}]);", result, name,
                     fmt::join(std::span(operands).first(operand_count(opcode)), "], r["));
}

std::string section(const char* name, std::span<const RuleInstruction> instructions) {
  std::string text = fmt::format(
      "  static FLUXWALK_INLINE void {}(float* r, const Stream<u32>& stream, u32 block, u32 mirror,"
      " const u32* tables) {{\n",
      name);
  for (const RuleInstruction& instruction : instructions)
    text += "    " + statement(instruction) + "\n";
  return text + "  }\n";
}

/// The registers whose values outlast a section: those that some section writes, and that either
/// the back end reads or a section reads before it has written them. Saving any others at a pause
/// would keep them alive throughout the walk, and leave room for fewer threads.
std::vector<u32> lasting_registers(const RuleProgramView& program) {
  std::set<u32> written;
  std::set<u32> read_first;
  for (const auto& instructions : {program.start, program.advance, program.mark}) {
    std::set<u32> written_here;
    for (const auto& [opcode, result, operands] : instructions) {
      const bool is_draw = opcode > Opcode::look_up;
      const std::size_t reads = is_draw ? 0 : opcode == Opcode::look_up ? 1 : operand_count(opcode);
      for (const u32 operand : std::span(operands).first(reads)) {
        if (!written_here.contains(operand)) read_first.insert(operand);
      }
      for (u32 i = 0; i < (is_draw ? ticks_per_block : 1); ++i) written_here.insert(result + i);
    }
    written.merge(written_here);
  }
  std::erase_if(read_first, [&](u32 number) { return !written.contains(number); });
  for (u32 i = 0; i < 2 * program.layout.axes; ++i)
    read_first.insert(program.outputs.displacement + i);
  for (u32 i = 0; i < program.layout.marks; ++i) read_first.insert(program.outputs.marks + i);
  read_first.insert(program.outputs.fault);
  return {read_first.begin(), read_first.end()};
}

std::size_t words_to_save(const SumLayout& layout, std::size_t registers) {
  constexpr std::size_t bookmark_words = 4;  // with its padding
  const std::size_t sums = std::size_t{walkers_per_burst / walkers_per_warp} * layout.per_task();
  return 2 * sums + bookmark_words + registers * walkers_per_burst;
}

}  // namespace

std::size_t saved_words(const RuleProgramView& program) {
  return words_to_save(program.layout, lasting_registers(program).size());
}

KernelSource cuda_source(const RuleProgramView& program, bool can_pause) {
  // This runs for every launch. A kernel that cannot pause saves nothing, but C++ has no empty
  // arrays.
  const std::vector<u32> lasting =
      can_pause ? lasting_registers(program) : std::vector{program.outputs.fault};
  std::string visits;
  for (std::size_t i = 0; i < lasting.size(); ++i)
    visits += fmt::format(" visit({}, r[{}]);", i, lasting[i]);
  return {fmt::format(R"(#include "kernels/rule/bursts_on_gpu.cuh"
using namespace fluxwalk;
struct Program {{
  static constexpr u32 parameters = {}, registers = {}, draws_in_start = {}, draws_in_tick = {};
  static constexpr SumLayout layout{{{}, {}}};
  static constexpr OutputRegisters outputs{{{}, {}, {}}};
  static constexpr bool can_pause = {};
  static constexpr u32 lasting_registers = {};
  template <class Visit> static FLUXWALK_INLINE void for_each_lasting(float* r, Visit visit) {{{} }}
{}{}{}}};
static_assert(sizeof(ThreadWalker<Program>::Saved) <= 4 * {});
extern "C" __global__ void __launch_bounds__(walkers_per_burst) run_rule(
    const BurstTask* tasks, const float* parameters, const u32* tables, const u32* state, double* sums,
    const __grid_constant__ LaunchTimer timer) {{
  run_bursts_on_gpu<Program>(tasks, parameters, tables, state, sums, timer);
}}
)",
                      program.parameters, program.registers, program.draws_in_start,
                      program.draws_in_tick, program.layout.axes, program.layout.marks,
                      program.outputs.fault, program.outputs.displacement, program.outputs.marks,
                      can_pause, lasting.size(), visits, section("start", program.start),
                      section("advance", program.advance), section("mark", program.mark),
                      words_to_save(program.layout, lasting.size())),
          "run_rule", headers};
}

}  // namespace fluxwalk
