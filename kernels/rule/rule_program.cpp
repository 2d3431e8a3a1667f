#include "kernels/rule/rule_program.hpp"

#include <fmt/format.h>

#include <bit>

#include "kernels/rule/assembler.hpp"

namespace fluxwalk {
namespace {

using Kind = RuleProgram::Parameter::Kind;
using Value = Assembler::Value;

Opcode opcode_of(Operation operation) {
#define FLUXWALK_PAIR(name) {Operation::name, Opcode::name},
  static const std::map<Operation, Opcode> all{FLUXWALK_UNARY_OPERATIONS(
      FLUXWALK_PAIR) FLUXWALK_BINARY_OPERATIONS(FLUXWALK_PAIR) FLUXWALK_PAIR(select)};
#undef FLUXWALK_PAIR
  return all.at(operation);
}

/// Whether it can give a value that is not finite for operands of ordinary size.
bool can_fail(Operation operation) {
  using enum Operation;
  constexpr std::array risky{sqrt, exp,  log,   log2,  log10,  asin, acos,
                             sinh, cosh, acosh, atanh, divide, power};
  return std::ranges::find(risky, operation) != risky.end();
}

/// Writes the three sections of a program.
class Translator {
 public:
  explicit Translator(RuleProgram& program)
      : program_(program), rule_(program.rule), terms_(program.inputs.terms()) {
    survey_nodes();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (rule_.moves[axis]) program.axes.push_back(axis);
    }
    for (u32 number = 0; number < rule_.variables.size(); ++number) {
      if (!rule_.keeps(number)) program.watched_variables.push_back(number);
    }
    const auto take = [&](std::size_t count) {
      return std::exchange(slots_, slots_ + static_cast<u32>(count));
    };
    fault_ = take(1);
    displacement_ = take(2 * program.axes.size());
    marks_ = take(program.watched_variables.size());
    overruns_ = take(program.tables.size());
    unmoved_ = take(1);
    places_ = take(3);
    variables_ = take(rule_.variables.size());
    earlier_values_ = take(program.watched_variables.size());
    ticks_ = take(1);
  }

  void translate() {
    const std::array sections{write_start(), write_advance(), write_mark()};
    const auto first_slot = static_cast<u32>(program_.parameters.size());
    program_.start = sections[0].assemble(first_slot, program_.registers);
    program_.advance = sections[1].assemble(first_slot, program_.registers);
    program_.mark = sections[2].assemble(first_slot, program_.registers);
    program_.outputs = {first_slot + fault_, first_slot + displacement_, first_slot + marks_};
  }

 private:
  /// What can be told of a node before any walker has run.
  struct Traits {
    bool may_be_nan = false;
    bool remembers = false;  ///< It reads a variable, which may have grown beyond any bound.
  };

  void survey_nodes() {
    for (u32 number = 0; number < rule_.nodes.size(); ++number) {
      const auto& [operation, operands, value, table] = rule_.nodes[number];
      Traits own{can_fail(operation), operation == Operation::variable &&
                                          operands[0] >= rule_leaf::first_variable &&
                                          operands[0] < rule_leaf::first_draw};
      for (std::size_t i = 0; i < operand_count(operation); ++i) {
        own.may_be_nan |= traits_[operands[i]].may_be_nan;
        own.remembers |= traits_[operands[i]].remembers;
      }
      // The host makes sure that a term which does not vary is a number.
      const auto term = std::ranges::find(terms_, number, &SlowInputs::Term::node);
      if (term != terms_.end() && !term->varies) own.may_be_nan = false;
      traits_.push_back(own);
      if (operation == Operation::look_up && program_.inputs.is_fast(number) &&
          table_number(number) == program_.tables.size())
        program_.tables.push_back(rule_.nodes[operands[1]].table);
    }
  }

  [[nodiscard]] u32 table_number(u32 node) const {
    const auto& tables = program_.tables;
    return static_cast<u32>(
        std::ranges::find(tables, rule_.nodes[rule_.nodes[node].operands[1]].table) -
        tables.begin());
  }

