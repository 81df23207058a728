#include "kernels/gemm/tma_epilogue.hpp"

#include "ir/ops/numbers.hpp"
#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/numbers.hpp"
#include "plan/hopper_registers.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// A group is 32 bytes of each of the warp's rows; its results are adjacent.
constexpr int group_bytes = 32;

FunctionRef buffer_offset(const SharedTile& tile) {
  Builder b({.name = formatted("swizzled_{}", tile.swizzle),
             .summary = "Where TMA expects a byte of a row in a buffer.",
             .result = u32});
  const Value row = b.parameter("row", u32);
  b.give(tile.offset(row, b.parameter("byte", u32)));
  return b.finish();
}

void fill_buffer(Builder& b, const HopperPlan& plan, const Value& words, const Value& lane,
                 const Value& buffer) {
  const auto address = [&](const Value& row, const Value& byte) {
    return buffer + call(buffer_offset(plan.output_tile), {row, byte});
  };
  b.unrolled("group", HopperPlan::piece_words / 4, [&](const Value& group) {
    const auto word = [&](const Value& i) { return words[group * 4 + i]; };
    if (plan.gemm.layout_d == Order::col && bits_of(plan.gemm.d) == 32) {
      b.unrolled("i", 4, [&](const Value& i) {
        b.run(ops::store_shared(u32),
              {address(group * 8 + lane % 4 * 2 + i % 2, (lane / 4 + i / 2 * 8) * 4), word(i)});
      });
      return;
    }
    if (plan.gemm.layout_d == Order::col) {
      b.run(ops::store_matrices(4, Order::col),
            {address(group * 16 + lane / 16 * 8 + lane % 8, lane / 8 % 2 * 16), word(0), word(1),
             word(2), word(3)});
      return;
    }
    if (bits_of(plan.gemm.d) == 16) {
      b.run(ops::store_matrices(), {address(lane % 16, group * group_bytes + lane / 16 * 16),
                                    word(0), word(1), word(2), word(3)});
      return;
    }
    b.unrolled("half", 2, [&](const Value& half) {
      b.run(ops::store_shared(u32, 2),
            {address(lane / 4 + half * 8, group * group_bytes + lane % 4 * 8), word(half * 2),
             word(half * 2 + 1)});
    });
  });
}

/// `numbers` are a lane's two columns of one row, and then of another.
void apply_to_columns(std::vector<Value>& numbers, Value (*apply)(const Value&, const Value&),
                      const std::array<Value, 2>& columns) {
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = apply(numbers[i], columns.at(i % 2));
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
  const auto [lines, length] = as_in_d(plan, b["m"], b["n"]);
  const Value first = b.let("first", length - length % chunk_columns(plan) - col);
  const Value end = b.let("end", length - col);
  const Value lane = b.let("lane", cast(i32, ops::thread_index() % 32));
  const Value own_lines = smaller(lines - row, plan.output_tile.lines);
  b.when(first >= 0 && first < plan.output_tile.line_bytes * 8 / bits_of(plan.gemm.d), [&] {
    b.loop("line", {lane, own_lines, 32}, [&](const Value& line) {
      b.loop("i", {first, end}, [&](const Value& i) {
        const Value offset =
            call(buffer_offset(plan.output_tile), {line, i * (bits_of(plan.gemm.d) / 8)});
        b.assign(b["d"][batch * b["stride_d"] + (row + line) * b["ldd"] + col + i],
                 ops::load_shared(storage_for(plan.gemm.d), buffer + offset));
      });
    });
  });
  return b.finish();
}

}  // namespace

int chunk_columns(const HopperPlan& plan) {
  return SharedTile::chunk_bytes * 8 / bits_of(plan.gemm.d);
}

bool may_be_ragged(const HopperPlan& plan) {
  return as_in_d(plan, plan.gemm.m, plan.gemm.n).second.value_or(1) % chunk_columns(plan) != 0;
}

