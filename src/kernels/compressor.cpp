#include "kernels/compressor.hpp"

#include "ir/builder.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

FunctionRef packed_appender(int bits) {
  Builder b({.name = "append_packed", .side = Side::both});
  const Value bytes = b.parameter("bytes", pointer_to(u8));
  const Value bit = b.let("bit", b.parameter("index", i64) * bits);
  const Value code = b.parameter("code", u32);
  const Value shift = b.let("shift", cast(i32, bit % 8));
  b.when(shift == 0, [&] { b.assign(bytes[bit / 8], 0); });
  b.assign(bytes[bit / 8], cast(u8, bytes[bit / 8] | (code << shift)));
  b.when(shift > 8 - bits, [&] { b.assign(bytes[bit / 8 + 1], cast(u8, code >> (8 - shift))); });
  return b.finish();
}

}  // namespace

std::uint64_t magnitude_bits(Element type, int unit_size) {
  std::uint64_t mask = (std::uint64_t{1} << bits_of(type)) - 1;
  mask &= ~encode(type, -0.0);
  if (type == Element::tf32) mask &= ~std::uint64_t{0x1fff};
  return unit_size == 1 ? mask : mask | (mask << bits_of(type));
}

FunctionRef packed_reader(int bits) {
  Builder b({.name = formatted("read_packed_b{}", bits), .side = Side::both, .result = u32});
  const Value bytes = b.parameter("bytes", pointer_to_const(u8));
  const Value bit = b.let("bit", b.parameter("index", i64) * bits);
  const Value both_ends = bytes[bit / 8] | (bytes[(bit + (bits - 1)) / 8] << 8);
  b.give((both_ends >> cast(i32, bit % 8)) & ((1 << bits) - 1));
  return b.finish();
}

FunctionRef compressor(Element type, Sparsity pattern) {
  const SparseGroup group = group_of(pattern);
  const int unit_bits = bits_of(type) * group.unit_size;
  Builder b(
      {.name = "compress",
       .summary = formatted(
           "Splits `count` adjacent elements along K, a multiple of {}, into the half that {} "
           "sparsity keeps and, for each kept {}, its place in its group. One thread "
           "does it all. False if a group has too many non-zeros.",
           group.elements(), pattern, group.unit_size == 1 ? "element" : "pair"),
       .side = Side::both,
       .result = boolean});
  const Scalar storage = storage_for(type);
  const Value values = b.parameter("values", pointer_to(storage));
  const Value indices = b.parameter("indices", pointer_to(u8));
  const Value dense = b.parameter("dense", pointer_to_const(storage));
  const Value count = b.parameter("count", i64);
  const auto unit_at = [&](const Value& index) {
    return unit_bits < 8 ? call(packed_reader(unit_bits), {dense, index}) : dense[index];
  };
  const auto magnitude = [&](const Value& code) {
    return code & hexadecimal(u32, magnitude_bits(type, group.unit_size));
  };
  const Value kept = b.variable("kept", literal(i64, 0));
  b.loop("first", {.end = count / group.unit_size, .step = group.units}, [&](const Value& first) {
    const Value spare = b.variable("zeros_to_keep", group.kept());
    b.loop("i", {.end = group.units}, [&](const Value& i) {
      b.when(magnitude(unit_at(first + i)) != 0, [&] { b.assign(spare, spare - 1); });
    });
    b.when(spare < 0, [&] { b.give(literal(boolean, 0)); });
    b.loop("i", {.end = group.units}, [&](const Value& i) {
      const Value code = b.let("code", unit_at(first + i));
      b.when(magnitude(code) == 0, [&] { b.assign(spare, spare - 1); });
      b.when(magnitude(code) != 0 || spare >= 0, [&] {
        if (unit_bits < 8) {
          b.run(packed_appender(unit_bits), {values, kept, code});
        } else {
          b.assign(values[kept], code);
        }
        b.assign(indices[kept], cast(u8, i));
        b.assign(kept, kept + 1);
      });
    });
  });
  b.give(literal(boolean, 1));
  return b.finish();
}

}  // namespace mmagen::kernels
