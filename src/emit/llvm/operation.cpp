#include "emit/llvm/operation.hpp"

#include "emit/llvm/plain.hpp"
#include "ir/inline_asm.hpp"
#include "ir/ops/amd_arguments.hpp"
#include "support/error.hpp"

namespace mmagen::lowering {
namespace {

using namespace ir;
using Values = std::vector<LLVMValueRef>;

std::vector<LLVMTypeRef> types_of(const Values& values) {
  std::vector<LLVMTypeRef> types(values.size());
  std::ranges::transform(values, types.begin(), LLVMTypeOf);
  return types;
}

LLVMTypeRef function_type(LLVMTypeRef result, const Values& arguments) {
  std::vector<LLVMTypeRef> types = types_of(arguments);
  return LLVMFunctionType(result, types.data(), count_of(types), 0);
}

class OperationCall {
 public:
  OperationCall(const Context& context, const Function& function, const Bindings& bindings)
      : c_(context), function_(function), bindings_(bindings) {}

  [[nodiscard]] LLVMValueRef inline_asm(Effects effects) const {
    const InlineAsm code = number_operands(function_, '$');
    std::vector<LLVMTypeRef> results;
    Values arguments;
    results.reserve(code.outputs.size());
    for (const AsmOperand& output : code.outputs) results.push_back(c_.type_of(output.type));
    for (const AsmOperand& input : code.inputs) {
      LLVMValueRef value = input.is_vector ? gathered(*input.parameter, {.count = input.words()})
                                           : read(*input.parameter, input.index);
      arguments.push_back(input.type == Scalar::boolean
                              ? LLVMBuildZExt(c_.builder, value, c_.integer(32), "")
                              : value);
    }
    for (const AsmOperand& output : code.outputs) {
      if (output.read) arguments.push_back(read(*output.parameter, output.index));
    }
    LLVMValueRef call = call_asm(join(code.lines, "\n\t"), llvm_constraints(code, effects),
                                 packed(results), arguments, effects);
    LLVMValueRef result = nullptr;
    for (unsigned i = 0; i < code.outputs.size(); ++i) {
      if (code.outputs[i].parameter == nullptr) {
        result = member(call, i);
      } else {
        write(*code.outputs[i].parameter, code.outputs[i].index, member(call, i));
      }
    }
    return result;
  }

  /// Each register is an argument, of the type that LLVM declares.
  [[nodiscard]] LLVMValueRef intrinsic_on_registers(const Intrinsic& intrinsic) const {
    Values arguments;
    std::vector<LLVMTypeRef> overloads;
    for (const IntrinsicArgument& argument : intrinsic.arguments) {
      if (argument.parameter.empty()) {
        arguments.push_back(c_.number(c_.integer(32), argument.constant));
        continue;
      }
      const Variable& parameter = named(argument.parameter);
      if (parameter.type.is_pointer()) overloads.push_back(c_.type_of(parameter.type));
      for (int i = 0; i < std::max(parameter.count, 1); ++i)
        arguments.push_back(read(parameter, i));
    }
    const unsigned id = LLVMLookupIntrinsicID(intrinsic.name.data(), intrinsic.name.size());
    ensure(id != 0, "LLVM has no {}", intrinsic.name);
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(c_.module, id, overloads.data(), overloads.size());
    ensure(LLVMCountParams(callee) == arguments.size(), "{} takes other arguments", intrinsic.name);
    for (unsigned i = 0; i < arguments.size(); ++i)
      arguments[i] = as(LLVMTypeOf(LLVMGetParam(callee, i)), arguments[i]);
    LLVMValueRef call = call_function(callee, arguments);
    if (const Variable* output = written()) {
      for (int i = 0; i < output->count; ++i)
        write(*output, i, member(call, static_cast<unsigned>(i)));
    }
    return call;
  }

  /// Each fragment is one vector.
  [[nodiscard]] LLVMValueRef intrinsic_on_vectors(const Intrinsic& intrinsic) const {
    Values arguments;
    for (const IntrinsicArgument& argument : intrinsic.arguments) {
      const Vector& vector = present(argument.as);
      arguments.push_back(argument.parameter.empty()
                              ? c_.number(c_.type_of(vector), argument.constant)
                              : gathered(named(argument.parameter), vector));
    }
    LLVMValueRef call = call_function(
        declared(intrinsic.name, function_type(c_.type_of(present(intrinsic.result)), arguments)),
        arguments);
    const auto& instruction = present(function_.operation).instruction;
    if (instruction && ops::needs_holding(*instruction))
      call = call_asm("", "=v,0", LLVMTypeOf(call), {call}, Effects::none);
    if (const Variable* output = written()) {
      LLVMValueRef words =
          as(LLVMVectorType(c_.type_of(output->type), static_cast<unsigned>(output->count)), call);
      for (int i = 0; i < output->count; ++i)
        write(*output, i, LLVMBuildExtractElement(c_.builder, words, index(i), ""));
    }
    return call;
  }

 private:
  [[nodiscard]] const Variable& named(const std::string& name) const {
    return **std::ranges::find(function_.parameters, name, &Variable::name);
  }

  [[nodiscard]] const Variable* written() const {
    const auto found = std::ranges::find_if(function_.parameters, &Variable::is_written);
    return found == function_.parameters.end() ? nullptr : found->get();
  }

