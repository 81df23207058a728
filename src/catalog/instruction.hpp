// Everything that mmagen knows about one instruction on one target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/form.hpp"
#include "catalog/target.hpp"
#include "layout/layout.hpp"

namespace mmagen {

/// Generated functions take their operands in this order, so it is part of the released API.
enum class Role : std::uint8_t { a, b, c, d, metadata, scale_a, scale_b };
constexpr auto spellings(Role /*tag*/) {
  return names("a", "b", "c", "d", "metadata", "scale_a", "scale_b");
}
constexpr bool is_scale(Role role) { return role == Role::scale_a || role == Role::scale_b; }
/// A matrix of D = A B + C, as opposed to metadata or scales.
constexpr bool is_matrix(Role role) {
  switch (role) {
    case Role::a:
    case Role::b:
    case Role::c:
    case Role::d: return true;
    case Role::metadata:
    case Role::scale_a:
    case Role::scale_b: return false;
  }
  return false;
}
constexpr bool belongs_to_b(Role role) { return role == Role::b || role == Role::scale_b; }

/// One operand. B's rows are k; a sparse A and its metadata have A's stored columns; scale_a is
/// M x K blocks and scale_b K blocks x N.
struct Operand {
  Element type{};
  int rows = 0;
  int cols = 0;
  Place place = Place::registers;

  // In registers.
  Layout layout;
  int slot_bits = 0;    ///< At least the element's bits.
  int bit_offset = 0;   ///< Of the element within its slot.
  bool opaque = false;  ///< The vendor keeps the map secret; only the counts in `layout` hold.

  // In shared memory.
  SharedTile tile;

  /// 64 for f64, else 32.
  [[nodiscard]] int register_bits() const { return type == Element::f64 ? 64 : 32; }
  [[nodiscard]] int registers() const;
  bool operator==(const Operand&) const = default;
};

/// `slot_bits` defaults to the element's own.
Operand in_registers(Element type, const Layout& layout, int slot_bits = 0, int bit_offset = 0);
/// A tile whose contiguous lines are the rows or the columns, as `order` says.
Operand in_shared(Element type, int rows, int cols, Order order, Swizzle swizzle);

struct Instruction {
  Form form;
  const Target* target = nullptr;
  std::string group;  ///< Finer than the family: mma.sp, smfmac.
  std::string mnemonic;
  std::vector<std::string> aliases;
  std::string intrinsic;  ///< LLVM's, without overloads; empty if LLVM cannot select one.
  std::string builtin;    ///< clang's, on AMD.
  Version min_ptx;
  std::string emulation;    ///< If the assembler expands it: into what, and what to use instead.
  std::string unconfirmed;  ///< If no independent source confirms its lane maps: which ones.

  Operand a, b, c, d;
  std::optional<Operand> metadata, scale_a, scale_b;

  /// Null if the instruction has none.
  [[nodiscard]] const Operand* operand(Role role) const;
  /// The threads that execute it together.
  [[nodiscard]] int threads() const { return d.layout.lanes(); }
};

}  // namespace mmagen
