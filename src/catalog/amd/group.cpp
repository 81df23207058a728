#include "catalog/amd/group.hpp"

#include "catalog/amd/layouts.hpp"

namespace mmagen::amd {
namespace {

constexpr Rule packed_a_is_row{
    "transpose_needs_bytes", Field::layout_a,
    "elements under a byte are packed along K, so such an A must be row",
    [](const Form& f) { return bits_of(f.a) >= 8 || f.layout_a == Order::row; }};

constexpr Rule packed_b_is_col{
    "transpose_needs_bytes", Field::layout_b,
    "elements under a byte are packed along K, so such a B must be col",
    [](const Form& f) { return bits_of(f.b) >= 8 || f.layout_b == Order::col; }};

constexpr Rule selector_names_a_set{
    "no_such_selector", Field::selector,
    "the index register holds no such set: it has four where a lane holds 4 elements of A, two "
    "where it holds 8, and else one",
    [](const Form& f) { return f.selector < index_sets(f); }};

}  // namespace

Group dense(Group group) {
  Choices& common = group.common;
  common.c = common.d = {Element::f32};
  common.layout_a = {Order::row, Order::col};
  common.layout_b = {Order::col, Order::row};
  group.rules.insert(group.rules.end(),
                     {wide_floats_need_same_types, packed_a_is_row, packed_b_is_col});
  group.variations = {Field::layout_a, Field::layout_b, Field::satfinite, Field::selector};
  return group;
}

Group sparse(Group group) {
  group.common.sparsity = {Sparsity::two_of_four};
  group.common.metadata = {Metadata::standard};
  group.common.selector = range(0, 3);
  group.rules.push_back(selector_names_a_set);
  return dense(std::move(group));
}

}  // namespace mmagen::amd
