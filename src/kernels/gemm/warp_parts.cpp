#include "kernels/gemm/warp_parts.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

namespace {

std::string_view name_for(const Plane& plane) {
  if (plane.content == Content::codes) return "codes";
  return plane.content == Content::factors ? "factors" : name_of(plane.role);
}

}  // namespace

PlaneParts::PlaneParts(KernelParts& its_kernel, const WarpPlan& its_plan, const Plane& its_plane)
    : kernel(its_kernel), plan(its_plan), plane(its_plane), name(name_for(plane)) {
  const Value bytes = its_kernel.constant(
      name + "_bytes", plane.tile.bytes(),
      formatted("A stage: {} lines of {} bytes.", plane.tile.lines, plane.tile.line_bytes));
  Scope ring(kernel, {.name = name + "_stage", .result = u32});
  ring.give(ops::dynamic_shared(ring.vendor) + plane.offset +
            ring.parameter("step", u32) % plane.stages * bytes);
  stage = ring.finish();

  Scope tile(
      kernel,
      {.name = name + "_position",
       .summary = plane.tile.period == 1
                      ? ""
                      : "Pieces of a line trade places, so that no two lanes meet in a bank.",
       .result = u32});
  const Value line = tile.parameter("line", u32);
  tile.give(plane.tile.offset(line, tile.parameter("byte", u32)));
  position = tile.finish();
}

Value PlaneParts::address(const Value& step, const Value& line, const Value& byte) const {
  return ops::opaque(kernel.target.vendor(), call(stage, {step}) + call(position, {line, byte}));
}

Value PlaneParts::beside(const Value& address, const Value& lines, const Value& bytes) const {
  const Value offset = call(position, {lines, bytes});
  if (plane.tile.period == 1) return address + offset;
  Builder b(
      {.name = "beside",
       .summary = "Adds a position to an address. Within 128 bytes, swizzled positions add by XOR.",
       .result = u32});
  const Value base = b.parameter("address", u32);
  const Value more = b.parameter("position", u32);
  b.give((base ^ (more % 128)) + more / 128 * 128);
  return call(b.finish(), {address, offset});
}

Value read_only(Scope& b, Variable array) {
  array.storage = Storage::value;
  return b.parameter(std::move(array));
}

Variable PlaneParts::held() const {
  const int per_thread = is_scales() ? plane.bits / 8 : Gemm::vector_bytes;
  const int copies = mmagen::ceil_div(plane.tile.bytes(), per_thread * plan.threads());
  return array_of(name + "_held", u32, is_scales() ? copies : 4 * copies, Storage::variable);
}

std::vector<Variable> PlaneParts::copy_state() const {
  if (is_scales()) return {held()};
  const Variable is_pending{name + "_is_pending", boolean, Storage::variable};
  if (!plane.asynchronous) return {held(), is_pending};
  return {{name + "_destination", u32, Storage::variable},
          {name + "_source", pointer_to_const(u8), Storage::variable},
          is_pending};
}

Variable PlaneParts::fragments(std::string variable) const {
  if (plane.content == Content::operand)
    return operand_fragments(plan, plane.role, std::move(variable));
  return array_of(std::move(variable), u32, plane.instructions * plane.registers,
                  Storage::variable);
}

Variable operand_fragments(const WarpPlan& plan, Role role, std::string name) {
  const Operand& operand = *plan.mma.operand(role);
  return array_of(std::move(name), register_for(operand.type),
                  plan.plane(role).instructions * operand.registers(), Storage::variable);
}

}  // namespace mmagen::kernels
