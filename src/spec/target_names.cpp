#include "spec/target_names.hpp"

#include <span>

#include "support/error.hpp"

namespace mmagen {
namespace {

using Words = std::span<const std::string>;

struct Product {
  std::string_view pattern;  ///< Of its words, run together.
  std::string_view target;
};

// From NVIDIA's list of compute capabilities, and LLVM's table of AMD's processors.
constexpr std::array products = std::to_array<Product>({
    {"v100s?|titanv|volta", "sm_70"},
    {"(jetson)?(agx)?xavier", "sm_72"},
    {"t4|rtx20[678]0|titanrtx|turing", "sm_75"},
    {"a100|a800|a30", "sm_80"},
    {"a2|a10g?|a16|a40|rtx30[5-9]0|(rtx)?a[2456][05]00", "sm_86"},
    {"(jetson)?(agx)?orin(nano|nx)?", "sm_87"},
    {"l4|l20|l40s?|rtx40[5-9]0d?|(rtx)?a?[2456][05]00ada|ada(lovelace)?", "sm_89"},
    {"h100|h200|h800|h20|gh200|hopper", "sm_90a"},
    {"b100|b200|gb200", "sm_100a"},
    {"b300|gb300|blackwellultra", "sm_103a"},
    {"(jetson)?(agx)?thor", "sm_110a"},
    {"rtx50[5-9]0d?|rtxpro[2456][05]00", "sm_120a"},
    {"gb10|dgxspark", "sm_121a"},
    {"mi100|cdna1", "gfx908"},
    {"mi200|mi210|mi250x?|cdna2", "gfx90a"},
    {"mi300[ax]?|mi325x?|cdna3", "gfx942"},
    {"mi35[05]x?|cdna4", "gfx950"},
    {"rx7900(xtx?|gre)?|w7[89]00|rdna3", "gfx1100"},
    {"rx7[78]00(xt)?", "gfx1101"},
    {"rx7600(xt)?", "gfx1102"},
    {"strixhalo", "gfx1151"},
    {"rx9060(xt)?", "gfx1200"},
    {"rx9070(xt)?|r9700|rdna4", "gfx1201"},
});

constexpr std::array ambiguous = std::to_array<Product>({
    {"blackwell", "sm_100a (B200) or sm_120a (RTX 50)"},
    {"ampere", "sm_80 (A100) or sm_86 (RTX 30)"},
    {"cdna", "gfx908 (MI100), gfx90a (MI200), gfx942 (MI300) or gfx950 (MI350)"},
    {"rdna3.5", "gfx1150 (Strix Point) or gfx1151 (Strix Halo)"},
    {"rdna", "gfx1100 (RX 7900) or gfx1201 (RX 9070)"},
});

constexpr std::string_view brands = "nvidia|geforce|tesla|amd|instinct|radeon|pro|ai";
constexpr std::string_view trims =
    R"(sxm[0-9]?|pcie|nvl(36|72)?|oam|vf|[0-9]+gb?|hbm[0-9]e?|ti|super|maxq|laptop|server|)"
    R"(workstation|edition|gpu|generation|\+ptx)";

/// As a product's name may have it, before or after.
std::string_view generation_of(const Product& product) {
  const Target* target = find_target(product.target);
  if (target == nullptr || target->vendor() != Vendor::nvidia) return "gpu";
  constexpr auto words = names("volta", "turing", "ampere", "ada", "hopper", "blackwell");
  return words.at(static_cast<std::size_t>(target->generation));
}

const Product* product_in(std::span<const Product> table, Words words) {
  const std::string name = folded(join({words.begin(), words.end()}, ""));
  const auto found = std::ranges::find_if(table, [&](const Product& each) {
    return find_match(name, formatted("^({0}|{1})*({2})({3}|{1})*$", brands, generation_of(each),
                                      each.pattern, trims))
        .has_value();
  });
  return found == table.end() ? nullptr : &*found;
}

/// sm_90a from 90a, 9.0a+ptx, compute_90a and their kin; gfx942 from gfx942:xnack-.
std::string architecture_name(const std::string& word) {
  if (const auto amd = find_match(word, "^(gfx[0-9a-f]+)(:(sramecc|xnack)[-+]?)*$"))
    return (*amd)[1];
  const auto sm = find_match(
      word, R"(^(sm|compute)?[-_]?([0-9]{1,3})(\.([0-9]))?([af]?)(\+ptx|-real|-virtual)?$)");
  if (!sm) return word;
  // A tool that rewrites JSON turns 8.0 into 8, or 80 into 80.0.
  constexpr int first_sm = 20;
  int number = std::stoi((*sm)[2]);
  const int minor = (*sm)[4].empty() ? 0 : std::stoi((*sm)[4]);
  const bool is_major = number < first_sm && ((*sm)[1].empty() || !(*sm)[3].empty());
  if (is_major || minor != 0) number = 10 * number + minor;
  return formatted("sm_{}{}", number == 101 ? 110 : number, (*sm)[5]);  // CUDA 13 renamed it.
}

/// Takes one target's words off the front.
const Target* take_target(Words& words) {
  const std::string name = architecture_name(words.front());
  if (const Target* target = find_target(name)) {
    words = words.subspan(1);
    return target;
  }
  constexpr std::size_t most_words = 8;
  for (std::size_t count = std::min(words.size(), most_words); count > 0; --count) {
    if (const Product* product = product_in(products, words.first(count))) {
      words = words.subspan(count);
      return find_target(product->target);
    }
    if (const Product* product = product_in(ambiguous, words.first(count))) {
      refuse("ambiguous", "target", "{} is more than one target; choose {}", product->pattern,
             product->target);
    }
  }
  if (!find_match(name, "^(sm|gfx)")) {
    refuse("unknown_target", "target",
           "\"{}\" is no GPU that mmagen knows; name its architecture, such as sm_90a or gfx942, "
           "or write native",
           excerpt(join({words.begin(), words.end()}, " ")));
  }
  refuse("unknown_target", "target",
         "{} is not a GPU with matrix instructions; the nearest name is {}", excerpt(words.front()),
         nearest_word(name, texts(all_targets(), &Target::name)));
}

std::string tidied(std::string_view typed) {
  constexpr std::size_t longest = 4096;
  if (typed.size() > longest) refuse("too_large", "target", "over the limit of {} bytes", longest);
  std::string text = lower_case(typed);
  // As torch.cuda.get_device_capability() gives it.
  if (const auto pair = find_match(text, "^[[( ]*(1?[0-9]) *, *([0-9])[]) ]*$")) {
    refuse("ambiguous", "target", "{0}, {1} may be one GPU or two; write {0}.{1}, or sm_ names",
           (*pair)[1], (*pair)[2]);
  }
  for (const char* mark : {"\u2122", "\u00AE"}) text = replace_all(text, mark, "");
  return replace_all(replace_all(text, "sm ", "sm"), "gfx ", "gfx");
}

}  // namespace

std::vector<const Target*> parse_targets(std::string_view text, const NativeTargets& native) {
  std::vector<const Target*> targets;
  for (const std::string& item : split(tidied(text), ",;")) {
    const std::vector<std::string> all = split(item, " \t\r\n");
    for (Words words = all; !words.empty();) {
      if (words.front() != "native" || !native) {
        add_once(targets, take_target(words));
        continue;
      }
      for (const Target* target : native()) add_once(targets, target);
      words = words.subspan(1);
    }
  }
  if (targets.empty()) refuse("missing_key", "target", "name at least one target");
  return targets;
}

}  // namespace mmagen