  Value parameter(const RuleProgram::Parameter& wanted) {
    auto& all = program_.parameters;
    const auto place = static_cast<u32>(std::ranges::find(all, wanted) - all.begin());
    if (place == all.size()) all.push_back(wanted);
    return code_.parameter(place);
  }
  Value number(double value) { return parameter({Kind::number, 0, value}); }

  [[nodiscard]] bool tracks_place(u32 axis) const {
    return rule_.reads(rule_leaf::first_place + axis);
  }

  void move_in_cell(u32 axis, Value place) {
    code_.set(places_ + axis, code_.apply(Opcode::wrap, place, parameter({Kind::period, axis}),
                                          parameter({Kind::inverse_period, axis})));
  }

  Assembler write_start() {
    code_ = Assembler(slots_);
    const auto count = static_cast<u32>(rule_.draws_in_start);
    for (u32 axis = 0; axis < 3; ++axis) {
      if (!tracks_place(axis)) continue;
      move_in_cell(axis, code_.apply(Opcode::multiply, code_.draw(Opcode::uniform, count + axis)[0],
                                     parameter({Kind::period, axis})));
    }
    draw(0, count);
    evaluate_lines(true, 0, number(0));
    for (u32 i = 0; i < rule_.variables.size(); ++i)
      code_.set(variables_ + i, value_of(rule_.variables[i].first_value));
    for (u32 i = 0; i < program_.watched_variables.size(); ++i)
      code_.set(earlier_values_ + i, watched(i));
    code_.set(ticks_, number(0));
    return code_;
  }

  Assembler write_advance() {
    code_ = Assembler(slots_);
    draw(rule_.draws_in_start, rule_.draws.size());
    const bool is_tilted = std::ranges::any_of(terms_, &SlowInputs::Term::varies);
    Value offset = is_tilted ? offset_from_centre() : number(0);
    std::vector<Value> moved;
    for (u32 tick = 0; tick < ticks_per_block; ++tick) {
      evaluate_lines(false, tick, offset);
      std::vector<Value> moves;
      for (const std::size_t axis : program_.axes)
        moves.push_back(value_of(rule_.moves[axis].value_or(0)));
      std::vector<Value> next;
      for (const Rule::Variable& variable : rule_.variables)
        next.push_back(value_of(variable.next_value));
      for (u32 i = 0; i < next.size(); ++i) code_.set(variables_ + i, next[i]);
      offset = code_.apply(Opcode::subtract, offset, parameter({Kind::drift}));
      for (u32 i = 0; i < moves.size(); ++i) {
        const auto axis = static_cast<u32>(program_.axes[i]);
        if (tracks_place(axis))
          move_in_cell(axis, code_.apply(Opcode::add, code_.get(places_ + axis), moves[i]));
        offset =
            code_.apply(Opcode::multiply_add, parameter({Kind::weight, axis}), moves[i], offset);
        if (tick > 0) moves[i] = code_.apply(Opcode::add, moved[i], moves[i]);
      }
      moved = moves;
    }
    for (u32 i = 0; i < moved.size(); ++i) add_to_displacement(displacement_ + 2 * i, moved[i]);
    if (is_tilted)
      code_.set(ticks_, code_.apply(Opcode::add, code_.get(ticks_), number(ticks_per_block)));
    return code_;
  }

  Assembler write_mark() {
    code_ = Assembler(slots_);
    for (u32 i = 0; i < program_.watched_variables.size(); ++i) {
      code_.set(marks_ + i,
                code_.apply(Opcode::unequal, watched(i), code_.get(earlier_values_ + i)));
      code_.set(earlier_values_ + i, watched(i));
    }
    Value unmoved = number(1);
    for (u32 i = 0; i < program_.axes.size(); ++i)
      unmoved = code_.apply(Opcode::select, code_.get(displacement_ + 2 * i), number(0), unmoved);
    code_.set(unmoved_, unmoved);
    return code_;
  }

  [[nodiscard]] Value watched(u32 number) const {
    return code_.get(variables_ + static_cast<u32>(program_.watched_variables[number]));
  }

