#include "plan/parts/mainloop.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "catalog/nvidia/tcgen05.hpp"
#include "plan/parts/warp_roles.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

/// FP8's sums in the tensor cores are short, so they are never left to run longer than this.
constexpr int longest_interval = 128;

RegisterOperandPlan plan_register_operand(const MainloopPlan& loop, int batch_steps, int tile_k,
                                          const std::vector<TmaLoadPlan>& loads,
                                          const std::optional<WeightFormat>& weights) {
  RegisterOperandPlan plan{.weights = weights,
                           .step_registers = weights ? weights->registers() : 1};
  std::ranges::copy_if(loads, std::back_inserter(plan.sources),
                       [](const TmaLoadPlan& load) { return !load.is_swizzled; });
  const int atoms = loop.accumulator.atoms;
  // Promotion waits for each batch, so it fills none ahead.
  plan.registers = (loop.promotes() ? 1 : 2) * batch_steps * atoms * plan.step_registers;
  plan.fetched_registers =
      atoms * (weights ? tile_k / weights->chunk_k() * WeightFormat::chunk_words +
                             ceil_div(tile_k, weights->group_k) * weights->factor_registers()
                       : loop.k_steps);
  return plan;
}

int registers_of(const RegisterOperandPlan& plan) {
  return plan.registers + plan.fetched_registers;
}

/// Two groups of B's fragments, so that one loads while the other is multiplied. ptxas runs small
/// groups together.
int registers_of(const RingMmaPlan& own, const MainloopPlan& loop) {
  const int together = std::max(own.group.across, std::min(loop.across(), 4));
  int of_atom = loop.promotes() ? together * loop.mma.d.registers() : 0;
  int count = own.scales ? own.scales->registers() : 0;
  for (const auto& [staged, fragments] : own.inputs) {
    if (staged.is_of_b()) {
      count += 2 * together * fragments.registers;
    } else {
      of_atom += fragments.registers * (staged.content == Content::operand ? own.held_steps : 1);
    }
  }
  if (own.group.weights) of_atom += own.group.weights->registers() * own.held_steps;
  return count + of_atom * loop.accumulator.atoms;
}

/// Two, if a k-block's promotions pair up and leave room for the weights.
int partial_arrays_for(const MainloopPlan& loop, int tile_k) {
  const AccumulatorPlan& accumulator = loop.accumulator;
  const int promotions = tile_k / loop.promotion_k * accumulator.atoms;
  const int for_codes = accumulator.atoms == 2 && promotions > 2 ? 8 : 0;
  const int room = (loop.warps == 3 * warps_per_warpgroup ? 72 : 144) - for_codes;
  const bool pair_up = promotions % 2 == 0;
  return pair_up && (accumulator.atoms + 2) * accumulator.registers <= room ? 2 : 1;
}

WgmmaPlan plan_wgmma(const Gemm& gemm, const MainloopPlan& loop, const TileShape& tile,
                     const std::vector<TmaLoadPlan>& loads,
                     const std::optional<WeightFormat>& weights) {
  constexpr int most_from_registers = 4;
  const bool takes_registers = weights || gemm.a.is_sparse();
  WgmmaPlan plan{loads[0], loads[1], loop.k_steps};
  if (takes_registers) plan.batch_steps = std::min(loop.k_steps / 2, most_from_registers);
  if (loop.promotes()) plan.batch_steps = loop.promotion_k / loop.mma.form.k;
  if (takes_registers)
    plan.from_registers = plan_register_operand(loop, plan.batch_steps, tile.k, loads, weights);
  if (weights && loop.promotes()) {
    plan.partial_arrays = partial_arrays_for(loop, tile.k);
    if (plan.from_registers && loop.accumulator.atoms == 1)
      plan.from_registers->registers *= plan.partial_arrays;
  }
  // Lanes read the scales of narrow weights beside their codes.
  if (gemm.scales_partial_sums() && (!weights || gemm.b.scales_along_k())) {
    plan.scales = plan_stage_scales(gemm, tile, loop.accumulator, loop.promotion_k,
                                    loads.back().offset + loads.back().bytes());
    if (weights) plan.scales->rows = {};
  }
  return plan;
}

