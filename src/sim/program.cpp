#include "sim/program.hpp"

#include <unordered_map>
#include <utility>

#include "ir/contents.hpp"
#include "ir/meaning.hpp"
#include "ir/value.hpp"
#include "sim/expressions.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen::sim {
namespace {

using namespace ir;

Scalar held_as(Type type) { return type.is_pointer() ? Scalar::u64 : type.scalar; }

bool returns(const Statement& statement) {
  return std::holds_alternative<Return>(statement.node) ||
         std::ranges::any_of(blocks_of(statement), [](const ir::Block* block) {
           return std::ranges::any_of(*block, returns);
         });
}

bool returns_early(const ir::Block& body) {
  return std::ranges::any_of(body, [&](const Statement& statement) {
    const bool ends_it = &statement == &body.back() && blocks_of(statement).empty();
    return !ends_it && returns(statement);
  });
}

class Flattener {
 public:
  Flattener(const Function& kernel, int lanes) {
    program_.lanes = lanes;
    add_region("dynamic shared memory", ir::evaluate(kernel.launch.shared_bytes));
    for (const VariableRef& parameter : kernel.parameters) {
      names_[parameter.get()] = allocate();
      program_.parameter_masks.push_back(low_bits(bits_of(held_as(parameter->type))));
    }
    inline_body(kernel);
  }

  Program take() { return std::move(program_); }

 private:
  /// The function being inlined.
  struct Frame {
    std::string path;
    Slot result = 0;
    int depth = 0;  ///< Of the lane stack inside it; 0 if it returns only at its end.
  };

  Slot allocate(int count = 1) {
    free_ += count;
    program_.registers = std::max(program_.registers, free_);
    return free_ - count;
  }

  Slot constant(Word value) {
    const auto [place, is_new] = constants_.emplace(value, ~static_cast<Slot>(constants_.size()));
    if (is_new) program_.constants.push_back(value);
    return place->second;
  }

  [[nodiscard]] Source known(Slot slot) const {
    ensure(slot < 0, "in {}: an index or a bound is not constant", frame_.path);
    return {&program_.constants[as_size(~slot)], true};
  }
  [[nodiscard]] int number(Slot slot) const { return from_word<int>(known(slot)[0]); }

  /// A gap follows each, so that an overrun lands in none.
  Slot add_region(std::string name, std::int64_t bytes) {
    const std::uint32_t end = program_.shared.empty() ? 0 : program_.shared.back().end;
    const std::uint32_t begin = round_up(end + 1, SharedTile::alignment);
    program_.shared.push_back({std::move(name), begin, begin + static_cast<std::uint32_t>(bytes)});
    return constant(begin);
  }

  /// `detail` names the operation or the pointer that the step is about.
  std::size_t add(Step step, std::string_view detail = "") {
    const std::string site =
        detail.empty() ? frame_.path : formatted("{} > {}", frame_.path, detail);
    if (program_.steps.empty() || site != program_.sites[as_size(program_.steps.back().site)]) {
      const auto [place, is_new] = sites_.emplace(site, static_cast<int>(sites_.size()));
      if (is_new) program_.sites.push_back(site);
      step.site = place->second;
    } else {
      step.site = program_.steps.back().site;
    }
    program_.steps.push_back(step);
    return program_.steps.size() - 1;
  }
  [[nodiscard]] int here() const { return static_cast<int>(program_.steps.size()); }

  Slot computed(Step step, std::string_view detail = "") {
    step.result = allocate();
    add(step, detail);
    return step.result;
  }

  Slot binary(BinaryOp op, Scalar type, Slot left, Slot right) {
    if (left >= 0 || right >= 0)
      return computed({.action = Action::binary, .a = left, .b = right, .type = type, .op = op});
    Word result = 0;
    apply(op, type, {1}, &result, known(left), known(right));
    return constant(result);
  }

  Slot cast(Scalar from, Scalar to, Slot operand) {
    if (from == to) return operand;
    if (operand >= 0)
      return computed({.action = Action::cast, .a = operand, .type = from, .to = to});
    Word result = 0;
    convert(from, to, {1}, &result, known(operand));
    return constant(result);
  }

  Slot address(const Value& pointer, const Value& offset) {
    const Slot base = value(pointer);
    const Slot elements = cast(offset.type().scalar, Scalar::u64, value(offset));
    const auto size = static_cast<Word>(std::max(bits_of(pointer.type().scalar) / 8, 1));
    return binary(BinaryOp::add, Scalar::u64, base,
                  binary(BinaryOp::multiply, Scalar::u64, elements, constant(size)));
  }

