#include "kernels/rule/assembler.hpp"

#include <utility>

namespace fluxwalk {

std::size_t operand_count(Opcode opcode) {
  return opcode < Opcode::add ? 1 : opcode < Opcode::select ? 2 : 3;
}

Assembler::Assembler(u32 slots) {
  for (u32 slot = 0; slot < slots; ++slot)
    slots_.push_back(add({.kind = Step::Kind::slot, .number = slot}));
}

Assembler::Value Assembler::add(Step step) {
  steps_.push_back(std::move(step));
  return static_cast<Value>(steps_.size() - 1);
}

Assembler::Value Assembler::parameter(u32 number) {
  return add({.kind = Step::Kind::parameter, .number = number});
}

Assembler::Value Assembler::apply(Opcode opcode, Value a, Value b, Value c) {
  std::vector operands{a, b, c};
  operands.resize(operand_count(opcode));
  return add({Step::Kind::operation, opcode, operands});
}

Assembler::Value Assembler::look_up(Value argument, u32 table) {
  return add({Step::Kind::operation, Opcode::look_up, {argument}, table});
}

std::array<Assembler::Value, ticks_per_block> Assembler::draw(Opcode opcode, u32 block) {
  std::array<Value, ticks_per_block> values{add({Step::Kind::draw, opcode, {}, block})};
  for (u32 tick = 1; tick < ticks_per_block; ++tick)
    values[tick] = add({Step::Kind::later_tick_of_draw, opcode, {values[0]}, tick});
  return values;
}

std::vector<u32> Assembler::count_reads() const {
  std::vector<u32> reads(steps_.size());
  for (const Value value : slots_) ++reads[value];
  for (std::size_t value = steps_.size(); value-- > 0;) {
    for (const Value operand : steps_[value].operands) reads[operand] += reads[value] > 0 ? 1U : 0U;
  }
  return reads;
}

void Assembler::fuse_products() {
  const std::vector<u32> reads = count_reads();
  for (Step& step : steps_) {
    for (std::size_t i = 0; i < 2 && step.opcode == Opcode::add; ++i) {
      const Step& product = steps_[step.operands[i]];
      if (product.opcode != Opcode::multiply || reads[step.operands[i]] != 1) continue;
      step.opcode = Opcode::multiply_add;
      step.operands = {product.operands[0], product.operands[1], step.operands[1 - i]};
    }
  }
}

std::vector<RuleInstruction> Assembler::assemble(u32 parameters, u32& registers) const {
  Assembler whole = *this;
  // Slots are written one after another, so one that takes another's old value needs a copy of it.
  for (u32 slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot] < slots_.size() && slots_[slot] != slot)
      whole.set(slot, whole.apply(Opcode::copy, slots_[slot]));
  }
  whole.fuse_products();
  return whole.allocate(parameters, registers);
}

std::vector<RuleInstruction> Assembler::allocate(u32 parameters, u32& registers) const {
  std::vector<u32> reads = count_reads();
  std::vector<u32> places(steps_.size());
  std::vector<u32> free;
  u32 end = parameters + static_cast<u32>(slots_.size());
  std::vector<RuleInstruction> instructions;
  for (Value value = 0; value < steps_.size(); ++value) {
    const auto& [kind, opcode, operands, number] = steps_[value];
    if (reads[value] == 0) continue;
    if (kind == Step::Kind::parameter) {
      places[value] = number;
    } else if (kind == Step::Kind::slot) {
      places[value] = parameters + number;
    } else if (kind == Step::Kind::later_tick_of_draw) {
      places[value] = places[operands[0]] + number;
    } else if (kind == Step::Kind::draw) {
      places[value] = std::exchange(end, end + ticks_per_block);
      instructions.push_back({opcode, places[value], {number}});
    } else {
      RuleInstruction instruction{opcode, 0, {0, number}};
      for (std::size_t i = 0; i < operands.size(); ++i) {
        instruction.operands[i] = places[operands[i]];
        if (--reads[operands[i]] == 0 && steps_[operands[i]].kind == Step::Kind::operation)
          free.push_back(places[operands[i]]);
      }
      if (free.empty()) free.push_back(end++);
      instruction.result = places[value] = free.back();
      free.pop_back();
      instructions.push_back(instruction);
    }
  }
  for (u32 slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot] != slot)
      instructions.push_back({Opcode::copy, parameters + slot, {places[slots_[slot]]}});
  }
  registers = std::max(registers, end);
  return instructions;
}

}  // namespace fluxwalk
