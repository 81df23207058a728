// The fields that tell one matrix instruction from another. table.cpp says which value a spec gets
// if it leaves a field open.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layout/shared_tile.hpp"
#include "numeric/sparsity.hpp"

namespace mmagen {

enum class Family : std::uint8_t { mma, wmma, wgmma, tcgen05, mfma };
constexpr auto spellings(Family /*tag*/) {
  return names("mma", "wmma", "wgmma", "tcgen05", "mfma");
}

enum class Kind : std::uint8_t { none, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4, f16, tf32, i8 };
constexpr auto spellings(Kind /*tag*/) {
  return names("none", "f8f6f4", "mxf8f6f4", "mxf4", "mxf4nvf4", "f16", "tf32", "i8");
}

enum class Metadata : std::uint8_t { none, ordered, standard };
constexpr auto spellings(Metadata /*tag*/) { return names("none", "ordered", "standard"); }

enum class Scale : std::uint8_t { none, ue8m0, ue4m3 };
constexpr auto spellings(Scale /*tag*/) { return names("none", "ue8m0", "ue4m3"); }
constexpr Element element_of(Scale scale) {
  return scale == Scale::ue4m3 ? Element::ue4m3 : Element::ue8m0;
}

enum class BitOp : std::uint8_t { none, bit_xor, bit_and };
constexpr auto spellings(BitOp /*tag*/) { return names("none", "xor", "and"); }

enum class Rounding : std::uint8_t { none, rn, rz, rm, rp };
constexpr auto spellings(Rounding /*tag*/) { return names("none", "rn", "rz", "rm", "rp"); }

enum class Place : std::uint8_t { shared, registers, tensor };
constexpr auto spellings(Place /*tag*/) { return names("shared", "registers", "tensor"); }

template <template <class> class Hold>
struct Fields {
  Hold<Family> family{};
  Hold<int> m{}, n{}, k{};
  Hold<Element> a{}, b{}, c{}, d{};
  Hold<Order> layout_a{}, layout_b{};
  Hold<Kind> kind{};
  Hold<Sparsity> sparsity{};
  Hold<Metadata> metadata{};
  Hold<int> selector{};
  Hold<Scale> scale_a{}, scale_b{};
  Hold<int> scale_block{};
  Hold<bool> satfinite{};
  Hold<BitOp> bit_op{};
  Hold<Rounding> rounding{};
  Hold<int> wave{}, blocks{};
  Hold<Place> a_from{};
  Hold<Swizzle> swizzle{};
  Hold<int> cta_group{};
  Hold<bool> weight_stationary{};

  bool operator==(const Fields&) const = default;
};

template <class T>
using Exactly = T;
template <class T>
using AnyOf = std::vector<T>;

/// One instruction.
using Form = Fields<Exactly>;
/// What a spec asks for; an empty field is open.
using Request = Fields<std::optional>;
/// A cross product of forms.
using Choices = Fields<AnyOf>;

/// Named by its path in a spec.
enum class Field : std::uint8_t {
  family,
  m,
  n,
  k,
  a,
  b,
  c,
  d,
  layout_a,
  layout_b,
  kind,
  sparsity,
  metadata,
  selector,
  scale_a,
  scale_b,
  scale_block,
  satfinite,
  bit_op,
  rounding,
  wave,
  blocks,
  a_from,
  swizzle,
  cta_group,
  weight_stationary,
};
constexpr auto spellings(Field /*tag*/) {
  return names("family", "shape.m", "shape.n", "shape.k", "dtypes.a", "dtypes.b", "dtypes.c",
               "dtypes.d", "layout.a", "layout.b", "kind", "sparsity", "sparsity.metadata",
               "sparsity.selector", "scale.format", "scale.b.format", "scale.block", "satfinite",
               "bit_op", "rounding", "wave", "blocks", "a_from", "swizzle", "cta_group",
               "weight_stationary");
}

/// Calls `visit(field, each.member...)` for every field.
template <class Visit, class... Each>
void for_each_field(const Visit& visit, Each&... each) {
  visit(Field::family, each.family...);
  visit(Field::m, each.m...);
  visit(Field::n, each.n...);
  visit(Field::k, each.k...);
  visit(Field::a, each.a...);
  visit(Field::b, each.b...);
  visit(Field::c, each.c...);
  visit(Field::d, each.d...);
  visit(Field::layout_a, each.layout_a...);
  visit(Field::layout_b, each.layout_b...);
  visit(Field::kind, each.kind...);
  visit(Field::sparsity, each.sparsity...);
  visit(Field::metadata, each.metadata...);
  visit(Field::selector, each.selector...);
  visit(Field::scale_a, each.scale_a...);
  visit(Field::scale_b, each.scale_b...);
  visit(Field::scale_block, each.scale_block...);
  visit(Field::satfinite, each.satfinite...);
  visit(Field::bit_op, each.bit_op...);
  visit(Field::rounding, each.rounding...);
  visit(Field::wave, each.wave...);
  visit(Field::blocks, each.blocks...);
  visit(Field::a_from, each.a_from...);
  visit(Field::swizzle, each.swizzle...);
  visit(Field::cta_group, each.cta_group...);
  visit(Field::weight_stationary, each.weight_stationary...);
}

/// The value of each field in an instruction that has no use for it.
constexpr Form plain_form{.layout_a = Order::row,
                          .layout_b = Order::col,
                          .wave = 32,
                          .blocks = 1,
                          .a_from = Place::registers,
                          .swizzle = Swizzle::none,
                          .cta_group = 1};

constexpr bool is_sparse(const Form& form) { return form.sparsity != Sparsity::dense; }
constexpr bool is_scaled(const Form& form) { return form.scale_a != Scale::none; }
/// The columns of A as it is stored.
constexpr int stored_k(const Form& form) { return is_sparse(form) ? form.k / 2 : form.k; }
/// As PTX spells it: m16n8k16.
std::string shape_name(const Form& form);
/// The request that only `form` meets.
Request request_for(const Form& form);
/// `request`, with `rest` in its open fields.
Form completed(const Request& request, const Form& rest);

}  // namespace mmagen
