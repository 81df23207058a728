#include "plan/gemm/tcgen05/planner.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "catalog/nvidia/tcgen05.hpp"
#include "plan/gemm/instruction_choice.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/specialised_registers.hpp"
#include "plan/gemm/tcgen05/instruction.hpp"
#include "plan/gemm/tuning.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

class Tcgen05Planner {
 public:
  Tcgen05Planner(const Gemm& gemm, const Target& target, const Tuning& tuning, Loader loader)
      : target_(target), tuning_(tuning), loader_(loader), plan_{.gemm = gemm} {
    if (gemm.expands_weights()) weights_ = weight_format(gemm, target);
  }

  KernelPlan plan() && {
    schedule_.split = plan_split(gemm_, target_, tuning_);
    choose_tile();
    pipeline_.loads = own().stage.loads;
    choose_gather();
    choose_roles();
    choose_stages();
    choose_cache_use();
    return std::move(plan_);
  }

 private:
  Tcgen05Plan& own() { return std::get<Tcgen05Plan>(plan_.mainloop.kind); }

  [[nodiscard]] std::optional<Instruction> instruction(int cta_group, int n, int selector) const {
    Request request = tcgen05_request(gemm_, cta_group, n, loader_ == Loader::tma);
    request.selector = selector;
    return tcgen05_instruction(target_, request);
  }

  /// The first has 128 bytes in each row of A. It is the only one if packing or a tensor map of
  /// scales depends on it. A box has at most 256 rows.
  [[nodiscard]] std::vector<int> depths() const {
    const Form form = present(instruction(1, 64, 0)).form;
    const int usual = 4 * form.k;
    if (is_sparse(form) || is_scaled(form) || loader_ == Loader::threads) return {usual};
    return usual > 64 ? std::vector{usual, 2 * usual} : std::vector{usual, 2 * usual, 4 * usual};
  }

  /// Consumers wait on the full barriers of narrow weights, and a pair has those in one CTA only.
  /// A pair's sparse FP8 is unconfirmed unless N is a multiple of 32.
  [[nodiscard]] int cta_group_for(const TileShape& tile) const {
    const std::optional<Instruction> of_pair = instruction(2, tile.n, 0);
    if (weights_ || loader_ == Loader::threads || !of_pair ||
        (is_sparse(of_pair->form) && of_pair->form.kind == Kind::f8f6f4 && tile.n % 32 != 0))
      return 1;
    return tuning_.cluster.value_or(gemm_.m.value_or(max_dimension) > tile.m ? 2 : 1);
  }

  /// Gives why the tile cannot be, or nothing.
  std::string take_tile(const TileShape& tile) {
    int widest = 256;
    // Warps that gather have no registers to give to the consumers.
    if (loader_ == Loader::threads) widest = gemm_.scales_partial_sums() ? 32 : 128;
    if (tile.m != tensor_memory_lanes || tile.n % 16 != 0 || tile.n > widest ||
        !contains(depths(), tile.k)) {
      const auto [down, across] = gemm_.is_transposed() ? std::pair{'n', 'm'} : std::pair{'m', 'n'};
      return formatted("for tcgen05, {} must be 128, {} a multiple of 16 up to {}, and k {}", down,
                       across, widest, listing(texts(depths())));
    }
    schedule_.tile = tile;
    schedule_.cluster_rows = cta_group_for(tile);
    schedule_.is_cta_pair = schedule_.cluster_rows == 2;
    const Instruction mma = present(instruction(schedule_.cluster_rows, tile.n, 0));
    plan_.mainloop = plan_tcgen05_mainloop(
        gemm_, mma, tile, plan_tcgen05_stage(gemm_, mma, tile, weights_, loader_), weights_);
    if (is_sparse(mma.form) && metadata_columns(mma.form) == 1)
      own().odd_mma = instruction(schedule_.cluster_rows, tile.n, 1);
    pipeline_.ring = ring();
    plan_.epilogue = plan_epilogue(gemm_, plan_.mainloop.accumulator,
                                   loader_ == Loader::tma ? StoreBy::warps : StoreBy::lanes);
    if (store_) store_->pins_addresses = plan_.mainloop.promotes();
    if (spare_registers(plan_) < 0) return "its accumulator must fit in registers";
    return lay_out(2, 1) ? "" : "two stages of it must fit in shared memory";
  }

