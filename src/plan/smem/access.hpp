// How a warp moves a fragment to or from memory. A line is a row or a column, whichever is
// contiguous.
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

  [[nodiscard]] bool moves_matrices() const {
    return kind == Kind::matrices || kind == Kind::transposed_matrices;
  }
};

/// `layout`, whose rows are lines, in digits of radix 2 and without unused slots. Each slot digit's
/// block is the number of its slot, as an Access has it.
Layout numbered(const Layout& layout);
/// Takes from numbered slots the first ones that lie side by side in a line, up to `most`, and
/// counts them.
int take_run(std::vector<Digit>& slots, int most);
/// By ldmatrix or stmatrix, if a numbered layout of elements of `bits` is theirs.
std::optional<Access> matrix_access(Layout layout, int bits);

/// False where the registers hold elements in another form than memory does, or they straddle
/// bytes.
bool lies_as_in_memory(const Operand& operand);

Access access_by_elements(const Operand& operand, Order order);
/// The widest vectors that the layout allows.
Access aligned_access(const Operand& operand, Order order);
/// Matrices, where the target has the instruction and the layout is theirs.
Access shared_load(const Operand& operand, Order order, const Target& target);
Access shared_store(const Operand& operand, Order order, const Target& target);

}  // namespace mmagen
