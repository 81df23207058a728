#include "plan/gemm/specialised.hpp"

#include <utility>

#include "catalog/features.hpp"
#include "catalog/table.hpp"
#include "plan/gemm/instruction_choice.hpp"
#include "plan/gemm/specialised_registers.hpp"
#include "plan/gemm/tcgen05/instruction.hpp"
#include "plan/gemm/tcgen05/planner.hpp"
#include "plan/gemm/tuning.hpp"
#include "plan/gemm/warp/ring_mma.hpp"
#include "plan/machine/card.hpp"
#include "spec/epilogue/formula.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

std::vector<Entry> instructions_for(const Gemm& gemm, const Target& target, int n) {
  Request request = gemm.request();
  if (gemm.expands_weights()) request.a_from = Place::registers;
  request.layout_a = gemm.a.k_contiguous ? Order::row : Order::col;
  request.layout_b = gemm.b.k_contiguous ? Order::col : Order::row;
  if (gemm.a.type == Element::f64) {
    request.family = Family::mma;
    request.m = 16;
    request.k = 8;
  } else {
    request.family = Family::wgmma;
    request.n = n;
  }
  return matching(target, request);
}

/// wgmma reads a stage in TMA's own proxy, and TMA never writes the scales, so neither needs a
/// fence.
RingPlan::Fence fence_for(const MainloopPlan& mainloop, const std::vector<TmaLoadPlan>& loads) {
  // The loads for mma.sync may still be in flight, and only their own warp can wait for them.
  if (mainloop.mma.form.family != Family::wgmma) return RingPlan::Fence::consumers;
  // Other loads have fed a wgmma that is over, so the fence can stay out of the consumers' loop.
  // But a producer's does not reach the shared memory of the cluster's other CTA.
  RingPlan::Fence fence = RingPlan::Fence::nobody;
  for (const TmaLoadPlan& load : loads) {
    if (load.is_swizzled) continue;
    if (load.multicast > 1) return RingPlan::Fence::consumers;
    fence = RingPlan::Fence::producer;
  }
  return fence;
}

/// With two stages, and no fence or place for its barriers yet.
RingPlan ring_for(const SpecialisedPipeline& pipeline, int consumer_warps) {
  RingPlan ring{.stages = 2, .releasing_warps = consumer_warps};
  for (const TmaLoadPlan& load : pipeline.loads) ring.arriving_bytes += load.bytes();
  int end = pipeline.loads.back().offset + pipeline.loads.back().bytes();
  if (pipeline.scales) {
    end += pipeline.scales->bytes();
    ring.filling_threads += pipeline.scales->loading_warps * warp_threads;
    ring.release = RingPlan::Release::every_lane;
  }
  ring.stage_bytes = round_up(end, SharedTile::alignment);
  return ring;
}

class Planner {
 public:
  Planner(const Gemm& gemm, const Target& target, const Tuning& tuning,
          SpecialisedPlanner::Instructions& known)
      : target_(target), tuning_(tuning), known_(known), plan_{.gemm = gemm} {
    if (gemm.expands_weights()) weights_ = weight_format(gemm, target);
  }

  KernelPlan plan() && {
    choose_split();
    choose_tile();
    choose_cluster();
    choose_held_subtiles();
    choose_cache_use();
    choose_gather();
    pipeline_.roles = warp_roles_for(plan_);
    pipeline_.ring.fence = fence_for(plan_.mainloop, pipeline_.loads);
    plan_.threads = pipeline_.roles.threads();
    choose_stages();
    choose_stagger();
    return std::move(plan_);
  }

 private:
  void choose_split() { schedule_.split = plan_split(gemm_, target_, tuning_); }

  const std::optional<Instruction>& instruction_for(int n) {
    const auto [found, is_new] = known_.try_emplace(by_warps_ ? 0 : n);
    if (!is_new) return found->second;
    if (by_warps_) return found->second = ring_instruction(gemm_, target_);
    const std::vector<Entry> entries = instructions_for(gemm_, target_, n);
    if (!entries.empty()) found->second = entries.front().describe();
    return found->second;
  }

  const std::optional<Instruction>& instruction_for(const TileShape& tile) {
    const std::optional<Instruction>& whole = instruction_for(tile.n);
    const bool promotes = whole && (gemm_.scales_partial_sums() || gemm_.needs_promotion(*whole));
    return promotes && needs_widest_tile(gemm_) && tile.n == 256 ? instruction_for(tile.n / 2)
                                                                 : whole;
  }

