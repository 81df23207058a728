// Starting a tcgen05 product and waiting for it.
#include <numeric>

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/tcgen05.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/headers/mma/tcgen05.hpp"
#include "kernels/tcgen05_descriptor.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

std::vector<Value> scale_selectors(Builder& b, const Form& form) {
  if (!is_scaled(form)) return {};
  return {b.parameter(immediate("byte_a")), b.parameter(immediate("byte_b"))};
}

std::string selectors_text(const Form& form) {
  if (!is_scaled(form)) return "";
  const int count = form.k / form.scale_block;
  std::vector<int> bytes;
  for (int byte = 0; byte < 4; byte += std::gcd(count, 4)) bytes.push_back(byte);
  return formatted(" A row's scales start at byte `byte_a` or `byte_b` of their column: {}.",
                   listing(texts(bytes)));
}

FunctionRef instruction_descriptor(const Form& form) {
  Builder b({.name = "instruction_descriptor",
             .summary = "The product's shape, types and major orders." + selectors_text(form),
             .side = Side::both,
             .result = Scalar::u32});
  const std::vector<Value> bytes = scale_selectors(b, form);
  b.give(bytes.empty() ? instruction_descriptor_of(form)
                       : instruction_descriptor_of(form, bytes[0], bytes[1]));
  return b.finish();
}

}  // namespace

FunctionRef start_product(const Instruction& instruction) {
  const Form& form = instruction.form;
  Builder b({.name = "mma",
             .summary = formatted("Starts D = A B + D, or D = A B. One thread{} calls it, with the "
                                  "tiles' descriptors and addresses in tensor memory.",
                                  form.cta_group == 1 ? "" : " of the pair's even block")});
  const FunctionRef bare = ops::tcgen05_mma(instruction);
  std::vector<Value> arguments;
  for (const VariableRef& parameter : bare->parameters) {
    if (parameter->name != "descriptor") arguments.push_back(b.parameter(*parameter));
  }
  // The selectors come last, so that calls may leave them out. The descriptor follows B.
  arguments.insert(arguments.begin() + 3,
                   call(instruction_descriptor(form), scale_selectors(b, form)));
  b.run(bare, arguments);
  return b.finish();
}

FunctionRef commit_products(int cta_group) {
  Builder b(
      {.name = "commit",
       .summary = formatted("Arrives once at the barrier{} when this thread's products are done.",
                            cta_group == 1 ? "" : " of each block of the pair")});
  std::vector<Value> arguments{b.parameter("barrier", Scalar::u32)};
  if (cta_group == 2)
    arguments.push_back(
        cast(Scalar::u16, hexadecimal(Scalar::u32, 0b11) << ops::rank_in_cluster()));
  b.run(ops::tcgen05_commit(cta_group), arguments);
  return b.finish();
}

FunctionRef wait_for_products() {
  Builder b({.name = "wait",
             .summary = "Waits for a commit, after which its products may be read. `parity` is 0 "
                        "for the barrier's first, and then alternates."});
  b.run(ops::barrier_wait(),
        {b.parameter("barrier", Scalar::u32), b.parameter("parity", Scalar::u32)});
  b.run(ops::tensor_fence_after_sync());
  return b.finish();
}

FunctionRef synchronize_tensor(int cta_group) {
  Builder b({.name = "synchronize",
             .summary = formatted("A barrier for the whole {} that also orders tensor memory.",
                                  cta_group == 1 ? "block" : "cluster")});
  b.run(ops::tensor_fence_before_sync());
  b.run(cta_group == 1 ? ops::sync_block(Vendor::nvidia) : ops::sync_cluster());
  b.run(ops::tensor_fence_after_sync());
  return b.finish();
}

}  // namespace mmagen::kernels
