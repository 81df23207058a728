#include "api/open_gemm.hpp"

#include "support/error.hpp"

namespace mmagen::api {
namespace {

bool returns_status(const ir::Function& function) { return function.result == ir::Scalar::i32; }

}  // namespace

OpenGemm::OpenGemm(ir::Module module) : module_(std::move(module)) {
  for (const ir::VariableRef& field : launcher().fields) slots_.push_back(&fields_[field->name]);
}

const ir::Launcher& OpenGemm::launcher() const { return present(module_.launcher); }

const ir::Variable& OpenGemm::variable_at(const ir::Function& function, std::size_t index) const {
  const std::vector<ir::VariableRef>& fields = launcher().fields;
  return index < fields.size() ? *fields[index] : *function.parameters[index - fields.size()];
}

const ir::Function& OpenGemm::entry_point(std::string_view name) const {
  if (name == "launch") return *launcher().launch;
  if (name == "workspace_bytes") return *launcher().workspace_bytes;
  const auto found = std::ranges::find(launcher().others, name, &ir::Function::name);
  if (found == launcher().others.end())
    fail(Exit::usage, "{} has no function {}", module_.name, excerpt(name));
  return **found;
}

std::size_t OpenGemm::call(const Call& call) {
  const ir::Function& function = entry_point(call.function);
  const std::size_t streams = returns_status(function) ? 1 : 0;
  const std::size_t expected = slots_.size() + function.parameters.size() - streams;
  if (call.values.size() != expected)
    fail(Exit::usage, "{} takes {} values, not {}", function.name, expected, call.values.size());
  const std::scoped_lock lock(mutex_);
  return run(function, call);
}

std::size_t OpenGemm::index_of_field(std::string_view name) const {
  const auto& fields = launcher().fields;
  return static_cast<std::size_t>(std::ranges::find(fields, name, &ir::Variable::name) -
                                  fields.begin());
}

std::size_t OpenGemm::interpret(const ir::Function& function, std::span<const std::int64_t> values,
                                Device& device) {
  for (std::size_t i = 0; i < slots_.size(); ++i) *slots_[i] = values[i];
  if (std::int64_t& given = fields_.find("workspace")->second;
      given == 0 && &function == launcher().launch.get()) {
    const std::int64_t bytes = run_host(*launcher().workspace_bytes, fields_, {}, device);
    if (bytes != 0) given = static_cast<std::int64_t>(workspace(static_cast<std::size_t>(bytes)));
  }
  const auto own = values.subspan(slots_.size());
  std::vector<std::int64_t> arguments(own.begin(), own.end());
  arguments.resize(function.parameters.size());  // The device has the stream.
  const std::int64_t result = run_host(function, fields_, arguments, device);
  if (!returns_status(function)) return static_cast<std::size_t>(result);
  require_ok(module_, result);
  return 0;
}

}  // namespace mmagen::api