  /// Gives why the tile cannot be, or nothing.
  std::string take_tile(const TileShape& tile) {
    const int depth = line_depth(gemm_);
    const std::optional<Instruction>& mma = instruction_for(tile);
    const int least = by_warps_ && mma && allows_half_lines(gemm_, *mma) ? depth / 2 : depth;
    if (tile.m % 64 != 0 || tile.m > 256 || tile.n % 8 != 0 || tile.n > 256 || !mma ||
        !is_one_of(tile.k, {least, depth, 2 * depth, 4 * depth})) {
      const auto [down, across] = gemm_.is_transposed() ? std::pair{'n', 'm'} : std::pair{'m', 'n'};
      return formatted(
          "{} must be a multiple of 64 up to 256, {} one of {} up to 256, and k {}{}, {} or {}",
          down, across, gemm_.accumulator == Element::s32 && !by_warps_ ? 16 : 8,
          least == depth ? "" : formatted("{}, ", least), depth, 2 * depth, 4 * depth);
    }
    // Packing pads to the largest tile, and mma.sp takes no zeros for metadata beyond that.
    if (by_warps_ && gemm_.a.is_sparse() && tile.m == 192)
      return "its side along the sparse input must be a power of two";
    schedule_.tile = tile;
    pipeline_.loads = plan_tma_loads(gemm_, *mma, tile, weights_);
    plan_.mainloop = (by_warps_ ? plan_ring_mma : plan_warpgroup_mainloop)(
        gemm_, *mma, tile, pipeline_.loads, weights_);
    pipeline_.scales = plan_.mainloop.stage_scales();
    if (pipeline_.scales && gemm_.options.gather)
      share_scales_with_gather(*pipeline_.scales, gemm_);
    pipeline_.ring = ring_for(pipeline_, plan_.mainloop.warps);
    choose_store();
    if (spare_registers(plan_) < 0) return "its accumulator must fit in registers";
    return lay_out(2, 2) ? "" : "two stages of it must fit in shared memory";
  }

  void choose_tile() {
    take_tuned_or_widest(gemm_, tuning_, {128, 256, line_depth(gemm_)}, /*narrowest=*/8,
                         [this](const TileShape& tile) { return take_tile(tile); });
  }

  /// The stages that a tuning asks for come before the buffers of a store by columns.
  void choose_store() {
    const auto has_room_for = [&](StoreBy by) {
      plan_.epilogue = plan_epilogue(gemm_, plan_.mainloop.accumulator, by);
      if (store_) store_->pins_addresses = plan_.mainloop.promotes();
      return lay_out(2, 2) && lay_out(tuning_.stages.value_or(by_warps_ ? 3 : 2), 1);
    };
    // In a split tile, each warp's rows are finished by whichever CTA is the last to have them.
    const StoreBy usual = schedule_.split.splits() ? StoreBy::warps : StoreBy::warpgroups;
    if (has_room_for(usual)) return;
    // In 99 KiB, a third stage is worth more than any buffers.
    if (by_warps_ && gemm_.layout_d == Order::row && has_room_for(StoreBy::lanes)) return;
    if (has_room_for(StoreBy::warps) || gemm_.layout_d != Order::col) return;
    constexpr int few_columns = 64;  // Lanes store fewer than this nearly as fast.
    if (schedule_.tile.n >= few_columns || !has_room_for(StoreBy::lanes)) has_room_for(usual);
  }

  void choose_cluster() {
    const bool one_tile_high = gemm_.m.value_or(max_dimension) <= schedule_.tile.m;
    const bool side_by_side = tuning_.side_by_side.value_or(false);
    TmaLoadPlan& shared = pipeline_.loads[side_by_side ? 0 : 1];
    shared.multicast = tuning_.cluster.value_or(one_tile_high && !side_by_side ? 1 : 2);
    // sm_120, which also runs the code of sm_90, has no multicast.
    if (by_warps_ || (gemm_.options.gather && !shared.is_weights)) shared.multicast = 1;
    // A share of the lines would have to start where the swizzle's pattern does.
    shared.takes_turns = shared.multicast > 1 && shared.is_swizzled &&
                         shared.lines % (shared.multicast * SharedTile::lines_per_group) != 0;
    (side_by_side ? schedule_.cluster_cols : schedule_.cluster_rows) = shared.multicast;
    // TMA is slow to fill the rows past a matrix's end with zeros.
    if (!gemm_.options.groups_rows() &&
        gemm_.m.value_or(1) % (schedule_.tile.m * schedule_.cluster_rows) != 0)
      schedule_.shift_rows = plan_.mainloop.accumulator.warp_rows * (store_ ? store_->warps : 1);
  }