  [[nodiscard]] LLVMValueRef index(int i) const { return c_.number(c_.integer(32), i); }

  [[nodiscard]] LLVMValueRef address(const Variable& parameter, int i) const {
    return c_.element_address(c_.type_of(parameter.type), bindings_.at(&parameter), index(i));
  }

  [[nodiscard]] LLVMValueRef read(const Variable& parameter, int i) const {
    if (!lives_in_memory(parameter)) return bindings_.at(&parameter);
    return LLVMBuildLoad2(c_.builder, c_.type_of(parameter.type), address(parameter, i), "");
  }

  void write(const Variable& parameter, int i, LLVMValueRef value) const {
    LLVMBuildStore(c_.builder, as(c_.type_of(parameter.type), value), address(parameter, i));
  }

  /// The same bits or, between integers, the same number. An integer may stand for an address.
  [[nodiscard]] LLVMValueRef as(LLVMTypeRef type, LLVMValueRef value) const {
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
        LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind)
      return LLVMBuildIntToPtr(c_.builder, value, type, "");
    const bool integers = LLVMGetTypeKind(type) == LLVMIntegerTypeKind &&
                          LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
    return integers ? LLVMBuildIntCast2(c_.builder, value, type, 0, "")
                    : LLVMBuildBitCast(c_.builder, value, type, "");
  }

  [[nodiscard]] LLVMValueRef gathered(const Variable& parameter, const Vector& vector) const {
    const int words = vector.bits() / bits_of(parameter.type.scalar);
    if (words <= 1) return as(c_.type_of(vector), read(parameter, 0));
    LLVMValueRef all =
        LLVMConstNull(LLVMVectorType(c_.type_of(parameter.type), static_cast<unsigned>(words)));
    for (int i = 0; i < parameter.count; ++i)
      all = LLVMBuildInsertElement(c_.builder, all, read(parameter, i), index(i), "");
    return as(c_.type_of(vector), all);
  }

  /// A suffix keeps overloads apart; LLVM gives each its proper name when it reads the bitcode.
  [[nodiscard]] LLVMValueRef declared(const std::string& intrinsic, LLVMTypeRef type) const {
    for (std::string name = intrinsic;; name += ".x") {
      LLVMValueRef known = LLVMGetNamedFunction(c_.module, name.c_str());
      if (known == nullptr) return LLVMAddFunction(c_.module, name.c_str(), type);
      if (LLVMGlobalGetValueType(known) == type) return known;
    }
  }

  [[nodiscard]] LLVMTypeRef packed(std::vector<LLVMTypeRef> types) const {
    if (types.size() > 1) return LLVMStructTypeInContext(c_.llvm, types.data(), count_of(types), 0);
    return types.empty() ? LLVMVoidTypeInContext(c_.llvm) : types.front();
  }

  [[nodiscard]] LLVMValueRef member(LLVMValueRef result, unsigned i) const {
    const bool several = LLVMGetTypeKind(LLVMTypeOf(result)) == LLVMStructTypeKind;
    return several ? LLVMBuildExtractValue(c_.builder, result, i, "") : result;
  }

  /// Unless a warp-wide call is `convergent`, LLVM sinks it into a branch or copies it into both
  /// arms. NVVM's products are not declared so, and the functions that reach one stay convergent
  /// only while a call in them is.
  [[nodiscard]] LLVMValueRef call_of(LLVMTypeRef type, LLVMValueRef callee,
                                     Values arguments) const {
    LLVMValueRef call =
        LLVMBuildCall2(c_.builder, type, callee, arguments.data(), count_of(arguments), "");
    if (present(function_.operation).effects != Effects::none)
      LLVMAddCallSiteAttribute(call, whole_function, c_.attribute("convergent"));
    return call;
  }

  [[nodiscard]] LLVMValueRef call_function(LLVMValueRef callee, Values arguments) const {
    return call_of(LLVMGlobalGetValueType(callee), callee, std::move(arguments));
  }

  [[nodiscard]] LLVMValueRef call_asm(const std::string& text, const std::string& constraints,
                                      LLVMTypeRef result, Values arguments, Effects effects) const {
    LLVMTypeRef type = function_type(result, arguments);
    const bool pure = effects == Effects::none;
    LLVMValueRef code =
        LLVMGetInlineAsm(type, text.data(), text.size(), constraints.data(), constraints.size(),
                         pure ? 0 : 1, 0, LLVMInlineAsmDialectATT, 0);
    LLVMValueRef call = call_of(type, code, std::move(arguments));
    if (pure) LLVMAddCallSiteAttribute(call, whole_function, c_.attribute("memory"));
    LLVMAddCallSiteAttribute(call, whole_function, c_.attribute("nounwind"));
    return call;
  }

  const Context& c_;
  const Function& function_;
  const Bindings& bindings_;
};

}  // namespace

LLVMValueRef lower_operation(const Context& context, const Function& function,
                             const Bindings& bindings) {
  const Operation& operation = present(function.operation);
  if (!operation.intrinsic && operation.assembly.empty())
    return lower_plainly(context, function, bindings);
  const OperationCall call(context, function, bindings);
  if (!operation.intrinsic) return call.inline_asm(operation.effects);
  return operation.intrinsic->result ? call.intrinsic_on_vectors(*operation.intrinsic)
                                     : call.intrinsic_on_registers(*operation.intrinsic);
}

}  // namespace mmagen::lowering
