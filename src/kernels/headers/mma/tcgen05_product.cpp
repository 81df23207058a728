// Starting a tcgen05 product and waiting for it.
#include <numeric>

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/tcgen05.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/headers/mma/tcgen05.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

// The codes and fields are those of the PTX ISA's "Instruction descriptor".
int input_code(Kind kind, Element type) {
  switch (type) {
    case Element::bf16:
    case Element::e5m2:
    case Element::s8: return 1;
    case Element::tf32: return 2;
    case Element::e2m3: return 3;
    case Element::e3m2: return 4;
    case Element::e2m1: return is_one_of(kind, {Kind::mxf4, Kind::mxf4nvf4}) ? 1 : 5;
    default: return 0;  // f16, e4m3 and u8.
  }
}

int accumulator_code(Element type) {
  if (type == Element::f16) return 0;
  return type == Element::f32 ? 1 : 2;
}

std::uint32_t descriptor_bits(const Form& f) {
  const auto field = [](auto value, int position) {
    return static_cast<std::uint32_t>(value) << position;
  };
  const std::uint32_t common = field(is_sparse(f), 2) | field(input_code(f.kind, f.a), 7) |
                               field(input_code(f.kind, f.b), 10) |
                               field(f.layout_a == Order::col, 15) |
                               field(f.layout_b == Order::row, 16) | field(f.n / 8, 17);
  if (is_scaled(f)) {
    return common | field(f.scale_a == Scale::ue8m0, 23) | field(f.m / 128, 27) |
           field(f.k == 96, 31);
  }
  return common | field(f.selector, 0) | field(f.satfinite, 3) | field(accumulator_code(f.d), 4) |
         field(f.m / 16, 24);
}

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
  Value bits = hexadecimal(Scalar::u32, descriptor_bits(form));
  if (const std::vector<Value> bytes = scale_selectors(b, form); !bytes.empty())
    bits = bits | (cast(Scalar::u32, bytes[0]) << 29) | (cast(Scalar::u32, bytes[1]) << 4);
  b.give(bits);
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
