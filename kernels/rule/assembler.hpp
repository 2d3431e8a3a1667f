#pragma once
// Collects the operations of one section of a rule's program, and gives their values registers.

#include <vector>

#include "kernels/rule/instructions.hpp"

namespace fluxwalk {

/// The registers are the parameters, then the slots, which outlive a section, and then the rest.
class Assembler {
 public:
  using Value = u32;

  explicit Assembler(u32 slots);

  Value parameter(u32 number);

  /// The value that a slot has at this point of the section.
  [[nodiscard]] Value get(u32 slot) const { return slots_[slot]; }
  void set(u32 slot, Value value) { slots_[slot] = value; }

  /// Operands that the opcode does not take are ignored.
  Value apply(Opcode opcode, Value a, Value b = 0, Value c = 0);
  Value look_up(Value argument, u32 table);
  std::array<Value, ticks_per_block> draw(Opcode opcode, u32 block);

  /// Leaves out what no slot needs, and fuses each product that only one sum reads with that sum.
  /// Raises `registers` to the number that the instructions use.
  [[nodiscard]] std::vector<RuleInstruction> assemble(u32 parameters, u32& registers) const;

 private:
  struct Step {
    enum class Kind : u8 { parameter, slot, operation, draw, later_tick_of_draw };
    Kind kind;
    Opcode opcode = Opcode::copy;
    std::vector<Value> operands{};
    u32 number = 0;  ///< of a parameter, a slot, a table, a draw's block or its tick
  };

  Value add(Step step);

  /// How often each value is read. One that nothing needs reads none itself.
  [[nodiscard]] std::vector<u32> count_reads() const;
  void fuse_products();
  [[nodiscard]] std::vector<RuleInstruction> allocate(u32 parameters, u32& registers) const;

  std::vector<Step> steps_;  ///< by value; the first are the slots as the section finds them
  std::vector<Value> slots_;
};

/// Of an opcode that is neither a draw nor `look_up`.
std::size_t operand_count(Opcode opcode);

}  // namespace fluxwalk
