#include "kernels/load/row_gather.hpp"

#include <limits>

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "plan/parts/warp_roles.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int chunk_bytes = SharedTile::chunk_bytes;
constexpr int lanes_in_line = SharedTile::bank_row_bytes / chunk_bytes;
constexpr int lines_in_step = RowGatherPlan::lines_in_step;
static_assert(lines_in_step * lanes_in_line == warp_threads);

/// In each step, a warp copies 128 bytes of four lines. The warps take the steps in turn.
class Gatherer {
 public:
  Gatherer(const KernelContext& context, const RowGatherPlan& plan, const TileScheduler& scheduler,
           const Ring& ring)
      : plan_(plan),
        scheduler_(scheduler),
        ring_(ring),
        b_(context, {.name = "gather_rows",
                     .summary = "Spare warps copy the rows of A that `a_rows` names."}) {}

  FunctionRef build() {
    plan_.lag ? copy_and_mark(*plan_.lag) : copy_and_signal();
    return b_.finish();
  }

 private:
  void copy_stages(const std::function<void(const RingPlace&)>& after_each) {
    const RingPlace place = Ring::start(b_);
    b_.run(ops::pdl_wait());
    scheduler_.for_each_work(b_, [&](const Work& work) {
      const Value rows = find_rows(work);
      const auto loop = [&](const Value& begin, const Value& end, const auto& copy) {
        b_.loop("k_first", {begin, end, scheduler_.tiling.k}, [&](const Value& k_first) {
          ring_.wait_until_empty(b_, place);
          copy(k_first, b_.let("address", ring_.stage_address(place) + load_.offset));
          if (plan_.scales) copy_scales(*plan_.scales, rows, k_first, ring_.stage_address(place));
          after_each(place);
          ring_.advance(b_, place);
        });
      };
      Value rest = work.k_begin;
      if (plan_.keeps_rows) {
        rest = b_.let("k_rest", end_of_quick_copies(work));
        const Value step_rows = rows_of_steps(rows);
        loop(work.k_begin, rest, [&](const Value& k_first, const Value& address) {
          copy_quickly(step_rows, k_first, address);
        });
      }
      loop(rest, work.k_end,
           [&](const Value& k_first, const Value& address) { copy_any(rows, k_first, address); });
    });
  }

  /// A proxy fence here would wait for the copies of later stages too, and so leave one in flight.
  void copy_and_signal() {
    copy_stages([&](const RingPlace& place) {
      b_.run(ops::arrive_after_copies(), {ring_.full_barrier(place)});
    });
    b_.run(ops::commit_copies());
    b_.run(ops::wait_for_copies(), {0});
  }

  void copy_and_mark(int lag) {
    const RingPlace unmarked = Ring::start(b_, "unmarked_");
    const Value pending = b_.variable("pending", 0);
    const auto mark = [&] {
      ring_.mark_filled(b_, unmarked);
      ring_.advance(b_, unmarked);
    };
    copy_stages([&](const RingPlace& /*place*/) {
      b_.run(ops::commit_copies());
      b_.run(ops::wait_for_copies(), {lag});
      b_.when(pending == lag, mark, [&] { b_.assign(pending, pending + 1); });
    });
    b_.run(ops::wait_for_copies(), {0});
    b_.loop("i", {.end = pending}, [&](const Value& /*i*/) { mark(); });
  }

  [[nodiscard]] Value line_of(const Value& step, const Value& within) const {
    return (step * plan_.warps + warp_) * lines_in_step + within;
  }

  /// The line whose row the lane has as its number `i`.
  [[nodiscard]] Value own_line(const Value& i) const {
    return line_of(i * lanes_in_line + lane_ / lines_in_step, lane_ % lines_in_step);
  }

  /// Each lane looks up one row in 32, and later tells the lanes that copy it.
  Value find_rows(const Work& work) {
    const bool of_b = load_.is_of_b();
    const Value own_half =
        load_.cta_group == 2 && of_b ? cast(i32, ops::rank_in_cluster()) * load_.extent() : 0;
    const int count = mmagen::ceil_div(steps_, lanes_in_line);
    Value rows = b_.declare(array_of("rows", i32, count, Storage::variable));
    b_.unrolled("i", count, [&](const Value& i) {
      const Value routed = b_.let("routed", work.origin(of_b) + own_half + own_line(i));
      b_.assign(rows[i], -1);
      b_.when(routed < work.bounds.of(of_b), [&] { b_.assign(rows[i], input_.gather.of(routed)); });
    });
    return rows;
  }

  [[nodiscard]] Value row_of(const Value& rows, const Value& step) const {
    // Or the compiler would keep each step's lane in a register too.
    const Value lane = plan_.keeps_rows ? ops::pinned(b_.vendor, lane_) : lane_;
    return ops::shuffle(b_.target, warp_threads, rows[step / lanes_in_line],
                        step % lanes_in_line * lines_in_step + lane / lanes_in_line);
  }

  [[nodiscard]] Value offset_of(const Value& k_first) const {
    return bytes_of(cast(i64, k_first), bits_) + byte_;
  }

