#include "catalog/target.hpp"

#include <deque>

#include "catalog/names/other_targets.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using enum Generation;

constexpr int kib = 1024;

// Shared memory is from the CUDA programming guide's table of compute capabilities; the PTX
// versions are the lowest that ptxas takes for each name.
void add_nvidia(std::deque<Target>& targets) {
  struct Gpu {
    int sm;
    Generation generation;
    int shared_kib;
    Version plain;
    Version exact;
    Version family;
  };
  const std::vector<Gpu> gpus{
      {70, volta, 96, {6, 0}},
      {72, volta, 96, {6, 1}},
      {75, turing, 64, {6, 3}},
      {80, ampere, 163, {7, 0}},
      {86, ampere, 99, {7, 1}},
      {87, ampere, 163, {7, 4}},
      {88, ampere, 99, {9, 0}},
      {89, ada, 99, {7, 8}},
      {90, hopper, 227, {7, 8}, {8, 0}},
      {100, blackwell, 227, {8, 6}, {8, 6}, {8, 8}},
      {103, blackwell, 227, {8, 8}, {8, 8}, {8, 8}},
      {110, blackwell, 227, {9, 0}, {9, 0}, {9, 0}},
      {120, blackwell, 99, {8, 7}, {8, 7}, {8, 8}},
      {121, blackwell, 99, {8, 8}, {8, 8}, {8, 8}},
  };
  for (const Gpu& gpu : gpus) {
    const auto add = [&](std::string_view suffix, Reach reach, Version ptx) {
      if (ptx == Version{}) return;
      targets.push_back({formatted("sm_{}{}", gpu.sm, suffix),
                         gpu.generation,
                         gpu.shared_kib * kib,
                         255,
                         {32},
                         gpu.sm,
                         reach,
                         ptx});
    };
    add("", Reach::forward, gpu.plain);
    add("f", Reach::family, gpu.family);
    add("a", Reach::exact, gpu.exact);
  }
}

// Limits are from LLVM's AMDGPU back end. CDNA's registers include the accumulation registers.
void add_amd(std::deque<Target>& targets) {
  const auto add = [&](std::string_view numbers, Generation generation, int shared_kib,
                       int registers, const std::vector<int>& waves) {
    for (const std::string& number : split(numbers, " ")) {
      targets.push_back({"gfx" + number, generation, shared_kib * kib, registers, waves});
    }
  };
  add("908", cdna1, 64, 512, {64});
  add("90a", cdna2, 64, 512, {64});
  add("942", cdna3, 64, 512, {64});
  add("950", cdna4, 160, 512, {64});
  add("1100 1101 1102 1103 1150 1151 1152 1153", rdna3, 64, 256, {32, 64});
  add("1200 1201", rdna4, 64, 256, {32, 64});
  add("1250 1251", gfx125, 320, 1024, {32});
}

/// Higher for code that runs on fewer GPUs, and so may use more instructions.
int specificity_of(Reach reach) {
  switch (reach) {
    case Reach::forward: return 0;
    case Reach::family: return 1;
    case Reach::exact: return 2;
  }
  fail(Exit::bug, "no such reach");
}

}  // namespace

std::string to_text(Version version) {
  return formatted("{}.{}", version.number / 100, version.number % 100);
}

bool Target::covers(const Target& other) const {
  if (is_generic(*this)) return this == &other || contains(amd_gpus_of(*this), &other);
  if (reach == Reach::exact || other.sm < sm) return this == &other;
  return reach == Reach::forward || (other.reach != Reach::forward && other.sm / 10 == sm / 10);
}

std::array<int, 3> precedence(const Target& target) {
  return {target.vendor() == Vendor::nvidia ? 0 : 1, -target.sm, -specificity_of(target.reach)};
}

int last_sm_for_cubin(const Target& target) {
  return target.reach == Reach::exact ? target.sm : target.sm / 10 * 10 + 9;
}

const std::vector<const Target*>& all_targets() {
  static const std::deque<Target> storage = [] {
    std::deque<Target> targets;
    add_nvidia(targets);
    add_amd(targets);
    return targets;
  }();
  static const std::vector<const Target*> pointers = [] {
    std::vector<const Target*> each(storage.size());
    std::ranges::transform(storage, each.begin(), [](const Target& target) { return &target; });
    return each;
  }();
  return pointers;
}

const Target* find_target(std::string_view name) {
  for (const auto* targets : {&all_targets(), &generic_targets()}) {
    const auto found = std::ranges::find(*targets, name, &Target::name);
    if (found != targets->end()) return *found;
  }
  return nullptr;
}

ToolkitRange toolkits_for(const Target& target, Version ptx) {
  // The PTX ISA's release history. From PTX 7.0 a release is the PTX version plus 4.0, except that
  // CUDA 12.6 brought no new PTX and there was no CUDA 12.7.
  Version first;
  first.number = std::max(ptx, target.min_ptx).number + 400;
  if (first < Version{11, 0}) first = {10, 2};
  if (first == Version{12, 8}) first = {12, 9};
  if (first == Version{12, 6} || first == Version{12, 7}) first = {12, 8};
  return {first, target.generation == volta ? Version{13, 0} : Version{99, 0}};
}

TargetSet since(int first) {
  return [first](const Target& target) { return target.sm >= first; };
}

TargetSet specific(std::vector<int> sms, Reach reach) {
  return [sms = std::move(sms), reach](const Target& target) {
    return contains(sms, target.sm) && specificity_of(target.reach) >= specificity_of(reach);
  };
}

TargetSet generations(std::vector<Generation> each) {
  return
      [each = std::move(each)](const Target& target) { return contains(each, target.generation); };
}

}  // namespace mmagen
