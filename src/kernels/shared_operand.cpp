#include "kernels/shared_operand.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

namespace {

/// In the swizzle with 32-byte atoms, address bits 5 and 6 are XORed by bits 7 and 8.
constexpr int wide_atom_bytes = 32;
constexpr int wide_atom_lines = 4;

/// Padded types lie in runs of 16, each packed at the start of a chunk.
constexpr int padded_run = 16;
bool is_padded(const Operand& operand) { return operand.slot_bits > bits_of(operand.type); }

std::uint64_t field(int value, int position) {
  return static_cast<std::uint64_t>(value) << position;
}

/// wgmma's and tcgen05's codes agree in the descriptor's two highest bits.
std::uint64_t swizzle_field(Swizzle swizzle) {
  return field(swizzle == Swizzle::none ? 0 : static_cast<int>(swizzle) + 1, 62);
}

// PTX ISA, "Matrix Descriptor Format", "Shared memory descriptor" and "Canonical Layouts".
FunctionRef descriptor(std::string name, const SharedTile& tile, bool transposed, Atoms atoms,
                       std::uint64_t mode) {
  int leading = tile.panels() == 1 ? SharedTile::chunk_bytes : tile.panel_bytes();
  int stride = atoms == Atoms::wide ? wide_atom_lines * tile.width : tile.group_bytes();
  const bool swizzled = tile.swizzle() != Swizzle::none;
  if (transposed && !swizzled) std::swap(leading, stride);
  Builder b(
      {.name = std::move(name),
       .summary = formatted("Describes the tile at a shared address: {}, {}{}.",
                            transposed ? "M- or N-major" : "K-major",
                            swizzled ? formatted("{}-byte swizzle", tile.swizzle()) : "no swizzle",
                            atoms == Atoms::wide ? " of 32-byte atoms" : ""),
       .side = Side::both,
       .result = u64});
  const Value address = b.parameter("address", u32);
  b.note(formatted("Leading offset {} bytes, stride offset {} bytes.", leading, stride));
  b.give(hexadecimal(u64, mode | field(stride / 16, 32) | field(leading / 16, 16)) |
         ((address & hexadecimal(u32, 0x3ffff)) >> 4));
  return b.finish();
}

Value byte_in_line(const Operand& operand, const Value& element) {
  const int bits = bits_of(operand.type);
  if (is_padded(operand))
    return element / padded_run * SharedTile::chunk_bytes + element % padded_run * bits / 8;
  return bits < 8 ? element / (8 / bits) : element * (bits / 8);
}

Value wide_atom_offset(const SharedTile& tile, const Value& line, const Value& byte) {
  return byte / tile.width * tile.panel_bytes() + line * tile.width +
         ((byte % tile.width) ^ (line % wide_atom_lines * wide_atom_bytes));
}

}  // namespace

FunctionRef wgmma_descriptor(std::string name, const SharedTile& tile, bool transposed) {
  return descriptor(std::move(name), tile, transposed, Atoms::usual, swizzle_field(tile.swizzle()));
}

FunctionRef tcgen05_descriptor(std::string name, const SharedTile& tile, bool transposed,
                               Atoms atoms) {
  const std::uint64_t version = field(1, 46);
  const std::uint64_t swizzle = atoms == Atoms::wide ? field(1, 61) : swizzle_field(tile.swizzle());
  return descriptor(std::move(name), tile, transposed, atoms, swizzle | version);
}

Value step_chunks(const SharedTile& tile, bool k_contiguous, int k_steps, const Value& k_step) {
  constexpr int chunk = SharedTile::chunk_bytes;
  if (!k_contiguous) return k_step * (tile.panel_bytes() / k_steps / chunk);
  const int per_panel = k_steps / tile.panels();
  const int within = tile.width / per_panel / chunk;
  if (tile.panels() == 1) return k_step * within;
  return k_step / per_panel * (tile.panel_bytes() / chunk) + k_step % per_panel * within;
}

FunctionRef tile_offset(std::string name, const Operand& operand, Order order, Atoms atoms) {
  Builder b({.name = std::move(name),
             .summary = "The byte of the tile in which an element starts.",
             .side = Side::both,
             .result = u32});
  const Value row = b.parameter("row", u32);
  const Value col = b.parameter("col", u32);
  const Value line = order == Order::row ? row : col;
  const Value byte = b.let("byte", byte_in_line(operand, order == Order::row ? col : row));
  b.give(atoms == Atoms::wide ? wide_atom_offset(operand.tile, line, byte)
                              : operand.tile.offset(line, byte));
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
  // A thread copies a piece at a time: one word, or the bytes of one padded run.
  const int bits = bits_of(operand.type);
  const bool padded = is_padded(operand);
  const int piece_elements = padded ? padded_run : bits_of(storage) / bits;
  const int piece_words = piece_elements * bits / bits_of(storage);
  const int line_pieces =
      operand.tile.line_bytes / (padded ? SharedTile::chunk_bytes : bits_of(storage) / 8);
  const Builder::Range pieces{ops::lane_id(Vendor::nvidia, threads),
                              literal(u32, operand.tile.lines * line_pieces), threads};
  b.loop("i", pieces, [&](const Value& i) {
    const bool by_rows = order == Order::row;
    const Value line = b.let(by_rows ? "row" : "col", i / line_pieces);
    const Value within = b.let(by_rows ? "col" : "row", i % line_pieces * piece_elements);
    const Value place = call(offset, {by_rows ? line : within, by_rows ? within : line});
    const Value first = (line * stride + within) / piece_elements * piece_words;
    b.unrolled("j", piece_words, [&](const Value& j) {
      b.run(ops::store_shared(storage, 1, Vendor::nvidia),
            {ops::shared_address(tile) + place + j, memory[first + j]});
    });
  });
  b.run(ops::fence_async_shared());
  return b.finish();
}

}  // namespace mmagen::kernels