  static std::string subject_of(const Index& element) {
    const Variable* pointer = element.base.variable();
    return formatted("{}[]", pointer == nullptr ? "memory" : pointer->name);
  }

  /// The register that a variable or an array's element is in.
  Slot place(const Value& expression) {
    const auto* element = expression.as<Index>();
    if (element == nullptr) return names_.at(expression.variable());
    const Variable& array = *element->base.variable();
    const int offset = number(value(element->index));
    ensure(array.storage != Storage::shared && offset >= 0 && offset < array.count,
           "in {}: {}[{}] is no register", frame_.path, array.name, offset);
    return names_.at(&array) + offset;
  }

  Slot element(const Value& expression, const Index& node) {
    if (!node.base.type().is_pointer()) return place(expression);
    return computed({.action = Action::load,
                     .a = address(node.base, node.index),
                     .type = expression.type().scalar},
                    subject_of(node));
  }

  Slot selected(const Select& node) {
    const Slot condition = value(node.condition);
    if (condition < 0) return value(number(condition) != 0 ? node.if_true : node.if_false);
    return computed({.action = Action::select,
                     .a = condition,
                     .b = value(node.if_true),
                     .c = value(node.if_false)});
  }

  Slot value(const Value& expression) {
    const Scalar type = held_as(expression.type());
    return match(
        expression->node,
        [&](const Literal& node) {
          return constant(static_cast<Word>(node.value) & low_bits(bits_of(type)));
        },
        [&](const Read& node) {
          const Variable& variable = *node.variable;
          return variable.storage == Storage::constant ? value(variable.value) : place(expression);
        },
        [&](const Index& node) { return element(expression, node); },
        [&](const Binary& node) {
          if (expression.type().is_pointer()) return address(node.left, node.right);
          const Slot left = value(node.left);
          return binary(node.op, held_as(node.left.type()), left, value(node.right));
        },
        [&](const Not& node) {
          return binary(BinaryOp::bit_xor, type, value(node.operand), constant(1));
        },
        [&](const Select& node) { return selected(node); },
        [&](const Cast& node) {
          return cast(held_as(node.operand.type()), type, value(node.operand));
        },
        [&](const ir::Call& node) { return call(node); },
        [](const KernelName&) -> Slot { fail(Exit::bug, "a kernel is named in device code"); });
  }

  /// The value as it is now, in the first free register unless it is constant.
  Slot snapshot(const Value& expression) {
    const Slot first = free_;
    const Slot slot = value(expression);
    free_ = first;
    if (slot < 0) return slot;
    return slot == first ? allocate() : computed({.action = Action::copy, .a = slot});
  }

  Slot operate(const ir::Call& node, std::vector<Slot> arguments) {
    const Operation& operation = present(node.callee->operation);
    if (operation.meaning == Meaning::dynamic_shared) return constant(program_.shared[0].begin);
    if (operation.meaning == Meaning::shared_address) return arguments.front();
    OperationCall call{node.callee.get(), std::move(arguments)};
    for (const Value& argument : node.arguments) {
      const auto* element = argument.as<Index>();
      const Variable* named = (element == nullptr ? argument : element->base).variable();
      call.names.push_back(named == nullptr ? "" : named->name);
    }
    if (const Instruction* instruction = operation.instruction.get()) {
      call.placements = &program_.placements.try_emplace(instruction, *instruction).first->second;
    }
    program_.calls.push_back(std::move(call));
    return computed({.action = Action::operate, .a = static_cast<int>(program_.calls.size()) - 1},
                    node.callee->name);
  }

  Slot call(const ir::Call& node) {
    const Function& callee = *node.callee;
    std::vector<Slot> arguments;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const Variable& parameter = *callee.parameters[i];
      // A wgmma goes on reading the very registers that it was given.
      const bool is_lent = callee.operation && callee.operation->meaning == Meaning::wgmma &&
                           parameter.type == Scalar::u32;
      const bool by_reference = parameter.count > 0 || parameter.is_written() || is_lent;
      arguments.push_back(by_reference ? place(node.arguments[i]) : snapshot(node.arguments[i]));
    }
    if (callee.operation) return operate(node, std::move(arguments));
    // A closure's parameter is its caller's own variable, which gets its register back afterwards.
    const auto swap_bindings = [&] {
      for (std::size_t i = 0; i < arguments.size(); ++i)
        std::swap(names_[callee.parameters[i].get()], arguments[i]);
    };
    swap_bindings();
    const Slot result = inline_body(callee);
    swap_bindings();
    return result;
  }

