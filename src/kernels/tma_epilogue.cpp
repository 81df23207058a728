#include "kernels/tma_epilogue.hpp"

#include "ir/ops/numbers.hpp"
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
      return ops::pack_pair(*plan.mma.target, plan.output, acc[i + first], acc[i + (first + 1)]);
    };
    b.run(ops::store_matrices(), {address(lane % 16, group * group_bytes + lane / 16 * 16), pair(0),
                                  pair(2), pair(4), pair(6)});
  });
}

/// `store_last_columns(buffer, row, col, m, n, d, ldd)`
FunctionRef ragged_store(const HopperConstants& c) {
  const HopperGemmPlan& plan = c.plan;
  Builder b({.name = "store_last_columns",
             .summary = "TMA stores whole 16-byte chunks, so lanes store what is left of a row "
                        "after the last."});
  const Value buffer = b.parameter("buffer", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const Value m = b.parameter("m", i32);
  const Value n = b.parameter("n", i32);
  const std::vector<Value> matrix = ragged_parameters(b, plan);
  const Value lane = b.let("lane", cast(i32, ops::thread_index() % 32));
  const Value first = b.let("first", n - n % chunk_columns(plan) - col);
  b.when(first >= 0 && first < c.piece_cols && lane < c.piece_rows && row + lane < m, [&] {
    b.loop("i", {.begin = first, .end = n - col}, [&](const Value& i) {
      const Value offset =
          call(buffer_offset(plan.output_tile), {lane, i * (bits_of(plan.output) / 8)});
      b.assign(matrix[0][(row + lane) * matrix[1] + col + i],
               ops::load_shared(storage_for(plan.output), buffer + offset));
    });
  });
  return b.finish();
}

}  // namespace

int chunk_columns(const HopperGemmPlan& plan) {
  return SharedTile::chunk_bytes * 8 / bits_of(plan.output);
}

bool may_be_ragged(const HopperGemmPlan& plan) {
  return plan.n.value_or(1) % chunk_columns(plan) != 0;
}

std::vector<Value> ragged_parameters(Builder& b, const HopperGemmPlan& plan) {
  if (!may_be_ragged(plan)) return {};
  return {b.parameter("d", pointer_to(storage_for(plan.output))), b.parameter("ldd", i64)};
}

FunctionRef tma_epilogue(const HopperConstants& c) {
  const HopperGemmPlan& plan = c.plan;
  Builder b(
      {.name = "store_rows",
       .summary =
           "Epilogue: a warp sends its rows to D in pieces, through two buffers of its own."});
  const Value map = b.parameter("d_map", tensor_map);
  const Value acc = b.parameter(array_of("acc", f32, plan.mma.d.registers()));
  const Value warp = b.parameter("warp", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const bool ragged = may_be_ragged(plan);
  const Value m = ragged ? b.parameter("m", i32) : Value();
  const Value n = ragged ? b.parameter("n", i32) : Value();
  const std::vector<Value> matrix = ragged_parameters(b, plan);
  constexpr int buffers = HopperGemmPlan::output_buffers;
  const Value lane = b.let("lane", ops::thread_index() % 32);
  const Value first =
      b.let("buffers", ops::dynamic_shared() + c.pieces_offset + warp * buffers * c.piece_bytes);
  b.run(ops::wait_for_stores(), {0});
  b.unrolled("piece", c.tile_n / c.piece_cols, [&](const Value& piece) {
    const Value buffer = b.let("buffer", first + piece % buffers * c.piece_bytes);
    const Value piece_col = b.let("piece_col", col + piece * c.piece_cols);
    b.when(piece >= buffers, [&] { b.run(ops::wait_for_stores(), {buffers - 1}); });
    b.run(ops::sync_warp());
    fill_buffer(b, plan, acc, lane, buffer, piece);
    b.run(ops::fence_async_shared());
    b.run(ops::sync_warp());
    b.when(ragged ? lane == 0 && n >= chunk_columns(plan) : lane == 0,
           [&] { b.run(ops::tma_store(), {map, piece_col, row, buffer}); });
    if (!ragged) return;
    b.when(n % chunk_columns(plan) != 0,
           [&] { b.run(ragged_store(c), {buffer, row, piece_col, m, n, matrix[0], matrix[1]}); });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
