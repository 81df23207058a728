// The names that people bring from PyTorch, MLIR, Triton and CUDA.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "catalog/form.hpp"
#include "catalog/target.hpp"
#include "spec/node.hpp"
#include "spec/spec.hpp"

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

/// Also by Hugging Face's names.
Activation read_activation(const Node& node);

/// "m16n8k16" or "16x8x16".
std::optional<std::array<std::int64_t, 3>> parse_shape(std::string_view text);
/// The same or an array of three, each from 1 to `highest`.
std::array<int, 3> read_three_sizes(const Node& node, int highest);

}  // namespace mmagen