  Slot inline_body(const Function& function) {
    const std::string path =
        frame_.path.empty() ? function.name : formatted("{} > {}", frame_.path, function.name);
    Frame outer = std::exchange(frame_, {path});
    if (returns_early(function.body)) {
      frame_.result = allocate();
      masked([&] { add(function.body); });
    } else {
      // Its locals stay allocated, since the result may be one of them.
      for (const Statement& statement : function.body) add(statement);
    }
    return std::exchange(frame_, std::move(outer)).result;
  }

  template <class Body>
  void masked(const Body& body) {
    add({.action = Action::enter});
    ++frame_.depth;
    body();
    --frame_.depth;
    add({.action = Action::leave});
  }

  /// Adds a test, then `body`, which the test skips if it leaves no lane.
  template <class Body>
  void guarded(Action test, Slot condition, const Body& body) {
    const std::size_t step = add({.action = test, .a = condition});
    body();
    program_.steps[step].b = here();
  }

  void add(const Declare& node) {
    const Variable& variable = *node.variable;
    if (variable.storage == Storage::shared) {
      if (!names_.contains(&variable)) {
        names_[&variable] =
            add_region(variable.name, variable.count * bits_of(variable.type.scalar) / 8);
      }
    } else if (variable.storage == Storage::value && variable.count == 0) {
      names_[&variable] = snapshot(node.initial);
    } else {
      const int count = std::max(variable.count, 1);
      const Slot first = names_[&variable] = allocate(count);
      // All ones are NaN in most types, so that a register that is never set shows in the result.
      const Slot initial =
          node.initial ? value(node.initial) : constant(low_bits(bits_of(held_as(variable.type))));
      for (int i = 0; i < count; ++i)
        add({.action = Action::copy, .result = first + i, .a = initial});
      free_ = first + count;
    }
  }

  void add(const Assign& node) {
    const Slot stored = value(node.value);
    const auto* element = node.place.as<Index>();
    if (element == nullptr || !element->base.type().is_pointer()) {
      add({.action = Action::copy, .result = place(node.place), .a = stored});
      return;
    }
    add({.action = Action::store,
         .a = address(element->base, element->index),
         .b = stored,
         .type = node.place.type().scalar},
        subject_of(*element));
  }

  void add(const Evaluate& node) { value(node.call); }

  void add(const Loop& loop) {
    if (loop.unrolled) {
      const int end = number(value(loop.end));
      for (int i = number(value(loop.begin)); i < end; i += number(value(loop.step))) {
        names_[loop.counter.get()] = constant(to_word(i));
        add(loop.body);
      }
      return;
    }
    const Slot counter = names_[loop.counter.get()] = allocate();
    add({.action = Action::copy, .result = counter, .a = value(loop.begin)});
    masked([&] {
      const int test = here();
      guarded(Action::keep_if, value(read(loop.counter) < loop.end), [&] {
        add(loop.body);
        add({.action = Action::copy,
             .result = counter,
             .a = value(read(loop.counter) + loop.step)});
        add({.action = Action::jump, .b = test});
      });
    });
  }

  void add(const If& branch) {
    const Slot condition = snapshot(branch.condition);
    if (condition < 0) return add(number(condition) != 0 ? branch.then : branch.otherwise);
    masked([&] {
      guarded(Action::keep_if, condition, [&] { add(branch.then); });
      if (!branch.otherwise.empty())
        guarded(Action::keep_else, condition, [&] { add(branch.otherwise); });
    });
  }

  void add(const Return& node) {
    const Slot result = node.value ? value(node.value) : constant(0);
    if (frame_.depth == 0) {
      frame_.result = result;
      return;
    }
    add({.action = Action::copy, .result = frame_.result, .a = result});
    add({.action = Action::retire, .a = frame_.depth - 1});
  }

  static void add(const Note& /*note*/) {}

  void add(const Statement& statement) {
    const Slot first = free_;
    std::visit([this](const auto& node) { this->add(node); }, statement.node);
    const bool leaves_a_value = std::holds_alternative<Declare>(statement.node) ||
                                std::holds_alternative<Return>(statement.node);
    if (!leaves_a_value) free_ = first;
  }

  void add(const ir::Block& block) {
    const Slot first = free_;
    for (const Statement& statement : block) add(statement);
    free_ = first;
  }

  Program program_;
  Frame frame_;
  Slot free_ = 0;
  std::unordered_map<const Variable*, Slot> names_;
  std::unordered_map<Word, Slot> constants_;
  std::unordered_map<std::string, int> sites_;
};

}  // namespace

Program flatten(const Function& kernel, int lanes) { return Flattener(kernel, lanes).take(); }

}  // namespace mmagen::sim