/// tcgen05.ld.16x256b gives a warp 16 rows in wgmma's lane map, with a register for each element.
AccumulatorPlan accumulator_from_tensor(Element type, int tile_n) {
  constexpr int warp_rows = 16;
  const Layout layout{{{4, cols(2)}, {8, rows(1)}},
                      {{2, cols(1)}, {2, rows(8)}, {tile_n / 8, cols(8)}}};
  return {.type = type,
          .layout = layout,
          .registers = layout.slots(),
          .warp_rows = warp_rows,
          .atom_rows = warps_per_warpgroup * warp_rows};
}

/// Tensor memory holds the accumulators, and then the expanded weights or the stage's copies.
void divide_tensor_memory(Tcgen05Plan& own, const MainloopPlan& loop, const TileShape& tile) {
  const int weight_columns = own.weights ? tile.k * bits_of(loop.mma.form.a) / 32 : 0;
  int room = tensor_memory_columns - 2 * weight_columns;
  for (const TensorCopyPlan& copy : own.stage.copies) room -= copy.columns();
  int most = loop.promotes() ? 4 : 2;
  if (own.weights && !loop.promotes()) most = 1;  // Nothing is expanded while the consumers store.
  own.accumulators = {.writer = TensorRingPlan::Side::tensor_cores,
                      .stages = std::min(room / tile.n, most),
                      .stage_columns = tile.n,
                      .warps = loop.warps,
                      .cta_group = loop.mma.form.cta_group};
  int next = own.accumulators.stages * tile.n;
  for (TensorCopyPlan& copy : own.stage.copies)
    copy.first_column = std::exchange(next, next + copy.columns());
  if (!own.weights) return;
  own.weights->ring = {.writer = TensorRingPlan::Side::warps,
                       .stages = std::min((tensor_memory_columns - next) / weight_columns, 4),
                       .stage_columns = weight_columns,
                       .first_column = next,
                       .warps = loop.warps};
}

}  // namespace

const WeightFormat* MainloopPlan::weights() const {
  const auto if_any = [](const std::optional<WeightFormat>& format) {
    return format ? &*format : nullptr;
  };
  if (const auto* warp_mma = std::get_if<WarpMmaPlan>(&kind)) return if_any(warp_mma->weights);
  if (const RingMmaPlan* own = ring_mma()) return if_any(own->group.weights);
  if (const Tcgen05Plan* own = tcgen05())
    return own->weights ? if_any(own->weights->registers.weights) : nullptr;
  const auto* wgmma = std::get_if<WgmmaPlan>(&kind);
  return wgmma != nullptr && wgmma->from_registers ? if_any(wgmma->from_registers->weights)
                                                   : nullptr;
}

std::optional<StageScalesPlan> MainloopPlan::stage_scales() const {
  if (const auto* wgmma = std::get_if<WgmmaPlan>(&kind)) return wgmma->scales;
  return ring_mma() != nullptr ? ring_mma()->scales : std::nullopt;
}

bool needs_widest_tile(const Gemm& gemm) {
  return gemm.b.pairs != Pairs::none && gemm.options.scale_d && gemm.options.scale_d->k == 128;
}

void divide_into_atoms(MainloopPlan& plan, const Gemm& gemm, const TileShape& tile) {
  const Form& form = plan.mma.form;
  plan.k_steps = tile.k / form.k;
  if (gemm.needs_promotion(plan.mma) || gemm.scales_partial_sums())
    plan.promotion_k = std::min({longest_interval, gemm.shortest_block(), tile.k});
  AccumulatorPlan& accumulator = plan.accumulator;
  accumulator = plan_accumulator(plan.mma, gemm.epilogue_input(), 1, tile.n / form.n);
  accumulator.atom_rows = warps_per_warpgroup * accumulator.warp_rows;
  accumulator.atoms = tile.m == 4 * accumulator.atom_rows ? 2 : 1;  // At most three warpgroups.
  plan.warps = tile.m / accumulator.warp_rows / accumulator.atoms;
}

MainloopPlan plan_warpgroup_mainloop(const Gemm& gemm, Instruction mma, const TileShape& tile,
                                     const std::vector<TmaLoadPlan>& loads,
                                     const std::optional<WeightFormat>& weights) {
  MainloopPlan plan{.mma = std::move(mma)};
  divide_into_atoms(plan, gemm, tile);
  if (plan.mma.form.family == Family::wgmma) {
    plan.kind = plan_wgmma(gemm, plan, tile, loads, weights);
  } else {
    plan.kind = DoubleMmaPlan{loads[0], loads[1]};
  }
  return plan;
}

