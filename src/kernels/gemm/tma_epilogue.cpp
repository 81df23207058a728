#include "kernels/gemm/tma_epilogue.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// A group is 32 bytes of each of the warp's rows; its results are adjacent.
constexpr int group_bytes = 32;

int piece_columns(const HopperPlan& plan) {
  return plan.output_tile.line_bytes * 8 / bits_of(plan.gemm.d);
}

FunctionRef buffer_offset(const SharedTile& tile) {
  Builder b({.name = "swizzled",
             .summary = "Where TMA expects a byte of a row in a buffer.",
             .result = u32});
  const Value row = b.parameter("row", u32);
  b.give(tile.offset(row, b.parameter("byte", u32)));
  return b.finish();
}

void fill_buffer(Builder& b, const HopperPlan& plan, const Value& results, const Value& lane,
                 const Value& buffer, const Value& piece) {
  const int groups = plan.output_tile.line_bytes / group_bytes;
  const auto address = [&](const Value& row, const Value& byte) {
    return buffer + call(buffer_offset(plan.output_tile), {row, byte});
  };
  b.unrolled("group", groups, [&](const Value& group) {
    if (bits_of(plan.gemm.d) == 32) {
      b.unrolled("half", 2, [&](const Value& half) {
        const Value i = b.let("i", (piece * groups + group) * 4 + half * 2);
        b.run(ops::store_shared(results.type().scalar, 2),
              {address(lane / 4 + half * 8, group * group_bytes + lane % 4 * 8), results[i],
               results[i + 1]});
      });
      return;
    }
    const Value i = b.let("i", (piece * groups + group) * 8);
    const auto pair = [&](int first) {
      return packed_as(*plan.mma.target, plan.gemm.d,
                       {results[i + first], results[i + (first + 1)]});
    };
    b.run(ops::store_matrices(), {address(lane % 16, group * group_bytes + lane / 16 * 16), pair(0),
                                  pair(2), pair(4), pair(6)});
  });
}

/// `store_last_columns(buffer, row, col[, batch], ...)`
FunctionRef ragged_store(const HopperConstants& c) {
  const HopperPlan& plan = c.plan;
  Scope b(c.parts, {.name = "store_last_columns",
                    .summary = "TMA stores whole 16-byte chunks, so lanes store what is left of a "
                               "row after the last."});
  const Value buffer = b.parameter("buffer", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const Value batch = b.batch_parameter();
  const Value n = b["n"];
  const Value lane = b.let("lane", cast(i32, ops::thread_index() % 32));
  const Value first = b.let("first", n - n % chunk_columns(plan) - col);
  b.when(first >= 0 && first < piece_columns(plan) && lane < plan.output_tile.lines &&
             row + lane < b["m"],
         [&] {
           b.loop("i", {.begin = first, .end = n - col}, [&](const Value& i) {
             const Value offset =
                 call(buffer_offset(plan.output_tile), {lane, i * (bits_of(plan.gemm.d) / 8)});
             b.assign(b["d"][batch * b["stride_d"] + (row + lane) * b["ldd"] + col + i],
                      ops::load_shared(storage_for(plan.gemm.d), buffer + offset));
           });
         });
  return b.finish();
}

}  // namespace

int chunk_columns(const HopperPlan& plan) {
  return SharedTile::chunk_bytes * 8 / bits_of(plan.gemm.d);
}

bool may_be_ragged(const HopperPlan& plan) {
  return plan.gemm.n.value_or(1) % chunk_columns(plan) != 0;
}

FunctionRef tma_epilogue(const HopperConstants& c) {
  const HopperPlan& plan = c.plan;
  Scope b(c.parts,
          {.name = "store_rows",
           .summary = "A warp sends its rows to D in pieces, through two buffers of its own."});
  const Value map = b.parameter("d_map", tensor_map);
  const Value results = b.parameter(
      array_of("results", storage_for(plan.gemm.arithmetic()), plan.mma.d.layout.slots()));
  const Value warp = b.parameter("warp", u32);
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const Value batch = b.batch_parameter();
  const bool ragged = may_be_ragged(plan);
  constexpr int buffers = HopperPlan::output_buffers;
  const Value piece_cols =
      c.parts.constant("piece_cols", piece_columns(plan), "A piece of D leaves in one store.");
  const Value piece_bytes = c.parts.constant("piece_bytes", plan.output_tile.bytes());
  const Value offset = c.parts.constant("pieces_offset", plan.output_offset(),
                                        "In shared memory, after the stages.");
  const Value lane = b.let("lane", ops::thread_index() % 32);
  const Value first =
      b.let("buffers", ops::dynamic_shared() + offset + warp * buffers * piece_bytes);
  b.run(ops::wait_for_stores(), {0});
  b.unrolled("piece", c.tile_n / piece_cols, [&](const Value& piece) {
    const Value buffer = b.let("buffer", first + piece % buffers * piece_bytes);
    const Value piece_col = b.let("piece_col", col + piece * piece_cols);
    b.when(piece >= buffers, [&] { b.run(ops::wait_for_stores(), {buffers - 1}); });
    b.run(ops::sync_warp());
    fill_buffer(b, plan, results, lane, buffer, piece);
    b.run(ops::fence_async_shared());
    b.run(ops::sync_warp());
    std::vector arguments = b.with_batch({map, piece_col, row}, batch);
    arguments.push_back(buffer);
    b.when(ragged ? lane == 0 && b["n"] >= chunk_columns(plan) : lane == 0,
           [&] { b.run(ops::tma_store(plan.gemm.options.batched), arguments); });
    if (!ragged) return;
    b.when(b["n"] % chunk_columns(plan) != 0,
           [&] { b.run_with(ragged_store(c), b.with_batch({buffer, row, piece_col}, batch)); });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
