#include "plan/parts/epilogue.hpp"

#include <utility>

#include "spec/epilogue/formula.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

Swizzle swizzle_for(int line_bytes) {
  const std::vector<Swizzle> all = all_values<Swizzle>();
  return *std::ranges::find(all, line_bytes, width_of);
}

/// For lines of D along that input's side.
bool needs_whole_chunks(const Gemm& gemm, const GemmInput& input, bool is_fixed, bool is_narrow) {
  // Packed lines of another length would be unaligned, and send the product to the slower kernel.
  if (is_narrow && is_fixed) return true;
  // A batch-invariant launch would fail instead, and along M only now and then.
  return gemm.options.batch_invariant && !gemm.promises_vectors() &&
         (is_fixed || input.role == Role::a);
}

std::optional<BufferedStorePlan> plan_buffered_store(const Gemm& gemm,
                                                     const AccumulatorPlan& accumulator,
                                                     const EpiloguePlan& epilogue, StoreBy widest) {
  const int tile_n = accumulator.layout.extent().col;
  // The store, and the terms for each subtile, are written for this lane map.
  const Layout of_wgmma{
      {{4, mmagen::cols(2)}, {8, mmagen::rows(1)}},
      {{2, mmagen::cols(1)}, {2, mmagen::rows(8)}, {tile_n / 8, mmagen::cols(8)}}};
  if (accumulator.type == Element::f64 || accumulator.layout != of_wgmma) return std::nullopt;
  const Layout& in_d = epilogue.pairs ? epilogue.pairs->layout : accumulator.layout;
  const Position size = in_d.extent();
  const int bits = bits_of(gemm.d);
  const bool is_narrow = epilogue.pairs || bits < 16;
  // Columns that are stored twice would read an input that may be D again, after the first time.
  const bool may_overlap = !epilogue.formula || !epilogue.formula->reads(Per::element);
  constexpr int least_cols = 32;
  // Columns that become D's lines are few, which leaves shared memory to the ring.
  int cols = gemm.layout_d == Order::col ? least_cols : 8 * SharedTile::bank_row_bytes / bits;
  while ((is_narrow || !may_overlap) && cols > least_cols && size.col % cols != 0) cols /= 2;
  if (size.col < cols || (size.col % cols != 0 && !may_overlap)) return std::nullopt;
  BufferedStorePlan plan{.type = gemm.d,
                         .order = gemm.layout_d,
                         .subtile_cols = cols * tile_n / size.col,
                         .subtiles = ceil_div(size.col, cols)};
  if (gemm.options.scatter || gemm.options.grouping == Grouping::masked)
    plan.exit = BufferedStorePlan::Exit::lanes;
  plan.scaling = gemm.options.scale_d;
  if (plan.scaling && (gemm.is_transposed() || size.col % cols != 0 || cols % plan.scaling->k != 0))
    return std::nullopt;
  // Each box starts at a whole chunk.
  if (plan.as_in_d(size.row, size.col).second % plan.chunk_elements() != 0) return std::nullopt;
  const auto [lines, length] = plan.as_in_d(size.row, cols);
  const int own_bytes = length * bits / 8;
  if (widest == StoreBy::warpgroups && plan.order == Order::col)
    plan.warps = std::min(accumulator.warps_per_atom(), SharedTile::bank_row_bytes / own_bytes);
  plan.subtile = {lines, plan.warps * own_bytes, swizzle_for(plan.warps * own_bytes)};
  plan.layout = in_d;
  plan.layout.slot.back().radix = plan.subtile_cols / 8;
  plan.overlap_cols = plan.subtiles * plan.subtile_cols - tile_n;
  const auto [fixed, input] =
      plan.as_in_d(std::pair{gemm.m, &gemm.a}, std::pair{gemm.n, &gemm.b}).second;
  plan.may_be_ragged =
      !fixed || *fixed / (input->pairs == Pairs::none ? 1 : 2) % plan.chunk_elements() != 0;
  if (plan.may_be_ragged && needs_whole_chunks(gemm, *input, fixed.has_value(), is_narrow))
    return std::nullopt;
  return plan;
}