  /// Gives `copy` the place of each of the lane's chunks in a step, and its offset in the row.
  void for_each_chunk(const Value& step, const Value& address,
                      const std::function<void(const Value&, const Value&)>& copy) {
    const SharedTile tile = load_.tile();
    b_.note("The swizzle repeats after two steps, so all places come from two registers.");
    const Value place = b_.let(
        "place", address +
                     cast(u32, SharedTile(tile.lines, tile.width)
                                   .offset(line_of(step % 2, lane_ / lanes_in_line), byte_)) +
                     step / 2 * (2 * plan_.warps * lines_in_step * tile.width));
    const int whole_steps = tile.lines / (lines_in_step * plan_.warps);
    b_.when(whole_steps == steps_
                ? literal(boolean, 1)
                : step < whole_steps || line_of(step, lane_ / lanes_in_line) < tile.lines,
            [&] {
              b_.unrolled("panel", tile.panels(), [&](const Value& panel) {
                copy(place + panel * tile.panel_bytes(), panel * tile.width);
              });
            });
  }

  /// Of the whole k-blocks, unless the stride is too long for one register.
  [[nodiscard]] Value end_of_quick_copies(const Work& work) const {
    return select(row_bytes_ > std::numeric_limits<std::int32_t>::max(), work.k_begin,
                  work.k_end - (work.k_end - work.k_begin) % scheduler_.tiling.k);
  }

  Value rows_of_steps(const Value& rows) {
    Value own = b_.declare(array_of("step_rows", i32, steps_, Storage::variable));
    b_.unrolled("step", steps_,
                [&](const Value& step) { b_.assign(own[step], row_of(rows, step)); });
    return own;
  }

  void copy_quickly(const Value& step_rows, const Value& k_first, const Value& address) {
    b_.note("Pinned, so that each address takes one instruction and each row one register.");
    const Value source =
        b_.let("source", input_.matrix.data + ops::pinned(b_.vendor, offset_of(k_first)));
    const Value pitch = b_.let("pitch", ops::pinned(b_.vendor, cast(i32, row_bytes_)));
    b_.unrolled("step", steps_, [&](const Value& step) {
      const Value row = b_.let("step_row", ops::pinned(b_.vendor, step_rows[step]));
      for_each_chunk(step, address, [&](const Value& place, const Value& offset) {
        b_.run(ops::copy_async(chunk_bytes, /*zero_fills=*/true),
               {place, source + (cast(i64, row) * cast(i64, pitch) + offset),
                select(row < 0, 0, chunk_bytes)});
      });
    });
  }

  void copy_any(const Value& rows, const Value& k_first, const Value& address) {
    const Value source = b_.let("source", input_.matrix.data + offset_of(k_first));
    const Value depth = b_.let("depth", smaller(b_.args.k - k_first, scheduler_.tiling.k));
    const Value left = b_.let("left", bytes_of(depth, bits_) - byte_);
    b_.unrolled("step", steps_, [&](const Value& step) {
      const Value row = b_.let("named_row", row_of(rows, step));
      for_each_chunk(step, address, [&](const Value& place, const Value& offset) {
        b_.run(ops::copy_async(chunk_bytes, /*zero_fills=*/true),
               {place, source + (row * row_bytes_ + offset),
                select(row < 0, 0, clamped(left - offset, chunk_bytes))});
      });
    });
  }

  void copy_scales(const StageScalesPlan& plan, const Value& rows, const Value& k_first,
                   const Value& stage) {
    constexpr int scale_bytes = 4;
    const Role side = load_.is_of_b() ? Role::b : Role::a;
    const ScaleArguments& scales = input_.scales;
    b_.unrolled("interval", plan.intervals, [&](const Value& interval) {
      const Value block =
          b_.let("block", smaller(k_first + interval * plan.interval_k, b_.args.k - 1) /
                              present(plan.of(side).scaling).k);
      b_.unrolled("i", rows.variable()->count, [&](const Value& i) {
        const Value line = b_.let("scale_line", own_line(i));
        b_.when(line < load_.lines, [&] {
          b_.run(ops::copy_async(scale_bytes, /*zero_fills=*/true),
                 {plan.address(stage, interval, side, line),
                  scales.data + (rows[i] * scales.ld + block * scales.step),
                  select(rows[i] < 0, 0, scale_bytes)});
        });
      });
    });
  }

  const RowGatherPlan& plan_;
  const TmaLoadPlan& load_ = plan_.load;
  const TileScheduler& scheduler_;
  const Ring& ring_;
  Scope b_;
  const InputArguments& input_ = b_.args.input(load_.is_of_b() ? Role::b : Role::a);
  int steps_ = plan_.steps();
  Value thread_ = b_.parameter("thread", u32);
  Value warp_ = plan_.warps == 1 ? 0 : b_.let("warp", cast(i32, thread_ / warp_threads));
  Value lane_ = b_.let("lane", cast(i32, thread_ % warp_threads));
  Value byte_ = b_.let("byte", lane_ % lanes_in_line * chunk_bytes);
  int bits_ = load_.narrow_bits != 0 ? load_.narrow_bits : 8 * load_.element_bytes;
  Value row_bytes_ = b_.let("row_bytes", bytes_of(input_.matrix.ld, bits_));
};

}  // namespace

FunctionRef row_gatherer(const KernelContext& context, const RowGatherPlan& plan,
                         const TileScheduler& scheduler, const Ring& ring) {
  return Gatherer(context, plan, scheduler, ring).build();
}

}  // namespace mmagen::kernels