TmaEpilogue::TmaEpilogue(Scope& b, const HopperConstants& c, Value d_map, Value warp)
    : b_(b),
      c_(c),
      plan_(c.plan),
      rest_(plan_.gemm),
      map_(std::move(d_map)),
      warp_(std::move(warp)),
      piece_cols_(
          c.parts.constant("piece_cols", plan_.piece_cols(), "A piece of D leaves in one store.")),
      send_(make_send()),
      sent_(b.variable("pieces_sent", literal(u32, 0))) {
  rest_.options.epilogue.activation = Activation::none;
  rest_.options.epilogue.bias &= rest_.is_transposed();
  if (shares_column_scales(plan_)) rest_.b.scaling.reset();
  if (plan_.held_pieces == 0) return;
  b.note("A tile's last pieces leave during the next tile's products, one in each step.");
  held_ = b.declare(
      array_of("held", u32, plan_.held_pieces * HopperPlan::piece_words, Storage::variable), 0);
  next_held_ = b.variable("next_held", plan_.held_pieces);
  for (int strip = 0; strip < plan_.strips(); ++strip)
    held_rows_.push_back(b.variable(strip == 0 ? "held_row" : "held_lower_row", 0));
  held_col_ = b.variable("held_col", 0);
  held_batch_ = plan_.gemm.options.batched ? b.variable("held_batch", 0) : 0;
}

FunctionRef TmaEpilogue::make_send() const {
  Scope b(c_.parts, {.name = "store_piece",
                     .summary = "A warp sends a piece of its rows to D, through the next of its "
                                "own buffers."});
  const Value map = b.parameter("d_map", tensor_map);
  const Value words = b.parameter(array_of("words", u32, HopperPlan::piece_words));
  const Value warp = b.parameter("warp", u32);
  const Value sent = b.parameter({"pieces_sent", u32, Storage::variable});
  const Value row = b.parameter("row", i32);
  const Value col = b.parameter("col", i32);
  const Value batch = b.batch_parameter();
  const char* length = as_in_d<const char*>(plan_, "m", "n").second;
  const bool ragged = may_be_ragged(plan_);
  const int buffers = plan_.output_buffers;
  const Value piece_bytes = c_.parts.constant("piece_bytes", plan_.output_tile.bytes());
  const Value offset = c_.parts.constant("pieces_offset", plan_.output_offset(),
                                         "In shared memory, after the stages.");
  const Value thread = ops::thread_index();
  // Promotion leaves no registers for addresses that are hoisted out of the loop over tiles.
  const Value lane =
      b.let("lane", (plan_.promotes() ? ops::pinned(b.vendor, thread) : thread) % 32);
  const Value buffer = b.let(
      "buffer", ops::dynamic_shared() + offset + (warp * buffers + sent % buffers) * piece_bytes);
  b.assign(sent, sent + 1);
  b.run(ops::wait_for_stores(), {buffers - 1});
  b.run(ops::sync_warp());
  fill_buffer(b, plan_, words, lane, buffer);
  b.run(ops::fence_async_shared());
  b.run(ops::sync_warp());
  std::vector arguments = b.with_batch({map, col, row}, batch);
  arguments.push_back(buffer);
  b.when(ragged ? lane == 0 && b[length] >= chunk_columns(plan_) : lane == 0,
         [&] { b.run(ops::tma_store(plan_.gemm.options.batched), arguments); });
  if (ragged) {
    b.when(b[length] % chunk_columns(plan_) != 0,
           [&] { b.run_with(ragged_store(c_), b.with_batch({buffer, row, col}, batch)); });
  }
  return b.finish();
}

/// The last piece ends where the tile does, so it may store some columns a second time.
Value TmaEpilogue::first_column(const Value& piece) const {
  const int overlap = plan_.strip_pieces() * plan_.piece_cols() - plan_.tile_n;
  return piece * piece_cols_ - (piece + 1) / plan_.strip_pieces() * overlap;
}

void TmaEpilogue::send(const Value& words, const Value& piece, const TilePlace& rows) const {
  const auto [row, col] = as_in_d(plan_, rows.row, rows.col + first_column(piece));
  b_.run_with(send_, b_.with_batch({map_, words, warp_, sent_, row, col}, rows.batch));
}

void TmaEpilogue::begin(const Work& work) {
  first_own_row_ = work.first_own_row;

  if (plan_.gemm.options.epilogue.bias != rest_.options.epilogue.bias)
    bias_.emplace(b_, c_, bias_source(b_, c_), work.tile.col);
  if (plan_.gemm.b.scaling == rest_.b.scaling) return;
  scales_.emplace(b_, c_, scale_source(b_, c_, work.tile.batch), work.tile.col);
  if (rest_.scales_results() || rest_.options.epilogue.alpha)
    excess_ = b_.declare(array_of("excess", f32, 2, Storage::variable));
}

