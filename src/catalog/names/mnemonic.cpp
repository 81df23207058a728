#include "catalog/names/mnemonic.hpp"

#include "catalog/names/compiler_names.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

using Words = std::vector<std::string>;

template <class Enum>
std::vector<Enum> all_named(const Words& words, std::string_view prefix = "") {
  std::vector<Enum> values;
  for (const std::string_view word : words) {
    if (!word.starts_with(prefix)) continue;
    if (const auto value = value_named<Enum>(word.substr(prefix.size()))) values.push_back(*value);
  }
  return values;
}

/// The first one named, else the enum's `none`.
template <class Enum>
Enum first_named(const Words& words, std::string_view prefix = "") {
  const std::vector<Enum> values = all_named<Enum>(words, prefix);
  return values.empty() ? Enum::none : values.front();
}

void read_types(const Words& words, Request& request) {
  std::vector<Element> types = all_named<Element>(words);
  std::erase_if(types, is_scale_format);
  if (types.size() == 2) types = {types[0], Element::f16, Element::f16, types[1]};  // wmma's f16.
  if (types.size() == 3) types.push_back(types[0]);  // wgmma accumulates in place.
  if (types.size() != 4) return;
  request.d = types[0];
  request.a = types[1];
  request.b = types[2];
  request.c = types[3];
}

void read_scales(std::string_view mnemonic, const Words& words, Request& request) {
  const auto format = first_named<Scale>(words);
  if (format != Scale::none || !contains(words, "block_scale"))
    request.scale_a = request.scale_b = format;
  const auto vector = find_match(mnemonic, "scale_vec::([124])x");
  if (vector && request.k) request.scale_block = *request.k / std::stoi((*vector)[1]);
}

void read_ptx(std::string_view mnemonic, Request& request) {
  const Words words = split(mnemonic, ".");
  request.family = words.empty() ? std::nullopt : value_named<Family>(words.front());
  if (!request.family) return;
  request.kind = first_named<Kind>(words, "kind::");
  request.bit_op = first_named<BitOp>(words);
  request.rounding = first_named<Rounding>(words);
  request.metadata = contains(words, "sp") ? Metadata::standard : Metadata::none;
  if (contains(words, "sp::ordered_metadata")) request.metadata = Metadata::ordered;
  request.weight_stationary = contains(words, "ws");
  request.cta_group = contains(words, "cta_group::2") ? 2 : 1;
  if (request.family != Family::tcgen05) request.satfinite = contains(words, "satfinite");
  if (const auto layouts = all_named<Order>(words); layouts.size() == 2) {
    request.layout_a = layouts[0];
    request.layout_b = layouts[1];
  }
  read_types(words, request);
  read_scales(mnemonic, words, request);
}

/// Only the types that have a name of their own: fp8 depends on the target, and iu8 has no signs.
void read_amd_types(std::string_view mnemonic, Request& request) {
  const auto type_named = [](const std::string& word) {
    return value_named<Element>(replace_all(replace_all(word, "xf", "tf"), "i", "s"));
  };
  if (const auto result = find_match(mnemonic, "_(b?f16|[fi]32|f64)(f32)?_[0-9]+x")) {
    request.d = type_named((*result)[1]);
    request.c = (*result)[2].empty() ? request.d : Element::f32;
  }
  if (const auto input = find_match(mnemonic, "x[0-9]+(_[0-9]+b_|_)?(b?f16|x?f32|f64|i8)(_1k)?$"))
    request.a = request.b = type_named((*input)[2]);
}

Request request_in(const std::string& mnemonic) {
  Request request;
  if (const auto shape = find_match(mnemonic, "[m_]([0-9]{1,4})[nx]([0-9]{1,4})[kx]([0-9]{1,4})")) {
    request.m = std::stoi((*shape)[1]);
    request.n = std::stoi((*shape)[2]);
    request.k = std::stoi((*shape)[3]);
  }
  if (const auto amd = find_match(mnemonic, "^v_(s?)(mfma|wmma)")) {
    request.family = value_named<Family>((*amd)[2]);
    request.metadata = (*amd)[1].empty() ? Metadata::none : Metadata::standard;
    read_amd_types(mnemonic, request);
  } else {
    read_ptx(mnemonic, request);
  }
  return request;
}

/// The field that a qualifier sets, if its position matters (as a type's does) or if a builtin may
/// take it as an argument.
std::optional<Field> field_of(std::string_view qualifier) {
  if (value_named<Element>(qualifier)) return Field::a;
  if (value_named<Order>(qualifier)) return Field::layout_a;
  if (qualifier == "satfinite") return Field::satfinite;
  if (qualifier.starts_with("kind::")) return Field::kind;
  if (qualifier.starts_with("cta_group::")) return Field::cta_group;
  return std::nullopt;
}

/// Whether ptxas gives the same instruction without it.
bool goes_without_saying(const Words& words, const std::string& qualifier) {
  if (words.front() == "wgmma") return qualifier == "aligned";
  return words.front() == "tcgen05" &&
         qualifier == (contains(words, "ws") ? "collector::b0::discard" : "collector::a::discard");
}

/// Equal for the spellings of one instruction. ptxas takes qualifiers in any order, but for the
/// types and the layouts among themselves.
Words in_normal_order(const std::string& mnemonic, const std::vector<Field>& left_out) {
  const Words words = split(lower_case(mnemonic), ".");
  if (words.empty()) return {};
  Words kept{words.front()};
  std::copy_if(words.begin() + 1, words.end(), std::back_inserter(kept),
               [&](const std::string& word) {
                 return !contains(left_out, field_of(word)) && !goes_without_saying(words, word);
               });
  std::ranges::stable_sort(kept.begin() + 1, kept.end(), {}, [](const std::string& word) {
    const std::optional<Field> field = field_of(word);
    return field ? std::string(name_of(*field)) : word;
  });
  return kept;
}

}  // namespace

Request request_spelled_by(std::string_view mnemonic) {
  const CompilerName name = read_compiler_name(lower_case(mnemonic));
  Request request = request_in(name.mnemonic);
  for_each_field(
      [&](Field field, auto& wanted, const auto& also_said) {
        if (also_said || contains(name.arguments, field)) wanted = also_said;
      },
      request, name.request);
  return request;
}

bool is_spelled(const Instruction& instruction, std::string_view mnemonic) {
  const std::string text = lower_case(mnemonic);
  const CompilerName name = read_compiler_name(text);
  const Words wanted = in_normal_order(name.mnemonic, name.arguments);
  const auto same = [&](const std::string& each) {
    return in_normal_order(each, name.arguments) == wanted;
  };
  return (same(instruction.mnemonic) || std::ranges::any_of(instruction.aliases, same)) &&
         fits_amd_suffixes(instruction, text);
}

}  // namespace mmagen
