#include "kernels/epilogue/tile_columns.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

TileColumns::TileColumns(Scope& b, std::string name, int bits, int tile_n, const Work& work,
                         const Function& load)
    : name_(std::move(name)), words_per_pair_(bits == 32 ? 2 : 1) {
  const int spans = (tile_n + 63) / 64;
  b.note(formatted("Each lane fetches the {} of two in every 64 columns now, and shares it later.",
                   name_));
  words_ = b.declare(array_of(name_ + "_words", u32, spans * words_per_pair_, Storage::variable));
  b.unrolled("span", spans, [&](const Value& span) {
    const Value first = b.let(name_ + "_col", work.tile.col + span * 64 +
                                                  cast(i32, ops::thread_index(b.vendor) % 32 * 2));
    const auto element = [&](int i) { return load(smaller(first + i, work.bounds.cols - 1)); };
    if (words_per_pair_ == 1) return b.assign(words_[span], element(0) | (element(1) << 16));
    for (const int i : {0, 1}) b.assign(words_[span * 2 + i], element(i));
  });
}

void TileColumns::apply(Results& results, Value (*combine)(const Value&, const Value&),
                        const Function& decode) const {
  Scope& b = results.b;
  const Value& group = results.group;
  const auto fetch = [&](const char* which, int word) {
    return b.let(formatted("{}_{}", which, name_),
                 ops::shuffle(b.target, 32, words_[group / 8 * words_per_pair_ + word],
                              group % 8 * 4 + ops::thread_index(b.vendor) % 4));
  };
  const Value even = fetch(words_per_pair_ == 2 ? "even" : "paired", 0);
  const Value odd = words_per_pair_ == 2 ? fetch("odd", 1) : even >> 16;
  results.update([&](const Value& number, const Value& slot) {
    return combine(number, decode(evaluate(slot) % 2 == 0 ? even : odd));
  });
}

}  // namespace mmagen::kernels
