#include "kernels/gemm/hopper_consumer.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/epilogue.hpp"
#include "kernels/gemm/split_sums.hpp"
#include "kernels/gemm/stage_product.hpp"
#include "kernels/gemm/tma_epilogue.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

std::string summary_of(const HopperPlan& plan) {
  return formatted("Consumer: a warpgroup multiplies {} rows of each tile, and stores them.",
                   plan.strips() * HopperPlan::strip_rows);
}

class Consumer {
 public:
  Consumer(const HopperConstants& c, const StageRing& ring) : c_(c), plan_(c.plan), ring_(ring) {
    if (plan_.stores_by_tma()) by_tma_.emplace(b_, c, b_.parameter("d_map", tensor_map), warp_);
  }

  FunctionRef build() {
    StageProduct product(b_, c_, ring_, {warp_, first_strip_, rows_});
    // Kept from tile to tile they need no clearing, but then the results cannot take their
    // registers.
    const bool keeps =
        product.overwrites() && (by_tma_ ? by_tma_->rest() : plan_.gemm).sums_are_results();
    const std::vector<Value> kept = keeps ? product.declare_sums() : std::vector<Value>();
    b_.run(ops::wait_for_prior_grids());
    for_each_work(b_, c_, [&](const Work& work) {
      const std::vector<Value> sums = keeps ? kept : product.declare_sums();
      if (by_tma_) by_tma_->begin(work);
      product.accumulate(sums, work, [&] {
        if (by_tma_) by_tma_->send_one_held();
      });
      if (by_tma_) by_tma_->send_all_held();

      finish(sums, work);
    });
    if (by_tma_) {
      by_tma_->send_all_held();
      b_.note("Shared memory must outlive the stores that read it.");
      b_.run(ops::wait_for_stores(), {0});
    }
    return b_.finish();
  }

 private:
  void finish(const std::vector<Value>& sums, const Work& work) {
    const TilePlace rows{
        b_.let("warp_row", work.tile.row + cast(i32, rows_ * HopperPlan::warp_rows)), work.tile.col,
        work.tile.batch};
    if (plan_.split_k == 1) return store(sums, rows, work);
    b_.note("Rows that are not to be stored need no adding up.");
    Value is_stored = rows.row < b_["m"];
    if (work.first_own_row)
      is_stored = is_stored &&
                  rows.row + (plan_.strips() - 1) * HopperPlan::strip_rows >= work.first_own_row;
    const Value is_finished = b_.variable("is_finished", is_stored);
    b_.when(is_finished && work.share >= 0, [&] {
      std::vector<Value> arguments = sums;
      arguments.insert(arguments.end(), {work.share, work.split_tiles, rows_});
      b_.assign(is_finished, b_.call_with(add_parts(c_, sums), arguments));
    });
    b_.when(is_finished, [&] { store(sums, rows, work); });
  }

  void store(const std::vector<Value>& sums, const TilePlace& rows, const Work& work) {
    const GemmEpilogue epilogue(c_.parts, by_tma_ ? by_tma_->rest() : plan_.gemm,
                                plan_.warp_layout());
    for (int strip = 0; const Value& each : sums) {
      const Value row =
          row_to_store(b_, rows.row + strip * HopperPlan::strip_rows, work.first_own_row);
      const TilePlace lane =
          epilogue.of_lane({row, rows.col, rows.batch}, ops::thread_index() % 32);
      const Value results =
          epilogue.finish(b_, each, lane, strip == 0 ? "results" : "lower_results",
                          by_tma_ ? by_tma_->excess() : Value());
      by_tma_ ? by_tma_->store(strip, results, rows) : epilogue.store(b_, results, lane);
      ++strip;
    }
  }

  const HopperConstants& c_;
  const HopperPlan& plan_;
  const StageRing& ring_;
  Scope b_{c_.parts, {.name = "consume", .summary = summary_of(plan_)}};
  Value warp_ = b_.parameter("warp", u32);
  Value first_strip_ =
      b_.let("first_strip", warp_ / HopperPlan::warps_per_warpgroup * plan_.strips());
  /// Which 16 rows of the tile are this warp's, in its first strip.
  Value rows_ = plan_.strips() == 1 ? warp_
                                    : first_strip_ * HopperPlan::warps_per_warpgroup +
                                          warp_ % HopperPlan::warps_per_warpgroup;
  std::optional<TmaEpilogue> by_tma_;
};

}  // namespace

FunctionRef hopper_consumer(const HopperConstants& c, const StageRing& ring) {
  return Consumer(c, ring).build();
}

}  // namespace mmagen::kernels