/// Takes the columns' scales out of the last term for each atom, if they are its last factor.
void defer_column_scales(EpiloguePlan& plan) {
  auto* scale = plan.per_atom.empty() ? nullptr : std::get_if<ScaleTerm>(&plan.per_atom.back());
  if (scale == nullptr || !scale->b.scales_lines() || present(scale->b.scaling).has_global) return;
  plan.per_subtile.insert(plan.per_subtile.begin(), ColumnScaleTerm{present(scale->b.scaling)});
  scale->b.scaling.reset();
  scale->leaves_columns = true;
  if (!scale->alpha && !scale->has_scales()) plan.per_atom.pop_back();
}

/// The loads of a subtile or a piece are all in flight together.
int input_registers(const FormulaTerm& term) {
  int count = 0;
  for (const EpilogueInput& input : term.inputs) count += input.per == Per::element ? 16 : 8;
  return std::min(count, 64);
}

int formula_registers(const EpiloguePlan& plan, const AccumulatorPlan& accumulator) {
  int for_inputs = plan.formula ? input_registers(*plan.formula) : 0;
  int for_outputs = 0;
  for (const OutputPlan& output : plan.outputs) {
    for_inputs = std::max(for_inputs, input_registers(output.formula));
    // The compiler keeps what one formula has computed, if a later one computes it too.
    const int kept = output.formula.formula->depth == 0 ? 0 : accumulator.layout.slots() / 2;
    for_outputs = std::max(for_outputs, 16 + kept);
  }
  return for_inputs + for_outputs;
}

}  // namespace

bool EpiloguePlan::gains_by_holding_acc() const {
  // Pairs have half the work, and would hold twice the registers.
  return buffered && !buffered->scaling && !pairs && formula && formula->inputs.empty() &&
         formula->formula->needs_special_functions();
}

bool EpiloguePlan::lanes_reach_memory() const {
  return !buffered || !outputs.empty() || find<ResidualTerm>() != nullptr ||
         find<ZeroPointTerm>() != nullptr ||
         (formula && (formula->reads(Per::element) || formula->reads(Per::row) ||
                      formula->reads(Per::column)));
}

int EpiloguePlan::extra_registers(const AccumulatorPlan& accumulator) const {
  const int tile_n = accumulator.layout.extent().col;
  // Lanes that store a transposed tile themselves keep an address for each column.
  int count = !buffered && order == Order::col ? tile_n / 4 : 0;
  count += formula_registers(*this, accumulator);
  if (buffered && buffered->scaling) count += 16;
  if (find<ZeroPointTerm>() != nullptr) count += tile_n / 4;
  const auto* scale = find<ScaleTerm>();
  if (find<ColumnScaleTerm>() == nullptr && (scale == nullptr || !scale->has_scales()))
    return count;
  // f16 accumulators are widened before they are scaled.
  if (accumulator.type == Element::f16) count += accumulator.atoms * accumulator.registers;
  return count + 16 + (scale != nullptr && scale->b.scales_lines() ? tile_n / 2 : 0);
}

EpiloguePlan plan_epilogue(const Gemm& gemm, const AccumulatorPlan& accumulator, StoreBy widest) {
  EpiloguePlan plan{gemm.arithmetic(), gemm.d, gemm.layout_d, terms_of(gemm)};
  const Epilogue& asked = gemm.options.epilogue;
  if (asked.pairs != Pairs::none)
    plan.pairs =
        plan_pairs(accumulator.layout, gemm.is_transposed() ? &Position::row : &Position::col);
  if (const FormulaRef formula = asked.formula_of_d()) plan.formula = term_for(gemm, formula);
  for (const auto& [name, formula, type] : asked.outputs)
    plan.outputs.push_back({type.value_or(gemm.d), term_for(gemm, formula, name)});
  if (widest != StoreBy::lanes)
    plan.buffered = plan_buffered_store(gemm, accumulator, plan, widest);
  if (!plan.buffered) {
    if (plan.formula && !plan.pairs && plan.outputs.empty())
      plan.per_atom.emplace_back(present(std::exchange(plan.formula, std::nullopt)));
    return plan;
  }
  for (; !plan.per_atom.empty() && can_prefetch(plan.per_atom.back()); plan.per_atom.pop_back())
    plan.per_subtile.insert(plan.per_subtile.begin(), plan.per_atom.back());
  defer_column_scales(plan);
  return plan;
}

}  // namespace mmagen
