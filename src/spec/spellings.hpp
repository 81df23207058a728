// The names that people bring from PyTorch, MLIR, CMake and product pages.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "catalog/form.hpp"
#include "catalog/target.hpp"
#include "spec/node.hpp"

namespace mmagen {

/// A format such as nvfp4 names a type together with its scale.
struct NamedType {
  Element type{};
  Scale scale = Scale::none;
  int block = 0;
};
/// The usual names of the types without a scale; and of all that A and B may have.
std::vector<std::string> plain_type_names();
std::vector<std::string> input_type_names();
/// `targets` only word the refusal of an ambiguous name.
NamedType read_type(const Node& node, const std::vector<const Target*>& targets);
Scale read_scale_format(const Node& node);
inline constexpr std::array gemm_scale_formats{Element::ue8m0, Element::ue4m3, Element::f32,
                                               Element::f16, Element::bf16};
Element read_gemm_scale_format(const Node& node);
Order read_order(const Node& node);

/// Names separated by commas, semicolons or spaces. Each target is returned once.
std::vector<const Target*> parse_targets(std::string_view text);

/// "m16n8k16" or "16x8x16".
std::optional<std::array<std::int64_t, 3>> parse_shape(std::string_view text);

}  // namespace mmagen
