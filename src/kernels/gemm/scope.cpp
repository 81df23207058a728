#include "kernels/gemm/scope.hpp"

#include "support/error.hpp"
#include "ir/contents.hpp"

namespace mmagen::kernels {

using namespace ir;

namespace {

Function prefixed(Function header, const KernelParts& parts) {
  if (header.side != Side::kernel) header.name = parts.name(header.name);
  return header;
}

}  // namespace

FunctionRef KernelParts::own(const FunctionRef& function) const {
  return std::make_shared<Function>(prefixed(*function, *this));
}

Value KernelParts::constant(std::string_view stem, const Value& value, std::string note) {
  Value named = ir::constant(name(stem), value, std::move(note));
  constants.push_back(named.as<Read>()->variable);
  return named;
}

std::vector<Value> KernelParts::arguments_for(const Function& kernel,
                                              std::vector<Value> own) const {
  while (own.size() < kernel.parameters.size())
    own.push_back(arguments.at(kernel.parameters[own.size()]->name));
  return own;
}

void add_kernel(Module& module, const KernelParts& parts, const FunctionRef& kernel) {
  module.kernels.push_back(kernel);
  module.constants.insert(module.constants.end(), parts.constants.begin(), parts.constants.end());
}

Scope::Scope(const KernelParts& parts, Function header)
    : Builder(prefixed(std::move(header), parts)), vendor(parts.target.vendor()), parts_(parts) {}

Value Scope::operator[](std::string_view argument) {
  const auto known = parts_.arguments.find(argument);
  ensure(known != parts_.arguments.end(), "the launcher has no {}", argument);
  if (known->second.as<Literal>() != nullptr) return known->second;
  const auto [place, is_new] = taken_.try_emplace(known->first);
  if (is_new) place->second = parameter(known->first, known->second.type());
  return place->second;
}

std::vector<Value> Scope::completed(const Function& callee, std::vector<Value> own) {
  while (own.size() < callee.parameters.size())
    own.push_back((*this)[callee.parameters[own.size()]->name]);
  return own;
}

Value Scope::call_with(const FunctionRef& callee, std::vector<Value> own) {
  return call(callee, completed(*callee, std::move(own)));
}

void Scope::run_with(const FunctionRef& callee, std::vector<Value> own) {
  run(callee, completed(*callee, std::move(own)));
}

FunctionRef Scope::finish() {
  Function function = *Builder::finish();
  std::erase_if(function.parameters,
                [&](const VariableRef& each) { return taken_.contains(each->name) &&
                       taken_.at(each->name).variable() == each.get(); });
  for (const auto& [name, value] : taken_) {
    if (uses(function, *value.variable())) function.parameters.push_back(value.as<Read>()->variable);
  }
  return std::make_shared<Function>(std::move(function));
}

std::vector<Value> elements_of(const Value& array, const Value& first, int count) {
  std::vector<Value> elements(static_cast<std::size_t>(count));
  for (int i = 0; Value& element : elements) element = array[first + i++];
  return elements;
}

Value Scope::batch_parameter() {
  return parts_.arguments.contains("batches") ? parameter("batch", Scalar::i32) : 0;
}

std::vector<Value> Scope::with_batch(std::vector<Value> own, const Value& batch) const {
  if (parts_.arguments.contains("batches")) own.push_back(batch);
  return own;
}

}  // namespace mmagen::kernels
