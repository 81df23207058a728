// How a warp moves a fragment to or from memory, and the shared tiles that make it free of bank
// conflicts. A line is a row or a column, whichever is contiguous.
#pragma once

#include "catalog/instruction.hpp"

namespace mmagen {

struct Access {
  enum class Kind : std::uint8_t {
    elements,  ///< One for each lane, or a byte of narrower ones.
    vectors,   ///< Whole registers.
    matrices,  ///< ldmatrix or stmatrix.
    transposed_matrices,
  };
  Kind kind = Kind::elements;
  int bytes = 0;      ///< At each address.
  int registers = 0;  ///< That one step fills, unless it moves elements.
  /// Each lane's address in each step, which is a slot here: the row is the line, the column is the
  /// element within it, and the block is the first of the fragment's slots that the step moves.
  Layout places;

  [[nodiscard]] bool moves_matrices() const { return kind >= Kind::matrices; }
};

/// False where the registers hold elements in another form than memory does, or they straddle
/// bytes.
bool lies_as_in_memory(const Operand& operand);

Access access_by_elements(const Operand& operand, Order order);
/// The widest vectors that the layout allows.
Access aligned_access(const Operand& operand, Order order);
/// Matrices, where the target has the instruction and the layout is theirs.
Access shared_load(const Operand& operand, Order order, const Target& target);
Access shared_store(const Operand& operand, Order order, const Target& target);

/// A matrix in shared memory, cut into panels at most one row of banks wide. A panel holds its
/// piece of every line, one after the other. Within each row of banks, the line's `turn` is XORed
/// in.
struct SwizzledTile {
  static constexpr int bank_row = 128;

  Element type{};
  int rows = 0;
  int cols = 0;
  Order order{};
  std::vector<Digit> turn;  ///< Digits of the line; a step's column is in bytes.

  [[nodiscard]] int lines() const { return order == Order::row ? rows : cols; }
  [[nodiscard]] int line_bytes() const { return rows * cols / lines() * bits_of(type) / 8; }
  [[nodiscard]] int width() const;
  [[nodiscard]] int panels() const { return line_bytes() / width(); }
  [[nodiscard]] int panel_bytes() const;
  [[nodiscard]] int bytes() const { return panels() * panel_bytes(); }
  /// The bytes that stay side by side, up to 16.
  [[nodiscard]] int chunk_bytes() const;
};

/// `tile` with the turn that spreads each pass of `access` over all the banks.
SwizzledTile swizzled_for(SwizzledTile tile, const Access& access);

}  // namespace mmagen
