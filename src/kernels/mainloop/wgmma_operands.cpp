#include "kernels/mainloop/wgmma_operands.hpp"

#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "kernels/shared_operand.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

std::vector<Variable> variables_of(const std::vector<Value>& arrays) {
  std::vector<Variable> variables;
  variables.reserve(arrays.size());
  for (const Value& array : arrays) variables.push_back(*array.variable());
  return variables;
}

/// A fence or a wait that lists registers is long, and belongs with the kernel that has them.
FunctionRef naming_registers(const KernelContext& context, Function operation) {
  operation.name += "_on";
  return context.own(std::move(operation));
}

}  // namespace

Value atom_offset(const TmaLoadPlan& a, const AccumulatorPlan& accumulator, const Value& atom) {
  return atom * (a.k_contiguous ? accumulator.atom_rows * a.tile().width : a.tile().panel_bytes());
}

WgmmaOperands::WgmmaOperands(const ConsumerParts& parts)
    : plan(std::get<WgmmaPlan>(parts.plan.kind)), parts_(parts) {
  const Value a_bytes = parts.context.constant("a_bytes", plan.b.offset);
  if (parts.plan.weights() == nullptr)
    first_stage_.a = describe(Role::a, plan.a,
                              atom_offset(plan.a, parts.plan.accumulator, parts.warp.first_atom));
  first_stage_.b = describe(Role::b, plan.b, a_bytes);
  if (plan.from_registers)
    registers_.emplace(parts, present(plan.from_registers), plan.batch_steps);
}

Value WgmmaOperands::describe(Role role, const TmaLoadPlan& load, const Value& offset) const {
  const SharedTile tile = load.tile();
  const std::string name = load.k_contiguous && tile.line_bytes == 128
                               ? "describe_tile"
                               : formatted("describe_{}", role);
  Function on_device = *wgmma_descriptor(name, tile, !load.k_contiguous);
  on_device.side = Side::device;
  const FunctionRef descriptor = parts_.context.own(std::move(on_device));
  return b_.let(formatted("{}_descriptor", role),
                call(descriptor, {ops::dynamic_shared(Vendor::nvidia) + offset}));
}

void WgmmaOperands::begin_stage() {
  fetch();
  describe_stage();
}

void WgmmaOperands::fetch() {
  if (registers_) registers_->fetch(b_.let("address", parts_.ring.stage_address(parts_.place)));
}

void WgmmaOperands::describe_stage() {
  b_.note("From the descriptors of stage 0 to those of this stage, in their unit of 16 bytes.");
  const Value chunks = b_.let(
      "to_stage", parts_.place.stage * (parts_.ring.stage_bytes() / SharedTile::chunk_bytes));
  stage_ = {first_stage_.a ? first_stage_.a + chunks : Value(), first_stage_.b + chunks};
}

void WgmmaOperands::begin_batch(const Value& batch) const {
  if (registers_) registers_->fill(batch);
}

void WgmmaOperands::issue(const Value& acc, int atom, const Value& k_step, const Value& accumulates,
                          int across) const {
  const MainloopPlan& loop = parts_.plan;
  const std::vector<Value> in_registers =
      registers_ ? registers_->of(atom, k_step) : std::vector<Value>();
  const int to_columns = across * loop.mma.form.n * plan.b.tile().width / SharedTile::chunk_bytes;
  std::vector arguments{
      acc,
      stage_.b + to_columns + step_chunks(plan.b.tile(), plan.b.k_contiguous, loop.k_steps, k_step),
      accumulates};
  if (stage_.a) {
    arguments.insert(arguments.begin() + 1,
                     stage_.a +
                         atom_offset(plan.a, loop.accumulator, atom) / SharedTile::chunk_bytes +
                         step_chunks(plan.a.tile(), plan.a.k_contiguous, loop.k_steps, k_step));
  }
  // Metadata comes last, and an A from registers in the place of its descriptor.
  arguments.insert(stage_.a ? arguments.end() : arguments.begin() + 1, in_registers.begin(),
                   in_registers.end());
  Function wgmma = *ops::wgmma(loop.mma, *acc.variable());
  wgmma.name = formatted("wgmma_m{}n{}k{}", loop.mma.form.m, loop.mma.form.n, loop.mma.form.k);
  b_.run(parts_.context.own(std::move(wgmma)), arguments);
}

void WgmmaOperands::fence(const std::vector<Value>& arrays) const {
  const FunctionRef fence = ops::wgmma_fence(variables_of(arrays));
  b_.run(arrays.empty() ? fence : naming_registers(b_.context, *fence), arrays);
}

const RegisterOperand& WgmmaOperands::registers() const { return present(registers_); }

void WgmmaOperands::wait(std::vector<Value> arrays, int pending) const {
  FunctionRef wait = ops::wgmma_wait(variables_of(arrays));
  if (!arrays.empty()) wait = naming_registers(b_.context, *wait);
  arrays.emplace_back(pending);
  b_.run(wait, arrays);
}

}  // namespace mmagen::kernels