  /// The displacement along the gradient's axis, less the mean drift's.
  Value offset_from_centre() {
    Value sum = code_.apply(Opcode::multiply, parameter({Kind::drift}),
                            code_.apply(Opcode::negate, code_.get(ticks_)));
    for (u32 i = 0; i < program_.axes.size(); ++i) {
      sum = code_.apply(Opcode::multiply_add, parameter({Kind::weight, program_.axes[i]}),
                        code_.get(displacement_ + 2 * i), sum);
    }
    return sum;
  }

  /// Kahan's sum. The slot after this one holds what rounding has added so far.
  void add_to_displacement(u32 slot, Value move) {
    const Value before = code_.get(slot);
    const Value corrected = code_.apply(Opcode::subtract, move, code_.get(slot + 1));
    const Value after = code_.apply(Opcode::add, before, corrected);
    code_.set(slot + 1, code_.apply(Opcode::subtract, code_.apply(Opcode::subtract, after, before),
                                    corrected));
    code_.set(slot, after);
  }

  void draw(std::size_t first, std::size_t end) {
    constexpr std::array opcodes{Opcode::uniform, Opcode::normal, Opcode::coin};
    draws_.resize(rule_.draws.size());
    for (std::size_t i = first; i < end; ++i) {
      draws_[i] = code_.draw(opcodes.at(static_cast<std::size_t>(rule_.draws[i])),
                             static_cast<u32>(i - first));
    }
  }

  void evaluate_lines(bool of_start, u32 tick, Value offset) {
    values_.assign(rule_.nodes.size(), std::nullopt);
    tick_ = tick;
    offset_ = offset;
    for (std::size_t i = 0; i < rule_.lines.size(); ++i) {
      const Rule::Line& line = rule_.lines[i];
      if (line.is_in_start != of_start || !program_.inputs.is_fast(line.node)) continue;
      const Value value = value_of(line.node);
      // A move that overflows shows in the displacement, so it need not be watched in every tick.
      if (!traits_[line.node].may_be_nan && !traits_[line.node].remembers &&
          std::ranges::count(rule_.moves, line.node) > 0)
        continue;
      code_.set(fault_, code_.apply(Opcode::first_fault, code_.get(fault_), value,
                                    number(static_cast<double>(i + 1))));
    }
  }

  Value value_of(u32 node) {
    std::optional<Value>& value = values_[node];
    if (!value) {
      value = !program_.inputs.is_fast(node) ? term(node)
              : rule_.nodes[node].operation == Operation::variable
                  ? leaf(rule_.nodes[node].operands[0])
              : rule_.nodes[node].operation == Operation::look_up ? look_up(node)
                                                                  : operation(rule_.nodes[node]);
    }
    return *value;
  }

  Value term(u32 node) {
    const auto found = std::ranges::find(terms_, node, &SlowInputs::Term::node);
    const auto index = static_cast<std::size_t>(found - terms_.begin());
    const Value value = parameter({Kind::term, index});
    if (!found->varies) return value;
    return code_.apply(Opcode::multiply_add, parameter({Kind::slope, index}), offset_, value);
  }

  [[nodiscard]] Value leaf(u32 number) const {
    if (number >= rule_leaf::first_draw) return draws_[number - rule_leaf::first_draw][tick_];
    if (number >= rule_leaf::first_variable)
      return code_.get(variables_ + number - rule_leaf::first_variable);
    return code_.get(places_ + number - rule_leaf::first_place);
  }

  Value look_up(u32 node) {
    constexpr double rounding = 1e-6;
    const Value argument = value_of(rule_.nodes[node].operands[0]);
    const u32 table = table_number(node);
    const Range extent = program_.tables[table]->extent();
    const double margin = rounding * extent.size();
    const Value is_outside = code_.apply(
        Opcode::either, code_.apply(Opcode::less, argument, number(extent.least - margin)),
        code_.apply(Opcode::less, number(extent.most + margin), argument));
    code_.set(overruns_ + table,
              code_.apply(Opcode::max, code_.get(overruns_ + table), is_outside));
    return code_.look_up(argument, table);
  }

