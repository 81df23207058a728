#include "emit/mlir/product.hpp"

#include "ir/contents.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"

namespace mmagen::mlir {
namespace {

using ir::Function;
using ir::Storage;
using ir::Variable;

/// wmma's loads and stores name their instruction too, but take no B.
bool multiplies(const ir::FunctionRef& function) {
  return function->operation && function->operation->instruction &&
         contains(texts(function->parameters, &Variable::name), "b");
}

/// The value of an expression that depends on nothing but immediates, at their defaults.
std::optional<std::int64_t> folded(const ir::Value& value) {
  if (const auto* literal = value.as<ir::Literal>()) return literal->value;
  if (const auto* cast = value.as<ir::Cast>()) return folded(cast->operand);
  if (const auto* binary = value.as<ir::Binary>()) {
    const auto left = folded(binary->left);
    const auto right = folded(binary->right);
    if (!left || !right) return std::nullopt;
    return ir::compute(binary->op, binary->left.type().scalar, *left, *right);
  }
  if (const auto* call = value.as<ir::Call>(); call != nullptr && !call->callee->body.empty()) {
    const auto* result = std::get_if<ir::Return>(&call->callee->body.front().node);
    return result == nullptr ? std::nullopt : folded(result->value);
  }
  const Variable* variable = value.variable();
  if (variable == nullptr) return std::nullopt;
  return variable->value ? folded(variable->value) : std::nullopt;
}

/// The function that wraps the operation, and what it passes.
struct CallSite {
  const Function* caller = nullptr;
  std::vector<ir::Value> arguments;
};

CallSite call_site_of(const ir::FunctionRef& operation, const ir::Contents& contents) {
  for (const ir::FunctionRef& function : contents.functions) {
    for (const ir::Statement& statement : function->body) {
      const auto* evaluate = std::get_if<ir::Evaluate>(&statement.node);
      const auto* call = evaluate == nullptr ? nullptr : evaluate->call.as<ir::Call>();
      if (call != nullptr && call->callee == operation) return {function.get(), call->arguments};
    }
  }
  return {};
}

/// How far the caller shifts a register right to make `argument`: that is SWMMAC's selector.
std::optional<std::int64_t> shift_of(const Function& caller, const ir::Value& argument) {
  for (const ir::Statement& statement : caller.body) {
    const auto* assign = std::get_if<ir::Assign>(&statement.node);
    if (assign == nullptr) continue;
    const auto* place = assign->place.as<ir::Index>();
    const auto* shift = assign->value.as<ir::Binary>();
    ensure(place != nullptr && shift != nullptr && shift->op == ir::BinaryOp::shift_right,
           "{} prepares an operand in a way that has no MLIR", caller.name);
    if (place->base.variable() == argument.variable()) return folded(shift->right);
  }
  return std::nullopt;
}

std::string type_of(const ir::Vector& vector) {
  constexpr auto lanes = names("i1", "i16", "i32", "i64", "f16", "bf16", "f32", "f64");
  const std::string lane(lanes.at(static_cast<std::size_t>(vector.lane)));
  return vector.count == 1 ? lane : formatted("vector<{}x{}>", vector.count, lane);
}

/// The type in which AMD's intrinsic takes or gives the parameter as a whole.
std::optional<ir::Vector> vector_for(const Variable& parameter, const ir::Operation& operation) {
  if (!operation.intrinsic) return std::nullopt;
  if (parameter.is_written()) return operation.intrinsic->result;
  const auto& arguments = operation.intrinsic->arguments;
  const auto found =
      std::ranges::find(arguments, parameter.name, &ir::IntrinsicArgument::parameter);
  return found == arguments.end() ? std::nullopt : found->as;
}

/// As NVVM's ops and intrinsics take one register of the parameter.
std::string register_type(const Variable& parameter, const Instruction& instruction) {
  if (parameter.storage == Storage::immediate) return "i16";  // The scales' selectors.
  const auto role = value_named<Role>(parameter.name);
  if (role && instruction.operand(*role)->place == Place::tensor) return "!llvm.ptr<6>";
  if (parameter.fragment && parameter.fragment->operand.type == Element::f16)
    return "vector<2xf16>";
  const ir::Scalar scalar = parameter.type.scalar;
  return formatted("{}{}", ir::is_integer(scalar) ? 'i' : 'f', ir::bits_of(scalar));
}

/// A D that is read before it is written holds C.
std::string name_for(const Variable& parameter) {
  return parameter.storage == Storage::variable ? "c" : parameter.name;
}

Values values_for(const Variable& parameter, const ir::Operation& operation) {
  const std::string name = "%" + name_for(parameter);
  if (const auto vector = vector_for(parameter, operation)) return {{name, type_of(*vector)}};
  const std::string type = register_type(parameter, *operation.instruction);
  if (parameter.count <= 1) return {{name, type}};
  Values registers;
  for (int i = 0; i < parameter.count; ++i) registers.push_back({formatted("{}{}", name, i), type});
  return registers;
}

Value shifted(const Value& value, std::int64_t bits, Body& body) {
  return body.define(
      "selected", value.type,
      formatted("llvm.lshr {} : {}", body.use({value, constant(bits, value.type)}), value.type));
}

}  // namespace

const ir::Operation& Product::operation() const { return present(function->operation); }

Values Product::intrinsic_arguments() const {
  Values values;
  for (const ir::IntrinsicArgument& argument : present(operation().intrinsic).arguments) {
    if (argument.parameter.empty()) {
      values.push_back(constant(argument.constant, type_of(argument.as.value_or(ir::Vector{}))));
    } else {
      std::ranges::copy(operands.at(argument.parameter), std::back_inserter(values));
    }
  }
  return values;
}

std::string Product::result_type(Body& body) const {
  const Values& d = operands.at("d");
  return instruction().target->vendor() == Vendor::amd ? d.front().type : body.struct_of(d);
}

Product product_of(const ir::Module& module, Body& body) {
  const ir::Contents contents = ir::contents_of(module.functions);
  const auto found = std::ranges::find_if(contents.functions, multiplies);
  ensure(found != contents.functions.end(), "{} has no matrix operation", module.name);
  Product product{*found};
  const CallSite site = call_site_of(product.function, contents);

  std::multimap<std::size_t, Value> by_role;  // What is no operand comes last.
  for (std::size_t i = 0; i < product.function->parameters.size(); ++i) {
    const Variable& parameter = *product.function->parameters[i];
    Values& values = product.operands[parameter.name] = values_for(parameter, product.operation());
    const ir::Value& passed = site.caller != nullptr ? site.arguments.at(i) : parameter.value;
    if (const auto number = passed ? folded(passed) : std::nullopt) {
      // Inline asm has no constraint for an i1.
      const bool for_asm = parameter.type == ir::Scalar::boolean && !product.operation().intrinsic;
      values = {constant(*number, for_asm ? "i32" : values.front().type, parameter.name)};
    } else if (parameter.storage != Storage::output) {
      const auto role = value_named<Role>(name_for(parameter));
      for (const Value& value : values)
        by_role.emplace(role ? static_cast<std::size_t>(*role) : spellings(Role{}).size(), value);
      if (const auto shift = site.caller != nullptr ? shift_of(*site.caller, passed) : std::nullopt)
        values = {shifted(values.front(), *shift, body)};
    }
  }
  for (const auto& [role, value] : by_role) product.arguments.push_back(value);
  return product;
}

}  // namespace mmagen::mlir
