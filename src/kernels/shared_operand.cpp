#include "kernels/shared_operand.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

// PTX ISA, "Matrix Descriptor Format" and "Canonical Layouts".
FunctionRef wgmma_descriptor(std::string name, const SharedTile& tile, bool transposed) {
  int leading = tile.panels() == 1 ? SharedTile::chunk_bytes : tile.panel_bytes();
  int stride = tile.group_bytes();
  const bool swizzled = tile.swizzle != Swizzle::none;
  if (transposed && !swizzled) std::swap(leading, stride);
  Builder b(
      {.name = std::move(name),
       .summary = formatted("Describes the tile at a shared address: {}, {}.",
                            transposed ? "M- or N-major" : "K-major",
                            swizzled ? formatted("{}-byte swizzle", tile.swizzle) : "no swizzle"),
       .side = Side::both,
       .result = u64});
  const Value address = b.parameter("address", u32);
  const auto field = [](int value, int position) {
    return static_cast<std::uint64_t>(value) << position;
  };
  const int mode = swizzled ? static_cast<int>(tile.swizzle) + 1 : 0;
  b.note(formatted("Leading offset {} bytes, stride offset {} bytes.", leading, stride));
  b.give(hexadecimal(u64, field(mode, 62) | field(stride / 16, 32) | field(leading / 16, 16)) |
         ((address & hexadecimal(u32, 0x3ffff)) >> 4));
  return b.finish();
}

FunctionRef tile_offset(std::string name, const Operand& operand, Order order) {
  Builder b({.name = std::move(name),
             .summary = "The byte of the tile at which an element starts.",
             .side = Side::both,
             .result = u32});
  const Value row = b.parameter("row", u32);
  const Value col = b.parameter("col", u32);
  const Value within = order == Order::row ? col : row;
  const int bits = bits_of(operand.type);
  const Value byte = b.let("byte", bits < 8 ? within / (8 / bits) : within * (bits / 8));
  b.give(operand.tile.offset(order == Order::row ? row : col, byte));
  return b.finish();
}

FunctionRef load_tile(const FragmentRef& type, const FunctionRef& offset, Order order,
                      int threads) {
  const Operand& operand = type->operand;
  const Scalar storage = storage_for(operand.type);
  Builder b(
      {.name = "load",
       .summary = formatted(
           "{} threads fill a __shared__ tile; they must then synchronise before the product.",
           threads)});
  const Value tile = b.parameter(fragment_of("tile", type, Storage::variable));
  const Value memory = b.parameter("memory", pointer_to_const(storage));
  const Value stride = b.parameter("stride", i64);
  const int word_elements = bits_of(storage) / bits_of(operand.type);
  const int line_words = operand.tile.line_bytes * 8 / bits_of(storage);
  const Builder::Range words{ops::lane_id(Vendor::nvidia, threads),
                             literal(u32, operand.tile.lines * line_words), threads};
  b.loop("i", words, [&](const Value& i) {
    const bool by_rows = order == Order::row;
    const Value line = b.let(by_rows ? "row" : "col", i / line_words);
    const Value within = b.let(by_rows ? "col" : "row", i % line_words * word_elements);
    const Value place = call(offset, {by_rows ? line : within, by_rows ? within : line});
    b.run(ops::store_shared(storage),
          {ops::shared_address(tile) + place, memory[(line * stride + within) / word_elements]});
  });
  b.run(ops::fence_async_shared());
  return b.finish();
}

}  // namespace mmagen::kernels
