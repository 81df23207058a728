#include "kernels/pack/pack_entry.hpp"

#include "kernels/host/launching.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

Value are_too_many_words(const Value& words, const Value& copies) {
  const Value most = constant("max_packed_words", std::int64_t{1} << 36);
  return words > (copies.as<Literal>() != nullptr ? most : most / select(copies > 0, copies, 1));
}

void PackArguments::flag_if(Builder& b, const Value& condition) const {
  b.when(condition && flag != 0, [&] { b.assign(flag[0], 1); });
}

PackEntry::PackEntry(const GemmFields& fields, std::string summary, std::string flag_name)
    : Builder({.name = "pack", .summary = std::move(summary), .side = Side::host, .result = i32}),
      packed(parameter("packed", pointer_to(none))),
      flag(parameter(std::move(flag_name), pointer_to(i32))),
      stream(parameter("stream", pointer_to(none))) {
  fields.check_sizes(*this);
}

void PackEntry::check_destination() {
  give_if(*this, packed == 0, Status::null_argument);
  give_if(*this, cast(u64, packed) % Gemm::vector_bytes != 0, Status::unaligned);
}

void PackEntry::add_to(Module& module, const KernelContext& context, const FunctionRef& kernel,
                       const Value& words, const FunctionRef& packed_bytes) {
  launch_threads(*this, module.target->vendor(), kernel, words, stream,
                 context.arguments_for(*kernel));
  module.kernels.push_back(kernel);
  std::vector<FunctionRef>& others = launcher_of(module).others;
  others.insert(others.end(), {packed_bytes, finish()});
}

}  // namespace mmagen::kernels
