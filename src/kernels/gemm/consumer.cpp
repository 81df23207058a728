#include "kernels/gemm/consumer.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/epilogue/epilogue.hpp"
#include "kernels/mainloop/ring_mainloop.hpp"
#include "kernels/pipeline/split_k.hpp"
#include "kernels/pipeline/stagger.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

std::unique_ptr<RingMainloop> mainloop_for(const ConsumerParts& parts) {
  return match(
      parts.plan.kind,
      [&](const WgmmaPlan&) {
        if (!parts.plan.promotes()) return wgmma_in_place(parts);
        return (parts.plan.weights() != nullptr ? wgmma_with_expansion
                                                : wgmma_with_promotion)(parts);
      },
      [&](const RingMmaPlan&) { return ring_mma(parts); },
      [&](const DoubleMmaPlan&) { return double_mma(parts); },
      [](const auto&) -> std::unique_ptr<RingMainloop> {
        fail(Exit::bug, "consumers do not run that main loop on a ring");
      });
}

WarpPlace place_of_warp(Scope& b, const AccumulatorPlan& accumulator) {
  const int warps = accumulator.warps_per_atom();
  const Value warp = b.parameter("warp", u32);
  const Value first_atom = b.let("first_atom", warp / warps * accumulator.atoms);
  return {warp, first_atom, accumulator.atoms == 1 ? warp : first_atom * warps + warp % warps};
}

class Consumer {
 public:
  Consumer(KernelParts& parts, const Ring& ring) : parts_(parts), ring_(ring) {
    if (const int k_blocks = plan_.specialised()->stagger; k_blocks != 0)
      stagger_.emplace(b_, ring, scheduler_.tiling, k_blocks, warp_.warp);
  }

  FunctionRef build(const std::optional<WorkSlots>& slots) {
    // An accumulator that lives from tile to tile needs no clearing, but the epilogue cannot then
    // reuse its registers.
    const bool keeps =
        mainloop_->overwrites() && epilogue_.reads_in_place() && b_.args.groups.kind != Grouping::k;
    const Accumulator kept = keeps ? declare_accumulator() : Accumulator();
    b_.run(ops::pdl_wait());
    const auto locate = [&](const Value& tile) {
      return slots ? slots->take(b_, place_, tile) : scheduler_.whole_tile(b_, tile);
    };
    const auto consume = [&](const Work& work) {
      const auto compute = [&] {
        const Accumulator accumulator = keeps ? kept : declare_accumulator();
        epilogue_.begin(work);
        multiply(accumulator, work);
        epilogue_.end_overlap();
        finish_tile(b_, parts_, epilogue_, accumulator, work, warp_);
      };
      b_.when(has_rows(work), compute, [&] { pass_over(work); });
    };
    scheduler_.for_each_work(b_, consume, locate);
    epilogue_.drain();
    return b_.finish();
  }

 private:
  Accumulator declare_accumulator() {
    Accumulator atoms;
    for (const char* name :
         accumulator_.atoms == 1 ? std::vector{"acc"} : std::vector{"acc_upper", "acc_lower"})
      atoms.push_back(b_.declare(array_of(name, register_for(accumulator_.type),
                                          accumulator_.registers, Storage::variable),
                                 0));
    return atoms;
  }

  /// False where a group of one slab ends above this warpgroup's part of it. In a taller group all
  /// tiles keep one pace: a CTA that ran ahead would no longer share its loads with the others.
  [[nodiscard]] Value has_rows(const Work& work) const {
    const bool is_alone =
        plan_.mainloop.warps == warps_per_warpgroup && plan_.schedule.cluster_rows == 1;
    if (!plan_.gemm.options.groups_rows() || plan_.gemm.is_transposed() || is_alone)
      return literal(boolean, 1);
    const Value first = work.tile.row + cast(i32, warp_.first_atom * accumulator_.atom_rows);
    const Value is_tall = work.group_rows > plan_.schedule.tile.m * plan_.schedule.cluster_rows;
    return ops::warp_uniform(select(is_tall, 1, work.bounds.rows - first), Vendor::nvidia) > 0;
  }

