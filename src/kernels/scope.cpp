#include "kernels/scope.hpp"

#include "ir/contents.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Function owned_by(const KernelContext& context, Function function) {
  if (function.owner.empty()) function.owner = context.owner();
  return function;
}

}  // namespace

KernelContext::KernelContext(const Target& its_target, GemmArguments on_host, std::string owner)
    : target(its_target), args(std::move(on_host)), owner_(std::move(owner)) {
  args.for_each(
      [&](const std::string& parameter, Value& value) { value = argument(parameter, value); });
}

FunctionRef KernelContext::own(Function function) const {
  return std::make_shared<Function>(owned_by(*this, std::move(function)));
}

Value KernelContext::constant(std::string_view name, const Value& value, std::string note) {
  Value named = ir::constant(formatted("{}::{}", owner_, name), value, std::move(note));
  constants_.push_back(named.as<Read>()->variable);
  return named;
}

Value KernelContext::argument(std::string parameter, const Value& on_host) {
  if (on_host.as<Literal>() != nullptr) return on_host;
  const Value in_kernel =
      read(std::make_shared<Variable>(Variable{std::move(parameter), on_host.type()}));
  return arguments_.emplace_back(in_kernel, on_host).first;
}

Value KernelContext::on_host(const Value& in_kernel) const {
  if (in_kernel.as<Literal>() != nullptr) return in_kernel;
  const auto found = std::ranges::find(arguments_, in_kernel.variable(),
                                       [](const auto& each) { return each.first.variable(); });
  ensure(found != arguments_.end(), "the launcher has no {}", in_kernel.variable()->name);
  return found->second;
}

std::vector<Value> KernelContext::arguments_for(const Function& function,
                                                std::vector<Value> own) const {
  while (own.size() < function.parameters.size())
    own.push_back(on_host(read(function.parameters[own.size()])));
  return own;
}

void KernelContext::sort_as_declared(std::vector<VariableRef>& values) const {
  std::ranges::sort(values, {}, [&](const VariableRef& value) {
    const auto declared = std::ranges::find(arguments_, value.get(),
                                            [](const auto& each) { return each.first.variable(); });
    return std::pair{declared - arguments_.begin(), std::string_view(value->name)};
  });
}

void KernelContext::add_to(Module& module, const FunctionRef& kernel) const {
  module.kernels.push_back(kernel);
  module.constants.insert(module.constants.end(), constants_.begin(), constants_.end());
}

Scope::Scope(const KernelContext& its_context, Function header)
    : Builder(owned_by(its_context, std::move(header))), context(its_context) {}

Value Scope::batch_parameter() { return args.has_batches() ? parameter("batch", i32) : 0; }

std::vector<Value> Scope::with_batch(std::vector<Value> own, const Value& batch) const {
  if (args.has_batches()) own.push_back(batch);
  return own;
}

void Scope::run_closure(const FunctionRef& callee, std::vector<Value> own) {
  run(callee, with_captured(*callee, std::move(own)));
}

FunctionRef Scope::finish() {
  Function function = take();
  std::vector<VariableRef> captured = free_variables(function);
  context.sort_as_declared(captured);
  function.parameters.insert(function.parameters.end(), captured.begin(), captured.end());
  return std::make_shared<Function>(std::move(function));
}

std::vector<Value> with_captured(const Function& callee, std::vector<Value> own) {
  while (own.size() < callee.parameters.size()) own.push_back(read(callee.parameters[own.size()]));
  return own;
}

Value read_only(Builder& b, Variable array) {
  array.storage = Storage::value;
  return b.parameter(std::move(array));
}

std::vector<Value> elements_of(const Value& array, const Value& first, int count) {
  std::vector<Value> elements(static_cast<std::size_t>(count));
  for (int i = 0; Value& element : elements) element = array[first + i++];
  return elements;
}

}  // namespace mmagen::kernels
