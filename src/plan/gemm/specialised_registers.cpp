#include "plan/gemm/specialised_registers.hpp"

#include "plan/gemm/specialised.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr int for_split_k = 40;

int for_groups(const Gemm& gemm) { return gemm.options.groups_rows() ? 16 : 0; }

int live_registers(const KernelPlan& plan) {
  return live_registers(plan.mainloop) +
         (plan.epilogue.buffered ? plan.epilogue.buffered->live_registers() : 0);
}

/// What the end of a tile needs beyond the usual, less what the main loop leaves to it.
int epilogue_registers(const KernelPlan& plan, bool splits) {
  return (splits ? for_split_k : 0) + plan.epilogue.extra_registers(plan.mainloop.accumulator) -
         registers_left_for_epilogue(plan.mainloop);
}

/// Whether the producer's warpgroup keeps registers for warps that load scales.
bool loads_scales(const KernelPlan& plan) {
  const auto* wgmma = std::get_if<WgmmaPlan>(&plan.mainloop.kind);
  return wgmma != nullptr ? wgmma->scales.has_value() : plan.gemm.scales_partial_sums();
}

/// Targets with no suffix cannot hand registers over, so each thread has its
/// share of a scheduler's, of which the producer's warpgroup takes one.
int most_for_ring_mma(const KernelPlan& plan) {
  const int share = std::min(512 / (consumers_of(plan) + 1) / 8 * 8, 255);
  const bool is_plain = plan.epilogue.is_plain(plan.mainloop.accumulator);
  return share - (is_plain ? 44 : 52) - (plan.epilogue.lanes_reach_memory() ? 12 : 0) -
         for_groups(plan.gemm) - (plan.mainloop.promotes() ? 12 : 0) -
         (plan.epilogue.pairs && plan.gemm.is_transposed() ? 8 : 0);
}

int most_with_handover(const KernelPlan& plan) {
  const Gemm& gemm = plan.gemm;
  const bool has_three = consumers_of(plan) == 3;
  const bool promotes = plan.mainloop.promotes();
  const bool is_buffered = plan.epilogue.buffered.has_value();
  if (gemm.accumulator == Element::f64) return has_three ? 16 : 96;
  if (promotes && gemm.expands_weights() && !loads_scales(plan) &&
      !plan.epilogue.lanes_reach_memory())
    return has_three ? 132 : 218;
  // Alone, a consumer has all the 255 registers that a thread can.
  if (promotes && needs_widest_tile(gemm) && !has_three && !plan.epilogue.lanes_reach_memory())
    return consumers_of(plan) == 1 ? 224 : 200;
  const bool is_plain = plan.epilogue.is_plain(plan.mainloop.accumulator);
  if (has_three) return is_plain && !gemm.scales_partial_sums() ? 128 : 104;
  if (gemm.scales_partial_sums()) return is_plain && is_buffered ? 200 : 168;
  if (plan.epilogue.lanes_reach_memory()) return promotes ? 192 : 160 - for_groups(gemm);
  if (is_plain || plan.schedule.tile.m < 256) return 208 - for_groups(gemm);
  return promotes ? 216 - for_groups(gemm) : 192;
}

/// What `live_registers` and `epilogue_registers` may add up to before ptxas spills.
int most_live_registers(const KernelPlan& plan) {
  return plan.mainloop.ring_mma() != nullptr ? most_for_ring_mma(plan) : most_with_handover(plan);
}

/// For each thread of the producer's warpgroup and of the consumers; 0 if none are handed over.
std::pair<int, int> registers_for(const KernelPlan& plan) {
  const int consumers = consumers_of(plan);
  if (consumers == 1 || live_registers(plan) <= 64 || plan.mainloop.ring_mma() != nullptr)
    return {0, 0};
  if (loads_scales(plan)) return {56, consumers == 2 ? 224 : 152};
  const bool is_tight =
      live_registers(plan) > 192 || (consumers == 2 && plan.epilogue.gains_by_holding_acc());
  // A producer that looks for its groups needs more than 24.
  if (is_tight && !plan.gemm.options.groups_rows()) return {24, 240};
  return consumers == 2 ? std::pair{40, 232} : std::pair{32, 160};
}

}  // namespace

int spare_registers(const KernelPlan& plan) {
  // ptxas wants each instruction to fit in the registers that a thread starts with.
  if (consumers_of(plan) == 3 && plan.schedule.tile.n > 192) return -1;
  return most_live_registers(plan) - live_registers(plan) -
         std::max(epilogue_registers(plan, plan.schedule.split.splits()), 0);
}

int spare_registers_if_split(const KernelPlan& whole) {
  return most_live_registers(whole) - live_registers(whole.mainloop) -
         epilogue_registers(whole, /*splits=*/true);
}

bool has_registers_for_rows(const KernelPlan& plan) {
  constexpr int without_handover = 64;
  const int given = registers_for(plan).first;
  const RowGatherPlan& gather = present(plan.specialised()->gather);
  return gather.steps() + (gather.scales ? 32 : 24) <= (given == 0 ? without_handover : given);
}

WarpRoles warp_roles_for(const KernelPlan& plan) {
  const auto [of_producer, of_consumers] = registers_for(plan);
  const int warps = plan.mainloop.warps;
  RegisterGroup producer{
      {{WarpDuty::load}}, of_producer == 0 ? 1 : warps_per_warpgroup, of_producer};
  if (const auto& gather = plan.specialised()->gather) {
    producer.roles.push_back({WarpDuty::gather, gather->warps});
    producer.warps = warps_per_warpgroup;
  }
  if (const auto& scales = plan.specialised()->scales) {
    producer.roles.push_back({WarpDuty::load_scales, scales->loading_warps});
    producer.warps = warps_per_warpgroup;
  } else if (plan.specialised()->prefetch != 0) {
    // In a consumer, its loop would keep ptxas from holding descriptors in uniform registers.
    producer.roles.push_back({WarpDuty::prefetch});
    producer.warps = std::max(producer.warps, 2);
  }
  return {{{{{WarpDuty::consume, warps}}, warps, of_consumers}, producer}};
}

}  // namespace mmagen
