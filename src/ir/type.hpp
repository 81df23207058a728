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
  switch (scalar) {
    case Scalar::none: return 0;
    case Scalar::boolean: return 1;
    case Scalar::u8: return 8;
    case Scalar::u16: return 16;
    case Scalar::i32:
    case Scalar::u32:
    case Scalar::f32: return 32;
    case Scalar::i64:
    case Scalar::u64:
    case Scalar::f64: return 64;
    case Scalar::tensor_map: return 1024;
  }
  return 0;
}
constexpr bool is_signed(Scalar scalar) { return scalar == Scalar::i32 || scalar == Scalar::i64; }
constexpr bool is_integer(Scalar scalar) {
  switch (scalar) {
    case Scalar::boolean:
    case Scalar::u8:
    case Scalar::u16:
    case Scalar::i32:
    case Scalar::u32:
    case Scalar::i64:
    case Scalar::u64: return true;
    case Scalar::none:
    case Scalar::f32:
    case Scalar::f64:
    case Scalar::tensor_map: return false;
  }
  return false;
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
