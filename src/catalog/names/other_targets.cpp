// Names and families are from the tables of processors in LLVM 22's AMDGPU and NVPTX back ends.
#include "catalog/names/other_targets.hpp"

#include "catalog/features.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr int thor = 110;
constexpr int thor_before_cuda_13 = 101;

struct Generic {
  std::string_view name;
  std::string_view gpus;  ///< The first has the least of everything.
};

constexpr std::array generics = std::to_array<Generic>({
    {"gfx9-4-generic", "gfx942 gfx950"},
    {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
    {"gfx12-generic", "gfx1200 gfx1201"},
});

std::vector<const Target*> gpus_of(const Generic& generic) {
  const std::vector<std::string> names = split(generic.gpus, " ");
  std::vector<const Target*> gpus = all_targets();
  std::erase_if(gpus, [&](const Target* each) { return !contains(names, each->name); });
  return gpus;
}

const std::vector<Target>& targets_without_instructions() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> all;
    for (const int sm : {20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62})
      all.push_back({.name = formatted("sm_{}", sm), .waves = {32}, .sm = sm});
    const auto add_amd = [&](std::string_view numbers, int wave) {
      for (const std::string& number : split(numbers, " "))
        all.push_back({.name = "gfx" + number, .waves = {wave}});
    };
    add_amd("600 601 602 700 701 702 703 704 705 801 802 803 805 810", 64);
    add_amd("900 902 904 906 909 90c 9-generic", 64);
    add_amd("1010 1011 1012 1013 10-1-generic", 32);
    add_amd("1030 1031 1032 1033 1034 1035 1036 10-3-generic", 32);
    return all;
  }();
  return targets;
}

}  // namespace

const std::vector<const Target*>& generic_targets() {
  static std::array<Target, generics.size()> storage;
  static const std::vector<const Target*> pointers = [] {
    std::vector<const Target*> each;
    for (const Generic& generic : generics) {
      Target& target = storage.at(each.size()) = *gpus_of(generic).front();
      target.name = generic.name;
      target.reach = Reach::family;
      each.push_back(&target);
    }
    return each;
  }();
  return pointers;
}

bool is_generic(const Target& target) {
  return target.vendor() == Vendor::amd && target.reach == Reach::family;
}

std::vector<const Target*> amd_gpus_of(const Target& target) {
  const auto* generic = std::ranges::find(generics, target.name, &Generic::name);
  return generic == generics.end() ? std::vector{&target} : gpus_of(*generic);
}

std::string identifier_of(const Target& target) { return replace_all(target.name, "-", "_"); }

const Target* find_target_without_instructions(std::string_view name) {
  const auto found = std::ranges::find(targets_without_instructions(), name, &Target::name);
  return found == targets_without_instructions().end() ? nullptr : &*found;
}

bool has_instructions(const Target& target) { return target.registers != 0; }

std::string why_no_instructions(const Target& target) {
  return formatted("{} has no matrix instructions, which came with {}", target,
                   target.vendor() == Vendor::nvidia ? "sm_70" : "gfx908 and gfx1100");
}

std::string why_no_sm(const std::string& name, int sm) {
  const auto first_of = [](int major, std::string_view suffix) {
    return find_target(formatted("sm_{}0{}", major, suffix));
  };
  if (const Target* plain = find_target(formatted("sm_{}", sm))) {
    std::vector<const Target*> same = all_targets();
    std::erase_if(same, [&](const Target* each) { return !are_for_one_gpu(*each, *plain); });
    return formatted("{} has a suffix that its GPU does not take; write {}", name,
                     listing(texts(same, &Target::name)));
  }
  if (const Target* family = first_of(sm / 10, "f")) {
    return formatted(
        "LLVM 22 cannot build for {}; code for {} runs on all later GPUs of its family", name,
        *family);
  }
  const Target& newest = **std::ranges::max_element(all_targets(), {}, &Target::sm);
  constexpr int beyond_any_gpu = 200;  // More likely a value of __CUDA_ARCH__.
  if (sm <= newest.sm || sm >= beyond_any_gpu) return "";
  return formatted("LLVM 22 cannot build for {}; the PTX for {} runs on all later GPUs", name,
                   *first_of(newest.sm / 10, ""));
}

int current_sm(int sm) { return sm == thor_before_cuda_13 ? thor : sm; }

std::optional<int> former_sm_of(const Target& target) {
  return target.sm == thor ? std::optional(thor_before_cuda_13) : std::nullopt;
}

void require_instructions(const std::vector<const Target*>& targets) {
  for (const Target* target : targets) {
    if (has_instructions(*target)) continue;
    refuse("unknown_target", "target", R"({}; only a spec with "unsupported": "stub" may name it)",
           why_no_instructions(*target));
  }
}

std::vector<std::string> target_names(bool with_stubs) {
  std::vector<std::string> all = texts(all_targets(), &Target::name);
  for (const Generic& generic : generics) all.emplace_back(generic.name);
  if (!with_stubs) return all;
  for (const Target& target : targets_without_instructions()) all.push_back(target.name);
  return all;
}

}  // namespace mmagen