  void choose_gather() {
    if (!gemm_.options.gather) return;
    pipeline_.gather = take_row_gather(pipeline_.loads, pipeline_.ring,
                                       gathering_warps(pipeline_.scales.has_value()));
    const std::optional<StageScalesPlan>& scales = pipeline_.scales;
    if (scales && (scales->rows.come_with_rows || scales->cols.come_with_rows))
      pipeline_.gather->scales = scales;
    pipeline_.gather->keeps_rows = has_registers_for_rows(plan_);
  }

  void choose_held_subtiles() {
    if (!store_ || schedule_.split.splits()) return;
    if (plan_.mainloop.promotes() && !tuning_.held_pieces)
      return;  // Its loop has no time to spare.
    const bool is_slow = plan_.epilogue.gains_by_holding_acc();
    const bool has_two = plan_.mainloop.accumulator.atoms == 2;
    // These margins are fitted to where ptxas spills.
    const bool is_tight = has_two && (is_slow || gemm_.options.groups_rows());
    int spare = std::max(
        spare_registers(plan_) - (plan_.epilogue.stores_by_tma() && !is_tight ? 16 : 32), 0);
    if (has_two && gemm_.options.groups_rows() && plan_.epilogue.pairs) spare = 0;
    if (is_slow) spare = std::min(spare, has_two ? 16 : 64);
    store_->holds_acc = is_slow && spare >= store_->layout.slots();
    // If every subtile is rounded at once, no store separates their activations. ptxas then
    // interleaves them all, and spills.
    const std::optional<FormulaTerm>& last = plan_.epilogue.formula;
    const int at_once =
        last && last->formula->needs_special_functions() && !store_->holds_acc ? 1 : 0;
    const int usual = store_->subtile_words() < 16 && store_->order == Order::col ? 4 : 3;
    store_->held = std::min({tuning_.held_pieces.value_or(usual), spare / store_->held_words(),
                             plan_.mainloop.accumulator.atoms * store_->subtiles - at_once});
  }

  /// Shared memory holds the ring's stages, the store's buffers, the ring's barriers, the further
  /// ones and what groups need. Gives whether they fit.
  bool lay_out(int stages, int store_buffers) {
    RingPlan& ring = pipeline_.ring;
    ring.stages = stages;
    ring.barrier_offset = ring.bytes();
    if (store_) {
      store_->set_buffers(store_buffers);
      store_->offset = ring.bytes();
      ring.barrier_offset += plan_.mainloop.warps * store_->bytes_per_warp();
    }
    int end = ring.barrier_offset +
              (ring.barriers() + SpecialisedPipeline::further_barriers) * RingPlan::barrier_bytes;
    if (gemm_.options.groups_rows()) {
      schedule_.group_table_offset = std::exchange(end, end + SchedulePlan::group_table_bytes);
      pipeline_.work_slots_offset =
          std::exchange(end, end + stages * SchedulePlan::work_slot_bytes);
    }
    plan_.shared_bytes = std::max(end, least_bytes_);
    return plan_.shared_bytes <= most_bytes_;
  }

  int stages_that_fit(int store_buffers) {
    int stages = 1;
    while (lay_out(stages + 1, store_buffers)) ++stages;
    return stages;
  }

  /// At a small M the kernel only streams weights, which is fastest with about these bytes in
  /// flight: in each CTA, and in all of them together.
  [[nodiscard]] int streaming_stages() const {
    const int each = pipeline_.loads.front().bytes();
    if (weights_) return std::max(65536 / each, 4);
    constexpr int in_all = 9 << 20;
    const int tiles =
        ceil_div(gemm_.options.is_grouped() ? max_dimension : gemm_.m.value_or(max_dimension),
                 schedule_.tile.m);
    return std::max((schedule_.split.splits() ? 131072 : std::max(98304, in_all / tiles)) / each,
                    3);
  }

  void choose_stages() {
    const int with_two = stages_that_fit(2);
    const int most = stages_that_fit(1);
    // A short ring gains more from a further stage than from the store's second buffer.
    int usual = with_two < 6 && bits_of(gemm_.d) <= 16 ? most : with_two;
    if (gemm_.is_transposed() && schedule_.tile.n <= 32)
      usual = std::min(usual, streaming_stages());
    const int stages = tuning_.stages.value_or(usual);
    lay_out(stages, stages > with_two ? 1 : 2);
    check_stages(stages, most, plan_.shared_bytes, most_bytes_, target_);
  }

