#include "spec/names/spellings.hpp"

#include <map>

namespace mmagen {
namespace {

using enum Element;
using Aliases = std::map<std::string, std::string, std::less<>>;

constexpr std::array<std::pair<std::string_view, NamedType>, 3> scaled_types{
    {{"mxfp8", {e4m3, Scale::ue8m0, 32}},
     {"mxfp4", {e2m1, Scale::ue8m0, 32}},
     {"nvfp4", {e2m1, Scale::ue4m3, 16}}}};

/// From lines of a name and then its aliases.
Aliases aliases_of(std::initializer_list<std::string_view> lines) {
  Aliases aliases;
  for (const std::string_view line : lines) {
    const std::vector<std::string> words = split(line, " ");
    for (const std::string& word : words) aliases[word] = words.front();
  }
  return aliases;
}

std::string canonical(const Aliases& aliases, const std::string& name) {
  const auto found = aliases.find(name);
  return found == aliases.end() ? name : found->second;
}

std::string canonical_type(const std::string& word) {
  static const Aliases aliases = aliases_of({"f64 fp64 float64 double",
                                             "f32 fp32 float32 float",
                                             "tf32 tfloat32 tensorfloat32 xf32",
                                             "f16 fp16 float16 half",
                                             "bf16 bfloat16",
                                             "e4m3 e4m3fn e4nv",
                                             "e5m2 e5",
                                             "e4m3fnuz e4b8",
                                             "e5m2fnuz e5b16",
                                             "e3m2 e3m2fn",
                                             "e2m3 e2m3fn",
                                             "e2m1 e2m1fn e2m1fnx2 f4 fp4 float4",
                                             "s32 i32 si32 int32 int",
                                             "s8 i8 si8 int8",
                                             "u8 ui8 uint8",
                                             "s4 i4 si4 int4 int4b",
                                             "u4 ui4 uint4 uint4b",
                                             "ue8m0 e8m0 e8m0fnu",
                                             "fp8 f8 float8",
                                             "fp6 f6 float6 bf6",
                                             "mxfp8 mxfp8e4m3",
                                             "mxfp4 mxfp4e2m1"});
  const auto qualified =
      find_match(word, R"(^((torch|np|numpy|jnp|tl|ml_dtypes)?\.|cutlass::|(__)?(nv|hip)_)(.+)$)");
  std::string name = qualified ? qualified->back() : word;
  if (name.ends_with("_t")) name.resize(name.size() - 2);
  name = folded(name);
  const auto sized = find_match(name, "^(f|fp|float)([468]?)(u?e[0-9].*)$");
  if (!sized) return canonical(aliases, name);
  const std::string bare = canonical(aliases, sized->back());
  const auto type = value_named<Element>(bare);
  const std::string& bits = (*sized)[2];
  return type && (bits.empty() || bits == std::to_string(bits_of(*type))) ? bare : name;
}

/// Refuses a name that stands for several types.
void require_one_type(const Node& node, const std::string& name,
                      const std::vector<const Target*>& targets) {
  if (name == "fp6" || name == "mxfp6") {
    refuse("ambiguous", node.path(), "there are two 6-bit floats; name e3m2 or e2m3{}",
           name == "fp6" ? "" : R"(, with "scale": {"format": "ue8m0", "block": 32})");
  }
  if (name != "fp8" && name != "bf8") return;
  const auto for_target = [&](const Target* target) {
    return formatted("{}{} on {}", name == "bf8" ? "e5m2" : "e4m3",
                     target->generation == Generation::cdna3 ? "fnuz" : "", *target);
  };
  refuse("ambiguous", node.path(), "{} means different bits on different GPUs; name the type: {}",
         name, listing(texts(targets, for_target), "and"));
}

}  // namespace

std::vector<std::string> plain_type_names() {
  std::vector<Element> types = all_values<Element>();
  std::erase_if(types, is_scale_format);
  return texts(types);
}

std::vector<std::string> input_type_names() {
  std::vector<std::string> known = plain_type_names();
  for (const auto& [name, type] : scaled_types) known.emplace_back(name);
  return known;
}

NamedType read_type(const Node& node, const std::vector<const Target*>& targets) {
  const std::string name = canonical_type(node.word());
  for (const auto& [scaled_name, type] : scaled_types) {
    if (name == scaled_name) return type;
  }
  require_one_type(node, name, targets);
  const auto type = value_named<Element>(name);
  if (type && !is_scale_format(*type)) return {*type};
  node.reject("one of " + listing(input_type_names()));
}

Scale read_scale_format(const Node& node) {
  const std::string name = canonical_type(node.word());
  if (name == "ue8m0") return Scale::ue8m0;
  if (name == "ue4m3" || name == "e4m3") return Scale::ue4m3;
  node.reject("ue8m0 or ue4m3");
}

Element read_gemm_scale_format(const Node& node) {
  const std::string name = canonical_type(node.word());
  const auto format = value_named<Element>(name == "e4m3" ? "ue4m3" : name);
  if (!format || !contains(gemm_scale_formats, *format))
    node.reject(listing(texts(gemm_scale_formats)));
  return *format;
}

Order read_order(const Node& node) {
  const auto order = find_match(node.word(), "^(row|col)(umn)?([-_ ]?major)?$");
  if (!order) node.reject("row or col");
  return (*order)[1] == "row" ? Order::row : Order::col;
}

Activation read_activation(const Node& node) {
  const std::string name = folded(node.word());
  if (name == "swish") return Activation::silu;
  if (name == "gelunew" || name == "gelupytorchtanh") return Activation::gelu_tanh;
  return node.choice<Activation>();
}

std::optional<std::array<std::int64_t, 3>> parse_shape(std::string_view text) {
  const std::string words = join(split(replace_all(lower_case(text), "\u00D7", "x"), " []()"), " ");
  constexpr std::string_view size = " ?([0-9]{1,18}) ?";
  auto sizes = find_match(words, formatted(R"(^\.?m{0}_?n{0}_?k{0}$)", size));
  if (!sizes) sizes = find_match(words, formatted("^{0}[x*,]{0}[x*,]{0}$", size));
  if (!sizes) return std::nullopt;
  return std::array<std::int64_t, 3>{std::stoll((*sizes)[1]), std::stoll((*sizes)[2]),
                                     std::stoll((*sizes)[3])};
}

std::array<int, 3> read_three_sizes(const Node& node, int highest) {
  std::array<int, 3> sizes{};
  if (const std::vector<Node> items = node.items(); items.size() == sizes.size()) {
    std::ranges::transform(items, sizes.begin(),
                           [&](const Node& each) { return each.integer(1, highest); });
    return sizes;
  }
  const auto parsed = node.is_text() ? parse_shape(node.word()) : std::nullopt;
  if (!parsed || std::ranges::min(*parsed) < 1 || std::ranges::max(*parsed) > highest)
    node.reject(formatted(R"(three sizes from 1 to {}, as [m, n, k] or "16x8x16")", highest));
  std::ranges::transform(*parsed, sizes.begin(),
                         [](std::int64_t each) { return static_cast<int>(each); });
  return sizes;
}

}  // namespace mmagen
