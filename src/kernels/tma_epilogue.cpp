#include "kernels/tma_epilogue.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// A group is 32 bytes of each of the warp's rows; its accumulators are adjacent.
constexpr int group_bytes = 32;

FunctionRef buffer_offset(const SharedTile& tile) {
  Builder b({.name = "swizzled",
             .summary = "Where TMA expects a byte of a row in a buffer.",
             .result = u32});
  const Value row = b.parameter("row", u32);
  b.give(tile.offset(row, b.parameter("byte", u32)));
  return b.finish();
}

void fill_buffer(Builder& b, const HopperGemmPlan& plan, const Value& acc, const Value& lane,
                 const Value& buffer, const Value& piece) {
  const int groups = plan.output_tile.line_bytes / group_bytes;
  const auto address = [&](const Value& row, const Value& byte) {
    return buffer + call(buffer_offset(plan.output_tile), {row, byte});
  };
  b.unrolled("group", groups, [&](const Value& group) {
    if (plan.output == Element::f32) {
      b.unrolled("half", 2, [&](const Value& half) {
        const Value i = b.let("i", (piece * groups + group) * 4 + half * 2);
        b.run(
            ops::store_shared(f32, 2),
            {address(lane / 4 + half * 8, group * group_bytes + lane % 4 * 8), acc[i], acc[i + 1]});
      });
      return;
    }
    const Value i = b.let("i", (piece * groups + group) * 8);
    const auto pair = [&](int first) {
      return ops::pack_pair(plan.output, acc[i + first], acc[i + (first + 1)]);
    };
    b.run(ops::store_matrices(), {address(lane % 16, group * group_bytes + lane / 16 * 16), pair(0),
                                  pair(2), pair(4), pair(6)});
  });
}

}  // namespace

int columns_per_store(const HopperGemmPlan& plan) {
  return plan.output_tile.line_bytes * 8 / bits_of(plan.output);
}

FunctionRef tma_epilogue(const HopperGemmPlan& plan) {
  Builder b(
      {.name = "store_rows",
       .summary =
           "Epilogue: a warp sends its 16 rows to D in pieces, through two buffers of its own."});
  const Value map = b.parameter("d_map", tensor_map);
  const Value acc = b.parameter(array_of("acc", f32, plan.mma.d.registers()));
  const Value warp = b.parameter("warp", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  constexpr int buffers = HopperGemmPlan::output_buffers;
  const Value buffer_bytes = constant("buffer_bytes", plan.output_tile.bytes());
  const Value piece_cols =
      constant("piece_cols", columns_per_store(plan), "Columns of D in one buffer.");
  const Value lane = b.let("lane", ops::thread_index() % 32);
  const Value first =
      b.let("buffers", ops::dynamic_shared() + constant("buffers_offset", plan.output_offset()) +
                           warp * buffers * buffer_bytes);
  b.run(ops::wait_for_stores(), {0});
  b.unrolled("piece", plan.tile_n / columns_per_store(plan), [&](const Value& piece) {
    const Value buffer = b.let("buffer", first + piece % buffers * buffer_bytes);
    b.when(piece >= buffers, [&] { b.run(ops::wait_for_stores(), {buffers - 1}); });
    b.run(ops::sync_warp());
    fill_buffer(b, plan, acc, lane, buffer, piece);
    b.run(ops::fence_async_shared());
    b.run(ops::sync_warp());
    b.when(lane == 0,
           [&] { b.run(ops::tma_store(), {map, col + piece * piece_cols, row, buffer}); });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