  void choose_cache_use() {
    // Tiles that read the same weights come one after the other, whichever side those are on.
    schedule_.rasters_across = gemm_.is_transposed();
    const int along = schedule_.rasters_across ? schedule_.cluster_cols : schedule_.cluster_rows;
    schedule_.raster_tiles = tuning_.band.value_or(16 / along);
    const int prefetch_bytes = weights_ ? 32768 : 65536;
    const int weight_bytes = pipeline_.loads[gemm_.is_transposed() ? 0 : 1].bytes();
    // Which weights come first depends on the groups, which the kernel before may still write.
    if (!gemm_.options.is_grouped())
      pipeline_.prefetch = tuning_.prefetch.value_or(std::max(prefetch_bytes / weight_bytes, 1));
    // Fetching a row's next line with each one pays only in a long row that is read line by line.
    constexpr int long_row = 16;
    const int depth = line_depth(gemm_);
    if (schedule_.tile.k <= depth && gemm_.k.value_or(max_dimension) > long_row * depth) return;
    for (TmaLoadPlan& load : pipeline_.loads) {
      if (load.k_contiguous && load.is_swizzled) load.promotion_bytes = 128;
    }
  }

  void choose_stagger() {
    if (consumers_of(plan_) != 2) return;
    const int usual = store_ && !is_small(schedule_.tile) && !plan_.mainloop.promotes() ? 2 : 0;
    pipeline_.stagger = std::min(tuning_.head_start.value_or(usual), pipeline_.ring.stages - 2);
  }

  const Target& target_;
  const Tuning& tuning_;
  SpecialisedPlanner::Instructions& known_;
  bool by_warps_ = multiplies_ring_by_warps(target_);
  int least_bytes_ = least_shared_bytes(target_);
  int most_bytes_ = portable_shared_bytes(target_);
  std::optional<WeightFormat> weights_;
  KernelPlan plan_;
  const Gemm& gemm_ = plan_.gemm;
  SchedulePlan& schedule_ = plan_.schedule;
  SpecialisedPipeline& pipeline_ = std::get<SpecialisedPipeline>(plan_.pipeline);
  std::optional<BufferedStorePlan>& store_ = plan_.epilogue.buffered;
};

}  // namespace

Gemm as_multiplied(const Gemm& original, bool transposed) {
  Gemm gemm = transposed ? original.transposed() : original;
  for (GemmInput* input : {&gemm.a, &gemm.b})
    input->k_contiguous |= Gemm::packs(*input);  // As packing leaves it.
  return gemm;
}

std::optional<bool> forced_transposition(const Gemm& gemm) {
  if (!gemm.a.is_sparse() && !gemm.b.is_sparse() && !gemm.expands_weights()) return std::nullopt;
  return !gemm.a.is_sparse();
}

SplitPlan plan_split(const Gemm& gemm, const Target& target, const Tuning& tuning) {
  const SplitPlan split{.most_parts = tuning.split_k.value_or(1),
                        .most_ctas = card_for(target).die_multiprocessors};
  if (split.splits() && gemm.accumulator == Element::f16)
    refuse("no_such_split", "tuning.split_k", "an f16 accumulator is not split; use an f32 one");
  return split;
}

bool specialised_serves(const Gemm& gemm, const Target& target) {
  if (!gemm.groups_suit_tma()) return false;
  if (supports(target, Feature::tcgen05)) return tcgen05_serves(gemm, target);
  if (!supports(target, Feature::tma)) return false;
  if (gemm.options.gather && gemm.a.type == Element::tf32) return false;  // Only TMA rounds it.
  if (gemm.weights().is_loaded_in_halves() && !gemm.weights().k_contiguous) return false;
  const Gemm turned = as_multiplied(gemm, forced_transposition(gemm).value_or(false));
  int step_k = 0;
  if (multiplies_ring_by_warps(target)) {
    if (const std::optional<Instruction> mma = ring_instruction(turned, target))
      step_k = mma->form.k;
  } else if (const auto entries = instructions_for(turned, target, 64); !entries.empty()) {
    step_k = entries.front().form.k;
  }
  return step_k != 0 && (!gemm.scales_partial_sums() ||
                         (bits_of(gemm.accumulator) == 32 && gemm.shortest_block() >= step_k));
}

KernelPlan plan_specialised(const Gemm& original, const Target& target, const Tuning& tuning) {
  if (supports(target, Feature::tcgen05)) return plan_tcgen05(original, target, tuning);
  return SpecialisedPlanner(original, target).plan(tuning);
}

KernelPlan SpecialisedPlanner::plan(const Tuning& tuning) {
  const bool transposed = forced_transposition(original_).value_or(
      tuning.transposed.value_or(original_.layout_d == Order::col));
  return Planner(as_multiplied(original_, transposed), target_, tuning,
                 transposed ? transposed_ : straight_)
      .plan();
}

}  // namespace mmagen
