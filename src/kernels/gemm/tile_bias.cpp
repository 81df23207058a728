#include "kernels/gemm/tile_bias.hpp"

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/numbers.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

TileBias::TileBias(Scope& b, const HopperConstants& c, const Value& tile_col)
    : b_(b), c_(c), words_per_pair_(bits_of(c.plan.gemm.c) == 32 ? 2 : 1) {
  const int spans = (c.plan.tile_n + 63) / 64;
  b.note("Each lane fetches the bias of two in every 64 columns now, and shares it later.");
  words_ = b.declare(array_of("bias_words", u32, spans * words_per_pair_, Storage::variable));
  b.unrolled("span", spans, [&](const Value& span) {
    const Value first =
        b.let("first", tile_col + span * 64 + cast(i32, ops::thread_index() % 32 * 2));
    const auto element = [&](int i) {
      const Value stored = b["bias"][smaller(first + i, b["n"] - 1)];
      return words_per_pair_ == 2 ? ops::bit_cast(u32, stored) : cast(u32, stored);
    };
    if (words_per_pair_ == 1) return b.assign(words_[span], element(0) | (element(1) << 16));
    for (const int i : {0, 1}) b.assign(words_[span * 2 + i], element(i));
  });
}

std::array<Value, 2> TileBias::of_group(const Value& group) const {
  const Gemm& gemm = c_.plan.gemm;
  const auto fetch = [&](const char* name, int word) {
    return b_.let(name,
                  ops::shuffle(c_.parts.target, 32, words_[group / 8 * words_per_pair_ + word],
                               group % 8 * 4 + ops::thread_index() % 4));
  };
  const Scalar storage = storage_for(gemm.c);
  const auto number = [&](const Value& bits) {
    return number_from(c_.parts.target, gemm.c,
                       words_per_pair_ == 2 ? ops::bit_cast(storage, bits) : cast(storage, bits),
                       gemm.arithmetic());
  };
  if (words_per_pair_ == 2) return {number(fetch("even", 0)), number(fetch("odd", 1))};
  const Value pair = fetch("pair", 0);
  return {number(pair), number(pair >> 16)};
}

}  // namespace mmagen::kernels
