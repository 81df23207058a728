#include "spec/names/target_names.hpp"

#include <span>

#include "catalog/names/other_targets.hpp"
#include "spec/names/product_names.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using Words = std::span<const std::string>;

/// sm_90a from 90a, 9.0a+ptx, compute_90a and their kin; gfx942 from its target ID or its ISA's
/// name.
std::string architecture_name(const std::string& word) {
  const auto amd = find_match(
      word, "^(amdgcn-amd-amdhsa--)?(gfx[0-9a-f]+|gfx[-_0-9]+generic)(:(sramecc|xnack)[-+]?)*$");
  if (amd) return replace_all((*amd)[2], "_", "-");
  const auto sm = find_match(
      word, R"(^(sm|compute)?[-_]?([0-9]{1,3})(\.([0-9]))?([af]?)(\+ptx|-real|-virtual)?$)");
  if (!sm) return word;
  // A tool that rewrites JSON turns 8.0 into 8, or 80 into 80.0.
  constexpr int first_sm = 20;
  int number = std::stoi((*sm)[2]);
  const int minor = (*sm)[4].empty() ? 0 : std::stoi((*sm)[4]);
  const bool is_major = number < first_sm && ((*sm)[1].empty() || !(*sm)[3].empty());
  if (is_major || minor != 0) number = 10 * number + minor;
  return formatted("sm_{}{}", current_sm(number), (*sm)[5]);
}

/// Why `name`, which looks like an AMD target, is none. The newer names are from LLVM's main
/// branch.
std::string why_no_gfx(const std::string& name) {
  constexpr std::array reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"^gfx94[01]$", "it has dropped those early MI300s, and the later ones are gfx942"},
      {"^gfx115[4-9]$", "code for gfx11-generic serves RDNA 3.5"},
      {"^gfx11(7[0-9]|-7-generic)$",
       "it has a WMMA of its own, so no other target's code runs there, not even gfx11-generic's"},
      {"^gfx12-5-generic$", "name its GPUs, gfx1250 and gfx1251"},
      {"^gfx13([0-9]{2}|-generic)$", "no other target's code runs there"},
  });
  for (const auto& [pattern, reason] : reasons) {
    if (find_match(name, pattern))
      return formatted("LLVM 22 cannot build for {}; {}", name, reason);
  }
  return "";
}

/// `typed` is `name` as the user wrote it, for the message.
const Target* target_named(const std::string& name, std::string_view typed) {
  if (const Target* target = find_target(name)) return target;
  if (const Target* target = find_target_without_instructions(name)) return target;
  const auto sm = find_match(name, "^sm_([0-9]{2,3})[af]?$");
  const std::string why = sm ? why_no_sm(name, std::stoi((*sm)[1])) : why_no_gfx(name);
  if (!why.empty()) refuse("unknown_target", "target", "{}", why);
  refuse("unknown_target", "target", "{} is not a GPU that LLVM 22 knows; the nearest name is {}",
         excerpt(typed), nearest_word(name, target_names(/*with_stubs=*/false)));
}

/// Takes one target's words off the front.
const Target* take_target(Words& words) {
  const std::string& first = words.front();
  if (const std::string name = architecture_name(first); find_match(name, "^(sm|gfx)")) {
    words = words.subspan(1);
    return target_named(name, first);
  }
  constexpr std::size_t most_words = 10;
  for (std::size_t count = std::min(words.size(), most_words); count > 0; --count) {
    if (const auto name = architecture_of_product(words.first(count))) {
      words = words.subspan(count);
      return target_named(std::string(*name), *name);
    }
  }
  refuse("unknown_target", "target",
         "\"{}\" is no GPU that mmagen knows; name its architecture, such as sm_90a or gfx942, "
         "or write native",
         excerpt(join({words.begin(), words.end()}, " ")));
}

/// Without what nvidia-smi and rocminfo print around a GPU's name.
std::string without_labels(std::string text) {
  constexpr std::string_view labels =
      R"(gpu [0-9]+:|\((uuid: [^)]*|nvgpu|tm|r)\)|(marketing |product )?name *:|amd ryzen[^/,;]* w/)";
  while (const auto label = find_match(text, labels)) text = replace_all(text, label->front(), " ");
  return text;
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
  return replace_all(replace_all(without_labels(text), "sm ", "sm"), "gfx ", "gfx");
}

}  // namespace

std::vector<const Target*> parse_targets(std::string_view text, const NativeTargets& native) {
  std::vector<const Target*> targets;
  for (const std::string& item : split(tidied(text), ",;/")) {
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
