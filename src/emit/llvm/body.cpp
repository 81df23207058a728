#include "emit/llvm/body.hpp"

#include "ir/value.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen::lowering {
namespace {

using namespace ir;

LLVMIntPredicate predicate_for(BinaryOp op, bool is_signed) {
  switch (op) {
    case BinaryOp::less: return is_signed ? LLVMIntSLT : LLVMIntULT;
    case BinaryOp::less_equal: return is_signed ? LLVMIntSLE : LLVMIntULE;
    case BinaryOp::greater: return is_signed ? LLVMIntSGT : LLVMIntUGT;
    case BinaryOp::greater_equal: return is_signed ? LLVMIntSGE : LLVMIntUGE;
    case BinaryOp::equal: return LLVMIntEQ;
    default: return LLVMIntNE;
  }
}

LLVMRealPredicate real_predicate_for(BinaryOp op) {
  switch (op) {
    case BinaryOp::less: return LLVMRealOLT;
    case BinaryOp::less_equal: return LLVMRealOLE;
    case BinaryOp::greater: return LLVMRealOGT;
    case BinaryOp::greater_equal: return LLVMRealOGE;
    case BinaryOp::equal: return LLVMRealOEQ;
    default: return LLVMRealUNE;
  }
}

using BuildBinary = LLVMValueRef (*)(LLVMBuilderRef, LLVMValueRef, LLVMValueRef, const char*);

/// Signed arithmetic does not overflow, as in the C++ that is printed from the same IR.
BuildBinary builder_for(BinaryOp op, bool is_signed) {
  switch (op) {
    case BinaryOp::multiply: return is_signed ? LLVMBuildNSWMul : LLVMBuildMul;
    case BinaryOp::divide: return is_signed ? LLVMBuildSDiv : LLVMBuildUDiv;
    case BinaryOp::remainder: return is_signed ? LLVMBuildSRem : LLVMBuildURem;
    case BinaryOp::add: return is_signed ? LLVMBuildNSWAdd : LLVMBuildAdd;
    case BinaryOp::subtract: return is_signed ? LLVMBuildNSWSub : LLVMBuildSub;
    case BinaryOp::shift_left: return LLVMBuildShl;
    case BinaryOp::shift_right: return is_signed ? LLVMBuildAShr : LLVMBuildLShr;
    case BinaryOp::bit_xor: return LLVMBuildXor;
    case BinaryOp::bit_and:
    case BinaryOp::logical_and: return LLVMBuildAnd;
    default: return LLVMBuildOr;
  }
}

BuildBinary real_builder_for(BinaryOp op) {
  switch (op) {
    case BinaryOp::multiply: return LLVMBuildFMul;
    case BinaryOp::divide: return LLVMBuildFDiv;
    case BinaryOp::add: return LLVMBuildFAdd;
    default: return LLVMBuildFSub;
  }
}

class Body {
 public:
  Body(const Context& context, Bindings bindings)
      : c_(context), b_(context.builder), bindings_(std::move(bindings)) {}

  LLVMValueRef lower(const Function& function) {
    for (const Statement& statement : function.body) {
      const auto* last = std::get_if<Return>(&statement.node);
      if (last != nullptr && &statement == &function.body.back() && exit_ == nullptr)
        return last->value ? value(last->value) : nullptr;
      lower(statement);
    }
    if (exit_ == nullptr) return nullptr;
    continue_in(exit_, exit_);
    return result_ == nullptr ? nullptr
                              : LLVMBuildLoad2(b_, c_.type_of(function.result), result_, "");
  }

 private:
  /// A return before the function's end.
  void leave(const Return& node) {
    if (exit_ == nullptr) exit_ = c_.new_block("return");
    if (node.value) {
      if (result_ == nullptr) result_ = c_.new_local(c_.type_of(node.value.type()), "result");
      LLVMBuildStore(b_, value(node.value), result_);
    }
    continue_in(exit_, c_.new_block("unreachable"));
  }

  LLVMValueRef resized(LLVMValueRef number, Type from, LLVMTypeRef to) const {
    return LLVMBuildIntCast2(b_, number, to, is_signed(from.scalar) ? 1 : 0, "");
  }

  LLVMValueRef offset_from(LLVMValueRef base, Scalar element, const Value& index) {
    return c_.element_address(c_.type_of(element), base,
                              resized(value(index), index.type(), c_.integer(64)));
  }

  LLVMValueRef address(const Value& place) {
    const auto* element = place.as<Index>();
    if (element == nullptr) return bindings_.at(place.variable());
    const Value& base = element->base;
    return offset_from(base.type().is_pointer() ? value(base) : address(base), base.type().scalar,
                       element->index);
  }

  LLVMValueRef load(const Value& place) {
    return LLVMBuildLoad2(b_, c_.type_of(place.type()), address(place), "");
  }

  LLVMValueRef binary(const Binary& node) {
    const Type type = node.left.type();
    LLVMValueRef left = value(node.left);
    if (type.is_pointer() && node.op == BinaryOp::add)
      return offset_from(left, type.scalar, node.right);
    LLVMValueRef right = value(node.right);
    if (is_real(type.scalar) && !type.is_pointer()) {
      return is_comparison(node.op)
                 ? LLVMBuildFCmp(b_, real_predicate_for(node.op), left, right, "")
                 : real_builder_for(node.op)(b_, left, right, "");
    }
    if (is_comparison(node.op))
      return LLVMBuildICmp(b_, predicate_for(node.op, is_signed(type.scalar)), left, right, "");
    return builder_for(node.op, is_signed(type.scalar))(b_, left, right, "");
  }

