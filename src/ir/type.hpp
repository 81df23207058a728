#pragma once

#include <cstdint>

#include "numeric/element.hpp"

namespace mmagen::ir {

/// Named as C++ spells them. A tensor map is TMA's opaque description of a matrix.
enum class Scalar : std::uint8_t {
  none,
  boolean,
  u8,
  u16,
  i32,
  u32,
  i64,
  u64,
  f32,
  f64,
  tensor_map
};
constexpr auto spellings(Scalar /*tag*/) {
  return names("void", "bool", "uint8_t", "uint16_t", "int", "uint32_t", "int64_t", "uint64_t",
               "float", "double", "CUtensorMap");
}

constexpr int bits_of(Scalar scalar) {
  constexpr std::array bits{0, 1, 8, 16, 32, 32, 64, 64, 32, 64, 1024};
  return bits.at(static_cast<std::size_t>(scalar));
}
constexpr bool is_signed(Scalar scalar) { return scalar == Scalar::i32 || scalar == Scalar::i64; }
constexpr bool is_integer(Scalar scalar) {
  return scalar >= Scalar::boolean && scalar <= Scalar::u64;
}
constexpr bool is_real(Scalar scalar) { return scalar == Scalar::f32 || scalar == Scalar::f64; }
/// For the names of functions: u16, f32.
constexpr std::string_view short_name(Scalar scalar) {
  return names("none", "bool", "u8", "u16", "i32", "u32", "i64", "u64", "f32", "f64", "map")
      .at(static_cast<std::size_t>(scalar));
}

/// What holds an element in memory: f32, f64 and s32 as themselves, other types as bits.
Scalar storage_for(Element element);
/// The type of a register that holds such elements.
Scalar register_for(Element element);

/// Shared memory has no pointers: its addresses are u32 values, as its instructions take them.
enum class Pointer : std::uint8_t { no, to_mutable, to_const };

struct Type {
  Scalar scalar = Scalar::none;
  Pointer pointer = Pointer::no;

  constexpr Type() = default;
  constexpr Type(Scalar held, Pointer kind = Pointer::no)
      : scalar(held), pointer(kind) {}  // NOLINT(*-explicit-*)
  [[nodiscard]] constexpr bool is_pointer() const { return pointer != Pointer::no; }
  bool operator==(const Type&) const = default;
};

constexpr Type pointer_to(Scalar scalar) { return {scalar, Pointer::to_mutable}; }
constexpr Type pointer_to_const(Scalar scalar) { return {scalar, Pointer::to_const}; }

}  // namespace mmagen::ir
