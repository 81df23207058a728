#include "kernels/gemm/realign.hpp"

#include "ir/ops/host.hpp"
#include "kernels/gemm/hopper_launch.hpp"
#include "kernels/gemm/launching.hpp"
#include "kernels/gemm/realign_kernel.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;
using ops::host_min;

constexpr int line_alignment = RealignPlan::line_alignment;

/// The kernel counts chunks in 32 bits. Factors are cut off here, so that no product overflows.
Value too_many() { return constant("too_many", literal(i64, 1 << 30)); }

std::string name_for(const InputCopy& copy) { return std::string(name_of(copy.input.role)); }

bool is_batched(const GemmPlan& plan) { return plan.hopper.front().gemm.options.batched; }

/// One if all batches share the input.
Value matrices_of(const GemmFields& fields, const GemmPlan& plan, const InputCopy& copy) {
  return is_batched(plan) ? select(fields["stride_" + name_for(copy)] != 0, fields["batch"], 1) : 1;
}

Value chunks_of(const GemmFields& fields, const GemmPlan& plan, const InputCopy& copy) {
  const std::string name = name_for(copy);
  Builder b(
      {.name = name + "_copy_chunks",
       .summary = copy.transposes ? "" : "Of 16 bytes; 0 if its strides suit TMA as they are.",
       .side = Side::host,
       .result = i64});
  const CopyShape shape(copy, fields.across(copy.input), fields.depth());
  if (!copy.transposes) {
    const Value given = fields["ld" + name];
    const Value strides = select(given != 0, given, shape.length) | fields["stride_" + name];
    b.when(strides % (Gemm::vector_bytes / shape.element_bytes) == 0, [&] { b.give(0); });
  }
  b.give(host_min(shape.pitch() / Gemm::vector_bytes * shape.lines, too_many()) *
         matrices_of(fields, plan, copy));
  return call(b.finish());
}

Value copies_bytes(const GemmFields& fields, const GemmPlan& plan) {
  const RealignPlan& realign = present(plan.realign);
  Builder b({.name = "copies_bytes",
             .summary = "For the inputs that TMA cannot address; 0 unless copying them pays.",
             .side = Side::host,
             .result = i64});
  const auto give_0_if = [&](const Value& condition) { b.when(condition, [&] { b.give(0); }); };
  const Value m = fields.across({.role = Role::a});
  const Value n = fields.across({.role = Role::b});
  const Value batches = is_batched(plan) ? fields["batch"] : 1;
  for (const Value& size : {m, n, fields.depth(), batches}) {
    if (size.as<Literal>() == nullptr) give_0_if(is_no_size(size));
  }
  Value work = host_min(m * n, too_many()) * fields.depth();
  if (is_batched(plan)) work = host_min(work, too_many()) * batches;
  give_0_if(work < realign.least_work);
  Value sum = 0;
  for (const InputCopy& copy : realign.copies) {
    if (copy.transposes) give_0_if((copy.input.role == Role::a ? n : m) < realign.least_reuse);
    sum = sum + chunks_of(fields, plan, copy);
  }
  const Value chunks = b.let("chunks", sum);
  give_0_if(chunks == 0 || chunks >= too_many());
  b.note("With room to start at a multiple of 128.");
  b.give(chunks * Gemm::vector_bytes + line_alignment);
  return call(b.finish());
}

/// One input in the launcher: what the Hopper kernels will get, which starts as the caller's.
class Input {
 public:
  Input(Builder& b, const InputCopy& its_copy, Arguments& arguments, bool batched)
      : copy(its_copy), name(name_for(copy)), b_(b), arguments_(arguments), batched_(batched) {
    if (copy.transposes) arguments_[name + "_aligned"] = 0;
    std::vector<std::string> keys{name, "ld" + name, name + "_aligned"};
    if (batched) keys.push_back("stride_" + name);
    for (const std::string& key : keys)
      arguments_[key] = b.variable("tma_" + key, arguments_.at(key));
  }

  void point_at(const Value& place, const CopyShape& shape) const {
    const Value& ld = arguments_.at("ld" + name);
    b_.assign(arguments_.at(name), place);
    b_.assign(ld, shape.pitch() / shape.element_bytes);
    b_.assign(arguments_.at(name + "_aligned"), 1);
    if (!batched_) return;
    const Value& stride = arguments_.at("stride_" + name);
    b_.when(stride != 0, [&] { b_.assign(stride, ld * shape.lines); });
  }

  const InputCopy& copy;
  const std::string name;
  Value chunks;

 private:
  Builder& b_;
  Arguments& arguments_;
  bool batched_;
};

FunctionRef launch_copies(Builder& b, const Module& module, const GemmFields& fields,
                          const GemmPlan& plan, const std::vector<Input>& inputs,
                          const Arguments& arguments, const Value& stream) {
  KernelParts parts(*module.target, arguments);
  const Value start = b.let("past_sums", arguments.at("workspace") + plan.workspace_bytes());
  Value place = aligned_from(start, line_alignment);
  Value all_blocks = 0;
  for (const Input& input : inputs) {
    const CopyShape shape(input.copy, fields.across(input.copy.input), fields.depth());
    place = parts.arguments[input.name + "_copy"] = b.let(input.name + "_copy", place);
    const Value blocks = parts.arguments[input.name + "_blocks"] =
        b.variable(input.name + "_blocks", literal(u32, 0));
    b.when(input.chunks != 0, [&] {
      b.assign(blocks, cast(u32, shape.blocks() * matrices_of(fields, plan, input.copy)));
      input.point_at(place, shape);
    });
    place = place + input.chunks * Gemm::vector_bytes;
    all_blocks = all_blocks + blocks;
  }
  FunctionRef kernel =
      realign_kernel(module.name + "_realign_kernel", parts, present(plan.realign));
  give_if(b, !ops::prepare_kernel(kernel), Status::wrong_device);
  give_if(b, !ops::launch(kernel, cast(i32, all_blocks), stream, parts.arguments_for(*kernel)),
          Status::launch_failed);
  return kernel;
}

}  // namespace

FunctionRef workspace_bytes_with_copies(const GemmFields& fields, const GemmPlan& plan) {
  Builder b({.name = "workspace_bytes",
             .summary = "It depends on the sizes and the strides, but not on the pointers.",
             .side = Side::host,
             .result = u64});
  b.give(cast(u64, plan.workspace_bytes() + copies_bytes(fields, plan)));
  return b.finish();
}

Realigned realign_inputs(Builder& b, const Module& module, const GemmFields& fields,
                         const GemmPlan& plan, const Arguments& arguments, const Value& stream) {
  Realigned result{arguments};
  b.note("What TMA will read: the caller's inputs, unless they are copied first.");
  std::vector<Input> inputs;
  for (const InputCopy& copy : present(plan.realign).copies)
    inputs.emplace_back(b, copy, result.arguments, is_batched(plan));
  b.when(arguments.at("workspace") != 0 && copies_bytes(fields, plan) != 0, [&] {
    Arguments if_copied = result.arguments;
    for (Input& input : inputs) {
      input.chunks = b.let(input.name + "_chunks", chunks_of(fields, plan, input.copy));
      Value& aligned = if_copied.at(input.name + "_aligned");
      aligned = select(input.chunks != 0, 1, aligned);
    }
    b.when(suits_tma(if_copied, plan.hopper), [&] {
      result.kernel = launch_copies(b, module, fields, plan, inputs, arguments, stream);
    });
  });
  b.blank_line();
  return result;
}

}  // namespace mmagen::kernels