  void choose_tile() {
    take_tuned_or_widest(gemm_, tuning_, {tensor_memory_lanes, 256, depths().front()},
                         /*narrowest=*/16,
                         [this](const TileShape& tile) { return take_tile(tile); });
  }

  /// With no stages yet. The producer and each filling warp of the pair arrive at a full barrier.
  RingPlan ring() {
    const Tcgen05Stage& stage = own().stage;
    const int arrivals = (stage.loads.empty() ? 0 : 1) + stage.fill.warps;
    RingPlan ring{.stage_bytes = stage.bytes,
                  .filling_threads = arrivals * schedule_.cluster_rows,
                  .release = RingPlan::Release::commit,
                  .fence = weights_ ? RingPlan::Fence::producer : RingPlan::Fence::nobody,
                  .cta_group = schedule_.cluster_rows};
    for (const TmaLoadPlan& load : stage.loads) ring.arriving_bytes += load.arriving_bytes();
    return ring;
  }

  /// Of the two warps beside the issuer and the producer, scales may need one.
  void choose_gather() {
    if (!gemm_.options.gather || loader_ != Loader::tma) return;
    const bool loads_scales = own().stage.fill.warps != 0 || own().sum_scales;
    pipeline_.gather = take_row_gather(pipeline_.loads, pipeline_.ring, loads_scales ? 1 : 2);
  }

  /// The consumers come first, since a warp reaches only the lanes of tensor memory that its place
  /// in its warpgroup gives it.
  void choose_roles() {
    const int consumers = plan_.mainloop.warps;
    RegisterGroup others{{{WarpDuty::issue}}};
    if (!own().stage.loads.empty()) others.roles.push_back({WarpDuty::load});
    if (const int warps = own().stage.fill.warps; warps != 0)
      others.roles.push_back({WarpDuty::fill, warps});
    if (pipeline_.gather) others.roles.push_back({WarpDuty::gather, pipeline_.gather->warps});
    if (const auto& scales = own().sum_scales)
      others.roles.push_back({WarpDuty::load_scales, scales->lines.loading_warps});
    for (const WarpRole& role : others.roles) others.warps += role.warps;
    int of_consumers = 0;
    if (live_registers(plan_.mainloop) > 64 && loader_ == Loader::tma) {
      constexpr int of_three_warpgroups = 504;
      others.registers = own().sum_scales ? 56 : 40;
      if (own().stage.fill.warps != 0) others.registers = 72;
      others.warps = warps_per_warpgroup;
      of_consumers = (of_three_warpgroups - others.registers) / 2;
    }
    pipeline_.roles = {{{{{WarpDuty::consume, consumers}}, consumers, of_consumers}, others}};
    plan_.threads = pipeline_.roles.threads();
  }

  /// Shared memory holds the ring's stages, the store's buffers, any scales of partial sums, each
  /// ring's barriers, any table of groups, and the address of tensor memory. Gives whether they
  /// fit.
  bool lay_out(int stages, int store_buffers) {
    RingPlan& ring = pipeline_.ring;
    ring.stages = stages;
    int end = ring.bytes();
    const auto take = [&](int bytes) { return std::exchange(end, end + bytes); };
    const auto take_barriers = [&](const RingPlan& each) {
      return take(each.barriers() * RingPlan::barrier_bytes);
    };
    if (store_) {
      store_->set_buffers(store_buffers);
      store_->offset = take(plan_.mainloop.warps * store_->bytes_per_warp());
    }
    if (auto& scales = own().sum_scales) {
      scales->ring.offset = take(scales->ring.bytes());
      scales->ring.barrier_offset = take_barriers(scales->ring);
    }
    ring.barrier_offset = take_barriers(ring);
    own().accumulators.barrier_offset = take_barriers(own().accumulators.barriers());
    if (auto& weights = own().weights)
      weights->ring.barrier_offset = take_barriers(weights->ring.barriers());
    if (gemm_.options.groups_rows())
      schedule_.group_table_offset = take(SchedulePlan::group_table_bytes);
    own().slot_offset = take(4);
    plan_.shared_bytes = std::max(end, least_shared_bytes(target_));
    return plan_.shared_bytes <= target_.shared_bytes;
  }

