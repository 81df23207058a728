#include "ir/type.hpp"

namespace mmagen::ir {

Scalar storage_for(Element element) {
  switch (element) {
    case Element::f64: return Scalar::f64;
    case Element::f32: return Scalar::f32;
    case Element::s32: return Scalar::i32;
    case Element::tf32: return Scalar::u32;
    default: return bits_of(element) == 16 ? Scalar::u16 : Scalar::u8;
  }
}

Scalar register_for(Element element) {
  return bits_of(element) >= 32 ? storage_for(element) : Scalar::u32;
}

}  // namespace mmagen::ir
