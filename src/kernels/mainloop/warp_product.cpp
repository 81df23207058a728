#include "kernels/mainloop/warp_product.hpp"

#include "catalog/features.hpp"
#include "ir/ops/matrix.hpp"
#include "ir/ops/numbers.hpp"
#include "kernels/fragment_types.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// For targets that cannot round to even in one instruction. This takes only four, because it
/// leaves dropping the low bits to the MMA.
FunctionRef tf32_nudger() {
  Builder b({.name = "nudge_tf32",
             .summary = "An f32's bits, which round to nearest even when their low 13 are dropped.",
             .result = u32});
  const Value bits = b.parameter("bits", u32);
  const Value number = b.let("number", ops::bit_cast(f32, bits));
  b.note("Half a unit is added, but not to a NaN, or to a tie whose last bit is even.");
  b.give(select((bits & hexadecimal(u32, 0x2fff)) != 0 && binary(BinaryOp::equal, number, number),
                bits + hexadecimal(u32, 0x1000), bits));
  return b.finish();
}

Value rounded_to_tf32(Scope& b, const Target& target, const Value& fragments) {
  const Variable& given = *fragments.variable();
  b.note("The instruction would truncate.");
  Value rounded = b.declare(array_of("rounded_" + given.name, u32, given.count, Storage::variable));
  b.unrolled("r", given.count, [&](const Value& r) {
    b.assign(rounded[r],
             supports(target, Feature::tf32_rounding)
                 ? ops::round_to(target, Element::tf32, ops::bit_cast(f32, fragments[r]))
                 : call(tf32_nudger(), {fragments[r]}));
  });
  return rounded;
}

}  // namespace

FunctionRef bare_instruction(const KernelContext& context, const Instruction& mma) {
  Function bare = *(mma.target->vendor() == Vendor::amd ? ops::amd_mma : ops::nvidia_mma)(
      mma, fragment_types(mma));
  for (VariableRef& parameter : bare.parameters) {
    Variable plain = *parameter;
    plain.fragment = nullptr;
    parameter = std::make_shared<Variable>(std::move(plain));
  }
  return context.own(std::move(bare));
}

FunctionRef multiply_fragments(const KernelContext& context, const MainloopPlan& plan,
                               const Variable& accumulator,
                               const std::map<Role, Variable>& inputs) {
  const auto& warp = std::get<WarpMmaPlan>(plan.kind);
  const bool promotes = plan.promotes() && !warp.scales_partial_sums;
  Scope b(
      context,
      {.name = "multiply",
       .summary =
           promotes ? "The instruction accumulates with few bits, so each product is added in f32."
                    : ""});
  const Value acc = b.parameter(accumulator);
  std::map<Role, Value> fragments;
  for (const auto& [role, array] : inputs) fragments[role] = read_only(b, array);
  if (plan.mma.form.a == Element::tf32) {
    for (const Role role : {Role::a, Role::b})
      fragments[role] = rounded_to_tf32(b, context.target, fragments[role]);
  }
  const auto take = [&](const std::string& name, const Value& all, const Value& which, int count) {
    const Value one = b.declare(array_of(name, all.type().scalar, count, Storage::variable));
    b.unrolled("r", count, [&](const Value& r) { b.assign(one[r], all[which * count + r]); });
    return one;
  };
  const int results = plan.mma.d.registers();
  b.unrolled("i", warp.down, [&](const Value& i) {
    b.unrolled("j", warp.across, [&](const Value& j) {
      const Value which = i * warp.across + j;
      const Value sum = promotes ? b.declare(array_of("sum", f32, results, Storage::variable), 0)
                                 : take("sum", acc, which, results);
      std::vector arguments{sum};
      for (const auto& [role, all] : fragments) {
        arguments.push_back(take(formatted("one_{}", role), all, belongs_to_b(role) ? j : i,
                                 plan.mma.operand(role)->registers()));
      }
      arguments.insert(arguments.begin() + 3, sum);  // C follows A and B.
      b.run(bare_instruction(context, plan.mma), arguments);
      b.unrolled("r", results, [&](const Value& r) {
        const Value total = acc[which * results + r];
        b.assign(total, promotes ? total + sum[r] : sum[r]);
      });
    });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
