#include "kernels/tcgen05_descriptor.hpp"

#include <cstdint>

#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

// The codes and fields are those of the PTX ISA's "Instruction descriptor".
int input_code(Kind kind, Element type) {
  switch (type) {
    case Element::bf16:
    case Element::e5m2:
    case Element::s8: return 1;
    case Element::tf32: return 2;
    case Element::e2m3: return 3;
    case Element::e3m2: return 4;
    case Element::e2m1: return is_one_of(kind, {Kind::mxf4, Kind::mxf4nvf4}) ? 1 : 5;
    default: return 0;  // f16, e4m3 and u8.
  }
}

int accumulator_code(Element type) {
  if (type == Element::f16) return 0;
  return type == Element::f32 ? 1 : 2;
}

std::uint32_t descriptor_bits(const Form& f) {
  const auto field = [](auto value, int position) {
    return static_cast<std::uint32_t>(value) << position;
  };
  const std::uint32_t common = field(is_sparse(f), 2) | field(input_code(f.kind, f.a), 7) |
                               field(input_code(f.kind, f.b), 10) |
                               field(f.layout_a == Order::col, 15) |
                               field(f.layout_b == Order::row, 16) | field(f.n / 8, 17);
  if (is_scaled(f)) {
    return common | field(f.scale_a == Scale::ue8m0, 23) | field(f.m / 128, 27) |
           field(f.k == 96, 31);
  }
  return common | field(f.selector, 0) | field(f.satfinite, 3) | field(accumulator_code(f.d), 4) |
         field(f.m / 16, 24);
}

}  // namespace

ir::Value instruction_descriptor_of(const Form& form, const ir::Value& byte_a,
                                    const ir::Value& byte_b) {
  using ir::Scalar::u32;
  const ir::Value bits = ir::hexadecimal(u32, descriptor_bits(form));
  return is_scaled(form) ? bits | (cast(u32, byte_a) << 29) | (cast(u32, byte_b) << 4) : bits;
}

}  // namespace mmagen::kernels