/// Finishes and rounds a piece, into the words from `first` on.
void TmaEpilogue::take_piece(const Value& into, const Value& first, const Value& results,
                             const Value& piece) const {
  const int per_word = 32 / bits_of(plan_.gemm.d);
  b_.unrolled("j", plan_.piece_cols() / 8, [&](const Value& j) {
    const Value group = b_.let("group", first_column(piece) / 8 + j);
    std::vector<Value> numbers = elements_of(results, group * 4, 4);
    if (scales_) apply_to_columns(numbers, times, scales_->of_group(group));
    if (excess_) {
      for (int i = 0; Value& number : numbers) number = number * excess_[i++ / 2];
    }
    if (bias_) apply_to_columns(numbers, plus, bias_->of_group(group));
    for (Value& number : numbers)
      number = activated(b_.vendor, plan_.gemm.options.epilogue.activation, number);
    if (per_word == 1) {
      b_.note(
          "Adding what it cannot tell from 0 stops the compiler from merging these registers "
          "with the sums', which would serialise wgmma.");
      const Scalar type = results.type().scalar;
      const Value bits = (sent_ >> 31) | hexadecimal(u32, type == f32 ? 0x80000000 : 0);
      const Value zero = b_.let("zero", ops::bit_cast(type, bits));
      for (Value& number : numbers) number = plus(number, zero);
    }
    for (int i = 0; i < 4 / per_word; ++i) {
      const auto own = numbers.begin() + std::ptrdiff_t{i} * per_word;
      b_.assign(into[first + j * (4 / per_word) + i],
                per_word == 1 ? ops::bit_cast(u32, *own)
                              : packed_as(c_.parts.target, plan_.gemm.d, {own, own + per_word}));
    }
  });
}

void TmaEpilogue::store(int strip, const Value& results, const TilePlace& rows) const {
  const int pieces = plan_.strip_pieces();
  const Value row = row_to_store(b_, rows.row + strip * HopperPlan::strip_rows, first_own_row_);
  const int first_held = plan_.strips() * pieces - plan_.held_pieces;
  const int at_once = std::clamp(first_held - strip * pieces, 0, pieces);
  if (at_once != 0) {
    b_.unrolled("piece", at_once, [&](const Value& piece) {
      const Value words = b_.declare(array_of(strip == 0 ? "words" : "lower_words", u32,
                                              HopperPlan::piece_words, Storage::variable));
      take_piece(words, 0, results, piece);
      send(words, piece, {row, rows.col, rows.batch});
    });
  }
  if (at_once == pieces) return;
  b_.unrolled("piece", pieces - at_once, [&](const Value& piece) {
    const Value index = piece + (strip * pieces + at_once - first_held);
    take_piece(held_, index * HopperPlan::piece_words, results, piece + at_once);
  });
  b_.assign(held_rows_.at(static_cast<std::size_t>(strip)), row);
  if (strip + 1 < plan_.strips()) return;

  b_.assign(next_held_, 0);

  b_.assign(held_col_, rows.col);
  if (plan_.gemm.options.batched) b_.assign(held_batch_, rows.batch);
}

void TmaEpilogue::send_held(const Value& index) const {
  const int pieces = plan_.strip_pieces();
  const Value words =
      b_.declare(array_of("words", u32, HopperPlan::piece_words, Storage::variable));
  b_.unrolled("i", HopperPlan::piece_words, [&](const Value& i) {
    b_.assign(words[i], held_[index * HopperPlan::piece_words + i]);
  });
  const Value piece = index + (plan_.strips() * pieces - plan_.held_pieces);
  if (plan_.strips() == 1) return send(words, piece, {held_rows_.front(), held_col_, held_batch_});
  send(words, piece % pieces,
       {select(piece < pieces, held_rows_.front(), held_rows_.back()), held_col_, held_batch_});
}

void TmaEpilogue::send_one_held() const {
  if (plan_.held_pieces == 0) return;
  b_.when(next_held_ < plan_.held_pieces, [&] {
    b_.unrolled("index", plan_.held_pieces, [&](const Value& index) {
      b_.when(next_held_ == index, [&] { send_held(index); });
    });
    b_.assign(next_held_, next_held_ + 1);
  });
}

void TmaEpilogue::send_all_held() const {
  if (plan_.held_pieces == 0) return;
  b_.unrolled("index", plan_.held_pieces,
              [&](const Value& index) { b_.when(next_held_ <= index, [&] { send_held(index); }); });
}

}  // namespace mmagen::kernels
