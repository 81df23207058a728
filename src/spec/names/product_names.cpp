#include "spec/names/product_names.hpp"

#include "catalog/target.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

struct Product {
  std::string_view pattern;  ///< Matches the product's words, run together.
  std::string_view target;
};

// From NVIDIA's list of compute capabilities, and LLVM's table of AMD's processors.
constexpr std::array products = std::to_array<Product>({
    {"k80", "sm_37"},
    {"m[46]0|gtx9[5-8]0", "sm_52"},
    {"g?p100", "sm_60"},
    {"p40?|p[1-6]000|gtx10[5-8]0|titanxp", "sm_61"},
    {"g?v100[sd]?x?|titanv|volta", "sm_70"},
    {"(jetson)?(agx)?xavier(nx)?", "sm_72"},
    {"t4g?|t[46]00|t1[02]00|gtx16[356]0|rtx20[678]0|quadrortx[3-6]000|rtx8000|titanrtx|turing",
     "sm_75"},
    {"a100[dx]?|a800|a30x?", "sm_80"},
    {"a2|a10[gm]?|a16|a40|rtx2050|rtx30[5-9]0|(rtx)?a([1-6][05]00|[45]00)", "sm_86"},
    {"(jetson)?(agx)?orin(nano|nx)?", "sm_87"},
    {"l2|l4|l20|l40[sg]?|rtx40[5-9]0d?|(rtx)?a?([1-6][05]00|500|5880)(sff)?ada|ada(lovelace)?",
     "sm_89"},
    {"h100|h200|h800|h20|gh200|hopper", "sm_90a"},
    {"b100|b200|gb200", "sm_100a"},
    {"b300|gb300|blackwellultra", "sm_103a"},
    {"(vera)?rubin", "sm_107"},
    {"(jetson)?(agx)?thor", "sm_110a"},
    {"rtx50[5-9]0d?|rtxpro([1-6][05]00d?|500)", "sm_120a"},
    {"gb10|dgxspark", "sm_121a"},
    {"mi[56]0|vii", "gfx906"},
    {"mi100|cdna1", "gfx908"},
    {"mi200|mi210|mi250x?|cdna2", "gfx90a"},
    {"mi300[ax]?|mi308x|mi325x?|cdna3", "gfx942"},
    {"mi35[05]x?|cdna4", "gfx950"},
    {"rx6(800|9[05]0)(xt)?|w6800|v620", "gfx1030"},
    {"rx67[05]0(xt)?", "gfx1031"},
    {"rx66[05]0(xt)?|w6600", "gfx1032"},
    {"rx7900(xtx?|gre|m)?|w7[89]00|rdna3", "gfx1100"},
    {"rx7[78]00(xt)?|rx7800m|w7700|v710", "gfx1101"},
    {"rx7600[sm]?(xt)?|rx7650gre|rx7700s|w7[56]00", "gfx1102"},
    {"7[468]0m", "gfx1103"},
    {"8[89]0m|strixpoint", "gfx1150"},
    {"80[456]0s|strixhalo", "gfx1151"},
    {"8[46]0m", "gfx1152"},
    {"rx9060(xt)?", "gfx1200"},
    {"rx9070(xt|gre)?|r9700|rdna4", "gfx1201"},
});

constexpr std::array ambiguous = std::to_array<Product>({
    {"blackwell", "sm_100a (B200) or sm_120a (RTX 50)"},
    {"ampere", "sm_80 (A100) or sm_86 (RTX 30)"},
    {"cdna", "gfx908 (MI100), gfx90a (MI200), gfx942 (MI300) or gfx950 (MI350)"},
    {"rdna3.5", "gfx1150 (Strix Point) or gfx1151 (Strix Halo)"},
    {"rdna", "gfx1100 (RX 7900) or gfx1201 (RX 9070)"},
    {"radeongraphics", "the gfx name that rocminfo prints above it"},
});

constexpr std::string_view brands = "nvidia|geforce|tesla|quadro|grid|amd|instinct|radeon|pro|ai";
/// Packages, memories, editions, and the slices of MIG and of a virtual GPU.
constexpr std::string_view trims =
    R"(sxm[0-9]?|pcie|nvl(36|72)?|oam|vf|hf|ac|ls|sff|dgxs|dualslot|active|accelerator|graphics|)"
    R"([1-9][0-9]*gb?|hbm[0-9]e?|3e|ti|super|v2|(with)?maxq(design)?|laptop|server|workstation|)"
    R"(edition|gpu|generation|mig[0-9]g\.[0-9]+gb|[1-9][0-9]?[cq]|\+ptx)";

/// The architecture's name, which may come before or after a product's.
std::string_view generation_of(const Product& product) {
  const Target* target = find_target(product.target);
  if (target == nullptr || target->vendor() != Vendor::nvidia) return "gpu";
  return name_of(target->generation);
}

const Product* product_in(std::span<const Product> table, const std::string& name) {
  const auto found = std::ranges::find_if(table, [&](const Product& each) {
    return find_match(name, formatted("^({0}|{1})*({2})({3}|{1})*$", brands, generation_of(each),
                                      each.pattern, trims))
        .has_value();
  });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

std::optional<std::string_view> architecture_of_product(std::span<const std::string> words) {
  const std::string name = folded(join({words.begin(), words.end()}, ""));
  if (const Product* product = product_in(products, name)) return product->target;
  if (const Product* product = product_in(ambiguous, name)) {
    refuse("ambiguous", "target", "{} is more than one target; choose {}",
           excerpt(join({words.begin(), words.end()}, " ")), product->target);
  }
  return std::nullopt;
}

}  // namespace mmagen