  int stages_that_fit(int store_buffers) {
    int stages = 1;
    while (lay_out(stages + 1, store_buffers)) ++stages;
    return stages;
  }

  void choose_stages() {
    const int with_two = stages_that_fit(2);
    const int most = stages_that_fit(1);
    // A short ring gains more from a further stage than from the store's second buffer.
    const int stages = tuning_.stages.value_or(with_two < 5 ? most : std::min(with_two, 12));
    lay_out(stages, stages > with_two ? 1 : 2);
    check_stages(stages, most, plan_.shared_bytes, target_.shared_bytes, target_);
    if (pipeline_.gather && pipeline_.ring.cta_group == 2)
      pipeline_.gather->lag = gather_lag(stages);
  }

  void choose_cache_use() {
    schedule_.raster_tiles = tuning_.band.value_or(16 / schedule_.cluster_rows);
  }

  const Target& target_;
  const Tuning& tuning_;
  Loader loader_;
  std::optional<WeightFormat> weights_;

  KernelPlan plan_;
  const Gemm& gemm_ = plan_.gemm;
  SchedulePlan& schedule_ = plan_.schedule;
  SpecialisedPipeline& pipeline_ = std::get<SpecialisedPipeline>(plan_.pipeline);
  std::optional<BufferedStorePlan>& store_ = plan_.epilogue.buffered;
};

Gemm oriented_by(const Gemm& original, const Target& target, const Tuning& tuning) {
  const bool wanted = tuning.transposed.value_or(original.layout_d == Order::col);
  const bool transposed = forced_transposition(original).value_or(wanted);
  if (tuning.transposed && transposed != wanted)
    refuse("no_such_option", "tuning.plan.transposed", "tcgen05 takes the packed input as its A");
  return oriented_for_tcgen05(original, target, transposed);
}

}  // namespace

KernelPlan plan_tcgen05(const Gemm& original, const Target& target, const Tuning& tuning) {
  const Gemm gemm = oriented_by(original, target, tuning);
  const Loader loader = tma_feeds_tcgen05(gemm, target) ? Loader::tma : Loader::threads;
  return Tcgen05Planner(gemm, target, tuning, loader).plan();
}

KernelPlan plan_tcgen05_fallback(const Gemm& original, const Target& target) {
  const Tuning none;
  return Tcgen05Planner(oriented_by(original, target, none), target, none, Loader::threads).plan();
}

SparseFormat tcgen05_sparse_format(const KernelPlan& plan, const GemmInput& input) {
  const Form& form = plan.mainloop.mma.form;
  const Tcgen05Stage& stage = plan.mainloop.tcgen05()->stage;
  const TensorCopyPlan& copy = *stage.copy_of(Role::metadata);
  // A block has the metadata of several k-steps side by side.
  const int k_steps = TensorCopyPlan::block_columns / metadata_columns(form);
  Operand block = present(plan.mainloop.mma.metadata);
  std::erase_if(block.layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  block.layout.slot.push_back({k_steps, cols(stored_k(form))});
  // The rows are padded for a pair, since zeros from beyond the matrix are no valid metadata.
  constexpr int lines = 2;
  return {.input = input,
          .metadata = block,
          .step_rows = TensorCopyPlan::block_rows,
          .step_k = k_steps * form.k,
          .tile_rows = lines * TensorCopyPlan::block_rows,
          .tile_k = plan.schedule.tile.k,
          .value_line_bytes = present(stage.a).tile.line_bytes,
          .metadata_lines = lines,
          .metadata_line_bytes = copy.units * copy.block_bytes()};
}

}  // namespace mmagen