  /// A test whose operand is not a number gives none either, so that its line is named. As in C,
  /// the second operand of && and || counts only where the first does not decide.
  Value operation(const FormulaNode& node) {
    using enum Operation;
    const auto [first, second, third] = node.operands;
    const Value a = value_of(first);
    const Value b = value_of(second);
    const Value c = value_of(third);
    Value result = code_.apply(opcode_of(node.operation), a, b, c);
    const bool is_test = node.operation == sign || node.operation == min || node.operation == max ||
                         node.operation >= less;
    if (!is_test) return result;
    if (node.operation != select && second != first && traits_[second].may_be_nan) {
      const Value counted = node.operation == both     ? code_.apply(Opcode::select, a, b, a)
                            : node.operation == either ? code_.apply(Opcode::select, a, a, b)
                                                       : b;
      result = code_.apply(Opcode::keep_nan, result, counted);
    }
    return traits_[first].may_be_nan ? code_.apply(Opcode::keep_nan, result, a) : result;
  }

  RuleProgram& program_;
  const Rule& rule_;
  const std::vector<SlowInputs::Term>& terms_;
  std::vector<Traits> traits_;  ///< by node

  // Slots are the registers that keep their values from one section to the next.
  u32 slots_ = 0;
  u32 fault_ = 0;
  u32 displacement_ = 0;
  u32 marks_ = 0;
  u32 overruns_ = 0;
  u32 unmoved_ = 0;
  u32 places_ = 0;
  u32 variables_ = 0;
  u32 earlier_values_ = 0;  ///< of the watched variables, at the last checkpoint
  u32 ticks_ = 0;

  Assembler code_{0};
  std::vector<std::array<Value, ticks_per_block>> draws_;
  std::vector<std::optional<Value>> values_;  ///< by node, in the tick at hand
  u32 tick_ = 0;
  Value offset_ = 0;
};

std::vector<u32> pack_tables(const std::vector<std::shared_ptr<const DataTable>>& tables) {
  std::vector<u32> words(2 * tables.size() + 1);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    words[2 * i] = static_cast<u32>(words.size());
    words[2 * i + 1] = tables[i]->packed().rows();
    for (const double number : std::span(tables[i]->numbers()).subspan(1))
      words.push_back(std::bit_cast<u32>(static_cast<float>(number)));
  }
  return words;
}

}  // namespace

RuleProgram::RuleProgram(const Rule& of_rule, const SlowInputs& of_inputs)
    : rule(of_rule), inputs(of_inputs) {
  Translator(*this).translate();
  table_words = std::make_shared<const std::vector<u32>>(pack_tables(tables));
}

void RuleProgram::append_parameters(const BoxView& view, std::vector<float>& all) const {
  for (const auto& [kind, index, number] : parameters) {
    double value = number;
    switch (kind) {
      // clang-format off
      case Kind::number: break;
      case Kind::term: value = view.values[index]; break;
      case Kind::slope: value = view.slopes.empty() ? 0 : view.slopes[index]; break;
      case Kind::weight: value = index == view.axis ? 1 : 0; break;
      case Kind::drift: value = view.drift; break;
      case Kind::period: value = rule.period[index]; break;
      case Kind::inverse_period: value = 1 / rule.period[index]; break;
        // clang-format on
    }
    const auto rounded = static_cast<float>(value);
    // A term that varies may pass close to 0, as a Gaussian's tail does.
    if (kind == Kind::term && std::isfinite(value) && value != 0 &&
        (std::isinf(rounded) || (!std::isnormal(rounded) && !inputs.terms()[index].varies))) {
      throw RunError(fmt::format(
          "{}, has a factor or a term of {:.3g}, and walkers hold sizes from 1e-38 to 3e38; put "
          "the constants together in brackets, or choose other units",
          rule.line_of(inputs.terms()[index].node).description, value));
    }
    all.push_back(rounded);
  }
}

RuleProgramView RuleProgram::view() const {
  // After the start's own draws come those of the walker's place in its cell.
  return {start,
          advance,
          mark,
          static_cast<u32>(rule.draws_in_start + 3),
          static_cast<u32>(rule.draws.size() - rule.draws_in_start),
          static_cast<u32>(parameters.size()),
          registers,
          {static_cast<u32>(axes.size()), mark_of_unmoved() + 1},
          outputs,
          table_words->data()};
}

}  // namespace fluxwalk