  LLVMValueRef cast(const Cast& node, Type to) {
    if (to == Scalar::boolean) return value(node.operand != 0);
    LLVMValueRef operand = value(node.operand);
    if (to.is_pointer()) return operand;
    const Type from = node.operand.type();
    LLVMTypeRef type = c_.type_of(to);
    const LLVMOpcode opcode = LLVMGetCastOpcode(operand, is_signed(from.scalar) ? 1 : 0, type,
                                                is_signed(to.scalar) ? 1 : 0);
    return LLVMBuildCast(b_, opcode, operand, type, "");
  }

  LLVMValueRef call(const Call& node) {
    Bindings arguments;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const Variable& parameter = *node.callee->parameters[i];
      arguments[&parameter] =
          lives_in_memory(parameter) ? address(node.arguments[i]) : value(node.arguments[i]);
    }
    if (node.callee->operation) return lower_operation(c_, *node.callee, arguments);
    return lower_body(c_, *node.callee, std::move(arguments));
  }

  LLVMValueRef value(const Value& expression) {
    return match(
        expression->node,
        [&](const Literal& node) { return c_.number(c_.type_of(expression.type()), node.value); },
        [&](const Read& node) {
          if (node.variable->storage == Storage::constant) return value(node.variable->value);
          return lives_in_memory(*node.variable) ? load(expression)
                                                 : bindings_.at(node.variable.get());
        },
        [&](const Index&) { return load(expression); },
        [&](const Binary& node) { return binary(node); },
        [&](const Not& node) { return LLVMBuildNot(b_, value(node.operand), ""); },
        [&](const Select& node) {
          const std::array parts{value(node.condition), value(node.if_true), value(node.if_false)};
          return LLVMBuildSelect(b_, parts[0], parts[1], parts[2], "");
        },
        [&](const Cast& node) { return cast(node, expression.type()); },
        [&](const Call& node) { return call(node); },
        [](const KernelName&) -> LLVMValueRef {
          fail(Exit::bug, "a kernel is named in device code");
        });
  }

  void lower(const Declare& node) {
    const Variable& variable = *node.variable;
    LLVMValueRef& binding = bindings_[&variable];
    LLVMTypeRef type = c_.storage_of(variable);
    if (variable.storage == Storage::shared) {
      binding = c_.new_shared(type, "mmagen_" + variable.name + "_tile");
    } else if (lives_in_memory(variable)) {
      binding = c_.new_local(type, variable.name);
      if (node.initial)
        LLVMBuildStore(b_, variable.count > 0 ? LLVMConstNull(type) : value(node.initial), binding);
    } else {
      binding = value(node.initial);
      if (LLVMIsAInstruction(binding) != nullptr)
        LLVMSetValueName2(binding, variable.name.data(), variable.name.size());
    }
  }

  void unroll(const Loop& loop) {
    const auto known = [&](const Value& bound) { return LLVMConstIntGetSExtValue(value(bound)); };
    for (std::int64_t i = known(loop.begin); i < known(loop.end); i += known(loop.step)) {
      bindings_[loop.counter.get()] = c_.number(c_.type_of(loop.counter->type), i);
      lower(loop.body);
    }
  }

  void repeat(const Loop& loop) {
    const std::string& name = loop.counter->name;
    LLVMTypeRef type = c_.type_of(loop.counter->type);
    LLVMValueRef counter = c_.new_local(type, name);
    LLVMBuildStore(b_, value(loop.begin), counter);
    LLVMBasicBlockRef test = c_.new_block(name + ".test");
    LLVMBasicBlockRef body = c_.new_block(name + ".body");
    LLVMBasicBlockRef done = c_.new_block(name + ".done");
    continue_in(test, test);
    bindings_[loop.counter.get()] = LLVMBuildLoad2(b_, type, counter, "");
    LLVMBuildCondBr(b_, value(read(loop.counter) < loop.end), body, done);
    LLVMPositionBuilderAtEnd(b_, body);
    lower(loop.body);
    LLVMBuildStore(b_, value(read(loop.counter) + loop.step), counter);
    continue_in(test, done);
  }

  void lower(const If& branch) {
    LLVMValueRef condition = value(branch.condition);
    LLVMBasicBlockRef then = c_.new_block("then");
    LLVMBasicBlockRef otherwise = c_.new_block("else");
    LLVMBasicBlockRef done = c_.new_block("endif");
    LLVMBuildCondBr(b_, condition, then, otherwise);
    LLVMPositionBuilderAtEnd(b_, then);
    lower(branch.then);
    continue_in(done, otherwise);
    lower(branch.otherwise);
    continue_in(done, done);
  }

  /// Ends the current block with a jump to `destination`, and goes on building in `next`.
  void continue_in(LLVMBasicBlockRef destination, LLVMBasicBlockRef next) const {
    LLVMBuildBr(b_, destination);
    LLVMPositionBuilderAtEnd(b_, next);
  }

  void lower(const Statement& statement) {
    match(
        statement.node, [&](const Declare& node) { lower(node); },
        [&](const If& node) { lower(node); },
        [&](const Assign& node) {
          LLVMValueRef stored = value(node.value);
          LLVMBuildStore(b_, stored, address(node.place));
        },
        [&](const Evaluate& node) { value(node.call); },
        [&](const Loop& node) { node.unrolled ? unroll(node) : repeat(node); },
        [&](const Return& node) { leave(node); }, [](const Note&) {});
  }

  void lower(const Block& block) {
    for (const Statement& statement : block) lower(statement);
  }

  const Context& c_;
  LLVMBuilderRef b_;
  Bindings bindings_;
  LLVMBasicBlockRef exit_ = nullptr;
  LLVMValueRef result_ = nullptr;
};

}  // namespace

LLVMValueRef lower_body(const Context& context, const Function& function, Bindings bindings) {
  return Body(context, std::move(bindings)).lower(function);
}

}  // namespace mmagen::lowering
