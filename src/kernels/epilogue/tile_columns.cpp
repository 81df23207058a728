#include "kernels/epilogue/tile_columns.hpp"

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/numbers.hpp"
#include "kernels/scale_reader.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

ColumnSource bias_source(Scope& b, const Gemm& gemm) {
  const auto as = [is_word = bits_of(gemm.c) == 32](Scalar type, const Value& value) {
    return is_word ? ops::bit_cast(type, value) : cast(type, value);
  };
  return {"bias", bits_of(gemm.c), [&b, as](const Value& col) { return as(u32, b.args.bias[col]); },
          [&, as](const Value& bits) {
            return number_from(b.target, gemm.c, as(storage_for(gemm.c), bits), gemm.arithmetic());
          }};
}

ColumnSource scale_source(Scope& b, const Gemm& gemm, const Value& batch) {
  const ScaleReader reader(b.context, present(gemm.b.scaling), Role::b);
  return {"scale", 32,
          [reader, batch](const Value& col) { return reader.load_code({col, 0, batch}); },
          [reader](const Value& bits) { return reader.value_of(bits); }};
}

TileColumns::TileColumns(Scope& b, ColumnSource source, int tile_n, const Work& work)
    : b_(b), source_(std::move(source)), words_per_pair_(source_.bits == 32 ? 2 : 1) {
  const int spans = (tile_n + 63) / 64;
  b.note(formatted("Each lane fetches the {} of two in every 64 columns now, and shares it later.",
                   source_.name));
  words_ =
      b.declare(array_of(source_.name + "_words", u32, spans * words_per_pair_, Storage::variable));
  b.unrolled("span", spans, [&](const Value& span) {
    const Value first =
        b.let(source_.name + "_col",
              work.tile.col + span * 64 + cast(i32, ops::thread_index(Vendor::nvidia) % 32 * 2));
    const auto element = [&](int i) {
      return source_.load(smaller(first + i, work.bounds.cols - 1));
    };
    if (words_per_pair_ == 1) return b.assign(words_[span], element(0) | (element(1) << 16));
    for (const int i : {0, 1}) b.assign(words_[span * 2 + i], element(i));
  });
}

std::array<Value, 2> TileColumns::of_group(const Value& group) const {
  const auto fetch = [&](const char* which, int word) {
    return b_.let(formatted("{}_{}", which, source_.name),
                  ops::shuffle(b_.target, 32, words_[group / 8 * words_per_pair_ + word],
                               group % 8 * 4 + ops::thread_index(Vendor::nvidia) % 4));
  };
  if (words_per_pair_ == 2)
    return {source_.number(fetch("even", 0)), source_.number(fetch("odd", 1))};
  const Value pair = fetch("paired", 0);
  return {source_.number(pair), source_.number(pair >> 16)};
}

}  // namespace mmagen::kernels
