// A checkpoint's int32 words are little-endian and filled from the low bits, so each of its arrays
// is also an array of nibbles or bytes. The orders are those of AutoGPTQ, GPTQModel and AutoAWQ.
#include "kernels/pack/checkpoint.hpp"

#include "kernels/compressor.hpp"
#include "kernels/scale_reader.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value element(const Value& bytes, int bits, const Value& index) {
  return cast(u32, bits == 8 ? bytes[index] : call(packed_reader(bits), {bytes, index}));
}

/// In an array whose lines have the columns of B side by side, in whole words.
Value index_along_n(Scope& b, const Gemm& gemm, const Value& line, const Value& col) {
  const int per_word = 32 / bits_of(gemm.b.type);
  const Value first = cast(i64, line) * (ceil_div(b.args.n(), per_word) * per_word);
  if (gemm.options.weights.order != WeightOrder::awq) return first + col;
  b.note("A word has its four even columns, and then the odd ones.");
  return first + (col / 8 * 8 + col % 2 * 4 + col % 8 / 2);
}

}  // namespace

FunctionRef weight_reader(const KernelContext& context, const Gemm& gemm) {
  Scope b(context, {.name = "read_weight", .result = u32});
  const Value col = b.let("its_col", b.args.b.callers_line(b.parameter("col", i32)));
  const Value depth = b.parameter("depth", i32);
  const Value batch = b.batch_parameter();
  const int bits = bits_of(gemm.b.type);
  const int per_word = 32 / bits;
  Value index;
  switch (gemm.options.weights.order) {
    case WeightOrder::plain:
      index =
          batch * b.args.b.matrix.stride + (gemm.b.k_contiguous ? col * b.args.b.matrix.ld + depth
                                                                : depth * b.args.b.matrix.ld + col);
      break;
    case WeightOrder::awq: index = index_along_n(b, gemm, depth, col); break;
    default: index = (cast(i64, depth / per_word) * b.args.n() + col) * per_word + depth % per_word;
  }
  b.give(element(b.args.b.matrix.data, bits, index));
  return b.finish();
}

FunctionRef zero_reader(const KernelContext& context, const Gemm& gemm) {
  Scope b(context, {.name = "read_zero", .result = u32});
  const ScalePlace place{b.parameter("col", i32), b.parameter("block", i32), b.batch_parameter()};
  const WeightOrder order = gemm.options.weights.order;
  if (order == WeightOrder::plain) {
    b.give(element(b.args.b.scales.zeros, 8,
                   ScaleReader(context, present(gemm.b.scaling), Role::b).index_of(place)));
    return b.finish();
  }
  const int bits = bits_of(gemm.b.type);
  const Value index = b.let(
      "index",
      index_along_n(b, gemm, place.block, b.let("its_col", b.args.b.callers_line(place.row))));
  if (order != WeightOrder::gptq) {
    b.give(element(b.args.b.scales.zeros, bits, index));
    return b.finish();
  }
  const int per_word = 32 / bits;
  const unsigned mask = (1U << bits) - 1;
  const Value word = b.variable("word", literal(u32, 0));
  b.unrolled("byte", 4, [&](const Value& byte) {
    b.assign(word,
             word | (element(b.args.b.scales.zeros, 8, index / per_word * 4 + byte) << (byte * 8)));
  });
  b.note(
      "GPTQModel subtracts these ones from the whole word, so a 0 borrows from the next column.");
  const Value zeros = b.let("zeros", word + hexadecimal(u32, 0xffffffff / mask));
  b.give((zeros >> (cast(i32, index % per_word) * bits)) & hexadecimal(u32, mask));
  return b.finish();
}

}  // namespace mmagen::kernels
