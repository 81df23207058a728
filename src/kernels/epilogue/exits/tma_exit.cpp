#include "kernels/epilogue/exits/tma_exit.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/load/tensor_map.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// `store_last_columns(buffer, row, col, lines[, batch], ...)`
FunctionRef ragged_store(const KernelContext& context, const BufferedStorePlan& plan) {
  Scope b(context, {.name = "store_last_columns",
                    .summary = "TMA stores whole 16-byte chunks, so lanes store what is left of a "
                               "row after the last."});
  const Value buffer = b.parameter("buffer", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const Value lines = b.parameter("lines", i32);
  const Value batch = b.batch_parameter();
  const Value length = sizes_of_d(b.args, plan).second;
  const Value first = b.let("first", length - length % plan.chunk_elements() - col);
  const Value end = b.let("end", length - col);
  const Value lane = b.let("lane", cast(i32, ops::thread_index(Vendor::nvidia) % 32));
  const Value own_lines = smaller(lines - row, plan.subtile.lines);
  b.when(first >= 0 && first < plan.subtile.line_bytes * 8 / bits_of(plan.type), [&] {
    b.loop("line", {lane, own_lines, 32}, [&](const Value& line) {
      b.loop("i", {first, end}, [&](const Value& i) {
        const Value offset = offset_in_buffer(plan.subtile, line, i * (bits_of(plan.type) / 8));
        b.assign(b.args.d.data[batch * b.args.d.stride + (row + line) * b.args.d.ld + col + i],
                 ops::load_shared(storage_for(plan.type), buffer + offset, Vendor::nvidia));
      });
    });
  });
  return b.finish();
}

class TmaExit : public SubtileExit {
 public:
  TmaExit(Scope& consumer, const BufferedStorePlan& plan)
      : plan_(plan), map_(consumer.parameter("d_map", tensor_map)) {}

  void wait(Builder& b, int pending) const override { b.run(ops::wait_for_stores(), {pending}); }
  void fence(Builder& b) const override { b.run(ops::fence_async_shared()); }

  void send(Scope& b, const FullBuffer& buffer) const override {
    const auto [lines, length] = sizes_of_d(b.args, plan_);
    const bool ragged = plan_.may_be_ragged;
    const bool has_window = b.args.groups.are_of_rows();
    const bool steps = has_window || b.args.d.steps();
    std::vector arguments{map_, buffer.col, buffer.row, buffer.address};
    if (has_window) {
      b.note("The map's window ends where the box or its group does, and drops what lies below.");
      const int height = plan_.subtile.lines;
      const Value end = b.let("window_end", smaller(buffer.row + height, buffer.end));
      arguments = {map_, buffer.col, buffer.row + height - end, end, buffer.address};
    } else if (steps) {
      arguments.insert(arguments.end() - 1, buffer.batch);
    }
    b.when(buffer.warp == 0, [&] {
      b.when(ragged ? buffer.lane == 0 && length >= plan_.chunk_elements() : buffer.lane == 0,
             [&] { b.run(ops::tma_store({steps}), arguments); });
      if (!ragged) return;
      b.when(length % plan_.chunk_elements() != 0, [&] {
        b.run_closure(
            ragged_store(b.context, plan_),
            b.with_batch({buffer.address, buffer.row, buffer.col, has_window ? buffer.end : lines},
                         buffer.batch));
      });
    });
  }

 private:
  const BufferedStorePlan& plan_;
  Value map_;
};

}  // namespace

std::unique_ptr<SubtileExit> tma_exit(Scope& consumer, const BufferedStorePlan& plan) {
  return std::make_unique<TmaExit>(consumer, plan);
}

ops::TensorMapSource map_source(Scope& b, const BufferedStorePlan& plan) {
  ops::TensorMapSource source =
      map_source(b.args, b.args.d, bits_of(plan.type) / 8, plan.subtile.width, plan.subtile.lines);
  std::tie(source.rows, source.cols) = sizes_of_d(b.args, plan);
  source.swizzles = plan.subtile.is_swizzled();
  if (b.args.groups.are_of_rows()) {
    b.note("D's map is a window of one box, and its third coordinate is the row where that ends.");
    source.batches = cast(i64, source.rows) + 1;
    source.batch_stride = source.stride;
    source.rows = plan.subtile.lines;
    const Value above = source.stride * (plan.subtile.lines * source.element_bytes);
    source.matrix = cast(source.matrix.type(), cast(i64, b.args.d.data) - above);
  }
  if (plan.may_be_ragged) {
    const int chunk = plan.chunk_elements();
    b.note("D's map ends at the last whole chunk. If there is none, the kernel does not use it.");
    source.cols = b.let(
        "map_cols", select(source.cols < chunk, source.cols, source.cols - source.cols % chunk));
  }
  return source;
}

}  // namespace mmagen::kernels
