#include "spec/spellings.hpp"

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

std::string canonical_type(const std::string& name) {
  static const Aliases aliases =
      aliases_of({"f64 fp64 float64 double", "f32 fp32 float32 float", "tf32 tfloat32 xf32",
                  "f16 fp16 float16 half", "bf16 bfloat16", "e4m3 e4m3fn", "e3m2 e3m2fn",
                  "e2m3 e2m3fn", "e2m1 e2m1fn fp4", "s32 i32 int32 int", "s8 i8 int8",
                  "u8 ui8 uint8", "s4 i4 int4", "u4 ui4 uint4", "ue8m0 e8m0 e8m0fnu"});
  const auto bare = find_match(name, "^(torch\\.)?((f|fp|float)[468]_?)?(e[0-9]m[0-9].*)$");
  return canonical(aliases, bare ? bare->back() : replace_all(name, "torch.", ""));
}

[[noreturn]] void refuse_bare_fp8(const Node& node, const std::vector<const Target*>& targets) {
  const std::string type = node.word() == "bf8" ? "e5m2" : "e4m3";
  const auto for_target = [&](const Target* target) {
    return formatted("{}{} on {}", type, target->generation == Generation::cdna3 ? "fnuz" : "",
                     *target);
  };
  refuse("ambiguous", node.path(), "{} means different bits on different GPUs; name the type: {}",
         node.word(), listing(texts(targets, for_target), "and"));
}

const Target* parse_target(const std::string& word) {
  static const Aliases products = aliases_of(
      {"sm_70 v100 volta", "sm_75 t4 turing", "sm_80 a100 a30", "sm_86 a10 a40 rtx3080 rtx3090",
       "sm_89 l4 l40 l40s rtx4080 rtx4090 ada", "sm_90a h100 h200 h800 h20 gh200 hopper",
       "sm_100a b100 b200 gb200", "sm_103a b300 gb300", "sm_120a rtx5080 rtx5090", "sm_121a gb10",
       "gfx908 mi100 cdna1", "gfx90a mi210 mi250 mi250x cdna2",
       "gfx942 mi300 mi300a mi300x mi325x cdna3", "gfx950 mi350x mi355x cdna4", "gfx1100 rdna3",
       "gfx1201 rdna4"});
  if (word == "blackwell" || word == "ampere") {
    refuse(
        "ambiguous", "target", "{} is more than one target; choose {}", word,
        word == "ampere" ? "sm_80 (A100) or sm_86 (RTX 30)" : "sm_100a (B200) or sm_120a (RTX 50)");
  }
  std::string name = canonical(products, word.substr(0, word.find(':')));  // gfx942:xnack-
  if (const auto sm =
          find_match(name, "^(sm|compute)?_?([0-9]+)\\.?([0-9])([af]?)(\\+ptx|-real|-virtual)?$")) {
    const std::string number = (*sm)[2] + (*sm)[3];
    name = formatted("sm_{}{}", number == "101" ? "110" : number, (*sm)[4]);  // CUDA 13 renamed it.
  }
  if (const Target* target = find_target(name)) return target;
  refuse("unknown_target", "target",
         "{} is not a GPU with matrix instructions; the nearest name is {}", excerpt(word),
         nearest_word(name, texts(all_targets(), &Target::name)));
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
  if (name == "fp8" || name == "bf8" || name == "float8") refuse_bare_fp8(node, targets);
  const auto type = value_named<Element>(name);
  if (type && !is_scale_format(*type)) return {*type};
  node.reject("one of " + listing(plain_type_names()));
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

std::vector<const Target*> parse_targets(std::string_view text) {
  std::vector<const Target*> targets;
  for (const std::string& word : split(replace_all(lower_case(text), "rtx ", "rtx"), ",; \t")) {
    add_once(targets, parse_target(word));
  }
  if (targets.empty()) refuse("missing_key", "target", "name at least one target");
  return targets;
}

std::optional<std::array<std::int64_t, 3>> parse_shape(std::string_view text) {
  const std::string bare = replace_all(lower_case(text), " ", "");
  auto sizes = find_match(bare, "^m([0-9]{1,18})n([0-9]{1,18})k([0-9]{1,18})$");
  if (!sizes) sizes = find_match(bare, "^([0-9]{1,18})x([0-9]{1,18})x([0-9]{1,18})$");
  if (!sizes) return std::nullopt;
  return std::array<std::int64_t, 3>{std::stoll((*sizes)[1]), std::stoll((*sizes)[2]),
                                     std::stoll((*sizes)[3])};
}

}  // namespace mmagen