  void pass_over(const Work& work) {
    b_.note("With no rows of its own here, it leaves the tensor cores to the others.");
    if (stagger_) stagger_->begin(work);
    b_.loop("k_first", {work.k_begin, work.k_end, scheduler_.tiling.k}, [&](const Value& k_first) {
      if (stagger_) stagger_->hold_back(k_first);
      ring_.wait_until_full(b_, place_);
      b_.run(ops::sync_warp(Vendor::nvidia));
      ring_.release(b_, place_.stage);
      ring_.advance(b_, place_);
    });
    if (stagger_) stagger_->let_go(work);
  }

  void multiply(const Accumulator& accumulator, const Work& work) {
    mainloop_->begin_tile();
    // If a path with no k-blocks reached the loop's last wait, ptxas would see copies of the
    // accumulator while wgmma writes it, and serialise the wgmmas.
    b_.when(work.k_begin < work.k_end, [&] {
      if (stagger_) stagger_->begin(work);
      const bool looks_ahead = mainloop_->looks_ahead();
      if (looks_ahead) {
        ring_.wait_until_full(b_, place_);
        mainloop_->look_at_first_stage();
      }
      const Value& depth = scheduler_.tiling.k;
      b_.loop("k_first", {work.k_begin, work.k_end, depth}, [&](const Value& k_first) {
        if (stagger_) stagger_->hold_back(k_first);
        if (!looks_ahead) ring_.wait_until_full(b_, place_);
        mainloop_->multiply(accumulator, {k_first > work.k_begin, k_first + depth < work.k_end});
        epilogue_.overlap();
        if (!looks_ahead) ring_.advance(b_, place_);
      });
      if (stagger_) stagger_->let_go(work);
      mainloop_->end_tile(accumulator);
    });
  }

  KernelParts& parts_;
  const Ring& ring_;
  const KernelPlan& plan_ = parts_.plan;
  const TileScheduler& scheduler_ = parts_.scheduler;
  const AccumulatorPlan& accumulator_ = plan_.mainloop.accumulator;
  Scope b_{parts_.context,
           {.name = "consume",
            .summary =
                formatted("Consumer: a warpgroup multiplies {} rows of each tile, and stores them.",
                          accumulator_.atoms* accumulator_.atom_rows)}};
  WarpPlace warp_ = place_of_warp(b_, accumulator_);
  GemmEpilogue epilogue_{b_, parts_.context, plan_.epilogue, accumulator_, warp_};
  RingPlace place_ = Ring::start(b_);
  std::unique_ptr<RingMainloop> mainloop_ =
      mainloop_for({b_, parts_.context, plan_.mainloop, ring_, warp_, place_});
  std::optional<Stagger> stagger_;
};

}  // namespace

void finish_tile(Scope& b, const KernelParts& parts, const GemmEpilogue& epilogue,
                 const std::vector<Value>& atoms, const Work& work, const WarpPlace& warp) {
  const AccumulatorPlan& accumulator = parts.plan.mainloop.accumulator;
  const Value warp_row =
      b.let("warp_row", work.tile.row + cast(i32, warp.row_group * accumulator.warp_rows));
  const Value is_finished =
      parts.plan.schedule.split.splits()
          ? reduce_splits(b, parts.scheduler, accumulator, atoms, work, warp, warp_row)
          : literal(boolean, 1);
  b.when(is_finished, [&] {
    for (int atom = 0; const Value& acc : atoms) {
      const TilePlace rows{work.row_to_store(warp_row + atom * accumulator.atom_rows),
                           work.tile.col, work.tile.batch};
      epilogue.store(
          atom++, acc, rows,
          place_of_lane(accumulator.layout, rows, ops::thread_index(Vendor::nvidia) % warp_threads),
          work.bounds);
    }
  });
}

FunctionRef consumer(KernelParts& parts, const Ring& ring, const std::optional<WorkSlots>& slots) {
  return Consumer(parts, ring).build(slots);
}

}  // namespace mmagen::kernels