int live_registers(const MainloopPlan& plan) {
  const int words = plan.accumulator.registers * plan.mma.d.register_bits() / 32;
  int count = words * plan.accumulator.atoms;
  if (const Tcgen05Plan* own = plan.tcgen05()) {
    if (!own->sum_scales) return count;
    if (own->weights) count += registers_of(own->weights->registers);
    return count + (own->promotes_in_parts ? own->columns_per_load : words) +
           own->sum_scales->lines.registers();
  }
  if (const RingMmaPlan* own = plan.ring_mma()) return count + registers_of(*own, plan);
  const auto* wgmma = std::get_if<WgmmaPlan>(&plan.kind);
  if (wgmma == nullptr) return count;
  if (plan.promotes()) count += words / plan.across() * wgmma->partial_arrays;
  if (wgmma->from_registers) count += registers_of(*wgmma->from_registers);
  return count + (wgmma->scales ? wgmma->scales->registers() : 0);
}

int registers_left_for_epilogue(const MainloopPlan& plan) {
  const bool has_parts =
      plan.tcgen05() != nullptr ? plan.tcgen05()->promotes_in_parts : plan.across() > 1;
  const bool leaves_any = plan.promotes() && (plan.weights() != nullptr || has_parts);
  if (!leaves_any && plan.ring_mma() == nullptr) return 0;
  return live_registers(plan) - plan.accumulator.registers * plan.accumulator.atoms;
}

MainloopPlan plan_tcgen05_mainloop(const Gemm& gemm, Instruction mma, const TileShape& tile,
                                   Tcgen05Stage stage, const std::optional<WeightFormat>& weights) {
  MainloopPlan plan{.mma = std::move(mma),
                    .accumulator = accumulator_from_tensor(gemm.epilogue_input(), tile.n)};
  plan.k_steps = tile.k / plan.mma.form.k;
  plan.warps = tile.m / plan.accumulator.warp_rows;
  Tcgen05Plan own{.stage = std::move(stage), .columns_per_load = std::gcd(tile.n, 64)};
  if (weights) {
    own.weights = {plan_register_operand(plan, plan.k_steps, tile.k, own.stage.loads, weights)};
    own.weights->registers.registers /= 2;  // They leave before the next are expanded.
  }
  if (gemm.scales_partial_sums()) {
    plan.promotion_k = std::min(gemm.shortest_block(), tile.k);
    StageScalesPlan lines = plan_stage_scales(gemm, tile, plan.accumulator, plan.promotion_k, 0);
    lines.loading_warps = gemm.options.gather ? 1 : 2;
    own.promotes_in_parts = needs_widest_tile(gemm) && tile.n == 256;
    own.sum_scales = {lines,
                      {.stages = 4,
                       .stage_bytes = round_up(lines.bytes(), 16),
                       .filling_threads = lines.loading_warps * warp_threads,
                       .releasing_warps = plan.warps,
                       .release = RingPlan::Release::every_lane}};
  }
  divide_tensor_memory(own, plan, tile);
  plan.kind = std::move(own);
  return plan;
}

MainloopPlan plan_warp_mainloop(const Gemm& gemm, Instruction mma, const TileShape& tile,
                                int warps_down, int warps_across) {
  MainloopPlan plan{.mma = std::move(mma), .warps = warps_down * warps_across};
  const int step_k = plan.mma.form.k;
  const Position size = product_size(plan.mma);
  WarpMmaPlan kind{.warps_down = warps_down,
                   .down = tile.m / size.row / warps_down,
                   .across = tile.n / size.col / warps_across,
                   .scales_partial_sums = gemm.scales_partial_sums()};
  if (gemm.expands_weights())
    kind.adjacent_steps = kind.weights.emplace(gemm, plan.mma).adjacent_steps;
  plan.k_steps = tile.k / step_k;
  if (gemm.needs_promotion(plan.mma)) plan.promotion_k = step_k;
  if (gemm.scales_partial_sums())
    plan.promotion_k =
        std::min({gemm.shortest_block(), tile.k, std::max(step_k, longest_interval)});
  plan.accumulator = plan_accumulator(plan.mma, gemm.epilogue_input(), kind.down, kind.across);
  plan.kind = std::move(kind);
  return plan;
}

}  // namespace mmagen
